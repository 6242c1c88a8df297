//! Scheduling priority: a heuristic for how likely more compute time is to prove an open game.
//!
//! The constants come from a one-hour sweep of the four-digit codes. Of the classes open at heap
//! 100,000, it later proved 24 of the 91 with at most 130 rare heaps, 6 of the 130 with up to
//! 2,000, and none of the other 227. A run with `time_share = "promise"` allocates time in
//! proportion to priority, and `nimsweep status` sorts by priority.

use crate::PeriodRow;
use nimsweep_core::rule::Rule;

/// The rare heap count at which a game's priority is halved.
const HALVING_RARE_HEAPS: f64 = 130.0;
/// Priority factor for a game that still produces rare heaps or has no sparse space.
const ONGOING_RARE_FACTOR: f64 = 0.05;
/// Priority factor for a game with an observed pattern, which only needs more heaps for a proof.
const OBSERVED_PATTERN_FACTOR: f64 = 4.0;
/// Priority factor for a game that is not expected to be provable. Lower than a dense game's.
const UNPROVABLE_FACTOR: f64 = 1e-9;
/// Lower bound on the compute time in the rate calculation, since shorter timings are noise.
const MIN_SECONDS: f64 = 1e-3;

/// Returns the scheduling priority of the unproved game in `row`. Only ratios are meaningful.
pub fn compute_priority(row: &PeriodRow) -> f64 {
    let Ok(rule) = row.game.parse::<Rule>() else { return 0.0 };
    let heap_count = (row.computed_to + 1) as f64;
    // Periods span many orders of magnitude, so priority grows sublinearly with speed.
    let speed_factor = (heap_count / row.seconds.max(MIN_SECONDS)).sqrt();
    speed_factor * estimate_proof_probability(row, &rule, heap_count)
}

fn estimate_proof_probability(row: &PeriodRow, rule: &Rule, heap_count: f64) -> f64 {
    let rare_count_factor =
        |rare_heaps: f64| 1.0 / (1.0 + (rare_heaps / HALVING_RARE_HEAPS).powi(2));
    if !rule.irregular_takes().is_empty() {
        return UNPROVABLE_FACTOR;
    }
    if let Some(saltus) = row.saltus {
        return if saltus == 0 { OBSERVED_PATTERN_FACTOR } else { ONGOING_RARE_FACTOR };
    }
    match row.rare_count.zip(row.last_rare) {
        // Finitely many take moves and splits: the sequence is guaranteed to become periodic.
        _ if rule.find_max_splittable_heap().is_some() => 1.0,
        Some((count, last_rare)) => {
            let fraction_since_last_rare = 1.0 - last_rare as f64 / heap_count;
            rare_count_factor(count as f64)
                * fraction_since_last_rare.powi(2).max(ONGOING_RARE_FACTOR)
        }
        // Dense game: more than a tenth of the heaps are rare under every mask.
        None => rare_count_factor(heap_count / 10.0) * ONGOING_RARE_FACTOR,
    }
}
