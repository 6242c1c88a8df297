//! Sequential mex within a block: resolves the dependencies between the block's own heaps.
//!
//! Each heap has one word per 64 codes, with a bit set for each free code (not yet an option). The
//! candidate is the lowest set bit. A table gives the bits that this code clears in later heaps,
//! and is applied with scalar operations within a step of eight heaps and with vectors for the rest
//! of the block. If at most 32 codes are searched, the words are 32 bits wide. The table's cost is
//! proportional to the number of words, so with many words each lag clears its own bit instead.

use std::hint::select_unpredictable;
use std::ops::BitAndAssign;

use fearless_simd::prelude::*;
use fearless_simd::{SimdIntElement, u8x64, u16x32, u32x8, u32x16, u64x8};

use super::encoding::{BLOCK_LEN, CommonValueEncoding};
use super::lags::CodeLag;
use crate::engine::simd::{AlignedBuffer, load_vector, store_vector};
use crate::engine::two_heap::tuning::MAX_TABLE_WORDS;

/// Number of heaps per step. Their words fill one vector.
const STEP_LEN: usize = 8;

/// One word per heap of a block, or per distance within a block.
type BlockWords<W> = [W; BLOCK_LEN];

trait MaskWord: SimdIntElement + BitAndAssign + Into<u64> {
    /// Vector type that holds the words of one step.
    type Vector<S: Simd>: SimdInt<S, Element = Self>;
}

impl MaskWord for u32 {
    type Vector<S: Simd> = u32x8<S>;
}

impl MaskWord for u64 {
    type Vector<S: Simd> = u64x8<S>;
}

/// Callback that maps the block's previous codes to the next code, or to `None` to end the block.
pub type ScalarFallback<'a> = &'a mut dyn FnMut(&[u16]) -> Option<u16>;

pub struct BlockResolver {
    /// Word d of entry `c ^ 64w` masks the codes that code c leaves free in word w, d heaps later.
    /// Empty if a heap has more than `MAX_TABLE_WORDS` words.
    free_masks: AlignedBuffer<u64>,
    /// Whether `free_masks` and `free_codes` are interpreted as 32-bit words.
    uses_u32_words: bool,
    /// The lags that are shorter than a block, ascending.
    lags: Vec<CodeLag>,
    /// Minimum lag distance.
    min_lag: usize,
    /// Number of words per heap that hold searched codes.
    word_count: usize,
    /// Number of steps spanned by the lags that are shorter than a block.
    step_count: usize,
    free_codes: AlignedBuffer<u64>,
}

impl BlockResolver {
    /// `lags` must be sorted by distance, and include every lag shorter than a block.
    pub fn new(encoding: CommonValueEncoding, lags: &[CodeLag]) -> Self {
        let lags = &lags[..lags.partition_point(|lag| lag.distance < BLOCK_LEN)];
        let word_count = encoding.count_searched_codes().div_ceil(64);
        let code_bound = encoding.compute_code_bound().max(64);
        let uses_table = word_count <= MAX_TABLE_WORDS;
        let mut free_masks =
            AlignedBuffer::new(if uses_table { BLOCK_LEN * code_bound } else { 0 });
        free_masks.fill(u64::MAX);
        let uses_u32_words = encoding.count_searched_codes() <= 32;
        for lag in if uses_table { lags } else { &[] } {
            let word_index = |bit: usize| BLOCK_LEN * (lag.code ^ bit) + lag.distance;
            if uses_u32_words {
                let free_masks: &mut [u32] = bytemuck::cast_slice_mut(&mut free_masks);
                (0..32).for_each(|bit| free_masks[word_index(bit)] &= !(1 << bit));
            } else {
                (0..64).for_each(|bit| free_masks[word_index(bit)] &= !(1 << bit));
            }
        }
        Self {
            free_masks,
            uses_u32_words,
            lags: lags.to_vec(),
            word_count,
            min_lag: lags.first().map_or(BLOCK_LEN, |lag| lag.distance),
            step_count: lags.last().map_or(0, |lag| lag.distance.div_ceil(STEP_LEN)),
            free_codes: AlignedBuffer::new(BLOCK_LEN * code_bound / 64),
        }
    }

    /// Computes a block's `codes` from `option_bits`, which holds the options from earlier blocks.
    ///
    /// Calls `fallback` for each heap with no free code. Returns `false` if `fallback` ends the
    /// block.
    #[inline(always)]
    pub fn resolve_codes<S: Simd>(
        &mut self,
        simd: S,
        option_bits: &[u8],
        codes: &mut [u16; BLOCK_LEN],
        fallback: ScalarFallback,
    ) -> bool {
        if self.uses_u32_words {
            let free_codes =
                &mut bytemuck::cast_slice_mut(&mut self.free_codes).as_chunks_mut().0[0];
            for (quarter, words) in transpose_to_u32(simd, option_bits).into_iter().enumerate() {
                store_vector(words, free_codes, 16 * quarter);
            }
            let free_masks = bytemuck::cast_slice(&self.free_masks).as_chunks().0;
            let table = FreeMaskTable { free_masks, step_count: self.step_count };
            return table.resolve_single_word(simd, self.min_lag, free_codes, codes, fallback);
        }
        let free_codes: &mut [BlockWords<u64>] = self.free_codes.as_chunks_mut().0;
        for (free_codes, option_bits) in
            free_codes.iter_mut().zip(option_bits.chunks(8 * BLOCK_LEN))
        {
            transpose_to_u64(simd, option_bits, free_codes);
        }
        if self.free_masks.is_empty() {
            return resolve_by_lags(&self.lags, self.word_count, free_codes, codes, fallback);
        }
        let free_codes = &mut free_codes[..self.word_count];
        let table = FreeMaskTable {
            free_masks: self.free_masks.as_chunks().0,
            step_count: self.step_count,
        };
        match free_codes {
            [free_codes] => {
                table.resolve_single_word(simd, self.min_lag, free_codes, codes, fallback)
            }
            [_, _] => table.resolve_steps::<S, 1>(simd, &mut free_codes[..2], codes, fallback),
            _ => table.resolve_steps::<S, 1>(simd, free_codes, codes, fallback),
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.free_masks.count_allocated_bytes() + self.free_codes.count_allocated_bytes()
    }
}

/// Resolves a block by clearing one bit of `free_codes` for each heap and lag. Only the first
/// `word_count` words are searched, but `free_codes` must have a word for every XOR of codes.
#[inline(always)]
fn resolve_by_lags(
    mut lags: &[CodeLag],
    word_count: usize,
    free_codes: &mut [BlockWords<u64>],
    block: &mut [u16; BLOCK_LEN],
    fallback: ScalarFallback,
) -> bool {
    for lane in 0..BLOCK_LEN {
        block[lane] = match free_codes[..word_count].iter().position(|words| words[lane] != 0) {
            Some(word) => 64 * word as u16 + free_codes[word][lane].trailing_zeros() as u16,
            None => match fallback(&block[..lane]) {
                Some(code) => code,
                None => return false,
            },
        };
        while let [shorter_lags @ .., longest] = lags
            && lane + longest.distance >= BLOCK_LEN
        {
            lags = shorter_lags;
        }
        for lag in lags {
            let option = usize::from(block[lane]) ^ lag.code;
            free_codes[option / 64][(lane + lag.distance) % BLOCK_LEN] &= !(1 << (option % 64));
        }
    }
    true
}

/// Transposes up to four rows of `option_bits` into one word of free codes per heap. Codes beyond
/// the given rows are not free.
#[inline(always)]
fn transpose_to_u32<S: Simd>(simd: S, option_bits: &[u8]) -> [u32x16<S>; 4] {
    // The free codes of each group, for heaps 0 to 31 and for heaps 32 to 63.
    let mut groups = [[u16x32::splat(simd, 0); 2]; 2];
    for (group, halves) in groups.iter_mut().enumerate() {
        if let Some(rows) = option_bits.get(2 * BLOCK_LEN * group..2 * BLOCK_LEN * (group + 1)) {
            let first_row: u8x64<S> = load_vector(simd, rows, 0);
            let codes = (!first_row).interleave(!load_vector::<S, u8x64<S>>(simd, rows, BLOCK_LEN));
            *halves = [codes.0.bitcast(), codes.1.bitcast()];
        }
    }
    let [low, high] = groups;
    let (first_half, second_half) = (low[0].interleave(high[0]), low[1].interleave(high[1]));
    [
        first_half.0.bitcast(),
        first_half.1.bitcast(),
        second_half.0.bitcast(),
        second_half.1.bitcast(),
    ]
}

/// Like `transpose_to_u32`, for up to eight rows.
#[inline(always)]
fn transpose_to_u64<S: Simd>(simd: S, option_bits: &[u8], free_codes: &mut BlockWords<u64>) {
    let low = transpose_to_u32(simd, option_bits);
    let high = transpose_to_u32(simd, option_bits.get(4 * BLOCK_LEN..).unwrap_or_default());
    for quarter in 0..4 {
        let words = low[quarter].interleave(high[quarter]);
        store_vector(words.0.bitcast::<u64x8<S>>(), free_codes, 16 * quarter);
        store_vector(words.1.bitcast::<u64x8<S>>(), free_codes, 16 * quarter + STEP_LEN);
    }
}

#[derive(Clone, Copy)]
struct FreeMaskTable<'a, W> {
    free_masks: &'a [BlockWords<W>],
    step_count: usize,
}

impl<W: MaskWord> FreeMaskTable<'_, W> {
    /// Specializes on `min_lag`, since a heap has no dependency on heaps closer than that distance.
    #[inline(always)]
    fn resolve_single_word<S: Simd>(
        self,
        simd: S,
        min_lag: usize,
        free_codes: &mut BlockWords<W>,
        block: &mut [u16; BLOCK_LEN],
        fallback: ScalarFallback,
    ) -> bool {
        let free_codes = std::slice::from_mut(free_codes);
        match min_lag {
            1 => self.resolve_steps::<S, 1>(simd, free_codes, block, fallback),
            2 | 3 => self.resolve_steps::<S, 2>(simd, free_codes, block, fallback),
            _ => self.resolve_steps::<S, 4>(simd, free_codes, block, fallback),
        }
    }

    #[inline(always)]
    fn resolve_steps<S: Simd, const MIN_LAG: usize>(
        self,
        simd: S,
        free_codes: &mut [BlockWords<W>],
        block: &mut [u16; BLOCK_LEN],
        fallback: ScalarFallback,
    ) -> bool {
        for step in 0..BLOCK_LEN / STEP_LEN {
            let offset = STEP_LEN * step;
            let mut codes = [0; STEP_LEN];
            let all_found = 'fast_path: {
                // Unrolled so that `codes` stays in registers.
                macro_rules! resolve_lanes {
                    ($($i:literal)*) => {$(
                        codes[$i] =
                            self.find_free_code(free_codes, offset + $i, &codes[..$i], MIN_LAG);
                        if codes[$i] >= W::BITS * free_codes.len() {
                            break 'fast_path false;
                        }
                        block[offset + $i] = codes[$i] as u16;
                    )*};
                }
                resolve_lanes!(0 1 2 3 4 5 6 7);
                true
            };
            if !all_found {
                if !self.resolve_with_fallback(free_codes, offset, block, fallback) {
                    return false;
                }
                codes = std::array::from_fn(|i| usize::from(block[offset + i]));
            }
            for (word, free_codes) in free_codes.iter_mut().enumerate() {
                let mut step_masks = [&self.free_masks[0]; STEP_LEN];
                for (masks, code) in step_masks.iter_mut().zip(codes) {
                    *masks = &self.free_masks[code ^ (W::BITS * word)];
                }
                for step_offset in 1..(BLOCK_LEN / STEP_LEN - step).min(self.step_count + 1) {
                    let mut remaining: W::Vector<S> =
                        load_vector(simd, free_codes, offset + STEP_LEN * step_offset);
                    for (i, masks) in step_masks.into_iter().enumerate() {
                        remaining &=
                            load_vector::<S, W::Vector<S>>(simd, masks, STEP_LEN * step_offset - i);
                    }
                    store_vector(remaining, free_codes, offset + STEP_LEN * step_offset);
                }
            }
        }
        true
    }

    /// Returns the smallest free code of the heap at `offset`, after applying the `codes` of the
    /// preceding heaps in its step. Returns at least `W::BITS * free_codes.len()` if none is free.
    #[inline(always)]
    fn find_free_code(
        self,
        free_codes: &[BlockWords<W>],
        offset: usize,
        codes: &[usize],
        min_lag: usize,
    ) -> usize {
        let mut min_code = 0;
        for (word, words) in free_codes.iter().enumerate().rev() {
            let mut bits = words[offset];
            for (index, &code) in codes.iter().enumerate() {
                let distance = codes.len() - index;
                if distance >= min_lag {
                    bits &= self.free_masks[code ^ (W::BITS * word)][distance];
                }
            }
            let bits: u64 = bits.into();
            let word_code = W::BITS * word + bits.trailing_zeros() as usize;
            min_code =
                select_unpredictable(bits == 0 && word + 1 < free_codes.len(), min_code, word_code);
        }
        min_code
    }

    #[cold]
    #[inline(never)]
    fn resolve_with_fallback(
        self,
        free_codes: &[BlockWords<W>],
        offset: usize,
        block: &mut [u16; BLOCK_LEN],
        fallback: ScalarFallback,
    ) -> bool {
        let mut codes = [0; STEP_LEN];
        for i in 0..STEP_LEN {
            codes[i] = self.find_free_code(free_codes, offset + i, &codes[..i], 1);
            if codes[i] >= W::BITS * free_codes.len() {
                let Some(code) = fallback(&block[..offset + i]) else { return false };
                codes[i] = code.into();
            }
            block[offset + i] = codes[i] as u16;
        }
        true
    }
}
