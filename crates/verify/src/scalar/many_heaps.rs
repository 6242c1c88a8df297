//! Computes Grundy values for any rule, by knapsack-style dynamic programming over part sizes.
//!
//! For each total, part count and shape, a bitset stores the nim-sums of all such partitions into
//! the heaps computed so far. Each new heap size is added with every multiplicity.

use super::{RecomputeBudget, RecomputeTarget};
use nimsweep_core::rule::{Rule, SplitShape};

/// The properties of a partition, other than its total, that determine whether a rule allows it.
#[derive(Clone, Copy)]
struct PartitionClass {
    part_count: usize,
    shape: SplitShape,
    /// Whether the partition satisfies the `some-part` clause.
    has_required_part: bool,
}

const SHAPES: [SplitShape; 3] = [SplitShape::Equal, SplitShape::Distinct, SplitShape::Mixed];

/// Assumed maximum increase in value per heap, used to estimate work where no value is stored.
const MAX_VALUE_SLOPE: u64 = 2;
/// Twice the size of a `u64`, since a nim-sum can be up to twice the maximum value.
const BYTES_PER_WORD: u64 = 16;

pub struct MultiSplitCalculator<'a> {
    rule: &'a Rule,
    /// Largest distinguished part count. If `is_unbounded`, it also represents all larger counts.
    max_part_count: usize,
    is_unbounded: bool,
    /// Number of distinguished shapes: 1 or 3.
    shape_count: usize,
    classes: Vec<PartitionClass>,
    /// Bitsets of nim-sums, indexed by total and then by partition class.
    sets: Vec<Vec<Vec<u64>>>,
}

impl<'a> MultiSplitCalculator<'a> {
    /// Creates a solver with capacity for zero heaps.
    fn new_empty(rule: &'a Rule) -> Self {
        let digits = || rule.iter_digits();
        let counts = digits().flat_map(|digit| SHAPES.map(|shape| digit.get_part_counts(shape).0));
        let max_part_count = counts
            .map(|bits| 64u32.saturating_sub(bits.leading_ones().max(bits.leading_zeros() + 1)))
            .max();
        let is_unbounded = rule.find_max_parts().is_none();
        let max_part_count =
            (max_part_count.unwrap_or(0) as usize + usize::from(is_unbounded)).max(2);
        let shape_count =
            if digits().all(|digit| digit.as_unconstrained_bits().is_some()) { 1 } else { 3 };
        let has_some_part = rule.clauses().some_part.is_some();
        let mut classes = Vec::new();
        for has_required_part in [true, false].into_iter().take(1 + usize::from(has_some_part)) {
            for &shape in &SHAPES[..shape_count] {
                classes.extend((1..=max_part_count).map(|part_count| PartitionClass {
                    part_count,
                    shape,
                    has_required_part,
                }));
            }
        }

        Self { rule, max_part_count, is_unbounded, shape_count, classes, sets: Vec::new() }
    }

    /// Creates a solver with capacity for as many heaps as either target of `budget` allows.
    pub fn new(rule: &'a Rule, stored: &[u32], budget: RecomputeBudget) -> Self {
        let solver = Self::new_empty(rule);
        let mut max_value = 0;
        let is_within_budget = |&heap: &u64| {
            let estimate = budget.max_value.min(MAX_VALUE_SLOPE * heap);
            max_value =
                stored.get(heap as usize).map_or(estimate, |&value| value.into()).max(max_value);
            let word_count = solver.count_words(heap, max_value);
            let is_within_target = |target: RecomputeTarget| {
                heap < target.heap_count && word_count.saturating_mul(heap) / 2 <= target.max_steps
            };
            (is_within_target(budget.partial) || is_within_target(budget.complete))
                && word_count <= budget.max_table_bytes / BYTES_PER_WORD
        };
        let heap_count = (0..).take_while(is_within_budget).count();
        Self { sets: vec![vec![Vec::new(); solver.classes.len()]; heap_count], ..solver }
    }

    /// Estimates the size in bytes of the bitsets for `heap_count` heaps.
    pub fn estimate_memory_usage(rule: &'a Rule, heap_count: u64, max_value: u64) -> u64 {
        let max_value = max_value.min(heap_count.saturating_mul(MAX_VALUE_SLOPE));
        Self::new_empty(rule).count_words(heap_count, max_value).saturating_mul(BYTES_PER_WORD)
    }

    /// Estimates the steps for computing `heap_count` heaps.
    pub fn estimate_steps(rule: &'a Rule, heap_count: u64, max_value: u64) -> u64 {
        Self::new_empty(rule).count_words(heap_count, max_value).saturating_mul(heap_count) / 2
    }

    fn count_words(&self, heap_count: u64, max_value: u64) -> u64 {
        heap_count.saturating_mul(self.classes.len() as u64).saturating_mul(max_value / 64 + 3)
    }

    pub fn heap_count(&self) -> usize {
        self.sets.len()
    }

    /// Computes the value of heap `previous_values.len()`. Call for consecutive heaps from 0.
    pub fn compute_next_value(&mut self, previous_values: &[u32]) -> u32 {
        let (heap, clauses) = (previous_values.len(), self.rule.clauses());
        let previous_heap = heap.saturating_sub(1);
        if previous_heap > 0
            && clauses.every_part.as_ref().is_none_or(|set| set.contains(previous_heap as u64))
        {
            self.add_part(previous_heap, previous_values[previous_heap]);
        }
        let may_split = clauses.split_heap.as_ref().is_none_or(|set| set.contains(heap as u64));
        let mut options = vec![u64::from(self.rule.get_digit(heap as u64).can_leave_no_heap())];
        for (total, sets) in self.sets[..=heap].iter().enumerate().skip(1) {
            let digit = self.rule.get_digit((heap - total) as u64);
            if digit.can_leave_one_heap() {
                add_xored(&mut options, &[1], previous_values[total]);
            }
            if may_split && digit.can_split() {
                for (class, set) in self.classes.iter().zip(sets) {
                    let is_allowed =
                        digit.get_part_counts(class.shape).contains(class.part_count as u64);
                    if class.part_count >= 2 && class.has_required_part && is_allowed {
                        add_xored(&mut options, set, 0);
                    }
                }
            }
        }
        let full_word_count = options.iter().take_while(|&&word| word == u64::MAX).count();
        64 * full_word_count as u32
            + options.get(full_word_count).map_or(0, |word| word.trailing_ones())
    }

    fn add_part(&mut self, size: usize, value: u32) {
        let some_part = &self.rule.clauses().some_part;
        let has_required_part = some_part.as_ref().is_none_or(|set| set.contains(size as u64));
        // Iterate totals in descending order, so that each set is read before `size` is added to
        // it.
        for total in (0..self.heap_count() - size).rev() {
            let (lower, higher) = self.sets.split_at_mut(total + 1);
            let empty_partition = (total == 0).then_some((None, &[1][..]));
            let nonempty_sets =
                self.classes.iter().zip(&lower[total]).filter(|(_, set)| !set.is_empty());
            for (class, set) in
                nonempty_sets.map(|(class, set)| (Some(class), &set[..])).chain(empty_partition)
            {
                let previous_count = class.map_or(0, |class| class.part_count);
                let max_copies = if self.is_unbounded {
                    usize::MAX
                } else {
                    self.max_part_count - previous_count
                };
                let targets = higher.iter_mut().skip(size - 1).step_by(size).take(max_copies);
                for (copies, target) in (1..).zip(targets) {
                    let repeats = |class: &PartitionClass| {
                        class.part_count > 1 && class.shape != SplitShape::Distinct
                    };
                    let shape =
                        class.map_or(0, |class| if copies > 1 || repeats(class) { 2 } else { 1 });
                    let has_required_part =
                        has_required_part || class.is_some_and(|class| class.has_required_part);
                    let row = usize::from(!has_required_part) * self.shape_count
                        + shape % self.shape_count;
                    let index = row * self.max_part_count
                        + (previous_count + copies).min(self.max_part_count)
                        - 1;
                    add_xored(&mut target[index], set, if copies % 2 == 1 { value } else { 0 });
                }
            }
        }
    }
}

/// Inserts `value ^ x` into the bitset `destination` for each x in `set`.
fn add_xored(destination: &mut Vec<u64>, set: &[u64], value: u32) {
    for (index, &word) in set.iter().enumerate().filter(|(_, word)| **word != 0) {
        // XOR by 2^k swaps adjacent blocks of 2^k bits.
        let swapped = (0..6).filter(|k| value >> k & 1 == 1).fold(word, |word, k| {
            let (width, lower) = (1 << k, u64::MAX / ((1 << (1 << k)) + 1));
            (word & lower) << width | (word >> width) & lower
        });
        let index = index ^ (value as usize / 64);
        if destination.len() <= index {
            destination.resize(index + 1, 0);
        }
        destination[index] |= swapped;
    }
}
