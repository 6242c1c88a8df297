//! Cycle detection on the state sequence in bounded memory: finds the least period and pre-period.
//!
//! States are hashed every K heaps. A search extrapolates the K states after the newest heap and
//! queries the stored hashes for each. If the state one period back was already on the cycle, one
//! of them matches, and the minimum match distance is the least period. Hashes can collide, so two
//! replays one period apart then compare values, which confirms the period and finds the last
//! mismatch.

use std::collections::HashMap;

use super::replay::ReplayReader;
use crate::game::rolling_hash::{hash_values, roll_hash};
use crate::game::schema::{self, CycleSearchState, SnapshotIndex};
use crate::game::step::StepContext;
use crate::game::tuning::{
    CYCLE_SEARCH_GROWTH_DIVISOR, MIN_SPACINGS_PER_SEARCH, REPLAY_BATCH_SIZE, STATISTICS_LAG,
};
use crate::period::Pattern;

/// Number of high hash bits that index the prefilter. The filter fits in cache, and rejects nearly
/// every state without a hash map lookup.
const FILTER_BITS: u32 = 19;

impl CycleSearchState {
    /// Returns whether no cycle is known and the last search covered fewer than `len` heaps.
    pub fn is_outdated(&self, len: u64) -> bool {
        self.cycle.is_none() && self.last_search_len < len
    }

    /// Returns whether the history has grown enough, at `len` heaps, to schedule another search.
    pub fn should_search(&self, snapshot_index: &SnapshotIndex, len: u64) -> bool {
        let interval = (len / CYCLE_SEARCH_GROWTH_DIVISOR)
            .max(MIN_SPACINGS_PER_SEARCH * snapshot_index.hashes.spacing);
        self.is_outdated(len) && len - self.last_search_len >= interval.min(self.last_search_len)
    }

    /// Returns the search state for the first `len` heaps of the sequence with `shift` more leading
    /// zeros.
    pub fn with_shift(self, shift: i64, len: u64) -> Self {
        let shift_heap = |heap: u64| heap.saturating_add_signed(shift);
        let no_cycle_before = shift_heap(self.no_cycle_before).min(len);
        // A pre-period that ends within the leading zeros is not shift-invariant, so discard it.
        let cycle = (self.cycle.filter(|cycle| cycle.preperiod > STATISTICS_LAG))
            .map(|cycle| Pattern { preperiod: shift_heap(cycle.preperiod), ..cycle });
        Self { last_search_len: no_cycle_before, no_cycle_before, cycle }
    }
}

/// A cycle search in progress.
pub enum CycleSearch {
    MatchingHashes(Box<HashMatcher>),
    ComparingValues(Box<PeriodComparer>),
}

/// First stage: matches the states after the newest heap against the sampled hashes.
pub struct HashMatcher {
    replay: ReplayReader,
    /// Hash of the newest heap's state, which is also added to `table`.
    start_hash: Option<u64>,
    min_distance: Option<u64>,
    /// The lookup table, and the rolling hash of the replay's current state.
    table: Option<(StateHashTable, u64)>,
}

/// Second stage: compares values one period apart.
pub struct PeriodComparer {
    early: ReplayReader,
    late: ReplayReader,
    /// One past the last heap whose value differed from the value one period later.
    preperiod: u64,
}

impl CycleSearch {
    /// Starts a search at heap `len`. `snapshot_index` must be up to date for `len`.
    pub fn new(context: &StepContext, snapshot_index: &SnapshotIndex, len: u64) -> Self {
        Self::from_checkpoint(
            context,
            snapshot_index,
            schema::CycleSearchProgress::MatchingHashes {
                next_heap: len,
                start_hash: None,
                min_distance: None,
            },
        )
    }

    pub fn from_checkpoint(
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        progress: schema::CycleSearchProgress,
    ) -> Self {
        let replay = |heap| ReplayReader::new(context, snapshot_index, heap);
        match progress {
            schema::CycleSearchProgress::MatchingHashes { next_heap, start_hash, min_distance } => {
                Self::MatchingHashes(Box::new(HashMatcher {
                    replay: replay(next_heap),
                    start_hash,
                    min_distance,
                    table: None,
                }))
            }
            schema::CycleSearchProgress::ComparingValues { period, preperiod, next_heap } => {
                let (early, late) = (replay(next_heap), replay(next_heap + period));
                Self::ComparingValues(Box::new(PeriodComparer { early, late, preperiod }))
            }
        }
    }

    pub fn to_checkpoint(&self) -> schema::CycleSearchProgress {
        match self {
            Self::MatchingHashes(stage) => schema::CycleSearchProgress::MatchingHashes {
                next_heap: stage.replay.position,
                start_hash: stage.start_hash,
                min_distance: stage.min_distance,
            },
            Self::ComparingValues(stage) => {
                let (next_heap, period) =
                    (stage.early.position, stage.late.position - stage.early.position);
                schema::CycleSearchProgress::ComparingValues {
                    period,
                    preperiod: stage.preperiod,
                    next_heap,
                }
            }
        }
    }

    pub fn list_active_replays(&self) -> Vec<&ReplayReader> {
        match self {
            Self::MatchingHashes(stage) => vec![&stage.replay],
            Self::ComparingValues(stage) => vec![&stage.early, &stage.late],
        }
    }

    /// Runs one step of the search at heap `len`. Returns the updated state when it finishes.
    pub fn step_search(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        len: u64,
        previous: CycleSearchState,
    ) -> Option<CycleSearchState> {
        let (width, updated) =
            (snapshot_index.width as u64, CycleSearchState { last_search_len: len, ..previous });
        match self {
            Self::MatchingHashes(matcher) => {
                if !matcher.match_batch(context, snapshot_index, len) {
                    return None;
                }
                let Some(period) = matcher.min_distance else {
                    return Some(CycleSearchState { no_cycle_before: len, ..updated });
                };
                // If the pattern started earlier, the search at `no_cycle_before` would have
                // matched.
                let preperiod = previous.no_cycle_before.saturating_sub(period + width);
                let progress = schema::CycleSearchProgress::ComparingValues {
                    period,
                    preperiod,
                    next_heap: preperiod,
                };
                *self = Self::from_checkpoint(context, snapshot_index, progress);
                None
            }
            Self::ComparingValues(comparer) => {
                comparer.compare_batch(context, snapshot_index);
                let (preperiod, period) =
                    (comparer.preperiod, comparer.late.position - comparer.early.position);
                // Before heap `2 * width`, a state does not determine its successor.
                if comparer.early.position >= preperiod.max(width) + width {
                    return Some(CycleSearchState {
                        cycle: Some(Pattern { preperiod, period, saltus: 0 }),
                        ..updated
                    });
                }
                // A pre-period beyond `len` means a hash collision. The next search uses other
                // hashes.
                (preperiod > len).then_some(updated)
            }
        }
    }
}

impl HashMatcher {
    /// Queries the table for the next batch of states. Returns true when the stage is finished.
    fn match_batch(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        len: u64,
    ) -> bool {
        if !self.replay.step_seek(context, snapshot_index) {
            return false;
        }
        let (first, end) = (self.replay.position + 1, len + snapshot_index.hashes.spacing);
        let count = (end - self.replay.position).min(REPLAY_BATCH_SIZE as u64) as usize;
        let values =
            self.replay.read_with_overlap(context, snapshot_index, snapshot_index.width, count);
        let (table, rolling_hash) = self.table.get_or_insert_with(|| {
            let first = hash_values(&values[..snapshot_index.width]);
            let sampled = snapshot_index.hashes.iter().map(|(heap, &hash)| (hash, heap));
            (
                StateHashTable::new(sampled.chain([(*self.start_hash.get_or_insert(first), len)])),
                first,
            )
        });
        for (heap, hash) in (first..).zip(roll_hash(values, snapshot_index.width, *rolling_hash)) {
            *rolling_hash = hash;
            if let Some(earlier) = table.get(hash) {
                self.min_distance = Some(self.min_distance.unwrap_or(u64::MAX).min(heap - earlier));
            }
        }
        // All stored hashes are at or before `len`, so later matches have a larger distance.
        self.replay.position >= end.min(len.saturating_add(self.min_distance.unwrap_or(u64::MAX)))
    }
}

impl PeriodComparer {
    fn compare_batch(&mut self, context: &StepContext, snapshot_index: &SnapshotIndex) {
        if self.early.step_seek(context, snapshot_index)
            && self.late.step_seek(context, snapshot_index)
        {
            let first = self.early.position;
            let early = self.early.read_values(context, snapshot_index, REPLAY_BATCH_SIZE);
            let late = self.late.read_values(context, snapshot_index, REPLAY_BATCH_SIZE);
            if let Some(last) = early.iter().zip(late).rposition(|(a, b)| a != b) {
                self.preperiod = first + last as u64 + 1;
            }
        }
    }
}

/// Maps a state hash to the latest heap with that hash, behind a bitset prefilter.
struct StateHashTable {
    filter: Vec<u64>,
    heaps: HashMap<u64, u64>,
}

impl StateHashTable {
    fn new(hashes: impl Iterator<Item = (u64, u64)>) -> Self {
        let heaps: HashMap<_, _> = hashes.collect();
        let mut filter = vec![0; (1 << FILTER_BITS) / 64];
        for (word, bit) in heaps.keys().copied().map(Self::locate_filter_bit) {
            filter[word] |= bit;
        }
        Self { filter, heaps }
    }

    fn get(&self, hash: u64) -> Option<u64> {
        let (word, bit) = Self::locate_filter_bit(hash);
        if self.filter[word] & bit == 0 { None } else { self.heaps.get(&hash).copied() }
    }

    fn locate_filter_bit(hash: u64) -> (usize, u64) {
        let bit_index = hash >> (u64::BITS - FILTER_BITS);
        ((bit_index / 64) as usize, 1 << (bit_index % 64))
    }
}
