//! Checkpoint serialization, in a checksummed [container](crate::container).
//!
//! The body is a sequence of length-prefixed chunks: a postcard-encoded [`CheckpointHeader`], the
//! list of [segments](super::segments) that hold the first values, and the remaining values in packed
//! blocks. Format 2 has no segment list. Chunks are streamed, so neither saving nor loading
//! duplicates a long history in memory.

mod format1;

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::history::{HistoryStorage, ValueHistory};
use super::packed_history::PackedHistory;
use super::schema::{self, CheckpointHeader};
use super::segments::{SegmentEntry, SegmentId, SegmentStore};
use super::spill::TempFileFactory;

use super::value_store::{PackedValueStore, split_into_blocks};
use super::windowed::WindowedHistory;
use super::{Game, GameSettings, GameState, packed};
use crate::container::{FileFormat, make_invalid_data_error};
use crate::engine::Isa;
use crate::rule::Rule;

const CHECKPOINT_FORMAT: FileFormat = FileFormat { name: "game", version: 3 };
/// While a checkpoint is read, its packed values may take the memory limit divided by this.
const RESIDENT_LIMIT_DIVISOR: usize = 4;

/// The resources available to [`Game::load_with_options`].
#[derive(Clone, Default)]
pub struct LoadOptions {
    /// Creates spill files, during the load and afterwards as with [`Game::set_scratch`].
    pub temp_files: Option<Arc<dyn TempFileFactory>>,
    /// The store that was passed to [`Game::save_with_segments`].
    pub segments: Option<Arc<dyn SegmentStore>>,
    /// The game's memory limit in bytes. A sparse game that was saved under a higher limit is loaded
    /// within this one. Other games are loaded whole.
    pub memory_limit: Option<usize>,
}

impl Game {
    /// Writes a checkpoint to `writer`, from which [`Self::load`] resumes the computation.
    pub fn save(&self, writer: &mut dyn Write) -> io::Result<()> {
        self.write_checkpoint(writer, &[])
    }

    /// Like [`Self::save`], but moves the older values of a long packed history to `store`, where
    /// later checkpoints share them. Returns the segments that the checkpoint needs.
    ///
    /// A game must use one `store` for all its saves, and for the load that created it.
    pub fn save_with_segments(
        &mut self,
        writer: &mut dyn Write,
        store: &Arc<dyn SegmentStore>,
    ) -> io::Result<Vec<SegmentId>> {
        let mut segments = Vec::new();
        if let GameState::Normal(history) = &mut self.state
            && let Some(values) = history.storage.value_store_mut()
        {
            values.move_to_segments(store, self.settings.tuning.segment_len)?;
            segments = values.list_segments();
        }
        self.write_checkpoint(writer, &segments)?;
        Ok(segments.iter().map(|segment| segment.id).collect())
    }

    /// Returns the segments that the checkpoint in `reader` needs, without loading it.
    pub fn list_segments(reader: &mut dyn Read) -> io::Result<Vec<SegmentId>> {
        CHECKPOINT_FORMAT.read_container(reader, |version, body| {
            let segments = if version < 3 { Vec::new() } else { read_header(version, body)?.1 };
            Ok(segments.iter().map(|segment| segment.id).collect())
        })
    }

    /// Writes a checkpoint that omits the values in `segments`.
    fn write_checkpoint(
        &self,
        writer: &mut dyn Write,
        segments: &[SegmentEntry],
    ) -> io::Result<()> {
        let (history, engine_bytes, trailing_values) = self.to_checkpoint()?;
        let header = CheckpointHeader {
            rule: self.rule.to_string(),
            proof: self.proof.clone(),
            engine_bytes,
            history,
        };
        CHECKPOINT_FORMAT.write_container(writer, |body| {
            let mut write_chunk = |chunk: &[u8]| {
                body.write_all(&(chunk.len() as u64).to_le_bytes())?;
                body.write_all(chunk)
            };
            write_chunk(&postcard::to_vec(&header).map_err(io::Error::other)?)?;
            write_chunk(&postcard::to_vec(segments).map_err(io::Error::other)?)?;
            let first_heap = segments.last().map_or(0, |segment| segment.end);
            match trailing_values {
                TrailingValues::Slice(values) => (values.chunks(packed::PACKED_BLOCK_LEN))
                    .try_for_each(|values| write_chunk(&packed::pack_block(values))),
                TrailingValues::Store(store) => split_into_blocks(first_heap..store.len())
                    .try_for_each(|heaps| {
                        write_chunk(&packed::pack_block(&store.collect_values(heaps)?))
                    }),
            }
        })
    }

    fn to_checkpoint(&self) -> io::Result<(schema::SavedHistory, usize, TrailingValues<'_>)> {
        let history = match &self.state {
            GameState::Normal(history) => history,
            GameState::Misere(search) => {
                let bytes = postcard::to_vec(search).map_err(io::Error::other)?;
                return Ok((schema::SavedHistory::Misere(bytes), 0, TrailingValues::Slice(&[])));
            }
        };
        let (saved, trailing_values) = match &history.storage {
            HistoryStorage::InMemory(in_memory) => {
                (schema::SavedHistory::InMemory, TrailingValues::Slice(in_memory.values()))
            }
            HistoryStorage::Packed(packed_history) => {
                let saved = Box::new(packed_history.to_checkpoint(&history.statistics));
                (schema::SavedHistory::Packed(saved), TrailingValues::Store(&packed_history.store))
            }
            HistoryStorage::Windowed(windowed) => {
                let (saved, rebuilt) = windowed.to_checkpoint(&history.statistics);
                let trailing_values =
                    rebuilt.map_or(TrailingValues::Slice(&[]), TrailingValues::Store);
                (schema::SavedHistory::Windowed(Box::new(saved)), trailing_values)
            }
        };
        Ok((saved, history.count_engine_bytes(), trailing_values))
    }

    /// Reads `reader` to its end as a checkpoint that [`Self::save`] wrote for `rule` or for an
    /// [equivalent game](Self::twin).
    ///
    /// Fails with `InvalidData` if the checkpoint is corrupt, and with `Unsupported` if it has a
    /// newer format version.
    pub fn load(rule: Rule, isa: Isa, reader: &mut dyn Read) -> io::Result<Self> {
        Self::load_with_options(rule, isa, reader, LoadOptions::default())
    }

    /// Like [`Self::load`], with the files and the memory limit of `options`.
    pub fn load_with_options(
        rule: Rule,
        isa: Isa,
        reader: &mut dyn Read,
        options: LoadOptions,
    ) -> io::Result<Self> {
        let (header, store) =
            CHECKPOINT_FORMAT.read_container(reader, |version, body| match version {
                1 => format1::read_body(body),
                _ => read_body(version, body, &options),
            })?;
        let memory_limit = options.memory_limit.unwrap_or(usize::MAX);
        let settings =
            GameSettings { temp_files: options.temp_files, memory_limit, ..GameSettings::new(isa) };
        if header.rule == rule.to_string() {
            return Self::from_checkpoint(rule, settings, header, store);
        }
        let message = format!("checkpoint is for rule `{}`, expected `{rule}`", header.rule);
        let mismatch_error = || make_invalid_data_error(&message);
        let saved_rule = header.rule.parse().map_err(|_| mismatch_error())?;
        Self::from_checkpoint(saved_rule, settings, header, store)?
            .twin(&rule, u64::MAX)?
            .ok_or_else(mismatch_error)
    }

    fn from_checkpoint(
        rule: Rule,
        settings: GameSettings,
        header: CheckpointHeader,
        store: PackedValueStore,
    ) -> io::Result<Self> {
        let CheckpointHeader { proof, engine_bytes, history, .. } = header;
        let context = settings.make_context(&rule);
        let history = match history {
            schema::SavedHistory::Misere(bytes) => {
                let search = postcard::from_bytes(&bytes).map_err(|_| make_malformed_error())?;
                return Ok(Self::from_parts(rule, settings, GameState::Misere(search), proof));
            }
            schema::SavedHistory::InMemory if store.len() == 0 => {
                return Err(make_malformed_error());
            }
            schema::SavedHistory::InMemory => {
                let mut history = ValueHistory::from_store(&context, store, engine_bytes)?;
                let len = proof.as_ref().map_or(history.len(), |proof| proof.computed_to + 1);
                history.update_statistics(&context, len)?;
                history
            }
            schema::SavedHistory::Packed(saved) => {
                let (packed_history, statistics) =
                    PackedHistory::from_checkpoint(&context, *saved, store, engine_bytes);
                ValueHistory::new(
                    &rule,
                    HistoryStorage::Packed(Box::new(packed_history)),
                    statistics,
                )
            }
            schema::SavedHistory::Windowed(saved) => {
                let (windowed, statistics) =
                    WindowedHistory::from_checkpoint(&context, *saved, store, engine_bytes);
                ValueHistory::new(&rule, HistoryStorage::Windowed(Box::new(windowed)), statistics)
            }
        };
        Ok(Self::from_parts(rule, settings, GameState::Normal(Box::new(history)), proof))
    }
}

/// The values written after the checkpoint header.
enum TrailingValues<'a> {
    Slice(&'a [u32]),
    Store(&'a PackedValueStore),
}

/// Reads the header and the segment list of a checkpoint of format `version`, at least 2.
fn read_header(
    version: u32,
    body: &mut dyn BufRead,
) -> io::Result<(CheckpointHeader, Vec<SegmentEntry>)> {
    fn decode_chunk<T: DeserializeOwned>(body: &mut dyn BufRead) -> io::Result<T> {
        let bytes = read_chunk(body)?.ok_or_else(make_malformed_error)?;
        postcard::from_bytes(&bytes).map_err(|_| make_malformed_error())
    }
    Ok((decode_chunk(body)?, if version == 2 { Vec::new() } else { decode_chunk(body)? }))
}

fn read_body(
    version: u32,
    body: &mut dyn BufRead,
    options: &LoadOptions,
) -> io::Result<(CheckpointHeader, PackedValueStore)> {
    let (header, segments) = read_header(version, body)?;
    let saved_resident_bytes = match &header.history {
        schema::SavedHistory::Packed(packed_history) => packed_history.resident_bytes,
        schema::SavedHistory::Windowed(windowed) => windowed.resident_bytes,
        _ => usize::MAX,
    };
    let resident_limit =
        options.memory_limit.map_or(saved_resident_bytes, |limit| limit / RESIDENT_LIMIT_DIVISOR);
    let mut store = PackedValueStore::default();
    for segment in segments {
        let segment_store = options.segments.as_ref().ok_or_else(|| {
            let message = "the checkpoint refers to segments; set `LoadOptions::segments`";
            io::Error::new(io::ErrorKind::InvalidInput, message)
        })?;
        store.push_segment(segment_store, segment)?;
    }
    while let Some(block) = read_chunk(body)? {
        packed::parse_block(&block).ok_or_else(make_malformed_error)?;
        store.push_block(block.into());
        store.spill_to_limit(
            resident_limit.saturating_add(store.count_overhead_bytes()),
            options.temp_files.as_deref(),
        )?;
    }
    Ok((header, store))
}

/// Reads the next chunk, or `None` at the end of `body`. The length prefix may be corrupt, so the
/// buffer is not preallocated.
fn read_chunk(body: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut read_up_to = |len: u64| {
        let mut bytes = Vec::new();
        body.take(len).read_to_end(&mut bytes).map(|_| bytes)
    };
    let len = match read_up_to(size_of::<u64>() as u64)? {
        bytes if bytes.is_empty() => return Ok(None),
        len => u64::from_le_bytes(len.try_into().map_err(|_| make_malformed_error())?),
    };
    let bytes = read_up_to(len)?;
    if bytes.len() as u64 == len { Ok(Some(bytes)) } else { Err(make_malformed_error()) }
}

fn make_malformed_error() -> io::Error {
    make_invalid_data_error("malformed checkpoint body")
}
