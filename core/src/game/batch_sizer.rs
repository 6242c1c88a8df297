//! Adaptive batch sizing: keeps each engine call near a target duration, so that pause
//! latency is independent of the cost per heap.

use std::time::Instant;

use super::tuning::{MAX_BATCH_SIZE, TARGET_BATCH_DURATION, TARGET_BLOCK_BATCH_DURATION};

/// Selects the number of heaps in the next batch, which is always a power of two.
#[derive(Clone, Copy, Debug)]
pub struct BatchSizer {
    batch_size: usize,
    min_batch_size: usize,
}

impl BatchSizer {
    /// Creates a sizer with the lower bound `min_batch_size`, which must be a power of two.
    pub fn new(min_batch_size: usize) -> Self {
        Self { batch_size: min_batch_size.max(16), min_batch_size }
    }

    /// Returns the end of the batch that starts at `len`, aligned to `batch_size` for block
    /// engines.
    pub fn compute_next_batch_end(self, len: u64) -> u64 {
        (len + 1).next_multiple_of(self.batch_size as u64)
    }

    /// Runs `compute` for `heap_count` heaps, and adjusts `batch_size` from its duration.
    pub fn time_batch<T>(&mut self, heap_count: u64, compute: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = compute();
        let elapsed = start.elapsed();
        let uses_blocks = self.min_batch_size > 1;
        let target = if uses_blocks { TARGET_BLOCK_BATCH_DURATION } else { TARGET_BATCH_DURATION };
        if elapsed > 2 * target {
            self.batch_size = (self.batch_size / 2).max(self.min_batch_size);
        } else if 2 * heap_count >= self.batch_size as u64 {
            let growth_bits =
                if elapsed < target / 64 { 2 } else { u32::from(elapsed < target / 2) };
            self.batch_size = (self.batch_size << growth_bits).min(MAX_BATCH_SIZE);
        }
        result
    }
}
