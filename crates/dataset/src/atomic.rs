//! Atomic file writes: write to a hidden temporary file, sync it, then rename it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::checksum;

/// The start of the name of every uncommitted file or directory.
pub const TEMP_FILE_PREFIX: &str = ".draft-";

/// A temporary file that is renamed on commit and deleted on drop. Its name never matches
/// `*.parquet`.
pub struct AtomicFile(NamedTempFile);

impl AtomicFile {
    /// Creates a temporary file in `directory`, which must be on the destination's file system.
    pub fn new(directory: &Path) -> Result<Self> {
        // `tempfile` defaults to owner-only permissions, but dataset files follow the user's umask.
        let create = |path: &Path| File::create_new(path);
        let file = tempfile::Builder::new().prefix(TEMP_FILE_PREFIX).make_in(directory, create);
        Ok(Self(
            file.with_context(|| format!("cannot write in directory {}", directory.display()))?,
        ))
    }

    /// Duplicates the file handle, for writers that require an owned `File`.
    pub(super) fn clone_handle(&self) -> io::Result<File> {
        self.0.as_file().try_clone()
    }

    /// Replaces the checksum placeholder in the file with the checksum of its contents.
    pub(super) fn write_checksum(&self) -> io::Result<()> {
        checksum::write_checksum(self.0.as_file())
    }

    /// Syncs the file and renames it to `path`, replacing any existing file.
    pub fn commit(self, path: &Path) -> Result<()> {
        // Without the sync, a power failure could persist the rename but not the contents.
        ignore_unsupported_sync(self.0.as_file().sync_data())
            .and_then(|()| self.0.persist(path).map(drop).map_err(|failure| failure.error))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Calls `write_contents` on a temporary file in `directory`, then commits it to `path`.
    pub fn write_atomically(
        directory: &Path,
        path: &Path,
        write_contents: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut file = Self::new(directory)?;
        write_contents(&mut file).with_context(|| format!("cannot write {}", path.display()))?;
        file.commit(path)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns whether `name` belongs to an uncommitted [`AtomicFile`], as left by a killed run.
pub fn is_temp_file(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(TEMP_FILE_PREFIX.as_bytes())
}

/// Syncs `directory`, so that renames into it survive a power failure.
pub fn sync_directory(directory: &Path) -> Result<()> {
    if cfg!(unix) {
        let sync_result = File::open(directory).and_then(|directory| directory.sync_all());
        ignore_unsupported_sync(sync_result)
            .with_context(|| format!("cannot sync {}", directory.display()))?;
    }
    Ok(())
}

/// Ignores errors from network file systems that do not support syncing, especially of directories.
fn ignore_unsupported_sync(sync_result: io::Result<()>) -> io::Result<()> {
    sync_result.or_else(|error| match error.kind() {
        ErrorKind::Unsupported | ErrorKind::InvalidInput | ErrorKind::PermissionDenied => Ok(()),
        _ => Err(error),
    })
}
