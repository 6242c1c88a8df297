//! SIMD gathering of the options that many distant takes give a block of heaps.
//!
//! Each take reads a contiguous run of earlier values. Table lookups convert each value to a
//! one-hot bit, and the bits are ORed into one byte per eight values. The cost is proportional to
//! the number of takes times the number of distinct values.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::super::count_vec_bytes;
use super::super::tuning::{TAKE_BLOCK_LEN, TAKES_PER_PASS};
use crate::engine::Isa;
use crate::engine::simd::{load_vector, lookup_bytes, simd_kernel, store_vector};

/// Option bitmasks, indexed by group of eight values and then by heap within the block.
type OptionBytes = [[u8; TAKE_BLOCK_LEN]; 8];

#[derive(Default)]
pub struct GatheredTakes {
    /// Per heap, `value % 16` and `value / 16`. The quotient must fit in a byte.
    value_bytes: [Vec<u8>; 2],
    /// One entry per word of 64 values.
    reached: Vec<OptionBytes>,
}

impl GatheredTakes {
    /// Computes the options of the block starting at heap `values.len()`. Each of `removal_counts`
    /// must map every heap of the block into `values`, whose maximum is `max_value`.
    pub fn gather_options(
        &mut self,
        isa: Isa,
        values: &[u32],
        max_value: u32,
        removal_counts: &[usize],
    ) {
        let [low, high] = &mut self.value_bytes;
        low.extend(values[low.len()..].iter().map(|value| (value % 16) as u8));
        high.extend(values[high.len()..].iter().map(|value| (value / 16) as u8));
        self.reached.clear();
        self.reached.resize(max_value as usize / 64 + 1, [[0; _]; _]);
        gather_options(isa, low, high, removal_counts, &mut self.reached);
    }

    /// Returns word `word_index` of the options of the heap at `index` in the block.
    #[inline]
    pub fn get_word(&self, word_index: usize, index: usize) -> u64 {
        let collect_bytes =
            |reached: &OptionBytes| std::array::from_fn(|byte_index| reached[byte_index][index]);
        self.reached.get(word_index).map_or(0, |reached| u64::from_le_bytes(collect_bytes(reached)))
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.value_bytes[0])
            + count_vec_bytes(&self.value_bytes[1])
            + count_vec_bytes(&self.reached)
    }
}

/// One-hot encoding of `value % 16`: the low byte, then the high byte.
const REMAINDER_BITS: [[u8; 16]; 2] = [
    [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128],
];

/// Table `i` is all ones at index `i` and zero elsewhere.
const GROUP_SELECTORS: [[u8; 16]; 4] = {
    let mut tables = [[0; 16]; 4];
    (tables[0][0], tables[1][1], tables[2][2], tables[3][3]) = (!0, !0, !0, !0);
    tables
};

simd_kernel! {
    fn gather_options(simd, low: &[u8], high: &[u8], removal_counts: &[usize], reached: &mut [OptionBytes]) {
        let mut runs = [[[0; TAKE_BLOCK_LEN]; 2]; TAKES_PER_PASS];
        for removal_counts in removal_counts.chunks(TAKES_PER_PASS) {
            // Copying overlaps the runs' memory fetches, and lets later loads use whole cache lines.
            for (run, removal_count) in runs.iter_mut().zip(removal_counts) {
                let start = low.len() - removal_count;
                *run = [low[start..].as_chunks().0[0], high[start..].as_chunks().0[0]];
            }
            for (word_index, reached) in reached.iter_mut().enumerate() {
                for offset in (0..TAKE_BLOCK_LEN).step_by(64) {
                    add_runs(simd, &runs[..removal_counts.len()], word_index, offset, reached);
                }
            }
        }
    }
}

/// ORs word `word_index` of the values in `runs` into `reached`, for 64 heaps from `offset`.
#[inline(always)]
fn add_runs<S: Simd>(
    simd: S,
    runs: &[[[u8; TAKE_BLOCK_LEN]; 2]],
    word_index: usize,
    offset: usize,
    reached: &mut OptionBytes,
) {
    let mut sums = [u8x64::splat(simd, 0); 8];
    for [low, high] in runs {
        let low = load_vector(simd, low, offset);
        let bits = [
            lookup_bytes(simd, &REMAINDER_BITS[0], low),
            lookup_bytes(simd, &REMAINDER_BITS[1], low),
        ];
        // Values outside the word are clamped to group 4, which no selector matches.
        let group = (load_vector::<S, u8x64<S>>(simd, high, offset) - 4 * word_index as u8).min(4);
        for (sums, selector) in sums.as_chunks_mut::<2>().0.iter_mut().zip(&GROUP_SELECTORS) {
            let in_group = lookup_bytes(simd, selector, group);
            sums[0] |= in_group & bits[0];
            sums[1] |= in_group & bits[1];
        }
    }
    for (sum, reached) in sums.into_iter().zip(reached) {
        store_vector(sum | load_vector::<S, u8x64<S>>(simd, reached, offset), reached, offset);
    }
}
