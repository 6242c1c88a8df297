//! Cache of the codes of recent heaps, in the two-byte form that the lag kernels read.
//!
//! For lookups, row 0 holds each code's low nibble, and row 1 its group index. For marks, a single
//! row holds the 16-bit codes.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u16x32};

use super::encoding::{BLOCK_LEN, BlockCodes, CommonValueEncoding, GROUP_LEN, NO_CODE, PartValues};
use super::sliding_rows::SlidingRows;
use crate::engine::Isa;
use crate::engine::simd::store_vector;
use crate::engine::two_heap::cost;
use crate::engine::two_heap::tuning::MAX_CHUNK_LEN;

/// Number of groups that one byte distinguishes from each other and from `NO_CODE`.
pub const GROUPS_PER_ROW: usize = 128;

pub struct CodeCache {
    pub rows: SlidingRows,
    pub encoding: CommonValueEncoding,
    /// Whether the lags that read this cache use marks. Otherwise they use lookups.
    pub uses_marks: bool,
    min_part: usize,
    /// Number of heaps before the most recent heap that remain readable.
    pub history_len: usize,
}

impl CodeCache {
    /// Returns the `uses_marks` field of a cache for `encoding`.
    pub fn should_use_marks(isa: Isa, encoding: CommonValueEncoding) -> bool {
        encoding.group_count > GROUPS_PER_ROW
            || cost::should_mark_lags(isa, encoding.searched_group_count)
    }

    pub fn new(
        isa: Isa,
        encoding: CommonValueEncoding,
        min_part: usize,
        history_len: usize,
    ) -> Self {
        let heap_capacity = history_len + history_len / 4 + 2 * MAX_CHUNK_LEN + 2 * BLOCK_LEN;
        let uses_marks = Self::should_use_marks(isa, encoding);
        let (row_count, bits_per_heap) = if uses_marks { (1, u16::BITS) } else { (2, u8::BITS) };
        let rows = SlidingRows::new(row_count, heap_capacity, bits_per_heap);
        Self { rows, encoding, uses_marks, min_part, history_len }
    }

    /// Encodes the new entries of `values`, and reserves capacity for one more chunk.
    #[inline(always)]
    pub fn sync_values<S: Simd>(&mut self, simd: S, values: &[u32]) {
        let end = values.len() as isize;
        self.rows.slide_window(
            end - self.history_len as isize,
            end + (MAX_CHUNK_LEN + 2 * BLOCK_LEN) as isize,
        );
        let parts = PartValues { values, first_heap: 0, min_part: self.min_part };
        for heap in (self.rows.filled_end..end).step_by(BLOCK_LEN) {
            self.write_block(heap, self.encoding.encode_block(simd, parts, heap));
        }
        self.write_sentinel(simd, end);
    }

    /// Appends the candidate `codes` of the next block.
    #[inline(always)]
    pub fn push_block<S: Simd>(&mut self, simd: S, codes: BlockCodes<S>) {
        self.write_block(self.rows.filled_end, codes);
        self.write_sentinel(simd, self.rows.filled_end + BLOCK_LEN as isize);
    }

    /// Writes a block of `NO_CODE` at `end`, because short lags read into the block being computed.
    #[inline(always)]
    fn write_sentinel<S: Simd>(&mut self, simd: S, end: isize) {
        self.write_block(end, [u16x32::splat(simd, NO_CODE); 2]);
        self.rows.filled_end = end;
    }

    #[inline(always)]
    fn write_block<S: Simd>(&mut self, heap: isize, codes: BlockCodes<S>) {
        let (offset, stride) = (self.rows.compute_byte_offset(heap), self.rows.stride);
        let bytes = &mut *self.rows.bytes;
        let (first, second, second_offset) = if self.uses_marks {
            (codes[0].to_bytes(), codes[1].to_bytes(), BLOCK_LEN)
        } else {
            (extract_low_nibbles(codes), extract_groups(codes, 0), stride)
        };
        store_vector(first, bytes, offset);
        store_vector(second, bytes, offset + second_offset);
    }
}

/// Returns the low nibble of each code, which is its index within its group.
#[inline(always)]
pub fn extract_low_nibbles<S: Simd>([first, second]: BlockCodes<S>) -> u8x64<S> {
    let nibble_mask = GROUP_LEN as u16 - 1;
    (first & nibble_mask).relaxed_narrow(second & nibble_mask)
}

/// Returns each code's group index within `row`, or at least `GROUPS_PER_ROW` for other codes.
#[inline(always)]
pub fn extract_groups<S: Simd>([first, second]: BlockCodes<S>, row: usize) -> u8x64<S> {
    let start = (row * GROUPS_PER_ROW) as u16;
    (first >> 4 ^ start).min(255).relaxed_narrow((second >> 4 ^ start).min(255))
}
