//! The layout of a sweep's output directory.
//!
//! ```text
//! manifest.json, *.parquet       the dataset, written by an unsharded run or a merge
//! values/                        shared by all shards, since each game has one writer at a time
//! state/checkpoints/             one file per expensive class, also shared by all shards
//! state/segments/                the older values of very long checkpoints
//! state/whole/                   records, manifest and temporary files of an unsharded run
//! state/shard-3-of-8/            records, manifest and temporary files of one shard
//! state/tables/                  copies of the tables that are not derived from the records
//! state/leases/                  one file per writing process
//! state/nimsweep.lock            locked briefly while a lease is acquired
//! state/set-aside/               quarantined files, kept for inspection
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::WarningCallback;
use crate::plan::Shard;
use nimsweep_config::InvalidInputError;
use nimsweep_dataset::files::{
    format_read_error, get_file_name, is_missing_file_error, list_directory, path_exists,
    read_replaceable_files,
};
use nimsweep_dataset::{
    CHECKPOINT_DIRECTORY, CorruptFileError, MANIFEST_PREFIX, Manifest, PeriodRow, STATE_DIRECTORY,
    TableRow,
};

pub(super) const ENTRY_LOCK_FILE: &str = "nimsweep.lock";
pub(super) const LEASES_DIRECTORY: &str = "leases";
const UNSHARDED_DIRECTORY: &str = "whole";
/// Non-hidden entries that operating systems create in otherwise empty directories.
const IGNORED_FILE_NAMES: [&str; 3] = ["Thumbs.db", "desktop.ini", "lost+found"];

/// The files owned by one writer: a shard or an unsharded run.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    /// The sweep's output directory.
    pub root: PathBuf,
    /// The shard, or `None` for an unsharded run.
    pub shard: Option<Shard>,
}

impl Partition {
    /// Returns the partition of an unsharded run or a merge in `root`.
    pub fn unsharded(root: &Path) -> Self {
        Self { root: root.into(), shard: None }
    }

    /// Returns the unsharded partition, followed by every started shard under `root` in sorted
    /// order.
    pub fn list_partitions(root: &Path) -> Result<Vec<Self>> {
        let parse_shard = |path: &PathBuf| {
            get_file_name(path).strip_prefix("shard-")?.replace("-of-", "/").parse::<Shard>().ok()
        };
        let mut shards: Vec<_> =
            list_directory(&root.join(STATE_DIRECTORY))?.iter().filter_map(parse_shard).collect();
        shards.sort();
        let partitions = std::iter::once(None).chain(shards.into_iter().map(Some));
        Ok(partitions.map(|shard| Self { root: root.into(), shard }).collect())
    }

    /// Returns the directory for this partition's records and temporary files.
    pub fn state_directory(&self) -> PathBuf {
        let name = |Shard { count, index }| format!("shard-{index}-of-{count}");
        self.root.join(STATE_DIRECTORY).join(self.shard.map_or(UNSHARDED_DIRECTORY.into(), name))
    }

    /// Returns the checkpoint directory, which all partitions share.
    pub fn checkpoint_directory(&self) -> PathBuf {
        self.root.join(STATE_DIRECTORY).join(CHECKPOINT_DIRECTORY)
    }

    /// Returns the paths of the manifests in this partition's state directory.
    pub fn list_manifest_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = list_directory(&self.state_directory())?;
        paths.retain(|path| get_file_name(path).starts_with(MANIFEST_PREFIX));
        Ok(paths)
    }

    /// Returns the last manifest of this partition's most recently started run, if one is intact.
    pub fn read_manifest(&self, warn: WarningCallback) -> Result<Option<Manifest>> {
        let mut manifests = Vec::new();
        read_replaceable_files(&self.state_directory(), MANIFEST_PREFIX, |path| {
            manifests.extend(read_intact_manifest(path, warn)?);
            Ok(())
        })?;
        // `manifest.json` comes last and so wins a tie, since a shard marks only it as incomplete.
        if self.shard.is_none() {
            manifests.extend(read_manifest(&self.root.join(Manifest::FILE), warn)?);
        }
        Ok(manifests
            .into_iter()
            .max_by(|a, b| (&a.started, &a.updated).cmp(&(&b.started, &b.updated))))
    }
}

/// Reads the manifest at `path`. Returns `None` if it is missing or corrupt.
pub fn read_manifest(path: &Path, warn: WarningCallback) -> Result<Option<Manifest>> {
    match read_intact_manifest(path, warn) {
        Err(error) if is_missing_file_error(&error) => Ok(None),
        result => result,
    }
}

/// Reads the manifest at `path`. Corruption causes only a warning, since a run rewrites the file.
fn read_intact_manifest(path: &Path, warn: WarningCallback) -> Result<Option<Manifest>> {
    match Manifest::read_from_file(path) {
        Err(error) if error.is::<CorruptFileError>() => {
            warn(format!("{error:#}"));
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Returns the partitions under `root` that have a manifest, by ascending start time. A merge sorts
/// after the shard whose start time it inherits.
pub fn read_manifests(root: &Path, warn: WarningCallback) -> Result<Vec<(Partition, Manifest)>> {
    let mut manifests = Vec::new();
    for partition in Partition::list_partitions(root)?.into_iter().rev() {
        manifests.extend(partition.read_manifest(warn)?.map(|manifest| (partition, manifest)));
    }
    manifests.sort_by(|a, b| a.1.started.cmp(&b.1.started));
    Ok(manifests)
}

/// Returns whether a sweep was started in `root`, even if its `state/` directory was removed.
pub fn is_sweep_directory(root: &Path) -> Result<bool> {
    for name in [ENTRY_LOCK_FILE, LEASES_DIRECTORY, CHECKPOINT_DIRECTORY] {
        if path_exists(&root.join(STATE_DIRECTORY).join(name))? {
            return Ok(true);
        }
    }
    let periods_path = root.join(PeriodRow::FILE);
    if !path_exists(&periods_path)? {
        return Ok(false);
    }
    if path_exists(&root.join(Manifest::FILE))? {
        return Ok(true);
    }
    match nimsweep_dataset::check_parquet(&periods_path) {
        Err(error) if error.is::<CorruptFileError>() => Ok(false),
        checked => checked.map(|()| true),
    }
}

fn is_directory(path: &Path) -> Result<bool> {
    Ok(fs::metadata(path).with_context(|| format_read_error(path))?.is_dir())
}

/// Returns an error unless `root` is missing, empty or a sweep directory.
pub fn check_output_directory(root: &Path) -> Result<()> {
    let root_display = root.display();
    if path_exists(root)? && !is_directory(root)? {
        bail!(InvalidInputError(format!("{root_display} is a file; pass a directory to --out")));
    }
    let mut foreign_entries = list_directory(root)?;
    foreign_entries.retain(|path| !IGNORED_FILE_NAMES.contains(&get_file_name(path).as_str()));
    let state_directory = root.join(STATE_DIRECTORY);
    if foreign_entries.contains(&state_directory)
        && is_directory(&state_directory)?
        && list_directory(&state_directory)?.is_empty()
    {
        foreign_entries.retain(|path| *path != state_directory);
    }
    // Check for a sweep after listing: a shard that starts concurrently creates the lock file
    // first.
    match foreign_entries.first() {
        None => Ok(()),
        Some(_) if is_sweep_directory(root)? => Ok(()),
        Some(first) => bail!(InvalidInputError(format!(
            "{root_display} contains unrelated files, such as {:?}; choose a new or empty \
             directory with --out",
            get_file_name(first)
        ))),
    }
}

/// Removes the temporary files and staging directories that earlier writers left in `directory`. If
/// such a writer is only suspended, this makes its remaining writes fail.
pub(super) fn remove_temp_files(directory: &Path) -> Result<()> {
    for entry in directory.read_dir()? {
        let entry = entry?;
        if nimsweep_dataset::is_temp_file(&entry.file_name()) {
            match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
    }
    Ok(())
}
