//! Saves the state of a long check outside the dataset, so that it can resume after an interrupt.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_128;

use super::StreamState;
use super::plan::StreamPlan;
use nimsweep_core::container::FileFormat;
use nimsweep_dataset::AtomicFile;

const FORMAT: FileFormat = FileFormat { name: "verify-progress", version: 1 };

/// The file that holds the state of one plan.
pub struct ProgressFile {
    directory: PathBuf,
    pub path: PathBuf,
}

impl ProgressFile {
    /// Names the file by a hash of the program version and of everything that the state depends on,
    /// so that a changed claim or another version never resumes from it.
    pub fn new(directory: &Path, plan: &StreamPlan) -> Self {
        let key = (env!("CARGO_PKG_VERSION"), &plan.claim, plan.batch_len, plan.head_len);
        let hash = xxh3_128(serde_json::json!(key).to_string().as_bytes());
        Self { directory: directory.to_owned(), path: directory.join(format!("{hash:032x}")) }
    }

    /// Returns the saved state, or `None` if the file does not exist.
    pub fn load_state(&self) -> Result<Option<StreamState>> {
        let load = || -> Result<_> {
            let bytes = match fs::read(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                bytes => bytes?,
            };
            Ok(Some(postcard::from_bytes(FORMAT.parse_container(&bytes)?.1)?))
        };
        load().with_context(|| format!("cannot read {}", self.path.display()))
    }

    /// Atomically replaces the saved state with `state`.
    pub fn save_state(&self, state: &StreamState) -> Result<()> {
        fs::create_dir_all(&self.directory)
            .with_context(|| format!("cannot create directory {}", self.directory.display()))?;
        AtomicFile::write_atomically(&self.directory, &self.path, |file| {
            let bytes = postcard::to_vec(state)?;
            Ok(FORMAT.write_container(file, |body| body.write_all(&bytes))?)
        })
    }

    /// Deletes the file if it exists.
    pub fn delete_state(&self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.with_context(|| format!("cannot delete {}", self.path.display())),
        }
    }
}
