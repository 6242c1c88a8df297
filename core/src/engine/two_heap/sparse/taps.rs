//! Taps: bit-parallel witness tests that evaluate one split for every heap of a chunk.
//!
//! For a rare value with code w and a common part a, the plane of code `w ^ code(a)`, shifted by a,
//! marks every heap for which the split with part a is a witness. A *tap* is such a plane and
//! shift.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16, u64x8};

use super::sliding_rows::SlidingRows;
use crate::engine::simd::{is_wide, load_vector};
use crate::engine::two_heap::tuning::TAPS_PER_BATCH;

/// Taps with the same bit shift modulo 8. Their planes are ORed bytewise and shifted once.
#[derive(Clone, Copy)]
struct TapBatch {
    /// Byte offset of each tap, relative to the chunk's offset in plane 0, modulo 2^32.
    offsets: [u32; TAPS_PER_BATCH],
    len: u8,
    shift: u8,
}

/// A view of the code planes, with the chunk's byte offset in plane 0.
#[derive(Clone, Copy)]
pub struct PlaneView<'a> {
    bytes: &'a [u8],
    stride: usize,
    chunk_offset: u32,
}

impl<'a> PlaneView<'a> {
    pub fn new(planes: &'a SlidingRows, start: usize) -> Self {
        let chunk_offset = planes.compute_byte_offset(start as isize) as u32;
        Self { bytes: &planes.bytes, stride: planes.stride, chunk_offset }
    }

    /// Returns one of `parts` whose tap on the plane of `code` covers the heap at `heap_offset`.
    #[inline(always)]
    pub fn find_covering_part(
        self,
        heap_offset: usize,
        code: usize,
        parts: &[u16],
    ) -> Option<usize> {
        let words: &[u32] = bytemuck::cast_slice(&self.bytes[code * self.stride..][..self.stride]);
        let heap_bit = 8 * self.chunk_offset as usize + heap_offset;
        parts.iter().map(|&part| usize::from(part)).find(|part| {
            let bit_index = heap_bit - part;
            u32::from_le(words[bit_index / 32]) >> (bit_index % 32) & 1 == 1
        })
    }
}

/// The taps for one rare value, in decreasing order of expected coverage.
#[derive(Clone, Default)]
pub struct TapList {
    batches: Vec<TapBatch>,
    /// For each shift, the index of the batch that is not yet full.
    open_batches: [Option<u16>; 8],
    /// Number of batches applied to the previous chunk.
    used_batch_count: usize,
}

impl TapList {
    pub fn len(&self) -> usize {
        TAPS_PER_BATCH * self.batches.len()
    }

    /// Clears the heaps that the taps cover from `unwitnessed`, until about `scan_threshold` remain
    /// or all taps are applied. Returns the approximate number of remaining heaps.
    #[inline(always)]
    pub fn apply_taps<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        view: PlaneView,
        scan_threshold: u32,
        unwitnessed: &mut [u64x8<S>; N],
    ) -> u32 {
        // A count costs as much as a tap, so skip it for 3/4 of the previous chunk's batch count.
        let first_counted_batch = self.used_batch_count - self.used_batch_count.div_ceil(4);
        for (index, batch) in self.batches.iter().enumerate() {
            if index >= first_counted_batch {
                let remaining_count = estimate_heap_count(unwitnessed);
                if remaining_count <= scan_threshold {
                    self.used_batch_count = index;
                    return remaining_count;
                }
            }
            apply_batch(
                simd,
                view,
                &batch.offsets[..usize::from(batch.len)],
                batch.shift,
                unwitnessed,
            );
        }
        self.used_batch_count = self.batches.len();
        estimate_heap_count(unwitnessed)
    }

    /// Adds the tap for `part` on the plane of `code`, and clears its heaps from `unwitnessed`.
    #[inline(always)]
    pub fn add_tap<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        view: PlaneView,
        (code, part): (usize, usize),
        unwitnessed: &mut [u64x8<S>; N],
    ) {
        let offset = (code * view.stride).wrapping_sub(part.div_ceil(8)) as u32;
        let shift = part.wrapping_neg() % 8;
        let index = *self.open_batches[shift].get_or_insert_with(|| {
            self.batches.push(TapBatch { offsets: [0; _], len: 0, shift: shift as u8 });
            self.batches.len() as u16 - 1
        });
        let batch = &mut self.batches[usize::from(index)];
        batch.offsets[usize::from(batch.len)] = offset;
        batch.len += 1;
        self.open_batches[shift].take_if(|_| usize::from(batch.len) == TAPS_PER_BATCH);
        apply_batch(simd, view, &[offset], shift as u8, unwitnessed);
    }

    pub fn count_allocated_bytes(&self) -> usize {
        size_of::<TapBatch>() * self.batches.capacity()
    }
}

/// Approximates the population count of `unwitnessed` by its number of non-zero 32-bit lanes.
#[inline(always)]
pub fn estimate_heap_count<S: Simd, const N: usize>(unwitnessed: &[u64x8<S>; N]) -> u32 {
    let mut lane_count = 0;
    for unwitnessed in unwitnessed {
        lane_count += unwitnessed.bitcast::<u32x16<S>>().simd_ne(0).to_bitmask().count_ones();
    }
    lane_count
}

/// Clears the heaps that a batch covers. The last word may be incomplete, so chunks exclude it.
#[inline(always)]
fn apply_batch<S: Simd, const N: usize>(
    simd: S,
    view: PlaneView,
    offsets: &[u32],
    shift: u8,
    unwitnessed: &mut [u64x8<S>; N],
) {
    let mut marks = [u8x64::splat(simd, 0); N];
    for &offset in offsets {
        let start = view.chunk_offset.wrapping_add(offset) as usize;
        if is_wide(simd) && N > 2 {
            // Aligned loads and a permute are much faster than loads that span two cache lines.
            let lines = &view.bytes[start / 64 * 64..][..64 * (N + 1)];
            let lanes = u8x64::from_fn(simd, |lane| lane as u8) + (start % 64) as u8;
            let mut line: u8x64<S> = load_vector(simd, lines, 0);
            for (vector, marks) in marks.iter_mut().enumerate() {
                let next: u8x64<S> = load_vector(simd, lines, 64 * (vector + 1));
                *marks |= line.concat_swizzle_dyn(next, lanes);
                line = next;
            }
        } else {
            let bytes = &view.bytes[start..][..64 * N];
            for (vector, marks) in marks.iter_mut().enumerate() {
                *marks |= load_vector::<S, u8x64<S>>(simd, bytes, 64 * vector);
            }
        }
    }
    let shift = u32::from(shift);
    for (vector, unwitnessed) in unwitnessed.iter_mut().enumerate() {
        let words: u64x8<S> = marks[vector].bitcast();
        let next_words: u64x8<S> =
            marks.get(vector + 1).unwrap_or(&u8x64::splat(simd, 0)).bitcast();
        *unwitnessed &= !(words >> shift | words.slide::<1>(next_words) << 56 << (8 - shift));
    }
}
