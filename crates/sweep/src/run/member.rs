//! Per-game work in a class's time slice: writing new values and comparing them with references.

use anyhow::Result;

use super::context::RunContext;
use super::reference::ComparisonOutcome;
use crate::store::values::ShiftedGame;
use nimsweep_core::game::{Cancellation, Game, Summary};
use nimsweep_dataset::{ComparisonState, GameResult, ReferenceComparison};

/// An unfinished game of the class being computed.
pub struct ActiveMember {
    /// The game's index in the config.
    pub game: usize,
    /// Heap n of this game corresponds to heap n + `offset` of the computed game.
    pub offset: u64,
    /// The last heap to compute for this game.
    pub max_heap: u64,
    /// The game's record before this time slice.
    pub previous_record: Option<GameResult>,
    /// True if `previous_record` is final, so values only need to be stored or compared.
    pub is_final: bool,
    /// (reference index, comparison) in reference order, excluding abandoned comparisons.
    active_comparisons: Vec<(usize, ReferenceComparison)>,
    abandoned_comparisons: Vec<ReferenceComparison>,
}

impl ActiveMember {
    /// Prepares `game` for a time slice in which `class` is the computed game.
    pub fn new(
        context: &RunContext,
        game: usize,
        offset: u64,
        previous_record: Option<GameResult>,
        class: &Game,
    ) -> Self {
        let plan = context.plan;
        let is_final = previous_record.as_ref().is_some_and(|record| {
            // Rebuild a partial record if that needs little additional computation.
            let is_half_computed = class.progress().heap >= record.summary.computed_to / 2;
            let is_quick = crate::record::is_cheap(record)
                || plan.config.time_limit.is_none()
                    && record.seconds <= crate::record::MAX_REBUILD_SECONDS;
            let needs_recompute = record.is_partial && (is_quick || is_half_computed);
            // A misère game's numbering matches its record only at the record's full depth.
            plan.is_final(game, record) && !needs_recompute && !class.rule().is_misere()
        });
        let initial_comparison = |index: usize| {
            let reference = plan.config.references.get_canonical_text(index);
            let state = if reference == plan.get_game_name(game) {
                ComparisonState::Equal
            } else {
                ComparisonState::NotCompared
            };
            let existing = previous_record
                .as_ref()
                .and_then(|record| record.find_comparison(reference))
                .cloned();
            (
                index,
                existing.unwrap_or(ReferenceComparison {
                    reference: reference.into(),
                    equal_count: 0,
                    state,
                }),
            )
        };
        let active_comparisons = plan.iter_references(game).map(initial_comparison).collect();
        let depth = previous_record.as_ref().map_or(0, |record| record.summary.computed_to);
        let max_heap = plan.compute_effective_max_heap(game).max(depth);
        Self {
            game,
            offset,
            max_heap,
            previous_record,
            is_final,
            active_comparisons,
            abandoned_comparisons: Vec::new(),
        }
    }

    /// Returns the final number of values in range, or `u64::MAX` if the record is not final.
    fn compute_final_value_count(&self, context: &RunContext) -> u64 {
        self.previous_record.as_ref().filter(|_| self.is_final).map_or(u64::MAX, |record| {
            context.plan.count_known_values(
                self.game,
                record.summary.computed_to,
                record.is_proved(),
            )
        })
    }

    /// Returns the first heap whose value has yet to be stored or compared.
    pub fn find_next_pending_heap(&self, context: &RunContext) -> Option<u64> {
        let unstored = Some(context.value_writers.get_written_count(self.game));
        let unstored =
            unstored.filter(|&heap| heap < context.plan.compute_max_stored_count(self.game));
        let comparisons = self.active_comparisons.iter().map(|(_, comparison)| comparison);
        let pending =
            comparisons.filter(|comparison| comparison.state == ComparisonState::NotCompared);
        let next =
            unstored.into_iter().chain(pending.map(|comparison| comparison.equal_count)).min();
        next.filter(|&heap| heap < self.compute_final_value_count(context))
    }

    /// Writes and compares a batch of the values in `class`. Returns `true` if more are pending.
    pub fn write_and_compare_values(
        &mut self,
        context: &RunContext,
        class: &Game,
        cancellation: &mut dyn Cancellation,
    ) -> Result<bool> {
        let (plan, game, source) =
            (context.plan, self.game, ShiftedGame { class, offset: self.offset });
        let computed_to = class.proof().map_or(class.progress().heap, |proof| proof.computed_to);
        let is_proved = class.proof().is_some();
        let known_count = match self.compute_final_value_count(context) {
            final_count if is_proved && self.is_final => final_count,
            final_count => plan
                .count_known_values(game, computed_to.saturating_sub(self.offset), is_proved)
                .min(final_count),
        };
        let target_count = known_count.min(plan.compute_max_stored_count(game));
        context.value_writers.write_chunk(game, source, target_count)?;
        let mut has_pending_values = context.value_writers.get_written_count(game) < target_count;
        for (index, mut comparison) in std::mem::take(&mut self.active_comparisons) {
            // Sequences that are proved equal need no further values.
            let is_proved_equal = comparison.state == ComparisonState::Equal && self.is_final;
            let heap_count =
                if is_proved_equal { self.compute_final_value_count(context) } else { known_count };
            match context.references.extend_comparison(
                index,
                &mut comparison,
                (source, heap_count),
                cancellation,
            )? {
                ComparisonOutcome::Done => {}
                ComparisonOutcome::Paused => has_pending_values = true,
                ComparisonOutcome::LimitExceeded => {
                    let (name, ReferenceComparison { reference, equal_count, .. }) =
                        (plan.get_game_name(game), &comparison);
                    context.observer.on_warning(format!(
                        "{name} was compared with {reference} on only the first {equal_count} heaps: \
                         the reference exceeded its resource limits; try a higher --memory-limit"
                    ));
                    self.abandoned_comparisons.push(comparison);
                    continue;
                }
            }
            self.active_comparisons.push((index, comparison));
        }
        Ok(has_pending_values)
    }

    /// Writes a misère game's values in the numbering of `summary`, unless its previous record is
    /// deeper. Does nothing in normal play.
    pub fn write_misere_values(
        &self,
        context: &RunContext,
        game: &Game,
        summary: &Summary,
    ) -> Result<()> {
        let (computed_to, is_proved) = (summary.computed_to, summary.proof.is_some());
        let is_deeper = |record: &GameResult| !is_proved && record.depth() > computed_to;
        if !game.rule().is_misere() || self.previous_record.as_ref().is_some_and(is_deeper) {
            return Ok(());
        }
        let plan = context.plan;
        let target_count = plan
            .count_known_values(self.game, computed_to, is_proved)
            .min(plan.compute_max_stored_count(self.game));
        context.value_writers.rewrite_misere_values(
            self.game,
            summary,
            ShiftedGame { class: game, offset: 0 },
            target_count,
        )
    }

    /// Returns all of the game's reference comparisons, both active and abandoned.
    pub fn collect_comparisons(&self) -> Vec<ReferenceComparison> {
        let active_comparisons = self.active_comparisons.iter().map(|(_, comparison)| comparison);
        active_comparisons.chain(&self.abandoned_comparisons).cloned().collect()
    }
}
