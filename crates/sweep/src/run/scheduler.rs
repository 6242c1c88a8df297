//! The scheduler: chooses the next class, its time slice, and its memory and thread allocation.
//!
//! Classes run in rounds, and the first round gives each unstarted class a short slice. Under a
//! time limit, slices then grow geometrically up to each class's fair share of the equal-time
//! phase. The share is recomputed for every slice, so time left by finished classes is
//! redistributed. In the priority phase, the class with the lowest ratio of compute time to
//! priority runs next.

mod queue;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::tuning::{
    CHECKPOINT_COST_RATIO, CHECKPOINT_GROWTH, EQUAL_TIME_FRACTION, FIRST_SLICE_DURATION,
    MAX_REMAINING_FRACTION, MAX_SLICE_DURATION, MIN_SLICE_FRACTION, PRIORITY_GROWTH,
    SHUTDOWN_MARGIN, SLICE_GROWTH, TARGET_SHARE_FRACTION,
};
use crate::lock_ignoring_poison;
use crate::store::checkpoint::LoadedGame;
use queue::{QueueOrder, ReadyQueue};

/// The time, memory and threads shared by all scheduled classes.
#[derive(Clone, Copy)]
pub struct SchedulerBudget {
    /// The end of the time limit, if there is one.
    pub deadline: Option<Instant>,
    /// The instant at which the equal-time phase ends and the priority phase starts.
    pub priority_start: Option<Instant>,
    /// Total bytes available to the classes.
    pub memory: usize,
    /// The part of `memory` for waiting classes. Classes that do not fit are evicted.
    pub idle_memory_limit: usize,
    /// The size of the thread pool.
    pub thread_count: usize,
    /// The maximum number of classes that run concurrently.
    pub worker_count: usize,
}

/// The statistics that determine a class's position in the ready queue.
#[derive(Clone, Copy, Default)]
pub struct SchedulingStats {
    /// Total compute time over all runs.
    pub seconds: f64,
    /// Recent throughput, in heaps per second.
    pub rate: f64,
    /// The class's weight in the priority phase.
    pub priority: f64,
    /// The compute time to the class's last heap, or infinity if it is unknown.
    pub remaining_seconds: f64,
    /// The estimated time to load the class's checkpoint.
    pub load_time: Duration,
}

/// The scheduler entry of an unfinished class.
pub struct ClassTask {
    /// The game index of the class representative.
    pub representative: usize,
    /// The in-memory game state, or `None` if it is not loaded.
    pub loaded: Option<Box<LoadedGame>>,
    /// The duration of the class's last checkpoint save or load in this run.
    pub checkpoint_io_time: Duration,
    round: u32,
    /// The total duration of the class's time slices in this run.
    elapsed_seconds: f64,
    stats: SchedulingStats,
}

/// Allocates time slices, memory and threads to the unfinished classes.
pub struct Scheduler {
    budget: SchedulerBudget,
    /// The number of classes that are waiting or running.
    unfinished_count: AtomicUsize,
    class_count: usize,
    /// The time before the deadline that is reserved for classes that need all the memory.
    deferred_nanos: AtomicU64,
    /// The time before the deadline that is reserved for the final save.
    final_save_nanos: AtomicU64,
    queue: Mutex<ReadyQueue>,
}

impl Scheduler {
    /// Creates a scheduler from (representative, statistics) pairs. Unstarted classes have `None`.
    pub fn new(
        budget: SchedulerBudget,
        classes: impl Iterator<Item = (usize, Option<SchedulingStats>)>,
    ) -> Self {
        let order =
            budget.deadline.map_or(QueueOrder::SlowestFirst, |_| QueueOrder::LeastTimeFirst);
        let (unstarted, waiting) = Default::default();
        let mut queue = ReadyQueue {
            order,
            unstarted,
            waiting,
            elapsed_seconds: 0.0,
            idle_bytes: 0,
            started_at: None,
        };
        for (representative, stats) in classes {
            match stats {
                None => queue.unstarted.push(representative),
                Some(stats) => {
                    let (task, checkpoint_io_time) =
                        (ClassTask::new(representative), stats.load_time);
                    queue.push(ClassTask { round: 1, stats, checkpoint_io_time, ..task })
                }
            }
        }
        queue.unstarted.reverse();
        let class_count = queue.unstarted.len() + queue.waiting.len();
        Self {
            budget,
            unfinished_count: class_count.into(),
            class_count,
            deferred_nanos: 0.into(),
            final_save_nanos: 0.into(),
            queue: Mutex::new(queue),
        }
    }

    /// Returns the instant at which all time slices must end, or `None` without a time limit.
    pub fn get_deadline(&self) -> Option<Instant> {
        let reserved_nanos =
            self.deferred_nanos.load(Relaxed) + self.final_save_nanos.load(Relaxed);
        Some(self.budget.deadline? - Duration::from_nanos(reserved_nanos))
    }

    /// Ends the time slices early enough for a final save that takes `duration`.
    pub fn set_final_save_duration(&self, duration: Duration) {
        self.final_save_nanos.store(duration.as_nanos() as u64, Relaxed);
    }

    /// Ends the time slices early, by the share of the remaining time that belongs to `task`. The
    /// caller uses that time to run the task alone, with all the memory.
    pub fn reserve_time_for(&self, task: &ClassTask, now: Instant) {
        let queue = self.lock_queue(now);
        let Some(deadline) = self.get_deadline() else { return };
        let equal_share = 1.0 / self.unfinished_count() as f64;
        // A class has the maximum priority only for a bounded job, so it takes no lasting share.
        let priorities = queue.waiting.values().map(|other| other.stats.priority);
        let other_priority: f64 = priorities.filter(|&priority| priority < f64::MAX).sum();
        let priority_share = task.stats.priority / (task.stats.priority + other_priority)
            * (queue.waiting.len() + 1) as f64
            * equal_share;
        let share = match self.budget.priority_start {
            Some(_) if priority_share.is_finite() => {
                EQUAL_TIME_FRACTION * equal_share + (1.0 - EQUAL_TIME_FRACTION) * priority_share
            }
            _ => equal_share,
        };
        let time_left = deadline.saturating_duration_since(now);
        let min_time =
            (task.compute_min_slice_duration() + FIRST_SLICE_DURATION).min(time_left / 2);
        let reserved_time = time_left.mul_f64(share.min(1.0)).max(min_time);
        self.deferred_nanos.fetch_add(reserved_time.as_nanos() as u64, Relaxed);
    }

    /// Estimates the time until all classes finish or the time limit ends. `running_seconds` has
    /// the compute time that each running class still needs.
    pub fn estimate_time_left(&self, running_seconds: &[f64], now: Instant) -> Option<Duration> {
        let queue = self.lock_queue(now);
        let waiting_seconds = queue.waiting.values().map(|task| task.stats.remaining_seconds);
        let (total_seconds, max_seconds) = (waiting_seconds.chain(running_seconds.iter().copied()))
            .fold((0.0, 0.0), |(total, max), seconds| (total + seconds, seconds.max(max)));
        // Assume that each unstarted class costs as much as the average started one.
        let started_count = (self.class_count - queue.unstarted.len()).max(1);
        let unstarted_ratio = queue.unstarted.len() as f64 / started_count as f64;
        let worker_count = self.budget.worker_count as f64;
        let first_round_seconds = (now - queue.started_at.unwrap_or(now)).as_secs_f64();
        let seconds = total_seconds / worker_count * (1.0 + unstarted_ratio)
            + first_round_seconds * unstarted_ratio;
        let work_left = Duration::try_from_secs_f64(seconds.max(max_seconds)).ok();
        let limit_left = self.budget.deadline.map(|end| end.saturating_duration_since(now));
        work_left.into_iter().chain(limit_left).min()
    }

    fn unfinished_count(&self) -> usize {
        self.unfinished_count.load(Relaxed)
    }

    /// Returns the number of threads that each running class may currently use.
    pub fn compute_threads_per_task(&self) -> usize {
        (self.budget.thread_count / self.unfinished_count().clamp(1, self.budget.worker_count))
            .max(1)
    }

    /// Returns the bytes that each running class may currently use, after subtracting
    /// `reserved_bytes` from the budget.
    pub fn compute_memory_per_task(&self, reserved_bytes: usize) -> usize {
        let SchedulerBudget { memory, idle_memory_limit, worker_count, .. } = self.budget;
        match self.unfinished_count() {
            unfinished_count if unfinished_count <= worker_count => {
                memory.saturating_sub(reserved_bytes) / unfinished_count.max(1)
            }
            _ => memory.saturating_sub(reserved_bytes + idle_memory_limit) / worker_count,
        }
    }

    /// Returns the next task and its slice duration. `None` is final for the calling worker, since
    /// every unfinished class is then owned by another worker.
    pub fn take_next_task(&self, now: Instant) -> Option<(ClassTask, Duration)> {
        let mut queue = self.lock_queue(now);
        queue.started_at.get_or_insert(now);
        let task = queue.pop()?;
        let duration = self.compute_slice_duration(&task, &queue, now);
        Some((task, duration))
    }

    /// Accounts for the completed `slice` of `task`, and returns the next task and its slice
    /// duration. Returns `task` itself, still loaded, if it sorts before all waiting tasks.
    pub fn reschedule_task(
        &self,
        mut task: ClassTask,
        slice: Range<Instant>,
        stats: SchedulingStats,
    ) -> (ClassTask, Duration) {
        let mut queue = self.lock_queue(slice.end);
        let slice_seconds = (slice.end - slice.start).as_secs_f64();
        (task.round, task.elapsed_seconds) = (task.round + 1, task.elapsed_seconds + slice_seconds);
        (task.stats, queue.elapsed_seconds) = (stats, queue.elapsed_seconds + slice_seconds);
        let first_key = queue.waiting.first_key_value().map(|(&key, _)| key);
        let keeps_running = queue.unstarted.is_empty()
            && first_key.is_none_or(|first_key| queue.compute_key(&task) < first_key);
        let mut evicted = None;
        if !keeps_running && let Some(other) = queue.pop() {
            let mut task = std::mem::replace(&mut task, other);
            // Evict this task rather than an older one: in round-robin order, the oldest runs next.
            if queue.idle_bytes + task.count_allocated_bytes() > self.budget.idle_memory_limit {
                evicted = task.loaded.take();
            }
            queue.push(task);
        }
        let duration = self.compute_slice_duration(&task, &queue, slice.end);
        drop((queue, evicted));
        (task, duration)
    }

    /// Returns the end of a slice of `task` that starts at `start_time`. `slice_duration` is capped
    /// by the maximum slice duration and the remaining time.
    pub fn compute_slice_end(
        &self,
        task: &ClassTask,
        start_time: Instant,
        slice_duration: Duration,
    ) -> Instant {
        let max_duration = MAX_SLICE_DURATION.max(task.compute_min_slice_duration());
        start_time
            + slice_duration.min(max_duration).min(self.compute_remaining_time(task, start_time))
    }

    /// Returns how long `task` may compute and still save its checkpoint by the deadline.
    pub fn compute_remaining_time(&self, task: &ClassTask, now: Instant) -> Duration {
        let save_time =
            (CHECKPOINT_GROWTH * task.checkpoint_io_time).saturating_sub(SHUTDOWN_MARGIN);
        let time_until = |deadline: Instant| deadline.saturating_duration_since(now + save_time);
        self.get_deadline().map_or(Duration::MAX, time_until)
    }

    /// Removes `task` from the scheduler after its last time slice.
    pub fn retire_task(&self, task: ClassTask) {
        let elapsed_seconds = task.elapsed_seconds;
        drop(task);
        lock_ignoring_poison(&self.queue).elapsed_seconds -= elapsed_seconds;
        self.unfinished_count.fetch_sub(1, Relaxed);
    }

    /// Locks the ready queue, re-sorting it first if the priority phase has started by `now`.
    fn lock_queue(&self, now: Instant) -> MutexGuard<'_, ReadyQueue> {
        let mut queue = lock_ignoring_poison(&self.queue);
        if queue.order != QueueOrder::ByPriority
            && self.budget.priority_start.is_some_and(|at| now >= at)
        {
            (queue.order, queue.idle_bytes) = (QueueOrder::ByPriority, 0);
            std::mem::take(&mut queue.waiting).into_values().for_each(|task| queue.push(task));
        }
        queue
    }

    fn compute_slice_duration(
        &self,
        task: &ClassTask,
        queue: &ReadyQueue,
        now: Instant,
    ) -> Duration {
        let Some(deadline) = self.get_deadline() else {
            return if task.round == 0 { FIRST_SLICE_DURATION } else { Duration::MAX };
        };
        let time_until = |end: Instant| end.saturating_duration_since(now).as_secs_f64();
        let worker_count = self.budget.worker_count.min(self.unfinished_count()) as f64;
        let fair_share = |end| {
            (time_until(end) * worker_count + queue.elapsed_seconds.max(0.0))
                / self.unfinished_count() as f64
        };
        let first_slice_seconds = FIRST_SLICE_DURATION.as_secs_f64();
        let seconds = if task.round == 0 {
            first_slice_seconds.min(fair_share(deadline) / 2.0)
        } else if queue.order == QueueOrder::ByPriority {
            let max_seconds = (MAX_REMAINING_FRACTION * time_until(deadline))
                .max(task.compute_min_slice_duration().as_secs_f64());
            (PRIORITY_GROWTH * task.stats.seconds).min(max_seconds).max(first_slice_seconds)
        } else {
            task.compute_fair_slice_seconds(fair_share(
                self.budget.priority_start.unwrap_or(deadline).min(deadline),
            ))
        };
        Duration::from_secs_f64(seconds)
    }
}

impl ClassTask {
    fn new(representative: usize) -> Self {
        let (checkpoint_io_time, stats) = Default::default();
        Self {
            representative,
            loaded: None,
            checkpoint_io_time,
            round: 0,
            elapsed_seconds: 0.0,
            stats,
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        self.loaded
            .as_ref()
            .map_or(0, |loaded| size_of::<LoadedGame>() + loaded.game.progress().memory_usage)
    }

    /// Returns the minimum slice duration that amortizes the task's checkpoint I/O.
    fn compute_min_slice_duration(&self) -> Duration {
        CHECKPOINT_COST_RATIO * self.checkpoint_io_time
    }

    /// Returns the duration of a slice after the first, given `fair_share` seconds per class.
    fn compute_fair_slice_seconds(&self, fair_share: f64) -> f64 {
        let remaining_seconds = TARGET_SHARE_FRACTION * fair_share - self.elapsed_seconds;
        let geometric_seconds = (SLICE_GROWTH * self.elapsed_seconds)
            .max(self.stats.seconds)
            .max(FIRST_SLICE_DURATION.as_secs_f64());
        // If little of the share remains, use all of it in this slice to avoid another round.
        let duration = if remaining_seconds < 3.0 * geometric_seconds {
            remaining_seconds
        } else {
            geometric_seconds
        };
        duration.max(MIN_SLICE_FRACTION * self.elapsed_seconds)
    }
}
