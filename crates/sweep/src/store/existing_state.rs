//! Loads the existing state of an output directory, and rejects a config that would discard
//! results.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::checkpoint_files::CheckpointFiles;
use super::import::ImportSummary;
use super::layout::{self, Partition};
use super::records::{self, RecordsFile};
use super::value_files::{StoredRanges, ValueSelector, ValueTransfer};
use crate::WarningCallback;
use crate::plan::SweepPlan;
use crate::record::GameRecords;
use nimsweep_config::{InvalidInputError, MAX_COUNT};
use nimsweep_dataset::files::{format_read_error, path_exists};
use nimsweep_dataset::{EncodedResult, GameResult, Manifest};

/// The results, stored value ranges and manifests of an output directory and of its imports.
pub struct ExistingState {
    /// The merged result of each game.
    pub records: GameRecords,
    /// The heap ranges whose values are stored once [`Self::transfer_files`] has run.
    pub stored: StoredRanges,
    /// The manifest of the most recently started run.
    pub latest_manifest: Option<Manifest>,
    /// The manifest of this partition's previous run.
    pub partition_manifest: Option<Manifest>,
    /// The checkpoints in the output directory.
    pub checkpoint_files: CheckpointFiles,
    /// What each imported dataset contributes.
    pub imports: Vec<ImportSummary>,
    /// For each game, whether this partition's records files include it. Covers assigned games and
    /// games since reassigned to another shard, which may not have run yet.
    pub(super) is_retained: Vec<bool>,
    /// True if some results came from tables or imports, and are not yet in a records file.
    pub(super) has_unsaved_records: bool,
    pub(super) records_files: Vec<RecordsFile>,
    pub(super) value_transfers: Vec<ValueTransfer>,
}

/// The reason that the state is loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoadPurpose {
    /// A run, whose config may request fewer heaps than the previous one.
    Run,
    /// A merge, which uses the config of a previous run.
    Merge,
}

/// A run was rejected because the output directory holds results that its config does not cover.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} already contains {description}. A run never discards results. Extend the config to cover \
     them, or continue in a new directory that starts from this one",
    root.display()
)]
pub struct DiscardError {
    /// The output directory.
    pub root: PathBuf,
    /// A directory next to `root` that does not exist yet.
    pub new_root: PathBuf,
    description: String,
}

impl ExistingState {
    /// Reads the output directory and the datasets in `sources` for the writer of `partition` and
    /// `games`, without modifying them.
    pub fn load(
        plan: &SweepPlan,
        partition: &Partition,
        games: &[usize],
        sources: &[PathBuf],
        purpose: LoadPurpose,
        warn: WarningCallback,
    ) -> Result<Self> {
        let (root, mut is_assigned) = (&partition.root, vec![false; plan.game_count()]);
        games.iter().for_each(|&game| is_assigned[game] = true);
        // This rejects an unsupported format version before anything is overwritten.
        let manifests = layout::read_manifests(root, warn)?;
        let mut state = Self {
            records: vec![None; plan.game_count()],
            stored: StoredRanges::default(),
            partition_manifest: manifests
                .iter()
                .find(|entry| entry.0 == *partition)
                .map(|entry| entry.1.clone()),
            latest_manifest: manifests.into_iter().next_back().map(|entry| entry.1),
            checkpoint_files: CheckpointFiles::from_directory(root)?,
            imports: Vec::new(),
            is_retained: is_assigned.clone(),
            has_unsaved_records: false,
            records_files: Vec::new(),
            value_transfers: Vec::new(),
        };
        state.records_files = records::read_records(
            root,
            records::ResultSelection::ALL,
            warn,
            &mut |name, result, source| {
                let game = get_game_index(plan, name)?;
                state.is_retained[game] |= source == Some(partition);
                state.has_unsaved_records |= source.is_none();
                EncodedResult::merge_into(&mut state.records[game], result)
                    .with_context(|| records::format_contradiction(root, name))
            },
        )?;
        if purpose == LoadPurpose::Run {
            state.check_heaps_not_reduced(plan)?;
        }
        sources.iter().try_for_each(|source| state.import_results(plan, source, &is_assigned))?;
        state.apply_thresholds(plan);
        let selector = ValueSelector {
            plan,
            records: &state.records,
            is_assigned: &is_assigned,
            is_shard: partition.shard.is_some(),
            get_import_limit: &|game| match purpose {
                LoadPurpose::Run => plan.compute_max_stored_count(game),
                LoadPurpose::Merge => plan.config.max_stored_heap.saturating_add(1),
            },
        };
        (state.stored, state.value_transfers) = selector.select_files(sources)?;
        if purpose == LoadPurpose::Run {
            state.check_store_heaps_not_reduced(plan)?;
        }
        Ok(state)
    }

    /// Returns the decoded result of `game`, if it has one.
    pub fn get_record(&self, game: usize) -> Option<GameResult> {
        self.records[game].as_ref().map(EncodedResult::to_result)
    }

    /// Drops each observed pattern that fails the current thresholds, until its game is
    /// re-evaluated.
    fn apply_thresholds(&mut self, plan: &SweepPlan) {
        let thresholds = plan.config.thresholds;
        self.records.par_iter_mut().enumerate().for_each(|(game, slot)| {
            if let Some(mut result) = slot.as_ref().map(EncodedResult::to_result)
                && let Some(pattern) = result.summary.pattern.filter(|_| !result.is_proved())
                && let rule = plan.config.games.parse_rule(game)
                && !thresholds.is_observed(&rule, pattern, result.summary.computed_to)
            {
                let summary = &mut result.summary;
                (summary.pattern, summary.outcome, summary.unproved) = (None, None, None);
                *slot = Some(EncodedResult::new(&result));
            }
        });
    }

    /// Returns whether the top-level `heaps` is lower than in the previous run.
    fn has_fewer_heaps(&self, plan: &SweepPlan) -> bool {
        let previous = self.latest_manifest.as_ref().filter(|_| plan.only.is_none());
        previous.is_some_and(|previous| {
            plan.config.max_heap.unwrap_or(MAX_COUNT) < previous.config.heaps.unwrap_or(MAX_COUNT)
        })
    }

    /// Rejects a reduced top-level `heaps` if the dataset already exceeds it, since that implies a
    /// request for smaller tables. Otherwise a game may exceed its maximum heap, through `--only`,
    /// `--from` or a family's earlier `heaps`.
    fn check_heaps_not_reduced(&self, plan: &SweepPlan) -> Result<()> {
        let is_reduced = self.has_fewer_heaps(plan);
        for game in (0..plan.game_count()).filter(|&game| is_reduced && plan.is_scheduled(game)) {
            let (name, max_heap) = (plan.get_game_name(game), plan.get_requested_max_heap(game));
            let depth = self.get_record(game).map_or(0, |record| record.summary.computed_to);
            if depth > max_heap {
                let description =
                    format!("{name} to heap {depth}, but this run's maximum heap is {max_heap}");
                return reject_discard(&plan.config.output_directory, description);
            }
        }
        Ok(())
    }

    /// Like [`Self::check_heaps_not_reduced`], for the stored values.
    fn check_store_heaps_not_reduced(&self, plan: &SweepPlan) -> Result<()> {
        let is_reduced = self.has_fewer_heaps(plan)
            || self.latest_manifest.as_ref().is_some_and(|previous| {
                plan.config.max_stored_heap < previous.config.store_heaps.unwrap_or(u64::MAX)
            });
        for game in (0..plan.game_count()).filter(|&game| is_reduced && plan.is_scheduled(game)) {
            let (count, max_count) =
                (self.stored.counts[game], plan.compute_max_stored_count(game));
            if count > max_count {
                let (name, stored_to, max_heap) =
                    (plan.get_game_name(game), count - 1, max_count - 1);
                let description = format!(
                    "the values of {name} to heap {stored_to}, but store_heaps allows {max_heap}"
                );
                return reject_discard(&plan.config.output_directory, description);
            }
        }
        Ok(())
    }

    /// Returns whether the existing record and values of `game` satisfy `plan`.
    pub fn is_complete(&self, plan: &SweepPlan, game: usize) -> bool {
        self.get_record(game)
            .is_some_and(|record| plan.is_complete(game, &record, self.stored.counts[game]))
    }
}

/// Returns the index of the game `name`, which the output directory contains.
pub(super) fn get_game_index(plan: &SweepPlan, name: &str) -> Result<usize> {
    match plan.config.games.find_index(name) {
        Some(game) => Ok(game),
        None => reject_discard(
            &plan.config.output_directory,
            format!("{name}, which is not in this config"),
        ),
    }
}

/// Returns a [`DiscardError`] as the context of an [`InvalidInputError`] that names the flags.
fn reject_discard<T>(root: &Path, description: String) -> Result<T> {
    let base = match root.file_name() {
        Some(name) => root.with_file_name(name),
        None => root.canonicalize().with_context(|| format_read_error(root))?,
    };
    let mut new_root = base.clone();
    for number in 2.. {
        new_root = format!("{}-{number}", base.display()).into();
        if !path_exists(&new_root)? {
            break;
        }
    }
    let flags = format!("use --out {} --from {}", new_root.display(), root.display());
    Err(InvalidInputError(flags)).context(DiscardError { root: root.into(), new_root, description })
}
