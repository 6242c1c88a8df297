//! A fast writer for the tables that have many rows of integers for each game.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use parquet::basic::Encoding;
use parquet::file::properties::WriterProperties;

use crate::parquet_writer::ParquetWriter;

const BATCH_ROWS: usize = 1 << 13;
const ROW_GROUP_ROWS: usize = 1 << 17;

/// Atomically writes a table to `path`. Its `columns` are the game's name and `N` integers, and
/// `groups` yields each game with its rows.
///
/// The file has the schema of [`TableRow::write_table`](crate::TableRow::write_table), which
/// allocates and hashes the name once per row.
pub fn write_grouped_table<'a, const N: usize>(
    path: &Path,
    columns: &[&str],
    groups: impl Iterator<Item = (&'a str, impl Iterator<Item = [u64; N]>)>,
) -> Result<()> {
    let to_field = |(index, &name): (usize, &&str)| {
        Field::new(name, if index == 0 { DataType::Utf8 } else { DataType::Int64 }, false)
    };
    let fields: Vec<_> = columns.iter().enumerate().map(to_field).collect();
    let batch_schema = Arc::new(Schema::new(fields[1..].to_vec()));
    // The members of a class have nearly equal rows, which Zstandard finds in the plain encoding.
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_data_page_row_count_limit(ROW_GROUP_ROWS)
        .set_column_encoding("heap".into(), Encoding::DELTA_BINARY_PACKED);
    let directory = path.parent().context("a table's path has no directory")?;
    let mut writer = ParquetWriter::new(directory, &Schema::new(fields), properties)?;
    let mut batch: [Vec<i64>; N] = std::array::from_fn(|_| Vec::new());
    let flush_batch = |writer: &mut ParquetWriter, batch: &mut [Vec<i64>; N]| -> Result<()> {
        let to_array =
            |column: &mut Vec<i64>| Arc::new(Int64Array::from(std::mem::take(column))) as ArrayRef;
        let arrays = batch.iter_mut().map(to_array).collect();
        writer.write_batch(&RecordBatch::try_new(batch_schema.clone(), arrays)?)?;
        if writer.buffered_row_count() >= ROW_GROUP_ROWS {
            writer.flush_row_group(path)
        } else {
            Ok(())
        }
    };
    for (game, rows) in groups {
        let mut rows = rows.peekable();
        while rows.peek().is_some() {
            let previous_len = batch[0].len();
            for row in rows.by_ref().take(BATCH_ROWS - previous_len) {
                batch.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell as i64));
            }
            writer.rle_column.push_run(game, batch[0].len() - previous_len);
            if batch[0].len() == BATCH_ROWS {
                flush_batch(&mut writer, &mut batch)?;
            }
        }
    }
    flush_batch(&mut writer, &mut batch)?;
    writer.commit(path)
}
