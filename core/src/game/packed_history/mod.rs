//! History of a sparse game whose rare heaps are too recent for windowed storage. All values are
//! stored in packed form.
//!
//! A sliding window still verifies new heaps. Each rare heap above `max_small_part` is a part in a
//! split of every later heap, so the engine reads the complementary parts sequentially from the
//! store.

mod period_search;

use std::io;
use std::ops::Range;

use super::batch_sizer::BatchSizer;
use super::schema;
use super::split_scan::{FullSplitScan, HeapClassification};
use super::statistics::ValueStatistics;
use super::step::StepContext;
use super::tuning::{MAX_RARE_HEAPS, MAX_WINDOWED_VALUE};
use super::value_store::{PackedValueStore, split_into_blocks};
use super::window::{self, SlidingWindow, shift_mask};
use crate::engine::Mask;
use crate::period::{self, Pattern, Proof, Thresholds};
use crate::rule::Rule;
use crate::stop::Stop;

/// [`PackedHistory::find_long_pattern`] finds every pattern that spans at least this many heaps.
pub const MIN_LONG_PATTERN_SPAN: u64 = 2 * period_search::MIN_REPEAT_LEN;

/// A history that stores every value in packed form, in memory or on disk.
pub struct PackedHistory {
    pub store: PackedValueStore,
    pub mask: Mask,
    /// The `(heap, value)` pairs of the rare heaps above the window's `max_small_part`.
    out_of_window_heaps: Vec<(u64, u32)>,
    window: SlidingWindow,
    phase: PackedPhase,
}

enum PackedPhase {
    /// The window verifies new heaps. Holds the next heap's scan progress after a checkpoint load.
    Extending(Option<schema::SplitScanProgress>),
    ResolvingHeap(Box<FullSplitScan>),
}

impl PackedHistory {
    /// Estimates the bytes needed in addition to the value store.
    pub fn estimate_memory(
        context: &StepContext,
        max_small_part: usize,
        engine_bytes: usize,
    ) -> usize {
        let scan_bytes = 2 * context.tuning.parts_per_step as usize * size_of::<u32>();
        SlidingWindow::estimate_memory(context, max_small_part) + 2 * engine_bytes + scan_bytes
    }

    /// Creates a history whose rare heaps above `max_small_part` are `out_of_window_heaps`.
    pub fn new(
        context: &StepContext,
        store: PackedValueStore,
        mask: Mask,
        out_of_window_heaps: Vec<(u64, u32)>,
        max_small_part: usize,
        engine_bytes: usize,
    ) -> Self {
        let window = SlidingWindow::new_empty(context, max_small_part, store.len(), engine_bytes);
        Self { store, mask, out_of_window_heaps, window, phase: PackedPhase::Extending(None) }
    }

    /// Like [`Self::new`], but scans `store` for the heaps that are rare under `mask`.
    pub fn with_mask(
        context: &StepContext,
        store: PackedValueStore,
        mask: Mask,
        max_small_part: usize,
        engine_bytes: usize,
    ) -> io::Result<Self> {
        let rare_heaps = find_rare_heaps(&store, mask, max_small_part as u64 + 1..store.len())?;
        Ok(Self::new(context, store, mask, rare_heaps, max_small_part, engine_bytes))
    }

    /// Returns the largest suitable part limit for `len` values, if its window leaves half of the
    /// memory limit for growth.
    pub fn select_part_limit(context: &StepContext, len: u64, rare_count: u64) -> Option<usize> {
        window::list_candidate_part_limits(context, rare_count).find(|&max_small_part| {
            SlidingWindow::compute_min_len(context, max_small_part) <= len
                && window::compute_min_part_limit(context.rule) <= max_small_part
                && Self::estimate_memory(context, max_small_part, 0) <= context.memory_limit / 2
        })
    }

    /// Replaces the window by a smaller one that fits the memory limit, if there is one.
    fn shrink_window(&mut self, context: &StepContext, rare_count: u64) -> io::Result<()> {
        let (len, old_limit) = (self.store.len(), self.max_small_part());
        let new_limit = Self::select_part_limit(context, len, rare_count);
        if let Some(new_limit) = new_limit.filter(|&new_limit| new_limit < old_limit) {
            let heaps = new_limit as u64 + 1..old_limit as u64 + 1;
            self.out_of_window_heaps.splice(..0, find_rare_heaps(&self.store, self.mask, heaps)?);
            self.window = SlidingWindow::new_empty(context, new_limit, len, 0);
            self.phase = PackedPhase::Extending(None);
        }
        Ok(())
    }

    /// Returns the memory needed apart from the store's packed values.
    fn compute_fixed_bytes(&self, context: &StepContext) -> usize {
        Self::estimate_memory(context, self.max_small_part(), self.count_engine_bytes())
            + size_of_val(&self.out_of_window_heaps[..])
    }

    pub fn out_of_window_heaps(&self) -> &[(u64, u32)] {
        &self.out_of_window_heaps
    }

    pub fn max_small_part(&self) -> usize {
        self.window.max_small_part()
    }

    pub fn count_engine_bytes(&self) -> usize {
        self.window.engine_bytes
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.store.count_allocated_bytes()
            + self.window.count_allocated_bytes()
            + size_of_val(&self.out_of_window_heaps[..])
    }

    /// Computes heaps below `end` for a few milliseconds. Returns any reason to stop.
    pub fn step_extending(
        &mut self,
        context: &StepContext,
        batch_sizer: &mut BatchSizer,
        end: u64,
        statistics: &ValueStatistics,
    ) -> io::Result<Option<Stop>> {
        if self.compute_fixed_bytes(context) + self.store.count_overhead_bytes()
            > context.memory_limit
        {
            self.shrink_window(context, statistics.count_rare_heaps(self.mask).count)?;
        }
        let required_bytes = self.compute_fixed_bytes(context);
        let is_sparse = self.out_of_window_heaps.len() as u64 <= MAX_RARE_HEAPS
            && statistics.max_value() < MAX_WINDOWED_VALUE;
        if !is_sparse
            || required_bytes > context.memory_limit
            || !self
                .store
                .spill_to_limit(context.memory_limit - required_bytes, context.temp_files)?
        {
            return Ok(Some(Stop::Memory));
        }
        while let Some(heaps) =
            self.window.compute_missing_range().and_then(|heaps| split_into_blocks(heaps).next())
        {
            self.window.fill_missing_values(context, &self.store.collect_values(heaps)?);
        }
        if let PackedPhase::Extending(_) = self.phase {
            self.compute_batch(context, batch_sizer, end, statistics)?;
        }
        if let PackedPhase::ResolvingHeap(scan) = &mut self.phase {
            if scan.classify_heap(self.mask).is_none() {
                let [small, large] = scan.compute_next_block_ranges(context);
                scan.scan_block(
                    &self.store.collect_values(small)?,
                    &self.store.collect_values(large)?,
                );
            }
            if let Some(classification) = scan.classify_heap(self.mask) {
                self.append_heap(classification);
            }
        }
        Ok(None)
    }

    fn compute_batch(
        &mut self,
        context: &StepContext,
        batch_sizer: &mut BatchSizer,
        end: u64,
        statistics: &ValueStatistics,
    ) -> io::Result<()> {
        let Self { store, out_of_window_heaps, window, mask, .. } = self;
        // A batch of at most `max_small_part` heaps reads only values already in the store.
        let (start, max_small_part) = (window.len(), window.max_small_part());
        let end =
            batch_sizer.compute_next_batch_end(start).min(end).min(start + max_small_part as u64);
        let mut read_error = None;
        let mut read = |heaps: Range<u64>, values: &mut Vec<u32>| {
            let len = values.len() + (heaps.end - heaps.start) as usize;
            if let Err(error) = store.read_into(heaps, values) {
                read_error = Some(error);
                values.resize(len, 0);
            }
        };
        let result = batch_sizer.time_batch(end - start, || {
            window.extend_to(context, *mask, end, Some((out_of_window_heaps, &mut read)))
        });
        if let Some(error) = read_error {
            // Discard the window, since its new values were computed from placeholder zeros.
            *window = SlidingWindow::new_empty(context, max_small_part, start, window.engine_bytes);
            return Err(error);
        }
        store.push_values(window.get_resident_values(start..window.len()));
        let saved = match &mut self.phase {
            PackedPhase::Extending(saved) => saved.take().filter(|_| window.len() == start),
            PackedPhase::ResolvingHeap(_) => None,
        };
        if let Err(unresolved) = result {
            self.phase = PackedPhase::ResolvingHeap(Box::new(FullSplitScan::new(
                unresolved, saved, window, statistics,
            )));
        }
        Ok(())
    }

    fn append_heap(&mut self, classification: HeapClassification) {
        let value = match classification {
            HeapClassification::Common(value) => value,
            HeapClassification::NewBit(value, mask) => {
                self.mask = mask;
                self.window.release_engine();
                value
            }
            HeapClassification::Rare(value) => {
                self.out_of_window_heaps.push((self.store.len(), value));
                value
            }
        };
        self.window.push_value(value);
        self.store.push_values(&[value]);
        self.phase = PackedPhase::Extending(None);
    }

    /// Frees the window's values and engine, and keeps the store.
    pub fn release_window(&mut self, context: &StepContext) {
        self.window = SlidingWindow::new_empty(
            context,
            self.max_small_part(),
            self.store.len(),
            self.count_engine_bytes(),
        );
    }

    /// Searches for a proof, with the same result as a search of the unpacked sequence.
    pub fn find_proof(&self, rule: &Rule) -> io::Result<Option<Proof>> {
        let len = self.store.len();
        let pattern = period_search::find_least_pattern(&self.store, len, len / 2, |_| true)?;
        let proof = pattern.and_then(|pattern| period::derive_required_proof(rule, pattern));
        Ok(proof.filter(|proof| proof.computed_to < len))
    }

    /// Finds the least pattern of the first `len` values that satisfies `thresholds`, which require
    /// `span` heaps. Patterns shorter than [`MIN_LONG_PATTERN_SPAN`] may be missed.
    pub fn find_long_pattern(
        &self,
        len: u64,
        span: u64,
        thresholds: &Thresholds,
    ) -> io::Result<Option<Pattern>> {
        // With at least two periods, at least half of `span` repeats earlier values.
        period_search::find_least_pattern(&self.store, len, span / 2, |pattern| {
            thresholds.accepts_pattern(pattern, len - 1)
        })
    }

    /// Returns the first `len` heaps of the equivalent game in `context`, which has `shift` more
    /// leading zeros.
    pub fn with_shift(&self, context: &StepContext, shift: i64, len: u64) -> io::Result<Self> {
        let store = self.store.with_shift(shift, len);
        let (mask, max_small_part) = (shift_mask(self.mask, shift), self.max_small_part() as u64);
        // The shift can move rare heaps across `max_small_part` in either direction.
        let boundary = max_small_part + 1..max_small_part + 1 + shift.max(0) as u64;
        let boundary = find_rare_heaps(&store, mask, boundary)?;
        let shifted = self
            .out_of_window_heaps
            .iter()
            .map(|&(heap, value)| (heap.saturating_add_signed(shift), value));
        let out_of_window_heaps = boundary
            .into_iter()
            .chain(shifted.filter(|&(heap, _)| max_small_part < heap && heap < len));
        Ok(Self::new(
            context,
            store,
            mask,
            out_of_window_heaps.collect(),
            self.max_small_part(),
            self.count_engine_bytes(),
        ))
    }

    pub fn to_checkpoint(&self, statistics: &ValueStatistics) -> schema::SavedPackedHistory {
        schema::SavedPackedHistory {
            statistics: statistics.to_checkpoint(),
            mask: self.mask,
            max_small_part: self.max_small_part(),
            out_of_window_heaps: self.out_of_window_heaps.clone(),
            scan_progress: match &self.phase {
                PackedPhase::Extending(saved) => saved.clone(),
                PackedPhase::ResolvingHeap(scan) => Some(scan.to_checkpoint()),
            },
            resident_bytes: self.store.count_allocated_bytes(),
        }
    }

    pub fn from_checkpoint(
        context: &StepContext,
        saved: schema::SavedPackedHistory,
        store: PackedValueStore,
        engine_bytes: usize,
    ) -> (Self, ValueStatistics) {
        let schema::SavedPackedHistory {
            statistics,
            mask,
            max_small_part,
            out_of_window_heaps,
            scan_progress,
            ..
        } = saved;
        let packed_history =
            Self::new(context, store, mask, out_of_window_heaps, max_small_part, engine_bytes);
        (Self { phase: PackedPhase::Extending(scan_progress), ..packed_history }, statistics.into())
    }
}

/// Returns the `(heap, value)` pairs of those `heaps` in `store` that are rare under `mask`.
fn find_rare_heaps(
    store: &PackedValueStore,
    mask: Mask,
    heaps: Range<u64>,
) -> io::Result<Vec<(u64, u32)>> {
    let mut rare_heaps = Vec::new();
    for heaps in split_into_blocks(heaps) {
        let values = heaps.clone().zip(store.collect_values(heaps)?);
        rare_heaps.extend(values.filter(|&(heap, value)| !mask.is_common(heap, value)));
    }
    Ok(rare_heaps)
}
