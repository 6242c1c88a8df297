//! Tuning constants for the dense engine. They affect speed, never values.
//!
//! In a two-element array, index 0 is for wide vectors (AVX-512) and index 1 for narrow vectors.

/// Number of totals per tile. Totals i and i + 64 are filtered together, to share vector loads.
pub const TILE_LEN: usize = 128;

/// Number of consecutive smaller parts per block. A value's witnesses are clustered, so short
/// scattered blocks reach more values early, while long blocks load faster.
pub const BLOCK_LEN: usize = 256;

/// Number of blocks per batch. A batch stays in L1 cache while all totals of a tile process it.
pub const BATCH_LEN: usize = 16;

/// Minimum total for tiling. Below it, marking every split with scalar code is faster.
pub const MIN_TILED_TOTAL: usize = 448;

/// Number of recent heaps sampled to estimate the size of a tile's values.
pub const SAMPLE_LEN: usize = 1024;

/// Table size from which marking and packing are faster than matrix products, whose cost is
/// proportional to the number of values.
pub const PRODUCT_VALUE_LIMIT: usize = 2048;

/// Number of splits processed by matrix products before filtering starts, per value in the table.
pub const PRODUCTS_PER_VALUE: f64 = 3.0;

/// Number of splits marked before filtering starts, per value in the table. Narrow vectors cannot
/// pack hits, so they mark until the hit rate is low.
pub const MARKS_PER_VALUE: [f64; 2] = [0.5, 5.0];

/// Number of sampled parts that narrow vectors mark instead, per value in the table.
pub const SAMPLED_PARTS_PER_VALUE: f64 = 4.0;

/// Sampled parts do not reduce the blocks to filter, so they are marked only if the tile has this
/// many times the blocks that would be marked otherwise.
pub const MIN_BLOCKS_PER_MARKED_BLOCK: f64 = 2.0;

/// Number of listed hits for each part that enters the sample.
pub const HITS_PER_SAMPLED_PART: usize = 32;

/// Filter layers per pending value in an average column. With too few layers, a heap's own value is
/// not in the filter and needs a separate search.
pub const LAYERS_PER_VALUE: [f64; 2] = [1.5, 0.8];
/// Additional filter layers, as a margin.
pub const EXTRA_LAYERS: [f64; 2] = [0.5, 1.1];

/// Length of a round, as a fraction of the blocks already processed. Longer rounds mark more
/// duplicates, and shorter rounds recompute the pending values more often.
pub const ROUND_GROWTH: [f64; 2] = [0.8, 0.35];

/// Expected hits per block below which listing is faster than packing.
pub const LISTING_HIT_THRESHOLD: f64 = 0.5;

/// Maximum number of witness searches per heap. Beyond it, marking all splits is faster.
pub const MAX_WITNESS_SEARCHES: usize = 64;

/// Minimum sequence length per thread. Below it, a tile costs less than dispatching it.
pub const MIN_HEAPS_PER_THREAD: usize = 1 << 13;
