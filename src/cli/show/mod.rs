//! `nimsweep show`: computes and prints one game without writing a dataset.

mod listing;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use serde_json::json;

use super::{GameArgs, signals};
use crate::errors::UnknownValueError;
use crate::page::format_page;
use crate::progress::ProgressReporter;
use crate::runner::{GameRunner, ProgressMonitor, build_quotient_json, parse_rule};
use listing::RowFormatter;
use nimsweep_config::{CountError, InvalidInputError, parse_count};
use nimsweep_core::{Isa, Stop, Summary, ValueError};

const EXAMPLES: &str = "\
Examples:
  nimsweep show kayles                          the rule, its values, its period and the proof
  nimsweep show lasker some-part=3 --at 1e18    one heap of a proved game
  nimsweep show 'S(7,28,43)' --at 1..20,1e9     some heaps of a subtraction game
  nimsweep show 0.07 misere --heaps 33          a misère quotient
  nimsweep show 0.16 --format json              the game's columns of periods.parquet
  nimsweep show 0.4504 --from data/four-digits  a result from a dataset
  nimsweep show 0.6 --heaps 1e5 --list rare     the rare heaps
  nimsweep show grundy --heaps 10000 --format bfile > b002188.txt

Ctrl-C stops the computation and prints the result for the heaps computed so far.";

/// Number of heaps computed between writes of a listing, small enough to remain in the window.
const LISTING_BATCH_HEAPS: u64 = 1 << 12;
/// Maximum number of heaps in one `--at` argument. A full listing has no limit.
const MAX_AT_HEAP_COUNT: u64 = 1_000_000;

/// Command-line arguments of `nimsweep show`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ShowArgs {
    /// A code or a name, then any clauses: 0.77, grundy, 4.0 take=squares
    #[arg(required = true)]
    rule: Vec<String>,

    /// Print the values of these heaps, such as 5,7,100..110. A proved game has a value for every heap
    #[arg(long, value_name = "HEAPS", value_parser = parse_heaps)]
    at: Vec<HeapList>,

    /// List only some heaps, in the format csv or bfile [default format: bfile]
    #[arg(long, value_enum, value_name = "KIND", ignore_case = true, conflicts_with = "at")]
    list: Option<HeapFilter>,

    /// Output format
    #[arg(long, value_enum, default_value_t = ShowFormat::Text, ignore_case = true)]
    format: ShowFormat,

    #[command(flatten)]
    game: GameArgs,
}

#[derive(Clone)]
struct HeapList(Vec<u64>);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum HeapFilter {
    /// The rare heaps of a sparse game
    Rare,
    /// The heaps of value 0
    Zeros,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ShowFormat {
    /// The rule in words, the result, and the first values
    Text,
    /// One object with the game's columns of periods.parquet
    Json,
    /// A header, then `heap,value` for each heap, or for each --at
    Csv,
    /// An OEIS b-file: `heap value` for each heap, or for each --at
    Bfile,
}

/// The reason that an `--at` argument is invalid.
#[derive(Debug, thiserror::Error)]
enum HeapListError {
    #[error(transparent)]
    Count(#[from] CountError),
    #[error("commas separate heaps; write a large heap size as 1000000 or 1e6")]
    ThousandsSeparator,
    #[error("the range start {0} exceeds its end {1}; write {1}..{0}")]
    ReversedRange(u64, u64),
    #[error(
        "--at accepts at most {MAX_AT_HEAP_COUNT} heaps; use --heaps with --format csv (got {0} heaps or more)"
    )]
    TooManyHeaps(u64),
}

fn parse_heaps(text: &str) -> Result<HeapList, HeapListError> {
    let mut heaps = Vec::new();
    for item in text.split(',').map(str::trim) {
        if item.len() > 1 && item.starts_with('0') && item.bytes().all(|byte| byte.is_ascii_digit())
        {
            return Err(HeapListError::ThousandsSeparator);
        }
        let (first, last) = item.split_once("..").or(item.split_once('-')).unwrap_or((item, item));
        let (last, first) = (parse_count(last.trim_start_matches('='))?, parse_count(first)?);
        if first > last {
            return Err(HeapListError::ReversedRange(first, last));
        } else if last - first >= MAX_AT_HEAP_COUNT - heaps.len() as u64 {
            return Err(HeapListError::TooManyHeaps(
                (last - first).saturating_add(heaps.len() as u64 + 1),
            ));
        }
        heaps.extend(first..=last);
    }
    Ok(HeapList(heaps))
}

/// Runs `nimsweep show` with the instruction set `isa`, and returns the exit code.
pub fn run_show(args: ShowArgs, isa: Isa) -> Result<ExitCode> {
    let heaps: Vec<_> = args.at.into_iter().flat_map(|heaps| heaps.0).collect();
    let listing = match (args.format, args.list) {
        (ShowFormat::Csv, _) => Some(RowFormatter::new("heap,value\n", b',')),
        (ShowFormat::Bfile, _) | (ShowFormat::Text, Some(_)) => Some(RowFormatter::new("", b' ')),
        (ShowFormat::Text | ShowFormat::Json, None) => None,
        (ShowFormat::Json, Some(_)) => {
            bail!(InvalidInputError("--list needs --format csv or --format bfile".into()))
        }
    };
    let mut runner = args.game.create_runner(parse_rule(&args.rule.join(" "))?, isa)?;
    runner.validate_heaps(&heaps)?;
    let mut out = io::stdout().lock();
    let listing = match listing {
        Some(listing) if heaps.is_empty() => {
            match args.list {
                Some(HeapFilter::Rare) => write_rare_heaps(&mut runner, listing, &mut out)?,
                filter => stream_values(&mut runner, listing, filter.is_some(), &mut out)?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        other => other,
    };

    let (signal, reporter) = (Arc::default(), ProgressReporter::for_stderr(true));
    signals::install_handlers(&signal)?;
    let mut is_signalled = |_| signal.load(Relaxed) != 0;
    let mut monitor = ProgressMonitor { reporter: &reporter, cancellation: &mut is_signalled };
    if heaps.iter().all(|&heap| runner.game.has_value(heap)) {
        runner.skip_imported_range();
    }
    // A listing needs a proof only for a heap that is too large to compute.
    if listing.is_none() {
        runner.compute_result(&mut monitor)?;
    }
    runner.compute_heaps(&heaps, &mut monitor)?;
    drop(reporter);
    let print = || -> Result<()> {
        let heap_values =
            read_heap_values(&runner, &heaps).map_err(|error| runner.explain_value_error(error))?;
        match (listing, args.format) {
            (Some(mut listing), _) => {
                heap_values.iter().for_each(|&(heap, value)| listing.append_rows(heap, &[value]));
                listing.write_to(&mut out)?;
            }
            (_, ShowFormat::Json) => {
                writeln!(out, "{}", build_json_object(&runner, &heap_values)?)?
            }
            _ => out.write_all(
                format_page(&runner, &runner.compute_summary()?, &heap_values)?.as_bytes(),
            )?,
        }
        Ok(out.flush()?)
    };
    // Ctrl-C also kills a pipe's reader, so the signal takes precedence over a write error.
    let print_result = print();
    signals::propagate_signal(&signal).map_or_else(|| print_result.map(|()| ExitCode::SUCCESS), Ok)
}

/// Writes every requested heap, or only those of value 0, to `out` as they are computed.
fn stream_values(
    runner: &mut GameRunner,
    mut listing: RowFormatter,
    lists_only_zeros: bool,
    out: &mut impl Write,
) -> Result<()> {
    // Disable the progress bar if stdout is a terminal, where it would interleave with the rows.
    let reporter = ProgressReporter::for_stderr(!io::IsTerminal::is_terminal(&io::stdout()));
    let mut next_heap = 0;
    let mut write_up_to = |runner: &GameRunner, last_heap: u64| -> Result<()> {
        let mut write_result = Ok(());
        let heaps = next_heap..last_heap.min(runner.goal.heaps) + 1;
        let read_result = runner.game.values(heaps, &mut |values| {
            if lists_only_zeros {
                let zeros = (next_heap..).zip(values).filter(|&(_, &value)| value == 0);
                zeros.for_each(|(heap, _)| listing.append_rows(heap, &[0]));
            } else {
                listing.append_rows(next_heap, values);
            }
            next_heap += values.len() as u64;
            if listing.is_full() {
                write_result = listing.write_to(out);
            }
            if write_result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        read_result.map_err(|error| runner.explain_value_error(error))?;
        Ok(write_result.and_then(|()| listing.write_to(out))?)
    };
    let mut monitor = ProgressMonitor { reporter: &reporter, cancellation: &mut |_| false };
    // Defer misère output, since elements are renumbered whenever the quotient grows.
    runner.compute_in_batches(LISTING_BATCH_HEAPS, &mut monitor, &mut |runner| match runner
        .game
        .rule()
        .is_misere()
    {
        true => Ok(()),
        false => write_up_to(runner, runner.game.progress().heap),
    })?;
    if runner.stop == Stop::Proof {
        let summary = lists_only_zeros.then(|| runner.compute_summary()).transpose()?;
        return write_up_to(runner, summary.as_ref().and_then(find_last_zero).unwrap_or(u64::MAX));
    }
    let last_heap = runner.game.progress().heap;
    write_up_to(runner, last_heap)?;
    if last_heap < runner.goal.heaps {
        return Err(runner.explain_value_error(ValueError::NotComputed { heap: last_heap + 1 }));
    }
    Ok(())
}

/// Returns the last heap of value 0 in a proved game, or `None` if such heaps recur in its period.
fn find_last_zero(summary: &Summary) -> Option<u64> {
    let (pattern, last_zero) = (summary.pattern?, summary.counts.first()?.last_heap);
    (pattern.saltus > 0 || last_zero < pattern.preperiod).then_some(last_zero)
}

/// Writes the rare heaps to `out`. They are known only at the end, since the mask depends on the range.
fn write_rare_heaps(
    runner: &mut GameRunner,
    mut listing: RowFormatter,
    out: &mut impl Write,
) -> Result<()> {
    let reporter = ProgressReporter::for_stderr(true);
    if runner.imported_rare_heaps().is_some() {
        runner.skip_imported_range();
    }
    runner.compute_to_goal(&mut ProgressMonitor {
        reporter: &reporter,
        cancellation: &mut |_| false,
    })?;
    drop(reporter);
    let summary = runner.compute_summary()?;
    if !matches!(runner.stop, Stop::Proof | Stop::Heaps) {
        let heap = summary.computed_to + 1;
        return Err(runner.explain_value_error(ValueError::NotComputed { heap }));
    }
    let Some(rare_heaps) = runner.list_rare_heaps(&summary)? else {
        let is_final = summary.proof.is_some() || summary.misere.is_some();
        bail!(UnknownValueError(format!(
            "rare heaps are not defined, because the game is not sparse up to heap {}{}",
            summary.computed_to,
            if is_final { "" } else { "; a larger --heaps may show that it is" }
        )));
    };
    let max_heap = runner.limits.heaps.unwrap_or(u64::MAX);
    let rare_heaps = rare_heaps.into_iter().filter(|&(heap, _)| heap <= max_heap);
    rare_heaps.for_each(|(heap, value)| listing.append_rows(heap, &[value]));
    Ok(listing.write_to(out)?)
}

/// Returns `(heap, value)` for each of `heaps`. Consecutive heaps are read as one range, since each
/// read of a long game may require a replay.
fn read_heap_values(runner: &GameRunner, heaps: &[u64]) -> Result<Vec<(u64, u64)>, ValueError> {
    let mut heap_values = Vec::with_capacity(heaps.len());
    for consecutive_heaps in heaps.chunk_by(|a, b| a + 1 == *b) {
        let values = runner
            .game
            .range(consecutive_heaps[0]..consecutive_heaps[0] + consecutive_heaps.len() as u64)?;
        heap_values.extend(consecutive_heaps.iter().copied().zip(values));
    }
    Ok(heap_values)
}

fn build_json_object(runner: &GameRunner, heap_values: &[(u64, u64)]) -> Result<serde_json::Value> {
    let summary = runner.compute_summary()?;
    let mut object = runner.build_columns(&summary)?;
    object.extend(runner.build_sources()?);
    if let Some(quotient) = build_quotient_json(&summary) {
        let genera = runner.compute_genera().iter().map(ToString::to_string).collect();
        object.extend([("quotient".into(), quotient), ("genus".into(), genera)]);
    }
    if !heap_values.is_empty() {
        let values =
            heap_values.iter().map(|(heap, value)| json!({ "heap": heap, "value": value }));
        object.insert("at".into(), values.collect());
    }
    Ok(object.into())
}
