//! Saves a run's results, manifest and tables, and removes the state files that they supersede.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::existing_state::ExistingState;
use super::layout::{self, Partition};
use super::manifest::format_current_time;
use super::records::{self, RecordsFile};
use super::writer::{StateWriter, generate_unique_id};
use crate::lock_ignoring_poison;
use crate::plan::SweepPlan;
use crate::record::GameRecords;
use nimsweep_dataset::files::{get_file_name, list_directory, path_exists};
use nimsweep_dataset::{
    ConjectureRow, EquivalenceRow, MANIFEST_PREFIX, Manifest, STATE_DIRECTORY,
    TABLE_COPY_DIRECTORY, TableRow, checksum, sync_directory, values,
};

/// A save appends only the changed results, until the files are this many times as large as the
/// current results. It then replaces them with one file.
const MAX_RECORDS_GROWTH: usize = 2;
/// The number of a run's records files at which they are replaced regardless of their size.
const MAX_RECORDS_FILES: usize = 64;
/// The average rate, in bytes per second, at which a run may rewrite its tables before it ends.
const TABLE_WRITE_RATE: f64 = 200e3;
/// Cap on the interval that `TABLE_WRITE_RATE` sets between two writes of the tables.
const MAX_TABLE_INTERVAL: Duration = Duration::from_mins(15);

/// Saves the state of one run or merge.
pub struct StateSaver<'a> {
    plan: &'a SweepPlan<'a>,
    writer: &'a StateWriter<'a>,
    /// For each game, whether this partition's records files include it.
    is_retained: Vec<bool>,
    files: Mutex<SavedFiles>,
}

struct SavedFiles {
    /// The records files that the next full save supersedes.
    records: Vec<RecordsFile>,
    /// The total size of the results that this run has written to `records`.
    record_bytes: usize,
    /// The hash of each game's last saved result. Empty until the first save, which is a full one.
    record_hashes: Vec<u64>,
    /// This partition's manifests, which the next one supersedes.
    manifests: Vec<PathBuf>,
    /// The names of the other partitions' manifests.
    other_manifest_names: BTreeSet<String>,
    table_checksums: BTreeMap<String, String>,
    next_table_write: Instant,
}

impl<'a> StateSaver<'a> {
    /// Takes over the files of `existing`, and saves `manifest` as incomplete.
    pub fn start(
        plan: &'a SweepPlan,
        writer: &'a StateWriter,
        existing: &mut ExistingState,
        manifest: &Manifest,
    ) -> Result<Self> {
        let partition = writer.partition();
        let root_path = partition.root.join(Manifest::FILE);
        let root_manifest = layout::read_manifest(&root_path, &|_| {})?;
        let mut files = SavedFiles {
            records: std::mem::take(&mut existing.records_files),
            record_bytes: 0,
            record_hashes: Vec::new(),
            manifests: partition.list_manifest_files()?,
            other_manifest_names: BTreeSet::new(),
            table_checksums: BTreeMap::new(),
            next_table_write: Instant::now(),
        };
        if partition.shard.is_some() {
            // A shard saves only its own games, so it supersedes no other partition's records.
            files.records.retain(|file| file.shard == partition.shard);
            if let Some(previous) = root_manifest.filter(|manifest| manifest.complete) {
                let incomplete = Manifest { complete: false, ..previous };
                writer.run_fenced(|staging| incomplete.write_to_file(&root_path, staging))?;
            }
        } else {
            files.table_checksums = root_manifest.map(|it| it.tables).unwrap_or_default();
            let copy_directory = partition.root.join(STATE_DIRECTORY).join(TABLE_COPY_DIRECTORY);
            if path_exists(&copy_directory)? {
                layout::remove_temp_files(&copy_directory)?;
            }
        }
        let is_retained = std::mem::take(&mut existing.is_retained);
        let saver = Self { plan, writer, is_retained, files: Mutex::new(files) };
        // Results rebuilt from the tables depend on the manifest that is replaced below.
        if existing.has_unsaved_records || saver.has_corrupt_records() {
            saver.save_records(&existing.records)?;
        }
        if partition.shard.is_none() {
            saver.add_shard_manifests(&[])?;
        }
        saver.save_manifest(manifest, false)?;
        Ok(saver)
    }

    fn has_corrupt_records(&self) -> bool {
        lock_ignoring_poison(&self.files).records.iter().any(|file| !file.is_intact)
    }

    /// Saves the results that have changed since the last call, and syncs the committed values and
    /// checkpoints.
    pub fn save_records(&self, all_records: &GameRecords) -> Result<()> {
        let (mut files, partition) = (lock_ignoring_poison(&self.files), self.writer.partition());
        let list_retained = || {
            let retained =
                all_records.iter().enumerate().filter(|&(game, _)| self.is_retained[game]);
            retained.filter_map(|(game, record)| Some((game, record.as_ref()?)))
        };
        let mut hashes = vec![0; all_records.len()];
        let (mut total_bytes, mut changed_bytes) = (0, 0);
        for (game, record) in list_retained() {
            hashes[game] = xxh3_64(record.as_bytes());
            total_bytes += record.as_bytes().len();
            if files.record_hashes.get(game) != Some(&hashes[game]) {
                changed_bytes += record.as_bytes().len();
            }
        }
        let is_full_save = files.record_hashes.is_empty()
            || changed_bytes == total_bytes
            || files.record_bytes + changed_bytes > MAX_RECORDS_GROWTH * total_bytes
            || files.records.len() >= MAX_RECORDS_FILES;
        let mut superseded = Vec::new();
        if is_full_save || changed_bytes > 0 {
            let saved = list_retained()
                .filter(|&(game, _)| is_full_save || files.record_hashes[game] != hashes[game])
                .map(|(game, record)| (self.plan.get_game_name(game), record));
            let path = records::write_records(self.writer, saved)?;
            files.record_bytes += changed_bytes;
            if is_full_save {
                (superseded, files.record_bytes) =
                    (std::mem::take(&mut files.records), total_bytes);
            }
            files.records.push(RecordsFile { path, shard: partition.shard, is_intact: true });
            files.record_hashes = hashes;
        }
        sync_directory(&partition.root.join(values::DIRECTORY))?;
        sync_directory(&partition.checkpoint_directory())?;
        sync_directory(&partition.state_directory())?;
        superseded.iter().try_for_each(|file| match file.is_intact {
            true => self.writer.remove_file(&file.path),
            false => self.writer.quarantine_file(&file.path).map(drop),
        })
    }

    /// Stores the `imported` manifests of shards whose results are already saved here, and notes
    /// every shard's manifests as merged.
    pub fn add_shard_manifests(&self, imported: &[(Partition, Manifest)]) -> Result<()> {
        let root = &self.writer.partition().root;
        for (Partition { shard, .. }, manifest) in imported {
            let directory = Partition { root: root.clone(), shard: *shard }.state_directory();
            fs::create_dir_all(&directory)
                .with_context(|| format!("cannot create {}", directory.display()))?;
            // The name depends on the contents, so that repeating a merge adds no file.
            let id = format!("{:016x}", xxh3_64(&serde_json::to_vec(manifest)?));
            let path = build_manifest_path(&directory, &id);
            self.writer.run_fenced(|staging| manifest.write_to_file(&path, staging))?;
        }
        let names = &mut lock_ignoring_poison(&self.files).other_manifest_names;
        for partition in Partition::list_partitions(root)?.iter().filter(|it| it.shard.is_some()) {
            names.extend(partition.list_manifest_files()?.iter().map(|path| get_file_name(path)));
        }
        Ok(())
    }

    /// Saves `manifest` with the current time and `complete`: under a new name in the partition,
    /// and as `manifest.json` unless the run is a shard.
    pub fn save_manifest(&self, manifest: &Manifest, complete: bool) -> Result<()> {
        let (mut files, partition) = (lock_ignoring_poison(&self.files), self.writer.partition());
        let path = build_manifest_path(&partition.state_directory(), &generate_unique_id());
        let own_files = files.records.iter().map(|file| &file.path).chain([&path]);
        let own_names = own_files.map(|path| get_file_name(path));
        let manifest = Manifest {
            complete,
            updated: format_current_time(),
            tables: files.table_checksums.clone(),
            state_files: own_names.chain(files.other_manifest_names.iter().cloned()).collect(),
            ..manifest.clone()
        };
        self.writer.run_fenced(|staging| {
            sync_directory(&partition.root)?;
            manifest.write_to_file(&path, staging)?;
            sync_directory(&partition.state_directory())
        })?;
        let superseded = std::mem::replace(&mut files.manifests, vec![path]);
        superseded.iter().try_for_each(|path| self.writer.remove_file(path))?;
        match partition.shard {
            Some(_) => Ok(()),
            None => self
                .writer
                .run_fenced(|staging| manifest.write_to_directory(&partition.root, staging)),
        }
    }

    /// Returns whether a run in progress should write its tables. Large tables are written rarely,
    /// since the records already hold their contents.
    pub fn should_write_tables(&self) -> bool {
        self.writer.partition().shard.is_none()
            && Instant::now() >= lock_ignoring_poison(&self.files).next_table_write
    }

    /// Calls `write_tables` with an empty directory, then moves the tables that it wrote to the
    /// dataset. Removes the `equivalences` and `conjectures` tables if they are not among them.
    pub fn replace_tables(&self, write_tables: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let root = &self.writer.partition().root;
        self.writer.run_fenced(|staging| {
            let directory = tempfile::tempdir_in(staging)
                .with_context(|| format!("cannot write in directory {}", staging.display()))?;
            write_tables(directory.path())?;
            let (paths, mut files) =
                (list_directory(directory.path())?, lock_ignoring_poison(&self.files));
            for name in [EquivalenceRow::FILE, ConjectureRow::FILE] {
                if !paths.iter().any(|path| path.ends_with(name)) {
                    self.writer.remove_file(&root.join(name))?;
                    files.table_checksums.remove(name);
                }
            }
            let mut byte_count = 0;
            for path in paths {
                let name = get_file_name(&path);
                let mut move_table = || {
                    let file = File::open(&path)?;
                    byte_count += file.metadata()?.len();
                    let stored_checksum = checksum::read_stored_checksum(&file)?;
                    fs::rename(&path, root.join(&name)).map(|()| stored_checksum)
                };
                let stored_checksum = move_table()
                    .with_context(|| format!("cannot write {}", root.join(&name).display()))?;
                files.table_checksums.extend(stored_checksum.map(|checksum| (name, checksum)));
            }
            let interval = Duration::from_secs_f64(byte_count as f64 / TABLE_WRITE_RATE);
            files.next_table_write = Instant::now() + interval.min(MAX_TABLE_INTERVAL);
            Ok(())
        })
    }
}

fn build_manifest_path(directory: &Path, id: &str) -> PathBuf {
    directory.join(format!("{MANIFEST_PREFIX}-{id}.json"))
}
