//! Takes the results, checkpoints and values of other datasets, for `--from` and `merge`.
//!
//! All sources are read and checked for mutual consistency before any file is copied.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::checkpoint::CheckpointStore;
use super::checkpoint_files::CheckpointFiles;
use super::existing_state::ExistingState;
use super::writer::StateWriter;
use super::{layout, records, value_files};
use crate::plan::SweepPlan;
use nimsweep_config::InvalidInputError;
use nimsweep_dataset::{AppendOnlyTable, CheckRow};

/// What one dataset contributed, beyond the output directory and the datasets listed before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImportSummary {
    /// The dataset's directory.
    pub source: PathBuf,
    /// The number of the config's games that the dataset has a result for.
    pub game_count: usize,
    /// The number of those games that are newly proved.
    pub proof_count: usize,
    /// The number of those games that are unproved, and that had no result or a shallower one.
    pub deeper_count: usize,
    /// The number of checkpoints that were copied.
    pub checkpoint_count: usize,
    /// The number of value rows that were copied.
    pub value_count: u64,
    /// The number of the dataset's games that are not in the config, and were left out.
    pub skipped_count: usize,
}

impl fmt::Display for ImportSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let format_count =
            |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        write!(
            f,
            "From {}: {} ({}, {}), {} and {}.",
            self.source.display(),
            format_count(self.game_count as u64, "game"),
            format_count(self.proof_count as u64, "new proof"),
            format_count(self.deeper_count as u64, "deeper result"),
            format_count(self.checkpoint_count as u64, "checkpoint"),
            format_count(self.value_count, "value"),
        )?;
        match self.skipped_count as u64 {
            0 => Ok(()),
            count => write!(f, " Skipped {} that the config lacks.", format_count(count, "game")),
        }
    }
}

/// Returns an error unless `source` is a dataset in which every file matches its checksum.
pub fn check_source(source: &Path) -> Result<()> {
    let source_display = source.display();
    if !layout::is_sweep_directory(source)? {
        bail!(InvalidInputError(format!(
            "cannot import from {source_display}: the directory contains no dataset"
        )));
    }
    let integrity_errors = nimsweep_dataset::check_files(source)?;
    ensure!(
        integrity_errors.is_empty(),
        "cannot import from {source_display}:\n  {}",
        integrity_errors.join("\n  ")
    );
    Ok(())
}

impl ExistingState {
    /// Merges the results that the dataset `source` has for the games in `is_assigned`.
    pub(super) fn import_results(
        &mut self,
        plan: &SweepPlan,
        source: &Path,
        is_assigned: &[bool],
    ) -> Result<()> {
        let skipped_hashes = std::cell::RefCell::new(std::collections::HashSet::new());
        let is_selected = |name: &str| match plan.config.games.find_index(name) {
            Some(game) => is_assigned[game],
            None => {
                skipped_hashes.borrow_mut().insert(xxhash_rust::xxh3::xxh3_64(name.as_bytes()));
                false
            }
        };
        // For each game in `source`: its depth before the import, and its depth in `source`.
        let mut depths = vec![None; plan.game_count()];
        let selection = records::ResultSelection { is_selected: &is_selected, reads_counts: true };
        records::read_records(source, selection, &|_| {}, &mut |name, result, _| {
            let game =
                plan.config.games.find_index(name).expect("a selected game is in the config");
            let (_, imported_depth) = depths[game]
                .get_or_insert_with(|| (self.get_record(game).map(|record| record.depth()), 0));
            *imported_depth = result.depth().max(*imported_depth);
            self.has_unsaved_records = true;
            nimsweep_dataset::EncodedResult::merge_into(&mut self.records[game], result)
                .with_context(|| records::format_contradiction(source, name))
        })?;
        let gains = depths.iter().flatten().filter(|&&(before, after)| before < Some(after));
        let proof_count = gains.clone().filter(|&&(_, after)| after == u64::MAX).count();
        self.imports.push(ImportSummary {
            source: source.into(),
            game_count: depths.iter().flatten().count(),
            proof_count,
            deeper_count: gains.count() - proof_count,
            skipped_count: skipped_hashes.into_inner().len(),
            ..ImportSummary::default()
        });
        Ok(())
    }

    /// Copies the needed files of the imported datasets for `games`, removes duplicate values, and
    /// completes the counts in `imports`.
    pub fn transfer_files(
        &mut self,
        plan: &SweepPlan,
        games: &[usize],
        writer: &StateWriter,
        checkpoints: &CheckpointStore,
    ) -> Result<()> {
        let transfers = std::mem::take(&mut self.value_transfers);
        value_files::apply_transfers(plan, writer, &transfers)?;
        let mut checks = Vec::new();
        for (index, import) in self.imports.iter_mut().enumerate() {
            let own_transfers = transfers.iter().filter(|it| it.source_index == Some(index));
            import.value_count = own_transfers.map(|transfer| transfer.row_count).sum();
            let files = CheckpointFiles::from_directory(&import.source)?;
            let is_representative = |&&game: &&usize| plan.classes.get_representative(game) == game;
            for &game in games.iter().filter(|_| !files.0.is_empty()).filter(is_representative) {
                import.checkpoint_count +=
                    usize::from(checkpoints.import_checkpoint(game, &files)?);
            }
            checks.extend(CheckRow::read_all_rows(&import.source)?);
        }
        checks.retain(|check| plan.config.games.find_index(&check.game).is_some());
        CheckRow::append_rows(&writer.partition().root, checks)
    }
}
