//! Random access to a sparse game's values, by recomputing them from a snapshot without witnesses.
//!
//! The values of verified heaps are exact. Later values are extrapolated, and are correct only
//! until the next rare heap.

use std::ops::Range;

use super::snapshots::{StateSnapshot, compute_rare_part_bound};
use crate::engine::Mask;
use crate::engine::two_heap::WindowedEngine;
use crate::game::packed;
use crate::game::schema::SnapshotIndex;
use crate::game::step::StepContext;
use crate::game::tuning::REPLAY_BATCH_SIZE;
use crate::game::window::{self, READ_MARGIN, evict_middle};

/// Sequential reader that recomputes values from a snapshot.
pub struct ReplayReader {
    /// The next heap to read.
    pub position: u64,
    /// One past the heap of the last element of `values`.
    end: u64,
    values: Vec<u32>,
    /// The mask and last rare heap for which this reader is valid.
    cache_key: (Mask, u64),
    engine: Option<WindowedEngine>,
}

impl ReplayReader {
    /// Creates a reader at heap `position`. It must first seek there from the nearest snapshot.
    pub fn new(context: &StepContext, snapshot_index: &SnapshotIndex, position: u64) -> Self {
        Self::from_snapshot(
            context,
            snapshot_index,
            snapshot_index.find_snapshot_before(position).map(|(heap, state)| (heap, &**state)),
            position,
        )
    }

    fn from_snapshot(
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        snapshot: Option<(u64, &[u8])>,
        position: u64,
    ) -> Self {
        let mut values = packed::unpack_block(&snapshot_index.initial_values);
        let mut end = values.len() as u64;
        if let Some((heap, state)) = snapshot.filter(|&(heap, _)| heap > end) {
            // Pad with initial values, so that each index equals its heap modulo the eviction
            // alignment.
            let min_head_len =
                compute_rare_part_bound(context.rule, snapshot_index.last_rare) + 1 + READ_MARGIN;
            let padding = heap.wrapping_sub((min_head_len + snapshot_index.width) as u64)
                % WindowedEngine::EVICTION_UNIT as u64;
            values.resize(min_head_len + padding as usize, 0);
            values.extend(packed::unpack_block(state));
            end = heap;
        }
        Self {
            position,
            end,
            values,
            cache_key: (snapshot_index.mask, snapshot_index.last_rare),
            engine: None,
        }
    }

    /// Returns a reader at `position`, reusing the one in `slot` unless a new one needs less work.
    pub fn reuse_or_create<'a>(
        slot: &'a mut Option<Self>,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        position: u64,
    ) -> &'a mut Self {
        let nearest_snapshot =
            snapshot_index.find_snapshot_before(position).map_or(0, |(heap, _)| heap);
        let cached = slot.take().filter(|cached| {
            cached.cache_key == (snapshot_index.mask, snapshot_index.last_rare)
                && cached.position <= position
                && cached.end >= nearest_snapshot
        });
        slot.insert(cached.map_or_else(
            || Self::new(context, snapshot_index, position),
            |cached| Self { position, ..cached },
        ))
    }

    /// Returns a snapshot of the most recently computed state.
    pub fn take_snapshot(&self, snapshot_index: &SnapshotIndex) -> StateSnapshot {
        (self.end, packed::pack_block(&self.values[self.values.len() - snapshot_index.width..]))
    }

    /// Computes at most one batch towards `position`. Returns true once `position` is reached.
    pub fn step_seek(&mut self, context: &StepContext, snapshot_index: &SnapshotIndex) -> bool {
        let remaining = self.position.saturating_sub(self.end);
        if remaining > 0 {
            self.compute_values(
                context,
                snapshot_index,
                remaining.min(REPLAY_BATCH_SIZE as u64) as usize,
            );
        }
        self.position <= self.end
    }

    /// Returns the next `count` values, at most `REPLAY_BATCH_SIZE`. The seek must be complete.
    pub fn read_values(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        count: usize,
    ) -> &[u32] {
        self.read_with_overlap(context, snapshot_index, 0, count)
    }

    /// Like [`Self::read_values`], preceded by `overlap` earlier values, at most one state's width.
    pub fn read_with_overlap(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        overlap: usize,
        count: usize,
    ) -> &[u32] {
        self.position += count as u64;
        if self.position > self.end {
            self.compute_values(context, snapshot_index, (self.position - self.end) as usize);
        }
        let end = self.values.len() - (self.end - self.position) as usize;
        &self.values[end - count - overlap..end]
    }

    /// Returns the next batch of values below heap `end`, or an empty slice while still seeking.
    pub fn read_batch(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        end: u64,
    ) -> &[u32] {
        let count = (end - self.position).min(REPLAY_BATCH_SIZE as u64) as usize;
        if self.step_seek(context, snapshot_index) {
            self.read_values(context, snapshot_index, count)
        } else {
            &[]
        }
    }

    /// Returns all values from `position` up to heap `end`.
    pub fn read_until(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        end: u64,
    ) -> Vec<u32> {
        let mut values = Vec::with_capacity((end - self.position) as usize);
        while self.position < end {
            values.extend(self.read_batch(context, snapshot_index, end));
        }
        values
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.values.capacity() * size_of::<u32>()
            + self.engine.as_ref().map_or(0, WindowedEngine::count_allocated_bytes)
    }

    fn compute_values(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        count: usize,
    ) {
        let (values, max_small_part) =
            (&mut self.values, compute_rare_part_bound(context.rule, snapshot_index.last_rare));
        let engine = self.engine.get_or_insert_with(|| {
            window::create_engine(context, snapshot_index.mask, max_small_part, values)
        });
        // Reserve a full batch beyond the initial values, so that none is evicted before it is
        // read.
        let capacity = snapshot_index.initial_len() + snapshot_index.width + 2 * REPLAY_BATCH_SIZE;
        if values.len() + count > capacity {
            evict_middle(values, engine, max_small_part, snapshot_index.width);
        }
        values.reserve_exact(capacity - values.len());
        engine.replay(values, values.len() + count);
        self.end += count as u64;
    }
}

/// Reads blocks in descending order using forward-only replays.
///
/// Seeking to a block records evenly spaced snapshots, and the next block starts from the nearest
/// one. Each heap is therefore replayed once per snapshot level, typically two or three times.
#[derive(Default)]
pub struct ReverseBlockReader {
    /// Intermediate snapshots, in ascending heap order.
    snapshots: Vec<StateSnapshot>,
    pub replay: Option<ReplayReader>,
    spacing: u64,
}

impl ReverseBlockReader {
    /// Seeks one batch towards `block`. Returns the reader once it is at `block.start`.
    pub fn step_to_block(
        &mut self,
        context: &StepContext,
        snapshot_index: &SnapshotIndex,
        block: Range<u64>,
    ) -> Option<&mut ReplayReader> {
        self.replay.take_if(|replay| replay.position != block.start);
        let replay = self.replay.get_or_insert_with(|| {
            self.snapshots.retain(|&(heap, _)| heap <= block.start);
            let local_snapshot = self.snapshots.last().map(|(heap, state)| (*heap, state));
            let nearest_snapshot =
                local_snapshot.into_iter().chain(snapshot_index.find_snapshot_before(block.start));
            let nearest_snapshot = nearest_snapshot
                .max_by_key(|&(heap, _)| heap)
                .map(|(heap, state)| (heap, &**state));
            let replay =
                ReplayReader::from_snapshot(context, snapshot_index, nearest_snapshot, block.start);
            let even_spacing =
                block.start.saturating_sub(replay.end) / snapshot_index.snapshots.max_len as u64;
            self.spacing = even_spacing.max(block.end - block.start);
            replay
        });
        if replay.step_seek(context, snapshot_index) {
            return Some(replay);
        }
        // Measure intervals back from `block.start`, so each snapshot closely precedes a later
        // block.
        let count_intervals = |heap: u64| (block.start - heap) / self.spacing;
        let next = (replay.end + REPLAY_BATCH_SIZE as u64).min(block.start);
        if count_intervals(next) < count_intervals(replay.end) {
            self.snapshots.push(replay.take_snapshot(snapshot_index));
        }
        None
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let snapshot_bytes: usize = self.snapshots.iter().map(|(_, state)| state.len()).sum();
        snapshot_bytes + self.replay.as_ref().map_or(0, ReplayReader::count_allocated_bytes)
    }
}
