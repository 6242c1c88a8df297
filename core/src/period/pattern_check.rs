//! Incremental comparison of a game's values with a pattern.

use super::Pattern;
use crate::engine::{Engine, Isa, create_engine};
use crate::rule::Rule;

/// Computes a game's values until the first mismatch with a pattern.
pub struct PatternChecker<'a> {
    engine: Box<dyn Engine>,
    values: Vec<u32>,
    pattern: Pattern,
    /// The values that define the pattern, including at least its first period.
    pattern_values: &'a [u32],
}

impl<'a> PatternChecker<'a> {
    /// Starts a check that resumes `rule` from `initial_values`, a prefix of its sequence.
    pub fn new(
        rule: &Rule,
        initial_values: &[u32],
        pattern: Pattern,
        pattern_values: &'a [u32],
    ) -> Self {
        Self {
            engine: create_engine(rule, Isa::best()),
            values: initial_values.to_vec(),
            pattern,
            pattern_values,
        }
    }

    /// Returns whether every heap below `end` has the predicted value. Must not be called again after
    /// it returns `false`.
    pub fn holds_until(&mut self, end: u64) -> bool {
        while (self.values.len() as u64) < end {
            let start = self.values.len();
            self.engine.extend(&mut self.values, (end as usize).min(start + start / 8 + 16));
            let matches_pattern = |heap: usize| {
                u64::from(self.values[heap])
                    == self.pattern.predict_value(self.pattern_values, heap as u64)
            };
            if self.engine.has_overflowed() || !(start..self.values.len()).all(matches_pattern) {
                return false;
            }
        }
        true
    }
}
