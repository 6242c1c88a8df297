//! Finds a period under which each residue class of heaps is an arithmetic progression.
//!
//! Period p has this property where the second difference G(n + 2p) − 2 G(n + p) + G(n) is zero.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The pattern must hold from `1 / MAX_PREPERIOD_DIVISOR` of the sample onwards. Patterns that start
/// later often end when the values cross the next power of two.
const MAX_PREPERIOD_DIVISOR: usize = 4;
/// Minimum number of periods after the latest allowed pre-period. Two define the progressions, and
/// the others test them.
const MIN_PERIOD_COUNT: usize = 6;
/// The search gives up after this many comparisons per heap, which keeps it linear.
const MAX_COMPARISONS_PER_HEAP: usize = 32;

/// The closed form G(`preperiod` + i + k × `period`) = `values[i]` + k × `saltuses[i]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PerResiduePattern {
    /// The first heap that follows the pattern.
    pub preperiod: u64,
    /// The least period.
    pub period: u64,
    /// The values of the first period.
    pub values: Vec<u32>,
    /// For each heap of the first period, the increase of its value per period.
    pub saltuses: Vec<u32>,
}

impl PerResiduePattern {
    /// Returns the value of `heap`, or `None` if it precedes the pre-period or exceeds 64 bits.
    pub fn predict_value(&self, heap: u64) -> Option<u64> {
        let offset = heap.checked_sub(self.preperiod)?;
        let (period_count, index) = (offset / self.period, (offset % self.period) as usize);
        period_count
            .checked_mul(self.saltuses[index].into())?
            .checked_add(self.values[index].into())
    }

    pub(super) fn has_distinct_saltuses(&self) -> bool {
        self.saltuses.iter().any(|&saltus| saltus != self.saltuses[0])
    }

    pub(super) fn is_valid(&self) -> bool {
        self.period > 0
            && self.values.len() as u64 == self.period
            && self.saltuses.len() == self.values.len()
    }
}

impl fmt::Display for PerResiduePattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut class_counts = BTreeMap::new();
        self.saltuses.iter().for_each(|saltus| *class_counts.entry(saltus).or_insert(0) += 1);
        let format_entry = |(saltus, count)| format!("{saltus} in {count}");
        let entries: Vec<_> = class_counts.into_iter().rev().map(format_entry).collect();
        let Self { preperiod, period, .. } = self;
        write!(
            f,
            "from heap {preperiod} the period is {period}, and the saltus is {} of the {period} \
             residue classes",
            entries.join(" and ")
        )
    }
}

/// Returns the pattern of `sample` with the least period. All its saltuses may be equal.
pub fn find_pattern(sample: &[u32]) -> Option<PerResiduePattern> {
    let max_preperiod = sample.len() / MAX_PREPERIOD_DIVISOR;
    let mut comparisons_left = MAX_COMPARISONS_PER_HEAP * sample.len();
    // A heap that is an exception to one period is usually an exception to the next, so the heaps
    // of the last mismatch are tested first.
    let mut probe_heaps = [max_preperiod; 3];
    for period in 1..=(sample.len() - max_preperiod) / MIN_PERIOD_COUNT {
        let is_mismatch = |heap: usize| {
            let [first, second, third] = [0, 1, 2].map(|k| u64::from(sample[heap + k * period]));
            first + third != 2 * second || second < first
        };
        let mut heaps = max_preperiod..sample.len() - 2 * period;
        if probe_heaps.iter().any(|&heap| heaps.contains(&heap) && is_mismatch(heap)) {
            continue;
        }
        if let Some(heap) = heaps.find(|&heap| is_mismatch(heap)) {
            comparisons_left = comparisons_left.checked_sub(heap - max_preperiod)?;
            probe_heaps = [0, 1, 2].map(|k| heap + k * period);
            continue;
        }
        let preperiod = (0..max_preperiod).rposition(is_mismatch).map_or(0, |heap| heap + 1);
        let first_period = preperiod..preperiod + period;
        return Some(PerResiduePattern {
            preperiod: preperiod as u64,
            period: period as u64,
            values: sample[first_period.clone()].to_vec(),
            saltuses: first_period.map(|heap| sample[heap + period] - sample[heap]).collect(),
        });
    }
    None
}
