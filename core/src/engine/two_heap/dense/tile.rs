//! Tiles: consecutive totals whose reachable values are precomputed from earlier heaps.
//!
//! The splits are processed in blocks sampled from the whole sequence. Some rounds filter only for
//! the lowest unreached values, and the tile retains their filter tables. An unreached value thus
//! needs a search only in the rounds whose filter excluded it, and in the parts outside all blocks.

use std::ops::Range;

use fearless_simd::Simd;
use num_integer::Integer;

use super::filter::FilterTables;
use super::sequence::SequenceView;
use super::tuning::{BLOCK_LEN, TILE_LEN};
use super::unreached::UnreachedValues;

#[derive(Default)]
pub struct TotalTile {
    /// The smallest total in the tile.
    pub first_total: usize,
    pub unreached: UnreachedValues,
    /// The first part of each block, in processing order.
    pub block_starts: Vec<usize>,
    /// Number of leading entries of `block_starts` that have been processed.
    pub done_count: usize,
    /// The parts in the blocks. If there are any, they include every smaller part from the first.
    pub block_parts: Range<usize>,
    pub rounds: FilterRounds,
    /// `unreached` has no information about values below this bound.
    min_tracked_value: usize,
}

/// The block range and filter tables of each round that filtered for a subset of the values.
#[derive(Default)]
pub struct FilterRounds {
    /// Entries at `len` and above are unused, and are retained to reuse their allocations.
    rounds: Vec<(Range<usize>, FilterTables)>,
    len: usize,
}

impl FilterRounds {
    /// Appends a round for `block_range`, and returns its tables for the caller to rebuild.
    pub fn push_round(&mut self, block_range: Range<usize>) -> &mut FilterTables {
        self.len += 1;
        self.rounds.resize_with(self.len.max(self.rounds.len()), Default::default);
        let round = &mut self.rounds[self.len - 1];
        round.0 = block_range;
        &mut round.1
    }
}

impl TotalTile {
    /// Resets the tile to `first_total`, with blocks for the splits into parts below
    /// `computed_len`.
    pub fn reset_tile(&mut self, first_total: usize, computed_len: usize, min_part: usize) {
        let start = (first_total + TILE_LEN)
            .saturating_sub(computed_len)
            .max(min_part)
            .next_multiple_of(64);
        let block_count =
            (first_total + TILE_LEN).div_ceil(2).saturating_sub(start).div_ceil(BLOCK_LEN);
        // The last block extends past half the total, where the complement must still be a legal
        // part.
        let end = start + block_count * BLOCK_LEN;
        let is_legal = end <= computed_len && end + min_part <= first_total;
        let block_count = if is_legal { block_count } else { 0 };
        (self.first_total, self.rounds.len, self.min_tracked_value) = (first_total, 0, 0);
        self.block_parts = start..start + block_count * BLOCK_LEN;
        // A golden-ratio stride gives a low-discrepancy order: every prefix is evenly distributed.
        let golden_step = (block_count as f64 * 0.618) as usize;
        let step = (golden_step..)
            .find(|step| step.gcd(&block_count) == 1)
            .expect("`block_count + 1` is coprime to `block_count`");
        // Each tile starts at another block, so that the sampled parts come from all blocks.
        let indices = (first_total / TILE_LEN..).take(block_count);
        self.block_starts.clear();
        self.block_starts
            .extend(indices.map(|index| start + index * step % block_count * BLOCK_LEN));
    }

    /// Stops tracking the value 0, which a split into equal parts in the last block may have
    /// marked.
    pub fn exclude_equal_parts(&mut self) {
        self.unreached.unmark_zero();
        self.min_tracked_value = 1;
    }

    /// Returns whether `total` has a split with `value` whose smaller part is legal and in no
    /// block.
    #[inline(always)]
    pub fn has_small_part_witness<S: Simd>(
        &self,
        simd: S,
        sequence: SequenceView,
        (total, value): (usize, usize),
        legal_parts: &Range<usize>,
    ) -> bool {
        let end = legal_parts.end.min(self.block_parts.clone().next().unwrap_or(total));
        for first_part in (legal_parts.start / 64 * 64..end).step_by(TILE_LEN) {
            if sequence.has_witness::<S, TILE_LEN>(simd, (total, value), first_part, legal_parts) {
                return true;
            }
        }
        false
    }

    /// Returns whether a block has a split of `total` with `value`, which must be unreached in the
    /// table of `total`. Skips the rounds whose filter contained `value`.
    #[inline(always)]
    pub fn has_unfiltered_witness<S: Simd>(
        &self,
        simd: S,
        sequence: SequenceView,
        (total, value): (usize, usize),
        legal_parts: &Range<usize>,
    ) -> bool {
        if !(self.min_tracked_value..self.unreached.value_count()).contains(&value) {
            return search_blocks(simd, sequence, (total, value), &self.block_starts, legal_parts);
        }
        for (block_range, tables) in &self.rounds.rounds[..self.rounds.len] {
            if !tables.contains_value(simd, total - self.first_total, value)
                && search_blocks(
                    simd,
                    sequence,
                    (total, value),
                    &self.block_starts[block_range.clone()],
                    legal_parts,
                )
            {
                return true;
            }
        }
        false
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let table_bytes: usize =
            self.rounds.rounds.iter().map(|round| round.1.count_allocated_bytes()).sum();
        self.unreached.count_allocated_bytes()
            + table_bytes
            + self.block_starts.capacity() * size_of::<usize>()
    }
}

#[inline(always)]
fn search_blocks<S: Simd>(
    simd: S,
    sequence: SequenceView,
    query: (usize, usize),
    block_starts: &[usize],
    legal_parts: &Range<usize>,
) -> bool {
    for &first_part in block_starts {
        if sequence.has_witness::<S, BLOCK_LEN>(simd, query, first_part, legal_parts) {
            return true;
        }
    }
    false
}
