//! Test helpers that run sweeps and load entire datasets into memory for comparison.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nimsweep::dataset::{
    ComparisonRow, CountRow, CycleRow, Dataset, EquivalenceRow, PeriodRow, PrefixRow, RareHeapRow,
    TableRow, values,
};

use crate::common::TestSandbox;

/// A config with proved, sparse, dense and equivalent games, a saltus, references and a comparison.
pub const MIXED_CONFIG: &str = r#"
heaps = 3000
store_heaps = 30_000

[[family]]
name = "no-split"
rules = ["0.xx"]
x = "3..6"
reference = "0.6"

[[family]]
name = "split"
rules = ["4.xx"]
x = "3..6"

[[family]]
name = "capped"
rules = ["4.0 take=1..$k", "lasker some-part=$k"]
k = "1..3"
reference = "lasker"

[[compare]]
name = "free-split"
base = "no-split"
other = "split"
"#;

/// Creates a sandbox with `config` in sweep.toml.
pub fn create_sandbox(config: &str) -> TestSandbox {
    let sandbox = TestSandbox::new();
    sandbox.write_file("sweep.toml", config);
    sandbox
}

/// Returns the arguments to run sweep.toml into `output_directory`, with space-separated `flags`.
pub fn build_run_args<'a>(output_directory: &'a str, flags: &'a str) -> Vec<&'a str> {
    ["run", "sweep.toml", "--out", output_directory]
        .into_iter()
        .chain(flags.split_whitespace())
        .collect()
}

/// Returns a `[[family]]` section for `rules`, a comma-separated list of quoted rules.
pub fn format_family(rules: &str) -> String {
    format!("[[family]]\nname = \"games\"\nrules = [{rules}]\n")
}

/// Recursively copies the files in `source` to the directory `destination` in `sandbox`.
pub fn copy_directory(sandbox: &TestSandbox, source: &Path, destination: &str) {
    for (path, contents) in read_all_files(source) {
        sandbox.write_file(
            &format!("{destination}/{}", path.strip_prefix(source).unwrap().display()),
            contents,
        );
    }
}

/// Asserts that `verify` finds no mismatch in `directory`. It may leave proofs unchecked.
#[track_caller]
pub fn assert_no_mismatch(sandbox: &TestSandbox, directory: &str) {
    let output = sandbox.build_command(&["verify", directory]).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 3)), "{text}");
}

/// Polls until `is_ready` returns true. The 300-second timeout allows for a heavily loaded machine.
#[track_caller]
pub fn wait_until(description: &str, mut is_ready: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !is_ready() {
        assert!(Instant::now() < deadline, "timed out after 300 s waiting for {description}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A `nimsweep run` child process, which is killed on drop.
pub struct BackgroundRun(pub Child);

impl BackgroundRun {
    /// Spawns the run, and returns once it has locked its output directory.
    pub fn spawn(sandbox: &TestSandbox, args: &[&str]) -> Self {
        let mut command = sandbox.build_command(args);
        let mut process =
            Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        let mut first_line = String::new();
        BufReader::new(process.0.stderr.as_mut().unwrap()).read_line(&mut first_line).unwrap();
        assert!(first_line.starts_with("Running"), "{first_line}");
        process
    }

    /// Sends `signal`, such as `-INT`, to the process.
    pub fn send_signal(&self, signal: &str) {
        let pid = self.0.id().to_string();
        assert!(Command::new("kill").args([signal, &pid]).status().unwrap().success());
    }

    /// Sends `signal` to the process and waits for it to exit.
    pub fn signal_and_wait(&mut self, signal: &str) -> ExitStatus {
        self.send_signal(signal);
        self.0.wait().unwrap()
    }
}

impl Drop for BackgroundRun {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// All rows of a complete dataset, with the `seconds` column set to zero.
pub struct LoadedDataset {
    pub periods: Vec<PeriodRow>,
    pub values: BTreeMap<String, Vec<u64>>,
    pub counts: Vec<CountRow>,
    pub comparisons: Vec<ComparisonRow>,
    pub equivalences: Vec<EquivalenceRow>,
    pub prefixes: Vec<PrefixRow>,
    pub cycles: Vec<CycleRow>,
    pub rare_heaps: Vec<RareHeapRow>,
}

impl LoadedDataset {
    #[track_caller]
    pub fn read(sandbox: &TestSandbox, output_directory: &str) -> Self {
        let directory = sandbox.path(output_directory);
        assert_eq!(nimsweep::dataset::check_files(&directory).unwrap(), [""; 0]);
        assert!(Dataset::open(&directory).unwrap().manifest.complete);
        let (mut periods, values) =
            (PeriodRow::read_table(&directory).unwrap(), read_stored_values(&directory));
        for row in &mut periods {
            assert_eq!(values[&row.game].len() as u64, row.stored_to + 1, "{}", row.game);
            row.seconds = 0.0;
        }
        Self {
            periods,
            values,
            counts: CountRow::read_table(&directory).unwrap(),
            comparisons: ComparisonRow::read_table(&directory).unwrap(),
            equivalences: EquivalenceRow::read_table(&directory).unwrap(),
            prefixes: PrefixRow::read_table(&directory).unwrap(),
            cycles: CycleRow::read_table(&directory).unwrap(),
            rare_heaps: RareHeapRow::read_table(&directory).unwrap(),
        }
    }

    /// Runs sweep.toml to completion with `flags`, and reads the resulting dataset.
    #[track_caller]
    pub fn run_and_read(sandbox: &TestSandbox, output_directory: &str, flags: &str) -> Self {
        sandbox.run_ok(&build_run_args(output_directory, flags));
        Self::read(sandbox, output_directory)
    }

    pub fn find_row(&self, label: &str) -> &PeriodRow {
        self.periods.iter().find(|row| row.label == label).unwrap()
    }

    #[track_caller]
    pub fn assert_equal(&self, other: &Self) {
        assert_eq!(self.periods.len(), other.periods.len());
        self.periods.iter().zip(&other.periods).for_each(|(a, b)| assert_eq!(a, b));
        assert!(self.values == other.values, "the datasets' stored values differ");
        assert!(self.counts == other.counts, "the datasets' `counts` tables differ");
        assert_eq!(self.comparisons, other.comparisons);
        assert_eq!(self.equivalences, other.equivalences);
        assert_eq!(self.prefixes, other.prefixes);
        assert!(self.cycles == other.cycles, "the datasets' `cycles` tables differ");
        assert!(self.rare_heaps == other.rare_heaps, "the datasets' `rare_heaps` tables differ");
    }
}

/// Reads each game's stored values, asserting that each heap from 0 has exactly one row.
#[track_caller]
pub fn read_stored_values(directory: &Path) -> BTreeMap<String, Vec<u64>> {
    let mut blocks = Vec::new();
    for file in values::list_files(directory).unwrap() {
        let collect_block = |game: &str, first_heap, values: &[u64]| {
            blocks.push((game.to_owned(), first_heap, values.to_vec()));
            Ok(())
        };
        values::scan_file(&file, collect_block).unwrap();
    }
    blocks.sort();
    let mut games = BTreeMap::<_, Vec<_>>::new();
    for (game, first_heap, values) in blocks {
        let sequence = games.entry(game.clone()).or_default();
        assert_eq!(
            sequence.len() as u64,
            first_heap,
            "{game} has a missing or duplicate heap in values/"
        );
        sequence.extend(values);
    }
    games
}

/// Recursively reads every file in `directory` into a map from path to contents.
pub fn read_all_files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read_entry = |path: PathBuf| match path.is_dir() {
        true => read_all_files(&path),
        false => [(path.clone(), std::fs::read(path).unwrap())].into(),
    };
    directory.read_dir().unwrap().flat_map(|entry| read_entry(entry.unwrap().path())).collect()
}
