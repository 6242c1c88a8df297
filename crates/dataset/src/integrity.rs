//! Integrity checks that detect corrupt dataset files.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::checksum::{self, ChecksumStatus};
use super::files::{
    format_read_error, get_file_name, is_missing_file_error, list_directory, path_exists,
};
use super::parquet_writer::VERSION_KEY;
use super::{
    CHECKPOINT_DIRECTORY, FORMAT_VERSION, MANIFEST_PREFIX, Manifest, PeriodRow, RECORDS_PREFIX,
    SEGMENT_DIRECTORY, STATE_DIRECTORY, TableRow, table, values,
};
use nimsweep_core::container;

/// A file was read without an I/O error, but its contents are not what nimsweep wrote.
#[derive(Debug, thiserror::Error)]
#[error("{} is corrupt{reason}", path.display())]
pub struct CorruptFileError {
    /// The path of the file.
    pub path: PathBuf,
    /// The rest of the message, which states how the corruption was detected.
    reason: &'static str,
}

impl CorruptFileError {
    pub(crate) fn new(path: &Path, reason: &'static str) -> Self {
        Self { path: path.into(), reason }
    }
}

/// Verifies the checksum of the Parquet file at `path`. Fails with [`CorruptFileError`] if it does
/// not match.
pub fn check_parquet(path: &Path) -> Result<()> {
    let status = File::open(path).and_then(|file| checksum::verify_checksum(&file));
    let reason = match status.with_context(|| format_read_error(path))? {
        ChecksumStatus::Valid => return Ok(()),
        ChecksumStatus::Absent if read_format(path)? == Some(1) => return Ok(()),
        ChecksumStatus::Absent => " or was written by another program: checksum not found",
        ChecksumStatus::Mismatch => ": checksum mismatch",
    };
    Err(CorruptFileError::new(path, reason).into())
}

/// Like [`check_parquet`], for a checkpoint or records file.
pub fn check_container(path: &Path) -> Result<()> {
    let is_intact = File::open(path).and_then(|mut file| container::is_intact(&mut file));
    ensure!(
        is_intact.with_context(|| format_read_error(path))?,
        CorruptFileError::new(path, ": checksum mismatch")
    );
    Ok(())
}

/// Like [`check_parquet`], for a checkpoint segment, whose name ends with the hash of its contents.
fn check_segment(path: &Path) -> Result<()> {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    (File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher)))
        .with_context(|| format_read_error(path))?;
    ensure!(
        get_file_name(path).ends_with(&format!("{:032x}", hasher.digest128())),
        CorruptFileError::new(path, ": checksum mismatch")
    );
    Ok(())
}

/// Returns the format version of the Parquet file at `path`, or `None` if its footer is malformed
/// or another program wrote it. Such a program may preserve the version key, but not `created_by`.
fn read_format(path: &Path) -> Result<Option<u32>> {
    let reader = match table::open_reader(path) {
        Ok(reader) => reader,
        Err(error) => {
            let mut io_errors = error.chain().filter_map(|it| it.downcast_ref::<std::io::Error>());
            let is_os_error = io_errors.any(|cause| cause.raw_os_error().is_some());
            return if is_os_error {
                Err(error.context(format_read_error(path)))
            } else {
                Ok(None)
            };
        }
    };
    let writer = reader.metadata().file_metadata().created_by();
    let version = table::find_footer_entry(reader.metadata(), VERSION_KEY)
        .filter(|_| writer.is_some_and(|writer| writer.starts_with("parquet-rs")));
    Ok(version.and_then(|version| version.parse().ok()))
}

/// Returns the format version of the `periods` table in `directory`. A missing or corrupt table has
/// no rows to upgrade, and counts as current.
pub(crate) fn read_table_format(directory: &Path) -> Result<u32> {
    let path = directory.join(PeriodRow::FILE);
    Ok(if path_exists(&path)? { read_format(&path)? } else { None }.unwrap_or(FORMAT_VERSION))
}

/// Verifies every file of the dataset in `directory`, and returns one message per corrupt file.
/// Fails if a file cannot be read.
pub fn check_files(directory: &Path) -> Result<Vec<String>> {
    let mut files = list_table_files(directory)?;
    files.extend(values::list_files(directory)?);
    files.push(directory.join(Manifest::FILE));
    files.extend(list_state_files(directory)?);
    let check_file = |path: &PathBuf| match get_file_name(path) {
        name if name.starts_with(MANIFEST_PREFIX) && name.ends_with(".json") => {
            Manifest::read_from_file(path).map(drop)
        }
        name if name.ends_with(".parquet") => check_parquet(path),
        _ if path.parent().is_some_and(|it| it.ends_with(CHECKPOINT_DIRECTORY)) => {
            check_container(path)
        }
        _ if path.parent().is_some_and(|it| it.ends_with(SEGMENT_DIRECTORY)) => check_segment(path),
        name if name.starts_with(RECORDS_PREFIX) => check_container(path),
        _ => Ok(()),
    };
    // A shard has no top-level manifest, and a running sweep deletes superseded files.
    let errors = files.par_iter().filter_map(|path| check_file(path).err());
    let to_message = |error: anyhow::Error| {
        if error.is::<CorruptFileError>() { Ok(format!("{error:#}")) } else { Err(error) }
    };
    errors.filter(|error| !is_missing_file_error(error)).map(to_message).collect()
}

/// Returns the files in the subdirectories of `state/`, except for the quarantined files.
pub(crate) fn list_state_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for subdirectory in list_directory(&directory.join(STATE_DIRECTORY))? {
        if !subdirectory.ends_with(super::QUARANTINE_DIRECTORY) {
            files.extend(list_directory(&subdirectory)?);
        }
    }
    Ok(files)
}

/// Returns the paths of the tables that exist in `directory`, excluding `values/`.
pub fn list_table_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = list_directory(directory)?;
    paths.retain(|path| super::TABLE_FILES.contains(&get_file_name(path).as_str()));
    Ok(paths)
}
