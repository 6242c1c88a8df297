//! Tests of the `nimsweep report` command. The tests in tests/python check the page's contents.

use crate::common::TestSandbox;

#[cfg(feature = "report")]
#[test]
fn regenerates_report_between_runs() {
    let sandbox = TestSandbox::new();
    sandbox.write_file("one.toml", "heaps = 1\n[[family]]\nname = 'one'\nrules = ['kayles']");
    for (heaps, expected_text) in
        [("1", "proved for 0 of 1 game."), ("200", "proved for 1 of 1 game.")]
    {
        sandbox.run_ok(&["run", "one.toml", "--heaps", heaps]);
        let path = sandbox.run_ok(&["report", "data/one"]);
        assert!(
            std::fs::read_to_string(sandbox.path(path.trim())).unwrap().contains(expected_text)
        );
    }
}

#[cfg(feature = "report")]
#[test]
fn rejects_missing_or_corrupt_dataset() {
    let sandbox = TestSandbox::new();
    assert!(sandbox.run_rejected(&["report", "."]).contains("nimsweep run"));
    sandbox.run_ok(&["run", "--heaps", "50", "--out", "out"]);
    sandbox.write_file("out/periods.parquet", "PAR1");
    assert!(sandbox.run_with_exit_code(1, &["report", "out"]).1.contains("periods.parquet"));
    assert!(!sandbox.path("out/report.html").exists());
}

#[cfg(feature = "report")]
#[test]
fn bit_flip_error_names_table_once() {
    let sandbox = TestSandbox::new();
    sandbox.run_ok(&["run", "--heaps", "300", "--out", "out"]);
    for table in ["periods", "counts", "comparisons", "equivalences"] {
        let name = format!("out/{table}.parquet");
        let original = std::fs::read(sandbox.path(&name)).unwrap();
        let mut corrupted = original.clone();
        corrupted[20] ^= 1;
        sandbox.write_file(&name, corrupted);
        let message = sandbox.run_with_exit_code(1, &["report", "out"]).1;
        assert_eq!(message.matches(&name).count(), 1, "{message}");
        sandbox.write_file(&name, original);
    }
}

#[cfg(feature = "report")]
#[test]
fn requires_only_periods_and_manifest() {
    let sandbox = TestSandbox::new();
    sandbox.run_ok(&["run", "--out", "whole"]);
    for name in ["periods.parquet", "manifest.json"] {
        let contents = std::fs::read(sandbox.path("whole").join(name)).unwrap();
        sandbox.write_file(&format!("bare/{name}"), contents);
    }
    let path = sandbox.run_ok(&["report", "bare"]);
    let page = std::fs::read_to_string(sandbox.path(path.trim())).unwrap();
    for expected_text in ["for 375 of 400 games", "no compared pairs", "no stored values or counts"]
    {
        assert!(page.contains(expected_text), "{expected_text}");
    }
}

#[cfg(not(feature = "report"))]
#[test]
fn disabled_report_feature_gives_build_hint() {
    assert!(
        TestSandbox::new().run_rejected(&["report", "."]).contains("without --no-default-features")
    );
}
