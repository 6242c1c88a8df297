//! Loads and saves checkpoints, which hold the state needed to resume an expensive class.
//!
//! A save writes a new file, and then removes the files that the game was loaded in preference to.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::checkpoint_files::{
    CheckpointFile, CheckpointFiles, SegmentFiles, compute_class_key, compute_depth, compute_key,
    generate_file_name, sort_by_depth,
};
use super::writer::StateWriter;
use crate::plan::SweepPlan;
use crate::{WarningCallback, lock_ignoring_poison, record};
use nimsweep_core::engine::Isa;
use nimsweep_core::game::Game;
use nimsweep_core::rule::Rule;
use nimsweep_core::{LoadOptions, SegmentStore, TempFileFactory};
use nimsweep_dataset::files::{format_read_error, path_exists};
use nimsweep_dataset::values::ValueIndex;
use nimsweep_dataset::{CorruptFileError, GameResult, sync_directory};

/// Peak memory per stored value while a game is restored from its values.
pub const BYTES_PER_VALUE: u64 = 8;

/// An in-memory game, with the identity of its checkpoints and its save timings.
pub struct LoadedGame {
    /// The game state.
    pub game: Game,
    /// The compute time since the last checkpoint.
    pub unsaved_time: Duration,
    /// The duration of the last checkpoint save or load.
    pub checkpoint_io_time: Duration,
    key: String,
    /// The files that the next save supersedes.
    superseded: Vec<CheckpointFile>,
    /// `None` for a reference. Several shards may load it, so none could remove its segments.
    segments: Option<Arc<SegmentFiles>>,
}

/// Loads, saves and verifies the checkpoints of a sweep.
pub struct CheckpointStore<'a> {
    plan: &'a SweepPlan<'a>,
    writer: &'a StateWriter<'a>,
    /// The instruction set for loaded games.
    pub isa: Isa,
    warn: WarningCallback<'a>,
    files: Mutex<CheckpointFiles>,
    value_index: OnceLock<Result<ValueIndex>>,
}

impl<'a> CheckpointStore<'a> {
    /// Lists the checkpoints in the output directory of `writer`.
    ///
    /// An unsharded run also verifies every file and quarantines the corrupt ones. Shards leave
    /// that to the merge, and detect corruption only in the checkpoints that they load.
    pub fn open(
        plan: &'a SweepPlan,
        writer: &'a StateWriter,
        isa: Isa,
        warn: WarningCallback<'a>,
    ) -> Result<Self> {
        let files = Mutex::new(CheckpointFiles::from_directory(&writer.partition().root)?);
        let store = Self { plan, writer, isa, warn, files, value_index: OnceLock::new() };
        if writer.partition().shard.is_none() {
            store.verify_and_prune_files()?;
        }
        Ok(store)
    }

    /// Quarantines corrupt files, and removes the shallower checkpoints that copying has added.
    fn verify_and_prune_files(&self) -> Result<()> {
        for (key, files) in &mut lock_ignoring_poison(&self.files).0 {
            files.sort();
            let mut is_superseded = false;
            for file in std::mem::take(files).into_iter().rev() {
                if is_superseded && file.depth.is_some() {
                    self.writer.remove_file(&file.path)?;
                    continue;
                }
                match nimsweep_dataset::check_container(&file.path) {
                    Err(error) if error.is::<CorruptFileError>() => {
                        let has_key = |&game: &usize| {
                            compute_class_key(&self.plan.config.games.parse_rule(game)) == *key
                        };
                        let game = (0..self.plan.game_count()).find(has_key);
                        let name =
                            game.map_or("the affected game", |game| self.plan.get_game_name(game));
                        self.quarantine_checkpoint(&file.path, name, "checksum mismatch")?;
                    }
                    checked => {
                        checked?;
                        // Only loading a checkpoint verifies its segments.
                        is_superseded = file.depth.is_some() && file.list_segments()?.is_empty();
                        files.push(file);
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the index of the stored values, which is built on the first call and then cached.
    pub fn value_index(&self) -> Result<&ValueIndex> {
        let index =
            self.value_index.get_or_init(|| ValueIndex::open(&self.plan.config.output_directory));
        index.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Returns the key of the class of `game`, followed by the format 1 key of each member.
    fn list_keys(&self, game: usize, rule: &Rule) -> Vec<String> {
        let members = self.plan.classes.get_members(game);
        let member_keys =
            members.iter().map(|member| compute_key(self.plan.get_game_name(member.game)));
        std::iter::once(compute_class_key(rule)).chain(member_keys).collect()
    }

    /// Loads `game` from its class's deepest checkpoint. Falls back to as many stored values as fit
    /// in `memory_limit`, and then to a new game at heap 0.
    pub fn load_game(
        &self,
        game: usize,
        record_of: &dyn Fn(usize) -> Option<GameResult>,
        memory_limit: usize,
    ) -> Result<LoadedGame> {
        let (rule, start_time) = (self.plan.config.games.parse_rule(game), Instant::now());
        let mut keys = self.list_keys(game, &rule);
        let (root, staging) = (&self.writer.partition().root, self.writer.staging_directory());
        let segments = Arc::new(SegmentFiles::new(root, &keys[0], Some(staging)));
        let options = || LoadOptions {
            segments: Some(segments.clone()),
            memory_limit: Some(memory_limit),
            ..self.build_load_options()
        };
        let (loaded, superseded) = self.load_deepest(&keys, &rule, &options)?;
        let is_restorable = |record: &GameResult| !record::is_cheap(record) && !rule.is_misere();
        let loaded = match (loaded, record_of(game).filter(is_restorable)) {
            (Some(loaded), _) => loaded,
            (None, Some(record)) => {
                self.restore_from_values(self.plan.get_game_name(game), rule, record, memory_limit)?
            }
            (None, None) => Game::new(rule, self.isa),
        };
        Ok(LoadedGame {
            checkpoint_io_time: start_time.elapsed(),
            segments: Some(segments),
            ..self.wrap_game(loaded, keys.swap_remove(0), superseded)
        })
    }

    /// Loads reference `index` of the config. A reference has a separate checkpoint, since the same
    /// rule may also be a game of the sweep at a different depth.
    pub fn load_reference(&self, index: usize) -> Result<LoadedGame> {
        let references = &self.plan.config.references;
        let key = compute_key(&format!("reference {}", references.get_canonical_text(index)));
        let rule = references.parse_rule(index);
        let (game, superseded) =
            self.load_deepest(std::slice::from_ref(&key), &rule, &|| self.build_load_options())?;
        Ok(self.wrap_game(game.unwrap_or_else(|| Game::new(rule, self.isa)), key, superseded))
    }

    /// Loads the deepest intact checkpoint that has one of `keys`. Also returns that file and the
    /// shallower ones.
    fn load_deepest(
        &self,
        keys: &[String],
        rule: &Rule,
        options: &dyn Fn() -> LoadOptions,
    ) -> Result<(Option<Game>, Vec<CheckpointFile>)> {
        let mut files = lock_ignoring_poison(&self.files).find_files(keys);
        sort_by_depth(&mut files, rule, self.isa, options)?;
        while let Some(file) = files.first() {
            match file.load_game(rule, self.isa, options()) {
                // Another shard has replaced a reference's checkpoint, or the file was quarantined.
                Err(error) if error.kind() == ErrorKind::NotFound && !path_exists(&file.path)? => {}
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    self.quarantine_checkpoint(
                        &file.path,
                        &rule.to_short_string(),
                        &error.to_string(),
                    )?;
                }
                game => {
                    return Ok((Some(game.with_context(|| format_read_error(&file.path))?), files));
                }
            }
            files.remove(0);
        }
        Ok((None, files))
    }

    fn wrap_game(
        &self,
        mut game: Game,
        key: String,
        superseded: Vec<CheckpointFile>,
    ) -> LoadedGame {
        game.set_scratch(self.create_temp_file_factory());
        game.set_quotient_bound(self.plan.quotient_bound());
        let (unsaved_time, checkpoint_io_time) = (Duration::ZERO, Duration::ZERO);
        LoadedGame { game, unsaved_time, checkpoint_io_time, key, superseded, segments: None }
    }

    fn create_temp_file_factory(&self) -> Arc<dyn TempFileFactory> {
        let directory = self.writer.partition().state_directory();
        Arc::new(move || tempfile::tempfile_in(&directory))
    }

    fn build_load_options(&self) -> LoadOptions {
        LoadOptions { temp_files: Some(self.create_temp_file_factory()), ..LoadOptions::default() }
    }

    fn quarantine_checkpoint(&self, path: &Path, game: &str, reason: &str) -> Result<()> {
        let new_path = self.writer.quarantine_file(path)?;
        let (path, new_path) = (path.display(), new_path.display());
        (self.warn)(format!(
            "{path} is damaged: {reason}. Moved it to {new_path}; {game} continues without it"
        ));
        Ok(())
    }

    /// Restores game `name` from its stored values, including its proof if they span a full period.
    fn restore_from_values(
        &self,
        name: &str,
        rule: Rule,
        record: GameResult,
        memory_limit: usize,
    ) -> Result<Game> {
        let max_count = memory_limit as u64 / BYTES_PER_VALUE;
        let values = read_first_values(
            self.value_index()?,
            name,
            max_count.min(record.summary.computed_to + 1),
        )?;
        let spans_period = |proof: &nimsweep_core::Proof| {
            proof.pattern.preperiod + proof.pattern.period <= values.len() as u64
                && proof.computed_to <= max_count
        };
        let game = match record.summary.proof.filter(spans_period) {
            Some(proof) => Game::from_proof(rule, self.isa, proof, values),
            None => Game::from_values(rule, self.isa, values),
        };
        game.with_context(|| format!("the stored values and results of {name} are inconsistent"))
    }

    /// Saves a checkpoint of `loaded` if its unsaved compute time exceeds `min_unsaved_time`.
    pub fn save_checkpoint(
        &self,
        loaded: &mut LoadedGame,
        min_unsaved_time: Duration,
    ) -> Result<()> {
        if loaded.unsaved_time <= min_unsaved_time {
            return Ok(());
        }
        let (start_time, depth) = (Instant::now(), compute_depth(&loaded.game));
        let directory = self.writer.partition().checkpoint_directory();
        let path = directory.join(generate_file_name(&loaded.key, depth));
        let mut used_segments = Vec::new();
        self.writer.write_file(&path, |file| {
            match loaded.segments.clone().map(|store| store as Arc<dyn SegmentStore>) {
                Some(store) => used_segments = loaded.game.save_with_segments(file, &store)?,
                None => loaded.game.save(file)?,
            }
            Ok(())
        })?;
        let saved = CheckpointFile { depth: Some(depth), path };
        let superseded = std::mem::replace(&mut loaded.superseded, vec![saved.clone()]);
        self.replace_files(&loaded.key, saved, &superseded)?;
        if let Some(segments) = &loaded.segments {
            let unused = segments.list_unused_files(&used_segments)?;
            unused.iter().try_for_each(|path| self.writer.remove_file(path))?;
        }
        (loaded.unsaved_time, loaded.checkpoint_io_time) = (Duration::ZERO, start_time.elapsed());
        Ok(())
    }

    /// Adds the committed file `saved` to the index, and removes the files in `superseded`.
    fn replace_files(
        &self,
        key: &str,
        saved: CheckpointFile,
        superseded: &[CheckpointFile],
    ) -> Result<()> {
        {
            let files = &mut lock_ignoring_poison(&self.files).0;
            let files = files.entry(key.into()).or_default();
            files.retain(|file| superseded.iter().all(|other| other.path != file.path));
            files.push(saved);
        }
        if !superseded.is_empty() {
            sync_directory(&self.writer.partition().checkpoint_directory())?;
        }
        superseded.iter().try_for_each(|file| self.writer.remove_file(&file.path))
    }

    /// Copies the deepest checkpoint in `source` for the class of `game`, with its segments, unless
    /// a local one is as deep. Returns whether it copied one.
    pub fn import_checkpoint(&self, game: usize, source: &CheckpointFiles) -> Result<bool> {
        let rule = self.plan.config.games.parse_rule(game);
        let keys = self.list_keys(game, &rule);
        let mut files = source.find_files(&keys);
        if files.is_empty() {
            return Ok(false);
        }
        let directory = self.writer.partition().checkpoint_directory();
        files.extend(lock_ignoring_poison(&self.files).find_files(&keys));
        sort_by_depth(&mut files, &rule, self.isa, &|| self.build_load_options())?;
        let deepest = files[0].clone();
        files.retain(|file| file.path.parent() == Some(&directory));
        if files.first().is_some_and(|local| local.depth >= deepest.depth) {
            return Ok(false);
        }
        let segments = SegmentFiles::new(&self.writer.partition().root, &keys[0], None);
        for id in deepest.list_segments()? {
            segments.create_directory()?;
            let source_path = deepest.open_segments(&keys[0]).build_path(id);
            self.writer.copy_file(&source_path, &segments.build_path(id))?;
        }
        let name =
            deepest.depth.map_or(keys[0].clone(), |depth| generate_file_name(&keys[0], depth));
        let saved = CheckpointFile { depth: deepest.depth, path: directory.join(name) };
        self.writer.copy_file(&deepest.path, &saved.path)?;
        self.replace_files(&keys[0], saved, &files).map(|()| true)
    }
}

/// Returns up to `count` stored values of game `name` from heap 0. Stops before a value that does
/// not fit in 32 bits, which only the extension of a proved pattern can have.
pub fn read_first_values(index: &ValueIndex, name: &str, count: u64) -> Result<Vec<u32>> {
    let (mut values, mut has_overflowed) = (Vec::new(), false);
    index.for_each_block(name, 0..count, &mut |block| {
        let expected_len = values.len() + block.len();
        if !has_overflowed {
            values.extend(block.iter().map_while(|&value| u32::try_from(value).ok()));
        }
        has_overflowed |= values.len() < expected_len;
        Ok(())
    })?;
    Ok(values)
}
