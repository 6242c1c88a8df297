//! One game's result, and the merge of two results of the same game.
//!
//! The tables are generated from results alone, so a finished game is never reloaded.

mod comparison;
mod heap_list;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use comparison::{ComparisonState, ReferenceComparison};
pub use heap_list::{HeapList, MAX_LISTED_HEAPS};

use crate::{PeriodRow, StoppedBy};
use nimsweep_core::game::Summary;
use nimsweep_core::period::Thresholds;
use nimsweep_core::rule::Rule;

/// Everything that is known about one game. Its postcard encoding is stored in records files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameResult {
    /// The summary of the computed values.
    pub summary: Summary,
    /// True if the result lacks something that computing the game again would add, because it was
    /// read from an earlier format or from incomplete tables.
    pub is_partial: bool,
    /// The maximum value and its first heap. Set only if a partial summary has no value counts.
    pub max_value_and_heap: Option<(u64, u64)>,
    /// The reason that computation last stopped.
    pub stopped_by: StoppedBy,
    /// The observation thresholds under which an unproved `summary` was evaluated.
    pub thresholds: Thresholds,
    /// The progress of the comparison with each reference.
    pub comparisons: Vec<ReferenceComparison>,
    /// Approximate memory usage of the loaded game, in bytes.
    pub memory_usage: usize,
    /// Total compute time over all runs.
    pub seconds: f64,
    /// Recent throughput, in heaps per second.
    pub rate: f64,
    /// Time of the last update, in Unix milliseconds. `None` if rebuilt from tables.
    pub updated_at_ms: Option<u64>,
    /// Time of the proof, in Unix milliseconds. `None` if unproved or rebuilt from tables.
    pub proved_at_ms: Option<u64>,
    /// One period of a proved game, for [`Self::list_cycle`]. One member of a class holds it.
    pub cycle: Option<HeapList>,
    /// The rare heaps, for [`Self::list_rare_heaps`]. One member of a class holds them.
    pub rare_heaps: Option<HeapList>,
}

/// Two results of one game cannot both be correct.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContradictionError {
    /// Both results have a proof, for different patterns.
    #[error("the proved patterns differ")]
    Patterns,
    /// The digests or prefix hashes of the same heaps differ.
    #[error("the value hashes differ")]
    Values,
    /// The results disagree on the first difference from this reference game.
    #[error("the first differences from the reference {0} are inconsistent")]
    Comparisons(String),
}

impl GameResult {
    /// Returns a result with `summary` and no comparisons, heap lists or timings.
    pub fn new(summary: Summary, stopped_by: StoppedBy, thresholds: Thresholds) -> Self {
        Self {
            summary,
            is_partial: false,
            max_value_and_heap: None,
            stopped_by,
            thresholds,
            comparisons: Vec::new(),
            memory_usage: 0,
            seconds: 0.0,
            rate: 0.0,
            updated_at_ms: None,
            proved_at_ms: None,
            cycle: None,
            rare_heaps: None,
        }
    }

    /// Returns whether the summary contains a proof.
    pub fn is_proved(&self) -> bool {
        self.summary.proof.is_some()
    }

    /// Returns the last computed heap, or `u64::MAX` if the game is proved.
    pub fn depth(&self) -> u64 {
        if self.is_proved() { u64::MAX } else { self.summary.computed_to }
    }

    /// Returns the quotient bound that a misère game exceeded at the heap after `computed_to`.
    pub fn exceeded_bound(&self) -> Option<u32> {
        self.summary.misere.as_ref()?.exceeded_bound
    }

    /// Returns the comparison with `reference`, a canonical rule string.
    pub fn find_comparison(&self, reference: &str) -> Option<&ReferenceComparison> {
        self.comparisons.iter().find(|comparison| comparison.reference == reference)
    }

    /// Returns a `periods` row with the game-level columns set, and no family-level columns.
    pub fn to_period_row(&self, rule: &Rule, game: &str, thresholds: &Thresholds) -> PeriodRow {
        let Self { summary, stopped_by, seconds, .. } = self;
        let mut row =
            PeriodRow::from_summary(rule, game, summary, thresholds, *stopped_by, *seconds);
        if let Some((value, heap)) = self.max_value_and_heap {
            (row.max_value, row.max_heap) = (Some(value), Some(heap));
        }
        row
    }

    /// Merges two results of the same game. The operation is commutative, associative and
    /// idempotent, so the order in which files are read or copied does not matter.
    ///
    /// The comparison with each reference, each heap list, and the remaining fields as a unit are
    /// merged independently, each by taking the maximum under a total order.
    pub fn merge(mut self, mut other: Self) -> Result<Self, ContradictionError> {
        self.check_consistency(&other)?;
        let comparisons = comparison::merge_comparisons(
            self.comparisons.drain(..).chain(other.comparisons.drain(..)).collect(),
        )?;
        let cycle = self.cycle.take().max(other.cycle.take());
        let rare_heaps = self.rare_heaps.take().max(other.rare_heaps.take());
        let rank = |result: &Self| {
            (result.depth(), !result.is_partial, result.exceeded_bound(), result.updated_at_ms)
        };
        // The encodings break ties, which makes the order total.
        let order = (rank(&self).cmp(&rank(&other)))
            .then_with(|| EncodedResult::new(&self).0.cmp(&EncodedResult::new(&other).0));
        Ok(Self { comparisons, cycle, rare_heaps, ..if order.is_ge() { self } else { other } })
    }

    fn check_consistency(&self, other: &Self) -> Result<(), ContradictionError> {
        let (summary, other_summary) = (&self.summary, &other.summary);
        if self.is_proved() && other.is_proved() && summary.pattern != other_summary.pattern {
            return Err(ContradictionError::Patterns);
        }
        let is_same_range = summary.computed_to == other_summary.computed_to;
        // A misère game's values are renumbered whenever its quotient grows.
        let is_comparable =
            is_same_range || summary.misere.is_none() && other_summary.misere.is_none();
        let prefixes_differ =
            summary.prefix_hashes.iter().zip(&other_summary.prefix_hashes).any(|(a, b)| a != b);
        if is_comparable && prefixes_differ
            || is_same_range && summary.digest != other_summary.digest
        {
            return Err(ContradictionError::Values);
        }
        Ok(())
    }
}

/// A postcard-encoded [`GameResult`]. It uses a quarter of the memory, which matters for a million
/// games, and is written to disk without re-encoding.
#[derive(Clone, PartialEq, Eq)]
pub struct EncodedResult(Arc<[u8]>);

impl EncodedResult {
    /// Encodes `result`.
    pub fn new(result: &GameResult) -> Self {
        let mut bytes = Vec::with_capacity(512);
        postcard::to_extend(result, &mut bytes).expect("serializing to memory cannot fail");
        Self(bytes.into())
    }

    /// Decodes the result.
    pub fn to_result(&self) -> GameResult {
        postcard::from_bytes(&self.0).expect("an EncodedResult contains a valid postcard encoding")
    }

    /// Returns the postcard encoding.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Merges `result` into `slot`, which holds the same game's result or nothing.
    pub fn merge_into(
        slot: &mut Option<Self>,
        result: GameResult,
    ) -> Result<(), ContradictionError> {
        let merged = match slot {
            Some(existing) => existing.to_result().merge(result)?,
            None => result,
        };
        *slot = Some(Self::new(&merged));
        Ok(())
    }
}
