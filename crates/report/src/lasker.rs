//! Report section that checks Lasker's formula: split values mod 4, and the splits of heap 4k + 3.
//!
//! XOR has no carries, so a split's value mod 4 should depend only on its parts mod 4. This is
//! checked, not assumed: each cell collects every residue that occurs, and the page reports them.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::chart::{Chart, ChartAxis};
use super::data::ReportData;
use super::tuning::MAX_LASKER_HEAP;
use super::values::compute_initial_values;

/// Canonical rule string of Lasker's Nim.
pub const LASKER_RULE: &str = "4.[3]";

/// Minimum last heap for which every residue cell has a split; the last one is 4 + 4.
const MIN_LAST_HEAP: usize = 8;

/// Maximum number of heaps 4k + 3 in the chart.
const MAX_CHARTED_HEAPS: usize = 64;

type ResidueSet = BTreeSet<u64>;

#[derive(Serialize)]
pub struct LaskerSection {
    last_heap: usize,
    /// Whether the values were read from the dataset rather than computed for the report.
    has_stored_values: bool,
    split_count: usize,
    /// Residues mod 4 of G(a) XOR G(b), indexed by a mod 4 and b mod 4.
    split_residues: [[ResidueSet; 4]; 4],
    has_unique_residues: bool,
    heap_residues: Vec<HeapResidues>,
    has_disjoint_residues: bool,
    split_counts: Vec<MatchingSplits>,
    correct_prediction_count: usize,
    chart: Chart,
}

/// Value residues of the heaps in one residue class (`of_heaps`), and of their splits (`of_splits`).
#[derive(Serialize)]
struct HeapResidues {
    of_heaps: ResidueSet,
    of_splits: ResidueSet,
}

/// Count of the unordered splits of heap 4k + 3 whose value is 4k + 3.
#[derive(Serialize)]
struct MatchingSplits {
    heap: usize,
    k_in_binary: String,
    count: u64,
    /// Expected split count, 2^(b+1) - 1, where b is the population count of k.
    predicted_count: u64,
}

/// Builds the section. Returns `None` unless Lasker's Nim is a game or a reference in the dataset.
pub fn build_lasker_section(data: &ReportData) -> Result<Option<LaskerSection>> {
    if !data.dictionaries.games.contains_key(LASKER_RULE)
        && !data.dictionaries.references.contains(LASKER_RULE)
    {
        return Ok(None);
    }
    let stored = data.read_values(LASKER_RULE, MAX_LASKER_HEAP)?;
    if stored.len() > MIN_LAST_HEAP {
        return Ok(Some(analyze_splits(&stored, true)));
    }
    Ok(Some(analyze_splits(
        &compute_initial_values(&LASKER_RULE.parse()?, MAX_LASKER_HEAP)?,
        false,
    )))
}

fn analyze_splits(values: &[u64], has_stored_values: bool) -> LaskerSection {
    let last_heap = values.len() - 1;
    let splits =
        |heap: usize| (1..=heap / 2).map(move |a| (a, heap - a, values[a] ^ values[heap - a]));
    let mut split_residues: [[ResidueSet; 4]; 4] = Default::default();
    for (a, b, value) in (2..=last_heap).flat_map(splits) {
        split_residues[a % 4][b % 4].insert(value % 4);
        split_residues[b % 4][a % 4].insert(value % 4);
    }
    let collect_residues = |residue: usize| HeapResidues {
        of_heaps: (1..=last_heap)
            .filter(|heap| heap % 4 == residue)
            .map(|heap| values[heap] % 4)
            .collect(),
        of_splits: (0..4)
            .flat_map(|a| &split_residues[a][(residue + 4 - a) % 4])
            .copied()
            .collect(),
    };
    let heap_residues: Vec<_> = (0..4).map(collect_residues).collect();
    let count_matching_splits = |heap: usize| MatchingSplits {
        heap,
        k_in_binary: format!("{:b}", heap / 4),
        count: splits(heap).filter(|split| split.2 == heap as u64).count() as u64,
        predicted_count: (2 << (heap / 4).count_ones()) - 1,
    };
    let split_counts: Vec<_> = (3..=last_heap).step_by(4).map(count_matching_splits).collect();

    let charted = &split_counts[..split_counts.len().min(MAX_CHARTED_HEAPS)];
    let points = |get_count: fn(&MatchingSplits) -> u64| (0..).zip(charted.iter().map(get_count));
    let max_count = charted
        .iter()
        .map(|matching| matching.count.max(matching.predicted_count))
        .max()
        .unwrap_or(0);
    let axes = (
        ChartAxis::linear("k", 0, charted.len() as u64 - 1),
        ChartAxis::linear("splits", 0, max_count),
    );
    let chart = Chart::new_large(axes.0, axes.1)
        .with_bars("bar", points(|matching| matching.count))
        .with_legend("splits counted")
        .with_dots("dot", points(|matching| matching.predicted_count))
        .with_legend("2^(b + 1) − 1, where k has b one bits");
    LaskerSection {
        last_heap,
        has_stored_values,
        split_count: (2..=last_heap).map(|heap| heap / 2).sum(),
        has_unique_residues: split_residues.iter().flatten().all(|cell| cell.len() == 1),
        has_disjoint_residues: heap_residues
            .iter()
            .all(|heaps| heaps.of_heaps.is_disjoint(&heaps.of_splits)),
        correct_prediction_count: split_counts
            .iter()
            .filter(|matching| matching.count == matching.predicted_count)
            .count(),
        split_residues,
        heap_residues,
        split_counts,
        chart,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corrupted_value_fails_all_checks() {
        let mut values = compute_initial_values(&LASKER_RULE.parse().unwrap(), 99).unwrap();
        let valid = analyze_splits(&values, true);
        assert!(valid.has_unique_residues && valid.has_disjoint_residues);
        assert_eq!(valid.correct_prediction_count, 25);

        values[50] += 2;
        let corrupted = analyze_splits(&values, true);
        assert!(!corrupted.has_unique_residues && !corrupted.has_disjoint_residues);
        assert!(corrupted.correct_prediction_count < 25);
    }
}
