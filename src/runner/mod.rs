//! Runs one game without writing a dataset, for `show`, `play` and Python. It applies resource
//! limits, owns a thread pool, and reports progress on the caller's thread.

mod import;
mod position;
mod results;
mod work_budget;

use std::io;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use crate::progress::{ProgressReporter, ProgressUpdate};
use import::ImportedResult;
use nimsweep_config::InvalidInputError;
use nimsweep_core::engine::general::get_heap_limit;
use nimsweep_core::rule::truncate_for_display;
use nimsweep_core::{
    Cancellation, Game, GameProgress, Goal, Isa, LoadOptions, Rule, Stop, Summary, Thresholds,
};
use nimsweep_sweep::growth::GrowthCurve;
pub use results::build_quotient_json;

const DEFAULT_HEAPS: u64 = 2000;
/// The default last heap is at least this multiple of the largest size listed in the rule.
const DEFAULT_RULE_SIZE_FACTOR: u64 = 8;
/// Largest queried heap that automatically extends the default range.
const MAX_DEFAULT_HEAP: u64 = 1 << 20;
/// Progress callback intervals before and after the thread pool starts. The pool starts only if the
/// computation outlasts the first interval.
const PROGRESS_INTERVALS: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(50)];

/// The default memory limit and thread count, cached because querying them outlasts a small game.
static SYSTEM_LIMITS: LazyLock<(u64, usize)> = LazyLock::new(|| {
    (
        nimsweep_config::compute_default_memory_limit(),
        nimsweep_config::compute_default_thread_count(),
    )
});

/// Resource limits for computing one game.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct GameLimits {
    /// Last heap to compute, such as 1e9 or 2^30 [default: search for a proof for about half a
    /// second; the csv and bfile listings of `show` end at heap 2000, or later for large moves]
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_count)]
    pub heaps: Option<u64>,

    /// Number of threads [default: all available to this process]
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_thread_count)]
    pub threads: Option<usize>,

    /// Memory limit, such as 256MiB [default: 60% of the available memory]
    #[arg(long, value_name = "M", value_parser = nimsweep_config::parse_memory)]
    pub memory_limit: Option<u64>,

    /// Size limit of the search for a misère quotient; a game that exceeds it stays open [default:
    /// 6000]
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_quotient_bound)]
    pub quotient_bound: Option<u32>,
}

/// The progress display and the cancellation of one call.
pub struct ProgressMonitor<'a> {
    /// Displays the progress.
    pub reporter: &'a ProgressReporter<'a>,
    /// Stops the call, which keeps what it has computed.
    pub cancellation: &'a mut dyn Cancellation,
}

/// A search of positions polls its monitor directly. It has no last heap and no time estimate.
impl Cancellation for ProgressMonitor<'_> {
    fn poll(&mut self, progress: GameProgress) -> ControlFlow<()> {
        self.reporter.update(|_| ProgressUpdate {
            message: format!(
                "searching moves, {}",
                indicatif::HumanBytes(progress.memory_usage as u64)
            ),
            time_left: None,
        });
        self.cancellation.poll(progress)
    }
}

/// Converts a Python keyword such as `memory_limit` to the name that the user would type.
pub type LimitNameFormatter = fn(&str) -> String;

/// Drives the computation of one game within its resource limits.
pub struct GameRunner {
    /// The game being computed.
    pub game: Game,
    /// The current heap, memory and thread limits.
    pub goal: Goal,
    /// The reason that the last computation stopped.
    pub stop: Stop,
    /// The limits that the user set.
    pub limits: GameLimits,
    /// Total compute time in seconds.
    elapsed_seconds: f64,
    isa: Isa,
    imported: Option<ImportedResult>,
    growth_curve: GrowthCurve,
    format_limit_name: LimitNameFormatter,
}

/// The state of a [`GameRunner`] that its game's checkpoint omits.
#[derive(Serialize, Deserialize)]
struct RunnerHeader {
    rule: String,
    limits: GameLimits,
    max_heap: u64,
    stop: Stop,
    elapsed_seconds: f64,
    imported: Option<ImportedResult>,
}

/// Parses user-supplied `text` as a rule, and quotes it in any error.
pub fn parse_rule(text: &str) -> Result<Rule> {
    text.parse().with_context(|| format!("invalid rule `{}`", truncate_for_display(text)))
}

/// Names the directory of the spill file, which is the only file that a running game writes.
fn add_spill_context(error: io::Error) -> anyhow::Error {
    anyhow::Error::new(error).context(format!(
        "cannot use a temporary file in {} for the values that exceed the memory limit (TMPDIR \
         sets the directory)",
        std::env::temp_dir().display()
    ))
}

impl GameRunner {
    /// Creates a runner at heap 0, whose error messages name limits with `format_limit_name`.
    pub fn new(
        rule: Rule,
        isa: Isa,
        limits: GameLimits,
        format_limit_name: LimitNameFormatter,
    ) -> Result<Self> {
        let memory = limits
            .memory_limit
            .unwrap_or_else(|| SYSTEM_LIMITS.0)
            .saturating_sub(nimsweep_config::resources::PROCESS_BYTES);
        let memory = usize::try_from(memory).unwrap_or(usize::MAX);
        let threads = limits.threads.unwrap_or_else(|| SYSTEM_LIMITS.1);
        let default_max_heap =
            DEFAULT_HEAPS.max(DEFAULT_RULE_SIZE_FACTOR * rule.find_max_listed_size());
        let mut runner = Self {
            game: Game::new(rule, isa),
            goal: Goal { heaps: 0, memory, threads },
            stop: Stop::Paused,
            limits,
            elapsed_seconds: 0.0,
            isa,
            imported: None,
            growth_curve: GrowthCurve::default(),
            format_limit_name,
        };
        runner.configure_game();
        match limits.heaps {
            Some(max_heap) => runner.set_max_heap(max_heap)?,
            None => runner.raise_max_heap(default_max_heap),
        }
        Ok(runner)
    }

    /// Serializes the runner for [`Self::from_snapshot`], as a JSON header and a checkpoint.
    pub fn to_snapshot(&self) -> Result<(String, Vec<u8>)> {
        let header = RunnerHeader {
            rule: self.game.rule().to_string(),
            limits: self.limits,
            max_heap: self.goal.heaps,
            stop: self.stop,
            elapsed_seconds: self.elapsed_seconds,
            imported: self.imported.clone(),
        };
        let mut checkpoint = Vec::new();
        self.game.save(&mut checkpoint).map_err(add_spill_context)?;
        Ok((serde_json::to_string(&header)?, checkpoint))
    }

    /// Restores a runner from the result of [`Self::to_snapshot`].
    pub fn from_snapshot(
        (header, mut checkpoint): (&str, &[u8]),
        isa: Isa,
        format_limit_name: LimitNameFormatter,
    ) -> Result<Self> {
        let RunnerHeader { rule, limits, max_heap, stop, elapsed_seconds, imported } =
            serde_json::from_str(header)?;
        let rule = parse_rule(&rule)?;
        let runner = Self::new(rule.clone(), isa, limits, format_limit_name)?;
        let mut runner = Self { stop, elapsed_seconds, imported, ..runner };
        let options = LoadOptions {
            temp_files: Some(Arc::new(tempfile::tempfile)),
            memory_limit: Some(runner.goal.memory),
            ..LoadOptions::default()
        };
        runner.set_game(Game::load_with_options(rule, isa, &mut checkpoint, options)?);
        runner.apply_import();
        runner.goal.heaps = max_heap;
        Ok(runner)
    }

    fn set_game(&mut self, game: Game) {
        self.game = game;
        self.configure_game();
    }

    fn configure_game(&mut self) {
        self.game.set_scratch(Arc::new(tempfile::tempfile));
        if let Some(bound) = self.limits.quotient_bound {
            self.game.set_quotient_bound(bound);
        }
    }

    /// Raises the goal to at least `max_heap`. Fails if `max_heap` exceeds the rule's heap limit.
    pub fn set_max_heap(&mut self, max_heap: u64) -> Result<()> {
        if let Some(limit) = self.heap_limit().filter(|&limit| max_heap > limit) {
            let rule = truncate_for_display(&self.game.rule().to_short_string());
            let name = (self.format_limit_name)("heaps");
            bail!(InvalidInputError(format!(
                "heap {max_heap} exceeds the limit of {limit} for rule `{rule}`; lower {name}"
            )));
        }
        self.goal.heaps = self.goal.heaps.max(max_heap);
        self.limits.heaps = Some(self.goal.heaps);
        Ok(())
    }

    /// Lowers the goal to the default range if the imported result already covers it.
    pub fn skip_imported_range(&mut self) {
        let record = self.find_deeper_record(&Summary::default());
        if record.is_some_and(|record| record.depth() >= self.goal.heaps) {
            self.goal.heaps = self.goal.heaps.min(DEFAULT_HEAPS);
        }
    }

    fn raise_max_heap(&mut self, heap: u64) {
        self.goal.heaps = self.goal.heaps.max(heap).min(self.heap_limit().unwrap_or(u64::MAX));
    }

    /// Returns the largest heap that can be computed for the rule, if there is one.
    pub fn heap_limit(&self) -> Option<u64> {
        get_heap_limit(&self.game.rule().to_normal_play())
    }

    /// Computes to the goal. If the user set no last heap, it then spends a fixed amount of work on
    /// the search for a proof, unless an imported result lies beyond the reach of that search.
    pub fn compute_result(&mut self, monitor: &mut ProgressMonitor) -> Result<()> {
        self.compute_to_goal(monitor)?;
        let record = self.find_deeper_record(&Summary::default());
        if self.limits.heaps.is_some() || record.is_some_and(|it| it.last_heap() > MAX_DEFAULT_HEAP)
        {
            return Ok(());
        }
        while self.stop == Stop::Heaps
            && self.heap_limit().is_none_or(|limit| self.goal.heaps < limit)
            && let Some(max_heap) =
                work_budget::find_next_max_heap(&self.game).map_err(add_spill_context)?
        {
            self.raise_max_heap(max_heap);
            self.compute_to_goal(monitor)?;
        }
        Ok(())
    }

    /// Computes until a proof is found, the goal is reached, or `monitor` cancels the computation.
    pub fn compute_to_goal(&mut self, monitor: &mut ProgressMonitor) -> Result<()> {
        self.compute_in_batches(u64::MAX, monitor, &mut |_| Ok(()))
    }

    /// Like [`Self::compute_to_goal`], but also calls `on_batch` at least every `batch_size` heaps.
    pub fn compute_in_batches(
        &mut self,
        batch_size: u64,
        monitor: &mut ProgressMonitor,
        on_batch: &mut dyn FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        let mut pool: Option<ThreadPool> = None;
        let started = Instant::now();
        // A misère search uses one thread, and each thread that ran it would retain freed memory.
        let thread_count = if self.game.rule().is_misere() { 1 } else { self.goal.threads };
        loop {
            let (batch_start, batch_end) =
                (Instant::now(), self.game.progress().heap.saturating_add(batch_size));
            let interval = PROGRESS_INTERVALS[usize::from(pool.is_some())];
            let goal = Goal { threads: pool.as_ref().map_or(1, |_| thread_count), ..self.goal };
            let mut pause = |progress: GameProgress| {
                progress.heap >= batch_end || batch_start.elapsed() >= interval
            };
            let mut advance = || self.game.advance(&goal, &mut pause);
            self.stop = match &pool {
                Some(pool) => pool.install(advance),
                None => advance(),
            }
            .map_err(add_spill_context)?;
            self.elapsed_seconds += batch_start.elapsed().as_secs_f64();
            if self.stop != Stop::Paused {
                return Ok(());
            }
            on_batch(self)?;
            let progress = self.game.progress();
            self.growth_curve.record_sample(progress, self.elapsed_seconds);
            monitor.reporter.update_game(progress, self.goal.heaps, || self.estimate_time_left());
            if monitor.cancellation.poll(progress).is_break() {
                return Ok(());
            }
            if pool.is_none() && thread_count > 1 && started.elapsed() >= PROGRESS_INTERVALS[0] {
                let build_result =
                    rayon::ThreadPoolBuilder::new().num_threads(thread_count).build();
                pool = Some(build_result.with_context(|| {
                    let name = (self.format_limit_name)("threads");
                    format!("cannot start {thread_count} threads; lower {name}")
                })?);
            }
        }
    }

    /// Estimates the time to the goal. A misère game has no estimate, since the growth of its
    /// quotient is unpredictable.
    fn estimate_time_left(&self) -> Option<Duration> {
        let law = self.growth_curve.fit_law().filter(|_| !self.game.rule().is_misere())?;
        let seconds = law.estimate_seconds(self.goal.heaps);
        Some(Duration::from_secs_f64(seconds.min(u32::MAX.into())))
    }

    /// Summarizes the game with the default thresholds.
    pub fn compute_summary(&self) -> Result<Summary> {
        self.game.summary(&Thresholds::default()).map_err(add_spill_context)
    }

    /// Returns the stop reason, which is `Stop::Proof` if `summary` found a proof after a pause.
    pub fn resolve_stop_reason(&self, summary: &Summary) -> Stop {
        if summary.proof.is_some() { Stop::Proof } else { self.stop }
    }
}
