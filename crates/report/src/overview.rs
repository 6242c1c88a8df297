//! Overview section of the report: status counts, overall and per family, and the longest periods.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::chart::{Chart, ChartAxis, ChartPoint};
use super::data::aggregate::{HeapRange, StatusCounts, group_rows};
use super::data::{FamilyMember, ReportData, RowStatus, RowSummary, TruncatedList};
use super::tuning::{MAX_LIST_ENTRIES, MAX_SUMMARY_ROWS};

#[derive(Serialize)]
pub struct OverviewSection {
    /// Counts of distinct games.
    counts: StatusCounts,
    /// The range of `computed_to` among the observed and open games.
    unproved_range: Option<HeapRange>,
    families: TruncatedList<FamilySummary>,
    /// The longest periods, in descending order.
    longest_periods: Vec<PeriodGroup>,
    pattern_chart: Chart,
    check_counts: CheckCounts,
}

/// The games that have one period.
#[derive(Serialize)]
struct PeriodGroup {
    /// The first proved game, or the first game if none is proved.
    member: FamilyMember,
    ties: TruncatedList<FamilyMember>,
}

/// The number of distinct proved games that each checker, or no checker, has accepted.
#[derive(Serialize)]
struct CheckCounts {
    verify: usize,
    lean: usize,
    unchecked: usize,
}

#[derive(Serialize)]
struct FamilySummary {
    name: String,
    counts: StatusCounts,
    max_period: Option<u64>,
}

pub fn build_overview_section(data: &ReportData) -> Result<OverviewSection> {
    let families = group_rows(&data.rows, |row| [Some(row.family as u64)])?;
    let families = TruncatedList::from_first(MAX_LIST_ENTRIES, families).try_map(|rows| {
        Ok(FamilySummary {
            name: data.dictionaries.families[rows[0].family].clone(),
            max_period: rows.iter().filter_map(|row| row.period).max(),
            counts: rows.into_iter().collect(),
        })
    })?;
    let unproved = data
        .iter_distinct_games()
        .filter(|row| matches!(row.status, RowStatus::Observed | RowStatus::Open));
    let count_proofs = |predicate: fn(&RowSummary) -> bool| {
        let proved = data.iter_distinct_games().filter(|row| row.status == RowStatus::Proved);
        proved.filter(|row| predicate(row)).count()
    };
    Ok(OverviewSection {
        counts: data.iter_distinct_games().collect(),
        unproved_range: HeapRange::from_heaps(unproved.map(|row| row.computed_to)),
        families,
        longest_periods: group_longest_periods(data)?,
        pattern_chart: plot_patterns(data),
        check_counts: CheckCounts {
            verify: count_proofs(|row| row.is_accepted_by_verify),
            lean: count_proofs(|row| row.is_accepted_by_lean),
            unchecked: count_proofs(|row| !row.is_accepted_by_verify && !row.is_accepted_by_lean),
        },
    })
}

fn group_longest_periods(data: &ReportData) -> Result<Vec<PeriodGroup>> {
    let periods: BTreeSet<_> = data.iter_distinct_games().filter_map(|row| row.period).collect();
    let load_group = |period| {
        let mut rows =
            Vec::from_iter(data.iter_distinct_games().filter(|row| row.period == Some(period)));
        rows.sort_by_key(|row| row.status != RowStatus::Proved);
        Ok(PeriodGroup {
            member: data.load_member(rows[0].index)?,
            ties: data.load_first_members(MAX_SUMMARY_ROWS, rows.into_iter().skip(1))?,
        })
    };
    periods.into_iter().rev().take(MAX_SUMMARY_ROWS).map(load_group).collect()
}

/// Plots the period against the pre-period of every game that has a pattern.
fn plot_patterns(data: &ReportData) -> Chart {
    let [proved, observed] = [RowStatus::Proved, RowStatus::Observed].map(|status| {
        let games = data.iter_distinct_games().filter(|row| row.status == status);
        let mut points = Vec::from_iter(games.filter_map(|row| row.preperiod.zip(row.period)));
        points.sort_unstable();
        points.dedup();
        points
    });
    let max_by = |get_coordinate: fn(&ChartPoint) -> u64| {
        proved.iter().chain(&observed).map(get_coordinate).max().unwrap_or(0)
    };
    let chart = Chart::new_large(
        ChartAxis::logarithmic("pre-period", max_by(|point| point.0)),
        ChartAxis::logarithmic("period", max_by(|point| point.1)),
    );
    chart
        .with_dots("square", observed)
        .with_legend("observed, not proved")
        .with_dots("dot", proved)
        .with_legend("proved")
}
