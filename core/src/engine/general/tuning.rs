//! Tuning constants of the general engines. They affect performance, never a computed value.

/// Minimum number of consecutive takes handled as a sliding window. A window costs about as much
/// as this many individual takes.
pub const MIN_WINDOW_LEN: usize = 12;

/// Number of heaps per block for distant takes. Smaller takes are marked separately for each heap.
pub const TAKE_BLOCK_LEN: usize = 256;

/// Minimum number of listed takes for block processing. Below it, marking every take is faster.
pub const MIN_BLOCK_TAKES: usize = 32;

/// Exclusive value limit for gathering, which makes one pass per 64 values. Above it, marking is
/// faster.
pub const GATHER_VALUE_LIMIT: u32 = 1024;

/// Number of takes gathered per batch, chosen so that their values stay in the L1 cache.
pub const TAKES_PER_PASS: usize = 32;

/// Takes are partitioned by residue once their count exceeds this factor times `sqrt(heap)`.
/// Sparser sets rarely cover a block early, so gathering is faster for them.
pub const RESIDUE_TAKES_PER_ROOT: usize = 4;

/// Maximum modulus for partitioning takes by residue.
pub const MAX_MODULUS: usize = 48;

/// Maximum number of heaps listed per value and residue. Longer lists are too slow to shift by.
pub const MAX_RESIDUE_LIST_LEN: usize = 1 << 14;

/// If at least 75% of these amounts are irregular takes, the excluded amounts are listed instead.
pub const COMPLEMENT_SAMPLE_RANGE: std::ops::Range<u64> = 10_000..10_060;

/// With at most this many anchors, or very sparse ones, all splits are marked and none is searched.
pub const MAX_ALWAYS_MARKED_ANCHORS: usize = 24;

/// Number of part sizes that the SIMD search scans in the time needed to test one listed split.
pub const SIZES_PER_LISTED_PAIR: usize = 32;

/// Fixed cost of starting a witness search, in units of one marked split.
pub const SEARCH_STARTUP_COST: usize = 48;
/// Number of part sizes that the SIMD search scans in the time needed to mark one split.
pub const SIZES_PER_MARK: usize = 16;

/// Number of heaps between comparisons of marking cost and search cost. With a shorter interval,
/// the many cheap heaps of a game would outweigh its few expensive ones.
pub const REBALANCE_INTERVAL: usize = 12;

/// Range pruning is enabled while the heap count is below this multiple of the maximum value. If
/// values grow more slowly, pruning excludes nothing and adds 50% to the search cost.
pub const MAX_HEAPS_PER_VALUE_FOR_PRUNING: usize = 16;

/// Minimum anchor range length for pruning. In shorter ranges most searches find a witness.
pub const MIN_PRUNED_RANGE_LEN: usize = 1024;

/// Number of splits of a repeating digit that are tested together for a possibly new value.
pub const PAIRS_PER_BATCH: usize = 64;

/// Number of totals per tile. A larger tile amortizes the column lookup over more vectors, but
/// parts smaller than `TILE` are processed one word at a time.
pub const TILE: usize = 32;

/// Number of parts applied between two checks for a full tile.
pub const PARTS_PER_FULL_CHECK: usize = 8;

/// Number of words near the requested word whose parts are tried first. Such parts fill a tile
/// quickly, but are wasted work if the tile cannot be filled.
pub const LIKELY_WORDS: usize = 32;
/// Number of parts tried first from each of those `LIKELY_WORDS` words.
pub const LIKELY_PARTS: usize = 256;

/// Minimum heap count per thread. Below it, a tile is too small to be worth parallelizing.
pub const HEAPS_PER_THREAD: usize = 1 << 12;

/// Each rebuild of the distinct-parts table extends its horizon by `total` divided by this value.
/// At cubic cost, 25% growth balances rebuild time against computing unneeded totals.
pub const DISTINCT_GROWTH_DIVISOR: usize = 4;

/// Maximum heap for splits into three or more distinct heaps. A rebuild at this size takes seconds.
pub const DISTINCT_HEAP_LIMIT: u64 = 20_000;
