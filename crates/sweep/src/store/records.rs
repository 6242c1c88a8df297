//! Reads and writes records files, with the tables as a fallback.
//!
//! A records file is immutable and has a unique name. It is a checksummed container whose body is
//! a sequence of postcard-encoded (game name, result) pairs. Readers merge all files that they find.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::layout::Partition;
use super::writer::{StateWriter, generate_unique_id};
use super::{format_1, format_2};
use crate::WarningCallback;
use crate::plan::Shard;
use nimsweep_core::container::FileFormat;
use nimsweep_dataset::files::{
    format_read_error, get_file_name, list_directory, read_replaceable_files,
};
use nimsweep_dataset::{
    CorruptFileError, CountRow, EncodedResult, GameResult, Manifest, PeriodRow, RECORDS_PREFIX,
    ResultTables, STATE_DIRECTORY, TABLE_COPY_DIRECTORY, TableRow,
};

/// Any layout change to [`GameResult`] or its field types requires a new version and a reader for
/// the previous version.
const RECORDS_FORMAT: FileFormat = FileFormat { name: "records", version: 3 };

/// Receives a game's name, its result, and the source partition (`None` if rebuilt from tables).
pub type RecordVisitor<'a> = dyn FnMut(&str, GameResult, Option<&Partition>) -> Result<()> + 'a;

/// The results to read.
#[derive(Clone, Copy)]
pub struct ResultSelection<'a> {
    /// Returns whether to read the result of the game with a name.
    pub is_selected: &'a dyn Fn(&str) -> bool,
    /// Whether to read the `counts` table, which is by far the largest. Without it, a result that
    /// has no record has no histogram.
    pub reads_counts: bool,
}

impl ResultSelection<'_> {
    /// Every result, in full.
    pub const ALL: Self = Self { is_selected: &|_| true, reads_counts: true };
}

/// A records file that was read.
pub struct RecordsFile {
    /// The file's path.
    pub path: PathBuf,
    /// The shard whose partition contains the file.
    pub shard: Option<Shard>,
    /// Whether the file matches its checksum. The contents of a corrupt file are ignored.
    pub is_intact: bool,
}

/// Writes `records` to a new file in the partition of `writer`, and returns the file's path.
pub fn write_records<'a>(
    writer: &StateWriter,
    mut records: impl Iterator<Item = (&'a str, &'a EncodedResult)>,
) -> Result<PathBuf> {
    let name = format!("{RECORDS_PREFIX}-{}", generate_unique_id());
    let path = writer.partition().state_directory().join(name);
    writer.write_file(&path, |file| {
        Ok(RECORDS_FORMAT.write_container(file, |body| {
            records.try_for_each(|(name, record)| {
                body.write_all(&postcard::to_vec(name).map_err(io::Error::other)?)?;
                body.write_all(record.as_bytes())
            })
        })?)
    })?;
    Ok(path)
}

/// Returns the merged result of each game under `root`, by name.
pub fn read_merged_results(
    root: &Path,
    warn: WarningCallback,
) -> Result<HashMap<Box<str>, EncodedResult>> {
    read_selected_results(root, ResultSelection::ALL, warn)
}

/// Like [`read_merged_results`], for the games of `selection`.
pub fn read_selected_results(
    root: &Path,
    selection: ResultSelection,
    warn: WarningCallback,
) -> Result<HashMap<Box<str>, EncodedResult>> {
    let mut results = HashMap::<Box<str>, _>::new();
    read_records(root, selection, warn, &mut |name, result, _| {
        let mut slot = results.remove(name);
        EncodedResult::merge_into(&mut slot, result)
            .with_context(|| format_contradiction(root, name))?;
        results.extend(slot.map(|merged| (name.into(), merged)));
        Ok(())
    })?;
    Ok(results)
}

/// Returns the context message for a result of game `name` in `root` that contradicts another.
pub fn format_contradiction(root: &Path, name: &str) -> String {
    format!(
        "{} contradicts the other results for {name} (run `nimsweep verify` to find which dataset \
         is wrong)",
        root.display()
    )
}

/// Calls `visit` for every result under `root` whose game is in `selection`, possibly several
/// times per game, and returns the records files. Reports corrupt files to `warn`.
///
/// The tables are skipped if the records cover them and every game is selected. An unselected game
/// may hold the heap lists of its class, which the tables then supply.
pub fn read_records(
    root: &Path,
    selection: ResultSelection,
    warn: WarningCallback,
    visit: &mut RecordVisitor,
) -> Result<Vec<RecordsFile>> {
    let ResultSelection { is_selected, reads_counts } = selection;
    let (mut files, mut has_skipped_game) = (Vec::new(), false);
    for partition in Partition::list_partitions(root)? {
        read_replaceable_files(&partition.state_directory(), RECORDS_PREFIX, |path| {
            let is_intact = read_records_file(path, &partition, warn, &mut |name, result| {
                if is_selected(name) {
                    return visit(name, result, Some(&partition));
                }
                has_skipped_game = true;
                Ok(())
            })?;
            files.push(RecordsFile { path: path.into(), shard: partition.shard, is_intact });
            Ok(())
        })?;
    }
    let mut valid_tables = list_valid_tables(root, files.iter().any(|file| file.is_intact), warn)?;
    valid_tables.retain(|name| reads_counts || name != CountRow::FILE);
    let manifest = super::layout::read_manifest(&root.join(Manifest::FILE), &|_| {})?;
    let are_tables_covered = match &manifest {
        Some(manifest) => !has_skipped_game && are_tables_covered(root, manifest, &files)?,
        None => false,
    };
    if !are_tables_covered {
        ResultTables { directory: root, manifest: manifest.as_ref(), valid_tables }
            .read_results(is_selected, &mut |name, result| visit(name, result, None))?;
    }
    Ok(files)
}

/// Returns whether the tables in `root` were derived from records that are all in `files`.
fn are_tables_covered(root: &Path, manifest: &Manifest, files: &[RecordsFile]) -> Result<bool> {
    let is_present =
        |name: &String| files.iter().any(|file| file.is_intact && file.path.ends_with(name));
    let mut names = manifest.state_files.iter().filter(|name| name.starts_with(RECORDS_PREFIX));
    Ok(manifest.tables.contains_key(PeriodRow::FILE)
        && names.clone().next().is_some()
        && names.all(is_present)
        && manifest.list_stale_tables(root)?.is_empty())
}

/// Returns the names of the intact tables in `root`. A corrupt table causes only a warning, unless
/// it is the last copy of the results.
fn list_valid_tables(root: &Path, has_records: bool, warn: WarningCallback) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let copies = list_directory(&root.join(STATE_DIRECTORY).join(TABLE_COPY_DIRECTORY))?;
    for path in nimsweep_dataset::list_table_files(root)?.into_iter().chain(copies) {
        match nimsweep_dataset::check_parquet(&path) {
            Ok(()) => names.push(get_file_name(&path)),
            // A running sweep removes `equivalences` and superseded copies.
            Err(error) if nimsweep_dataset::files::is_missing_file_error(&error) => {}
            Err(error) if !error.is::<CorruptFileError>() => return Err(error),
            Err(error) if path.ends_with(PeriodRow::FILE) && !has_records => bail!(
                "{error:#}. No other file contains these results: restore the file, or move it out \
                 of the directory"
            ),
            Err(error) => warn(format!("{error:#}")),
        }
    }
    Ok(names)
}

/// Visits the records in the file at `path`. Returns `false` if the file is corrupt.
fn read_records_file(
    path: &Path,
    partition: &Partition,
    warn: WarningCallback,
    visit: &mut dyn FnMut(&str, GameResult) -> Result<()>,
) -> Result<bool> {
    let error_context = || format_read_error(path);
    let bytes = std::fs::read(path).with_context(error_context)?;
    let (version, mut rest) = match RECORDS_FORMAT.parse_container(&bytes) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            warn(format!("{} is damaged: {error}", path.display()));
            return Ok(false);
        }
        parsed => parsed.with_context(error_context)?,
    };
    let was_complete =
        version == 1 && partition.read_manifest(&|_| {})?.is_some_and(|manifest| manifest.complete);
    if version == 2 {
        // Format 2 begins with the start time of its run.
        (_, rest) = postcard::take_from_bytes::<&str>(rest).with_context(error_context)?;
    }
    while !rest.is_empty() {
        let decoded = match version {
            1 => format_1::decode_record(rest, was_complete),
            2 => format_2::decode_record(rest),
            _ => postcard::take_from_bytes(rest).map_err(Into::into),
        };
        let (name, result);
        ((name, result), rest) = decoded.with_context(error_context)?;
        visit(name, result)?;
    }
    Ok(true)
}
