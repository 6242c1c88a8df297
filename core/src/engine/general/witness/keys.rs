//! SIMD scan of the two-heap splits of a total for one target value.
//!
//! Each heap has a 14-bit key that is XOR-linear in its value, so the keys of a witness XOR to the
//! key of the target value. A heap excluded by a clause gets a sentinel key that never matches.

use fearless_simd::prelude::*;

use super::super::count_vec_bytes;
use super::super::parts::{AllowedParts, TwoHeapSplits};

/// Number of splits per scan batch. The key arrays have this much padding at each end.
pub const SCAN_BATCH_LEN: usize = 128;
const NO_ANCHOR: u16 = 1 << 15;
const NO_PART: u16 = 1 << 14;

#[inline(always)]
fn compute_key(value: u32) -> u16 {
    (value ^ value >> 14 ^ value >> 28) as u16 & (NO_PART - 1)
}

#[derive(Default)]
pub struct HeapKeys {
    anchors: Vec<u16>,
    parts: Vec<u16>,
}

impl HeapKeys {
    /// Computes keys for the heaps added to `values` since the last call.
    #[inline]
    pub fn add_new_heaps(&mut self, parts: &AllowedParts, values: &[u32]) {
        let keyed_count = self.parts.len().saturating_sub(2 * SCAN_BATCH_LEN);
        if keyed_count == values.len() {
            return;
        }
        self.anchors.resize(values.len() + 2 * SCAN_BATCH_LEN, NO_ANCHOR);
        self.parts.resize(values.len() + 2 * SCAN_BATCH_LEN, NO_PART);
        for (heap, &value) in values.iter().enumerate().skip(keyed_count.max(1)) {
            if parts.is_anchor(heap) {
                self.anchors[SCAN_BATCH_LEN + heap] = compute_key(value);
            }
            if parts.is_allowed(heap) {
                self.parts[SCAN_BATCH_LEN + heap] = compute_key(value);
            }
        }
    }

    /// Returns whether the split of `pair` at `anchor` is legal and has `value`. `anchor` must be
    /// below `pair.total`.
    #[inline(always)]
    pub fn is_witness(
        &self,
        pair: TwoHeapSplits,
        anchor: usize,
        value: u32,
        values: &[u32],
    ) -> bool {
        let complement = pair.total - anchor;
        self.anchors[SCAN_BATCH_LEN + anchor] ^ self.parts[SCAN_BATCH_LEN + complement]
            == compute_key(value)
            && values[anchor] ^ values[complement] == value
            && (pair.allows_equal || anchor != complement)
    }

    /// Returns whether any of the [`SCAN_BATCH_LEN`] anchors from `first_anchor` is a witness.
    /// `first_anchor` must be below `pair.total`.
    #[inline(always)]
    pub fn scan_batch<S: Simd>(
        &self,
        simd: S,
        pair: TwoHeapSplits,
        first_anchor: usize,
        value: u32,
        values: &[u32],
    ) -> bool {
        let (target, width) = (S::u16s::splat(simd, compute_key(value)), S::u16s::LEN);
        let anchors = &self.anchors[SCAN_BATCH_LEN + first_anchor..][..SCAN_BATCH_LEN];
        let complements = &self.parts[pair.total - first_anchor + 1..][..SCAN_BATCH_LEN];
        let mut min_difference = S::u16s::splat(simd, u16::MAX);
        for vector_index in 0..SCAN_BATCH_LEN / width {
            min_difference = min_difference
                .min(compute_split_keys(simd, anchors, complements, vector_index * width) ^ target);
        }
        if !min_difference.simd_eq(0).any_true() {
            return false;
        }
        let mut matches = 0u128;
        for vector_index in 0..SCAN_BATCH_LEN / width {
            let equal = compute_split_keys(simd, anchors, complements, vector_index * width)
                .simd_eq(target);
            matches |= u128::from(equal.to_bitmask()) << (vector_index * width);
        }
        while matches != 0 {
            if self.is_witness(
                pair,
                first_anchor + matches.trailing_zeros() as usize,
                value,
                values,
            ) {
                return true;
            }
            matches &= matches - 1;
        }
        false
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.anchors) + count_vec_bytes(&self.parts)
    }
}

/// XORs one vector of `anchors` at `offset` with the matching `complements`, read in reverse.
#[inline(always)]
fn compute_split_keys<S: Simd>(
    simd: S,
    anchors: &[u16],
    complements: &[u16],
    offset: usize,
) -> S::u16s {
    let width = S::u16s::LEN;
    S::u16s::from_slice(simd, &anchors[offset..offset + width])
        ^ S::u16s::from_slice(
            simd,
            &complements[SCAN_BATCH_LEN - offset - width..SCAN_BATCH_LEN - offset],
        )
        .reverse()
}
