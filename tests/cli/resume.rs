//! Tests that a sweep resumed after kills, signals or corruption matches an uninterrupted run.

mod histories;

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use nimsweep::dataset::{Manifest, PeriodRow, StoppedBy, TableRow, list_directory, values};
use nimsweep::game::Status;

use crate::common::TestSandbox;
use crate::dataset::{
    self, BackgroundRun, LoadedDataset, MIXED_CONFIG, build_run_args, create_sandbox,
    read_all_files,
};

/// A config with one dense game, which is checkpointed by any run of at least 0.1 seconds.
const DENSE_CONFIG: &str =
    "store_heaps = 500\n[[family]]\nname = \"dense\"\nrules = [\"0.76\", \"0.77\"]";

/// Asserts the invariant for concurrent readers: each row's values up to `stored_to` are on disk.
#[track_caller]
fn assert_readable(directory: &Path) {
    if directory.join(values::DIRECTORY).exists() {
        let values = dataset::read_stored_values(directory);
        if directory.join(PeriodRow::FILE).exists() {
            for row in PeriodRow::read_table(directory).unwrap() {
                assert!(row.stored_to < values[&row.game].len() as u64, "{}", row.game);
            }
        }
    }
}

/// Kills `kill_count` runs after random delays, then compares the result with an uninterrupted run.
/// Each run raises `--heaps`, so that work always remains, and the delays adapt to the run time.
/// Half of the runs reach a time limit just before the kill, which then hits their final writes.
fn assert_resumes_after_kills(kill_count: u32, store_heaps: &str, seed: u64) {
    let sandbox = create_sandbox(&MIXED_CONFIG.replace("30_000", store_heaps));
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut killed_count, mut heaps, mut max_kill_delay) = (0, 0, Duration::from_millis(100));
    while killed_count < kill_count {
        let kill_delay = max_kill_delay.mul_f64(rng.f64());
        heaps += rng.u32(2000..8000);
        let mut flags = format!("--heaps {heaps} --threads {}", rng.u32(1..=3));
        if rng.bool() {
            let limit = kill_delay.saturating_sub(Duration::from_millis(rng.u64(..40)));
            flags += &format!(" --time-limit {}ms", limit.as_millis() + 1);
        }
        let mut command = sandbox.build_command(&build_run_args("out", &flags));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        sleep(kill_delay);
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(!stderr.contains("error") && !stderr.contains("warning"), "{stderr}");
        killed_count += u32::from(!output.status.success());
        max_kill_delay = max_kill_delay.mul_f64(if output.status.success() { 0.8 } else { 1.07 });
        assert_readable(&sandbox.path("out"));
        if killed_count % 4 == 0 && sandbox.path("out/periods.parquet").exists() {
            sandbox.run_ok(&["verify", "out"]);
        }
    }
    let flags = format!("--heaps {heaps}");
    LoadedDataset::run_and_read(&sandbox, "out", &flags)
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", &flags));
    let remaining_files = read_all_files(&sandbox.path("out"));
    assert!(
        !remaining_files.keys().any(|path| path
            .file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with('.'))
    );
}

#[test]
fn resumes_after_random_kills() {
    assert_resumes_after_kills(12, "40_000", 1);
}

#[test]
#[ignore = "takes about 30 seconds"]
fn resumes_after_100_random_kills() {
    assert_resumes_after_kills(100, "300_000", 2);
}

#[test]
fn output_is_independent_of_thread_count_and_isa() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let single_threaded = LoadedDataset::run_and_read(&sandbox, "one", "--threads 1");
    single_threaded.assert_equal(&LoadedDataset::run_and_read(&sandbox, "two", "--threads 2"));
    let mut portable = sandbox.build_command(&build_run_args("five", "--threads 5"));
    assert!(portable.env("NIMSWEEP_SIMD", "portable").output().unwrap().status.success());
    single_threaded.assert_equal(&LoadedDataset::read(&sandbox, "five"));
}

#[test]
fn extended_config_reuses_existing_results() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let expected = LoadedDataset::run_and_read(&sandbox, "clean", "");
    let smaller_config =
        MIXED_CONFIG.replace("3..6", "4..5").replace("30_000", "50").replace("0.6\"", "nim\"");
    sandbox.write_file("sweep.toml", &smaller_config);
    sandbox.run_ok(&build_run_args("out", "--heaps 100"));
    sandbox.write_file("sweep.toml", MIXED_CONFIG.replace("30_000", "50"));
    sandbox.run_ok(&build_run_args("out", "--heaps 900"));
    let initial_files = read_all_files(&sandbox.path("out/values"));
    sandbox.write_file(
        "sweep.toml",
        format!("{MIXED_CONFIG}[observed]\nrepetitions = 2\nheaps = 2\nshare = 0"),
    );
    assert!(
        LoadedDataset::run_and_read(&sandbox, "out", "--heaps 1000")
            .periods
            .iter()
            .any(|row| row.status == Status::Observed)
    );
    assert_eq!(
        LoadedDataset::run_and_read(&sandbox, "out", "").find_row("0.45").settled_at,
        Some(537)
    );
    sandbox.write_file("sweep.toml", MIXED_CONFIG);
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&expected);
    let final_files = read_all_files(&sandbox.path("out/values"));
    assert!(initial_files.iter().all(|(path, contents)| final_files[path] == *contents));
}

#[test]
fn complete_sweep_is_not_recomputed() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("out", ""));
    let rows_with_timings = PeriodRow::read_table(&sandbox.path("out")).unwrap();
    assert!(sandbox.run_with_exit_code(0, &build_run_args("out", "")).1.contains("continuing"));
    assert_eq!(PeriodRow::read_table(&sandbox.path("out")).unwrap(), rows_with_timings);
}

/// Runs `DENSE_CONFIG` until a checkpoint exists, and returns the dense game's `computed_to`.
fn run_until_checkpoint(sandbox: &TestSandbox) -> u64 {
    loop {
        let computed_to = LoadedDataset::run_and_read(sandbox, "out", "--time-limit 150ms")
            .find_row("0.76")
            .computed_to;
        if !read_all_files(&sandbox.path("out/state/checkpoints")).is_empty() {
            return computed_to;
        }
    }
}

#[test]
fn corrupt_checkpoint_is_reported_and_recomputed() {
    let sandbox = create_sandbox(DENSE_CONFIG);
    let extended_flags = format!("--heaps {}", run_until_checkpoint(&sandbox) + 100);
    for (path, mut contents) in read_all_files(&sandbox.path("out/state/checkpoints")) {
        contents[100] ^= 1;
        fs::write(path, contents).unwrap();
    }
    let warnings = sandbox.run_with_exit_code(0, &build_run_args("out", &extended_flags)).1;
    assert!(warnings.contains("damaged") && warnings.contains("0.76"), "{warnings}");
    assert_eq!(read_all_files(&sandbox.path("out/state/set-aside")).len(), 1);
    LoadedDataset::read(&sandbox, "out").assert_equal(&LoadedDataset::run_and_read(
        &sandbox,
        "clean",
        &extended_flags,
    ));
}

#[test]
fn corrupt_records_are_restored_from_checkpoints() {
    let sandbox = create_sandbox(DENSE_CONFIG);
    let computed_to = run_until_checkpoint(&sandbox);
    let paths = read_all_files(&sandbox.path("out/state/whole")).into_keys();
    for path in paths.filter(|path| path.extension().is_none()) {
        fs::write(path, "not a records file").unwrap();
    }
    fs::remove_file(sandbox.path("out/periods.parquet")).unwrap();
    assert!(
        sandbox
            .run_with_exit_code(0, &build_run_args("out", "--time-limit 1ms"))
            .1
            .contains("damaged")
    );
    // The checkpoint may be older than the run's final `computed_to`.
    assert!(LoadedDataset::read(&sandbox, "out").find_row("0.76").computed_to > computed_to / 2);
}

#[test]
fn truncated_values_file_is_reported_and_rewritten() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("out", "--heaps 1000"));
    let first_file = values::list_files(&sandbox.path("out")).unwrap().remove(0);
    let expected = LoadedDataset::run_and_read(&sandbox, "out", "");
    fs::write(&first_file, "PAR1").unwrap();
    let message = sandbox.run_with_exit_code(1, &build_run_args("out", "")).1;
    assert!(message.contains(first_file.file_name().unwrap().to_str().unwrap()), "{message}");
    fs::remove_file(first_file).unwrap();
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&expected);
}

/// Simulates a full disk with `ulimit -f`, which also makes writes fail partway.
#[cfg(unix)]
#[test]
fn full_disk_error_is_reported_and_resumable() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("out", "--heaps 50"));
    for blocks in [1, 4, 6, 8, 12, 16, 20] {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_nimsweep")]).args(build_run_args("out", ""));
        let output = shell.current_dir(sandbox.path("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.contains("cannot write") && message.contains("disk space"), "{message}");
        assert_readable(&sandbox.path("out"));
    }
    LoadedDataset::run_and_read(&sandbox, "out", "")
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
}

/// Returns the saved `computed_to` of the first game, or 0 if there is no readable row.
fn read_computed_to(sandbox: &TestSandbox) -> u64 {
    PeriodRow::read_table(&sandbox.path("out"))
        .ok()
        .and_then(|rows| Some(rows.first()?.computed_to))
        .unwrap_or(0)
}

/// Waits until the run in `out` saves its manifest again, or has ended.
#[cfg(unix)]
fn wait_for_periodic_save(sandbox: &TestSandbox) {
    let read_manifest = || Manifest::read_from_directory(&sandbox.path("out")).unwrap();
    let initial = read_manifest();
    dataset::wait_until("a save", || initial.complete || read_manifest() != initial);
}

#[cfg(unix)]
#[test]
fn signal_saves_progress_and_sets_exit_status() {
    use std::os::unix::process::ExitStatusExt;

    let sandbox = create_sandbox(DENSE_CONFIG);
    let mut computed_to = 0;
    for (signal, expected_status) in [("-INT", (Some(2), None)), ("-TERM", (None, Some(143)))] {
        let mut running =
            BackgroundRun::spawn(&sandbox, &build_run_args("out", "--heaps 1e9 --threads 1"));
        // Time slices after the first pass are long, so only the signal can trigger the next save.
        wait_for_periodic_save(&sandbox);
        let saved_heap = read_computed_to(&sandbox);
        let status = running.signal_and_wait(signal);
        assert_eq!((status.signal(), status.code()), expected_status);
        assert!(!Manifest::read_from_directory(&sandbox.path("out")).unwrap().complete);
        let row = PeriodRow::read_table(&sandbox.path("out")).unwrap().remove(0);
        assert!(
            row.stopped_by == StoppedBy::Interrupt && row.computed_to > saved_heap.max(computed_to),
            "{row:?}"
        );
        computed_to = row.computed_to;
    }
    let extended_flags = format!("--heaps {}", computed_to + 100);
    LoadedDataset::run_and_read(&sandbox, "out", &extended_flags)
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", &extended_flags));
}

#[cfg(unix)]
#[test]
fn elapsed_time_accumulates_until_run_completes() {
    let (sandbox, flags) =
        (create_sandbox(DENSE_CONFIG), build_run_args("out", "--time-limit 3s --threads 1"));
    let read_seconds_used =
        || Manifest::read_from_directory(&sandbox.path("out")).unwrap().seconds_used;
    let mut before = 0.0;
    while let Ok(false) | Err(_) =
        Manifest::read_from_directory(&sandbox.path("out")).map(|manifest| manifest.complete)
    {
        let mut running = BackgroundRun::spawn(&sandbox, &flags);
        wait_for_periodic_save(&sandbox);
        running.signal_and_wait("-TERM");
        assert!(read_seconds_used() > before);
        before = read_seconds_used();
    }
    BackgroundRun::spawn(&sandbox, &flags).signal_and_wait("-TERM");
    assert!(before >= 3.0 && read_seconds_used() < before);
}

#[test]
fn windowed_games_resume_after_kills() {
    let sandbox = create_sandbox(&format!(
        "store_heaps = 1000\n{}",
        dataset::format_family(r#""0.104", "0.354""#)
    ));
    for heaps in ["1e7", "2e7", "3e7"] {
        let (computed_to, flags) =
            (read_computed_to(&sandbox), format!("--heaps {heaps} --time-limit 150ms"));
        dataset::wait_until("progress", || {
            sandbox.run_ok(&build_run_args("out", &flags));
            read_computed_to(&sandbox) > computed_to
        });
        let list_checkpoints = || list_directory(&sandbox.path("out/state/checkpoints")).unwrap();
        let checkpoints = list_checkpoints();
        let mut running = BackgroundRun::spawn(&sandbox, &build_run_args("out", &flags));
        dataset::wait_until("a new checkpoint", || {
            list_checkpoints() != checkpoints || running.0.try_wait().unwrap().is_some()
        });
        drop(running);
        assert_readable(&sandbox.path("out"));
    }
    let expected = LoadedDataset::run_and_read(&sandbox, "clean", "--heaps 3e7");
    assert_eq!(expected.find_row("0.354").period, Some(1180));
    LoadedDataset::run_and_read(&sandbox, "out", "--heaps 3e7").assert_equal(&expected);
}

#[test]
fn segments_are_written_once_and_survive_merge() {
    let sandbox =
        create_sandbox(&format!("store_heaps = 9\n{}", dataset::format_family("'0.5242'")));
    let list_segments = |directory: &str| {
        let paths = list_directory(&sandbox.path(directory).join("state/segments")).unwrap();
        let modified_at = |path: &Path| path.metadata().unwrap().modified().unwrap();
        Vec::from_iter(paths.into_iter().map(|path| (modified_at(&path), path)))
    };
    sandbox.run_ok(&build_run_args("out", "--heaps 2e7"));
    sandbox.run_ok(&["merge", "merged", "out"]);
    let (segments, flags) = (list_segments("merged"), "--heaps 2.5e7");
    assert_eq!(segments.len(), 1);
    let continued = LoadedDataset::run_and_read(&sandbox, "merged", flags);
    assert_eq!(list_segments("merged"), segments);

    let (_, path) = list_segments("out").remove(0);
    fs::write(&path, "not a segment").unwrap();
    let errors = nimsweep::dataset::check_files(&sandbox.path("out")).unwrap();
    assert!(errors.len() == 1 && errors[0].contains("segments"), "{errors:?}");
    let warnings = sandbox.run_with_exit_code(0, &build_run_args("out", flags)).1;
    assert!(warnings.contains("damaged"), "{warnings}");
    LoadedDataset::read(&sandbox, "out").assert_equal(&continued);
}
