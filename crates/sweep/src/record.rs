//! How a sweep stores and updates each game's [`GameResult`].

use std::io;
use std::time::{Duration, SystemTime};

use nimsweep_core::game::{Game, ValueError};
use nimsweep_core::period::{Proof, Thresholds};
use nimsweep_dataset::{
    ContradictionError, EncodedResult, GameResult, HeapList, MAX_LISTED_HEAPS, StoppedBy,
};

/// Minimum unsaved compute time that justifies a checkpoint file. Shorter work is recomputed.
pub const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_millis(30);
/// Maximum compute time that is spent again on one game, only to complete its partial result.
pub const MAX_REBUILD_SECONDS: f64 = 5.0;
/// Maximum last heap of a cheap game whose result has no timings.
const MAX_UNTIMED_CHEAP_HEAP: u64 = 1 << 12;
/// The most recent fraction of a game's compute time over which its rate is averaged.
const RATE_WINDOW_FRACTION: f64 = 0.25;

/// Results indexed by game. An entry is `None` until the game's first time slice.
pub type GameRecords = Vec<Option<EncodedResult>>;

/// Returns whether recomputing the game of `result` costs no more than loading a checkpoint.
pub fn is_cheap(result: &GameResult) -> bool {
    // A result that was recovered from stored values has no rate.
    result.seconds <= MIN_CHECKPOINT_INTERVAL.as_secs_f64()
        && (result.rate > 0.0 || result.summary.computed_to <= MAX_UNTIMED_CHEAP_HEAP)
}

/// Returns the current time in Unix milliseconds.
pub fn get_current_time_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// Returns the `updated_at_ms` of an update to a result that has the timestamp `previous_ms`. It is
/// later even if the clock of the machine that wrote that result is ahead.
pub fn get_next_timestamp(previous_ms: Option<u64>) -> Option<u64> {
    previous_ms.map(|ms| ms + 1).max(Some(get_current_time_ms()))
}

/// Returns the result of `game`, which stopped for the reason `stopped_by` unless it is proved.
pub fn summarize_game(
    game: &Game,
    stopped_by: StoppedBy,
    thresholds: Thresholds,
) -> io::Result<GameResult> {
    let summary = game.summary(&thresholds)?;
    let stopped_by = if summary.proof.is_some() { StoppedBy::Proof } else { stopped_by };
    Ok(GameResult::new(summary, stopped_by, thresholds))
}

/// Adds the cycle and the rare heaps of `game` to its `result`. A misère game has neither.
pub fn add_heap_lists(result: &mut GameResult, game: &Game) -> Result<(), ValueError> {
    if game.rule().is_misere() {
        return Ok(());
    }
    let (summary, depth) = (&result.summary, result.depth());
    if let Some(Proof { pattern, .. }) = summary.proof {
        let cycle = game.cycle_values(MAX_LISTED_HEAPS)?;
        result.cycle = cycle.map(|values| HeapList::new(depth, (pattern.preperiod..).zip(values)));
    }
    let rare_heaps = game.rare_heaps(summary, MAX_LISTED_HEAPS)?;
    result.rare_heaps = rare_heaps.map(|pairs| HeapList::new(depth, pairs));
    Ok(())
}

/// Returns the result of a game after one time slice. `slice` covers only that slice's time.
pub fn apply_time_slice(
    previous: GameResult,
    slice: GameResult,
) -> Result<GameResult, ContradictionError> {
    let GameResult { stopped_by, memory_usage, .. } = slice;
    let rate = update_rate_average((slice.rate, slice.seconds), (previous.rate, previous.seconds));
    let (was_proved, proved_at_ms) = (previous.is_proved(), previous.proved_at_ms);
    let seconds = previous.seconds + if was_proved { 0.0 } else { slice.seconds };
    let (exceeded_bound, updated_at_ms) =
        (slice.exceeded_bound(), get_next_timestamp(previous.updated_at_ms));
    // Without a checkpoint the game restarts at heap 0, and the merge keeps the deeper summary.
    let mut merged = previous.merge(GameResult { updated_at_ms, ..slice })?;
    if !merged.is_proved() {
        merged.stopped_by = stopped_by;
        // A quotient bound exceeded at an earlier heap is also exceeded at every later heap.
        if let Some(misere) = &mut merged.summary.misere {
            misere.exceeded_bound = misere.exceeded_bound.max(exceeded_bound);
        }
    }
    Ok(GameResult { memory_usage, seconds, rate, updated_at_ms, proved_at_ms, ..merged })
}

/// Returns the moving average of a game's rate after a time slice. Each argument is (rate,
/// seconds). Short slices get a low weight because engine startup dominates them; a zero rate is
/// ignored.
fn update_rate_average(
    (slice_rate, seconds): (f64, f64),
    (previous_rate, previous_seconds): (f64, f64),
) -> f64 {
    let weight = seconds / (RATE_WINDOW_FRACTION * (previous_seconds + seconds));
    if slice_rate == 0.0 {
        previous_rate
    } else {
        previous_rate + weight.min(1.0) * (slice_rate - previous_rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rate_average_is_weighted_by_slice_duration() {
        let previous = (70e6, 700.0);
        assert!(update_rate_average((8e6, 0.05), previous) > 69.9e6);
        assert_eq!(update_rate_average((8e6, 350.0), previous), 8e6);
        assert_eq!(update_rate_average((0.0, 350.0), previous), 70e6);
        assert_eq!(update_rate_average((8e6, 0.05), (0.0, 0.0)), 8e6);
    }
}
