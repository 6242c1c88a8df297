//! Cross-game analysis of a sweep: family comparisons, equivalences and scheduling priority.
//! Every function is pure, and independent of the order in which the games were computed.

mod comparison;
mod equivalence;
mod refinement;

pub use comparison::{ComparisonResult, PairOutcome, compare_families};
pub use equivalence::{
    EquivalenceEvidence, GameEquivalence, compute_representative_sort_key, find_equivalences,
};
pub use nimsweep_dataset::count_leading_zeros;

use std::ops::Range;

use nimsweep_core::game::Summary;
use nimsweep_core::period::Pattern;

/// Callback that passes a game's values over a heap range to a visitor, in order and in blocks.
/// Returns `false` if the values are unavailable. For an unproved game, the range is within the
/// computed heaps.
pub type ValueReader<'a> =
    dyn Fn(usize, Range<u64>, &mut dyn FnMut(&[u64])) -> anyhow::Result<bool> + Sync + 'a;

/// The subset of a [`Summary`] that the analysis needs, small enough to store for a million games.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompactSummary {
    computed_to: u64,
    proved: bool,
    /// True if the game was not started or its misère quotient exceeded the bound. Its
    /// `computed_to` then does not limit the maximum heap of a family comparison.
    is_excluded: bool,
    pattern: Option<Pattern>,
    digest: u128,
    leading_zeros: u64,
    prefix_hashes: Box<[u64]>,
}

impl From<&Summary> for CompactSummary {
    fn from(summary: &Summary) -> Self {
        Self {
            computed_to: summary.computed_to,
            proved: summary.proof.is_some(),
            is_excluded: summary
                .misere
                .as_ref()
                .is_some_and(|misere| misere.exceeded_bound.is_some()),
            pattern: summary.pattern,
            digest: summary.digest,
            leading_zeros: summary.leading_zeros,
            prefix_hashes: summary.prefix_hashes.as_slice().into(),
        }
    }
}

/// The summary of an unstarted game, for which only G(0) = 0 is known.
impl Default for CompactSummary {
    fn default() -> Self {
        Self {
            is_excluded: true,
            ..Self::from(&Summary { leading_zeros: 1, ..Summary::default() })
        }
    }
}

impl CompactSummary {
    /// Returns the number of computed values after the leading zeros.
    fn compute_stripped_len(&self) -> u64 {
        (self.computed_to + 1).saturating_sub(self.leading_zeros)
    }

    /// Returns (preperiod, period, saltus) of the sequence with its leading zeros removed.
    fn compute_stripped_pattern(&self) -> Option<(u64, u64, u64)> {
        let Pattern { preperiod, period, saltus } = self.pattern?;
        Some((preperiod.saturating_sub(self.leading_zeros), period, saltus))
    }
}

#[cfg(test)]
mod tests;
