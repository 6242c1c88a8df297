//! Run-length encoding of a string column, used for `game` in the value files.
//!
//! Parquet stores a run as a length and a dictionary index. The `parquet` crate visits every row to
//! detect runs, which takes a third of the write time, so this module encodes them directly.

use indexmap::IndexSet;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

/// Accumulates the runs of one row group.
#[derive(Default)]
pub(super) struct RleEncoder {
    strings: IndexSet<String>,
    /// Each run's index in `strings` and its row count.
    runs: Vec<(usize, usize)>,
}

impl RleEncoder {
    pub fn push_run(&mut self, text: &str, row_count: usize) {
        let existing_index = self.strings.get_index_of(text);
        let string_index =
            existing_index.unwrap_or_else(|| self.strings.insert_full(text.into()).0);
        match self.runs.last_mut() {
            Some((last, len)) if *last == string_index => *len += row_count,
            _ => self.runs.push((string_index, row_count)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Returns the uncompressed dictionary page and data page, and the column chunk's metadata.
    pub fn encode_pages(self, column: ColumnDescPtr) -> Result<([Page; 2], ColumnChunkMetaData)> {
        let mut dictionary = Vec::new();
        for text in &self.strings {
            dictionary.extend((text.len() as u32).to_le_bytes());
            dictionary.extend(text.as_bytes());
        }
        let bit_width = self.strings.len().bit_width();
        let (mut data, mut row_count) = (vec![bit_width as u8], 0);
        for (string_index, len) in self.runs {
            // Postcard and Parquet use the same varint encoding (LEB128).
            postcard::to_extend(&(len << 1), &mut data)
                .expect("writing a varint to a `Vec` cannot fail");
            data.extend(&string_index.to_le_bytes()[..bit_width.div_ceil(8) as usize]);
            row_count += len;
        }
        let [min_string, max_string] = [self.strings.iter().min(), self.strings.iter().max()]
            .map(|text| text.map(|text| ByteArray::from(text.as_str())));
        let metadata = ColumnChunkMetaData::builder(column)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_num_values(row_count as i64)
            .set_dictionary_page_offset(Some(0))
            .set_statistics(Statistics::new(min_string, max_string, None, Some(0), false))
            .build()?;
        let pages = [
            Page::DictionaryPage {
                buf: dictionary.into(),
                num_values: self.strings.len() as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            },
            Page::DataPage {
                buf: data.into(),
                num_values: row_count as u32,
                encoding: Encoding::RLE_DICTIONARY,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            },
        ];
        Ok((pages, metadata))
    }
}
