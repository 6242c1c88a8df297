//! Resource limits of a misère quotient search.

use super::tuning::{DEFAULT_BOUND, MAX_BOUND, WORK_DIVISOR};

/// Limits on the heap range, memory usage and candidate size of a quotient search.
#[derive(Clone, Copy, Debug)]
pub struct SearchLimits {
    /// The last heap to compute.
    pub max_heap: u64,
    /// Maximum memory usage of the search, in bytes.
    pub max_bytes: usize,
    /// Maximum order of a candidate quotient. The work limit is proportional to its cube.
    pub quotient_bound: u32,
}

impl SearchLimits {
    /// Creates limits up to `max_heap`, with the default quotient bound and no memory limit.
    pub fn from_max_heap(max_heap: u64) -> Self {
        Self { max_heap, max_bytes: usize::MAX, quotient_bound: DEFAULT_BOUND }
    }

    pub(super) fn compute_max_order(&self) -> usize {
        self.quotient_bound.min(MAX_BOUND) as usize
    }

    /// Returns the work limit. A `quotient_bound` below `DEFAULT_BOUND` does not lower it.
    pub(super) fn compute_max_work(&self) -> u64 {
        u64::from(self.quotient_bound.clamp(DEFAULT_BOUND, MAX_BOUND)).pow(3) / WORK_DIVISOR
    }
}
