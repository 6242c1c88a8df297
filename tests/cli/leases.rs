//! Tests of leases: stale, renewed, suspended and copied lease files.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use nimsweep::dataset::{AppendOnlyTable, Manifest, RunRow};
use serde_json::{Value, json};

use crate::common::TestSandbox;
use crate::dataset::{
    BackgroundRun, build_run_args, copy_directory, create_sandbox, format_family, read_all_files,
    wait_until,
};

fn create_open_game_sandbox() -> TestSandbox {
    create_sandbox(&format!("store_heaps = 9\nthreads = 1\n{}", format_family("'0.06'")))
}

/// Writes a lease of another host that was last renewed `age` ago.
fn create_remote_lease(sandbox: &TestSandbox, name: &str, age: Duration) {
    let path = format!("out/state/leases/{name}.lock");
    let holder = json!({"host": "remote", "process": 1, "shard": null, "fingerprint": ""});
    sandbox.write_file(&path, holder.to_string());
    File::open(sandbox.path(&path)).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

fn send_signal(run: &BackgroundRun, signal: &str) {
    let status = Command::new("kill").args([signal, &run.0.id().to_string()]).status();
    assert!(status.unwrap().success());
}

#[test]
fn stale_leases_expire_together_outside_time_limit() {
    let sandbox = create_open_game_sandbox();
    for index in 0..200 {
        create_remote_lease(&sandbox, &index.to_string(), Duration::from_secs(60));
    }
    let (_, log) =
        sandbox.run_with_exit_code(0, &build_run_args("out", "--heaps 50 --time-limit 2s"));
    assert!(log.contains("200 unrenewed leases") && log.contains("host remote"), "{log}");
    assert_eq!(sandbox.read_rows("out/periods.parquet")[0]["stopped_by"], "heaps");
    assert!(read_all_files(&sandbox.path("out/state/leases")).is_empty());
}

#[test]
fn signal_ends_lease_wait() {
    let sandbox = create_open_game_sandbox();
    create_remote_lease(&sandbox, "remote", Duration::ZERO);
    let mut command = sandbox.build_command(&build_run_args("out", "--heaps 50"));
    let mut run = BackgroundRun(command.stderr(Stdio::piped()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(run.0.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(line.contains("1 unrenewed lease"), "{line}");
    assert_eq!(run.signal_and_wait("-TERM").code(), Some(143));
    assert!(sandbox.path("out/state/leases/remote.lock").exists());
    assert!(!sandbox.path("out/manifest.json").exists());
}

#[test]
fn renewed_lease_with_invisible_pid_is_kept() {
    let sandbox = create_open_game_sandbox();
    drop(BackgroundRun::spawn(&sandbox, &build_run_args("other", "--time-limit 5m")));
    // The lease names this host and a PID that does not exist, but the test renews it.
    let (_, text) = read_all_files(&sandbox.path("other/state/leases")).pop_first().unwrap();
    let pid = serde_json::from_slice::<Value>(&text).unwrap()["process"].to_string();
    sandbox.write_file("out/state/leases/hidden.lock", text);
    let lease = File::open(sandbox.path("out/state/leases/hidden.lock")).unwrap();
    let mut command = sandbox.build_command(&build_run_args("out", "--heaps 50"));
    let mut run = command.stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the run to exit", || {
        lease.set_modified(SystemTime::now()).unwrap();
        run.try_wait().unwrap().is_some()
    });
    let output = run.wait_with_output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(message.contains(&format!("PID {pid} on host ")), "{message}");
    assert!(message.contains("out/state/leases/hidden.lock"), "{message}");
}

#[test]
fn suspended_run_keeps_lease_and_time_limit() {
    let sandbox = create_open_game_sandbox();
    let start_time = Instant::now();
    let mut run = BackgroundRun::spawn(&sandbox, &build_run_args("out", "--time-limit 5m"));
    send_signal(&run, "-STOP");
    let stat_path = format!("/proc/{}/stat", run.0.id());
    wait_until("the suspension", || {
        fs::read_to_string(&stat_path).ok().is_none_or(|stat| stat.contains(") T "))
    });
    copy_directory(&sandbox, &sandbox.path("out"), "copy");
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.run_ok(&build_run_args("copy", "--heaps 50")));
        let (_, message) = sandbox.run_with_exit_code(1, &build_run_args("out", "--heaps 50"));
        assert!(message.contains("another run"), "{message}");
    });
    send_signal(&run, "-CONT");
    run.signal_and_wait("-TERM");
    // The refusal waited 3 s for a heartbeat, during which the run was suspended.
    let max_seconds = start_time.elapsed().as_secs_f64() - 2.0;
    assert!(
        Manifest::read_from_directory(&sandbox.path("out")).unwrap().seconds_used < max_seconds
    );
    assert!(RunRow::read_all_rows(&sandbox.path("out")).unwrap()[0].seconds < max_seconds);
}
