//! The schema of the checkpoint header, which is the same in formats 2 and 3.
//!
//! Every field is a property of the sequence or a size. Engines, replays and phases are rebuilt
//! from them, and can change freely. Changing the layout of a type used here requires a new format
//! version.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::digest::SequenceDigest;
use super::packed;
use crate::engine::Mask;
use crate::period::{Pattern, Proof};

/// The first chunk of a checkpoint. `history` determines which values follow it.
#[derive(Serialize, Deserialize)]
pub struct CheckpointHeader {
    /// The rule's canonical string.
    pub rule: String,
    pub proof: Option<Proof>,
    /// The size of the engine's tables in bytes, used as an estimate after loading.
    pub engine_bytes: usize,
    pub history: SavedHistory,
}

#[derive(Serialize, Deserialize)]
pub enum SavedHistory {
    /// All values follow the header.
    InMemory,
    /// All values follow the header, and the game is sparse.
    Packed(Box<SavedPackedHistory>),
    /// Values are recomputed by replay. A prefix follows the header if `next_rare_value` is set.
    Windowed(Box<SavedWindowedHistory>),
    /// The postcard-encoded state of the misère search. No values follow the header.
    Misere(Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub struct SavedPackedHistory {
    pub statistics: SavedStatistics,
    pub mask: Mask,
    pub max_small_part: usize,
    /// The `(heap, value)` pairs of the rare heaps above `max_small_part`.
    pub out_of_window_heaps: Vec<(u64, u32)>,
    pub scan_progress: Option<SplitScanProgress>,
    /// Bytes of packed values that were in memory. The remainder was on disk.
    pub resident_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub struct SavedWindowedHistory {
    /// Number of verified heaps.
    pub len: u64,
    pub statistics: SavedStatistics,
    /// Statistics of a prefix that is too short to contain a proof.
    pub prefix_statistics: SavedStatistics,
    pub snapshot_index: SnapshotIndex,
    /// Largest smaller part that the window tries for a new heap.
    pub max_small_part: usize,
    /// The window, which ends at `len` or at the current position of `verification`.
    pub window: Option<WindowData>,
    pub scan_progress: Option<SplitScanProgress>,
    /// The value of heap `len`, if that heap is known to be rare.
    pub next_rare_value: Option<u32>,
    /// Bytes of the trailing values that were in memory. The remainder was on disk.
    pub resident_bytes: usize,
    pub search_state: CycleSearchState,
    pub search_progress: Option<CycleSearchProgress>,
    pub witnesses: WitnessBounds,
    pub verification: Option<CycleVerification>,
}

/// The histogram and digest of the heaps below `len`.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedStatistics {
    pub len: u64,
    /// The histogram, in ascending value order.
    pub values: Vec<(u32, ValueOccurrences)>,
    pub digest: SequenceDigest,
}

/// The occurrences of one value. The arrays are indexed by heap parity.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ValueOccurrences {
    pub count: [u64; 2],
    pub last_heap: [u64; 2],
    pub first_heap: u64,
}

/// The data needed to recompute any verified value of a sparse game.
#[derive(Clone, Serialize, Deserialize)]
pub struct SnapshotIndex {
    pub mask: Mask,
    pub last_rare: u64,
    /// The number of values in a state. The *state* of heap n is the `width` values before it.
    pub width: usize,
    /// The packed first values, from which a replay starts at heap 0.
    pub initial_values: Arc<[u8]>,
    /// Packed states at evenly spaced heaps.
    pub snapshots: SampledSeries<Arc<[u8]>>,
    /// Additional `(heap, packed state)` pairs, at which interrupted work resumes.
    pub pinned_snapshots: Vec<(u64, Arc<[u8]>)>,
    /// Rolling hashes of the states at evenly spaced heaps.
    pub hashes: SampledSeries<u64>,
}

/// Evenly spaced samples: `items[i]` belongs to heap `first_heap + i * spacing`.
#[derive(Clone, Serialize, Deserialize)]
pub struct SampledSeries<T> {
    pub first_heap: u64,
    pub spacing: u64,
    /// The maximum item count. Exceeding it doubles `spacing`.
    pub max_len: usize,
    pub items: Vec<T>,
}

/// The values of heaps 0 to `max_small_part`, then a gap of `evicted_count` heaps, then the
/// remaining heaps below `len`. A partially filled window has only a prefix of these.
#[derive(Clone, Serialize, Deserialize)]
pub struct WindowData {
    pub max_small_part: usize,
    pub len: u64,
    pub evicted_count: u64,
    #[serde(with = "packed")]
    pub values: Vec<u32>,
}

/// Scan progress for the next heap: no split with a smaller part below `next_part` has a value in
/// `unreached_values`.
#[derive(Clone, Serialize, Deserialize)]
pub struct SplitScanProgress {
    pub next_part: u64,
    pub unreached_values: Vec<u32>,
}

/// The combined result of the completed cycle searches.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct CycleSearchState {
    /// The history length at the last search.
    pub last_search_len: u64,
    /// No state repeats before this heap.
    pub no_cycle_before: u64,
    /// The pattern that the values follow until the next rare heap.
    pub cycle: Option<Pattern>,
}

/// The saved progress of an incomplete cycle search.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum CycleSearchProgress {
    /// `min_distance` is the smallest distance from a state between heaps `len` and `next_heap` to
    /// an earlier state with the same hash. `start_hash` is the hash at `len`.
    MatchingHashes { next_heap: u64, start_hash: Option<u64>, min_distance: Option<u64> },
    /// Each heap in `preperiod..next_heap` has the same value as the heap `period` later.
    ComparingValues { period: u64, preperiod: u64, next_heap: u64 },
}

/// Known bounds on the smaller parts that witnesses require.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WitnessBounds {
    /// Every verified heap from `from_heap` is resolved with smaller parts up to `witness_bound`.
    /// It is 0 if the bound holds for a full cycle.
    pub from_heap: u64,
    pub witness_bound: u64,
    /// A part limit that fails to resolve some heap of the cycle, or 0 if none is known.
    pub failed_part_limit: u64,
}

/// A second pass over the cycle with the window's part limit. It succeeds on reaching heap `end`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CycleVerification {
    pub end: u64,
    /// The largest smaller part used so far.
    pub witness_bound: u64,
}
