//! Tests of `nimsweep find`.

use serde_json::{Value, json};

use crate::common::TestSandbox;

fn run_find_json(sandbox: &TestSandbox, args: &[&str]) -> Value {
    sandbox.run_ok(&[&["find", "--format", "json"], args].concat()).parse().unwrap()
}

#[test]
fn matching_class_ranks_first_at_any_offset() {
    let sandbox = TestSandbox::new();
    let first_match = |terms| run_find_json(&sandbox, &[terms])[0].clone();
    assert_eq!(first_match("1,1,2,0,3,1,1,0,3,3,2,2,4"), json!({ "game": "0.137", "heap": 1 }));
    assert_eq!(
        first_match("[0, 0, 1, 1, 2, 0, 3, 1, 1, 0, 3, 3, 2, 2, ...]"),
        json!({ "game": "0.07", "heap": 0 })
    );
    assert_eq!(
        first_match("0 0 1 0 2 1 0 2 1 0 2 1 3 2 1 3 2 4"),
        json!({ "game": "4!.0", "heap": 1 })
    );
}

#[test]
fn reports_ambiguous_unmatched_and_invalid_terms() {
    let sandbox = TestSandbox::new();
    assert!(sandbox.run_ok(&["find", "0,1,2,3,1,4"]).contains("too few to decide"));
    assert!(sandbox.run_ok(&["find", "0,1,99"]).starts_with("None"));
    assert!(sandbox.run_rejected(&["find", "0,1,x"]).contains("invalid value `x`"));
}

#[test]
fn dataset_search_returns_one_match_per_class() {
    let sandbox = TestSandbox::new();
    sandbox.run_ok(&["run", "--out", "survey"]);
    let kayles = "1,2,3,1,4,3,2,1,4,2,6,4,1,2,7,1,4,3,2,1,4,6,7";
    assert_eq!(
        run_find_json(&sandbox, &[kayles, "survey"]),
        json!([{ "game": "0.77", "heap": 1 }])
    );
    assert!(sandbox.run_rejected(&["find", kayles, "nowhere"]).contains("nowhere"));
}
