//! Helpers for writing values directly into numpy arrays.

use numpy::PyArray1;
use pyo3::prelude::*;

/// Allocates an uninitialized array of `count` elements through numpy, so that an allocation
/// failure raises `MemoryError` instead of aborting the process.
pub fn allocate_array(py: Python<'_>, count: u64) -> PyResult<Bound<'_, PyArray1<i64>>> {
    Ok(py.import("numpy")?.call_method1("empty", (count, "int64"))?.cast_into()?)
}

/// Copies `values` to the start of `remaining`, and advances `remaining` past the copied elements.
pub fn write_and_advance(remaining: &mut &mut [u64], values: &[u64]) {
    let destination =
        remaining.split_off_mut(..values.len()).expect("the array length equals the heap count");
    destination.copy_from_slice(values);
}
