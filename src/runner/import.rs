//! Starts a game from the results of datasets, for `--from`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::GameRunner;
use crate::recorded::RecordedResult;
use nimsweep_core::{Game, Summary};
use nimsweep_dataset::CheckRecords;
use nimsweep_dataset::values::ValueIndex;
use nimsweep_sweep::{StoredClass, WarningCallback};

/// Stored values may fill the memory limit divided by this, which leaves room for the engine.
const STORED_VALUES_MEMORY_DIVISOR: usize = 4;

/// The deepest result that the imported datasets have for a game's class.
#[derive(Clone, Serialize, Deserialize)]
pub struct ImportedResult {
    record: RecordedResult,
    /// The values of the first period, if the game is proved and a dataset stores all of them.
    cycle: Option<Vec<u32>>,
    /// `(heap, value)` for every rare heap, if the dataset of `record` stores all of them.
    rare_heaps: Option<Vec<(u64, u64)>>,
}

impl GameRunner {
    /// Starts from what the datasets in `directories` have for the game or an equivalent one: its
    /// result and cycle, and its deepest checkpoint or else its stored values.
    pub fn import_datasets(
        &mut self,
        directories: &[PathBuf],
        warn: WarningCallback,
    ) -> Result<()> {
        for directory in directories {
            let class = nimsweep_sweep::read_class(directory, self.game.rule(), warn)?;
            if class.games.is_empty() {
                warn(format!(
                    "{} has no result for this game or an equivalent one",
                    directory.display()
                ));
                continue;
            }
            self.import_result(directory, &class)
                .and_then(|()| self.import_values(directory, &class))
                .with_context(|| format!("cannot start from {}", directory.display()))?;
        }
        self.apply_import();
        Ok(())
    }

    /// Returns the imported result, if there is one.
    pub fn imported_record(&self) -> Option<&RecordedResult> {
        self.imported.as_ref().map(|imported| &imported.record)
    }

    /// Returns the imported result if it is deeper than `summary`, and so is the game's result.
    pub fn find_deeper_record(&self, summary: &Summary) -> Option<&RecordedResult> {
        self.imported_record().filter(|record| {
            summary.proof.is_none()
                && record.depth() > summary.computed_to
                && record.is_transferable()
                && !self.game.rule().is_misere()
        })
    }

    /// Returns the rare heaps of the imported result, if its dataset stores all of them.
    pub fn imported_rare_heaps(&self) -> Option<&[(u64, u64)]> {
        self.imported.as_ref()?.rare_heaps.as_deref()
    }

    /// Passes the imported cycle to the game. If the imported result cannot stand for the game's own,
    /// extends the default range to recompute it.
    pub(super) fn apply_import(&mut self) {
        let Some(ImportedResult { record, cycle, .. }) = &self.imported else { return };
        if self.game.rule().is_misere() || !record.is_transferable() {
            if self.limits.heaps.is_none() {
                self.raise_max_heap(record.last_heap());
            }
        } else if let Some((pattern, cycle)) = record.to_shifted_pattern().zip(cycle.clone()) {
            self.game.set_cycle(pattern, cycle);
        }
    }

    fn import_result(&mut self, directory: &Path, class: &StoredClass) -> Result<()> {
        let deepest = &class.games[0];
        let name = deepest.rule.to_string();
        let row = deepest.result.to_period_row(&deepest.rule, &name, &deepest.result.thresholds);
        let mut record =
            RecordedResult::from_row(directory.display().to_string(), &row, deepest.shift)?;
        let checks = CheckRecords::read_from_directory(directory)?;
        record.checkers = Some(checks.list_checkers(&row).into_iter().map(String::from).collect());

        let pattern = record.to_shifted_pattern().filter(|_| record.theorem.is_some());
        let cycle = class.list_cycle().filter(|cycle| {
            pattern.is_some_and(|pattern| {
                cycle.len() as u64 == pattern.period
                    && cycle.first().is_some_and(|&(heap, _)| heap == pattern.preperiod)
            })
        });
        let narrow_values = |cycle: Vec<(u64, u64)>| {
            cycle.into_iter().map(|(_, value)| u32::try_from(value)).collect::<Result<Vec<_>, _>>()
        };
        let cycle = cycle.map(narrow_values).transpose()?;
        let rare_heaps = class.list_rare_heaps().filter(|(game, heaps)| {
            game.result.depth() == deepest.result.depth()
                && heaps.len() < nimsweep_dataset::MAX_LISTED_HEAPS
        });
        let rare_heaps = rare_heaps.map(|(_, heaps)| heaps);

        if let Some(previous) = &self.imported {
            let old = &previous.record;
            let is_comparable = |it: &RecordedResult| it.theorem.is_some() && it.is_transferable();
            if is_comparable(old) && is_comparable(&record) && old.to_shifted_pattern() != pattern {
                bail!(
                    "its proved pattern differs from that in {}; run `nimsweep verify`",
                    old.dataset
                );
            }
            if (old.depth(), previous.cycle.is_some()) >= (record.depth(), cycle.is_some()) {
                return Ok(());
            }
        }
        self.imported = Some(ImportedResult { record, cycle, rare_heaps });
        Ok(())
    }

    /// Replaces the game if the dataset has a deeper checkpoint, or else more stored values.
    fn import_values(&mut self, directory: &Path, class: &StoredClass) -> Result<()> {
        let temp_files = Arc::new(tempfile::tempfile);
        let game = match class.load_checkpoint(self.isa, Some(temp_files), self.goal.memory)? {
            Some(game) => Some(game),
            None => self.read_stored_game(directory, class)?,
        };
        let get_depth = |game: &Game| (game.proof().is_some(), game.progress().heap);
        if let Some(game) = game.filter(|game| get_depth(game) > get_depth(&self.game)) {
            self.set_game(game);
        }
        Ok(())
    }

    fn read_stored_game(&self, directory: &Path, class: &StoredClass) -> Result<Option<Game>> {
        let rule = self.game.rule();
        // Misère values have no meaning without their quotient.
        if rule.is_misere() {
            return Ok(None);
        }
        let index = ValueIndex::open(directory)?;
        let games = class.games.iter().map(|game| {
            let name = game.rule.to_string();
            // A proved game's stored values may extend far beyond its proof.
            (index.len(&name).min(game.result.summary.computed_to + 1), game.shift, name)
        });
        let Some((count @ 1.., shift, name)) = games.max() else { return Ok(None) };
        let max_count = self.goal.memory / STORED_VALUES_MEMORY_DIVISOR / size_of::<u32>();
        let mut values = vec![0; shift.max(0) as usize];
        let heaps = shift.min(0).unsigned_abs()..count.min(max_count as u64);
        index.for_each_block(&name, heaps, &mut |block| {
            block
                .iter()
                .try_for_each(|&value| u32::try_from(value).map(|value| values.push(value)))?;
            Ok(())
        })?;
        Ok(Some(Game::from_values(rule.clone(), self.isa, values)?))
    }
}
