//! Tests `verify` on partial, `--only`, imported, large, misère and committed datasets.

use std::fs;
use std::path::Path;

use nimsweep::dataset::{EquivalenceRow, PeriodRow, QuotientRow, TableRow};

use super::{
    VERIFY_CONFIG, assert_edit_detected, assert_verify_fails, create_dataset, read_values,
    replace_values,
};
use crate::common::TestSandbox;

fn create_single_family_dataset(settings: &str, rules: &str) -> TestSandbox {
    create_dataset(&format!("{settings}\nout = 'out'\n[[family]]\nname = 'a'\nrules = [{rules}]"))
}

#[test]
fn verifies_dataset_with_missing_optional_files() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    fs::remove_dir_all(sandbox.path("out/state")).unwrap();
    fs::remove_dir_all(sandbox.path("out/values")).unwrap();
    fs::remove_file(sandbox.path("out/counts.parquet")).unwrap();
    let output = sandbox.run_ok(&["verify", "out"]);
    assert!(
        output.contains(
            "`counts.parquet`, because the dataset does not include it\n  the directory `values`"
        ),
        "{output}"
    );
    let expected = "12,832 recomputed from the definition, and compared with the tables";
    assert!(output.contains(expected), "{output}");
    let corrupt_digest = |rows: &mut Vec<PeriodRow>| rows[7].digest = "0".repeat(32);
    assert_edit_detected(&sandbox, corrupt_digest, &["0.77: `digest`"]);
}

#[test]
fn verifies_family_ranges_parameters_and_references() {
    let sandbox = create_dataset(
        r#"heaps = 300
        out = "out"
        [[family]]
        name = "additive"
        rules = ["0.0 take=$a,$b,$(a + b)"]
        params = { a = "1..3", b = "1..5" }
        where = "a < b"
        reference = "0.0 take=$a,$b"
        [[family]]
        name = "deep"
        rules = ["0.6", "0.06"]
        heaps = 900
        [[family]]
        name = "resting"
        rules = ["0.007"]
        paused = true"#,
    );
    let output = sandbox.run_ok(&["verify", "out"]);
    assert!(output.contains("did not reach: 0.007\n"), "{output}");
    let change_parameter =
        |rows: &mut Vec<PeriodRow>| _ = rows[0].params.insert("b".into(), Some(9));
    assert_edit_detected(&sandbox, change_parameter, &["`b` is 9, but should be 2"]);
    let clear_first_difference = |rows: &mut Vec<PeriodRow>| rows[0].first_difference = None;
    assert_edit_detected(
        &sandbox,
        clear_first_difference,
        &["`first_difference` is null, but should be 3"],
    );
}

#[test]
fn accepts_rows_beyond_configured_range() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    sandbox.run_ok(&["run", "sweep.toml", "--only", "grundy", "--only", "0.28", "--heaps", "1500"]);
    sandbox.run_ok(&["verify", "out"]);
    sandbox.run_ok(&["run", "sweep.toml"]);
    assert!(!sandbox.run_ok(&["verify", "out"]).contains("Not checked"));
    sandbox.run_ok(&["run", "sweep.toml", "--from", "out", "--out", "copy"]);
    sandbox.run_ok(&["verify", "copy"]);
    let rows = PeriodRow::read_table(&sandbox.path("copy")).unwrap();
    assert!(rows.iter().any(|row| row.computed_to == 1500));
}

#[test]
fn rejects_false_equivalence_of_all_zero_prefixes() {
    let sandbox = create_single_family_dataset("heaps = 3", "'0.0001', '0.00001', '0.6', '0.4'");
    sandbox.run_ok(&["verify", "out"]);
    let clear_shift = |rows: &mut Vec<EquivalenceRow>| rows[1].shift = 0;
    assert_edit_detected(&sandbox, clear_shift, &["0.00001: ", "`shift` is 0, but should be 1"]);

    let sandbox = create_single_family_dataset("heaps = 2", "'0.6', '0.4'");
    let add_false_equivalence = |rows: &mut Vec<EquivalenceRow>| {
        let (same_as, evidence) = ("0.4".into(), "observed".into());
        rows[0] = EquivalenceRow { same_as, evidence, shift: 0, heaps: Some(0), ..rows[0].clone() };
    };
    assert_edit_detected(
        &sandbox,
        add_false_equivalence,
        &["0.6: ", "the value sequences differ at heap 2"],
    );
}

#[test]
fn streams_values_exceeding_memory_limit() {
    let sandbox =
        create_single_family_dataset("heaps = 1_200_000\nstore_heaps = 1_200_000", "'0.77'");
    let (low_memory_args, dir) =
        (["verify", "out", "--memory-limit", "32MiB"], sandbox.path("out"));
    let output = sandbox.run_ok(&low_memory_args);
    assert!(
        output.contains("more follow from proofs") && !output.contains("Not checked"),
        "{output}"
    );
    let mut values = read_values(&dir);
    *values.get_mut(&("0.77".into(), 1_199_999)).unwrap() ^= 1;
    replace_values(&dir, &values);
    assert!(
        sandbox
            .run_with_exit_code(1, &low_memory_args)
            .0
            .contains("heap 1199999 does not follow the pattern")
    );
}

#[test]
fn memory_limit_error_suggests_sufficient_limit() {
    let sandbox = create_single_family_dataset("heaps = 1", "'0.xxxx', '4.xxxx'");
    let output = sandbox.run_rejected(&["verify", "out", "--memory-limit", "32MiB"]);
    let limit = output.split_whitespace().skip_while(|&word| word != "--memory-limit").nth(1);
    sandbox.run_ok(&["verify", "out", "--memory-limit", limit.unwrap()]);
}

#[test]
fn bit_flip_error_names_file() {
    let sandbox = create_dataset(VERIFY_CONFIG);
    let mut bytes = fs::read(sandbox.path("out/counts.parquet")).unwrap();
    bytes[100] ^= 4;
    sandbox.write_file("out/counts.parquet", bytes);
    assert_verify_fails(&sandbox, &["counts.parquet is corrupt"]);
}

#[test]
fn validates_misere_games_against_quotients() {
    let sandbox = create_single_family_dataset(
        "heaps = 300",
        "'0.77 misere', 'lasker misere', '0.123 misere'",
    );
    let output = sandbox.run_ok(&["verify", "out"]);
    assert!(output.contains("proofs        3 of 3") && !output.contains("Not checked"), "{output}");
    let missing = ["0.77 misere: missing row in quotients.parquet"];
    assert_edit_detected::<QuotientRow>(&sandbox, |rows| drop(rows.remove(0)), &missing);
    let change_outcome_period = |rows: &mut Vec<PeriodRow>| rows[2].outcome_period = Some(1);
    assert_edit_detected(&sandbox, change_outcome_period, &["0.123 misere: ", "outcome_period"]);
    let (dir, original) = (sandbox.path("out"), read_values(&sandbox.path("out")));
    for (game, heap) in [("0.77 misere", 20), ("0.77 misere", 300), ("4.[3] misere", 9)] {
        let mut changed = original.clone();
        *changed.get_mut(&(game.into(), heap)).unwrap() ^= 1;
        replace_values(&dir, &changed);
        assert_verify_fails(&sandbox, &[&format!("{game}: "), &format!("heap {heap} ")]);
    }
}

#[test]
#[ignore = "takes 1 to 2 minutes per dataset"]
fn committed_datasets_pass_verification() {
    let data_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
    let directories = fs::read_dir(data_directory).unwrap().map(|entry| entry.unwrap().path());
    let is_committed = |directory: &std::path::PathBuf| {
        directory.join("manifest.json").exists() && !directory.join("state").exists()
    };
    let directories: Vec<_> = directories.filter(is_committed).collect();
    assert!(!directories.is_empty());
    for directory in directories {
        // The proof of `0.106` takes hours, so it is not checked.
        TestSandbox::new().run_with_exit_code(3, &["verify", directory.to_str().unwrap()]);
    }
}
