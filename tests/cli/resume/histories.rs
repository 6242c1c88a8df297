//! A model test: no history of runs, kills, suspensions, shards, copies and merges loses a result.
//!
//! `NIMSWEEP_HISTORIES` sets the number of histories, and `NIMSWEEP_FIRST_SEED` the first seed. The
//! seed determines the steps. Where a kill or a suspension interrupts a run also depends on timing.

#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use nimsweep::dataset::{Dataset, PeriodRow, TableRow};

use crate::common::TestSandbox;
use crate::dataset::{
    BackgroundRun, LoadedDataset, assert_no_mismatch, build_run_args, read_all_files,
};

const DEFAULT_HISTORY_COUNT: u64 = 4;
const STEP_COUNT: usize = 6;
const DIRECTORIES: [&str; 2] = ["a", "b"];
/// The successive values of `heaps`. The misère quotient grows between the first two.
const MAX_HEAPS: [u64; 5] = [8, 12, 300, 700, 1200];
const RULES: [&str; 9] =
    ["0.6", "0.37", "0.16", "0.45", "0.77", "4.4", "lasker", "0.07 misere", "0.123 misere"];

/// A game that goes `LONG_HEAPS_PER_HEAP` times further than the others, so that its runs save
/// checkpoints. That makes a history far slower, so it is long only for one seed in `LONG_SEED_STEP`.
const LONG_RULE: &str = "0.36";
const LONG_HEAPS_PER_HEAP: u64 = 800;
const LONG_SEED_STEP: u64 = 16;
const STORED_MAX_HEAP: u64 = 2000;

/// Each game's last saved heap, or `u64::MAX` if it is proved.
type Depths = BTreeMap<String, u64>;

/// One history: its directories, and the results that each of them must still contain.
struct History {
    sandbox: TestSandbox,
    rng: fastrand::Rng,
    max_heap_index: usize,
    is_long: bool,
    saved_depths: [Depths; 2],
    /// The duration of an uninterrupted run, within which signals are sent.
    run_duration: Duration,
}

fn write_config(sandbox: &TestSandbox, max_heap: u64, is_long: bool) {
    let (normal, misere) = RULES.split_at(7);
    let long_max_heap = if is_long { LONG_HEAPS_PER_HEAP * max_heap } else { max_heap };
    let config = format!(
        "heaps = {max_heap}\nstore_heaps = {STORED_MAX_HEAP}\nthreads = 1\nquotient_bound = 30\nfamily = [\
         {{ name = 'normal', rules = {normal:?}, reference = '0.6' }}, \
         {{ name = 'misere', rules = {misere:?} }}, \
         {{ name = 'long', rules = ['{LONG_RULE}'], heaps = {long_max_heap} }}]"
    );
    sandbox.write_file("sweep.toml", config);
}

#[track_caller]
fn assert_success_or_message(output: &Output, allowed_messages: &[&str]) -> bool {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_allowed = allowed_messages.iter().any(|message| stderr.contains(message));
    assert!(output.status.success() || is_allowed, "{stderr}");
    output.status.success()
}

impl History {
    /// Returns the arguments of a run in `directory`, and may first extend the config's range.
    fn generate_run_args(&mut self, directory: &str) -> Vec<String> {
        self.max_heap_index = (self.max_heap_index + self.rng.usize(..2)).min(MAX_HEAPS.len() - 1);
        write_config(&self.sandbox, MAX_HEAPS[self.max_heap_index], self.is_long);
        let mut args: Vec<String> =
            build_run_args(directory, "").into_iter().map(Into::into).collect();
        let (rule, max_heap) =
            (self.rng.choice(RULES).unwrap(), self.rng.choice(MAX_HEAPS).unwrap());
        if self.rng.u8(..4) == 0 {
            args.extend(["--only", rule, "--heaps", &max_heap.to_string()].map(String::from));
        }
        println!("  {args:?} at {}", MAX_HEAPS[self.max_heap_index]);
        args
    }

    fn run_with_flags(&self, args: &[String], flags: &str) {
        let args = args.iter().map(String::as_str).chain(flags.split_whitespace());
        self.sandbox.run_ok(&args.collect::<Vec<_>>());
    }

    /// Starts a run in `directory`, and returns at a random moment of it.
    fn start_run(&mut self, directory: &str) -> BackgroundRun {
        let args = self.generate_run_args(directory);
        let mut command = self.sandbox.build_command(&[]);
        let child = command.args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(self.run_duration.mul_f64(self.rng.f64()));
        BackgroundRun(child)
    }

    /// Suspends a run in `directory`, lets another run take over, and resumes the first.
    fn suspend_run(&mut self, index: usize) {
        let directory = DIRECTORIES[index];
        let mut suspended = self.start_run(directory);
        suspended.send_signal("-STOP");
        // A run on another host ignores local file locks, and removes the lease after its timeout.
        let state = self.sandbox.path(directory).join("state");
        if state.join("leases").exists() {
            let leases = read_all_files(&state.join("leases")).into_keys();
            leases.for_each(|path| fs::remove_file(path).unwrap());
        }
        if state.join("nimsweep.lock").exists() {
            fs::remove_file(state.join("nimsweep.lock")).unwrap();
        }
        let args = self.generate_run_args(directory);
        self.run_with_flags(&args, "");
        self.check_directory(index);
        suspended.signal_and_wait("-CONT");
    }

    /// Copies the directory `source` onto the other one. Omits leases, which only add a wait.
    fn copy_directory(&mut self, source: usize) {
        let root = self.sandbox.path(DIRECTORIES[source]);
        for (path, contents) in read_all_files(&root) {
            let name = path.strip_prefix(&root).unwrap();
            if !name.starts_with("state/leases") {
                self.sandbox.write_file(
                    &format!("{}/{}", DIRECTORIES[1 - source], name.display()),
                    contents,
                );
            }
        }
        self.add_depths(1 - source, self.saved_depths[source].clone());
    }

    /// Merges directory `index`, with the other one if `is_importing`. Unfinished shards may refuse.
    fn merge_directory(&mut self, index: usize, is_importing: bool) {
        let args = ["merge", DIRECTORIES[index], DIRECTORIES[1 - index]];
        let output =
            self.sandbox.build_command(&args[..2 + usize::from(is_importing)]).output().unwrap();
        let allowed_messages =
            ["Run each listed shard", "contains no shards", "contains no dataset"];
        if assert_success_or_message(&output, &allowed_messages) && is_importing {
            self.add_depths(index, self.saved_depths[1 - index].clone());
        }
    }

    fn add_depths(&mut self, index: usize, depths: Depths) {
        for (game, depth) in depths {
            let saved_depth = self.saved_depths[index].entry(game).or_default();
            *saved_depth = depth.max(*saved_depth);
        }
    }

    fn apply_random_step(&mut self) {
        let index = self.rng.usize(..DIRECTORIES.len());
        let (directory, has_other) = (DIRECTORIES[index], !self.saved_depths[1 - index].is_empty());
        let kind = self.rng.u8(..9);
        println!("step of kind {kind} in {directory}");
        match kind {
            0 | 1 => drop(self.start_run(directory)),
            2 => self.suspend_run(index),
            // A sweep of two shards, in one directory or in both, which may lack its second shard.
            3 | 4 => {
                let mut args = self.generate_run_args(directory);
                self.run_with_flags(&args, "--shard 0/2");
                args[3] = self.rng.choice(DIRECTORIES).unwrap().into();
                if self.rng.u8(..4) > 0 {
                    self.run_with_flags(&args, "--shard 1/2");
                    self.check_directory(1 - index);
                    self.merge_directory(index, args[3] != directory);
                }
            }
            5 | 6 if has_other => self.copy_directory(1 - index),
            7 => self.merge_directory(index, has_other),
            _ => {
                let args = self.generate_run_args(directory);
                self.run_with_flags(&args, "");
            }
        }
        self.check_directory(index);
        let files = ["manifest.json", PeriodRow::FILE];
        if files.iter().all(|name| self.sandbox.path(directory).join(name).exists()) {
            assert_no_mismatch(&self.sandbox, directory);
        }
    }

    /// Asserts that directory `index` has every result that was ever saved in it, and that its
    /// tables show them if it is complete.
    fn check_directory(&mut self, index: usize) {
        let root = self.sandbox.path(DIRECTORIES[index]);
        let results =
            nimsweep_sweep::read_merged_results(&root, &|warning| panic!("{warning}")).unwrap();
        let depths: Depths = results
            .iter()
            .map(|(game, result)| (game.to_string(), result.to_result().depth()))
            .collect();
        for (game, saved_depth) in &self.saved_depths[index] {
            assert!(
                depths.get(game) >= Some(saved_depth),
                "{game} was at {saved_depth}: {depths:?}"
            );
        }
        if root.join("manifest.json").exists() && Dataset::open(&root).unwrap().manifest.complete {
            let to_depth =
                |row: PeriodRow| (row.game, row.proof.map_or(row.computed_to, |_| u64::MAX));
            let rows = PeriodRow::read_table(&root).unwrap();
            assert_eq!(rows.into_iter().map(to_depth).collect::<Depths>(), depths);
        }
        self.saved_depths[index] = depths;
    }
}

#[test]
fn random_histories_lose_no_result() {
    let read_variable = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first_seed = read_variable("NIMSWEEP_FIRST_SEED").unwrap_or(0);
    let history_count = read_variable("NIMSWEEP_HISTORIES").unwrap_or(DEFAULT_HISTORY_COUNT);
    let max_heap = MAX_HEAPS[MAX_HEAPS.len() - 1];
    let clean_runs = [false, true].map(|is_long| {
        let sandbox = TestSandbox::new();
        write_config(&sandbox, max_heap, is_long);
        let start_time = Instant::now();
        sandbox.run_ok(&build_run_args("timed", ""));
        let run_duration = start_time.elapsed();
        assert!(!is_long || !read_all_files(&sandbox.path("timed/state/checkpoints")).is_empty());
        (LoadedDataset::run_and_read(&sandbox, "clean", ""), run_duration)
    });
    for seed in first_seed..first_seed + history_count {
        println!("seed {seed}");
        let is_long = seed % LONG_SEED_STEP == 0;
        let (expected, run_duration) = &clean_runs[usize::from(is_long)];
        let mut history = History {
            sandbox: TestSandbox::new(),
            rng: fastrand::Rng::with_seed(seed),
            max_heap_index: 0,
            is_long,
            saved_depths: Default::default(),
            run_duration: *run_duration,
        };
        (0..STEP_COUNT).for_each(|_| history.apply_random_step());
        write_config(&history.sandbox, max_heap, is_long);
        let directory = history.rng.choice(DIRECTORIES).unwrap();
        LoadedDataset::run_and_read(&history.sandbox, directory, "").assert_equal(expected);
    }
}
