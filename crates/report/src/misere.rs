//! Report section for misère games: status counts, exceeded bounds and computed quotients.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::data::aggregate::StatusCounts;
use super::data::{FamilyMember, ReportData, RowStatus, RowSummary, TruncatedList};
use super::tuning::MAX_LIST_ENTRIES;

#[derive(Serialize)]
pub struct MisereSection {
    /// Counts of distinct games.
    counts: StatusCounts,
    proved_tame_count: usize,
    /// Games with a pattern, by descending quotient order.
    settled: TruncatedList<FamilyMember>,
    /// Games without a pattern, in config order.
    unsettled: TruncatedList<FamilyMember>,
}

pub fn build_misere_section(data: &ReportData) -> Result<Option<MisereSection>> {
    let games = || data.iter_distinct_games().filter(|row| row.is_misere);
    if games().next().is_none() {
        return Ok(None);
    }
    let (mut settled, unsettled): (Vec<_>, Vec<_>) = games().partition(|row| row.period.is_some());
    settled.sort_by_key(|row| Reverse(row.quotient_order));
    let is_proved_tame = |row: &&RowSummary| row.is_tame && row.status == RowStatus::Proved;
    Ok(Some(MisereSection {
        counts: games().collect(),
        proved_tame_count: games().filter(is_proved_tame).count(),
        settled: data.load_first_members(MAX_LIST_ENTRIES, settled)?,
        unsettled: data.load_first_members(MAX_LIST_ENTRIES, unsettled)?,
    }))
}
