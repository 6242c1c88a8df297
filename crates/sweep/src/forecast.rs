//! Predicts, from a game's stored result, how deep more compute time can take it.
//!
//! Predictions only divide time among games and suggest commands. They never change a result.

use std::time::Duration;

use super::growth::GrowthLaw;
use super::plan::SweepPlan;
use nimsweep_config::MAX_COUNT;
use nimsweep_core::engine::general::get_heap_limit;
use nimsweep_core::{GameProgress, Rule};
use nimsweep_dataset::published::count_published_heaps;
use nimsweep_dataset::{GameResult, PeriodRow, compute_priority};

/// Priority factor for a game that cannot pass the heaps that a published search has covered.
/// It ranks the game below a dense game that nobody has searched.
const SEARCHED_RANGE_FACTOR: f64 = 1e-12;
/// The largest fraction of the time limit that one game may need to reach the range of a comparison.
const MAX_COMPARISON_FRACTION: f64 = 0.25;

/// Returns the growth law of `result` at its last heap, or `None` if it has no usable timing. A
/// misère game has none, since its cost depends on the size of its quotient.
pub fn build_growth_law(rule: &Rule, result: &GameResult) -> Option<GrowthLaw> {
    let summary = (!rule.is_misere()).then_some(&result.summary)?;
    let average_rate = summary.computed_to as f64 / result.seconds;
    let rate = [result.rate, average_rate].into_iter().find(|rate| rate.is_normal())?;
    let progress = GameProgress { heap: summary.computed_to, memory_usage: result.memory_usage };
    GrowthLaw::from_rate(rule, summary.rarity.is_some(), progress, rate)
}

/// Returns the heap that `result` would reach in `seconds` more if no proof is found, or `None` if
/// it has no growth law.
pub fn estimate_reachable_heap(rule: &Rule, result: &GameResult, seconds: f64) -> Option<u64> {
    let heap = build_growth_law(rule, result)?.estimate_heap(seconds);
    Some(heap.min(get_heap_limit(rule).unwrap_or(MAX_COUNT)))
}

/// Returns the priority of the unproved `result`, whose table row is `row`, in a run that can give
/// it at most `seconds` and `max_heap` heaps.
pub fn compute_run_priority(
    rule: &Rule,
    (result, row): (&GameResult, &PeriodRow),
    seconds: f64,
    max_heap: u64,
) -> f64 {
    let is_searched = count_published_heaps(rule).is_some_and(|heap_count| {
        let reachable_heap = estimate_reachable_heap(rule, result, seconds);
        reachable_heap.unwrap_or(row.computed_to).min(max_heap) < heap_count
    });
    compute_priority(row) * if is_searched { SEARCHED_RANGE_FACTOR } else { 1.0 }
}

/// Returns whether the `result` of `game` is below the heap at which a comparison judges it, and
/// `time_limit` is long enough to reach that heap.
pub fn is_comparison_pending(
    plan: &SweepPlan,
    game: usize,
    result: &GameResult,
    time_limit: Duration,
) -> bool {
    let seconds = MAX_COMPARISON_FRACTION * time_limit.as_secs_f64();
    plan.get_comparison_heap(game).is_some_and(|heap| {
        result.depth() < heap
            && estimate_reachable_heap(&plan.config.games.parse_rule(game), result, seconds)
                >= Some(heap)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::summarize_game;
    use nimsweep_config::{Config, ConfigOverrides};
    use nimsweep_core::engine::Isa;
    use nimsweep_core::game::{Game, Goal};
    use nimsweep_dataset::StoppedBy;

    #[test]
    fn comparison_is_pending_only_below_reachable_range() {
        let text = "time_limit = '1h'\n\
            family = [{ name = 'a', rules = '0.06' }, { name = 'b', rules = '0.04' }, \
                      { name = 'c', rules = '0.76' }]\n\
            compare = [{ name = 'x', base = 'a', other = 'b', heaps = 2000 }, \
                       { name = 'y', base = 'b', other = 'a', heaps = 500 }, \
                       { name = 'z', base = 'a', other = 'c' }]";
        let config = Config::parse(text, "test".as_ref(), &ConfigOverrides::default()).unwrap();
        let plan = SweepPlan::new(&config, None).unwrap();
        let is_pending = |game: usize, heap: u64, limit_seconds: u64| {
            let mut computed = Game::new(config.games.parse_rule(game), Isa::best());
            computed.advance(&Goal::heaps(heap), &mut |_| false).unwrap();
            let result = summarize_game(&computed, StoppedBy::Time, config.thresholds).unwrap();
            let result = GameResult { rate: 100.0, seconds: 10.0, ..result };
            is_comparison_pending(&plan, game, &result, Duration::from_secs(limit_seconds))
        };
        assert_eq!([0, 1, 2].map(|game| is_pending(game, 1000, 3600)), [true, true, false]);
        assert!(!is_pending(0, 2000, 3600), "the range is reached");
        assert!(!is_pending(0, 1000, 20), "the range is beyond the time limit");
    }
}
