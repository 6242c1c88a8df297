//! A digit that allows splits, paired with its removal count.

use super::parts::TwoHeapSplits;
use crate::rule::{Digit, PartCounts, Rule, SplitShape};

#[derive(Clone, Copy)]
pub struct SplitDigit {
    pub removal_count: usize,
    pub digit: Digit,
}

impl SplitDigit {
    /// Returns the split digits in the non-repeating prefix of `rule`, by ascending removal count.
    pub fn collect_prefix(rule: &Rule) -> Vec<Self> {
        let split_digits = rule.filter_prefix_digits(Digit::can_split);
        split_digits
            .map(|(removal_count, digit)| Self { removal_count: removal_count as usize, digit })
            .collect()
    }

    /// Returns the split digits in the first repeating cycle of `rule`, by ascending removal count.
    pub fn collect_cycle(rule: &Rule) -> Vec<Self> {
        let split_digits = (rule.prefix_len() as usize..).zip(rule.repeating_digits());
        let split_digits =
            split_digits.map(|(removal_count, &digit)| Self { removal_count, digit });
        split_digits.filter(|split_digit| split_digit.digit.can_split()).collect()
    }

    /// Iterates over the sorted `split_digits` whose removal count is less than `heap`.
    pub fn iter_playable(split_digits: &[Self], heap: usize) -> impl Iterator<Item = &Self> {
        split_digits.iter().take_while(move |split_digit| split_digit.removal_count < heap)
    }

    /// Returns the part counts allowed only with all parts equal, which no other method covers.
    pub fn get_equal_only_counts(&self) -> PartCounts {
        PartCounts(
            self.digit.get_part_counts(SplitShape::Equal).0
                & !self.digit.get_part_counts(SplitShape::Mixed).0,
        )
    }

    pub fn get_two_heap_splits(&self, heap: usize) -> Option<TwoHeapSplits> {
        let allows = |shape| self.digit.get_part_counts(shape).contains(2);
        allows(SplitShape::Distinct).then(|| TwoHeapSplits {
            total: heap - self.removal_count,
            allows_equal: allows(SplitShape::Equal),
        })
    }
}
