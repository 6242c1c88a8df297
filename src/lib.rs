//! Surveys of take-and-break heap games: the `nimsweep` command and its library API.
//!
//! The algorithms are in `nimsweep-core`, whose API is re-exported here. The command runs sweeps,
//! and [`dataset`] reads their output.

// These modules are public only for the binary and the Python package, and are not stable API.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod errors;
#[doc(hidden)]
pub mod find;
#[doc(hidden)]
pub mod page;
#[doc(hidden)]
pub mod progress;
#[doc(hidden)]
pub mod recorded;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod text;

pub use nimsweep_core::*;
pub use nimsweep_dataset as dataset;
