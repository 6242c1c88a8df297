//! The lifecycle of a run: acquire the lease, schedule the classes, and save the results.

mod budget;
mod cancellation;
mod clock;
mod context;
mod estimate;
mod history;
mod member;
mod options;
mod reference;
mod save_timer;
mod scheduler;
mod time_left;
mod time_slice;
mod trial;
mod tuning;
mod workers;

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rayon::ThreadPool;
use rayon::prelude::*;

pub use estimate::RunEstimate;
pub use options::{RunObserver, RunOptions, RunProgress};
pub use trial::{CostEstimate, TrialEstimate};

use super::WarningCallback;
use super::plan::SweepPlan;
use super::store::checkpoint::CheckpointStore;
use super::store::existing_state::{ExistingState, LoadPurpose};
use super::store::layout::{self, Partition};
use super::store::lease::WriteLease;
use super::store::recovery::Recovery;
use super::store::saver::StateSaver;
use super::store::tables::{RunOutcome, RunResults, SweepSnapshot};
use super::store::values::ValueWriterPool;
use super::store::writer::StateWriter;
use super::store::{import, manifest};
use cancellation::RunCancellation;
use clock::RunClock;
use context::{LatestRecords, RunContext};
use history::RunGains;
use nimsweep_config::Config;
use nimsweep_dataset::files::path_exists;
use nimsweep_dataset::{AppendOnlyTable, GameResult, Manifest, RunRow, StoppedBy};
use reference::ReferenceCache;
use save_timer::SaveTimer;
use scheduler::SchedulerBudget;
use time_left::TimeLeftEstimator;
use trial::Trial;
use tuning::SHUTDOWN_MARGIN;
use workers::{RemainingClasses, WorkerPool};

/// The state of a run before it accesses the output directory.
struct PreparedRun<'a> {
    pool: ThreadPool,
    plan: SweepPlan<'a>,
    partition: Partition,
    /// The indexes of the games assigned to this run's shard.
    games: Vec<usize>,
    options: &'a RunOptions,
}

/// A run that holds the lease on its partition.
struct ActiveRun<'a> {
    prepared: &'a PreparedRun<'a>,
    context: RunContext<'a>,
    saver: StateSaver<'a>,
    manifest: Manifest,
    /// The game counts at the start of the run.
    estimate: RunEstimate,
}

/// Performs the validation of [`run_sweep`] without writing, and estimates the remaining work from
/// the stored results and a trial of a few seconds.
pub fn estimate_run(
    config: &Config,
    options: &RunOptions,
    warn: WarningCallback,
) -> Result<(RunEstimate, TrialEstimate)> {
    let prepared = PreparedRun::new(config, options)?;
    let (existing, estimate) = prepared.load_existing_state(warn)?;
    let (budget, _) = budget::allocate_budget(config, options, Instant::now(), Duration::ZERO);
    let trial = Trial { plan: &prepared.plan, existing: &existing, options, budget };
    Ok((estimate, prepared.pool.install(|| trial.estimate_costs(&prepared.games))?))
}

/// Runs or resumes the sweep of `config`. Leaves a readable dataset however the run ends.
/// Returns the results, and the run's row in the dataset's history.
pub fn run_sweep(
    config: &Config,
    options: &RunOptions,
    observer: &dyn RunObserver,
) -> Result<(RunResults, RunRow)> {
    PreparedRun::new(config, options)
        .and_then(|prepared| prepared.execute_run(observer))
        .map_err(add_recovery_hint)
}

impl<'a> PreparedRun<'a> {
    fn new(config: &'a Config, options: &'a RunOptions) -> Result<Self> {
        let thread_count = options.thread_count;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
        let pool =
            pool.with_context(|| format!("cannot start {thread_count} threads; lower --threads"))?;
        layout::check_output_directory(&config.output_directory)?;
        let (plan, games) = pool.install(|| -> Result<_> {
            let plan = SweepPlan::new(config, options.only.as_ref())?;
            options
                .import_directories
                .iter()
                .try_for_each(|source| import::check_source(source))?;
            let games = plan.list_shard_games(options.shard, options.isa);
            Ok((plan, games))
        })?;
        let partition = Partition { root: config.output_directory.clone(), shard: options.shard };
        Ok(Self { pool, plan, partition, games, options })
    }

    /// Reads the output directory and the `--from` datasets, and estimates the remaining work.
    fn load_existing_state(&self, warn: WarningCallback) -> Result<(ExistingState, RunEstimate)> {
        let Self { plan, partition, games, .. } = self;
        self.pool.install(|| {
            let sources = &self.options.import_directories;
            let existing =
                ExistingState::load(plan, partition, games, sources, LoadPurpose::Run, warn)?;
            let estimate = RunEstimate::new(plan, games, &existing)?;
            Ok((existing, estimate))
        })
    }

    fn execute_run(&self, observer: &dyn RunObserver) -> Result<(RunResults, RunRow)> {
        let Self { plan, partition, options, .. } = self;
        let warn = |message| observer.on_warning(message);
        // Validate before creating the output directory, so that a rejected run leaves nothing
        // behind. A nonexistent directory has no state that another process could modify during the
        // check.
        if !path_exists(&partition.root)? {
            self.load_existing_state(&warn)?.1.check_disk_space()?;
        }
        // The wait for other leases does not count against the time limit.
        let setup_time = options.start_time.elapsed();
        let lease = WriteLease::acquire_unless_signaled(
            partition.clone(),
            &plan.fingerprint,
            &warn,
            &|| {
                observer.on_lease_wait();
                options.signal.load(Relaxed) != 0
            },
        )?;
        let clock = RunClock::start(setup_time).context("cannot start the clock thread")?;
        let (mut existing, estimate) = self.load_existing_state(&warn)?;
        estimate.check_disk_space()?;
        let writer = StateWriter::new(&lease)?;
        let checkpoints = CheckpointStore::open(plan, &writer, options.isa, &warn)?;
        let manifest = self.build_manifest(&existing);
        let saver = StateSaver::start(plan, &writer, &mut existing, &manifest)?;
        let gains = RunGains::new(plan.game_count());
        let history_row = gains.build_row(options, &manifest.started, clock.elapsed(), None);
        RunRow::append_rows(&partition.root, [history_row])?;
        observer.on_start(&estimate);
        self.pool.install(|| existing.transfer_files(plan, &self.games, &writer, &checkpoints))?;
        existing.imports.iter().for_each(|summary| observer.on_import(summary));

        let time_used = Duration::from_secs_f64(manifest.seconds_used);
        let (budget, reference_memory) =
            budget::allocate_budget(plan.config, options, clock.origin(), time_used);
        let reference_count = plan.config.references.len();
        let context = RunContext {
            plan,
            gains,
            clock: &clock,
            value_writers: ValueWriterPool::new(
                plan,
                &writer,
                existing.stored,
                budget.worker_count,
            ),
            checkpoints: &checkpoints,
            references: ReferenceCache::new(
                &checkpoints,
                reference_count,
                reference_memory,
                budget.worker_count,
            ),
            cancellation: RunCancellation::new(&clock, budget.deadline, &options.signal),
            observer,
            records: LatestRecords::new(existing.records),
        };
        ActiveRun { prepared: self, context, saver, manifest, estimate }.compute_and_save(budget)
    }

    /// Builds this run's manifest. It inherits `seconds_used` from an interrupted run with the same
    /// fingerprint and time limit.
    fn build_manifest(&self, existing: &ExistingState) -> Manifest {
        let RunOptions { isa, thread_count: threads, memory_limit, .. } = *self.options;
        let machine = manifest::describe_machine(isa, threads);
        let manifest = manifest::build_manifest(
            &self.plan,
            existing.latest_manifest.as_ref(),
            memory_limit,
            machine,
        );
        let is_continued = |previous: &&Manifest| {
            // A shard marks the unsharded manifest as incomplete, although that run had ended.
            let is_latest = existing.latest_manifest.as_ref() == Some(previous);
            !previous.complete
                && (is_latest || self.partition.shard.is_some())
                && previous.fingerprint == manifest.fingerprint
                && previous.config.find_last_run_time_limit()
                    == manifest.config.find_last_run_time_limit()
        };
        let seconds_used = existing
            .partition_manifest
            .as_ref()
            .filter(is_continued)
            .map_or(0.0, |previous| previous.seconds_used);
        Manifest { seconds_used, ..manifest }
    }
}

impl ActiveRun<'_> {
    fn compute_and_save(&self, budget: SchedulerBudget) -> Result<(RunResults, RunRow)> {
        let (PreparedRun { pool, plan, games, .. }, context) = (self.prepared, &self.context);
        self.restore_missing_values()?;
        context.mark_unfinished_games(games.iter().copied(), StoppedBy::Interrupt);
        let is_open = |&game: &usize| {
            plan.classes.get_representative(game) == game
                && !context.list_unfinished_members(game).is_empty()
        };
        let unfinished_classes: Vec<_> =
            pool.install(|| games.par_iter().copied().filter(is_open).collect());
        let is_done = self.run_all_classes(budget, unfinished_classes);
        let outcome = match context.cancellation.received_signal() {
            _ if is_done => RunOutcome::Done,
            Some(signal) => RunOutcome::Interrupted(signal),
            None => RunOutcome::TimeLimit,
        };
        pool.install(|| self.finish_run(outcome, budget.memory))
    }

    /// Writes values from the summary for each game that has a record but no stored values, since a
    /// table row requires one. Applies to unscheduled games, and to misère games, which cannot
    /// store values until they reach their record's depth.
    fn restore_missing_values(&self) -> Result<()> {
        let RunContext { plan, value_writers: store, records, .. } = &self.context;
        for &game in self.prepared.games.iter().filter(|&&game| store.get_written_count(game) == 0)
        {
            let needs_restore =
                |record: &GameResult| !plan.is_scheduled(game) || record.summary.misere.is_some();
            if let Some(record) = records.get(game).filter(needs_restore) {
                store.write_summary_values(game, &record.summary)?;
            }
        }
        Ok(())
    }

    /// Runs `classes` until they finish or the run ends. Returns whether all have finished.
    ///
    /// A class that exceeds its share of the memory is deferred and then run alone, so that its
    /// final depth does not depend on the thread count. Under a time limit, the other classes stop
    /// early enough for that, and get back any time that it does not use.
    fn run_all_classes(&self, budget: SchedulerBudget, mut classes: Vec<usize>) -> bool {
        let exclusive_budget = SchedulerBudget { worker_count: 1, idle_memory_limit: 0, ..budget };
        let mut timer = SaveTimer::new(self.context.clock.elapsed());
        loop {
            let (unfinished_count, remaining) = self.run_classes(budget, &classes, 0, &mut timer);
            let RemainingClasses { timed_out, deferred } = remaining;
            if deferred.is_empty() || self.context.cancellation.is_requested() {
                return unfinished_count == 0;
            }
            let waiting_count = workers::count_scheduled_games(&self.context, &timed_out);
            if self.run_classes(exclusive_budget, &deferred, waiting_count, &mut timer).0 > 0 {
                return false;
            }
            classes = timed_out;
        }
    }

    /// Runs the classes of `representatives`, while `waiting_count` other games are unfinished.
    /// Returns the number of their games that are not finished, and the classes of those games.
    fn run_classes(
        &self,
        budget: SchedulerBudget,
        representatives: &[usize],
        waiting_count: usize,
        timer: &mut SaveTimer,
    ) -> (usize, RemainingClasses) {
        let (context, game_count) = (&self.context, self.estimate.game_count);
        let workers = WorkerPool::new(context, budget, representatives);
        let mut time_left = TimeLeftEstimator::new(context.clock.now());
        workers.run_tasks(&self.prepared.pool, || {
            let running = workers.list_running_games().into_iter();
            context.observer.on_progress(&RunProgress {
                game_count,
                finished_count: game_count - waiting_count - workers.unfinished_count(),
                proved_count: self.estimate.proved_count + context.gains.new_proof_count() as usize,
                elapsed: self.elapsed_time(),
                time_left: time_left.update_estimate(context, &workers),
                running: running
                    .map(|(game, heap)| (context.plan.get_game_name(game), heap))
                    .collect(),
            });
            self.save_if_scheduled(&workers, timer);
        });
        (workers.unfinished_count(), workers.into_remaining_classes())
    }

    fn elapsed_time(&self) -> Duration {
        Duration::from_secs_f64(self.manifest.seconds_used) + self.context.clock.elapsed()
    }

    /// Reserves time for the final save, and performs the periodic save if `timer` schedules one.
    fn save_if_scheduled(&self, workers: &WorkerPool, timer: &mut SaveTimer) {
        let RunContext { plan, clock, cancellation, records, .. } = &self.context;
        let (run_time, excess_bytes) = (clock.elapsed(), records.excess_bytes());
        let save_duration = timer.estimate_save_duration(excess_bytes);
        // Keep half of the time for computing, so that a short run still makes progress.
        let max_reserved_time = plan.config.time_limit.unwrap_or_default() / 2;
        let reserved_time = save_duration.saturating_sub(SHUTDOWN_MARGIN).min(max_reserved_time);
        workers.scheduler().set_final_save_duration(reserved_time);
        let deadline = workers.scheduler().get_deadline();
        let delays_final_save = deadline.is_some_and(|end| clock.now() + save_duration > end);
        if timer.is_save_scheduled(run_time) && !delays_final_save && !cancellation.is_requested() {
            self.save_progress().unwrap_or_else(|error| cancellation.record_failure(error));
            timer.record_save(clock.elapsed(), clock.elapsed() - run_time, excess_bytes);
        }
    }

    /// Saves the current state while the workers continue.
    fn save_progress(&self) -> Result<()> {
        // Values are cheap to regenerate from checkpoints, so value files may stay open and grow.
        let tables = self.save_state(self.context.clock.elapsed() / 2)?;
        if self.saver.should_write_tables() {
            self.saver.replace_tables(|directory| tables.write_partial_tables(directory))?;
        }
        self.save_history_row(None)?;
        self.save_manifest(false)
    }

    /// Writes and returns this run's row in `runs.parquet`. `outcome` is `None` until the run ends.
    fn save_history_row(&self, outcome: Option<RunOutcome>) -> Result<RunRow> {
        let (RunContext { gains, clock, .. }, options) = (&self.context, self.prepared.options);
        let row = gains.build_row(options, &self.manifest.started, clock.elapsed(), outcome);
        RunRow::append_rows(&self.prepared.partition.root, [row.clone()]).map(|()| row)
    }

    /// Commits value files and records, and returns a snapshot of the committed state for the
    /// tables.
    fn save_state(&self, max_file_age: Duration) -> Result<SweepSnapshot<'_>> {
        let RunContext { plan, value_writers, records, .. } = &self.context;
        let records = records.take_snapshot();
        let committed = value_writers.commit_files(max_file_age);
        let stored_counts = value_writers.get_committed_counts();
        // Save the records even if committing the values failed, for example on a full disk.
        committed.and(self.saver.save_records(&records))?;
        Ok(SweepSnapshot { plan, max_heap: self.manifest.config.heaps, records, stored_counts })
    }

    fn save_manifest(&self, complete: bool) -> Result<()> {
        let manifest =
            Manifest { seconds_used: self.elapsed_time().as_secs_f64(), ..self.manifest.clone() };
        self.saver.save_manifest(&manifest, complete)
    }

    fn finish_run(&self, outcome: RunOutcome, memory_limit: usize) -> Result<(RunResults, RunRow)> {
        let (context, games) = (&self.context, self.prepared.games.iter().copied());
        if outcome == RunOutcome::TimeLimit && !context.cancellation.has_failed() {
            context.mark_unfinished_games(games.clone(), StoppedBy::Time);
        }
        let saved = self.save_state(Duration::ZERO);
        if let Some(failure) = context.cancellation.take_failure() {
            return Err(failure);
        }
        let mut tables = saved?;
        context.references.save_and_unload()?;
        if !matches!(outcome, RunOutcome::Interrupted(_)) {
            self.recover_results(&mut tables, outcome, memory_limit)?;
        }
        let mut results = tables.build_results(games, outcome);
        if self.prepared.partition.shard.is_none() {
            let poll_signal = || context.cancellation.signal_after_grace_period();
            self.saver.replace_tables(|directory| {
                tables.write_all_tables(
                    directory,
                    &mut results,
                    context.checkpoints,
                    memory_limit,
                    &poll_signal,
                )
            })?;
        }
        let history_row = self.save_history_row(Some(results.outcome))?;
        self.save_manifest(!matches!(results.outcome, RunOutcome::Interrupted(_)))?;
        Ok((results, history_row))
    }

    /// Completes the results in `tables` that this run has not brought up to date, and saves them.
    fn recover_results(
        &self,
        tables: &mut SweepSnapshot,
        outcome: RunOutcome,
        memory_limit: usize,
    ) -> Result<()> {
        let PreparedRun { plan, games, .. } = self.prepared;
        let recovery = Recovery { plan, checkpoints: self.context.checkpoints, memory_limit };
        let mut has_changed =
            recovery.update_results(games, &mut tables.records, &tables.stored_counts)?;
        if outcome == RunOutcome::Done {
            let games: Vec<_> =
                games.iter().copied().filter(|&game| plan.is_scheduled(game)).collect();
            has_changed |= recovery.add_rare_heaps(&games, &mut tables.records)?;
        }
        if has_changed { self.saver.save_records(&tables.records) } else { Ok(()) }
    }
}

/// Adds a hint to a disk-full `error` that the saved data is intact and the run can be resumed.
fn add_recovery_hint(error: anyhow::Error) -> anyhow::Error {
    let is_disk_full = |cause: &io::Error| {
        matches!(
            cause.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
        )
    };
    if error.chain().filter_map(|cause| cause.downcast_ref()).any(is_disk_full) {
        anyhow!(
            "{error:#}. The saved data is intact; free some disk space and run the same command"
        )
    } else {
        error
    }
}
