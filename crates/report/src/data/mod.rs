//! Dataset access for the report: a compact summary of every row, and full rows decoded on demand.
//!
//! Sections filter and aggregate the summaries, and pass the indices of the rows that they display
//! to [`ReportData::load_members`]. Only `periods` and the manifest are required.

pub mod aggregate;
mod links;
mod member;
mod rows;
pub mod series;
mod truncated_list;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;

pub use links::{EquivalenceLink, Evidence};
pub use member::FamilyMember;
use nimsweep_dataset::checksum::{self, ChecksumStatus};
use nimsweep_dataset::{
    CheckRecords, ConjectureSummary, Dataset, PeriodRow, TableRow, check_parquet, list_table_files,
    values,
};
pub use rows::{Dictionaries, OpenGame, RecordStatus, RowStatus, RowSummary};
pub use truncated_list::TruncatedList;

pub struct ReportData {
    pub dataset: Dataset,
    /// Names of the files that have no checksum, although their format version requires one.
    pub files_without_checksum: Vec<String>,
    /// One summary per row of `periods`.
    pub rows: Vec<RowSummary>,
    pub dictionaries: Dictionaries,
    /// The record batches of `periods`, each with the index of its first row.
    batches: Vec<(usize, RecordBatch)>,
    /// Each game's equivalence link, indexed like [`Dictionaries::games`]. Empty until a run ends.
    pub links: Vec<Option<EquivalenceLink>>,
    pub checks: CheckRecords,
    pub conjectures: Vec<ConjectureSummary>,
    value_index: values::ValueIndex,
    referenced_rows: Mutex<BTreeSet<usize>>,
}

impl ReportData {
    pub fn open(directory: &Path) -> Result<Self> {
        let dataset = Dataset::open(directory)?;
        let files_without_checksum = verify_checksums(directory)?;
        let checks = CheckRecords::read_from_directory(directory)?;
        let conjectures = ConjectureSummary::read_from_directory(directory)?;
        let read = || -> Result<_> {
            let batches = PeriodRow::stream_batches(directory)?.collect::<Result<Vec<_>>>()?;
            let (rows, dictionaries) =
                rows::summarize_rows(&dataset, &checks, &conjectures, &batches)?;
            let links = links::read_links(&dataset, &dictionaries)?;
            Ok((batches, rows, dictionaries, links))
        };
        let (read, value_index) = rayon::join(read, || values::ValueIndex::open(directory));
        let ((batches, rows, dictionaries, links), value_index) = (read?, value_index?);
        let mut row_count = 0;
        let with_first_row = |batch: RecordBatch| {
            row_count += batch.num_rows();
            (row_count - batch.num_rows(), batch)
        };
        let batches = batches.into_iter().map(with_first_row).collect();
        Ok(Self {
            dataset,
            files_without_checksum,
            rows,
            dictionaries,
            batches,
            links,
            checks,
            conjectures,
            value_index,
            referenced_rows: Mutex::default(),
        })
    }

    /// Iterates over the first row of each distinct game.
    pub fn iter_distinct_games(&self) -> impl Iterator<Item = &RowSummary> {
        self.rows.iter().filter(|row| row.is_first)
    }

    /// Records that the page references `rows`, so that their details are embedded in it.
    pub fn mark_referenced_rows(&self, rows: impl IntoIterator<Item = usize>) {
        self.referenced_rows.lock().expect("the mutex is not poisoned").extend(rows);
    }

    /// Returns the indices of the rows referenced so far.
    pub fn list_referenced_rows(&self) -> BTreeSet<usize> {
        self.referenced_rows.lock().expect("the mutex is not poisoned").clone()
    }

    /// Decodes the row with index `row`, and marks it as referenced.
    pub fn load_member(&self, row: usize) -> Result<FamilyMember> {
        self.mark_referenced_rows([row]);
        FamilyMember::new(row, self.decode_row(row)?, &self.dataset.manifest)
    }

    pub fn load_members(&self, rows: impl IntoIterator<Item = usize>) -> Result<Vec<FamilyMember>> {
        rows.into_iter().map(|row| self.load_member(row)).collect()
    }

    /// Loads the first `limit` of `rows`, with the total row count.
    pub fn load_first_members<'a>(
        &self,
        limit: usize,
        rows: impl IntoIterator<Item = &'a RowSummary>,
    ) -> Result<TruncatedList<FamilyMember>> {
        TruncatedList::from_first(limit, rows).try_map(|row| self.load_member(row.index))
    }

    fn decode_row(&self, row: usize) -> Result<PeriodRow> {
        let (first, batch) =
            &self.batches[self.batches.partition_point(|entry| entry.0 <= row) - 1];
        let mut decoded = Vec::new();
        PeriodRow::from_batch(&batch.slice(row - first, 1), &mut decoded)?;
        self.dataset.upgrade_period_row(&mut decoded[0]);
        Ok(decoded.remove(0))
    }

    /// Returns the class representative of `game`, and the equivalence link to it. A misère game
    /// has neither, because misère games are not compared.
    pub fn find_link(&self, game: &str) -> Option<(&str, EquivalenceLink)> {
        let (game, _, &row) = self.dictionaries.games.get_full(game)?;
        let link = self.links.get(game)?.filter(|_| !self.rows[row].is_misere)?;
        Some((self.dictionaries.get_game(link.same_as), link))
    }

    /// Applies `convert` to each row of table `T` whose `game` is in `requested_games`. Other rows are
    /// not decoded, since the table may be very large. A missing table gives an empty result.
    pub fn read_rows_for_games<T: TableRow, U>(
        &self,
        requested_games: &BTreeSet<&str>,
        convert: fn(T) -> U,
    ) -> Result<Vec<U>> {
        let (mut results, mut rows) = (Vec::new(), Vec::new());
        if requested_games.is_empty() || !self.dataset.has_table::<T>()? {
            return Ok(results);
        }
        for batch in T::stream_batches(&self.dataset.directory)? {
            let batch = batch?;
            let games = batch.column_by_name("game").and_then(|games| games.as_string_opt::<i32>());
            // A game's rows are contiguous, so cache the result of the last lookup.
            let mut last = (None, false);
            for (row, game) in games.into_iter().flatten().enumerate() {
                if game != last.0 {
                    last = (game, game.is_some_and(|game| requested_games.contains(game)));
                }
                if last.1 {
                    T::from_batch(&batch.slice(row, 1), &mut rows)?;
                    results.extend(rows.drain(..).map(convert));
                }
            }
        }
        Ok(results)
    }

    /// Reads the stored values of `game` for heaps 0 to at most `last_heap`. The result may be empty.
    pub fn read_values(&self, game: &str, last_heap: u64) -> Result<Vec<u64>> {
        self.value_index.read_values(game, 0..last_heap + 1)
    }
}

/// Fails on a checksum mismatch. Returns the names of the files that have no checksum, which
/// happens when another program, such as a notebook, rewrites a table.
fn verify_checksums(directory: &Path) -> Result<Vec<String>> {
    let mut files_without_checksum = Vec::new();
    for path in list_table_files(directory)?.into_iter().chain(values::list_files(directory)?) {
        let Err(error) = check_parquet(&path) else { continue };
        match File::open(&path).and_then(|file| checksum::verify_checksum(&file)) {
            Ok(ChecksumStatus::Absent) => {
                files_without_checksum.push(path.strip_prefix(directory)?.display().to_string())
            }
            _ => return Err(error),
        }
    }
    Ok(files_without_checksum)
}
