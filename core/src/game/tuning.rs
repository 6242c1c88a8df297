//! Tuning constants that trade throughput against memory usage and pause latency.
//!
//! Only the constants that select between two theorems affect results. A window's *part limit* is
//! its `max_small_part`.

use std::time::Duration;

use crate::period::repeated_window::{GUY_SMITH_LIMIT, MIN_SMALL_PART_LIMIT};

/// Target duration of one engine batch. Longer batches amortize overhead but delay pauses.
pub const TARGET_BATCH_DURATION: Duration = Duration::from_millis(4);
/// Target duration for two-heap engines. A shorter batch of a slow game would truncate the sparse
/// engine's chunks, and drain the pipeline that keeps its threads busy.
pub const TARGET_BLOCK_BATCH_DURATION: Duration = Duration::from_millis(32);
/// Maximum heaps per batch, so that the values are still in cache for the statistics update.
pub const MAX_BATCH_SIZE: usize = 1 << 17;
/// Minimum heaps per batch for two-heap engines, which compute full blocks.
pub const MIN_BLOCK_BATCH_SIZE: usize = 512;

/// History length at the first proof search. Most subtraction games are proved by then.
pub const FIRST_PROOF_SEARCH_LEN: u64 = 64;
/// If the compute time since the last proof search exceeds its duration by this factor, search
/// after 1/8 growth instead of after doubling. This reduces the heaps computed beyond a proof.
pub const FREQUENT_SEARCH_RATIO: u32 = 16;

/// Below this history length, statistics are deferred to the summary, to count values only once.
pub const MIN_STATISTICS_LEN: u64 = 1 << 12;
/// Number of heaps by which the statistics lag the history. An equivalent game's range or proof can
/// end earlier by its shift and largest removal count, and the lag avoids a recount from heap 0.
pub const STATISTICS_LAG: u64 = 256;
/// Maximum length to which a proved game's period is expanded for its prefix hashes.
pub const MAX_EXTENDED_PREFIX_LEN: u64 = 1 << 22;
/// Memory budget per resident value: 4 bytes, plus 2 for packing or unpacking it.
pub const BYTES_PER_HEAP: usize = 6;

/// Minimum ratio of history length to state width for windowed storage. A lower ratio saves memory,
/// but each late rare heap then costs a full replay. The ratio also restricts the repeated-window
/// theorem, so it is part of the dataset format.
pub const MIN_HISTORY_TO_STATE_RATIO: u64 = 16;
/// Value limit for windowed storage. Larger values could exceed the range of the sparse engine, the
/// only one that supports replay.
pub const MAX_WINDOWED_VALUE: u32 = 1 << 13;
/// Maximum factor by which the part limit grows to cover an out-of-window witness, since later
/// heaps need similar witnesses. More distant witnesses are too infrequent to justify the memory.
pub const MAX_WINDOW_GROWTH: usize = 16;
/// Initial part limit per rare heap. Games with many rare heaps need large witness parts, and are
/// slow enough to hide the cost of a large window. Fast games benefit from a small window.
pub const PART_LIMIT_PER_RARE_HEAP: usize = 512;
/// Minimum ratio of history length to part limit, and of target length to history length, for
/// windowed storage. Below it, in-memory storage is as cheap and resolves every heap directly.
pub const MIN_HISTORY_TO_WINDOW_RATIO: usize = 4;
/// Heaps between two slides of a large window. Each slide moves `max_small_part` values.
pub const LARGE_WINDOW_SLIDE_LEN: usize = 1 << 20;
/// Number of out-of-window rare heaps from which in-memory storage is faster than packed storage.
pub const OUT_OF_WINDOW_THRESHOLD: usize = 64;
/// Maximum rare heap count for packed storage. Above it, each new rare heap is too expensive.
pub const MAX_RARE_HEAPS: u64 = 1 << 16;

/// Heaps per replay batch, which takes a few milliseconds with thousands of rare heaps.
pub const REPLAY_BATCH_SIZE: usize = 1 << 15;
/// Maximum sampled snapshots. More snapshots shorten replays but enlarge checkpoints.
pub const MAX_SNAPSHOTS: usize = 64;
/// Approximate total number of values in the snapshots, which limits their count for wide states.
pub const SNAPSHOT_VALUE_BUDGET: usize = 1 << 20;
/// Maximum pinned snapshots: enough for two replays and a summary.
pub const MAX_PINNED_SNAPSHOTS: usize = 4;
/// A cycle search runs each time the history grows by `len / CYCLE_SEARCH_GROWTH_DIVISOR`. About
/// that many heaps are computed beyond a proof, and twice as many are replayed for the pre-period.
pub const CYCLE_SEARCH_GROWTH_DIVISOR: u64 = 32;
/// Minimum interval between cycle searches, in hash spacings. Each search costs one spacing.
pub const MIN_SPACINGS_PER_SEARCH: u64 = 128;

/// Parameters that tests reduce, so that short games exercise the code paths of long games.
#[derive(Clone, Copy, Debug)]
pub struct TuningParameters {
    /// Minimum and maximum initial part limit. A window at the minimum fits in cache.
    pub part_limit_range: [usize; 2],
    /// Minimum heap spacing of state hashes. Hashing a state costs about as much as counting it.
    pub min_hash_spacing: u64,
    /// Maximum stored state hashes. More hashes shorten cycle searches but enlarge checkpoints.
    pub max_hashes: usize,
    /// Smaller parts per block of a full split scan. Each block starts a replay.
    pub parts_per_step: u64,
    /// Time limit for completing a pending proof while summarizing a paused game.
    pub max_summary_duration: Duration,
    /// A summary skips a pending proof that needs more than this many heaps recomputed.
    pub max_summary_heaps: u64,
    /// Values per checkpoint segment. Each save rewrites up to this many, and longer segments mean
    /// fewer files.
    pub segment_len: u64,
    /// Largest last heap of a Guy–Smith proof that is preferred to a repeated-window proof.
    pub guy_smith_limit: u64,
    /// Minimum parameter A of a repeated-window certificate.
    pub min_certificate_part_limit: u64,
}

pub const DEFAULT_TUNING: TuningParameters = TuningParameters {
    part_limit_range: [1 << 17, 1 << 20],
    min_hash_spacing: 1 << 14,
    max_hashes: 1 << 13,
    parts_per_step: 1 << 17,
    max_summary_duration: Duration::from_secs(1),
    max_summary_heaps: 1 << 26,
    segment_len: 1 << 24,
    guy_smith_limit: GUY_SMITH_LIMIT,
    min_certificate_part_limit: MIN_SMALL_PART_LIMIT,
};
