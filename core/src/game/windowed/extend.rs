//! Extends a windowed history to the last heap that a cycle's proof requires, and completes that
//! proof.

use std::borrow::Cow;
use std::io;

use super::cycle_search::CycleSearch;
use super::replay::ReplayReader;
use super::resolve::HeapResolver;
use super::{WindowedHistory, WindowedPhase, theorem};
use crate::game::batch_sizer::BatchSizer;
use crate::game::packed;
use crate::game::schema::{CycleVerification, WitnessBounds};
use crate::game::split_scan::FullSplitScan;
use crate::game::statistics::ValueStatistics;
use crate::game::step::{StepContext, StepOutcome};
use crate::game::tuning::{REPLAY_BATCH_SIZE, STATISTICS_LAG};
use crate::game::window::SlidingWindow;
use crate::period::{self, Certificate, Proof, repeated_window};
use crate::stop::Stop;

impl WindowedHistory {
    /// Runs one step of [`WindowedPhase::Extending`], and switches phase when required.
    pub(super) fn step_extending(
        &mut self,
        context: &StepContext,
        batch_sizer: &mut BatchSizer,
        statistics: &mut ValueStatistics,
    ) -> io::Result<StepOutcome> {
        let mut end = context.target_len;
        if let Some(proof) = self.select_proof(context) {
            if proof.computed_to < self.len {
                return Ok(self.step_proof(context, proof, statistics));
            }
            end = end.min(proof.computed_to + 1);
        }
        if !self.step_statistics(context, statistics, self.len) {
            return Ok(StepOutcome::Continue);
        }
        let stop = (self.len >= end).then_some(Stop::Heaps);
        let stop = stop.or_else(|| (!self.shrink_window_to_fit(context)).then_some(Stop::Memory));
        if self.search.should_search(&self.snapshot_index, self.len)
            || stop.is_some() && self.search.is_outdated(self.len)
        {
            self.start_cycle_search(context);
        } else if let Some(stop) = stop {
            return Ok(StepOutcome::Stop(stop));
        } else if self.step_window_fill(context) {
            self.compute_batch(context, batch_sizer, end, statistics)?;
        }
        Ok(StepOutcome::Continue)
    }

    fn compute_batch(
        &mut self,
        context: &StepContext,
        batch_sizer: &mut BatchSizer,
        end: u64,
        statistics: &mut ValueStatistics,
    ) -> io::Result<()> {
        let (start, end) = (self.len, batch_sizer.compute_next_batch_end(self.len).min(end));
        let result = batch_sizer.time_batch(end - start, || {
            self.window.extend_to(context, self.snapshot_index.mask, end, None)
        });
        let scan_progress = match &mut self.phase {
            WindowedPhase::Extending(scan_progress) => {
                scan_progress.take().filter(|_| self.window.len() == start)
            }
            _ => None,
        };
        if self.window.len() > start {
            let witness_bound = self.window.take_witness_bound();
            self.record_new_heaps(context, witness_bound)?;
            self.step_statistics(context, statistics, self.len);
        }
        match result {
            Ok(()) => {}
            // A cycle search is much cheaper than a full split scan, and a proof avoids the scan.
            Err(_) if self.search.is_outdated(self.len) => self.start_cycle_search(context),
            Err(unresolved) => {
                let scan = FullSplitScan::new(unresolved, scan_progress, &self.window, statistics);
                self.phase = WindowedPhase::ResolvingHeap(Box::new(HeapResolver::new(scan)));
                self.step_resolving_heap(context)?;
            }
        }
        Ok(())
    }

    /// Records the window's new heaps, whose witnesses had smaller parts up to `witness_bound`.
    pub(super) fn record_new_heaps(
        &mut self,
        context: &StepContext,
        witness_bound: u64,
    ) -> io::Result<()> {
        (self.len, self.replay) = (self.window.len(), None);
        self.witnesses.record_batch(
            witness_bound,
            self.len,
            self.compute_min_certificate_part_limit(context),
        );
        self.snapshot_index.record_states(self.len, &|heaps| {
            Ok(Cow::Borrowed(self.window.get_resident_values(heaps)))
        })
    }

    fn start_cycle_search(&mut self, context: &StepContext) {
        self.pin_snapshot(self.len);
        self.phase = WindowedPhase::SearchingCycle(CycleSearch::new(
            context,
            &self.snapshot_index,
            self.len,
        ));
    }

    /// Pins a snapshot at `heap`, if its state is in the window, so that a replay can start there.
    pub(super) fn pin_snapshot(&mut self, heap: u64) {
        if let Some(state) = self.get_resident_state(heap) {
            self.snapshot_index.pin_snapshot((heap, packed::pack_block(state)));
        }
    }

    pub(super) fn get_resident_state(&self, heap: u64) -> Option<&[u32]> {
        let state = self
            .window
            .get_resident_values(heap.checked_sub(self.snapshot_index.width as u64)?..heap);
        (state.len() == self.snapshot_index.width).then_some(state)
    }

    /// Replays one batch of missing values into the window. Returns true if none were missing.
    fn step_window_fill(&mut self, context: &StepContext) -> bool {
        let Some(heaps) = self.window.compute_missing_range() else { return true };
        let replay = ReplayReader::reuse_or_create(
            &mut self.replay,
            context,
            &self.snapshot_index,
            heaps.start,
        );
        self.window.fill_missing_values(
            context,
            replay.read_batch(context, &self.snapshot_index, heaps.end),
        );
        false
    }

    /// Advances `statistics` by one batch towards `len - STATISTICS_LAG` heaps. Returns true once
    /// that length is reached.
    fn step_statistics(
        &mut self,
        context: &StepContext,
        statistics: &mut ValueStatistics,
        len: u64,
    ) -> bool {
        if statistics.len() > len {
            let prefix_statistics = Some(&self.prefix_statistics)
                .filter(|prefix_statistics| prefix_statistics.len() <= len);
            *statistics = prefix_statistics.cloned().unwrap_or_default();
        }
        let heaps = statistics.len()..len.saturating_sub(STATISTICS_LAG);
        let resident = self.window.get_resident_values(heaps.clone());
        if !resident.is_empty() {
            statistics.add_values(resident);
        } else if !heaps.is_empty() {
            let replay = ReplayReader::reuse_or_create(
                &mut self.replay,
                context,
                &self.snapshot_index,
                heaps.start,
            );
            statistics.add_values(replay.read_batch(context, &self.snapshot_index, heaps.end));
            if statistics.len() == heaps.end {
                // Pin a snapshot, because a summary resumes counting at this heap.
                let snapshot = replay.take_snapshot(&self.snapshot_index);
                self.snapshot_index.pin_snapshot(snapshot);
            }
        }
        statistics.len() >= heaps.end
    }

    fn compute_min_certificate_part_limit(&self, context: &StepContext) -> u64 {
        self.witnesses.compute_min_certificate_part_limit(
            context.rule,
            self.snapshot_index.last_rare,
            context.tuning,
        )
    }

    /// Returns the proof that the detected cycle will have once enough heaps are verified.
    fn select_proof(&self, context: &StepContext) -> Option<Proof> {
        let (cycle, max_small_part) =
            (self.search.cycle?, self.compute_min_certificate_part_limit(context));
        let rare = (self.snapshot_index.mask, self.snapshot_index.last_rare);
        let proof =
            theorem::select_theorem(context.rule, cycle, rare, max_small_part, context.tuning)?;
        // Fall back to the standard theorem, which needs more heaps but no larger window.
        let exceeds_memory_limit = proof.computed_to < self.len
            && self.find_unverified_certificate(&proof).is_some()
            && max_small_part as usize > self.max_small_part
            && !self.fits_in_memory(context, max_small_part as usize);
        if exceeds_memory_limit {
            period::derive_required_proof(context.rule, cycle)
        } else {
            Some(proof)
        }
    }

    /// Returns the repeated-window certificate of `proof` if some of its witnesses are unverified.
    fn find_unverified_certificate(&self, proof: &Proof) -> Option<repeated_window::Certificate> {
        let Certificate::RepeatedWindow(certificate) = proof.certificate else { return None };
        (certificate.window[0]
            < self.witnesses.compute_first_resolved_heap(certificate.max_small_part))
        .then_some(certificate)
    }

    /// Runs one step of completing `proof`. All heaps up to `proof.computed_to` must be verified.
    fn step_proof(
        &mut self,
        context: &StepContext,
        proof: Proof,
        statistics: &mut ValueStatistics,
    ) -> StepOutcome {
        self.window.release_engine();
        let Some(certificate) = self.find_unverified_certificate(&proof) else {
            let is_counted = self.step_statistics(context, statistics, proof.computed_to + 1);
            return if is_counted { StepOutcome::Proved(proof) } else { StepOutcome::Continue };
        };
        let ([first, last], max_small_part) =
            (certificate.window, certificate.max_small_part as usize);
        if !self.fits_in_memory(context, max_small_part) {
            return StepOutcome::Stop(Stop::Memory);
        }
        // If `first` is below the minimum window length, start later: the states are periodic.
        let start = first.max(SlidingWindow::compute_min_len(context, max_small_part));
        let mut end = start + last + 1 - first;
        if start == first {
            end = end.min(self.witnesses.compute_first_resolved_heap(certificate.max_small_part));
        }
        self.pin_snapshot(statistics.len());
        self.window =
            SlidingWindow::new_empty(context, max_small_part, start, self.count_engine_bytes());
        self.phase = WindowedPhase::VerifyingCycle(CycleVerification { end, witness_bound: 0 });
        StepOutcome::Continue
    }

    /// Runs one step of [`WindowedPhase::VerifyingCycle`].
    pub(super) fn step_verifying_cycle(
        &mut self,
        context: &StepContext,
        CycleVerification { end, witness_bound }: CycleVerification,
    ) {
        if !self.step_window_fill(context) {
            return;
        }
        let (max_small_part, batch_end) =
            (self.window.max_small_part() as u64, self.window.len() + REPLAY_BATCH_SIZE as u64);
        let result =
            self.window.extend_to(context, self.snapshot_index.mask, batch_end.min(end), None);
        let witness_bound = witness_bound.max(self.window.take_witness_bound());
        if result.is_err() {
            self.witnesses.failed_part_limit = max_small_part;
        } else if self.window.len() == end {
            // This pass and the verified heaps after it cover a period, so every heap is resolved.
            let later_bound = Some(self.witnesses.witness_bound)
                .filter(|&later_bound| later_bound <= max_small_part);
            let witness_bound = witness_bound.max(later_bound.unwrap_or(0));
            self.witnesses = WitnessBounds { from_heap: 0, witness_bound, ..self.witnesses };
        } else {
            self.phase = WindowedPhase::VerifyingCycle(CycleVerification { end, witness_bound });
            return;
        }
        self.window = SlidingWindow::new_empty(
            context,
            self.max_small_part,
            self.len,
            self.count_engine_bytes(),
        );
        self.phase = WindowedPhase::Extending(None);
    }
}
