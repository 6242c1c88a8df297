//! Schedules a run's periodic saves, and predicts the duration of its final save.

use std::time::Duration;

use super::tuning::{
    MAX_SAVE_INTERVAL, MIN_MEASURED_SAVE, SAVE_COST_RATIO, SAVE_INTERVAL, SAVE_SECONDS_PER_BYTE,
};

/// The timing of a run's saves. Times are measured from the start of the run.
pub struct SaveTimer {
    next_save: Duration,
    /// The predicted cost of a save for each byte by which the results exceed their allowance.
    seconds_per_byte: f64,
}

impl SaveTimer {
    /// Creates a timer for a run that starts computing at `run_time`.
    pub fn new(run_time: Duration) -> Self {
        Self { next_save: run_time + SAVE_INTERVAL[0], seconds_per_byte: SAVE_SECONDS_PER_BYTE }
    }

    /// Returns whether the next periodic save should start.
    pub fn is_save_scheduled(&self, run_time: Duration) -> bool {
        run_time >= self.next_save
    }

    /// Predicts the duration of a save, apart from the fixed time per game. Results with many
    /// distinct values dominate it, and `excess_bytes` measures their size.
    pub fn estimate_save_duration(&self, excess_bytes: usize) -> Duration {
        Duration::from_secs_f64(self.seconds_per_byte * excess_bytes as f64)
    }

    /// Records a save of `excess_bytes` that ended at `run_time`, and schedules the next.
    pub fn record_save(&mut self, run_time: Duration, duration: Duration, excess_bytes: usize) {
        // The duration of a small save is mostly fixed cost, so it predicts nothing.
        if self.estimate_save_duration(excess_bytes) >= MIN_MEASURED_SAVE {
            self.seconds_per_byte = duration.as_secs_f64() / excess_bytes as f64;
        }
        let interval_by_run_time = (run_time / 4).clamp(SAVE_INTERVAL[0], SAVE_INTERVAL[1]);
        let interval_by_save_cost = (duration * SAVE_COST_RATIO).min(MAX_SAVE_INTERVAL);
        self.next_save = run_time + interval_by_run_time.max(interval_by_save_cost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prediction_follows_large_saves_only() {
        let (mut timer, second) = (SaveTimer::new(Duration::ZERO), Duration::from_secs(1));
        let initial = timer.estimate_save_duration(1 << 27);
        timer.record_save(second, second, 100);
        assert_eq!(timer.estimate_save_duration(1 << 27), initial);
        timer.record_save(2 * second, second, 1 << 26);
        assert_eq!(timer.estimate_save_duration(1 << 27), 2 * second);
        assert!(!timer.is_save_scheduled(40 * second) && timer.is_save_scheduled(60 * second));
    }
}
