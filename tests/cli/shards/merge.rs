//! Tests that copying, merging, kills and suspensions lose no result, and of `merge DIR OTHER…`.

use std::fs;
use std::path::Path;

use nimsweep::dataset::{
    AppendOnlyTable, CheckRow, CycleRow, Dataset, Manifest, PeriodRow, PrefixRow, RareHeapRow,
    RunRow, TEMP_FILE_PREFIX, TableRow,
};

use crate::common::TestSandbox;
use crate::dataset::{
    BackgroundRun, LoadedDataset, MIXED_CONFIG, assert_no_mismatch, build_run_args, copy_directory,
    create_sandbox, format_family, read_all_files,
};

fn copy_onto(sandbox: &TestSandbox, source: &str, destination: &str) {
    copy_directory(sandbox, &sandbox.path(source), destination);
}

fn run_separate_shards(sandbox: &TestSandbox, flags: &str) {
    for (directory, shard) in [("a", "0/2"), ("b", "1/2")] {
        sandbox.run_ok(&build_run_args(directory, &format!("--shard {shard} {flags}")));
    }
}

fn merge_and_read(sandbox: &TestSandbox, args: &[&str]) -> LoadedDataset {
    sandbox.run_ok(&[&["merge"], args].concat());
    assert_no_mismatch(sandbox, args[0]);
    LoadedDataset::read(sandbox, args[0])
}

#[test]
fn second_round_survives_either_copy_order() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    run_separate_shards(&sandbox, "--heaps 300");
    ["a", "b"].iter().for_each(|source| copy_onto(&sandbox, source, "first"));
    sandbox.run_ok(&["merge", "first"]);
    ["a", "b"].iter().for_each(|destination| copy_onto(&sandbox, "first", destination));
    run_separate_shards(&sandbox, "");
    let expected = LoadedDataset::run_and_read(&sandbox, "clean", "");
    for (destination, sources) in [("ab", ["a", "b"]), ("ba", ["b", "a"])] {
        sources.iter().for_each(|source| copy_onto(&sandbox, source, destination));
        merge_and_read(&sandbox, &[destination]).assert_equal(&expected);
    }
}

#[test]
fn separate_shards_merge_after_range_extensions() {
    let rules = r#""0.16", "0.56", "0.6", "0.45", "0.104", "0.106", "kayles", "0.354""#;
    let sandbox = create_sandbox(&format!("store_heaps = 1000\n{}", format_family(rules)));
    for max_heap in [500, 40_000, 70_000] {
        run_separate_shards(&sandbox, &format!("--heaps {max_heap}"));
    }
    let expected = LoadedDataset::run_and_read(&sandbox, "clean", "--heaps 70000");
    ["a", "b"].iter().for_each(|source| copy_onto(&sandbox, source, "copied"));
    merge_and_read(&sandbox, &["copied"]).assert_equal(&expected);
    merge_and_read(&sandbox, &["new", "b", "a"]).assert_equal(&expected);
    merge_and_read(&sandbox, &["a", "b"]).assert_equal(&expected);
}

#[test]
fn separate_shards_merge_after_shard_count_change() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("a", "--shard 0/3 --heaps 500"));
    sandbox.run_ok(&build_run_args("b", "--shard 0/1 --heaps 900"));
    run_separate_shards(&sandbox, "");
    copy_onto(&sandbox, "a", "b");
    merge_and_read(&sandbox, &["b"])
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
}

#[test]
fn older_copy_is_detected_and_merged() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("older", "--heaps 200"));
    let expected = LoadedDataset::run_and_read(&sandbox, "out", "");
    copy_onto(&sandbox, "older", "out");
    assert!(!Dataset::open(&sandbox.path("out")).unwrap().manifest.complete);
    merge_and_read(&sandbox, &["out"]).assert_equal(&expected);
    assert_eq!(RunRow::read_table(&sandbox.path("out")).unwrap().len(), 2);
}

#[test]
fn stale_table_is_detected_and_regenerated() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("older", "--heaps 200"));
    let expected = LoadedDataset::run_and_read(&sandbox, "out", "");
    fs::copy(sandbox.path("older/periods.parquet"), sandbox.path("out/periods.parquet")).unwrap();
    let manifest = Manifest::read_from_directory(&sandbox.path("out")).unwrap();
    assert_eq!(manifest.list_stale_tables(&sandbox.path("out")).unwrap(), [PeriodRow::FILE]);
    merge_and_read(&sandbox, &["out"]).assert_equal(&expected);
}

/// Returns whether a temporary file exists in `directory`, or in a staging directory below it.
fn is_writing_file(directory: &Path, counts_own_files: bool) -> bool {
    // The run removes directories while they are listed.
    directory.read_dir().into_iter().flatten().flatten().any(|entry| {
        let is_temporary = entry.file_name().to_string_lossy().starts_with(TEMP_FILE_PREFIX);
        match entry.path().is_dir() {
            true => is_writing_file(&entry.path(), is_temporary),
            false => counts_own_files && is_temporary,
        }
    })
}

/// Starts runs with `flags` until one is suspended during its final save, and returns that run.
#[cfg(unix)]
fn suspend_during_save(sandbox: &TestSandbox, flags: &str) -> BackgroundRun {
    let is_saving = || is_writing_file(&sandbox.path("out"), true);
    for _ in 0..100 {
        let mut run = BackgroundRun::spawn(sandbox, &build_run_args("out", flags));
        run.send_signal("-TERM");
        while run.0.try_wait().unwrap().is_none() {
            if is_saving() {
                run.send_signal("-STOP");
                if is_saving() {
                    return run;
                }
                run.send_signal("-CONT");
            }
        }
    }
    panic!("no run was suspended during a save");
}

#[cfg(unix)]
#[test]
fn resumed_run_without_lease_changes_nothing() {
    let sandbox = create_sandbox(&format!("store_heaps = 9\n{}", format_family("'0.xxx'")));
    sandbox.run_ok(&build_run_args("out", "--heaps 300"));
    let mut suspended = suspend_during_save(&sandbox, "--only 0.06 --heaps 1e9");
    // A run on another host removes the lease after its timeout.
    fs::remove_dir_all(sandbox.path("out/state/leases")).unwrap();
    sandbox.run_ok(&build_run_args("out", "--only 0.16 --heaps 1e6"));
    let expected = read_all_files(&sandbox.path("out"));
    let status = suspended.signal_and_wait("-CONT");
    assert!(read_all_files(&sandbox.path("out")) == expected, "the resumed run changed a file");
    assert_eq!(status.code(), Some(1));
}

#[test]
fn selection_after_kill_gives_rows_to_stored_values() {
    let config = |rules| format!("heaps = 300\n{}", format_family(rules));
    let sandbox = create_sandbox(&config("'0.6', '0.45', '0.77'"));
    sandbox.run_ok(&build_run_args("out", ""));
    sandbox.write_file("sweep.toml", config("'0.6', '0.45', '0.77', '0.16', '0.123 misere'"));
    copy_onto(&sandbox, "out", "killed");
    sandbox.run_ok(&build_run_args("killed", "--heaps 2000"));
    // A run that is killed after committing its values leaves no other file.
    copy_onto(&sandbox, "killed/values", "out/values");
    let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--only 0.77");
    assert_no_mismatch(&sandbox, "out");
    assert_eq!(dataset.find_row("0.45").period, Some(20));
    assert_eq!(["0.6", "0.16"].map(|label| dataset.find_row(label).computed_to), [2000; 2]);
}

#[test]
fn rerun_restores_prefix_hashes() {
    let sandbox = create_sandbox(&format!("store_heaps = 99\n{}", format_family("'0.6', '0.77'")));
    let read_hashes = || PrefixRow::read_table(&sandbox.path("out")).unwrap().remove(0).hashes;
    sandbox.run_ok(&build_run_args("out", "--heaps 1e6"));
    let expected = read_hashes();
    // An unscheduled game has only the hashes that its stored values determine.
    for (flags, hash_count) in [("--only 0.77 --heaps 99", 7), ("--heaps 1e6", expected.len())] {
        fs::remove_dir_all(sandbox.path("out/state")).unwrap();
        fs::remove_file(sandbox.path("out/prefixes.parquet")).unwrap();
        sandbox.run_ok(&build_run_args("out", flags));
        assert_eq!(read_hashes(), expected[..hash_count]);
    }
}

#[test]
fn merge_reports_contribution_of_each_dataset() {
    let config = |rules| format!("heaps = 300\n{}", format_family(rules));
    let sandbox = create_sandbox(&config("'0.6', '0.45', '0.77'"));
    sandbox.run_ok(&build_run_args("out", ""));
    sandbox.write_file("other.toml", config("'0.6', '0.45', 'lasker'"));
    sandbox.run_ok(&["run", "other.toml", "--out", "other", "--heaps", "2000"]);
    let check = |game: &str| CheckRow {
        game: game.into(),
        checker: CheckRow::LEAN.into(),
        checker_version: "1".into(),
        preperiod: 498,
        period: 20,
        saltus: 0,
        checked_at: "2026-01-01T00:00:00Z".into(),
    };
    CheckRow::append_rows(&sandbox.path("other"), [check("0.45"), check("4.[3]")]).unwrap();
    let source_files = read_all_files(&sandbox.path("other"));

    let stdout = sandbox.run_ok(&["merge", "out", "other"]);
    let expected = "From other: 2 games (1 new proof, 1 deeper result), 0 checkpoints and 3400 \
                    values. Skipped 1 game that the config lacks.\n";
    assert!(stdout.starts_with(expected), "{stdout}");
    let stdout = sandbox.run_ok(&["merge", "out", "other", "out"]);
    assert!(stdout.starts_with("From other: 2 games (0 new proofs, 0 deeper results)"), "{stdout}");
    assert_no_mismatch(&sandbox, "out");
    assert_eq!(LoadedDataset::read(&sandbox, "out").find_row("0.6").computed_to, 2000);
    assert_eq!(CheckRow::read_table(&sandbox.path("out")).unwrap(), [check("0.45")]);
    assert_eq!(RunRow::read_table(&sandbox.path("out")).unwrap().len(), 2);
    assert!(read_all_files(&sandbox.path("other")) == source_files);
    assert!(sandbox.run_rejected(&["merge", "out", "nowhere"]).contains("nowhere"));
}

#[test]
fn class_tables_match_values_and_survive_without_state() {
    let config = |rules| format!("heaps = 30_000\n{}", format_family(rules));
    let sandbox = create_sandbox(&config("'0.07', '0.137', '0.4', '0.6', '0.37', 'lasker'"));
    let expected = LoadedDataset::run_and_read(&sandbox, "out", "");
    let to_pair = |game: &str, heap, value| (game.to_owned(), heap, value);
    let list_stored = |game, heaps: Vec<u64>| -> Vec<_> {
        heaps
            .into_iter()
            .map(|heap| to_pair(game, heap, expected.values[game][heap as usize]))
            .collect()
    };
    let cycles =
        expected.cycles.iter().map(|CycleRow { game, heap, value }| to_pair(game, *heap, *value));
    let lasker = &expected.find_row("lasker").game;
    assert_eq!(
        Vec::from_iter(cycles),
        [list_stored("0.4", (54..88).collect()), list_stored(lasker, (1..5).collect())].concat()
    );
    let officers: Vec<&RareHeapRow> =
        expected.rare_heaps.iter().filter(|row| row.game == "0.6").collect();
    let row = expected.find_row("0.6");
    assert_eq!(
        (Some(officers.len() as u64), Some(officers.last().unwrap().heap)),
        (row.rare_count, row.last_rare)
    );
    assert!(officers.iter().all(|row| expected.values["0.6"][row.heap as usize] == row.value));

    // A merge computes nothing, so the rows can only come from the source's tables.
    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    merge_and_read(&sandbox, &["merged", "out"]).assert_equal(&expected);
    sandbox.write_file("sweep.toml", config("'0.137', '0.37', 'kayles'"));
    let subset = LoadedDataset::run_and_read(&sandbox, "clean", "");
    let imported = LoadedDataset::run_and_read(&sandbox, "imported", "--from out --only kayles");
    assert_eq!(imported.cycles, subset.cycles);
    assert!(imported.rare_heaps == subset.rare_heaps);
}

#[test]
fn rejected_run_suggests_working_import_command() {
    let config = |rules| format!("heaps = 2000\n{}", format_family(rules));
    let sandbox = create_sandbox(&config("'0.6', '0.45'"));
    sandbox.run_ok(&build_run_args("my data", ""));
    for (rules, flags) in [("'0.45'", ""), ("'0.6', '0.45'", "--heaps 100")] {
        sandbox.write_file("sweep.toml", config(rules));
        let message = sandbox.run_rejected(&build_run_args("my data", flags));
        let command = shlex::split(message.lines().last().unwrap()).unwrap();
        let args: Vec<_> = command.iter().skip(1).map(String::as_str).collect();
        let stderr = sandbox.run_with_exit_code(0, &args).1;
        assert!(stderr.contains("From my data: ") && stderr.contains("(1 new proof"), "{stderr}");
    }
}

#[cfg(unix)]
#[test]
fn unreadable_state_is_an_error() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("intact", "--heaps 100"));
    for name in ["manifest.json", "periods.parquet", "state/whole"] {
        let directory = name.replace('/', "-") + "-loop";
        copy_onto(&sandbox, "intact", &directory);
        // A symbolic link to itself fails with ELOOP, even for the superuser.
        let path = sandbox.path(&directory).join(name);
        if path.exists() {
            fs::rename(&path, sandbox.path(&format!("{directory}.moved"))).unwrap();
        }
        std::os::unix::fs::symlink(&path, &path).unwrap();
        let message = sandbox.run_with_exit_code(1, &["merge", &directory]).1;
        assert!(message.contains("cannot read") && message.contains(name), "{message}");
    }
}
