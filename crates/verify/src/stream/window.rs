//! The values that the checker keeps in memory, and scalar searches for an option among them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::plan::{StreamClaim, StreamPlan};
use crate::mismatch::Mismatch;

/// Number of values that a loop tests without branching, so that the compiler vectorizes it.
const BLOCK_LEN: usize = 64;

/// The first and the latest values of a sequence. Together they contain both parts of each split of
/// a heap in the last batch whose smaller part is in the head.
#[derive(Default, Serialize, Deserialize)]
pub struct ValueWindow {
    /// The values from heap 0, up to the plan's `head_len`.
    pub head: Vec<u16>,
    /// The values from heap `tail_start`. They may overlap the head.
    pub tail: Vec<u16>,
    pub tail_start: usize,
    /// The rare heaps above 0, ascending. All are in the head.
    pub rare_heaps: Vec<usize>,
}

impl ValueWindow {
    /// Returns the length of the whole sequence.
    pub fn len(&self) -> usize {
        self.tail_start + self.tail.len()
    }

    /// Returns the values of `heaps`, which must be in the tail.
    #[inline(always)]
    pub fn get_recent_values(&self, heaps: Range<usize>) -> &[u16] {
        &self.tail[heaps.start - self.tail_start..heaps.end - self.tail_start]
    }

    /// Returns the value of `heap`, which must be in the tail.
    #[inline(always)]
    pub fn get_value(&self, heap: usize) -> u16 {
        self.tail[heap - self.tail_start]
    }

    /// Returns the rare heaps up to `max_heap`, and the larger ones.
    #[inline(always)]
    pub fn split_rare_heaps(&self, max_heap: usize) -> (&[usize], &[usize]) {
        self.rare_heaps.split_at(self.rare_heaps.partition_point(|&heap| heap <= max_heap))
    }

    /// Appends `batch`, records its rare heaps, and evicts the values that it does not depend on.
    pub fn append_batch(&mut self, plan: &StreamPlan, batch: &[u32]) -> Result<(), Mismatch> {
        let (claim, start) = (&plan.claim, self.len());
        let max_value = batch.iter().fold(0, |max_value, &value| max_value.max(value));
        if max_value > claim.max_value.into() {
            return Err(Mismatch::MaxValueExceeded(max_value.into()));
        }
        let evicted_count = self.tail.len().saturating_sub(plan.head_len + claim.moves.max_removal);
        self.tail.drain(..evicted_count);
        self.tail_start += evicted_count;
        self.tail.reserve_exact(batch.len());
        self.tail.extend(batch.iter().map(|&value| value as u16));

        let values = &self.tail[start - self.tail_start..];
        if start < plan.head_len {
            self.head.reserve_exact(values.len());
            self.head.extend_from_slice(values);
        }
        for (first_heap, block) in (start..).step_by(BLOCK_LEN).zip(values.chunks(BLOCK_LEN)) {
            let is_rare = |index: usize| claim.is_rare(first_heap + index, block[index]);
            if (0..block.len()).fold(false, |has_rare, index| has_rare | is_rare(index)) {
                let heaps = (0..block.len()).filter(|&index| is_rare(index));
                self.rare_heaps.extend(heaps.map(|i| first_heap + i).filter(|&heap| heap > 0));
            }
        }
        let max_rare_heap = claim.max_rare_heap;
        match self.rare_heaps.iter().find(|&&heap| heap > max_rare_heap) {
            Some(&heap) => Err(Mismatch::LateRareHeap { heap, max_rare_heap }),
            None => Ok(()),
        }
    }

    /// Returns whether a move from `heap` that leaves at most one heap has the value `option`.
    #[inline(always)]
    pub fn has_take(&self, claim: &StreamClaim, heap: usize, option: u16) -> bool {
        let mut takes = claim.moves.takes.iter();
        takes.any(|&count| count < heap && self.get_value(heap - count) == option)
            || option == 0 && claim.moves.removable_heaps.contains(&heap)
    }

    /// Returns whether a split of `heap` with one part equal to `part` has the value `option`.
    #[inline(always)]
    pub fn is_witness(&self, claim: &StreamClaim, heap: usize, option: u16, part: usize) -> bool {
        claim.moves.splits.iter().any(|&count| {
            part + count < heap && self.head[part] ^ self.get_value(heap - count - part) == option
        })
    }

    /// Returns a part of at most `max_part` of a split of `heap` with the value `option`. `max_part`
    /// must be in the head.
    #[inline(always)]
    pub fn find_split(
        &self,
        claim: &StreamClaim,
        heap: usize,
        option: u16,
        max_part: usize,
    ) -> Option<usize> {
        for first_part in (1..max_part.min(heap / 2) + 1).step_by(BLOCK_LEN) {
            for &count in &claim.moves.splits {
                let total = heap.saturating_sub(count);
                let end = (first_part + BLOCK_LEN).min(max_part.min(total / 2) + 1);
                if first_part < end
                    && let Some(index) = find_xor(
                        &self.head[first_part..end],
                        self.get_recent_values(total + 1 - end..total + 1 - first_part),
                        option,
                    )
                {
                    return Some(first_part + index);
                }
            }
        }
        None
    }
}

/// Returns the first index at which `parts` XOR the reverse of `complements` equals `option`.
#[inline(always)]
pub fn find_xor(parts: &[u16], complements: &[u16], option: u16) -> Option<usize> {
    let mut has_match = false;
    for (part, complement) in parts.iter().zip(complements.iter().rev()) {
        has_match |= part ^ complement == option;
    }
    let mut pairs = parts.iter().zip(complements.iter().rev());
    has_match.then(|| pairs.position(|(part, complement)| part ^ complement == option))?
}
