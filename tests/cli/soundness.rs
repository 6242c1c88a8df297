//! Soundness tests: the tables contain only claims that the computed values support.

use crate::dataset::{LoadedDataset, build_run_args, create_sandbox, format_family};
use nimsweep::game::Status;

/// Runs `rules` with `flags`, and returns `(same_as, shift, evidence)` for each game.
fn compute_equivalences(rules: &str, flags: &str) -> Vec<(String, i64, String)> {
    let rows = LoadedDataset::run_and_read(&create_sandbox(&format_family(rules)), "out", flags)
        .equivalences;
    rows.into_iter().map(|row| (row.same_as, row.shift, row.evidence)).collect()
}

#[test]
fn all_zero_prefixes_use_shift_from_rules() {
    let rows = compute_equivalences(r#""0.0001", "0.00001", "0.000003""#, "--heaps 3");
    assert_eq!(rows[1], ("0.0001".into(), 1, "rules".into()));
    assert_eq!(rows[2].0, "0.000003");
}

#[test]
fn observed_equivalence_requires_range_beyond_both_rules() {
    assert_eq!(compute_equivalences(r#""0.4", "0.6""#, "--heaps 2")[1].0, "0.6");
    let capped = r#""0.6", "0.6 split-heap=1..400""#;
    assert_eq!(compute_equivalences(capped, "--heaps 390")[1].0, "0.6 split-heap=1..400");
    assert_eq!(compute_equivalences(r#""0.36", "0.161""#, "--heaps 500")[1].2, "observed");
}

#[test]
fn time_limited_sweep_has_no_false_equivalence() {
    let sandbox =
        create_sandbox(&format!("store_heaps = 0\n{}", format_family(r#""0.xxx", "0.000xx""#)));
    let partial_dataset =
        LoadedDataset::run_and_read(&sandbox, "out", "--heaps 2000 --time-limit 3ms");
    assert!(partial_dataset.periods.iter().any(|row| row.computed_to < 10));
    let values = |game: &str| nimsweep::definition::values(&game.parse().unwrap(), 60);
    for row in partial_dataset.equivalences {
        let (game_values, representative_values) = (values(&row.game), values(&row.same_as));
        let value_at = |heap: i64| usize::try_from(heap).map_or(0, |heap| game_values[heap]);
        assert!(
            (0..40).all(|heap| value_at(heap + row.shift) == representative_values[heap as usize]),
            "{row:?}"
        );
    }
}

#[test]
fn reference_comparison_records_compared_to() {
    let config = format!(
        "store_heaps = 9\n{}reference = '0.0 take=1,2,$k'\nk = 30000",
        format_family("'0.33 take=1..$(k // k)'")
    );
    let row = LoadedDataset::run_and_read(&create_sandbox(&config), "out", "--heaps 40000")
        .periods
        .remove(0);
    assert_eq!((row.first_difference, row.compared_to), (Some(30_000), Some(30_000)));
    assert_eq!(row.reference.as_deref(), Some("0.0 take=1,2,30000"));
    let row = LoadedDataset::run_and_read(&create_sandbox(&config), "out", "--heaps 20000")
        .periods
        .remove(0);
    assert_eq!((row.first_difference, row.compared_to), (None, Some(20_000)));
}

#[test]
fn memory_limited_reference_reports_partial_comparison() {
    let sandbox = create_sandbox(&format!(
        "store_heaps = 9\n{}reference = '0.0 take=1,2,999999'",
        format_family("'0.33'")
    ));
    let warning =
        sandbox.run_with_exit_code(0, &build_run_args("out", "--heaps 2e6 --memory-limit 32MiB")).1;
    let row = LoadedDataset::read(&sandbox, "out").periods.remove(0);
    assert!(warning.contains("--memory-limit"), "{warning}");
    assert!(row.first_difference.is_none() && row.compared_to.unwrap() < 999_999, "{row:?}");
    assert_eq!(
        LoadedDataset::run_and_read(&sandbox, "out", "--heaps 2e6").periods[0].first_difference,
        Some(999_999)
    );
}

#[test]
fn writes_settled_at_and_unproved_reason() {
    let sandbox = create_sandbox(&format_family(r#""0.45", "kayles", "0.6", "0.0 take=2,5,7""#));
    let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--heaps 900");
    let observed = dataset.find_row("0.45");
    assert_eq!((observed.status, observed.settled_at), (Status::Observed, Some(697)));
    assert!(observed.unproved_because.as_ref().unwrap().contains("needs heap"));
    assert_eq!(dataset.find_row("kayles").settled_at, Some(dataset.find_row("kayles").computed_to));
    assert_eq!(
        (dataset.find_row("0.6").settled_at, dataset.find_row("0.6").outcome_period),
        (None, None)
    );
    assert_eq!(dataset.find_row("0.0 take=2,5,7").outcome_period, Some(22));
}
