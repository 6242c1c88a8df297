//! Counts what a run gains, for its row in `runs.parquet`.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use super::options::RunOptions;
use crate::store::tables::RunOutcome;
use nimsweep_dataset::RunRow;

/// Thread-safe counters of a run's proofs and depth.
pub struct RunGains {
    new_proof_count: AtomicU64,
    computed_heap_count: AtomicU64,
    /// For each game, whether this run has increased its `computed_to`.
    is_deepened: Vec<AtomicBool>,
}

impl RunGains {
    /// Creates zeroed counters for a config of `game_count` games.
    pub fn new(game_count: usize) -> Self {
        let is_deepened = (0..game_count).map(|_| AtomicBool::default()).collect();
        Self { new_proof_count: 0.into(), computed_heap_count: 0.into(), is_deepened }
    }

    /// Returns the number of games proved in this run.
    pub fn new_proof_count(&self) -> u64 {
        self.new_proof_count.load(Relaxed)
    }

    /// Counts the proof of one game.
    pub fn record_proof(&self) {
        self.new_proof_count.fetch_add(1, Relaxed);
    }

    /// Counts `heap_count` heaps of one class.
    pub fn record_computed_heaps(&self, heap_count: u64) {
        self.computed_heap_count.fetch_add(heap_count, Relaxed);
    }

    /// Records that the `computed_to` of `game` increased.
    pub fn record_deepened_game(&self, game: usize) {
        self.is_deepened[game].store(true, Relaxed);
    }

    /// Builds the row of the run that started at `started`. `outcome` is `None` until it ends.
    pub fn build_row(
        &self,
        options: &RunOptions,
        started: &str,
        elapsed: Duration,
        outcome: Option<RunOutcome>,
    ) -> RunRow {
        let outcome = match outcome {
            None => RunRow::UNFINISHED,
            Some(RunOutcome::Done) => "done",
            Some(RunOutcome::TimeLimit) => RunRow::TIME_LIMIT,
            Some(RunOutcome::Interrupted(_)) => "interrupt",
        };
        let deepened_count = self.is_deepened.iter().filter(|flag| flag.load(Relaxed)).count();
        RunRow {
            started: started.into(),
            shard: options.shard.map(|shard| shard.to_string()),
            seconds: elapsed.as_secs_f64(),
            flags: options.flags.clone(),
            outcome: outcome.into(),
            threads: options.thread_count as u64,
            new_proofs: self.new_proof_count(),
            deepened_games: deepened_count as u64,
            heaps_computed: self.computed_heap_count.load(Relaxed),
            program_version: env!("CARGO_PKG_VERSION").into(),
        }
    }
}
