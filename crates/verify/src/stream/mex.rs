//! Tests the mex rule for every heap: no option has the heap's value, and each smaller value has a
//! witness, which is an option with that value.
//!
//! A split into two common parts has a rare value. So a common value can be the value of only the
//! takes and the splits with a rare part, and each of those is compared for a whole chunk of heaps.
//! A rare heap is compared with all of its options. [`super::coverage`] finds the witnesses.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::coverage::{CHUNK_LEN, CoverageChecker};
use super::plan::{StreamClaim, StreamPlan};
use super::window::ValueWindow;
use crate::mismatch::Mismatch;

/// `(heap, option)` pairs for which no witness has a part in the head, but a larger part may exist.
pub type UnresolvedOptions = Vec<(usize, u16)>;

pub struct MexChecker<'a> {
    plan: &'a StreamPlan,
    /// One checker for each thread of the pool.
    workers: Vec<Mutex<CoverageChecker>>,
}

impl<'a> MexChecker<'a> {
    pub fn new(plan: &'a StreamPlan) -> Self {
        Self {
            plan,
            workers: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
        }
    }

    /// Checks `heaps`, the last batch of `window`. The caller must find a witness for each of the
    /// returned options.
    pub fn check_heaps(
        &self,
        window: &ValueWindow,
        heaps: Range<usize>,
    ) -> Result<UnresolvedOptions, Mismatch> {
        let check_chunk = |start: usize| {
            let worker = &self.workers[rayon::current_thread_index().unwrap_or(0)];
            let worker = &mut *worker.lock().expect("the worker's mutex is not poisoned");
            let (claim, chunk) = (&self.plan.claim, start..heaps.end.min(start + CHUNK_LEN));
            fearless_simd::dispatch!(self.plan.simd_level, _simd => {
                check_chunk(claim, window, chunk, worker)
            })
        };
        let starts = heaps.clone().into_par_iter().step_by(CHUNK_LEN);
        let results: Vec<_> = starts.with_max_len(1).map(check_chunk).collect();
        let mut unresolved = results.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        unresolved.sort_unstable();
        Ok(unresolved)
    }
}

/// Checks `heaps`. The error names the first of them that violates the mex rule.
#[inline(always)]
fn check_chunk(
    claim: &StreamClaim,
    window: &ValueWindow,
    heaps: Range<usize>,
    worker: &mut CoverageChecker,
) -> Result<UnresolvedOptions, Mismatch> {
    let violation = find_heap_equal_to_option(claim, window, heaps.clone());
    let preceding_heaps = heaps.start..violation.unwrap_or(heaps.end);
    let unresolved = worker.check_heaps(claim, window, preceding_heaps)?;
    match violation {
        Some(heap) => Err(Mismatch::ValueIsOption { heap, value: window.get_value(heap) }),
        None => Ok(unresolved),
    }
}

/// Returns the first of `heaps` that has an option with its own value.
#[inline(always)]
fn find_heap_equal_to_option(
    claim: &StreamClaim,
    window: &ValueWindow,
    heaps: Range<usize>,
) -> Option<usize> {
    let (moves, mut end) = (&claim.moves, heaps.end);
    for &heap in moves.removable_heaps.iter().filter(|heap| heaps.contains(heap)) {
        if window.get_value(heap) == 0 {
            end = end.min(heap);
        }
    }
    for &count in &moves.takes {
        end = find_lag_match(window, heaps.start..end, count, 0).unwrap_or(end);
    }
    for &part in &window.rare_heaps {
        for &count in &moves.splits {
            let lag_match =
                find_lag_match(window, heaps.start..end, part + count, window.head[part]);
            end = lag_match.unwrap_or(end);
        }
        if (heaps.start..end).contains(&part)
            && window.find_split(claim, part, window.head[part], part).is_some()
        {
            end = part;
        }
    }
    (end < heaps.end).then_some(end)
}

/// Returns the first n in `heaps` such that n > `lag` and G(n) = G(n - `lag`) XOR `part_value`.
#[inline(always)]
fn find_lag_match(
    window: &ValueWindow,
    heaps: Range<usize>,
    lag: usize,
    part_value: u16,
) -> Option<usize> {
    let Range { start, end } = heaps.start.max(lag + 1)..heaps.end;
    if start >= end {
        return None;
    }
    let pairs = window
        .get_recent_values(start..end)
        .iter()
        .zip(window.get_recent_values(start - lag..end - lag));
    let mut differences = pairs.map(|(value, earlier)| value ^ earlier ^ part_value);
    // A minimum has no branch, so the compiler vectorizes it.
    let mut min_difference = u16::MAX;
    for difference in differences.clone() {
        min_difference = min_difference.min(difference);
    }
    if min_difference > 0 {
        return None;
    }
    differences.position(|difference| difference == 0).map(|index| start + index)
}
