//! Incremental mex computation for a heap whose value the window cannot determine.

use std::ops::Range;

use super::moves::TwoHeapMoves;
use crate::engine::Mask;

/// A heap with rare values below its candidate that have no witness within `max_small_part`.
///
/// The heap's value is the smallest of those values that no larger split produces, or the candidate
/// if all are produced.
#[derive(Clone, Debug)]
pub struct UnresolvedHeap {
    moves: Box<TwoHeapMoves>,
    max_small_part: u64,
    /// For each value below the candidate, whether it is known to be an option.
    is_option: Vec<bool>,
}

impl UnresolvedHeap {
    /// Creates the state for the heap after `window`, whose smallest unreached common value is
    /// `candidate`.
    pub(super) fn new(
        moves: &TwoHeapMoves,
        mask: Mask,
        max_small_part: usize,
        window: &[u32],
        candidate: u32,
    ) -> Self {
        let heap = window.len();
        let is_option = (0..candidate).map(|value| mask.is_common(heap as u64, value)).collect();
        let mut unresolved = Self {
            moves: Box::new(moves.clone()),
            max_small_part: max_small_part as u64,
            is_option,
        };
        moves.for_each_take_option(window, heap, &mut |option| unresolved.mark_option(option));
        for split in &moves.splits {
            for part in moves
                .compute_small_part_range(split, heap)
                .take_while(|&part| part <= max_small_part)
            {
                unresolved.mark_option(window[part] ^ window[heap - split.removal_count - part]);
            }
        }
        unresolved
    }

    fn mark_option(&mut self, option: u32) {
        if let Some(is_option) = self.is_option.get_mut(option as usize) {
            *is_option = true;
        }
    }

    /// Returns the mex of the known options. It is the heap's value once all splits are scanned.
    pub fn find_current_mex(&self) -> u32 {
        self.is_option.iter().take_while(|&&is_option| is_option).count() as u32
    }

    /// Returns the values below the candidate that are not known to be options, ascending.
    pub fn list_unreached_values(&self) -> Vec<u32> {
        (0..)
            .zip(&self.is_option)
            .filter(|&(_, &is_option)| !is_option)
            .map(|(value, _)| value)
            .collect()
    }

    /// Resumes an earlier scan of the same heap: marks all values but `unreached_values` as
    /// options.
    pub fn retain_unreached_values(&mut self, unreached_values: &[u32]) {
        for (value, is_option) in (0..).zip(&mut self.is_option) {
            *is_option |= !unreached_values.contains(&value);
        }
    }

    /// Returns whether [`Self::find_current_mex`] is final, given that all values are below
    /// `value_bound`.
    pub fn is_resolved(&self, value_bound: u32) -> bool {
        let value = self.find_current_mex();
        value as usize == self.is_option.len() || value >= value_bound.next_power_of_two()
    }

    /// Returns the smaller parts above `max_small_part`. `heap` is the index in the full sequence.
    pub fn compute_unscanned_parts(&self, heap: u64) -> Range<u64> {
        let min_removal = *self.moves.compute_split_removal_range().start() as u64;
        self.max_small_part + 1..((heap - min_removal) / 2 + 1).max(self.max_small_part + 1)
    }

    /// Returns the range of larger parts for `parts`, a subrange of [`Self::compute_unscanned_parts`].
    pub fn compute_complement_range(&self, heap: u64, parts: Range<u64>) -> Range<u64> {
        let (min_removal, max_removal) = self.moves.compute_split_removal_range().into_inner();
        (heap + 1).saturating_sub(max_removal as u64 + parts.end)
            ..heap + 1 - min_removal as u64 - parts.start
    }

    /// Marks the options of the splits whose smaller part is in `parts`. `small_values` holds the
    /// values of `parts`, and `large_values` those of [`Self::compute_complement_range`].
    pub fn scan_splits(
        &mut self,
        heap: u64,
        parts: Range<u64>,
        small_values: &[u32],
        large_values: &[u32],
    ) {
        let first_complement = self.compute_complement_range(heap, parts.clone()).start;
        for index in 0..self.moves.splits.len() {
            let split = self.moves.splits[index];
            let legal_parts = self.moves.compute_small_part_range(&split, heap as usize);
            for part in
                parts.start.max(legal_parts.start as u64)..parts.end.min(legal_parts.end as u64)
            {
                let complement = heap - split.removal_count as u64 - part;
                let to_index = |heap: u64, first: u64| (heap - first) as usize;
                self.mark_option(
                    small_values[to_index(part, parts.start)]
                        ^ large_values[to_index(complement, first_complement)],
                );
            }
        }
    }
}
