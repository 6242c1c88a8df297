//! Tables whose rows cannot be derived from the results, and are therefore only ever added to.
//!
//! Copying one directory onto another overwrites the table. A dataset with run state therefore
//! keeps a uniquely named copy in `state/tables/`, and readers take the union of all copies.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::{path_exists, read_replaceable_files, remove_file_if_exists};
use crate::{CorruptFileError, STATE_DIRECTORY, TableRow, check_parquet, sync_directory, table};

/// The subdirectory of `STATE_DIRECTORY` that holds the copies of append-only tables.
pub const TABLE_COPY_DIRECTORY: &str = "tables";

/// A table that is merged by taking the union of its rows.
pub trait AppendOnlyTable: TableRow + Clone + PartialEq {
    /// Returns the key by which the table is sorted. The table has one row for each key.
    fn sort_key(&self) -> impl Ord;

    /// Returns whether this row replaces `other`, which has the same key.
    fn supersedes(&self, _other: &Self) -> bool {
        false
    }

    /// Returns the union of the table in the dataset `directory` and its copies in `state/`.
    fn read_all_rows(directory: &Path) -> Result<Vec<Self>> {
        Ok(merge_rows(read_copies(directory)?.into_iter().flat_map(|(_, rows)| rows)))
    }

    /// Adds `rows` to the table in the dataset `directory`, with any rows that are only in
    /// `state/`. Writes nothing if the files are up to date.
    fn append_rows(directory: &Path, rows: impl IntoIterator<Item = Self>) -> Result<()> {
        let (path, copies) = (directory.join(Self::FILE), read_copies::<Self>(directory)?);
        let merged = merge_rows(copies.iter().flat_map(|(_, rows)| rows.clone()).chain(rows));
        if merged.is_empty() {
            return Ok(());
        }
        let (table, copies): (Vec<_>, Vec<_>) = copies.into_iter().partition(|copy| copy.0 == path);
        let is_current = |files: &[(_, Vec<Self>)]| matches!(files, [file] if file.1 == merged);
        let state_directory = directory.join(STATE_DIRECTORY);
        if !is_current(&copies) && path_exists(&state_directory)? {
            let copy_directory = state_directory.join(TABLE_COPY_DIRECTORY);
            std::fs::create_dir_all(&copy_directory)
                .with_context(|| format!("cannot create {}", copy_directory.display()))?;
            let name = format!("{}{:016x}.parquet", get_copy_prefix::<Self>(), fastrand::u64(..));
            table::write_rows(&copy_directory, &name, merged.iter().cloned())?;
            sync_directory(&copy_directory)?;
            copies.iter().try_for_each(|(path, _)| remove_file_if_exists(path))?;
        }
        if is_current(&table) { Ok(()) } else { Self::write_table(directory, merged) }
    }
}

fn get_copy_prefix<T: TableRow>() -> String {
    T::FILE.replace(".parquet", "-")
}

/// Returns the path and the rows of the table in `directory` and of each of its copies. A corrupt
/// file has no rows, so that it is replaced. It is an error only if no other file is intact.
fn read_copies<T: TableRow>(directory: &Path) -> Result<Vec<(PathBuf, Vec<T>)>> {
    let (mut copies, mut corruption_errors) = (Vec::new(), Vec::new());
    let mut read_copy = |path: &Path| {
        let rows = match check_parquet(path) {
            Err(error) if error.is::<CorruptFileError>() => {
                corruption_errors.push(error);
                Vec::new()
            }
            checked => checked.and_then(|()| table::stream_file(path)?.collect())?,
        };
        copies.push((path.to_owned(), rows));
        Ok(())
    };
    let path = directory.join(T::FILE);
    if path_exists(&path)? {
        read_copy(&path)?;
    }
    let copy_directory = directory.join(STATE_DIRECTORY).join(TABLE_COPY_DIRECTORY);
    read_replaceable_files(&copy_directory, &get_copy_prefix::<T>(), read_copy)?;
    let has_intact_copy = corruption_errors.len() < copies.len();
    corruption_errors.pop().filter(|_| !has_intact_copy).map_or(Ok(copies), Err)
}

fn merge_rows<T: AppendOnlyTable>(rows: impl Iterator<Item = T>) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    rows.dedup_by(|row, kept| {
        let is_duplicate = row.sort_key() == kept.sort_key();
        if is_duplicate && row.supersedes(kept) {
            std::mem::swap(row, kept);
        }
        is_duplicate
    });
    rows
}
