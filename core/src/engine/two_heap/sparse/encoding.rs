//! Dense numbering of the common values of a mask.
//!
//! A value's *code* is the value with the mask's lowest set bit deleted. At any heap, each code
//! corresponds to one common and one rare value. The encoding is linear over XOR and preserves the
//! order within each class, so the mex of the option codes is the candidate's code.

use fearless_simd::prelude::*;
use fearless_simd::{u16x32, u32x16};

use crate::engine::Mask;
use crate::engine::simd::{load_vector, store_vector};

/// Number of heaps whose candidates are computed together: one byte each in a 512-bit vector.
pub const BLOCK_LEN: usize = 64;

/// Number of codes per group. They differ only in the low nibble, which indexes one table lookup.
pub const GROUP_LEN: usize = 16;

/// Sentinel code for a heap that is rare, below the minimum part size, or not yet computed.
pub const NO_CODE: u16 = u16::MAX;

/// The codes of the `BLOCK_LEN` heaps of a block.
pub type BlockCodes<S> = [u16x32<S>; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CommonValueEncoding {
    pub mask: Mask,
    /// The bits below the lowest set bit of `mask.bits`.
    low_mask: u32,
    /// Number of groups required for all codes so far.
    pub group_count: usize,
    /// Number of groups that the vectorized search covers. Larger codes use the scalar fallback.
    pub searched_group_count: usize,
}

impl CommonValueEncoding {
    /// Creates the encoding for values up to `max_value`. `mask.bits` must be non-zero.
    pub fn new(mask: Mask, max_value: u32) -> Self {
        let mut encoding = Self {
            mask,
            low_mask: mask.bits.isolate_lowest_one() - 1,
            group_count: 1,
            searched_group_count: 1,
        };
        (0..=max_value).for_each(|value| encoding.reserve_value(value));
        encoding
    }

    /// Returns whether the code of `value` is within the first `group_count` groups.
    pub fn can_encode(self, value: u32) -> bool {
        self.encode_value(value) < self.group_count * GROUP_LEN
    }

    pub fn reserve_value(&mut self, value: u32) {
        assert!(value < u32::from(NO_CODE), "value {value} exceeds the 16-bit code range");
        self.group_count = self.group_count.max(self.encode_value(value) / GROUP_LEN + 1);
    }

    /// Returns the number of codes that the vectorized search covers.
    #[inline(always)]
    pub fn count_searched_codes(self) -> usize {
        self.searched_group_count * GROUP_LEN
    }

    /// Returns an exclusive upper bound on the XOR of any codes.
    pub fn compute_code_bound(self) -> usize {
        self.group_count.next_power_of_two() * GROUP_LEN
    }

    /// Returns the index of the value bit that the encoding deletes.
    pub fn dropped_bit_index(self) -> usize {
        self.low_mask.count_ones() as usize
    }

    /// Returns the number of bits required for any encodable value.
    pub fn value_bit_count(self) -> usize {
        self.dropped_bit_index().max(self.compute_code_bound().ilog2() as usize) + 1
    }

    #[inline(always)]
    pub fn encode_value(self, value: u32) -> usize {
        (value & self.low_mask | value >> 1 & !self.low_mask) as usize
    }

    /// Returns the value with `code` that is common at `heap`.
    #[inline(always)]
    pub fn decode_common(self, heap: usize, code: usize) -> u32 {
        let value = code as u32 & self.low_mask | (code as u32 & !self.low_mask) << 1;
        if self.is_common(heap, value) { value } else { value | (self.low_mask + 1) }
    }

    /// Returns the value with `code` that is rare at `heap`.
    #[inline(always)]
    pub fn decode_rare(self, heap: usize, code: usize) -> u32 {
        self.decode_common(heap, code) ^ (self.low_mask + 1)
    }

    /// Returns an exclusive upper bound on the codes of the values below `value`.
    #[inline(always)]
    pub fn count_codes_below(self, value: u32) -> usize {
        let bit = self.dropped_bit_index();
        ((value as usize >> bit).div_ceil(2)) << bit
    }

    #[inline(always)]
    pub fn is_common(self, heap: usize, value: u32) -> bool {
        self.mask.is_common(heap as u64, value)
    }

    /// Returns 1 in each lane of `values` that is common, and 0 otherwise. Lane 0 is `heap`.
    #[inline(always)]
    fn classify_lanes<S: Simd>(self, simd: S, heap: usize, values: u16x32<S>) -> u16x32<S> {
        let zero_is_common = |heap| u32::from(self.is_common(heap, 0));
        let parity_bits = zero_is_common(heap) | zero_is_common(heap + 1) << 16;
        let parity_bits: u16x32<S> = u32x16::splat(simd, parity_bits).bitcast();
        ((values & self.mask.bits as u16).count_ones() ^ parity_bits) & 1
    }

    /// Encodes the block at `parts.values[offset..]`. Out-of-range and rare heaps get `NO_CODE`.
    #[inline(always)]
    pub fn encode_block<S: Simd>(self, simd: S, parts: PartValues, offset: isize) -> BlockCodes<S> {
        let PartValues { values, first_heap, min_part } = parts;
        let legal_range =
            (min_part as u64).saturating_sub(first_heap) as isize..values.len() as isize;
        let heap = (first_heap as usize).wrapping_add_signed(offset) % 2;
        if offset < legal_range.start || offset + BLOCK_LEN as isize > legal_range.end {
            let mut codes = [NO_CODE; BLOCK_LEN];
            for index in
                legal_range.start.max(offset)..legal_range.end.min(offset + BLOCK_LEN as isize)
            {
                let (value, lane) = (values[index as usize], (index - offset) as usize);
                if self.is_common(heap + lane, value) {
                    codes[lane] = self.encode_value(value) as u16;
                }
            }
            return [load_vector(simd, &codes, 0), load_vector(simd, &codes, 32)];
        }
        let (values, low_mask) = (&values[offset as usize..][..BLOCK_LEN], self.low_mask as u16);
        let mut codes = [u16x32::splat(simd, 0); 2];
        for (half, codes) in codes.iter_mut().enumerate() {
            let first: u32x16<S> = load_vector(simd, values, 32 * half);
            let values =
                first.relaxed_narrow(load_vector::<S, u32x16<S>>(simd, values, 32 * half + 16));
            let rare_mask = self.classify_lanes(simd, heap, values) - 1;
            *codes = values & low_mask | values >> 1 & !low_mask | rare_mask;
        }
        codes
    }

    /// Decodes `codes` into `output`, as the common values of the block at `heap`.
    #[inline(always)]
    pub fn decode_block<S: Simd>(
        self,
        simd: S,
        heap: usize,
        codes: BlockCodes<S>,
        output: &mut [u32],
    ) {
        let low_mask = self.low_mask as u16;
        for (half, codes) in codes.into_iter().enumerate() {
            let values = codes & low_mask | (codes & !low_mask) << 1;
            let rare_mask = self.classify_lanes(simd, heap, values) - 1;
            let (first, second) = (values | rare_mask & (low_mask + 1)).widen();
            store_vector(first, output, 32 * half);
            store_vector(second, output, 32 * half + 16);
        }
    }
}

/// The values of a range of heaps that are used as parts of splits.
#[derive(Clone, Copy)]
pub struct PartValues<'a> {
    pub values: &'a [u32],
    /// The heap whose value is `values[0]`.
    pub first_heap: u64,
    /// Minimum size of a legal part.
    pub min_part: usize,
}
