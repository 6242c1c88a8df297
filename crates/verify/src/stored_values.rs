//! Reads `values/`: indexes the rows, loads a prefix of each game, and streams the rest in blocks.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::context::{ProgressEvent, VerifyContext};
use super::mismatch::{CheckError, Mismatch};
use super::tuning::LONG_GAME_THRESHOLD;
use nimsweep_dataset::values::{self, ValueIndex};

/// A callback that receives a block's first heap and values, and may report a mismatch.
type BlockVisitor<'a> = dyn FnMut(u64, &[u64]) -> Result<(), Mismatch> + 'a;

/// A range of consecutive heaps of one game, stored in one file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowRange {
    game: usize,
    first_heap: u64,
    row_count: u64,
    file_index: usize,
}

/// An index of the files in `values/`, built by scanning the rows instead of trusting the footers.
pub struct ValueFiles {
    paths: Vec<PathBuf>,
    /// Row ranges, sorted by game and then by first heap.
    ranges: Vec<RowRange>,
    /// Games that have stored values but are not in the config.
    pub unknown_games: BTreeSet<String>,
    index: OnceLock<ValueIndex>,
    /// Whether the dataset has a `values/` directory.
    has_directory: bool,
}

impl ValueFiles {
    pub fn open(context: &VerifyContext) -> Result<Self> {
        let paths = values::list_files(context.dir)?;
        let scan_file = |(file_index, path): (usize, &PathBuf)| {
            let (mut ranges, mut unknown_games) = (Vec::<RowRange>::new(), BTreeSet::new());
            values::scan_file(path, |name, first_heap, values| {
                let row_count = values.len() as u64;
                (context.progress)(ProgressEvent::HeapsProcessed(row_count));
                match (context.config.games.find_index(name), ranges.last_mut()) {
                    (None, _) => drop(unknown_games.insert(name.to_owned())),
                    (Some(game), Some(range))
                        if (game, first_heap)
                            == (range.game, range.first_heap + range.row_count) =>
                    {
                        range.row_count += row_count;
                    }
                    (Some(game), _) => {
                        ranges.push(RowRange { game, first_heap, row_count, file_index })
                    }
                }
                Ok(())
            })?;
            Ok((ranges, unknown_games))
        };
        let scan_results =
            paths.par_iter().enumerate().map(scan_file).collect::<Result<Vec<_>>>()?;
        let (ranges, unknown_games): (Vec<_>, Vec<_>) = scan_results.into_iter().unzip();
        let mut ranges = ranges.concat();
        ranges.sort_unstable();
        let unknown_games = unknown_games.into_iter().flatten().collect();
        let has_directory = context.has_file(values::DIRECTORY)?;
        Ok(Self { paths, ranges, unknown_games, index: OnceLock::new(), has_directory })
    }

    fn get_game_ranges(&self, game: usize) -> &[RowRange] {
        let [start, end] = [game, game + 1]
            .map(|game_index| self.ranges.partition_point(|range| range.game < game_index));
        &self.ranges[start..end]
    }

    pub fn contains_game(&self, game: usize) -> bool {
        !self.get_game_ranges(game).is_empty()
    }

    /// Checks that each heap of `game` up to `stored_to` has exactly one row. Returns the number of
    /// those rows, or 0 if the dataset has no `values/`.
    pub fn check_row_count(
        &self,
        context: &VerifyContext,
        game: usize,
        stored_to: u64,
    ) -> Result<u64, Mismatch> {
        if !self.has_directory {
            return Ok(0);
        }
        let mut next_heap = 0;
        for range in self.get_game_ranges(game) {
            if range.first_heap > next_heap {
                return Err(Mismatch::MissingHeap(next_heap));
            }
            // The files of a directory that was copied onto this one overlap until the next run.
            if range.first_heap < next_heap && context.is_complete() {
                return Err(Mismatch::DuplicateHeap(range.first_heap));
            }
            next_heap = next_heap.max(range.first_heap + range.row_count);
        }
        if next_heap <= stored_to {
            // An unproved misère game's file is replaced in place, so it may be from another save.
            if !context.is_complete() && context.config.games.parse_rule(game).is_misere() {
                return Ok(0);
            }
            return Err(Mismatch::MissingHeap(next_heap));
        }
        // The stored values of an incomplete run may extend beyond `stored_to`.
        if next_heap > stored_to + 1 && context.is_complete() {
            return Err(Mismatch::HeapExceedsStoredTo(stored_to + 1));
        }
        Ok(stored_to + 1)
    }

    /// Reads the first `len` values for each `(game, len)` in `requests`. Each game must have
    /// passed [`Self::check_row_count`].
    pub fn read_prefixes(
        &self,
        context: &VerifyContext,
        requests: &[(usize, u64)],
    ) -> Result<Vec<Vec<u32>>> {
        let is_long = |game| {
            self.get_game_ranges(game).iter().map(|range| range.row_count).sum::<u64>()
                > LONG_GAME_THRESHOLD
        };
        let mut prefixes: Vec<_> = requests.iter().map(|&(_, len)| vec![0; len as usize]).collect();
        let (mut buffers, mut files) = (HashMap::new(), BTreeSet::new());
        for (&(game, len), destination) in
            requests.iter().zip(&mut prefixes).filter(|(requests, _)| requests.1 > 0)
        {
            let name = context.config.games.get_canonical_text(game);
            if is_long(game) {
                self.for_each_block(context, name, 0..len, &mut |first_heap, block| {
                    copy_block(block, first_heap, destination);
                    Ok(())
                })
                .with_context(|| format!("cannot read the values of {name}"))?;
            } else {
                buffers.insert(name, Mutex::new(destination));
                files.extend(self.get_game_ranges(game).iter().map(|range| range.file_index));
            }
        }
        files.into_par_iter().try_for_each(|file_index| {
            values::scan_file(&self.paths[file_index], |name, first_heap, values| {
                let Some(buffer) = buffers.get(name) else { return Ok(()) };
                copy_block(
                    values,
                    first_heap,
                    &mut buffer.lock().expect("the buffer's mutex is not poisoned"),
                );
                Ok(())
            })
        })?;
        Ok(prefixes)
    }

    /// Calls `visitor` on the stored values of `game` for `heaps`, block by block in heap order.
    fn for_each_block(
        &self,
        context: &VerifyContext,
        game: &str,
        heaps: Range<u64>,
        visitor: &mut BlockVisitor,
    ) -> Result<(), CheckError> {
        let index = match self.index.get() {
            Some(index) => index,
            None => {
                let index = ValueIndex::open(context.dir)?;
                self.index.get_or_init(|| index)
            }
        };
        let mut next_heap = heaps.start;
        let read_result = index.for_each_block(game, heaps.clone(), &mut |values| {
            (context.progress)(ProgressEvent::HeapsProcessed(values.len() as u64));
            visitor(next_heap, values)?;
            next_heap += values.len() as u64;
            Ok(())
        });
        match read_result {
            Ok(()) if next_heap < heaps.end => Err(Mismatch::IncorrectFooter(next_heap).into()),
            Ok(()) => Ok(()),
            Err(error) => Err(error.downcast().map_or_else(CheckError::Read, CheckError::Mismatch)),
        }
    }
}

/// Copies `values` into `destination` at offset `first_heap`, truncating at its end.
fn copy_block(values: &[u64], first_heap: u64, destination: &mut [u32]) {
    for (slot, &value) in destination.iter_mut().skip(first_heap as usize).zip(values) {
        // Saturate on overflow. Recomputation then reports the heap as a mismatch.
        *slot = value.try_into().unwrap_or(u32::MAX);
    }
}

/// One game's values: a prefix in memory, and the remaining stored values on disk.
pub struct ValueSequence<'a> {
    pub context: &'a VerifyContext<'a>,
    pub files: &'a ValueFiles,
    pub game: &'a str,
    /// The in-memory values from heap 0, either loaded or recomputed.
    pub resident: Vec<u32>,
    pub stored_count: u64,
}

impl ValueSequence<'_> {
    /// Returns the number of values available in memory or on disk.
    pub fn len(&self) -> u64 {
        self.stored_count.max(self.resident.len() as u64)
    }

    /// Calls `visitor` on the available values for `heaps`, block by block in heap order.
    pub fn for_each_block(
        &self,
        heaps: Range<u64>,
        visitor: &mut BlockVisitor,
    ) -> Result<(), CheckError> {
        const BLOCK_LEN: usize = 1 << 12;
        let (resident_count, end) = (self.resident.len() as u64, heaps.end.min(self.len()));
        let resident_values = &self.resident
            [heaps.start.min(end).min(resident_count) as usize..end.min(resident_count) as usize];
        for (first_heap, block) in
            (heaps.start..).step_by(BLOCK_LEN).zip(resident_values.chunks(BLOCK_LEN))
        {
            visitor(first_heap, &block.iter().map(|&value| value.into()).collect::<Vec<_>>())?;
        }
        let on_disk_heaps = heaps.start.max(resident_count)..end;
        if on_disk_heaps.is_empty() {
            return Ok(());
        }
        self.files.for_each_block(self.context, self.game, on_disk_heaps, visitor)
    }
}
