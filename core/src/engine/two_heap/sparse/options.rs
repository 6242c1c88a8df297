//! Option bitsets, and the lag tables that fill them with the common options of a set of rare
//! heaps.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::code_cache::{self, CodeCache, GROUPS_PER_ROW};
use super::encoding::{BLOCK_LEN, CommonValueEncoding, PartValues};
use super::lag_lookups::ONE_HOT_TABLES;
use super::lag_set::{LagSet, find_options};
use super::lags::CodeLag;
use super::pairs;
use crate::engine::Isa;
use crate::engine::simd::{AlignedBuffer, load_vector, lookup_bytes, simd_kernel, store_vector};
use crate::engine::two_heap::marks::MarkTable;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{LAGS_PER_DISTANCE, MAX_CHUNK_LEN, MAX_LAGS_PER_SET};

/// Bitset of the option codes found for each heap of a chunk, with two rows per group per block.
pub struct OptionBitset {
    bytes: AlignedBuffer<u8>,
    block_len: usize,
    mark_table: MarkTable,
    /// The heap range that the bitset is valid for.
    pub heaps: Range<usize>,
}

impl OptionBitset {
    pub fn new(encoding: CommonValueEncoding) -> Self {
        let block_len = 2 * encoding.searched_group_count * BLOCK_LEN;
        Self {
            // `copy_from` reads one block past the last.
            bytes: AlignedBuffer::new((MAX_CHUNK_LEN / BLOCK_LEN + 1) * block_len),
            block_len,
            mark_table: MarkTable::default(),
            heaps: 0..0,
        }
    }

    /// Clears the bitset and assigns it to `heaps`. Does nothing if it is already assigned to
    /// `heaps`.
    pub fn reset_for(&mut self, heaps: &Range<usize>) {
        if self.heaps != *heaps {
            self.bytes[..heaps.len().div_ceil(BLOCK_LEN) * self.block_len].fill(0);
            self.heaps = heaps.clone();
        }
    }

    /// Assigns the bitset to `heaps`, with their options in `source`, which must include them.
    pub fn copy_from(&mut self, source: &Self, heaps: &Range<usize>) {
        let offset = heaps.start - source.heaps.start;
        let (shift, block_len) = (offset % BLOCK_LEN, self.block_len);
        let target = &mut self.bytes[..heaps.len().div_ceil(BLOCK_LEN) * block_len];
        let source = &source.bytes[offset / BLOCK_LEN * block_len..];
        if shift == 0 {
            target.copy_from_slice(&source[..target.len()]);
        } else {
            let (rows, next_rows) = (source.as_chunks().0, source[block_len..].as_chunks().0);
            for (target, (&row, &next_row)) in
                target.as_chunks_mut::<BLOCK_LEN>().0.iter_mut().zip(rows.iter().zip(next_rows))
            {
                let joined: [[u8; BLOCK_LEN]; 2] = [row, next_row];
                target.copy_from_slice(&joined.as_flattened()[shift..][..BLOCK_LEN]);
            }
        }
        self.heaps = heaps.clone();
    }

    /// Assigns the bitset to the empty heap range.
    pub fn clear_heap_range(&mut self) {
        self.heaps = 0..0;
    }

    /// Iterates over the blocks as `(first_heap, option_bits)` pairs.
    #[inline(always)]
    pub fn iter_blocks_mut(&mut self) -> impl Iterator<Item = (usize, &mut [u8])> {
        self.heaps.clone().step_by(BLOCK_LEN).zip(self.bytes.chunks_exact_mut(self.block_len))
    }

    /// ORs `other` into `self`, then invalidates `other`. Their non-empty ranges must be equal.
    pub fn merge_from(&mut self, other: &mut Self) {
        if self.heaps.is_empty() {
            std::mem::swap(&mut self.bytes, &mut other.bytes);
            self.heaps = other.heaps.clone();
        } else if other.heaps == self.heaps {
            self.bytes[..self.heaps.len().div_ceil(BLOCK_LEN) * self.block_len]
                .iter_mut()
                .zip(&*other.bytes)
                .for_each(|(byte, other_byte)| *byte |= other_byte);
        }
        other.clear_heap_range();
    }

    /// Adds the options of `set`. `code_cache` must contain every heap that its lags read.
    pub fn apply_lag_set(&mut self, isa: Isa, set: &mut LagSet, code_cache: &CodeCache) {
        let mut mark_table = std::mem::take(&mut self.mark_table);
        for (heap, option_bits) in self.iter_blocks_mut() {
            find_options(
                isa,
                std::slice::from_mut(set),
                code_cache,
                heap,
                &mut mark_table,
                option_bits,
            );
        }
        self.mark_table = mark_table;
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.bytes.count_allocated_bytes() + self.mark_table.count_allocated_bytes()
    }
}

pub struct LagTable {
    isa: Isa,
    min_removal: usize,
    /// Removal count of each splitting move, minus `min_removal`.
    distances: Vec<usize>,
    pub sets: Vec<LagSet>,
    pub code_cache: CodeCache,
}

impl LagTable {
    /// Creates a table with `short_lags` applied once, and `rare_lags` applied per splitting move.
    /// Each rare heap must be at least `BLOCK_LEN`. Rare heaps up to `max_rare_heap` can be added
    /// later.
    pub fn new(
        isa: Isa,
        moves: &TwoHeapMoves,
        encoding: CommonValueEncoding,
        (short_lags, rare_lags): (&[CodeLag], &[CodeLag]),
        max_rare_heap: usize,
        factor_lags: bool,
    ) -> Self {
        let min_removal = *moves.compute_split_removal_range().start();
        let distances = moves.list_total_offsets();
        let uses_marks = CodeCache::should_use_marks(isa, encoding);
        let (lags, patterns) = pairs::factor_lags(
            if factor_lags { rare_lags } else { &[] },
            &distances,
            LAGS_PER_DISTANCE[usize::from(uses_marks)],
        );
        let extra_history_len =
            patterns.iter().map(|pattern| LagSet::compute_extra_history_len(pattern)).max();
        let history_len = max_rare_heap + moves.max_removal + extra_history_len.unwrap_or(0);
        let code_cache = CodeCache::new(isa, encoding, moves.min_part, history_len);
        let mut table = Self { isa, min_removal, distances, sets: Vec::new(), code_cache };
        short_lags.iter().for_each(|&lag| table.add_lag(lag, &[0]));
        for pairs::FactoredLag { lag, pattern } in lags {
            table.add_lag(
                CodeLag { distance: lag.distance + min_removal, ..lag },
                &patterns[pattern],
            );
        }
        if !factor_lags {
            rare_lags.iter().for_each(|&lag| table.add_rare_heap(lag));
        }
        table
    }

    /// Adds the lag of a rare heap, which must not exceed the `max_rare_heap` passed to `new`.
    pub fn add_rare_heap(&mut self, lag: CodeLag) {
        let distances = self.distances.clone();
        self.add_lag(CodeLag { distance: lag.distance + self.min_removal, ..lag }, &distances);
    }

    fn add_lag(&mut self, lag: CodeLag, distances: &[usize]) {
        let max_len = MAX_LAGS_PER_SET[usize::from(self.code_cache.uses_marks)];
        let accepts_lag = |set: &LagSet| set.len < max_len && set.distances == distances;
        let index = self.sets.iter().rposition(accepts_lag).unwrap_or_else(|| {
            self.sets.push(LagSet::new(self.isa, &self.code_cache, distances.to_vec()));
            self.sets.len() - 1
        });
        self.sets[index].add_lag(&self.code_cache, lag);
    }

    /// Adds the new entries of `values` to the code cache.
    pub fn sync_values(&mut self, values: &[u32]) {
        update_code_cache(self.isa, &mut self.code_cache, values);
    }

    /// Discards the state for `heap` and all later heaps.
    pub fn rewind_to(&mut self, heap: usize) {
        self.code_cache.rows.rewind_to(heap);
        self.sets.iter_mut().for_each(LagSet::invalidate_cache);
    }

    /// Reindexes the recent heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.code_cache.rows.record_eviction(evicted_count);
        self.sets.iter_mut().for_each(LagSet::invalidate_cache);
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.code_cache.rows.bytes.count_allocated_bytes()
            + self.sets.iter().map(LagSet::count_allocated_bytes).sum::<usize>()
    }
}

simd_kernel! {
    fn update_code_cache(simd, code_cache: &mut CodeCache, values: &[u32]) {
        code_cache.sync_values(simd, values);
    }
}

/// A rare heap whose lag exceeds the code cache, with the values of its complementary parts.
#[derive(Clone, Copy)]
pub struct UncachedRareHeap<'a> {
    /// Index of the rare heap in the sequence being extended. It can be negative after eviction.
    pub heap: isize,
    pub value: u32,
    pub complements: PartValues<'a>,
}

impl UncachedRareHeap<'_> {
    /// Returns the index in `complements` of the other part of a split of `total`.
    #[inline(always)]
    pub fn compute_complement_index(&self, total: usize) -> isize {
        (total as isize).wrapping_sub(self.heap).wrapping_sub(self.complements.first_heap as isize)
    }
}

simd_kernel! {
    /// Adds the options of `rare_heap` to `option_bits`, encoding its complements on demand.
    pub fn find_uncached_options(
        simd,
        moves: &TwoHeapMoves,
        encoding: CommonValueEncoding,
        rare_heap: &UncachedRareHeap,
        option_bits: &mut OptionBitset,
    ) {
        let key = encoding.encode_value(rare_heap.value) as u16;
        for (heap, option_bits) in option_bits.iter_blocks_mut() {
            for split in &moves.splits {
                let [first, second] = encoding.encode_block(
                    simd,
                    rare_heap.complements,
                    rare_heap.compute_complement_index(heap - split.removal_count),
                );
                let codes = [first ^ key, second ^ key];
                let low_nibbles = code_cache::extract_low_nibbles(codes);
                let bits = [
                    lookup_bytes(simd, &ONE_HOT_TABLES[0], low_nibbles),
                    lookup_bytes(simd, &ONE_HOT_TABLES[1], low_nibbles),
                ];
                for (row, option_bits) in
                    option_bits.chunks_mut(2 * BLOCK_LEN * GROUPS_PER_ROW).enumerate()
                {
                    let groups = code_cache::extract_groups(codes, row);
                    let by_group = option_bits.as_chunks_mut::<{ 2 * BLOCK_LEN }>().0;
                    for (group, option_bits) in by_group.iter_mut().enumerate() {
                        let in_group = groups.simd_eq(group as u8);
                        for (half, bits) in bits.into_iter().enumerate() {
                            let old_bits: u8x64<S> =
                                load_vector(simd, option_bits, BLOCK_LEN * half);
                            store_vector(
                                in_group.select(old_bits | bits, old_bits),
                                option_bits,
                                BLOCK_LEN * half,
                            );
                        }
                    }
                }
            }
        }
    }
}
