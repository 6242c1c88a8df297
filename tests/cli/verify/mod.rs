//! Tests that `verify` accepts the output of `run` and reports any modification of it.

mod datasets;
mod proofs;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use nimsweep::dataset::{
    ComparisonRow, CountRow, EquivalenceRow, PeriodRow, PrefixRow, StoppedBy, TableRow, values,
};
use nimsweep::game::Status;

use crate::common::TestSandbox;

const VERIFY_CONFIG: &str = r#"
heaps = 400
out = "out"

[[family]]
name = "base"
rules = ["0.x7"]

[[family]]
name = "split"
rules = ["4.x7"]

[[family]]
name = "others"
rules = [
    "4.4", "4.40", "lasker", "lasker some-part=3", "0.3003330[3]", "0.F8", "4!.33", "grundy", "0.0",
    "0.77 some-part=1", "4.0 take=powers-of-2", "0.[7]", "{2+}.1", "0.3333", "0.33330003333", "0.28",
    "0.209",
]
reference = "lasker"

[[compare]]
name = "free-split"
base = "base"
other = "split"
"#;

fn create_dataset(config: &str) -> TestSandbox {
    let sandbox = TestSandbox::new();
    sandbox.write_file("sweep.toml", config);
    sandbox.run_ok(&["run", "sweep.toml"]);
    sandbox
}

#[track_caller]
fn assert_verify_fails(sandbox: &TestSandbox, expected_substrings: &[&str]) {
    let (stdout, stderr) = sandbox.run_with_exit_code(1, &["verify", "out"]);
    let output = stdout + &stderr;
    assert!(
        expected_substrings.iter().all(|substring| output.contains(substring)),
        "{expected_substrings:?} in\n{output}"
    );
}

/// Applies `edit` to table `T`, asserts that `verify` fails with `expected_substrings` in its
/// output, and restores the table.
#[track_caller]
fn assert_edit_detected<T: TableRow + Clone>(
    sandbox: &TestSandbox,
    edit: impl FnOnce(&mut Vec<T>),
    expected_substrings: &[&str],
) {
    let original = T::read_table(&sandbox.path("out")).unwrap();
    let mut rows = original.clone();
    edit(&mut rows);
    T::write_table(&sandbox.path("out"), rows).unwrap();
    assert_verify_fails(sandbox, expected_substrings);
    T::write_table(&sandbox.path("out"), original).unwrap();
}

/// Stored values, keyed by `(game, heap)`.
type ValueMap = BTreeMap<(String, u64), u64>;

fn read_values(dir: &Path) -> ValueMap {
    let mut value_map = ValueMap::new();
    for file in values::list_files(dir).unwrap() {
        let add = |game: &str, first: u64, values: &[u64]| {
            value_map
                .extend((first..).zip(values).map(|(heap, &value)| ((game.into(), heap), value)));
            Ok(())
        };
        values::scan_file(&file, add).unwrap();
    }
    value_map
}

fn add_values(dir: &Path, value_map: &ValueMap) {
    let mut writer = values::ValueWriter::new(dir, dir).unwrap();
    value_map
        .iter()
        .for_each(|((game, heap), &value)| writer.append_values(game, *heap, &[value]).unwrap());
    writer.commit().unwrap();
}

fn replace_values(dir: &Path, value_map: &ValueMap) {
    values::list_files(dir).unwrap().iter().for_each(|file| fs::remove_file(file).unwrap());
    add_values(dir, value_map);
}

#[test]
fn small_dataset_is_fully_recomputed() {
    let output = create_dataset(VERIFY_CONFIG).run_ok(&["verify", "out"]);
    assert!(
        output.contains("12,832 of 12,832 stored")
            && output.ends_with("Every proof was checked.\n"),
        "{output}"
    );
    assert!(!output.contains("Not checked"), "{output}");
}

#[test]
fn detects_modified_value_across_proof_window() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    let (dir, rows) = (sandbox.path("out"), PeriodRow::read_table(&sandbox.path("out")).unwrap());
    let original = read_values(&dir);
    for game in ["0.77", "4.[3] some-part=3", "0.F8"] {
        let row = rows.iter().find(|row| row.game == game).unwrap();
        let (first, last) = (row.preperiod.unwrap(), row.computed_to);
        for (heap, xor_mask) in [(first, 1), ((first + last) / 2, 2), (last, 1), (400, 1 << 40)] {
            let mut changed = original.clone();
            *changed.get_mut(&(game.into(), heap)).unwrap() ^= xor_mask;
            replace_values(&dir, &changed);
            assert_verify_fails(&sandbox, &[&format!("{game}: heap {heap} is stored as")]);
        }
    }
}

#[test]
fn detects_missing_or_duplicate_value() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    let dir = sandbox.path("out");
    let original = read_values(&dir);
    add_values(&dir, &[(("0.77".into(), 1), 1)].into());
    assert_verify_fails(&sandbox, &["0.77: heap 1 has two rows"]);
    for heap in [0, 200, 400] {
        let mut incomplete = original.clone();
        incomplete.remove(&("0.77".into(), heap));
        replace_values(&dir, &incomplete);
        assert_verify_fails(&sandbox, &[&format!("0.77: heap {heap} has no row")]);
    }
}

#[test]
fn detects_modification_of_any_column() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    let certificate =
        |text: &'static str| move |row: &mut PeriodRow| row.certificate = Some(text.into());
    type RowEdit<'a> = &'a dyn Fn(&mut PeriodRow);
    let edits: &[(&str, RowEdit)] = &[
        ("0.77", &|row| row.period = Some(13)),
        ("0.77", &|row| row.period = Some(24)),
        ("0.77", &|row| row.period = Some(0)),
        ("0.77", &|row| row.preperiod = Some(70)),
        ("0.77", &|row| row.preperiod = Some(72)),
        ("0.77", &|row| row.saltus = Some(1)),
        ("0.77", &|row| row.proof = Some("repeated-window".into())),
        ("0.77", &|row| row.computed_to -= 1),
        ("0.77", &|row| row.computed_to = 1 << 62),
        ("0.77", &certificate(r#"{"window":[70,167],"multiple":1}"#)),
        ("0.77", &certificate(r#"{"window":[71,166],"multiple":1}"#)),
        ("0.77", &certificate(r#"{"window":[71,167],"multiple":2}"#)),
        ("0.77", &certificate(r#"{"window":[71,167],"multiple":1,"modulus":8}"#)),
        ("0.77", &certificate("")),
        ("0.77", &|row| row.status = Status::Observed),
        ("0.77", &|row| row.stored_to -= 1),
        ("0.77", &|row| row.stopped_by = StoppedBy::Heaps),
        ("0.77", &|row| row.max_value = row.max_value.map(|value| value + 1)),
        ("0.77", &|row| row.max_heap = row.max_heap.map(|heap| heap + 1)),
        ("0.77", &|row| row.rare_count = Some(1)),
        ("0.77", &|row| row.digest = "0".repeat(32)),
        ("0.77", &|row| row.digits = None),
        ("0.77", &|row| row.proof = Some("obvious".into())),
        ("0.77", &|row| row.settled_at = Some(166)),
        ("0.77", &|row| row.outcome_preperiod = Some(0)),
        ("0.77", &|row| row.outcome_period = None),
        ("0.77", &|row| row.unproved_because = Some("no reason".into())),
        ("0.77", &|row| row.compared_to = Some(400)),
        ("0.77", &|row| row.tame = Some(true)),
        ("0.28", &|row| row.unproved_because = None),
        ("0.28", &|row| row.unproved_because = Some("the proof needs heap 401 (austin)".into())),
        ("4.[3]", &|row| row.reference = Some("0.77".into())),
        ("4.[3] some-part=3", &|row| row.compared_to = Some(400)),
        ("4.0 take=powers-of-2", &|row| {
            row.certificate = row.certificate.as_ref().map(|text| text.replace("4.3303", "4.33"));
        }),
        ("0.77", &|row| row.first_difference = Some(1)),
        ("4.[3]", &|row| row.first_difference = Some(300)),
        ("4.[3] some-part=3", &|row| row.first_difference = None),
        ("4.4", &|row| row.period = Some(6)),
        ("4.0 take=powers-of-2", &|row| row.period = Some(12)),
        ("0.28", &|row| {
            (row.status, row.stopped_by) = (Status::Proved, StoppedBy::Proof);
            row.proof = Some("austin".into());
            row.certificate = Some(r#"{"window":[1,400],"multiple":1,"modulus":16}"#.into());
        }),
    ];
    for (game, edit) in edits {
        let edit = |rows: &mut Vec<PeriodRow>| {
            edit(rows.iter_mut().find(|row| row.game == *game).unwrap())
        };
        assert_edit_detected(&sandbox, edit, &[&format!("  {game}: ")]);
    }
    sandbox.run_ok(&["verify", "out"]);
}

#[test]
fn detects_missing_duplicate_or_modified_row() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    let (missing, extra) = (&["0.07: missing row"], &["0.07: unexpected row"]);
    assert_edit_detected::<PeriodRow>(&sandbox, |rows| drop(rows.remove(0)), missing);
    assert_edit_detected::<PeriodRow>(
        &sandbox,
        |rows| rows.retain(|row| row.label != "4.40"),
        &["4.4: "],
    );
    assert_edit_detected::<PeriodRow>(&sandbox, |rows| rows.push(rows[0].clone()), extra);
    assert_edit_detected::<CountRow>(&sandbox, |rows| drop(rows.remove(0)), &["0.07: value 0"]);
    assert_edit_detected::<CountRow>(
        &sandbox,
        |rows| rows[1].last_heap += 1,
        &["0.07: ", "value 1"],
    );
    assert_edit_detected::<CountRow>(&sandbox, |rows| rows.push(rows[0].clone()), &["0.07: "]);
    assert_edit_detected::<PrefixRow>(&sandbox, |rows| rows[0].hashes[3] ^= 1, &["0.07: ", "2^3"]);
    assert_edit_detected::<ComparisonRow>(&sandbox, |rows| drop(rows.remove(0)), &["0.07: "]);
    assert_edit_detected::<ComparisonRow>(&sandbox, |rows| rows.push(rows[0].clone()), extra);
    assert_edit_detected::<ComparisonRow>(
        &sandbox,
        |rows| rows[0].outcome = "neither".into(),
        &["0.07: "],
    );
    assert_edit_detected::<EquivalenceRow>(&sandbox, |rows| drop(rows.remove(0)), missing);
    assert_edit_detected::<EquivalenceRow>(
        &sandbox,
        |rows| rows[0].shift += 1,
        &["0.07: ", "shift"],
    );
    assert_edit_detected::<EquivalenceRow>(
        &sandbox,
        |rows| rows[0].same_as = "0.77".into(),
        &["0.07: "],
    );
}

#[test]
fn rejects_period_evidence_for_unproved_games() {
    let edit = |rows: &mut Vec<EquivalenceRow>| {
        rows.iter_mut().find(|row| row.game == "4!.0").unwrap().evidence = "periods".into();
    };
    assert_edit_detected(
        &create_dataset(VERIFY_CONFIG),
        edit,
        &["4!.0: ", "`evidence` \"periods\" does not hold"],
    );
}

#[test]
fn detects_truncated_file() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    let tables = ["periods", "counts", "comparisons", "equivalences"];
    let mut files = tables.map(|table| sandbox.path(&format!("out/{table}.parquet"))).to_vec();
    files.extend(values::list_files(&sandbox.path("out")).unwrap());
    files.push(sandbox.path("out/manifest.json"));
    for file in files {
        let original = fs::read(&file).unwrap();
        fs::write(&file, &original[..original.len() - 9]).unwrap();
        assert_verify_fails(&sandbox, &[file.file_name().unwrap().to_str().unwrap()]);
        fs::write(&file, original).unwrap();
    }
}

#[test]
fn recomputes_unstored_heaps_for_proof() {
    let sandbox = create_dataset(&format!("store_heaps = 5\n{VERIFY_CONFIG}"));
    let output = sandbox.run_ok(&["verify", "out"]);
    assert!(output.contains("192 of 192 stored") && !output.contains("Not checked"), "{output}");
    let change_kayles_period = |rows: &mut Vec<PeriodRow>| rows[7].period = Some(11);
    assert_edit_detected(&sandbox, change_kayles_period, &["0.77: ", "heap 82"]);
}

#[test]
fn large_dataset_reports_sampling() {
    // With 202 games, each game's step quota is too small to recompute all values of 0.06.
    let families = "[[family]]\nname = 'a'\nrules = ['0.06', 'nim']\n\
                    [[family]]\nname = 'b'\nrules = ['0.0 take=$k']\nk = '1..200'";
    let sandbox = create_dataset(&format!("heaps = 40_000\nout = 'out'\n{families}"));
    let output = sandbox.run_ok(&["verify", "out", "--seed", "5"]);
    assert!(
        output.contains("a sample, seed 5") && output.contains("the sample: 0.06\n"),
        "{output}"
    );
    assert!(output.contains("more follow from proofs"), "{output}");
    let output = sandbox.run_ok(&["verify", "out", "--all"]);
    assert!(
        output.contains("8,080,202 of 8,080,202") && !output.contains("Not checked"),
        "{output}"
    );
}

#[test]
fn rejects_directory_without_dataset() {
    assert!(TestSandbox::new().run_rejected(&["verify", "."]).contains("nimsweep run"));
}
