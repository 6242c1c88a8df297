//! Tests of the settings that a run takes from flags, its config and earlier runs, and of the run
//! history.

use nimsweep::dataset::{RunRow, TableRow};

use crate::dataset::{BackgroundRun, build_run_args, create_sandbox, format_family};

#[test]
fn time_limit_flag_applies_to_one_run() {
    let sandbox =
        create_sandbox(&format!("heaps = 50\ntime_limit = '8h'\n{}", format_family("'0.6'")));
    let (_, log) = sandbox.run_with_exit_code(0, &build_run_args("out", "--time-limit 2m"));
    assert!(log.contains("time limit 2m (flag)") && log.contains("heaps 50 (config)"), "{log}");
    let (_, log) = sandbox.run_with_exit_code(0, &["run", "out"]);
    assert!(log.contains("time limit 8h (config)"), "{log}");
}

#[test]
fn interrupted_run_passes_on_its_flags() {
    let sandbox = create_sandbox(&format!("heaps = 50\n{}", format_family("'0.06', '0.6'")));
    sandbox.run_ok(&build_run_args("out", ""));
    let flags = "--only 0.06 --heaps 1e9 --time-limit 5m --threads 1";
    BackgroundRun::spawn(&sandbox, &build_run_args("out", flags)).signal_and_wait("-TERM");
    let plan = sandbox.run_ok(&["run", "out", "--dry-run"]);
    for expected in [
        "Would run 1 game (of 2 in the config) to heap 1000000000",
        "time limit 5m (interrupted run)",
        "only 0.06 (interrupted run)",
    ] {
        assert!(plan.contains(expected), "{plan}");
    }
    let (_, log) = sandbox.run_with_exit_code(0, &["run", "out", "--heaps", "60"]);
    assert!(log.contains("Running 2 games to heap 60 into"), "{log}");
}

#[test]
fn counts_name_their_scope() {
    let config = |paused| {
        format!(
            "heaps = 500\nfamily = [{{ name = 'a', rules = ['0.77', '0.07'] }}, \
             {{ name = 'b', rules = '0.6', paused = {paused} }}]"
        )
    };
    let sandbox = create_sandbox(&config(false));
    sandbox.run_ok(&build_run_args("out", ""));
    sandbox.write_file("sweep.toml", config(true));
    let (summary, log) = sandbox.run_with_exit_code(0, &build_run_args("out", "--heaps 600"));
    assert!(log.contains("Running 2 games (of 3 in the config)"), "{log}");
    assert!(log.contains("2 already proved, 2 of them with values to store or compare"), "{log}");
    assert!(summary.contains("Progress in this run (2 games)"), "{summary}");
    assert!(summary.contains("3 games: 2 proved, 0 observed, 1 open"), "{summary}");
}

#[test]
fn history_records_each_run() {
    let sandbox = create_sandbox(&format_family("'0.77', '0.156', '0.6'"));
    sandbox.run_ok(&build_run_args("out", "--heaps 500"));
    sandbox.run_ok(&build_run_args("out", "--heaps 9000 --only 0.156"));
    let status = sandbox.run_ok(&["status", "out"]);
    assert!(status.contains("1 new proof, and new values for 1 game"), "{status}");
    drop(BackgroundRun::spawn(&sandbox, &build_run_args("out", "--heaps 1e15 --threads 1")));
    let runs = RunRow::read_table(&sandbox.path("out")).unwrap();
    let summarize_run = |run: &RunRow| (run.flags.clone(), run.new_proofs, run.deepened_games);
    assert_eq!(
        Vec::from_iter(runs[..2].iter().map(summarize_run)),
        [("--heaps 500".into(), 1, 3), ("--heaps 9000 --only 0.156".into(), 1, 1)]
    );
    assert!((7000..=8500).contains(&runs[1].heaps_computed), "{runs:?}");
    assert_eq!([&runs[1].outcome, &runs[2].outcome], ["done", "unfinished"]);
}

#[test]
fn rejects_parameters_that_differ_only_in_case() {
    let sandbox = create_sandbox(
        "heaps = 50\nfamily = [{ name = 'f', rules = 'take=$a', params = { a = '1..2' } }, \
         { name = 'g', rules = 'take=$A', params = { A = '3..4' } }]",
    );
    let message = sandbox.run_rejected(&build_run_args("out", ""));
    assert!(message.contains("`a`") && message.contains("`A`"), "{message}");
}
