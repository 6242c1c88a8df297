//! Runs a config's games under time and memory limits, with crash-safe output to a directory.
//!
//! `plan` defines the work required for each game, `store` persists results, and `run` schedules
//! time slices until the stored results satisfy the plan. Each module depends only on those listed
//! before it and on `record`.

pub mod analysis;
mod forecast;
pub mod growth;
mod merge;
mod plan;
mod record;
mod request;
mod run;
mod status;
mod store;
mod stored_class;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use merge::{MergeResults, merge_datasets};
pub use plan::Shard;
pub use request::{ConfigSource, RunRequest, SettingOrigin, SettingOrigins};
pub use run::{
    CostEstimate, RunEstimate, RunObserver, RunOptions, RunProgress, TrialEstimate, estimate_run,
    run_sweep,
};
pub use status::{ClassStatus, Recommendation, RunStatus, SweepStatus, read_status};
pub use store::existing_state::DiscardError;
pub use store::import::ImportSummary;
pub use store::lease::LeaseError;
pub use store::records::read_merged_results;
pub use store::tables::{RunOutcome, RunResults, StatusCounts};
pub use stored_class::{StoredClass, StoredGame, read_class};

/// Thread-safe callback that reports a warning message to the user.
pub type WarningCallback<'a> = &'a (dyn Fn(String) + Sync);

/// Locks `mutex` even if it is poisoned, so that results can be saved after one game panics.
fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
