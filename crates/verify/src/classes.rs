//! Groups games by standard form, so that the values of each class are recomputed once.

use std::collections::HashMap;

use rayon::prelude::*;

use super::context::VerifyContext;
use super::mismatch::Mismatch;
use super::scalar::{self, RecomputeBudget, RecomputeTarget, RecomputedCounts};
use super::tables::GameEntry;
use super::tuning::MEMBER_CHECK_HEAPS;
use nimsweep_core::rule::Rule;

/// Sets the class and shift of each game that has a row. Returns those games by class, and within a
/// class with the longest range first.
pub fn assign_classes(context: &VerifyContext, entries: &mut [GameEntry]) -> Vec<usize> {
    let mut games: Vec<_> =
        (0..entries.len()).filter(|&game| entries[game].row.is_some()).collect();
    let find_standard_form = |&game: &usize| {
        let (standard, shift) = context.config.games.parse_rule(game).to_standard_form();
        (standard.to_string(), shift.unsigned_abs())
    };
    let forms: Vec<_> = games.par_iter().map(find_standard_form).collect();
    let mut first_members = HashMap::new();
    for (&game, (standard, shift)) in games.iter().zip(forms) {
        entries[game].class = *first_members.entry(standard).or_insert(game);
        entries[game].shift = shift;
    }
    games.sort_by_key(|&game| {
        let entry = &entries[game];
        let range = entry.row.as_ref().map(|row| row.computed_to.saturating_sub(entry.shift));
        (entry.class, std::cmp::Reverse(range))
    });
    let mut class_depths = HashMap::new();
    let get_depth = |entry: &GameEntry| {
        let row = entry.row.as_ref()?;
        Some((row.proof.is_some(), row.computed_to.saturating_sub(entry.shift)))
    };
    for entry in games.iter().map(|&game| &entries[game]) {
        let depth = class_depths.entry(entry.class).or_default();
        *depth = get_depth(entry).max(*depth);
    }
    for &game in &games {
        let entry = &mut entries[game];
        // The other members are not loaded if games are selected.
        entry.has_deeper_member = get_depth(entry) < class_depths[&entry.class]
            || !context.options.selected_games.is_empty();
    }
    games
}

/// The recomputed values of one class, which each member continues from.
#[derive(Default)]
pub struct ClassValues {
    /// The values of the standard form, from its heap 0.
    values: Vec<u32>,
    /// Whether a member's proof exceeded its budget. The other members then do not try again.
    has_exceeded_budget: bool,
    /// Whether the current member is the last, so that its values are not needed again.
    pub is_last_member: bool,
}

impl ClassValues {
    /// Like [`scalar::recompute_values`], for the member `rule` with `shift` more leading zeros than
    /// the standard form.
    pub fn recompute_member(
        &mut self,
        rule: &Rule,
        shift: usize,
        values: &mut Vec<u32>,
        mut budget: RecomputeBudget,
    ) -> Result<RecomputedCounts, Mismatch> {
        let required_len = budget.complete.get_feasible_heap_count();
        let max_len = required_len.max(budget.partial.heap_count) as usize;
        let shared_len =
            if self.values.is_empty() { 0 } else { max_len.min(shift + self.values.len()) };
        let shared = || std::iter::repeat_n(0, shift).chain(self.values.iter().copied());
        if shared_len > 0 {
            // The member's own rule tests the transformation on the first heaps.
            let heap_count = MEMBER_CHECK_HEAPS.min(shared_len as u64);
            let own = budget.compute_values(rule, RecomputeTarget { heap_count, ..budget.partial });
            if !shared().take(own.len()).eq(own) {
                return Err(Mismatch::ClassValues);
            }
            values.reserve_exact(shared_len.saturating_sub(values.len()));
        }
        for (heap, value) in shared().take(shared_len).enumerate() {
            scalar::check_or_append(values, heap, value)?;
        }
        if self.has_exceeded_budget {
            budget.complete = RecomputeTarget::default();
        }
        let counts = scalar::recompute_values(rule, values, shared_len, budget)?;
        self.has_exceeded_budget |= counts.sequential < required_len;
        if !self.is_last_member {
            let new_heaps = shift + self.values.len()..counts.sequential as usize;
            self.values.extend_from_slice(values.get(new_heaps).unwrap_or_default());
        }
        Ok(counts)
    }
}
