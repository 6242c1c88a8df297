//! Compressed lists of heaps and values: the contents of `cycles` and `rare_heaps`.
//!
//! The members of a class differ only in their leading zeros, so one list serves all of them. Where
//! a function takes a `shift`, it numbers the heaps for the member that has `shift` more leading
//! zeros than the game of the result.

use serde::{Deserialize, Serialize};

use super::GameResult;
use nimsweep_core::period::Pattern;

/// The maximum number of rows of one class in `cycles` or `rare_heaps`.
pub const MAX_LISTED_HEAPS: usize = 100_000;
/// The encoded size from which a list is compressed. Zstandard gains nothing on shorter lists.
const MIN_COMPRESSED_BYTES: usize = 128;

/// A list of (heap, value) pairs in ascending heap order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HeapList {
    /// The [`GameResult::depth`] at which the list was made. A merge keeps the deepest list.
    depth: u64,
    /// The offset to add to each encoded heap.
    shift: i64,
    is_compressed: bool,
    /// The postcard encoding of the runs of consecutive heaps, each as a gap and its values.
    bytes: Vec<u8>,
}

impl HeapList {
    /// Encodes `pairs`, which belong to a result of `depth` and must be in ascending heap order.
    pub fn new(depth: u64, pairs: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let (mut runs, mut next_heap) = (Vec::<(u64, Vec<u64>)>::new(), 0);
        for (heap, value) in pairs {
            match runs.last_mut().filter(|_| heap == next_heap) {
                Some((_, values)) => values.push(value),
                None => runs.push((heap.wrapping_sub(next_heap), vec![value])),
            }
            next_heap = heap + 1;
        }
        let mut bytes = postcard::to_vec(&runs).expect("serializing to memory cannot fail");
        let is_compressed = bytes.len() >= MIN_COMPRESSED_BYTES;
        if is_compressed {
            bytes = zstd::bulk::compress(&bytes, 1).expect("compressing to memory cannot fail");
        }
        Self { depth, shift: 0, is_compressed, bytes }
    }

    /// Returns the list for a result of `depth` whose game has `shift` more leading zeros.
    pub(crate) fn with_shift(&self, depth: u64, shift: i64) -> Self {
        Self { depth, shift: self.shift + shift, ..self.clone() }
    }

    /// Decodes the pairs. A heap is negative if `shift` removes it from the leading zeros.
    fn to_pairs(&self, shift: i64) -> Vec<(i64, u64)> {
        const INVARIANT: &str = "a HeapList contains a valid encoding";
        let decompressed =
            self.is_compressed.then(|| zstd::decode_all(&self.bytes[..]).expect(INVARIANT));
        let runs: Vec<(u64, Vec<u64>)> =
            postcard::from_bytes(decompressed.as_ref().unwrap_or(&self.bytes)).expect(INVARIANT);
        let (mut pairs, mut next_heap) = (Vec::new(), self.shift + shift);
        for (gap, values) in runs {
            let first_heap = next_heap.wrapping_add_unsigned(gap);
            next_heap = first_heap + values.len() as i64;
            pairs.extend((first_heap..).zip(values));
        }
        pairs
    }
}

impl GameResult {
    /// Returns (heap, value) for one period from the pre-period on, up to [`MAX_LISTED_HEAPS`]
    /// pairs, for the class member with `shift` more leading zeros. Returns `None` if the game is
    /// unproved or this result does not hold its period.
    pub fn list_cycle(&self, shift: i64) -> Option<Vec<(u64, u64)>> {
        let Pattern { preperiod, period, saltus } = self.summary.proof.as_ref()?.pattern;
        let pairs = self.cycle.as_ref()?.to_pairs(shift);
        let (listed_from, start) = (pairs.first()?.0, preperiod.saturating_add_signed(shift));
        // The list starts at another heap than `start` only if it is from a member whose period
        // extends a different distance into the leading zeros.
        let compute_pair = |heap: u64| {
            let offset = heap as i64 - listed_from;
            let (_, value) = pairs.get(offset.checked_rem_euclid(period as i64)? as usize)?;
            Some((
                heap,
                value.checked_add_signed(offset.div_euclid(period as i64) * saltus as i64)?,
            ))
        };
        (start..start + period.min(MAX_LISTED_HEAPS as u64)).map(compute_pair).collect()
    }

    /// Returns (heap, value) for the rare heaps up to `computed_to`, up to [`MAX_LISTED_HEAPS`]
    /// pairs, for the class member with `shift` more leading zeros. Returns `None` if the game is
    /// not sparse or this result holds no list that matches its mask and its rare heap count.
    pub fn list_rare_heaps(&self, shift: i64) -> Option<Vec<(u64, u64)>> {
        let (summary, statistics) = (&self.summary, self.summary.rarity?);
        let mut pairs = self.rare_heaps.as_ref()?.to_pairs(0);
        let is_truncated = pairs.len() >= MAX_LISTED_HEAPS;
        let zero_count = summary.leading_zeros as i64;
        pairs.retain(|&(heap, _)| (zero_count..=summary.computed_to as i64).contains(&heap));
        let is_rare = |&(heap, value): &(i64, u64)| {
            !statistics.mask.is_common(heap.cast_unsigned(), value as u32)
        };
        // The leading zeros differ between members, so derive their rows from the mask.
        let list_zeros = |first: i64| (first..zero_count).map(|heap| (heap, 0)).filter(is_rare);
        let count = (list_zeros(0).count() + pairs.len()) as u64;
        let is_complete = count == statistics.count || is_truncated && count < statistics.count;
        (is_complete && pairs.iter().all(is_rare)).then(|| {
            let shifted = list_zeros(-shift).chain(pairs.iter().copied());
            let shifted = shifted.map(|(heap, value)| ((heap + shift) as u64, value));
            shifted.take(MAX_LISTED_HEAPS).collect()
        })
    }
}
