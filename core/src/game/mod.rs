//! Incremental computation of one game: its values, statistics and proof search.
//!
//! `history` stores normal-play values in one of three representations, and [`crate::misere`]
//! stores misère values. The submodules that add methods to [`Game`] support all of them.

mod batch_sizer;
mod checkpoint;
mod digest;
mod equivalence;
mod evidence;
mod goal;
mod history;
mod in_memory;
mod outcome;
mod packed;
mod packed_history;
mod rolling_hash;
mod schema;
mod segments;
mod spill;
mod split_scan;
mod start;
mod statistics;
mod step;
mod summary;
#[cfg(test)]
mod tests;
mod tuning;
mod value_store;
mod values;
mod window;
mod windowed;

use std::io;
use std::sync::{Arc, Mutex, OnceLock};

pub use crate::cancellation::{Cancellation, GameProgress};
pub use crate::stop::Stop;
pub use checkpoint::LoadOptions;
pub use digest::{SequenceDigest, compute_digest};
pub use goal::Goal;
pub use segments::{SegmentId, SegmentReader, SegmentStore};
pub use spill::{SpillFile, TempFileFactory};
pub use start::StartError;
pub use statistics::{RareHeapStats, ValueCount, should_search_mask};
pub use summary::{Status, Summary};
pub use values::{ValueError, ValueIter};
pub use window::estimate_windowed_heap;

use crate::engine::{Isa, general};
use crate::misere;
use crate::period::{Pattern, Proof};
use crate::rule::Rule;
use history::{ReadCursor, ValueHistory};
use step::{StepContext, StepOutcome};
use tuning::{DEFAULT_TUNING, TuningParameters};

/// The computed values and the state needed to resume, for normal or misère play.
enum GameState {
    Normal(Box<ValueHistory>),
    Misere(Box<misere::QuotientSearch>),
}

/// Runtime settings of a game. They are not checkpointed, and equivalent games inherit them.
#[derive(Clone)]
struct GameSettings {
    isa: Isa,
    tuning: &'static TuningParameters,
    /// The memory limit of the most recent [`Goal`], in bytes.
    memory_limit: usize,
    quotient_bound: u32,
    temp_files: Option<Arc<dyn TempFileFactory>>,
}

impl GameSettings {
    fn new(isa: Isa) -> Self {
        let quotient_bound = misere::DEFAULT_BOUND;
        Self {
            isa,
            tuning: &DEFAULT_TUNING,
            memory_limit: usize::MAX,
            quotient_bound,
            temp_files: None,
        }
    }

    /// Creates a step context with `target_len` 0, which computes no new heaps.
    fn make_context<'a>(&'a self, rule: &'a Rule) -> StepContext<'a> {
        let Self { isa, tuning, memory_limit, .. } = *self;
        StepContext {
            rule,
            isa,
            tuning,
            target_len: 0,
            memory_limit,
            thread_count: 1,
            temp_files: self.temp_files.as_deref(),
        }
    }
}

/// A game's value sequence, computed incrementally.
///
/// The computation can be paused, saved and resumed:
///
/// ```
/// use nimsweep_core::{Game, GameProgress, Goal, Isa, Rule, Status, Stop};
///
/// let officers: Rule = "0.6".parse()?;
/// let mut game = Game::new(officers.clone(), Isa::best());
/// let goal = Goal::heaps(100_000);
/// let mut is_past_1000 = |progress: GameProgress| progress.heap > 1000;
/// assert_eq!(game.advance(&goal, &mut is_past_1000)?, Stop::Paused);
///
/// let mut checkpoint = Vec::new();
/// game.save(&mut checkpoint)?;
/// let mut game = Game::load(officers, Isa::best(), &mut checkpoint.as_slice())?;
/// assert_eq!(game.advance(&goal, &mut |_| false)?, Stop::Heaps);
/// assert_eq!(game.summary(&Default::default())?.status(), Status::Open);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Game {
    rule: Rule,
    settings: GameSettings,
    state: GameState,
    proof: Option<Proof>,

    /// Reader state cached from the last read of values.
    cursor: Mutex<ReadCursor>,
    /// The first period of a proved game, cached if it is short and would otherwise be replayed.
    cached_period: OnceLock<Vec<u32>>,
    /// The pattern and first period from [`Self::set_cycle`]. The game's own proof supersedes them.
    imported_cycle: Option<(Pattern, Vec<u32>)>,
}

impl Game {
    /// Creates a game at heap 0, whose engines use the instruction set `isa`.
    pub fn new(rule: Rule, isa: Isa) -> Self {
        Self::from_settings(rule, GameSettings::new(isa))
    }

    fn from_settings(rule: Rule, settings: GameSettings) -> Self {
        let state = match rule.is_misere() {
            true => GameState::Misere(Box::new(misere::QuotientSearch::new(&rule))),
            false => GameState::Normal(Box::new(ValueHistory::from_values(&rule, vec![0]))),
        };
        Self::from_parts(rule, settings, state, None)
    }

    fn from_parts(
        rule: Rule,
        settings: GameSettings,
        state: GameState,
        proof: Option<Proof>,
    ) -> Self {
        let (cursor, cached_period) = Default::default();
        Self { rule, settings, state, proof, cursor, cached_period, imported_cycle: None }
    }

    /// Returns the game's rule.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// Returns the proof, if [`Self::advance`] has found one.
    pub fn proof(&self) -> Option<&Proof> {
        self.proof.as_ref()
    }

    /// Returns the misère quotient of the computed heaps, or `None` in normal play. A misère game's
    /// values are elements of this quotient.
    pub fn quotient(&self) -> Option<misere::Quotient> {
        match &self.state {
            GameState::Normal(_) => None,
            GameState::Misere(search) => Some(search.summary().quotient),
        }
    }

    /// Lets a sparse game spill values to files from `temp_files` when a late rare heap requires a
    /// history that exceeds the memory limit.
    pub fn set_scratch(&mut self, temp_files: Arc<dyn TempFileFactory>) {
        self.settings.temp_files = Some(temp_files);
    }

    /// Sets the maximum number of quotient elements for the misère search to `bound`.
    pub fn set_quotient_bound(&mut self, bound: u32) {
        self.settings.quotient_bound = bound;
    }

    /// Computes until a proof is found, a limit in `goal` is reached, or `cancellation` stops it.
    ///
    /// `goal.heaps` is clamped to the rule's heap limit, if the rule has one.
    ///
    /// # Errors
    ///
    /// Fails if a [spill file](Self::set_scratch) cannot be created, written or read. The game keeps
    /// its values, so the call can be repeated.
    pub fn advance(
        &mut self,
        goal: &Goal,
        cancellation: &mut dyn Cancellation,
    ) -> io::Result<Stop> {
        self.settings.memory_limit = goal.memory;
        if self.proof.is_some() {
            return Ok(Stop::Proof);
        }
        let history = match &mut self.state {
            GameState::Normal(history) => history,
            GameState::Misere(search) => {
                let bound = self.settings.quotient_bound;
                let limits = misere::SearchLimits {
                    max_heap: goal.heaps,
                    max_bytes: goal.memory,
                    quotient_bound: bound,
                };
                let stop = search.advance(&self.rule, self.settings.isa, limits, cancellation);
                self.proof = search.proof().cloned();
                return Ok(stop);
            }
        };
        let len = clamp_to_heap_limit(&self.rule, goal.heaps).saturating_add(1);
        let context = StepContext {
            target_len: len,
            thread_count: goal.threads.max(1),
            ..self.settings.make_context(&self.rule)
        };
        loop {
            match history.run_step(&context)? {
                StepOutcome::Continue => {}
                StepOutcome::Stop(stop) => return Ok(stop),
                StepOutcome::Proved(proof) => {
                    self.proof = Some(proof);
                    return Ok(Stop::Proof);
                }
            }
            let progress = GameProgress {
                heap: history.len() - 1,
                memory_usage: history.count_allocated_bytes(),
            };
            if cancellation.poll(progress).is_break() {
                return Ok(Stop::Paused);
            }
        }
    }

    /// Completes the proof search on the computed heaps without adding any. [`Self::summary`] also
    /// does this, but cannot be cancelled and discards the search state.
    pub fn finish_proof_search(&mut self, cancellation: &mut dyn Cancellation) -> io::Result<Stop> {
        let goal = Goal { memory: self.settings.memory_limit, ..Goal::heaps(self.len() - 1) };
        self.advance(&goal, cancellation)
    }

    /// Returns the last computed heap and the current memory usage.
    pub fn progress(&self) -> GameProgress {
        let state_bytes = match &self.state {
            GameState::Normal(history) => history.count_allocated_bytes(),
            GameState::Misere(search) => search.count_allocated_bytes(),
        };
        let reader_bytes = self
            .cursor
            .try_lock()
            .map_or(0, |cursor| cursor.count_allocated_bytes())
            + self.cached_period.get().map_or(0, |cached_period| size_of_val(&cached_period[..]));
        let heap = self.proof.as_ref().map_or(self.len() - 1, |proof| proof.computed_to);
        GameProgress { heap, memory_usage: state_bytes + reader_bytes }
    }

    /// Returns the number of computed heaps, which may slightly exceed what a proof requires.
    fn len(&self) -> u64 {
        match &self.state {
            GameState::Normal(history) => history.len(),
            GameState::Misere(search) => search.values().len() as u64,
        }
    }

    fn make_context(&self) -> StepContext<'_> {
        self.settings.make_context(&self.rule)
    }
}

/// Clamps `requested_heap` to the normal-play heap limit of `rule`.
fn clamp_to_heap_limit(rule: &Rule, requested_heap: u64) -> u64 {
    general::get_heap_limit(rule).map_or(requested_heap, |limit| limit.min(requested_heap))
}
