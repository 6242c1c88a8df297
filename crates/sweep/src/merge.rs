//! Merges shards, copied directories and other datasets into one dataset.
//!
//! A merge computes no new results. It saves the merged results, removes duplicate values, and
//! writes the tables and the manifest.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::WarningCallback;
use super::plan::{Shard, SweepPlan};
use super::store::checkpoint::CheckpointStore;
use super::store::existing_state::{ExistingState, LoadPurpose};
use super::store::import::{self, ImportSummary};
use super::store::layout::{self, Partition};
use super::store::lease::{self, WriteLease};
use super::store::manifest;
use super::store::recovery::Recovery;
use super::store::saver::StateSaver;
use super::store::tables::{RunOutcome, RunResults, SweepSnapshot};
use super::store::values::ValueWriterPool;
use super::store::writer::StateWriter;
use nimsweep_config::{Config, ConfigOverrides, InvalidInputError};
use nimsweep_core::engine::Isa;
use nimsweep_dataset::files::{format_read_error, path_exists};
use nimsweep_dataset::{AppendOnlyTable, FORMAT_VERSION, GameResult, Manifest, RunRow, StoppedBy};

/// The outcome of a merge.
pub struct MergeResults {
    /// The config of the merged dataset.
    pub config: Config,
    /// The results of the merged dataset.
    pub results: RunResults,
    /// What each of the other directories contributed.
    pub imports: Vec<ImportSummary>,
}

/// The runs that determine a merge.
struct MergedRuns {
    /// The manifest of the most recently started run, which supplies the config.
    latest: Manifest,
    /// If that run is a shard, whether any shard of its sweep has a time limit.
    has_shard_time_limit: Option<bool>,
    /// The manifests of the shards in the other directories.
    imported_shards: Vec<(Partition, Manifest)>,
}

/// Writes the dataset in `root` from everything that `root` and the directories in `others` hold.
///
/// The config is that of the most recently started run in `root` or unmerged shard in `others`. If
/// that run is a shard, every shard of its sweep must have finished.
pub fn merge_datasets(
    root: &Path,
    others: &[PathBuf],
    isa: Isa,
    warn: WarningCallback,
) -> Result<MergeResults> {
    let canonicalize = |path: &Path| path.canonicalize().with_context(|| format_read_error(path));
    let mut sources = Vec::new();
    for other in others {
        import::check_source(other)?;
        if !path_exists(root)? || canonicalize(root)? != canonicalize(other)? {
            sources.push(other.clone());
        }
    }
    let runs = find_runs(root, &sources, warn)?;
    let settings = &runs.latest.config;
    let only = settings.only.as_ref();
    let overrides = ConfigOverrides {
        selection_max_heap: only.and_then(|only| only.heaps),
        time_limit: settings.find_last_run_time_limit().map(Duration::from_secs_f64),
        ..ConfigOverrides::default()
    };
    let config = manifest::load_config(root, settings, &overrides)?;
    let (results, imports) =
        write_merged_dataset(&SweepPlan::new(&config, only)?, &runs, &sources, isa, warn)?;
    Ok(MergeResults { config, results, imports })
}

/// Reads the manifests, and fails if the shards of the most recently started sweep are not ready.
fn find_runs(root: &Path, sources: &[PathBuf], warn: WarningCallback) -> Result<MergedRuns> {
    let mut running = lease::wait_for_running_shards(root, warn)?;
    let (mut imported_shards, mut imported_datasets) = (Vec::new(), Vec::new());
    for source in sources {
        running.extend(lease::wait_for_running_shards(source, warn)?);
        let mut manifests = layout::read_manifests(source, warn)?;
        match manifests.last() {
            Some((Partition { shard: None, .. }, _)) => imported_datasets.extend(manifests.pop()),
            _ => imported_shards.extend(manifests.into_iter().filter(|it| it.0.shard.is_some())),
        }
    }
    let mut manifests = [imported_shards.clone(), layout::read_manifests(root, warn)?].concat();
    if manifests.is_empty() {
        manifests = imported_datasets;
    }
    manifests.sort_by(|(_, a), (_, b)| (&a.started, &a.updated).cmp(&(&b.started, &b.updated)));
    let Some((_, latest)) = manifests.last() else {
        bail!(InvalidInputError(format!(
            "{} contains no shards and no dataset; create shards with `nimsweep run CONFIG --shard I/N`",
            root.display()
        )));
    };
    let to_shard_info = |(partition, manifest): &(Partition, Manifest)| {
        Some((partition.shard?, manifest.clone(), running.contains(&partition.shard)))
    };
    let shards: Vec<_> = manifests.iter().filter_map(to_shard_info).collect();
    // An earlier merge has the start time of its last shard.
    let latest_shard = shards.last().filter(|(_, manifest, _)| manifest.started == latest.started);
    let Some((latest_shard, latest, _)) = latest_shard else {
        return Ok(MergedRuns {
            latest: latest.clone(),
            has_shard_time_limit: None,
            imported_shards,
        });
    };
    let errors = describe_shard_errors(&shards, *latest_shard, latest);
    if !errors.is_empty() {
        let (count, errors) = (latest_shard.count, errors.join("\n  "));
        bail!(
            "cannot merge the {count} shards of {}:\n  {errors}\n\
             Run each listed shard that is not running with --shard I/{count}, then merge again",
            root.display()
        );
    }
    let has_shard_time_limit = Some(any_shard_has_time_limit(&shards, *latest_shard));
    Ok(MergedRuns { latest: latest.clone(), has_shard_time_limit, imported_shards })
}

fn write_merged_dataset(
    plan: &SweepPlan,
    runs: &MergedRuns,
    sources: &[PathBuf],
    isa: Isa,
    warn: WarningCallback,
) -> Result<(RunResults, Vec<ImportSummary>)> {
    let (root, games) = (&plan.config.output_directory, Vec::from_iter(0..plan.game_count()));
    let partition = Partition::unsharded(root);
    let load_state =
        || ExistingState::load(plan, &partition, &games, sources, LoadPurpose::Merge, warn);
    // Validate before creating the output directory, so that a rejected merge leaves nothing behind.
    if !path_exists(root)? {
        load_state()?;
    }
    let lease = WriteLease::acquire(partition.clone(), &plan.fingerprint, warn)?;
    let (writer, mut existing) = (StateWriter::new(&lease)?, load_state()?);
    let checkpoints = CheckpointStore::open(plan, &writer, isa, warn)?;
    let manifest = Manifest { format_version: FORMAT_VERSION, ..runs.latest.clone() };
    let saver = StateSaver::start(plan, &writer, &mut existing, &manifest)?;
    existing.transfer_files(plan, &games, &writer, &checkpoints)?;
    saver.add_shard_manifests(&runs.imported_shards)?;
    let run_rows = sources.iter().map(|source| RunRow::read_all_rows(source));
    RunRow::append_rows(root, run_rows.collect::<Result<Vec<_>>>()?.concat())?;

    let memory_limit =
        manifest.config.memory_limit_bytes.min(nimsweep_config::compute_default_memory_limit())
            as usize
            / 2;
    let ExistingState { mut records, stored, imports, .. } = existing;
    let recovery = Recovery { plan, checkpoints: &checkpoints, memory_limit };
    recovery.update_results(&games, &mut records, &stored.counts)?;
    recovery.add_rare_heaps(&games, &mut records)?;
    saver.save_records(&records)?;
    let mut tables = SweepSnapshot {
        plan,
        max_heap: manifest.config.heaps,
        records,
        stored_counts: stored.counts.clone(),
    };
    let outcome = match runs.has_shard_time_limit {
        Some(has_time_limit) => check_shard_results(&tables, has_time_limit)?,
        None => RunOutcome::Done,
    };
    let value_writers = ValueWriterPool::new(plan, &writer, stored, 1);
    recovery.restore_values(&tables.records, &value_writers)?;
    value_writers.commit_files(Duration::ZERO)?;
    tables.stored_counts = value_writers.get_committed_counts();
    let mut results = tables.build_results(games.into_iter(), outcome);
    saver.replace_tables(|directory| {
        tables.write_all_tables(directory, &mut results, &checkpoints, memory_limit, &|| None)
    })?;
    // The run that was interrupted or killed before this merge is still unfinished.
    saver.save_manifest(&manifest, manifest.complete)?;
    Ok((results, imports))
}

/// Returns how the finished shards ended, or an error if files that they wrote are missing.
fn check_shard_results(tables: &SweepSnapshot, has_time_limit: bool) -> Result<RunOutcome> {
    let (plan, mut outcome) = (tables.plan, RunOutcome::Done);
    for game in (0..plan.game_count()).filter(|&game| plan.is_scheduled(game)) {
        let stored_count = tables.stored_counts[game];
        // The merge itself restores a misère game's values.
        let has_values =
            |result: &GameResult, count| stored_count >= count || result.summary.misere.is_some();
        let result = tables.records[game].as_ref().map(|record| record.to_result());
        match result.filter(|result| has_values(result, 1)) {
            Some(result) if result.stopped_by == StoppedBy::Memory => {}
            // A later run in another directory may have been interrupted at the same heap.
            Some(result)
                if (plan.is_final(game, &result)
                    || result.depth() >= plan.compute_effective_max_heap(game))
                    && has_values(&result, plan.compute_expected_stored_count(game, &result)) => {}
            // Games selected by `--only` may have a different maximum heap from the sweep.
            Some(result) if plan.only.is_some() && result.stopped_by != StoppedBy::Time => {}
            Some(_) if has_time_limit => outcome = RunOutcome::TimeLimit,
            _ => bail!(
                "the shards of {} are missing results or values for game {}; rerun the shards to \
                 recompute only the missing data",
                plan.config.output_directory.display(),
                plan.get_game_name(game)
            ),
        }
    }
    Ok(outcome)
}

/// A shard, its manifest, and whether the shard is running.
type ShardInfo = (Shard, Manifest, bool);

fn any_shard_has_time_limit(shards: &[ShardInfo], latest_shard: Shard) -> bool {
    let mut current = shards.iter().filter(|(shard, ..)| shard.count == latest_shard.count);
    current.any(|(_, manifest, _)| manifest.config.find_last_run_time_limit().is_some())
}

/// Returns one line per kind of error that prevents a merge, listing the affected shards.
fn describe_shard_errors(
    shards: &[ShardInfo],
    latest_shard: Shard,
    latest_manifest: &Manifest,
) -> Vec<String> {
    let other_config = format!("from another config than shard {latest_shard}, which started last");
    let kinds = ["missing", "still running", &other_config, "unfinished"];
    let mut shards_by_kind: [Vec<String>; 4] = Default::default();
    let by_shard: HashMap<_, _> = shards.iter().map(|info| (info.0, info)).collect();
    for shard in (0..latest_shard.count).map(|index| Shard { index, ..latest_shard }) {
        let kind = match by_shard.get(&shard) {
            None => 0,
            Some((.., true)) => 1,
            Some((_, manifest, _)) if manifest.fingerprint != latest_manifest.fingerprint => 2,
            Some((_, manifest, _)) if !manifest.complete => 3,
            Some(_) => continue,
        };
        shards_by_kind[kind].push(format!("shard {shard}"));
    }
    let reported = kinds.iter().zip(shards_by_kind).filter(|(_, shards)| !shards.is_empty());
    let mut lines: Vec<_> =
        reported.map(|(kind, shards)| format!("{kind}: {}", shards.join(", "))).collect();
    if let Some((other, ..)) = shards.iter().find(|(shard, ..)| shard.count != latest_shard.count)
        && !lines.is_empty()
    {
        lines.push(format!("(shard {other} is from a run with a different shard count)"));
    }
    lines
}
