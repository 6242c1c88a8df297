//! The look-back theorem, for games in which each value is a fixed function of a bounded number of
//! preceding values.
//!
//! If that window of values recurs beyond every heap that the rule treats specially, all later
//! values recur too.

use super::regular::RegularRule;
use super::{Pattern, ShiftCertificate};
use crate::rule::Rule;

/// From `start_heap` on, any `length` consecutive values determine the next by the same function.
#[derive(Clone, Copy, Debug)]
pub struct LookBackWindow {
    start_heap: u64,
    pub length: u64,
}

impl LookBackWindow {
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        let max_removal = rule.find_last_digit_index()?;
        let build_window = |length: u64, start_heap: u64, first_heap: u64| Self {
            start_heap: start_heap.max(first_heap.saturating_sub(length)),
            length,
        };
        if let Some(last_split) = rule.find_max_splittable_heap() {
            return Some(build_window(max_removal.max(1), 1, last_split + 1));
        }
        // A three-part move can have two large parts, so its look-back distance is unbounded.
        let max_small_part = rule.clauses().some_part.as_ref()?.find_finite_max()?;
        let game = RegularRule::from_rule(rule)
            .ok()
            .filter(|game| game.max_parts == 2 && game.set_period == 1)?;
        Some(build_window(max_removal + max_small_part, game.parts_from, game.heaps_from))
    }

    /// Returns the window on which `pattern` must hold, or `None` if its saltus is nonzero.
    pub fn build_certificate(self, pattern: Pattern) -> Option<ShiftCertificate> {
        let last_heap = pattern.preperiod.max(self.start_heap) + self.length + pattern.period - 1;
        (pattern.saltus == 0).then(|| ShiftCertificate::new(pattern, pattern.period, last_heap))
    }
}
