//! Tests of `--from`, the shipped survey and `--list` in `show` and `play`.

use serde_json::{Value, json};

use crate::common::TestSandbox;

const SHIPPED_SURVEY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/four-digits");

fn run_json(sandbox: &TestSandbox, args: &[&str]) -> Value {
    sandbox.run_ok(&[args, &["--format", "json"]].concat()).parse().unwrap()
}

fn parse_bfile(text: &str) -> Vec<(u64, u64)> {
    let pairs = text.lines().map(|line| line.split_once(' ').unwrap());
    pairs.map(|(heap, value)| (heap.parse().unwrap(), value.parse().unwrap())).collect()
}

#[test]
fn survey_and_published_results_are_separate_from_status() {
    let sandbox = TestSandbox::new();
    let shown = run_json(&sandbox, &["show", "0.4504", "--heaps", "2000"]);
    assert_eq!((&shown["status"], &shown["recorded"]["period"]), (&json!("open"), &json!(110)));
    let page = sandbox.run_ok(&["show", "0.4504", "--heaps", "2000"]);
    assert!(page.contains("Status: open.") && page.contains("shipped survey"), "{page}");
    assert!(sandbox.run_ok(&["show", "0.6", "--heaps", "99"]).contains("Published: no period in"));

    assert!(
        sandbox.run_ok(&["show", "4.4"]).contains("Equivalent to 0.77 (kayles), its standard form")
    );
    let shown = run_json(&sandbox, &["show", "4.4"]);
    assert_eq!(shown["standard_form"], json!({ "game": "0.77", "shift": 1 }));
    assert_eq!(run_json(&sandbox, &["show", "nim"])["recorded"], Value::Null);
}

#[test]
fn survey_lookup_finds_equivalent_game() {
    let sandbox = TestSandbox::new();
    let show = |rule: &str| run_json(&sandbox, &["show", rule, "--heaps", "2000"]);
    let standard_form = show("0.0004")["standard_form"]["game"].as_str().unwrap().to_owned();
    let recorded = &show(&standard_form)["recorded"];
    let equivalent = show(recorded["game"].as_str().unwrap());
    assert_ne!(recorded["game"], standard_form);
    assert_eq!(equivalent["standard_form"]["game"], standard_form);
    assert_eq!(equivalent["standard_form"]["shift"], -recorded["shift"].as_i64().unwrap());
}

#[test]
fn from_shipped_survey_plays_large_heap() {
    let sandbox = TestSandbox::new();
    let show = |args: &[&str]| {
        run_json(&sandbox, &[&["show", "0.4504", "--from", SHIPPED_SURVEY], args].concat())
    };
    let shown = show(&["--at", "1e18,5"]);
    assert_eq!((&shown["status"], &shown["period"]), (&json!("proved"), &json!(110)));
    let xor = shown["at"][0]["value"].as_u64().unwrap() ^ shown["at"][1]["value"].as_u64().unwrap();
    let played = run_json(&sandbox, &["play", "0.4504", "1e18", "5", "--from", SHIPPED_SURVEY]);
    assert_eq!(played["value"], xor);
    assert_eq!(played["moves"][0].is_null(), xor == 0);

    let (_, error) =
        sandbox.run_with_exit_code(1, &["show", "0.4504", "--at", "1e18", "--heaps", "9"]);
    assert!(error.contains("data/four-digits") && error.contains("--from"), "{error}");
}

#[test]
fn from_matches_direct_computation_for_equivalent_games() {
    let sandbox = TestSandbox::new();
    let config =
        "heaps = 3e7\nstore_heaps = 5000\n[[family]]\nname = 'f'\nrules = ['0.354', '0.04']";
    sandbox.write_file("a.toml", config.replace(", '0.04'", ""));
    sandbox.run_ok(&["run", "a.toml", "--out", "a"]);
    sandbox.write_file("b.toml", config.replace("3e7", "9000").replace("'0.354', ", ""));
    sandbox.run_ok(&["run", "b.toml", "--out", "b"]);
    let from = ["--from", "a", "--from", "b"];
    let show = |args: &[&str]| run_json(&sandbox, &[&["show"], args].concat());

    let expected = show(&["0.354", "--heaps", "3e7", "--at", "1e18"]);
    let imported = show(&[&["0.354", "--heaps", "100", "--at", "1e18"][..], &from].concat());
    for key in ["status", "preperiod", "period", "digest", "at"] {
        assert_eq!(imported[key], expected[key], "{key}");
    }
    // `0.04` is `0.007` with one more leading zero.
    let imported = show(&[&["0.007", "--heaps", "100", "--at", "4000"][..], &from].concat());
    assert_eq!((&imported["computed_to"], &imported["from"]["shift"]), (&json!(8999), &json!(-1)));
    assert_eq!(imported["at"], show(&["0.007", "--heaps", "4000", "--at", "4000"])["at"]);
    assert!(sandbox.run_rejected(&["show", "0.6", "--from", "nowhere"]).contains("nowhere"));
}

#[test]
fn list_flag_filters_full_listing() {
    let sandbox = TestSandbox::new();
    let list = |args: &[&str]| parse_bfile(&sandbox.run_ok(&[&["show"], args].concat()));
    for rule in ["0.07", "0.6", "lasker", "0.16"] {
        let mut expected = list(&[rule, "--heaps", "2e4", "--format", "bfile"]);
        expected.retain(|&(_, value)| value == 0);
        assert_eq!(list(&[rule, "--heaps", "2e4", "--list", "zeros"]), expected, "{rule}");
    }
    assert_eq!(list(&["kayles", "--heaps", "1e18", "--list", "zeros"]), [(0, 0)]);
    assert_eq!(list(&["0.6", "--format", "bfile"]).len(), 2001);

    let shown = run_json(&sandbox, &["show", "0.16", "--heaps", "2e4"]);
    let rare_heaps = list(&["0.16", "--heaps", "2e4", "--list", "rare"]);
    assert_eq!(shown["rare_count"], rare_heaps.len());
    assert_eq!(shown["last_rare"], rare_heaps.last().unwrap().0);
    let (_, error) = sandbox.run_with_exit_code(1, &["show", "0.06", "--list", "rare"]);
    assert!(error.contains("not sparse"), "{error}");
}
