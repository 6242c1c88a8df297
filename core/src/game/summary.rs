//! Game summaries: the status, patterns and statistics that the tables and `show` report.

use std::ops::ControlFlow;
use std::time::Instant;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::history::{HistoryStorage, ReadCursor, ValueHistory};
use super::packed_history::MIN_LONG_PATTERN_SPAN;
use super::statistics::{RareHeapStats, ValueCount, ValueStatistics};
use super::tuning::{MAX_EXTENDED_PREFIX_LEN, TuningParameters};
use super::{Game, GameState};
use crate::misere;
use crate::period::{self, Pattern, Proof, Thresholds, UnprovedReason};
use crate::stop::Stop;
use crate::structure::{self, Structure};

/// The proof status of a game's pattern. Its `Display` form is the `status` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// A theorem's hypotheses were verified on the values.
    Proved,
    /// A pattern holds up to the last computed heap, but is not proved.
    Observed,
    /// No pattern meets the thresholds.
    Open,
}

impl Status {
    /// All variants, in declaration order.
    pub const ALL: [Self; 3] = [Self::Proved, Self::Observed, Self::Open];
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Proved => "proved",
            Self::Observed => "observed",
            Self::Open => "open",
        })
    }
}

/// The results for a game. They depend only on the rule, the heap range and the thresholds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The last heap that the summary covers.
    pub computed_to: u64,
    /// The proof of `pattern`, if one was found.
    pub proof: Option<Proof>,
    /// The proved or observed pattern.
    pub pattern: Option<Pattern>,
    /// The least pattern of single-heap outcomes (win or loss), if the values have a pattern.
    pub outcome: Option<Pattern>,
    /// The reason that an observed pattern is unproved.
    pub unproved: Option<UnprovedReason>,
    /// The value histogram, in ascending value order.
    pub counts: Vec<ValueCount>,
    /// The best mask and its rare heaps, if the game is sparse.
    pub rarity: Option<RareHeapStats>,
    /// The digest of the values of heaps 0 to `computed_to`.
    pub digest: u128,
    /// The number of consecutive heaps from heap 0 with value 0.
    pub leading_zeros: u64,
    /// Entry k is the hash of the 2^k values after the leading zeros. The entries cover the
    /// computed heaps and, for a short proved game, at least one full period.
    pub prefix_hashes: Vec<u64>,
    /// The quotient of a misère game, whose values are element indices.
    pub misere: Option<misere::QuotientSummary>,
    /// The closed form of a game with no pattern. It is `None` if the tests were not run: the game
    /// has a pattern, is a misère game, or has too few heaps.
    pub structure: Option<Structure>,
}

impl Summary {
    /// Returns the status implied by `proof` and `pattern`.
    pub fn status(&self) -> Status {
        match (&self.proof, self.pattern) {
            (Some(_), _) => Status::Proved,
            (None, Some(_)) => Status::Observed,
            (None, None) => Status::Open,
        }
    }

    /// Returns the histogram entry of the largest value, or an entry for heap 0 if `counts` is
    /// empty.
    pub fn find_max_value_entry(&self) -> ValueCount {
        self.counts.last().copied().unwrap_or(ValueCount {
            value: 0,
            count: 1,
            first_heap: 0,
            last_heap: 0,
        })
    }
}

impl Game {
    /// Summarizes the computed heaps. An unproved pattern is reported only if it meets
    /// `thresholds`.
    ///
    /// A paused game is first searched for a proof. If completing that proof would take too long,
    /// the summary covers only the heaps up to the last search, so it never omits a proof within
    /// its range.
    ///
    /// # Errors
    ///
    /// Fails if a spill file cannot be read or written.
    pub fn summary(&self, thresholds: &Thresholds) -> io::Result<Summary> {
        match &self.state {
            GameState::Normal(history)
                if self.proof.is_none() && !history.is_proof_search_current() =>
            {
                self.clone_without_engines().and_then(|copy| copy.search_and_summarize(thresholds))
            }
            _ => self.summarize_prefix(self.progress().heap + 1, thresholds),
        }
    }

    fn search_and_summarize(mut self, thresholds: &Thresholds) -> io::Result<Summary> {
        let (start, TuningParameters { max_summary_duration, max_summary_heaps, .. }) =
            (Instant::now(), *self.settings.tuning);
        loop {
            let stop = self.finish_proof_search(&mut |_| true)?;
            if matches!(stop, Stop::Proof | Stop::Heaps) {
                return self.summarize_prefix(self.progress().heap + 1, thresholds);
            }
            if let GameState::Normal(history) = &mut self.state
                && let HistoryStorage::Windowed(windowed) = &history.storage
                && let (pending_heap_count, is_timed_out) =
                    (windowed.pending_heap_count(), start.elapsed() > max_summary_duration)
                && (pending_heap_count > 0 || windowed.cycle().is_some())
                && (pending_heap_count > max_summary_heaps || is_timed_out || stop == Stop::Memory)
            {
                history.statistics = windowed.prefix_statistics().clone();
                let len = history.statistics.len().max(1);
                return self.summarize_prefix(len, thresholds);
            }
        }
    }

    /// Summarizes the first `len` heaps, which must contain no proof other than `self.proof`.
    fn summarize_prefix(&self, len: u64, thresholds: &Thresholds) -> io::Result<Summary> {
        let (statistics, rarity, misere) = match &self.state {
            GameState::Normal(history) => {
                let statistics =
                    history.compute_statistics(&self.make_context(), &history.statistics, len)?;
                let rarity = statistics.find_best_mask(&self.rule);
                (statistics, rarity, None)
            }
            GameState::Misere(search) => {
                // Elements are renumbered as the quotient grows, so recompute the statistics.
                let mut statistics = ValueStatistics::default();
                statistics.add_values(&search.values()[..len as usize]);
                (statistics, None, Some(search.summary()))
            }
        };
        let observed = match (&self.proof, &self.state) {
            (Some(_), _) => None,
            (None, GameState::Normal(history)) => {
                self.find_observed_pattern(history, len, thresholds)?
            }
            (None, GameState::Misere(search)) => (search
                .find_observed_pattern(&self.rule, thresholds))
            .map(|pattern| (pattern, search.get_unproved_reason(&self.rule, pattern))),
        };
        let (observed, unproved) = observed.unzip();
        let pattern = observed.or(self.proof.as_ref().map(|proof| proof.pattern));
        let counts = statistics.to_histogram();
        let is_loss = |value: u32| match &misere {
            Some(misere) => misere.quotient.is_p(value.into()),
            None => value == 0,
        };
        let outcome =
            pattern.map(|pattern| self.compute_outcome_pattern(pattern, &counts, &is_loss));
        Ok(Summary {
            computed_to: len - 1,
            proof: self.proof.clone(),
            pattern,
            outcome: outcome.transpose()?,
            unproved,
            counts,
            rarity,
            digest: statistics.digest.finish(),
            leading_zeros: statistics.digest.leading_zeros,
            prefix_hashes: self.compute_prefix_hashes(&statistics)?,
            structure: match &self.state {
                GameState::Normal(history) if pattern.is_none() => {
                    self.find_structure(history, len)?
                }
                _ => None,
            },
            misere,
        })
    }

    /// Finds the observed pattern of the first `len` heaps, and the reason that it is unproved.
    fn find_observed_pattern(
        &self,
        history: &ValueHistory,
        len: u64,
        thresholds: &Thresholds,
    ) -> io::Result<Option<(Pattern, UnprovedReason)>> {
        let rule = &self.rule;
        let find_in_values = |values: &[u32]| {
            let pattern = period::find_observed_pattern(rule, values, thresholds)?;
            Some((pattern, period::find_unproved_reason(rule, pattern, values)))
        };
        let span = thresholds.heaps.max((thresholds.share * len as f64).ceil() as u64);
        // Long patterns use a storage-specific search. Short ones lie within the last `suffix_len`
        // values.
        let (long, suffix_len) = match &history.storage {
            HistoryStorage::InMemory(in_memory) => return Ok(find_in_values(in_memory.values())),
            HistoryStorage::Packed(packed_history) => {
                (packed_history.find_long_pattern(len, span, thresholds)?, MIN_LONG_PATTERN_SPAN)
            }
            HistoryStorage::Windowed(windowed) => {
                let cycle =
                    windowed.cycle().filter(|&cycle| thresholds.accepts_pattern(cycle, len - 1));
                (cycle, windowed.compute_min_cycle_span())
            }
        };
        let (first, mut short) = (len.saturating_sub(suffix_len), None);
        if span <= len - first {
            let suffix = history.collect_values(&self.make_context(), first..len)?;
            let thresholds = Thresholds { heaps: span, share: 0.0, ..*thresholds };
            short = period::find_least_pattern(&suffix, &thresholds)
                .map(|found| Pattern { preperiod: first + found.preperiod, ..found });
        }
        let least_pattern = long.into_iter().chain(short).min_by_key(|pattern| pattern.period);
        match least_pattern.filter(|&pattern| thresholds.is_observed(rule, pattern, len - 1)) {
            // A pattern with a saltus is observed only if it spans most of the heaps. This one lies
            // within the suffix, so the history is short enough to collect.
            Some(pattern) if pattern.saltus > 0 => {
                Ok(find_in_values(&history.collect_values(&self.make_context(), 0..len)?))
            }
            pattern => Ok(pattern.map(|it| (it, period::find_unproved_reason(rule, it, &[])))),
        }
    }

    /// Infers a closed form from the first heaps, and tests it on the rest of the first `len`.
    fn find_structure(&self, history: &ValueHistory, len: u64) -> io::Result<Option<Structure>> {
        if len < structure::MIN_HEAP_COUNT {
            return Ok(None);
        }
        let mut next_heap = len.min(structure::MAX_SAMPLE_LEN);
        let sample = history.collect_values(&self.make_context(), 0..next_heap)?;
        let structure = Structure::infer_from_sample(&self.rule, &sample);
        let mut cursor = ReadCursor::default();
        while structure != Structure::None && next_heap < len {
            let values = history.read_chunk(&self.make_context(), &mut cursor, next_heap..len)?;
            if !structure.matches_values(next_heap, values.iter().map(|&value| value.into())) {
                return Ok(Some(Structure::None));
            }
            next_heap += values.len() as u64;
        }
        Ok(Some(structure))
    }

    fn compute_prefix_hashes(&self, statistics: &ValueStatistics) -> io::Result<Vec<u64>> {
        let (len, zeros) = (statistics.len(), statistics.digest.leading_zeros);
        let end = self.proof.as_ref().map_or(0, |Proof { pattern, .. }| {
            zeros + (pattern.preperiod.saturating_sub(zeros) + pattern.period).next_power_of_two()
        });
        if end <= len || zeros == len || end - zeros > MAX_EXTENDED_PREFIX_LEN {
            return Ok(statistics.digest.prefix_hashes());
        }
        let mut digest = statistics.digest.clone();
        let read_result = self.values(len..end, &mut |values| {
            digest.add_values(&values.iter().map(|&value| value as u32).collect::<Vec<_>>());
            ControlFlow::Continue(())
        });
        read_result.map_err(io::Error::other)?;
        Ok(digest.prefix_hashes())
    }
}
