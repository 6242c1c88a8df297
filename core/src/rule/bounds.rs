//! Eventually periodic under- and over-approximations of a rule that has irregular sets.

use super::sizes::MAX_SIZE;
use super::{Rule, SizeSet, SplitClauses};

impl Rule {
    /// Returns an eventually periodic rule whose moves are a subset of this rule's moves.
    ///
    /// Each set is exact up to `threshold`. Above it, a named set is treated as empty or, under
    /// `not`, as the union of the residue classes modulo `modulus` that it intersects there.
    ///
    /// Returns `None` if a clause's set would be empty, or a cycle would exceed [`MAX_SIZE`].
    pub fn to_inner_approximation(&self, threshold: u64, modulus: u64) -> Option<Self> {
        self.approximate_periodically(threshold, modulus, false, u64::MAX)
    }

    /// Returns an eventually periodic rule whose moves are a superset of this rule's moves. This is
    /// [`Self::to_inner_approximation`] with the two treatments of a named set swapped.
    pub fn to_outer_approximation(&self, threshold: u64, modulus: u64) -> Option<Self> {
        self.approximate_periodically(threshold, modulus, true, u64::MAX)
    }

    /// Returns the outer approximation if `is_outer`, and the inner one otherwise. Returns `None`
    /// without building it if a cycle of several digits would follow more than `max_prefix_len` digits,
    /// since such a prefix is not compressed.
    pub(crate) fn approximate_periodically(
        &self,
        threshold: u64,
        modulus: u64,
        is_outer: bool,
        max_prefix_len: u64,
    ) -> Option<Self> {
        if threshold > MAX_SIZE || !(1..=MAX_SIZE).contains(&modulus) {
            return None;
        }
        let approximate_set =
            |set: &SizeSet| set.approximate_periodically(threshold, modulus, is_outer);
        let approximate_clause = |set: &Option<SizeSet>| match set {
            Some(set) => approximate_set(set).filter(|set| !set.is_empty()).map(Some),
            None => Some(None),
        };
        let clauses = SplitClauses {
            some_part: approximate_clause(&self.clauses.some_part)?,
            every_part: approximate_clause(&self.clauses.every_part)?,
            split_heap: approximate_clause(&self.clauses.split_heap)?,
        };
        let takes = approximate_set(&self.irregular_takes)?;
        let (prefix_len, cycle_len) = self.code.measure_with_takes(&takes)?;
        if cycle_len > 1 && prefix_len > max_prefix_len {
            return None;
        }
        Self::new(self.code.clone(), &takes, clauses, self.misere)
    }
}
