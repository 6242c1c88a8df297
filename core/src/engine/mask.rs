//! Sparse-space masks, which classify heaps as common or rare by the parity of selected value bits.
//!
//! A split into two common parts always has a rare value, so every split with a common value has
//! one of the few rare heaps as a part.

use serde::{Deserialize, Serialize};

use crate::rule::Rule;

/// Classifier of heaps: a heap is common if `value & bits` has odd parity, and rare otherwise.
///
/// If `parity_offset` is set, the heap's parity XOR that offset counts as one more bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mask {
    /// The value bits whose parity classifies a heap.
    pub bits: u32,
    /// The parity of the splitting digits' removal counts, or `None` if heap parity is not used.
    pub parity_offset: Option<bool>,
}

impl Mask {
    /// Returns whether `heap`, with Grundy value `value`, is common.
    pub fn is_common(self, heap: u64, value: u32) -> bool {
        let heap_parity_bit = self.parity_offset.is_some_and(|offset| offset != (heap % 2 == 1));
        ((value & self.bits).count_ones() % 2 == 1) != heap_parity_bit
    }

    /// Returns the mask under which `heap` is common, given that `value` has a new highest bit.
    ///
    /// No earlier value has that bit set, so the classification of earlier heaps is unchanged.
    pub fn with_top_bit(self, heap: u64, value: u32) -> Self {
        let top_bit = value.checked_ilog2().map_or(0, |bit| 1 << bit);
        if self.is_common(heap, value) { self } else { Self { bits: self.bits ^ top_bit, ..self } }
    }

    /// Returns the parity shared by the removal counts of all splitting digits of `rule`, if any.
    /// A mask may use heap parity only if this is `Some`.
    pub fn find_split_parity(rule: &Rule) -> Option<bool> {
        let prefix_removals = rule
            .filter_prefix_digits(|digit| digit.can_split())
            .map(|(removal_count, _)| removal_count);
        let two_cycles =
            rule.prefix_len()..rule.prefix_len() + 2 * rule.repeating_digits().len() as u64;
        let repeated_removals =
            two_cycles.filter(|&removal_count| rule.get_digit(removal_count).can_split());
        let mut parities =
            prefix_removals.chain(repeated_removals).map(|removal_count| removal_count % 2 == 1);
        let first_parity = parities.next()?;
        parities.all(|parity| parity == first_parity).then_some(first_parity)
    }

    /// Returns the mask with the fewest rare heaps, and its rare heap count.
    ///
    /// `counts[v]` holds the numbers of even and odd heaps with value `v`. Ties are broken by the
    /// smallest `bits`, then in favour of the mask without a parity offset.
    pub fn find_best(counts: &[[u64; 2]], split_parity: Option<bool>) -> (Self, u64) {
        // Walsh-Hadamard transform: entry `2 * bits + uses_parity` becomes rare minus common count.
        let mut excess = vec![0i64; 2 * counts.len().next_power_of_two()];
        for (pair, &[even, odd]) in excess.chunks_mut(2).zip(counts) {
            let flipped = usize::from(split_parity == Some(true));
            (pair[flipped], pair[1 - flipped]) = (even as i64, odd as i64);
        }
        for half in (0..excess.len().ilog2()).map(|level| 1 << level) {
            for block in excess.chunks_mut(2 * half) {
                let (low, high) = block.split_at_mut(half);
                for (a, b) in low.iter_mut().zip(high) {
                    (*a, *b) = (*a + *b, *a - *b);
                }
            }
        }
        let step = if split_parity.is_some() { 1 } else { 2 };
        let best_index =
            (0..excess.len()).step_by(step).min_by_key(|&index| excess[index]).unwrap_or(0);
        let parity_offset = split_parity.filter(|_| best_index % 2 == 1);
        (
            Self { bits: (best_index / 2) as u32, parity_offset },
            ((excess[0] + excess[best_index]) / 2) as u64,
        )
    }
}
