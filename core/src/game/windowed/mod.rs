//! Bounded-memory history of a sparse game: a sliding window verifies new heaps, and earlier
//! values are recomputed from snapshots.
//!
//! ```text
//! Extending ─┬─ a cycle search is scheduled ──────► SearchingCycle ─┐
//!     │      ├─ a cycle has unverified witnesses ─► VerifyingCycle ─┼─► Extending
//!     ▼      └─ the window cannot resolve a heap ─► ResolvingHeap ──┘
//!   proved                                                │ the heap is rare
//!                                                         ▼
//!                                               RebuildingHistory ─► PackedHistory
//! ```
//!
//! Every value is exact. Each phase runs in short steps, so it can be paused and checkpointed.

mod convert;
mod cycle_search;
mod extend;
mod replay;
mod resolve;
mod snapshots;
mod theorem;

use std::io;
use std::iter::successors;
use std::ops::Range;

pub use replay::ReplayReader;
pub use snapshots::ValueSource;

use super::batch_sizer::BatchSizer;
use super::packed;
use super::schema::{self, CycleSearchState, CycleVerification, SnapshotIndex, WitnessBounds};
use super::statistics::{RareHeapStats, ValueStatistics};
use super::step::{StepContext, StepOutcome};
use super::tuning::{MIN_HISTORY_TO_STATE_RATIO, MIN_HISTORY_TO_WINDOW_RATIO};
use super::value_store::{PackedValueStore, split_into_blocks};
use super::window::{self, SlidingWindow};
use crate::engine::two_heap::WindowedEngine;
use crate::period::Pattern;
use crate::stop::Stop;
use cycle_search::CycleSearch;
use resolve::HeapResolver;

/// A history that stores only a sliding window and state snapshots.
pub struct WindowedHistory {
    /// Number of verified heaps.
    len: u64,
    snapshot_index: SnapshotIndex,
    /// Largest smaller part that the window tries for a new heap.
    max_small_part: usize,
    window: SlidingWindow,
    search: CycleSearchState,
    witnesses: WitnessBounds,
    /// Statistics at the last search that found no cycle. Counting for a proof resumes from here.
    prefix_statistics: ValueStatistics,
    phase: WindowedPhase,
    /// Cached replay from the last window fill, statistics update or rebuild.
    replay: Option<ReplayReader>,
}

enum WindowedPhase {
    /// The window verifies new heaps. Holds the next heap's scan progress after a checkpoint load.
    Extending(Option<schema::SplitScanProgress>),
    SearchingCycle(CycleSearch),
    /// The window recomputes the cycle with the part limit of a repeated-window certificate.
    VerifyingCycle(CycleVerification),
    ResolvingHeap(Box<HeapResolver>),
    /// The next heap is rare and has this value, so all earlier values are replayed into the store.
    RebuildingHistory(u32, PackedValueStore),
}

impl WindowedHistory {
    /// Builds a windowed history from the first `len` values of `source`, if a window fits in
    /// memory. `available_bytes` is the free memory until `source` is dropped.
    ///
    /// Unless `under_memory_pressure`, returns `None` until `len` is far beyond the last rare heap
    /// and allows the preferred part limit, because resolving a heap outside the window is
    /// expensive.
    pub fn try_from_history(
        context: &StepContext,
        (source, len): (&ValueSource, u64),
        rare_stats: RareHeapStats,
        [engine_bytes, available_bytes]: [usize; 2],
        under_memory_pressure: bool,
    ) -> io::Result<Option<Self>> {
        let mut snapshot_index = SnapshotIndex::new(context, rare_stats, len);
        let min_part_limit = snapshots::compute_rare_part_bound(context.rule, rare_stats.last_heap);
        let mut part_limits =
            window::list_candidate_part_limits(context, rare_stats.count).peekable();
        let is_eligible = len >= MIN_HISTORY_TO_STATE_RATIO * snapshot_index.width as u64
            && part_limits
                .peek()
                .is_some_and(|&best| len >= (MIN_HISTORY_TO_WINDOW_RATIO * best) as u64);
        let max_small_part = part_limits
            .map(|max_small_part| max_small_part.max(min_part_limit))
            .find(|&max_small_part| {
                SlidingWindow::compute_min_len(context, max_small_part) <= len
                    && Self::estimate_memory(context, &snapshot_index, engine_bytes, max_small_part)
                        <= context.memory_limit
            });
        let may_start =
            (is_eligible || under_memory_pressure) && len >= snapshot_index.initial_len() as u64;
        let Some(max_small_part) = max_small_part.filter(|_| may_start) else { return Ok(None) };

        snapshot_index.initial_values =
            packed::pack_block(&source(0..snapshot_index.initial_len() as u64)?);
        snapshot_index.record_states(len, source)?;
        let mut window = SlidingWindow::new_empty(context, max_small_part, len, engine_bytes);
        // If the window does not fit alongside `source`, a replay fills it later.
        if SlidingWindow::estimate_memory(context, max_small_part) <= available_bytes {
            while let Some(heaps) =
                window.compute_missing_range().and_then(|heaps| split_into_blocks(heaps).next())
            {
                window.fill_missing_values(context, &source(heaps)?);
            }
        }
        Ok(Some(Self {
            len,
            snapshot_index,
            max_small_part,
            window,
            search: CycleSearchState::default(),
            witnesses: WitnessBounds::new(len),
            prefix_statistics: ValueStatistics::default(),
            phase: WindowedPhase::Extending(None),
            replay: None,
        }))
    }

    /// Estimates the bytes needed for `snapshot_index` and a window with `max_small_part`.
    ///
    /// Engine tables scale with the rare heap count, not with `max_small_part`, and a replay's
    /// tables are smaller than the window's.
    fn estimate_memory(
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        engine_bytes: usize,
        max_small_part: usize,
    ) -> usize {
        let scan_bytes = 2 * context.tuning.parts_per_step as usize * size_of::<u32>();
        SlidingWindow::estimate_memory(context, max_small_part)
            + snapshot_index.estimate_max_memory_usage()
            + 2 * engine_bytes
            + scan_bytes
    }

    fn fits_in_memory(&self, context: &StepContext, max_small_part: usize) -> bool {
        Self::estimate_memory(
            context,
            &self.snapshot_index,
            self.count_engine_bytes(),
            max_small_part,
        ) <= context.memory_limit
    }

    /// Halves `max_small_part` until the window fits the memory limit. Returns false if none fits.
    fn shrink_window_to_fit(&mut self, context: &StepContext) -> bool {
        let min_part_limit =
            snapshots::compute_rare_part_bound(context.rule, self.snapshot_index.last_rare)
                .max(WindowedEngine::EVICTION_UNIT);
        let halve = |&max_small_part: &usize| {
            (max_small_part > min_part_limit).then(|| (max_small_part / 2).max(min_part_limit))
        };
        let fitting = successors(Some(self.max_small_part), halve)
            .find(|&max_small_part| self.fits_in_memory(context, max_small_part));
        if let Some(max_small_part) =
            fitting.filter(|&max_small_part| max_small_part < self.max_small_part)
        {
            self.set_max_small_part(context, max_small_part);
        }
        fitting.is_some()
    }

    /// Replaces the window with an empty one for `max_small_part`, which a replay will fill.
    fn set_max_small_part(&mut self, context: &StepContext, max_small_part: usize) {
        let window =
            SlidingWindow::new_empty(context, max_small_part, self.len, self.count_engine_bytes());
        // Pin a snapshot for the refill, since the nearest sampled one may be `len / 2` heaps away.
        self.pin_snapshot(window.data.evicted_count + max_small_part as u64 + 1);
        (self.max_small_part, self.window) = (max_small_part, window);
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn max_small_part(&self) -> usize {
        self.max_small_part
    }

    pub fn count_engine_bytes(&self) -> usize {
        self.window.engine_bytes
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let phase_bytes = match &self.phase {
            WindowedPhase::Extending(_) | WindowedPhase::VerifyingCycle(_) => 0,
            WindowedPhase::SearchingCycle(search) => search
                .list_active_replays()
                .into_iter()
                .map(ReplayReader::count_allocated_bytes)
                .sum(),
            WindowedPhase::ResolvingHeap(resolver) => resolver.count_allocated_bytes(),
            WindowedPhase::RebuildingHistory(_, store) => store.count_allocated_bytes(),
        };
        let replay_bytes = self.replay.as_ref().map_or(0, ReplayReader::count_allocated_bytes);
        self.snapshot_index.count_allocated_bytes()
            + self.window.count_allocated_bytes()
            + self.prefix_statistics.count_allocated_bytes()
            + phase_bytes
            + replay_bytes
    }

    /// Runs the current phase for a few milliseconds.
    pub fn run_step(
        &mut self,
        context: &StepContext,
        batch_sizer: &mut BatchSizer,
        statistics: &mut ValueStatistics,
    ) -> io::Result<StepOutcome> {
        match self.phase {
            WindowedPhase::Extending(_) => {
                return self.step_extending(context, batch_sizer, statistics);
            }
            WindowedPhase::SearchingCycle(_) => self.step_searching_cycle(context, statistics),
            WindowedPhase::VerifyingCycle(verification) => {
                self.step_verifying_cycle(context, verification)
            }
            // A cycle search precedes both remaining phases, so the existing heaps need no more
            // work.
            _ if self.len >= context.target_len => return Ok(StepOutcome::Stop(Stop::Heaps)),
            WindowedPhase::ResolvingHeap(_) => self.step_resolving_heap(context)?,
            WindowedPhase::RebuildingHistory(..) => {
                return self.step_rebuilding_history(context, statistics);
            }
        }
        Ok(StepOutcome::Continue)
    }

    fn step_searching_cycle(&mut self, context: &StepContext, statistics: &ValueStatistics) {
        let WindowedPhase::SearchingCycle(search) = &mut self.phase else { return };
        if let Some(search_state) =
            search.step_search(context, &self.snapshot_index, self.len, self.search)
        {
            (self.search, self.phase) = (search_state, WindowedPhase::Extending(None));
            if search_state.no_cycle_before == self.len {
                self.prefix_statistics.clone_from(statistics);
            }
        } else if let CycleSearch::ComparingValues(_) = search {
            // Free the engine's memory for the two comparison replays.
            self.window.release_engine();
        }
    }

    /// Returns a prefix of the values of `heaps`, non-empty unless `heaps` is empty. All of `heaps`
    /// must be verified.
    pub fn read_chunk<'a>(
        &'a self,
        context: &StepContext,
        replay: &'a mut Option<ReplayReader>,
        heaps: Range<u64>,
    ) -> &'a [u32] {
        let resident = self.window.get_resident_values(heaps.clone());
        if !resident.is_empty() || heaps.is_empty() {
            return resident;
        }
        let replay =
            ReplayReader::reuse_or_create(replay, context, &self.snapshot_index, heaps.start);
        while !replay.step_seek(context, &self.snapshot_index) {}
        replay.read_batch(context, &self.snapshot_index, heaps.end)
    }

    /// Returns the pattern found by the cycle search, if any.
    pub fn cycle(&self) -> Option<Pattern> {
        self.search.cycle
    }

    /// Returns the span from which a pattern that occurs twice repeats a state, and so is the
    /// cycle.
    pub fn compute_min_cycle_span(&self) -> u64 {
        2 * (self.snapshot_index.width as u64 + 1)
    }

    /// Returns the statistics of a prefix that is known to contain no proof.
    pub fn prefix_statistics(&self) -> &ValueStatistics {
        &self.prefix_statistics
    }

    /// Estimates how many heaps must be recomputed before the proof search has a result.
    pub fn pending_heap_count(&self) -> u64 {
        match &self.phase {
            WindowedPhase::SearchingCycle(CycleSearch::ComparingValues(_)) => {
                self.len - self.search.no_cycle_before
            }
            WindowedPhase::VerifyingCycle(verification) => verification.end - self.window.len(),
            _ => 0,
        }
    }

    #[cfg(test)]
    pub fn phase_name(&self) -> &'static str {
        match &self.phase {
            WindowedPhase::Extending(_) => "extending",
            WindowedPhase::SearchingCycle(_) => "searching",
            WindowedPhase::VerifyingCycle(_) => "verifying",
            WindowedPhase::ResolvingHeap(_) => "resolving",
            WindowedPhase::RebuildingHistory(..) => "rebuilding",
        }
    }
}
