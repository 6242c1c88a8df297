//! Tests of game selection: `--only`, per-family ranges, `paused`, `--from` and `status`
//! suggestions.

use std::fs;

use nimsweep::dataset::{CheckRow, PeriodRow, TableRow};

use crate::common::TestSandbox;
use crate::dataset::{
    LoadedDataset, MIXED_CONFIG, build_run_args, copy_directory, create_sandbox, format_family,
    read_all_files,
};

fn read_period_rows(sandbox: &TestSandbox, output_directory: &str) -> Vec<PeriodRow> {
    PeriodRow::read_table(&sandbox.path(output_directory)).unwrap()
}

#[test]
fn only_flag_extends_game_and_proof_persists() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let (before, rows_with_timings) =
        (LoadedDataset::run_and_read(&sandbox, "out", ""), read_period_rows(&sandbox, "out"));
    let extended = LoadedDataset::run_and_read(&sandbox, "out", "--only .56 --heaps 1e6");
    assert_eq!(
        (extended.find_row("0.56").period, extended.find_row("0.56").stored_to),
        (Some(144), 30_000)
    );
    let unselected_rows =
        |rows: Vec<PeriodRow>| Vec::from_iter(rows.into_iter().filter(|row| row.game != "0.56"));
    assert_eq!(
        unselected_rows(read_period_rows(&sandbox, "out")),
        unselected_rows(rows_with_timings)
    );
    assert_eq!(extended.comparisons, before.comparisons);

    let proved = read_period_rows(&sandbox, "out");
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&extended);
    assert_eq!(read_period_rows(&sandbox, "out"), proved);
    sandbox.run_ok(&["verify", "out"]);
    assert!(sandbox.run_rejected(&build_run_args("out", "--only 0.7")).contains("no family"));
    assert!(
        sandbox
            .run_rejected(&build_run_args("out", "--only-family spilt"))
            .contains("no-split, split, capped")
    );
}

#[test]
fn only_flag_preserves_output_directory_and_range() {
    let sandbox = TestSandbox::new();
    sandbox.run_ok(&["run"]);
    let stdout = sandbox.run_ok(&["run", "--only", "0.16", "--heaps", "1e6"]);
    assert!(stdout.contains("13 settled, 4 unsettled") && stdout.contains("split-survey-2000"));
    sandbox.run_ok(&["run", "--heaps", "3000", "--out", "out"]);
    sandbox.run_ok(&["run", "--out", "out", "--only-family", "split", "--heaps", "4000"]);
    assert!(sandbox.run_ok(&["run", "out"]).contains("(to heap 3000)"));
}

#[test]
fn respects_family_range_and_paused_setting() {
    let config = |a: &str, b: &str| {
        format!(
            "heaps = 500\nfamily = [{{ name = 'a', rules = '0.6'{a} }}, {{ name = 'b', rules = '0.14'{b} }}]"
        )
    };
    let sandbox = create_sandbox(&config(", heaps = 900", ", paused = true"));
    let run_and_read_ranges = |config: String, flags| {
        sandbox.write_file("sweep.toml", config);
        let rows = LoadedDataset::run_and_read(&sandbox, "out", flags).periods;
        sandbox.run_ok(&["verify", "out"]);
        Vec::from_iter(rows.iter().map(|row| row.computed_to))
    };
    assert_eq!(run_and_read_ranges(config(", heaps = 900", ", paused = true"), ""), [900]);
    assert_eq!(run_and_read_ranges(config("", ""), ""), [900, 500]);
    assert_eq!(run_and_read_ranges(config("", ", paused = true"), "--heaps 2000"), [2000, 500]);
    assert_eq!(
        run_and_read_ranges(config("", ", paused = true"), "--only-family b --heaps 700"),
        [2000, 700]
    );
}

#[test]
fn unscheduled_game_has_unknown_comparison_outcome() {
    let sandbox = create_sandbox(
        "heaps = 500\ncompare = [{ name = 'c', base = 'a', other = 'b' }]\n\
         family = [{ name = 'a', rules = '0.77' }, { name = 'b', rules = '4.77', paused = true }]",
    );
    assert!(
        sandbox.run_ok(&build_run_args("out", "")).contains("0 neither, 1 unknown (to heap 500)")
    );
    sandbox.run_ok(&["verify", "out"]);
}

#[test]
fn time_share_selects_priority_or_equal_scheduling() {
    let measure_time_ratio = |time_share_setting: &str| {
        let sandbox = create_sandbox(&format!(
            "{time_share_setting}store_heaps = 9\n{}",
            format_family("'0.106', '0.06'")
        ));
        sandbox.run_ok(&build_run_args("out", "--time-limit 3s --threads 1"));
        let rows = read_period_rows(&sandbox, "out");
        rows[0].seconds / rows[1].seconds
    };
    assert!(measure_time_ratio("") > 2.5);
    assert!((0.4..2.5).contains(&measure_time_ratio("time_share = 'equal'\n")));
}

#[test]
fn imported_proof_does_not_raise_priority_of_its_class() {
    // `0.10601` is in the class of `0.106`, whose published proof is out of this run's reach.
    let family = format_family("'0.106', '0.10601', '0.11127'");
    let sandbox = create_sandbox(&format!("store_heaps = 9\n{family}"));
    let shipped = concat!(env!("CARGO_MANIFEST_DIR"), "/data/four-digits");
    let mut arguments = build_run_args("out", "--time-limit 4s --threads 1");
    arguments.extend(["--from", shipped]);
    sandbox.run_ok(&arguments);
    let rows = read_period_rows(&sandbox, "out");
    assert_eq!(rows[0].period, Some(328_226_140_474));
    assert!(rows[2].seconds > rows[1].seconds, "{rows:?}");
}

#[test]
fn importing_two_datasets_matches_single_run() {
    let config = |rules: &str| {
        format!("heaps = 5e5\nstore_heaps = 2e4\n{}reference = '0.16'", format_family(rules))
    };
    let sandbox = create_sandbox(&config("'0.16', '0.6', 'kayles'"));
    sandbox.run_ok(&build_run_args("a", ""));
    sandbox.write_file("sweep.toml", config("'0.6', '0.74', 'lasker', '0.36'"));
    sandbox.run_ok(&build_run_args("b", ""));
    sandbox.write_file("sweep.toml", config("'0.16', '0.6', 'kayles', '0.74', 'lasker', '0.37'"));
    let expected = LoadedDataset::run_and_read(&sandbox, "clean", "");
    LoadedDataset::run_and_read(&sandbox, "joined", "--from a --from b").assert_equal(&expected);
    assert_eq!(
        read_period_rows(&sandbox, "joined")[3].seconds,
        read_period_rows(&sandbox, "b")[1].seconds
    );

    ["a/state", "b/state"]
        .iter()
        .for_each(|state| fs::remove_dir_all(sandbox.path(state)).unwrap());
    LoadedDataset::run_and_read(&sandbox, "stateless", "--from a --from b").assert_equal(&expected);
    for shard in ["0/2", "1/2"] {
        sandbox.run_ok(&build_run_args("shards", &format!("--from a --from b --shard {shard}")));
    }
    sandbox.run_ok(&["merge", "shards"]);
    LoadedDataset::read(&sandbox, "shards").assert_equal(&expected);
}

#[test]
fn resumes_from_tables_without_state_directory() {
    let sandbox = create_sandbox(&format!(
        "{MIXED_CONFIG}[[family]]\nname = 'misere'\nrules = ['0.123 misere', '0.07 misere']\nheaps = 20"
    ));
    sandbox.run_ok(&build_run_args("out", "--heaps 800"));
    let before = read_period_rows(&sandbox, "out");
    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    assert!(sandbox.run_ok(&["status", "out"]).starts_with("out: complete"));
    sandbox.run_ok(&build_run_args("out", "--heaps 800"));
    assert_eq!(read_period_rows(&sandbox, "out"), before);
    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    LoadedDataset::run_and_read(&sandbox, "out", "")
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
}

#[test]
fn rejects_corrupt_or_conflicting_import_source() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    for source in ["a", "b"] {
        sandbox.run_ok(&build_run_args(source, ""));
        fs::remove_dir_all(sandbox.path(source).join("state")).unwrap();
    }
    let mut modified_rows = read_period_rows(&sandbox, "b");
    modified_rows[0].digest = "1".repeat(32);
    PeriodRow::write_table(&sandbox.path("b"), modified_rows).unwrap();
    assert!(
        sandbox
            .run_with_exit_code(1, &build_run_args("out", "--from a --from b"))
            .1
            .contains("contradicts")
    );

    let (path, mut contents) = read_all_files(&sandbox.path("a/values")).pop_first().unwrap();
    contents[300] ^= 1;
    fs::write(path, contents).unwrap();
    assert!(
        sandbox.run_with_exit_code(1, &build_run_args("out", "--from a")).1.contains("checksum")
    );
    assert!(sandbox.run_rejected(&build_run_args("out", "--from nowhere")).contains("nowhere"));
    assert!(!sandbox.path("out").exists());
}

#[test]
fn status_ranks_classes_and_suggests_valid_command() {
    let sandbox =
        create_sandbox(&format_family("'0.06', '0.6x', '0.106', 'kayles', '0.104 split-heap=2..'"));
    sandbox.run_ok(&build_run_args("the night's", "--heaps 30000"));
    let status = sandbox.run_ok(&["status", "the night's"]);
    let listed = status
        .split_once("Open classes")
        .unwrap()
        .1
        .lines()
        .skip(2)
        .take_while(|line| !line.is_empty());
    let listed: Vec<_> = listed.map(|line| line.split("  ").next().unwrap()).collect();
    // The order within these two groups depends on the measured speed.
    let (unpublished, published) = listed.split_at(2);
    assert!(unpublished.iter().all(|game| game.starts_with("0.10")), "{status}");
    assert!(published.len() == 3 && published.contains(&"0.06"), "{status}");

    let arguments = shlex::split(status.lines().last().unwrap()).unwrap();
    let mut arguments: Vec<_> = arguments.iter().map(String::as_str).skip(1).collect();
    arguments.extend(["--heaps", "40000"]);
    sandbox.run_ok(&arguments);
    assert!(arguments.contains(&"--only"), "{status}");
    for row in read_period_rows(&sandbox, "the night's").iter().filter(|row| row.period.is_none()) {
        let is_selected = arguments.contains(&row.label.as_str());
        assert_eq!(row.computed_to, if is_selected { 40_000 } else { 30_000 }, "{status}");
    }
}

#[test]
fn proof_persists_with_corrupt_table_or_stale_state() {
    let sandbox = create_sandbox(&format!("heaps = 2000\n{}", format_family("'0.16', '0.77'")));
    sandbox.run_ok(&build_run_args("out", ""));
    let old_state_directory = sandbox.path("older");
    copy_directory(&sandbox, &sandbox.path("out/state"), "older");
    let proved = LoadedDataset::run_and_read(&sandbox, "out", "--only 0.16 --heaps 1e6");
    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    sandbox.write_file("out/equivalences.parquet", "damaged");
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&proved);
    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    copy_directory(&sandbox, &old_state_directory, "out/state");
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&proved);

    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    sandbox.write_file("out/periods.parquet", "damaged");
    assert!(
        sandbox.run_with_exit_code(1, &build_run_args("out", "")).1.contains("periods.parquet")
    );
    assert_eq!(fs::read(sandbox.path("out/periods.parquet")).unwrap(), b"damaged");
}

#[test]
fn import_does_not_replace_newer_checkpoint() {
    let sandbox = create_sandbox(&format!("store_heaps = 9\n{}", format_family("'0.6'")));
    sandbox.run_ok(&build_run_args("source", "--heaps 5e5"));
    let old_checkpoints = read_all_files(&sandbox.path("source/state/checkpoints"));
    sandbox.run_ok(&build_run_args("source", "--heaps 3e6"));
    let new_checkpoints = read_all_files(&sandbox.path("source/state/checkpoints"));
    new_checkpoints.keys().for_each(|path| fs::remove_file(path).unwrap());
    old_checkpoints.iter().for_each(|(path, contents)| fs::write(path, contents).unwrap());
    sandbox.run_ok(&build_run_args("out", "--heaps 2e6"));
    let existing_checkpoints = read_all_files(&sandbox.path("out/state/checkpoints"));
    assert_eq!(
        LoadedDataset::run_and_read(&sandbox, "out", "--heaps 2e6 --from source").periods[0]
            .computed_to,
        3_000_000
    );
    assert!(
        old_checkpoints.len() == 1
            && read_all_files(&sandbox.path("out/state/checkpoints")) == existing_checkpoints
    );
}

#[test]
fn misere_numbering_matches_row_after_kill_or_import() {
    let sandbox = create_sandbox(&format!("heaps = 12\n{}", format_family("'0.07 misere'")));
    let (short_range, long_range) = (
        LoadedDataset::run_and_read(&sandbox, "out", ""),
        LoadedDataset::run_and_read(&sandbox, "deep", "--heaps 24"),
    );
    // Simulate a run with a larger range that was killed after saving values but before records.
    copy_directory(&sandbox, &sandbox.path("deep/values"), "out/values");
    LoadedDataset::run_and_read(&sandbox, "out", "").assert_equal(&short_range);
    fs::remove_dir_all(sandbox.path("deep/state")).unwrap();
    let imported = LoadedDataset::run_and_read(&sandbox, "out", "--from deep --quotient-bound 20");
    assert_eq!(imported.values["0.07 misere"], long_range.values["0.07 misere"][..13]);
    sandbox.run_ok(&["verify", "out"]);
}

#[test]
fn only_flag_preserves_limits_and_comparisons() {
    let sandbox = create_sandbox(&format!(
        "time_limit = '200ms'\n{}reference = '0.07'",
        format_family("'0.6', '0.77'")
    ));
    sandbox.run_ok(&build_run_args("out", ""));
    sandbox.run_ok(&["run", "out", "--only", "0.6", "--time-limit", "100ms"]);
    assert!(sandbox.run_ok(&["run", "out", "--dry-run"]).contains("for up to 200ms"));

    sandbox.write_file(
        "other.toml",
        format!("heaps = 1e7\ntime_limit = '2s'\n{}", format_family("'0.6'")),
    );
    sandbox.run_ok(&["run", "other.toml", "--out", "other"]);
    let imported = LoadedDataset::run_and_read(&sandbox, "out", "--from other --only 0.77");
    assert_eq!(imported.find_row("0.6").first_difference, Some(3));

    sandbox.write_file("sweep.toml", MIXED_CONFIG);
    assert!(
        sandbox.run_ok(&build_run_args("fresh", "--only 0.33")).contains("0 neither, 16 unknown")
    );
}

#[test]
fn new_thresholds_reclassify_game_beyond_range() {
    let config =
        |heaps| format!("heaps = 100\n{}[observed]\nheaps = {heaps}", format_family("'0.156'"));
    let sandbox = create_sandbox(&config(50_000));
    sandbox.run_ok(&build_run_args("out", ""));
    assert_eq!(
        LoadedDataset::run_and_read(&sandbox, "out", "--only 0.156 --heaps 6000").periods[0].period,
        None
    );
    sandbox.write_file("sweep.toml", config(50));
    assert_eq!(LoadedDataset::run_and_read(&sandbox, "out", "").periods[0].period, Some(349));
}

#[test]
fn status_recommends_only_reachable_new_heaps() {
    let sandbox = create_sandbox(&format_family("'0.6', '0.06', '0.F6'"));
    sandbox.run_ok(&build_run_args("out", "--heaps 3000"));
    let status = sandbox.run_ok(&["status", "out"]);
    assert!(status.contains(" 1.4e14 ") && status.contains("Grossman"), "{status}");
    let command = status.lines().last().unwrap();
    let max_heap = command.split_once("out --only 0.F6 --heaps ").expect(command).1;
    let max_heap: u64 = max_heap.split(' ').next().unwrap().parse().unwrap();
    assert!((4500..1 << 28).contains(&max_heap), "{command}");
}

#[test]
fn status_names_games_as_config_does() {
    let sandbox = create_sandbox(&format_family("'4.0 take=2,4', '0.0 take=squares,2'"));
    sandbox.run_ok(&build_run_args("out", "--heaps 3000"));
    let status = sandbox.run_ok(&["status", "out"]);
    let labels = ["4.0 take=2,4", "0.0 take=squares,2"];
    assert!(labels.iter().all(|label| status.contains(&format!("\n{label}  "))), "{status}");
    // The measured speeds decide which of the two games is recommended.
    assert!(labels.iter().any(|label| status.contains(&format!("--only '{label}'"))), "{status}");
}

#[test]
fn status_does_not_recommend_published_heaps() {
    let sandbox = create_sandbox(&format_family("'0.106'"));
    sandbox.run_ok(&build_run_args("out", "--heaps 3000"));
    let status = sandbox.run_ok(&["status", "out"]);
    assert!(
        status.contains("is 0.106. A published search of that game has covered 7.9e11 heaps"),
        "{status}"
    );
}

#[test]
fn status_reports_recomputation_and_checkers() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/data/four-digits");
    let status = TestSandbox::new().run_ok(&["status", directory]);
    assert!(status.contains("must first be recomputed"), "{status}");

    let sandbox = create_sandbox(&format_family("'0.77'"));
    sandbox.run_ok(&build_run_args("out", "--heaps 500"));
    assert!(sandbox.run_ok(&["status", "out"]).ends_with(" none recorded\n"));
    let check = CheckRow {
        game: "0.77".into(),
        checker: CheckRow::LEAN.into(),
        checker_version: "1".into(),
        preperiod: 71,
        period: 12,
        saltus: 0,
        checked_at: "2027-01-01T00:00:00Z".into(),
    };
    CheckRow::write_table(&sandbox.path("out"), [check]).unwrap();
    assert!(sandbox.run_ok(&["status", "out"]).ends_with(" lean\n"));
}
