//! A Parquet writer with per-page checksums, which any reader verifies, and a whole-file checksum.
//!
//! The page checksums are what lets polars, pandas and DuckDB reject corrupt data, as the docs
//! promise. The stock `ArrowWriter` can write neither Zstandard's checksum nor Parquet's own page
//! CRC. Each row group is therefore encoded uncompressed in memory, and this module compresses
//! its pages while copying them to the file.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use bytes::Bytes;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use zstd::bulk::Compressor;

use super::rle::RleEncoder;
use super::{AtomicFile, FORMAT_VERSION, checksum};

/// The footer metadata keys for the format version and the file checksum.
pub(super) const VERSION_KEY: &str = "nimsweep.format_version";
const CHECKSUM_KEY: &str = "nimsweep.checksum";

/// Writes one Parquet file atomically.
pub(super) struct ParquetWriter {
    file: SerializedFileWriter<File>,
    temp_file: AtomicFile,
    properties: WriterProperties,
    /// The buffered row group.
    row_group: Option<ArrowWriter<Vec<u8>>>,
    /// The first column of `row_group`, if it is supplied as runs rather than in the batches.
    pub rle_column: RleEncoder,
    compressor: Compressor<'static>,
}

impl ParquetWriter {
    pub fn new(
        temp_directory: &Path,
        schema: &Schema,
        properties: WriterPropertiesBuilder,
    ) -> Result<Self> {
        let properties = properties.set_statistics_enabled(EnabledStatistics::Chunk).build();
        let columns = ArrowSchemaConverter::new().convert(schema)?.root_schema_ptr();
        let temp_file = AtomicFile::new(temp_directory)?;
        let file = SerializedFileWriter::new(temp_file.clone_handle()?, columns, Arc::default())?;
        let mut compressor = Compressor::new(ZstdLevel::default().compression_level())?;
        compressor.include_checksum(true)?;
        let mut writer = Self {
            file,
            temp_file,
            properties,
            row_group: None,
            rle_column: RleEncoder::default(),
            compressor,
        };
        writer.add_metadata(VERSION_KEY, FORMAT_VERSION.to_string());
        Ok(writer)
    }

    /// Adds `key` and `value` to the footer metadata.
    pub fn add_metadata(&mut self, key: &str, value: String) {
        self.file.append_key_value_metadata(KeyValue::new(key.into(), value));
    }

    /// Returns the number of rows in the buffered row group.
    pub fn buffered_row_count(&self) -> usize {
        self.row_group.as_ref().map_or(0, ArrowWriter::in_progress_rows)
    }

    /// Appends `batch` to the buffered row group. The caller must flush before it has 2^20 rows.
    pub fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let row_group = match &mut self.row_group {
            Some(row_group) => row_group,
            none => {
                let options = ArrowWriterOptions::new()
                    .with_properties(self.properties.clone())
                    .with_skip_arrow_metadata(true);
                none.insert(ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)?)
            }
        };
        Ok(row_group.write(batch)?)
    }

    /// Writes the buffered row group to the file. `path` is used only in error messages.
    pub fn flush_row_group(&mut self, path: &Path) -> Result<()> {
        let Some(encoded) = self.row_group.take() else { return Ok(()) };
        self.append_row_groups(encoded).map_err(|error| make_write_error(path, error))
    }

    fn append_row_groups(&mut self, mut encoded: ArrowWriter<Vec<u8>>) -> Result<(), ParquetError> {
        let metadata = encoded.finish()?;
        let bytes = Arc::new(Bytes::from(std::mem::take(encoded.inner_mut())));
        for uncompressed in metadata.row_groups() {
            let (row_count, first_column) =
                (uncompressed.num_rows() as usize, self.file.schema_descr().column(0));
            let mut row_group = self.file.next_row_group()?;
            if !self.rle_column.is_empty() {
                let (pages, column) =
                    std::mem::take(&mut self.rle_column).encode_pages(first_column)?;
                let (pages, write_result) =
                    compress_column(&mut self.compressor, pages.map(Ok), &column, row_count)?;
                row_group.append_column(&pages, write_result)?;
            }
            for column in uncompressed.columns() {
                let pages = SerializedPageReader::new(bytes.clone(), column, row_count, None)?;
                let (pages, write_result) =
                    compress_column(&mut self.compressor, pages, column, row_count)?;
                row_group.append_column(&pages, write_result)?;
            }
            row_group.close()?;
        }
        Ok(())
    }

    pub fn commit(mut self, path: &Path) -> Result<()> {
        self.flush_row_group(path)?;
        self.add_metadata(CHECKSUM_KEY, checksum::PLACEHOLDER.into());
        self.file.close().map_err(|error| make_write_error(path, error))?;
        self.temp_file.write_checksum()?;
        self.temp_file.commit(path)
    }
}

/// Compresses the `pages` of one column chunk, and returns the bytes and the updated metadata.
fn compress_column(
    compressor: &mut Compressor,
    pages: impl IntoIterator<Item = Result<Page, ParquetError>>,
    column: &ColumnChunkMetaData,
    row_count: usize,
) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut sink);
    let (mut uncompressed_size, mut first_data_offset) = (0, None);
    for page in pages {
        let mut page = page?;
        let (len, is_data) = (page.buffer().len(), page.is_data_page());
        let (Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) = &mut page else {
            unreachable!("the writer properties never enable v2 data pages")
        };
        *buf = compressor.compress(buf)?.into();
        let write_result = writer.write_page(CompressedPage::new(page, len))?;
        uncompressed_size += write_result.uncompressed_size;
        first_data_offset = first_data_offset.or(is_data.then_some(write_result.offset));
    }
    let pages = Bytes::from(sink.into_inner()?);
    let metadata = (column.clone().into_builder())
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_total_compressed_size(pages.len() as i64)
        .set_total_uncompressed_size(uncompressed_size as i64)
        .set_dictionary_page_offset(column.dictionary_page_offset().map(|_| 0))
        .set_data_page_offset(first_data_offset.unwrap_or(0) as i64)
        .build()?;
    let write_result = ColumnCloseResult {
        bytes_written: pages.len() as u64,
        rows_written: row_count as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((pages, write_result))
}

/// Adds `path` as context to `error`, and unwraps an underlying I/O error, such as a full disk.
fn make_write_error(path: &Path, error: ParquetError) -> anyhow::Error {
    let cause = match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(cause) => anyhow::Error::new(*cause),
            Err(cause) => anyhow::Error::from_boxed(cause),
        },
        error => error.into(),
    };
    cause.context(format!("cannot write {}", path.display()))
}
