//! Marking kernel for lags, whose cost does not depend on the number of codes.

use fearless_simd::prelude::*;
use fearless_simd::{u8x32, u32x8};

use super::encoding::BLOCK_LEN;
use crate::engine::simd::{load_vector, simd_kernel, store_vector};
use crate::engine::two_heap::marks::{LANE_COUNT, MarkTable, MarkedPart, mark_parts};

simd_kernel! {
    /// ORs the options of `lags` into `option_bits`, for the block at `block_index` in `codes`.
    ///
    /// The words of `table` for the codes in `option_bits` must be zero, and are zero afterwards.
    pub fn mark_lags(
        simd,
        lags: &[MarkedPart],
        codes: &[u16],
        block_index: usize,
        table: &mut MarkTable,
        option_bits: &mut [u8],
    ) {
        let words = table.get_words_mut();
        for lane in (0..BLOCK_LEN).step_by(LANE_COUNT) {
            mark_parts(lags, codes, block_index + lane, words);
            let rows = option_bits.as_chunks_mut::<BLOCK_LEN>().0;
            for (row, row_words) in rows.iter_mut().zip(words.as_chunks_mut().0) {
                let options = load_vector::<S, u8x32<S>>(simd, row, lane) | to_row(simd, row_words);
                store_vector(options, row, lane);
                *row_words = [0; _];
            }
        }
    }
}

/// Transposes the mark words of eight codes into one byte per heap, with one bit per code.
#[inline(always)]
fn to_row<S: Simd>(simd: S, words: &[u32; 8]) -> u8x32<S> {
    let lane_bits = u8x32::from_fn(simd, |lane| 1 << (lane / 4));
    let mut row = u8x32::splat(simd, 0);
    for (bit, &word) in words.iter().enumerate() {
        let is_marked = (u32x8::splat(simd, word).to_bytes() & lane_bits).simd_eq(lane_bits);
        row |= is_marked.select(u8x32::splat(simd, 1 << bit), u8x32::splat(simd, 0));
    }
    row
}
