//! Lazy enumeration of a heap's options.
//!
//! Only digits that allow a move are visited, and parts are drawn from the clauses' sets, so the
//! cost is low for a very large heap with few options.

use std::ops::Range;

use super::{Digit, Rule, SizeSet, SplitShape};

impl Rule {
    /// Iterates over the options of `heap`, each as an ascending list of part sizes. Each option is
    /// yielded once: first those with one heap, then the empty option, then the splits.
    ///
    /// The iterator is lazy. The delay between two options can be O(`heap`) only when splits are
    /// sparse: with an irregular set, with both `some-part` and `every-part`, or with an unbounded
    /// part count or removal count.
    ///
    /// ```
    /// let kayles: nimsweep_core::Rule = "kayles".parse()?;
    /// assert_eq!(Vec::from_iter(kayles.options(3)), [vec![2], vec![1], vec![1, 1]]);
    /// # Ok::<(), nimsweep_core::RuleError>(())
    /// ```
    pub fn options(&self, heap: u64) -> impl Iterator<Item = Vec<u64>> + Send + '_ {
        let irregular = self.irregular_takes.iter_members(1..heap);
        let irregular = irregular
            .filter(|&removal_count| !self.code.get_digit(removal_count).can_leave_one_heap());
        let takes = self.filter_digit_indices(1..heap, Digit::can_leave_one_heap).chain(irregular);
        let empty_option = self.get_digit(heap).can_leave_no_heap().then(Vec::new);
        takes
            .map(move |removal_count| vec![heap - removal_count])
            .chain(empty_option)
            .chain(self.iter_splits(heap))
    }

    /// Iterates over the indices in `range` whose digit satisfies `predicate`, ignoring irregular
    /// takes.
    fn filter_digit_indices(
        &self,
        range: Range<u64>,
        predicate: fn(Digit) -> bool,
    ) -> impl Iterator<Item = u64> {
        let Range { start, end } = range;
        let runs = self.iter_runs().filter(move |run| predicate(run.digit));
        let prefix_indices =
            runs.flat_map(move |run| run.indices.start.max(start)..run.indices.end.min(end));
        let cycle_matches = self.repeating_digits().iter().any(|&digit| predicate(digit));
        let cycle_indices = start.max(self.prefix_len())..if cycle_matches { end } else { 0 };
        prefix_indices.chain(
            cycle_indices
                .filter(move |&removal_count| predicate(self.code.get_digit(removal_count))),
        )
    }

    fn iter_splits(&self, heap: u64) -> impl Iterator<Item = Vec<u64>> {
        let may_split = self.clauses.split_heap.as_ref().is_none_or(|set| set.contains(heap));
        let max_part = find_max_allowed_size(self.clauses.every_part.as_ref());
        let max_total = self.find_max_parts().map_or(heap, |n| max_part.saturating_mul(n.into()));
        let removal_counts = heap.saturating_sub(max_total)..if may_split { heap } else { 0 };
        self.filter_digit_indices(removal_counts, Digit::can_split).flat_map(move |removal_count| {
            let (digit, total) = (self.code.get_digit(removal_count), heap - removal_count);
            let max_part_count = digit.find_max_parts().map_or(total, u64::from).min(total);
            (2..=max_part_count)
                .flat_map(move |part_count| self.iter_splits_into(digit, total, part_count))
        })
    }

    /// Iterates over the partitions of `total` into `part_count` parts that `digit` and the clauses
    /// allow.
    fn iter_splits_into(
        &self,
        digit: Digit,
        total: u64,
        part_count: u64,
    ) -> impl Iterator<Item = Vec<u64>> {
        let allows = move |shape| digit.get_part_counts(shape).contains(part_count);
        let every_part = self.clauses.every_part.as_ref();
        let some_part = self.clauses.some_part.as_ref();
        let is_allowed = |set: Option<&SizeSet>, part| set.is_none_or(|set| set.contains(part));

        let size = total / part_count;
        let divides = allows(SplitShape::Equal) && total.is_multiple_of(part_count);
        let equal = divides && is_allowed(every_part, size) && is_allowed(some_part, size);
        let equal = equal.then(|| vec![size; part_count as usize]);

        let min_gap = u64::from(!allows(SplitShape::Mixed));
        let partitions =
            move |total, part_count| PartitionIterator::new(total, part_count, min_gap, every_part);
        // Every digit that allows mixed sizes allows distinct ones.
        let unequal = allows(SplitShape::Distinct);
        let unconstrained = (unequal && some_part.is_none()).then(|| partitions(total, part_count));
        // To avoid duplicates, generate each split from its smallest part in the `some-part` set.
        let with_some_part = some_part.filter(|_| unequal).map(move |set| {
            let matching_parts =
                set.iter_members(1..total.min(find_max_allowed_size(every_part).saturating_add(1)));
            matching_parts
                .filter(move |&matching_part| is_allowed(every_part, matching_part))
                .flat_map(move |matching_part| {
                    partitions(total - matching_part, part_count - 1).filter_map(
                        move |mut parts| {
                            let index = parts.partition_point(|&part| part < matching_part);
                            parts.insert(index, matching_part);
                            parts[..index].iter().all(|&part| !set.contains(part)).then_some(parts)
                        },
                    )
                })
        });
        let unequal =
            unconstrained.into_iter().flatten().chain(with_some_part.into_iter().flatten());
        let has_shape = move |parts: &Vec<u64>| match SplitShape::from_parts(parts) {
            SplitShape::Equal => false,
            shape => allows(shape),
        };
        unequal.filter(has_shape).chain(equal)
    }
}

fn find_max_allowed_size(set: Option<&SizeSet>) -> u64 {
    set.and_then(SizeSet::find_finite_max).unwrap_or(u64::MAX)
}

/// Enumerates ascending integer partitions with `part_count` parts, in lexicographic order.
struct PartitionIterator<'a> {
    part_count: u64,
    /// Minimum difference between adjacent parts: 1 for distinct parts, otherwise 0.
    min_gap: u64,
    sizes: Option<&'a SizeSet>,
    parts: Vec<u64>,
    /// For each index up to `parts.len()`, the size from which no candidate has yielded a partition.
    first_failed_size: Vec<u64>,
    /// Sum of the parts that remain to be chosen.
    remaining_sum: u64,
    /// Lower bound on the next part.
    min_part: u64,
}

impl<'a> PartitionIterator<'a> {
    fn new(total: u64, part_count: u64, min_gap: u64, sizes: Option<&'a SizeSet>) -> Self {
        Self {
            part_count,
            min_gap,
            sizes,
            parts: Vec::new(),
            first_failed_size: vec![1],
            remaining_sum: total,
            min_part: 1,
        }
    }

    /// Returns the smallest next part for which the remaining sum is within the feasible range.
    fn find_next_part(&self) -> Option<u64> {
        let remaining_count = self.part_count - self.parts.len() as u64 - 1;
        let lower_bound = self
            .remaining_sum
            .saturating_sub(find_max_allowed_size(self.sizes).saturating_mul(remaining_count));
        let mut candidates =
            lower_bound.max(self.min_part)..self.remaining_sum / (remaining_count + 1) + 1;
        let Some(set) = self.sizes else { return candidates.next() };
        // In a periodic set, one period can be moved from this part to the last part. So if a full
        // period of candidates has failed, all larger candidates fail too.
        if let Some((from, period)) = set.find_periodicity().filter(|_| remaining_count > 0) {
            let first_failed_size = self.first_failed_size[self.parts.len()].max(from);
            candidates.end = candidates.end.min(first_failed_size.saturating_add(period));
        }
        set.find_first_in(candidates)
    }
}

impl Iterator for PartitionIterator<'_> {
    type Item = Vec<u64>;

    fn next(&mut self) -> Option<Vec<u64>> {
        loop {
            match self.find_next_part() {
                Some(last) if self.parts.len() as u64 + 1 == self.part_count => {
                    self.min_part = last + 1;
                    for (from, part) in self.first_failed_size.iter_mut().zip(&self.parts) {
                        *from = part + 1;
                    }
                    return Some([&self.parts[..], &[last]].concat());
                }
                Some(part) => {
                    self.parts.push(part);
                    (self.remaining_sum, self.min_part) =
                        (self.remaining_sum - part, part + self.min_gap);
                    self.first_failed_size.push(self.min_part);
                }
                None => {
                    let part = self.parts.pop()?;
                    self.first_failed_size.pop();
                    (self.remaining_sum, self.min_part) = (self.remaining_sum + part, part + 1);
                }
            }
        }
    }
}
