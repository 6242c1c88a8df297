//! Computes one heap's value by enumerating its removals and two-heap splits.
//!
//! The only optimization is the sparse space method: two common parts never give a common value, so
//! a common value is reachable only by a removal or by a split with a rare part. This holds for any
//! mask, so the choice of mask affects only the running time.

use super::super::tuning::{FIRST_MASK_HEAP, MIN_STEPS_PER_HEAP};
use nimsweep_core::engine::Mask;
use nimsweep_core::rule::{Rule, SizeSet, SplitShape};

pub struct TwoHeapSolver<'a> {
    rule: &'a Rule,
    /// The removal counts below `indexed_count` that may leave one heap.
    removal_counts: Vec<usize>,
    /// `(removal count, allows equal parts, allows unequal parts)` for each splitting digit.
    splits: Vec<(usize, bool, bool)>,
    /// Upper bound on the smaller part of any allowed split.
    max_small_part: usize,
    /// `(in some-part, in every-part)` for each indexed heap. Empty if the rule has neither clause.
    clause_flags: Vec<(bool, bool)>,
    mask: Option<Mask>,
    next_mask_at: usize,
    rare_heaps: Vec<usize>,
    indexed_count: usize,
    /// Mex scratch buffer, indexed by value. Its length exceeds any XOR of the indexed values.
    is_reachable: Vec<bool>,
    pub step_count: u64,
}

impl<'a> TwoHeapSolver<'a> {
    /// Returns whether `rule` has finitely many splitting digits, each leaving at most two heaps.
    pub fn supports_rule(rule: &Rule) -> bool {
        rule.find_max_parts().is_some_and(|parts| parts <= 2)
            && !rule.repeating_digits().iter().any(|digit| digit.can_split())
    }

    /// Creates a solver for `rule`. It selects a mask from the values.
    pub fn new(rule: &'a Rule) -> Self {
        let splits: Vec<_> = rule
            .filter_prefix_digits(|digit| digit.can_split())
            .map(|(removal_count, digit)| {
                let allows = |shape| digit.get_part_counts(shape).contains(2);
                (removal_count as usize, allows(SplitShape::Equal), allows(SplitShape::Distinct))
            })
            .collect();
        let sets = [&rule.clauses().some_part, &rule.clauses().every_part];
        let max_part = sets.into_iter().flatten().filter_map(SizeSet::find_finite_max).min();
        let should_select_mask = max_part.is_none() && !splits.is_empty();
        Self {
            rule,
            removal_counts: Vec::new(),
            splits,
            max_small_part: max_part.map_or(usize::MAX, |size| size as usize),
            clause_flags: Vec::new(),
            mask: None,
            next_mask_at: if should_select_mask { FIRST_MASK_HEAP } else { usize::MAX },
            rare_heaps: Vec::new(),
            indexed_count: 0,
            is_reachable: vec![false; 2],
            step_count: 0,
        }
    }

    /// Computes the value of `heap` from `values[..heap]`.
    pub fn compute_value(&mut self, values: &[u32], heap: usize) -> u32 {
        self.index_values(&values[..heap]);
        let mut is_reachable = std::mem::take(&mut self.is_reachable);
        is_reachable.fill(false);
        is_reachable[0] = self.rule.get_digit(heap as u64).can_leave_no_heap();
        let removal_counts = &self.removal_counts
            [..self.removal_counts.partition_point(|&removal_count| removal_count < heap)];
        removal_counts
            .iter()
            .for_each(|removal_count| is_reachable[values[heap - removal_count] as usize] = true);
        let mut step_count = removal_counts.len() + is_reachable.len() / 16;

        let may_split = self.rule.clauses().split_heap.as_ref();
        let splits = self.splits.partition_point(|split| split.0 + 2 <= heap);
        let splits = &self.splits[..splits];
        let splits =
            if may_split.is_none_or(|set| set.contains(heap as u64)) { splits } else { &[] };
        for &split in splits {
            let rare_heaps =
                &self.rare_heaps[..self.rare_heaps.partition_point(|&part| part < heap - split.0)];
            step_count += self.mark_splits(
                values,
                heap,
                split,
                rare_heaps.iter().copied(),
                &mut is_reachable,
            );
        }

        let (mut value, mut tried_count) = (0, 0);
        let last_part = splits.first().map_or(0, |split| (heap - split.0) / 2);
        let last_part = last_part.min(self.max_small_part);
        loop {
            value += is_reachable[value..].iter().take_while(|&&is_reachable| is_reachable).count();
            if tried_count == last_part
                || self.mask.is_some_and(|m| m.is_common(heap as u64, value as u32))
            {
                break;
            }
            let batch_end = last_part.min(tried_count + 32 + tried_count / 8);
            for &split in splits {
                let parts = tried_count + 1..batch_end.min((heap - split.0) / 2) + 1;
                step_count += self.mark_splits(values, heap, split, parts, &mut is_reachable);
            }
            tried_count = batch_end;
        }
        self.is_reachable = is_reachable;
        self.step_count += step_count as u64 + MIN_STEPS_PER_HEAP;
        value as u32
    }

    /// Marks the value of each allowed split that has a part in `parts`. Returns `parts.len()`.
    fn mark_splits(
        &self,
        values: &[u32],
        heap: usize,
        (removal_count, allows_equal, allows_unequal): (usize, bool, bool),
        parts: impl ExactSizeIterator<Item = usize>,
        is_reachable: &mut [bool],
    ) -> usize {
        let (total, tried_count) = (heap - removal_count, parts.len());
        for (a, b) in parts.map(|a| (a, total - a)) {
            let satisfies_clauses = self.clause_flags.is_empty() || {
                let (a, b) = (self.clause_flags[a], self.clause_flags[b]);
                (a.0 || b.0) && a.1 && b.1
            };
            if satisfies_clauses && if a == b { allows_equal } else { allows_unequal } {
                is_reachable[(values[a] ^ values[b]) as usize] = true;
            }
        }
        tried_count
    }

    fn index_values(&mut self, values: &[u32]) {
        let (rule, clauses) = (self.rule, self.rule.clauses());
        let mut first_unclassified = self.indexed_count;
        for (heap, &value) in values.iter().enumerate().skip(self.indexed_count) {
            if rule.get_digit(heap as u64).can_leave_one_heap() {
                self.removal_counts.push(heap);
            }
            if clauses.some_part.is_some() || clauses.every_part.is_some() {
                let contains_heap =
                    |set: &Option<SizeSet>| set.as_ref().is_none_or(|s| s.contains(heap as u64));
                self.clause_flags
                    .push((contains_heap(&clauses.some_part), contains_heap(&clauses.every_part)));
            }
            let bound = (value as usize + 1).next_power_of_two() + 1;
            self.is_reachable.resize(self.is_reachable.len().max(bound), false);
            self.indexed_count = heap + 1;
        }
        if values.len() >= self.next_mask_at {
            self.next_mask_at = 2 * values.len();
            let (mask, rare_count) = find_best_mask(rule, values);
            self.mask = (rare_count < values.len() as u64 / 4).then_some(mask);
            (self.rare_heaps, first_unclassified) = (Vec::new(), 0);
        }
        if let Some(mask) = self.mask {
            let heaps = first_unclassified.max(1)..values.len();
            self.rare_heaps
                .extend(heaps.filter(|&heap| !mask.is_common(heap as u64, values[heap])));
        }
    }
}

/// Returns the mask that minimizes the number of rare heaps in `values`, and that number.
fn find_best_mask(rule: &Rule, values: &[u32]) -> (Mask, u64) {
    let mut counts =
        vec![[0; 2]; values.iter().max().map_or(0, |&max_value| max_value as usize + 1)];
    values.iter().enumerate().for_each(|(heap, &value)| counts[value as usize][heap % 2] += 1);
    Mask::find_best(&counts, Mask::find_split_parity(rule))
}
