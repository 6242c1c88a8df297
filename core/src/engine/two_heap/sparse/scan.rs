//! Witness search for a single heap: scans its splits for one that produces a target value.
//!
//! Small parts contain nearly all witnesses, and are compared as bytes in segments of 64. The
//! infrequent witnesses are clustered, so the segments are visited in shuffled order. Large parts
//! are compared as 32-bit values, in ascending order.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use crate::engine::simd::load_vector;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::MAX_TAP_PART;

const SEGMENT_LEN: usize = 64;

/// Number of segments scanned per splitting move in each round-robin iteration.
const SEGMENTS_PER_ROUND: usize = 8;

/// Number of large parts scanned per splitting move in each round-robin iteration.
const LARGE_PARTS_PER_ROUND: usize = 256;

/// A split of heap n into `part` and `n - distance`.
#[derive(Clone, Copy)]
pub struct WitnessSplit {
    pub part: usize,
    pub distance: usize,
}

/// The result of a successful scan of the small parts.
pub struct ScanHit {
    /// The smaller part of the witness.
    pub part: usize,
    /// Number of segments that were compared.
    pub segment_count: usize,
}

/// A search for a split of `heap` that produces the value `target`.
#[derive(Clone, Copy)]
pub struct WitnessQuery<'a> {
    pub moves: &'a TwoHeapMoves,
    /// Low and high bytes of the recent values, ending just before `heap`.
    pub bytes: [&'a [u8]; 2],
    /// Whether any value can exceed 255.
    pub has_high_bytes: bool,
    pub heap: usize,
    pub target: u32,
}

/// Low and high bytes of the values of `SEGMENT_LEN` consecutive parts, in descending part order.
#[repr(align(64))]
struct PartSegment([[u8; SEGMENT_LEN]; 2]);

#[derive(Default)]
pub struct SplitScanner {
    segments: Vec<PartSegment>,
    last_parts: Vec<usize>,
}

impl SplitScanner {
    /// Adds segments for parts up to `max_legal_part`, which must be the smaller part at all later
    /// heaps.
    pub fn add_segments(&mut self, moves: &TwoHeapMoves, values: &[u32], max_legal_part: usize) {
        while let last_part = self.compute_min_large_part(moves) + SEGMENT_LEN - 1
            && last_part <= max_legal_part.min(MAX_TAP_PART)
        {
            let row = |byte: usize| {
                std::array::from_fn(|lane| (values[last_part - lane] >> (8 * byte)) as u8)
            };
            let index = self.segments.len();
            self.segments.push(PartSegment([row(0), row(1)]));
            self.last_parts.push(last_part);
            let swap_index = fastrand::Rng::with_seed(index as u64).usize(..=index);
            self.segments.swap(index, swap_index);
            self.last_parts.swap(index, swap_index);
        }
    }

    /// Returns the smallest part that is in no segment.
    pub fn compute_min_large_part(&self, moves: &TwoHeapMoves) -> usize {
        moves.min_part + SEGMENT_LEN * self.segments.len()
    }

    /// Returns a split with a small part that satisfies `query`. `first_round` selects the segments
    /// that are scanned first, and may be any number.
    #[inline(always)]
    pub fn find_small_part_witness<S: Simd>(
        &self,
        simd: S,
        query: WitnessQuery,
        first_round: usize,
    ) -> Option<ScanHit> {
        let round_count = self.segments.len().div_ceil(SEGMENTS_PER_ROUND);
        let (mut round, mut segment_count) = (first_round.checked_rem(round_count)?, 0);
        for _ in 0..round_count {
            let start = SEGMENTS_PER_ROUND * round;
            let range = start..self.segments.len().min(start + SEGMENTS_PER_ROUND);
            let (segments, last_parts) = (&self.segments[range.clone()], &self.last_parts[range]);
            for split in &query.moves.splits {
                let total = query.bytes[0].len() - split.removal_count;
                for (segment, last_part) in segments.iter().zip(last_parts) {
                    let hits = segment.find_hits(simd, query, total - last_part);
                    segment_count += 1;
                    if hits != 0 {
                        let part = last_part - hits.trailing_zeros() as usize;
                        return Some(ScanHit { part, segment_count });
                    }
                }
            }
            round = if round + 1 == round_count { 0 } else { round + 1 };
        }
        None
    }

    pub fn count_allocated_bytes(&self) -> usize {
        (size_of::<PartSegment>() + size_of::<usize>()) * self.segments.capacity()
    }
}

/// Returns a split of `heap` that produces `target`, with its smaller part in `parts`.
///
/// All parts up to a multiple of `LARGE_PARTS_PER_ROUND` are scanned before any larger part.
#[inline(always)]
pub fn find_large_part_witness<S: Simd>(
    simd: S,
    moves: &TwoHeapMoves,
    values: &[u32],
    (heap, target): (usize, u32),
    parts: RangeInclusive<usize>,
) -> Option<WitnessSplit> {
    let (mut round_start, max_part) = (*parts.start(), (heap / 2).min(*parts.end()));
    while round_start <= max_part {
        let round_end = round_start.next_multiple_of(LARGE_PARTS_PER_ROUND).min(max_part) + 1;
        for split in &moves.splits {
            let total = heap - split.removal_count;
            let end = moves.compute_small_part_range(split, heap).end.min(round_end);
            for first_part in (round_start..end).step_by(64) {
                let (small, large) =
                    (&values[first_part..][..64], &values[total - first_part - 63..][..64]);
                let mut min_difference = u32x16::splat(simd, u32::MAX);
                for offset in (0..64).step_by(16) {
                    let large = load_vector::<S, u32x16<S>>(simd, large, 48 - offset).reverse();
                    let options = load_vector::<S, u32x16<S>>(simd, small, offset) ^ large;
                    min_difference = min_difference.min(options ^ target);
                }
                if min_difference.simd_eq(0).any_true()
                    && let Some(part) = (first_part..end.min(first_part + 64))
                        .find(|&part| values[part] ^ values[total - part] == target)
                {
                    return Some(WitnessSplit { part, distance: part + split.removal_count });
                }
            }
        }
        round_start = round_end;
    }
    None
}

impl PartSegment {
    /// Returns a mask of the parts that produce `query.target` with the complements at `offset`.
    #[inline(always)]
    fn find_hits<S: Simd>(&self, simd: S, query: WitnessQuery, offset: usize) -> u64 {
        let WitnessQuery { bytes: [low, high], target, .. } = query;
        let part_bytes: u8x64<S> = load_vector(simd, &self.0[0], 0);
        let mut difference =
            part_bytes ^ load_vector::<S, u8x64<S>>(simd, low, offset) ^ target as u8;
        if query.has_high_bytes {
            let part_bytes: u8x64<S> = load_vector(simd, &self.0[1], 0);
            let complement_bytes: u8x64<S> = load_vector(simd, &high[..low.len()], offset);
            difference |= part_bytes ^ complement_bytes ^ (target >> 8) as u8;
        }
        difference.simd_eq(0).to_bitmask()
    }
}
