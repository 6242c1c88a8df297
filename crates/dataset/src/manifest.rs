//! `manifest.json`: the config, program and machine that produced a dataset, and the run's status.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::checksum::{self, ChecksumStatus};
use super::files::{format_read_error, get_file_name, path_exists};
use super::{
    AtomicFile, CorruptFileError, FORMAT_VERSION, MANIFEST_PREFIX, RECORDS_PREFIX, TABLE_FILES,
    integrity,
};
use nimsweep_core::period::Thresholds;

/// The contents of `manifest.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The dataset's format version. See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// Always `nimsweep`.
    pub program: String,
    /// The version of nimsweep that wrote the manifest.
    pub program_version: String,
    /// Whether the last run terminated normally, by completing its work or reaching a limit.
    pub complete: bool,
    /// The start time of the last run, in RFC 3339 format.
    pub started: String,
    /// The time of the last save, in RFC 3339 format.
    pub updated: String,
    /// Seconds counted against the time limit, including interrupted runs that the last run resumed.
    #[serde(default)]
    pub seconds_used: f64,
    /// The number of distinct games in the config.
    pub games: u64,
    /// A hash of every config setting that affects the rows.
    pub fingerprint: String,
    /// The effective config of the last run.
    pub config: ManifestSettings,
    /// The machine that performed the last run.
    pub machine: MachineInfo,
    /// The checksum of each table that the last save derived from the results, by file name.
    #[serde(default)]
    pub tables: BTreeMap<String, String>,
    /// The names of the records files and manifests in `state/` that those tables include.
    #[serde(default)]
    pub state_files: BTreeSet<String>,
}

/// The config's text, and its effective settings after command-line overrides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ManifestSettings {
    /// The TOML source of the config.
    pub text: String,
    /// The last heap to compute, if the config sets one.
    pub heaps: Option<u64>,
    /// The last heap to store in `values/`, or `None` if every value is stored.
    pub store_heaps: Option<u64>,
    /// The time limit of the sweep, in seconds.
    pub time_limit_seconds: Option<f64>,
    /// The memory limit, in bytes.
    pub memory_limit_bytes: u64,
    /// The thresholds for the status `observed`.
    pub observed: Thresholds,
    /// The maximum order of a misère quotient, or `None` for the default.
    #[serde(default)]
    pub quotient_bound: Option<u32>,
    /// The config's families.
    pub families: Vec<FamilyEntry>,
    /// The config's comparisons.
    pub compares: Vec<CompareEntry>,
    /// The selection that the last run was restricted to, if any.
    #[serde(default)]
    pub only: Option<GameSelection>,
}

impl ManifestSettings {
    /// Returns the time limit of the entire sweep.
    pub fn time_limit(&self) -> Option<Duration> {
        self.time_limit_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
    }

    /// Returns the time limit of the last run, in seconds: that of `only`, if it is set.
    pub fn find_last_run_time_limit(&self) -> Option<f64> {
        self.only.as_ref().map_or(self.time_limit_seconds, |only| only.time_limit_seconds)
    }
}

/// The games selected by `--only` and `--only-family`, and the limits that apply only to them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GameSelection {
    /// The canonical strings of the selected games.
    pub games: Vec<String>,
    /// The names of the selected families.
    pub families: Vec<String>,
    /// The last heap to compute for the selected games.
    pub heaps: Option<u64>,
    /// The time limit for the selected games, in seconds.
    pub time_limit_seconds: Option<f64>,
}

/// The manifest's description of one family.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FamilyEntry {
    /// The family's name.
    pub name: String,
    /// The reference's canonical string, if all members share one. `periods` lists it per member.
    pub reference: Option<String>,
    /// The names of the family's parameters, which are columns of `periods`.
    #[serde(default)]
    pub params: Vec<String>,
    /// The family's last heap, which overrides the top-level `heaps`.
    #[serde(default)]
    pub heaps: Option<u64>,
    /// Whether the config sets `paused` for the family.
    #[serde(default)]
    pub paused: bool,
}

/// The manifest's description of one comparison between two families.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompareEntry {
    /// The comparison's name.
    pub name: String,
    /// The name of the base family.
    pub base: String,
    /// The name of the family that is compared with `base`.
    pub other: String,
}

/// The platform on which a run executed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MachineInfo {
    /// The operating system.
    pub os: String,
    /// The CPU architecture.
    pub arch: String,
    /// The CPU model.
    pub cpu: String,
    /// The instruction set that the engines used.
    pub simd: String,
    /// The number of worker threads.
    pub threads: usize,
}

/// A file's format version is newer than [`FORMAT_VERSION`]. The file must not be modified.
#[derive(Debug, thiserror::Error)]
#[error("unsupported format version {0} (the maximum is {FORMAT_VERSION}); use a newer nimsweep")]
pub struct UnsupportedVersionError(pub u32);

impl Manifest {
    /// The manifest's file name within a dataset.
    pub const FILE: &str = "manifest.json";

    /// Reads the manifest in `directory`. Fails if it is corrupt or has a newer format version.
    pub fn read_from_directory(directory: &Path) -> Result<Self> {
        Self::read_from_file(&directory.join(Self::FILE))
    }

    /// Reads the manifest at `path`. Fails with [`CorruptFileError`] if it is corrupt, and with
    /// [`UnsupportedVersionError`] if it has a newer format version.
    pub fn read_from_file(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct VersionHeader {
            format_version: u32,
        }
        let read_file = || -> std::io::Result<_> {
            let (mut file, mut text) = (File::open(path)?, Vec::new());
            file.read_to_end(&mut text)?;
            Ok((text, checksum::verify_checksum(&file)?))
        };
        let (text, status) = read_file().with_context(|| format_read_error(path))?;
        let invalid_json_error = || CorruptFileError::new(path, ": invalid JSON");
        let VersionHeader { format_version } =
            serde_json::from_slice(&text).with_context(invalid_json_error)?;
        if format_version > FORMAT_VERSION {
            return Err(UnsupportedVersionError(format_version)).context(format_read_error(path));
        }
        ensure!(
            status == ChecksumStatus::Valid
                || status == ChecksumStatus::Absent && format_version == 1,
            CorruptFileError::new(path, " or was edited: checksum mismatch")
        );
        serde_json::from_slice(&text).with_context(invalid_json_error)
    }

    /// Returns the tables in `directory` that are from another save than this manifest.
    pub fn list_stale_tables(&self, directory: &Path) -> Result<Vec<&'static str>> {
        let mut stale_tables = Vec::new();
        for &name in TABLE_FILES {
            let path = directory.join(name);
            if let Some(expected) = self.tables.get(name)
                && path_exists(&path)?
            {
                let actual =
                    File::open(&path).and_then(|file| checksum::read_stored_checksum(&file));
                if actual.with_context(|| format_read_error(&path))?.as_ref() != Some(expected) {
                    stale_tables.push(name);
                }
            }
        }
        Ok(stale_tables)
    }

    /// Returns whether `state/` in `directory` has files of a run that the tables do not include,
    /// as it does after a shard has run or another directory was copied onto `directory`.
    pub fn has_unmerged_state(&self, directory: &Path) -> Result<bool> {
        // Formats 1 and 2 have no suffix in these names, and do not list them in the manifest.
        let is_run_file = |name: &str| {
            name.split_once('-')
                .is_some_and(|(prefix, _)| [RECORDS_PREFIX, MANIFEST_PREFIX].contains(&prefix))
        };
        let mut names =
            integrity::list_state_files(directory)?.into_iter().map(|path| get_file_name(&path));
        Ok(names.any(|name| is_run_file(&name) && !self.state_files.contains(&name)))
    }

    /// Atomically writes the manifest to `directory`, using a temporary file in `temp_directory`.
    pub fn write_to_directory(&self, directory: &Path, temp_directory: &Path) -> Result<()> {
        self.write_to_file(&directory.join(Self::FILE), temp_directory)
    }

    /// Atomically writes the manifest to `path`, using a temporary file in `temp_directory`.
    pub fn write_to_file(&self, path: &Path, temp_directory: &Path) -> Result<()> {
        #[derive(Serialize)]
        struct ChecksummedManifest<'a> {
            #[serde(flatten)]
            manifest: &'a Manifest,
            checksum: &'a str,
        }
        let checksummed = ChecksummedManifest { manifest: self, checksum: checksum::PLACEHOLDER };
        let text = serde_json::to_string_pretty(&checksummed)? + "\n";
        AtomicFile::write_atomically(temp_directory, path, |file| {
            file.write_all(text.as_bytes())?;
            Ok(file.write_checksum()?)
        })
    }
}
