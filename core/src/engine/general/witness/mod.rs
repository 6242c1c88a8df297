//! Witness search: finds a two-heap split that has a given value.
//!
//! Splits with the first few anchors are marked, and the rest are searched for each missing value.
//! The mex has no witness, so its search is the longest. Two optimizations shorten that search:
//! range pruning when values are large, and an index by value when there are few distinct values.

mod bounds;
mod keys;
mod value_index;

use std::ops::Range;

use fearless_simd::Simd;

use super::count_vec_bytes;
use super::parts::{AllowedParts, TwoHeapSplits};
use super::sets::MarkSet;
use super::tuning::{
    MAX_HEAPS_PER_VALUE_FOR_PRUNING, MIN_PRUNED_RANGE_LEN, REBALANCE_INTERVAL, SEARCH_STARTUP_COST,
    SIZES_PER_LISTED_PAIR, SIZES_PER_MARK,
};
use crate::engine::Isa;
use crate::engine::simd::simd_kernel;
use bounds::RangeBounds;
use keys::{HeapKeys, SCAN_BATCH_LEN};
use value_index::ValueIndex;

pub struct WitnessSearch {
    isa: Isa,
    /// Split families of the current heap by descending total. Empty if all splits were marked.
    unmarked: Vec<TwoHeapSplits>,
    /// Every split whose anchor is below this size has been marked.
    first_unmarked_anchor: usize,
    /// Number of anchors to mark, adapted to the search cost that more marking would have saved.
    marked_anchor_count: usize,
    /// Number of heaps processed.
    heap_count: usize,
    mark_cost: usize,
    search_cost: usize,
    keys: HeapKeys,
    bounds: RangeBounds,
    value_index: ValueIndex,
}

impl WitnessSearch {
    pub fn new(isa: Isa) -> Self {
        let (unmarked, keys, bounds, value_index) = Default::default();
        Self {
            isa,
            unmarked,
            first_unmarked_anchor: 0,
            marked_anchor_count: 0,
            heap_count: 0,
            mark_cost: 0,
            search_cost: 0,
            keys,
            bounds,
            value_index,
        }
    }

    /// Begins a heap whose split families are `pairs`, and marks the splits with the first anchors.
    #[inline]
    pub fn mark_initial_splits(
        &mut self,
        pairs: impl Iterator<Item = TwoHeapSplits>,
        parts: &AllowedParts,
        values: &[u32],
        marks: &mut MarkSet,
    ) {
        // Search cost is balanced to equal marking cost, so marking half costs as much as marking all.
        let end = parts.get_anchor_range(values.len(), true).end;
        let marks_half =
            parts.get_anchor(2 * self.marked_anchor_count).is_none_or(|size| size >= end);
        let anchor_count = if marks_half || parts.has_sparse_anchors() {
            usize::MAX
        } else {
            self.marked_anchor_count
        };
        self.rebalance_marking(marks_half);
        let next_anchor = parts.get_anchor(anchor_count);
        self.first_unmarked_anchor = next_anchor.unwrap_or(0) / SCAN_BATCH_LEN * SCAN_BATCH_LEN;
        self.unmarked.clear();
        for pair in pairs {
            parts.for_each_pair_value(values, pair, anchor_count, marks.create_marker());
            self.mark_cost += self.marked_anchor_count;
            self.unmarked.extend(next_anchor.and(Some(pair)));
        }
    }

    /// Raises `marked_anchor_count` while `search_cost` exceeds `mark_cost`, and lowers it otherwise.
    /// The excess carries over, so a game with very expensive searches rarely retries them.
    #[inline]
    fn rebalance_marking(&mut self, marks_all: bool) {
        self.heap_count += 1;
        if !self.heap_count.is_multiple_of(REBALANCE_INTERVAL) {
            return;
        }
        self.search_cost = self.search_cost.saturating_sub(std::mem::take(&mut self.mark_cost));
        if self.search_cost == 0 {
            self.marked_anchor_count = self.marked_anchor_count * 7 / 8;
        } else if !marks_all {
            self.marked_anchor_count += self.marked_anchor_count / 4 + 1;
        }
    }

    /// Returns whether an unmarked split has `value`. `max_value` is the maximum of `values`.
    #[inline]
    pub fn has_witness(
        &mut self,
        value: u32,
        parts: &AllowedParts,
        values: &[u32],
        max_value: u32,
    ) -> bool {
        let Some(largest_pair) = self.unmarked.first() else { return false };
        let end = parts.get_anchor_range(largest_pair.total, true).end;
        self.keys.add_new_heaps(parts, values);
        let use_pruning = max_value as usize * MAX_HEAPS_PER_VALUE_FOR_PRUNING > values.len();
        if use_pruning {
            self.bounds.add_new_heaps(values);
        }
        // Estimating the cost of the value index takes about as long as scanning up to `middle`.
        let middle = self.first_unmarked_anchor
            + (SIZES_PER_LISTED_PAIR * (max_value as usize + 1)).next_multiple_of(SCAN_BATCH_LEN);
        if self.search_anchors(
            self.first_unmarked_anchor..middle.min(end),
            value,
            values,
            use_pruning,
        ) {
            return true;
        }
        if middle >= end {
            return false;
        }
        self.value_index.add_new_heaps(parts, values);
        let Self { unmarked, value_index, keys, .. } = &*self;
        let index_cost: usize =
            unmarked.iter().map(|pair| value_index.estimate_cost(pair.total, value)).sum();
        if index_cost * SIZES_PER_LISTED_PAIR > (end - middle) * unmarked.len() {
            return self.search_anchors(middle..end, value, values, use_pruning);
        }
        let found = unmarked.iter().any(|&pair| {
            value_index.has_witness(pair.total, value, |anchor| {
                keys.is_witness(pair, anchor, value, values)
            })
        });
        self.search_cost += usize::from(found) * (index_cost + 2 * max_value as usize);
        found
    }

    /// Scans `anchors`, rounded up to a whole batch, and returns whether one is a witness for `value`.
    fn search_anchors(
        &mut self,
        anchors: Range<usize>,
        value: u32,
        values: &[u32],
        use_pruning: bool,
    ) -> bool {
        let found = search_anchors(self.isa, self, anchors, value, values, use_pruning);
        if let Some(anchor) = found {
            self.search_cost += SEARCH_STARTUP_COST
                + (anchor - self.first_unmarked_anchor) * self.unmarked.len() / SIZES_PER_MARK;
        }
        found.is_some()
    }

    /// Returns the first anchor of a batch that contains a witness. Interleaves the split families
    /// over ranges of doubling length, because `value` may be common in one and absent from another.
    #[inline(always)]
    fn search_anchors_simd<S: Simd>(
        &self,
        simd: S,
        anchors: Range<usize>,
        value: u32,
        values: &[u32],
        use_pruning: bool,
    ) -> Option<usize> {
        let mut range = anchors.start..anchors.start + 2 * SCAN_BATCH_LEN;
        while range.start < anchors.end {
            let use_pruning = use_pruning && range.len() >= MIN_PRUNED_RANGE_LEN;
            for &pair in &self.unmarked {
                let (mut first_anchor, end) =
                    (range.start, range.end.min(anchors.end).min(pair.total));
                while first_anchor < end {
                    let skip = if use_pruning {
                        self.bounds.count_prunable_splits(pair.total, first_anchor, value)
                    } else {
                        0
                    };
                    if skip == 0 && self.keys.scan_batch(simd, pair, first_anchor, value, values) {
                        return Some(first_anchor);
                    }
                    first_anchor += skip.max(SCAN_BATCH_LEN);
                }
            }
            range = range.end..range.end + 2 * range.len();
        }
        None
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.unmarked)
            + self.keys.count_allocated_bytes()
            + self.bounds.count_allocated_bytes()
            + self.value_index.count_allocated_bytes()
    }
}

simd_kernel! {
    fn search_anchors(
        simd,
        witnesses: &WitnessSearch,
        anchors: Range<usize>,
        value: u32,
        values: &[u32],
        use_pruning: bool,
    ) -> Option<usize> {
        witnesses.search_anchors_simd(simd, anchors, value, values, use_pruning)
    }
}
