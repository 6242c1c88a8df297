//! Unfiltered marking with one memory operation per split. It is efficient while most splits reach
//! new values.

use fearless_simd::Simd;

use super::block::BlockSource;
use super::sequence::SequenceView;
use super::tuning::{BLOCK_LEN, TILE_LEN};
use super::unreached::UnreachedValues;
use crate::engine::Isa;
use crate::engine::simd::{AlignedBuffer, simd_kernel};
use crate::engine::two_heap::marks::{
    LANE_COUNT, MARK_TABLE_LEN, MarkTable, MarkedPart, mark_parts,
};

#[derive(Default)]
pub struct SplitMarker {
    /// One byte per value, for one total at a time. Larger values map to the last byte, which the
    /// tables must exclude. Zero between totals, within the range of the tables.
    marks: AlignedBuffer<u8>,
    mark_table: MarkTable,
    parts: Vec<MarkedPart>,
}

impl SplitMarker {
    /// Allocates `marks` if necessary, and zeroes the range that `unreached` covers.
    pub fn reset_marks(&mut self, unreached: &UnreachedValues) {
        if self.marks.is_empty() {
            self.marks = AlignedBuffer::new(MARK_TABLE_LEN);
        }
        self.marks[..unreached.value_capacity()].fill(0);
    }

    /// Marks `values` as reachable for the total at `total_index`. The length must be a multiple of
    /// 16.
    #[inline(always)]
    pub fn mark_values<S: Simd>(
        &mut self,
        simd: S,
        values: &[u16],
        total_index: usize,
        unreached: &mut UnreachedValues,
    ) {
        let marks: &mut [u8; MARK_TABLE_LEN] =
            self.marks.first_chunk_mut().expect("`reset_marks` must allocate `marks` first");
        // One load per value would halve the store throughput.
        for &chunk in values.as_chunks::<16>().0 {
            for word in bytemuck::cast::<_, [u64; 4]>(chunk) {
                for shift in [0, 16, 32, 48] {
                    marks[usize::from((word >> shift) as u16)] = u8::MAX;
                }
            }
        }
        unreached.drain_marks(simd, total_index, marks);
    }

    /// Marks the value of every split in `source` as reachable. No heap value may exceed
    /// `max_value`.
    pub fn mark_blocks(
        &mut self,
        isa: Isa,
        (sequence, max_value): (SequenceView, u32),
        source: BlockSource,
        unreached: &mut UnreachedValues,
    ) {
        if (max_value as usize) < MARK_TABLE_LEN {
            let parts = source.first_parts.iter().flat_map(|&first| first..first + BLOCK_LEN);
            self.mark_splits(isa, sequence, (source.first_total, parts), unreached);
        } else {
            self.reset_marks(unreached);
            mark_large_values(isa, &mut self.marks, source, unreached);
        }
    }

    /// Marks the splits with `parts` of the tile at `first_total`. All values must fit in 16 bits.
    pub fn mark_splits(
        &mut self,
        isa: Isa,
        sequence: SequenceView,
        (first_total, parts): (usize, impl Iterator<Item = usize>),
        unreached: &mut UnreachedValues,
    ) {
        self.parts.clear();
        parts.for_each(|part| {
            self.parts.push(MarkedPart { size: part as u32, key: sequence.words[part] })
        });
        mark_tile(isa, self, sequence.words, first_total, unreached);
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.marks.count_allocated_bytes()
            + self.mark_table.count_allocated_bytes()
            + self.parts.capacity() * size_of::<MarkedPart>()
    }
}

simd_kernel! {
    fn mark_tile(
        simd,
        marker: &mut SplitMarker,
        sequence: &[u16],
        first_total: usize,
        unreached: &mut UnreachedValues,
    ) {
        let words = marker.mark_table.get_words_mut();
        for total_index in (0..TILE_LEN).step_by(LANE_COUNT) {
            words[..unreached.value_capacity()].fill(0);
            mark_parts(&marker.parts, sequence, first_total + total_index, words);
            unreached.mark_reachable_words(simd, total_index, words);
        }
    }
}

simd_kernel! {
    fn mark_large_values(
        simd,
        marks: &mut [u8],
        source: BlockSource,
        unreached: &mut UnreachedValues,
    ) {
        for total_index in 0..TILE_LEN {
            for &first_part in source.first_parts {
                let (parts, complements) = source.get_block_values(first_part);
                for (part, complement) in
                    parts.iter().zip(complements[..=BLOCK_LEN + total_index].iter().rev())
                {
                    marks[((part ^ complement) as usize).min(MARK_TABLE_LEN - 1)] = u8::MAX;
                }
            }
            unreached.drain_marks(simd, total_index, marks);
        }
    }
}
