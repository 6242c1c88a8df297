//! Split filtering for low hit rates. The filter stores only hit masks, and a second pass lists the
//! few non-zero masks and marks their values as reachable.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::block::{BlockSource, SplitBlock};
use super::filter::{FilterTables, with_depth};
use super::sample::PartSample;
use super::tuning::{BATCH_LEN, BLOCK_LEN};
use super::unreached::UnreachedValues;
use crate::engine::Isa;
use crate::engine::simd::{load_vector, simd_kernel};

/// Number of 64-split vectors per total in a batch.
const VECTORS_PER_BATCH: usize = BATCH_LEN * BLOCK_LEN / 64;

/// Each pass lists the hits of this many totals and of the totals 64 later. Longer loops amortize
/// the misprediction of the exit branch.
const TOTALS_PER_PASS: usize = 8;
const MASKS_PER_PASS: usize = 2 * TOTALS_PER_PASS * VECTORS_PER_BATCH;

pub struct HitLister {
    /// Hit masks, ordered by total (low half first) and then by vector. All zero between passes.
    masks: [u64; MASKS_PER_PASS],
    /// Indices of the non-zero entries of `masks`.
    hit_vectors: [u16; MASKS_PER_PASS + 8],
    /// `(total_index, value)` of one hit from each listed vector.
    hits: [(u32, u32); MASKS_PER_PASS],
    pub sample: PartSample,
}

impl HitLister {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            masks: [0; _],
            hit_vectors: [0; _],
            hits: [(0, 0); _],
            sample: PartSample::new(),
        })
    }

    /// Marks as reachable the values of the splits in `batch` that match `tables`.
    pub fn process_batch(
        &mut self,
        isa: Isa,
        batch: &[SplitBlock],
        source: BlockSource,
        tables: &FilterTables,
        unreached: &mut UnreachedValues,
    ) {
        let mut first_parts = [0; VECTORS_PER_BATCH];
        for (vectors, &block) in first_parts.chunks_mut(BLOCK_LEN / 64).zip(source.first_parts) {
            vectors
                .iter_mut()
                .zip(0..)
                .for_each(|(part, vector_index)| *part = block + 64 * vector_index);
        }
        for first_index in (0..64).step_by(TOTALS_PER_PASS) {
            filter_batch(isa, self, batch, tables, first_index);
            mark_hits(isa, self, first_index, source, &first_parts, unreached);
        }
    }

    /// Computes `masks` for the totals starting at `first_index` and at `first_index + 64`.
    #[inline(always)]
    fn compute_hit_masks<S: Simd, const DEPTH: usize>(
        &mut self,
        simd: S,
        batch: &[SplitBlock],
        tables: &FilterTables,
        first_index: usize,
    ) {
        let (low_masks, high_masks) =
            self.masks.as_chunks_mut::<VECTORS_PER_BATCH>().0.split_at_mut(TOTALS_PER_PASS);
        for (total_offset, (low_masks, high_masks)) in
            low_masks.iter_mut().zip(high_masks).enumerate()
        {
            let total_index = (first_index + total_offset) % 64;
            let low_filter = tables.load_filter::<S, DEPTH>(simd, total_index);
            let high_filter = tables.load_filter::<S, DEPTH>(simd, total_index + 64);
            let low_masks = low_masks.as_chunks_mut::<{ BLOCK_LEN / 64 }>().0;
            let high_masks = high_masks.as_chunks_mut::<{ BLOCK_LEN / 64 }>().0;
            for ((block, low_masks), high_masks) in batch.iter().zip(low_masks).zip(high_masks) {
                let mut complements = block.load_complements(simd, total_index + 64, 0);
                for vector_index in 0..BLOCK_LEN / 64 {
                    let parts = block.load_parts(simd, vector_index);
                    high_masks[vector_index] = high_filter.find_hits(simd, parts.xor(complements));
                    complements = block.load_complements(simd, total_index, vector_index);
                    low_masks[vector_index] = low_filter.find_hits(simd, parts.xor(complements));
                }
            }
        }
    }

    /// Fills `hit_vectors` with the indices of the non-zero masks, and returns their count.
    #[inline(always)]
    fn list_hit_vectors<S: Simd>(&mut self, simd: S) -> usize {
        let mut len = 0;
        for (word, masks) in self.masks.as_chunks::<64>().0.iter().enumerate() {
            let mut zero_bits = 0;
            for offset in (0..64).step_by(8) {
                zero_bits |=
                    load_vector::<S, u64x8<S>>(simd, masks, offset).simd_eq(0).to_bitmask()
                        << offset;
            }
            let (mut remaining_bits, mut write_index) = (!zero_bits, len);
            len += remaining_bits.count_ones() as usize;
            // Always write eight entries, including padding, so that the branch is predictable.
            loop {
                for vector in &mut self.hit_vectors[write_index..write_index + 8] {
                    *vector = 64 * word as u16 + remaining_bits.trailing_zeros() as u16;
                    remaining_bits &= remaining_bits.wrapping_sub(1);
                }
                write_index += 8;
                if remaining_bits == 0 {
                    break;
                }
            }
        }
        len
    }

    /// Marks the hits in `masks` as reachable, for the pass that starts at `first_index`.
    #[inline(always)]
    fn mark_listed_hits<S: Simd>(
        &mut self,
        simd: S,
        first_index: usize,
        BlockSource { values, first_total, .. }: BlockSource,
        first_parts: &[usize; VECTORS_PER_BATCH],
        unreached: &mut UnreachedValues,
    ) {
        let mut len = self.list_hit_vectors(simd);
        self.sample.record_hits(len, |list_index| {
            let vector = usize::from(self.hit_vectors[list_index]);
            first_parts[vector % VECTORS_PER_BATCH] + self.masks[vector].trailing_zeros() as usize
        });
        while len > 0 {
            // Each iteration extracts one hit per vector, and retains the vectors with more hits.
            let count = std::mem::take(&mut len).min(MASKS_PER_PASS);
            for list_index in 0..count {
                let vector = usize::from(self.hit_vectors[list_index]) % MASKS_PER_PASS;
                let (hits, total) = (self.masks[vector], vector / VECTORS_PER_BATCH);
                let total_index =
                    first_index + total % TOTALS_PER_PASS + total / TOTALS_PER_PASS * 64;
                let part = first_parts[vector % VECTORS_PER_BATCH] + hits.trailing_zeros() as usize;
                self.hits[list_index] =
                    (total_index as u32, values[part] ^ values[first_total + total_index - part]);
                let remaining_hits = hits & hits.wrapping_sub(1);
                (self.masks[vector], self.hit_vectors[len % MASKS_PER_PASS]) =
                    (remaining_hits, vector as u16);
                len += usize::from(remaining_hits != 0);
            }
            // A separate loop prevents these stores from stalling the loads above.
            unreached.mark_reachable_values(simd, &self.hits[..count]);
        }
    }
}

simd_kernel! {
    fn filter_batch(
        simd,
        lister: &mut HitLister,
        batch: &[SplitBlock],
        tables: &FilterTables,
        first_index: usize,
    ) {
        with_depth!(tables.depth, DEPTH => {
            lister.compute_hit_masks::<_, DEPTH>(simd, batch, tables, first_index);
        });
    }
}

simd_kernel! {
    fn mark_hits(
        simd,
        lister: &mut HitLister,
        first_index: usize,
        source: BlockSource,
        first_parts: &[usize; VECTORS_PER_BATCH],
        unreached: &mut UnreachedValues,
    ) {
        lister.mark_listed_hits(simd, first_index, source, first_parts, unreached);
    }
}
