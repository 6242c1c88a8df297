//! Finds earlier occurrences of a sequence's suffix, in linear time and little memory.
//!
//! A Karp-Rabin rolling hash scans the sequence backwards, and each hit is verified symbol by
//! symbol. Most sequences never repeat, so a baby-step giant-step pass over n-grams runs first: it
//! eliminates nearly all of n shifts in O(√n) hash computations, and verifies the rest. Hashes only
//! eliminate candidates, so collisions cannot affect the result.

use std::collections::HashMap;
use std::ops::BitOr;
use std::ops::ControlFlow::{self, Break, Continue};

/// Initial n-gram length. Longer n-grams cost more to hash, but give fewer false matches.
const INITIAL_GRAM_LEN: usize = 64;
/// Multiplier for the n-gram length when n-grams match too often.
const GRAM_GROWTH_FACTOR: usize = 8;
/// N-grams are used while at least this many shifts remain per symbol of an n-gram. Below that,
/// the rolling hash is about as fast.
const SHIFTS_PER_GRAM: usize = 64;
/// The cost of a hash table entry, relative to hashing one symbol.
const TABLE_ENTRY_COST: usize = 8;
/// Number of values compared per branch: enough to fill several SIMD vectors.
const COMPARISON_BLOCK_LEN: usize = 64;

const HASH_MODULUS: u64 = (1 << 61) - 1;
const HASH_BASE: u64 = 0x0B3F_1C57_9A2D_E461;

/// A reversed view of `values`, or of their first differences: offset 0 is the last symbol.
pub struct ReversedSequence<'a, const DIFFERENCES: bool> {
    values: &'a [u32],
    len: usize,
}

/// Returns a reversed view of `values`, which is periodic if the saltus is 0.
pub fn reverse_values(values: &[u32]) -> ReversedSequence<'_, false> {
    ReversedSequence { values, len: values.len() }
}

/// Returns a reversed view of the first differences of `values`, which is periodic for any saltus.
pub fn reverse_differences(values: &[u32]) -> ReversedSequence<'_, true> {
    ReversedSequence { values, len: values.len().saturating_sub(1) }
}

impl<const DIFFERENCES: bool> ReversedSequence<'_, DIFFERENCES> {
    /// Returns the least shift in `min_shift..=max_shift` at which the last `suffix_len` symbols
    /// recur, and the length of the match.
    pub fn find_least_shift(
        &self,
        suffix_len: usize,
        min_shift: usize,
        max_shift: usize,
    ) -> Option<(usize, usize)> {
        let max_shift = max_shift.min(self.len.checked_sub(suffix_len)?);
        let (mut min_shift, mut gram_len) = (min_shift, INITIAL_GRAM_LEN);
        while 2 * gram_len <= suffix_len
            && gram_len * SHIFTS_PER_GRAM <= max_shift.checked_sub(min_shift)?
        {
            match self.search_by_grams(suffix_len, gram_len, min_shift, max_shift) {
                Break(found) => return found,
                Continue(next_shift) => {
                    (min_shift, gram_len) = (next_shift, gram_len * GRAM_GROWTH_FACTOR)
                }
            }
        }
        if min_shift > max_shift {
            return None;
        }
        let target_hash = self.compute_hash(0, suffix_len);
        (min_shift..=max_shift)
            .zip(self.iter_hashes(min_shift, suffix_len))
            .filter(|&(_, hash)| hash == target_hash)
            .map(|(shift, _)| (shift, self.compute_match_len(shift)))
            .find(|&(_, match_len)| match_len >= suffix_len)
    }

    fn get_symbol(&self, offset: usize) -> u32 {
        let index = self.values.len() - 1 - offset;
        self.values[index].wrapping_sub(if DIFFERENCES { self.values[index - 1] } else { 0 })
    }

    fn compute_match_len(&self, shift: usize) -> usize {
        let (earlier, later) = (&self.values[..self.values.len() - shift], &self.values[shift..]);
        // First differences match for as long as the two slices differ by a constant.
        let last = earlier.last().zip(later.last()).filter(|_| DIFFERENCES);
        let difference = last.map_or(0, |(&earlier, later)| later.wrapping_sub(earlier));
        let mismatch_bits =
            |(&earlier, later): (&u32, &u32)| later.wrapping_sub(earlier) ^ difference;
        let blocks = earlier.rchunks(COMPARISON_BLOCK_LEN).zip(later.rchunks(COMPARISON_BLOCK_LEN));
        let matching_blocks = blocks
            .take_while(|(a, b)| a.iter().zip(*b).map(mismatch_bits).fold(0, u32::bitor) == 0);
        let remaining_len =
            earlier.len().saturating_sub(matching_blocks.count() * COMPARISON_BLOCK_LEN);
        let last_mismatch =
            earlier[..remaining_len].iter().zip(later).rposition(|pair| mismatch_bits(pair) != 0);
        earlier.len() - last_mismatch.map_or(0, |index| index + 1) - usize::from(DIFFERENCES)
    }

    /// Baby-step giant-step search. Returns `Break` with the result, or `Continue` with the next shift
    /// to try if n-grams of `gram_len` match too often.
    ///
    /// If the suffix recurs, one of its first `stride` n-grams aligns with one of the probed offsets,
    /// which are `stride` apart.
    fn search_by_grams(
        &self,
        suffix_len: usize,
        gram_len: usize,
        min_shift: usize,
        max_shift: usize,
    ) -> ControlFlow<Option<(usize, usize)>, usize> {
        let stride = ((max_shift - min_shift) / TABLE_ENTRY_COST)
            .saturating_mul(gram_len)
            .isqrt()
            .min(suffix_len - gram_len);
        // Map each n-gram's hash to its last offset, which gives the least shift, and a duplicate flag.
        let mut grams = HashMap::with_capacity(stride);
        for (start, hash) in self.iter_hashes(0, gram_len).take(stride).enumerate() {
            grams.entry(hash).and_modify(|seen| *seen = (start, true)).or_insert((start, false));
        }
        let mut compared_count = 0;
        for probe_offset in
            (min_shift..=max_shift).step_by(stride).map(|start_offset| start_offset + stride - 1)
        {
            let Some(&(start, is_repeated)) = grams.get(&self.compute_hash(probe_offset, gram_len))
            else {
                continue;
            };
            let shift = probe_offset - start;
            if shift > max_shift {
                break;
            }
            let match_len = self.compute_match_len(shift);
            if match_len >= suffix_len {
                return Break(Some((shift, match_len)));
            }
            compared_count += match_len;
            if is_repeated || compared_count > self.len {
                // By Fine and Wilf's theorem, any shift up to `match_len` has the same first mismatch.
                return Continue(shift.max(match_len) + 1);
            }
        }
        Break(None)
    }

    fn compute_hash(&self, start_offset: usize, width: usize) -> u64 {
        (start_offset..start_offset + width)
            .fold(0, |hash, index| multiply_add_mod(hash, HASH_BASE, self.get_symbol(index).into()))
    }

    /// Returns the rolling hash of `width` symbols at each offset from `start_offset` on.
    fn iter_hashes(&self, start_offset: usize, width: usize) -> impl Iterator<Item = u64> {
        let first = self.compute_hash(start_offset, width);
        let removal_factor = HASH_MODULUS - pow_mod(HASH_BASE, width);
        let later_hashes = (start_offset..self.len - width).scan(first, move |hash, index| {
            let change = multiply_add_mod(
                self.get_symbol(index).into(),
                removal_factor,
                self.get_symbol(index + width).into(),
            );
            *hash = multiply_add_mod(*hash, HASH_BASE, change);
            Some(*hash)
        });
        std::iter::once(first).chain(later_hashes)
    }
}

/// Returns `a * b + c` modulo `HASH_MODULUS`. Each argument must be below the modulus.
fn multiply_add_mod(a: u64, b: u64, c: u64) -> u64 {
    let wide = u128::from(a) * u128::from(b) + u128::from(c);
    let folded = (wide as u64 & HASH_MODULUS) + (wide >> 61) as u64;
    folded.min(folded.wrapping_sub(HASH_MODULUS))
}

fn pow_mod(base: u64, exponent: usize) -> u64 {
    (0..exponent.bit_width()).rev().fold(1, |result, bit| {
        let squared = multiply_add_mod(result, result, 0);
        if exponent >> bit & 1 == 1 { multiply_add_mod(squared, base, 0) } else { squared }
    })
}
