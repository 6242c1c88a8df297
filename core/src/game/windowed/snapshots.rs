//! Snapshots and hashes of a sparse game's state, which is finite after the last rare heap.
//!
//! A common heap's value is the least common value not reached by a take or by a split with a rare
//! part. It depends only on a fixed number of preceding values, the *state*. Any range of verified
//! heaps can therefore be replayed from a snapshot, and a repeated state implies periodicity.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::engine::two_heap::WindowedEngine;
use crate::game::packed;
use crate::game::rolling_hash::hash_values;
use crate::game::schema::{SampledSeries, SnapshotIndex};
use crate::game::statistics::RareHeapStats;
use crate::game::step::StepContext;
use crate::game::tuning::{
    MAX_PINNED_SNAPSHOTS, MAX_SNAPSHOTS, REPLAY_BATCH_SIZE, SNAPSHOT_VALUE_BUDGET,
};
use crate::game::window::{READ_MARGIN, compute_min_part_limit, shift_mask};
use crate::rule::{Rule, SizeSet};

/// Callback that returns the values of a range of heaps.
pub type ValueSource<'a> = dyn Fn(Range<u64>) -> io::Result<Cow<'a, [u32]>> + 'a;

/// A heap and its packed state.
pub type StateSnapshot = (u64, Arc<[u8]>);

/// Returns an upper bound on the rare heaps and on the sizes that the clauses of `rule` list.
pub fn compute_rare_part_bound(rule: &Rule, last_rare: u64) -> usize {
    let clauses = rule.clauses();
    let special = [&clauses.every_part, &clauses.split_heap].into_iter().flatten();
    let bound = special.map(SizeSet::find_max_listed_size).fold(last_rare, u64::max) as usize;
    bound.max(compute_min_part_limit(rule))
}

/// Returns the number of values in a state.
pub fn compute_state_width(rule: &Rule, last_rare: u64) -> usize {
    compute_rare_part_bound(rule, last_rare) + rule.prefix_len() as usize
}

impl SnapshotIndex {
    /// Creates an empty index, with spacings suited to a history of `len` heaps.
    pub fn new(context: &StepContext, rare_stats: RareHeapStats, len: u64) -> Self {
        let width = compute_state_width(context.rule, rare_stats.last_heap);
        let spacing = context.tuning.min_hash_spacing.max(2 * width as u64);
        let snapshots = (SNAPSHOT_VALUE_BUDGET / width).clamp(2, MAX_SNAPSHOTS);
        Self {
            mask: rare_stats.mask,
            last_rare: rare_stats.last_heap,
            width,
            initial_values: packed::pack_block(&[]),
            snapshots: SampledSeries::new(4 * spacing, snapshots, len),
            pinned_snapshots: Vec::new(),
            hashes: SampledSeries::new(spacing, context.tuning.max_hashes, len),
        }
    }

    /// Returns the required length of `initial_values`.
    pub fn initial_len(&self) -> usize {
        2 * self.width + READ_MARGIN + WindowedEngine::EVICTION_UNIT
    }

    /// Records the state hashes and snapshots at all sampled heaps up to `len`.
    pub fn record_states(&mut self, len: u64, source: &ValueSource) -> io::Result<()> {
        let width = self.width as u64;
        // A pinned snapshot beyond the verified heaps was extrapolated, and may be wrong.
        self.pinned_snapshots.clear();
        self.hashes.sample_up_to(len, |heap| Ok(hash_values(&source(heap - width..heap)?)))?;
        self.snapshots
            .sample_up_to(len, |heap| Ok(packed::pack_block(&source(heap - width..heap)?)))
    }

    pub fn pin_snapshot(&mut self, snapshot: StateSnapshot) {
        self.pinned_snapshots.retain(|&(heap, _)| heap != snapshot.0);
        self.pinned_snapshots.push(snapshot);
        if self.pinned_snapshots.len() > MAX_PINNED_SNAPSHOTS {
            self.pinned_snapshots.remove(0);
        }
    }

    /// Returns the last snapshot at or before `heap`.
    pub fn find_snapshot_before(&self, heap: u64) -> Option<(u64, &Arc<[u8]>)> {
        let pinned =
            self.pinned_snapshots.iter().map(|(snapshot_heap, state)| (*snapshot_heap, state));
        let all = self.snapshots.iter().chain(pinned);
        all.filter(|&(snapshot_heap, _)| snapshot_heap <= heap)
            .max_by_key(|&(snapshot_heap, _)| snapshot_heap)
    }

    /// Returns the index up to heap `len` for the sequence with `shift` more leading zeros.
    pub fn with_shift(&self, shift: i64, len: u64) -> Self {
        let mut initial_values = self.initial_values.clone();
        if shift != 0 {
            let mut values = packed::unpack_block(&initial_values);
            values
                .splice(..(-shift).max(0) as usize, std::iter::repeat_n(0, shift.max(0) as usize));
            initial_values = packed::pack_block(&values);
        }
        let shift_snapshot =
            |(heap, state): &StateSnapshot| (heap.saturating_add_signed(shift), state.clone());
        Self {
            mask: shift_mask(self.mask, shift),
            last_rare: self.last_rare.saturating_add_signed(shift),
            width: self.width,
            initial_values,
            snapshots: self.snapshots.with_shift(shift, len),
            pinned_snapshots: self.pinned_snapshots.iter().map(shift_snapshot).collect(),
            hashes: self.hashes.with_shift(shift, len),
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let pinned = self.pinned_snapshots.iter().map(|(_, state)| state);
        let snapshot_bytes: usize =
            self.snapshots.items.iter().chain(pinned).map(|state| state.len()).sum();
        self.initial_values.len() + snapshot_bytes + size_of_val(&self.hashes.items[..])
    }

    /// Returns the peak memory usage in bytes, with two replays and a hash table but no engines.
    pub fn estimate_max_memory_usage(&self) -> usize {
        let replay = self.initial_len() + self.width + 2 * REPLAY_BATCH_SIZE;
        // A `ReverseBlockReader` doubles the number of snapshots.
        let snapshots = 2 * self.snapshots.max_len + 1 + MAX_PINNED_SNAPSHOTS;
        let packed = self.initial_len() + snapshots * self.width;
        2 * replay * size_of::<u32>() + packed * size_of::<u16>() + 48 * self.hashes.max_len
    }
}

impl<T: Clone> SampledSeries<T> {
    fn new(min_spacing: u64, max_len: usize, len: u64) -> Self {
        let spacing = min_spacing.max(len / max_len as u64).next_power_of_two();
        Self { first_heap: spacing, spacing, max_len, items: Vec::new() }
    }

    fn sample_up_to(&mut self, len: u64, sample: impl Fn(u64) -> io::Result<T>) -> io::Result<()> {
        while let heap = self.first_heap + self.items.len() as u64 * self.spacing
            && heap <= len
        {
            self.items.push(sample(heap)?);
            if self.items.len() > self.max_len {
                self.items = self.items.drain(..).skip(1).step_by(2).collect();
                self.first_heap += self.spacing;
                self.spacing *= 2;
            }
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        (0..).map(|index| self.first_heap + index * self.spacing).zip(&self.items)
    }

    fn with_shift(&self, shift: i64, len: u64) -> Self {
        let mut shifted =
            Self { first_heap: self.first_heap.saturating_add_signed(shift), ..self.clone() };
        shifted.items.truncate(shifted.iter().take_while(|&(heap, _)| heap <= len).count());
        shifted
    }
}
