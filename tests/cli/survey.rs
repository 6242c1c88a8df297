//! Tests that the tables written by the built-in surveys contain the known results.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::common::TestSandbox;

fn get_pattern(row: &Value) -> Value {
    json!([row["preperiod"], row["period"], row["saltus"]])
}

fn find_row<'a>(rows: &'a [Value], column: &str, text: &str) -> &'a Value {
    rows.iter()
        .find(|row| row[column] == text)
        .unwrap_or_else(|| panic!("no row has {column} = {text}"))
}

fn filter_by_family<'a>(rows: &'a [Value], name: &str) -> Vec<&'a Value> {
    rows.iter().filter(|row| row["family"] == name).collect()
}

/// Runs the default survey, and returns its stdout and the rows of each of `tables`.
fn run_default_survey<const N: usize>(tables: [&str; N]) -> (String, [Vec<Value>; N]) {
    let sandbox = TestSandbox::new();
    let output = sandbox.run_ok(&["run"]);
    (
        output,
        tables.map(|table| sandbox.read_rows(&format!("data/split-survey-2000/{table}.parquet"))),
    )
}

#[test]
fn free_split_settles_13_codes_and_unsettles_4() {
    let (output, [comparisons, periods]) = run_default_survey(["comparisons", "periods"]);
    let line = "free-split: 13 settled, 4 unsettled, 43 both, 4 neither (to heap 2000)";
    assert!(output.contains(line), "{output}");

    let mut codes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for row in &comparisons {
        let [base, other, outcome] =
            ["base_label", "other_label", "outcome"].map(|column| row[column].as_str().unwrap());
        assert_eq!((base.replacen('0', "4", 1), &row["heaps"]), (other.into(), &json!(2000)));
        let expected = |settles: bool| if settles { "proved" } else { "open" };
        let status = |label| &find_row(&periods, "label", label)["status"];
        assert_eq!(status(base), expected(matches!(outcome, "unsettled" | "both")), "{base}");
        assert_eq!(status(other), expected(matches!(outcome, "settled" | "both")), "{other}");
        codes.entry(outcome).or_default().push(&base[2..]);
    }
    assert_eq!(codes["settled"].join(" "), "04 06 14 16 36 37 56 60 61 62 63 74 76");
    assert_eq!(codes["unsettled"].join(" "), "44 45 46 47");
    assert_eq!(codes["neither"].join(" "), "64 65 66 67");
    assert_eq!(codes["both"].len(), 43);

    for (labels, preperiod, period) in [
        ("0.44", 143, 24),
        ("0.45", 498, 20),
        ("0.40", 54, 34),
        ("0.41", 34, 34),
        ("0.12", 1, 4),
        ("4.12", 6, 7),
        ("4.40 4.41 4.42 4.43 4.60 4.61 4.62 4.63", 72, 12),
    ] {
        for label in labels.split(' ') {
            let actual = get_pattern(find_row(&periods, "label", label));
            assert_eq!(actual, json!([preperiod, period, 0]), "{label}");
        }
    }
}

#[test]
fn split_set_matches_lasker_iff_it_contains_1_or_2() {
    let (_, [periods]) = run_default_survey(["periods"]);
    let sets = filter_by_family(&periods, "split-sets");
    assert_eq!(sets.len(), 255);
    for row in sets {
        let matches_lasker = row["set"][0].as_i64().unwrap() <= 2;
        assert_eq!(
            row["first_difference"],
            if matches_lasker { Value::Null } else { json!(3) },
            "{row}"
        );
        assert_eq!(get_pattern(row) == json!([1, 4, 4]), matches_lasker, "{row}");
        assert_eq!(row["status"], "proved", "{row}");
    }
}

#[test]
fn game_4_4_equals_kayles_shifted_by_one() {
    let (_, [equivalences]) = run_default_survey(["equivalences"]);
    let row = find_row(&equivalences, "game", "4.4");
    assert_eq!(json!([row["same_as"], row["shift"], row["evidence"]]), json!(["0.77", 1, "rules"]));
}

#[test]
fn three_digit_sweep_finds_known_equivalences() {
    let sandbox = TestSandbox::new();
    for (heaps, is_same_class) in [("500", true), ("2000", false)] {
        sandbox.run_ok(&["run", "three-digits", "--heaps", heaps, "--out", heaps]);
        let rows = sandbox.read_rows(&format!("{heaps}/equivalences.parquet"));
        let class = |game| &find_row(&rows, "game", game)["same_as"];
        assert_eq!(class("4.44"), class("0.776"));
        assert_eq!(class("0.161") == class("0.36"), is_same_class);
        assert_eq!(find_row(&rows, "game", "0.161")["evidence"] == "observed", is_same_class);
    }
}

#[test]
fn capped_games_match_closed_forms() {
    let sandbox = TestSandbox::new();
    sandbox.run_ok(&["run", "caps", "--heaps", "1000"]);
    let periods = sandbox.read_rows("data/caps/periods.parquet");
    let mut values: BTreeMap<String, Vec<i64>> = BTreeMap::new();
    for row in sandbox.read_rows("data/caps/values") {
        let sequence = values.entry(row["game"].as_str().unwrap().into()).or_insert(vec![-1; 1001]);
        sequence[row["heap"].as_u64().unwrap() as usize] = row["value"].as_i64().unwrap();
    }
    let lasker = |n: i64| if n == 0 { 0 } else { n + [-1, 0, 0, 1][n as usize % 4] };

    let [capped, no_split] =
        ["capped", "capped-no-split"].map(|name| filter_by_family(&periods, name));
    assert_eq!((capped.len(), no_split.len()), (64, 64));
    for (k, (capped, no_split)) in (1..).zip(capped.into_iter().zip(no_split)) {
        let even = |n: i64| n + n % 2;
        let game = format!("4.{}", "3".repeat(k as usize));
        assert_eq!(
            json!([capped["k"], capped["game"], capped["status"]]),
            json!([k, game, "proved"])
        );
        let preperiod = if k % 2 == 0 { 1 } else { k + 1 };
        assert_eq!(get_pattern(capped), json!([preperiod, even(k + 1), 0]), "k = {k}");
        assert_eq!(capped["max_value"], k + 1);
        let first_difference = (0..).zip(&values[&game]).position(|(n, &value)| value != lasker(n));
        assert_eq!(first_difference, Some(even(k) as usize + 1));
        assert_eq!(capped["first_difference"], even(k) + 1);
        let remainders: Vec<_> = (0..=1000).map(|n| n % (k + 1)).collect();
        assert_eq!(values[no_split["game"].as_str().unwrap()], remainders);
    }
    assert_eq!(values["4.33"][..9], [0, 1, 2, 0, 3, 1, 2, 0, 3]);
}
