//! Report sections for parameterized families: conjectures, and charts chosen by parameter count.
//!
//! One parameter gives value strips and a chart per metric, and two give heat maps. Two or more
//! also give the top members by metric, with the correlated parameter relations.

mod heat_map;
mod members;
mod strips;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::chart::{Chart, ChartAxis};
use super::conjecture::{DataPoint, ParamRelation, find_conjecture, find_relations};
use super::data::aggregate::{ReferenceAgreement, StatusCounts};
use super::data::series::{MemberSeries, Placeholder, group_into_series};
use super::data::{FamilyMember, ReportData, TruncatedList};
use super::lasker::LASKER_RULE;
use super::theorems::is_capped_theorem;
use super::tuning::{
    MAX_EXAMPLES, MAX_HEAT_MAP_CELLS, MAX_LIST_ENTRIES, MAX_SEARCH_PARAMS, MAX_SECTIONS_PER_KIND,
    MAX_SUMMARY_ROWS,
};
use heat_map::{HeatMap, build_heat_maps};
use members::{Metric, PATTERN_METRICS, SeriesMembers};
use strips::{StripChart, build_strip_chart};

#[derive(Serialize)]
pub struct FamilySection<'a> {
    series: MemberSeries<'a>,
    /// `(name, minimum, maximum)` of each varying parameter.
    param_ranges: Vec<(String, i64, i64)>,
    /// Whether the family's only parameter is the upper bound of a size range.
    is_capped: bool,
    counts: StatusCounts,
    agreement: ReferenceAgreement,
    matching: TruncatedList<FamilyMember>,
    /// Whether the conjecture search was skipped because there are too many parameters.
    has_too_many_params: bool,
    metrics: Vec<MetricSummary>,
    /// The members by ascending parameter value; `None` unless there is exactly one parameter.
    members: Option<TruncatedList<FamilyMember>>,
    strip_chart: Option<StripChart>,
    heat_maps: Vec<HeatMap>,
    top_members: Vec<TopMembers>,
}

/// The analysis of one metric, such as the period, across a family.
#[derive(Serialize)]
struct MetricSummary {
    name: &'static str,
    uses_reference: bool,
    conjecture: Option<ConjectureView>,
    relations: Vec<ParamRelation>,
    chart: Option<Chart>,
}

#[derive(Serialize)]
struct ConjectureView {
    formula: String,
    /// Whether `lean/` proves the formula for every parameter value.
    is_theorem: bool,
    is_complete: bool,
    fitted_count: usize,
    passed_count: usize,
    untested_count: usize,
    exceptions: TruncatedList<FamilyMember>,
    excludes_exceptions: bool,
}

#[derive(Serialize)]
struct TopMembers {
    metric_name: &'static str,
    members: Vec<FamilyMember>,
    /// Number of games that tie with the last of `members` and are not listed.
    omitted_tie_count: usize,
}

pub fn build_family_sections(data: &ReportData) -> Result<TruncatedList<FamilySection<'_>>> {
    let params = data.dictionaries.params.iter();
    let placeholders = Vec::from_iter(params.map(|(name, values)| Placeholder { name, values }));
    let rows = data.rows.iter().filter(|row| row.has_params);
    // Double the limit, since these series fill two page sections: caps and other families.
    let all_series = group_into_series(data, 2 * MAX_SECTIONS_PER_KIND, &placeholders, rows)?;
    let all_series =
        all_series.try_map(|series| Ok((SeriesMembers::from_series(data, &series), series)))?;
    let two_param_count =
        all_series.entries.iter().filter(|(members, _)| members.names.len() == 2).count();
    all_series.try_map(|(members, series)| {
        build_family_section(data, series, &members, MAX_HEAT_MAP_CELLS / two_param_count.max(1))
    })
}

fn build_family_section<'a>(
    data: &ReportData,
    series: MemberSeries<'a>,
    members: &SeriesMembers,
    max_cells: usize,
) -> Result<FamilySection<'a>> {
    let param_count = members.names.len();
    let matching = series.rows.iter().copied().filter(|row| row.matches_reference());
    let metrics = members.list_metrics();
    let summaries =
        metrics.par_iter().map(|metric| summarize_metric(data, &series, members, metric));
    let member_list = TruncatedList::from_first(MAX_LIST_ENTRIES, members.iter_row_indices());
    let member_list =
        (param_count == 1).then(|| member_list.try_map(|row| data.load_member(row))).transpose()?;
    let mut top_members = Vec::new();
    for metric in PATTERN_METRICS.iter().filter(|_| param_count > 1) {
        let (rows, omitted_tie_count) = members.select_top_rows_by(MAX_SUMMARY_ROWS, metric);
        if !rows.is_empty() {
            let members = data.load_members(rows)?;
            top_members.push(TopMembers { metric_name: metric.name, members, omitted_tie_count });
        }
    }
    Ok(FamilySection {
        param_ranges: members.compute_param_ranges(),
        is_capped: param_count == 1 && is_cap_parameter(&series.template, &members.names[0]),
        counts: series.rows.iter().copied().collect(),
        agreement: ReferenceAgreement::from_rows(&series.rows),
        matching: data.load_first_members(MAX_SUMMARY_ROWS, matching)?,
        has_too_many_params: param_count > MAX_SEARCH_PARAMS,
        metrics: summaries.collect::<Result<_>>()?,
        strip_chart: match &member_list {
            Some(member_list) => {
                build_strip_chart(data, &series, &members.names[0], &member_list.entries)?
            }
            None => None,
        },
        members: member_list,
        heat_maps: if param_count == 2 {
            build_heat_maps(data, members, max_cells)
        } else {
            Vec::new()
        },
        top_members,
        series,
    })
}

fn is_cap_parameter(template: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut ends = template.split("..").skip(1).map(|end| end.trim_start_matches('='));
    ends.any(|end| end.strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_word)))
}

fn summarize_metric(
    data: &ReportData,
    series: &MemberSeries,
    members: &SeriesMembers,
    metric: &Metric,
) -> Result<MetricSummary> {
    let (names, points) = (&members.names, members.to_data_points(metric));
    let is_searched = names.len() <= MAX_SEARCH_PARAMS;
    let found = is_searched.then(|| find_conjecture(names, &points)).flatten();
    // A formula that covers every member makes the relations redundant.
    let should_find_relations = is_searched
        && names.len() > 1
        && PATTERN_METRICS.iter().any(|pattern_metric| pattern_metric.name == metric.name)
        && !found.as_ref().is_some_and(|found| found.is_complete);
    let view = found.map(|found| -> Result<_> {
        let exceptions = TruncatedList::from_first(MAX_EXAMPLES, found.exceptions);
        let is_lasker = series.reference.as_deref() == Some(LASKER_RULE);
        let proved_formulas =
            metric.capped_formulas.filter(|_| is_lasker || !metric.uses_reference);
        let is_theorem = proved_formulas.is_some_and(|proved| {
            let members = members.iter().map(|(params, row)| (params[0], row));
            is_capped_theorem(data, &names[0], members, proved, &found.formula)
        });
        Ok(ConjectureView {
            is_theorem,
            exceptions: exceptions
                .try_map(|index| data.load_member(members.get_row_index(index)))?,
            formula: found.formula,
            is_complete: found.is_complete,
            fitted_count: found.fitted_count,
            passed_count: found.passed_count,
            untested_count: found.untested_count,
            excludes_exceptions: found.excludes_exceptions,
        })
    });
    Ok(MetricSummary {
        name: metric.name,
        uses_reference: metric.uses_reference,
        conjecture: view.transpose()?,
        relations: if should_find_relations { find_relations(names, &points) } else { Vec::new() },
        chart: (names.len() == 1 && points.len() > 1)
            .then(|| plot_metric(&names[0], metric.name, &points)),
    })
}

fn plot_metric(param: &str, name: &str, points: &[DataPoint]) -> Chart {
    let x = |point: &DataPoint| point.params[0].max(0) as u64;
    let dots = || points.iter().filter_map(|point| Some((x(point), point.metric.exact_value()?)));
    let max_value = dots().map(|dot| dot.1).max().unwrap_or(0);
    let params = ChartAxis::linear(param, x(&points[0]), x(&points[points.len() - 1]));
    Chart::new_small(params, ChartAxis::linear(name, 0, max_value)).with_dots("dot", dots())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cap_parameter_is_range_upper_bound() {
        assert!(is_cap_parameter("4.0 take=1..k", "k") && is_cap_parameter("{2..=k}.[3]", "k"));
        for template in ["lasker every-part=k..", "0.0 take=k,(4 * k)", "0.0 take=k,1..kk"] {
            assert!(!is_cap_parameter(template, "k"), "{template}");
        }
    }
}
