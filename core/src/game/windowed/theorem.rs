//! Selects the theorem that proves a cycle, and tracks bounds on the smaller parts of witnesses.

use super::snapshots::{compute_rare_part_bound, compute_state_width};
use crate::engine::Mask;
use crate::game::schema::WitnessBounds;
use crate::game::tuning::{MIN_HISTORY_TO_STATE_RATIO, TuningParameters};
use crate::period::repeated_window::Certificate;
use crate::period::{self, Pattern, Proof};
use crate::rule::Rule;

/// Returns the proof of `cycle`, assuming that the verified heaps follow it far enough and, for a
/// repeated window, that its heaps are resolved with smaller parts up to `max_small_part`.
pub fn select_theorem(
    rule: &Rule,
    cycle: Pattern,
    (mask, last_rare): (Mask, u64),
    max_small_part: u64,
    tuning: &TuningParameters,
) -> Option<Proof> {
    let standard_proof = period::derive_required_proof(rule, cycle)?;
    // A game with a wider state may stay in memory to the end, and get the standard proof.
    let is_long = standard_proof.computed_to > tuning.guy_smith_limit
        && cycle.preperiod + cycle.period
            >= MIN_HISTORY_TO_STATE_RATIO * compute_state_width(rule, last_rare) as u64;
    let window = Certificate::new(rule, cycle, mask, last_rare, max_small_part)
        .filter(|certificate| is_long && certificate.window[1] < standard_proof.computed_to);
    Some(window.map_or(standard_proof, |certificate| certificate.into_proof(cycle)))
}

impl WitnessBounds {
    /// Creates bounds with no information about the heaps below `len`.
    pub fn new(len: u64) -> Self {
        Self { from_heap: len, witness_bound: 0, failed_part_limit: 0 }
    }

    /// Returns the smallest repeated-window parameter A that is not known to fail.
    pub fn compute_min_certificate_part_limit(
        self,
        rule: &Rule,
        last_rare: u64,
        tuning: &TuningParameters,
    ) -> u64 {
        let lower_bound =
            tuning.min_certificate_part_limit.max(compute_rare_part_bound(rule, last_rare) as u64);
        lower_bound.max(self.failed_part_limit + 1).next_power_of_two()
    }

    /// Records that the batch ending at `len` had witnesses with smaller parts up to
    /// `witness_bound`. If that exceeds `max_small_part`, only later heaps count towards a proof.
    pub fn record_batch(&mut self, witness_bound: u64, len: u64, max_small_part: u64) {
        if witness_bound > max_small_part {
            (self.from_heap, self.witness_bound) = (len, 0);
        } else {
            self.witness_bound = self.witness_bound.max(witness_bound);
        }
    }

    /// Returns the heap from which all heaps are known to be resolved within `max_small_part`.
    pub fn compute_first_resolved_heap(self, max_small_part: u64) -> u64 {
        if self.witness_bound <= max_small_part { self.from_heap } else { u64::MAX }
    }

    /// Returns the bounds for the first `len` heaps of the sequence with `shift` more leading
    /// zeros. Part sizes also increase by `shift`.
    pub fn with_shift(self, shift: i64, len: u64) -> Self {
        let shift_heap = |heap: u64| if heap == 0 { 0 } else { heap.saturating_add_signed(shift) };
        let Self { from_heap, witness_bound, failed_part_limit } = self;
        Self {
            from_heap: shift_heap(from_heap).min(len),
            witness_bound: shift_heap(witness_bound),
            failed_part_limit: shift_heap(failed_part_limit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::game::tuning::DEFAULT_TUNING;
    use crate::period::Theorem::{GuySmith, RepeatedWindow};

    #[test]
    fn selects_repeated_window_only_for_long_octal_games() {
        let selected_theorem = |rule: &str, preperiod, last_rare, max_small_part| {
            let cycle = Pattern { preperiod, period: 1000, saltus: 0 };
            let rare = (Mask { bits: 6, parity_offset: None }, last_rare);
            select_theorem(&rule.parse().unwrap(), cycle, rare, max_small_part, &DEFAULT_TUNING)
                .unwrap()
                .theorem
        };
        assert_eq!(selected_theorem("0.454", 1 << 25, 124, 1 << 16), RepeatedWindow);
        assert_eq!(selected_theorem("0.454", 1 << 24, 124, 1 << 16), GuySmith);
        assert_eq!(selected_theorem("0.454", 1 << 25, 1 << 22, 1 << 22), GuySmith);
        assert_eq!(selected_theorem("0.454", 1 << 25, 124, 1 << 26), GuySmith);
        assert_eq!(selected_theorem("0.454[1]", 1 << 25, 124, 1 << 16), GuySmith);
    }
}
