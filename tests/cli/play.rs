//! Tests of `nimsweep play`.

use serde_json::{Value, json};

use crate::common::TestSandbox;

fn build_play_args(text: &str) -> Vec<&str> {
    ["play"].into_iter().chain(text.split(' ')).collect()
}

fn run_play_json(text: &str) -> Value {
    TestSandbox::new().run_ok(&build_play_args(&format!("{text} --format json"))).parse().unwrap()
}

#[test]
fn lists_winning_moves_only_for_n_positions() {
    let expected = json!({
        "value": 6, "outcome": "N", "moves": [{ "heap": 5, "leaves": [3] }], "complete": true
    });
    assert_eq!(run_play_json("nim 5 3"), expected);
    assert_eq!(
        run_play_json("kayles 9 9"),
        json!({ "value": 0, "outcome": "P", "moves": [], "complete": true })
    );
    assert_eq!(run_play_json("0.0 take=2, 5,7 2")["moves"], json!([{ "heap": 2, "leaves": [] }]));
    assert_eq!(run_play_json("kayles misere 1")["outcome"], "P");
    assert!(
        TestSandbox::new()
            .run_ok(&build_play_args("0.07 misere 1"))
            .contains("no move, which wins")
    );
}

#[test]
fn large_heap_of_proved_game_respects_move_limit() {
    let result = run_play_json("kayles 1e18 31 7");
    assert_eq!(
        (result["moves"].as_array().unwrap().len(), &result["complete"]),
        (20, &json!(false))
    );
    assert_eq!(run_play_json("0.16 1e18 5 --limit 3")["moves"].as_array().unwrap().len(), 3);
    assert!(TestSandbox::new().run_ok(&build_play_args("kayles 1e18 31 7")).contains("--limit"));
}

#[test]
fn rejects_uncomputed_missing_and_invalid_heaps() {
    let sandbox = TestSandbox::new();
    assert!(
        sandbox.run_with_exit_code(1, &build_play_args("0.06 1e18")).1.contains("is not known")
    );
    assert!(sandbox.run_rejected(&build_play_args("kayles")).contains("missing heap sizes"));
    assert!(
        sandbox
            .run_rejected(&build_play_args("kayles 3 4x"))
            .contains("`4x` is not a valid heap size")
    );
}

#[test]
fn finds_moves_under_irregular_sets() {
    let result = run_play_json("0.0 take=not(powers-of-3) 1e18 5");
    let leaves = |result: &Value| -> Vec<Value> {
        result["moves"].as_array().unwrap().iter().map(|it| it["leaves"].clone()).collect()
    };
    assert_eq!(
        (leaves(&result), &result["complete"]),
        (vec![json!([4]), json!([5])], &json!(true))
    );
    let result = run_play_json("0.13[351] every-part=even,powers-of-4 1000000000 100000001");
    assert!(leaves(&result).contains(&json!([1, 99_999_998])), "{result}");
}
