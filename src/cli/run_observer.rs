//! The lines that a sweep writes to stderr: its settings, its progress, new proofs and warnings.

use std::fmt::Write as _;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytesize::ByteSize;
use indicatif::HumanCount;

use super::results::format_game_count;
use crate::progress::{
    MAX_GAMES_SHOWN, ProgressReporter, ProgressUpdate, format_progress, format_short_rule,
};
use crate::text::format_pattern;
use nimsweep_config::Config;
use nimsweep_core::game::Summary;
use nimsweep_sweep::{
    ImportSummary, RunEstimate, RunObserver, RunOptions, RunProgress, SettingOrigin,
};

/// A proof is logged only if its game took at least this many seconds to compute.
const MIN_LOGGED_PROOF_SECONDS: f64 = 5.0;

/// A sweep observer that writes progress, new proofs and warnings to stderr.
pub struct StderrObserver<'a> {
    config: &'a Config,
    options: &'a RunOptions,
    reporter: ProgressReporter<'static>,
    game_count: AtomicUsize,
}

impl<'a> StderrObserver<'a> {
    /// Creates a reporter for a run with `config` and `options`.
    pub fn new(config: &'a Config, options: &'a RunOptions) -> Self {
        Self { config, options, reporter: ProgressReporter::for_stderr(true), game_count: 0.into() }
    }

    /// Removes the progress bar, and returns the number of games that the run scheduled.
    pub fn into_game_count(self) -> usize {
        self.game_count.into_inner()
    }
}

impl RunObserver for StderrObserver<'_> {
    fn on_start(&self, estimate: &RunEstimate) {
        self.game_count.store(estimate.game_count, Relaxed);
        let description = format_run_description(self.config, self.options, estimate);
        let settings = format_settings(self.config, self.options);
        self.reporter.log_line(&format!("Running {description}\n{settings}"));
    }

    fn on_import(&self, summary: &ImportSummary) {
        self.reporter.log_line(&summary.to_string());
    }

    fn on_progress(&self, progress: &RunProgress) {
        self.reporter.update(|_| {
            let (counts, running) = format_progress(self.config, progress);
            ProgressUpdate {
                message: format!("{counts}; {running}"),
                time_left: progress.time_left,
            }
        });
    }

    fn on_proof(&self, game: &str, summary: &Summary, seconds: f64) {
        if let Some(proved) = summary.pattern.filter(|_| seconds >= MIN_LOGGED_PROOF_SECONDS) {
            let line = format!(
                "proved {}: {}, in {seconds:.0} s",
                format_short_rule(game),
                format_pattern(proved)
            );
            self.reporter.log_line(&line);
        }
    }

    fn on_warning(&self, message: String) {
        self.reporter.log_line(&format!("warning: {message}"));
    }
}

/// Describes a run's games, limits and output directory, to follow "Running" or "Would run".
pub fn format_run_description(
    config: &Config,
    options: &RunOptions,
    estimate: &RunEstimate,
) -> String {
    let mut text = format_game_count(estimate.game_count);
    if let Some(shard) = options.shard {
        let _ = write!(text, " (shard {shard})");
    } else if estimate.game_count < config.games.len() {
        let _ = write!(text, " (of {} in the config)", HumanCount(config.games.len() as u64));
    }
    let has_family_range = config.families.iter().any(|family| family.max_heap.is_some());
    let selected_max_heap = options.only.as_ref().and_then(|only| only.heaps);
    if let Some(heaps) = selected_max_heap.or(config.max_heap.filter(|_| !has_family_range)) {
        let _ = write!(text, " to heap {heaps}");
    }
    if let Some(limit) = config.time_limit {
        let _ = write!(text, " for up to {}", humantime::format_duration(limit));
    }
    let RunOptions { thread_count: threads, isa, memory_limit, .. } = *options;
    let plural = if threads == 1 { "" } else { "s" };
    let (memory, output_directory) = (ByteSize(memory_limit), config.output_directory.display());
    let _ = write!(
        text,
        " into {output_directory} ({threads} thread{plural}, {isa}, {memory} of memory)"
    );
    if estimate.started_count > 0 {
        let [proved, unfinished] = [estimate.proved_count, estimate.proved_unfinished_count];
        let _ =
            write!(text, ", continuing earlier work ({} already proved", HumanCount(proved as u64));
        if unfinished > 0 {
            let unfinished = HumanCount(unfinished as u64);
            let _ = write!(text, ", {unfinished} of them with values to store or compare");
        }
        text.push(')');
    }
    text
}

/// Formats the settings in force, each followed by its origin.
pub fn format_settings(config: &Config, options: &RunOptions) -> String {
    let (origins, only) = (options.origins, options.only.as_ref());
    let max_heap = only.and_then(|only| only.heaps).or(config.max_heap);
    let selection = only.map(|only| {
        let games = only.games.iter().map(|game| format_short_rule(game));
        let families = only.families.iter().map(|name| format!("family {name}"));
        let names: Vec<_> = games.chain(families).collect();
        match names.len() {
            ..=MAX_GAMES_SHOWN => names.join(" and "),
            count => format!("{count} named games and families"),
        }
    });
    let time_limit = config.time_limit.map(|limit| humantime::format_duration(limit).to_string());
    let settings = [
        ("heaps", max_heap.map(|heap| heap.to_string()), origins.max_heap),
        ("time limit", time_limit.or(Some("none".into())), origins.time_limit),
        ("only", selection, origins.selection),
        ("quotient bound", config.quotient_bound.map(|n| n.to_string()), origins.quotient_bound),
        ("memory limit", Some(ByteSize(options.memory_limit).to_string()), origins.memory_limit),
        ("threads", Some(options.thread_count.to_string()), origins.thread_count),
    ];
    let format_setting = |(name, value, origin): (&str, Option<String>, SettingOrigin)| {
        let origin = match origin {
            SettingOrigin::Flag => "flag",
            SettingOrigin::InterruptedRun => "interrupted run",
            SettingOrigin::Dataset => "dataset",
            SettingOrigin::Config => "config",
            SettingOrigin::Default => "default",
        };
        Some(format!("{name} {} ({origin})", value?))
    };
    let settings: Vec<_> = settings.into_iter().filter_map(format_setting).collect();
    format!("Settings: {}", settings.join(", "))
}
