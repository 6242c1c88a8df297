//! Reader for checkpoint format 1, which converts it to the format 2 schema.
//!
//! These types mirror format 1 field by field, so their layout must never change. All verified
//! heaps are preserved. A cycle search or cycle verification in progress is restarted.

use std::io::{self, BufRead};
use std::sync::Arc;

use serde::Deserialize;

use crate::container::make_invalid_data_error;
use crate::game::schema::{self, CheckpointHeader};
use crate::game::value_store::PackedValueStore;
use crate::game::{digest, packed};
use crate::{engine, period};

/// The initial `max_small_part` of a window in format 1.
const INITIAL_PART_LIMIT: usize = 1 << 17;

/// A sequence of packed value blocks.
type PackedBlocks<'a> = Vec<&'a [u8]>;

#[derive(Deserialize)]
struct CheckpointV1<'a> {
    rule: &'a str,
    proof: Option<ProofV1<'a>>,
    statistics: StatisticsV1<'a>,
    history: HistoryV1<'a>,
}

#[derive(Deserialize)]
struct ProofV1<'a> {
    pattern: PatternV1,
    theorem: &'a str,
    computed_to: u64,
    certificate: &'a str,
}

#[derive(Clone, Copy, Deserialize)]
struct PatternV1 {
    preperiod: u64,
    period: u64,
    saltus: u64,
}

#[derive(Deserialize)]
struct StatisticsV1<'a> {
    len: u64,
    /// Per value: the counts by heap parity, the last heaps by parity, and the first heap.
    by_value: Vec<([u64; 2], [u64; 2], u64)>,
    leading_zeros: u64,
    block_count: u64,
    chain: u128,
    prefix_hashes: Vec<u64>,
    #[serde(borrow)]
    pending: PackedBlocks<'a>,
}

#[derive(Deserialize)]
enum HistoryV1<'a> {
    InMemory {
        #[serde(borrow)]
        values: PackedBlocks<'a>,
        _first_len: usize,
        engine_bytes: usize,
    },
    Windowed(Box<WindowedHistoryV1<'a>>),
}

#[derive(Deserialize)]
struct WindowedHistoryV1<'a> {
    #[serde(borrow)]
    snapshot_index: SnapshotIndexV1<'a>,
    window: WindowV1<'a>,
    last_search_len: u64,
    no_cycle_before: u64,
    cycle: Option<PatternV1>,
    cycle_search: Option<CycleSearchV1<'a>>,
    proof_progress: ProofProgressV1<'a>,
}

#[derive(Deserialize)]
struct SnapshotIndexV1<'a> {
    mask_bits: u32,
    mask_position: Option<bool>,
    last_rare: u64,
    max_small_part: usize,
    width: usize,
    #[serde(borrow)]
    initial_values: PackedBlocks<'a>,
    snapshots: SampledSeriesV1<&'a [u8]>,
    hashes: SampledSeriesV1<u64>,
}

#[derive(Deserialize)]
struct SampledSeriesV1<T> {
    spacing: u64,
    max_len: usize,
    items: Vec<T>,
}

#[derive(Deserialize)]
struct WindowV1<'a> {
    max_small_part: usize,
    len: u64,
    evicted_count: u64,
    #[serde(borrow)]
    values: PackedBlocks<'a>,
    _fill_replay: Option<ReplayV1<'a>>,
    engine_bytes: usize,
}

/// The next heap to read, the end heap of the buffered values, and those values.
type ReplayV1<'a> = (u64, u64, PackedBlocks<'a>);

#[derive(Deserialize)]
enum CycleSearchV1<'a> {
    MatchingHashes {
        #[serde(borrow)]
        _replay: ReplayV1<'a>,
        _hashes: Option<(u64, u64)>,
        _min_distance: Option<u64>,
    },
    ComparingValues {
        _early: ReplayV1<'a>,
        _late: ReplayV1<'a>,
        _preperiod: u64,
    },
}

#[derive(Deserialize)]
struct ProofProgressV1<'a> {
    max_small_part: u64,
    resolved_from: u64,
    #[serde(borrow)]
    _verification: Option<(WindowV1<'a>, u64)>,
    statistics: StatisticsV1<'a>,
    _statistics_replay: Option<ReplayV1<'a>>,
}

/// Parses a format 1 `body` into the current header and value store.
pub fn read_body(body: &mut dyn BufRead) -> io::Result<(CheckpointHeader, PackedValueStore)> {
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes)?;
    let converted = postcard::from_bytes(&bytes).ok().and_then(CheckpointV1::into_current_format);
    converted.ok_or_else(|| make_invalid_data_error("malformed checkpoint body (format 1)"))
}

impl CheckpointV1<'_> {
    fn into_current_format(self) -> Option<(CheckpointHeader, PackedValueStore)> {
        let mut store = PackedValueStore::default();
        let (history, engine_bytes) = match self.history {
            HistoryV1::InMemory { values, engine_bytes, .. } => {
                for block in values {
                    packed::parse_block(block)?;
                    store.push_block(block.into());
                }
                (schema::SavedHistory::InMemory, engine_bytes)
            }
            HistoryV1::Windowed(windowed) => {
                let engine_bytes = windowed.window.engine_bytes;
                (
                    schema::SavedHistory::Windowed(Box::new(
                        windowed.into_current_format(self.statistics)?,
                    )),
                    engine_bytes,
                )
            }
        };
        let proof = self.proof.map(|ProofV1 { pattern, theorem, computed_to, certificate }| {
            period::Proof::from_columns(pattern.into(), theorem, computed_to, certificate)
        });
        let proof = proof.transpose().ok()?;
        Some((CheckpointHeader { rule: self.rule.into(), proof, engine_bytes, history }, store))
    }
}

impl WindowedHistoryV1<'_> {
    fn into_current_format(self, statistics: StatisticsV1) -> Option<schema::SavedWindowedHistory> {
        let Self { snapshot_index, window, proof_progress, no_cycle_before, .. } = self;
        let WindowV1 { max_small_part, len, evicted_count, .. } = window;
        let values = unpack_blocks(&window.values)?;
        // Discard a partially filled window, which may have been growing to the full history.
        let is_filled =
            values.len() as u64 + evicted_count == len && max_small_part as u64 + 1 < len;
        let window =
            is_filled.then_some(schema::WindowData { max_small_part, len, evicted_count, values });
        let max_small_part = if is_filled {
            max_small_part
        } else {
            snapshot_index.max_small_part.max(INITIAL_PART_LIMIT.min(len as usize / 4))
        };
        let snapshot_index = schema::SnapshotIndex {
            mask: engine::Mask {
                bits: snapshot_index.mask_bits,
                parity_offset: snapshot_index.mask_position,
            },
            last_rare: snapshot_index.last_rare,
            width: snapshot_index.width,
            initial_values: packed::pack_block(&unpack_blocks(&snapshot_index.initial_values)?),
            snapshots: snapshot_index.snapshots.into_current_format(Arc::from),
            pinned_snapshots: Vec::new(),
            hashes: snapshot_index.hashes.into_current_format(|hash| hash),
        };
        let last_search_len =
            if self.cycle_search.is_some() { no_cycle_before } else { self.last_search_len };
        Some(schema::SavedWindowedHistory {
            len,
            statistics: statistics.into_current_format()?,
            prefix_statistics: proof_progress.statistics.into_current_format()?,
            snapshot_index,
            max_small_part,
            window,
            scan_progress: None,
            next_rare_value: None,
            resident_bytes: 0,
            search_state: schema::CycleSearchState {
                last_search_len,
                no_cycle_before,
                cycle: self.cycle.map(PatternV1::into),
            },
            search_progress: None,
            witnesses: schema::WitnessBounds {
                from_heap: proof_progress.resolved_from,
                witness_bound: proof_progress.max_small_part,
                // Format 1 started A at the smallest valid power of two and doubled it on failure.
                failed_part_limit: proof_progress.max_small_part / 2,
            },
            verification: None,
        })
    }
}

impl StatisticsV1<'_> {
    fn into_current_format(self) -> Option<schema::SavedStatistics> {
        let Self {
            len,
            by_value,
            leading_zeros,
            block_count,
            chain,
            prefix_hashes: prefixes,
            pending,
        } = self;
        let heaps = by_value.into_iter().map(|(count, last, first)| schema::ValueOccurrences {
            count,
            last_heap: last,
            first_heap: first,
        });
        let values = (0..).zip(heaps).filter(|(_, heaps)| heaps.count != [0, 0]).collect();
        let pending = unpack_blocks(&pending)?;
        let digest = digest::SequenceDigest {
            leading_zeros,
            block_count,
            chain,
            block_prefix_hashes: prefixes,
            pending,
        };
        Some(schema::SavedStatistics { len, values, digest })
    }
}

impl<T> SampledSeriesV1<T> {
    fn into_current_format<U>(self, convert_item: impl Fn(T) -> U) -> schema::SampledSeries<U> {
        let Self { spacing, max_len, items } = self;
        schema::SampledSeries {
            first_heap: spacing,
            spacing,
            max_len,
            items: items.into_iter().map(convert_item).collect(),
        }
    }
}

impl From<PatternV1> for period::Pattern {
    fn from(PatternV1 { preperiod, period, saltus }: PatternV1) -> Self {
        Self { preperiod, period, saltus }
    }
}

fn unpack_blocks(blocks: &PackedBlocks) -> Option<Vec<u32>> {
    let mut values = Vec::new();
    for block in blocks {
        let (width, bytes) = packed::parse_block(block)?;
        packed::unpack_into(width, bytes, &mut values);
    }
    Some(values)
}
