//! The verification context: the dataset's manifest and config, and the memory and thread limits.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytesize::ByteSize;

use super::tuning::{MEMBER_BYTES, MIN_GAME_BYTES, THREAD_BYTES};
use nimsweep_config::{Config, ConfigOverrides, InvalidInputError};
use nimsweep_core::engine::Isa;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::{
    ComparisonRow, CountRow, Dataset, EquivalenceRow, Manifest, TableRow, values,
};

/// Options for verifying a dataset.
#[derive(Clone, Debug)]
pub struct VerifyOptions {
    /// Recompute every stored value and every proof's window, with no limit on steps.
    pub recompute_all: bool,
    /// If not empty, only these games are checked, and their proofs have no limit on steps.
    pub selected_games: Vec<Rule>,
    /// The directory in which long checks save their progress, or `None` to save nothing.
    pub progress_directory: Option<PathBuf>,
    /// The instruction set for the streaming checker and the engine that supplies its values.
    pub isa: Isa,
    /// Seed for the random sample of stored values.
    pub seed: u64,
    /// Maximum memory usage, in bytes.
    pub memory_limit: u64,
    /// Maximum number of worker threads.
    pub thread_count: usize,
}

/// An event passed to the progress callback.
#[derive(Clone, Copy, Debug)]
pub enum ProgressEvent<'a> {
    /// The total number of games to check.
    GameCount(u64),
    /// One more game was checked.
    GameChecked,
    /// The number of heaps read or recomputed since the previous event.
    HeapsProcessed(u64),
    /// The check of a long proof continues from saved progress.
    ProofResumed {
        /// The game's canonical string.
        game: &'a str,
        /// The number of heaps that were already checked.
        heap_count: u64,
    },
    /// More heaps of a long proof were checked.
    ProofProgress {
        /// The game's canonical string.
        game: &'a str,
        /// The number of heaps checked so far.
        checked: u64,
        /// The number of heaps that the proof needs.
        total: u64,
        /// The estimated time until this proof is checked.
        time_left: Duration,
    },
    /// A progress file cannot be read, written or deleted. The check continues without it.
    Warning(&'a anyhow::Error),
}

pub struct VerifyContext<'a> {
    pub dir: &'a Path,
    pub dataset: Dataset,
    pub config: Config,
    pub options: &'a VerifyOptions,
    /// Bytes available in total to the games that are being checked.
    pub memory_budget: u64,
    /// Number of worker threads, reduced if necessary to fit the memory limit.
    pub thread_count: usize,
    pub progress: &'a (dyn Fn(ProgressEvent) + Sync),
}

impl<'a> VerifyContext<'a> {
    pub fn open(
        dir: &'a Path,
        options: &'a VerifyOptions,
        progress: &'a (dyn Fn(ProgressEvent) + Sync),
    ) -> Result<Self> {
        let dataset = Dataset::open(dir)?;
        let settings = &dataset.manifest.config;
        let overrides = ConfigOverrides {
            max_heap: settings.heaps,
            time_limit: settings.time_limit_seconds.map(Duration::try_from_secs_f64).transpose()?,
            selection_max_heap: settings.only.as_ref().and_then(|only| only.heaps),
            ..ConfigOverrides::default()
        };
        let config = Config::parse_stored(&settings.text, &dir.join(Manifest::FILE), &overrides)
            .map_err(|error| anyhow!("cannot parse the config in the manifest: {error}"))?;

        let member_count: u64 = config.families.iter().map(|family| family.len() as u64).sum();
        let fixed_bytes =
            nimsweep_config::resources::DATASET_PROCESS_BYTES + member_count * MEMBER_BYTES;
        let bytes_per_thread = THREAD_BYTES + MIN_GAME_BYTES;
        let available_bytes = options.memory_limit.saturating_sub(fixed_bytes);
        if available_bytes < bytes_per_thread {
            let required_memory = ByteSize::mib((fixed_bytes + bytes_per_thread).div_ceil(1 << 20));
            let hint = format!("use --memory-limit {}MiB or more", required_memory.as_u64() >> 20);
            return Err(InvalidInputError(format!(
                "verifying this dataset requires {required_memory}; {hint}"
            ))
            .into());
        }
        let thread_count = options.thread_count.min((available_bytes / bytes_per_thread) as usize);
        let memory_budget = available_bytes - thread_count as u64 * THREAD_BYTES;
        Ok(Self { dir, dataset, config, options, memory_budget, thread_count, progress })
    }

    /// Returns whether the last run completed. If not, its tables may be from different saves.
    pub fn is_complete(&self) -> bool {
        self.dataset.manifest.complete
    }

    /// Returns whether this program version wrote the dataset. Another version may have other
    /// theorems, and other tests for an observed pattern.
    pub fn is_current_version(&self) -> bool {
        self.dataset.manifest.program_version == env!("CARGO_PKG_VERSION")
    }

    /// Returns whether the last run computed only selected games, leaving other rows unchanged.
    pub fn has_selection(&self) -> bool {
        self.dataset.manifest.config.only.is_some()
    }

    /// Returns whether proofs are checked with no limit on steps.
    pub fn checks_every_proof(&self) -> bool {
        self.options.recompute_all || !self.options.selected_games.is_empty()
    }

    /// Returns the index of each game in `options.selected_games`.
    pub fn find_selected_games(&self) -> Result<Vec<usize>, InvalidInputError> {
        let find_game = |rule: &Rule| {
            self.config.games.find_index(&rule.to_string()).ok_or_else(|| {
                let (game, directory) = (rule.to_short_string(), self.dir.display());
                InvalidInputError(format!("--only {game}: {directory} does not contain this game"))
            })
        };
        self.options.selected_games.iter().map(find_game).collect()
    }

    /// Passes the error of `result`, if any, to the progress callback.
    pub fn warn_on_error(&self, result: Result<()>) {
        if let Err(error) = result {
            (self.progress)(ProgressEvent::Warning(&error));
        }
    }

    /// Returns whether the dataset has the file or directory `name`.
    pub fn has_file(&self, name: &str) -> Result<bool> {
        let path = self.dir.join(name);
        path.try_exists().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Streams the rows of the auxiliary table `T`. Returns `None` if the run is incomplete or the
    /// table's file is missing.
    pub fn stream_table<T: TableRow>(&self) -> Result<Option<impl Iterator<Item = Result<T>>>> {
        if self.is_complete() { self.dataset.stream_table() } else { Ok(None) }
    }

    /// Lists the optional outputs of a run that are missing from the dataset directory.
    pub fn list_missing_files(&self) -> Result<Vec<&'static str>> {
        let tables = [CountRow::FILE, ComparisonRow::FILE, EquivalenceRow::FILE];
        let expected_files =
            tables.into_iter().filter(|_| self.is_complete()).chain([values::DIRECTORY]);
        let mut missing_files = Vec::new();
        for name in expected_files {
            missing_files.extend((!self.has_file(name)?).then_some(name));
        }
        Ok(missing_files)
    }
}
