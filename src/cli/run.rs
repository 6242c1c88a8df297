//! `nimsweep run`: starts or resumes a sweep.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::dry_run::print_dry_run;
use super::run_observer::StderrObserver;
use super::{results, signals};
use nimsweep_config::ConfigOverrides;
use nimsweep_core::engine::Isa;
use nimsweep_core::rule::Rule;
use nimsweep_sweep::{ConfigSource, LeaseError, RunRequest, Shard};

const EXAMPLES: &str = "\
Examples:
  nimsweep run                                       run the built-in split survey
  nimsweep run --heaps 1e5 --out data/deeper         run it to a larger heap
  nimsweep run five-digits --time-limit 8h           run for one night; repeat it to continue
  nimsweep run data/night --only 0.454 --heaps 1e9   take one game of a dataset deeper
  nimsweep run all.toml --from data/a --from data/b  start from the results of two datasets
  nimsweep run big.toml --shard 3/8                  run the fourth of eight shards
  nimsweep run big.toml --dry-run                    estimate the time, memory and disk space";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    /// A TOML file that names families of games, a built-in config's name, or the directory of a dataset
    /// to continue [default: the built-in split survey]
    config: Option<PathBuf>,

    /// The output directory [default: the config's `out`, or data/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The last heap to compute, such as 2000, 1e9 or 2^30
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_count)]
    heaps: Option<u64>,

    /// The number of threads [default: the number of CPUs available]
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_thread_count)]
    threads: Option<usize>,

    /// Save and exit after this duration, such as 90s, 20m or 8h. It applies to this run, and to its
    /// continuation if it is interrupted
    #[arg(long, value_name = "T", value_parser = nimsweep_config::parse_duration)]
    time_limit: Option<Duration>,

    /// The memory limit, such as 512MiB or 16GiB [default: 60% of the memory available]
    #[arg(long, value_name = "M", value_parser = nimsweep_config::parse_memory)]
    memory_limit: Option<u64>,

    /// The size limit of the search for a misère quotient. A game that exceeds it stays open
    #[arg(long, value_name = "N", value_parser = nimsweep_config::parse_quotient_bound)]
    quotient_bound: Option<u32>,

    /// Compute only this game (repeatable). --heaps then applies only to the selected games
    #[arg(long, value_name = "RULE")]
    only: Vec<Rule>,

    /// Like --only, for every game of a family (repeatable)
    #[arg(long, value_name = "NAME")]
    only_family: Vec<String>,

    /// Start each game from its deepest result in this dataset (repeatable)
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,

    /// Run only shard I of N, counting from 0. `nimsweep merge` joins the shards
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Validate the run and estimate its time, memory and disk space, without writing anything
    #[arg(long)]
    dry_run: bool,
}

pub fn run_sweep(args: RunArgs, isa: Isa) -> Result<ExitCode> {
    let RunArgs { out, heaps, threads, time_limit, memory_limit, quotient_bound, .. } = args;
    let overrides = ConfigOverrides {
        output_directory: out,
        max_heap: heaps,
        time_limit,
        memory_limit,
        thread_count: threads,
        quotient_bound,
        selection_max_heap: None,
    };
    let RunArgs { config, shard, only, only_family: only_families, from, dry_run, .. } = args;
    let request = RunRequest {
        source: ConfigSource::Path(config),
        overrides,
        shard,
        only,
        only_families,
        import_directories: from,
    };
    let (config, options) = request.resolve_config(isa)?;
    if dry_run {
        return print_dry_run(&config, &options).map(|()| ExitCode::SUCCESS);
    }
    signals::install_handlers(&options.signal)?;
    let observer = StderrObserver::new(&config, &options);
    let print_result = match nimsweep_sweep::run_sweep(&config, &options, &observer) {
        Ok((results, run)) => {
            let scope = results::format_game_count(observer.into_game_count());
            let text = format!(
                "{}\nProgress in this run ({scope}): {}",
                results::format_results(&config, &results, shard, options.start_time.elapsed()),
                results::format_gains(&[run])
            );
            writeln!(io::stdout(), "{text}")
        }
        Err(error) if matches!(error.downcast_ref(), Some(LeaseError::Interrupted)) => Ok(()),
        Err(error) => return Err(error),
    };
    // Check the signal first: Ctrl-C also kills a pipe's reader, and a broken pipe exits with 0.
    match signals::propagate_signal(&options.signal) {
        Some(code) => Ok(code),
        None => Ok(print_result.map(|()| ExitCode::SUCCESS)?),
    }
}
