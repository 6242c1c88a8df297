//! Backward compatibility tests: each released format opens, and resumes to the rows of a new run.

use std::path::Path;

use nimsweep::dataset::{PeriodRow, TableRow};

use crate::common::TestSandbox;
use crate::dataset::{
    LoadedDataset, assert_no_mismatch, build_run_args, copy_directory, read_all_files,
};

/// Creates a sandbox with the sample dataset `name` in `out` and `config` in sweep.toml.
fn load_sample(name: &str, config: &str) -> TestSandbox {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    let sandbox = TestSandbox::new();
    copy_directory(&sandbox, &samples.join(name), "out");
    sandbox.write_file("sweep.toml", std::fs::read(samples.join(config)).unwrap());
    sandbox
}

#[test]
fn each_format_opens_verifies_and_resumes() {
    for (name, config, larger_max_heap) in [
        ("format-1/whole", "sweep.toml", "45000"),
        ("format-1/windowed", "long.toml", "1.1e7"),
        ("format-2/whole", "sweep.toml", "45000"),
        ("format-2/windowed", "long.toml", "1.1e7"),
        ("format-2/misere", "misere.toml", "1700"),
        ("format-2/spilled", "spilled.toml", "3.1e6"),
        ("format-3/whole", "sweep.toml", "45000"),
        ("format-3/misere", "misere.toml", "1700"),
    ] {
        let sandbox = load_sample(name, config);
        assert!(sandbox.run_ok(&["status", "out"]).starts_with("out: complete"));
        assert_no_mismatch(&sandbox, "out");
        LoadedDataset::run_and_read(&sandbox, "out", "")
            .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
        let flags = format!("--heaps {larger_max_heap}");
        LoadedDataset::run_and_read(&sandbox, "out", &flags)
            .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", &flags));
    }
}

#[test]
fn checkpoints_of_each_format_restore_progress() {
    for (name, checkpoint_heap) in [("format-1/whole", 40_000), ("format-2/whole", 30_719)] {
        let sandbox = load_sample(name, "sweep.toml");
        // Delete the table and records, so that progress can be restored only from the checkpoints.
        for file_name in ["periods.parquet", "state/whole/records"] {
            std::fs::remove_file(sandbox.path("out").join(file_name)).unwrap();
        }
        let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--time-limit 1ms");
        assert_eq!(dataset.find_row("0.76").computed_to, 40_000);
        assert!(dataset.find_row("0.04").computed_to >= checkpoint_heap);
    }
}

#[test]
fn shards_of_each_format_merge_and_upgrade() {
    for name in ["format-1/shards", "format-2/shards"] {
        let sandbox = load_sample(name, "sweep.toml");
        sandbox.run_ok(&["merge", "out"]);
        assert_no_mismatch(&sandbox, "out");
        let merged = PeriodRow::read_table(&sandbox.path("out")).unwrap();
        let expected = LoadedDataset::run_and_read(&sandbox, "clean", "");
        assert!(
            merged.iter().map(|row| &row.digest).eq(expected.periods.iter().map(|row| &row.digest))
        );
        LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&expected);
    }
}

#[test]
fn killed_format_2_run_opens_verifies_and_resumes() {
    let sandbox = load_sample("format-2/killed", "killed.toml");
    assert!(!sandbox.run_ok(&["status", "out"]).starts_with("out: complete"));
    assert_no_mismatch(&sandbox, "out");
    // The lease names another host, and would delay the run until its timeout.
    std::fs::remove_dir_all(sandbox.path("out/state/leases")).unwrap();
    LoadedDataset::run_and_read(&sandbox, "out", "")
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
}

#[test]
fn imports_format_1_dataset_with_or_without_state() {
    let sandbox = load_sample("format-1/whole", "sweep.toml");
    let (expected, before) =
        (LoadedDataset::run_and_read(&sandbox, "clean", ""), read_all_files(&sandbox.path("out")));
    LoadedDataset::run_and_read(&sandbox, "with", "--from out").assert_equal(&expected);
    assert!(read_all_files(&sandbox.path("out")) == before);
    std::fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    sandbox.run_ok(&build_run_args("without", "--from out"));
    let rows = PeriodRow::read_table(&sandbox.path("without")).unwrap();
    assert!(rows.iter().map(|row| &row.digest).eq(expected.periods.iter().map(|row| &row.digest)));
    assert_no_mismatch(&sandbox, "without");
}
