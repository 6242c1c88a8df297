//! Tests scripts/submit-slurm.sh with a mock `sbatch` and with a single-node cluster on loopback.

use std::fs::{self, Permissions};
use std::net::{TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::common::TestSandbox;
use crate::dataset::wait_until;

const SUBMIT_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/submit-slurm.sh");
/// File names with shell metacharacters and `sbatch` filename patterns, to test quoting.
const CONFIG_FILE_NAME: &str = "my $(touch run) 'config' é.toml";
const OUTPUT_DIRECTORY: &str = "the night's %j; data";

struct SlurmCluster {
    /// Directory for the daemons' config, state and log files.
    state_directory: TestSandbox,
    /// Working directory from which jobs are submitted.
    submit_directory: TestSandbox,
    daemons: Vec<Child>,
}

impl SlurmCluster {
    fn start_daemons() -> Self {
        let mut cluster = Self {
            state_directory: TestSandbox::new(),
            submit_directory: TestSandbox::new(),
            daemons: Vec::new(),
        };
        let host = cluster.run_program("hostname", &["-s"]);
        // The daemons bind to the address that the hostname resolves to, so it must be loopback.
        let addresses = (&*host, 0).to_socket_addrs().unwrap().map(|address| address.ip());
        let addresses: Vec<_> = addresses.filter(|address| address.is_ipv4()).collect();
        assert!(addresses.iter().all(|address| address.is_loopback()), "{host} is not loopback");
        let address = addresses[0];
        let ports = [(); 2].map(|()| TcpListener::bind((address, 0)).unwrap());
        let [controller_port, node_port] = ports.map(|port| port.local_addr().unwrap().port());

        let dir = cluster.state_directory.path("");
        fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
        let dir = dir.to_str().unwrap().trim_end_matches('/');
        let settings = format!(
            "ClusterName=test
             SlurmctldHost={host}({address})
             SlurmctldPort={controller_port}
             SlurmdPort={node_port}
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
             SlurmUser=root
             AuthInfo=socket={dir}/socket,cred_expire=5
             StateSaveLocation={dir}/state
             SlurmdSpoolDir={dir}/spool
             SlurmctldPidFile={dir}/slurmctld.pid
             SlurmdPidFile={dir}/slurmd.pid
             SlurmdParameters=config_overrides
             ProctrackType=proctrack/linuxproc
             TaskPlugin=task/none
             MpiDefault=none
             SelectType=select/cons_tres
             SelectTypeParameters=CR_CPU
             SchedulerParameters=batch_sched_delay=0,sched_interval=1
             ReturnToService=2
             NodeName={host} NodeAddr={address} CPUs=2 RealMemory=2048
             PartitionName=main Nodes=ALL Default=YES State=UP\n"
        );
        cluster.state_directory.write_file("slurm.conf", settings);

        let key = format!("{dir}/munge.key");
        cluster.run_program("mungekey", &["--create", "--keyfile", &key]);
        let files =
            ["socket", "pid-file", "seed-file"].map(|name| format!("--{name}={dir}/{name}"));
        cluster
            .spawn_daemon("munged", &["-F", "--key-file", &key, &files[0], &files[1], &files[2]]);
        wait_until("munge", || cluster.state_directory.path("socket").exists());
        cluster.spawn_daemon("slurmctld", &["-D"]);
        cluster.spawn_daemon("slurmd", &["-D"]);
        wait_until("the node", || cluster.run_program("sinfo", &["-h", "-o", "%t"]) == "idle");
        cluster
    }

    fn build_command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.submit_directory.path("")).stdin(Stdio::null());
        command.env("SLURM_CONF", self.state_directory.path("slurm.conf"));
        command.env("NIMSWEEP", env!("CARGO_BIN_EXE_nimsweep"));
        // Use the slowest kernels, to maximize the time available for requeueing a task.
        command.env("NIMSWEEP_SIMD", "portable");
        command
    }

    fn spawn_daemon(&mut self, program: &str, args: &[&str]) {
        let log = fs::File::create(self.state_directory.path(&format!("{program}.log"))).unwrap();
        let mut command = self.build_command(program, args);
        let daemon = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        self.daemons.push(daemon.unwrap_or_else(|error| panic!("cannot start {program}: {error}")));
    }

    #[track_caller]
    fn run_program(&self, program: &str, args: &[&str]) -> String {
        let output = self.build_command(program, args).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Submits a three-shard sweep with `options`, and returns the array and merge job IDs.
    fn submit_sweep(&self, options: &[&str]) -> [String; 2] {
        let output = self.run_program(
            SUBMIT_SCRIPT,
            &[&[CONFIG_FILE_NAME, OUTPUT_DIRECTORY, "3", "--mem=1G"], options].concat(),
        );
        let ids = output.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned());
        ids.collect::<Vec<_>>().try_into().unwrap()
    }

    /// Waits until the queue is empty, and returns the final state of `job`.
    fn wait_for_job_state(&self, job: &str) -> String {
        wait_until("the jobs", || self.run_program("squeue", &["-h"]).is_empty());
        self.run_program("squeue", &["-h", "--states=all", "-o", "%T", "-j", job])
    }

    fn read_log(&self, name: &str) -> String {
        fs::read_to_string(self.submit_directory.path(&format!("nimsweep-{name}.log")))
            .unwrap_or_default()
    }
}

impl Drop for SlurmCluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let files = [&self.state_directory, &self.submit_directory]
                .map(|dir| fs::read_dir(dir.path("")).unwrap());
            for path in files.into_iter().flatten().flatten().map(|entry| entry.path()) {
                if path.extension().is_some_and(|extension| extension == "log") {
                    eprintln!(
                        "{}:\n{}",
                        path.display(),
                        fs::read_to_string(&path).unwrap_or_default()
                    );
                }
            }
            let _ = self.build_command("scancel", &["--name=nimsweep"]).status();
        }
        for daemon in self.daemons.iter_mut().rev() {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}

fn read_sorted_rows(submit_directory: &TestSandbox, dir: &str, table: &str) -> Vec<String> {
    let remove_seconds = |mut row: Value| {
        row.as_object_mut().unwrap().remove("seconds");
        row.to_string()
    };
    let mut rows: Vec<_> = submit_directory
        .read_rows(&format!("{dir}/{table}"))
        .into_iter()
        .map(remove_seconds)
        .collect();
    rows.sort();
    rows
}

#[test]
#[ignore = "needs root and Slurm's daemons; run `make test-slurm`"]
fn requeued_job_array_matches_unsharded_run() {
    let cluster = SlurmCluster::start_daemons();
    let submit_directory = &cluster.submit_directory;

    submit_directory.write_file(CONFIG_FILE_NAME, "heaps = 'many'");
    let rejected_output = cluster
        .build_command(SUBMIT_SCRIPT, &[CONFIG_FILE_NAME, OUTPUT_DIRECTORY, "3"])
        .output()
        .unwrap();
    assert_eq!(rejected_output.status.code(), Some(2));
    assert_eq!(cluster.run_program("squeue", &["-h", "--states=all"]), "");

    // The dense games make each shard run long enough to be interrupted.
    submit_directory.write_file(
        CONFIG_FILE_NAME,
        "heaps = 120_000\nstore_heaps = 300\ncompare = { name = 'c', base = 'a', other = 'b' }\n\
         family = [{ name = 'a', rules = ['0.0x', '0.76'] }, { name = 'b', rules = ['4.0x', '4.76'] }]",
    );
    let [_, merge] = cluster.submit_sweep(&["--array=1"]);
    assert_eq!(cluster.wait_for_job_state(&merge), "FAILED");
    assert!(cluster.read_log(&format!("{merge}-merge")).contains("missing"));

    let [array, merge] = cluster.submit_sweep(&["--array=0,2", "--cpus-per-task=1"]);
    let task = format!("{array}_0");
    wait_until("task 0 to start", || cluster.read_log(&task).contains("Running"));
    cluster.run_program("scontrol", &["requeue", &task]);
    assert_eq!(cluster.wait_for_job_state(&merge), "COMPLETED");
    let log = cluster.read_log(&task);
    let resumed = log.split_once("Interrupted and saved").unwrap_or_default().1;
    assert!(resumed.contains("continuing earlier work") && log.contains("(1 thread,"), "{log}");

    submit_directory.run_ok(&["run", CONFIG_FILE_NAME, "--out", "whole"]);
    for table in
        ["periods", "counts", "comparisons", "equivalences"].map(|t| format!("{t}.parquet"))
    {
        assert_eq!(
            read_sorted_rows(submit_directory, OUTPUT_DIRECTORY, &table),
            read_sorted_rows(submit_directory, "whole", &table),
            "{table}"
        );
    }
    assert_eq!(
        read_sorted_rows(submit_directory, OUTPUT_DIRECTORY, "values"),
        read_sorted_rows(submit_directory, "whole", "values")
    );
    assert!(!submit_directory.path("run").exists());
}

/// Runs the script with `args` and a mock `sbatch`, as if inside a job with 9000 MB of memory.
/// Returns the exit code and the recorded `sbatch` calls.
fn submit_to_mock(sandbox: &TestSandbox, args: &str) -> (Option<i32>, Vec<String>) {
    sandbox.write_file(
        "bin/sbatch",
        "#!/bin/sh\necho \"memory=$SLURM_MEM_PER_NODE $*\" >> calls\necho 7\n",
    );
    sandbox.write_file("bin/scontrol", "#!/bin/sh\nexit 1\n");
    for mock in ["bin/sbatch", "bin/scontrol"] {
        fs::set_permissions(sandbox.path(mock), Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(SUBMIT_SCRIPT);
    command.args(args.split(' ')).current_dir(sandbox.path("")).env("PATH", path);
    command.env("NIMSWEEP", env!("CARGO_BIN_EXE_nimsweep")).env("SLURM_MEM_PER_NODE", "9000");
    let code = command.output().unwrap().status.code();
    let calls = fs::read_to_string(sandbox.path("calls")).unwrap_or_default();
    (code, calls.lines().map(String::from).collect())
}

#[test]
fn submit_copies_config_and_sets_merge_resources() {
    let (sandbox, config) =
        (TestSandbox::new(), "heaps = 50\nfamily = [{ name = 'a', rules = '0.xx' }]");
    sandbox.write_file("my.toml", config);
    assert_eq!(submit_to_mock(&sandbox, "my.toml out 1002"), (Some(2), vec![]));

    let task_options = "--ntasks-per-node 2 --mincpus=16 --mem-per-gpu=9G --exclusive";
    let (code, calls) = submit_to_mock(
        &sandbox,
        &format!("my.toml out 4 -c 32 --mem=200G -t9:00:00 {task_options} -p long"),
    );
    let [tasks, merge] = &calls[..] else { panic!("{code:?} {calls:?}") };
    assert!(
        tasks.starts_with("memory= ") && tasks.contains("-c 32 --mem=200G -t9:00:00"),
        "{tasks}"
    );
    assert!(tasks.contains(task_options), "{tasks}");
    assert!(merge.contains("=append -p long --cpus-per-task=1 --mem=1024M"), "{merge}");
    sandbox.write_file("my.toml", "edited");
    let copy = tasks.split(' ').find(|word| word.ends_with(".toml")).unwrap();
    assert_eq!(fs::read_to_string(sandbox.path(copy)).unwrap(), config);
}

#[test]
fn relative_paths_survive_chdir() {
    let sandbox = TestSandbox::new();
    sandbox.write_file("my.toml", "heaps = 50\nfamily = [{ name = 'a', rules = '0.7x' }]");
    let job_directory = TestSandbox::new();
    let (_, calls) = submit_to_mock(&sandbox, "my.toml out 1 --chdir=elsewhere");
    for call in calls {
        let arguments = call.split(' ').skip_while(|word| !word.starts_with("--as-"));
        let mut job = Command::new(SUBMIT_SCRIPT);
        job.args(arguments).current_dir(job_directory.path("")).env("SLURM_ARRAY_TASK_ID", "0");
        let output = job.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(sandbox.read_rows("out/periods.parquet").len(), 8);
}
