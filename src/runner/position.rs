//! Computes the values that given heaps need, and analyzes their sum.

use anyhow::{Result, bail};

use super::{DEFAULT_HEAPS, GameRunner, MAX_DEFAULT_HEAP, ProgressMonitor, add_spill_context};
use crate::errors::UnknownValueError;
use crate::recorded::RecordedResult;
use nimsweep_config::InvalidInputError;
use nimsweep_core::misere::{self, Genus, PositionSearchError};
use nimsweep_core::{Goal, PositionAnalysis, Stop, UnprovedReason, ValueError};

/// Heap limit for a sparse game, or one whose proof needs only more heaps, when a position contains
/// a larger heap. It also limits the heaps that are computed to find a move from an imported cycle.
const MAX_POSITION_SEARCH_HEAP: u64 = 1 << 22;
/// Factor by which each step of those searches extends the range.
const RANGE_GROWTH: u64 = 4;
/// Memory for the search of one position if the user sets no limit. The work limit of an exact misère
/// search grows with its memory, so this ends a hopeless search within seconds.
const DEFAULT_SEARCH_BYTES: usize = 256 << 20;
/// Number of polls after which a wild quotient search yields to a small exact search. The search polls
/// after a fixed amount of work, so this is deterministic. It takes about half a second.
const SHORTCUT_POLL_COUNT: u32 = 512;
const SHORTCUT_SEARCH_BYTES: usize = 16 << 20;

impl GameRunner {
    /// Computes until the values of `heaps` are known, within the explicit or default heap limit.
    pub fn compute_heaps(&mut self, heaps: &[u64], monitor: &mut ProgressMonitor) -> Result<()> {
        self.validate_heaps(heaps)?;
        let Some(largest) = self.find_largest_missing(heaps, u64::MAX) else { return Ok(()) };
        if self.limits.heaps.is_some() {
            return self.compute_to_goal(monitor);
        }
        // Stop at the largest heap, since each additional misère heap can take seconds.
        self.goal.heaps = self.goal.heaps.min(largest);
        self.raise_max_heap(self.find_largest_missing(heaps, MAX_DEFAULT_HEAP).unwrap_or(0));
        if largest <= MAX_DEFAULT_HEAP {
            return self.compute_to_goal(monitor);
        }
        self.compute_result(monitor)?;
        // Recompute what an imported result covers but does not store. An equivalent game's proof
        // may need more heaps than the recorded one.
        let record = self.imported_record().filter(|record| record.depth() >= largest);
        for max_heap in
            record.map(RecordedResult::last_heap).into_iter().flat_map(|it| [it, 2 * it])
        {
            if self.stop == Stop::Heaps && !self.game.has_value(largest) {
                self.raise_max_heap(max_heap.min(largest));
                self.compute_to_goal(monitor)?;
            }
        }
        Ok(())
    }

    /// Like [`Self::compute_heaps`], but searches further if a proof is likely.
    pub fn compute_position(&mut self, heaps: &[u64], monitor: &mut ProgressMonitor) -> Result<()> {
        if self.try_shortcut_quotient(heaps, monitor)? {
            return Ok(());
        }
        self.compute_heaps(heaps, monitor)?;
        while self.stop == Stop::Heaps && self.find_largest_missing(heaps, u64::MAX).is_some() {
            let summary = self.compute_summary()?;
            let is_proof_likely = match summary.unproved {
                Some(reason) => matches!(reason, UnprovedReason::NeedsHeap { .. }),
                None => summary.rarity.is_some() && self.game.rule().is_octal(),
            };
            if !is_proof_likely || !self.extend_position_search(monitor)? {
                break;
            }
        }
        Ok(())
    }

    /// Returns the outcome of the sum of `heaps`, and up to `max_moves` winning moves.
    pub fn analyze_position(
        &self,
        heaps: &[u64],
        max_moves: usize,
        monitor: &mut ProgressMonitor,
    ) -> Result<PositionAnalysis> {
        let search_bytes = self.get_search_bytes();
        let analysis = self.game.analyze_position(heaps, max_moves, search_bytes, monitor);
        analysis.map_err(|error| self.explain_value_error(error))
    }

    /// Like [`Self::analyze_position`], but computes more of the first heaps while an imported cycle
    /// gives a win and no winning move is found among them.
    pub fn find_winning_moves(
        &mut self,
        heaps: &[u64],
        max_moves: usize,
        monitor: &mut ProgressMonitor,
    ) -> Result<PositionAnalysis> {
        let has_only_cycle =
            |runner: &Self| runner.game.proof().is_none() && runner.game.proved_pattern().is_some();
        if has_only_cycle(self) && max_moves > 0 {
            self.raise_max_heap(DEFAULT_HEAPS);
            self.compute_to_goal(monitor)?;
        }
        loop {
            let analysis = self.analyze_position(heaps, max_moves, monitor)?;
            let is_move_missing =
                max_moves > 0 && analysis.moves.is_empty() && !analysis.is_complete;
            if !(is_move_missing && has_only_cycle(self) && self.extend_position_search(monitor)?) {
                return Ok(analysis);
            }
        }
    }

    /// Returns the genus of `heap` in misère play, by an exact search.
    pub fn compute_genus(&self, heap: u64, monitor: &mut ProgressMonitor) -> Result<Genus> {
        self.validate_heaps(&[heap])?;
        misere::compute_genus(self.game.rule(), heap, self.get_search_bytes(), monitor)
            .map_err(|error| self.explain_value_error(error.into()))
    }

    /// Fails if the moves from one of `heaps` are unknown, because a `seq` set ends before it.
    pub fn validate_heaps(&self, heaps: &[u64]) -> Result<()> {
        let limit = self.game.rule().find_max_known_size().unwrap_or(u64::MAX);
        if let Some(heap) = heaps.iter().find(|&&heap| heap > limit) {
            bail!(InvalidInputError(format!(
                "heap {heap} exceeds {limit}, the size up to which the rule's `seq` set is known"
            )));
        }
        Ok(())
    }

    /// Returns the memory that a search of positions may use, in bytes.
    pub fn get_search_bytes(&self) -> usize {
        let available_bytes = self.goal.memory.saturating_sub(self.game.progress().memory_usage);
        let is_explicit = self.limits.memory_limit.is_some();
        if is_explicit { available_bytes } else { available_bytes.min(DEFAULT_SEARCH_BYTES) }
    }

    /// Adds to `error` the limit that caused it. An I/O error keeps its type.
    pub fn explain_value_error(&self, error: ValueError) -> anyhow::Error {
        let name = self.format_limit_name;
        let heap = match error {
            ValueError::SpillFile(error) => return add_spill_context(error),
            ValueError::NotComputed { heap }
            | ValueError::PositionSearch(PositionSearchError::HeapTooLarge(heap)) => heap,
            ValueError::PositionSearch(PositionSearchError::LimitExceeded) => {
                return UnknownValueError(format!("{error}; raise {}", name("memory_limit")))
                    .into();
            }
            _ => return UnknownValueError(error.to_string()).into(),
        };
        let last_heap = self.game.progress().heap;
        let reason = match (self.stop, self.game.proved_pattern()) {
            (Stop::Bound, _) => format!(
                "the quotient of heap {} exceeds {}, and may be infinite",
                last_heap + 1,
                name("quotient_bound")
            ),
            (_, Some(pattern)) => format!(
                "it lies between the last computed heap, {last_heap}, and the pre-period, {}",
                pattern.preperiod
            ),
            _ => format!("no period is proved by heap {last_heap}"),
        };
        let hint = match self.stop {
            Stop::Memory => format!("; raise {}", name("memory_limit")),
            Stop::Bound | Stop::Overflow => String::new(),
            Stop::Proof | Stop::Heaps | Stop::Paused => format!("; raise {}", name("heaps")),
        };
        let survey_hint = match RecordedResult::from_survey(self.game.rule()) {
            Err(error) => return error,
            Ok(Some(record)) if record.theorem.is_some() && self.imported.is_none() => format!(
                ". The dataset {} in nimsweep's repository proves this game; pass it with {}",
                record.dataset,
                name("from_")
            ),
            Ok(_) => String::new(),
        };
        let message = format!("the value of heap {heap} is not known: {reason}{hint}{survey_hint}");
        UnknownValueError(message).into()
    }

    /// Starts the quotient search of a new wild game with a fraction of its work limit. Returns `true`
    /// if that is not enough, but a small exact search decides the sum of `heaps`. This spares a small
    /// position the whole work limit of an infinite quotient.
    fn try_shortcut_quotient(
        &mut self,
        heaps: &[u64],
        monitor: &mut ProgressMonitor,
    ) -> Result<bool> {
        let (rule, largest) = (self.game.rule(), heaps.iter().copied().max().unwrap_or(0));
        let is_new_wild_game =
            rule.is_misere() && !misere::is_tame(rule) && self.game.progress().heap == 0;
        let has_default_limits =
            self.limits.heaps.is_none() && self.limits.quotient_bound.is_none();
        if !is_new_wild_game || !has_default_limits || largest > MAX_DEFAULT_HEAP {
            return Ok(false);
        }
        self.validate_heaps(heaps)?;
        let mut poll_count = 0;
        let stop = self.game.advance(&Goal { heaps: largest, ..self.goal }, &mut |_| {
            poll_count += 1;
            poll_count >= SHORTCUT_POLL_COUNT
        })?;
        let search_bytes = self.get_search_bytes().min(SHORTCUT_SEARCH_BYTES);
        // If this search exceeds its limits, the caller continues with the quotient.
        Ok(stop == Stop::Paused
            && self.game.analyze_position(heaps, 0, search_bytes, monitor).is_ok())
    }

    /// Returns the largest of `heaps` up to `max_heap` whose value is not available.
    fn find_largest_missing(&self, heaps: &[u64], max_heap: u64) -> Option<u64> {
        heaps.iter().copied().filter(|&heap| heap <= max_heap && !self.game.has_value(heap)).max()
    }

    /// Extends the default range by one step, and returns whether that added any heaps.
    fn extend_position_search(&mut self, monitor: &mut ProgressMonitor) -> Result<bool> {
        let last_heap = self.game.progress().heap;
        if self.limits.heaps.is_some() || self.stop != Stop::Heaps {
            return Ok(false);
        }
        self.raise_max_heap((RANGE_GROWTH * last_heap).min(MAX_POSITION_SEARCH_HEAP));
        self.compute_to_goal(monitor)?;
        Ok(self.game.progress().heap > last_heap || self.stop == Stop::Proof)
    }
}
