//! Readers for value files: a full scan, and indexed access to one game's heaps via the footers.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder as Reader,
    RowSelection,
};

use super::{DIRECTORY, NUMBERED_AT_KEY, SEGMENTS_KEY, ValueSegment};
use crate::files::format_read_error;
use crate::list_directory;
use crate::table::{self, ColumnReader};

const BATCH_ROWS: usize = 1 << 16;

/// Returns the value files in `dataset_directory`, sorted by name. The list may be empty.
pub fn list_files(dataset_directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = list_directory(&dataset_directory.join(DIRECTORY))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
    Ok(paths)
}

/// Returns the segments listed in the footer of `file`, in row order.
pub fn read_segments(file: &Path) -> Result<Vec<ValueSegment>> {
    let read = || -> Result<_> {
        let reader = table::open_reader(file)?;
        let json = table::find_footer_entry(reader.metadata(), SEGMENTS_KEY);
        Ok(serde_json::from_str(json.context(
            "missing footer key `nimsweep.segments`: the file was not written by nimsweep",
        )?)?)
    };
    read().with_context(|| format_read_error(file))
}

/// Returns the `computed_to` at which the elements in the misère `file` were numbered.
pub fn read_numbered_at(file: &Path) -> Result<Option<u64>> {
    let read = || -> Result<_> {
        let reader = table::open_reader(file)?;
        Ok(table::find_footer_entry(reader.metadata(), NUMBERED_AT_KEY)
            .map(str::parse)
            .transpose()?)
    };
    read().with_context(|| format_read_error(file))
}

/// Calls `visit` with the game, first heap and values of each run of consecutive heaps in `file`.
///
/// Reads the rows directly, without relying on the footer's segment list.
pub fn scan_file(
    file: &Path,
    mut visit: impl FnMut(&str, u64, &[u64]) -> Result<()>,
) -> Result<()> {
    let open = || -> Result<_> {
        // Reading `game` as a dictionary array avoids allocating a string per row.
        let dictionary_type = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
        let default_reader = table::open_reader(file)?;
        let fields =
            default_reader.schema().fields().iter().map(|field| match field.name().as_str() {
                "game" => Field::clone(field).with_data_type(dictionary_type.clone()),
                _ => Field::clone(field),
            });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let options = ArrowReaderOptions::new().with_schema(schema);
        let metadata = ArrowReaderMetadata::try_new(default_reader.metadata().clone(), options)?;
        let reader = Reader::new_with_metadata(File::open(file)?, metadata);
        Ok(reader.with_batch_size(BATCH_ROWS).build()?)
    };
    for batch in open().with_context(|| format_read_error(file))? {
        let batch = batch.with_context(|| format_read_error(file))?;
        let columns = || -> Result<_> {
            let games = ColumnReader::from_batch(&batch, "game").require_array()?;
            ensure!(games.null_count() == 0, "column `game` contains a null");
            let games = games.as_dictionary::<Int32Type>();
            Ok((games, read_u64_column(&batch, "heap")?, read_u64_column(&batch, "value")?))
        };
        let (games, heaps, values) = columns().with_context(|| format_read_error(file))?;
        let (keys, names) = (games.keys().values(), games.values().as_string::<i32>());
        let mut start = 0;
        while start < heaps.len() {
            let ends_run =
                |&row: &usize| keys[row] != keys[start] || heaps[row] != heaps[row - 1] + 1;
            let end = (start + 1..heaps.len()).find(ends_run).unwrap_or(heaps.len());
            visit(names.value(keys[start] as usize), heaps[start], &values[start..end])?;
            start = end;
        }
    }
    Ok(())
}

fn read_u64_column<'a>(batch: &'a RecordBatch, name: &'a str) -> Result<&'a [u64]> {
    let column = ColumnReader::from_batch(batch, name).require_array()?;
    let numbers = column.as_primitive_opt::<Int64Type>().filter(|_| column.null_count() == 0);
    let numbers = numbers.with_context(|| {
        format!(
            "column `{name}` must be non-null int64, got {:?} with {} nulls",
            column.data_type(),
            column.null_count()
        )
    })?;
    let sign_bits = numbers.values().iter().fold(0, |combined, number| combined | number);
    ensure!(sign_bits >= 0, "column `{name}` contains a negative number");
    Ok(bytemuck::cast_slice(numbers.values()))
}

/// An index from each game to the files and rows that store its values.
pub struct ValueIndex {
    files: Vec<PathBuf>,
    /// Each game's segments, sorted by first heap.
    segments: HashMap<String, Vec<SegmentLocation>>,
    /// The index and footer of the last file read. A footer may list 100,000 games.
    last_footer: Mutex<Option<(usize, ArrowReaderMetadata)>>,
}

struct SegmentLocation {
    file_index: usize,
    first_row: u64,
    heaps: Range<u64>,
}

impl ValueIndex {
    /// Builds the index from the footers of the value files in `dataset_directory`.
    pub fn open(dataset_directory: &Path) -> Result<Self> {
        let files = list_files(dataset_directory)?;
        let mut segments: HashMap<_, Vec<_>> = HashMap::new();
        for (file_index, path) in files.iter().enumerate() {
            let mut first_row = 0;
            for ValueSegment(game, first_heap, count) in read_segments(path)? {
                let segment = SegmentLocation {
                    file_index,
                    first_row,
                    heaps: first_heap..first_heap + count,
                };
                segments.entry(game).or_insert_with(|| Vec::with_capacity(1)).push(segment);
                first_row += count;
            }
        }
        segments
            .values_mut()
            .for_each(|segments| segments.sort_by_key(|segment| segment.heaps.start));
        Ok(Self { files, segments, last_footer: Mutex::default() })
    }

    /// Returns the number of values of `game` that are stored contiguously from heap 0.
    pub fn len(&self, game: &str) -> u64 {
        let segments = self.segments.get(game).into_iter().flatten();
        segments.fold(
            0,
            |len, segment| {
                if segment.heaps.start <= len { len.max(segment.heaps.end) } else { len }
            },
        )
    }

    /// Returns the values of `game` for `heaps`, truncated at the end of the stored values.
    pub fn read_values(&self, game: &str, heaps: Range<u64>) -> Result<Vec<u64>> {
        let mut values = Vec::new();
        self.for_each_block(game, heaps, &mut |block| {
            values.extend_from_slice(block);
            Ok(())
        })?;
        Ok(values)
    }

    /// Like [`Self::read_values`], but passes the values to `visit` in blocks, in heap order.
    pub fn for_each_block(
        &self,
        game: &str,
        heaps: Range<u64>,
        visit: &mut BlockVisitor,
    ) -> Result<()> {
        let (mut next_heap, mut row_ranges) = (heaps.start, Vec::new());
        for segment in self.segments.get(game).into_iter().flatten() {
            let end = heaps.end.min(segment.heaps.end);
            if (segment.heaps.start..end).contains(&next_heap) {
                let row = (segment.first_row + next_heap - segment.heaps.start) as usize;
                row_ranges.push((segment.file_index, row..row + (end - next_heap) as usize));
                next_heap = end;
            }
        }
        // Interleaved games have many segments per file. Group them, to open each file only once.
        for segments in row_ranges.chunk_by(|a, b| a.0 == b.0 && a.1.end <= b.1.start) {
            let file = &self.files[segments[0].0];
            let rows = segments.iter().map(|segment| segment.1.clone());
            (self.open_file(segments[0].0))
                .and_then(|reader| read_rows(reader, rows.collect(), visit))
                .with_context(|| format_read_error(file))?;
        }
        Ok(())
    }

    fn open_file(&self, file_index: usize) -> Result<Reader<File>> {
        let file = File::open(&self.files[file_index])?;
        let mut last_footer = self.last_footer.lock().unwrap_or_else(PoisonError::into_inner);
        let footer = match last_footer.take().filter(|(index, _)| *index == file_index) {
            Some((_, footer)) => footer,
            None => ArrowReaderMetadata::load(
                &file,
                ArrowReaderOptions::new().with_skip_arrow_metadata(true),
            )?,
        };
        *last_footer = Some((file_index, footer.clone()));
        Ok(Reader::new_with_metadata(file, footer))
    }
}

type BlockVisitor<'a> = dyn FnMut(&[u64]) -> Result<()> + 'a;

/// Passes the values in `rows`, which must be ascending, to `visit`. Skips unselected row groups.
fn read_rows(
    reader: Reader<File>,
    rows: Vec<Range<usize>>,
    visit: &mut BlockVisitor,
) -> Result<()> {
    let value_projection = ProjectionMask::columns(reader.parquet_schema(), ["value"]);
    let row_count = reader.metadata().file_metadata().num_rows() as usize;
    ensure!(
        rows.iter().all(|rows| rows.end <= row_count),
        "the footer's segments exceed the file's row count of {row_count}, got rows {rows:?}"
    );
    let mut remaining_selection =
        RowSelection::from_consecutive_ranges(rows.into_iter(), row_count);
    let (mut groups, mut selectors) = (Vec::new(), Vec::new());
    for (index, group) in reader.metadata().row_groups().iter().enumerate() {
        let group_selection = remaining_selection.split_off(group.num_rows() as usize);
        if group_selection.selects_any() {
            groups.push(index);
            selectors.extend(group_selection.iter().copied());
        }
    }
    let reader = reader
        .with_projection(value_projection)
        .with_row_groups(groups)
        .with_row_selection(selectors.into())
        .with_batch_size(BATCH_ROWS);
    reader.build()?.try_for_each(|batch| visit(read_u64_column(&batch?, "value")?))
}
