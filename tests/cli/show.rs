//! Tests of `nimsweep show`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::TestSandbox;

fn run_show(args: &str) -> String {
    TestSandbox::new().run_ok(&["show"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
}

fn run_show_json(args: &str) -> Value {
    serde_json::from_str(&run_show(&format!("{args} --format json"))).unwrap()
}

#[test]
fn text_output_includes_rule_proof_and_period() {
    let page = run_show("kayles");
    for expected_text in [
        "0.77 (kayles)\nRemove 1 or 2 counters",
        "Status: proved. Pre-period 71, period 12:",
        "Proof: guy-smith.",
        "a single heap of size n is a win for the player to move, for every n >= 1.",
        "Published: pre-period 71, period 12 (",
        "  0 |  0 1 2 3 1 4 3 2 1 4 2 6\n",
        " 71 | [7 4 1 2 8 1 4 7 2 1 8 2]\n",
    ] {
        assert!(page.contains(expected_text), "{expected_text:?} is not in\n{page}");
    }
    assert!(run_show("0.6 --heaps 99").contains("Status: open."));
    assert!(run_show("0.0 --heaps 0").contains("  0 |  0\n"));
}

#[test]
fn text_output_states_single_heap_outcomes() {
    for (rule, expected) in [
        ("0.1", "is a loss for the player to move, for every n >= 2."),
        ("0.1 misere", "is a win for the player to move, for every n >= 2."),
        ("0.07", "positions n and n + 34 have the same winner, for every n >= 36."),
    ] {
        assert!(run_show(rule).contains(expected), "{rule}");
    }
}

#[test]
fn text_output_suggests_import_only_for_recorded_proof() {
    assert!(run_show("0.7707 --heaps 99").contains("pass --from data/four-digits"));
    assert!(!run_show("0.6 --heaps 99").contains("--from"));
}

#[test]
fn json_output_matches_sweep_columns() {
    let sandbox = TestSandbox::new();
    sandbox.write_file("two.toml", "heaps = 3000\n[[family]]\nname = 'f'\nrules = ['0.45', '0.6']");
    sandbox.run_ok(&["run", "two.toml", "--out", "out"]);
    for row in sandbox.read_rows("out/periods.parquet") {
        let shown = run_show_json(&format!("{} --heaps 3000", row["game"].as_str().unwrap()));
        let columns = shown.as_object().unwrap();
        assert!(
            ["digest", "settled_at", "structure"].iter().all(|&name| columns.contains_key(name))
        );
        for (name, value) in columns {
            match (name.as_str(), row[name].as_str()) {
                ("seconds" | "standard_form" | "recorded" | "published" | "published_range", _) => {
                }
                ("certificate", Some(text)) => assert_eq!(*value, text.parse::<Value>().unwrap()),
                _ => assert_eq!(value, &row[name], "{name}"),
            }
        }
    }
}

#[test]
fn listing_extends_beyond_proof_range() {
    assert_eq!(run_show("0.33 --heaps 3 --format csv"), "heap,value\n0,0\n1,1\n2,2\n3,0\n");
    let rows = (0..=20_000).map(|heap| format!("{heap} {}\n", heap % 3));
    assert!(run_show("0.33 --heaps 2e4 --format bfile") == String::from_iter(rows));
}

#[test]
fn windowed_listing_matches_game_digest() {
    let listing = run_show("0.106 --heaps 1e6 --format bfile");
    let value = |line: &str| line.split_once(' ').unwrap().1.parse().unwrap();
    let digest = nimsweep::compute_digest(&Vec::from_iter(listing.lines().map(value)));
    assert_eq!(run_show_json("0.106 --heaps 1e6")["digest"], format!("{digest:032x}"));
}

#[test]
fn at_flag_extrapolates_only_proved_games() {
    assert!(
        run_show("lasker --at 1e18").ends_with("G(1000000000000000000) = 999999999999999999\n")
    );
    assert_eq!(run_show("0.33 --at 2^62 --at 5 --format bfile"), "4611686018427387904 1\n5 2\n");
    let csv = run_show("0.6 --heaps 5000 --format csv");
    let value: u64 = csv.trim_end().rsplit(',').next().unwrap().parse().unwrap();
    assert_eq!(
        run_show_json("0.6 --heaps 5000 --at 5000")["at"],
        json!([{ "heap": 5000, "value": value }])
    );
    let (_, error) = TestSandbox::new().run_with_exit_code(1, &["show", "0.6", "--at", "1e18"]);
    assert!(error.contains("no period is proved by heap"), "{error}");
}

#[test]
fn accepts_unquoted_clauses_and_rejects_invalid_rule() {
    assert_eq!(run_show_json("4.0 take=1..3")["game"], "4.333");
    assert!(TestSandbox::new().run_rejected(&["show", "0.7#"]).contains("invalid rule `0.7#`"));
}

#[test]
fn proves_sparse_game_in_bounded_memory() {
    let game = run_show_json("0.354 --heaps 1e8 --memory-limit 16MiB");
    assert_eq!((&game["preperiod"], &game["period"]), (&json!(10_061_916), &json!(1180)));
    assert_eq!(game["proof"], "guy-smith");
}

#[test]
fn listing_exits_cleanly_on_broken_pipe() {
    let sandbox = TestSandbox::new();
    for rule in ["0.106", "nim"] {
        let mut command =
            sandbox.build_command(&["show", rule, "--heaps", "1e18", "--format", "csv"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap();
        assert_eq!(first.unwrap(), "heap,value");
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn at_flag_parses_lists_and_ranges() {
    assert_eq!(
        run_show("0.33 --at 7,1..=2,1e3 --at 4-5 --format bfile"),
        "7 1\n1 1\n2 2\n1000 1\n4 1\n5 2\n"
    );
    for invalid_heaps in ["1,000,000", "9..3", "0..1e12", "1,,2"] {
        TestSandbox::new().run_rejected(&["show", "0.33", "--at", invalid_heaps]);
    }
}

#[test]
fn default_range_exceeds_largest_move() {
    assert_eq!(run_show_json("0.0 take=1,2002")["period"], 2003);
    assert_eq!(run_show_json("0.0 take=1,2002 --heaps 2000")["status"], "open");
    assert!(run_show_json("0.77 split-heap=1..3000")["computed_to"].as_u64().unwrap() > 3000);
}

#[test]
fn prints_unproved_reason_and_short_rule_form() {
    assert!(run_show("0.45 --heaps 900").contains("Not proved, since the proof needs heap 1037"));
    assert!(run_show("S(2,42)").starts_with("0.0 take=2,42\n"));
}

#[test]
fn default_work_proves_cheap_patterns() {
    for k in 0..60 {
        let game = run_show_json(&format!("S(4,5,10,{})", 43 + 15 * k));
        assert_eq!(game["status"], "proved", "{game}");
    }
    assert_eq!(run_show_json("0.16")["period"], 149_459);
}

#[test]
fn default_range_is_deterministic() {
    let last_heap = run_show_json("0.06 --threads 1")["computed_to"].as_u64().unwrap();
    let page = run_show("0.06 --threads 2");
    assert!(last_heap > 2000 && page.contains(&format!("found up to heap {last_heap}.")), "{page}");
    assert!(page.contains("such as --heaps"), "{page}");
}

#[test]
fn spill_error_exits_with_code_1_and_names_directory() {
    let sandbox = TestSandbox::new();
    let mut command =
        sandbox.build_command(&["show", "0.5242", "--heaps", "4e7", "--memory-limit", "32MiB"]);
    let output = command.env("TMPDIR", sandbox.path("nonexistent")).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{error}");
    assert!(error.contains(sandbox.path("nonexistent").to_str().unwrap()), "{error}");
}

#[test]
fn long_job_logs_time_left() {
    let sandbox = TestSandbox::new();
    let mut command = sandbox.build_command(&["show", "0.06", "--heaps", "1e8", "--threads", "1"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(line.contains("of 100,000,000") && line.ends_with(" left"), "{line}");
}

#[test]
fn prints_closed_form() {
    assert!(run_show("lasker every-part=2.. --heaps 2e4").contains("Closed form, observed"));
}

#[test]
fn pattern_broken_by_next_irregular_take_is_not_observed() {
    let game = run_show_json("4.3 take=powers-of-3 --heaps 2000");
    assert_eq!(game["status"], "open", "{game}");
}

#[test]
fn reads_rules_in_the_notation_of_other_programs() {
    for (text, expected) in [
        ("node-kayles", "0.137"),
        ("Subtraction([2,3,7], allbut => true)", "take=not(2,3,7)"),
        ("game.heap.TakeAndBreak(\"0.07\")", "0.07"),
    ] {
        let list_values =
            |rule| TestSandbox::new().run_ok(&["show", rule, "--heaps", "60", "--format", "bfile"]);
        assert_eq!(list_values(text), list_values(expected), "{text}");
    }
}
