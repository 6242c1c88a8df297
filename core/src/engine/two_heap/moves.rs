//! The moves of a two-heap rule, flattened into the lists that the engines iterate over.

use std::ops::{Range, RangeInclusive};

use crate::engine::Mask;
use crate::rule::{Digit, Rule, SizeSet, SplitShape};

/// A move that removes `removal_count` counters and splits the remainder into two heaps.
#[derive(Clone, Copy, Debug)]
pub struct SplitMove {
    pub removal_count: usize,
    /// Whether the two parts may have the same size.
    pub allows_equal_parts: bool,
}

#[derive(Clone, Debug)]
pub struct TwoHeapMoves {
    pub splits: Vec<SplitMove>,
    /// Removal counts of the moves that leave one heap, ascending.
    pub take_removals: Vec<usize>,
    /// Maximum removal count of a move that leaves at least one heap.
    pub max_removal: usize,
    /// Minimum size of a part of a split.
    pub min_part: usize,
    /// Minimum size of a heap that may be split.
    pub min_split_heap: usize,
    rule: Rule,
}

impl TwoHeapMoves {
    /// Returns `None` unless `rule` has finitely many splitting and one-heap moves, splits into two
    /// parts only, and constrains splits only by lower bounds.
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        let clauses = rule.clauses();
        let lower_bound = |set: &Option<SizeSet>| match set.as_ref().map(SizeSet::ranges) {
            None => Some(1),
            Some(&[(min_size, u64::MAX)]) => Some(min_size as usize),
            Some(_) => None,
        };
        let is_supported = rule.find_max_parts() == Some(2)
            && clauses.some_part.is_none()
            && rule.irregular_takes().is_empty()
            && rule.repeating_digits().iter().all(|&digit| Digit::from_bits(1).includes(digit));
        is_supported.then_some(())?;
        let mut splits = Vec::new();
        for (removal_count, digit) in rule.filter_prefix_digits(|digit| digit.can_split()) {
            digit.get_part_counts(SplitShape::Distinct).contains(2).then_some(())?;
            let allows_equal_parts = digit.get_part_counts(SplitShape::Equal).contains(2);
            splits.push(SplitMove { removal_count: removal_count as usize, allows_equal_parts });
        }
        let takes = rule.filter_prefix_digits(|digit| digit.can_leave_one_heap());
        let take_removals: Vec<_> =
            takes.map(|(removal_count, _)| removal_count as usize).collect();
        Some(Self {
            max_removal: splits
                .last()?
                .removal_count
                .max(take_removals.last().copied().unwrap_or(0)),
            min_part: lower_bound(&clauses.every_part)?,
            min_split_heap: lower_bound(&clauses.split_heap)?,
            rule: rule.clone(),
            splits,
            take_removals,
        })
    }

    pub fn compute_split_removal_range(&self) -> RangeInclusive<usize> {
        self.splits[0].removal_count..=self.splits[self.splits.len() - 1].removal_count
    }

    /// Returns the distance from each total of a heap to its largest total, ascending.
    pub fn list_total_offsets(&self) -> Vec<usize> {
        self.splits.iter().map(|split| split.removal_count - self.splits[0].removal_count).collect()
    }

    /// Returns the number of digits before the repeating part of the code.
    pub fn prefix_len(&self) -> usize {
        self.rule.prefix_len() as usize
    }

    pub fn repeat_len(&self) -> usize {
        self.rule.repeating_digits().len()
    }

    /// See [`Mask::find_split_parity`]. Returns `None` if the rule has repeating digits, because
    /// those can give an option of value 0 at heaps where 0 is common.
    pub fn find_split_parity(&self) -> Option<bool> {
        Mask::find_split_parity(&self.rule).filter(|_| self.repeat_len() == 0)
    }

    pub fn can_take_all(&self, heap: usize) -> bool {
        self.rule.get_digit(heap as u64).can_leave_no_heap()
    }

    /// Calls `visit` with the value of each option of `heap` that leaves at most one heap.
    #[inline(always)]
    pub fn for_each_take_option(&self, values: &[u32], heap: usize, visit: &mut impl FnMut(u32)) {
        if self.can_take_all(heap) {
            visit(0);
        }
        for removal_count in
            self.take_removals.iter().take_while(|&&removal_count| removal_count < heap)
        {
            visit(values[heap - removal_count]);
        }
    }

    /// Returns the legal sizes of the smaller part when `split` is applied to `heap`.
    #[inline(always)]
    pub fn compute_small_part_range(&self, split: &SplitMove, heap: usize) -> Range<usize> {
        let total =
            if heap < self.min_split_heap { 0 } else { heap.saturating_sub(split.removal_count) };
        self.min_part..(total + 1 + usize::from(split.allows_equal_parts)) / 2
    }
}
