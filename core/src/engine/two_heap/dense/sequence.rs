//! SIMD layout of the sequence: each value is stored as a column byte and a row byte.
//!
//! The column is the value's low bits, as many as one table lookup indexes, and the row is the next
//! eight bits. Both arrays are also stored reversed, so that both parts of a split load in
//! ascending address order. Higher bits are dropped, so a byte match must be confirmed on the full
//! values.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::block::{BytePairVector, SplitBlock};
use super::tuning::{BLOCK_LEN, TILE_LEN};
use crate::engine::simd::{AlignedBuffer, is_wide, iter_set_bits};

/// Returns the number of columns: the size of the largest table that one byte shuffle can index.
#[inline(always)]
pub const fn compute_table_width(is_wide_isa: bool) -> usize {
    if is_wide_isa { 128 } else { 16 }
}

/// The column bytes and row bytes of a range of heaps.
type ByteSlices<'a> = [&'a [u8]; 2];

/// Owned storage for the column and row bytes of the sequence.
pub struct SequenceBuffer {
    column_count: usize,
    /// Columns and rows with heap n at index n, then columns and rows with heap n at
    /// `max_total - n`.
    arrays: [AlignedBuffer<u8>; 4],
    /// The low 16 bits of each value.
    words: Vec<u16>,
    max_total: usize,
}

impl SequenceBuffer {
    pub fn new(is_wide_isa: bool) -> Self {
        Self {
            column_count: compute_table_width(is_wide_isa),
            arrays: Default::default(),
            words: Vec::new(),
            max_total: 0,
        }
    }

    /// Reserves capacity for totals up to `total`. Reallocation discards the encoded values.
    pub fn reserve(&mut self, total: usize) {
        if self.max_total < total {
            self.max_total = total + total / 2 + 8 * TILE_LEN;
            let len = self.max_total + 1 + BLOCK_LEN + TILE_LEN;
            self.arrays = std::array::from_fn(|_| AlignedBuffer::new(len));
            self.words = Vec::with_capacity(self.max_total);
        }
    }

    /// Encodes the new entries of `values`, and returns a view of both representations.
    #[inline(always)]
    pub fn sync_values<'a>(&'a mut self, values: &'a [u32]) -> SequenceView<'a> {
        let [columns, rows, reversed_columns, reversed_rows] =
            self.arrays.each_mut().map(|a| &mut **a);
        let (column_mask, row_shift) = (self.column_count - 1, self.column_count.trailing_zeros());
        let encode_value =
            |value: u32| (value as u8 & column_mask as u8, (value >> row_shift) as u8);
        for (heap, &value) in values.iter().enumerate().skip(self.words.len()) {
            (columns[heap], rows[heap]) = encode_value(value);
            (reversed_columns[self.max_total - heap], reversed_rows[self.max_total - heap]) =
                encode_value(value);
            self.words.push(value as u16);
        }
        // Slicing to a common length lets one bounds check cover both arrays of a direction.
        let len = columns.len();
        SequenceView {
            values,
            words: &self.words,
            forward: [columns, &rows[..len]],
            reversed: [&reversed_columns[..len], &reversed_rows[..len]],
            max_total: self.max_total,
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.arrays.iter().map(AlignedBuffer::count_allocated_bytes).sum::<usize>()
            + self.words.capacity() * size_of::<u16>()
    }
}

#[derive(Clone, Copy)]
pub struct SequenceView<'a> {
    pub values: &'a [u32],
    /// The low 16 bits of `values`.
    pub words: &'a [u16],
    forward: ByteSlices<'a>,
    reversed: ByteSlices<'a>,
    max_total: usize,
}

impl<'a> SequenceView<'a> {
    /// Returns the bytes of the `len` parts that start at `first_part`.
    #[inline(always)]
    fn get_part_bytes(self, first_part: usize, len: usize) -> ByteSlices<'a> {
        slice_bytes(self.forward, first_part, len)
    }

    /// Returns the bytes of the complements in `total` of the `len` parts that start at
    /// `first_part`.
    #[inline(always)]
    fn get_complement_bytes(self, total: usize, first_part: usize, len: usize) -> ByteSlices<'a> {
        slice_bytes(self.reversed, self.max_total - total + first_part, len)
    }

    /// Copies the block at `first_part` for the tile that starts at `first_total`.
    #[inline(always)]
    pub fn copy_block(self, first_total: usize, first_part: usize) -> SplitBlock {
        #[inline(always)]
        fn copy_bytes<const LEN: usize>([columns, rows]: ByteSlices) -> [[u8; LEN]; 2] {
            [columns.as_chunks().0[0], rows.as_chunks().0[0]]
        }
        SplitBlock {
            parts: copy_bytes(self.get_part_bytes(first_part, BLOCK_LEN)),
            complements: copy_bytes(self.get_complement_bytes(
                first_total + TILE_LEN - 1,
                first_part,
                BLOCK_LEN + TILE_LEN,
            )),
        }
    }

    /// Returns whether `total` has a split that produces `value`, with a smaller part that is in
    /// both `legal_parts` and `first_part..first_part + LEN`.
    #[inline(always)]
    pub fn has_witness<S: Simd, const LEN: usize>(
        self,
        simd: S,
        (total, value): (usize, usize),
        first_part: usize,
        legal_parts: &Range<usize>,
    ) -> bool {
        let width = compute_table_width(is_wide(simd));
        let target = BytePairVector([
            u8x64::splat(simd, (value % width) as u8),
            u8x64::splat(simd, (value / width) as u8),
        ]);
        let (parts, complements) = (
            self.get_part_bytes(first_part, LEN),
            self.get_complement_bytes(total, first_part, LEN),
        );
        let mut min_difference = u8x64::splat(simd, u8::MAX);
        for vector_index in 0..LEN / 64 {
            min_difference =
                min_difference.min(compare_splits(simd, parts, complements, vector_index, target));
        }
        if !min_difference.simd_eq(0).any_true() {
            return false;
        }
        for vector_index in 0..LEN / 64 {
            for bit_index in iter_set_bits(
                compare_splits(simd, parts, complements, vector_index, target)
                    .simd_eq(0)
                    .to_bitmask(),
            ) {
                let part = first_part + 64 * vector_index + bit_index;
                if legal_parts.contains(&part) && self.get_split_value(total, part) == value {
                    return true;
                }
            }
        }
        false
    }

    /// Returns the value of the split of `total` into `part` and `total - part`.
    #[inline(always)]
    pub fn get_split_value(self, total: usize, part: usize) -> usize {
        (self.values[part] ^ self.values[total - part]) as usize
    }
}

#[inline(always)]
fn slice_bytes([columns, rows]: ByteSlices, start: usize, len: usize) -> ByteSlices {
    [&columns[start..start + len], &rows[start..start + len]]
}

/// Returns a vector that is zero in each lane whose split has the same bytes as `target`.
#[inline(always)]
fn compare_splits<S: Simd>(
    simd: S,
    parts: ByteSlices,
    complements: ByteSlices,
    vector_index: usize,
    target: BytePairVector<S>,
) -> u8x64<S> {
    let splits = BytePairVector::from_slices(simd, parts, 64 * vector_index)
        .xor(BytePairVector::from_slices(simd, complements, 64 * vector_index));
    let [columns, rows] = splits.xor(target).0;
    columns | rows
}
