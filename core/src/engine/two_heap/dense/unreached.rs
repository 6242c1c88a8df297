//! Bit tables of unreached values: for each total of a tile, the values that no split has produced.
//!
//! A page stores eight rows as one byte per column, with one bit per row. The same page of all
//! totals is contiguous, so whole-table operations use full vectors for any column count.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64, u32x16};

use super::sequence::compute_table_width;
use super::tuning::TILE_LEN;
use crate::engine::simd::{AlignedBuffer, is_wide, load_vector, store_vector};
use crate::engine::two_heap::marks::{LANE_COUNT, MARK_TABLE_LEN, MarkWords};

/// One page of one total. Narrow vectors use only the first 16 bytes.
pub type ValuePage = [u8; compute_table_width(true)];

/// Returns the byte stride between pages or layers. The extra cache line avoids set conflicts.
#[inline(always)]
pub const fn compute_page_stride(column_count: usize) -> usize {
    TILE_LEN * column_count + 64
}

/// Ensures that `bytes` has at least `len` elements. Reallocation discards the contents.
pub fn ensure_len(bytes: &mut AlignedBuffer<u8>, len: usize) {
    if bytes.len() < len {
        *bytes = AlignedBuffer::new(len);
    }
}

#[derive(Default)]
pub struct UnreachedValues {
    bytes: AlignedBuffer<u8>,
    column_count: usize,
    /// Number of tracked rows. Values in higher rows are always treated as unreached.
    pub row_count: usize,
}

impl UnreachedValues {
    /// Resizes the tables for values up to `upper_bound`, and sets every value to unreached.
    pub fn reset(&mut self, column_count: usize, upper_bound: usize) {
        let row_count = upper_bound.min(MARK_TABLE_LEN - 1 - 8 * column_count) / column_count + 1;
        (self.column_count, self.row_count) = (column_count, row_count);
        // Out-of-range values are written to an extra overflow page, which avoids a branch.
        let len = (self.page_count() + 1) * compute_page_stride(column_count);
        ensure_len(&mut self.bytes, len);
        self.bytes[..len - compute_page_stride(column_count)].fill(u8::MAX);
    }

    #[inline(always)]
    pub fn page_count(&self) -> usize {
        self.row_count.div_ceil(8)
    }

    /// Returns the number of values in the tracked rows.
    pub fn value_count(&self) -> usize {
        self.row_count * self.column_count
    }

    /// Returns the number of values that the pages can represent.
    pub fn value_capacity(&self) -> usize {
        8 * self.column_count * self.page_count()
    }

    /// Iterates over the pages. Each slice covers all totals.
    #[inline(always)]
    pub fn pages_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let page_count = self.page_count();
        self.bytes.chunks_exact_mut(compute_page_stride(self.column_count)).take(page_count)
    }

    /// Returns page `page_index` for all totals.
    #[inline(always)]
    pub fn get_page_bytes(&self, page_index: usize) -> &[u8] {
        &self.bytes[page_index * compute_page_stride(self.column_count)..]
            [..TILE_LEN * self.column_count]
    }

    /// Sets the value 0 to unreached for every total.
    pub fn unmark_zero(&mut self) {
        self.bytes.iter_mut().step_by(self.column_count).take(TILE_LEN).for_each(|byte| *byte |= 1);
    }

    /// Marks each `(total_index, value)` pair in `hits` as reachable.
    #[inline(always)]
    pub fn mark_reachable_values<S: Simd>(&mut self, simd: S, hits: &[(u32, u32)]) {
        let (width, overflow_page) = (compute_table_width(is_wide(simd)), self.page_count());
        let bytes = &mut *self.bytes;
        for &(total_index, value) in hits {
            let (row, column) = (value as usize / width, value as usize % width);
            let page = overflow_page.min(row / 8);
            bytes[page * compute_page_stride(width) + total_index as usize * width + column] &=
                !(1 << (row % 8));
        }
    }

    /// Marks the values whose byte in `marks` is `0xFF` as reachable for one total, and zeroes
    /// `marks`.
    #[inline(always)]
    pub fn drain_marks<S: Simd>(&mut self, simd: S, total_index: usize, marks: &mut [u8]) {
        if is_wide(simd) {
            self.drain_marks_with::<S, u8x64<S>>(simd, total_index, marks);
        } else {
            self.drain_marks_with::<S, u8x16<S>>(simd, total_index, marks);
        }
    }

    #[inline(always)]
    fn drain_marks_with<S: Simd, V>(&mut self, simd: S, total_index: usize, marks: &mut [u8])
    where
        V: SimdInt<S, Element = u8>,
    {
        let (width, page_count) = (compute_table_width(is_wide(simd)), self.page_count());
        let bytes = &mut *self.bytes;
        for (page, marks) in marks.chunks_exact_mut(8 * width).take(page_count).enumerate() {
            let bytes =
                &mut bytes[page * compute_page_stride(width) + total_index * width..][..width];
            for offset in (0..width).step_by(size_of::<V>()) {
                let mut reached = V::splat(simd, 0);
                for row in 0..8 {
                    reached |= load_vector::<S, V>(simd, marks, row * width + offset)
                        & V::splat(simd, 1 << row);
                }
                store_vector(load_vector::<S, V>(simd, bytes, offset) & !reached, bytes, offset);
            }
            marks.fill(0);
        }
    }

    /// Marks the values in `words` as reachable, for the totals from `first_index` that they cover.
    #[inline(always)]
    pub fn mark_reachable_words<S: Simd>(
        &mut self,
        simd: S,
        first_index: usize,
        words: &MarkWords,
    ) {
        let width = compute_table_width(is_wide(simd));
        for (bytes, words) in self.pages_mut().zip(words.chunks_exact(8 * width)) {
            let bytes = &mut bytes[first_index * width..][..LANE_COUNT * width];
            for column in (0..width).step_by(16) {
                let mut rows = [u32x16::splat(simd, 0); 8];
                for (row, vector) in rows.iter_mut().enumerate() {
                    *vector = load_vector(simd, words, row * width + column);
                }
                // Each lane then has one byte, with one bit per row, for each of four totals.
                transpose_bits(&mut rows);
                for (index, columns) in rows.into_iter().enumerate() {
                    let (low, high) = columns.to_bytes().split();
                    let (even, odd) = low.deinterleave(high);
                    let (first, second) = even.deinterleave(odd);
                    let (first, second) = (first.split(), second.split());
                    for (lane, reached) in
                        [first.0, first.1, second.0, second.1].into_iter().enumerate()
                    {
                        let offset = (4 * index + lane) * width + column;
                        store_vector(
                            load_vector::<S, u8x16<S>>(simd, bytes, offset) & !reached,
                            bytes,
                            offset,
                        );
                    }
                }
            }
        }
    }

    /// Marks the values in the 256-bit set `words` as reachable for one total. `words` covers rows
    /// `row` and `row + 1`. Requires wide vectors and an even `row`.
    #[inline(always)]
    pub fn mark_row_pair<S: Simd>(
        &mut self,
        simd: S,
        total_index: usize,
        row: usize,
        words: &[u64],
    ) {
        let width = compute_table_width(true);
        let bytes =
            &mut self.bytes[row / 8 * compute_page_stride(width) + total_index * width..][..width];
        for half in 0..2 {
            let mut remaining: u8x64<S> = load_vector(simd, bytes, 64 * half);
            for row_offset in 0..2 {
                let is_reached = mask8x64::from_bitmask(simd, words[2 * row_offset + half]);
                remaining =
                    is_reached.select(remaining & !(1u8 << (row % 8) << row_offset), remaining);
            }
            store_vector(remaining, bytes, 64 * half);
        }
    }

    /// ANDs `page` of the total at `total_index` into `intersection`.
    #[inline(always)]
    pub fn intersect_page<S: Simd>(
        &self,
        simd: S,
        total_index: usize,
        page: usize,
        intersection: &mut ValuePage,
    ) {
        let width = compute_table_width(is_wide(simd));
        if page < self.page_count() {
            let bytes =
                &self.bytes[page * compute_page_stride(width) + total_index * width..][..width];
            intersection
                .iter_mut()
                .zip(bytes)
                .for_each(|(intersection, byte)| *intersection &= byte);
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.bytes.count_allocated_bytes()
    }
}

/// Transposes the 8 × 8 bit matrix that the eight `rows` have at each byte position.
#[inline(always)]
fn transpose_bits<S: Simd>(rows: &mut [u32x16<S>; 8]) {
    for (shift, mask) in [(4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)] {
        for row in 0..8 {
            if row & shift == 0 {
                let difference = (rows[row] >> shift as u32 ^ rows[row + shift]) & mask;
                rows[row + shift] ^= difference;
                rows[row] ^= difference << shift as u32;
            }
        }
    }
}

/// Returns the unreached bits of the 64 values of `page` that start at `64 * word_index`.
#[inline(always)]
pub fn extract_word<S: Simd>(simd: S, page: &ValuePage, word_index: usize) -> u64 {
    if is_wide(simd) {
        let bytes: u8x64<S> = load_vector(simd, page, word_index % 2 * 64);
        return (bytes & (1 << (word_index / 2))).simd_ne(0).to_bitmask();
    }
    let four_rows = u8x64::from_fn(simd, |lane| 1 << (lane / 16));
    let rows = if word_index == 0 { four_rows } else { four_rows << 4 };
    !(u8x64::block_splat(load_vector::<S, u8x16<S>>(simd, page, 0)) & rows).simd_eq(0).to_bitmask()
}
