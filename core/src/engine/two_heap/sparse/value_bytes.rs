//! The recent values as two rows of bytes, which scans compare and bit planes are built from.

use fearless_simd::prelude::*;
use fearless_simd::{u16x32, u32x16};

use super::encoding::BLOCK_LEN;
use super::sliding_rows::SlidingRows;
use crate::engine::simd::{load_vector, store_vector};

/// Row 0 holds the low byte of each value, and row 1 the high byte.
pub struct ValueBytes(pub SlidingRows);

impl ValueBytes {
    pub fn new(heap_capacity: usize) -> Self {
        Self(SlidingRows::new(2, heap_capacity, u8::BITS))
    }

    /// Moves the window to cover `min_heap..capacity_end`, and stores the new entries of `values`.
    #[inline(always)]
    pub fn sync_values<S: Simd>(
        &mut self,
        simd: S,
        values: &[u32],
        (min_heap, capacity_end): (usize, usize),
    ) {
        let rows = &mut self.0;
        rows.slide_window(min_heap as isize, capacity_end as isize);
        let (mut offset, stride) = (rows.compute_byte_offset(rows.filled_end), rows.stride);
        let (blocks, remainder) = values[rows.filled_end as usize..].as_chunks::<BLOCK_LEN>();
        let bytes = &mut *rows.bytes;
        for block in blocks {
            let mut halves = [u16x32::splat(simd, 0); 2];
            for (half, values) in halves.iter_mut().enumerate() {
                let first: u32x16<S> = load_vector(simd, block, 32 * half);
                *values =
                    first.relaxed_narrow(load_vector::<S, u32x16<S>>(simd, block, 32 * half + 16));
            }
            store_vector((halves[0] & 255).relaxed_narrow(halves[1] & 255), bytes, offset);
            store_vector((halves[0] >> 8).relaxed_narrow(halves[1] >> 8), bytes, offset + stride);
            offset += BLOCK_LEN;
        }
        for (offset, &value) in (offset..).zip(remainder) {
            [bytes[offset], bytes[offset + stride]] = (value as u16).to_le_bytes();
        }
        rows.filled_end = values.len() as isize;
    }

    /// Returns the low and high bytes of the stored heaps before `heap`.
    #[inline(always)]
    pub fn get_bytes_before(&self, heap: usize) -> [&[u8]; 2] {
        let len = self.0.compute_byte_offset(heap as isize);
        [&self.0.bytes[..len], &self.0.bytes[self.0.stride..][..len]]
    }
}
