//! Sets of lags that recur at fixed distances, such as once per splitting digit.
//!
//! The lags are applied only once. Their options are cached in ring buffers and ORed in at each
//! distance.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::code_cache::CodeCache;
use super::encoding::BLOCK_LEN;
use super::lags::{CodeLag, LagList};
use crate::engine::Isa;
use crate::engine::simd::{AlignedBuffer, load_vector, simd_kernel, store_vector};
use crate::engine::two_heap::marks::MarkTable;

pub struct LagSet {
    /// Distances at which every lag recurs, ascending from 0.
    pub distances: Vec<usize>,
    pub len: usize,
    lags: LagList,
    /// One ring buffer per bitset row, holding the options at distance 0. Each ring is followed by
    /// a copy of its first block, so that loads never wrap around.
    rings: AlignedBuffer<u8>,
    ring_len: usize,
    /// Scratch bitset for the options to be written to `rings`. Zero between blocks.
    block_options: AlignedBuffer<u8>,
    /// Offset in `rings` of the most recently written block.
    ring_offset: usize,
    /// First heap of the block that `rings` is valid for, or `None` if the cache is invalid.
    next_heap: Option<usize>,
}

impl LagSet {
    /// Creates an empty set. Unless `distances` is `[0]`, every lag must be at least `BLOCK_LEN`.
    pub fn new(isa: Isa, code_cache: &CodeCache, distances: Vec<usize>) -> Self {
        let encoding = code_cache.encoding;
        let max_distance = distances[distances.len() - 1];
        let ring_len = (max_distance + BLOCK_LEN).next_power_of_two();
        let ring_count = if max_distance == 0 { 0 } else { 2 * encoding.searched_group_count };
        Self {
            lags: LagList::new(isa, code_cache),
            rings: AlignedBuffer::new(ring_count * (ring_len + BLOCK_LEN)),
            block_options: AlignedBuffer::new(ring_count * BLOCK_LEN),
            distances,
            len: 0,
            ring_len,
            ring_offset: 0,
            next_heap: None,
        }
    }

    /// Returns the number of heaps that a set with `distances` reads beyond its longest lag.
    pub fn compute_extra_history_len(distances: &[usize]) -> usize {
        distances[distances.len() - 1].next_multiple_of(BLOCK_LEN)
    }

    pub fn add_lag(&mut self, code_cache: &CodeCache, lag: CodeLag) {
        self.lags.add_lag(code_cache.encoding, lag);
        self.len += 1;
        self.invalidate_cache();
    }

    /// Invalidates the cached options. Required after heaps are changed or reindexed.
    pub fn invalidate_cache(&mut self) {
        self.next_heap = None;
    }

    #[inline(always)]
    fn apply_to_block<S: Simd>(
        &mut self,
        simd: S,
        code_cache: &CodeCache,
        heap: usize,
        mark_table: &mut MarkTable,
        option_bits: &mut [u8],
    ) {
        let isa = Isa(simd.level());
        if self.distances.len() == 1 {
            return self.lags.apply_to_block(
                isa,
                (code_cache, heap as isize),
                mark_table,
                option_bits,
            );
        }
        let missing_len = if self.next_heap == Some(heap) {
            0
        } else {
            Self::compute_extra_history_len(&self.distances)
        };
        let stride = self.ring_len + BLOCK_LEN;
        for blocks_before in (0..=missing_len / BLOCK_LEN).rev() {
            let block = heap as isize - (blocks_before * BLOCK_LEN) as isize;
            self.lags.apply_to_block(isa, (code_cache, block), mark_table, &mut self.block_options);
            self.ring_offset = (self.ring_offset + BLOCK_LEN) & (self.ring_len - 1);
            let rows = self.block_options.as_chunks_mut::<BLOCK_LEN>().0;
            for (index, row) in rows.iter_mut().enumerate() {
                let ring = &mut self.rings[index * stride..][..stride];
                let options: u8x64<S> = load_vector(simd, row, 0);
                store_vector(options, ring, self.ring_offset);
                store_vector(
                    options,
                    ring,
                    if self.ring_offset == 0 { self.ring_len } else { self.ring_offset },
                );
                *row = [0; BLOCK_LEN];
            }
        }
        self.next_heap = Some(heap + BLOCK_LEN);
        for (index, row) in option_bits.as_chunks_mut::<BLOCK_LEN>().0.iter_mut().enumerate() {
            let ring = &self.rings[index * stride..][..stride];
            let mut options: u8x64<S> = load_vector(simd, row, 0);
            for &distance in &self.distances {
                let offset = self.ring_offset.wrapping_sub(distance) & (self.ring_len - 1);
                options |= load_vector::<S, u8x64<S>>(simd, ring, offset);
            }
            store_vector(options, row, 0);
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.rings.count_allocated_bytes()
            + self.block_options.count_allocated_bytes()
            + self.lags.count_allocated_bytes()
    }
}

simd_kernel! {
    /// ORs the options that `sets` give the block at `heap` into `option_bits`.
    pub fn find_options(
        simd,
        sets: &mut [LagSet],
        code_cache: &CodeCache,
        heap: usize,
        mark_table: &mut MarkTable,
        option_bits: &mut [u8],
    ) {
        // Apply the shortest lags last: the codes that they read were stored most recently.
        for set in sets.iter_mut().rev() {
            set.apply_to_block(simd, code_cache, heap, mark_table, option_bits);
        }
    }
}
