//! A pool of open value files shared by the worker threads.
//!
//! A game's new values go to the same file as its uncommitted values. So whichever open files a
//! crash loses, each game's committed values remain a contiguous range from heap 0.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::value_files::StoredRanges;
use super::writer::StateWriter;
use crate::lock_ignoring_poison;
use crate::plan::SweepPlan;
use nimsweep_core::game::{Game, Summary};
use nimsweep_dataset::files::path_exists;
use nimsweep_dataset::values::{self, ValueWriter};

/// Maximum number of values of one game written between two deadline checks.
const MAX_CHUNK_LEN: u64 = 1 << 20;
/// Row count at which a value file is committed. Open files are lost in a crash.
const MAX_FILE_ROWS: u64 = 1 << 26;
/// Number of per-game appends at which a value file is committed.
const MAX_FILE_GAMES: usize = 1 << 17;

/// Writes game values to a small set of shared files, and tracks each game's stored range.
pub struct ValueWriterPool<'a> {
    plan: &'a SweepPlan<'a>,
    state_writer: &'a StateWriter<'a>,
    games: Vec<WriteProgress>,
    ranges_after_gaps: HashMap<usize, Vec<Range<u64>>>,
    files: Vec<Mutex<WriterSlot>>,
}

/// A view of one class member's values: its heap n is heap n + `offset` of `class`.
#[derive(Clone, Copy)]
pub struct ShiftedGame<'a> {
    /// The computed game of the class.
    pub class: &'a Game,
    /// The heap of `class` that corresponds to the member's heap 0.
    pub offset: u64,
}

impl ShiftedGame<'_> {
    /// Passes the values of `heaps` to `visit` in blocks. All of those values must be known.
    pub fn visit_values(
        self,
        heaps: Range<u64>,
        mut visit: impl FnMut(&[u64]) -> Result<()>,
    ) -> Result<()> {
        let mut result = Ok(());
        self.class.values(heaps.start + self.offset..heaps.end + self.offset, &mut |values| {
            result = visit(values);
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        result
    }
}

/// The number of values of one game that have been committed and written, counted from heap 0.
struct WriteProgress {
    committed: AtomicU64,
    /// The committed count plus the values in an open file.
    written: AtomicU64,
    /// The index of the file slot with the game's uncommitted values.
    file_index: AtomicUsize,
}

/// Secondary error after a write failed on another thread, whose error reports the root cause.
#[derive(Debug, thiserror::Error)]
#[error("cannot append to a value file after an earlier write error")]
pub struct WriterFailedError;

enum WriterSlot {
    Empty,
    Open(Box<OpenValueFile>),
    /// A write failed, and the file's uncommitted values were discarded.
    Failed,
}

struct OpenValueFile {
    writer: ValueWriter,
    opened_at: Instant,
    /// The (game, committed count) updates to apply when the file is committed.
    pending_counts: Vec<(usize, u64)>,
    /// True if the file contains a game's first or last value, which the next tables must reflect.
    needs_commit: bool,
}

impl<'a> ValueWriterPool<'a> {
    /// Creates a pool for `writer_count` concurrent writers that continues from the `stored`
    /// ranges.
    pub fn new(
        plan: &'a SweepPlan,
        state_writer: &'a StateWriter<'a>,
        stored: StoredRanges,
        writer_count: usize,
    ) -> Self {
        let new_progress =
            |n: u64| WriteProgress { committed: n.into(), written: n.into(), file_index: 0.into() };
        // Allocate one extra slot, since a save locks one slot while it syncs the file.
        let files = (0..=writer_count).map(|_| Mutex::new(WriterSlot::Empty)).collect();
        let games = stored.counts.into_iter().map(new_progress).collect();
        Self { plan, state_writer, games, ranges_after_gaps: stored.ranges_after_gaps, files }
    }

    /// Returns the number of values written for `game`, including uncommitted values.
    pub fn get_written_count(&self, game: usize) -> u64 {
        self.games[game].written.load(SeqCst)
    }

    /// Returns the number of committed values of each game.
    pub fn get_committed_counts(&self) -> Vec<u64> {
        self.games.iter().map(|game| game.committed.load(SeqCst)).collect()
    }

    /// Writes the next values of `game` below heap `target_count`, at most `MAX_CHUNK_LEN` of them.
    pub fn write_chunk(&self, game: usize, source: ShiftedGame, target_count: u64) -> Result<()> {
        let first = self.get_written_count(game);
        let end = target_count.min(first + MAX_CHUNK_LEN).min(self.find_gap_end(game));
        self.append_values(game, end, |writer| self.push_values(writer, game, source, first..end))
    }

    /// Writes the next missing values of `game` from `values`, which starts at heap `first`.
    fn copy_values(&self, game: usize, first: u64, values: &[u64]) -> Result<()> {
        let end_heap = (first + values.len() as u64).min(self.plan.compute_max_stored_count(game));
        while let next = self.get_written_count(game)
            && (first..end_heap).contains(&next)
        {
            let end = end_heap.min(self.find_gap_end(game));
            let missing_values = &values[(next - first) as usize..(end - first) as usize];
            self.append_values(game, end, |writer| {
                writer.append_values(self.plan.get_game_name(game), next, missing_values)
            })?;
        }
        Ok(())
    }

    /// Writes the first `target_count` values of a misère game in the numbering of `summary`.
    /// Values are renumbered whenever the quotient grows, so an unproved game uses a dedicated
    /// file.
    pub fn rewrite_misere_values(
        &self,
        game: usize,
        summary: &Summary,
        source: ShiftedGame,
        target_count: u64,
    ) -> Result<()> {
        if self.needs_dedicated_file(game, summary)? {
            let fill =
                |writer: &mut ValueWriter| self.push_values(writer, game, source, 0..target_count);
            return self.replace_dedicated_file(game, summary, fill);
        }
        while self.get_written_count(game) < target_count {
            self.write_chunk(game, source, target_count)?;
        }
        Ok(())
    }

    /// Writes the values available from `summary` alone: heap 0, or a misère game's listed
    /// elements.
    pub fn write_summary_values(&self, game: usize, summary: &Summary) -> Result<()> {
        let elements = summary.misere.as_ref().and_then(|misere| misere.elements.as_deref());
        let values_iter = elements.unwrap_or(&[0]).iter().map(|&element| element.into());
        let values: Vec<_> =
            values_iter.take(self.plan.compute_max_stored_count(game) as usize).collect();
        match self.needs_dedicated_file(game, summary)? {
            true => self.replace_dedicated_file(game, summary, |writer| {
                writer.append_values(self.plan.get_game_name(game), 0, &values)
            }),
            false => self.copy_values(game, 0, &values),
        }
    }

    fn get_dedicated_path(&self, game: usize) -> PathBuf {
        values::get_misere_file_path(
            &self.plan.config.output_directory,
            self.plan.get_game_name(game),
        )
    }

    fn needs_dedicated_file(&self, game: usize, summary: &Summary) -> Result<bool> {
        Ok(summary.misere.is_some()
            && (summary.proof.is_none() || path_exists(&self.get_dedicated_path(game))?))
    }

    fn create_writer(&self) -> Result<ValueWriter> {
        let root = &self.plan.config.output_directory;
        self.state_writer.run_fenced(|staging| ValueWriter::new(root, staging))
    }

    fn replace_dedicated_file(
        &self,
        game: usize,
        summary: &Summary,
        fill: impl FnOnce(&mut ValueWriter) -> Result<()>,
    ) -> Result<()> {
        let mut writer = self.create_writer()?;
        fill(&mut writer)?;
        let row_count = writer.row_count();
        let path = self.get_dedicated_path(game);
        self.state_writer.run_fenced(|_| writer.commit_misere_file(&path, summary.computed_to))?;
        self.games[game].written.store(row_count, SeqCst);
        self.games[game].committed.store(row_count, SeqCst);
        Ok(())
    }

    fn push_values(
        &self,
        writer: &mut ValueWriter,
        game: usize,
        source: ShiftedGame,
        heaps: Range<u64>,
    ) -> Result<()> {
        let mut heap = heaps.start;
        source.visit_values(heaps, |values| {
            heap += values.len() as u64;
            writer.append_values(self.plan.get_game_name(game), heap - values.len() as u64, values)
        })
    }

    /// Returns the first stored heap of `game` after the current gap, or `u64::MAX` if there is
    /// none.
    fn find_gap_end(&self, game: usize) -> u64 {
        let mut starts =
            self.ranges_after_gaps.get(&game).into_iter().flatten().map(|heaps| heaps.start);
        starts.find(|&start| start > self.get_written_count(game)).unwrap_or(u64::MAX)
    }

    /// Calls `fill` to append the next values of `game`, up to heap `end`, to an open file.
    fn append_values(
        &self,
        game: usize,
        end: u64,
        fill: impl FnOnce(&mut ValueWriter) -> Result<()>,
    ) -> Result<()> {
        let (first, row_count) =
            (self.get_written_count(game), self.plan.compute_max_stored_count(game));
        if first >= end {
            return Ok(());
        }
        let mut slot = self.lock_file_slot(game, row_count.saturating_sub(end) > MAX_CHUNK_LEN);
        let mut file = match std::mem::replace(&mut *slot, WriterSlot::Failed) {
            WriterSlot::Open(file) => file,
            WriterSlot::Empty => Box::new(OpenValueFile {
                writer: self.create_writer()?,
                opened_at: Instant::now(),
                pending_counts: Vec::new(),
                needs_commit: false,
            }),
            WriterSlot::Failed => bail!(WriterFailedError),
        };
        fill(&mut file.writer)?;
        let ranges_after_gaps = self.ranges_after_gaps.get(&game).into_iter().flatten();
        let written = ranges_after_gaps
            .fold(end, |position, next| if next.start == position { next.end } else { position });
        self.games[game].written.store(written, SeqCst);
        file.pending_counts.push((game, written));
        file.needs_commit |= first == 0 || written >= row_count;
        let is_full =
            file.writer.row_count() >= MAX_FILE_ROWS || file.pending_counts.len() >= MAX_FILE_GAMES;
        *slot = WriterSlot::Open(file);
        if is_full { self.commit_slot(&mut slot) } else { Ok(()) }
    }

    /// Locks the slot with the uncommitted values of `game`, or else the first unlocked slot, since
    /// using fewer slots gives larger files. If `is_large_write`, the search starts at the current
    /// thread's index, to avoid blocking other writers on the first slot.
    fn lock_file_slot(&self, game: usize, is_large_write: bool) -> MutexGuard<'_, WriterSlot> {
        let progress = &self.games[game];
        if progress.committed.load(SeqCst) == progress.written.load(SeqCst) {
            let first = rayon::current_thread_index().filter(|_| is_large_write).unwrap_or(0);
            let mut indexes = (first..self.files.len()).chain(0..first);
            let try_lock_slot = |index: usize| Some((index, self.files[index].try_lock().ok()?));
            if let Some((index, slot)) = indexes.find_map(try_lock_slot) {
                progress.file_index.store(index, SeqCst);
                return slot;
            }
        }
        lock_ignoring_poison(&self.files[progress.file_index.load(SeqCst)])
    }

    /// Commits each open file that has `needs_commit` set or is at least `max_file_age` old.
    pub fn commit_files(&self, max_file_age: Duration) -> Result<()> {
        for file in &self.files {
            let mut slot = lock_ignoring_poison(file);
            if let WriterSlot::Open(file) = &*slot
                && (file.needs_commit || file.opened_at.elapsed() >= max_file_age)
            {
                self.commit_slot(&mut slot)?;
            }
        }
        Ok(())
    }

    fn commit_slot(&self, slot: &mut WriterSlot) -> Result<()> {
        if let WriterSlot::Open(file) = std::mem::replace(slot, WriterSlot::Failed) {
            let OpenValueFile { writer, pending_counts, .. } = *file;
            self.state_writer.run_fenced(|_| writer.commit())?;
            for (game, end) in pending_counts {
                self.games[game].committed.store(end, SeqCst);
            }
            *slot = WriterSlot::Empty;
        }
        Ok(())
    }
}
