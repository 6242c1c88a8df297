//! XOR permutation of a bitset: adding a heap of value `x` moves bit `v` to bit `v ^ x`.
//!
//! Bits 3 to 5 of `x` permute the bytes of a word, and bits 0 to 2 permute the bits of each byte.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// Number of 64-bit words in a SIMD vector.
pub const VECTOR_WORDS: usize = 8;

/// Returns `word` with each bit `v` moved to bit `v ^ (x % 64)`.
#[inline]
pub const fn permute_word_by_xor(mut word: u64, x: u32) -> u64 {
    let mut level = 0;
    while level < 6 {
        // Delta swap: flip each pair of bits that differ. A `distance` of 0 changes nothing.
        let (distance, lower_mask) = (x & 1 << level, u64::MAX / ((1 << (1 << level)) + 1));
        let differing = (word ^ word >> distance) & lower_mask;
        word ^= differing | differing << distance;
        level += 1;
    }
    word
}

/// For each three-bit `x`: the byte shuffle, and the lookup tables for the low and high nibble.
static SHUFFLE_TABLES: [[[u8; 64]; 3]; 8] = {
    let mut tables = [[[0; 64]; 3]; 8];
    let mut entry = 0;
    while entry < 8 * 64 {
        let (x, byte, nibble) = (entry / 64, entry % 64, entry % 16);
        tables[x][0][byte] = (nibble ^ x) as u8;
        tables[x][1][byte] = permute_word_by_xor(nibble as u64, x as u32) as u8;
        tables[x][2][byte] = permute_word_by_xor((nibble as u64) << 4, x as u32) as u8;
        entry += 1;
    }
    tables
};

#[inline(always)]
pub fn load_words<S: Simd>(simd: S, words: &[u64]) -> u8x64<S> {
    u8x64::from_slice(simd, bytemuck::cast_slice(&words[..VECTOR_WORDS]))
}

#[inline(always)]
pub fn store_words<S: Simd>(vector: u8x64<S>, words: &mut [u64]) {
    vector.store_slice(bytemuck::cast_slice_mut(&mut words[..VECTOR_WORDS]));
}

/// Vectorized form of [`permute_word_by_xor`].
#[derive(Clone, Copy)]
pub struct XorPermutation<S: Simd> {
    byte_shuffle: u8x64<S>,
    low_nibble_table: u8x64<S>,
    high_nibble_table: u8x64<S>,
}

impl<S: Simd> XorPermutation<S> {
    #[inline(always)]
    pub fn new(simd: S, x: u32) -> Self {
        let (bytes, bits) = (&SHUFFLE_TABLES[x as usize / 8 % 8], &SHUFFLE_TABLES[x as usize % 8]);
        Self {
            byte_shuffle: u8x64::from_slice(simd, &bytes[0]),
            low_nibble_table: u8x64::from_slice(simd, &bits[1]),
            high_nibble_table: u8x64::from_slice(simd, &bits[2]),
        }
    }

    #[inline(always)]
    pub fn permute_words(self, words: u8x64<S>) -> u8x64<S> {
        let bytes = words.swizzle_dyn_within_blocks(self.byte_shuffle);
        self.low_nibble_table.swizzle_dyn_within_blocks(bytes & 15)
            | self.high_nibble_table.swizzle_dyn_within_blocks(bytes >> 4)
    }
}
