//! Initial NFA states: every move, with its free parts and removal count given by residue class.

use std::collections::HashSet;

use super::state::{NfaState, PartGroup};
use super::{ResidueClasses, SHAPES, StepBudget};
use crate::period::UnprovedReason;
use crate::rule::{Digit, SplitShape};

/// Summary of a multiset of parts. Multisets with equal summaries yield the same states.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct PartSummary {
    /// The sum of the sizes, counting each free part as the smallest member of its class.
    total_size: u64,
    /// The XOR of the fixed parts' values.
    fixed_xor: u64,
    /// The number of distinct fixed sizes (saturating at 2), and whether any is repeated. Both are
    /// tracked only if `has_shapes` is set.
    fixed_size_count: u8,
    has_repeated_fixed_size: bool,
    groups: Vec<PartGroup>,
    /// Whether any part satisfies `some-part`.
    satisfies_some_part: bool,
}

/// Calls `visit` with each initial state and the base heap of the class that it belongs to.
pub fn for_each_initial_state(
    classes: &ResidueClasses,
    budget: &mut StepBudget,
    mut visit: impl FnMut(u64, NfaState),
) -> Result<(), UnprovedReason> {
    let ResidueClasses { game, shift, .. } = *classes;
    let summaries_by_count = enumerate_part_summaries(classes, budget)?;
    for removal_count in 0..=game.compute_max_irreducible_removal(shift) {
        let (digit, in_tail) =
            (game.rule.get_digit(removal_count), removal_count >= game.tail_from);
        for (count, summaries) in
            (0..).zip(&summaries_by_count).filter(|(n, _)| digit.all_part_counts().contains(*n))
        {
            budget.charge_new_states(summaries.len())?;
            for parts in summaries {
                let heap_offset =
                    (removal_count + parts.total_size) as i64 - classes.base_heaps.start as i64;
                let heap = classes.base_heaps.start + heap_offset.rem_euclid(shift as i64) as u64;
                if count >= 2 && !(parts.satisfies_some_part && game.allows_split(heap)) {
                    continue;
                }
                let state = NfaState {
                    fixed_xor: parts.fixed_xor,
                    groups: parts.groups.clone(),
                    shapes: SHAPES.map(|free_shape| parts.is_allowed(digit, count, free_shape)),
                    surplus: heap_offset.div_euclid(shift as i64),
                    in_tail,
                    value_shift: classes.value_shift,
                };
                state.into_canonical().into_iter().for_each(|state| visit(heap, state));
            }
        }
    }
    Ok(())
}

/// Returns the summaries of the parts that a move may leave, indexed by part count.
fn enumerate_part_summaries(
    classes: &ResidueClasses,
    budget: &mut StepBudget,
) -> Result<Vec<Vec<PartSummary>>, UnprovedReason> {
    let game = classes.game;
    let max_parts =
        if game.rule.find_max_splittable_heap().is_some_and(|last| last < classes.base_heaps.start)
        {
            1
        } else {
            game.max_parts as usize
        };
    let tail_splits = game.rule.repeating_digits().iter().any(|digit| digit.can_split());
    let sizes = 1..classes.free_from + classes.shift;
    let mut summaries_by_count = vec![Vec::new(); max_parts + 1];
    summaries_by_count[0].push(PartSummary::default());
    let mut seen = vec![HashSet::new(); max_parts + 1];
    for size in sizes.clone().filter(|&size| game.allows_part(size)) {
        // `max_parts` fixed parts have too few counters to be an option of any base heap.
        let is_too_small = size < classes.free_from && !tail_splits && max_parts > 1;
        let max_count = max_parts - usize::from(is_too_small);
        // Iterate in descending order, so that each list is read before `size` is added to it.
        for count in (0..max_count).rev() {
            let (lower_counts, higher_counts) = summaries_by_count.split_at_mut(count + 1);
            budget.charge_new_states(lower_counts[count].len() * (max_count - count))?;
            for (copies, destination) in (1..).zip(&mut higher_counts[..max_count - count]) {
                let extended =
                    lower_counts[count].iter().map(|parts| parts.with_parts(classes, size, copies));
                let seen = &mut seen[count + usize::from(copies)];
                destination.extend(extended.filter(|parts| seen.insert(parts.clone())));
            }
        }
    }
    // `every-part` does not apply to a move that leaves one heap.
    summaries_by_count[1] =
        sizes.map(|size| PartSummary::default().with_parts(classes, size, 1)).collect();
    Ok(summaries_by_count)
}

impl PartSummary {
    /// Returns this summary extended by `copies` parts of `size`, which must be a new size.
    fn with_parts(&self, classes: &ResidueClasses, size: u64, copies: u8) -> Self {
        let mut parts = self.clone();
        parts.total_size += size * u64::from(copies);
        parts.satisfies_some_part |= classes.game.satisfies_some_part(size);
        if size >= classes.free_from {
            parts.groups.push(PartGroup { carry: classes.predict_value(size), part_count: copies });
            parts.groups.sort_unstable();
            return parts;
        }
        parts.fixed_xor ^= classes.predict_value(size) * u64::from(copies % 2);
        if classes.has_shapes {
            parts.fixed_size_count = (parts.fixed_size_count + 1).min(2);
            parts.has_repeated_fixed_size |= copies > 1;
        }
        parts
    }

    /// Returns whether `digit` allows these `count` parts if the free parts end with `free_shape`.
    fn is_allowed(&self, digit: Digit, count: u64, free_shape: SplitShape) -> bool {
        // Every free part is larger than every fixed part.
        let shape = match self.fixed_size_count {
            0 => free_shape,
            1 if self.groups.is_empty() => SplitShape::Equal,
            _ if !self.has_repeated_fixed_size && free_shape == SplitShape::Distinct => {
                SplitShape::Distinct
            }
            _ => SplitShape::Mixed,
        };
        digit.get_part_counts(shape).contains(count)
    }
}
