//! Tests that a run either respects its resource limits or is rejected before it starts.

use std::fs;

use nimsweep::dataset::{PeriodRow, TableRow};

use crate::dataset::{LoadedDataset, build_run_args, create_sandbox, format_family};

#[test]
fn rejects_infeasible_memory_and_time_limits() {
    let sandbox = create_sandbox(&format!("heaps = 100\n{}", format_family("'0.xxxxxxx'")));
    for flags in ["--memory-limit 128MiB", "--time-limit 1s"] {
        for dry_run_flag in ["", " --dry-run"] {
            assert!(
                sandbox
                    .run_rejected(&build_run_args("out", &format!("{flags}{dry_run_flag}")))
                    .contains("limit")
            );
        }
    }
    assert!(sandbox.run_rejected(&["run", "--memory-limit", "16MiB"]).contains("MiB"));
    assert!(!sandbox.path("out").exists() && !sandbox.path("data").exists());
}

#[test]
fn writes_equivalences_without_checkpoints_or_recomputation() {
    // These games have equal values but different standard forms, and few values are stored.
    let sandbox =
        create_sandbox(&format!("store_heaps = 10\n{}", format_family("'0.0244', '0.0264'")));
    let before = LoadedDataset::run_and_read(&sandbox, "out", "--heaps 60000");
    assert_eq!(
        (&*before.equivalences[1].evidence, before.equivalences[1].heaps),
        ("observed", Some(32_768))
    );
    fs::remove_dir_all(sandbox.path("out/state/checkpoints")).unwrap();
    let rows_with_timings = PeriodRow::read_table(&sandbox.path("out")).unwrap();
    LoadedDataset::run_and_read(
        &sandbox,
        "out",
        "--heaps 60000 --time-limit 1ns --memory-limit 32MiB",
    )
    .assert_equal(&before);
    assert_eq!(PeriodRow::read_table(&sandbox.path("out")).unwrap(), rows_with_timings);
}

#[test]
fn timed_run_loads_checkpoint_larger_than_thread_share() {
    let sandbox = create_sandbox(&format!(
        "store_heaps = 9\n{}",
        format_family("'0.0 take=fibonacci', '0.06', '0.76', '0.04', '0.006'")
    ));
    let read_depth = || PeriodRow::read_table(&sandbox.path("out")).unwrap()[0].computed_to;
    let mut arguments = build_run_args("out", "--heaps 5e6 --only");
    arguments.push("0.0 take=fibonacci");
    sandbox.run_ok(&arguments);
    assert_eq!(read_depth(), 5_000_000);
    // The checkpoint needs 30 MB. Each of the four workers has less, and the run has twice that.
    sandbox.run_ok(&build_run_args("out", "--time-limit 3s --threads 4 --memory-limit 128MiB"));
    assert!(read_depth() > 5_000_000);
}

#[test]
fn sparse_game_continues_under_lower_memory_limit() {
    let sandbox = create_sandbox(&format!("store_heaps = 9\n{}", format_family("'0.5242'")));
    sandbox.run_ok(&build_run_args("out", "--heaps 2.5e7 --memory-limit 1GiB"));
    let dataset =
        LoadedDataset::run_and_read(&sandbox, "out", "--heaps 2.6e7 --memory-limit 48MiB");
    assert_eq!(dataset.periods[0].computed_to, 26_000_000);
}

#[test]
#[cfg(target_os = "linux")]
fn sandwich_search_stays_within_memory_limit() {
    let script = "ulimit -d 65536; exec \"$0\" show take=powers-of-3,1000000 --heaps 100 \
                  --memory-limit 32MiB --threads 1";
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", script, env!("CARGO_BIN_EXE_nimsweep")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
