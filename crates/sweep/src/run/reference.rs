//! Finds the first heap at which a game differs from its reference game.
//!
//! Nearly all games differ early, so values are compared in chunks of doubling length, and a
//! reference is computed only as far as some game has matched it.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Result;

use super::tuning::{MAX_SLICE_DURATION, REFERENCE_GRACE_PERIOD};
use crate::lock_ignoring_poison;
use crate::record::MIN_CHECKPOINT_INTERVAL;
use crate::store::checkpoint::{CheckpointStore, LoadedGame};
use crate::store::values::ShiftedGame;
use nimsweep_core::game::{Cancellation, Goal, Stop};
use nimsweep_core::period::Pattern;
use nimsweep_dataset::{ComparisonState, ReferenceComparison};

const MIN_CHUNK_LEN: u64 = 64;
const MAX_CHUNK_LEN: u64 = 1 << 17;

/// Loads, computes and caches the reference games of a run.
pub struct ReferenceCache<'a> {
    checkpoints: &'a CheckpointStore<'a>,
    /// The memory limit of each loaded reference, in bytes.
    memory_per_reference: usize,
    loaded: Vec<Mutex<Option<Box<LoadedGame>>>>,
    /// The number of additional references that may stay loaded between comparisons.
    free_slots: AtomicUsize,
}

/// The reason that a comparison stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComparisonOutcome {
    /// A difference was found, or all requested heaps were compared.
    Done,
    /// The time slice expired.
    Paused,
    /// The reference cannot be computed further within its resource limits.
    LimitExceeded,
}

/// Consecutive values of a reference, and its pattern if the reference is proved.
type ReferenceChunk = (Vec<u64>, Option<Pattern>);

impl<'a> ReferenceCache<'a> {
    /// Creates a cache for `count` references that share `memory` bytes. Up to `worker_count`
    /// references are in use concurrently.
    pub fn new(
        checkpoints: &'a CheckpointStore,
        count: usize,
        memory: usize,
        worker_count: usize,
    ) -> Self {
        let max_resident = count.clamp(1, 4 * worker_count);
        let free_slots = if max_resident == count {
            max_resident
        } else {
            max_resident - worker_count.min(max_resident)
        };
        let loaded = (0..count).map(|_| Mutex::new(None)).collect();
        Self {
            checkpoints,
            memory_per_reference: memory / max_resident,
            loaded,
            free_slots: free_slots.into(),
        }
    }

    /// Extends `comparison` with reference `index` over the first `heap_count` heaps of `game`.
    pub fn extend_comparison(
        &self,
        index: usize,
        comparison: &mut ReferenceComparison,
        (game, heap_count): (ShiftedGame, u64),
        cancellation: &mut dyn Cancellation,
    ) -> Result<ComparisonOutcome> {
        let start_time = Instant::now();
        let mut must_pause = |progress| {
            start_time.elapsed() > REFERENCE_GRACE_PERIOD && cancellation.poll(progress).is_break()
        };
        // If the cache is full, the reference stays loaded only for this comparison.
        let mut uncached = None;
        while comparison.state == ComparisonState::NotCompared
            && comparison.equal_count < heap_count
        {
            if must_pause(game.class.progress()) {
                return self.save_checkpoint(uncached.as_mut()).map(|()| ComparisonOutcome::Paused);
            }
            let start = comparison.equal_count;
            let heaps = start..heap_count.min(start + start.clamp(MIN_CHUNK_LEN, MAX_CHUNK_LEN));
            let (reference_values, reference_pattern) =
                match self.compute_chunk(index, &mut uncached, heaps.clone(), &mut must_pause)? {
                    Ok(chunk) => chunk,
                    Err(outcome) => {
                        return self.save_checkpoint(uncached.as_mut()).map(|()| outcome);
                    }
                };
            let game_values =
                game.class.range(heaps.start + game.offset..heaps.end + game.offset)?;
            let difference = game_values.iter().zip(&reference_values).position(|(a, b)| a != b);
            comparison.equal_count = difference.map_or(heaps.end, |offset| start + offset as u64);
            // Fine and Wilf's theorem, applied to first differences: sequences with periods p and q
            // that agree on p + q consecutive terms are equal.
            let patterns = game.class.proof().map(|proof| proof.pattern).zip(reference_pattern);
            let sufficient_len =
                patterns.map(|(a, b)| a.preperiod.max(b.preperiod) + a.period + b.period + 1);
            if difference.is_some() {
                comparison.state = ComparisonState::Differs;
            } else if sufficient_len
                .is_some_and(|sufficient_len| comparison.equal_count >= sufficient_len)
            {
                comparison.state = ComparisonState::Equal;
            }
        }
        if comparison.state == ComparisonState::Equal {
            comparison.equal_count = comparison.equal_count.max(heap_count);
        }
        self.save_checkpoint(uncached.as_mut()).map(|()| ComparisonOutcome::Done)
    }

    /// Returns the values of reference `index` over `heaps` and its proved pattern, or the reason
    /// that computation stopped before `heaps.end`.
    fn compute_chunk(
        &self,
        index: usize,
        uncached: &mut Option<Box<LoadedGame>>,
        heaps: Range<u64>,
        cancellation: &mut dyn Cancellation,
    ) -> Result<Result<ReferenceChunk, ComparisonOutcome>> {
        let mut slot = lock_ignoring_poison(&self.loaded[index]);
        if slot.is_none() && uncached.is_none() {
            let has_free_slot =
                self.free_slots.try_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok();
            let destination = if has_free_slot { &mut *slot } else { &mut *uncached };
            *destination = Some(self.checkpoints.load_reference(index)?.into());
        }
        let reference = uncached
            .as_mut()
            .or(slot.as_mut())
            .expect("the reference must be loaded at this point");
        let is_missing_values = |reference: &LoadedGame| {
            reference.game.proof().is_none() && reference.game.progress().heap + 1 < heaps.end
        };
        if is_missing_values(reference) {
            let start_time = Instant::now();
            let limits = Goal { memory: self.memory_per_reference, ..Goal::heaps(heaps.end - 1) };
            let stop = reference.game.advance(&limits, cancellation)?;
            reference.unsaved_time += start_time.elapsed();
            self.checkpoints.save_checkpoint(reference, MAX_SLICE_DURATION)?;
            if is_missing_values(reference) {
                return Ok(Err(if stop == Stop::Paused {
                    ComparisonOutcome::Paused
                } else {
                    ComparisonOutcome::LimitExceeded
                }));
            }
        }
        Ok(Ok((reference.game.range(heaps)?, reference.game.proof().map(|proof| proof.pattern))))
    }

    fn save_checkpoint(&self, reference: Option<&mut Box<LoadedGame>>) -> Result<()> {
        reference.map_or(Ok(()), |reference| {
            self.checkpoints.save_checkpoint(reference, MIN_CHECKPOINT_INTERVAL)
        })
    }

    /// Unloads all references, saving those with enough unsaved time to justify a checkpoint.
    pub fn save_and_unload(&self) -> Result<()> {
        self.loaded
            .iter()
            .try_for_each(|slot| self.save_checkpoint(lock_ignoring_poison(slot).take().as_mut()))
    }
}
