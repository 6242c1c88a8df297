//! The ready queue of the scheduler.

use std::collections::BTreeMap;
use std::time::Instant;

use super::{ClassTask, SchedulingStats};

/// The criterion by which waiting tasks are sorted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum QueueOrder {
    /// Used without a time limit, so that slow games do not start last and leave threads idle.
    SlowestFirst,
    LeastTimeFirst,
    ByPriority,
}

/// The tasks that wait for a time slice.
pub(super) struct ReadyQueue {
    pub(super) order: QueueOrder,
    /// The representatives of the first round, in reverse order. Stored as plain indexes because
    /// there may be a million.
    pub(super) unstarted: Vec<usize>,
    pub(super) waiting: BTreeMap<QueueKey, ClassTask>,
    /// The sum of `elapsed_seconds` over all unfinished tasks.
    pub(super) elapsed_seconds: f64,
    pub(super) idle_bytes: usize,
    /// The start of the first time slice.
    pub(super) started_at: Option<Instant>,
}

/// The sort key of the ready queue: (round, rank within the round, representative).
pub(super) type QueueKey = (u32, u64, usize);

impl ReadyQueue {
    pub(super) fn compute_key(&self, task: &ClassTask) -> QueueKey {
        let SchedulingStats { seconds, rate, priority, .. } = task.stats;
        let (round, rank) = match self.order {
            QueueOrder::SlowestFirst => (task.round, rate),
            QueueOrder::LeastTimeFirst if task.round <= 1 => (task.round, seconds),
            // A task whose checkpoint I/O exceeded its share waits until the others have equal
            // time.
            QueueOrder::LeastTimeFirst => (2, task.elapsed_seconds),
            // `elapsed_seconds` also counts slices that only stored values and computed nothing.
            QueueOrder::ByPriority => {
                (0, seconds.max(task.elapsed_seconds) / priority.max(f64::MIN_POSITIVE))
            }
        };
        // Non-negative floats have the same order as their bit patterns.
        (round, rank.to_bits(), task.representative)
    }

    pub(super) fn push(&mut self, task: ClassTask) {
        self.idle_bytes += task.count_allocated_bytes();
        self.waiting.insert(self.compute_key(&task), task);
    }

    pub(super) fn pop(&mut self) -> Option<ClassTask> {
        let task = match self.unstarted.pop() {
            Some(representative) => ClassTask::new(representative),
            None => self.waiting.pop_first()?.1,
        };
        self.idle_bytes -= task.count_allocated_bytes();
        Some(task)
    }
}
