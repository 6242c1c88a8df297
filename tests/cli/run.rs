//! Tests of `nimsweep run`: output files, printed summary, resource limits and validation.

use nimsweep::dataset::{Manifest, PeriodRow, RunRow, StoppedBy, TableRow, values};
use nimsweep::definition;
use nimsweep::game::Status;

use crate::common::TestSandbox;
use crate::dataset::{
    BackgroundRun, LoadedDataset, MIXED_CONFIG, build_run_args, create_sandbox, format_family,
    read_all_files, wait_until,
};

#[test]
fn default_survey_matches_known_results() {
    let sandbox = TestSandbox::new();
    let output = sandbox.run_ok(&["run"]);
    let expected = "free-split: 13 settled, 4 unsettled, 43 both, 4 neither (to heap 2000)\n  \
                    settled: 04 06 14 16 36 37 56 60 61 62 63 74 76\n  unsettled: 44 45 46 47\n";
    assert!(output.contains(expected), "{output}");
    let grid_row = output.lines().find(|line| line.starts_with("4x")).unwrap();
    let cells: Vec<_> = grid_row.split_whitespace().collect();
    assert_eq!(cells.join(" "), "4x 34 34 34 34 *24 *20 *24 *20 4x 12 12 12 12 *. *. *. *.");

    let dataset = LoadedDataset::read(&sandbox, "data/split-survey-2000");
    assert!(dataset.periods.iter().all(|row| row.status != Status::Observed));
    let row = dataset.find_row("4.40");
    assert_eq!((&*row.game, row.digits.as_deref()), ("4.4", Some("40")));
    assert_eq!((row.preperiod, row.period, row.stopped_by), (Some(72), Some(12), StoppedBy::Proof));
    let settled = dataset.comparisons.iter().filter(|row| row.outcome == "settled");
    assert_eq!(settled.count(), 13);
    for row in dataset.periods.iter().filter(|row| row.family == "split-sets") {
        let matches_lasker = row.set.as_ref().unwrap()[0] <= 2;
        assert_eq!(row.first_difference, (!matches_lasker).then_some(3), "{}", row.label);
    }
}

#[test]
fn capped_lasker_games_match_closed_form() {
    let config = format_family("\"4.0 take=1..$k\"") + "k = \"1..64\"\nreference = \"lasker\"";
    let dataset = LoadedDataset::run_and_read(&create_sandbox(&config), "out", "--heaps 2000");
    assert_eq!(dataset.periods.len(), 64);
    for row in &dataset.periods {
        let k = row.k.unwrap();
        assert_eq!((row.status, row.period), (Status::Proved, Some((k + 1).next_multiple_of(2))));
        assert_eq!(row.preperiod, Some(if k % 2 == 0 { 1 } else { k + 1 }), "k = {k}");
        assert_eq!(row.first_difference, Some(k.next_multiple_of(2) + 1), "k = {k}");
        assert_eq!(row.max_value, Some(k + 1), "k = {k}");
    }
}

#[test]
fn values_counts_and_first_differences_match_definition() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--heaps 700");
    let compute_expected = |game: &str| -> Vec<u64> {
        definition::values(&game.parse().unwrap(), 700).into_iter().map(Into::into).collect()
    };
    let index = values::ValueIndex::open(&sandbox.path("out")).unwrap();
    for row in &dataset.periods {
        let expected = compute_expected(&row.game);
        assert_eq!(dataset.values[&row.game], expected, "{}", row.game);
        assert_eq!(index.read_values(&row.game, 650..800).unwrap(), expected[650..]);
        let reference = [("no-split", "0.6"), ("capped", "lasker")].into_iter().find_map(
            |(family, reference)| (row.family == family).then(|| compute_expected(reference)),
        );
        let difference = reference.and_then(|other| (0..701).find(|&n| other[n] != expected[n]));
        assert_eq!(row.first_difference, difference.map(|heap| heap as u64), "{}", row.game);

        let mut heaps = 0;
        for count in dataset.counts.iter().filter(|count| count.game == row.game) {
            let with_value = |&heap: &u64| expected[heap as usize] == count.value;
            let matching_heaps: Vec<_> = (0..=row.computed_to).filter(with_value).collect();
            assert_eq!(
                (matching_heaps[0], matching_heaps[matching_heaps.len() - 1]),
                (count.first_heap, count.last_heap)
            );
            assert_eq!(matching_heaps.len() as u64, count.count);
            heaps += count.count;
        }
        assert_eq!(heaps, row.computed_to + 1);
    }
}

#[test]
fn finds_first_difference_after_range_extension() {
    let config = format_family(r#""0.161", "0.362", "0.36", "kayles""#) + "reference = \"0.36\"";
    let sandbox = create_sandbox(&config);
    assert_eq!(
        LoadedDataset::run_and_read(&sandbox, "out", "--heaps 518")
            .find_row("0.161")
            .first_difference,
        None
    );
    let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--heaps 2000");
    assert_eq!(dataset.find_row("0.161").first_difference, Some(519));
    assert_eq!(dataset.find_row("0.36").first_difference, None);
    assert_eq!(dataset.find_row("kayles").first_difference, Some(2));
}

#[test]
fn equivalent_game_row_matches_isolated_run() {
    let codes = format_family(r#""0.6x", "4.4x", "0.37", "0.77", "0.07", "0.4", "0.137""#);
    let combined = LoadedDataset::run_and_read(&create_sandbox(&codes), "out", "--heaps 2500");
    for label in ["0.63", "0.37", "4.42", "0.77", "4.47", "0.137", "0.4"] {
        let isolated = LoadedDataset::run_and_read(
            &create_sandbox(&format_family(&format!("{label:?}"))),
            "out",
            "--heaps 2500",
        );
        let digits = combined.find_row(label).digits.clone();
        let expected = PeriodRow { digits, ..isolated.find_row(label).clone() };
        assert_eq!(*combined.find_row(label), expected);
        assert_eq!(combined.values[label], isolated.values[label]);
    }
}

#[test]
fn equivalence_class_is_computed_once() {
    let sandbox = create_sandbox(&format!(
        "store_heaps = 9\n{}x = '0..3'",
        format_family(r#""0.6x", "0.37""#)
    ));
    let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--heaps 3000");
    assert!(dataset.equivalences.iter().all(|row| row.same_as == "0.6" && row.evidence == "rules"));
    let heap_count = RunRow::read_table(&sandbox.path("out")).unwrap()[0].heaps_computed;
    assert!((3000..3010).contains(&heap_count), "computed {heap_count} heaps");
    assert_eq!(sandbox.run_ok(&["status", "out"]).matches("  open  ").count(), 1);
}

#[test]
fn time_limited_run_completes_without_starvation() {
    let sandbox = create_sandbox(&format_family(r#""0.F6", "0.76", "0.06", "0.6", "0.45""#));
    let dataset = LoadedDataset::run_and_read(&sandbox, "out", "--time-limit 2s --threads 1");
    // Half a second is divided equally, so each of the four open games should get about 0.125 s.
    let rows = PeriodRow::read_table(&sandbox.path("out")).unwrap();
    assert!(rows[..4].iter().all(|row| row.seconds > 0.03), "{rows:?}");
    assert_eq!(dataset.find_row("0.45").stopped_by, StoppedBy::Proof);
    for label in ["0.F6", "0.76", "0.06", "0.6"] {
        let row = dataset.find_row(label);
        assert_eq!(row.stopped_by, StoppedBy::Time);
        assert!(row.computed_to > 500, "{label}");
        assert_eq!(row.stored_to, row.computed_to.min(100_000));
    }
}

#[test]
fn short_time_limit_writes_row_for_every_game() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    // This limit has always expired before the first game starts.
    let partial_dataset = LoadedDataset::run_and_read(&sandbox, "out", "--time-limit 1ns");
    assert_eq!(partial_dataset.periods.len(), 38);
    assert!(partial_dataset.periods.iter().any(|row| row.stopped_by == StoppedBy::Time));
    LoadedDataset::run_and_read(&sandbox, "out", "")
        .assert_equal(&LoadedDataset::run_and_read(&sandbox, "clean", ""));
}

#[test]
fn memory_limit_stops_one_game_until_raised() {
    let rules = format_family(r#""0.0 take=fibonacci", "kayles""#);
    let sandbox = create_sandbox(&format!("heaps = 1e7\nstore_heaps = 100\n{rules}"));
    let small = LoadedDataset::run_and_read(&sandbox, "out", "--memory-limit 32MiB");
    let stopped = small.find_row("0.0 take=fibonacci");
    assert_eq!(
        (stopped.stopped_by, small.find_row("kayles").stopped_by),
        (StoppedBy::Memory, StoppedBy::Proof)
    );
    assert!(sandbox.run_ok(&["status", "out"]).contains("at the memory limit"));
    let large = LoadedDataset::run_and_read(&sandbox, "out", "--memory-limit 1GiB");
    assert_eq!(large.periods[0].computed_to, 10_000_000);
    // The checkpoint now exceeds the memory limit, so the game's existing results must be kept.
    let unchanged_row =
        LoadedDataset::run_and_read(&sandbox, "out", "--memory-limit 32MiB --heaps 2e7")
            .periods
            .remove(0);
    assert_eq!(
        (unchanged_row.stopped_by, unchanged_row.digest),
        (StoppedBy::Memory, large.periods[0].digest.clone())
    );
}

#[test]
fn dry_run_prints_plan_without_writing() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    let output = sandbox.run_ok(&build_run_args("out", "--dry-run"));
    assert!(output.contains("family capped: 6 games\n  4.0 take=1..1\n"), "{output}");
    assert!(output.contains("  0.35\n  ...\n  0.64\n"), "{output}");
    assert!(output.contains(" to heap 3000 into out"), "{output}");
    assert!(!sandbox.path("out").exists());
    sandbox.run_ok(&build_run_args("out", ""));
    let before = read_all_files(&sandbox.path("out"));
    assert!(sandbox.run_ok(&build_run_args("out", "--dry-run")).contains("up to 0 new rows"));
    assert!(read_all_files(&sandbox.path("out")) == before);
}

#[test]
fn dry_run_estimates_each_family_or_cannot_tell() {
    let sandbox = create_sandbox(
        "heaps = 1e9\nfamily = [{ name = 'proved', rules = '0.77' }, { name = 'dense', rules = '0.F6' }]",
    );
    let output = sandbox.run_ok(&build_run_args("out", "--dry-run"));
    let find_row = |name| output.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(find_row("proved").contains(" seconds ") && find_row("proved").contains(" MiB "));
    assert!(find_row("dense").ends_with("cannot tell") && output.contains(" years"), "{output}");
}

#[test]
fn dry_run_memory_of_sparse_game_stops_growing() {
    let sandbox = create_sandbox("store_heaps = 9\nfamily = [{ name = 'sparse', rules = '0.36' }]");
    let output = sandbox.run_ok(&build_run_args("out", "--dry-run --heaps 1e12"));
    assert!(output.contains(" MiB of memory and "), "{output}");
}

#[test]
fn rejects_values_exceeding_free_disk_space() {
    let sandbox = create_sandbox(&format!(
        "heaps = 1e15\nstore_heaps = \"all\"\n{}",
        format_family("\"0.xx\"")
    ));
    for flags in ["", "--dry-run"] {
        assert!(sandbox.run_rejected(&build_run_args("out", flags)).contains("store_heaps"));
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn rejects_output_directory_with_unrelated_files() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    for (output_directory, file) in
        [("a", "a/notes.txt"), ("b", "b/state/mine"), ("c", "c/periods.parquet")]
    {
        sandbox.write_file(file, "mine");
        assert!(sandbox.run_rejected(&build_run_args(output_directory, "")).contains("--out"));
        assert_eq!(read_all_files(&sandbox.path(output_directory)).len(), 1);
    }
    assert!(sandbox.run_rejected(&build_run_args("sweep.toml", "")).contains("is a file"));
    // OS metadata files, and user files added to an existing dataset, do not block a run.
    sandbox.write_file("d/.DS_Store", "");
    sandbox.run_ok(&build_run_args("d", "--heaps 100"));
    sandbox.write_file("d/notes.txt", "mine");
    sandbox.run_ok(&build_run_args("d", "--heaps 200"));
}

#[test]
fn rejects_config_smaller_than_existing_dataset() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("out", ""));
    let dataset = || {
        let mut contents = read_all_files(&sandbox.path("out"));
        contents.retain(|path, _| !path.ends_with("lock"));
        contents
    };
    let before = dataset();
    for (original, reduced) in [("= 3000", "= 2999"), ("30_000", "100"), ("1..3", "1..2")] {
        sandbox.write_file("sweep.toml", MIXED_CONFIG.replace(original, reduced));
        let message = sandbox.run_rejected(&build_run_args("out", ""));
        assert!(message.contains("already contains") && message.contains("--out"), "{message}");
        assert!(dataset() == before);
    }
}

#[test]
fn rejects_dataset_with_newer_format_version() {
    let sandbox = create_sandbox(MIXED_CONFIG);
    sandbox.run_ok(&build_run_args("out", "--heaps 100"));
    sandbox.write_file("out/manifest.json", r#"{"format_version": 99}"#);
    assert!(sandbox.run_with_exit_code(1, &build_run_args("out", "")).1.contains("newer"));
}

#[test]
fn running_sweep_locks_directory_and_reports_status() {
    let sandbox = create_sandbox(&format_family(r#""0.06", "kayles""#));
    let running =
        BackgroundRun::spawn(&sandbox, &build_run_args("out", "--time-limit 5m --threads 1"));
    for flags in ["--time-limit 5m", "--time-limit 5m --shard 0/2"] {
        assert!(
            sandbox.run_with_exit_code(1, &build_run_args("out", flags)).1.contains("another run")
        );
    }
    assert!(!Manifest::read_from_directory(&sandbox.path("out")).unwrap().complete);
    let status = || sandbox.run_ok(&["status", "out"]);
    wait_until("the first save", || status().contains("2 games: 1 proved, 0 observed, 1 open"));
    let output = status();
    assert!(output.starts_with("out: running"), "{output}");
    assert!(output.contains("pre-period 71, period 12") && output.contains("\n0.06 "), "{output}");
    drop(running);
    assert!(status().starts_with("out: stopped before its end"));
    assert!(sandbox.run_rejected(&["status", "nowhere"]).contains("nowhere"));
}
