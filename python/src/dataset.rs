//! Bindings for running a sweep, and for the dataset operations that need native code.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use nimsweep::dataset::values::ValueIndex;
use nimsweep::progress::format_progress;
use nimsweep::runner::parse_rule;
use nimsweep::{Summary, dataset};
use nimsweep_config::{Config, ConfigOverrides};
use nimsweep_sweep::{
    ConfigSource, LeaseError, RunEstimate, RunObserver, RunOptions, RunProgress, RunRequest,
};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{allocate_array, write_and_advance};
use crate::callback::PythonCallback;
use crate::{detect_isa, parse_argument, run_in_new_pool, to_python_error};

/// Signal number that is stored in the run's options to request cancellation, as Ctrl-C does.
const SIGINT: usize = 2;

/// Forwards a run's progress to Python and collects its warnings.
struct PythonRunObserver<'a> {
    config: &'a Config,
    options: &'a RunOptions,
    callback: &'a PythonCallback<'a>,
    warnings: Mutex<Vec<String>>,
}

impl PythonRunObserver<'_> {
    /// Reports `line`, if any, and cancels the run if Python has raised an exception.
    fn poll_callback(&self, line: Option<String>) {
        if self.callback.poll(line) {
            self.options.signal.store(SIGINT, Relaxed);
        }
    }
}

impl RunObserver for PythonRunObserver<'_> {
    fn on_lease_wait(&self) {
        self.poll_callback(None);
    }

    fn on_start(&self, _: &RunEstimate) {}

    fn on_progress(&self, progress_state: &RunProgress) {
        let (counts, running) = format_progress(self.config, progress_state);
        self.poll_callback(Some(format!("{counts}; {running}")));
    }

    fn on_proof(&self, _: &str, _: &Summary, _: f64) {}

    fn on_warning(&self, message: String) {
        self.warnings.lock().expect("the warnings mutex is not poisoned").push(message);
    }
}

/// Runs a sweep, and returns the output directory and the warnings.
///
/// `config` is a path or built-in name, with optional TOML text that is used instead of the file.
#[pyfunction]
pub fn run(
    py: Python,
    config: (Option<PathBuf>, Option<String>),
    out: Option<PathBuf>,
    flags: HashMap<String, String>,
    selection: (Vec<String>, Vec<String>, Vec<PathBuf>),
    on_progress: Py<PyAny>,
) -> PyResult<(PathBuf, Vec<String>)> {
    let get_flag = |name| flags.get(name).map(String::as_str);
    let overrides = ConfigOverrides {
        output_directory: out,
        max_heap: parse_argument("heaps", get_flag("heaps"), nimsweep_config::parse_count)?,
        time_limit: parse_argument(
            "time_limit",
            get_flag("time_limit"),
            nimsweep_config::parse_duration,
        )?,
        memory_limit: parse_argument(
            "memory_limit",
            get_flag("memory_limit"),
            nimsweep_config::parse_memory,
        )?,
        thread_count: parse_argument(
            "threads",
            get_flag("threads"),
            nimsweep_config::parse_thread_count,
        )?,
        quotient_bound: parse_argument(
            "quotient_bound",
            get_flag("quotient_bound"),
            nimsweep_config::parse_quotient_bound,
        )?,
        selection_max_heap: None,
    };
    let source = match config {
        (name, Some(text)) => ConfigSource::Text(text, name.unwrap_or_default()),
        (path, None) => ConfigSource::Path(path),
    };
    let (only, only_families, from) = selection;
    let only = only
        .iter()
        .map(|rule| parse_rule(rule))
        .collect::<Result<_, _>>()
        .map_err(to_python_error)?;
    let request = RunRequest {
        source,
        overrides,
        shard: None,
        only,
        only_families,
        import_directories: from,
    };
    let (isa, callback) = (detect_isa()?, PythonCallback::new(&on_progress));
    let result = py.detach(|| {
        let (config, options) = request.resolve_config(isa)?;
        let warnings = Mutex::default();
        let listener =
            PythonRunObserver { config: &config, options: &options, callback: &callback, warnings };
        nimsweep_sweep::run_sweep(&config, &options, &listener)?;
        Ok((config.output_directory.clone(), listener.warnings.into_inner()?))
    });
    // An error from the run, such as a failed save, takes precedence over `KeyboardInterrupt`.
    let is_interruption =
        |error: &anyhow::Error| matches!(error.downcast_ref(), Some(LeaseError::Interrupted));
    match result {
        Err(error) if !is_interruption(&error) => Err(to_python_error(error)),
        result => callback.finish().and_then(|()| result.map_err(to_python_error)),
    }
}

/// Verifies the checksum of the Parquet file at `path`, and raises if it is corrupt or modified.
#[pyfunction]
pub fn check_table(py: Python, path: PathBuf) -> PyResult<()> {
    py.detach(|| dataset::check_parquet(&path)).map_err(to_python_error)
}

/// Returns the representative and game count of each unproved class, by descending priority.
#[pyfunction]
pub fn open_classes(py: Python, directory: PathBuf) -> PyResult<Vec<(String, usize)>> {
    let status = run_in_new_pool(py, || nimsweep_sweep::read_status(&directory, 0, &|_| {}))?;
    Ok(status.open.into_iter().map(|class| (class.row.game, class.game_count)).collect())
}

/// Index from each game to its stored values in a dataset.
#[pyclass(module = "nimsweep._native", frozen)]
pub struct Values(ValueIndex);

#[pymethods]
impl Values {
    #[new]
    fn new(py: Python, directory: PathBuf) -> PyResult<Self> {
        py.detach(|| ValueIndex::open(&directory)).map(Self).map_err(to_python_error)
    }

    /// Reads all stored values of `game`, which is a canonical rule string.
    fn read<'py>(&self, py: Python<'py>, game: &str) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let count = self.0.len(game);
        let array = allocate_array(py, count)?;
        let mut writable = array.readwrite();
        let mut remaining: &mut [u64] = bytemuck::cast_slice_mut(writable.as_slice_mut()?);
        let read_result = py.detach(|| {
            self.0.for_each_block(game, 0..count, &mut |values| {
                write_and_advance(&mut remaining, values);
                Ok(())
            })
        });
        drop(writable);
        read_result.map(|()| array).map_err(to_python_error)
    }
}
