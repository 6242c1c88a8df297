//! Estimates the time until a run ends, from the growth law of each unfinished class.

use std::time::{Duration, Instant};

use super::context::RunContext;
use super::workers::WorkerPool;
use crate::forecast::build_growth_law;
use crate::growth::GrowthLaw;
use nimsweep_core::GameProgress;

/// The interval over which the rate of each running game is measured.
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);

/// Keeps the latest estimate, and the heaps of the running games from which the next is measured.
pub struct TimeLeftEstimator {
    updated_at: Instant,
    running_games: Vec<(usize, u64)>,
    time_left: Option<Duration>,
}

impl TimeLeftEstimator {
    /// Creates an estimator that has no estimate until `UPDATE_INTERVAL` after `now`.
    pub fn new(now: Instant) -> Self {
        Self { updated_at: now, running_games: Vec::new(), time_left: None }
    }

    /// Returns the time left if no further game is proved, or `None` if it is unknown.
    pub fn update_estimate(
        &mut self,
        context: &RunContext,
        workers: &WorkerPool,
    ) -> Option<Duration> {
        let now = context.clock.now();
        if now >= self.updated_at + UPDATE_INTERVAL {
            let (running_games, interval) = (workers.list_running_games(), now - self.updated_at);
            let running_seconds: Vec<_> = (running_games.iter())
                .map(|&(game, heap)| self.estimate_game_seconds(context, game, heap, interval))
                .collect();
            let time_left = workers.scheduler().estimate_time_left(&running_seconds, now);
            *self = Self { updated_at: now, running_games, time_left };
        }
        self.time_left
    }

    /// Returns the compute time that `game` still needs, or infinity if it is unknown.
    fn estimate_game_seconds(
        &self,
        context: &RunContext,
        game: usize,
        heap: u64,
        interval: Duration,
    ) -> f64 {
        // A game without a result is in its first time slice, which is short.
        let Some(result) = context.records.get(game) else { return 0.0 };
        let rule = context.plan.config.games.parse_rule(game);
        let previous = self.running_games.iter().find(|running| running.0 == game);
        let measured_law =
            previous.filter(|_| !rule.is_misere()).and_then(|&(_, previous_heap)| {
                let rate = heap.saturating_sub(previous_heap) as f64 / interval.as_secs_f64();
                let progress = GameProgress { heap, memory_usage: result.memory_usage };
                GrowthLaw::from_rate(&rule, result.summary.rarity.is_some(), progress, rate)
            });
        let law = measured_law.or_else(|| build_growth_law(&rule, &result));
        context.estimate_remaining_seconds(game, &result, law)
    }
}
