//! Tests of a family's `conjectures` key, the `conjectures` table and its summaries.

use nimsweep_dataset::{ConjectureOutcome, ConjectureRow, PeriodRow, TableRow};

use crate::common::TestSandbox;

fn write_config(sandbox: &TestSandbox, rule: &str, conjectures: &str) {
    let family =
        format!("name = 'f'\nrules = ['{rule}']\nk = '1..6'\nconjectures = [{conjectures}]");
    sandbox.write_file("c.toml", format!("heaps = 300\nout = 'out'\n[[family]]\n{family}"));
}

#[test]
fn run_and_status_list_counterexamples() {
    let sandbox = TestSandbox::new();
    write_config(&sandbox, "4.0 take=1..$k", "'period == k + 1'");
    let expected = "Conjecture in f: period == k + 1\n  holds for 3, fails for 3, unknown for 0\n  \
                    smallest counterexamples:\n    4.0 take=1..2\n    4.0 take=1..4\n";
    for arguments in [["run", "c.toml"], ["status", "out"]] {
        let output = sandbox.run_ok(&arguments);
        assert!(output.contains(expected), "{output}");
    }
}

#[test]
fn null_or_arithmetic_error_gives_unknown() {
    use ConjectureOutcome::{Fails, Holds, Unknown};

    let sandbox = TestSandbox::new();
    // 0.6 is open, so its period is null.
    let conjectures = "'k < 3 or period > 0', 'period > 0 and k < 3', '6 // (k - 2) < 9'";
    write_config(&sandbox, "0.6 every-part=1..,$k", conjectures);
    let output = sandbox.run_ok(&["run", "c.toml"]);
    assert!(output.contains("divides by zero for the member `0.6 every-part=1..,2`"), "{output}");
    let rows = ConjectureRow::read_table(&sandbox.path("out")).unwrap();
    let outcomes = Vec::from_iter(rows.iter().map(|row| row.outcome));
    assert_eq!(outcomes.len(), 18);
    assert_eq!(outcomes[3..9], [Holds, Unknown, Unknown, Unknown, Fails, Holds]);
}

#[test]
fn changed_conjecture_recomputes_no_game() {
    let sandbox = TestSandbox::new();
    let run_with = |conjectures| {
        write_config(&sandbox, "4.0 take=1..$k", conjectures);
        let output = sandbox.run_ok(&["run", "c.toml"]);
        // The rows include each game's compute time.
        (output, PeriodRow::read_table(&sandbox.path("out")).unwrap())
    };
    let (_, original_rows) = run_with("'period < 0'");
    let (output, rows) = run_with("'period > k'");
    assert!(output.contains("period > k\n  holds for 6") && !output.contains("period < 0"));
    assert_eq!(rows, original_rows);
    assert!(!run_with("").0.contains("Conjecture"));
    assert!(!sandbox.path("out").join(ConjectureRow::FILE).exists());
}

#[test]
fn rejects_invalid_conjectures() {
    let sandbox = TestSandbox::new();
    for (conjectures, expected) in [
        ("'perod == 2'", "did you mean `period`?"),
        ("'status == 2'", "nor an integer column"),
        ("'period = 2'", "write `==` for `=`"),
        ("'k > 1', 'k > 1'", "the same conjecture twice"),
        ("true", "must be a quoted string"),
    ] {
        write_config(&sandbox, "4.0 take=1..$k", conjectures);
        let message = sandbox.run_rejected(&["run", "c.toml"]);
        assert!(message.contains(expected) && message.contains("c.toml:7"), "{message}");
    }
}
