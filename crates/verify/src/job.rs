//! The inputs for verifying one game.

use super::context::VerifyContext;
use super::long_proofs::StreamedProof;
use super::scalar::RecomputeBudget;
use super::tables::GameEntry;
use nimsweep_core::engine::Mask;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::{PeriodRow, StoppedBy};

pub struct VerificationJob<'a> {
    pub context: &'a VerifyContext<'a>,
    pub rule: Rule,
    /// The game's `periods` row, with the family-specific columns cleared.
    pub row: &'a PeriodRow,
    pub entry: &'a GameEntry,
    pub budget: RecomputeBudget<'a>,
    /// The game's proof, if the streaming checker accepted it.
    pub streamed: Option<&'a StreamedProof>,
}

impl VerificationJob<'_> {
    /// Returns the values of heaps 0 to `computed_to`, or `None` if `resident` is shorter.
    pub fn get_computed_values<'v>(&self, resident: &'v [u32]) -> Option<&'v [u32]> {
        resident.get(..=usize::try_from(self.row.computed_to).ok()?)
    }

    /// Returns whether the row may have been written by an earlier run or version with other thresholds.
    pub fn may_be_stale(&self) -> bool {
        let families = &self.context.config.families;
        let is_paused = self.entry.members.iter().all(|member| families[member.family].paused);
        let is_stopped_early = !matches!(self.row.stopped_by, StoppedBy::Heaps | StoppedBy::Proof);
        !self.context.is_current_version()
            || !self.context.is_complete()
            || self.context.has_selection()
            || is_paused
            || is_stopped_early
    }
}

/// Returns the mask for `rule` with these `bits`, which uses heap parity if `has_parity` is set.
pub fn create_mask(rule: &Rule, bits: u32, has_parity: bool) -> Mask {
    Mask { bits, parity_offset: Mask::find_split_parity(rule).filter(|_| has_parity) }
}

/// Returns the mask that the `rare_mask` and `rare_parity` columns of `row` describe.
pub fn parse_row_mask(rule: &Rule, row: &PeriodRow) -> Option<Mask> {
    Some(create_mask(rule, row.rare_mask?.try_into().ok()?, row.rare_parity?))
}
