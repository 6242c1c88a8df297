//! Lookup kernel for lags, whose cost is proportional to the number of codes.
//!
//! For each lag, two table lookups on the low nibble of the code select a bit in one of two bytes,
//! and one comparison per group selects the heaps in that group. The option bits of several groups stay
//! in registers while all lags are applied, which is one *pass*.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::encoding::{BLOCK_LEN, CommonValueEncoding, GROUP_LEN};
use super::lags::CodeLag;
use crate::engine::Isa;
use crate::engine::simd::{is_wide, load_vector, simd_kernel, store_vector};
use crate::engine::two_heap::tuning::compute_groups_per_pass;

/// Maps a code's low nibble to its bit in the group's first byte (table 0) or second byte (table
/// 1).
pub const ONE_HOT_TABLES: [[u8; 16]; 2] = [
    [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128],
];

/// A lag in the precomputed form that a `GroupPass` reads.
struct LagEntry {
    distance: u32,
    /// XOR keys for the low nibble and the group, repeated in all four bytes because a 32-bit
    /// broadcast is faster.
    keys: [u32; 2],
}

/// A range of groups that fits in registers, and the lags that can produce codes in that range.
pub struct GroupPass {
    first_group: usize,
    group_count: usize,
    /// XORed into the group of each option. Wide vectors index a table with the result, so for them
    /// it is `first_group`, which is a multiple of 8.
    group_key: usize,
    entries: Vec<LagEntry>,
    /// For lanes 0, 16, 32 and 48, the number of leading entries whose distance is at most the lane.
    /// From that lane on they read only the block itself.
    short_counts: [usize; BLOCK_LEN / 16],
}

impl GroupPass {
    /// Creates the empty passes that cover the searched groups of `encoding`.
    pub fn create_passes(isa: Isa, encoding: CommonValueEncoding) -> Vec<Self> {
        let register_groups = compute_groups_per_pass(isa);
        let create_pass = |first_group| Self {
            first_group,
            group_count: register_groups.min(encoding.searched_group_count - first_group),
            group_key: if isa.is_wide() { first_group } else { 0 },
            entries: Vec::new(),
            short_counts: [0; _],
        };
        (0..encoding.searched_group_count).step_by(register_groups).map(create_pass).collect()
    }

    pub fn add_lag(&mut self, encoding: CommonValueEncoding, lag: CodeLag) {
        let (lag_group, mut groups) =
            (lag.code / GROUP_LEN, self.first_group..self.first_group + self.group_count);
        if groups.all(|group| lag_group ^ group >= encoding.group_count) {
            return;
        }
        for (index, count) in self.short_counts.iter_mut().enumerate() {
            *count += usize::from(*count == self.entries.len() && lag.distance <= 16 * index);
        }
        let keys = [lag.code % GROUP_LEN, lag_group ^ self.group_key];
        self.entries.push(LagEntry {
            distance: lag.distance as u32,
            keys: keys.map(|key| u32::from_ne_bytes([key as u8; 4])),
        });
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.entries.capacity() * size_of::<LagEntry>()
    }

    #[inline(always)]
    fn apply_lags<S: Simd, const GROUPS: usize>(
        &self,
        simd: S,
        [nibble_row, group_row]: [&[u8]; 2],
        block_index: usize,
        option_bits: &mut [u8],
    ) {
        let option_bits = &mut option_bits[..2 * BLOCK_LEN * GROUPS];
        let zero = S::u8s::splat(simd, 0);
        let bits =
            [broadcast_table(simd, &ONE_HOT_TABLES[0]), broadcast_table(simd, &ONE_HOT_TABLES[1])];
        let mut selectors = [zero; GROUPS];
        for (group, selector) in selectors.iter_mut().enumerate() {
            *selector = if is_wide(simd) {
                broadcast_table(simd, &(0xff_u128 << (8 * group)).to_le_bytes())
            } else {
                S::u8s::splat(simd, (self.first_group + group) as u8)
            };
        }
        for lane in (0..BLOCK_LEN).step_by(S::u8s::LEN) {
            let mut options = [[zero; 2]; GROUPS];
            for (row, options) in options.as_flattened_mut().iter_mut().enumerate() {
                *options = load_vector(simd, option_bits, BLOCK_LEN * row + lane);
            }
            for entry in self.entries[self.short_counts[lane / 16]..].iter().rev() {
                let index = ((block_index + lane) as u32).wrapping_sub(entry.distance) as usize;
                let low_nibbles = load_vector::<S, S::u8s>(simd, nibble_row, index)
                    ^ S::u32s::splat(simd, entry.keys[0]).to_bytes();
                let groups = load_vector::<S, S::u8s>(simd, group_row, index)
                    ^ S::u32s::splat(simd, entry.keys[1]).to_bytes();
                let first = bits[0].swizzle_dyn_within_blocks(low_nibbles);
                let second = bits[1].swizzle_dyn_within_blocks(low_nibbles);
                for (options, selector) in options.iter_mut().zip(selectors) {
                    // With AVX-512 a comparison gives a mask register, so a lookup is faster. Groups
                    // outside the pass are clamped to an index that no table selects.
                    let in_group = if is_wide(simd) {
                        selector.swizzle_dyn_within_blocks(groups.min(15))
                    } else {
                        groups.simd_eq(selector).select(!zero, zero)
                    };
                    options[0] |= first & in_group;
                    options[1] |= second & in_group;
                }
            }
            for (row, &options) in options.as_flattened().iter().enumerate() {
                store_vector(options, option_bits, BLOCK_LEN * row + lane);
            }
        }
    }
}

simd_kernel! {
    /// ORs the options of `passes` into `option_bits`, for the block at `block_index` in `rows`.
    pub fn look_up_lags(
        simd,
        passes: &[GroupPass],
        rows: [&[u8]; 2],
        block_index: usize,
        option_bits: &mut [u8],
    ) {
        // Slicing to a common length lets one bounds check cover both rows.
        let rows = [rows[0], &rows[1][..rows[0].len()]];
        for pass in passes {
            let option_bits = &mut option_bits[2 * BLOCK_LEN * pass.first_group..];
            match pass.group_count {
                1 => pass.apply_lags::<S, 1>(simd, rows, block_index, option_bits),
                2 => pass.apply_lags::<S, 2>(simd, rows, block_index, option_bits),
                3 => pass.apply_lags::<S, 3>(simd, rows, block_index, option_bits),
                4 => pass.apply_lags::<S, 4>(simd, rows, block_index, option_bits),
                5 => pass.apply_lags::<S, 5>(simd, rows, block_index, option_bits),
                6 if is_wide(simd) => pass.apply_lags::<S, 6>(simd, rows, block_index, option_bits),
                7 if is_wide(simd) => pass.apply_lags::<S, 7>(simd, rows, block_index, option_bits),
                8 if is_wide(simd) => pass.apply_lags::<S, 8>(simd, rows, block_index, option_bits),
                count => unreachable!("a pass cannot have {count} groups"),
            }
        }
    }
}

#[inline(always)]
fn broadcast_table<S: Simd>(simd: S, entries: &[u8; 16]) -> S::u8s {
    S::u8s::block_splat(u8x16::from_slice(simd, entries))
}
