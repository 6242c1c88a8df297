//! Selection of the common parts whose lags find most witnesses.
//!
//! The list starts with random parts. While the scans for the remaining witnesses cost too much, the
//! parts that those scans find are added. The list thus approximates a greedy set cover, which needs
//! about half as many parts as a contiguous range, because nearby splits often have equal values.

use std::collections::HashSet;

use super::encoding::BLOCK_LEN;
use super::target::CandidateChunk;
use crate::engine::two_heap::cost;
use crate::engine::two_heap::tuning::{
    EXPIRY_DIVISOR, INITIAL_PARTS_PER_CODE, MAX_INITIAL_PART, MAX_SCAN_CREDIT_HEAPS,
    MIN_EXPIRY_HEAPS, PART_GROWTH, SCAN_DEBT_PER_PART, SCAN_TO_LAG_RATIO,
};

/// What the scans of some heaps have cost and found.
#[derive(Default)]
pub struct ScanReport {
    pub heap_count: usize,
    /// Estimated nanoseconds of the scans that more parts could have avoided.
    pub cost: f64,
    /// The common parts of some witnesses that the scanner found.
    pub parts: Vec<usize>,
    /// The same for the other witnesses. They cost far more to find, so they are added first.
    pub large_parts: Vec<usize>,
}

impl ScanReport {
    /// Moves the contents of `other` into `self`.
    pub fn merge_from(&mut self, other: &mut Self) {
        self.heap_count += std::mem::take(&mut other.heap_count);
        self.cost += std::mem::take(&mut other.cost);
        self.parts.append(&mut other.parts);
        self.large_parts.append(&mut other.large_parts);
    }
}

#[derive(Default)]
pub struct PartSelection {
    /// Oldest first.
    pub parts: Vec<usize>,
    part_set: HashSet<usize>,
    /// Upper bound on `parts`.
    pub max_part: usize,
    /// The largest legal part when the list was last reset.
    reset_max_part: usize,
    /// Accumulated cost of the scans beyond their share, in applications of one lag to one heap.
    scan_debt: f64,
    /// Number of heaps checked since the last reset, now and at the last expiry of parts.
    heap_count: usize,
    expiry_heap_count: usize,
}

impl PartSelection {
    /// Updates the list for `chunk`, given the `report` of the previous scans. Returns whether parts
    /// were removed.
    pub fn update_parts(&mut self, chunk: &CandidateChunk, report: &ScanReport) -> bool {
        if chunk.max_legal_part.min(MAX_INITIAL_PART) > 2 * self.reset_max_part {
            self.reset_parts(chunk);
            return true;
        }
        let lag_cost = cost::estimate_lag_cost(chunk.isa, chunk.encoding.searched_group_count);
        self.record_scans(report, lag_cost);
        let interval = MIN_EXPIRY_HEAPS.max(self.expiry_heap_count / EXPIRY_DIVISOR);
        let has_expired = self.heap_count > self.expiry_heap_count + interval;
        if has_expired {
            self.expiry_heap_count = self.heap_count;
            for part in self.parts.drain(..self.parts.len() / EXPIRY_DIVISOR) {
                self.part_set.remove(&part);
            }
        }
        has_expired
    }

    /// Returns the number of parts that the next scans should report.
    pub fn count_requested_parts(&self) -> usize {
        let max_count = PART_GROWTH * self.parts.len() as f64 + 4.0;
        (self.scan_debt / SCAN_DEBT_PER_PART).clamp(0.0, max_count) as usize
    }

    /// Replaces the list with random common parts that are legal for `chunk`.
    fn reset_parts(&mut self, chunk: &CandidateChunk) {
        let CandidateChunk { encoding, moves, values, max_legal_part, .. } = *chunk;
        let common_parts = (moves.min_part.max(BLOCK_LEN)..=max_legal_part.min(MAX_INITIAL_PART))
            .filter(|&part| encoding.is_common(part, values[part]));
        let count = (INITIAL_PARTS_PER_CODE * encoding.count_searched_codes() as f64) as usize
            / moves.splits.len();
        let parts = fastrand::Rng::with_seed(max_legal_part as u64)
            .choose_multiple(common_parts, count.max(self.parts.len() / 2));
        *self = Self { reset_max_part: max_legal_part, ..Self::default() };
        self.add_parts(parts);
    }

    /// Adds the requested parts from `report`, and its cost, given that of one lag for one heap.
    fn record_scans(&mut self, report: &ScanReport, lag_cost: f64) {
        let parts = report.large_parts.iter().chain(&report.parts).copied();
        let mut parts = parts.take(self.count_requested_parts()).peekable();
        self.heap_count += report.heap_count;
        if parts.peek().is_some() {
            // `report.cost` is that of the shorter list, so it says nothing about the new one.
            self.scan_debt = 0.0;
            return self.add_parts(parts);
        }
        let allowance_per_heap = SCAN_TO_LAG_RATIO * self.parts.len() as f64;
        self.scan_debt += report.cost / lag_cost - allowance_per_heap * report.heap_count as f64;
        self.scan_debt = self.scan_debt.max(-allowance_per_heap * MAX_SCAN_CREDIT_HEAPS);
    }

    fn add_parts(&mut self, parts: impl IntoIterator<Item = usize>) {
        for part in parts.into_iter().filter(|&part| self.part_set.insert(part)) {
            self.parts.push(part);
            self.max_part = self.max_part.max(part);
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        (self.parts.capacity() + self.part_set.capacity()) * size_of::<usize>()
    }
}
