//! Tests of behavior common to all commands: help, completions, exit codes and broken pipes.

use crate::common::TestSandbox;

const COMMANDS: [&str; 11] = [
    "run",
    "show",
    "play",
    "find",
    "claims",
    "init",
    "status",
    "merge",
    "verify",
    "report",
    "completions",
];

#[test]
fn every_command_help_has_examples() {
    for command in COMMANDS {
        let help = TestSandbox::new().run_ok(&[command, "--help"]);
        let examples = help.split_once("Example").unwrap_or_default().1;
        assert!(examples.contains(&format!("nimsweep {command}")), "{help}");
    }
}

#[test]
fn completions_include_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = TestSandbox::new().run_ok(&["completions", shell]);
        assert!(COMMANDS.iter().chain(&["time-limit"]).all(|word| script.contains(word)));
    }
}

#[test]
fn rejects_unknown_instruction_set() {
    let sandbox = TestSandbox::new();
    let output =
        sandbox.build_command(&["show", "nim"]).env("NIMSWEEP_SIMD", "mmx").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("avx2"));
}

#[test]
fn commands_exit_cleanly_on_broken_pipe() {
    let sandbox = TestSandbox::new();
    for args in [
        &["show", "nim", "--heaps", "1e6", "--format", "csv"][..],
        &["show", "kayles", "--format", "json"],
        &["show", "kayles"],
        &["init"],
        &["completions", "bash"],
        &["run", "--out", "survey"],
        &["status", "survey"],
        &["verify", "survey"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.build_command(args).stdout(writer).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !message.contains("pipe"), "{args:?}: {message}");
    }
    assert_eq!(sandbox.read_rows("survey/comparisons.parquet").len(), 64);
}
