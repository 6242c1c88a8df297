//! The [`TableRow`] trait and the `table!` macro, which maps struct fields to Parquet columns.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use arrow_array::{Array, RecordBatch};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;

use super::arrow_field::ArrowField;
use super::files::format_read_error;
use super::parquet_writer::ParquetWriter;

/// Rows per batch and per row group. These bound memory use regardless of the table's length.
const BATCH_ROWS: usize = 1024;
const ROW_GROUP_ROWS: usize = 1 << 16;

/// The row type of a table that is stored as one Parquet file.
pub trait TableRow: Sized {
    /// The file's name within a dataset.
    const FILE: &'static str;

    /// Converts `rows` to an Arrow record batch.
    fn to_batch(rows: &[Self]) -> RecordBatch;

    /// Decodes `batch` and appends its rows to `rows`.
    fn from_batch(batch: &RecordBatch, rows: &mut Vec<Self>) -> Result<()>;

    /// Atomically replaces the table in the dataset `directory` with `rows`.
    fn write_table(directory: &Path, rows: impl IntoIterator<Item = Self>) -> Result<()> {
        write_rows(directory, Self::FILE, rows.into_iter())
    }

    /// Reads all rows of the table in the dataset `directory`.
    fn read_table(directory: &Path) -> Result<Vec<Self>> {
        Self::stream_rows(directory)?.collect()
    }

    /// Like [`Self::read_table`], but keeps only one batch in memory at a time.
    fn stream_rows(directory: &Path) -> Result<impl Iterator<Item = Result<Self>>> {
        stream_file(&directory.join(Self::FILE))
    }

    /// Reads all rows from `bytes`, the contents of the table's file.
    fn read_from_bytes(bytes: &'static [u8]) -> Result<Vec<Self>> {
        let mut rows = Vec::new();
        for batch in ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(bytes))?.build()? {
            Self::from_batch(&batch?, &mut rows)?;
        }
        Ok(rows)
    }

    /// Streams the table in the dataset `directory` as Arrow record batches.
    fn stream_batches(
        directory: &Path,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<Self>> {
        stream_file_batches(&directory.join(Self::FILE))
    }
}

/// Atomically writes `rows` to the file `name` in `directory`.
pub(super) fn write_rows<T: TableRow>(
    directory: &Path,
    name: &str,
    mut rows: impl Iterator<Item = T>,
) -> Result<()> {
    let path = directory.join(name);
    let mut next_batch = || T::to_batch(&rows.by_ref().take(BATCH_ROWS).collect::<Vec<_>>());
    let mut batch = next_batch();
    let mut writer = ParquetWriter::new(directory, &batch.schema(), WriterProperties::builder())?;
    while batch.num_rows() > 0 {
        writer.write_batch(&batch)?;
        if writer.buffered_row_count() >= ROW_GROUP_ROWS {
            writer.flush_row_group(&path)?;
        }
        batch = next_batch();
    }
    writer.commit(&path)
}

/// Streams the rows of the Parquet file at `path`.
pub(super) fn stream_file<T: TableRow>(
    path: &Path,
) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
    let error_context = format_read_error(path);
    Ok(stream_file_batches(path)?.flat_map(move |batch| {
        let mut rows = Vec::new();
        let decode_batch = |batch| T::from_batch(&batch, &mut rows).context(error_context.clone());
        let failure = batch.and_then(decode_batch).err();
        rows.into_iter().map(Ok).chain(failure.map(Err))
    }))
}

fn stream_file_batches(path: &Path) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
    let error_context = format_read_error(path);
    let open = || -> Result<_> { Ok(open_reader(path)?.with_batch_size(BATCH_ROWS).build()?) };
    let batches = open().context(error_context.clone())?;
    Ok(batches.map(move |batch| batch.with_context(|| error_context.clone())))
}

/// Declares a row struct and implements [`TableRow`] for it. An optional field after `..` is a map
/// of additional integer columns, which must have the same keys in every row.
macro_rules! table {
    ($file:literal, $(#[$doc:meta])* $row:ident {
        $($(#[$field_doc:meta])* $field:ident: $kind:ty),* $(,)?
    } $(.. $(#[$more_doc:meta])* $more:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        pub struct $row {
            $($(#[$field_doc])* pub $field: $kind,)*
            $($(#[$more_doc])*
            #[serde(flatten)]
            pub $more: std::collections::BTreeMap<String, Option<i64>>,)?
        }

        impl $row {
            /// The names of the fixed columns, which every dataset has.
            pub const COLUMNS: &[&str] = &[$(stringify!($field),)*];
        }

        impl super::TableRow for $row {
            const FILE: &'static str = $file;

            fn to_batch(rows: &[Self]) -> arrow_array::RecordBatch {
                use super::arrow_field::ArrowField;
                let columns = [$((
                    stringify!($field),
                    <$kind>::build_column(rows.iter().map(|row| Some(&row.$field))),
                    <$kind>::NULLABLE,
                ),)*].into_iter();
                $(let names = rows.iter().take(1).flat_map(|row| row.$more.keys());
                let columns = columns.chain(names.map(|name| {
                    let cells = rows.iter().map(|row| row.$more.get(name));
                    (name.as_str(), <Option<i64>>::build_column(cells), true)
                }));)?
                arrow_array::RecordBatch::try_from_iter_with_nullable(columns)
                    .expect("all columns must have the same length")
            }

            fn from_batch(
                batch: &arrow_array::RecordBatch,
                rows: &mut Vec<Self>,
            ) -> anyhow::Result<()> {
                use super::table::ColumnReader;
                $(let $field = ColumnReader::from_batch(batch, stringify!($field));)*
                $(let $more = ColumnReader::list_extra_columns(batch, Self::COLUMNS);)?
                for row in 0..batch.num_rows() {
                    rows.push(Self {
                        $($field: $field.read_cell(row)?,)*
                        $($more: $more
                            .iter()
                            .map(|column| Ok((column.name.to_owned(), column.read_cell(row)?)))
                            .collect::<anyhow::Result<_>>()?,)?
                    });
                }
                Ok(())
            }
        }
    };
}
pub(super) use table;

/// Reads one column of a batch. A column that is absent in an earlier format reads as nulls.
pub(super) struct ColumnReader<'a> {
    pub name: &'a str,
    array: Option<&'a dyn Array>,
}

impl<'a> ColumnReader<'a> {
    pub fn from_batch(batch: &'a RecordBatch, name: &'a str) -> Self {
        Self { name, array: batch.column_by_name(name).map(AsRef::as_ref) }
    }

    /// Returns the columns of `batch` whose names are not in `known_names`.
    pub fn list_extra_columns(batch: &'a RecordBatch, known_names: &[&str]) -> Vec<Self> {
        let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        names
            .filter(|name| !known_names.contains(name))
            .map(|name| Self::from_batch(batch, name))
            .collect()
    }

    pub fn require_array(&self) -> Result<&'a dyn Array> {
        self.array.with_context(|| format!("missing column `{}`", self.name))
    }

    pub fn read_cell<T: ArrowField>(&self, row_index: usize) -> Result<T> {
        if let (None, Some(null)) = (self.array, T::null_value()) {
            return Ok(null);
        }
        T::read_value(self.require_array()?, row_index).with_context(|| {
            format!(
                "column `{}` contains a null, a negative number, an unknown name or a value of the wrong type",
                self.name
            )
        })
    }
}

pub(super) fn open_reader(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    Ok(ParquetRecordBatchReaderBuilder::try_new_with_options(File::open(path)?, options)?)
}

/// Returns the value of `key` in the footer `metadata` of a Parquet file.
pub(super) fn find_footer_entry<'a>(metadata: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    let pairs = metadata.file_metadata().key_value_metadata()?;
    pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
}
