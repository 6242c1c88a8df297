//! The writer for one value file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use parquet::basic::Encoding;
use parquet::file::properties::WriterProperties;
use xxhash_rust::xxh3::xxh3_128;

use super::{DIRECTORY, NUMBERED_AT_KEY, SEGMENTS_KEY, ValueSegment};
use crate::parquet_writer::ParquetWriter;

/// Rows per batch: large enough to amortize the per-batch overhead, small enough to fit in cache.
const BATCH_ROWS: usize = 1 << 14;
/// Rows per page. Larger pages compress better, and smaller pages allow finer-grained skipping.
const PAGE_ROWS: usize = 1 << 16;
/// Soft and hard row limits for a row group. Above the soft limit, a group ends at the next game
/// boundary, so that a reader of one game can skip the other games' groups.
const ROW_GROUP_LIMITS: [usize; 2] = [1 << 16, 1 << 20];
/// Above this many distinct values in a row group, delta encoding replaces dictionary encoding,
/// on the assumption that values grow with the heap, as in Nim.
const MAX_DICTIONARY_VALUES: usize = 1 << 14;

/// Writes one value file, which is invisible to readers until [`Self::commit`].
pub struct ValueWriter {
    directory: PathBuf,
    parquet_writer: ParquetWriter,
    segments: Vec<ValueSegment>,
    row_count: u64,
    batch: RowBuffer,
}

/// Buffered `heap` and `value` columns. The `game` column is run-length encoded separately.
#[derive(Default)]
struct RowBuffer {
    heaps: Vec<i64>,
    values: Vec<i64>,
}

impl RowBuffer {
    fn into_record_batch(self) -> RecordBatch {
        let columns: [(_, ArrayRef, _); 2] = [
            ("heap", Arc::new(Int64Array::from(self.heaps)), false),
            ("value", Arc::new(Int64Array::from(self.values)), false),
        ];
        RecordBatch::try_from_iter_with_nullable(columns)
            .expect("`heaps` and `values` must have the same length")
    }
}

impl ValueWriter {
    /// Creates a value file for `dataset_directory`, staged in `temp_directory` until it is committed.
    pub fn new(dataset_directory: &Path, temp_directory: &Path) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_column_dictionary_enabled("heap".into(), false)
            .set_column_encoding("heap".into(), Encoding::DELTA_BINARY_PACKED)
            .set_column_dictionary_page_size_limit("value".into(), MAX_DICTIONARY_VALUES * 8)
            .set_column_encoding("value".into(), Encoding::DELTA_BINARY_PACKED)
            .set_write_batch_size(BATCH_ROWS)
            .set_data_page_row_count_limit(PAGE_ROWS);
        let game = Schema::new([Arc::new(Field::new("game", DataType::Utf8, false))]);
        let schema = Schema::try_merge([
            game,
            (*RowBuffer::default().into_record_batch().schema()).clone(),
        ])?;
        Ok(Self {
            directory: dataset_directory.join(DIRECTORY),
            parquet_writer: ParquetWriter::new(temp_directory, &schema, properties)?,
            segments: Vec::new(),
            row_count: 0,
            batch: RowBuffer::default(),
        })
    }

    /// Returns the number of rows appended so far.
    pub fn row_count(&self) -> u64 {
        self.row_count
    }

    /// Appends the `values` of `game` for consecutive heaps starting at `first_heap`.
    pub fn append_values(
        &mut self,
        game: &str,
        mut first_heap: u64,
        mut values: &[u64],
    ) -> Result<()> {
        let is_new_game = self.segments.last().is_some_and(|segment| segment.0 != game);
        if is_new_game
            && self.parquet_writer.buffered_row_count() + self.batch.heaps.len()
                >= ROW_GROUP_LIMITS[0]
        {
            self.flush_batch()?;
            self.parquet_writer.flush_row_group(&self.directory)?;
        }
        let count = values.len() as u64;
        self.row_count += count;
        match self.segments.last_mut() {
            Some(ValueSegment(last_game, segment_start, segment_len))
                if last_game == game && *segment_start + *segment_len == first_heap =>
            {
                *segment_len += count;
            }
            _ => self.segments.push(ValueSegment(game.to_owned(), first_heap, count)),
        }
        while !values.is_empty() {
            let batch = &mut self.batch;
            let (chunk, remaining) =
                values.split_at(values.len().min(BATCH_ROWS - batch.heaps.len()));
            self.parquet_writer.rle_column.push_run(game, chunk.len());
            batch.heaps.extend(first_heap as i64..first_heap as i64 + chunk.len() as i64);
            batch.values.extend(chunk.iter().map(|&value| value as i64));
            if batch.heaps.len() == BATCH_ROWS {
                self.flush_batch()?;
            }
            (first_heap, values) = (first_heap + chunk.len() as u64, remaining);
        }
        Ok(())
    }

    fn flush_batch(&mut self) -> Result<()> {
        self.parquet_writer.write_batch(&std::mem::take(&mut self.batch).into_record_batch())?;
        if self.parquet_writer.buffered_row_count() + BATCH_ROWS >= ROW_GROUP_LIMITS[1] {
            self.parquet_writer.flush_row_group(&self.directory)?;
        }
        Ok(())
    }

    /// Commits the file to the dataset, named by the hash of its segment list. Returns its path.
    pub fn commit(self) -> Result<PathBuf> {
        let hash = xxh3_128(&serde_json::to_vec(&self.segments)?);
        let path = self.directory.join(format!("{hash:032x}.parquet"));
        self.commit_to_path(&path).map(|()| path)
    }

    /// Replaces the misère file at `path`, recording that its elements are numbered at `computed_to`.
    pub fn commit_misere_file(mut self, path: &Path, computed_to: u64) -> Result<()> {
        self.parquet_writer.add_metadata(NUMBERED_AT_KEY, computed_to.to_string());
        self.commit_to_path(path)
    }

    fn commit_to_path(mut self, path: &Path) -> Result<()> {
        self.flush_batch()?;
        self.parquet_writer.add_metadata(SEGMENTS_KEY, serde_json::to_string(&self.segments)?);
        self.parquet_writer.commit(path)
    }
}
