//! Cost model: estimated nanoseconds per heap for each engine, used before timings are available.
//!
//! The constants were fitted on Zen 5 and Zen 3 processors. They only select between exact
//! algorithms, so a poor fit affects speed but not the values.

use super::tuning::{SCAN_TO_LAG_RATIO, compute_groups_per_pass, compute_min_distant_heap};
use crate::engine::Isa;

/// A cost model constant for wide (AVX-512) vectors and for narrow vectors.
struct IsaCost(f64, f64);

impl IsaCost {
    fn for_isa(self, isa: Isa) -> f64 {
        if isa.is_wide() { self.0 } else { self.1 }
    }
}

/// Cost of applying one lag by lookups: a term per pass, and a term per group of codes.
const PASS_COST: IsaCost = IsaCost(0.004, 0.018);
const GROUP_COST: IsaCost = IsaCost(0.0035, 0.0123);
/// Cost of applying one lag by marking.
const MARKED_LAG_COST: IsaCost = IsaCost(0.2, 0.35);
/// Cost of the sequential mex in `BlockResolver`, per group of codes.
const RESOLVE_COST: IsaCost = IsaCost(0.5, 0.6);
/// Cost per heap of one tap, including its share of the scans.
const TAP_COST: IsaCost = IsaCost(0.0006, 0.001);
/// A tap covers about one heap in `code_count`, and a target's taps must cover nearly all heaps.
/// The tap count is therefore this factor times `code_count` squared, over `split_move_count`.
const TAPS_PER_CODE_PAIR: f64 = 3.5;
/// Number of codes whose bit planes fit in L2 cache. Above it, tap cost grows proportionally.
const MAX_CACHED_CODES: IsaCost = IsaCost(500.0, 250.0);
/// Rare heap count above which tap cost grows proportionally, as values then have fewer witnesses.
const TYPICAL_RARE_COUNT: f64 = 1500.0;
/// One-time cost of selecting a tap, including the scans that are needed until it is selected.
const TAP_SELECTION_COST: f64 = 400.0;
/// Number of part lags per code, for one splitting move.
const PART_LAGS_PER_CODE: f64 = 4.5;
/// Additional part lags per rare heap. A game has many rare heaps because some of its values have
/// few witnesses.
const PART_LAGS_PER_RARE_HEAP: f64 = 0.25;
/// Cost of starting a scan for one witness, and of each segment that it compares.
const SCAN_COST: [IsaCost; 2] = [IsaCost(15.0, 20.0), IsaCost(0.7, 1.6)];
/// Number of heaps whose witness search a new rare heap wastes, with taps and with part lags.
const WASTED_HEAPS: [f64; 2] = [800.0, 280.0];
/// Fixed cost of a new rare heap, which rewinds the caches and retunes the tables.
const RARE_HEAP_COST: f64 = 10_000.0;
/// Cost per split of confirming that a new rare heap has no witness.
const FULL_SCAN_COST: f64 = 0.1;
/// Fixed cost of computing one candidate with the scalar fallback.
const SCALAR_HEAP_COST: f64 = 250.0;
/// Cost per split of the scalar fallback.
const SCALAR_SPLIT_COST: f64 = 1.0;
/// Cost of one split in the dense engine.
const DENSE_SPLIT_COST: IsaCost = IsaCost(0.027, 0.056);
/// Fixed overhead per heap in the dense engine, in splits. The first splits of a heap mark the most
/// values, so they cost more than the rest.
const DENSE_OVERHEAD_SPLITS: f64 = 2048.0;
/// Additional overhead per heap in the dense engine, in splits per value.
const DENSE_OVERHEAD_SPLITS_PER_VALUE: f64 = 40.0;

/// The sequence statistics that the cost model depends on.
#[derive(Clone, Copy, Debug)]
pub struct CostInputs {
    /// Number of heaps computed.
    pub heap_count: usize,
    /// Upper bound on the values.
    pub value_bound: usize,
    pub split_move_count: usize,
    /// Number of rare heaps.
    pub rare_count: usize,
    /// Fraction of the most recent heaps that are rare.
    pub recent_rare_fraction: f64,
}

/// Estimates the sparse engine's cost per heap, with the faster method of finding witnesses.
pub fn estimate_sparse_cost(isa: Isa, inputs: CostInputs) -> f64 {
    let candidate_cost =
        |rare_count| estimate_candidate_cost(isa, inputs.value_bound.div_ceil(32), rare_count);
    // A new rare heap invalidates only the options of near rare heaps, which a third of heaps are.
    let near_count = inputs.rare_count.min(compute_min_distant_heap(isa) / 3);
    let rare_heap_cost = RARE_HEAP_COST
        + WASTED_HEAPS[1] * candidate_cost(near_count)
        + FULL_SCAN_COST * (inputs.heap_count / 2 * inputs.split_move_count) as f64;
    candidate_cost(inputs.rare_count)
        + estimate_tap_cost(isa, inputs).min(estimate_part_lag_cost(isa, inputs))
        + inputs.recent_rare_fraction * rare_heap_cost
}

/// Estimates the cost per heap of taps, amortizing their selection over `inputs.heap_count` heaps.
pub fn estimate_tap_cost(isa: Isa, inputs: CostInputs) -> f64 {
    let code_count = inputs.value_bound as f64 / 2.0;
    let tap_count = TAPS_PER_CODE_PAIR * code_count * code_count / inputs.split_move_count as f64;
    let tap_count = tap_count
        * (code_count / MAX_CACHED_CODES.for_isa(isa)).max(1.0)
        * (inputs.rare_count as f64 / TYPICAL_RARE_COUNT).max(1.0);
    tap_count * TAP_COST.for_isa(isa) * (1.0 + WASTED_HEAPS[0] * inputs.recent_rare_fraction)
        + tap_count * TAP_SELECTION_COST / inputs.heap_count as f64
}

/// Estimates the cost per heap of finding witnesses with part lags.
pub fn estimate_part_lag_cost(isa: Isa, inputs: CostInputs) -> f64 {
    // About a fifth of the codes are too infrequent to search.
    let code_count = 0.4 * inputs.value_bound as f64;
    let lag_count = PART_LAGS_PER_CODE * code_count / inputs.split_move_count as f64
        + PART_LAGS_PER_RARE_HEAP * inputs.rare_count as f64;
    (1.0 + SCAN_TO_LAG_RATIO)
        * lag_count
        * estimate_lag_cost(isa, (code_count / 16.0).ceil() as usize)
        * (1.0 + WASTED_HEAPS[1] * inputs.recent_rare_fraction)
}

/// Estimates the dense engine's cost per heap at length `heap_count`.
pub fn estimate_dense_cost(isa: Isa, heap_count: usize, value_bound: usize) -> f64 {
    let split_count = heap_count as f64 / 2.0
        + DENSE_OVERHEAD_SPLITS
        + DENSE_OVERHEAD_SPLITS_PER_VALUE * value_bound as f64;
    split_count * DENSE_SPLIT_COST.for_isa(isa)
}

fn estimate_lookup_cost(isa: Isa, group_count: usize) -> f64 {
    group_count.div_ceil(compute_groups_per_pass(isa)) as f64 * PASS_COST.for_isa(isa)
        + group_count as f64 * GROUP_COST.for_isa(isa)
}

/// Returns whether marking the options of a lag is faster than looking up `group_count` groups.
pub fn should_mark_lags(isa: Isa, group_count: usize) -> bool {
    MARKED_LAG_COST.for_isa(isa) < estimate_lookup_cost(isa, group_count)
}

/// Estimates the cost of applying one lag to one heap, with `group_count` groups of codes.
pub fn estimate_lag_cost(isa: Isa, group_count: usize) -> f64 {
    MARKED_LAG_COST.for_isa(isa).min(estimate_lookup_cost(isa, group_count))
}

/// Estimates the cost per heap of searching `group_count` groups of codes with `rare_count` lags.
pub fn estimate_candidate_cost(isa: Isa, group_count: usize, rare_count: usize) -> f64 {
    group_count as f64 * RESOLVE_COST.for_isa(isa)
        + rare_count as f64 * estimate_lag_cost(isa, group_count)
}

/// Estimates the cost of `scan_count` scans for a witness that compare `segment_count` segments.
pub fn estimate_scan_cost(isa: Isa, scan_count: usize, segment_count: usize) -> f64 {
    let [start_cost, segment_cost] = SCAN_COST.map(|cost| cost.for_isa(isa));
    start_cost * scan_count as f64 + segment_cost * segment_count as f64
}

/// Estimates the scalar fallback's cost for a heap that has `split_count` splits with a rare part.
pub fn estimate_scalar_heap_cost(split_count: usize) -> f64 {
    SCALAR_HEAP_COST + SCALAR_SPLIT_COST * split_count as f64
}
