//! Schedules proof searches for a history that stores every value.
//!
//! The schedule does not affect results, because every longer prefix yields the same proof.

use std::time::{Duration, Instant};

use crate::game::tuning::{FIRST_PROOF_SEARCH_LEN, FREQUENT_SEARCH_RATIO};

#[derive(Clone, Copy, Default)]
pub struct ProofSearchSchedule {
    /// The history length at the last search.
    last_search_len: u64,
    last_search_duration: Duration,
    compute_time_since_search: Duration,
}

impl ProofSearchSchedule {
    /// Returns the length at which the next search after `len` must run, at the latest.
    pub fn compute_next_search_len(len: u64) -> u64 {
        (len + 1).next_power_of_two().max(FIRST_PROOF_SEARCH_LEN)
    }

    pub fn last_search_len(self) -> u64 {
        self.last_search_len
    }

    pub fn should_search(self, len: u64) -> bool {
        len >= Self::compute_next_search_len(self.last_search_len)
            || len >= (self.last_search_len + self.last_search_len / 8).max(FIRST_PROOF_SEARCH_LEN)
                && self.compute_time_since_search
                    > FREQUENT_SEARCH_RATIO * self.last_search_duration
    }

    /// Runs `search` at `len` heaps, and records its duration.
    pub fn time_search<T, E>(
        &mut self,
        len: u64,
        search: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let start = Instant::now();
        let result = search()?;
        *self = Self {
            last_search_len: len,
            last_search_duration: start.elapsed(),
            compute_time_since_search: Duration::ZERO,
        };
        Ok(result)
    }

    /// Runs `compute`, and adds its duration to the compute time since the last search.
    pub fn time_computation<T>(&mut self, compute: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = compute();
        self.compute_time_since_search += start.elapsed();
        result
    }
}
