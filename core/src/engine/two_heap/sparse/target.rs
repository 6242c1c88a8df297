//! Witness search for one rare value (the target) over a chunk.
//!
//! The target's taps cover nearly all heaps, and the remaining heaps are scanned individually.
//! While many remain, each adds its best split as a tap, so the taps form a greedy set cover of the
//! observed heaps. This needs about half as many taps as selection by value frequency alone,
//! because the witnesses of a heap are strongly correlated.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::{u32x16, u64x8};

use super::encoding::{BLOCK_LEN, CommonValueEncoding};
use super::planes::{BitPlanes, HeapBitset, VECTOR_BITS};
use super::scan::{SplitScanner, WitnessQuery, WitnessSplit, find_large_part_witness};
use super::tap_selection::TapSelection;
use super::taps::{self, PlaneView, TapList};
use super::value_bytes::ValueBytes;
use crate::engine::Isa;
use crate::engine::simd::{is_wide, load_vector, simd_kernel, store_vector};
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{MAX_CACHED_SPLITS, MAX_TAP_PART, MAX_TAPS};

/// A chunk of candidates, with the state shared by the searches for all targets.
pub struct CandidateChunk<'a> {
    pub isa: Isa,
    pub moves: &'a TwoHeapMoves,
    pub encoding: CommonValueEncoding,
    /// The sequence up to the end of the chunk.
    pub values: &'a [u32],
    /// First heap of the chunk.
    pub first_heap: usize,
    /// `first_heap` rounded down to a multiple of 64.
    pub aligned_start: usize,
    /// Maximum smaller part that a witness may use.
    pub max_small_part: usize,
    /// Maximum part that is a legal smaller part for every heap of the chunk.
    pub max_legal_part: usize,
    /// Maximum part of a new part lag. It does not exceed `max_legal_part`.
    pub max_lag_part: usize,
    pub scanner: &'a SplitScanner,
    pub tap_selection: &'a TapSelection,
    /// The minimum `(heap - aligned_start) << 32 | code` for which no witness was found.
    pub first_failure: AtomicU64,
}

impl CandidateChunk<'_> {
    /// Returns the scan for the rare value with `code` at `heap`.
    #[inline(always)]
    pub fn build_query<'a>(
        &'a self,
        value_bytes: &'a ValueBytes,
        heap: usize,
        code: usize,
    ) -> WitnessQuery<'a> {
        WitnessQuery {
            moves: self.moves,
            bytes: value_bytes.get_bytes_before(heap),
            has_high_bytes: self.encoding.value_bit_count() > 8,
            heap,
            target: self.encoding.decode_rare(heap, code),
        }
    }

    /// Returns the key of `first_failure` for the rare value with `code` at `heap`.
    pub fn to_failure_key(&self, heap: usize, code: usize) -> u64 {
        ((heap - self.aligned_start) as u64) << 32 | code as u64
    }

    /// Returns whether a move that leaves at most one heap gives `heap` an option with `value`.
    pub fn has_take_witness(&self, heap: usize, value: u32) -> bool {
        let mut removal_counts = self.moves.take_removals.iter();
        removal_counts.any(|removal_count| self.values[heap - removal_count] == value)
            || value == 0 && self.moves.can_take_all(heap)
    }

    /// Returns the combined result of the searches for all targets.
    pub fn to_result(&self) -> Result<(), MissingWitness> {
        let first_failure = self.first_failure.load(Relaxed);
        let (heap, code) =
            (self.aligned_start + (first_failure >> 32) as usize, first_failure as u32 as usize);
        let Some(&candidate) = self.values.get(heap) else { return Ok(()) };
        Err(MissingWitness { heap, value: self.encoding.decode_rare(heap, code), candidate })
    }
}

/// The first heap at which a rare value below the candidate has no witness within `max_small_part`.
#[derive(Clone, Copy, Debug)]
pub struct MissingWitness {
    pub heap: usize,
    /// The smallest rare value with no witness. If `max_small_part` is unlimited, it is the heap's
    /// value.
    pub value: u32,
    pub candidate: u32,
}

#[derive(Clone, Default)]
pub struct WitnessTarget {
    pub code: usize,
    pub taps: TapList,
    /// Move-to-front cache of witness splits whose part exceeds `MAX_TAP_PART`.
    cached_splits: Vec<WitnessSplit>,
    /// Maximum part of the witnesses found outside the scanner's segments.
    pub max_witness_part: usize,
}

simd_kernel! {
    /// Searches the chunk for witnesses of `targets`, and records failures in
    /// `chunk.first_failure`.
    pub fn find_witnesses(
        simd,
        chunk: &CandidateChunk,
        planes: &BitPlanes,
        targets: &mut [WitnessTarget],
    ) {
        let vector_count =
            (chunk.values.len() - chunk.aligned_start + BLOCK_LEN).div_ceil(VECTOR_BITS);
        for target in targets {
            match vector_count {
                1 => target.check_chunk::<S, 1>(simd, chunk, planes),
                2 => target.check_chunk::<S, 2>(simd, chunk, planes),
                5.. if is_wide(simd) => target.check_chunk::<S, 8>(simd, chunk, planes),
                _ => target.check_chunk::<S, 4>(simd, chunk, planes),
            }
        }
    }
}

impl WitnessTarget {
    pub fn new(code: usize) -> Self {
        Self { code, ..Self::default() }
    }

    #[inline(always)]
    fn check_chunk<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        chunk: &CandidateChunk,
        planes: &BitPlanes,
    ) {
        // Candidates after the first failure are invalid, so exclude them from the search.
        let first_failure = chunk.first_failure.load(Relaxed);
        let failure_offset =
            (first_failure >> 32) as usize + usize::from((self.code as u32) < first_failure as u32);
        let end = failure_offset.min(chunk.values.len() - chunk.aligned_start);
        let mut unwitnessed = planes.find_heaps_above::<S, N>(simd, self.code);
        retain_bit_range(simd, &mut unwitnessed, chunk.first_heap - chunk.aligned_start, end);

        let scan_threshold = (chunk.tap_selection.scan_threshold * N as f64) as u32;
        let view = PlaneView::new(&planes.code_planes, chunk.aligned_start);
        let mut remaining_count =
            self.taps.apply_taps(simd, view, scan_threshold, &mut unwitnessed);
        if remaining_count == 0 {
            return;
        }
        let mut heaps = HeapBitset::EMPTY;
        let mut nonzero_words = store_bitset(unwitnessed, &mut heaps);
        if !self.cached_splits.is_empty() {
            self.apply_cached_splits(simd, chunk, &mut nonzero_words, &mut heaps);
        }
        // Add taps only if all existing taps were applied; otherwise new taps would never be used.
        let selection_threshold = (chunk.tap_selection.scan_threshold
            * chunk.tap_selection.cost_factor
            * N as f64) as u32;
        while nonzero_words != 0 {
            let word = nonzero_words.trailing_zeros() as usize;
            let heap = chunk.aligned_start + 64 * word + heaps.0[word].trailing_zeros() as usize;
            heaps.0[word] &= heaps.0[word] - 1;
            nonzero_words &= nonzero_words - u64::from(heaps.0[word] == 0);
            let query = chunk.build_query(&planes.value_bytes, heap, self.code);
            if query.target == 0 && chunk.moves.can_take_all(heap) {
                continue;
            }
            if chunk.scanner.find_small_part_witness(simd, query, 0).is_some() {
                if remaining_count > selection_threshold && self.taps.len() < MAX_TAPS {
                    let (offset, density) =
                        (heap - chunk.aligned_start, f64::from(remaining_count) / N as f64);
                    // A failed search is slow, so it ends the selection for this chunk.
                    remaining_count = 0;
                    if let Some(tap) =
                        chunk.tap_selection.find_tap(view, offset, self.code, density)
                    {
                        let mut unwitnessed = load_bitset::<S, N>(simd, &heaps);
                        self.taps.add_tap(simd, view, tap, &mut unwitnessed);
                        remaining_count = taps::estimate_heap_count(&unwitnessed);
                        nonzero_words = store_bitset(unwitnessed, &mut heaps);
                    }
                }
                continue;
            }
            if !search_large_parts(chunk.isa, chunk, self, &query, &mut nonzero_words, &mut heaps) {
                chunk.first_failure.fetch_min(chunk.to_failure_key(heap, self.code), Relaxed);
                return;
            }
        }
    }

    #[inline(always)]
    fn apply_cached_splits<S: Simd>(
        &mut self,
        simd: S,
        chunk: &CandidateChunk,
        nonzero_words: &mut u64,
        heaps: &mut HeapBitset,
    ) {
        for index in 0..self.cached_splits.len() {
            if *nonzero_words == 0 {
                return;
            }
            if self.apply_split(simd, chunk, self.cached_splits[index], nonzero_words, heaps) {
                self.max_witness_part = self.max_witness_part.max(self.cached_splits[index].part);
                self.cached_splits[..=index].rotate_right(1);
            }
        }
    }

    /// Clears from `heaps` every heap for which `split` is a witness. Returns whether any was
    /// cleared.
    #[inline(always)]
    fn apply_split<S: Simd>(
        &self,
        simd: S,
        chunk: &CandidateChunk,
        split: WitnessSplit,
        nonzero_words: &mut u64,
        heaps: &mut HeapBitset,
    ) -> bool {
        let expected_at = |heap| {
            u64::from(chunk.encoding.decode_rare(heap, self.code) ^ chunk.values[split.part])
        };
        let expected: u32x16<S> =
            u64x8::splat(simd, expected_at(0) | expected_at(1) << 32).bitcast();
        let (complements, mut remaining_words, mut cleared) =
            (&chunk.values[chunk.aligned_start - split.distance..], *nonzero_words, 0);
        while remaining_words != 0 {
            let word = remaining_words.trailing_zeros() as usize;
            remaining_words &= remaining_words - 1;
            let mut hits = 0;
            for offset in (0..64).step_by(16) {
                let complements: u32x16<S> = load_vector(simd, complements, 64 * word + offset);
                hits |= complements.simd_eq(expected).to_bitmask() << offset;
            }
            cleared |= heaps.0[word] & hits;
            heaps.0[word] &= !hits;
            *nonzero_words &= !(u64::from(heaps.0[word] == 0) << word);
        }
        cleared != 0
    }

    pub fn count_allocated_bytes(&self) -> usize {
        size_of::<Self>()
            + self.taps.count_allocated_bytes()
            + size_of::<WitnessSplit>() * self.cached_splits.capacity()
    }
}

simd_kernel! {
    /// Returns whether a take or a split with a large part satisfies `query`. A split with a part
    /// above `MAX_TAP_PART` is cached and immediately applied to the remaining `heaps`.
    fn search_large_parts(
        simd,
        chunk: &CandidateChunk,
        target: &mut WitnessTarget,
        query: &WitnessQuery,
        nonzero_words: &mut u64,
        heaps: &mut HeapBitset,
    ) -> bool {
        if chunk.has_take_witness(query.heap, query.target) {
            return true;
        }
        let parts = chunk.scanner.compute_min_large_part(chunk.moves)..=chunk.max_small_part;
        let query = (query.heap, query.target);
        let Some(split) = find_large_part_witness(simd, chunk.moves, chunk.values, query, parts)
        else {
            return false;
        };
        target.max_witness_part = target.max_witness_part.max(split.part);
        if (MAX_TAP_PART + 1..=chunk.max_legal_part).contains(&split.part) {
            target.apply_split(simd, chunk, split, nonzero_words, heaps);
            target.cached_splits.truncate(MAX_CACHED_SPLITS - 1);
            target.cached_splits.insert(0, split);
        }
        true
    }
}

/// Clears all bits outside `start..end`. `start` must be less than 64.
#[inline(always)]
fn retain_bit_range<S: Simd, const N: usize>(
    simd: S,
    bits: &mut [u64x8<S>; N],
    start: usize,
    end: usize,
) {
    let index = u64x8::from_fn(simd, |word| word as u64);
    let (all, none) = (u64x8::splat(simd, u64::MAX), u64x8::splat(simd, 0));
    let last_word = u64x8::splat(simd, !(u64::MAX << (end % 64)));
    bits[0] &= index.simd_eq(0).select(u64x8::splat(simd, u64::MAX << start), all);
    for (vector, bits) in bits.iter_mut().enumerate() {
        let (index, last) = (index + 8 * vector as u64, end as u64 / 64);
        *bits &= index.simd_lt(last).select(all, index.simd_eq(last).select(last_word, none));
    }
}

/// Stores `bits` in `heaps`, and returns a mask with one bit per non-zero word.
#[inline(always)]
fn store_bitset<S: Simd, const N: usize>(bits: [u64x8<S>; N], heaps: &mut HeapBitset) -> u64 {
    let mut nonzero_words = 0;
    for (vector, bits) in bits.into_iter().enumerate() {
        store_vector(bits, &mut heaps.0, 8 * vector);
        nonzero_words |= bits.simd_ne(0).to_bitmask() << (8 * vector);
    }
    nonzero_words
}

#[inline(always)]
fn load_bitset<S: Simd, const N: usize>(simd: S, heaps: &HeapBitset) -> [u64x8<S>; N] {
    let mut bits = [u64x8::splat(simd, 0); N];
    for (vector, bits) in bits.iter_mut().enumerate() {
        *bits = load_vector(simd, &heaps.0, 8 * vector);
    }
    bits
}
