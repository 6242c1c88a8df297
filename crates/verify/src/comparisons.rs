//! Validates `comparisons.parquet` against the `periods` rows of the paired games.

use std::collections::HashMap;

use super::context::VerifyContext;
use super::mismatch::{Mismatch, check_equal};
use super::report::VerificationReport;
use super::tables::GameEntry;
use nimsweep_config::FamilyComparison;
use nimsweep_dataset::{ComparisonRow, PeriodRow, StoppedBy};

pub fn check_comparisons(
    context: &VerifyContext,
    entries: &[GameEntry],
    rows: &[ComparisonRow],
    report: &mut VerificationReport,
) {
    let config = &context.config;
    let mut by_pair = HashMap::<_, Vec<_>>::new();
    for row in rows {
        let labels = [row.base_label.clone(), row.other_label.clone()];
        by_pair.entry((row.compare.as_str(), labels)).or_default().push(row);
    }
    for compare in &config.comparisons {
        let (base, other) = (&config.families[compare.base], &config.families[compare.other]);
        let max_heap = compute_comparison_max_heap(context, entries, compare);
        let is_game_settled = |game: usize| match entries[game].row.as_deref() {
            None => None,
            Some(row) if has_exceeded_bound(row) && row.computed_to < max_heap.max(1) => None,
            Some(row) => Some(is_settled(context, game, row, max_heap)),
        };
        for &(a, b) in &compare.pairs {
            let outcome =
                match [base.get_game_index(a), other.get_game_index(b)].map(is_game_settled) {
                    [None, _] | [_, None] => "unknown",
                    [Some(false), Some(false)] => "neither",
                    [Some(false), Some(true)] => "settled",
                    [Some(true), Some(false)] => "unsettled",
                    [Some(true), Some(true)] => "both",
                };
            let key = (compare.name.as_str(), [base.format_label(a), other.format_label(b)]);
            let actual = by_pair.get_mut(&key).and_then(Vec::pop);
            let actual = actual.map(|row| (row.outcome.as_str(), row.heaps));
            let column_description =
                format!("[`outcome`, `heaps`] against {} in {:?}", key.1[1], key.0);
            if let Err(mismatch) =
                check_equal(&column_description, actual, Some((outcome, max_heap)))
            {
                report.record_mismatch(&key.1[0], mismatch);
            }
        }
    }
    if let Some(row) = by_pair.into_values().flatten().min_by_key(|row| &row.base_label) {
        report.record_mismatch(
            &row.base_label,
            Mismatch::UnexpectedRow(format!("comparison {:?}", row.compare)),
        );
    }
}

/// Returns the last heap at which `compare` is evaluated: the minimum of the requested ranges and
/// the unproved games' `computed_to`, or else the maximum `computed_to` of the proved games.
/// Format 1 treats a game with no row as open at heap 0.
fn compute_comparison_max_heap(
    context: &VerifyContext,
    entries: &[GameEntry],
    compare: &FamilyComparison,
) -> u64 {
    let config = &context.config;
    let (base, other) = (&config.families[compare.base], &config.families[compare.other]);
    let games =
        compare.pairs.iter().flat_map(|&(a, b)| [base.get_game_index(a), other.get_game_index(b)]);
    let computed_ranges = |is_proved: bool| {
        let ranges = games.clone().filter_map(|game| match entries[game].row.as_deref() {
            None => (context.dataset.manifest.format_version == 1).then_some((false, 0)),
            Some(row) => {
                (!has_exceeded_bound(row)).then_some((row.proof.is_some(), row.computed_to))
            }
        });
        ranges.filter(move |game_range| game_range.0 == is_proved).map(|game_range| game_range.1)
    };
    let requested =
        [compare.max_heap, config.resolve_max_heap(base), config.resolve_max_heap(other)];
    computed_ranges(false)
        .chain(requested.into_iter().flatten())
        .min()
        .or(computed_ranges(true).max())
        .unwrap_or(0)
}

/// Returns whether the game stopped because its misère quotient exceeded the quotient bound.
fn has_exceeded_bound(row: &PeriodRow) -> bool {
    row.stopped_by == StoppedBy::Bound
}

fn is_settled(context: &VerifyContext, game: usize, row: &PeriodRow, max_heap: u64) -> bool {
    let Some(pattern) = row.pattern() else { return false };
    let thresholds = &context.config.thresholds;
    let proved_at = row.proof.as_ref().map(|_| row.computed_to);

    let settled_at =
        thresholds.find_settling_heap(&context.config.games.parse_rule(game), pattern, proved_at);
    settled_at.is_some_and(|heap| heap <= max_heap)
}
