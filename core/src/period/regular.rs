//! The thresholds beyond which a rule's digits and size sets are periodic. All theorems use them.

use num_integer::Integer;

use super::{Pattern, UnsupportedRuleReason};
use crate::rule::{Rule, SizeSet, SplitShape};

/// A rule with eventually periodic digits and sets, and a bounded number of parts per move.
#[derive(Clone, Copy, Debug)]
pub struct RegularRule<'a> {
    pub rule: &'a Rule,
    /// The maximum number of heaps that a move leaves. At least 1.
    pub max_parts: u64,
    /// The first digit index of the repeating tail, or one past the last digit of a finite code.
    pub tail_from: u64,
    /// The size from which `some-part` and `every-part` are periodic. At least 1.
    pub parts_from: u64,
    /// The heap from which `split-heap` is periodic.
    pub heaps_from: u64,
    /// A common period of `some-part`, `every-part` and `split-heap`.
    pub set_period: u64,
}

impl<'a> RegularRule<'a> {
    pub fn from_rule(rule: &'a Rule) -> Result<Self, UnsupportedRuleReason> {
        let game = Self::with_max_parts(rule, 1)?;
        let max_parts = rule.find_max_parts().ok_or(UnsupportedRuleReason::UnboundedParts)?;
        Ok(Self { max_parts: max_parts.max(1).into(), ..game })
    }

    /// Restricts `rule` to the moves that leave at most `max_parts` heaps.
    pub fn with_max_parts(rule: &'a Rule, max_parts: u64) -> Result<Self, UnsupportedRuleReason> {
        let get_periodicity = |set: &Option<SizeSet>| {
            set.as_ref()
                .map_or(Some((1, 1)), SizeSet::find_periodicity)
                .ok_or(UnsupportedRuleReason::IrregularSet)
        };
        let clauses = rule.clauses();
        let some_part = get_periodicity(&clauses.some_part)?;
        let every_part = get_periodicity(&clauses.every_part)?;
        let split_heap = get_periodicity(&clauses.split_heap)?;
        if !rule.irregular_takes().is_empty() {
            return Err(UnsupportedRuleReason::IrregularSet);
        }
        Ok(Self {
            rule,
            max_parts,
            tail_from: rule.prefix_len(),
            parts_from: some_part.0.max(every_part.0),
            heaps_from: split_heap.0,
            set_period: some_part.1.lcm(&every_part.1).lcm(&split_heap.1),
        })
    }

    /// Returns the least part count, at least 2, from which each digit of `rule` treats all counts
    /// identically.
    pub fn compute_uniform_part_count(rule: &Rule) -> u64 {
        let shapes = [SplitShape::Equal, SplitShape::Distinct, SplitShape::Mixed];
        let counts =
            rule.iter_digits().flat_map(|digit| shapes.map(|shape| digit.get_part_counts(shape).0));
        let uniform_bit_counts = counts.map(|bits| bits.leading_ones().max(bits.leading_zeros()));
        uniform_bit_counts.map(|bit_count| u64::from(u64::BITS - bit_count)).fold(2, u64::max)
    }

    pub fn allows_split(&self, heap: u64) -> bool {
        allows_size(&self.rule.clauses().split_heap, heap)
    }

    pub fn allows_part(&self, part: u64) -> bool {
        allows_size(&self.rule.clauses().every_part, part)
    }

    /// Returns whether `part` satisfies the `some-part` clause.
    pub fn satisfies_some_part(&self, part: u64) -> bool {
        allows_size(&self.rule.clauses().some_part, part)
    }

    pub fn has_tail(&self) -> bool {
        !self.rule.repeating_digits().is_empty()
    }

    /// Returns E, the minimum size from which both `pattern` and the part clauses are periodic, so
    /// that a part can grow by a stride.
    pub fn compute_min_free_part(&self, pattern: Pattern) -> u64 {
        pattern.preperiod.max(self.parts_from)
    }

    /// Returns the least multiple of `period` that is also a period of the tail and the size sets.
    pub fn compute_stride(&self, period: u64) -> Option<u64> {
        let rule_period = self.set_period.lcm(&(self.rule.repeating_digits().len().max(1) as u64));
        period
            .checked_mul(rule_period / rule_period.gcd(&period))
            .filter(|&stride| stride <= Pattern::MAX_HEAP)
    }

    /// Returns t(`shift`). A move that removes more counters can also remove `shift` fewer.
    pub fn compute_max_irreducible_removal(&self, shift: u64) -> u64 {
        self.tail_from - 1 + if self.has_tail() { shift } else { 0 }
    }
}

fn allows_size(set: &Option<SizeSet>, size: u64) -> bool {
    set.as_ref().is_none_or(|set| set.contains(size))
}
