//! Tests that corruption of any stored file is reported, repaired or harmless.

use std::fs;

use crate::dataset::{
    LoadedDataset, MIXED_CONFIG, build_run_args, copy_directory, create_sandbox, format_family,
    read_all_files,
};

#[test]
fn bit_flip_in_any_file_is_reported_or_repaired() {
    let sandbox = create_sandbox(&format!(
        "store_heaps = 300\n{}",
        format_family(r#""0.104", "0.77", "lasker""#)
    ));
    let mut heaps = 1_000_000;
    while sandbox
        .path("whole/state/checkpoints")
        .read_dir()
        .map_or(true, |entries| entries.count() == 0)
    {
        heaps *= 2;
        sandbox.run_ok(&build_run_args("whole", &format!("--heaps {heaps}")));
    }
    let (flags, intact_directory) = (format!("--heaps {heaps}"), sandbox.path("whole"));
    let expected = LoadedDataset::read(&sandbox, "whole");
    let stored: Vec<_> =
        read_all_files(&intact_directory).into_iter().filter(|file| !file.1.is_empty()).collect();
    assert!(stored.len() >= 9);
    let mut rng = fastrand::Rng::with_seed(7);
    for (path, contents) in stored.iter().cycle().take(3 * stored.len()) {
        let _ = fs::remove_dir_all(sandbox.path("out"));
        copy_directory(&sandbox, &intact_directory, "out");
        let mut corrupted = contents.clone();
        corrupted[rng.usize(..contents.len())] ^= 1 << rng.u32(..8);
        fs::write(
            sandbox.path("out").join(path.strip_prefix(&intact_directory).unwrap()),
            corrupted,
        )
        .unwrap();

        let name = path.file_name().unwrap().to_str().unwrap();
        let errors = nimsweep::dataset::check_files(&sandbox.path("out")).unwrap();
        assert!(errors.len() == 1 && errors[0].contains(name), "{name}: {errors:?}");
        let output = sandbox.build_command(&build_run_args("out", &flags)).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains(name), "{name}: {message}");
        match output.status.code() {
            Some(0) => LoadedDataset::read(&sandbox, "out").assert_equal(&expected),
            code => assert_eq!(code, Some(1), "{message}"),
        }
    }
}

#[test]
fn merge_and_verify_report_corrupt_values_file() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("out", "--shard 0/1"));
    sandbox.run_ok(&["merge", "out"]);
    let (path, mut contents) = read_all_files(&sandbox.path("out/values")).pop_first().unwrap();
    contents[200] ^= 4;
    fs::write(&path, contents).unwrap();
    for command in ["merge", "verify"] {
        let (stdout, stderr) = sandbox.run_with_exit_code(1, &[command, "out"]);
        assert!((stdout + &stderr).contains(path.file_name().unwrap().to_str().unwrap()));
    }
}

#[test]
fn resumes_with_missing_lock_or_truncated_manifest() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let expected = LoadedDataset::run_and_read(&sandbox, "out", "");
    fs::remove_file(sandbox.path("out/state/nimsweep.lock")).unwrap();
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&expected);
    sandbox.write_file(
        "out/manifest.json",
        &fs::read(sandbox.path("out/manifest.json")).unwrap()[..90],
    );
    let (stdout, stderr) = sandbox.run_with_exit_code(0, &["status", "out"]);
    assert!(stdout.starts_with("out: complete") && stderr.contains("manifest.json"), "{stdout}");
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&expected);
}

/// Only the write of the last table fails, and only after SIGTERM is received.
#[cfg(unix)]
#[test]
fn write_failure_after_signal_exits_with_error() {
    let sandbox = create_sandbox(&format_family(r#""0.06""#));
    let mut running =
        crate::dataset::BackgroundRun::spawn(&sandbox, &build_run_args("out", "--heaps 1e9"));
    crate::dataset::wait_until("comparisons.parquet to be written", || {
        sandbox.path("out/comparisons.parquet").exists()
    });
    fs::create_dir_all(sandbox.path("out/equivalences.parquet/in-the-way")).unwrap();
    assert_eq!(running.signal_and_wait("-TERM").code(), Some(1));
}
