//! Report sections for series over sets: which sets match the reference, and where others differ.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::data::aggregate::{ReferenceAgreement, group_rows};
use super::data::series::{MemberSeries, Placeholder, group_into_series};
use super::data::{FamilyMember, ReportData, RowSummary, TruncatedList};
use super::theorems::is_lasker_some_part;
use super::tuning::{MAX_EXAMPLES, MAX_LIST_ENTRIES, MAX_MINIMAL_SETS, MAX_SECTIONS_PER_KIND};

#[derive(Serialize)]
pub struct SetsSection<'a> {
    series: MemberSeries<'a>,
    /// Sets with no recorded difference from the reference, by ascending size.
    matching: TruncatedList<FamilyMember>,
    agreement: ReferenceAgreement,
    minimal: MinimalSets,
    /// Whether the Lean theorem `some_part` covers this series.
    is_lasker_some_part: bool,
    /// The differing sets, grouped by `first_difference`.
    by_first_difference: TruncatedList<TruncatedList<FamilyMember>>,
    /// The differing sets, grouped by pattern.
    by_pattern: TruncatedList<TruncatedList<FamilyMember>>,
}

/// The inclusion-minimal sets among those that match the reference.
#[derive(Debug, PartialEq, Serialize)]
struct MinimalSets {
    sets: Vec<Vec<u64>>,
    /// False if `sets` was truncated to `MAX_MINIMAL_SETS` entries.
    is_complete: bool,
    /// Whether a set matches the reference if and only if it is a superset of one of `sets`.
    is_exact_criterion: bool,
}

pub fn build_sets_sections(data: &ReportData) -> Result<TruncatedList<SetsSection<'_>>> {
    let set_indices = Vec::from_iter(data.rows.iter().map(|row| Some(row.set? as i64)));
    let placeholder = [Placeholder { name: "S", values: &set_indices }];
    let rows = data.rows.iter().filter(|row| row.set.is_some() && row.reference.is_some());
    group_into_series(data, MAX_SECTIONS_PER_KIND, &placeholder, rows)?.try_map(|series| {
        let get_set_match = |row: &&RowSummary| {
            Some((data.dictionaries.sets[row.set?].as_slice(), row.matches_reference()))
        };
        let mut set_matches: Vec<_> = series.rows.iter().filter_map(get_set_match).collect();
        set_matches.sort_by_key(|(set, _)| set.len());

        // The members of a family are already sorted by set size.
        let (matching, differing): (Vec<_>, Vec<_>) =
            series.rows.iter().partition(|row| row.matches_reference());
        let mut by_difference = group_rows(differing.clone(), |row| [row.first_difference])?;
        by_difference.sort_by_key(|rows| rows[0].first_difference);
        let mut by_pattern = group_rows(differing, |row| {
            [Some(row.status as u64), row.preperiod, row.period, row.saltus]
        })?;
        by_pattern.sort_by_key(|rows| Reverse(rows.len()));
        Ok(SetsSection {
            matching: data.load_first_members(MAX_LIST_ENTRIES, matching)?,
            agreement: ReferenceAgreement::from_rows(&series.rows),
            minimal: find_minimal_sets(set_matches),
            by_first_difference: load_groups(data, by_difference)?,
            by_pattern: load_groups(data, by_pattern)?,
            is_lasker_some_part: series.rows.iter().all(|row| is_lasker_some_part(data, row)),
            series,
        })
    })
}

fn load_groups(
    data: &ReportData,
    groups: Vec<Vec<&RowSummary>>,
) -> Result<TruncatedList<TruncatedList<FamilyMember>>> {
    TruncatedList::from_first(MAX_EXAMPLES, groups)
        .try_map(|rows| data.load_first_members(MAX_EXAMPLES, rows))
}

/// Finds the minimal matching sets. `set_matches` holds each set, by ascending size, and whether it
/// matches the reference.
fn find_minimal_sets(set_matches: Vec<(&[u64], bool)>) -> MinimalSets {
    let mut found = MinimalSets { sets: Vec::new(), is_complete: true, is_exact_criterion: true };
    for (set, is_match) in set_matches {
        let contains_minimal_set =
            found.sets.iter().any(|subset| subset.iter().all(|size| set.contains(size)));
        match (is_match, contains_minimal_set) {
            (true, false) if found.sets.len() == MAX_MINIMAL_SETS => {
                return MinimalSets { is_complete: false, is_exact_criterion: false, ..found };
            }
            (true, false) => found.sets.push(set.into()),
            (false, true) => found.is_exact_criterion = false,
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differing_superset_breaks_criterion() {
        let with_last = |is_match| {
            find_minimal_sets(vec![
                (&[1], true),
                (&[2], false),
                (&[2, 3], true),
                (&[1, 2], is_match),
            ])
        };
        let sets = vec![vec![1], vec![2, 3]];
        assert_eq!(
            with_last(true),
            MinimalSets { sets: sets.clone(), is_complete: true, is_exact_criterion: true }
        );
        assert_eq!(
            with_last(false),
            MinimalSets { sets, is_complete: true, is_exact_criterion: false }
        );
    }
}
