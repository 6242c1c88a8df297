//! Report section that compares two families: grids, changed pairs, and outcome counts by range.
//!
//! The counts for a shorter range need no Grundy values, since a pair changes them only at the
//! `settled_at` heaps of its two games.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::chart::{Chart, ChartAxis, iter_round_numbers};
use super::data::{FamilyMember, ReportData, RowStatus, TruncatedList};
use super::grid::FamilyGrid;
use super::tuning::{MAX_GRID_CELLS, MAX_LIST_ENTRIES, MAX_SECTIONS_PER_KIND, MAX_SUMMARY_ROWS};
use nimsweep_dataset::{CompareEntry, ComparisonRow};

const OUTCOMES: [&str; 5] = ["settled", "unsettled", "both", "neither", "unknown"];

#[derive(Serialize)]
pub struct ComparisonSection {
    name: String,
    base: String,
    other: String,
    /// The heap at which every pair is evaluated.
    max_heap: u64,
    /// Whether a game was computed beyond `max_heap`.
    has_later_heaps: bool,
    /// Whether `max_heap` is the last heap of an unproved game, rather than only a configured limit.
    is_limited_by_progress: bool,
    /// Whether each `other` game is its `base` game with the digit 4 before the point.
    is_free_split: bool,
    /// Number of pairs with each outcome.
    outcome_counts: BTreeMap<&'static str, usize>,
    /// Number of pairs in which a misère game exceeded its quotient bound.
    exceeded_bound_count: usize,
    grids: Option<[FamilyGrid; 2]>,
    settled: TruncatedList<Vec<FamilyMember>>,
    unsettled: TruncatedList<Vec<FamilyMember>>,
    /// The last heap at which the outcome counts changed.
    last_change_heap: u64,
    /// The `[settled, unsettled]` counts at a few round heap limits.
    counts_by_heap: Vec<(u64, [u64; 2])>,
    count_chart: Chart,
}

struct MemberPair {
    /// Row indices of the members of the base family and the other family.
    rows: [usize; 2],
    outcome: &'static str,
    max_heap: u64,
}

impl ComparisonSection {
    pub fn family_names(&self) -> [&str; 2] {
        [&self.base, &self.other]
    }
}

pub fn build_comparison_sections(data: &ReportData) -> Result<TruncatedList<ComparisonSection>> {
    let compares = &data.dataset.manifest.config.compares;
    let mut pairs_by_compare: Vec<_> =
        compares.iter().take(MAX_SECTIONS_PER_KIND).map(|c| (c, Vec::new())).collect();
    for row in data.dataset.read_comparisons()?.into_iter().flatten() {
        if let Some((compare, pairs)) =
            pairs_by_compare.iter_mut().find(|found| found.0.name == row.compare)
        {
            pairs.extend(resolve_pair(data, compare, &row));
        }
    }
    pairs_by_compare.retain(|(_, pairs)| !pairs.is_empty());
    let entries = pairs_by_compare
        .iter()
        .map(|(compare, pairs)| build_comparison_section(data, compare, pairs));
    Ok(TruncatedList { entries: entries.collect::<Result<_>>()?, total_count: compares.len() })
}

/// Resolves the labels in `row` to row indices. Returns `None` if a member has no row yet.
fn resolve_pair(
    data: &ReportData,
    compare: &CompareEntry,
    row: &ComparisonRow,
) -> Option<MemberPair> {
    let find = |family: &str, label: &str| data.dictionaries.find_row_by_label(family, label);
    Some(MemberPair {
        rows: [find(&compare.base, &row.base_label)?, find(&compare.other, &row.other_label)?],
        outcome: OUTCOMES.into_iter().find(|&outcome| outcome == row.outcome)?,
        max_heap: row.heaps,
    })
}

fn build_comparison_section(
    data: &ReportData,
    compare: &CompareEntry,
    pairs: &[MemberPair],
) -> Result<ComparisonSection> {
    let max_heap = pairs[0].max_heap;
    let pairs_with_outcome = |outcome| pairs.iter().filter(move |pair| pair.outcome == outcome);
    let changes = |outcome| {
        TruncatedList::from_first(MAX_LIST_ENTRIES, pairs_with_outcome(outcome))
            .try_map(|pair| data.load_members(pair.rows))
    };
    let build_grid = |family, side: usize| -> Result<_> {
        let members = data.load_members(pairs.iter().map(|pair| pair.rows[side]))?;
        let outcomes = pairs.iter().map(|pair| pair.outcome);
        let changes = outcomes.map(|outcome| OUTCOMES[..2].contains(&outcome).then_some(outcome));
        Ok(FamilyGrid::new(family, members, &Vec::from_iter(changes)))
    };
    let grids = match pairs.len() <= MAX_GRID_CELLS {
        true => Some([build_grid(&compare.base, 0)?, build_grid(&compare.other, 1)?]),
        false => None,
    };

    let settled_at = |row: usize| data.rows[row].settled_at.filter(|&range| range <= max_heap);
    let has_exceeded_bound = |row: usize| data.rows[row].status == RowStatus::Unknown;
    let iter_rows = || pairs.iter().flat_map(|pair| pair.rows).map(|row| &data.rows[row]);
    let known_pairs = pairs.iter().filter(|pair| pair.outcome != "unknown");
    let counts = count_outcomes_by_range(known_pairs.map(|pair| pair.rows.map(settled_at).into()));
    let counts_at = |range| (range, counts[counts.partition_point(|step| step.0 <= range) - 1].1);
    let is_round = |range: &u64| max_heap <= 10_000 || 10u64.pow(range.ilog10()) == *range;
    let ranges: Vec<_> =
        iter_round_numbers().take_while(|&range| range < max_heap).filter(is_round).collect();
    let ranges = &ranges[ranges.len().saturating_sub(MAX_SUMMARY_ROWS - 1)..];
    let max_count = counts.iter().flat_map(|step| step.1).max().unwrap_or(0);
    let curve = |side: usize| counts.iter().map(move |step| (step.0, step.1[side]));

    Ok(ComparisonSection {
        name: compare.name.clone(),
        base: compare.base.clone(),
        other: compare.other.clone(),
        max_heap,
        has_later_heaps: iter_rows().any(|row| row.computed_to > max_heap),
        is_limited_by_progress: iter_rows().any(|row| {
            matches!(row.status, RowStatus::Observed | RowStatus::Open)
                && row.computed_to == max_heap
        }),
        is_free_split: pairs.iter().all(|pair| is_free_split(data, pair)),
        outcome_counts: OUTCOMES
            .map(|outcome| (outcome, pairs_with_outcome(outcome).count()))
            .into(),
        exceeded_bound_count: pairs
            .iter()
            .filter(|pair| pair.rows.into_iter().any(has_exceeded_bound))
            .count(),
        grids,
        settled: changes("settled")?,
        unsettled: changes("unsettled")?,
        last_change_heap: counts[counts.len() - 1].0,
        counts_by_heap: ranges.iter().copied().chain([max_heap]).map(counts_at).collect(),
        count_chart: Chart::new_large(
            ChartAxis::logarithmic("heap limit", max_heap),
            ChartAxis::linear("pairs", 0, max_count),
        )
        .with_step_line("line", curve(0))
        .with_legend("settled")
        .with_step_line("line dashed", curve(1))
        .with_legend("unsettled"),
    })
}

fn is_free_split(data: &ReportData, pair: &MemberPair) -> bool {
    let [base, other] = pair.rows.map(|row| data.dictionaries.get_game(data.rows[row].game));
    base.strip_prefix("0.").is_some_and(|digits| other.strip_prefix("4.") == Some(digits))
}

/// Returns `(range, [settled, unsettled])` for range 0 and each range at which a count changes.
/// `pairs` holds the `settled_at` heaps of each base game and other game.
fn count_outcomes_by_range(
    pairs: impl Iterator<Item = (Option<u64>, Option<u64>)>,
) -> Vec<(u64, [u64; 2])> {
    let mut changes = BTreeMap::from([(0, [0i64; 2])]);
    for (base, other) in pairs {
        for (outcome, first, second) in [(0, other, base), (1, base, other)] {
            let Some(first) = first.filter(|&first| second.is_none_or(|second| first < second))
            else {
                continue;
            };
            changes.entry(first).or_default()[outcome] += 1;
            if let Some(second) = second {
                changes.entry(second).or_default()[outcome] -= 1;
            }
        }
    }
    changes.retain(|&range, change| range == 0 || *change != [0, 0]);
    let mut count = [0i64; 2];
    let step = |(range, change): (u64, [i64; 2])| {
        count = [count[0] + change[0], count[1] + change[1]];
        (range, count.map(|pairs| pairs as u64))
    };
    changes.into_iter().map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_pairs_with_exactly_one_settled_game() {
        let pairs = [(Some(50), Some(10)), (Some(20), None), (Some(30), Some(30)), (None, None)];
        let expected = [(0, [0, 0]), (10, [1, 0]), (20, [1, 1]), (50, [0, 1])];
        assert_eq!(count_outcomes_by_range(pairs.into_iter()), expected);
    }
}
