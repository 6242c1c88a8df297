//! Tile filling: selects and runs a filter strategy for each round of blocks.
//!
//! The first few splits reach most values, and later splits reach new values at a decreasing rate.
//! Blocks are therefore processed in rounds of increasing length, each with the strategy that suits
//! the number of pending values: [matrix products](product) or [marking](super::mark) first, then
//! [packed hits](super::pack), and finally [listed hits](super::list).

use super::block::{BlockSource, SplitBlock};
use super::filter::{FILTER_DEPTHS, FilterTables};
use super::list::HitLister;
use super::mark::SplitMarker;
use super::pack::{self, HitPacker, MAX_PACKED_LAYERS, PACKED_VALUE_LIMIT};
use super::pending::PendingValues;
use super::product::{self, PRODUCT_ENCODING_LIMIT};
use super::sequence::{SequenceView, compute_table_width};
use super::tile::TotalTile;
use super::tuning::{
    BATCH_LEN, BLOCK_LEN, EXTRA_LAYERS, LAYERS_PER_VALUE, LISTING_HIT_THRESHOLD, MARKS_PER_VALUE,
    MIN_BLOCKS_PER_MARKED_BLOCK, PRODUCT_VALUE_LIMIT, PRODUCTS_PER_VALUE, ROUND_GROWTH, SAMPLE_LEN,
    SAMPLED_PARTS_PER_VALUE,
};
use super::unreached::UnreachedValues;
use crate::engine::Isa;
use crate::engine::simd::simd_kernel;
use crate::engine::two_heap::marks::MARK_TABLE_LEN;

/// The read-only inputs for filling a tile.
#[derive(Clone, Copy)]
pub struct FillContext<'a> {
    pub isa: Isa,
    pub sequence: SequenceView<'a>,
    pub max_value: u32,
    /// Distance from each total of a heap to its largest total, ascending.
    pub total_offsets: &'a [usize],
}

/// The algorithm that a round uses to filter its splits.
#[derive(Clone, Copy)]
enum FilterStrategy {
    MarkAll,
    PackPending,
    Layered { depth: usize, hit_handling: HitHandling },
}

#[derive(Clone, Copy, PartialEq)]
enum HitHandling {
    Packed,
    Listed,
}

/// Per-thread scratch buffers for filling tiles.
pub struct TileFiller {
    batch: Vec<SplitBlock>,
    pending: PendingValues,
    marker: SplitMarker,
    packer: HitPacker,
    lister: Box<HitLister>,
}

impl TileFiller {
    pub fn new() -> Self {
        Self {
            batch: Vec::with_capacity(BATCH_LEN),
            pending: PendingValues::default(),
            marker: SplitMarker::default(),
            packer: HitPacker::new(),
            lister: HitLister::new(),
        }
    }

    /// Marks the values of the splits in the blocks of `tile` as reachable.
    pub fn fill_tile(&mut self, context: FillContext, tile: &mut TotalTile) {
        let isa = context.isa;
        let (width, estimate) = (
            compute_table_width(isa.is_wide()),
            ValueEstimate::from_values(context.sequence.values),
        );
        tile.unreached.reset(width, estimate.upper_bound);
        let mut seen_count = self.run_first_round(context, estimate.upper_bound, tile);
        let typical_row_count = (estimate.percentile_90 / width + 1).min(tile.unreached.row_count);
        while tile.done_count < tile.block_starts.len() {
            self.pending.recompute_tables(isa, &tile.unreached, context.total_offsets);
            let pending_per_column = self.pending.estimate_per_column(isa, typical_row_count);
            let strategy = FilterStrategy::select_for_round(
                context,
                &tile.unreached,
                pending_per_column,
                seen_count,
            );
            let block_count = select_round_len(isa, tile, seen_count);
            self.run_round(context, strategy, block_count, tile);
            seen_count += block_count;
        }
    }

    /// Processes the first blocks, when all values up to `upper_bound` are unreached, and returns
    /// the number of blocks that would leave as few values pending.
    fn run_first_round(
        &mut self,
        context: FillContext,
        upper_bound: usize,
        tile: &mut TotalTile,
    ) -> usize {
        let (isa, values, max_count) =
            (context.isa, context.sequence.values, tile.block_starts.len());
        let block_count_for = |splits_per_value: f64| {
            ((upper_bound as f64 * splits_per_value / BLOCK_LEN as f64).ceil() as usize)
                .min(max_count)
        };
        tile.done_count = 0;
        if isa.is_wide()
            && context.max_value < PRODUCT_ENCODING_LIMIT
            && upper_bound < PRODUCT_VALUE_LIMIT
        {
            // Products can miss a value, so they use the blocks that the last round filters again.
            let block_count = block_count_for(PRODUCTS_PER_VALUE);
            let first_parts = &tile.block_starts[max_count - block_count..];
            let last_blocks = BlockSource { values, first_total: tile.first_total, first_parts };
            product::mark_by_products(isa, last_blocks, &mut self.batch, &mut tile.unreached);
            return block_count;
        }
        let block_count = block_count_for(MARKS_PER_VALUE[usize::from(!isa.is_wide())]);
        // Only listed hits are sampled, and wide vectors pack most of theirs.
        if !isa.is_wide()
            && (context.max_value as usize) < MARK_TABLE_LEN
            && (MIN_BLOCKS_PER_MARKED_BLOCK * block_count as f64) < max_count as f64
        {
            let part_count = (SAMPLED_PARTS_PER_VALUE * upper_bound as f64) as usize;
            let parts = self.lister.sample.select_parts(part_count, tile.block_parts.clone());
            let splits = (tile.first_total, parts);
            self.marker.mark_splits(isa, context.sequence, splits, &mut tile.unreached);
            return block_count;
        }
        self.run_round(context, FilterStrategy::MarkAll, block_count, tile);
        block_count
    }

    /// Processes the next `block_count` blocks of `tile`. Unless `strategy` is `MarkAll`, `pending`
    /// must be up to date.
    fn run_round(
        &mut self,
        context: FillContext,
        strategy: FilterStrategy,
        block_count: usize,
        tile: &mut TotalTile,
    ) {
        let (isa, block_range) = (context.isa, tile.done_count..tile.done_count + block_count);
        let blocks = BlockSource {
            values: context.sequence.values,
            first_total: tile.first_total,
            first_parts: &tile.block_starts[block_range.clone()],
        };
        tile.done_count = block_range.end;
        let unreached = &mut tile.unreached;
        match strategy {
            FilterStrategy::MarkAll => self.marker.mark_blocks(
                isa,
                (context.sequence, context.max_value),
                blocks,
                unreached,
            ),
            FilterStrategy::PackPending => self.run_packed_round(context, blocks, unreached),
            FilterStrategy::Layered { depth, hit_handling } => {
                let tables =
                    tile.rounds.push_round(block_range).rebuild_tables(isa, &self.pending, depth);
                self.run_layered_round(context, blocks, tables, hit_handling, unreached);
            }
        }
    }

    fn run_packed_round(
        &mut self,
        context: FillContext,
        blocks: BlockSource,
        unreached: &mut UnreachedValues,
    ) {
        self.marker.reset_marks(unreached);
        for blocks in blocks.iter_batches() {
            copy_batch(context.isa, context.sequence, blocks, &mut self.batch);
            pack::mark_pending_splits(
                context.isa,
                &mut self.packer,
                &self.batch,
                &self.pending,
                &mut self.marker,
                unreached,
            );
        }
    }

    fn run_layered_round(
        &mut self,
        context: FillContext,
        blocks: BlockSource,
        tables: &FilterTables,
        hit_handling: HitHandling,
        unreached: &mut UnreachedValues,
    ) {
        let Self { batch, packer, lister, .. } = self;
        for blocks in blocks.iter_batches() {
            copy_batch(context.isa, context.sequence, blocks, batch);
            match hit_handling {
                HitHandling::Packed => pack::record_filter_hits(context.isa, packer, batch, tables),
                HitHandling::Listed => {
                    lister.process_batch(context.isa, batch, blocks, tables, unreached)
                }
            }
        }
        if hit_handling == HitHandling::Packed {
            pack::flush_filter_hits(context.isa, packer, tables, unreached);
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let fixed_bytes =
            BATCH_LEN * size_of::<SplitBlock>() + HitPacker::MEMORY_USAGE + size_of::<HitLister>();
        fixed_bytes
            + self.lister.sample.count_allocated_bytes()
            + self.pending.count_allocated_bytes()
            + self.marker.count_allocated_bytes()
    }
}

/// Returns the number of blocks in the round after `seen_count` blocks.
fn select_round_len(isa: Isa, tile: &TotalTile, seen_count: usize) -> usize {
    let round_len = (seen_count as f64 * ROUND_GROWTH[usize::from(!isa.is_wide())]).ceil() as usize;
    // Blocks already seen by matrix products have few hits left, so they join the last round.
    let is_last = seen_count + round_len + round_len / 2 >= tile.block_starts.len();
    if is_last { tile.block_starts.len() - tile.done_count } else { round_len }
}

impl FilterStrategy {
    /// Selects the strategy for the round after `seen_count` blocks, given `pending_per_column`.
    fn select_for_round(
        context: FillContext,
        unreached: &UnreachedValues,
        pending_per_column: f64,
        seen_count: usize,
    ) -> Self {
        let isa_index = usize::from(!context.isa.is_wide());
        let min_depth = pending_per_column * LAYERS_PER_VALUE[isa_index] + EXTRA_LAYERS[isa_index];
        let depth = FILTER_DEPTHS.into_iter().find(|&depth| depth as f64 >= min_depth);
        // Row 255 pads the filter tables, so packing requires that `unreached` excludes that row.
        let can_pack = context.isa.is_wide()
            && context.max_value < PACKED_VALUE_LIMIT
            && unreached.page_count() < 32;
        if !can_pack {
            return depth.map_or(Self::MarkAll, |depth| Self::Layered {
                depth,
                hit_handling: HitHandling::Listed,
            });
        }
        // The pending count is roughly proportional to 1 / `seen_count`, which gives the hit rate.
        let hits_per_block =
            pending_per_column * compute_table_width(true) as f64 / seen_count as f64;
        match depth {
            Some(depth @ ..=MAX_PACKED_LAYERS) if hits_per_block >= LISTING_HIT_THRESHOLD => {
                Self::Layered { depth, hit_handling: HitHandling::Packed }
            }
            // The cost of packing grows with the page count, so the threshold for listing does too.
            Some(depth)
                if hits_per_block
                    < LISTING_HIT_THRESHOLD * unreached.page_count().div_ceil(2) as f64 =>
            {
                Self::Layered { depth, hit_handling: HitHandling::Listed }
            }
            _ => Self::PackPending,
        }
    }
}

simd_kernel! {
    fn copy_batch(_simd, sequence: SequenceView, blocks: BlockSource, batch: &mut Vec<SplitBlock>) {
        batch.clear();
        for &part in blocks.first_parts {
            batch.push(sequence.copy_block(blocks.first_total, part));
        }
    }
}

/// Estimated size of the next values, based on the most recent values.
struct ValueEstimate {
    /// Estimated 90th percentile.
    percentile_90: usize,
    /// Estimated maximum, including a margin.
    upper_bound: usize,
}

impl ValueEstimate {
    fn from_values(values: &[u32]) -> Self {
        const PERCENTILE_SAMPLE_LEN: usize = 64;
        let recent_values = &values[values.len().saturating_sub(SAMPLE_LEN)..];
        let upper_bound = recent_values.iter().copied().max().unwrap_or(0) as usize;
        let mut sample = [0; PERCENTILE_SAMPLE_LEN];
        sample.iter_mut().zip(recent_values.iter().rev()).for_each(|(slot, &value)| *slot = value);
        let percentile_90 = *sample.select_nth_unstable(PERCENTILE_SAMPLE_LEN * 9 / 10).1 as usize;
        Self { percentile_90, upper_bound: upper_bound + upper_bound / 32 + 1 }
    }
}
