//! Fenced write access to an output directory.
//!
//! A process can be suspended between checking its lease and renaming a file. Every write and
//! removal is therefore a rename from or to a staging directory that belongs to one run. The next
//! lease holder deletes that directory, after which all of those renames fail.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::layout::Partition;
use super::lease::WriteLease;
use nimsweep_dataset::files::{format_read_error, get_file_name};
use nimsweep_dataset::{AtomicFile, QUARANTINE_DIRECTORY, STATE_DIRECTORY, TEMP_FILE_PREFIX};

/// Writes and removes files for the holder of a lease.
pub struct StateWriter<'a> {
    lease: &'a WriteLease,
    staging: TempDir,
}

/// Returns a random file name suffix, which makes a name unique across runs and directories.
pub fn generate_unique_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl<'a> StateWriter<'a> {
    /// Creates the staging directory of the run that holds `lease`.
    pub fn new(lease: &'a WriteLease) -> Result<Self> {
        let directory = lease.partition.state_directory();
        let staging = (tempfile::Builder::new().prefix(TEMP_FILE_PREFIX).tempdir_in(&directory))
            .with_context(|| format!("cannot write in directory {}", directory.display()))?;
        // A run that took the lease before this point has not seen the staging directory.
        lease.ensure_valid()?;
        Ok(Self { lease, staging })
    }

    /// Returns the partition that the lease covers.
    pub fn partition(&self) -> &Partition {
        &self.lease.partition
    }

    /// Returns the directory in which files must be prepared.
    pub fn staging_directory(&self) -> &Path {
        self.staging.path()
    }

    /// Calls `write` with the staging directory. If the lease is lost before or during the call,
    /// returns that error instead of its consequence.
    pub fn run_fenced<T>(&self, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        self.lease.ensure_valid()?;
        write(self.staging.path()).or_else(|error| self.lease.ensure_valid().and(Err(error)))
    }

    /// Atomically creates or replaces the file at `path` with the output of `write_contents`.
    pub fn write_file(
        &self,
        path: &Path,
        write_contents: impl FnOnce(&mut AtomicFile) -> Result<()>,
    ) -> Result<()> {
        self.run_fenced(|staging| AtomicFile::write_atomically(staging, path, write_contents))
    }

    /// Atomically copies the file `source` to `destination`.
    pub fn copy_file(&self, source: &Path, destination: &Path) -> Result<()> {
        let file = File::open(source).with_context(|| format_read_error(source))?;
        let mut reader = io::BufReader::with_capacity(1 << 20, file);
        self.write_file(destination, |file| Ok(io::copy(&mut reader, file).map(drop)?))
    }

    /// Removes the file at `path`, if it exists.
    pub fn remove_file(&self, path: &Path) -> Result<()> {
        self.run_fenced(|staging| {
            let staged_path = staging.join(generate_unique_id());
            let removal = match fs::rename(path, &staged_path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    fs::metadata(staging).map(drop)
                }
                renamed => renamed.and_then(|()| fs::remove_file(staged_path)),
            };
            removal.with_context(|| format!("cannot remove {}", path.display()))
        })
    }

    /// Moves the corrupt file at `path` to `state/set-aside/`, and returns its new path.
    pub fn quarantine_file(&self, path: &Path) -> Result<PathBuf> {
        let directory = self.partition().root.join(STATE_DIRECTORY).join(QUARANTINE_DIRECTORY);
        let new_path = directory.join(format!("{}.{}", get_file_name(path), generate_unique_id()));
        self.run_fenced(|_| {
            (fs::create_dir_all(&directory).and_then(|()| fs::rename(path, &new_path)))
                .with_context(|| {
                    format!("cannot move {} to {}", path.display(), directory.display())
                })
        })?;
        Ok(new_path)
    }
}
