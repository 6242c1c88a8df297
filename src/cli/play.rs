//! `nimsweep play`: prints the outcome and the winning moves of a sum of heaps.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;

use super::{GameArgs, OutputFormat, format_title};
use crate::progress::ProgressReporter;
use crate::runner::{GameRunner, ProgressMonitor, parse_rule};
use nimsweep_config::InvalidInputError;
use nimsweep_core::engine::Isa;
use nimsweep_core::rule::{Rule, truncate_for_display};
use nimsweep_core::{HeapMove, PositionAnalysis};

const EXAMPLES: &str = "\
Examples:
  nimsweep play kayles 20 31 7
  nimsweep play kayles 1e18 31 7          any heap of a proved game
  nimsweep play 0.0 take=2,5,7 100 41     clauses need no quotes
  nimsweep play 0.4504 1e18 5 --from data/four-digits
  nimsweep play 0.07 misere 12 9 --format json";

/// Upper bound on `--limit`, so that the move list fits in memory.
const MAX_LISTED_MOVES: u64 = 10_000_000;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct PlayArgs {
    /// A rule, then the size of each heap
    #[arg(required = true, value_name = "RULE HEAP")]
    words: Vec<String>,

    /// Maximum number of winning moves to list
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = parse_limit)]
    limit: usize,

    /// Output format
    #[arg(long, value_enum, default_value_t = OutputFormat::Text, ignore_case = true)]
    format: OutputFormat,

    #[command(flatten)]
    game: GameArgs,
}

fn parse_limit(text: &str) -> Result<usize, nimsweep_config::CountError> {
    nimsweep_config::parse_count(text).map(|limit| limit.min(MAX_LISTED_MOVES) as usize)
}

pub fn run_play(args: PlayArgs, isa: Isa) -> Result<ExitCode> {
    let (rule, heaps) = parse_position(&args.words)?;
    let mut runner = args.game.create_runner(rule, isa)?;
    let (mut out, mut never_cancel) = (io::stdout(), |_| false);
    let reporter = ProgressReporter::for_stderr(true);
    let mut monitor = ProgressMonitor { reporter: &reporter, cancellation: &mut never_cancel };
    runner.compute_position(&heaps, &mut monitor)?;
    // Print the outcome first, since the search for moves can take much longer.
    if let OutputFormat::Text = args.format {
        let outcome = runner.analyze_position(&heaps, 0, &mut monitor)?;
        let text = format_outcome(&runner, &heaps, &outcome);
        reporter.suspend(|| writeln!(out, "{text}"))?;
    }
    let analysis = runner.find_winning_moves(&heaps, args.limit, &mut monitor)?;
    drop(reporter);
    match args.format {
        OutputFormat::Text => {
            let mut out = io::BufWriter::new(out);
            format_moves(&analysis, args.limit).try_for_each(|line| writeln!(out, "{line}"))?;
            out.flush()?;
        }
        OutputFormat::Json => {
            let PositionAnalysis { value, moves, is_complete, is_won } = analysis;
            let outcome = if is_won { "N" } else { "P" };
            let object = json!({ "value": value, "outcome": outcome, "moves": moves, "complete": is_complete });
            out.write_all(format!("{object}\n").as_bytes())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Splits `words` into a rule and heap sizes. The heaps start at the first word, other than
/// `words[0]`, that begins with a digit and does not follow a `,` or `=`.
fn parse_position(words: &[String]) -> Result<(Rule, Vec<u64>)> {
    let is_heap = |[previous, word]: &[String; 2]| {
        word.starts_with(|c: char| c.is_ascii_digit()) && !previous.ends_with([',', '='])
    };
    let first_heap_index =
        words.array_windows().position(is_heap).map_or(words.len(), |index| index + 1);
    let rule = parse_rule(&words[..first_heap_index].join(" "))?;
    if first_heap_index == words.len() {
        bail!(InvalidInputError(
            "missing heap sizes; list them after the rule, as in `nimsweep play kayles 20 31 7`"
                .into()
        ));
    }
    let parse_heap = |word: &String| {
        let to_input_error = |reason| {
            InvalidInputError(format!(
                "`{}` is not a valid heap size: {reason}",
                truncate_for_display(word)
            ))
        };
        nimsweep_config::parse_count(word.trim_end_matches(',')).map_err(to_input_error)
    };
    Ok((rule, words[first_heap_index..].iter().map(parse_heap).collect::<Result<_, _>>()?))
}

fn format_outcome(runner: &GameRunner, heaps: &[u64], analysis: &PositionAnalysis) -> String {
    let value = match (analysis.value, runner.game.quotient()) {
        (Some(value), Some(quotient)) => {
            let word = quotient.format_element(value);
            format!(
                "The value is {value}, which stands for the element {word} of the misère quotient"
            )
        }
        (Some(value), None) => format!("The value is {value}"),
        (None, _) => {
            "The position lies beyond the known quotient, so it was solved by a search of its game tree".into()
        }
    };
    let import_note = runner.imported_record().map_or(String::new(), |record| {
        format!("\nThe result in {} was imported without being checked again.", record.dataset)
    });
    let outcome =
        if analysis.is_won { "N: the player to move wins" } else { "P: the player to move loses" };
    let (title, sum) = (format_title(runner.game.rule()), format_sum(heaps));
    format!("{title}, with heaps {sum}{import_note}\n{value}. {outcome}.")
}

fn format_moves(analysis: &PositionAnalysis, limit: usize) -> impl Iterator<Item = String> {
    let format_move = |HeapMove { heap, leaves }: &HeapMove| {
        let removed = heap - leaves.iter().sum::<u64>();
        match leaves.is_empty() {
            true => format!("  {heap} -> nothing (remove all)"),
            false => format!("  {heap} -> {} (remove {removed})", format_sum(leaves)),
        }
    };
    let heading = (!analysis.moves.is_empty()).then(|| "Winning moves:".into());
    let remark = match (analysis.is_complete, analysis.moves.len()) {
        (true, 0) if analysis.is_won => Some("There is no move, which wins in misère play."),
        (true, _) => None,
        (false, move_count) if move_count == limit => Some("Raise --limit to list more moves."),
        (false, 0) => Some("The search for a winning move reached its limits without finding one."),
        (false, _) => {
            Some("There may be more winning moves. The heaps are too large to try every move.")
        }
    };
    heading
        .into_iter()
        .chain(analysis.moves.iter().map(format_move))
        .chain(remark.map(String::from))
}

fn format_sum(heaps: &[u64]) -> String {
    heaps.iter().map(u64::to_string).collect::<Vec<_>>().join(" + ")
}
