//! The value history of a normal-play game, in one of three storage representations.
//!
//! Results do not depend on the representation.

mod schedule;
mod transition;

use std::io;
use std::ops::Range;

use super::batch_sizer::BatchSizer;
use super::in_memory::InMemoryHistory;
use super::packed_history::PackedHistory;
use super::statistics::ValueStatistics;
use super::step::{StepContext, StepOutcome};
use super::tuning::{MIN_BLOCK_BATCH_SIZE, MIN_STATISTICS_LEN, STATISTICS_LAG};
use super::value_store::{PackedValueStore, split_into_blocks};
use super::window::{READ_MARGIN, SlidingWindow};
use super::windowed::{ReplayReader, WindowedHistory};
use crate::period::{self, Proof};
use crate::rule::Rule;
use crate::stop::Stop;
use schedule::ProofSearchSchedule;

/// The storage representation of a history.
pub enum HistoryStorage {
    InMemory(InMemoryHistory),
    Packed(Box<PackedHistory>),
    Windowed(Box<WindowedHistory>),
}

/// The computed values of a normal-play game, with their statistics.
pub struct ValueHistory {
    pub storage: HistoryStorage,
    /// Statistics of a prefix of the values. They may lag behind the history.
    pub statistics: ValueStatistics,
    batch_sizer: BatchSizer,
    search_schedule: ProofSearchSchedule,
}

/// Cached reader state, which makes sequential reads cheap.
#[derive(Default)]
pub struct ReadCursor {
    replay: Option<ReplayReader>,
    unpacked: Vec<u32>,
}

impl ReadCursor {
    pub fn count_allocated_bytes(&self) -> usize {
        self.replay.as_ref().map_or(0, ReplayReader::count_allocated_bytes)
            + self.unpacked.capacity() * size_of::<u32>()
    }
}

impl ValueHistory {
    pub fn new(rule: &Rule, storage: HistoryStorage, statistics: ValueStatistics) -> Self {
        let uses_block_engine = rule.find_max_parts().is_some_and(|max_parts| max_parts <= 2);
        let batch_sizer = BatchSizer::new(if uses_block_engine { MIN_BLOCK_BATCH_SIZE } else { 1 });
        Self { storage, statistics, batch_sizer, search_schedule: ProofSearchSchedule::default() }
    }

    pub fn from_values(rule: &Rule, values: Vec<u32>) -> Self {
        Self::new(
            rule,
            HistoryStorage::InMemory(InMemoryHistory::new(values, 0)),
            ValueStatistics::default(),
        )
    }

    /// Returns the number of computed heaps.
    pub fn len(&self) -> u64 {
        match &self.storage {
            HistoryStorage::InMemory(in_memory) => in_memory.values().len() as u64,
            HistoryStorage::Packed(packed_history) => packed_history.store.len(),
            HistoryStorage::Windowed(windowed) => windowed.len(),
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.statistics.count_allocated_bytes()
            + match &self.storage {
                HistoryStorage::InMemory(in_memory) => in_memory.count_allocated_bytes(),
                HistoryStorage::Packed(packed_history) => packed_history.count_allocated_bytes(),
                HistoryStorage::Windowed(windowed) => windowed.count_allocated_bytes(),
            }
    }

    pub fn count_engine_bytes(&self) -> usize {
        match &self.storage {
            HistoryStorage::InMemory(in_memory) => in_memory.engine_bytes,
            HistoryStorage::Packed(packed_history) => packed_history.count_engine_bytes(),
            HistoryStorage::Windowed(windowed) => windowed.count_engine_bytes(),
        }
    }

    /// Returns whether the last proof search covered all computed heaps.
    pub fn is_proof_search_current(&self) -> bool {
        !matches!(self.storage, HistoryStorage::Windowed(_))
            && self.search_schedule.last_search_len() == self.len()
    }

    /// Returns a prefix of the values of `heaps`, non-empty unless `heaps` is empty. All of `heaps`
    /// must be computed.
    pub fn read_chunk<'a>(
        &'a self,
        context: &StepContext,
        cursor: &'a mut ReadCursor,
        heaps: Range<u64>,
    ) -> io::Result<&'a [u32]> {
        self.storage.read_chunk(context, cursor, heaps)
    }

    /// Returns all values of `heaps`.
    pub fn collect_values(&self, context: &StepContext, heaps: Range<u64>) -> io::Result<Vec<u32>> {
        let mut values = Vec::with_capacity((heaps.end - heaps.start) as usize);
        self.storage.for_each_chunk(context, heaps, |chunk| values.extend_from_slice(chunk))?;
        Ok(values)
    }

    /// Computes the statistics of the first `len` heaps, resuming from `prefix` unless it is
    /// longer.
    pub fn compute_statistics(
        &self,
        context: &StepContext,
        prefix: &ValueStatistics,
        len: u64,
    ) -> io::Result<ValueStatistics> {
        let mut statistics =
            if prefix.len() <= len { prefix.clone() } else { ValueStatistics::default() };
        self.storage.for_each_chunk(context, statistics.len()..len, |values| {
            statistics.add_values(values)
        })?;
        Ok(statistics)
    }

    /// Runs a few milliseconds of computation or proof search.
    pub fn run_step(&mut self, context: &StepContext) -> io::Result<StepOutcome> {
        // Reserve memory for the statistics to double, and for a summary's copy of them.
        let context = &StepContext {
            memory_limit: context
                .memory_limit
                .saturating_sub(3 * self.statistics.count_allocated_bytes()),
            ..*context
        };
        if let HistoryStorage::Windowed(windowed) = &mut self.storage {
            let outcome =
                windowed.run_step(context, &mut self.batch_sizer, &mut self.statistics)?;
            if let Some((store, mask, rare)) = windowed.take_rebuilt_history() {
                let (max_small_part, engine_bytes) =
                    (windowed.max_small_part(), windowed.count_engine_bytes());
                let packed_history = PackedHistory::new(
                    context,
                    store,
                    mask,
                    vec![rare],
                    max_small_part,
                    engine_bytes,
                );
                self.storage = HistoryStorage::Packed(Box::new(packed_history));
            }
            return Ok(outcome);
        }
        // An I/O error discards the search result, so reset the schedule to repeat the search.
        self.step_full_history(context)
            .inspect_err(|_| self.search_schedule = ProofSearchSchedule::default())
    }

    fn step_full_history(&mut self, context: &StepContext) -> io::Result<StepOutcome> {
        let stop = if self.len() >= context.target_len {
            Some(Stop::Heaps)
        } else {
            self.compute_batch(context)?
        };
        let (len, under_memory_pressure) = (self.len(), stop == Some(Stop::Memory));
        let mut proof = None;
        if self.search_schedule.should_search(len)
            || stop.is_some() && !self.is_proof_search_current()
        {
            proof =
                self.search_schedule.time_search(len, || self.storage.find_proof(context.rule))?;
        } else if !under_memory_pressure {
            return Ok(stop.map_or(StepOutcome::Continue, StepOutcome::Stop));
        }
        // A proof beyond `guy_smith_limit` may be superseded by a repeated-window proof.
        if proof.as_ref().is_none_or(|proof| proof.computed_to > context.tuning.guy_smith_limit)
            && let Some(storage) = self.select_storage(context, under_memory_pressure)?
        {
            (self.storage, self.search_schedule) = (storage, ProofSearchSchedule::default());
            return Ok(StepOutcome::Continue);
        }
        let Some(proof) = proof else {
            return Ok(stop.map_or(StepOutcome::Continue, StepOutcome::Stop));
        };
        self.trim_to_proof(context, &proof)?;
        Ok(StepOutcome::Proved(proof))
    }

    /// Computes one batch of heaps unless a proof search is scheduled. Returns any reason to stop.
    fn compute_batch(&mut self, context: &StepContext) -> io::Result<Option<Stop>> {
        let len = self.len();
        if self.search_schedule.should_search(len) {
            return Ok(None);
        }
        self.update_statistics(context, len)?;
        let (end, Self { storage, statistics, batch_sizer, search_schedule }) =
            (context.target_len.min(ProofSearchSchedule::compute_next_search_len(len)), &mut *self);
        let stop = match storage {
            HistoryStorage::InMemory(in_memory) => search_schedule
                .time_computation(|| in_memory.compute_batch(context, batch_sizer, end)),
            HistoryStorage::Packed(packed_history) => {
                let previous_count = packed_history.out_of_window_heaps().len();
                let stop = search_schedule.time_computation(|| {
                    packed_history.step_extending(context, batch_sizer, end, statistics)
                })?;
                // Rare heaps are expensive, so reselect storage and mask when their count doubles.
                if packed_history.out_of_window_heaps().len() > previous_count
                    && packed_history.out_of_window_heaps().len().is_power_of_two()
                {
                    *search_schedule = ProofSearchSchedule::default();
                }
                stop
            }
            HistoryStorage::Windowed(_) => None,
        };
        // Update the statistics while the new values are in cache.
        self.update_statistics(context, self.len())?;
        Ok(stop.or((self.len() >= context.target_len).then_some(Stop::Heaps)))
    }

    /// Updates the statistics to cover `len - STATISTICS_LAG` heaps.
    pub fn update_statistics(&mut self, context: &StepContext, len: u64) -> io::Result<()> {
        if self.statistics.len() > len {
            self.statistics = ValueStatistics::default();
        }
        if len < MIN_STATISTICS_LEN {
            return Ok(());
        }
        self.storage.for_each_chunk(
            context,
            self.statistics.len()..len - STATISTICS_LAG,
            |values| self.statistics.add_values(values),
        )
    }

    /// Frees the data that is needed neither by `proof` nor by an equivalent game's proof.
    pub fn trim_to_proof(&mut self, context: &StepContext, proof: &Proof) -> io::Result<()> {
        let len = proof.computed_to + 1;
        match &mut self.storage {
            HistoryStorage::InMemory(in_memory) => in_memory.trim_to_len(len + STATISTICS_LAG),
            HistoryStorage::Packed(packed_history) => packed_history.release_window(context),
            HistoryStorage::Windowed(_) => {}
        }
        self.update_statistics(context, len)
    }

    /// Returns the first `len` heaps of the equivalent game in `context`, which has `shift` more
    /// leading zeros. `own_context` belongs to this game.
    pub fn with_shift(
        &self,
        own_context: &StepContext,
        context: &StepContext,
        shift: i64,
        len: u64,
    ) -> io::Result<Self> {
        let fits_window = |max_small_part| {
            len >= SlidingWindow::compute_min_len(context, max_small_part)
                + STATISTICS_LAG
                + READ_MARGIN as u64
        };
        let storage = match &self.storage {
            HistoryStorage::InMemory(in_memory) => {
                HistoryStorage::InMemory(in_memory.with_shift(shift, len))
            }
            HistoryStorage::Packed(packed_history)
                if fits_window(packed_history.max_small_part()) =>
            {
                HistoryStorage::Packed(Box::new(packed_history.with_shift(context, shift, len)?))
            }
            HistoryStorage::Windowed(windowed) if fits_window(windowed.max_small_part()) => {
                HistoryStorage::Windowed(Box::new(windowed.with_shift(
                    context,
                    shift,
                    len,
                    self.statistics.len(),
                )))
            }
            _ => {
                let initial_values = self
                    .collect_values(own_context, 0..self.len().min(len + shift.unsigned_abs()))?;
                HistoryStorage::InMemory(
                    InMemoryHistory::new(initial_values, 0).with_shift(shift, len),
                )
            }
        };
        Ok(Self::new(context.rule, storage, self.statistics.with_shift(shift)))
    }
}

impl HistoryStorage {
    /// Returns the store of a packed history, or of a windowed one that is being rebuilt.
    pub fn value_store_mut(&mut self) -> Option<&mut PackedValueStore> {
        match self {
            Self::InMemory(_) => None,
            Self::Packed(packed_history) => Some(&mut packed_history.store),
            Self::Windowed(windowed) => windowed.rebuilt_store_mut(),
        }
    }

    fn read_chunk<'a>(
        &'a self,
        context: &StepContext,
        cursor: &'a mut ReadCursor,
        heaps: Range<u64>,
    ) -> io::Result<&'a [u32]> {
        match self {
            Self::InMemory(in_memory) => Ok(&in_memory.values()[to_index_range(heaps)]),
            Self::Windowed(windowed) => Ok(windowed.read_chunk(context, &mut cursor.replay, heaps)),
            Self::Packed(packed_history) => {
                cursor.unpacked.clear();
                packed_history.store.read_into(
                    split_into_blocks(heaps).next().unwrap_or(0..0),
                    &mut cursor.unpacked,
                )?;
                Ok(&cursor.unpacked)
            }
        }
    }

    fn for_each_chunk(
        &self,
        context: &StepContext,
        mut heaps: Range<u64>,
        mut visit: impl FnMut(&[u32]),
    ) -> io::Result<()> {
        let mut cursor = ReadCursor::default();
        while !heaps.is_empty() {
            let values = self.read_chunk(context, &mut cursor, heaps.clone())?;
            heaps.start += values.len() as u64;
            visit(values);
        }
        Ok(())
    }

    fn find_proof(&self, rule: &Rule) -> io::Result<Option<Proof>> {
        match self {
            Self::InMemory(in_memory) => Ok(period::find_proof(rule, in_memory.values())),
            Self::Packed(packed_history) => packed_history.find_proof(rule),
            Self::Windowed(_) => Ok(None),
        }
    }
}

fn to_index_range(heaps: Range<u64>) -> Range<usize> {
    heaps.start as usize..heaps.end as usize
}
