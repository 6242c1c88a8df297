//! Resolves a heap that the window cannot. Two replays supply its remaining splits, and if the heap
//! is rare, a third replay rebuilds the full history.

use std::io;

use super::replay::{ReplayReader, ReverseBlockReader};
use super::{WindowedHistory, WindowedPhase};
use crate::engine::Mask;
use crate::game::schema::SnapshotIndex;
use crate::game::split_scan::{FullSplitScan, HeapClassification};
use crate::game::statistics::ValueStatistics;
use crate::game::step::{StepContext, StepOutcome};
use crate::game::tuning::{MAX_WINDOW_GROWTH, MIN_HISTORY_TO_WINDOW_RATIO};
use crate::game::value_store::PackedValueStore;
use crate::game::window::SlidingWindow;
use crate::stop::Stop;

/// A full split scan, with the replays that supply its smaller and larger parts.
pub struct HeapResolver {
    pub scan: FullSplitScan,
    small_reader: Option<ReplayReader>,
    large_reader: ReverseBlockReader,
}

impl HeapResolver {
    pub fn new(scan: FullSplitScan) -> Self {
        Self { scan, small_reader: None, large_reader: ReverseBlockReader::default() }
    }

    pub fn list_active_replays(&self) -> Vec<&ReplayReader> {
        self.small_reader.iter().chain(&self.large_reader.replay).collect()
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.small_reader.as_ref().map_or(0, ReplayReader::count_allocated_bytes)
            + self.large_reader.count_allocated_bytes()
    }

    /// Advances both replays towards the next block of splits, and scans it once both are ready.
    fn step_scan(&mut self, context: &StepContext, snapshot_index: &SnapshotIndex) {
        let [small_heaps, large_heaps] = self.scan.compute_next_block_ranges(context);
        let small = ReplayReader::reuse_or_create(
            &mut self.small_reader,
            context,
            snapshot_index,
            small_heaps.start,
        );
        if small.step_seek(context, snapshot_index)
            && let Some(large) =
                self.large_reader.step_to_block(context, snapshot_index, large_heaps.clone())
        {
            let large = large.read_until(context, snapshot_index, large_heaps.end);
            self.scan
                .scan_block(&small.read_until(context, snapshot_index, small_heaps.end), &large);
        }
    }
}

impl WindowedHistory {
    /// Runs one step of [`WindowedPhase::ResolvingHeap`].
    pub(super) fn step_resolving_heap(&mut self, context: &StepContext) -> io::Result<()> {
        let WindowedPhase::ResolvingHeap(resolver) = &mut self.phase else { return Ok(()) };
        if resolver.scan.classify_heap(self.snapshot_index.mask).is_none() {
            resolver.step_scan(context, &self.snapshot_index);
        }
        let witness_bound = resolver.scan.next_part();
        match resolver.scan.classify_heap(self.snapshot_index.mask) {
            None => {}
            Some(HeapClassification::Common(value)) => {
                self.append_value(context, value, witness_bound)?;
                self.grow_window(context, witness_bound);
            }
            Some(HeapClassification::NewBit(value, mask)) => {
                self.snapshot_index.mask = mask;
                self.search.cycle = None;
                self.window.release_engine();
                self.append_value(context, value, witness_bound)?;
            }
            Some(HeapClassification::Rare(value)) => {
                self.phase = WindowedPhase::RebuildingHistory(value, PackedValueStore::default())
            }
        }
        Ok(())
    }

    fn append_value(
        &mut self,
        context: &StepContext,
        value: u32,
        witness_bound: u64,
    ) -> io::Result<()> {
        self.window.push_value(value);
        self.phase = WindowedPhase::Extending(None);
        self.record_new_heaps(context, witness_bound)
    }

    /// Raises `max_small_part` to cover `witness_bound`, if the growth and memory limits allow.
    fn grow_window(&mut self, context: &StepContext, witness_bound: u64) {
        let max_small_part = (witness_bound as usize - 1).next_power_of_two();
        if (self.max_small_part + 1..=MAX_WINDOW_GROWTH * self.max_small_part)
            .contains(&max_small_part)
            && (MIN_HISTORY_TO_WINDOW_RATIO * max_small_part) as u64 <= self.len
            && SlidingWindow::compute_min_len(context, max_small_part) <= self.len
            && self.fits_in_memory(context, max_small_part)
        {
            self.set_max_small_part(context, max_small_part);
        }
    }

    /// Runs one step of [`WindowedPhase::RebuildingHistory`].
    pub(super) fn step_rebuilding_history(
        &mut self,
        context: &StepContext,
        statistics: &ValueStatistics,
    ) -> io::Result<StepOutcome> {
        let required_bytes = Self::estimate_memory(
            context,
            &self.snapshot_index,
            self.count_engine_bytes(),
            self.max_small_part,
        );
        let available_bytes = context.memory_limit.saturating_sub(required_bytes);
        let WindowedPhase::RebuildingHistory(_, store) = &mut self.phase else {
            return Ok(StepOutcome::Continue);
        };
        // Blocks are packed individually, so the only safe lower bound is one byte per heap.
        let exceeds_memory_limit =
            context.temp_files.is_none() && statistics.len() > available_bytes as u64;
        if exceeds_memory_limit || !store.spill_to_limit(available_bytes, context.temp_files)? {
            return Ok(StepOutcome::Stop(Stop::Memory));
        }
        let replay = ReplayReader::reuse_or_create(
            &mut self.replay,
            context,
            &self.snapshot_index,
            store.len(),
        );
        store.push_values(replay.read_batch(context, &self.snapshot_index, self.len));
        Ok(StepOutcome::Continue)
    }

    /// Returns the values rebuilt so far, if a rebuild is in progress.
    pub fn rebuilt_store_mut(&mut self) -> Option<&mut PackedValueStore> {
        let WindowedPhase::RebuildingHistory(_, store) = &mut self.phase else { return None };
        Some(store)
    }

    /// Returns the rebuilt values, the mask and the new rare `(heap, value)`, or `None` if the
    /// rebuild is incomplete.
    pub fn take_rebuilt_history(&mut self) -> Option<(PackedValueStore, Mask, (u64, u32))> {
        let WindowedPhase::RebuildingHistory(value, store) = &mut self.phase else { return None };
        (store.len() == self.len).then(|| {
            store.push_values(&[*value]);
            (std::mem::take(store), self.snapshot_index.mask, (self.len, *value))
        })
    }
}
