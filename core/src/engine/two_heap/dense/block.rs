//! Split blocks: consecutive parts and their complements in a tile, stored as two bytes per value.
//!
//! A block is a copy of the values, so that a batch of blocks is contiguous in cache. The byte
//! encoding must be linear over XOR: the bytes of a split are the XOR of the bytes of its parts.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::tuning::{BATCH_LEN, BLOCK_LEN, TILE_LEN};
use crate::engine::simd::load_vector;

/// The sequence, the tile's first total, and the first part of each block to process.
#[derive(Clone, Copy)]
pub struct BlockSource<'a> {
    pub values: &'a [u32],
    pub first_total: usize,
    pub first_parts: &'a [usize],
}

impl<'a> BlockSource<'a> {
    /// Returns the values of the block at `first_part` and of its complements, in ascending heap
    /// order.
    #[inline(always)]
    pub fn get_block_values(self, first_part: usize) -> (&'a [u32], &'a [u32]) {
        let complements =
            &self.values[self.first_total - first_part - BLOCK_LEN..][..BLOCK_LEN + TILE_LEN];
        (&self.values[first_part..][..BLOCK_LEN], complements)
    }

    /// Divides the blocks into batches of nearly equal length, at most `BATCH_LEN`.
    pub fn iter_batches(self) -> impl Iterator<Item = Self> {
        let block_count = self.first_parts.len().max(1);
        let batches =
            self.first_parts.chunks(block_count.div_ceil(block_count.div_ceil(BATCH_LEN)));
        batches.map(move |first_parts| Self { first_parts, ..self })
    }
}

/// The two-byte encoding of 64 heap values or split values, as one vector per byte.
#[derive(Clone, Copy)]
pub struct BytePairVector<S: Simd>(pub [u8x64<S>; 2]);

impl<S: Simd> BytePairVector<S> {
    #[inline(always)]
    pub fn from_slices(simd: S, [first, second]: [&[u8]; 2], offset: usize) -> Self {
        Self([load_vector(simd, first, offset), load_vector(simd, second, offset)])
    }

    #[inline(always)]
    pub fn xor(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

#[repr(C, align(64))]
pub struct SplitBlock {
    pub parts: [[u8; BLOCK_LEN]; 2],
    /// The complementary parts in descending heap order, starting from those of the tile's last
    /// total.
    pub complements: [[u8; BLOCK_LEN + TILE_LEN]; 2],
}

impl SplitBlock {
    /// Encodes the block at `first_part` for the tile of `source`, using `to_bytes`.
    #[inline(always)]
    pub fn new(source: BlockSource, first_part: usize, to_bytes: impl Fn(u32) -> [u8; 2]) -> Self {
        let (parts, complements) = source.get_block_values(first_part);
        let mut block = Self { parts: [[0; _]; 2], complements: [[0; _]; 2] };
        for (offset, &value) in parts.iter().enumerate() {
            [block.parts[0][offset], block.parts[1][offset]] = to_bytes(value);
        }
        for offset in 0..BLOCK_LEN + TILE_LEN {
            [block.complements[0][offset], block.complements[1][offset]] =
                to_bytes(complements[BLOCK_LEN + TILE_LEN - 1 - offset]);
        }
        block
    }

    /// Loads the 64 parts of vector `vector_index`.
    #[inline(always)]
    pub fn load_parts<S: Simd>(&self, simd: S, vector_index: usize) -> BytePairVector<S> {
        BytePairVector::from_slices(simd, [&self.parts[0], &self.parts[1]], 64 * vector_index)
    }

    /// Loads the complements of the parts in vector `vector_index`, for the total at `total_index`.
    #[inline(always)]
    pub fn load_complements<S: Simd>(
        &self,
        simd: S,
        total_index: usize,
        vector_index: usize,
    ) -> BytePairVector<S> {
        BytePairVector::from_slices(
            simd,
            [&self.complements[0], &self.complements[1]],
            TILE_LEN - 1 - total_index + 64 * vector_index,
        )
    }

    #[inline(always)]
    pub fn load_splits<S: Simd>(
        &self,
        simd: S,
        total_index: usize,
        vector_index: usize,
    ) -> BytePairVector<S> {
        self.load_parts(simd, vector_index).xor(self.load_complements(
            simd,
            total_index,
            vector_index,
        ))
    }
}
