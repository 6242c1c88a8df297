//! The names of checkpoint and segment files, and read-only access to them.
//!
//! A checkpoint is immutable and is named `KEY-DEPTH-ID`. `KEY` is a hash of its class, since a rule
//! string may be too long for a file name. `DEPTH` orders a class's checkpoints without opening
//! them. Format 2 names a checkpoint `KEY`, and format 1 uses the hash of one member's rule.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_128;

use super::layout::Partition;
use crate::plan::format_class_name;
use crate::record::get_current_time_ms;
use nimsweep_core::engine::Isa;
use nimsweep_core::game::Game;
use nimsweep_core::rule::Rule;
use nimsweep_core::{LoadOptions, SegmentId, SegmentReader, SegmentStore};
use nimsweep_dataset::files::{format_read_error, get_file_name, list_directory};
use nimsweep_dataset::{AtomicFile, SEGMENT_DIRECTORY, STATE_DIRECTORY, sync_directory};

/// Returns the key of the checkpoints with `name`.
pub fn compute_key(name: &str) -> String {
    format!("{:032x}", xxh3_128(name.as_bytes()))
}

/// Returns the key of the checkpoints of the class of `rule`.
pub fn compute_class_key(rule: &Rule) -> String {
    compute_key(&format!("class {}", format_class_name(rule)))
}

/// Returns a new file name for a checkpoint of `depth`. Of equal depths, the later name sorts last.
pub fn generate_file_name(key: &str, depth: u64) -> String {
    format!("{key}-{depth:016x}-{:012x}{:08x}", get_current_time_ms(), fastrand::u32(..))
}

/// Returns the last heap of `game` in the numbering of its standard form, or `u64::MAX` if proved.
pub fn compute_depth(game: &Game) -> u64 {
    let shift = Game::find_equivalence_class(game.rule()).map_or(0, |(_, shift)| shift);
    if game.proof().is_some() { u64::MAX } else { game.progress().heap.saturating_sub(shift) }
}

/// One checkpoint file. The order is by depth.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckpointFile {
    /// The depth, or `None` if the name of an earlier format does not state it.
    pub depth: Option<u64>,
    /// The file's path.
    pub path: PathBuf,
}

impl CheckpointFile {
    /// Returns the segments of the class `key` in the dataset that contains this file.
    pub fn open_segments(&self, key: &str) -> SegmentFiles {
        let root = self.path.ancestors().nth(3).expect("a checkpoint is in state/checkpoints/");
        SegmentFiles::new(root, key, None)
    }

    /// Loads the game of `rule`. Fails with `InvalidData` if the file or a segment is corrupt.
    pub fn load_game(&self, rule: &Rule, isa: Isa, options: LoadOptions) -> io::Result<Game> {
        let segments = (options.segments)
            .unwrap_or_else(|| Arc::new(self.open_segments(&compute_class_key(rule))));
        let options = LoadOptions { segments: Some(segments), ..options };
        Game::load_with_options(rule.clone(), isa, &mut File::open(&self.path)?, options)
    }

    /// Returns the segments that the checkpoint needs.
    pub fn list_segments(&self) -> Result<Vec<SegmentId>> {
        let segments = File::open(&self.path).and_then(|mut file| Game::list_segments(&mut file));
        segments.with_context(|| format_read_error(&self.path))
    }
}

/// Sorts `files`, which are checkpoints of the class of `rule`, by descending depth. A file whose
/// name has no depth is loaded with `options` to find it, unless it is the only one.
pub fn sort_by_depth(
    files: &mut [CheckpointFile],
    rule: &Rule,
    isa: Isa,
    options: &dyn Fn() -> LoadOptions,
) -> Result<()> {
    let has_several = files.len() > 1;
    for file in files.iter_mut().filter(|file| has_several && file.depth.is_none()) {
        file.depth = match file.load_game(rule, isa, options()) {
            // The file sorts last. Loading it as the best checkpoint would report the error.
            Err(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::NotFound) => {
                None
            }
            game => Some(compute_depth(&game.with_context(|| format_read_error(&file.path))?)),
        };
    }
    files.sort_by(|a, b| b.cmp(a));
    Ok(())
}

/// The checkpoint files of one dataset, by key.
pub struct CheckpointFiles(pub(super) HashMap<String, Vec<CheckpointFile>>);

impl CheckpointFiles {
    /// Lists the checkpoints of the dataset in `root`.
    pub fn from_directory(root: &Path) -> Result<Self> {
        let mut files = HashMap::<_, Vec<_>>::new();
        for path in list_directory(&Partition::unsharded(root).checkpoint_directory())? {
            let name = get_file_name(&path);
            let mut fields = name.split('-');
            let key = fields.next().unwrap_or_default().to_owned();
            let depth = fields.next().and_then(|depth| u64::from_str_radix(depth, 16).ok());
            files.entry(key).or_default().push(CheckpointFile { depth, path });
        }
        Ok(Self(files))
    }

    /// Returns whether the class of `rule` has a checkpoint.
    pub fn has_checkpoint(&self, rule: &Rule) -> bool {
        !self.find_files(&[compute_class_key(rule), compute_key(&rule.to_string())]).is_empty()
    }

    /// Returns the files that have one of `keys`.
    pub fn find_files(&self, keys: &[String]) -> Vec<CheckpointFile> {
        keys.iter().filter_map(|key| self.0.get(key)).flatten().cloned().collect()
    }
}

/// The segment files of one class, named `KEY-ID` in `state/segments/`.
pub struct SegmentFiles {
    directory: PathBuf,
    prefix: String,
    /// The directory in which new segments are prepared, or `None` for read-only access.
    staging_directory: Option<PathBuf>,
}

impl SegmentFiles {
    /// Returns the segments of the class `key` in the dataset `root`.
    pub fn new(root: &Path, key: &str, staging_directory: Option<&Path>) -> Self {
        Self {
            directory: root.join(STATE_DIRECTORY).join(SEGMENT_DIRECTORY),
            prefix: format!("{key}-"),
            staging_directory: staging_directory.map(Into::into),
        }
    }

    /// Returns the path of segment `id`.
    pub fn build_path(&self, id: SegmentId) -> PathBuf {
        self.directory.join(format!("{}{:032x}", self.prefix, id.0))
    }

    /// Creates the directory of the segment files, if it is missing.
    pub fn create_directory(&self) -> Result<()> {
        fs::create_dir_all(&self.directory)
            .with_context(|| format!("cannot create {}", self.directory.display()))
    }

    /// Returns the class's segment files that are not in `used`.
    pub fn list_unused_files(&self, used: &[SegmentId]) -> Result<Vec<PathBuf>> {
        let used: Vec<_> = used.iter().map(|&id| self.build_path(id)).collect();
        let mut paths = list_directory(&self.directory)?;
        paths.retain(|path| get_file_name(path).starts_with(&self.prefix) && !used.contains(path));
        Ok(paths)
    }
}

impl SegmentStore for SegmentFiles {
    fn create_segment(
        &self,
        write_bytes: &mut dyn FnMut(&mut dyn Write) -> io::Result<SegmentId>,
    ) -> io::Result<SegmentId> {
        let mut create = || -> Result<_> {
            let staging = self.staging_directory.as_ref().context("the dataset is read-only")?;
            let mut file = AtomicFile::new(staging)?;
            let id = write_bytes(&mut file)?;
            self.create_directory()?;
            file.commit(&self.build_path(id))?;
            sync_directory(&self.directory).map(|()| id)
        };
        // Keep the error's kind, by which a full disk is recognized.
        create().map_err(|error| {
            let kind = error.downcast_ref().map_or(ErrorKind::Other, io::Error::kind);
            io::Error::new(kind, format!("{error:#}"))
        })
    }

    fn open_segment(&self, id: SegmentId) -> io::Result<Box<dyn SegmentReader>> {
        Ok(Box::new(File::open(self.build_path(id))?))
    }
}
