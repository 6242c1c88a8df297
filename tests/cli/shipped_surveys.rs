//! Tests of the committed datasets: four digits, also in format 1, and five digits.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use nimsweep::dataset::{CheckRow, EquivalenceRow, Manifest, PeriodRow, TableRow};
use nimsweep::game::Status;

use crate::common::TestSandbox;
use crate::dataset::copy_directory;

const FOUR_DIGIT_DIRECTORIES: [&str; 2] =
    ["data/four-digits", "tests/samples/format-1/four-digits"];
const FIVE_DIGIT_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/five-digits");

/// Clears the columns of `row` that depend on the run or do not exist in format 1.
fn to_format_1_row(row: PeriodRow) -> PeriodRow {
    let (settled_at, outcome_preperiod, outcome_period) = (None, None, None);
    PeriodRow { stored_to: 0, seconds: 0.0, settled_at, outcome_preperiod, outcome_period, ..row }
}

#[test]
fn committed_early_proofs_are_reproducible() {
    for directory in FOUR_DIGIT_DIRECTORIES {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
        let (config, manifest) = (
            directory.join("four-digits.toml"),
            Manifest::read_from_directory(&directory).unwrap(),
        );
        assert_eq!(manifest.config.text, std::fs::read_to_string(&config).unwrap());
        assert_eq!(EquivalenceRow::read_table(&directory).unwrap().len(), 8192);

        let sandbox = TestSandbox::new();
        sandbox.run_ok(&["run", config.to_str().unwrap(), "--heaps", "600", "--out", "again"]);
        let read_early_proofs = |directory: &Path| -> HashMap<_, _> {
            let rows = PeriodRow::read_table(directory).unwrap().into_iter();
            rows.filter(|row| row.status == Status::Proved && row.computed_to <= 600)
                .map(|row| (row.label.clone(), to_format_1_row(row)))
                .collect()
        };
        let committed = read_early_proofs(&directory);
        assert!(committed.len() > 4000);
        assert!(committed == read_early_proofs(&sandbox.path("again")));
    }
}

#[test]
fn committed_tables_support_status_and_import() {
    for (directory, proved_count) in FOUR_DIGIT_DIRECTORIES.into_iter().zip(["5,148", "5,027"]) {
        let sandbox = TestSandbox::new();
        copy_directory(&sandbox, &Path::new(env!("CARGO_MANIFEST_DIR")).join(directory), "shipped");
        let status = sandbox.run_ok(&["status", "shipped"]);
        assert!(
            status.contains(&format!("8,192 games: {proved_count} proved"))
                && status.contains("--only"),
            "{status}"
        );

        sandbox.write_file(
            "one.toml",
            "heaps = 3000\n[[family]]\nname = 'f'\nrules = ['0.5246', '0.77']",
        );
        sandbox.run_ok(&["run", "one.toml", "--out", "out", "--from", "shipped"]);
        let row = PeriodRow::read_table(&sandbox.path("out")).unwrap().remove(0);
        assert_eq!((row.period, row.stored_to), (Some(73_753_658), 3000));
    }
}

#[test]
fn five_digit_proofs_have_check_records() {
    let directory = Path::new(FIVE_DIGIT_DIRECTORY);
    let manifest = Manifest::read_from_directory(directory).unwrap();
    assert_eq!(manifest.config.text, include_str!("../../configs/five-digits.toml"));

    let checks = CheckRow::read_table(directory).unwrap().into_iter();
    let checked: HashSet<_> = checks
        .filter(|check| check.checker == CheckRow::VERIFY)
        .map(|check| (check.game, Some(check.preperiod), Some(check.period)))
        .collect();
    let rows = PeriodRow::read_table(directory).unwrap().into_iter();
    let unchecked: Vec<_> = rows
        .filter(|row| row.status == Status::Proved)
        .filter(|row| !checked.contains(&(row.game.clone(), row.preperiod, row.period)))
        .map(|row| row.game)
        .collect();
    assert_eq!(unchecked, ["0.106"]);
}

#[test]
fn five_digit_proofs_are_reproducible() {
    let sandbox = TestSandbox::new();
    sandbox.write_file("part.toml", "heaps = 3000\n[[family]]\nname = 'f'\nrules = ['0.3xx7x']");
    sandbox.run_ok(&["run", "part.toml", "--out", "again"]);
    let committed: HashMap<_, _> = PeriodRow::read_table(Path::new(FIVE_DIGIT_DIRECTORY))
        .unwrap()
        .into_iter()
        .map(|row| (row.game.clone(), row))
        .collect();

    let mut proved_count = 0;
    for row in PeriodRow::read_table(&sandbox.path("again")).unwrap() {
        let expected = &committed[&row.game];
        if row.status == Status::Proved {
            assert_eq!((row.preperiod, row.period), (expected.preperiod, expected.period));
            proved_count += 1;
        } else {
            assert!(expected.computed_to > 3000, "{}", row.game);
        }
    }
    assert_eq!(proved_count, 49);
}
