//! Full split scan: resolves a heap that the window could not, one block of splits at a time.
//!
//! Smaller parts ascend from the window's `max_small_part` while larger parts descend, until every
//! value below the candidate has a witness. If the splits are exhausted first, the heap is rare.

use std::ops::Range;

use super::schema;
use super::statistics::ValueStatistics;
use super::step::StepContext;
use super::tuning::MAX_WINDOWED_VALUE;
use super::window::SlidingWindow;
use crate::engine::Mask;
use crate::engine::two_heap::UnresolvedHeap;

/// The state of the scan over one heap's remaining splits.
pub struct FullSplitScan {
    heap: u64,
    unresolved: UnresolvedHeap,
    /// The smaller parts that remain to be scanned.
    parts: Range<u64>,
    /// The smallest power of two above all values so far, and therefore above all option values.
    value_bound: u32,
}

/// A heap's value and its class under the mask.
pub enum HeapClassification {
    Common(u32),
    /// The value has a new high bit. Adding that bit to the mask makes the heap common and
    /// reclassifies no other heap. A value above `MAX_WINDOWED_VALUE` is `Rare` instead, which ends
    /// windowed storage.
    NewBit(u32, Mask),
    Rare(u32),
}

impl FullSplitScan {
    /// Starts a scan for the heap at which `window` stopped, resuming from `progress` if given.
    pub fn new(
        mut unresolved: UnresolvedHeap,
        progress: Option<schema::SplitScanProgress>,
        window: &SlidingWindow,
        statistics: &ValueStatistics,
    ) -> Self {
        let heap = window.len();
        let mut parts = unresolved.compute_unscanned_parts(heap);
        if let Some(progress) = progress {
            unresolved.retain_unreached_values(&progress.unreached_values);
            parts.start = parts.start.max(progress.next_part);
        }
        let uncounted = window.get_resident_values(statistics.len()..heap).iter();
        let max_value =
            uncounted.fold(statistics.max_value(), |max_value, &value| max_value.max(value));
        Self { heap, unresolved, parts, value_bound: (max_value + 1).next_power_of_two() }
    }

    /// Returns the first smaller part that has not been scanned.
    pub fn next_part(&self) -> u64 {
        self.parts.start
    }

    /// Returns the next block's range of smaller parts and its range of complementary parts.
    pub fn compute_next_block_ranges(&self, context: &StepContext) -> [Range<u64>; 2] {
        let end = self.parts.end.min(self.parts.start + context.tuning.parts_per_step);
        let small = self.parts.start..end;
        [small.clone(), self.unresolved.compute_complement_range(self.heap, small)]
    }

    /// Scans the next block, given the values of its `small` and `large` parts.
    pub fn scan_block(&mut self, small: &[u32], large: &[u32]) {
        let end = self.parts.start + small.len() as u64;
        self.unresolved.scan_splits(self.heap, self.parts.start..end, small, large);
        self.parts.start = end;
    }

    /// Classifies the heap under `mask`, or returns `None` if more splits could change its value.
    pub fn classify_heap(&self, mask: Mask) -> Option<HeapClassification> {
        let value = self.unresolved.find_current_mex();
        if !self.parts.is_empty() && !self.unresolved.is_resolved(self.value_bound) {
            None
        } else if mask.is_common(self.heap, value) {
            Some(HeapClassification::Common(value))
        } else if (self.value_bound..=MAX_WINDOWED_VALUE).contains(&value) {
            Some(HeapClassification::NewBit(value, mask.with_top_bit(self.heap, value)))
        } else {
            Some(HeapClassification::Rare(value))
        }
    }

    pub fn to_checkpoint(&self) -> schema::SplitScanProgress {
        schema::SplitScanProgress {
            next_part: self.parts.start,
            unreached_values: self.unresolved.list_unreached_values(),
        }
    }
}
