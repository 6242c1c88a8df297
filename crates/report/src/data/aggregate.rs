//! Aggregations over [`RowSummary`] values. This is the only module that uses polars.

use std::cmp::Reverse;

use anyhow::Result;
use polars_core::prelude::{Column, DataFrame, IntoColumn, UInt64Chunked};
use serde::Serialize;

use super::{RowStatus, RowSummary};

/// Groups `rows` by the integer columns that `get_key` returns. Null is a key like any other.
/// The groups, and the rows within each group, are in order of first occurrence.
pub fn group_rows<'a, const N: usize>(
    rows: impl IntoIterator<Item = &'a RowSummary>,
    get_key: impl Fn(&RowSummary) -> [Option<u64>; N],
) -> Result<Vec<Vec<&'a RowSummary>>> {
    let rows = Vec::from_iter(rows);
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let names: [String; N] = std::array::from_fn(|index| format!("key_{index}"));
    let build_column = |(index, name): (usize, &String)| -> Column {
        let cells: UInt64Chunked = rows.iter().map(|row| get_key(row)[index]).collect();
        cells.with_name(name.into()).into_column()
    };
    let frame = DataFrame::new(rows.len(), names.iter().enumerate().map(build_column).collect())?;
    let groups = frame.group_by_stable(names.iter().map(String::as_str))?.into_groups();
    let groups = groups.as_ref().clone().into_idx();
    let select_rows = |indices: &[_]| indices.iter().map(|&index| rows[index as usize]).collect();
    Ok(groups.all().iter().map(|indices| select_rows(indices)).collect())
}

/// The number of rows with each [`RowStatus`].
#[derive(Debug, Default, Serialize)]
pub struct StatusCounts {
    pub total: usize,
    pub proved: usize,
    pub observed: usize,
    pub open: usize,
    pub unknown: usize,
}

impl<'a> FromIterator<&'a RowSummary> for StatusCounts {
    fn from_iter<I: IntoIterator<Item = &'a RowSummary>>(rows: I) -> Self {
        let mut counts = Self::default();
        for row in rows {
            counts.total += 1;
            *match row.status {
                RowStatus::Proved => &mut counts.proved,
                RowStatus::Observed => &mut counts.observed,
                RowStatus::Open => &mut counts.open,
                RowStatus::Unknown => &mut counts.unknown,
            } += 1;
        }
        counts
    }
}

/// The minimum and maximum of a non-empty collection of heap sizes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct HeapRange {
    pub min: u64,
    pub max: u64,
}

impl HeapRange {
    /// Returns `None` if `heaps` is empty.
    pub fn from_heaps(heaps: impl IntoIterator<Item = u64>) -> Option<Self> {
        let ranges = heaps.into_iter().map(|heap| Self { min: heap, max: heap });
        ranges.reduce(|a, b| Self { min: a.min.min(b.min), max: a.max.max(b.max) })
    }
}

/// A summary of the rows that have no recorded difference from their reference.
#[derive(Serialize)]
pub struct ReferenceAgreement {
    counts: StatusCounts,
    /// The range of `compared_to`. Later heaps were not compared.
    compared_to: Option<HeapRange>,
    /// The number of rows whose `compared_to` is null.
    unrecorded_count: usize,
}

impl ReferenceAgreement {
    pub fn from_rows(rows: &[&RowSummary]) -> Self {
        let matching = || rows.iter().copied().filter(|row| row.matches_reference());
        Self {
            counts: matching().collect(),
            compared_to: HeapRange::from_heaps(matching().filter_map(|row| row.compared_to)),
            unrecorded_count: matching().filter(|row| row.compared_to.is_none()).count(),
        }
    }
}

/// Returns the `limit` row indices with the largest keys, by descending key, then ascending index.
pub fn select_top_rows(limit: usize, keyed: impl Iterator<Item = (u64, usize)>) -> Vec<usize> {
    let mut keyed: Vec<_> = keyed.map(|(key, row)| (Reverse(key), row)).collect();
    if keyed.len() > limit {
        keyed.select_nth_unstable(limit);
        keyed.truncate(limit);
    }
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, row)| row).collect()
}
