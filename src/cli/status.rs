//! `nimsweep status`: prints a sweep's progress and current results, and suggests the next command.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use indicatif::{HumanCount, HumanDuration};

use super::results::{align_columns, format_gains, format_game_count, format_status_counts};
use crate::progress;
use crate::text::format_pattern;
use nimsweep_core::rule::truncate_for_display;
use nimsweep_dataset::published::count_published_heaps;
use nimsweep_dataset::{ConjectureSummary, Manifest, RunRow, StoppedBy};
use nimsweep_sweep::{ClassStatus, Recommendation, RunStatus, SweepStatus};

const EXAMPLES: &str = "\
Examples:
  nimsweep status data/five-digits
  watch nimsweep status data/five-digits";

/// Maximum number of proved classes listed without `--all`.
const MAX_PROOFS_SHOWN: usize = 10;
/// Maximum number of open classes listed without `--all`.
const MAX_OPEN_SHOWN: usize = 100;
/// A shorter recomputation is not mentioned.
const MIN_REPORTED_RECOMPUTE_SECONDS: f64 = 0.03;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct StatusArgs {
    /// The output directory of a run, which may still be in progress
    dir: PathBuf,

    /// List every proved class and every open class
    #[arg(long)]
    all: bool,
}

pub fn run_status(args: StatusArgs) -> Result<ExitCode> {
    let effective_limit = |shown| if args.all { usize::MAX } else { shown };
    let status = nimsweep_sweep::read_status(
        &args.dir,
        effective_limit(MAX_PROOFS_SHOWN),
        &progress::log_warning,
    )?;
    let state = status.manifest.as_ref().map(|manifest| format_run_state(&status, manifest));
    let state =
        state.unwrap_or("the manifest is missing or damaged; the next run rewrites it".into());
    let mut lines = vec![
        format!("{}: {state}", args.dir.display()),
        format_status_counts(status.status_counts),
    ];
    let recorded_count =
        status.status_counts.proved + status.status_counts.observed + status.status_counts.open;
    let game_count = status.manifest.as_ref().map_or(0, |manifest| manifest.games as usize);
    if let pending_count @ 1.. = game_count.saturating_sub(recorded_count) {
        lines.push(format!("{} with no result saved yet", format_game_count(pending_count)));
    }
    if let Some(latest) = status.last_runs.last() {
        let (started, gains) = (&latest.started, format_gains(&status.last_runs));
        let seconds = status.last_runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
        lines.push(format!("Last run (started {started}, {seconds:.1} s): {gains}"));
    }
    let conjectures = ConjectureSummary::read_from_directory(&args.dir)?;
    lines.extend(conjectures.iter().map(|summary| format!("\n{summary}")));
    let header = ["class", "games", "pattern", "last heap", "seconds", "proved", "checked by"];
    lines.extend(format_class_table(
        "Proved classes, from the newest proof to the oldest:",
        &header,
        &status.proved,
        status.omitted_proved_count,
        format_proved_row,
    ));
    let shown = &status.open[..status.open.len().min(effective_limit(MAX_OPEN_SHOWN))];
    let header = [
        "class",
        "games",
        "status",
        "rare heaps",
        "last rare",
        "last heap",
        "published",
        "seconds",
        "heaps per second",
    ];
    lines.extend(format_class_table(
        "Open classes, from the highest scheduling priority to the lowest:",
        &header,
        shown,
        status.open.len() - shown.len(),
        format_open_row,
    ));
    if shown.iter().any(|class| class.published.is_some()) {
        let credits = shown.iter().filter_map(|class| Some(class.published?.credit));
        let credits = Vec::from_iter(BTreeSet::from_iter(credits)).join("; ");
        lines.push(format!("\nThe column `published` is the number of heaps in which a published search found no period ({credits})."));
    }
    match &status.recommendation {
        Some(recommendation) => lines.extend(format_recommendation(&args.dir, recommendation)?),
        None => lines.extend(status.open.first().map(explain_missing_recommendation)),
    }
    writeln!(io::stdout(), "{}", lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// Explains why no run is recommended, given the open `class` with the highest priority.
fn explain_missing_recommendation(ClassStatus { rule, label, row, .. }: &ClassStatus) -> String {
    let game = truncate_for_display(label);
    let min_heap = row.computed_to as f64 * Recommendation::MIN_DEPTH_RATIO;
    let published_count = count_published_heaps(rule).filter(|&count| count as f64 > min_heap);
    let reason = match (row.stopped_by, published_count) {
        (StoppedBy::Memory | StoppedBy::Bound | StoppedBy::Overflow, _) => {
            "It has reached the limit shown in its row.".into()
        }
        (_, Some(count)) => format!(
            "A published search of that game has covered {count:.1e} heaps, which is out of reach."
        ),
        (_, None) => format!(
            "Computing {}% more of its heaps would take more than {} minutes.",
            100.0 * (Recommendation::MIN_DEPTH_RATIO - 1.0),
            Recommendation::SECONDS_PER_CLASS / 60.0
        ),
    };
    format!(
        "\nThe most promising open game is {game}. {reason}\n\
         No further run of this dataset is recommended."
    )
}

fn format_run_state(status: &SweepStatus, manifest: &Manifest) -> String {
    let state_label = |run: &RunStatus| match run {
        RunStatus { is_running: true, .. } => "running",
        RunStatus { is_complete: true, .. } => "complete",
        _ => "stopped before its end",
    };
    let saved = status.runs.iter().filter_map(|run| humantime::parse_rfc3339(&run.updated).ok());
    let saved =
        saved.max().map_or(String::new(), |time| format!(", last saved {}", format_age(time)));
    let range_text = manifest.config.heaps.map_or(String::new(), |n| format!(", to heap {n}"));
    let Some(shard) = status.runs[0].shard else {
        let is_timed_out =
            status.last_runs.last().is_some_and(|run| run.outcome == RunRow::TIME_LIMIT);
        let label = match state_label(&status.runs[0]) {
            "complete" if is_timed_out => "ended at its time limit",
            label => label,
        };
        return format!("{label}{range_text}{saved}");
    };
    let mut text = format!("{} shards, not merged{range_text}{saved}", shard.count);
    let mut shard_labels = vec!["not started"; shard.count];
    for run in &status.runs {
        shard_labels[run.shard.map_or(0, |shard| shard.index)] = state_label(run);
    }
    for label in ["complete", "running", "stopped before its end", "not started"] {
        let indexes = (0..shard.count).filter(|&index| shard_labels[index] == label);
        let indexes: Vec<_> = indexes.map(|index| index.to_string()).collect();
        if !indexes.is_empty() {
            text += &format!("\n  {label}: {}", indexes.join(" "));
        }
    }
    text
}

/// Formats `classes` as a table under `title`, with a final line for `omitted_count` if it is nonzero.
fn format_class_table(
    title: &str,
    header: &[&str],
    classes: &[ClassStatus],
    omitted_count: usize,
    format_cells: fn(&ClassStatus) -> Vec<String>,
) -> Vec<String> {
    if classes.is_empty() {
        return Vec::new();
    }
    let row = |class: &ClassStatus| {
        let label = truncate_for_display(&class.label);
        [vec![label, class.game_count.to_string()], format_cells(class)].concat()
    };
    let mut rows = vec![header.iter().map(ToString::to_string).collect()];
    rows.extend(classes.iter().map(row));
    let omitted_line = (omitted_count > 0).then(|| format!("and {omitted_count} more (--all)"));
    [format!("\n{title}")].into_iter().chain(align_columns(&rows)).chain(omitted_line).collect()
}

fn format_proved_row(ClassStatus { row, proved_at, checkers, .. }: &ClassStatus) -> Vec<String> {
    vec![
        row.pattern().map(format_pattern).unwrap_or_default(),
        HumanCount(row.computed_to).to_string(),
        format!("{:.2}", row.seconds),
        proved_at.map_or("-".into(), format_age),
        if checkers.is_empty() { "none recorded".into() } else { checkers.join(", ") },
    ]
}

fn format_open_row(ClassStatus { row, rate, published, .. }: &ClassStatus) -> Vec<String> {
    let limit = match row.stopped_by {
        StoppedBy::Memory => ", at the memory limit",
        StoppedBy::Bound => ", at the quotient's bound",
        StoppedBy::Overflow => ", at the largest value",
        _ => "",
    };
    let count =
        |count: Option<u64>| count.map_or("-".into(), |count| HumanCount(count).to_string());
    vec![
        format!("{}{limit}", row.status),
        count(row.rare_count),
        count(row.last_rare),
        count(Some(row.computed_to)),
        published.map_or("-".into(), |range| range.format_heap_count()),
        format!("{:.2}", row.seconds),
        count(Some(*rate as u64)),
    ]
}

/// Formats the command that runs `recommendation` in `directory`, after a line for each game that
/// must first be recomputed.
fn format_recommendation(directory: &Path, recommendation: &Recommendation) -> Result<Vec<String>> {
    let Recommendation { games, max_heap, time_limit } = recommendation;
    // Prefix a bare name with `./`, or it could be parsed as a built-in config or a flag.
    let is_bare = directory.components().count() == 1;
    let directory = if is_bare { Path::new(".").join(directory) } else { directory.into() };
    let mut arguments = vec!["nimsweep".into(), "run".into(), directory.display().to_string()];
    let mut lines = vec![String::new()];
    for game in games {
        let name = game.label.clone();
        if let Some(seconds @ MIN_REPORTED_RECOMPUTE_SECONDS..) = game.recompute_seconds {
            lines.push(format!(
                "{name} has no checkpoint, so it must first be recomputed, which took {seconds:.2} s."
            ));
        }
        arguments.extend(["--only".into(), name]);
    }
    let command = shlex::try_join(arguments.iter().map(String::as_str))?;
    let time_limit = humantime::format_duration(*time_limit);
    lines.push(format!("Next:\n  {command} --heaps {max_heap} --time-limit {time_limit}"));
    Ok(lines)
}

fn format_age(time: SystemTime) -> String {
    format!("{} ago", HumanDuration(time.elapsed().unwrap_or_default()))
}
