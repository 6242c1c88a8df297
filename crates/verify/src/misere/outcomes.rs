//! Checks that a quotient predicts the outcome of every position: no P-position has a move to a
//! P-position, and every non-terminal N-position has one.
//!
//! An element z is *safe* for a position if z times the element of the position, or of one of its
//! options, is in P. The identity must be safe for every non-terminal position. The safe set of a
//! sum is a monotone function of its terms' safe sets, so a worklist search needs only the minimal
//! safe sets of each element, of which there are finitely many.

use super::options::OptionEnumerator;
use super::table::{MultiplicationTable, pack_bits};
use super::{QuotientError, QuotientMismatch, StepBudget};
use nimsweep_core::rule::Rule;

type ElementSet = Vec<u64>;

pub fn check_outcomes(
    rule: &Rule,
    table: &MultiplicationTable,
    elements: &[u32],
    budget: &mut StepBudget,
) -> Result<(), QuotientError> {
    let order = table.order();
    let p_multipliers: Vec<_> =
        (0..order as u32).map(|x| table.compute_p_multipliers(x, order)).collect();
    let mut options = OptionEnumerator::new(rule, table, elements);
    let mut search = SafeSetSearch { table, minimal_sets: vec![Vec::new(); order] };
    for (heap, &element) in elements.iter().enumerate() {
        let options = options.compute_option_elements(heap, budget)?;
        if options.is_empty() {
            if element != 0 || table.is_p(0) {
                return Err(QuotientMismatch::TerminalHeap(heap).into());
            }
            continue;
        }
        let heap_multipliers = &p_multipliers[element as usize];
        let mut safe = heap_multipliers.clone();
        budget.charge_steps(options.len() * heap_multipliers.len())?;
        for option in options.iter().map(|&option| &p_multipliers[option as usize]) {
            if option
                .iter()
                .zip(heap_multipliers)
                .any(|(option, heap_multipliers)| option & heap_multipliers != 0)
            {
                return Err(QuotientMismatch::MoveBetweenPPositions(heap).into());
            }
            safe.iter_mut().zip(option).for_each(|(safe, option)| *safe |= option);
        }
        if !search.add_heap(element, &safe, budget)? {
            return Err(QuotientMismatch::NoWinningMove(heap).into());
        }
    }
    Ok(())
}

/// Stores, for each element, the minimal safe sets of its non-terminal positions.
struct SafeSetSearch<'a> {
    table: &'a MultiplicationTable,
    minimal_sets: Vec<Vec<ElementSet>>,
}

impl SafeSetSearch<'_> {
    /// Adds all sums that contain a new heap with this `element` and `safe` set. Returns whether
    /// the identity is safe for each of those sums.
    fn add_heap(
        &mut self,
        element: u32,
        safe: &ElementSet,
        budget: &mut StepBudget,
    ) -> Result<bool, QuotientError> {
        // A dominated heap can be replaced in any sum by a position that was already added.
        if !self.is_undominated(element, safe, budget)? {
            return Ok(true);
        }
        let order = self.table.order();
        let known_sets = (0..)
            .zip(&self.minimal_sets)
            .flat_map(|(x, sets)| sets.iter().map(move |set| (x, set)));
        let mut worklist: Vec<_> = known_sets.map(|(x, set)| (x, set.clone())).collect();
        let mut sum = Some((element, safe.clone()));
        loop {
            if let Some((x, set)) = sum.take() {
                if !contains_element(&set, 0) {
                    return Ok(false);
                }
                if self.is_undominated(x, &set, budget)? {
                    self.minimal_sets[x as usize].retain(|other| !is_subset(&set, other));
                    self.minimal_sets[x as usize].push(set.clone());
                    worklist.push((x, set));
                }
            }
            let Some((x, set)) = worklist.pop() else { return Ok(true) };
            budget.charge_steps(2 * order)?;
            let products = self.table.row(element).iter().zip(self.table.row(x));
            let is_safe = products.map(|(&with_heap, &with_x)| {
                contains_element(&set, with_heap) | contains_element(safe, with_x)
            });
            sum = Some((self.table.multiply(x, element), pack_bits(is_safe)));
        }
    }

    fn is_undominated(
        &self,
        x: u32,
        set: &ElementSet,
        budget: &mut StepBudget,
    ) -> Result<bool, QuotientError> {
        budget.charge_steps(4 * self.minimal_sets[x as usize].len())?;
        Ok(!self.minimal_sets[x as usize].iter().any(|other| is_subset(other, set)))
    }
}

fn contains_element(set: &ElementSet, z: u16) -> bool {
    set[usize::from(z / 64)] >> (z % 64) & 1 == 1
}

fn is_subset(subset: &ElementSet, superset: &ElementSet) -> bool {
    subset.iter().zip(superset).all(|(subset, superset)| subset | superset == *superset)
}
