//! Enumerates the quotient elements of each heap's options.
//!
//! For an octal game, all digits that leave the same total have the same two-heap splits, so the
//! splits are cached per total. Other rules are enumerated move by move.

use super::table::MultiplicationTable;
use super::{QuotientError, StepBudget};
use nimsweep_core::rule::{Rule, SplitShape};

/// Cost in steps of enumerating one move.
const STEPS_PER_MOVE: usize = 40;

pub struct OptionEnumerator<'a> {
    rule: &'a Rule,
    table: &'a MultiplicationTable,
    elements: &'a [u32],
    /// For an octal game, the elements of the splits of each total processed so far.
    splits: Option<Vec<Vec<u32>>>,
}

impl<'a> OptionEnumerator<'a> {
    pub fn new(rule: &'a Rule, table: &'a MultiplicationTable, elements: &'a [u32]) -> Self {
        Self { rule, table, elements, splits: rule.to_normal_play().is_octal().then(Vec::new) }
    }

    /// Returns the distinct elements of the options of `heap`. Call with consecutive heaps from 0.
    pub fn compute_option_elements(
        &mut self,
        heap: usize,
        budget: &mut StepBudget,
    ) -> Result<Vec<u32>, QuotientError> {
        let Self { rule, table, elements, .. } = *self;
        let mut is_option = vec![false; table.order()];
        budget.charge_steps(2 * table.order())?;
        let Some(splits) = &mut self.splits else {
            for parts in rule.options(heap as u64) {
                budget.charge_steps(STEPS_PER_MOVE)?;
                let sum =
                    parts.iter().fold(0, |x, &part| table.multiply(x, elements[part as usize]));
                is_option[sum as usize] = true;
            }
            return Ok(collect_set_indices(&is_option));
        };
        if rule.merge_digits().can_split() {
            budget.charge_steps(heap / 2)?;
            let mut is_split = vec![false; table.order()];
            for part in 1..=heap / 2 {
                is_split[table.multiply(elements[part], elements[heap - part]) as usize] = true;
            }
            splits.push(collect_set_indices(&is_split));
        }
        let digits = rule.filter_prefix_digits(|digit| digit.all_part_counts().0 != 0);
        for (removal_count, digit) in
            digits.take_while(|&(removal_count, _)| removal_count <= heap as u64)
        {
            let total = heap - removal_count as usize;
            if digit.get_part_counts(SplitShape::Equal).contains(total.min(1) as u64) {
                is_option[elements[total] as usize] = true;
            }
            if digit.can_split() {
                budget.charge_steps(splits[total].len())?;
                splits[total].iter().for_each(|&sum| is_option[sum as usize] = true);
            }
            budget.charge_steps(1)?;
        }
        Ok(collect_set_indices(&is_option))
    }
}

fn collect_set_indices(flags: &[bool]) -> Vec<u32> {
    (0..).zip(flags).filter(|(_, flag)| **flag).map(|(index, _)| index).collect()
}
