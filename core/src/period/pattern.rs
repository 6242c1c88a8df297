//! The parameters of a periodic or arithmetic-periodic sequence.

use serde::{Deserialize, Serialize};

/// G(n + `period`) = G(n) + `saltus` for every n from `preperiod` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// The first heap of the periodic part.
    pub preperiod: u64,
    /// The length of one period, in heaps.
    pub period: u64,
    /// The increase in value per period. It is 0 for a periodic sequence.
    pub saltus: u64,
}

impl Pattern {
    /// Upper bound on periods and pre-periods, so that window arithmetic fits in 64 bits.
    pub(super) const MAX_HEAP: u64 = 1 << 48;

    /// Returns G(`heap`) according to the pattern. `values` must include the first period.
    pub fn predict_value(self, values: &[u32], heap: u64) -> u64 {
        let period_count = heap.saturating_sub(self.preperiod) / self.period;
        u64::from(values[(heap - period_count * self.period) as usize]) + period_count * self.saltus
    }
}
