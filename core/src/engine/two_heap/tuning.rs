//! Tuning constants for the sparse engine and engine selection. They affect speed, never values.

use std::time::Duration;

use crate::engine::Isa;
use crate::period::repeated_window::MIN_SMALL_PART_LIMIT;

/// Maximum number of candidates computed before a witness check: eight 512-bit vectors, minus the
/// 64-bit word that a tap's shift invalidates.
pub const MAX_CHUNK_LEN: usize = 4032;

/// Returns the maximum chunk length whose bit vectors fit in the registers of `isa`.
pub fn compute_max_chunk_len(isa: Isa) -> usize {
    compute_min_distant_heap(isa) / 2 - 64
}

/// Returns the minimum size of a distant rare heap. Its lag reads neither the current nor the
/// previous chunk, so another thread can apply it concurrently.
pub fn compute_min_distant_heap(isa: Isa) -> usize {
    if isa.is_wide() { 2 * (MAX_CHUNK_LEN + 64) } else { MAX_CHUNK_LEN + 64 }
}

/// Returns the number of groups of codes whose option bits fit in the registers of `isa`.
pub fn compute_groups_per_pass(isa: Isa) -> usize {
    if isa.is_wide() { 8 } else { 5 }
}

/// Maximum number of recent heaps whose codes are cached, at two bytes each. A larger rare heap
/// recomputes codes from the values, which costs about three times as much.
pub const MAX_CACHED_HEAPS: usize = 1 << 21;

/// Maximum size of a `LagSet` that uses lookups or marks. With lookups, the codes read for one block
/// stay in L1 cache for the next. With marks, each set pays for draining the table.
pub const MAX_LAGS_PER_SET: [usize; 2] = [256, 2048];

/// Maximum number of 64-code words per heap for which `BlockResolver` uses its table.
pub const MAX_TABLE_WORDS: usize = 4;

/// Exclusive upper bound on the distance between two lags that are factored as a pair.
pub const PAIR_DISTANCE_LIMIT: usize = 512;
/// Maximum number of distance patterns that factoring creates.
pub const MAX_PATTERNS: usize = 16;

/// Cost of adding a lag set's options at one more distance, in lags that use lookups or marks.
pub const LAGS_PER_DISTANCE: [usize; 2] = [3, 12];

/// Number of heaps computed before lags are factored. Factoring takes about a millisecond.
pub const MIN_HEAPS_TO_FACTOR: usize = 1 << 15;

/// Minimum single-threaded chunk time that justifies the cost of waking a second thread.
pub const MIN_PARALLEL_CHUNK_TIME: Duration = Duration::from_micros(40);

/// Maximum time that a thread spin-waits for the other threads to finish a chunk.
pub const SPIN_TIMEOUT: Duration = Duration::from_micros(300);

/// Maximum number of threads per chunk. The sequential candidate search cannot keep more busy.
pub const MAX_THREADS: usize = 8;

/// Number of targets per job. Smaller jobs balance the load better but need more lock operations.
pub const TARGETS_PER_JOB: usize = 4;

/// The searched group count is retuned if more than one heap in this many uses the scalar fallback.
pub const MIN_HEAPS_PER_FALLBACK: usize = 32;

/// Number of recent heaps sampled to estimate value frequencies and the groups in use.
pub const SAMPLE_LEN: usize = 4096;

/// A new searched group count must reduce the estimated cost to this fraction, since it rebuilds
/// the tables.
pub const MAX_RETUNED_COST: f64 = 0.97;

/// Maximum expected nanoseconds of part lags between two tunings. It bounds the cost of trying taps.
pub const MAX_TUNING_NANOSECONDS: f64 = 1e8;

/// Maximum number of heaps between two tunings.
pub const MAX_TUNING_INTERVAL: usize = 1 << 20;

/// Maximum part size of a tap. Must not exceed 2^16, the minimum `max_small_part` of a
/// repeated-window proof. A larger limit gives better taps but a larger cache footprint.
pub const MAX_TAP_PART: usize = 1 << 14;

/// A part lag is at most this size, or that of the last rare heap. A repeated-window proof allows
/// parts up to both, so the lags never enlarge its `max_small_part`.
pub const MIN_LAG_PART_LIMIT: usize = MIN_SMALL_PART_LIMIT as usize;

/// Number of totals per job of part lags. The jobs of a chunk overlap by the span of a heap's totals.
pub const TOTALS_PER_JOB: usize = 256;

/// Minimum number of totals that part lags check at once. It must exceed the span of a heap's totals.
pub const MIN_CHUNK_TOTALS: usize = 128;

/// Number of random parts that a list of part lags starts with, per code and splitting move.
pub const INITIAL_PARTS_PER_CODE: f64 = 3.0;

/// Maximum size of those parts. Small parts have more diverse values, and so fewer equal splits.
pub const MAX_INITIAL_PART: usize = 1 << 13;

/// Parts are added while the scans cost more than this fraction of the part lags. The scans decrease
/// exponentially with the number of parts, and this ratio minimizes the sum.
pub const SCAN_TO_LAG_RATIO: f64 = 0.4;

/// Excess cost of scans that adds one part, in applications of one lag to one heap.
pub const SCAN_DEBT_PER_PART: f64 = 1000.0;

/// Number of heaps whose unused share of scans offsets later scans, so that noise adds no parts.
pub const MAX_SCAN_CREDIT_HEAPS: f64 = 4096.0;

/// The oldest parts are removed, as this fraction of the list, each time the number of checked heaps
/// has grown by the same fraction. The values drift, so without that the list would only grow.
pub const EXPIRY_DIVISOR: usize = 6;

/// Minimum number of heaps between two removals of parts.
pub const MIN_EXPIRY_HEAPS: usize = 1 << 14;

/// Maximum growth of the list of parts per chunk, as a fraction of its length.
pub const PART_GROWTH: f64 = 0.25;

/// Number of checked heaps after which all taps are selected again, since the first were selected
/// from fewer parts and from the frequencies of a short sequence.
pub const TAP_RESELECTION_HEAPS: usize = 1 << 23;

/// Number of heaps for which applying a tap costs as much as selecting it. Shorter sequences use
/// fewer taps and more scans.
pub const TAP_BREAK_EVEN_HEAPS: f64 = 1.5e5;

/// A tap is applied while the unwitnessed heaps per vector, times the frequency of the most
/// frequent value, exceed this threshold.
pub const MIN_TAP_GAIN: f64 = 0.04;

/// Minimum gain of a new tap, as a fraction of `MIN_TAP_GAIN`. It is below 1 because the targets
/// that need taps on infrequent codes also have the longest scans.
pub const MIN_NEW_TAP_GAIN: f64 = 0.6;

/// Maximum number of taps per target.
pub const MAX_TAPS: usize = 4096;

/// Maximum number of taps in a `TapBatch`, which is shifted once and followed by one count.
pub const TAPS_PER_BATCH: usize = 16;

/// Capacity of each target's cache of witness splits with a part above `MAX_TAP_PART`.
pub const MAX_CACHED_SPLITS: usize = 48;

/// Sequence length at the first mask search. Below it the dense engine is as fast.
pub const FIRST_REVIEW_LEN: usize = 1024;

/// Number of consecutive slower reviews that causes a fallback to the baseline method. It exceeds 1
/// because the alternative has a warm-up period and timings are noisy.
pub const MAX_SLOWER_REVIEWS: u32 = 2;

/// A review whose time is below this fraction of the previous review's does not count as slower,
/// because tap selection is still in progress.
pub const IMPROVEMENT_RATIO: f64 = 0.85;

/// Cap on a method's measured-to-estimated time ratio. A higher ratio usually means that the process
/// was suspended.
pub const MAX_TIME_RATIO: f64 = 4.0;

/// Expected speedup of the sparse engine on several threads, once new rare heaps are infrequent.
pub const PARALLEL_SPEEDUP: f64 = 1.7;

/// Exclusive upper bound on values for the sparse engine, whose tables grow with the maximum value.
pub const SPARSE_VALUE_LIMIT: usize = 1 << 14;

/// Number of heaps for which the complements of out-of-window rare heaps are read in one batch.
pub const COMPLEMENT_BATCH_LEN: usize = 1 << 14;
