//! Finds a witness whose parts have both left the window.
//!
//! The checker saves one state of checked values at regular intervals. The untrusted source replays
//! the sequence from those snapshots to find the split. The checker then recomputes the values of its
//! two parts from the snapshots with scalar code.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::plan::{StreamClaim, StreamPlan};
use super::source::ValueSource;
use super::window::{ValueWindow, find_xor};
use crate::mismatch::Mismatch;

/// States at evenly spaced heaps past the head. The spacing doubles when the list is full.
#[derive(Default, Serialize, Deserialize)]
pub struct SnapshotList {
    /// Each entry is a heap and the `state_len` values before it.
    snapshots: Vec<(usize, Vec<u16>)>,
    /// Snapshots are 2^`spacing_exponent` batches apart.
    spacing_exponent: u32,
}

impl SnapshotList {
    /// Saves the state at the end of `window` if a snapshot is scheduled there.
    pub fn record_batch(&mut self, plan: &StreamPlan, window: &ValueWindow) {
        let end = window.len();
        let is_scheduled = |heap: usize, exponent| {
            (heap - plan.head_len).is_multiple_of(plan.batch_len << exponent)
        };
        if end < plan.head_len || !is_scheduled(end, self.spacing_exponent) {
            return;
        }
        self.snapshots
            .push((end, window.get_recent_values(end - plan.claim.state_len..end).to_vec()));
        if self.snapshots.len() > plan.max_snapshot_count {
            self.spacing_exponent += 1;
            self.snapshots.retain(|&(heap, _)| is_scheduled(heap, self.spacing_exponent));
        }
    }

    /// Checks that a split of `heap` with no part in the head has the value `option`. All smaller
    /// heaps must have been checked.
    pub fn check_distant_witness(
        &self,
        plan: &StreamPlan,
        source: &dyn ValueSource,
        window: &ValueWindow,
        heap: usize,
        option: u16,
    ) -> Result<(), Mismatch> {
        let (claim, head_len) = (&plan.claim, plan.head_len);
        let limit = claim.part_limit.filter(|&(first, _)| heap >= first).map(|pair| pair.1);
        let max_part = limit.unwrap_or(usize::MAX).min(heap / 2);
        for first_part in (head_len..max_part + 1).step_by(head_len) {
            let end = (first_part + head_len).min(max_part + 1);
            let first_complement =
                (heap + 1).saturating_sub(claim.moves.max_removal + end).max(head_len);
            let read_values = |heaps| self.replay_values(plan, source, window, heaps);
            let (parts, complements) = rayon::join(
                || read_values(first_part..end),
                || read_values(first_complement..heap + 1 - first_part),
            );
            for total in claim.moves.splits.iter().map(|&count| heap - count) {
                let part_count = (total / 2 + 1).min(end).saturating_sub(first_part);
                let Some(complement_end) = (total + 1)
                    .checked_sub(first_part + first_complement)
                    .filter(|_| part_count > 0)
                else {
                    continue;
                };
                let found = find_xor(&parts[..part_count], &complements[..complement_end], option);
                if let Some(part) = found.map(|index| first_part + index) {
                    let recompute = |heap| self.recompute_value(claim, window, heap);
                    let values = rayon::join(|| recompute(part), || recompute(total - part));
                    return (values.0 ^ values.1 == option)
                        .then_some(())
                        .ok_or(Mismatch::FalseWitness { heap, part, option });
                }
            }
        }
        Err(match limit {
            Some(limit) if limit < heap / 2 => Mismatch::PartLimitExceeded { heap, limit },
            _ => Mismatch::MissingOption { heap, value: window.get_value(heap), option },
        })
    }

    /// Returns the last snapshot at or before `heap`, which must be past the head.
    fn find_snapshot(&self, heap: usize) -> &(usize, Vec<u16>) {
        &self.snapshots[self.snapshots.partition_point(|snapshot| snapshot.0 <= heap) - 1]
    }

    /// Returns the values that `source` reports for `heaps`. They are not checked.
    fn replay_values(
        &self,
        plan: &StreamPlan,
        source: &dyn ValueSource,
        window: &ValueWindow,
        heaps: Range<usize>,
    ) -> Vec<u16> {
        let (start, state) = self.find_snapshot(heaps.start);
        let mut reader = source.start_reader(&window.head, *start, state);
        let mut values = Vec::with_capacity(heaps.len());
        for first_heap in (*start..heaps.end).step_by(plan.batch_len) {
            let batch = reader(plan.batch_len.min(heaps.end - first_heap));
            let skipped_count = heaps.start.saturating_sub(first_heap);
            values.extend(batch.iter().skip(skipped_count).map(|&value| value as u16));
        }
        values
    }

    /// Recomputes the value of `heap`, a checked heap past the head. Each such heap is common, so its
    /// value is the least common value that no take and no split with a rare part has.
    fn recompute_value(&self, claim: &StreamClaim, window: &ValueWindow, heap: usize) -> u16 {
        let takes = claim.moves.takes.iter().map(|&count| (count, 0));
        let splits = window.rare_heaps.iter().flat_map(|&part| {
            claim.moves.splits.iter().map(move |count| (part + count, window.head[part]))
        });
        let lags: Vec<_> = takes.chain(splits).collect();
        let (start, mut values) = self.find_snapshot(heap).clone();
        // For each value, the last heap that had it as an option.
        let mut last_heaps = vec![0; 1 << u16::BITS];
        for next_heap in start..=heap {
            if values.len() == 2 * claim.state_len {
                values.drain(..claim.state_len);
            }
            for &(lag, part_value) in &lags {
                last_heaps[usize::from(values[values.len() - lag] ^ part_value)] = next_heap;
            }
            let is_excluded = |&value: &u16| {
                (last_heaps[usize::from(value)] == next_heap) | claim.is_rare(next_heap, value)
            };
            values.push((0..u16::MAX).take_while(is_excluded).count() as u16);
        }
        values[values.len() - 1]
    }
}
