//! Estimates a run's remaining work and disk usage, and checks the available disk space.

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;

use super::tuning::{BYTES_PER_GAME, BYTES_PER_ROW};
use crate::plan::SweepPlan;
use crate::store::existing_state::ExistingState;
use nimsweep_config::InvalidInputError;

/// The remaining work and disk usage of a run.
#[derive(Clone, Debug)]
pub struct RunEstimate {
    /// The number of distinct games scheduled in this run.
    pub game_count: usize,
    /// The number of scheduled games that already have a record.
    pub started_count: usize,
    /// The number of scheduled games that are already proved.
    pub proved_count: usize,
    /// The number of proved games that still have values to store or to compare with a reference.
    pub proved_unfinished_count: usize,
    /// Upper bound on the number of value rows still to be stored.
    pub row_count: u128,
    /// Estimated additional disk usage, excluding checkpoints.
    pub required_bytes: u64,
    /// Available space on the output directory's file system.
    pub free_bytes: u64,
}

impl RunEstimate {
    pub(super) fn new(plan: &SweepPlan, games: &[usize], existing: &ExistingState) -> Result<Self> {
        let games: Vec<_> = games.iter().copied().filter(|&game| plan.is_scheduled(game)).collect();
        let unstored_count = |&game: &usize| {
            plan.compute_max_stored_count(game).saturating_sub(existing.stored.counts[game])
        };
        let row_count: u128 = games.iter().map(unstored_count).map(u128::from).sum();
        let unstarted_count =
            games.iter().filter(|&&game| existing.records[game].is_none()).count();
        let (mut proved_count, mut proved_unfinished_count) = (0, 0);
        for &game in &games {
            let Some(result) = existing.get_record(game) else { continue };
            let is_finished = plan.is_complete(game, &result, existing.stored.counts[game]);
            proved_count += usize::from(result.is_proved());
            proved_unfinished_count += usize::from(result.is_proved() && !is_finished);
        }
        let output_directory = std::path::absolute(&plan.config.output_directory)?;
        let existing_ancestor = output_directory
            .ancestors()
            .find(|directory| directory.exists())
            .unwrap_or(&output_directory);
        Ok(Self {
            game_count: games.len(),
            started_count: games.len() - unstarted_count,
            proved_count,
            proved_unfinished_count,
            row_count,
            required_bytes: (row_count as f64 * BYTES_PER_ROW
                + unstarted_count as f64 * BYTES_PER_GAME) as u64,
            free_bytes: fs4::available_space(existing_ancestor).with_context(|| {
                format!("cannot query the available disk space for {}", existing_ancestor.display())
            })?,
        })
    }

    /// Returns an error if `required_bytes` exceeds `free_bytes`.
    pub fn check_disk_space(&self) -> Result<()> {
        if self.required_bytes > self.free_bytes {
            let (row_count, required, free) =
                (self.row_count, ByteSize(self.required_bytes), ByteSize(self.free_bytes));
            bail!(InvalidInputError(format!(
                "this run would store {row_count} values in about {required}, and the disk has {free} \
                 free; lower `store_heaps` in the config, or use another disk with --out"
            )));
        }
        Ok(())
    }
}
