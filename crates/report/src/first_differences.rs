//! Report section for rules with a reference but no parameter or set: the first differing heaps.

use anyhow::Result;
use serde::Serialize;

use super::data::aggregate::{ReferenceAgreement, group_rows};
use super::data::{FamilyMember, ReportData, TruncatedList};
use super::tuning::{MAX_LIST_ENTRIES, MAX_SECTIONS_PER_KIND};

#[derive(Serialize)]
pub struct FirstDifferences {
    members: TruncatedList<FamilyMember>,
    agreement: ReferenceAgreement,
}

/// Builds one entry per reference rule.
pub fn build_first_differences(data: &ReportData) -> Result<TruncatedList<FirstDifferences>> {
    let rows = data.rows.iter().filter(|row| {
        row.reference.is_some() && !row.is_reference && !row.has_params && row.set.is_none()
    });
    let groups = group_rows(rows, |row| [row.reference.map(|index| index as u64)])?;
    TruncatedList::from_first(MAX_SECTIONS_PER_KIND, groups).try_map(|rows| {
        Ok(FirstDifferences {
            agreement: ReferenceAgreement::from_rows(&rows),
            members: data.load_first_members(MAX_LIST_ENTRIES, rows)?,
        })
    })
}
