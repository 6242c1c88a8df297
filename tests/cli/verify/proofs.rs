//! Tests long proofs, the verdict of `verify`, and the records in `checks.parquet`.

use std::fs;

use nimsweep::dataset::{
    CheckRecords, CheckRow, CycleRow, PeriodRow, RareHeapRow, StoppedBy, TableRow,
};
use nimsweep_core::game::Status;

use super::{
    assert_edit_detected, assert_verify_fails, create_dataset, read_values, replace_values,
};
use crate::common::TestSandbox;

/// `0.7367` and `4.064` have the same standard form, and a proof of about 220,000 heaps.
const LONG_PROOF_CONFIG: &str = "heaps = 300_000\nstore_heaps = 100\nout = 'out'\n\
    [[family]]\nname = 'a'\nrules = ['0.7367', '4.064', '0.77']";

/// Replaces the row of Officers by a consistent Guy-Smith proof of a false pattern.
fn forge_officers_proof(sandbox: &TestSandbox, preperiod: u64) {
    let mut rows = PeriodRow::read_table(&sandbox.path("out")).unwrap();
    let row = rows.iter_mut().find(|row| row.game == "0.6").unwrap();
    (row.status, row.stopped_by) = (Status::Proved, StoppedBy::Proof);
    (row.preperiod, row.period, row.saltus) = (Some(preperiod), Some(100), Some(0));
    row.computed_to = 2 * (preperiod + 100);
    let (rule, pattern) = (row.game.parse().unwrap(), row.pattern().unwrap());
    row.settled_at =
        nimsweep::Thresholds::default().find_settling_heap(&rule, pattern, Some(row.computed_to));
    row.proof = Some("guy-smith".into());
    row.certificate =
        Some(format!(r#"{{"window":[{preperiod},{}],"multiple":1}}"#, row.computed_to));
    PeriodRow::write_table(&sandbox.path("out"), rows).unwrap();
    for table in ["counts", "comparisons", "equivalences", "rare_heaps"] {
        let path = sandbox.path(&format!("out/{table}.parquet"));
        if path.exists() {
            fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn long_proof_validates_every_member() {
    let sandbox = create_dataset(LONG_PROOF_CONFIG);
    let output = sandbox.run_ok(&["verify", "out"]);
    assert!(output.contains("proofs        3 of 3") && !output.contains("Not checked"), "{output}");
    assert!(!sandbox.path("out/checks.parquet").exists());
    type RowEdit = fn(&mut PeriodRow);
    let edits: [RowEdit; 7] = [
        |row| row.digest = "0".repeat(32),
        |row| row.max_heap = Some(5),
        |row| row.rare_count = Some(5),
        |row| row.last_rare = Some(100),
        |row| row.outcome_preperiod = Some(1000),
        |row| row.period = Some(16_131),
        |row| {
            // This pattern holds and has the required window, but its pre-period is not minimal.
            let preperiod = row.preperiod.unwrap() + 1;
            (row.preperiod, row.computed_to) = (Some(preperiod), row.computed_to + 2);
            row.certificate =
                Some(format!(r#"{{"window":[{preperiod},{}],"multiple":1}}"#, row.computed_to));
        },
    ];
    for (index, game) in ["  0.7367: ", "  4.064: "].into_iter().enumerate() {
        for edit in edits {
            assert_edit_detected::<PeriodRow>(&sandbox, |rows| edit(&mut rows[index]), &[game]);
        }
    }
    let mut values = read_values(&sandbox.path("out"));
    *values.get_mut(&("4.064".into(), 90)).unwrap() ^= 1;
    replace_values(&sandbox.path("out"), &values);
    assert_verify_fails(&sandbox, &["4.064: heap 90 is stored as"]);
}

#[test]
fn forged_proof_is_unchecked_or_rejected() {
    let config = "heaps = 30_000\nstore_heaps = 100\nout = 'out'\n\
        [[family]]\nname = 'a'\nrules = ['0.6', '0.77']";
    let sandbox = create_dataset(config);
    forge_officers_proof(&sandbox, 1 << 40);
    let (output, _) = sandbox.run_with_exit_code(3, &["verify", "out", "--record"]);
    assert!(output.contains("nimsweep verify out --only 0.6  # about "), "{output}");
    assert!(output.ends_with("Proofs not checked: 1 of 2.\n"), "{output}");
    let records = CheckRow::read_table(&sandbox.path("out")).unwrap();
    assert_eq!(Vec::from_iter(records.iter().map(|record| &*record.game)), ["0.77"]);
    sandbox.run_ok(&["verify", "out", "--only", "kayles"]);

    forge_officers_proof(&sandbox, 40_000);
    for option in ["--all", "--only=officers"] {
        let (output, _) = sandbox.run_with_exit_code(1, &["verify", "out", option]);
        assert!(output.contains("0.6: ") && output.ends_with("Verification failed.\n"), "{output}");
    }
}

#[test]
fn checks_certificate_of_every_member() {
    let sandbox = TestSandbox::new();
    for file in ["manifest.json", "periods.parquet"] {
        let path = format!("{}/data/four-digits/{file}", env!("CARGO_MANIFEST_DIR"));
        sandbox.write_file(&format!("out/{file}"), fs::read(path).unwrap());
    }
    // `0.1776` is the representative, and `0.454` has one more leading zero.
    let mut rows = PeriodRow::read_table(&sandbox.path("out")).unwrap();
    for row in rows.iter_mut().filter(|row| row.game == "0.454") {
        row.certificate =
            row.certificate.as_ref().map(|text| text.replace(r#""mask":61"#, r#""mask":1"#));
    }
    PeriodRow::write_table(&sandbox.path("out"), rows).unwrap();
    let args = ["verify", "out", "--only=0.1776", "--only=0.454", "--progress-dir=progress"];
    let (output, _) = sandbox.run_with_exit_code(1, &args);
    assert!(output.contains("0.1776: pre-period 160,949,018, period 60,620,715"), "{output}");
    assert!(output.contains("Mismatches\n  0.454: "), "{output}");
}

#[test]
fn records_name_game_pattern_and_checker() {
    let sandbox = create_dataset(
        "heaps = 300\nout = 'out'\n[[family]]\nname = 'a'\nrules = ['0.77', '0.07', '0.6']",
    );
    assert!(sandbox.run_rejected(&["verify", "out", "--only", "0.137"]).contains("0.137"));
    assert!(sandbox.run_rejected(&["claims", "out", "--only", "0.6"]).contains("no proof"));
    sandbox.run_ok(&["verify", "out", "--only", "kayles", "--record"]);

    let line = sandbox.run_ok(&["claims", "out", "--only", "kayles"]);
    assert!(line.starts_with("0.77\tguy-smith\t71\t12\t") && line.lines().count() == 1, "{line}");
    let record_lean = ["claims", "out", "--record-lean", "accepted", "--checker-version", "1"];
    sandbox.write_file("accepted", line.replace("\t12\t", "\t24\t"));
    assert!(sandbox.run_rejected(&record_lean).contains("line 1 of accepted"));
    sandbox.write_file("accepted", line);
    sandbox.run_ok(&record_lean);
    sandbox.run_ok(&record_lean);

    let records = CheckRecords::read_from_directory(&sandbox.path("out")).unwrap();
    let mut rows = PeriodRow::read_table(&sandbox.path("out")).unwrap();
    assert_eq!(records.list_checkers(&rows[0]), ["lean", "verify"]);
    assert!(records.list_checkers(&rows[1]).is_empty());
    rows[0].preperiod = Some(70);
    assert!(records.list_checkers(&rows[0]).is_empty());
    assert_eq!(records.into_rows().count(), 2);
}

#[test]
fn validates_listed_heaps() {
    let sandbox = create_dataset(LONG_PROOF_CONFIG);

    let cycles = CycleRow::read_table(&sandbox.path("out")).unwrap();
    let long_cycle = cycles.iter().position(|row| row.game != "0.77").unwrap();
    let short_cycle = cycles.iter().position(|row| row.game == "0.77").unwrap();
    for index in [long_cycle + 5000, short_cycle + 5] {
        let expected = ["cycles.parquet"];
        assert_edit_detected::<CycleRow>(&sandbox, |rows| rows[index].value ^= 1, &expected);
        assert_edit_detected::<CycleRow>(&sandbox, |rows| drop(rows.remove(index)), &expected);
    }
    let rare_heaps = RareHeapRow::read_table(&sandbox.path("out")).unwrap();
    let index = rare_heaps.iter().rposition(|row| row.game != "0.77").unwrap();
    let expected = ["rare_heaps.parquet"];
    assert_edit_detected::<RareHeapRow>(&sandbox, |rows| rows[index].value ^= 3, &expected);
    assert_edit_detected::<RareHeapRow>(&sandbox, |rows| rows[index].heap += 2, &expected);
    assert_edit_detected::<RareHeapRow>(&sandbox, |rows| drop(rows.remove(index)), &expected);
}
