//! Chooses the open classes that the next run should compute, and their last heap.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::ClassStatus;
use crate::forecast::estimate_reachable_heap;
use crate::store::checkpoint_files::CheckpointFiles;
use nimsweep_config::MAX_COUNT;
use nimsweep_core::engine::general::get_heap_limit;
use nimsweep_dataset::published::count_published_heaps;
use nimsweep_dataset::{GameResult, StoppedBy};

/// The time limit of a recommended run, and the number of classes that share it.
const TIME_LIMIT: Duration = Duration::from_secs(3600);
const CLASS_COUNT: usize = 3;
/// The classes have one last heap, so their reachable heaps may differ by at most this factor.
const MAX_DEPTH_SPREAD: u64 = 16;
/// The depth ratio to recommend for a game without a growth law.
const DEFAULT_DEPTH_RATIO: u64 = 16;

/// A run that would take some open classes deeper.
pub struct Recommendation {
    /// The games to select with `--only`, by descending priority.
    pub games: Vec<RecommendedGame>,
    /// The last heap to request.
    pub max_heap: u64,
    /// The time limit to request.
    pub time_limit: Duration,
}

impl Recommendation {
    /// Each class's share of the time limit, in seconds.
    pub const SECONDS_PER_CLASS: f64 = TIME_LIMIT.as_secs_f64() / CLASS_COUNT as f64;
    /// A class is recommended only if its share of the time multiplies its depth by at least this.
    pub const MIN_DEPTH_RATIO: f64 = 1.5;
}

/// One game of a [`Recommendation`].
pub struct RecommendedGame {
    /// The game's rule, as the config writes it.
    pub label: String,
    /// The compute time that must be repeated first, if the game has no checkpoint.
    pub recompute_seconds: Option<f64>,
    reachable_heap: u64,
}

/// Recommends the first classes of `open` that can go well past both their depth and any published
/// range. Returns `None` if there is no such class in the sweep in `root`.
pub fn recommend_run<'a>(
    root: &Path,
    open: impl Iterator<Item = (&'a ClassStatus, GameResult)>,
) -> Result<Option<Recommendation>> {
    let mut games: Vec<RecommendedGame> = Vec::new();
    for (class, result) in open {
        let Some(game) = assess_class(root, class, &result)? else { continue };
        let first_heap = games.first().unwrap_or(&game).reachable_heap;
        let heaps = [first_heap, game.reachable_heap];
        if heaps[0].max(heaps[1]) / MAX_DEPTH_SPREAD <= heaps[0].min(heaps[1]) {
            games.push(game);
        }
        if games.len() == CLASS_COUNT {
            break;
        }
    }
    let max_heap = games.iter().map(|game| game.reachable_heap).max();
    Ok(max_heap.map(|heap| Recommendation {
        games,
        max_heap: heap.min(MAX_COUNT).next_power_of_two(),
        time_limit: TIME_LIMIT,
    }))
}

fn assess_class(
    root: &Path,
    class: &ClassStatus,
    result: &GameResult,
) -> Result<Option<RecommendedGame>> {
    if matches!(result.stopped_by, StoppedBy::Memory | StoppedBy::Bound | StoppedBy::Overflow) {
        return Ok(None);
    }
    let (rule, depth) = (&class.rule, result.summary.computed_to);
    let min_heap = ((depth + 1) as f64 * Recommendation::MIN_DEPTH_RATIO) as u64;
    let min_heap = min_heap.max(count_published_heaps(rule).unwrap_or(0));
    let estimate_heap = |recompute_seconds: f64| {
        let seconds = Recommendation::SECONDS_PER_CLASS - recompute_seconds;
        let default_heap = (depth + 1).saturating_mul(DEFAULT_DEPTH_RATIO);
        let heap = estimate_reachable_heap(rule, result, seconds.max(0.0)).unwrap_or(default_heap);
        Some(heap.min(get_heap_limit(rule).unwrap_or(MAX_COUNT))).filter(|&heap| heap >= min_heap)
    };
    if estimate_heap(0.0).is_none() {
        return Ok(None);
    }
    let recompute_seconds =
        (!CheckpointFiles::from_directory(root)?.has_checkpoint(rule)).then_some(result.seconds);
    Ok(estimate_heap(recompute_seconds.unwrap_or(0.0)).map(|reachable_heap| RecommendedGame {
        label: class.label.clone(),
        recompute_seconds,
        reachable_heap,
    }))
}
