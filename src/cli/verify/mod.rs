//! `nimsweep verify`: checks a dataset's claims without trusting the engines.

mod output;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, bail};
use indicatif::HumanCount;

use super::claims;
use crate::progress::{ProgressReporter, ProgressUpdate};
use nimsweep_config::InvalidInputError;
use nimsweep_core::engine::Isa;
use nimsweep_dataset::{AtomicFile, CheckRow, Manifest};
use nimsweep_verify::{ProgressEvent, VerifyOptions, verify_dataset};

pub const EXAMPLES: &str = "\
Examples:
  nimsweep verify data/four-digits                 every check that is quick
  nimsweep verify data/four-digits --only 0.4504   one proof, however long
  nimsweep verify data/overnight --all --record    every proof, and write checks.parquet

Exit codes: 0 no mismatch and every proof checked, 3 no mismatch but some proofs not checked,
1 mismatch or read error, 2 invalid input.
To continue an interrupted check, run the same command again.";

/// The exit code for a dataset with no mismatch and at least one unchecked proof.
const UNCHECKED_PROOF_EXIT_CODE: u8 = 3;

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// The dataset directory
    dir: PathBuf,
    /// Check every proof and recompute every stored value, however long that takes
    #[arg(long, conflicts_with = "only")]
    all: bool,
    /// Check only this game, including its whole proof. Can be repeated
    #[arg(long, value_name = "RULE")]
    only: Vec<String>,
    /// Add the accepted proofs to the dataset's checks.parquet
    #[arg(long)]
    record: bool,
    /// The seed for the sample of stored values that is recomputed in a large dataset
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The number of threads [default: all available]
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_thread_count)]
    threads: Option<usize>,
    /// The memory limit, such as 512MiB or 16GiB [default: 60% of the available memory]
    #[arg(long, value_name = "M", value_parser = nimsweep_config::parse_memory)]
    memory_limit: Option<u64>,
    /// The directory in which long checks save their progress [default: ~/.cache/nimsweep/verify]
    #[arg(long, value_name = "DIR")]
    progress_dir: Option<PathBuf>,
}

pub fn run_verify(args: VerifyArgs, isa: Isa) -> Result<ExitCode> {
    let dir = &args.dir;
    if !dir.join(Manifest::FILE).is_file() {
        let hint =
            "pass an output directory of `nimsweep run`, after `nimsweep merge` if it is sharded";
        let message = format!("{} does not contain {}; {hint}", dir.display(), Manifest::FILE);
        bail!(InvalidInputError(message));
    }
    let options = VerifyOptions {
        recompute_all: args.all,
        selected_games: claims::parse_rules(&args.only)?,
        progress_directory: args.progress_dir.or_else(find_default_progress_directory),
        isa,
        seed: args.seed,
        memory_limit: args
            .memory_limit
            .unwrap_or_else(nimsweep_config::compute_default_memory_limit),
        thread_count: args.threads.unwrap_or_else(nimsweep_config::compute_default_thread_count),
    };
    if args.record {
        // Fail before the check if the dataset is read-only.
        AtomicFile::new(dir)?;
    }
    let progress = VerifyProgress::new();
    let report = verify_dataset(dir, &options, &|event| progress.handle_event(event));
    drop(progress);
    let report = report?;

    let print_result = output::print_report(&report, dir, &options, &mut io::stdout().lock());
    if args.record {
        let proofs = report.accepted_proofs.iter().map(|proof| (proof.game.clone(), proof.pattern));
        claims::record_proofs(dir, CheckRow::VERIFY, env!("CARGO_PKG_VERSION"), proofs)?;
    }
    match &report.mismatches[..] {
        [] => {}
        [only] => bail!("1 mismatch: {only}"),
        all @ [first, ..] => bail!("{} mismatches; the first: {first}", all.len()),
    }
    // A broken pipe must not replace the verdict with exit code 0.
    match print_result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ if report.unchecked_proofs.is_empty() => Ok(ExitCode::SUCCESS),
        _ => Ok(ExitCode::from(UNCHECKED_PROOF_EXIT_CODE)),
    }
}

/// Returns a subdirectory of the user's cache directory, if the environment defines one.
fn find_default_progress_directory() -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.filter(|path| path.is_absolute());
    Some(cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("nimsweep/verify"))
}

/// Counts the checker's progress events and reports them on stderr.
struct VerifyProgress {
    reporter: ProgressReporter<'static>,
    game_count: AtomicU64,
    checked_game_count: AtomicU64,
    heap_count: AtomicU64,
}

impl VerifyProgress {
    fn new() -> Self {
        let (game_count, checked_game_count, heap_count) = Default::default();
        let reporter = ProgressReporter::for_stderr(true);
        Self { reporter, game_count, checked_game_count, heap_count }
    }

    fn handle_event(&self, event: ProgressEvent) {
        match event {
            ProgressEvent::GameCount(count) => self.add_count(&self.game_count, count),
            ProgressEvent::GameChecked => self.add_count(&self.checked_game_count, 1),
            ProgressEvent::HeapsProcessed(count) => self.add_count(&self.heap_count, count),
            ProgressEvent::ProofResumed { game, heap_count } => {
                let heap = HumanCount(heap_count);
                self.reporter.log_line(&format!("{game}: continuing the check from heap {heap}"));
            }
            ProgressEvent::ProofProgress { game, checked, total, time_left } => {
                self.reporter.update(|_| {
                    let [checked, total] = [checked, total].map(HumanCount);
                    let message = format!("{game}: {checked} of {total} heaps checked");
                    ProgressUpdate { message, time_left: Some(time_left) }
                });
            }
            ProgressEvent::Warning(error) => self.reporter.log_line(&format!("warning: {error:#}")),
        }
    }

    fn add_count(&self, counter: &AtomicU64, increment: u64) {
        counter.fetch_add(increment, Ordering::Relaxed);
        self.reporter.update(|_| {
            let [checked, games, heaps] =
                [&self.checked_game_count, &self.game_count, &self.heap_count]
                    .map(|counter| HumanCount(counter.load(Ordering::Relaxed)));
            let message =
                format!("{checked} of {games} games checked; {heaps} values read or recomputed");
            ProgressUpdate { message, time_left: None }
        });
    }
}
