//! The values that a reader needs to check a game's results: its cycle and its rare heaps.

use std::ops::ControlFlow;

use super::history::HistoryStorage;
use super::{Game, GameState, Summary, ValueError};

impl Game {
    /// Returns the values of one period from the pre-period on, or only the first `limit` of them.
    /// Returns `None` unless the game is proved.
    pub fn cycle_values(&self, limit: usize) -> Result<Option<Vec<u64>>, ValueError> {
        let pattern = self.proof.as_ref().map(|proof| proof.pattern);
        let heaps = pattern.map(|it| it.preperiod..it.preperiod + it.period.min(limit as u64));
        heaps.map(|heaps| self.range(heaps)).transpose()
    }

    /// Returns the first `limit` rare heaps as `(heap, value)` pairs, under the mask of `summary`,
    /// which must be a summary of this game. Returns `None` if the game is not sparse.
    pub fn rare_heaps(
        &self,
        summary: &Summary,
        limit: usize,
    ) -> Result<Option<Vec<(u64, u64)>>, ValueError> {
        let Some(stats) = summary.rarity else { return Ok(None) };
        let (mut scan_end, mut listed_heaps) = (stats.last_heap + 1, &[][..]);
        // A packed history lists its late rare heaps, which saves reading all of its values.
        if let GameState::Normal(history) = &self.state
            && let HistoryStorage::Packed(packed_history) = &history.storage
            && packed_history.mask == stats.mask
        {
            scan_end = scan_end.min(packed_history.max_small_part() as u64 + 1);
            listed_heaps = packed_history.out_of_window_heaps();
        }
        let (mut rare_heaps, mut next_heap) = (Vec::new(), 0);
        self.values(0..scan_end, &mut |values| {
            let heaps = (next_heap..).zip(values.iter().copied());
            rare_heaps
                .extend(heaps.filter(|&(heap, value)| !stats.mask.is_common(heap, value as u32)));
            next_heap += values.len() as u64;
            if rare_heaps.len() < limit {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        let listed_heaps = listed_heaps.iter().filter(|&&(heap, _)| heap <= stats.last_heap);
        rare_heaps.extend(listed_heaps.map(|&(heap, value)| (heap, u64::from(value))));
        rare_heaps.truncate(limit);
        Ok(Some(rare_heaps))
    }
}
