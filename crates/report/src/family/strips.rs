//! Strip chart of a one-parameter family: one row of coloured values per member and reference.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::chart::interpolate_color;
use crate::data::series::MemberSeries;
use crate::data::{FamilyMember, ReportData};
use crate::tuning::{MAX_STRIPS, STRIP_LAST_HEAP_BOUNDS};
use crate::values::compute_initial_values;

#[derive(Serialize)]
pub struct StripChart {
    heap_count: usize,
    rows: Vec<ValueStrip>,
    /// Maps each colour to an SVG path of its cells, in cell units.
    paths_by_color: BTreeMap<String, String>,
    /// Minimum value that is drawn on a dark background.
    min_dark_value: u64,
    is_truncated: bool,
}

#[derive(Serialize)]
struct ValueStrip {
    /// Row index of the member; `None` for the reference.
    row_index: Option<usize>,
    label: String,
    values: Vec<u64>,
    first_difference: Option<u64>,
}

/// Builds the strip chart of `members`. Returns `None` if too few values are stored, or in misère
/// play, where the element numbers of different games are not comparable.
pub fn build_strip_chart(
    data: &ReportData,
    series: &MemberSeries,
    param: &str,
    members: &[FamilyMember],
) -> Result<Option<StripChart>> {
    if members.iter().any(|member| member.rule.is_misere()) {
        return Ok(None);
    }
    let members = &members[..members.len().min(MAX_STRIPS)];
    let get_param_value = |member: &FamilyMember| {
        member.param_values.iter().find(|found| found.0 == param).map_or(0, |found| found.1)
    };
    let max_param = members.last().map_or(0, get_param_value).unsigned_abs();
    let last_heap =
        max_param.saturating_mul(2).clamp(STRIP_LAST_HEAP_BOUNDS.0, STRIP_LAST_HEAP_BOUNDS.1);
    let build_strip = |member: &FamilyMember| {
        Ok(ValueStrip {
            row_index: Some(member.row_index),
            label: format!("{param} = {}", get_param_value(member)),
            values: data.read_values(&member.row.game, last_heap)?,
            first_difference: member.row.first_difference,
        })
    };
    let mut rows = members.iter().map(build_strip).collect::<Result<Vec<_>>>()?;
    let heap_count = rows.iter().map(|row| row.values.len()).max().unwrap_or(0);
    if heap_count < 4 {
        return Ok(None);
    }
    let max_value = rows.iter().flat_map(|row| &row.values).copied().max().unwrap_or(0).max(3);
    if let Some(reference) = &series.reference {
        let values = compute_initial_values(&reference.parse()?, heap_count as u64 - 1)?;
        rows.insert(
            0,
            ValueStrip {
                row_index: None,
                label: "reference".into(),
                values,
                first_difference: None,
            },
        );
    }
    let mut paths_by_color: BTreeMap<String, String> = BTreeMap::new();
    for (y, row) in rows.iter().enumerate() {
        for (x, &value) in row.values.iter().enumerate() {
            *paths_by_color
                .entry(interpolate_color(value as f64 / (max_value + 1) as f64))
                .or_default() += &format!("M{x} {y}h1v1h-1z");
        }
    }
    let (min_dark_value, is_truncated) =
        (((max_value + 1) * 3).div_ceil(5), members.len() < series.member_count);
    Ok(Some(StripChart { heap_count, rows, paths_by_color, min_dark_value, is_truncated }))
}
