//! Tests of `nimsweep run --shard` and `nimsweep merge`.

mod merge;

use std::process::Stdio;
use std::time::{Duration, SystemTime};

use nimsweep::dataset::{Manifest, StoppedBy};

use crate::common::TestSandbox;
use crate::dataset::{
    self, BackgroundRun, LoadedDataset, MIXED_CONFIG, build_run_args, create_sandbox,
};

/// Runs `shard_count` shards concurrently, then merges, verifies and reads the dataset.
fn run_and_merge_shards(
    sandbox: &TestSandbox,
    output_directory: &str,
    shard_count: u32,
    flags: &str,
) -> LoadedDataset {
    let start = |index| {
        let mut command = sandbox.build_command(&build_run_args(
            output_directory,
            &format!("--shard {index}/{shard_count} {flags}"),
        ));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for shard in (0..shard_count).map(start).collect::<Vec<_>>() {
        let output = shard.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(sandbox.run_ok(&["merge", output_directory]).contains("The dataset is in"));
    sandbox.run_ok(&["verify", output_directory]);
    LoadedDataset::read(sandbox, output_directory)
}

#[test]
fn merged_shards_match_unsharded_run() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let expected = LoadedDataset::run_and_read(&sandbox, "clean", "");
    // With 40 shards, there are more shards than games.
    for shard_count in [1, 7, 40] {
        run_and_merge_shards(&sandbox, &format!("of-{shard_count}"), shard_count, "--threads 1")
            .assert_equal(&expected);
    }
}

#[test]
fn resumes_with_larger_config_and_new_shard_count() {
    let sandbox = create_sandbox(&MIXED_CONFIG.replace("3..6", "4..5"));
    run_and_merge_shards(&sandbox, "out", 3, "--heaps 300");
    sandbox.write_file("sweep.toml", MIXED_CONFIG);
    run_and_merge_shards(&sandbox, "out", 3, "--heaps 600");
    sandbox.run_ok(&build_run_args("out", "--heaps 900"));
    sandbox.run_ok(&build_run_args("out", "--shard 0/2"));
    assert!(!Manifest::read_from_directory(&sandbox.path("out")).unwrap().complete);
    sandbox.run_ok(&["verify", "out"]);
    run_and_merge_shards(&sandbox, "out", 2, "")
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
    assert!(sandbox.run_ok(&["status", "out"]).starts_with("out: complete"));
}

#[test]
fn merges_shards_copied_from_separate_directories() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    for (directory, shard) in [("a", "--shard 0/2"), ("b", "--shard 1/2")] {
        sandbox.run_ok(&build_run_args(directory, shard));
        dataset::copy_directory(&sandbox, &sandbox.path(directory), "out");
    }
    sandbox.run_ok(&["merge", "out"]);
    LoadedDataset::read(&sandbox, "out")
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
}

#[test]
fn merges_time_limited_shards() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let dataset = run_and_merge_shards(&sandbox, "out", 2, "--heaps 1e9 --time-limit 100ms");
    assert_eq!((dataset.periods.len(), dataset.find_row("0.64").stopped_by), (38, StoppedBy::Time));
}

#[test]
fn shards_with_different_time_limits_merge_and_verify() {
    let sandbox = create_sandbox(&MIXED_CONFIG.replace("30_000", "100"));
    sandbox.run_ok(&build_run_args("out", "--heaps 20000 --shard 0/2 --time-limit 1ms"));
    sandbox.run_ok(&build_run_args("out", "--heaps 20000 --shard 1/2"));
    sandbox.run_ok(&["merge", "out"]);
    sandbox.run_ok(&["verify", "out"]);
}

#[test]
fn sharded_selection_preserves_unselected_rows() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let before = run_and_merge_shards(&sandbox, "out", 3, "");
    let after = run_and_merge_shards(&sandbox, "out", 2, "--only 0.56 --only 0.64 --heaps 9000");
    for (old, new) in before.periods.iter().zip(&after.periods) {
        match old.game.as_str() {
            "0.56" | "0.64" => assert_eq!(new.computed_to, 9000),
            _ => assert_eq!(old, new),
        }
    }
    assert_eq!(run_and_merge_shards(&sandbox, "out", 4, "").periods, after.periods);
}

/// Creates the lease file that a run on another host would write to a shared directory.
fn create_remote_lease(sandbox: &TestSandbox) -> std::fs::File {
    let holder = r#"{"host":"afar","process":1,"shard":{"count":2,"index":0},"fingerprint":""}"#;
    sandbox.write_file("out/state/leases/afar.lock", holder);
    std::fs::File::options().write(true).open(sandbox.path("out/state/leases/afar.lock")).unwrap()
}

#[test]
fn remote_lease_blocks_shard_until_expiry() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let lease = create_remote_lease(&sandbox);
    let mut second_run = sandbox
        .build_command(&build_run_args("out", "--shard 0/2"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    dataset::wait_until("the conflicting run to exit", || {
        lease.set_modified(SystemTime::now()).unwrap();
        second_run.try_wait().unwrap().is_some()
    });
    assert_eq!(second_run.wait().unwrap().code(), Some(1));

    lease.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    sandbox.run_ok(&build_run_args("out", "--shard 0/2"));
    assert!(dataset::read_all_files(&sandbox.path("out/state/leases")).is_empty());
}

#[test]
fn run_stops_saving_after_losing_lease() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let mut running =
        BackgroundRun::spawn(&sandbox, &build_run_args("out", "--heaps 1e9 --shard 0/1"));
    std::fs::remove_dir_all(sandbox.path("out/state/leases")).unwrap();
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
    assert!(sandbox.run_with_exit_code(1, &["merge", "out"]).1.contains("unfinished: shard 0/1"));
}

#[test]
fn deduplicates_rows_from_two_writers() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("other", "--heaps 1000"));
    let expected = LoadedDataset::run_and_read(&sandbox, "out", "");
    dataset::copy_directory(&sandbox, &sandbox.path("other/values"), "out/values");
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&expected);
}

#[test]
fn open_games_are_balanced_across_shards() {
    let sandbox =
        create_sandbox("store_heaps = 0\n[[family]]\nname = \"all\"\nrules = [\"0.x4\", \"0.x6\"]");
    let open = ["0.04", "0.06", "0.14", "0.16", "0.36", "0.56", "0.64", "0.66", "0.74", "0.76"];
    for index in 0..3 {
        let output_directory = format!("only-{index}");
        sandbox.run_ok(&build_run_args(
            &output_directory,
            &format!("--time-limit 1ms --shard {index}/3"),
        ));
        let games = dataset::read_stored_values(&sandbox.path(&output_directory));
        // 0.64 and 0.66 are in one equivalence class, so count only 0.64.
        let is_costly = |game: &&String| open.contains(&game.as_str()) && *game != "0.66";
        assert_eq!(games.keys().filter(is_costly).count(), 3, "{games:?}");
    }
}

#[test]
fn merge_reports_missing_incomplete_and_mismatched_shards() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    assert!(sandbox.run_rejected(&["merge", "out"]).contains("no shards"));
    sandbox.run_ok(&build_run_args("out", "--shard 0/5 --heaps 100"));
    let long_run_flags = |index| format!("--shard {index}/5 --heaps 1e9 --threads 1");
    drop(BackgroundRun::spawn(&sandbox, &build_run_args("out", &long_run_flags(1))));
    let running = BackgroundRun::spawn(&sandbox, &build_run_args("out", &long_run_flags(2)));
    sandbox.run_ok(&build_run_args("out", &(long_run_flags(3) + " --time-limit 1ms")));

    let message = sandbox.run_with_exit_code(1, &["merge", "out"]).1;
    let expected_messages =
        ["missing: shard 4/5\n", "unfinished: shard 1/5\n", "still running: shard 2/5\n"];
    for expected_message in
        expected_messages.into_iter().chain(["another config", "last: shard 0/5\n"])
    {
        assert!(message.contains(expected_message), "{message}");
    }
    assert!(!sandbox.path("out/periods.parquet").exists());
    let status = sandbox.run_ok(&["status", "out"]);
    assert!(status.contains("running: 2\n") && status.contains("not started: 4\n"), "{status}");

    // A duplicate shard, a different config or a different shard count would write a game twice.
    for flags in [&long_run_flags(2), "--shard 4/5 --heaps 2e9", "--shard 0/2 --heaps 1e9"] {
        assert!(
            sandbox.run_with_exit_code(1, &build_run_args("out", flags)).1.contains("another run")
        );
    }
    drop(running);
}

#[test]
fn rejects_invalid_shard_argument() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    for (shard, expected_hint) in [("3/3", "2/3"), ("0/0", "from 1"), ("2", "I/N"), ("a/b", "I/N")]
    {
        assert!(
            sandbox
                .run_rejected(&build_run_args("out", &format!("--shard {shard}")))
                .contains(expected_hint)
        );
    }
}
