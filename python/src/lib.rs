//! Native extension module of the Python package: a thin wrapper around the `nimsweep` crate.
//!
//! Counts, durations and sizes are passed as strings in command-line syntax, so they are parsed and
//! validated exactly like flags. Records are returned as JSON.

mod arrays;
mod callback;
mod dataset;
mod game;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use nimsweep::errors::{UnknownValueError, is_invalid_input};
use nimsweep::{Isa, cli, find};
use nimsweep_config::InvalidInputError;
use pyo3::exceptions::{PyIndexError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Converts `error` to a Python exception with the same message as on the command line.
fn to_python_error(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    if is_invalid_input(&error) {
        PyValueError::new_err(message)
    } else if error.is::<UnknownValueError>() {
        PyIndexError::new_err(message)
    } else if error.chain().any(|cause| cause.is::<std::io::Error>()) {
        PyOSError::new_err(message)
    } else {
        PyRuntimeError::new_err(message)
    }
}

/// Parses the optional keyword argument `name` from `text`. Raises `ValueError` if it is invalid.
fn parse_argument<T, E: std::fmt::Display>(
    name: &str,
    text: Option<&str>,
    parse: fn(&str) -> Result<T, E>,
) -> PyResult<Option<T>> {
    text.map(parse).transpose().map_err(|reason| PyValueError::new_err(format!("{name}: {reason}")))
}

/// Runs `job` with the GIL released, on a new thread pool. The threads of rayon's global pool do not
/// survive a fork, so a forked child would wait for them forever.
fn run_in_new_pool<T: Send>(
    py: Python,
    job: impl FnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| rayon::ThreadPoolBuilder::new().build()?.install(job)).map_err(to_python_error)
}

fn detect_isa() -> PyResult<Isa> {
    Isa::from_env().map_err(|reason| to_python_error(InvalidInputError(reason.to_string()).into()))
}

/// Runs the `nimsweep` command, and returns its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    let code = py.detach(|| cli::main(arguments));
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == code).unwrap_or(1)
}

/// Returns `(game, heap of the first term, following values)` for each class that matches `terms`.
#[pyfunction]
fn find_games(
    py: Python,
    terms: &str,
    dataset: Option<PathBuf>,
) -> PyResult<Vec<(String, u64, Vec<u64>)>> {
    let isa = detect_isa()?;
    let found = py.detach(|| find::find_games(&find::parse_terms(terms)?, dataset.as_deref(), isa));
    let to_tuple =
        |found: find::MatchingClass| (found.rule.to_string(), found.heap, found.next_values);
    Ok(found.map_err(to_python_error)?.into_iter().map(to_tuple).collect())
}

#[pymodule(gil_used = false)]
mod _native {
    #[pymodule_export]
    use super::dataset::{Values, check_table, open_classes, run};
    #[pymodule_export]
    use super::game::{Game, canonical};
    #[pymodule_export]
    use super::{find_games, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
