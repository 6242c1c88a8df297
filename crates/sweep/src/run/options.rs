//! The options of a run, and the observer interface for its progress.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use super::estimate::RunEstimate;
use crate::plan::Shard;
use crate::request::SettingOrigins;
use crate::store::import::ImportSummary;
use nimsweep_config::Config;
use nimsweep_core::engine::Isa;
use nimsweep_core::game::Summary;
use nimsweep_dataset::GameSelection;

/// The execution settings of a run.
pub struct RunOptions {
    /// The instruction set that the engines use.
    pub isa: Isa,
    /// The size of the thread pool.
    pub thread_count: usize,
    /// The memory limit of the process, in bytes.
    pub memory_limit: u64,
    /// The shard to run, or `None` for the entire sweep.
    pub shard: Option<Shard>,
    /// The `--only` and `--only-family` selection, if any.
    pub only: Option<GameSelection>,
    /// The datasets to import results from (`--from`).
    pub import_directories: Vec<PathBuf>,
    /// Where each setting came from.
    pub origins: SettingOrigins,
    /// The flags of the request, for the run history.
    pub flags: String,
    /// The instant from which the time limit is measured.
    pub start_time: Instant,
    /// Initially 0. Storing a signal number makes the run save its state and return.
    pub signal: Arc<AtomicUsize>,
}

impl RunOptions {
    /// Returns options for running all of `config`. Unset limits default to the machine's.
    pub fn new(config: &Config, isa: Isa, start_time: Instant) -> Self {
        Self {
            isa,
            thread_count: config
                .thread_count
                .unwrap_or_else(nimsweep_config::compute_default_thread_count),
            memory_limit: config
                .memory_limit
                .unwrap_or_else(nimsweep_config::compute_default_memory_limit),
            shard: None,
            only: None,
            import_directories: Vec::new(),
            origins: SettingOrigins::default(),
            flags: String::new(),
            start_time,
            signal: Arc::default(),
        }
    }
}

/// A snapshot of a run's progress.
pub struct RunProgress<'a> {
    /// The number of games scheduled in this run.
    pub game_count: usize,
    /// The number of scheduled games that need no more time.
    pub finished_count: usize,
    /// The number of scheduled games that are proved.
    pub proved_count: usize,
    /// Elapsed time, including that of the interrupted runs that this run resumes.
    pub elapsed: std::time::Duration,
    /// The estimated time until the run ends if no further game is proved, or `None` if unknown.
    pub time_left: Option<std::time::Duration>,
    /// The name and current heap of each game being computed.
    pub running: Vec<(&'a str, u64)>,
}

/// Receives a run's events. `on_start` and `on_progress` are called on the caller's thread.
pub trait RunObserver: Sync {
    /// Called periodically while the run waits for the lease of another run to expire.
    fn on_lease_wait(&self) {}
    /// Called after the output directory is validated, before computation starts.
    fn on_start(&self, estimate: &RunEstimate);
    /// Called after `on_start`, once for each dataset that the run has imported.
    fn on_import(&self, _summary: &ImportSummary) {}
    /// Called periodically while games are being computed.
    fn on_progress(&self, progress: &RunProgress);
    /// Called when `game` is proved. `seconds` is its total compute time over all runs.
    fn on_proof(&self, game: &str, summary: &Summary, seconds: f64);
    /// Called with a warning `message` for the user.
    fn on_warning(&self, message: String);
}
