//! Coroutines with deterministic work accounting.
//!
//! One heap can take minutes, so its loops are `async` functions that are polled manually. There is
//! no runtime and no I/O: awaiting a [`WorkBudget`] method only yields to the caller, which may
//! resume the coroutine immediately, later or never.
//!
//! One work unit is about a nanosecond. Work is counted rather than timed, so that a work limit
//! stops a game at the same heap on every machine.

use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use super::tuning::{MAX_UNREPORTED_BYTES, WORK_PER_SLICE};

/// Work and memory counters of a coroutine. Only one thread accesses them at a time; they are
/// atomic only to make the coroutine `Send`.
#[derive(Default)]
pub struct WorkBudget {
    total_work: AtomicU64,
    work_since_yield: AtomicU64,
    is_charging: AtomicBool,
    charged_work: AtomicU64,
    table_bytes: AtomicUsize,
    scratch_bytes: AtomicUsize,
    reported_bytes: AtomicUsize,
}

impl WorkBudget {
    /// Counts all subsequent work towards the work limit.
    pub fn enable_work_accounting(&self) {
        self.is_charging.store(true, Relaxed);
    }

    pub fn total_work(&self) -> u64 {
        self.total_work.load(Relaxed)
    }

    pub fn charged_work(&self) -> u64 {
        self.charged_work.load(Relaxed)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.table_bytes.load(Relaxed).saturating_add(self.scratch_bytes.load(Relaxed))
    }

    pub async fn charge_work(&self, work: usize) {
        let add = |counter: &AtomicU64| {
            counter.store(counter.load(Relaxed).saturating_add(work as u64), Relaxed);
        };
        add(&self.total_work);
        add(&self.work_since_yield);
        if self.is_charging.load(Relaxed) {
            add(&self.charged_work);
        }
        if self.work_since_yield.load(Relaxed) >= WORK_PER_SLICE {
            self.yield_now().await;
        }
    }

    /// Reports the size in `bytes` of a candidate and its option tables. Call before allocating.
    pub async fn report_table_memory(&self, bytes: usize) {
        self.report_memory(&self.table_bytes, bytes).await;
    }

    /// Reports the size in `bytes` of the running search's working memory. Call before allocating.
    pub async fn report_scratch_memory(&self, bytes: usize) {
        self.report_memory(&self.scratch_bytes, bytes).await;
    }

    async fn report_memory(&self, counter: &AtomicUsize, bytes: usize) {
        counter.store(bytes, Relaxed);
        if self.count_allocated_bytes()
            > self.reported_bytes.load(Relaxed).saturating_add(MAX_UNREPORTED_BYTES)
        {
            self.reported_bytes.store(self.count_allocated_bytes(), Relaxed);
            self.yield_now().await;
        }
    }

    async fn yield_now(&self) {
        self.work_since_yield.store(0, Relaxed);
        let mut has_yielded = false;
        poll_fn(|_| match std::mem::replace(&mut has_yielded, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
    }
}

/// A suspended computation and its work budget.
pub struct Coroutine<T> {
    pub budget: Arc<WorkBudget>,
    future: Pin<Box<dyn Future<Output = T> + Send + Sync>>,
}

impl<T> Coroutine<T> {
    /// Creates a coroutine whose tables initially occupy `bytes`.
    pub fn new<F>(bytes: usize, create_future: impl FnOnce(Arc<WorkBudget>) -> F) -> Self
    where
        F: Future<Output = T> + Send + Sync + 'static,
    {
        let budget = WorkBudget {
            table_bytes: bytes.into(),
            reported_bytes: bytes.into(),
            ..WorkBudget::default()
        };
        let budget = Arc::new(budget);
        Self { future: Box::pin(create_future(budget.clone())), budget }
    }

    /// Runs until the next yield point. Returns the result if the computation has finished.
    pub fn resume(&mut self) -> Option<T> {
        match self.future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    }
}
