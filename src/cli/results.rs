//! Formats the final summary of `run` and `merge`: family counts, period grids and comparisons.

use std::time::Duration;

use indicatif::HumanCount;

use crate::text::format_count;
use nimsweep_config::{Config, FamilyComparison};
use nimsweep_core::game::Summary;
use nimsweep_dataset::{RunRow, StoppedBy};
use nimsweep_sweep::analysis::{ComparisonResult, PairOutcome};
use nimsweep_sweep::{RunOutcome, RunResults, Shard, StatusCounts};

/// Maximum number of families, or of a comparison's changed games, that are listed.
const MAX_LISTED_ITEMS: usize = 40;

/// Formats the summary of a run or merge that took `elapsed`.
pub fn format_results(
    config: &Config,
    results: &RunResults,
    shard: Option<Shard>,
    elapsed: Duration,
) -> String {
    let mut lines = Vec::new();
    if shard.is_none() {
        lines.extend(format_family_table(config, results));
        lines.push(String::new());
    }
    for (compare, comparison) in config.comparisons.iter().zip(&results.comparisons) {
        lines.extend(format_period_grids(config, results, compare, comparison).unwrap_or_default());
        lines.push(comparison.to_string());
        lines.extend(format_changed_pairs(config, compare, comparison));
        let [base, other] = [compare.base, compare.other].map(|index| &config.families[index].name);
        lines.push(format!(
            "Each game in `{base}` is paired with one in `{other}`. In a settled pair, only the \
             `{other}` game has a period. In an unsettled pair, only the `{base}` game has one."
        ));
        lines.push(String::new());
    }
    lines.extend(results.conjectures.iter().map(|summary| format!("{summary}\n")));
    let (output_directory, seconds) = (config.output_directory.display(), elapsed.as_secs_f64());
    lines.push(format!("{}, in {seconds:.2} s.", format_status_counts(results.status_counts)));
    if results.status_counts.out_of_memory > 0 {
        let stopped = format_game_count(results.status_counts.out_of_memory);
        lines
            .push(format!("The memory limit stopped {stopped}. Raise --memory-limit to continue."));
    }
    if results.status_counts.exceeded_bound > 0 {
        let stopped = format_game_count(results.status_counts.exceeded_bound);
        lines.push(format!(
            "The quotient exceeded its bound in {stopped}. Raise --quotient-bound to continue."
        ));
    }
    match results.outcome {
        RunOutcome::Done => {}
        RunOutcome::TimeLimit => {
            lines.push("Time limit reached. Run the same command to continue.".into())
        }
        RunOutcome::Interrupted(_) => {
            lines.push("Interrupted and saved. Run the same command to continue.".into())
        }
    }
    lines.push(match shard {
        Some(shard) => {
            format!("Shard {shard} is in {output_directory}; `nimsweep merge` joins the shards.")
        }
        None => format!("The dataset is in {output_directory}"),
    });
    lines.join("\n")
}

/// Formats a number of games, such as "1,024 games".
pub fn format_game_count(count: usize) -> String {
    format_count(count as u64, "game")
}

/// Formats the total proofs and depth that `runs` gained.
pub fn format_gains(runs: &[RunRow]) -> String {
    let format_total =
        |get_count: fn(&RunRow) -> u64, noun| format_count(runs.iter().map(get_count).sum(), noun);
    format!(
        "{}, and new values for {}. It computed {}, counting equivalent games once.",
        format_total(|run| run.new_proofs, "new proof"),
        format_total(|run| run.deepened_games, "game"),
        format_total(|run| run.heaps_computed, "heap")
    )
}

/// Formats the total number of games, and the number with each status.
pub fn format_status_counts(StatusCounts { proved, observed, open, .. }: StatusCounts) -> String {
    let total = format_game_count(proved + observed + open);
    let [proved, observed, open] = [proved, observed, open].map(|n| HumanCount(n as u64));
    format!("{total}: {proved} proved, {observed} observed, {open} open")
}

/// Formats `rows` as a table, with the first column left-aligned and the others right-aligned.
pub fn align_columns(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column_index: usize| {
        rows.iter().filter_map(|row| Some(row.get(column_index)?.chars().count())).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let cell = |(column_index, (text, &width)): (usize, (&String, &usize))| match column_index {
        0 => format!("{text:<width$}"),
        _ => format!("  {text:>width$}"),
    };
    rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(cell).collect()).collect()
}

fn format_family_table(config: &Config, results: &RunResults) -> Vec<String> {
    let header = ["family", "games", "proved", "observed", "open", "longest period"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for family in config.families.iter().take(MAX_LISTED_ITEMS) {
        let (mut status_counts, mut max_period) = (StatusCounts::default(), None);
        for summary in (0..family.len())
            .filter_map(|member| results.get_summary(family.get_game_index(member)))
        {
            status_counts.add_game(summary.status(), StoppedBy::Heaps);
            max_period = max_period.max(summary.pattern.map(|pattern| pattern.period));
        }
        let counts =
            [family.len(), status_counts.proved, status_counts.observed, status_counts.open];
        let mut row = vec![family.name.clone()];
        row.extend(counts.map(|count| count.to_string()));
        row.push(max_period.map_or("-".into(), |period| period.to_string()));
        rows.push(row);
    }
    let omitted_count = config.families.len().saturating_sub(MAX_LISTED_ITEMS);
    align_columns(&rows)
        .into_iter()
        .chain((omitted_count > 0).then(|| format!("and {omitted_count} more")))
        .collect()
}

/// Formats both families' periods as 8 by 8 grids. Returns `None` unless `compare` pairs exactly
/// the 64 two-digit octal codes.
fn format_period_grids(
    config: &Config,
    results: &RunResults,
    compare: &FamilyComparison,
    comparison: &ComparisonResult,
) -> Option<Vec<String>> {
    if compare.pairs.len() != 64 {
        return None;
    }
    let families = [compare.base, compare.other].map(|index| &config.families[index]);
    let mut cells: [Option<[String; 2]>; 64] = [const { None }; 64];
    for (&(base, other), &outcome) in compare.pairs.iter().zip(&comparison.outcomes) {
        let digits = families[0].build_member(base).digits.filter(|digits| digits.len() == 2)?;
        let is_changed = matches!(outcome, PairOutcome::Settled | PairOutcome::Unsettled);
        let games = [families[0].get_game_index(base), families[1].get_game_index(other)];
        let cell_pair = games.map(|game| format_period_cell(results.get_summary(game), is_changed));
        cells[usize::from_str_radix(&digits, 8).ok()?] = Some(cell_pair);
    }
    let cells: Vec<_> = cells.into_iter().collect::<Option<_>>()?;
    let [left, right] = [0, 1].map(|side| {
        let header = std::iter::once(String::new()).chain((0..8).map(|digit| format!("x{digit}")));
        let rows = cells.chunks(8).enumerate().map(|(digit, row)| {
            let row = row.iter().map(|cell_pair| cell_pair[side].clone());
            std::iter::once(format!("{digit}x")).chain(row).collect()
        });
        let rows: Vec<_> = std::iter::once(header.collect()).chain(rows).collect();
        [vec![families[side].name.clone()], align_columns(&rows)].concat()
    });
    let width = left.iter().map(|line| line.chars().count()).max()?;
    let grid_lines =
        left.iter().zip(right).map(|(left, right)| format!("{left:<width$}      {right}"));
    let has_unknown = comparison.outcomes.contains(&PairOutcome::Unknown);
    let legend = [
        "Each cell is a game's period. A dot is an open game, and ~ marks a period that is not proved.",
        "A * marks a code that has a period in only one of the two grids.",
    ];
    let unknown = has_unknown.then_some("A ? marks a game whose result is not known.");
    let legend = legend.into_iter().chain(unknown).chain([""]).map(String::from);
    Some(grid_lines.chain(legend).collect())
}

fn format_period_cell(summary: Option<Summary>, is_changed: bool) -> String {
    let mark = if is_changed { "*" } else { "" };
    let misere = summary.as_ref().and_then(|summary| summary.misere.as_ref());
    if summary.is_none() || misere.is_some_and(|misere| misere.exceeded_bound.is_some()) {
        return "?".into();
    }
    match summary.map(|summary| (summary.pattern, summary.proof)) {
        Some((Some(proved), Some(_))) => format!("{mark}{}", proved.period),
        Some((Some(observed), None)) => format!("{mark}~{}", observed.period),
        _ => format!("{mark}."),
    }
}

/// Lists the pairs in which exactly one game settles, by digits if available, otherwise by label.
fn format_changed_pairs(
    config: &Config,
    compare: &FamilyComparison,
    comparison: &ComparisonResult,
) -> Vec<String> {
    let line = |outcome_filter: PairOutcome| {
        let pairs = compare.pairs.iter().zip(&comparison.outcomes);
        let mut matching =
            pairs.filter(|(_, outcome)| **outcome == outcome_filter).map(|(pair, _)| pair.1);
        let name = |other| match config.families[compare.other].build_member(other) {
            member if member.params.iter().any(Option::is_some) || member.set.is_some() => {
                format!("[{}]", member.label)
            }
            member => member.digits.unwrap_or_else(|| format!("[{}]", member.label)),
        };
        let mut names: Vec<_> = matching.by_ref().take(MAX_LISTED_ITEMS).map(name).collect();
        names.extend(
            Some(matching.count())
                .filter(|&n| n > 0)
                .map(|n| format!("and {n} more in comparisons.parquet")),
        );
        (!names.is_empty()).then(|| format!("  {}: {}", outcome_filter.name(), names.join(" ")))
    };
    [PairOutcome::Settled, PairOutcome::Unsettled].into_iter().filter_map(line).collect()
}
