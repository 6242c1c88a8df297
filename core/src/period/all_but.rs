//! The all-but theorem: all but finitely many takes are allowed, and large heaps never split.
//!
//! The set of values reached by takes in the tail only grows. Once it includes every value up to
//! the first period's maximum plus the saltus, the mex depends only on the missing values above
//! that bound, which increase by the saltus each period.

use super::{Pattern, ShiftCertificate};
use crate::rule::Rule;

/// Returns whether the all-but theorem applies to `rule`.
pub fn supports_rule(rule: &Rule) -> bool {
    matches!(rule.repeating_digits(), [digit] if digit.can_leave_one_heap())
        && rule.irregular_takes().is_empty()
        && rule.find_max_splittable_heap().is_some()
}

/// Returns the window on which `pattern` must hold, or `None` if `values` is too short to find it.
pub fn build_certificate(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Option<ShiftCertificate> {
    let first_period_end = pattern.preperiod.max(1) + pattern.period;
    let max_value =
        u64::from(*values.get(..first_period_end as usize)?.iter().max()?) + pattern.saltus;
    if max_value >= values.len() as u64 {
        return None;
    }
    let mut seen = vec![false; max_value as usize + 1];
    let mut missing_count = seen.len();
    let first_heap = usize::from(!rule.repeating_digits()[0].can_leave_no_heap());
    let last_new_value_heap = (first_heap..values.len()).find(|&heap| {
        if let Some(seen) = seen.get_mut(values[heap] as usize) {
            missing_count -= usize::from(!std::mem::replace(seen, true));
        }
        missing_count == 0
    })?;
    let steady_from =
        (last_new_value_heap as u64 + rule.prefix_len()).max(rule.find_max_splittable_heap()? + 1);
    // The induction needs `steady_from` plus one period. The pattern search needs 2(e + p) heaps.
    let heap_count = (steady_from + pattern.period).max(2 * (pattern.preperiod + pattern.period));
    Some(ShiftCertificate::new(pattern, pattern.period, heap_count - 1))
}
