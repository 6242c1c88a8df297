//! One time slice of a class: compute values, store them, compare them with the references, and
//! publish the records.
//!
//! Only the member with the greatest shift is computed. The other steps run for every member.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::context::RunContext;
use super::member::ActiveMember;
use super::scheduler::Scheduler;
use super::tuning::{
    ALWAYS_RESIDENT_HEAPS, INITIAL_RECOMPUTE_HEAPS, LOADED_BYTES_PER_HEAP, SLICE_GRACE_PERIOD,
};
use crate::analysis::compute_representative_sort_key;
use crate::plan::ClassMember;
use crate::record::{self, MIN_CHECKPOINT_INTERVAL};
use crate::store::checkpoint::LoadedGame;
use nimsweep_core::game::{Game, GameProgress, Goal, Stop};
use nimsweep_dataset::GameResult;

/// The result of a time slice. Variants are ordered so that a class takes its members' maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SliceOutcome {
    /// No work remains.
    Finished,
    /// The class reached its memory limit.
    NeedsMemory,
    /// The class needs another time slice.
    NeedsTime,
}

/// One scheduled execution of a class.
pub struct TimeSlice<'a> {
    context: &'a RunContext<'a>,
    scheduler: &'a Scheduler,
    /// Receives the class's current heap, for progress reporting.
    current_heap: &'a AtomicU64,
    end_time: Instant,
    members: Vec<ActiveMember>,
    compute_time: Duration,
}

impl<'a> TimeSlice<'a> {
    /// Creates a slice for `games`, the unfinished members of the class in `loaded`, which must be
    /// sorted by descending shift.
    pub fn new(
        (context, scheduler, current_heap): (&'a RunContext, &'a Scheduler, &'a AtomicU64),
        games: Vec<(ClassMember, Option<GameResult>)>,
        loaded: &mut LoadedGame,
        end_time: Instant,
    ) -> Result<Self> {
        let first = games[0].0;
        let rule = context.plan.config.games.parse_rule(first.game);
        if *loaded.game.rule() != rule {
            loaded.game = loaded
                .game
                .twin(&rule, u64::MAX)?
                .expect("class members must have the same standard form");
        }
        let member = |(class_member, previous): (ClassMember, _)| {
            ActiveMember::new(
                context,
                class_member.game,
                first.shift - class_member.shift,
                previous,
                &loaded.game,
            )
        };
        let members = games.into_iter().map(member).collect();
        Ok(Self {
            context,
            scheduler,
            current_heap,
            end_time,
            members,
            compute_time: Duration::ZERO,
        })
    }

    /// Runs the slice, saves a checkpoint if enough time is unsaved, and publishes each member's
    /// record.
    pub fn run_slice(mut self, loaded: &mut LoadedGame) -> Result<SliceOutcome> {
        let start_heap = loaded.game.progress().heap;
        let (stop, has_pending_values) = self.process_members(loaded)?;
        let GameProgress { heap, memory_usage: bytes } = loaded.game.progress();
        self.context.gains.record_computed_heaps(heap.saturating_sub(start_heap));
        let rate =
            heap.saturating_sub(start_heap) as f64 / self.compute_time.as_secs_f64().max(1e-9);
        // Exclude capacity reserved for later heaps, which loading a checkpoint does not allocate.
        let bytes = bytes.min((heap as usize).saturating_mul(LOADED_BYTES_PER_HEAP));
        loaded.unsaved_time += self.compute_time;
        self.context.checkpoints.save_checkpoint(loaded, MIN_CHECKPOINT_INTERVAL)?;

        let mut outcome =
            if has_pending_values { SliceOutcome::NeedsTime } else { SliceOutcome::Finished };
        let grace_deadline = Instant::now() + SLICE_GRACE_PERIOD;
        // The likeliest class representative comes first, so that it holds the heap lists.
        let (plan, mut members) = (self.context.plan, std::mem::take(&mut self.members));
        members
            .sort_by_key(|member| compute_representative_sort_key(plan.get_game_name(member.game)));
        let mut listed_depth = None;
        for member in members {
            let comparisons = member.collect_comparisons();
            if member.is_final {
                let previous =
                    member.previous_record.expect("is_final implies that previous_record is set");
                self.context
                    .records
                    .set_record(member.game, GameResult { comparisons, ..previous });
                continue;
            }
            let (result, stop) =
                self.summarize_member(&member, loaded, (stop, grace_deadline), &mut listed_depth)?;
            outcome = outcome.max(match stop {
                Stop::Paused => SliceOutcome::NeedsTime,
                Stop::Memory => SliceOutcome::NeedsMemory,
                Stop::Proof | Stop::Heaps | Stop::Overflow | Stop::Bound => SliceOutcome::Finished,
            });
            let record = GameResult {
                comparisons,
                memory_usage: bytes,
                seconds: self.compute_time.as_secs_f64(),
                rate,
                ..result
            };
            self.context.publish_record(member.game, record, member.previous_record)?;
        }
        Ok(outcome)
    }

    fn is_expired(&self) -> bool {
        self.context.clock.now() >= self.end_time || self.is_cancelled()
    }

    /// Returns whether the run is cancelled, or the rest of its time is reserved.
    fn is_cancelled(&self) -> bool {
        self.context.cancellation.is_requested()
            || self.scheduler.get_deadline().is_some_and(|end| self.context.clock.now() >= end)
    }

    fn build_limits(&self, heaps: u64) -> Goal {
        let memory = self.scheduler.compute_memory_per_task(self.context.records.excess_bytes());
        Goal { heaps, memory, threads: self.scheduler.compute_threads_per_task() }
    }

    /// Computes, stores and compares values until the work is done, memory is exhausted or the
    /// slice expires. Returns the stop reason, and whether values remain to be stored or compared.
    fn process_members(&mut self, loaded: &mut LoadedGame) -> Result<(Stop, bool)> {
        // Compute up to heap 0 of every member, even if the slice has expired.
        let last_offset = self.members[self.members.len() - 1].offset;
        if loaded.game.progress().heap < last_offset {
            loaded.game.advance(&Goal::heaps(last_offset), &mut |_| false)?;
        }
        loop {
            // After cancellation, a slice computes nothing and only creates missing rows.
            let stop = if self.is_cancelled() {
                Stop::Paused
            } else {
                self.advance_class(&mut loaded.game)?
            };
            let mut members = std::mem::take(&mut self.members);
            let mut has_pending_values = false;
            for member in members.iter_mut().filter(|_| !loaded.game.rule().is_misere()) {
                has_pending_values |=
                    member.write_and_compare_values(self.context, &loaded.game, &mut |_| {
                        self.is_expired()
                    })?;
            }
            self.members = members;
            let has_work = |member: &ActiveMember| {
                !member.is_final || member.find_next_pending_heap(self.context).is_some()
            };
            let can_continue = stop == Stop::Paused && self.members.iter().any(has_work);
            if !(can_continue || has_pending_values) || self.is_expired() {
                let is_final = |member: &&ActiveMember| member.is_final;
                let is_missing_values =
                    can_continue && self.members.iter().filter(is_final).any(has_work);
                return Ok((stop, has_pending_values || is_missing_values));
            }
        }
    }

    /// Advances `class`, pausing before values that are yet to be stored or compared are evicted.
    fn advance_class(&mut self, class: &mut Game) -> Result<Stop> {
        let pending_heap_of = |member: &ActiveMember| {
            Some(member.find_next_pending_heap(self.context)? + member.offset)
        };
        let first_pending_heap =
            self.members.iter().filter_map(pending_heap_of).min().unwrap_or(u64::MAX);
        let pause_heap = if class.rule().is_misere() {
            u64::MAX
        } else {
            first_pending_heap.max(ALWAYS_RESIDENT_HEAPS)
        };
        let max_heap = self.members.iter().map(|member| member.max_heap + member.offset).max();
        let max_heap = max_heap.unwrap_or(0);
        // A recomputation may produce all missing values at any heap, so double the limit each
        // time.
        let is_recomputing_values = self.members.iter().all(|member| member.is_final);
        let doubled_heap = (2 * class.progress().heap).max(INITIAL_RECOMPUTE_HEAPS);
        let limits = self.build_limits(if is_recomputing_values {
            max_heap.min(doubled_heap)
        } else {
            max_heap
        });

        let start_time = self.context.clock.now();
        let mut stop = class.advance(&limits, &mut |progress: GameProgress| {
            self.current_heap.store(progress.heap, Relaxed);
            progress.heap >= pause_heap
                || self.scheduler.compute_threads_per_task() != limits.threads
                || self.is_expired()
        })?;
        if stop == Stop::Paused && self.is_expired() {
            let grace_deadline = Instant::now() + SLICE_GRACE_PERIOD;
            class.finish_proof_search(&mut |_| Instant::now() >= grace_deadline)?;
        }
        self.compute_time += self.context.clock.now() - start_time;
        if stop == Stop::Heaps && limits.heaps < max_heap {
            stop = Stop::Paused;
        }
        Ok(if class.proof().is_some() { Stop::Proof } else { stop })
    }

    /// Returns the result and stop reason that `member` would have if it were computed alone.
    /// `listed_depth` is the greatest depth of an earlier member that holds the heap lists.
    fn summarize_member(
        &self,
        member: &ActiveMember,
        loaded: &mut LoadedGame,
        (stop, grace_deadline): (Stop, Instant),
        listed_depth: &mut Option<u64>,
    ) -> Result<(GameResult, Stop)> {
        let config = self.context.plan.config;
        let mut build_result = |game: &Game, stop: Stop| -> Result<_> {
            let mut result = record::summarize_game(game, stop.into(), config.thresholds)?;
            let depth = Some(if result.is_proved() { u64::MAX } else { member.max_heap });
            if depth > *listed_depth {
                record::add_heap_lists(&mut result, game)?;
                *listed_depth = depth;
            }
            Ok(result)
        };
        let (rule, class) = (config.games.parse_rule(member.game), &loaded.game);
        let is_computed_game = rule == *class.rule() && class.progress().heap <= member.max_heap;
        let Some(mut member_game) =
            (!is_computed_game).then(|| class.twin(&rule, member.max_heap)).transpose()?.flatten()
        else {
            let result = build_result(class, stop)?;
            member.write_misere_values(self.context, class, &result.summary)?;
            let stop = if result.is_proved() { Stop::Proof } else { stop };
            return Ok((result, stop));
        };
        let start_time = Instant::now();
        let mut should_pause = |_| Instant::now() >= grace_deadline && self.is_expired();
        // The member's proof may need a few more heaps than the class's proof.
        let is_class_finished = matches!(stop, Stop::Proof | Stop::Heaps);
        let member_stop = if is_class_finished || member_game.progress().heap >= member.max_heap {
            member_game.advance(&self.build_limits(member.max_heap), &mut should_pause)?
        } else {
            member_game.finish_proof_search(&mut should_pause)?;
            if member_game.proof().is_some() { Stop::Proof } else { stop }
        };
        let result = build_result(&member_game, member_stop)?;
        // Checkpoint the member's additional heaps, so that the next slice does not recompute them.
        if member_stop == Stop::Paused
            && class.proof().is_some()
            && member_game.progress().heap < member.max_heap
        {
            (loaded.game, loaded.unsaved_time) =
                (member_game, loaded.unsaved_time + start_time.elapsed());
            self.context.checkpoints.save_checkpoint(loaded, MIN_CHECKPOINT_INTERVAL)?;
        }
        Ok((result, member_stop))
    }
}
