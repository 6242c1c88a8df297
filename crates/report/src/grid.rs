//! Grid layout of a family, in which codes with the same last digit share a column.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::data::aggregate::group_rows;
use super::data::{FamilyMember, ReportData, RowSummary, TruncatedList};
use super::tuning::{MAX_GRID_CELLS, MAX_SECTIONS_PER_KIND};

/// Maximum label length in a cell. A longer label is replaced by the placeholder's value.
const MAX_CELL_LABEL_LEN: usize = 7;

#[derive(Serialize)]
pub struct FamilyGrid {
    family: String,
    column_count: usize,
    cells: Vec<GridCell>,
}

#[derive(Serialize)]
struct GridCell {
    name: String,
    member: FamilyMember,
    /// The outcome of this member's pair in a comparison, if only one of its games settles.
    change: Option<&'static str>,
}

impl FamilyGrid {
    /// Lays out `members`. `changes` has one entry per member in a comparison, and is otherwise empty.
    pub fn new(family: &str, members: Vec<FamilyMember>, changes: &[Option<&'static str>]) -> Self {
        let last_digits: HashSet<_> =
            members.iter().map(|member| member.row.digits.as_ref()?.chars().last()).collect();
        let column_count =
            if last_digits.contains(&None) { 5 } else { last_digits.len().clamp(4, 16) };
        let build_cell = |(index, member): (usize, FamilyMember)| {
            let value = match (&member.row.digits, &member.param_values[..], &member.row.set) {
                _ if member.name.chars().count() <= MAX_CELL_LABEL_LEN => None,
                (Some(digits), [], None) => Some(digits.clone()),
                (None, [(name, value)], None) => Some(format!("{name} = {value}")),
                (None, [], Some(set)) => Some(format!("{set:?}").replace(['[', ']', ' '], "")),
                _ => None,
            };
            let name = value.unwrap_or_else(|| member.name.clone());
            GridCell { name, member, change: changes.get(index).copied().flatten() }
        };
        let cells = members.into_iter().enumerate().map(build_cell).collect();
        Self { family: family.into(), column_count, cells }
    }
}

/// Builds a grid for each family of at most `MAX_GRID_CELLS` codes that is not in `compared`.
pub fn build_uncompared_grids(
    data: &ReportData,
    compared: &[&str],
) -> Result<TruncatedList<FamilyGrid>> {
    let codes = data.rows.iter().filter(|row| row.has_digits);
    let get_family = |rows: &[&RowSummary]| data.dictionaries.families[rows[0].family].as_str();
    let mut families = group_rows(codes, |row| [Some(row.family as u64)])?;
    families.retain(|rows| rows.len() <= MAX_GRID_CELLS && !compared.contains(&get_family(rows)));
    TruncatedList::from_first(MAX_SECTIONS_PER_KIND, families).try_map(|rows| {
        let members = data.load_members(rows.iter().map(|row| row.index))?;
        Ok(FamilyGrid::new(get_family(&rows), members, &[]))
    })
}
