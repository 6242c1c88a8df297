//! Split filtering for high hit rates. AVX-512 compress instructions pack the hits without
//! branching, and each hit is then recorded with about one store.
//!
//! While many values are pending, the filter is the pending table itself, at one lookup per page.
//! Later it is one or two layers, whose slot index fits in one byte, which halves the packing cost.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u16x32};

use super::block::SplitBlock;
use super::filter::FilterTables;
use super::mark::SplitMarker;
use super::pending::PendingValues;
use super::sequence::compute_table_width;
use super::tuning::{BATCH_LEN, BLOCK_LEN, TILE_LEN};
use super::unreached::UnreachedValues;
use crate::engine::simd::{
    AlignedBuffer, is_wide, load_vector, lookup_bytes, simd_kernel, store_vector,
};

/// Exclusive upper bound on values, and on their XORs, that a column and a row represent exactly.
pub const PACKED_VALUE_LIMIT: u32 = 1 << 15;

/// Maximum number of layers for which a slot index fits in one byte.
pub const MAX_PACKED_LAYERS: usize = 2;

const COLUMN_COUNT: usize = compute_table_width(true);
const SLOT_COUNT: usize = MAX_PACKED_LAYERS * COLUMN_COUNT;
const ONE_HOT: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

/// Number of splits per total in a batch.
const SPLITS_PER_BATCH: usize = BATCH_LEN * BLOCK_LEN;

/// Buffer with one byte per hit, for one total in a batch.
type PackedBytes = [u8; SPLITS_PER_BATCH + 64];

pub struct HitPacker {
    packed: Box<[PackedBytes; 2]>,
    joined: AlignedBuffer<u16>,
    /// For each total and filter slot, `0xFF` if the slot has been hit.
    hit_flags: AlignedBuffer<u8>,
}

impl HitPacker {
    pub const MEMORY_USAGE: usize = 4 * SPLITS_PER_BATCH + TILE_LEN * SLOT_COUNT;

    pub fn new() -> Self {
        Self {
            packed: Box::new([[0; _]; 2]),
            joined: AlignedBuffer::new(SPLITS_PER_BATCH + 64),
            hit_flags: AlignedBuffer::new(TILE_LEN * SLOT_COUNT),
        }
    }

    /// Packs the column and row bytes of one total's splits with pending values. Returns their
    /// count.
    #[inline(always)]
    fn pack_values<S: Simd>(
        &mut self,
        simd: S,
        batch: &[SplitBlock],
        total_index: usize,
        pending: &PendingValues,
    ) -> usize {
        let ([packed_columns, packed_rows], mut len) = (&mut *self.packed, 0);
        let zeros = [u8x64::splat(simd, 0); BLOCK_LEN / 64];
        for block in batch {
            // Process all vectors of a block together, so that each page is loaded once.
            let (mut splits, mut bytes, mut first_rows) =
                ([[zeros[0]; 2]; BLOCK_LEN / 64], zeros, zeros);
            for vector_index in 0..BLOCK_LEN / 64 {
                splits[vector_index] = block.load_splits(simd, total_index, vector_index).0;
                (bytes[vector_index], first_rows[vector_index]) =
                    (splits[vector_index][0], splits[vector_index][1] & !7);
            }
            // Replace each column index by the table byte from the page that contains its row.
            let mut first_row = u8x64::splat(simd, 0);
            for page in pending.iter_pages(simd) {
                let page = &page[total_index % TILE_LEN * COLUMN_COUNT..];
                let (low, high): (u8x64<S>, u8x64<S>) =
                    (load_vector(simd, page, 0), load_vector(simd, page, 64));
                for vector_index in 0..BLOCK_LEN / 64 {
                    let page_bytes = low.concat_swizzle_dyn(high, bytes[vector_index]);
                    bytes[vector_index] = first_rows[vector_index]
                        .simd_eq(first_row)
                        .select(page_bytes, bytes[vector_index]);
                }
                first_row += 8;
            }
            for ([columns, rows], bytes) in splits.into_iter().zip(bytes) {
                let hits = (bytes & lookup_bytes(simd, &ONE_HOT, rows & 7)).simd_ne(0)
                    & rows.simd_lt(first_row);
                append_hits(columns, hits, packed_columns, len);
                len = append_hits(rows, hits, packed_rows, len);
            }
        }
        len
    }

    /// Returns the first `count` packed hits as values, padded to a multiple of 16 with `u16::MAX`.
    #[inline(always)]
    fn join_bytes<S: Simd>(&mut self, simd: S, count: usize) -> &[u16] {
        let ([columns, rows], joined) = (&*self.packed, &mut *self.joined);
        for offset in (0..count).step_by(64) {
            let columns = load_vector::<S, u8x64<S>>(simd, columns, offset).widen();
            let rows = load_vector::<S, u8x64<S>>(simd, rows, offset).widen();
            store_vector::<S, u16x32<S>>(
                columns.0 | rows.0 << COLUMN_COUNT.ilog2(),
                joined,
                offset,
            );
            store_vector::<S, u16x32<S>>(
                columns.1 | rows.1 << COLUMN_COUNT.ilog2(),
                joined,
                offset + 32,
            );
        }
        joined[count..count + 16].fill(u16::MAX);
        &joined[..count.next_multiple_of(16)]
    }

    #[inline(always)]
    fn record_hits<S: Simd, const DEPTH: usize>(
        &mut self,
        simd: S,
        batch: &[SplitBlock],
        tables: &FilterTables,
    ) {
        let hit_flags = &mut self.hit_flags.as_chunks_mut::<SLOT_COUNT>().0[..TILE_LEN];
        let [low_slots, high_slots] = &mut *self.packed;
        for total_index in 0..64 {
            let low_filter = tables
                .load_filter::<S, DEPTH>(simd, total_index)
                .without_slots(simd, &hit_flags[total_index]);
            let high_filter = tables
                .load_filter::<S, DEPTH>(simd, total_index + 64)
                .without_slots(simd, &hit_flags[total_index + 64]);
            let (mut low_len, mut high_len) = (0, 0);
            for block in batch {
                let mut complements = block.load_complements(simd, total_index + 64, 0);
                for vector_index in 0..BLOCK_LEN / 64 {
                    let parts = block.load_parts(simd, vector_index);
                    let (slots, hits) = high_filter.find_hit_slots(simd, parts.xor(complements));
                    high_len = append_hits(slots, hits, high_slots, high_len);
                    complements = block.load_complements(simd, total_index, vector_index);
                    let (slots, hits) = low_filter.find_hit_slots(simd, parts.xor(complements));
                    low_len = append_hits(slots, hits, low_slots, low_len);
                }
            }
            set_hit_flags(low_slots, low_len, &mut hit_flags[total_index]);
            set_hit_flags(high_slots, high_len, &mut hit_flags[total_index + 64]);
        }
    }
}

simd_kernel! {
    /// Marks as reachable the value of every split in `batch` whose value is pending.
    pub fn mark_pending_splits(
        simd,
        packer: &mut HitPacker,
        batch: &[SplitBlock],
        pending: &PendingValues,
        marker: &mut SplitMarker,
        unreached: &mut UnreachedValues,
    ) {
        assert!(is_wide(simd), "hit packing requires AVX-512");
        for total_index in 0..TILE_LEN {
            let count = packer.pack_values(simd, batch, total_index, pending);
            marker.mark_values(simd, packer.join_bytes(simd, count), total_index, unreached);
        }
    }
}

simd_kernel! {
    /// Buffers the splits in `batch` that match `tables`, for [`flush_filter_hits`].
    pub fn record_filter_hits(
        simd,
        packer: &mut HitPacker,
        batch: &[SplitBlock],
        tables: &FilterTables,
    ) {
        assert!(is_wide(simd), "hit packing requires AVX-512");
        match tables.depth {
            1 => packer.record_hits::<_, 1>(simd, batch, tables),
            _ => packer.record_hits::<_, MAX_PACKED_LAYERS>(simd, batch, tables),
        }
    }
}

simd_kernel! {
    /// Marks the buffered hits as reachable, and clears the buffer.
    pub fn flush_filter_hits(
        simd,
        packer: &mut HitPacker,
        tables: &FilterTables,
        unreached: &mut UnreachedValues,
    ) {
        let (hit_flags, zero) = (&mut *packer.hit_flags, u8x64::splat(simd, 0));
        for layer in 0..tables.depth {
            for offset in (0..TILE_LEN * COLUMN_COUNT).step_by(64) {
                let slot = offset / COLUMN_COUNT * SLOT_COUNT
                    + layer * COLUMN_COUNT
                    + offset % COLUMN_COUNT;
                let rows: u8x64<_> = load_vector(simd, tables.get_layer_rows(layer), offset);
                let is_hit: u8x64<_> = load_vector(simd, hit_flags, slot);
                let bits = lookup_bytes(simd, &ONE_HOT, rows & 7) & is_hit;
                store_vector(zero, hit_flags, slot);
                for (page, bytes) in unreached.pages_mut().enumerate() {
                    let bits = (rows & !7).simd_eq(8 * page as u8).select(bits, zero);
                    store_vector(
                        !bits & load_vector::<_, u8x64<_>>(simd, bytes, offset),
                        bytes,
                        offset,
                    );
                }
            }
        }
    }
}

/// Appends the lanes of `bytes` selected by `hits` to `packed[..len]`. Returns the new length.
#[inline(always)]
fn append_hits<S: Simd>(
    bytes: u8x64<S>,
    hits: mask8x64<S>,
    packed: &mut PackedBytes,
    len: usize,
) -> usize {
    let (bytes, count) = (bytes.compress(hits), hits.to_bitmask().count_ones() as usize);
    // Store 16 bytes if possible: a 64-byte store spans two cache lines and halves throughput.
    store_vector(bytes.split().0.split().0, packed, len % SPLITS_PER_BATCH);
    if count > 16 {
        store_vector(bytes, packed, len % SPLITS_PER_BATCH);
    }
    len + count
}

/// Sets `hit_flags` for the first `count` entries of `slots`.
#[inline(always)]
fn set_hit_flags(slots: &mut PackedBytes, count: usize, hit_flags: &mut [u8; SLOT_COUNT]) {
    // Setting a flag is idempotent, so pad the last chunk with the first slot.
    let first_slot = slots[0];
    slots[count..count + 16].fill(first_slot);
    for chunk in &slots.as_chunks::<16>().0[..count.div_ceil(16)] {
        for &slot in chunk {
            hit_flags[usize::from(slot)] = u8::MAX;
        }
    }
}
