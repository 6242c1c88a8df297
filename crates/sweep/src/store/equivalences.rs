//! Writes the equivalences table, which requires rereading the values of a few games.
//!
//! The run's limits still apply. Cheap games are recomputed, and expensive games are read from the
//! stored values. Beyond the stored range, checkpoints are loaded one at a time; a game that
//! exceeds `RECOMPUTE_TIME_LIMIT` is not merged with any other by its values.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::checkpoint::CheckpointStore;
use super::values::ShiftedGame;
use crate::analysis::{self, CompactSummary, GameEquivalence};
use crate::lock_ignoring_poison;
use crate::plan::SweepPlan;
use nimsweep_core::game::{Game, Goal, Stop};
use nimsweep_dataset::{EquivalenceRow, GameResult, TableRow};

/// Total time allowed for advancing all expensive games from their checkpoints to the needed heaps.
const RECOMPUTE_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Error returned when a signal interrupts the equivalence search. Contains the signal number.
#[derive(Debug, thiserror::Error)]
#[error("interrupted by signal {0}")]
pub struct InterruptedError(pub u8);

/// Computes and writes the equivalences table, reading game values on demand.
pub struct EquivalenceWriter<'a> {
    plan: &'a SweepPlan<'a>,
    checkpoints: &'a CheckpointStore<'a>,
    get_record: &'a (dyn Fn(usize) -> Option<GameResult> + Sync),
    memory_limit: usize,
    remaining_time: Mutex<Duration>,
}

impl<'a> EquivalenceWriter<'a> {
    /// Creates a writer that loads games of at most `memory_limit` bytes.
    pub fn new(
        plan: &'a SweepPlan,
        checkpoints: &'a CheckpointStore,
        get_record: &'a (dyn Fn(usize) -> Option<GameResult> + Sync),
        memory_limit: usize,
    ) -> Self {
        Self {
            plan,
            checkpoints,
            get_record,
            memory_limit,
            remaining_time: Mutex::new(RECOMPUTE_TIME_LIMIT),
        }
    }

    /// Writes the table to `directory` and returns each game's link. Fails with
    /// [`InterruptedError`] if `poll_signal` returns a signal number.
    pub fn write_table(
        &self,
        directory: &Path,
        summaries: &[CompactSummary],
        poll_signal: &(dyn Fn() -> Option<u8> + Sync),
    ) -> Result<Vec<GameEquivalence>> {
        let check_interrupt =
            || poll_signal().map_or(Ok(()), |signal| bail!(InterruptedError(signal)));
        check_interrupt()?;
        let read_values = |game, heaps, visit: &mut dyn FnMut(&[u64])| {
            check_interrupt()?;
            self.read_values(game, heaps, &mut |values| {
                visit(values);
                Ok(())
            })
        };
        let classes = analysis::find_equivalences(self.plan.config, summaries, &read_values)?;
        let rows = classes.iter().enumerate().map(|(game, class)| EquivalenceRow {
            game: self.plan.get_game_name(game).into(),
            same_as: self.plan.get_game_name(class.same_as).into(),
            shift: class.shift,
            evidence: class.evidence.name().into(),
            heaps: class.compared_count,
        });
        EquivalenceRow::write_table(directory, rows)?;
        Ok(classes)
    }

    /// Passes the values of `game` over `heaps` to `visit`. Returns `false` if they are
    /// unavailable.
    fn read_values(
        &self,
        game: usize,
        heaps: Range<u64>,
        visit: &mut dyn FnMut(&[u64]) -> Result<()>,
    ) -> Result<bool> {
        let limits = Goal { memory: self.memory_limit, ..Goal::heaps(heaps.end - 1) };
        let mut visit_values = |game: &Game, stop| match stop {
            Stop::Proof | Stop::Heaps => ShiftedGame { class: game, offset: 0 }
                .visit_values(heaps.clone(), &mut *visit)
                .map(|()| true),
            _ => Ok(false),
        };
        let record = (self.get_record)(game).expect("a compared game must have a record");
        if crate::record::is_cheap(&record) {
            let mut recomputed =
                Game::new(self.plan.config.games.parse_rule(game), self.checkpoints.isa);
            let stop = recomputed.advance(&limits, &mut |_| false)?;
            return visit_values(&recomputed, stop);
        }
        let (index, name) = (self.checkpoints.value_index()?, self.plan.get_game_name(game));
        if heaps.end <= index.len(name) {
            return index.for_each_block(name, heaps, visit).map(|()| true);
        }
        let (mut remaining, start_time) =
            (lock_ignoring_poison(&self.remaining_time), Instant::now());
        if remaining.is_zero() || record.memory_usage > self.memory_limit {
            return Ok(false);
        }
        let mut loaded = self.checkpoints.load_game(game, self.get_record, self.memory_limit)?;
        let stop = loaded.game.advance(&limits, &mut |_| start_time.elapsed() > *remaining)?;
        *remaining = remaining.saturating_sub(start_time.elapsed());
        visit_values(&loaded.game, stop)
    }
}
