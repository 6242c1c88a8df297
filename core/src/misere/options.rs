//! Computes T(h), the set of elements of heap h's options, for any rule and monoid.
//!
//! All moves that split the same total into two heaps share one cached set, regardless of their
//! removal count. Splits into more heaps come from a separate table ([`super::partitions`]).

use std::sync::Arc;

use super::coroutine::WorkBudget;
use super::monoid::MonoidProduct;
use super::partitions::{PartMembership, PartitionTable};
use super::sets::UniqueCollector;
use crate::rule::{Digit, Rule, SplitShape};

pub struct OptionElements {
    rule: Arc<Rule>,
    /// `(removal count, digit)` for each nonzero digit below `allowed.len()`, in ascending order.
    move_digits: Vec<(usize, Digit)>,
    /// Per heap size, its membership in the `some-part` and `every-part` sets.
    allowed: Vec<PartMembership>,
    /// Per total, the lazily computed elements of its splits into two unequal heaps.
    unequal_splits: Vec<Option<Box<[u32]>>>,
    unequal_member_count: usize,
    /// Maximum removal count of a split, if bounded. Totals further back are evicted from the cache.
    max_split_removal: Option<usize>,
    partitions: Option<PartitionTable>,
    collector: UniqueCollector,
    element_count: usize,
}

impl OptionElements {
    /// Creates empty tables for a monoid whose elements are numbered below `element_count`.
    pub fn new(rule: Arc<Rule>, element_count: usize) -> Self {
        let is_bounded = !rule.repeating_digits().iter().any(|digit| digit.can_split());
        let max_removal = rule
            .filter_prefix_digits(|digit| digit.can_split())
            .next_back()
            .map_or(0, |(removal_count, _)| removal_count);
        Self {
            move_digits: Vec::new(),
            allowed: Vec::new(),
            unequal_splits: Vec::new(),
            unequal_member_count: 0,
            max_split_removal: is_bounded.then_some(max_removal as usize),
            partitions: PartitionTable::from_rule(&rule),
            collector: UniqueCollector::new(element_count),
            element_count,
            rule,
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.move_digits.capacity() * size_of::<(usize, Digit)>()
            + self.unequal_splits.capacity()
                * (size_of::<Box<[u32]>>() + size_of::<PartMembership>())
            + self.unequal_member_count * size_of::<u32>()
            + self.partitions.as_ref().map_or(0, PartitionTable::count_allocated_bytes)
            + self.element_count
    }

    /// Returns T(n), where `elements` holds the elements of the heaps below n. Each later call must
    /// pass an extension of `elements`.
    pub async fn compute_next_options(
        &mut self,
        monoid: &impl MonoidProduct,
        elements: &[u32],
        budget: &WorkBudget,
    ) -> Box<[u32]> {
        let heap = elements.len();
        self.extend_rule_tables(heap);
        let can_split =
            self.rule.clauses().split_heap.as_ref().is_none_or(|set| set.contains(heap as u64));
        if can_split {
            for index in 0..self.move_digits.len() {
                let (removal_count, digit) = self.move_digits[index];
                if digit.get_part_counts(SplitShape::Distinct).contains(2)
                    && self.unequal_splits[heap - removal_count].is_none()
                {
                    self.compute_unequal_splits(monoid, &elements[..heap - removal_count]);
                    budget.charge_work(heap - removal_count).await;
                }
            }
            if let Some(partitions) = &mut self.partitions {
                partitions
                    .extend_table(monoid, elements, &self.allowed, &mut self.collector, budget)
                    .await;
            }
        }
        let work = self.collect_options(monoid, elements, can_split);
        let expired_total =
            self.max_split_removal.and_then(|removal_count| heap.checked_sub(removal_count));
        if let Some(members) = expired_total.and_then(|total| self.unequal_splits[total].take()) {
            self.unequal_member_count -= members.len();
        }
        budget.charge_work(work).await;
        self.collector.take_elements()
    }

    fn extend_rule_tables(&mut self, heap: usize) {
        let clauses = self.rule.clauses();
        for size in self.allowed.len()..=heap {
            let digit = self.rule.get_digit(size as u64);
            if digit != Digit::ZERO {
                self.move_digits.push((size, digit));
            }
            let [in_some_part, in_every_part] = [&clauses.some_part, &clauses.every_part]
                .map(|set| set.as_ref().is_none_or(|set| set.contains(size as u64)));
            self.allowed.push(PartMembership { in_some_part, in_every_part });
            self.unequal_splits.push(None);
        }
    }

    /// Caches the elements of the splits of total `elements.len()` into two unequal heaps.
    fn compute_unequal_splits(&mut self, monoid: &impl MonoidProduct, elements: &[u32]) {
        let total = elements.len();
        let (small, large) = (1..total.div_ceil(2), total / 2 + 1..total);
        let clauses = self.rule.clauses();
        if total >= 3 {
            let pairs = elements[small.clone()].iter().zip(elements[large.clone()].iter().rev());
            let products = pairs.map(|(&x, &y)| monoid.multiply_elements(x, y));
            if clauses.some_part.is_none() && clauses.every_part.is_none() {
                self.collector.extend(products);
            } else {
                let sizes = self.allowed[small].iter().zip(self.allowed[large].iter().rev());
                let allowed = products.zip(sizes).filter(|(_, (a, b))| a.can_pair_with(**b));
                self.collector.extend(allowed.map(|(product, _)| product));
            }
        }
        let members = self.collector.take_elements();
        self.unequal_member_count += members.len();
        self.unequal_splits[total] = Some(members);
    }

    /// Adds the options of every digit to `collector`, and returns the work units used.
    fn collect_options(
        &mut self,
        monoid: &impl MonoidProduct,
        elements: &[u32],
        can_split: bool,
    ) -> usize {
        let mut work = 50;
        for &(removal_count, digit) in &self.move_digits {
            let total = elements.len() - removal_count;
            work += 4;
            if total == 0 {
                self.collector.extend(digit.can_leave_no_heap().then_some(0));
                continue;
            }
            if digit.can_leave_one_heap() {
                self.collector.extend([elements[total]]);
            }
            if !can_split || !digit.can_split() {
                continue;
            }
            let half = total / 2;
            let can_halve =
                total.is_multiple_of(2) && self.allowed[half].can_pair_with(self.allowed[half]);
            if can_halve && digit.get_part_counts(SplitShape::Equal).contains(2) {
                self.collector.extend([monoid.multiply_elements(elements[half], elements[half])]);
            }
            let two_heap_set = self.unequal_splits[total].as_deref();
            let two_heap_set =
                two_heap_set.filter(|_| digit.get_part_counts(SplitShape::Distinct).contains(2));
            let multi_heap_sets =
                self.partitions.iter().flat_map(|table| table.iter_split_sets(total, digit));
            for members in two_heap_set.into_iter().chain(multi_heap_sets) {
                self.collector.extend(members.iter().copied());
                work += 2 + members.len();
            }
        }
        work
    }
}
