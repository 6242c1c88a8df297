//! Divides the time and memory limits between the sweep's fixed overhead and the games.

use std::time::{Duration, Instant};

use super::options::RunOptions;
use super::scheduler::SchedulerBudget;
use super::tuning::{
    EQUAL_TIME_FRACTION, IDLE_MEMORY_FRACTION, MIN_GAME_MEMORY, REFERENCE_MEMORY_FRACTION,
    SHUTDOWN_MARGIN, SHUTDOWN_TIME_PER_GAME, USABLE_MEMORY_FRACTION, WORKER_BYTES,
};
use nimsweep_config::resources::{DATASET_PROCESS_BYTES, MEMBER_BYTES};
use nimsweep_config::{Config, TimeShare};

/// Returns the scheduler's budget and the total bytes reserved for reference games. The run started
/// at `start_time`, and interrupted runs have already consumed `time_used` of its time limit.
pub fn allocate_budget(
    config: &Config,
    options: &RunOptions,
    start_time: Instant,
    time_used: Duration,
) -> (SchedulerBudget, usize) {
    let scale_bytes = |bytes: usize, fraction: f64| (bytes as f64 * fraction) as usize;
    let usable_bytes = scale_bytes(options.memory_limit as usize, USABLE_MEMORY_FRACTION);
    let available_bytes = usable_bytes.saturating_sub(
        DATASET_PROCESS_BYTES as usize + MEMBER_BYTES as usize * config.games.len(),
    );
    let worker_count =
        (available_bytes / (WORKER_BYTES + MIN_GAME_MEMORY)).clamp(1, options.thread_count);
    let min_bytes = MIN_GAME_MEMORY.min(usable_bytes / 3);
    let available_bytes =
        available_bytes.saturating_sub(worker_count * WORKER_BYTES).max(min_bytes);
    let reference_bytes =
        scale_bytes(available_bytes, REFERENCE_MEMORY_FRACTION) * config.references.len().min(1);
    let memory = available_bytes - reference_bytes;

    let shutdown_time =
        (SHUTDOWN_TIME_PER_GAME * config.games.len() as u32).saturating_sub(SHUTDOWN_MARGIN);
    let to_instant = |time: Duration| start_time + time.saturating_sub(time_used);
    let priority_time_limit =
        config.time_limit.filter(|_| config.time_share == TimeShare::Priority);
    let budget = SchedulerBudget {
        deadline: config.time_limit.map(|limit| to_instant(limit.saturating_sub(shutdown_time))),
        priority_start: priority_time_limit
            .map(|limit| to_instant(limit.mul_f64(EQUAL_TIME_FRACTION))),
        memory,
        idle_memory_limit: scale_bytes(memory, IDLE_MEMORY_FRACTION),
        thread_count: options.thread_count,
        worker_count,
    };
    (budget, reference_bytes)
}
