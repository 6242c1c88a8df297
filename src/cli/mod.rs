//! The command-line interface: argument parsing, dispatch and exit codes, with one module for each
//! command.

mod claims;
mod dry_run;
mod find;
mod import_hint;
mod init;
mod merge;
mod play;
mod report;
mod results;
mod run;
mod run_observer;
mod show;
mod signals;
mod status;
mod verify;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::errors::is_invalid_input;
use crate::progress::log_warning;
use crate::runner::{GameLimits, GameRunner};
use crate::text::format_title;
use nimsweep_config::InvalidInputError;
use nimsweep_core::Rule;
use nimsweep_core::engine::Isa;

const EXAMPLES: &str = "\
Examples:
  nimsweep show kayles             compute one game, with its period and proof
  nimsweep play kayles 20 31 7     find the winner and the winning moves of a position
  nimsweep run                     run the built-in survey of two-digit games
  nimsweep init three-digits       write a built-in config to a file, for editing
  nimsweep run three-digits.toml   run that config

Exit codes: 0 success, 1 failure, 2 invalid input, 3 `verify` left a proof unchecked,
128 + the signal number if interrupted.
Set NIMSWEEP_SIMD to avx512, avx2 or portable to limit the instruction set.";

const COMPLETION_EXAMPLES: &str = "\
Examples:
  source <(nimsweep completions bash)
  nimsweep completions fish > ~/.config/fish/completions/nimsweep.fish";

/// Surveys of take-and-break heap games: exact Grundy values, proved periods, Parquet tables.
#[derive(Parser)]
#[command(name = "nimsweep", version, args_override_self = true, after_help = EXAMPLES)]
struct CliArgs {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Run or continue a sweep: compute the games of a config and write a dataset
    Run(run::RunArgs),

    /// Compute one game, and print its values, period and proof
    Show(show::ShowArgs),

    /// Print the winner and the winning moves of a sum of heaps
    Play(play::PlayArgs),

    /// Find the games whose Grundy sequence contains the given values
    Find(find::FindArgs),

    /// List the built-in configs, or write one to a file for editing
    Init(init::InitArgs),

    /// Print a sweep's progress and results
    Status(status::StatusArgs),

    /// Merge shards or other datasets into one dataset
    Merge(merge::MergeArgs),

    /// Check a dataset's results with code that is independent of the engines
    #[command(after_help = verify::EXAMPLES)]
    Verify(verify::VerifyArgs),

    /// List a dataset's proofs as text, for an external checker
    Claims(claims::ClaimsArgs),

    /// Write a dataset's findings, figures and games as one HTML page
    Report(report::ReportArgs),

    /// Print a completion script for a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// The flags with which `show` and `play` set up their game.
#[derive(clap::Args)]
struct GameArgs {
    /// Start from this dataset's result for the game or an equivalent one (repeatable)
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,

    #[command(flatten)]
    limits: GameLimits,
}

impl GameArgs {
    fn create_runner(&self, rule: Rule, isa: Isa) -> Result<GameRunner> {
        let mut runner = GameRunner::new(rule, isa, self.limits, format_flag_name)?;
        runner.import_datasets(&self.from, &log_warning)?;
        Ok(runner)
    }
}

/// Output format: human-readable text or JSON.
#[derive(Clone, Copy, clap::ValueEnum)]
enum OutputFormat {
    Text,
    Json,
}

/// Parses `arguments`, which start with the program name, runs the command and returns its exit
/// code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let arguments = Vec::from_iter(arguments);
    match dispatch_command(CliArgs::parse_from(&arguments).command) {
        Ok(code) => code,
        Err(error) if error.chain().any(is_broken_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            let error = import_hint::add_import_command(error, &arguments);
            // Ignore a write error: stderr may be closed, and the exit code must still be returned.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(if is_invalid_input(&error) { 2 } else { 1 })
        }
    }
}

/// Converts a Python keyword such as `memory_limit` or `from_` to its command-line flag.
fn format_flag_name(keyword: &str) -> String {
    format!("--{}", keyword.trim_end_matches('_').replace('_', "-"))
}

fn dispatch_command(command: CliCommand) -> Result<ExitCode> {
    let isa = Isa::from_env().map_err(|error| InvalidInputError(error.to_string()))?;
    match command {
        CliCommand::Run(args) => run::run_sweep(args, isa),
        CliCommand::Show(args) => show::run_show(args, isa),
        CliCommand::Play(args) => play::run_play(args, isa),
        CliCommand::Find(args) => find::run_find(args, isa),
        CliCommand::Claims(args) => claims::run_claims(args),
        CliCommand::Init(args) => init::run_init(args),
        CliCommand::Status(args) => status::run_status(args),
        CliCommand::Merge(args) => merge::run_merge(args, isa),
        CliCommand::Verify(args) => verify::run_verify(args, isa),
        CliCommand::Report(args) => report::run_report(args),
        CliCommand::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // Generate into a buffer, since `clap_complete` panics if a write to stdout fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CliArgs::command(), "nimsweep", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns whether `cause` is a broken pipe, as when output is piped to `head`.
fn is_broken_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
