//! The streaming checker: validates a long periodicity proof of a sparse octal game in memory that
//! does not depend on the proof's length.
//!
//! An untrusted [`ValueSource`] supplies the values in batches. A sequence is the Grundy sequence if
//! and only if each value is the mex of its heap's options, and that rule can be tested for all heaps
//! in parallel ([`mex`]). The test reads only the first heaps and the latest heaps ([`window`]). A
//! split into two distant parts is found and confirmed from snapshots ([`history`]). The claimed
//! pattern is compared with the same batches ([`periodicity`]).

mod coverage;
mod history;
mod mex;
mod periodicity;
mod plan;
mod resume;
mod source;
#[cfg(test)]
mod tests;
mod window;

use serde::{Deserialize, Serialize};

pub use plan::{StreamClaim, StreamPlan};
pub use resume::ProgressFile;
pub use source::{EngineSource, ValueSource};

use super::mismatch::Mismatch;
use super::statistics::SequenceStatistics;
use history::SnapshotList;
use mex::MexChecker;
use nimsweep_core::engine::Mask;
use periodicity::PatternComparison;
use window::ValueWindow;

/// What is known about the heaps checked so far. A check can resume from a saved copy.
#[derive(Default, Serialize, Deserialize)]
pub struct StreamState {
    window: ValueWindow,
    snapshots: SnapshotList,
    comparison: PatternComparison,
    statistics: SequenceStatistics,
    /// The statistics at each of the plan's `statistics_lens` that has been reached.
    saved_statistics: Vec<SequenceStatistics>,
}

impl StreamState {
    /// Returns the number of checked heaps.
    pub fn heap_count(&self) -> usize {
        self.window.len()
    }
}

/// The properties of a verified sequence, used to validate the other columns of its games.
pub struct StreamEvidence {
    /// The statistics at each of the plan's `statistics_lens`.
    pub statistics: Vec<SequenceStatistics>,
    /// The first values of the period, from the pre-period on.
    pub cycle: Vec<u16>,
    pub mask: Mask,
    /// `(heap, value)` for each heap above 0 that is rare under `mask`.
    pub rare_heaps: Vec<(usize, u16)>,
}

impl StreamEvidence {
    pub fn count_allocated_bytes(&self) -> usize {
        self.statistics.iter().map(SequenceStatistics::count_allocated_bytes).sum::<usize>()
            + size_of_val(&self.cycle[..])
            + size_of_val(&self.rare_heaps[..])
    }
}

/// Checks the heaps of `plan` that follow `state`, on the threads of the current rayon pool.
/// `after_batch` receives each new state.
pub fn check_stream(
    plan: &StreamPlan,
    source: &dyn ValueSource,
    mut state: StreamState,
    after_batch: &mut (dyn FnMut(&StreamState) + Send),
) -> Result<StreamEvidence, Mismatch> {
    let StreamClaim { heap_count, .. } = plan.claim;
    let checker = MexChecker::new(plan);
    let mut reader =
        source.start_reader(&state.window.head, state.heap_count(), &state.window.tail);
    let mut read_batch = |start: usize| reader(plan.batch_len.min(heap_count - start));
    let mut batch = read_batch(state.heap_count());
    while state.heap_count() < heap_count {
        let StreamState { window, snapshots, comparison, statistics, saved_statistics } =
            &mut state;
        let start = window.len();
        window.append_batch(plan, &batch)?;
        let heaps = start..window.len();
        // The source and the statistics are sequential, so they overlap with the parallel check.
        let (next_batch, ((), unresolved)) = rayon::join(
            || read_batch(heaps.end),
            || {
                rayon::join(
                    || add_statistics(plan, &batch, statistics, saved_statistics),
                    || checker.check_heaps(window, heaps.clone()),
                )
            },
        );
        snapshots.record_batch(plan, window);
        for (heap, option) in unresolved? {
            snapshots.check_distant_witness(plan, source, window, heap, option)?;
        }
        comparison.add_batch(&plan.claim, start, window.get_recent_values(heaps))?;
        after_batch(&state);
        batch = next_batch;
    }
    let StreamState { window, comparison, saved_statistics, .. } = state;
    let rare_heaps = window.rare_heaps.iter().map(|&heap| (heap, window.head[heap])).collect();
    let cycle = comparison.finish(&plan.claim)?;
    Ok(StreamEvidence { statistics: saved_statistics, cycle, mask: plan.claim.mask, rare_heaps })
}

/// Adds `batch` to `statistics`, and appends a copy to `saved` at each length that `plan` requests.
fn add_statistics(
    plan: &StreamPlan,
    mut batch: &[u32],
    statistics: &mut SequenceStatistics,
    saved: &mut Vec<SequenceStatistics>,
) {
    while let Some(&len) = plan.claim.statistics_lens.get(saved.len())
        && let Some(values) = batch.split_off(..len - statistics.len as usize)
    {
        statistics.add_values(values);
        saved.push(statistics.clone());
    }
    statistics.add_values(batch);
}
