//! Cancellation of a run by its time limit, a signal or an error.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use super::clock::RunClock;
use super::tuning::SIGNAL_GRACE_PERIOD;
use crate::lock_ignoring_poison;
use crate::store::values::WriterFailedError;

/// The cancellation state shared by all workers of a run.
pub struct RunCancellation<'a> {
    clock: &'a RunClock,
    deadline: Option<Instant>,
    signal: &'a AtomicUsize,
    signal_seen_at: OnceLock<Instant>,
    has_failed: AtomicBool,
    failure: Mutex<Option<anyhow::Error>>,
}

impl<'a> RunCancellation<'a> {
    /// `signal` is 0 until a signal handler stores a signal number in it.
    pub fn new(clock: &'a RunClock, deadline: Option<Instant>, signal: &'a AtomicUsize) -> Self {
        Self {
            clock,
            deadline,
            signal,
            signal_seen_at: OnceLock::new(),
            has_failed: false.into(),
            failure: Mutex::new(None),
        }
    }

    /// Returns whether an error occurred, a signal was received or the deadline has passed.
    pub fn is_requested(&self) -> bool {
        self.has_failed()
            || self.received_signal().is_some()
            || self.deadline.is_some_and(|deadline| self.clock.now() >= deadline)
    }

    /// Returns the received signal number, if any. The first observation starts the grace period.
    pub fn received_signal(&self) -> Option<u8> {
        let signal = Some(self.signal.load(Relaxed) as u8).filter(|&signal| signal != 0)?;
        self.signal_seen_at.get_or_init(Instant::now);
        Some(signal)
    }

    /// Returns the signal number once `SIGNAL_GRACE_PERIOD` has expired. The run may then only
    /// save.
    pub fn signal_after_grace_period(&self) -> Option<u8> {
        self.received_signal().filter(|_| {
            self.signal_seen_at.get().is_some_and(|seen_at| seen_at.elapsed() > SIGNAL_GRACE_PERIOD)
        })
    }

    /// Returns whether an error has been recorded.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Records `error` and cancels the run. Only the first error is kept, since later errors are
    /// usually its consequences, except that any error replaces a `WriterFailedError`.
    pub fn record_failure(&self, error: anyhow::Error) {
        let mut failure = lock_ignoring_poison(&self.failure);
        if failure.as_ref().is_none_or(|first| first.is::<WriterFailedError>()) {
            *failure = Some(error);
        }
        self.has_failed.store(true, Relaxed);
    }

    /// Removes and returns the recorded error.
    pub fn take_failure(&self) -> Option<anyhow::Error> {
        lock_ignoring_poison(&self.failure).take()
    }
}
