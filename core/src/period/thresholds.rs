//! Thresholds for reporting an unproved pattern as observed, and the heap at which a game settles.

use serde::{Deserialize, Serialize};

use super::Pattern;
use crate::rule::{Digit, Rule};

/// Heap limit for checking a pattern beyond the computed range: about 0.1 s of engine time.
const MAX_EXTRAPOLATION_HEAP: u64 = 1 << 13;
/// The heap limit for rules with splits in the tail, more than three parts, or three parts with a
/// shape constraint.
const MAX_EXPENSIVE_EXTRAPOLATION_HEAP: u64 = 1 << 9;

/// Minimum number of members of each irregular set in a pattern's span. Most patterns that begin at
/// one member of a sparse set end at the next.
const MIN_IRREGULAR_MEMBER_COUNT: u64 = 2;

/// The conditions for a pattern to have the status `observed`.
///
/// They apply to the pattern's *span*, which ends at the last computed heap. The span starts at the
/// pre-period, or after the rule's last listed move or size if that is later, since earlier heaps
/// are not subject to the entire rule. If the rule has irregular sets, the span must also include two
/// members of each, and continue for a pre-period and a period after them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// The minimum number of complete periods in the span.
    pub repetitions: u64,
    /// The minimum number of heaps in the span.
    pub heaps: u64,
    /// The minimum fraction of the computed heaps that are in the span.
    pub share: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { repetitions: 3, heaps: 200, share: 0.25 }
    }
}

impl Thresholds {
    /// Returns whether `pattern`, which holds up to `last_heap`, meets the thresholds for `rule`.
    pub fn is_observed(&self, rule: &Rule, pattern: Pattern, last_heap: u64) -> bool {
        let spanned = skip_listed_heaps(rule, pattern);
        let last_member =
            rule.find_irregular_member_bound(spanned.preperiod, MIN_IRREGULAR_MEMBER_COUNT);
        // By this heap, the member has been combined with every heap of the pre-period and the period.
        let get_last_test_heap =
            |member: u64| member.saturating_add(pattern.preperiod).saturating_add(pattern.period);
        self.accepts_pattern(spanned, last_heap)
            && last_member.is_none_or(|member| get_last_test_heap(member) <= last_heap)
            && is_extrapolation_feasible(rule, pattern, last_heap)
    }

    /// Returns the least last heap at which `pattern` is settled, either by a proof that ends at
    /// `proved_at` or by these thresholds. It remains settled at every later heap.
    pub fn find_settling_heap(
        &self,
        rule: &Rule,
        pattern: Pattern,
        proved_at: Option<u64>,
    ) -> Option<u64> {
        let (mut low, mut high) = (0, proved_at.unwrap_or(Pattern::MAX_HEAP));
        if !self.is_observed(rule, pattern, high) {
            return proved_at;
        }
        while low < high {
            let middle = low.midpoint(high);
            if self.is_observed(rule, pattern, middle) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        Some(high)
    }

    /// Returns whether the span from the pre-period to `last_heap` meets the thresholds, without
    /// considering the rule.
    pub fn accepts_pattern(&self, pattern: Pattern, last_heap: u64) -> bool {
        let heap_count = last_heap.saturating_add(1);
        let span = heap_count.saturating_sub(pattern.preperiod);
        span.checked_div(pattern.period) >= Some(self.compute_min_repetitions())
            && span >= self.heaps
            && span as f64 >= self.share * heap_count as f64
    }

    /// Returns `repetitions`, clamped to at least 2: a single occurrence is not a repetition.
    pub(super) fn compute_min_repetitions(&self) -> u64 {
        self.repetitions.max(2)
    }
}

/// Returns `pattern` with its pre-period raised beyond the last move or size listed in `rule`.
fn skip_listed_heaps(rule: &Rule, pattern: Pattern) -> Pattern {
    Pattern { preperiod: pattern.preperiod.max(rule.find_max_listed_size() + 1), ..pattern }
}

/// Returns the heap below which a pattern with a saltus must satisfy the mex rule, extrapolated if
/// necessary. It exceeds, with a margin, the first heap that splits into three periodic parts.
pub(super) fn compute_extrapolation_end(pattern: Pattern) -> u64 {
    pattern.preperiod.saturating_add(pattern.period).saturating_mul(4)
}

/// Returns whether `pattern` needs no extrapolation beyond `last_heap`, or only within the limit.
fn is_extrapolation_feasible(rule: &Rule, pattern: Pattern, last_heap: u64) -> bool {
    let is_cheap = |digit: Digit| match digit.find_max_parts() {
        Some(..=2) => true,
        Some(3) => digit.as_unconstrained_bits().is_some(),
        _ => false,
    };
    let tail_splits = rule.repeating_digits().iter().any(|digit| digit.can_split());
    let is_cheap = !tail_splits && rule.iter_digits().all(is_cheap);
    let max_end = if is_cheap { MAX_EXTRAPOLATION_HEAP } else { MAX_EXPENSIVE_EXTRAPOLATION_HEAP };
    pattern.saltus == 0
        || compute_extrapolation_end(pattern) <= max_end.max(last_heap.saturating_add(1))
}
