//! The dense engine: examines the splits of every heap, 64 per vector, in O(n) time for heap n.
//!
//! A *total* is the number of counters that a move leaves to be split. All splitting moves share
//! the reachable values of a total. Totals are processed in [tiles](tile). A split whose smaller
//! part is at least `TILE_LEN` reads only heaps before the tile, so such splits can be processed in
//! any order and on any thread. A sequential pass then tests, for each heap, the few values that
//! are unreached by all of its totals.

mod block;
mod fill;
mod filter;
mod list;
mod mark;
mod pack;
mod pending;
mod product;
mod sample;
mod sequence;
#[cfg(test)]
mod tests;
mod tile;
mod tuning;
mod unreached;

use std::collections::VecDeque;
use std::ops::Range;

use fearless_simd::Simd;
use rayon::prelude::*;

use super::moves::TwoHeapMoves;
use crate::engine::general::MarkSet;
use crate::engine::simd::{is_wide, iter_set_bits, simd_kernel};
use crate::engine::{Engine, Isa};
use fill::{FillContext, TileFiller};
use sequence::{SequenceBuffer, SequenceView, compute_table_width};
use tile::TotalTile;
use tuning::{MAX_WITNESS_SEARCHES, MIN_HEAPS_PER_THREAD, MIN_TILED_TOTAL, TILE_LEN};

pub struct DenseEngine {
    moves: TwoHeapMoves,
    isa: Isa,
    thread_count: usize,
    /// Maximum of the first `scanned_len` values.
    max_value: u32,
    scanned_len: usize,
    /// Option values of the current heap.
    marks: MarkSet,
    encoded: SequenceBuffer,
    /// Distance from each total of a heap to its largest total, or `[0]` if they span over a tile.
    total_offsets: Vec<usize>,
    /// Consecutive tiles, starting with the tile that contains the current heap's smallest total.
    tiles: VecDeque<TotalTile>,
    tile_pool: Vec<TotalTile>,
    fillers: Vec<TileFiller>,
}

impl DenseEngine {
    pub fn new(moves: TwoHeapMoves, isa: Isa) -> Self {
        let (min_removal, max_removal) = moves.compute_split_removal_range().into_inner();
        Self {
            total_offsets: if max_removal - min_removal < TILE_LEN {
                moves.list_total_offsets()
            } else {
                vec![0]
            },
            moves,
            isa,
            thread_count: 1,
            max_value: 0,
            scanned_len: 0,
            marks: MarkSet::default(),
            encoded: SequenceBuffer::new(isa.is_wide()),
            tiles: VecDeque::new(),
            tile_pool: Vec::new(),
            fillers: Vec::new(),
        }
    }

    /// Resets `marks` for the next heap, and marks its options that leave at most one heap.
    #[inline(always)]
    fn mark_take_options(&mut self, values: &[u32]) {
        self.update_max_value(values);
        self.marks.reset(self.max_value);
        self.moves.for_each_take_option(values, values.len(), &mut self.marks.create_marker());
    }

    #[inline(always)]
    fn update_max_value(&mut self, values: &[u32]) {
        self.max_value =
            values[self.scanned_len..].iter().fold(self.max_value, |max, &value| max.max(value));
        self.scanned_len = values.len();
    }

    /// Computes the next value by marking every split with scalar code.
    fn compute_scalar_mex(&mut self, values: &[u32]) -> u32 {
        self.mark_take_options(values);
        for split in &self.moves.splits {
            let parts = self.moves.compute_small_part_range(split, values.len());
            if !parts.is_empty() {
                let (total, mut mark) =
                    (values.len() - split.removal_count, self.marks.create_marker());
                let complements = &values[total + 1 - parts.end..=total - parts.start];
                values[parts].iter().zip(complements.iter().rev()).for_each(|(a, b)| mark(a ^ b));
            }
        }
        (0..).find(|&value| !self.marks.contains(value)).expect("the mex of a finite set exists")
    }

    /// Fills the tiles for the next heap's totals. Returns the end of the heap range that they
    /// cover.
    fn prepare_tiles(&mut self, values: &[u32]) -> usize {
        let (min_removal, max_removal) = self.moves.compute_split_removal_range().into_inner();
        let totals = values.len().saturating_sub(max_removal)..values.len() - min_removal + 1;
        while let Some(tile) =
            self.tiles.pop_front_if(|tile| tile.first_total + TILE_LEN <= totals.start)
        {
            self.tile_pool.push(tile);
        }
        loop {
            let next_total =
                self.tiles.back().map_or(totals.start, |tile| tile.first_total + TILE_LEN);
            if next_total >= totals.end {
                return next_total + min_removal;
            }
            self.add_tiles(values, next_total);
        }
    }

    /// Fills one tile per thread, starting at `first_total`.
    fn add_tiles(&mut self, values: &[u32], first_total: usize) {
        let tile_count = self.thread_count.min(values.len() / MIN_HEAPS_PER_THREAD).max(1);
        self.fillers.resize_with(tile_count.max(self.fillers.len()), TileFiller::new);
        let mut tiles: Vec<_> =
            (0..tile_count).map(|_| self.tile_pool.pop().unwrap_or_default()).collect();
        for (index, tile) in tiles.iter_mut().enumerate() {
            tile.reset_tile(first_total + index * TILE_LEN, values.len(), self.moves.min_part);
        }
        self.update_max_value(values);
        self.encoded.reserve(values.len() + tile_count * TILE_LEN);
        let context = FillContext {
            isa: self.isa,
            sequence: self.encoded.sync_values(values),
            max_value: self.max_value,
            total_offsets: &self.total_offsets,
        };
        if let [tile] = &mut tiles[..] {
            self.fillers[0].fill_tile(context, tile);
        } else {
            let jobs = tiles.par_iter_mut().zip(&mut self.fillers);
            jobs.for_each(|(tile, filler)| filler.fill_tile(context, tile));
        }
        if !self.moves.splits.iter().all(|split| split.allows_equal_parts) {
            tiles.iter_mut().for_each(TotalTile::exclude_equal_parts);
        }
        self.tiles.extend(tiles);
    }
}

simd_kernel! {
    /// Appends to `values` until its length is `len`. The tiles for those heaps must be filled.
    fn append_values(simd, engine: &mut DenseEngine, values: &mut Vec<u32>, len: usize) {
        let tiles = std::mem::take(&mut engine.tiles);
        let mut totals = Vec::with_capacity(engine.moves.splits.len());
        for heap in values.len()..len {
            engine.mark_take_options(values);
            totals.clear();
            for split in &engine.moves.splits {
                let legal_parts = engine.moves.compute_small_part_range(split, heap);
                if !legal_parts.is_empty() {
                    let total = heap - split.removal_count;
                    let tile = &tiles[(total - tiles[0].first_total) / TILE_LEN];
                    totals.push(SplitTotal { total, legal_parts, tile });
                }
            }
            let value = find_mex(simd, engine.encoded.sync_values(values), &totals, &engine.marks);
            let value = value.unwrap_or_else(|| engine.compute_scalar_mex(values));
            values.push(value);
        }
        engine.tiles = tiles;
    }
}

/// The total that one splitting move leaves, with the tile that contains it.
struct SplitTotal<'a> {
    total: usize,
    /// Legal sizes of the smaller part.
    legal_parts: Range<usize>,
    tile: &'a TotalTile,
}

/// Returns the smallest value that is neither in `marks` nor produced by a split of `totals`.
/// Returns `None` after `MAX_WITNESS_SEARCHES` searches have found a witness.
#[inline(always)]
fn find_mex<S: Simd>(
    simd: S,
    sequence: SequenceView,
    totals: &[SplitTotal],
    marks: &MarkSet,
) -> Option<u32> {
    let (width, mut search_count) = (compute_table_width(is_wide(simd)), 0);
    for page in 0.. {
        let mut intersection = [u8::MAX; _];
        for SplitTotal { total, tile, .. } in totals {
            tile.unreached.intersect_page(simd, total - tile.first_total, page, &mut intersection);
        }
        if intersection[..width].iter().fold(0, |union, byte| union | byte) == 0 {
            continue;
        }
        for word in 0..width / 8 {
            for bit_index in iter_set_bits(unreached::extract_word(simd, &intersection, word)) {
                let value = 8 * width * page + 64 * word + bit_index;
                if marks.contains(value as u32) {
                    continue;
                }
                if !has_witness(simd, sequence, totals, value) {
                    return Some(value as u32);
                }
                search_count += 1;
                if search_count == MAX_WITNESS_SEARCHES {
                    return None;
                }
            }
        }
    }
    unreachable!("a heap has finitely many options")
}

/// Returns whether a split of one of `totals` produces `value`, which is unreached in their tables.
#[inline(always)]
fn has_witness<S: Simd>(
    simd: S,
    sequence: SequenceView,
    totals: &[SplitTotal],
    value: usize,
) -> bool {
    for SplitTotal { total, legal_parts, tile } in totals {
        if tile.has_small_part_witness(simd, sequence, (*total, value), legal_parts) {
            return true;
        }
    }
    for SplitTotal { total, legal_parts, tile } in totals {
        if tile.has_unfiltered_witness(simd, sequence, (*total, value), legal_parts) {
            return true;
        }
    }
    false
}

impl Engine for DenseEngine {
    fn extend(&mut self, values: &mut Vec<u32>, len: usize) {
        let min_total = MIN_TILED_TOTAL + 2 * self.moves.min_part;
        let first_tiled_heap =
            self.moves.min_split_heap.max(self.moves.splits[0].removal_count + min_total);
        while values.len() < len.min(first_tiled_heap) {
            let value = self.compute_scalar_mex(values);
            values.push(value);
        }
        while values.len() < len {
            let covered_len = self.prepare_tiles(values);
            append_values(self.isa, self, values, covered_len.min(len));
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        let tile_bytes: usize =
            self.tiles.iter().chain(&self.tile_pool).map(TotalTile::count_allocated_bytes).sum();
        let filler_bytes: usize = self.fillers.iter().map(TileFiller::count_allocated_bytes).sum();
        self.encoded.count_allocated_bytes()
            + self.marks.count_allocated_bytes()
            + tile_bytes
            + filler_bytes
    }

    fn set_thread_count(&mut self, thread_count: usize) {
        self.thread_count = thread_count.max(1);
    }
}
