//! The members of a series as data points: their parameter values and their metrics.

use std::collections::HashSet;

use crate::conjecture::{DataPoint, MetricValue};
use crate::data::aggregate::select_top_rows;
use crate::data::series::MemberSeries;
use crate::data::{ReportData, RowSummary};
use crate::theorems::{self, CappedFormulas};

#[derive(Clone, Copy)]
pub struct Metric {
    pub name: &'static str,
    pub extract: fn(&RowSummary) -> MetricValue,
    /// Whether the metric compares a member with its reference.
    pub uses_reference: bool,
    /// The metric's formulas in `4.0 take=1..k`, if they are proved.
    pub capped_formulas: Option<CappedFormulas>,
}

impl Metric {
    const fn new(name: &'static str, extract: fn(&RowSummary) -> MetricValue) -> Self {
        Self { name, extract, uses_reference: false, capped_formulas: None }
    }
}

fn to_metric_value(value: Option<u64>) -> MetricValue {
    value.map_or(MetricValue::AtLeast(0), MetricValue::Exactly)
}

pub const PATTERN_METRICS: [Metric; 2] = [
    Metric {
        capped_formulas: Some(theorems::CAPPED_PERIOD),
        ..Metric::new("period", |row| to_metric_value(row.period))
    },
    Metric {
        capped_formulas: Some(theorems::CAPPED_PREPERIOD),
        ..Metric::new("pre-period", |row| to_metric_value(row.preperiod))
    },
];
const SALTUS: Metric = Metric::new("saltus", |row| to_metric_value(row.saltus));
const OUTCOME_PERIOD: Metric =
    Metric::new("period of wins and losses", |row| to_metric_value(row.outcome_period));
const MAX_VALUE: Metric = Metric::new("largest value", |row| match row.saltus {
    Some(0) => to_metric_value(row.max_value),
    Some(_) => MetricValue::AtLeast(u64::MAX),
    None => MetricValue::AtLeast(row.max_value.unwrap_or(0)),
});
const LAST_MATCHING_HEAP: Metric = Metric {
    uses_reference: true,
    capped_formulas: Some(theorems::CAPPED_LAST_HEAP_OF_LASKER),
    ..Metric::new("last heap of agreement", |row| match row.first_difference {
        Some(heap) => to_metric_value(heap.checked_sub(1)),
        // A missing `compared_to` refutes every prediction, so that none is accepted unchecked.
        None => MetricValue::AtLeast(row.compared_to.unwrap_or(u64::MAX)),
    })
};
const QUOTIENT_ORDER: Metric = Metric::new("quotient size", |row| match row.saltus {
    Some(0) => to_metric_value(row.quotient_order),
    _ => MetricValue::AtLeast(row.quotient_order.unwrap_or(0)),
});

/// The members of a series, sorted by their parameter values.
pub struct SeriesMembers<'a> {
    /// Names of the varying parameters, in rule order; if none varies, the first parameter used.
    pub names: Vec<String>,
    entries: Vec<MemberEntry<'a>>,
}

struct MemberEntry<'a> {
    params: Vec<i64>,
    row: &'a RowSummary,
    /// Whether an earlier member of the series is the same game.
    is_duplicate: bool,
}

impl<'a> SeriesMembers<'a> {
    pub fn from_series(data: &ReportData, series: &MemberSeries<'a>) -> Self {
        let mut used_params = Vec::new();
        for (name, column) in &data.dictionaries.params {
            let values: Option<Vec<_>> = series.rows.iter().map(|row| column[row.index]).collect();
            used_params.extend(values.map(|values| (name.clone(), values)));
        }
        let words: Vec<_> =
            series.template.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        used_params.sort_by_key(|(name, _)| {
            words.iter().position(|word| word == name).unwrap_or(usize::MAX)
        });
        let varies =
            |(_, values): &(String, Vec<i64>)| values.iter().any(|&value| value != values[0]);
        if used_params.iter().any(varies) {
            used_params.retain(varies);
        } else {
            used_params.truncate(1);
        }

        let mut games = HashSet::new();
        let build_entry = |(index, &row): (usize, &&'a RowSummary)| MemberEntry {
            params: used_params.iter().map(|(_, values)| values[index]).collect(),
            row,
            is_duplicate: !games.insert(row.game),
        };
        let mut entries: Vec<_> = series.rows.iter().enumerate().map(build_entry).collect();
        entries.sort_by(|a, b| a.params.cmp(&b.params));
        Self { names: used_params.into_iter().map(|(name, _)| name).collect(), entries }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[i64], &RowSummary)> {
        self.entries.iter().map(|entry| (entry.params.as_slice(), entry.row))
    }

    pub fn get_row_index(&self, index: usize) -> usize {
        self.entries[index].row.index
    }

    pub fn iter_row_indices(&self) -> impl Iterator<Item = usize> {
        self.entries.iter().map(|entry| entry.row.index)
    }

    /// Returns the row indices of the `limit` games with the largest nonzero `metric`, descending,
    /// and the number of other games that tie with the last of them.
    pub fn select_top_rows_by(&self, limit: usize, metric: &Metric) -> (Vec<usize>, usize) {
        let rows = self.entries.iter().filter(|entry| !entry.is_duplicate).map(|entry| entry.row);
        let values = rows.filter_map(|row| Some(((metric.extract)(row).exact_value()?, row.index)));
        let values = values.filter(|&(value, _)| value > 0);
        let top_rows = select_top_rows(limit, values.clone());
        let last = values.clone().find(|(_, row)| top_rows.last() == Some(row));
        let ties = values.filter(|&(value, _)| last.is_some_and(|last| value >= last.0));
        let tie_count = ties.count() - top_rows.len();
        (top_rows, tie_count)
    }

    /// Returns `(name, minimum, maximum)` for each parameter.
    pub fn compute_param_ranges(&self) -> Vec<(String, i64, i64)> {
        let range = |(index, name): (usize, &String)| {
            let values = || self.iter().map(|(params, _)| params[index]);
            (name.clone(), values().min().unwrap_or(0), values().max().unwrap_or(0))
        };
        self.names.iter().enumerate().map(range).collect()
    }

    /// Returns the metrics that are known for at least one member and do not duplicate another metric.
    pub fn list_metrics(&self) -> Vec<Metric> {
        let any =
            |predicate: &dyn Fn(&RowSummary) -> bool| self.iter().any(|(_, row)| predicate(row));
        let mut metrics = Vec::from(PATTERN_METRICS);
        metrics.extend(any(&|row| row.saltus > Some(0)).then_some(SALTUS));
        let outcomes_differ = any(&|row| row.saltus == Some(0) && row.outcome_period != row.period);
        metrics.extend(outcomes_differ.then_some(OUTCOME_PERIOD));
        metrics.extend([MAX_VALUE, QUOTIENT_ORDER, LAST_MATCHING_HEAP]);
        metrics.retain(|metric| any(&|row| (metric.extract)(row).exact_value().is_some()));
        metrics
    }

    pub fn to_data_points(&self, metric: &Metric) -> Vec<DataPoint<'_>> {
        let points = self.entries.iter().map(|entry| DataPoint {
            params: &entry.params,
            metric: (metric.extract)(entry.row),
            is_duplicate: entry.is_duplicate,
        });
        points.collect()
    }
}
