//! Converts a windowed history to and from its checkpoint form, and shifts it for an equivalent
//! game.

use super::cycle_search::CycleSearch;
use super::snapshots::compute_rare_part_bound;
use super::{WindowedHistory, WindowedPhase};
use crate::game::packed;
use crate::game::schema;
use crate::game::statistics::ValueStatistics;
use crate::game::step::StepContext;
use crate::game::value_store::PackedValueStore;
use crate::game::window::SlidingWindow;

impl WindowedHistory {
    /// Returns the checkpoint form, and the values rebuilt so far if a rebuild is in progress.
    pub fn to_checkpoint(
        &self,
        statistics: &ValueStatistics,
    ) -> (schema::SavedWindowedHistory, Option<&PackedValueStore>) {
        let mut saved = schema::SavedWindowedHistory {
            len: self.len,
            statistics: statistics.to_checkpoint(),
            prefix_statistics: self.prefix_statistics.to_checkpoint(),
            snapshot_index: self.snapshot_index.clone(),
            max_small_part: self.max_small_part,
            window: Some(self.window.data.clone()),
            scan_progress: None,
            next_rare_value: None,
            resident_bytes: 0,
            search_state: self.search,
            search_progress: None,
            witnesses: self.witnesses,
            verification: None,
        };
        let (mut replays, mut rebuilt) = (Vec::from_iter(&self.replay), None);
        match &self.phase {
            WindowedPhase::Extending(scan_progress) => {
                saved.scan_progress.clone_from(scan_progress)
            }
            WindowedPhase::SearchingCycle(search) => {
                (saved.search_progress, replays) =
                    (Some(search.to_checkpoint()), search.list_active_replays())
            }
            WindowedPhase::VerifyingCycle(verification) => saved.verification = Some(*verification),
            WindowedPhase::ResolvingHeap(resolver) => {
                saved.scan_progress = Some(resolver.scan.to_checkpoint());
                replays = resolver.list_active_replays();
            }
            WindowedPhase::RebuildingHistory(value, store) => {
                (saved.next_rare_value, rebuilt) = (Some(*value), Some(store));
                saved.resident_bytes = store.count_allocated_bytes();
            }
        }
        for replay in replays {
            saved.snapshot_index.pin_snapshot(replay.take_snapshot(&self.snapshot_index));
        }
        (saved, rebuilt)
    }

    /// Restores the history and its statistics. `rebuilt` holds the values of a rebuild in
    /// progress.
    pub fn from_checkpoint(
        context: &StepContext,
        saved: schema::SavedWindowedHistory,
        rebuilt: PackedValueStore,
        engine_bytes: usize,
    ) -> (Self, ValueStatistics) {
        let phase = if let Some(search) = saved.search_progress {
            WindowedPhase::SearchingCycle(CycleSearch::from_checkpoint(
                context,
                &saved.snapshot_index,
                search,
            ))
        } else if let Some(verification) = saved.verification {
            WindowedPhase::VerifyingCycle(verification)
        } else if let Some(value) = saved.next_rare_value {
            WindowedPhase::RebuildingHistory(value, rebuilt)
        } else {
            WindowedPhase::Extending(saved.scan_progress)
        };
        let windowed = Self {
            len: saved.len,
            snapshot_index: saved.snapshot_index,
            max_small_part: saved.max_small_part,
            window: match saved.window {
                Some(window) => SlidingWindow::new(window, engine_bytes),
                None => {
                    SlidingWindow::new_empty(context, saved.max_small_part, saved.len, engine_bytes)
                }
            },
            search: saved.search_state,
            witnesses: saved.witnesses,
            prefix_statistics: saved.prefix_statistics.into(),
            phase,
            replay: None,
        };
        (windowed, saved.statistics.into())
    }

    /// Returns the first `len` heaps of the equivalent game in `context`, which has `shift` more
    /// leading zeros. Its window is filled lazily. `statistics_len` is the length of this game's
    /// statistics.
    pub fn with_shift(
        &self,
        context: &StepContext,
        shift: i64,
        len: u64,
        statistics_len: u64,
    ) -> Self {
        let mut snapshot_index = self.snapshot_index.with_shift(shift, len);
        if let Some(state) = self.get_resident_state(statistics_len) {
            snapshot_index.pin_snapshot((
                statistics_len.saturating_add_signed(shift),
                packed::pack_block(state),
            ));
        }
        let max_small_part = self
            .max_small_part
            .max(compute_rare_part_bound(context.rule, snapshot_index.last_rare));
        let prefix_statistics = Some(self.prefix_statistics.with_shift(shift))
            .filter(|statistics| statistics.len() <= len);
        Self {
            len,
            snapshot_index,
            max_small_part,
            window: SlidingWindow::new_empty(
                context,
                max_small_part,
                len,
                self.count_engine_bytes(),
            ),
            search: self.search.with_shift(shift, len),
            witnesses: self.witnesses.with_shift(shift, len),
            prefix_statistics: prefix_statistics.unwrap_or_default(),
            phase: WindowedPhase::Extending(None),
            replay: None,
        }
    }
}
