//! Heat maps of the period and pre-period of a two-parameter family, with one cell per member.

use std::collections::BTreeSet;

use serde::Serialize;

use super::members::{Metric, PATTERN_METRICS, SeriesMembers};
use crate::chart::{interpolate_color, iter_round_numbers};
use crate::data::{ReportData, RowStatus};
use crate::tuning::MAX_HEAT_MAP_AXIS_LEN;

/// Length of a map's longer side.
const MAP_SIZE_PIXELS: usize = 400;
const MAX_CELL_PIXELS: usize = 40;
/// Number of color steps in the legend.
const LEGEND_COLOR_COUNT: usize = 20;
/// Start offset in the gradient, so that the lightest color differs from the background.
const MIN_GRADIENT_FRACTION: f64 = 0.08;
/// Gradient fraction above which a cell's text is drawn in white.
const DARK_FRACTION_THRESHOLD: f64 = 0.55;

#[derive(Serialize)]
pub struct HeatMap {
    name: &'static str,
    /// Side length of a cell, in pixels.
    cell_size: usize,
    columns: HeatMapAxis,
    rows: HeatMapAxis,
    cells: Vec<HeatMapCell>,
    /// Colours of the legend.
    legend_colors: Vec<String>,
    /// Metric values at the start, middle and end of the legend.
    legend_values: [u64; 3],
}

#[derive(Clone, Serialize)]
struct HeatMapAxis {
    param: String,
    /// The smallest values of the parameter, in ascending order.
    values: Vec<i64>,
    /// Indices into `values` that get a tick label.
    ticks: Vec<usize>,
    is_truncated: bool,
}

#[derive(Serialize)]
struct HeatMapCell {
    row_index: usize,
    column: usize,
    row: usize,
    /// Metric value; `None` for a game with no pattern.
    value: Option<u64>,
    fill: String,
    is_dark: bool,
    is_observed: bool,
}

/// Builds the heat maps for at most `max_cells` members, choosing the smallest parameter values.
pub fn build_heat_maps(
    data: &ReportData,
    members: &SeriesMembers,
    max_cells: usize,
) -> Vec<HeatMap> {
    let max_len = max_cells.isqrt().min(MAX_HEAT_MAP_AXIS_LEN);
    let axes = [0, 1].map(|param| HeatMapAxis::new(members, param, max_len));
    let maps: Vec<_> = PATTERN_METRICS
        .iter()
        .filter_map(|metric| build_heat_map(members, metric, &axes))
        .collect();
    data.mark_referenced_rows(maps.iter().flat_map(|map| &map.cells).map(|cell| cell.row_index));
    maps
}

impl HeatMapAxis {
    fn new(members: &SeriesMembers, param: usize, max_len: usize) -> Self {
        let distinct_values: BTreeSet<_> =
            members.iter().map(|(params, _)| params[param]).collect();
        let values: Vec<_> = distinct_values.iter().copied().take(max_len).collect();
        let digits = values.iter().map(|value| value.to_string().len()).max().unwrap_or(1);
        let max_label_count = (30 / digits.max(2)).max(2);
        let step = iter_round_numbers()
            .find(|&step| values.len() <= max_label_count * step as usize)
            .unwrap_or(1);
        // If `values` are consecutive, this labels the multiples of `step`.
        let is_labelled =
            |&index: &usize| (values[0].wrapping_add(index as i64)).rem_euclid(step as i64) == 0;
        let ticks = (0..values.len()).filter(is_labelled).collect();
        Self {
            param: members.names[param].clone(),
            is_truncated: distinct_values.len() > max_len,
            values,
            ticks,
        }
    }
}

/// Builds the heat map of `metric`. Returns `None` if no member in the map has a pattern.
fn build_heat_map(
    members: &SeriesMembers,
    metric: &Metric,
    [rows, columns]: &[HeatMapAxis; 2],
) -> Option<HeatMap> {
    let positioned = members.iter().filter_map(|(params, summary)| {
        let row = rows.values.binary_search(&params[0]).ok()?;
        let column = columns.values.binary_search(&params[1]).ok()?;
        Some((row, column, (metric.extract)(summary).exact_value(), summary))
    });
    let positioned: Vec<_> = positioned.collect();
    let metric_values = || positioned.iter().filter_map(|cell| cell.2);
    let (min_value, max_value) = (metric_values().min()?, metric_values().max()?);
    // Use a logarithmic scale, since periods span several orders of magnitude.
    let scale = |value: u64| (value as f64).ln_1p();
    let (from, span) = (scale(min_value), (scale(max_value) - scale(min_value)).max(f64::EPSILON));
    let get_color = |fraction: f64| {
        interpolate_color(MIN_GRADIENT_FRACTION + (1.0 - MIN_GRADIENT_FRACTION) * fraction)
    };
    let cells = positioned.iter().map(|&(row, column, value, summary)| {
        let fraction = value.map_or(0.0, |value| (scale(value) - from) / span);
        let (row_index, is_observed) = (summary.index, summary.status == RowStatus::Observed);
        HeatMapCell {
            row_index,
            column,
            row,
            value,
            fill: get_color(fraction),
            is_dark: fraction > DARK_FRACTION_THRESHOLD,
            is_observed,
        }
    });
    let color_count = if min_value < max_value { LEGEND_COLOR_COUNT } else { 1 };
    Some(HeatMap {
        name: metric.name,
        cell_size: (MAP_SIZE_PIXELS / rows.values.len().max(columns.values.len()))
            .min(MAX_CELL_PIXELS),
        columns: columns.clone(),
        rows: rows.clone(),
        cells: cells.collect(),
        legend_colors: (0..color_count)
            .map(|step| get_color(step as f64 / (LEGEND_COLOR_COUNT - 1) as f64))
            .collect(),
        legend_values: [min_value, (from + span / 2.0).exp_m1().round() as u64, max_value],
    })
}
