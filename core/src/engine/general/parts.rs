//! Tracks which heaps are allowed as parts, and enumerates two-heap and equal-part splits.
//!
//! Every split has an *anchor*: its part from the `some-part` set or, without that clause, its
//! smallest part. Enumerating splits by anchor costs O(1) per heap when the set is finite.

use std::ops::Range;

use super::count_vec_bytes;
use super::tuning::{MAX_ALWAYS_MARKED_ANCHORS, PAIRS_PER_BATCH, SIZES_PER_LISTED_PAIR};
use crate::engine::Isa;
use crate::engine::simd::with_simd;
use crate::rule::{PartCounts, SplitClauses};

pub struct AllowedParts {
    clauses: SplitClauses,
    /// The last heap passed to `push_heap`.
    last_heap: usize,
    /// Per heap, whether it is allowed as a part. Empty if every heap is allowed.
    allowed: Vec<bool>,
    /// Per heap, whether it is in the `some-part` set. Ends at the maximum of a finite set.
    in_some_part: Vec<bool>,
    /// Allowed heaps in the `some-part` set, in ascending order. Empty if every heap is an anchor.
    anchors: Vec<usize>,
}

impl AllowedParts {
    pub fn new(clauses: &SplitClauses) -> Self {
        let allowed = Vec::from_iter(clauses.every_part.as_ref().map(|_| false));
        Self {
            clauses: clauses.clone(),
            last_heap: 0,
            allowed,
            in_some_part: vec![false],
            anchors: Vec::new(),
        }
    }

    /// Creates a set that allows only the heaps pushed with `is_selected`, subject to `clauses`.
    pub fn with_selection(clauses: &SplitClauses) -> Self {
        Self { allowed: vec![false], ..Self::new(clauses) }
    }

    /// Adds the next heap, starting from heap 1. `is_selected` is ignored unless the set was created
    /// by [`Self::with_selection`].
    #[inline]
    pub fn push_heap(&mut self, is_selected: bool) {
        self.last_heap += 1;
        let (heap, size) = (self.last_heap, self.last_heap as u64);
        if !self.allowed.is_empty() {
            let every_part = self.clauses.every_part.as_ref();
            self.allowed.push(is_selected && every_part.is_none_or(|set| set.contains(size)));
        }
        if let Some(set) = &self.clauses.some_part
            && set.find_finite_max().is_none_or(|max_size| size <= max_size)
        {
            self.in_some_part.push(set.contains(size));
        }
        if !self.is_unrestricted() && self.is_anchor(heap) {
            self.anchors.push(heap);
        }
    }

    #[inline]
    pub fn needs_anchor(&self) -> bool {
        self.clauses.some_part.is_some()
    }

    #[inline]
    pub fn is_allowed(&self, heap: usize) -> bool {
        self.allowed.get(heap).is_none_or(|&allowed| allowed)
    }

    #[inline]
    pub fn is_anchor(&self, heap: usize) -> bool {
        self.is_allowed(heap)
            && (!self.needs_anchor() || self.in_some_part.get(heap) == Some(&true))
    }

    /// Returns the anchor at `index` in ascending order.
    #[inline]
    pub fn get_anchor(&self, index: usize) -> Option<usize> {
        if self.is_unrestricted() {
            return (index < self.last_heap).then(|| index + 1);
        }
        self.anchors.get(index).copied()
    }

    #[inline]
    fn get_last_anchor(&self) -> usize {
        if self.is_unrestricted() {
            self.last_heap
        } else {
            self.anchors.last().copied().unwrap_or(0)
        }
    }

    /// Returns whether enumerating the anchors is faster than scanning the size range they span.
    #[inline]
    pub fn has_sparse_anchors(&self) -> bool {
        self.get_anchor(MAX_ALWAYS_MARKED_ANCHORS + self.get_last_anchor() / SIZES_PER_LISTED_PAIR)
            .is_none()
    }

    /// Returns the range of anchor sizes for a two-heap split of `total`.
    #[inline]
    pub fn get_anchor_range(&self, total: usize, allows_equal: bool) -> Range<usize> {
        let end = if self.needs_anchor() {
            total
        } else {
            (total + usize::from(allows_equal)).div_ceil(2)
        };
        1..end.min(self.get_last_anchor() + 1).max(1)
    }

    /// Returns whether every heap is an anchor.
    #[inline]
    pub fn is_unrestricted(&self) -> bool {
        self.clauses.some_part.is_none() && self.allowed.is_empty()
    }

    /// Calls `visit` with the value of each split of `pair` that uses one of the first
    /// `anchor_count` anchors.
    #[inline]
    pub fn for_each_pair_value(
        &self,
        values: &[u32],
        pair: TwoHeapSplits,
        anchor_count: usize,
        mut visit: impl FnMut(u32),
    ) {
        let TwoHeapSplits { total, allows_equal } = pair;
        let sizes = self.get_anchor_range(total, allows_equal);
        if self.is_unrestricted() {
            let small =
                values.get(1..sizes.end.min(anchor_count.saturating_add(1))).unwrap_or_default();
            let large = &values[total - small.len()..total];
            return small.iter().zip(large.iter().rev()).for_each(|(a, b)| visit(a ^ b));
        }
        let mut anchors = &self.anchors[..anchor_count.min(self.anchors.len())];
        if anchors.last().is_some_and(|&last| last >= sizes.end) {
            anchors = &anchors[..anchors.partition_point(|&anchor| anchor < sizes.end)];
        }
        let excluded_total = if allows_equal { 0 } else { total };
        for &anchor in anchors {
            if self.is_allowed(total - anchor) && 2 * anchor != excluded_total {
                visit(values[anchor] ^ values[total - anchor]);
            }
        }
    }

    /// Calls `visit` with the value of each split of `pair`. Values below `min_value` may be skipped.
    pub fn for_each_pair_value_from(
        &self,
        isa: Isa,
        values: &[u32],
        pair: TwoHeapSplits,
        min_value: u32,
        mut visit: impl FnMut(u32),
    ) {
        let TwoHeapSplits { total, allows_equal } = pair;
        if self.has_sparse_anchors() {
            return self.for_each_pair_value(values, pair, usize::MAX, visit);
        }
        let end = self.get_anchor_range(total, allows_equal).end;
        with_simd!(isa, _simd => {
            for first in (1..end).step_by(PAIRS_PER_BATCH) {
                let small = values.get(first..first + PAIRS_PER_BATCH);
                let large = (total + 1 - first).checked_sub(PAIRS_PER_BATCH).map(|start| &values[start..]);
                if small.zip(large).is_some_and(|(small, large)| compute_max_xor(small, large) < min_value) {
                    continue;
                }
                for anchor in first..end.min(first + PAIRS_PER_BATCH) {
                    let value = values[anchor] ^ values[total - anchor];
                    if value >= min_value && self.is_legal_split(pair, anchor) {
                        visit(value);
                    }
                }
            }
        });
    }

    fn is_legal_split(&self, pair: TwoHeapSplits, anchor: usize) -> bool {
        self.is_allowed(pair.total - anchor)
            && (pair.allows_equal || 2 * anchor != pair.total)
            && self.is_anchor(anchor)
    }

    /// Calls `visit` with the value of each split of `total` into two or more equal heaps whose part
    /// count is in `counts`.
    #[inline]
    pub fn for_each_equal_split(
        &self,
        values: &[u32],
        total: usize,
        counts: PartCounts,
        mut visit: impl FnMut(u32),
    ) {
        let mut visit_split = |part_count: usize, part: usize| {
            if part_count >= 2 && counts.contains(part_count as u64) && self.is_anchor(part) {
                visit(if part_count % 2 == 1 { values[part] } else { 0 });
            }
        };
        let Some(max_count) = counts.0.checked_ilog2() else { return };
        let max_factor = if counts.contains(u64::MAX) { total.isqrt() } else { max_count as usize };
        for factor in (1..=max_factor.min(total)).filter(|&factor| total.is_multiple_of(factor)) {
            visit_split(factor, total / factor);
            visit_split(total / factor, factor);
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.allowed)
            + count_vec_bytes(&self.in_some_part)
            + count_vec_bytes(&self.anchors)
    }
}

/// Returns the maximum XOR over `PAIRS_PER_BATCH` pairs, reading `small` forwards and `large`
/// backwards.
#[inline(always)]
fn compute_max_xor(small: &[u32], large: &[u32]) -> u32 {
    let (small, large) = (&small[..PAIRS_PER_BATCH], &large[..PAIRS_PER_BATCH]);
    let mut max_xor = 0;
    for index in 0..PAIRS_PER_BATCH {
        max_xor = max_xor.max(small[index] ^ large[PAIRS_PER_BATCH - 1 - index]);
    }
    max_xor
}

/// The family of splits of `total` counters into two heaps.
#[derive(Clone, Copy)]
pub struct TwoHeapSplits {
    pub total: usize,
    /// Whether the two parts may be equal.
    pub allows_equal: bool,
}
