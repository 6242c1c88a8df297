//! `nimsweep merge`: merges shards and other datasets into one dataset.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;

use super::results;
use crate::progress;
use nimsweep_core::engine::Isa;
use nimsweep_sweep::MergeResults;

const EXAMPLES: &str = "\
Examples:
  Shards that share one directory:
    nimsweep run big.toml --out data/big --shard 0/2
    nimsweep run big.toml --out data/big --shard 1/2
    nimsweep merge data/big

  Shards or datasets in directories of their own:
    nimsweep merge data/big laptop/big server/big";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct MergeArgs {
    /// The directory in which to write the merged dataset
    dir: PathBuf,
    /// Other datasets or shard directories whose results to add; they are not modified
    #[arg(value_name = "OTHER")]
    others: Vec<PathBuf>,
}

pub fn run_merge(args: MergeArgs, isa: Isa) -> Result<ExitCode> {
    let start_time = Instant::now();
    let MergeResults { config, results, imports } =
        nimsweep_sweep::merge_datasets(&args.dir, &args.others, isa, &progress::log_warning)?;
    let mut lines: Vec<_> = imports.iter().map(ToString::to_string).collect();
    if !lines.is_empty() {
        lines.push(String::new());
    }
    lines.push(results::format_results(&config, &results, None, start_time.elapsed()));
    writeln!(io::stdout(), "{}", lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}
