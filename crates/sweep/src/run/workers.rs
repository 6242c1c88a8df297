//! The worker pool: rayon threads run the scheduler's tasks while the calling thread reports
//! progress.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::context::RunContext;
use super::scheduler::{ClassTask, Scheduler, SchedulerBudget};
use super::time_slice::{SliceOutcome, TimeSlice};
use super::tuning::{MAX_RECOMPUTE_WARNINGS, MIN_REPORTED_RECOMPUTE_SECONDS, PROGRESS_INTERVAL};
use crate::lock_ignoring_poison;
use crate::plan::ClassMember;
use nimsweep_dataset::{GameResult, StoppedBy};

/// Runs the time slices of a set of classes on a thread pool.
pub struct WorkerPool<'a> {
    context: &'a RunContext<'a>,
    scheduler: Scheduler,
    workers: Vec<WorkerStatus>,
    /// The number of games (not classes) that need more time.
    unfinished_count: AtomicUsize,
    /// Whether a class that reaches its memory limit will be run again with all the memory.
    defers_classes: bool,
    remaining: Mutex<RemainingClasses>,
    recompute_warning_count: AtomicUsize,
}

/// The representatives of the classes that a [`WorkerPool`] did not finish.
#[derive(Default)]
pub struct RemainingClasses {
    /// The classes that need more time.
    pub timed_out: Vec<usize>,
    /// The classes that need more memory than their share, and can be retried with all of it.
    pub deferred: Vec<usize>,
}

/// A worker thread panicked while it computed the game with this name.
#[derive(Debug, thiserror::Error)]
#[error("internal error: a worker panicked on game {0}")]
struct WorkerPanicError(String);

/// The game and heap that one worker is computing.
#[derive(Default)]
struct WorkerStatus {
    game: Mutex<Option<usize>>,
    heap: AtomicU64,
}

impl<'a> WorkerPool<'a> {
    /// Schedules the classes of `representatives` under `budget`.
    pub fn new(
        context: &'a RunContext,
        budget: SchedulerBudget,
        representatives: &[usize],
    ) -> Self {
        let class_stats = representatives.iter().map(|&representative| {
            (representative, context.compute_scheduling_stats(representative))
        });
        Self {
            context,
            scheduler: Scheduler::new(budget, class_stats),
            workers: (0..budget.worker_count).map(|_| WorkerStatus::default()).collect(),
            unfinished_count: count_scheduled_games(context, representatives).into(),
            defers_classes: representatives.len() > 1
                && (budget.worker_count > 1 || budget.idle_memory_limit > 0),
            remaining: Mutex::default(),
            recompute_warning_count: 0.into(),
        }
    }

    /// Returns the number of games that need more time.
    pub fn unfinished_count(&self) -> usize {
        self.unfinished_count.load(Relaxed)
    }

    /// Returns the scheduler of this pool's classes.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Returns the classes that stopped before they were finished.
    pub fn into_remaining_classes(self) -> RemainingClasses {
        std::mem::take(&mut lock_ignoring_poison(&self.remaining))
    }

    /// Returns the index and current heap of each game being computed.
    pub fn list_running_games(&self) -> Vec<(usize, u64)> {
        let running_game = |worker: &WorkerStatus| {
            lock_ignoring_poison(&worker.game).map(|game| (game, worker.heap.load(Relaxed)))
        };
        self.workers.iter().filter_map(running_game).collect()
    }

    /// Runs time slices until all classes finish or the run is cancelled. Calls `on_tick` on the
    /// calling thread every `PROGRESS_INTERVAL`.
    pub fn run_tasks(&self, pool: &rayon::ThreadPool, mut on_tick: impl FnMut()) {
        let (done_sender, done_receiver) = mpsc::channel::<()>();
        pool.in_place_scope(|scope| {
            // When the queue is empty, a worker's thread returns to the pool for work stealing.
            scope.spawn_broadcast(move |_, thread| {
                let _done_sender = &done_sender;
                if let Some(worker) = self.workers.get(thread.index()) {
                    let result = catch_unwind(AssertUnwindSafe(|| self.run_worker_loop(worker)));
                    let game = lock_ignoring_poison(&worker.game)
                        .take()
                        .map_or("", |game| self.context.plan.get_game_name(game));
                    let panic_to_error = |_| Err(WorkerPanicError(game.into()).into());
                    result
                        .unwrap_or_else(panic_to_error)
                        .unwrap_or_else(|error| self.context.cancellation.record_failure(error));
                }
            });
            while done_receiver.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                on_tick();
            }
        });
    }

    fn run_worker_loop(&self, worker: &WorkerStatus) -> Result<()> {
        let Self { context, scheduler, .. } = self;
        let mut next = scheduler.take_next_task(context.clock.now());
        while let Some((mut task, slice_duration)) = next
            && !context.cancellation.has_failed()
            && context.cancellation.signal_after_grace_period().is_none()
        {
            let (representative, start_time) = (task.representative, context.clock.now());
            let outcome = self.run_time_slice(worker, &mut task, start_time, slice_duration)?;
            if outcome == SliceOutcome::NeedsTime && !self.must_stop_task(&task) {
                let stats = context.compute_scheduling_stats(representative).unwrap_or_default();
                next =
                    Some(scheduler.reschedule_task(task, start_time..context.clock.now(), stats));
                continue;
            }
            match outcome {
                SliceOutcome::NeedsTime => {
                    lock_ignoring_poison(&self.remaining).timed_out.push(representative);
                }
                SliceOutcome::NeedsMemory if self.defers_classes => {
                    scheduler.reserve_time_for(&task, context.clock.now());
                    lock_ignoring_poison(&self.remaining).deferred.push(representative);
                }
                SliceOutcome::NeedsMemory | SliceOutcome::Finished => {
                    let game_count = count_scheduled_games(context, &[representative]);
                    self.unfinished_count.fetch_sub(game_count, Relaxed);
                }
            }
            scheduler.retire_task(task);
            next = scheduler.take_next_task(context.clock.now());
        }
        Ok(())
    }

    /// Returns whether the run is cancelled, or too little time remains to checkpoint `task` again.
    fn must_stop_task(&self, task: &ClassTask) -> bool {
        self.context.cancellation.is_requested()
            || self.scheduler.compute_remaining_time(task, self.context.clock.now()).is_zero()
    }

    fn run_time_slice(
        &self,
        worker: &WorkerStatus,
        task: &mut ClassTask,
        start_time: Instant,
        slice_duration: Duration,
    ) -> Result<SliceOutcome> {
        let context = self.context;
        let games = context.list_unfinished_members(task.representative);
        let Some(&(ClassMember { game: first, .. }, _)) = games.first() else {
            return Ok(SliceOutcome::Finished);
        };
        let has_row = |(member, record): &(ClassMember, Option<_>)| {
            record.is_some() && context.value_writers.get_written_count(member.game) > 0
        };
        if self.must_stop_task(task) && games.iter().all(has_row) {
            return Ok(SliceOutcome::NeedsTime);
        }
        *lock_ignoring_poison(&worker.game) = Some(first);
        let mut loaded = match task.loaded.take() {
            Some(loaded) => loaded,
            None => {
                // A checkpoint saved under a higher memory limit could exceed `memory` when loaded,
                // unless the game is sparse and can therefore be loaded in a more compact form.
                let memory = self.scheduler.compute_memory_per_task(context.records.excess_bytes());
                let is_too_large = |record: &GameResult| {
                    record.memory_usage > memory && record.summary.rarity.is_none()
                };
                if games
                    .iter()
                    .all(|game| has_row(game) && game.1.as_ref().is_some_and(is_too_large))
                {
                    self.mark_memory_limited(games);
                    return Ok(SliceOutcome::NeedsMemory);
                }
                let record = |game| context.records.get(game);
                let loaded = context.checkpoints.load_game(first, &record, memory)?;
                self.warn_if_recomputing(first, loaded.game.progress().heap);
                loaded.into()
            }
        };
        worker.heap.store(loaded.game.progress().heap, Relaxed);
        task.checkpoint_io_time = loaded.checkpoint_io_time;
        let end_time = self.scheduler.compute_slice_end(task, start_time, slice_duration);
        let outcome =
            TimeSlice::new((context, &self.scheduler, &worker.heap), games, &mut loaded, end_time)
                .and_then(|slice| slice.run_slice(&mut loaded));
        (task.checkpoint_io_time, task.loaded) = (loaded.checkpoint_io_time, Some(loaded));
        outcome
    }

    /// Warns if `game` resumes from `heap`, far below its stored result.
    fn warn_if_recomputing(&self, game: usize, heap: u64) {
        let Some(result) = self.context.records.get(game) else { return };
        let (computed_to, seconds) = (result.summary.computed_to, result.seconds);
        if heap < computed_to / 2
            && seconds >= MIN_REPORTED_RECOMPUTE_SECONDS
            && !self.context.plan.is_final(game, &result)
            && self.recompute_warning_count.fetch_add(1, Relaxed) < MAX_RECOMPUTE_WARNINGS
        {
            self.context.observer.on_warning(format!(
                "{} has no checkpoint at heap {computed_to}, so it restarts from heap {heap}; \
                 reaching that depth took {seconds:.0} s",
                self.context.plan.get_game_name(game)
            ));
        }
    }

    fn mark_memory_limited(&self, games: Vec<(ClassMember, Option<GameResult>)>) {
        for (ClassMember { game, .. }, record) in games {
            if let Some(record) = record.filter(|record| !self.context.plan.is_final(game, record))
            {
                self.context
                    .records
                    .set_record(game, GameResult { stopped_by: StoppedBy::Memory, ..record });
            }
        }
    }
}

/// Returns the number of scheduled games in the classes of `representatives`.
pub fn count_scheduled_games(context: &RunContext, representatives: &[usize]) -> usize {
    let count_members = |&representative: &usize| {
        let members = context.plan.classes.get_members(representative);
        members.iter().filter(|member| context.plan.is_scheduled(member.game)).count()
    };
    representatives.iter().map(count_members).sum()
}
