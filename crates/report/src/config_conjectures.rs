//! Report section for the conjectures that the config states, read from `conjectures.parquet`.

use anyhow::Result;
use serde::Serialize;

use super::data::{FamilyMember, ReportData, TruncatedList};
use super::tuning::MAX_LIST_ENTRIES;

#[derive(Serialize)]
pub struct ConjectureEntry<'a> {
    family: &'a str,
    text: &'a str,
    holds_count: usize,
    unknown_count: usize,
    counterexamples: TruncatedList<Counterexample<'a>>,
    first_error: Option<&'a str>,
}

#[derive(Serialize)]
struct Counterexample<'a> {
    label: &'a str,
    /// `None` if the member has no row, which is possible if its parameters decide the outcome.
    member: Option<FamilyMember>,
}

pub fn build_conjecture_entries(data: &ReportData) -> Result<TruncatedList<ConjectureEntry<'_>>> {
    TruncatedList::from_first(MAX_LIST_ENTRIES, &data.conjectures).try_map(|summary| {
        let entries = summary.counterexamples.iter().map(String::as_str).collect();
        let labels = TruncatedList { entries, total_count: summary.fails_count };
        let counterexamples = labels.try_map(|label| {
            let row_index = data.dictionaries.find_row_by_label(&summary.family, label);
            Ok(Counterexample {
                label,
                member: row_index.map(|row| data.load_member(row)).transpose()?,
            })
        })?;
        Ok(ConjectureEntry {
            family: &summary.family,
            text: &summary.conjecture,
            holds_count: summary.holds_count,
            unknown_count: summary.unknown_count,
            counterexamples,
            first_error: summary.first_error.as_deref(),
        })
    })
}
