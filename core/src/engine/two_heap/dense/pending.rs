//! Pending values: the unreached values of a total that can still affect a mex. If a heap has
//! several totals, most values that are unreached by one total are reached by another.

use std::slice::ChunksExact;

use fearless_simd::Simd;

use super::sequence::compute_table_width;
use super::tuning::TILE_LEN;
use super::unreached::{UnreachedValues, compute_page_stride, ensure_len};
use crate::engine::Isa;
use crate::engine::simd::{AlignedBuffer, is_wide, simd_kernel};

/// Number of bytes per page that [`PendingValues::estimate_per_column`] samples.
const SAMPLE_BYTES: usize = 1024;

/// Bit tables of the pending values, with the same layout as [`UnreachedValues`].
#[derive(Default)]
pub struct PendingValues {
    bytes: AlignedBuffer<u8>,
    column_count: usize,
    pub row_count: usize,
    /// Scratch page: for each heap with a total in the tile, the values unreached by all its
    /// totals.
    heap_unreached: AlignedBuffer<u8>,
}

impl PendingValues {
    /// Recomputes the tables. A value is pending for a total if it is unreached by all totals of
    /// some heap that has that total. A heap's totals are `total_offsets` below its largest total,
    /// and a total outside the tile is treated as reaching no value.
    pub fn recompute_tables(
        &mut self,
        isa: Isa,
        unreached: &UnreachedValues,
        total_offsets: &[usize],
    ) {
        (self.column_count, self.row_count) =
            (compute_table_width(isa.is_wide()), unreached.row_count);
        ensure_len(
            &mut self.bytes,
            unreached.page_count() * compute_page_stride(self.column_count),
        );
        ensure_len(
            &mut self.heap_unreached,
            (TILE_LEN + total_offsets[total_offsets.len() - 1]) * self.column_count,
        );
        find_pending_values(
            isa,
            unreached,
            total_offsets,
            &mut self.heap_unreached,
            &mut self.bytes,
        );
    }

    /// Iterates over the pages. Each slice covers all totals.
    #[inline(always)]
    pub fn iter_pages<S: Simd>(&self, simd: S) -> ChunksExact<'_, u8> {
        let stride = compute_page_stride(compute_table_width(is_wide(simd)));
        self.bytes[..self.row_count.div_ceil(8) * stride].chunks_exact(stride)
    }

    /// Estimates the mean number of pending values per column in the first `row_count` rows.
    pub fn estimate_per_column(&self, isa: Isa, row_count: usize) -> f64 {
        f64::from(count_sampled_values(isa, self, row_count)) / SAMPLE_BYTES as f64
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.bytes.count_allocated_bytes() + self.heap_unreached.count_allocated_bytes()
    }
}

simd_kernel! {
    fn find_pending_values(
        simd,
        unreached: &UnreachedValues,
        total_offsets: &[usize],
        heap_unreached: &mut [u8],
        pending: &mut [u8],
    ) {
        let width = compute_table_width(is_wide(simd));
        let len = TILE_LEN * width;
        for (page, pending) in
            pending.chunks_exact_mut(compute_page_stride(width)).take(unreached.page_count()).enumerate()
        {
            let (unreached, pending) = (unreached.get_page_bytes(page), &mut pending[..len]);
            if total_offsets.len() == 1 {
                pending.copy_from_slice(unreached);
                continue;
            }
            heap_unreached[..len].copy_from_slice(unreached);
            heap_unreached[len..].fill(u8::MAX);
            for offset in &total_offsets[1..] {
                let heap_unreached = heap_unreached[offset * width..].iter_mut();
                heap_unreached
                    .zip(unreached)
                    .for_each(|(heap_unreached, unreached)| *heap_unreached &= unreached);
            }
            pending.copy_from_slice(&heap_unreached[..len]);
            for offset in &total_offsets[1..] {
                let heap_unreached = &heap_unreached[offset * width..];
                pending
                    .iter_mut()
                    .zip(heap_unreached)
                    .for_each(|(pending, heap_unreached)| *pending |= heap_unreached);
            }
        }
    }
}

simd_kernel! {
    /// Counts the pending values in the first `row_count` rows of a sample from the tile's middle.
    fn count_sampled_values(simd, pending: &PendingValues, row_count: usize) -> u32 {
        let mut count = 0;
        for (page, bytes) in pending.iter_pages(simd).take(row_count.div_ceil(8)).enumerate() {
            let row_mask =
                u64::from_ne_bytes([u8::MAX >> (8 * page + 8).saturating_sub(row_count); 8]);
            for &word in bytes[(TILE_LEN * pending.column_count - SAMPLE_BYTES) / 2..]
                [..SAMPLE_BYTES]
                .as_chunks()
                .0
            {
                count += (u64::from_ne_bytes(word) & row_mask).count_ones();
            }
        }
        count
    }
}
