//! Report section for open games: charts of their values, and closed forms that are not periods.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use super::chart::{Chart, ChartAxis};
use super::data::{FamilyMember, OpenGame, ReportData, TruncatedList};
use super::theorems::describe_thue_morse_theorem;
use super::tuning::{MAX_LIST_ENTRIES, MAX_PLOTTED_GAMES, MAX_PLOTTED_HEAP};
use nimsweep_core::engine::Mask;
use nimsweep_core::structure::Structure;
use nimsweep_dataset::CountRow;
use nimsweep_dataset::published::PublishedRange;

#[derive(Serialize)]
pub struct OpenGamesSection {
    /// Number of open normal-play games.
    game_count: usize,
    /// One game for each standard form, by descending priority.
    classes: TruncatedList<OpenGameCharts>,
    /// One game for each standard form that has a closed form, in config order.
    structures: TruncatedList<ClosedForm>,
}

/// The charts of one open game. A chart is `None` if its source table is missing.
#[derive(Serialize)]
struct OpenGameCharts {
    member: FamilyMember,
    /// The number of heaps in the longest published search, formatted.
    published_range: Option<String>,
    value_chart: Option<Chart>,
    maximum_chart: Option<Chart>,
    histogram: Option<Chart>,
}

#[derive(Serialize)]
struct ClosedForm {
    member: FamilyMember,
    kind: &'static str,
    description: String,
    /// The statement of a theorem that gives the values, if there is one.
    theorem: Option<String>,
}

/// Maximum number of values that are plotted with full-size dots, which would otherwise overlap.
const MAX_LARGE_DOT_COUNT: usize = 64;

pub fn build_open_games_section(data: &ReportData) -> Result<OpenGamesSection> {
    let games = &data.dictionaries.open_games;
    // Only rules show that two open games are equal. Games with equal values may differ later.
    let mut by_form: IndexMap<_, Vec<_>> = IndexMap::new();
    games.iter().for_each(|game| by_form.entry(game.standard_form_hash).or_default().push(game));
    let select_row = |games: &[&OpenGame]| {
        let rows = games.iter().map(|game| &data.rows[game.row_index]);
        let row = rows.min_by_key(|row| {
            let name = data.dictionaries.get_game(row.game);
            (data.find_link(name).is_none_or(|(same_as, _)| same_as != name), name.len())
        });
        row.expect("each group has a game").index
    };
    let get_priority =
        |games: &[&OpenGame]| games.iter().map(|game| game.priority).fold(0.0, f64::max);
    let mut classes = Vec::from_iter(by_form.values().map(|games| (get_priority(games), games)));
    classes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let classes = TruncatedList::from_first(MAX_PLOTTED_GAMES, classes)
        .try_map(|(_, games)| data.load_member(select_row(games)))?;

    let closed_forms =
        by_form.values().filter_map(|games| games.iter().find(|game| game.has_closed_form));
    let structures = TruncatedList::from_first(MAX_LIST_ENTRIES, closed_forms).try_map(|game| {
        let member = data.load_member(game.row_index)?;
        let structure = member.parse_structure()?.unwrap_or(Structure::None);
        Ok(ClosedForm {
            kind: structure.name(),
            description: structure.to_string(),
            theorem: describe_thue_morse_theorem(&member.row.game),
            member,
        })
    })?;
    Ok(OpenGamesSection {
        game_count: games.len(),
        classes: plot_games(data, classes)?,
        structures,
    })
}

fn plot_games(
    data: &ReportData,
    members: TruncatedList<FamilyMember>,
) -> Result<TruncatedList<OpenGameCharts>> {
    let games = members.entries.iter().map(|member| member.row.game.as_str()).collect();
    let mut counts: Vec<CountRow> = data.read_rows_for_games(&games, |count: CountRow| count)?;
    counts.sort_by_key(|count| count.first_heap);
    members.try_map(|member| {
        let row = &member.row;
        let value_counts: Vec<_> = counts.iter().filter(|count| count.game == row.game).collect();
        let stored = data.read_values(&row.game, MAX_PLOTTED_HEAP)?;
        let has_counts = !value_counts.is_empty();
        Ok(OpenGameCharts {
            published_range: PublishedRange::from_rule(&member.rule)
                .map(|range| range.format_heap_count()),
            value_chart: (stored.len() > 1).then(|| plot_values(&stored)),
            maximum_chart: has_counts.then(|| plot_running_maximum(&value_counts, row.computed_to)),
            histogram: has_counts.then(|| plot_histogram(&value_counts, &member)),
            member,
        })
    })
}

fn plot_values(values: &[u64]) -> Chart {
    let max_value = values.iter().copied().max().unwrap_or(0);
    Chart::new_small(
        ChartAxis::linear("heap", 0, values.len() as u64 - 1),
        ChartAxis::linear("value", 0, max_value),
    )
    .with_dots(
        if values.len() > MAX_LARGE_DOT_COUNT { "small-dot" } else { "dot" },
        (0..).zip(values.iter().copied()),
    )
}

/// Plots the running maximum of the values. `value_counts` must be sorted by `first_heap`.
fn plot_running_maximum(value_counts: &[&CountRow], computed_to: u64) -> Chart {
    let mut max_value = 0;
    let update_maximum = |value_count: &&CountRow| {
        max_value = value_count.value.max(max_value);
        (value_count.first_heap, max_value)
    };
    let records: Vec<_> = value_counts.iter().map(update_maximum).collect();
    Chart::new_small(
        ChartAxis::logarithmic("heap", computed_to),
        ChartAxis::linear("largest value so far", 0, max_value),
    )
    .with_step_line("line", records)
}

fn plot_histogram(value_counts: &[&CountRow], member: &FamilyMember) -> Chart {
    // If the mask includes heap parity, rarity depends on the heap, so no value is marked rare.
    let mask = member.row.rare_mask.filter(|_| member.row.rare_parity != Some(true));
    let is_rare = |value| {
        mask.is_some_and(|bits| {
            !Mask { bits: bits as u32, parity_offset: None }.is_common(0, value as u32)
        })
    };
    let (rare, common): (Vec<_>, Vec<_>) = value_counts
        .iter()
        .map(|value_count| (value_count.value, value_count.count))
        .partition(|bar| is_rare(bar.0));
    let max_by =
        |get_field: fn(&&CountRow) -> u64| value_counts.iter().map(get_field).max().unwrap_or(0);
    Chart::new_small(
        ChartAxis::linear("value", 0, max_by(|row| row.value)),
        ChartAxis::logarithmic("heaps", max_by(|row| row.count)),
    )
    .with_bars("bar", common)
    .with_legend(if mask.is_some() { "common value" } else { "heaps with this value" })
    .with_bars("bar rare", rare.iter().copied())
    .with_dots("rare-dot", rare)
    .with_legend("rare value")
}
