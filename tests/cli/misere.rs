//! Tests of misère play in `show`, `play`, `run` and `verify`.

use serde_json::{Value, json};

use crate::common::TestSandbox;

const SMALL_CONFIG: &str = r#"
heaps = 300
quotient_bound = 300

[[family]]
name = "misere"
rules = ["kayles misere", "0.3122 misere", "0.56 misere", "lasker misere", "0.333 misere"]

[[family]]
name = "normal"
rules = ["kayles"]
"#;

fn find_game_row<'a>(rows: &'a [Value], game: &str) -> &'a Value {
    rows.iter()
        .find(|row| row["game"] == game)
        .unwrap_or_else(|| panic!("missing row for game {game}"))
}

fn select_columns(row: &Value, names: &str) -> Value {
    names.split(' ').map(|name| row[name].clone()).collect()
}

/// Reads the stored values of `game` in `directory`, sorted by heap.
fn read_game_values(sandbox: &TestSandbox, directory: &str, game: &str) -> Vec<Value> {
    let mut rows = sandbox.read_rows(&format!("{directory}/values"));
    rows.retain(|row| row["game"] == game);
    rows.sort_by_key(|row| row["heap"].as_u64());
    rows.iter().map(|row| row["value"].clone()).collect()
}

#[test]
fn show_prints_quotient_and_genera() {
    let page = TestSandbox::new().run_ok(&["show", "0.75", "misere"]);
    for line in [
        "Pre-period 8, period 2",
        "Quotient: order 8, with 2 elements in its P-portion.",
        "Wild",
        "Q = <a, b, c | a^2 = 1, b^3 = b, bc = ab, c^2 = b^2>",
        "P = {a, b^2}",
        "a = heap 1, b = heap 2, c = heap 5",
    ] {
        assert!(page.contains(line), "no `{line}` in\n{page}");
    }
    let page = TestSandbox::new().run_ok(&["show", "kayles", "misère"]);
    let heap_five = page.lines().find(|line| line.ends_with("4^146")).unwrap();
    assert_eq!(heap_five.split_whitespace().collect::<Vec<_>>(), ["5", "6", "c", "N", "4^146"]);
}

#[test]
fn show_reports_tame_rule_and_exceeded_bound() {
    let sandbox = TestSandbox::new();
    let page = sandbox.run_ok(&["show", "lasker", "misere"]);
    assert!(page.contains("Tame, by theorem") && page.contains("infinite"), "{page}");

    let args = ["show", "0.3122", "misere", "--quotient-bound", "200"];
    let page = sandbox.run_ok(&args);
    assert!(page.contains("Quotient up to heap 6") && page.contains("--quotient-bound"), "{page}");
    let object: Value =
        serde_json::from_str(&sandbox.run_ok(&[&args[..], &["--format", "json"]].concat()))
            .unwrap();
    assert_eq!(
        select_columns(&object, "status stopped_by computed_to tame"),
        json!(["open", "bound", 6, false])
    );
}

#[test]
fn listing_uses_final_quotient_numbering() {
    let sandbox = TestSandbox::new();
    let listing =
        sandbox.run_ok(&["show", "0.644", "misere", "--heaps", "5000", "--format", "bfile"]);
    sandbox.write_file(
        "one.toml",
        "heaps = 5000\n[[family]]\nname = \"one\"\nrules = [\"0.644 misere\"]",
    );
    sandbox.run_ok(&["run", "one.toml", "--out", "data"]);
    let listed: Vec<Value> =
        listing.lines().map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect();
    assert_eq!(json!(listed), sandbox.read_rows("data/quotients.parquet")[0]["elements"]);
    assert_eq!(listed, read_game_values(&sandbox, "data", "0.644 misere"));
}

#[test]
fn play_uses_misere_quotient() {
    let sandbox = TestSandbox::new();
    let play = |rule: &str, heaps: &[&str]| -> Value {
        serde_json::from_str(
            &sandbox.run_ok(&[&["play", rule], heaps, &["--format", "json"]].concat()),
        )
        .unwrap()
    };
    assert_eq!(select_columns(&play("kayles misere", &["20"]), "outcome moves"), json!(["P", []]));
    assert_eq!(play("nim misere", &["1", "1", "1"])["outcome"], "P");
    assert_eq!(play("nim misere", &["1", "1", "7"])["moves"], json!([{"heap": 7, "leaves": [1]}]));
    assert_eq!(play("lasker misere", &["1e18", "1e18"])["outcome"], "P");
    // In misère play, a terminal position is an N-position.
    assert_eq!(select_columns(&play("0.07 misere", &["1"]), "outcome moves"), json!(["N", []]));
}

#[test]
fn sweep_writes_verifiable_quotients() {
    let sandbox = TestSandbox::new();
    sandbox.write_file("small.toml", SMALL_CONFIG);
    sandbox.run_ok(&["run", "small.toml", "--out", "data"]);
    let periods = sandbox.read_rows("data/periods.parquet");
    let names = "status proof stopped_by preperiod period quotient_order quotient_p tame";
    for (game, expected) in [
        ("0.77 misere", json!(["proved", "quotient", "proof", 71, 12, 40, 9, false])),
        ("0.3122 misere", json!(["open", null, "bound", null, null, 52, 10, false])),
        ("0.56 misere", json!(["open", null, "heaps", null, null, 66, 2, true])),
        ("0.333 misere", json!(["proved", "tame", "proof", 0, 4, 6, 2, true])),
        ("0.77", json!(["proved", "guy-smith", "proof", 71, 12, null, null, null])),
    ] {
        assert_eq!(select_columns(find_game_row(&periods, game), names), expected, "{game}");
    }
    let kayles = find_game_row(&periods, "0.77 misere");
    assert_eq!(
        select_columns(kayles, "outcome_preperiod outcome_period max_value rare_mask"),
        json!([21, 1, null, null])
    );

    let quotients = sandbox.read_rows("data/quotients.parquet");
    assert_eq!(quotients.len(), 5);
    let kayles = find_game_row(&quotients, "0.77 misere");
    assert_eq!(kayles["generators"], json!([1, 2, 5, 9, 12, 25, 27]));
    assert_eq!(
        kayles["elements"],
        json!(read_game_values(&sandbox, "data", "0.77 misere")[..=168])
    );
    assert_eq!(read_game_values(&sandbox, "data", "4.[3] misere")[..8], [0, 1, 2, 6, 3, 7, 8, 10]);
    sandbox.run_ok(&["verify", "data"]);
}

#[test]
fn resume_after_quotient_growth_matches_single_run() {
    let sandbox = TestSandbox::new();
    sandbox.write_file(
        "two.toml",
        "[[family]]\nname = \"two\"\nrules = [\"0.07 misere\", \"0.6 misere\"]",
    );
    let run = |output_directory: &str, heaps: &str, bound: &str| {
        sandbox.run_ok(&[
            "run",
            "two.toml",
            "--out",
            output_directory,
            "--heaps",
            heaps,
            "--quotient-bound",
            bound,
        ]);
    };
    run("fresh", "28", "600");
    run("steps", "20", "100");
    run("steps", "28", "100");
    run("steps", "28", "600");
    assert_eq!(
        sandbox.read_rows("steps/quotients.parquet"),
        sandbox.read_rows("fresh/quotients.parquet")
    );
    for game in ["0.07 misere", "0.6 misere"] {
        assert_eq!(
            read_game_values(&sandbox, "steps", game),
            read_game_values(&sandbox, "fresh", game),
            "{game}"
        );
    }
    sandbox.run_ok(&["verify", "steps"]);
}

#[test]
fn play_searches_positions_past_quotient() {
    let sandbox = TestSandbox::new();
    let play = |position: &str| -> Value {
        let args = format!("play {position} --quotient-bound 100 --format json");
        sandbox.run_ok(&Vec::from_iter(args.split(' '))).parse().unwrap()
    };
    for (position, expected_outcome) in [
        ("0.3102 misere 2 13 15", "P"),
        ("0.3102 misere 2 18 20", "N"),
        ("officers misere 20", "P"),
        ("grundy misere 50", "P"),
    ] {
        let result = play(position);
        assert_eq!(select_columns(&result, "outcome value"), json!([expected_outcome, null]));
        assert_eq!(result["moves"][0].is_null(), expected_outcome == "P", "{position}");
    }
    let text = sandbox.run_ok(&["play", "0.3102", "misere", "2", "13", "15"]);
    assert!(text.contains("a search of its game tree. P:"), "{text}");
    let args = ["play", "0.07", "misere", "900", "--heaps", "9", "--memory-limit", "16MiB"];
    assert!(sandbox.run_with_exit_code(1, &args).1.contains("raise --memory-limit"));
}

#[test]
fn json_has_quotient_and_genus_past_it() {
    let args = ["show", "0.3F", "misere", "--quotient-bound", "100", "--format", "json"];
    let object: Value = TestSandbox::new().run_ok(&args).parse().unwrap();
    assert!(object["computed_to"].as_u64().unwrap() < 13);
    assert_eq!(object["genus"][13], "7^075");
    assert_eq!(object["quotient"]["order"], object["quotient_order"]);
}
