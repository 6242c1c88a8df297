//! File system queries that report I/O errors, unlike `Path::exists` and `Path::is_dir`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Returns the context message for an error in reading `path`.
pub fn format_read_error(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Returns whether the cause of `error` is that a file does not exist.
pub fn is_missing_file_error(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref()).any(is_missing)
}

/// Returns whether `path` exists, or an error if that cannot be determined.
pub fn path_exists(path: &Path) -> Result<bool> {
    match fs::metadata(path) {
        Err(error) if is_missing(&error) => Ok(false),
        metadata => metadata.map(|_| true).with_context(|| format_read_error(path)),
    }
}

/// Returns the sorted paths in `directory`, excluding hidden files. Returns an empty list if
/// `directory` does not exist or is not a directory.
pub fn list_directory(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = match directory.read_dir() {
        Err(error) if is_missing(&error) => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
    };
    let entries = entries.with_context(|| format_read_error(directory))?;
    let visible =
        entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

/// Returns the last component of `path`.
pub fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Calls `read` once on each file in `directory` whose name starts with `prefix`.
///
/// A concurrent writer deletes a file only after it has committed a replacement. If a listed file
/// has disappeared, the directory is therefore listed again.
pub fn read_replaceable_files(
    directory: &Path,
    prefix: &str,
    mut read: impl FnMut(&Path) -> Result<()>,
) -> Result<()> {
    let (mut visited, mut may_be_incomplete) = (BTreeSet::new(), true);
    while std::mem::take(&mut may_be_incomplete) {
        for path in list_directory(directory)? {
            if get_file_name(&path).starts_with(prefix) && visited.insert(path.clone()) {
                match read(&path) {
                    Err(error) if is_missing_file_error(&error) => may_be_incomplete = true,
                    result => result?,
                }
            }
        }
    }
    Ok(())
}

/// Removes the file at `path`, if it exists.
pub fn remove_file_if_exists(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if is_missing(&error) => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}
