//! Checks that a streamed sequence follows a pattern, and that its period and pre-period are minimal.
//!
//! Past the last rare heap, a value is a fixed function of the `state_len` values before it and of
//! the heap's parity. Equal states end in equal common values, so if the mask uses parity, they are
//! an even distance apart. Hence if the state that starts at the pre-period recurs one period later,
//! the pattern holds on all checked heaps. A shorter period would divide the period divided by one of
//! its prime factors, and would make the state recur at that distance.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::plan::StreamClaim;
use crate::mismatch::Mismatch;

use nimsweep_core::period::ProofError;
use nimsweep_dataset::MAX_LISTED_HEAPS;

#[derive(Default, Serialize, Deserialize)]
pub struct PatternComparison {
    /// The values from the pre-period on: one state, or the listed part of the period if longer.
    first_values: Vec<u16>,
    /// The value of the heap before the pre-period.
    preceding_value: Option<u16>,
    /// The maximal proper divisors of the period that no heap has excluded as a period.
    candidate_periods: BTreeSet<usize>,
}

impl PatternComparison {
    /// Compares `values`, which start at heap `start`, with the values at the pre-period.
    pub fn add_batch(
        &mut self,
        claim: &StreamClaim,
        start: usize,
        values: &[u16],
    ) -> Result<(), Mismatch> {
        let (preperiod, period) = (claim.pattern.preperiod as usize, claim.pattern.period as usize);
        if start == 0 {
            self.candidate_periods = list_maximal_divisors(period);
        }
        // Returns the index from `first_heap` and the value of each of `len` heaps in the batch.
        let get_overlap = |first_heap: usize, len: usize| {
            let heaps = first_heap.max(start)..(first_heap + len).min(start + values.len());
            heaps.map(move |heap| (heap - first_heap, values[heap - start]))
        };
        // A proof that ends within one state of its first period is compared to its last heap.
        let compared_len = claim.state_len.min(claim.pattern_end - preperiod - period);
        let saved_len = compared_len.max(period.min(MAX_LISTED_HEAPS));
        self.first_values.extend(get_overlap(preperiod, saved_len).map(|(_, value)| value));
        let find_difference = |shift: usize| {
            get_overlap(preperiod + shift, compared_len)
                .find(|&(index, value)| value != self.first_values[index])
                .map(|(index, _)| preperiod + shift + index)
        };

        let to_mismatch = Mismatch::for_pattern(claim.pattern);
        if let Some(heap) = find_difference(period) {
            return Err(to_mismatch(ProofError::PatternMismatch(heap as u64)));
        }
        self.candidate_periods.retain(|&divisor| find_difference(divisor).is_none());
        if let Some(heap) = preperiod.checked_sub(1) {
            let get_value = |heap| get_overlap(heap, 1).next().map(|(_, value)| value);
            self.preceding_value = self.preceding_value.or(get_value(heap));
            if get_value(heap + period).is_some_and(|value| Some(value) == self.preceding_value) {
                return Err(to_mismatch(ProofError::PreperiodNotLeast(heap as u64)));
            }
        }
        Ok(())
    }

    /// Checks that the period is minimal, and returns its first values.
    pub fn finish(mut self, claim: &StreamClaim) -> Result<Vec<u16>, Mismatch> {
        if let Some(&divisor) = self.candidate_periods.first() {
            let error = ProofError::PeriodNotLeast(divisor as u64);
            return Err(Mismatch::Pattern { pattern: claim.pattern, error });
        }
        self.first_values.truncate(MAX_LISTED_HEAPS.min(claim.pattern.period as usize));
        self.first_values.shrink_to_fit();
        Ok(self.first_values)
    }
}

/// Returns `period` divided by each of its prime factors.
fn list_maximal_divisors(period: usize) -> BTreeSet<usize> {
    let (mut divisors, mut cofactor) = (BTreeSet::new(), period);
    for factor in 2..=period.isqrt() {
        while cofactor.is_multiple_of(factor) {
            divisors.insert(period / factor);
            cofactor /= factor;
        }
    }
    divisors.extend((cofactor > 1).then(|| period / cofactor));
    divisors
}
