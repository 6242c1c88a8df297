//! The table of all games, with each result compared against the published record.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use super::data::aggregate::select_top_rows;
use super::data::{FamilyMember, RecordStatus, ReportData, TruncatedList};
use super::details::build_details_json;
use super::formatting::format_short_rule;
use super::tuning::{MAX_CATALOGUE_ROWS, MAX_EXAMPLES};
use nimsweep_dataset::published::{PublishedRange, PublishedResult};

#[derive(Serialize)]
pub struct Catalogue<'a> {
    rows: TruncatedList<CatalogueEntry<'a>>,
    /// Number of distinct games with each status.
    comparison_counts: BTreeMap<RecordStatus, usize>,
    /// Indices into `rows` of the first games whose pattern differs from the published one.
    differing_indices: Vec<usize>,
    /// Publications cited for this sweep's games, each with its game count.
    credits: Vec<(&'static str, usize)>,
    /// JSON data that the page's script uses for the details dialog and the search.
    details_json: String,
}

#[derive(Serialize)]
struct CatalogueEntry<'a> {
    member: FamilyMember,
    published: Option<PublishedResult>,
    record_status: RecordStatus,
    /// The short rule string of the class representative.
    representative: Option<String>,
    is_equivalence_observed: bool,
    checkers: Vec<&'a str>,
}

/// Builds the table. Call this last: it must include every row that the other sections reference.
pub fn build_catalogue(data: &ReportData) -> Result<Catalogue<'_>> {
    let mut rows = data.list_referenced_rows();
    let mut comparison_counts = BTreeMap::from(RecordStatus::ALL.map(|status| (status, 0)));
    for row in data.iter_distinct_games() {
        *comparison_counts.entry(row.record_status).or_default() += 1;
        rows.extend((row.record_status != RecordStatus::Absent).then_some(row.index));
    }
    // If the table is truncated, the rows with the shortest periods are omitted.
    let periods = data.rows.iter().map(|row| (row.period.unwrap_or(u64::MAX), row.index));
    let by_period = select_top_rows(MAX_CATALOGUE_ROWS, periods);
    let mut by_period = by_period.into_iter();
    while let Some(row) = by_period.next().filter(|_| rows.len() < MAX_CATALOGUE_ROWS) {
        rows.insert(row);
    }
    let rows = Vec::from_iter(rows)
        .into_par_iter()
        .map(|row| Ok(build_entry(data, data.load_member(row)?)));
    let rows = rows.collect::<Result<Vec<_>>>()?;

    let (mut credits, mut differing_indices) = (IndexMap::new(), Vec::new());
    for (index, entry) in rows.iter().enumerate() {
        if entry.record_status == RecordStatus::Absent
            || !data.rows[entry.member.row_index].is_first
        {
            continue;
        }
        let find_range_credit = || Some(PublishedRange::from_rule(&entry.member.rule)?.credit);
        if let Some(credit) = entry.published.map(|result| result.credit).or_else(find_range_credit)
        {
            *credits.entry(credit).or_default() += 1;
        }
        differing_indices.extend((entry.record_status == RecordStatus::Differs).then_some(index));
    }
    differing_indices.truncate(MAX_EXAMPLES);
    let members = Vec::from_iter(rows.iter().map(|entry| &entry.member));
    Ok(Catalogue {
        details_json: build_details_json(data, &members)?,
        rows: TruncatedList { entries: rows, total_count: data.rows.len() },
        comparison_counts,
        differing_indices,
        credits: credits.into_iter().collect(),
    })
}

fn build_entry(data: &ReportData, member: FamilyMember) -> CatalogueEntry<'_> {
    let game = &member.row.game;
    let link = data.find_link(game);
    CatalogueEntry {
        published: PublishedResult::from_rule(&member.rule),
        record_status: data.rows[member.row_index].record_status,
        representative: link.map(|(same_as, _)| format_short_rule(same_as)),
        is_equivalence_observed: link
            .is_some_and(|(same_as, link)| same_as != game && !link.is_certain()),
        checkers: data.checks.list_checkers(&member.row),
        member,
    }
}
