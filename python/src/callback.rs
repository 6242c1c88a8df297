//! Progress reporting and signal handling during long calls that have released the GIL.

use std::sync::OnceLock;

use pyo3::prelude::*;

/// Calls a Python progress callback and records the first exception that is raised.
pub struct PythonCallback<'a> {
    /// Python callable that takes one progress line.
    on_progress: &'a Py<PyAny>,
    exception: OnceLock<PyErr>,
}

impl<'a> PythonCallback<'a> {
    pub fn new(on_progress: &'a Py<PyAny>) -> Self {
        Self { on_progress, exception: OnceLock::new() }
    }

    /// Runs Python's signal handlers (effective only on the main thread) and reports `line`, if any.
    /// Returns `true` if an exception, such as `KeyboardInterrupt`, was raised and the call must stop.
    pub fn poll(&self, line: Option<String>) -> bool {
        let result = Python::attach(|py| {
            py.check_signals()?;
            line.map_or(Ok(()), |line| self.on_progress.call1(py, (line,)).map(drop))
        });
        if let Err(error) = result {
            self.exception.get_or_init(|| error);
        }
        self.exception.get().is_some()
    }

    /// Returns the recorded exception, if any. Call this after the computed results have been saved.
    pub fn finish(self) -> PyResult<()> {
        self.exception.into_inner().map_or(Ok(()), Err)
    }
}
