//! Detection of observed patterns, which meet the thresholds but have no proof.
//!
//! Extrapolating a pattern with a saltus often violates the mex rule: a small value may be reached
//! only by coincidental splits until a heap can hold three parts beyond the pre-period, or a split
//! may change its XOR where the values cross a power of two. Such a pattern is rejected,
//! and so is a periodic pattern that a later member of an irregular take set contradicts.

use super::pattern_check::PatternChecker;
use super::regular::RegularRule;
use super::thresholds::compute_extrapolation_end;
use super::{Pattern, Thresholds, UnprovedReason, carries, pattern_search};
use crate::rule::Rule;

/// Number of irregular takes beyond the computed range that are tested against a periodic pattern.
const TESTED_TAKE_COUNT: usize = 16;
/// Maximum number of heaps of the pre-period to which each of those takes is applied.
const MAX_TESTED_PREPERIOD: u64 = 1 << 16;

/// Returns the observed pattern of `values`, which start at G(0).
pub fn find_observed_pattern(
    rule: &Rule,
    values: &[u32],
    thresholds: &Thresholds,
) -> Option<Pattern> {
    // If `rule` leaves too short a span for the least period, it does so for every longer period.
    let pattern = pattern_search::find_least_pattern(values, thresholds)?;
    let is_observed = thresholds.is_observed(rule, pattern, values.len() as u64 - 1)
        && match pattern.saltus {
            0 => !is_refuted_by_later_take(rule, pattern, values),
            _ => !violates_mex_rule(rule, pattern, values),
        };
    is_observed.then_some(pattern)
}

/// Returns whether an irregular take beyond `values` moves between two heaps to which the periodic
/// `pattern` gives the same value.
fn is_refuted_by_later_take(rule: &Rule, pattern: Pattern, values: &[u32]) -> bool {
    let Pattern { preperiod, period, .. } = pattern;
    let max_take = rule.find_max_known_size().unwrap_or(u64::MAX).min(Pattern::MAX_HEAP);
    let takes = rule.irregular_takes().iter_members(values.len() as u64..max_take);
    takes.take(TESTED_TAKE_COUNT).any(|take| {
        let mut options =
            (0..preperiod.min(MAX_TESTED_PREPERIOD)).chain(preperiod..preperiod + period);
        options.any(|option| {
            pattern.predict_value(values, option + take) == u64::from(values[option as usize])
        })
    })
}

fn violates_mex_rule(rule: &Rule, pattern: Pattern, values: &[u32]) -> bool {
    // Violating heaps are too sparse to find by sampling, so check every heap below `end`.
    let end = compute_extrapolation_end(pattern);
    if end > values.len() as u64
        && !PatternChecker::new(rule, values, pattern, values).holds_until(end)
    {
        return true;
    }
    let is_window_computed = |game: &RegularRule| {
        carries::compute_heap_count(game, pattern)
            .is_some_and(|heap_count| heap_count <= values.len() as u64)
    };
    let game = RegularRule::from_rule(rule).ok().filter(is_window_computed);
    let carries_result = game.map(|game| carries::build_certificate(&game, pattern, values));
    matches!(carries_result, Some(Err(UnprovedReason::ViolatesMexRule { .. })))
}
