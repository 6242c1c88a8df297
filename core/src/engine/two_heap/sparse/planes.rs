//! Bit planes of the recent heaps, which evaluate one predicate for 512 heaps per vector.
//!
//! The values are first transposed into one plane per value bit. Those planes yield one plane per
//! code, and for each rare value the set of heaps that require a witness for it.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, u8x64, u16x32, u64x8};

use super::encoding::{BLOCK_LEN, CommonValueEncoding, GROUP_LEN};
use super::sliding_rows::SlidingRows;
use super::value_bytes::ValueBytes;
use crate::engine::simd::{load_vector, simd_kernel, store_vector};
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{MAX_CHUNK_LEN, MAX_TAP_PART};

/// Number of heaps per bit vector.
pub const VECTOR_BITS: usize = 512;

/// Maximum number of bit vectors per chunk.
pub const MAX_VECTORS: usize = MAX_CHUNK_LEN.div_ceil(VECTOR_BITS);

/// A bitset with one bit per heap of a chunk.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct HeapBitset(pub [u64; MAX_VECTORS * VECTOR_BITS / 64]);

impl HeapBitset {
    pub const EMPTY: Self = Self([0; _]);
}

pub struct BitPlanes {
    encoding: CommonValueEncoding,
    removal_counts: Vec<usize>,
    pub value_bytes: ValueBytes,
    /// One plane per code. Bit m is set if heap `m - k` is common and has that code for some `k` in
    /// `removal_counts`, so one lookup covers all splitting moves.
    pub code_planes: SlidingRows,
    /// One plane per value bit, for the current chunk.
    value_planes: Vec<HeapBitset>,
}

impl BitPlanes {
    pub fn new(moves: &TwoHeapMoves, encoding: CommonValueEncoding) -> Self {
        let heap_capacity = MAX_TAP_PART + 3 * MAX_VECTORS * VECTOR_BITS + 3 * VECTOR_BITS;
        Self {
            encoding,
            removal_counts: moves.splits.iter().map(|split| split.removal_count).collect(),
            value_bytes: ValueBytes::new(heap_capacity + moves.max_removal),
            code_planes: SlidingRows::new(encoding.group_count * GROUP_LEN, heap_capacity, 1),
            value_planes: vec![HeapBitset::EMPTY; encoding.value_bit_count()],
        }
    }

    #[inline(always)]
    fn sync_values<S: Simd>(&mut self, simd: S, values: &[u32], start: usize) {
        let max_removal = self.removal_counts[self.removal_counts.len() - 1];
        let min_heap =
            start.saturating_sub(MAX_TAP_PART).max(max_removal.next_multiple_of(BLOCK_LEN));
        // Taps read whole vectors and cache lines, so reserve padding after the chunk.
        let capacity_end = start + (MAX_VECTORS + 2) * VECTOR_BITS;
        self.value_bytes.sync_values(simd, values, (min_heap - max_removal, capacity_end));
        self.code_planes.slide_window(min_heap as isize, capacity_end as isize);
        for first_heap in
            (self.code_planes.filled_end as usize..values.len()).step_by(MAX_VECTORS * VECTOR_BITS)
        {
            let heap_count = (values.len() - first_heap).min(MAX_VECTORS * VECTOR_BITS);
            for index in 0..self.removal_counts.len() {
                let removal_count = self.removal_counts[index];
                self.build_value_planes(simd, first_heap - removal_count, heap_count);
                self.build_code_planes(simd, first_heap, removal_count, heap_count, index > 0);
            }
        }
        self.code_planes.filled_end = (values.len() / BLOCK_LEN * BLOCK_LEN) as isize;
        self.build_value_planes(simd, start, values.len() - start);
    }

    /// Builds `value_planes` for `heap_count` heaps, starting at `first_heap`.
    #[inline(always)]
    fn build_value_planes<S: Simd>(&mut self, simd: S, first_heap: usize, heap_count: usize) {
        let offset = self.value_bytes.0.compute_byte_offset(first_heap as isize);
        for (bit, plane) in self.value_planes.iter_mut().enumerate() {
            let row = &self.value_bytes.0.bytes[bit / 8 * self.value_bytes.0.stride + offset..];
            let blocks = row[..heap_count.next_multiple_of(BLOCK_LEN)].as_chunks::<BLOCK_LEN>().0;
            for (word, block) in plane.0.iter_mut().zip(blocks) {
                let bytes: u16x32<S> = load_vector::<S, u8x64<S>>(simd, block, 0).bitcast();
                let shifted: i8x64<S> = (bytes << (7 - bit as u32 % 8)).bitcast();
                *word = shifted.simd_lt(0).to_bitmask();
            }
        }
    }

    /// Writes `code_planes` for `heap_count` heaps from `first_heap`, given the `value_planes` of
    /// the heaps `removal_count` earlier. If `accumulate` is true, ORs into the existing planes.
    #[inline(always)]
    fn build_code_planes<S: Simd>(
        &mut self,
        simd: S,
        first_heap: usize,
        removal_count: usize,
        heap_count: usize,
        accumulate: bool,
    ) {
        let (encoding, stride) = (self.encoding, self.code_planes.stride);
        let (dropped_bit, code_bits) =
            (encoding.dropped_bit_index(), encoding.compute_code_bound().ilog2() as usize);
        let zero_is_common =
            build_parity_mask(|heap| encoding.is_common(first_heap - removal_count + heap, 0));
        let (offset, planes) = (
            self.code_planes.compute_byte_offset(first_heap as isize),
            &mut *self.code_planes.bytes,
        );
        for vector in 0..heap_count.div_ceil(VECTOR_BITS) {
            let mut code_bit_planes = [u64x8::splat(simd, 0); u16::BITS as usize];
            let mut common = u64x8::splat(simd, zero_is_common);
            for (bit, plane) in self.value_planes.iter().enumerate() {
                let plane: u64x8<S> = load_vector(simd, &plane.0, 8 * vector);
                if encoding.mask.bits >> bit & 1 == 1 {
                    common ^= plane;
                }
                if bit != dropped_bit {
                    code_bit_planes[bit - usize::from(bit > dropped_bit)] = plane;
                }
            }
            let mut low_bit_matches = [common; 8];
            for (code, matches) in low_bit_matches.iter_mut().enumerate() {
                for (bit, &plane) in code_bit_planes[..3].iter().enumerate() {
                    *matches &= if code >> bit & 1 == 1 { plane } else { !plane };
                }
            }
            for base_code in (0..encoding.group_count * GROUP_LEN).step_by(8) {
                let mut high_bit_matches = u64x8::splat(simd, u64::MAX);
                for (bit, &plane) in code_bit_planes[..code_bits].iter().enumerate().skip(3) {
                    high_bit_matches &= plane ^ (base_code as u64 >> bit & 1).wrapping_sub(1);
                }
                for (code, matches) in (base_code..).zip(low_bit_matches) {
                    let offset = code * stride + offset + vector * VECTOR_BITS / 8;
                    let mut marks: u8x64<S> = (matches & high_bit_matches).bitcast();
                    if accumulate {
                        marks |= load_vector::<S, u8x64<S>>(simd, planes, offset);
                    }
                    store_vector(marks, planes, offset);
                }
            }
        }
    }

    /// Returns the chunk's heaps whose candidate exceeds the rare value with `code`.
    #[inline(always)]
    pub fn find_heaps_above<S: Simd, const N: usize>(&self, simd: S, code: usize) -> [u64x8<S>; N] {
        let rare_values = [0, 1].map(|parity| self.encoding.decode_rare(parity, code));
        let mut is_above = [u64x8::splat(simd, 0); N];
        for (bit, plane) in self.value_planes.iter().enumerate() {
            let unset =
                u64x8::splat(simd, build_parity_mask(|parity| rare_values[parity] >> bit & 1 == 0));
            // Compare from the lowest bit up: a differing higher bit overrides the result so far.
            for (vector, is_above) in is_above.iter_mut().enumerate() {
                let set: u64x8<S> = load_vector(simd, &plane.0, 8 * vector);
                *is_above = set & unset | *is_above & (set | unset);
            }
        }
        is_above
    }

    /// Discards the state for `heap` and all later heaps.
    pub fn rewind_to(&mut self, heap: usize) {
        self.value_bytes.0.rewind_to(heap);
        self.code_planes.rewind_to(heap / BLOCK_LEN * BLOCK_LEN);
    }

    /// Reindexes the recent heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.value_bytes.0.record_eviction(evicted_count);
        self.code_planes.record_eviction(evicted_count);
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.value_bytes.0.bytes.count_allocated_bytes()
            + self.code_planes.bytes.count_allocated_bytes()
            + size_of_val(&self.value_planes[..])
    }
}

simd_kernel! {
    /// Updates `planes` to the end of `values`, for the chunk at `start`, a multiple of 64.
    pub fn build_planes(simd, planes: &mut BitPlanes, values: &[u32], start: usize) {
        planes.sync_values(simd, values, start);
    }
}

/// Returns a word whose even bits equal `predicate(0)` and whose odd bits equal `predicate(1)`.
#[inline(always)]
fn build_parity_mask(predicate: impl Fn(usize) -> bool) -> u64 {
    (u64::from(predicate(0)) + 2 * u64::from(predicate(1))) * (u64::MAX / 3)
}
