//! A value set for each total, stored column-major so that consecutive totals load as a vector.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::super::count_vec_bytes;
use super::super::tuning::{PARTS_PER_FULL_CHECK, TILE};
use super::parallel::for_each_in_parallel;
use super::xor::{VECTOR_WORDS, XorPermutation, load_words, permute_word_by_xor, store_words};
use crate::engine::Isa;
use crate::engine::simd::simd_kernel;

/// One word of the value sets of `TILE` consecutive totals.
pub type WordTile = [u64; TILE];

/// One word of every total's value set, starting at the first tile in which the word is nonzero.
#[derive(Clone)]
struct WordColumn {
    first_total: usize,
    /// `TILE` zeros of padding, then one word per total. Empty while every word is zero.
    words: Vec<u64>,
}

impl WordColumn {
    const ZERO: Self = Self { first_total: usize::MAX, words: Vec::new() };

    /// Appends `tile`, which covers the totals starting at `first_total`.
    fn push_tile(&mut self, first_total: usize, tile: &WordTile) {
        if self.words.is_empty() {
            *self = Self { first_total, words: vec![0; TILE] };
        }
        if self.words.len() + TILE > self.words.capacity() {
            // Grow by 25%: these tables dominate memory usage, and doubling would waste up to half.
            self.words.reserve_exact(self.words.len() / 4 + TILE);
        }
        self.words.extend(tile);
    }
}

#[derive(Default)]
pub struct ValueSetTable {
    columns: Vec<WordColumn>,
}

impl ValueSetTable {
    /// Appends the tile of totals starting at `first_total`, calling `compute_tile` for each word
    /// index below `word_count`. `word_count` must not decrease between calls.
    pub fn push_tile(
        &mut self,
        thread_count: usize,
        first_total: usize,
        word_count: usize,
        compute_tile: impl Fn(usize) -> WordTile + Sync,
    ) {
        self.columns.resize(word_count, WordColumn::ZERO);
        for_each_in_parallel(thread_count, &mut self.columns, |word_index, column| {
            let tile = compute_tile(word_index);
            if !column.words.is_empty() || tile != [0; TILE] {
                column.push_tile(first_total, &tile);
            }
        });
    }

    /// ORs `word` into the value set of `total`, which must be in the last tile.
    #[inline]
    pub fn insert_word(&mut self, word_index: usize, total: usize, word: u64) {
        if word == 0 {
            return;
        }
        if self.columns.len() <= word_index {
            self.columns.resize(word_index + 1, WordColumn::ZERO);
        }
        let column = &mut self.columns[word_index];
        if column.words.is_empty() {
            column.push_tile(total / TILE * TILE, &[0; TILE]);
        }
        column.words[TILE + total - column.first_total] |= word;
    }

    #[inline]
    pub fn get_word(&self, word_index: usize, total: usize) -> u64 {
        match self.columns.get(word_index) {
            Some(column) if total >= column.first_total => {
                column.words[TILE + total - column.first_total]
            }
            _ => 0,
        }
    }

    /// Returns word `word_index` of the values of the splits of `total` that consist of `part` and a
    /// split stored in this table.
    #[inline]
    pub fn get_word_with_part(
        &self,
        part: u32,
        word_index: usize,
        total: usize,
        values: &[u32],
    ) -> u64 {
        let value = values[part as usize];
        match self.get_word(word_index ^ (value as usize / 64), total - part as usize) {
            0 => 0,
            word => permute_word_by_xor(word, value),
        }
    }

    /// ORs [`Self::get_word_with_part`] for each of `parts` into `tile`. `word_and_end` holds the
    /// word index and the exclusive end of the tile's totals.
    ///
    /// Returns `true`, possibly before trying every part, once `tile` is full.
    pub fn add_parts(
        &self,
        isa: Isa,
        tile: &mut WordTile,
        word_and_end: (usize, usize),
        parts: &[u32],
        values: &[u32],
    ) -> bool {
        add_parts(isa, self, tile, word_and_end, parts, values)
    }

    #[inline(always)]
    fn add_parts_simd<S: Simd>(
        &self,
        simd: S,
        tile: &mut WordTile,
        (word_index, end): (usize, usize),
        parts: &[u32],
        values: &[u32],
    ) -> bool {
        let mut sums = [u8x64::splat(simd, 0); TILE / VECTOR_WORDS];
        for (sum, words) in sums.iter_mut().zip(tile.as_chunks::<VECTOR_WORDS>().0) {
            *sum = load_words(simd, words);
        }
        let mut is_full = false;
        for parts in parts.chunks(PARTS_PER_FULL_CHECK) {
            for &part in parts {
                let value = values[part as usize];
                let Some(column) = self.columns.get(word_index ^ (value as usize / 64)) else {
                    continue;
                };
                let Some(start) = end.saturating_sub(part as usize).checked_sub(column.first_total)
                else {
                    continue;
                };
                let (remainder_words, xor) =
                    (&column.words[start..start + TILE], XorPermutation::new(simd, value));
                for (sum, words) in
                    sums.iter_mut().zip(remainder_words.as_chunks::<VECTOR_WORDS>().0)
                {
                    *sum |= xor.permute_words(load_words(simd, words));
                }
            }
            let mut intersection = sums[0];
            for &sum in &sums[1..] {
                intersection &= sum;
            }
            is_full = intersection.simd_eq(u8::MAX).all_true();
            if is_full {
                break;
            }
        }
        for (&sum, words) in sums.iter().zip(tile.as_chunks_mut::<VECTOR_WORDS>().0) {
            store_words(sum, words);
        }
        is_full
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.columns)
            + self.columns.iter().map(|column| count_vec_bytes(&column.words)).sum::<usize>()
    }
}

simd_kernel! {
    fn add_parts(
        simd,
        table: &ValueSetTable,
        tile: &mut WordTile,
        word_and_end: (usize, usize),
        parts: &[u32],
        values: &[u32],
    ) -> bool {
        table.add_parts_simd(simd, tile, word_and_end, parts, values)
    }
}
