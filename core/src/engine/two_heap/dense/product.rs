//! Bulk marking of split values by 8 × 8 bit matrix multiplication over GF(2).
//!
//! A value's bits are divided into two halves, and each half is one-hot encoded. The outer product
//! of the two vectors has a single set bit, which identifies the value. One matrix product
//! therefore sums the values of eight splits, and an AVX-512 vector holds eight products. The sum
//! is modulo 2, so a value that occurs twice among the eight cancels. Every marked value is
//! reachable, but some reachable values are missed, so the same splits must also be filtered later.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u64x8};

use super::block::{BlockSource, BytePairVector, SplitBlock};
use super::tuning::{BLOCK_LEN, TILE_LEN};
use super::unreached::UnreachedValues;
use crate::engine::Isa;
use crate::engine::simd::{is_wide, load_vector, multiply_bit_matrices, simd_kernel, store_vector};

/// Exclusive upper bound on the values that `encode_halves` represents exactly.
pub const PRODUCT_ENCODING_LIMIT: u32 = 1 << 13;

/// Number of values covered by one second-half matrix combined with all four first-half matrices.
const VALUES_PER_GROUP: usize = 256;

/// Maximum number of groups per pass. Each group's accumulators occupy four registers.
const MAX_GROUPS_PER_PASS: usize = 5;

/// Encodes `value` as two bytes. Bits 0 to 2 select the bit of a product and bits 3 to 5 its byte.
/// Bits 6 and 7 select the first-half matrix, and the higher bits select the second-half matrix.
fn encode_halves(value: u32) -> [u8; 2] {
    [(value & 7 | (value >> 6 & 3) << 3) as u8, (value >> 3 & 7 | (value >> 8) << 3) as u8]
}

/// One-hot tables, indexed by half, matrix and encoded byte. The first half is bit-reversed, as the
/// GFNI instruction requires.
static ONE_HOT: [[[u8; 64]; 8]; 2] = {
    let (mut tables, mut half) = ([[[0; 64]; 8]; 2], 0);
    while half < 64 {
        tables[0][half / 8][half] = 0x80 >> (half % 8);
        tables[1][half / 8][half] = 1 << (half % 8);
        half += 1;
    }
    tables
};

/// Marks most split values of `source` as reachable. Requires wide vectors and values below
/// [`PRODUCT_ENCODING_LIMIT`].
pub fn mark_by_products(
    isa: Isa,
    source: BlockSource,
    batch: &mut Vec<SplitBlock>,
    unreached: &mut UnreachedValues,
) {
    source.iter_batches().for_each(|source| multiply_batch(isa, source, batch, unreached));
}

simd_kernel! {
    fn multiply_batch(
        simd,
        source: BlockSource,
        batch: &mut Vec<SplitBlock>,
        unreached: &mut UnreachedValues,
    ) {
        assert!(is_wide(simd), "bit matrix multiplication requires AVX-512");
        batch.clear();
        for &part in source.first_parts {
            batch.push(SplitBlock::new(source, part, encode_halves));
        }
        let group_count = unreached.value_count().div_ceil(VALUES_PER_GROUP);
        let groups_per_pass = group_count.div_ceil(group_count.div_ceil(MAX_GROUPS_PER_PASS));
        for group in (0..group_count).step_by(groups_per_pass) {
            match groups_per_pass.min(group_count - group) {
                1 => run_product_pass::<_, 1>(simd, batch, group, unreached),
                2 => run_product_pass::<_, 2>(simd, batch, group, unreached),
                3 => run_product_pass::<_, 3>(simd, batch, group, unreached),
                4 => run_product_pass::<_, 4>(simd, batch, group, unreached),
                _ => run_product_pass::<_, MAX_GROUPS_PER_PASS>(simd, batch, group, unreached),
            }
        }
    }
}

/// Marks the reachable values in `GROUPS` consecutive groups, starting at `first_group`.
#[inline(always)]
fn run_product_pass<S: Simd, const GROUPS: usize>(
    simd: S,
    batch: &[SplitBlock],
    first_group: usize,
    unreached: &mut UnreachedValues,
) {
    for total_index in 0..TILE_LEN {
        let mut sums = [[u8x64::splat(simd, 0); 4]; GROUPS];
        for block in batch {
            // Process two vectors per iteration, since one ternary logic instruction ORs three
            // operands.
            for pair_index in 0..BLOCK_LEN / 128 {
                let a = SplitHalves::new(
                    simd,
                    block.load_splits(simd, total_index, 2 * pair_index),
                    first_group,
                );
                let b = SplitHalves::new(
                    simd,
                    block.load_splits(simd, total_index, 2 * pair_index + 1),
                    first_group,
                );
                for (group, sums) in sums.iter_mut().enumerate() {
                    let a_second = build_matrices(simd, &ONE_HOT[1][group], a.second);
                    let b_second = build_matrices(simd, &ONE_HOT[1][group], b.second);
                    for (first, sum) in sums.iter_mut().enumerate() {
                        *sum = *sum
                            | multiply_bit_matrices(simd, a_second, a.first_matrices[first])
                            | multiply_bit_matrices(simd, b_second, b.first_matrices[first]);
                    }
                }
            }
        }
        for (group, sums) in (first_group..).zip(sums) {
            let [a, b, c, d] = sums.map(u8x64::bitcast::<u64x8<S>>);
            let (half, mut words) =
                (or_adjacent_words(or_adjacent_words(a, b), or_adjacent_words(c, d)), [0; 8]);
            store_vector(or_adjacent_words(half, half), &mut words, 0);
            unreached.mark_row_pair(simd, total_index, 2 * group, &words[..4]);
        }
    }
}

/// The values of 64 splits, prepared as operands of the matrix products.
struct SplitHalves<S: Simd> {
    /// One-hot matrices of the first halves.
    first_matrices: [u8x64<S>; 4],
    /// The second halves, relative to the pass's first group.
    second: u8x64<S>,
}

impl<S: Simd> SplitHalves<S> {
    #[inline(always)]
    fn new(
        simd: S,
        BytePairVector([first, second]): BytePairVector<S>,
        first_group: usize,
    ) -> Self {
        let mut first_matrices = [first; 4];
        for (first_matrices, table) in first_matrices.iter_mut().zip(&ONE_HOT[0]) {
            *first_matrices = build_matrices(simd, table, first);
        }
        // Clamp out-of-range halves to 63, which belongs to no group of the pass.
        Self { first_matrices, second: (second - 8 * first_group as u8).min(63) }
    }
}

/// Builds one matrix per eight bytes of `halves`, with their `table` entries as its columns.
#[inline(always)]
fn build_matrices<S: Simd>(simd: S, table: &[u8; 64], halves: u8x64<S>) -> u8x64<S> {
    let identity = u64x8::splat(simd, 0x8040_2010_0804_0201).bitcast();
    multiply_bit_matrices(
        simd,
        identity,
        load_vector::<S, u8x64<S>>(simd, table, 0).swizzle_dyn(halves),
    )
}

/// Returns the OR of each adjacent pair of words, first for `a` and then for `b`.
#[inline(always)]
fn or_adjacent_words<S: Simd>(a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    a.unzip_low(b) | a.unzip_high(b)
}
