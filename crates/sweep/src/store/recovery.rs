//! Makes results consistent with the stored values before the final tables are written.
//!
//! Values and results are committed separately, so a kill can leave values that no result covers.
//! The next run need not schedule those games, because of `--only` or its time limit.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::checkpoint::{BYTES_PER_VALUE, CheckpointStore, read_first_values};
use super::values::{ShiftedGame, ValueWriterPool};
use crate::analysis::compute_representative_sort_key;
use crate::plan::SweepPlan;
use crate::record::{self, GameRecords};
use nimsweep_core::game::{Game, Goal, SequenceDigest, Stop};
use nimsweep_dataset::values::ValueIndex;
use nimsweep_dataset::{EncodedResult, GameResult, HeapList, MAX_LISTED_HEAPS, StoppedBy};

/// Derives missing results from the stored values and checkpoints of one sweep.
pub struct Recovery<'a> {
    /// The plan of the run or merge.
    pub plan: &'a SweepPlan<'a>,
    /// The sweep's checkpoints.
    pub checkpoints: &'a CheckpointStore<'a>,
    /// The total memory that loaded games may use.
    pub memory_limit: usize,
}

impl Recovery<'_> {
    /// Updates each result of `games` that ends before the game's `stored_counts` values do, or
    /// that lacks prefix hashes. Returns whether any result changed.
    pub fn update_results(
        &self,
        games: &[usize],
        records: &mut GameRecords,
        stored_counts: &[u64],
    ) -> Result<bool> {
        let get_result = |game: usize| records[game].as_ref().map(EncodedResult::to_result);
        let is_behind = |game: usize, result: Option<&GameResult>| {
            result.map_or(0, |result| result.depth().saturating_add(1)) < stored_counts[game]
        };
        let needs_update = |&game: &usize| {
            let result = get_result(game);
            (is_behind(game, result.as_ref())
                || result.is_some_and(|result| is_missing_hashes(&result, stored_counts[game])))
                && !self.plan.config.games.parse_rule(game).is_misere()
        };
        let games: Vec<_> = games.par_iter().copied().filter(needs_update).collect();
        if games.is_empty() {
            return Ok(false);
        }
        let index = ValueIndex::open(&self.plan.config.output_directory)?;
        let update_result = |game: usize| -> Result<_> {
            let (name, count) = (self.plan.get_game_name(game), stored_counts[game]);
            let mut result = match get_result(game) {
                Some(result) if !is_behind(game, Some(&result)) => {
                    add_hashes(result, &index, name, count)?
                }
                previous => {
                    let recovered = self.summarize_values(game, &index, count, &get_result)?;
                    merge_recovered_result(previous, recovered, name)?
                }
            };
            result.updated_at_ms = record::get_next_timestamp(result.updated_at_ms);
            Ok((game, EncodedResult::new(&result)))
        };
        Ok(apply_updates(games.into_par_iter().map(update_result).collect::<Result<_>>()?, records))
    }

    /// Returns the result of `game` for at least its first `count` heaps, which are all stored.
    fn summarize_values(
        &self,
        game: usize,
        index: &ValueIndex,
        count: u64,
        get_result: &dyn Fn(usize) -> Option<GameResult>,
    ) -> Result<GameResult> {
        let (memory, name) =
            (self.memory_limit / rayon::current_num_threads(), self.plan.get_game_name(game));
        let mut loaded = if count <= memory as u64 / BYTES_PER_VALUE {
            let rule = self.plan.config.games.parse_rule(game);
            Game::from_values(rule, self.checkpoints.isa, read_first_values(index, name, count)?)
                .with_context(|| format!("the stored values of {name} are invalid"))?
        } else {
            self.checkpoints.load_game(game, get_result, memory)?.game
        };
        loaded.advance(&Goal { memory, ..Goal::heaps(count - 1) }, &mut |_| false)?;
        let mut result =
            record::summarize_game(&loaded, StoppedBy::Interrupt, self.plan.config.thresholds)?;
        record::add_heap_lists(&mut result, &loaded)?;
        Ok(result)
    }

    /// Adds the rare heaps to each partial result of `games` that should list them, if recomputing
    /// the game up to its last rare heap is quick. Returns whether any result changed.
    pub fn add_rare_heaps(&self, games: &[usize], records: &mut GameRecords) -> Result<bool> {
        let (plan, memory) = (self.plan, self.memory_limit / rayon::current_num_threads());
        let list_rare_heaps = |&game: &usize| -> Result<_> {
            let Some(mut result) = records[game].as_ref().map(EncodedResult::to_result) else {
                return Ok(None);
            };
            let Some(rarity) = result.summary.rarity.filter(|_| result.is_partial) else {
                return Ok(None);
            };
            let fraction = rarity.last_heap as f64 / result.summary.computed_to.max(1) as f64;
            let sort_key = |game| compute_representative_sort_key(plan.get_game_name(game));
            let members = plan.classes.get_members(game);
            if result.seconds * fraction > record::MAX_REBUILD_SECONDS
                || members.iter().any(|member| sort_key(member.game) < sort_key(game))
                || result.list_rare_heaps(0).is_some()
            {
                return Ok(None);
            }
            let mut recomputed =
                Game::new(plan.config.games.parse_rule(game), self.checkpoints.isa);
            let stop = recomputed
                .advance(&Goal { memory, ..Goal::heaps(rarity.last_heap) }, &mut |_| false)?;
            if !matches!(stop, Stop::Heaps | Stop::Proof) {
                return Ok(None);
            }
            let pairs = recomputed.rare_heaps(&result.summary, MAX_LISTED_HEAPS)?;
            result.rare_heaps = pairs.map(|pairs| HeapList::new(result.depth(), pairs));
            Ok(Some((game, EncodedResult::new(&result))))
        };
        let updates = games.par_iter().filter_map(|game| list_rare_heaps(game).transpose());
        Ok(apply_updates(updates.collect::<Result<_>>()?, records))
    }

    /// Stores values for each game that has a result but none stored, since a table row requires
    /// them. A merge needs this if a source has no `values/`, or if copying has replaced a misère
    /// game's file with one in another numbering.
    pub fn restore_values(&self, records: &GameRecords, writers: &ValueWriterPool) -> Result<()> {
        let get_result = |game: usize| records[game].as_ref().map(EncodedResult::to_result);
        for game in (0..records.len()).filter(|&game| writers.get_written_count(game) == 0) {
            let Some(result) = get_result(game) else { continue };
            let (summary, count) =
                (&result.summary, self.plan.compute_expected_stored_count(game, &result));
            let has_too_few_elements = summary.misere.as_ref().is_some_and(|misere| {
                misere.elements.as_ref().is_none_or(|elements| (elements.len() as u64) < count)
            });
            if has_too_few_elements {
                let mut loaded =
                    self.checkpoints.load_game(game, &get_result, self.memory_limit)?.game;
                let goal = Goal { memory: self.memory_limit, ..Goal::heaps(summary.computed_to) };
                loaded.advance(&goal, &mut |_| false)?;
                if loaded.summary(&result.thresholds)?.digest == summary.digest
                    && loaded.proof().is_some() == result.is_proved()
                {
                    writers.rewrite_misere_values(
                        game,
                        summary,
                        ShiftedGame { class: &loaded, offset: 0 },
                        count,
                    )?;
                    continue;
                }
            }
            writers.write_summary_values(game, summary)?;
        }
        Ok(())
    }
}

/// Stores each (game, result) of `updates` in `records`, and returns whether there were any.
fn apply_updates(updates: Vec<(usize, EncodedResult)>, records: &mut GameRecords) -> bool {
    let has_updates = !updates.is_empty();
    updates.into_iter().for_each(|(game, result)| records[game] = Some(result));
    has_updates
}

/// Merges the `recovered` result of game `name` into `previous`, whose timings stay.
fn merge_recovered_result(
    previous: Option<GameResult>,
    recovered: GameResult,
    name: &str,
) -> Result<GameResult> {
    let Some(previous) = previous else { return Ok(recovered) };
    let is_limited = matches!(previous.stopped_by, StoppedBy::Time | StoppedBy::Memory);
    let stopped_by = if is_limited && !recovered.is_proved() {
        previous.stopped_by
    } else {
        recovered.stopped_by
    };
    let recovered = GameResult { memory_usage: previous.memory_usage, stopped_by, ..recovered };
    record::apply_time_slice(previous, recovered)
        .with_context(|| format!("the stored values of {name} contradict its stored result"))
}

/// Returns whether the first `count` values determine more prefix hashes than `result` has.
fn is_missing_hashes(result: &GameResult, count: u64) -> bool {
    let summary = &result.summary;
    let hashed_count = count.min(summary.computed_to + 1).saturating_sub(summary.leading_zeros);
    summary.prefix_hashes.len() < hashed_count.bit_width() as usize
}

/// Sets the prefix hashes of `result` from the first `count` stored values of game `name`.
fn add_hashes(
    mut result: GameResult,
    index: &ValueIndex,
    name: &str,
    count: u64,
) -> Result<GameResult> {
    let mut digest = SequenceDigest::default();
    index.for_each_block(name, 0..count.min(result.summary.computed_to + 1), &mut |block| {
        digest.add_values(&block.iter().map(|&value| value as u32).collect::<Vec<_>>());
        Ok(())
    })?;
    result.summary.prefix_hashes = digest.prefix_hashes();
    Ok(result)
}
