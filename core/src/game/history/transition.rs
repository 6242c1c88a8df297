//! Transitions between the storage representations of a history.
//!
//! ```text
//! InMemory ─► Windowed   sparse, and the last rare heap is far behind or memory is low
//! InMemory ─► Packed     memory is low, and the last rare heap is too recent for a window
//! Windowed ─► Packed     a new rare heap is found
//! Packed   ─► Windowed   the last rare heap is far behind again
//! Packed   ─► InMemory   rare heaps are frequent, and enough memory is available
//! ```
//!
//! The third is the final phase of [`WindowedHistory`]. The others are selected here, after a
//! proof search.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use super::{HistoryStorage, ValueHistory, to_index_range};
use crate::game::in_memory::InMemoryHistory;
use crate::game::packed_history::PackedHistory;
use crate::game::statistics::{RareHeapStats, ValueStatistics};
use crate::game::step::StepContext;
use crate::game::tuning::{
    BYTES_PER_HEAP, MAX_RARE_HEAPS, MAX_WINDOWED_VALUE, MIN_HISTORY_TO_WINDOW_RATIO,
    OUT_OF_WINDOW_THRESHOLD,
};
use crate::game::value_store::{PackedValueStore, split_into_blocks};
use crate::game::window::{self};
use crate::game::windowed::{ValueSource, WindowedHistory};

/// Returns the best mask of `statistics`, if a sliding window can compute the game under it.
fn find_window_mask(
    context: &StepContext,
    statistics: &ValueStatistics,
    initial_values: &[u32],
) -> Option<RareHeapStats> {
    statistics.find_best_mask(context.rule).filter(|rare_stats| {
        statistics.max_value() < MAX_WINDOWED_VALUE
            && window::is_supported(context, rare_stats.mask, initial_values)
    })
}

impl ValueHistory {
    /// Creates a history from the values in `store`. It is in memory, unless that exceeds the memory
    /// limit and the game is sparse enough for packed storage.
    pub fn from_store(
        context: &StepContext,
        store: PackedValueStore,
        engine_bytes: usize,
    ) -> io::Result<Self> {
        let (len, mut statistics) = (store.len(), ValueStatistics::default());
        if len as usize * BYTES_PER_HEAP + 2 * engine_bytes > context.memory_limit {
            for heaps in split_into_blocks(0..len) {
                statistics.add_values(&store.collect_values(heaps)?);
            }
            let initial_values =
                store.collect_values(0..len.min(window::compute_min_sample_len(context.rule)))?;
            if let Some(rare_stats) = find_window_mask(context, &statistics, &initial_values)
                && rare_stats.count <= MAX_RARE_HEAPS
                && let Some(part_limit) =
                    PackedHistory::select_part_limit(context, len, rare_stats.count)
            {
                let packed_history =
                    PackedHistory::with_mask(context, store, rare_stats.mask, part_limit, 0)?;
                return Ok(Self::new(
                    context.rule,
                    HistoryStorage::Packed(packed_history.into()),
                    statistics,
                ));
            }
        }
        let in_memory = InMemoryHistory::new(store.collect_values(0..len)?, engine_bytes);
        Ok(Self::new(context.rule, HistoryStorage::InMemory(in_memory), statistics))
    }

    /// Returns a better representation for an in-memory or packed history, if there is one.
    pub(super) fn select_storage(
        &self,
        context: &StepContext,
        under_memory_pressure: bool,
    ) -> io::Result<Option<HistoryStorage>> {
        let len = self.len();
        // Past half the limit a repeated-window proof may exist, which needs `WindowedHistory`.
        let is_long = len > context.tuning.guy_smith_limit / 2;
        let is_worthwhile = len
            >= (MIN_HISTORY_TO_WINDOW_RATIO * context.tuning.part_limit_range[0]) as u64
            && context.target_len / len >= MIN_HISTORY_TO_WINDOW_RATIO as u64;
        let prefers_window = is_long || is_worthwhile || under_memory_pressure;
        let packed_history = if let HistoryStorage::Packed(packed_history) = &self.storage {
            Some(packed_history)
        } else {
            None
        };
        let has_small_values = self.statistics.max_value() < MAX_WINDOWED_VALUE;
        if packed_history.is_none() && !(prefers_window && has_small_values) {
            return Ok(None);
        }
        let statistics = self.compute_statistics(context, &self.statistics, len)?;
        let initial_values =
            self.collect_values(context, 0..len.min(window::compute_min_sample_len(context.rule)))?;
        let rare_stats = find_window_mask(context, &statistics, &initial_values);

        if let Some(rare_stats) = rare_stats.filter(|_| prefers_window) {
            let source: &ValueSource = &|heaps: Range<u64>| match &self.storage {
                HistoryStorage::InMemory(in_memory) => {
                    Ok(in_memory.values()[to_index_range(heaps)].into())
                }
                _ => self.collect_values(context, heaps).map(Cow::Owned),
            };
            let memory_sizes = [
                self.count_engine_bytes(),
                context.memory_limit.saturating_sub(self.count_allocated_bytes()),
            ];
            if let Some(windowed) = WindowedHistory::try_from_history(
                context,
                (source, len),
                rare_stats,
                memory_sizes,
                under_memory_pressure,
            )? {
                return Ok(Some(HistoryStorage::Windowed(Box::new(windowed))));
            }
        }
        let rare_stats = rare_stats.filter(|rare_stats| rare_stats.count <= MAX_RARE_HEAPS);
        match (packed_history, rare_stats) {
            (None, Some(rare_stats))
                if under_memory_pressure && !self.has_memory_to_double(context) =>
            {
                self.try_pack(context, rare_stats)
            }
            (None, _) => Ok(None),
            (Some(packed_history), _) => {
                self.reselect_packed_storage(context, packed_history, &statistics, rare_stats)
            }
        }
    }

    /// Returns whether an in-memory history of twice the current length fits the memory limit.
    fn has_memory_to_double(&self, context: &StepContext) -> bool {
        2 * (self.len() as usize * BYTES_PER_HEAP + self.count_engine_bytes())
            <= context.memory_limit
    }

    /// Converts an in-memory history to a packed one, if both fit in memory at the same time.
    fn try_pack(
        &self,
        context: &StepContext,
        rare_stats: RareHeapStats,
    ) -> io::Result<Option<HistoryStorage>> {
        let len = self.len();
        let Some(max_small_part) = PackedHistory::select_part_limit(context, len, rare_stats.count)
        else {
            return Ok(None);
        };
        let (mut store, available_bytes) = (
            PackedValueStore::default(),
            context.memory_limit.saturating_sub(self.count_allocated_bytes()),
        );
        for heaps in split_into_blocks(0..len) {
            store.push_values(&self.collect_values(context, heaps)?);
            // The history may exceed a limit that was lowered. Spilling it is then the only remedy.
            let store_limit = available_bytes.max(store.count_overhead_bytes());
            if !store.spill_to_limit(store_limit, context.temp_files)? {
                return Ok(None);
            }
        }
        let packed_history =
            PackedHistory::with_mask(context, store, rare_stats.mask, max_small_part, 0)?;
        Ok(Some(HistoryStorage::Packed(Box::new(packed_history))))
    }

    /// Returns an in-memory history if rare heaps are frequent and memory allows. Otherwise returns
    /// a packed history with the mask of `best`, if that has fewer rare heaps.
    fn reselect_packed_storage(
        &self,
        context: &StepContext,
        packed_history: &PackedHistory,
        statistics: &ValueStatistics,
        best: Option<RareHeapStats>,
    ) -> io::Result<Option<HistoryStorage>> {
        let (len, engine_bytes) = (self.len(), self.count_engine_bytes());
        if self.has_memory_to_double(context)
            && (best.is_none()
                || packed_history.out_of_window_heaps().len() >= OUT_OF_WINDOW_THRESHOLD)
        {
            return Ok(Some(HistoryStorage::InMemory(InMemoryHistory::new(
                self.collect_values(context, 0..len)?,
                engine_bytes,
            ))));
        }
        let current = statistics.count_rare_heaps(packed_history.mask);
        let Some(best) = best.filter(|best| best.count < current.count) else { return Ok(None) };
        let store = packed_history.store.clone();
        let packed_history = PackedHistory::with_mask(
            context,
            store,
            best.mask,
            packed_history.max_small_part(),
            engine_bytes,
        )?;
        Ok(Some(HistoryStorage::Packed(Box::new(packed_history))))
    }
}
