//! Finds the pattern at the end of a sequence, with the least period and then least pre-period.

use super::{Pattern, Thresholds, suffix_search};

/// Returns the pattern with the least period that meets `thresholds` at the end of `values`.
pub fn find_least_pattern(values: &[u32], thresholds: &Thresholds) -> Option<Pattern> {
    let last_heap = values.len().checked_sub(1)? as u64;
    let span = (thresholds.share * values.len() as f64) as u64;
    let span = usize::try_from(span.max(thresholds.heaps)).ok()?;
    let max_period =
        usize::try_from(values.len() as u64 / thresholds.compute_min_repetitions()).ok()?;
    let differences = suffix_search::reverse_differences(values);
    let mut min_period = 1;
    loop {
        // With at least two periods, at least half of `span` matches the values one period earlier.
        let (period, match_len) =
            differences.find_least_shift(min_period.max(span / 2) - 1, min_period, max_period)?;
        let pattern = build_pattern(values, period, match_len + 1);
        if let Some(pattern) =
            pattern.filter(|&pattern| thresholds.accepts_pattern(pattern, last_heap))
        {
            return Some(pattern);
        }
        // By Fine and Wilf's theorem, no period up to `match_len` has a longer match.
        min_period = period.max(match_len) + 1;
    }
}

/// Returns the pattern that holds over the last half of `values`.
///
/// With at least 2(e + p) values this is the game's true pattern, if one exists: by Fine and
/// Wilf's theorem, a shorter period over that range would imply a period that divides p.
pub fn find_pattern_in_last_half(values: &[u32]) -> Option<Pattern> {
    let suffix_len = values.len().checked_sub(1)? / 2;
    let (period, match_len) = suffix_search::reverse_differences(values).find_least_shift(
        suffix_len,
        1,
        values.len() / 2,
    )?;
    build_pattern(values, period, match_len + 1)
}

/// Returns the pattern with saltus 0 whose period is the least shift at which the last
/// `suffix_len` values recur.
pub fn find_pattern_by_suffix(values: &[u32], suffix_len: u64) -> Option<Pattern> {
    let suffix_len = usize::try_from(suffix_len).ok()?;
    let (period, match_len) =
        suffix_search::reverse_values(values).find_least_shift(suffix_len, 1, values.len())?;
    build_pattern(values, period, match_len)
}

/// Builds the pattern in which the last `match_len` values match those `period` heaps earlier.
/// Returns `None` for a negative saltus, since values cannot decrease indefinitely.
fn build_pattern(values: &[u32], period: usize, match_len: usize) -> Option<Pattern> {
    let preperiod = values.len() - period - match_len;
    let saltus = values[preperiod + period].checked_sub(values[preperiod])?;
    Some(Pattern { preperiod: preperiod as u64, period: period as u64, saltus: saltus.into() })
}
