//! A sample of the parts whose splits recently reached a pending value.
//!
//! Nearby splits often have equal values, and some parts reach infrequent values more often than
//! others. Marking the sampled parts therefore leaves a few times fewer values pending than marking
//! as many parts in blocks. The blocks must still be filtered afterwards.

use std::collections::VecDeque;
use std::ops::Range;

use super::tuning::HITS_PER_SAMPLED_PART;

pub struct PartSample {
    /// Oldest first.
    parts: VecDeque<usize>,
    rng: fastrand::Rng,
    /// The `count` of the last call of `select_parts`, or 0 before the first call.
    max_len: usize,
}

impl PartSample {
    pub fn new() -> Self {
        Self { parts: VecDeque::new(), rng: fastrand::Rng::with_seed(0), max_len: 0 }
    }

    /// Returns the latest `count` parts in `legal_parts`, adding random parts if there are too few.
    pub fn select_parts(
        &mut self,
        count: usize,
        legal_parts: Range<usize>,
    ) -> impl Iterator<Item = usize> {
        self.max_len = count;
        while self.parts.len() < count {
            self.parts.push_front(self.rng.usize(legal_parts.clone()));
        }
        let latest_parts = self.parts.range(self.parts.len() - count..).copied();
        latest_parts.filter(move |part| legal_parts.contains(part))
    }

    /// Samples some of `hit_count` hits. `get_part` returns the part of the hit with an index.
    #[inline(always)]
    pub fn record_hits(&mut self, hit_count: usize, get_part: impl Fn(usize) -> usize) {
        if self.max_len > 0 {
            let first_index = self.rng.usize(..HITS_PER_SAMPLED_PART);
            for index in (first_index..hit_count).step_by(HITS_PER_SAMPLED_PART) {
                if self.parts.len() > 2 * self.max_len {
                    self.parts.drain(..self.max_len / 2);
                }
                self.parts.push_back(get_part(index));
            }
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.parts.capacity() * size_of::<usize>()
    }
}
