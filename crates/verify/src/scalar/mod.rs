//! Recomputes Grundy values from the definition, in scalar code independent of the engines.
//!
//! Work is measured in steps of about one nanosecond, not in elapsed time, so that verification is
//! deterministic for a given dataset and seed.

mod many_heaps;
mod two_heaps;

use std::collections::HashSet;

use super::mismatch::Mismatch;
use super::tuning::{FIRST_COST_ESTIMATE_HEAP, MIN_STEPS_PER_HEAP};
use many_heaps::MultiSplitCalculator;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::PeriodRow;
use two_heaps::TwoHeapSolver;

/// Number of heaps between calls to the progress callback.
const PROGRESS_INTERVAL_HEAPS: usize = 1 << 10;

/// A request to compute the first `heap_count` heaps in at most `max_steps` steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecomputeTarget {
    pub heap_count: u64,
    pub max_steps: u64,
}

impl RecomputeTarget {
    /// Returns `heap_count`, or 0 if even the minimum cost of those heaps exceeds `max_steps`.
    pub fn get_feasible_heap_count(self) -> u64 {
        if self.heap_count <= self.max_steps / MIN_STEPS_PER_HEAP { self.heap_count } else { 0 }
    }
}

/// Work and memory limits for recomputing one game.
#[derive(Clone, Copy)]
pub struct RecomputeBudget<'a> {
    /// Target for heaps of which any prefix is useful.
    pub partial: RecomputeTarget,
    /// Target for the heaps that a claim depends on, which are useful only if all are computed.
    pub complete: RecomputeTarget,
    /// Steps for a random sample of the stored heaps beyond both targets.
    pub sample_steps: u64,
    pub seed: u64,
    /// Memory limit for the tables of [`MultiSplitCalculator`].
    pub max_table_bytes: u64,
    /// The claimed maximum value, used only to estimate the work.
    pub max_value: u64,
    /// Callback that receives the number of heaps computed since its previous call.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> RecomputeBudget<'a> {
    /// Creates a budget for a game with no row and no stored values, such as a reference game.
    pub fn for_unstored_game(max_table_bytes: u64, progress: &'a (dyn Fn(u64) + Sync)) -> Self {
        let (partial, complete) = Default::default();
        Self {
            partial,
            complete,
            sample_steps: 0,
            seed: 0,
            max_table_bytes,
            max_value: u64::MAX,
            progress,
        }
    }

    /// Computes the values of `rule` from heap 0, up to the limits of `target`.
    pub fn compute_values(self, rule: &Rule, target: RecomputeTarget) -> Vec<u32> {
        let mut values = Vec::new();
        let budget = Self { partial: target, complete: RecomputeTarget::default(), ..self };
        recompute_values(rule, &mut values, 0, budget)
            .expect("a mismatch requires a stored value, and `values` is empty");
        values
    }
}

/// Estimates the bytes per heap that [`recompute_values`] uses, excluding the many-heap tables.
pub fn estimate_bytes_per_heap(rule: &Rule) -> u64 {
    // A value and its amortized rare-heap entry. Other rules add removal counts and clause flags.
    if rule.is_octal() { 7 } else { 24 }
}

/// Estimates the size in bytes of the many-heap tables for `heap_count` heaps of `rule`.
pub fn estimate_table_bytes(rule: &Rule, heap_count: u64, max_value: u64) -> u64 {
    if TwoHeapSolver::supports_rule(rule) {
        0
    } else {
        MultiSplitCalculator::estimate_memory_usage(rule, heap_count, max_value)
    }
}

/// Estimates the steps for recomputing the values of `rule` up to the `computed_to` of its `row`.
pub fn estimate_steps(rule: &Rule, row: &PeriodRow) -> u64 {
    let (heap_count, max_value) = (row.computed_to.saturating_add(1), row.max_value.unwrap_or(0));
    if !TwoHeapSolver::supports_rule(rule) {
        return MultiSplitCalculator::estimate_steps(rule, heap_count, max_value);
    }
    let take_count = match rule.find_last_digit_index() {
        Some(_) => rule.filter_prefix_digits(|digit| digit.can_leave_one_heap()).count() as u64,
        None => heap_count / 2,
    };
    let split_count = rule.filter_prefix_digits(|digit| digit.can_split()).count() as u64;
    // In a sparse game, the search for witnesses takes several parts for each value.
    let part_count = row
        .rare_count
        .map_or(heap_count / 4, |count| count.saturating_add(max_value.saturating_mul(4)));
    let steps_per_heap =
        split_count.saturating_mul(part_count).saturating_add(take_count + MIN_STEPS_PER_HEAP);
    steps_per_heap.saturating_mul(heap_count)
}

/// Counts of the heaps that were recomputed.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecomputedCounts {
    /// Number of consecutive heaps recomputed from heap 0.
    pub sequential: u64,
    /// Number of later heaps sampled, each recomputed from the stored values before it.
    pub sampled: u64,
}

/// Checks the stored `values` by recomputing them, then appends further values, within `budget`.
/// The first `checked_count` values are already checked.
pub fn recompute_values(
    rule: &Rule,
    values: &mut Vec<u32>,
    checked_count: usize,
    budget: RecomputeBudget,
) -> Result<RecomputedCounts, Mismatch> {
    if let Some(heap) = find_out_of_range_value(values) {
        values.truncate(heap);
        // Recompute the prefix first, since the root cause may be an earlier value that is too
        // small.
        let partial = RecomputeTarget { heap_count: heap as u64, ..budget.partial };
        recompute_values(
            rule,
            values,
            checked_count,
            RecomputeBudget { partial, complete: RecomputeTarget::default(), ..budget },
        )?;
        return Err(Mismatch::StoredValueOutOfRange(heap));
    }
    let RecomputeBudget { partial, mut complete, progress, .. } = budget;
    complete.heap_count = complete.get_feasible_heap_count();
    if !TwoHeapSolver::supports_rule(rule) {
        let mut solver =
            MultiSplitCalculator::new(rule, values, RecomputeBudget { complete, ..budget });
        // The solver cannot skip heaps, so it runs only if it reaches an unchecked one.
        let heap_count = solver.heap_count();
        for heap in (0..heap_count).take_while(|_| heap_count > checked_count) {
            let value = solver.compute_next_value(&values[..heap]);
            check_or_append(values, heap, value)?;
            progress(1);
        }
        return Ok(RecomputedCounts {
            sequential: heap_count.max(checked_count) as u64,
            sampled: 0,
        });
    }

    let mut solver = TwoHeapSolver::new(rule);
    let (mut computed_count, mut steps_at_half) = (checked_count, 0);
    while [partial, complete].iter().any(|target| {
        (computed_count as u64) < target.heap_count && solver.step_count <= target.max_steps
    }) {
        let value = solver.compute_value(values, computed_count);
        if computed_count == values.capacity() {
            let upper_bound = partial.heap_count.max(complete.heap_count) as usize;
            values.reserve_exact(
                computed_count.max(PROGRESS_INTERVAL_HEAPS).min(upper_bound - computed_count),
            );
        }
        check_or_append(values, computed_count, value)?;
        computed_count += 1;
        if computed_count % PROGRESS_INTERVAL_HEAPS == 0 {
            progress(PROGRESS_INTERVAL_HEAPS as u64);
        }
        if computed_count.is_power_of_two() {
            let steps_per_heap =
                (solver.step_count - steps_at_half) / computed_count.div_ceil(2) as u64;
            if computed_count >= FIRST_COST_ESTIMATE_HEAP
                && steps_per_heap.saturating_mul(complete.heap_count) / 2 > complete.max_steps
            {
                complete = RecomputeTarget::default();
            }
            steps_at_half = solver.step_count;
        }
    }
    // Sample the last stored heap first, then random heaps.
    let mut rng = fastrand::Rng::with_seed(budget.seed);
    let (remaining_count, mut sample) =
        (values.len().saturating_sub(computed_count), HashSet::new());
    solver.step_count = 0;
    while sample.len() < remaining_count && solver.step_count <= budget.sample_steps {
        let heap = if sample.is_empty() {
            values.len() - 1
        } else {
            computed_count + rng.usize(..remaining_count)
        };
        solver.step_count += MIN_STEPS_PER_HEAP;
        if sample.insert(heap) {
            let value = solver.compute_value(values, heap);
            check_or_append(values, heap, value)?;
        }
    }
    Ok(RecomputedCounts { sequential: computed_count as u64, sampled: sample.len() as u64 })
}

/// Checks the stored value of `heap` against `value`, or appends `value` if none is stored.
pub fn check_or_append(values: &mut Vec<u32>, heap: usize, value: u32) -> Result<(), Mismatch> {
    match values.get(heap) {
        None => values.push(value),
        Some(&stored) if stored == value => {}
        Some(&stored) => return Err(Mismatch::StoredValue { heap, stored, value }),
    }
    Ok(())
}

/// Returns the first heap whose value exceeds the next power of two above all preceding values. No
/// mex of their nim-sums can exceed that bound, which also limits the solvers' table sizes.
fn find_out_of_range_value(values: &[u32]) -> Option<usize> {
    let mut bits = 0u64;
    values.iter().position(|&value| {
        let upper_bound = (bits + 1).next_power_of_two();
        bits |= u64::from(value);
        u64::from(value) > upper_bound
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use nimsweep_core::engine::{Isa, create_engine, definition};
    use nimsweep_core::rule::random;

    fn create_budget(heap_count: u64, max_steps: u64) -> RecomputeBudget<'static> {
        let (partial, complete) =
            (RecomputeTarget { heap_count, max_steps }, RecomputeTarget::default());
        RecomputeBudget {
            partial,
            complete,
            sample_steps: 0,
            seed: 7,
            max_table_bytes: u64::MAX,
            max_value: 0,
            progress: &|_| {},
        }
    }

    #[test]
    fn random_rules_match_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let rule = random::generate_rule(&mut rng);
            let (mut values, last) = (Vec::new(), random::choose_max_test_heap(&rule));
            recompute_values(&rule, &mut values, 0, create_budget(last + 1, u64::MAX)).unwrap();
            assert_eq!(values, definition::values(&rule, last), "{rule}");
        }
    }

    #[test]
    fn sparse_games_match_engine() {
        for text in ["0.16", "0.106", "0.127", "0.454", "grundy", "0.6 split-heap=odd"] {
            let (rule, mut values) = (text.parse().unwrap(), Vec::new());
            create_engine(&rule, Isa::from_env().unwrap()).extend(&mut values, 20_000);
            let recomputed =
                recompute_values(&rule, &mut values, 0, create_budget(20_000, u64::MAX));
            assert_eq!(recomputed.unwrap().sequential, 20_000, "{text}");
        }
    }

    #[test]
    fn sampling_detects_errors_beyond_step_budget() {
        let rule = "0.04".parse().unwrap();
        let mut values = definition::values(&rule, 1000);
        let budget = RecomputeBudget { sample_steps: 50_000, ..create_budget(1001, 10_000) };
        let recomputed = recompute_values(&rule, &mut values, 0, budget).unwrap();
        assert!(recomputed.sequential < 300 && (50..500).contains(&recomputed.sampled));
        values[500..1000].iter_mut().for_each(|value| *value ^= 1);
        assert!(recompute_values(&rule, &mut values, 0, budget).is_err());
    }
}
