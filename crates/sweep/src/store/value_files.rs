//! Selects the value files, or parts of them, that store each heap exactly once.
//!
//! Copying directories onto each other, merging and importing all offer files whose rows overlap.
//! A file with only new rows is kept or copied. Of any other file, only the new rows are rewritten.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use super::existing_state::get_game_index;
use super::writer::StateWriter;
use crate::plan::SweepPlan;
use crate::record::GameRecords;
use nimsweep_dataset::files::{format_read_error, get_file_name};
use nimsweep_dataset::values::{self, ValueSegment, ValueWriter};

/// The heap ranges whose values are stored, for each game.
#[derive(Default)]
pub struct StoredRanges {
    /// For each game, the number of contiguous stored values from heap 0.
    pub counts: Vec<u64>,
    /// For each game, the stored ranges after a gap left by a missing file, in ascending order.
    pub ranges_after_gaps: HashMap<usize, Vec<Range<u64>>>,
}

impl StoredRanges {
    /// Returns the parts of `heaps` that are not stored for `game`.
    fn list_missing_ranges(&self, game: usize, heaps: Range<u64>) -> Vec<Range<u64>> {
        let (mut missing, mut start) = (Vec::new(), heaps.start.max(self.counts[game]));
        for stored in self.ranges_after_gaps.get(&game).into_iter().flatten() {
            missing.push(start..stored.start.min(heaps.end));
            start = start.max(stored.end);
        }
        missing.push(start..heaps.end);
        missing.retain(|heaps| !heaps.is_empty());
        missing
    }

    /// Marks `heaps`, of which none is stored yet, as stored for `game`.
    fn insert_range(&mut self, game: usize, heaps: Range<u64>) {
        let mut ranges = self.ranges_after_gaps.remove(&game).unwrap_or_default();
        ranges.insert(ranges.partition_point(|other| other.start < heaps.start), heaps);
        let count = &mut self.counts[game];
        ranges.retain(|heaps| {
            let is_contiguous = heaps.start == *count;
            *count = if is_contiguous { heaps.end } else { *count };
            !is_contiguous
        });
        if !ranges.is_empty() {
            self.ranges_after_gaps.insert(game, ranges);
        }
    }
}

/// A value file that must be copied, rewritten or removed.
pub struct ValueTransfer {
    path: PathBuf,
    /// The index of the dataset that is imported, or `None` for the output directory.
    pub source_index: Option<usize>,
    /// The (game, heaps) to rewrite, sorted by game, or `None` to copy the entire file.
    rows: Option<Vec<(usize, Range<u64>)>>,
    /// The number of rows that the dataset takes from the file.
    pub row_count: u64,
}

/// The inputs of the selection, for one writer.
pub struct ValueSelector<'a> {
    /// The plan of the run or merge.
    pub plan: &'a SweepPlan<'a>,
    /// The merged results, which determine the valid numbering of each misère game.
    pub records: &'a GameRecords,
    /// For each game, whether the writer is responsible for it.
    pub is_assigned: &'a [bool],
    /// Whether the writer is a shard, which must leave files that it shares with other shards.
    pub is_shard: bool,
    /// Returns the number of values of a game that may be imported.
    pub get_import_limit: &'a dyn Fn(usize) -> u64,
}

/// A value file with its footer.
struct OfferedFile {
    path: PathBuf,
    source_index: Option<usize>,
    segments: Vec<ValueSegment>,
    /// For a misère game's dedicated file, the `computed_to` at which its elements are numbered.
    numbered_at: Option<u64>,
}

impl ValueSelector<'_> {
    /// Returns the ranges that are stored once the returned transfers from the output directory and
    /// from `sources` are applied. Verifies the local files of the assigned games.
    pub fn select_files(&self, sources: &[PathBuf]) -> Result<(StoredRanges, Vec<ValueTransfer>)> {
        let counts = vec![0; self.plan.game_count()];
        let mut stored = StoredRanges { counts, ranges_after_gaps: HashMap::new() };
        let (mut transfers, mut dedicated_files, mut assigned_files) = (vec![], vec![], vec![]);
        let imported = sources.iter().enumerate().map(|(index, root)| (Some(index), root));
        for (source_index, root) in
            [(None, &self.plan.config.output_directory)].into_iter().chain(imported)
        {
            for path in list_files_by_size(root)? {
                let file = read_footer(root, path, source_index).map_err(add_recovery_hint)?;
                if source_index.is_none() && self.has_assigned_game(&file)? {
                    assigned_files.push(file.path.clone());
                }
                // A dedicated file cannot be split, so it is selected after the shared files.
                match file.numbered_at {
                    Some(_) => dedicated_files.push(file),
                    None => transfers.extend(self.select_rows(file, &mut stored)),
                }
            }
        }
        transfers.extend(
            dedicated_files.into_iter().filter_map(|file| self.select_rows(file, &mut stored)),
        );
        (assigned_files.par_iter()).try_for_each(|path| {
            nimsweep_dataset::check_parquet(path).map_err(add_recovery_hint)
        })?;
        Ok((stored, transfers))
    }

    /// Returns whether the local `file` has an assigned game. Fails if it has a game that is not in
    /// the config.
    fn has_assigned_game(&self, file: &OfferedFile) -> Result<bool> {
        let mut has_assigned_game = false;
        for ValueSegment(name, ..) in &file.segments {
            // An unknown game name may be corrupt, so a checksum mismatch takes precedence.
            let game = get_game_index(self.plan, name).or_else(|error| {
                nimsweep_dataset::check_parquet(&file.path)
                    .map_err(add_recovery_hint)
                    .and(Err(error))
            })?;
            has_assigned_game |= self.is_assigned[game];
        }
        Ok(has_assigned_game)
    }

    /// Returns whether values of `game` with the numbering `numbered_at` match its result. A misère
    /// game's values are renumbered whenever its quotient grows, until it is proved.
    fn is_numbering_current(&self, game: usize, numbered_at: Option<u64>) -> bool {
        let get_result = || self.records[game].as_ref().map(|record| record.to_result());
        match numbered_at {
            Some(heap) => get_result().is_some_and(|result| result.summary.computed_to == heap),
            None if !self.plan.get_game_name(game).ends_with(" misere") => true,
            None => get_result().is_some_and(|result| result.is_proved()),
        }
    }

    /// Adds the new rows of `file` to `stored`. Returns `None` if the file needs no action.
    fn select_rows(&self, file: OfferedFile, stored: &mut StoredRanges) -> Option<ValueTransfer> {
        let OfferedFile { path, source_index, segments, numbered_at } = file;
        let (is_local, is_dedicated) = (source_index.is_none(), numbered_at.is_some());
        let (mut rows, mut file_row_count, mut is_assigned) = (Vec::new(), 0, false);
        for ValueSegment(name, first_heap, count) in segments {
            file_row_count = count.saturating_add(file_row_count);
            let Some(game) = self.plan.config.games.find_index(&name) else { continue };
            is_assigned = self.is_assigned[game];
            if (is_local || is_assigned) && self.is_numbering_current(game, numbered_at) {
                let limit = if is_local { u64::MAX } else { (self.get_import_limit)(game) };
                let heaps = first_heap..first_heap.saturating_add(count);
                let mut missing =
                    stored.list_missing_ranges(game, heaps.start..heaps.end.min(limit));
                missing.retain(|part| !is_dedicated || *part == heaps);
                for part in missing {
                    stored.insert_range(game, part.clone());
                    rows.push((game, part));
                }
            }
        }
        let row_count = rows.iter().map(|(_, heaps)| heaps.end - heaps.start).sum();
        let is_entire_file = row_count == file_row_count;
        let may_replace = !self.is_shard || is_dedicated && is_assigned;
        let needs_action = if is_local { !is_entire_file && may_replace } else { row_count > 0 };
        needs_action.then(|| {
            rows.sort_by_key(|(game, heaps)| (*game, heaps.start));
            ValueTransfer { path, source_index, rows: (!is_entire_file).then_some(rows), row_count }
        })
    }
}

fn add_recovery_hint(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}. Move the file out of the dataset; the next run regenerates it")
}

/// Returns the value files in `root` by descending size, so that the smaller ones are rewritten.
fn list_files_by_size(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in values::list_files(root)? {
        let metadata = path.metadata().with_context(|| format_read_error(&path))?;
        files.push((std::cmp::Reverse(metadata.len()), path));
    }
    files.sort();
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

fn read_footer(root: &Path, path: PathBuf, source_index: Option<usize>) -> Result<OfferedFile> {
    let segments = values::read_segments(&path)?;
    let numbered_at = match &segments[..] {
        [ValueSegment(name, ..)] if path == values::get_misere_file_path(root, name) => {
            values::read_numbered_at(&path)?
        }
        _ => None,
    };
    Ok(OfferedFile { path, source_index, segments, numbered_at })
}

/// Applies `transfers` to the output directory of `writer`. A local file is removed only after its
/// replacement is committed.
pub fn apply_transfers(
    plan: &SweepPlan,
    writer: &StateWriter,
    transfers: &[ValueTransfer],
) -> Result<()> {
    let directory = writer.partition().root.join(values::DIRECTORY);
    let write_file = |transfer: &ValueTransfer| match &transfer.rows {
        Some(rows) => rewrite_rows(plan, writer, &transfer.path, rows),
        None => {
            let destination = directory.join(get_file_name(&transfer.path));
            writer.copy_file(&transfer.path, &destination).map(|()| destination)
        }
    };
    let written_files: HashSet<_> = transfers
        .par_iter()
        .filter(|transfer| transfer.row_count > 0)
        .map(write_file)
        .collect::<Result<_>>()?;
    nimsweep_dataset::sync_directory(&directory)?;
    // Files are named by their contents, so a new file may have replaced a redundant one.
    let is_redundant = |transfer: &&ValueTransfer| {
        transfer.source_index.is_none() && !written_files.contains(&transfer.path)
    };
    transfers
        .iter()
        .filter(is_redundant)
        .try_for_each(|transfer| writer.remove_file(&transfer.path))
}

/// Writes the `rows` of the file at `path` to a new value file, and returns its path.
fn rewrite_rows(
    plan: &SweepPlan,
    writer: &StateWriter,
    path: &Path,
    rows: &[(usize, Range<u64>)],
) -> Result<PathBuf> {
    writer.run_fenced(|staging| {
        let mut output = ValueWriter::new(&writer.partition().root, staging)?;
        values::scan_file(path, |name, first_heap, values| {
            let Some(game) = plan.config.games.find_index(name) else { return Ok(()) };
            let game_rows = &rows[rows.partition_point(|row| row.0 < game)..];
            for (_, heaps) in game_rows.iter().take_while(|row| row.0 == game) {
                let start = heaps.start.max(first_heap);
                let end = heaps.end.min(first_heap + values.len() as u64);
                if start < end {
                    let part = &values[(start - first_heap) as usize..(end - first_heap) as usize];
                    output.append_values(name, start, part)?;
                }
            }
            Ok(())
        })?;
        output.commit()
    })
}
