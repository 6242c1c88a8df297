//! The size sets of clauses, such as `1,4..8,20..`, `2mod5`, `primes` and `not(2,3,7)`.
//!
//! A set is an infinite formula with finitely many sizes added and removed. If the formula is
//! periodic, the representation is canonical: equal sets compare equal however they were built.

mod formula;
mod named;
mod residues;
mod sequence;

use std::fmt;
use std::ops::Range;

use formula::SetFormula;
pub use named::NamedSet;
pub(super) use residues::{ResidueSet, compute_common_period, find_least_period};
pub(super) use sequence::IntegerSequence;

/// Maximum explicit size in a set, and maximum length of a cycle of sizes or digits.
pub const MAX_SIZE: u64 = 1_000_000;

/// Sorted, non-adjacent inclusive ranges. An end of `u64::MAX` means unbounded.
type InclusiveRanges = Vec<(u64, u64)>;

/// A finite or infinite set of positive sizes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SizeSet {
    /// Ranges of members whose endpoints are not in `formula`. If the last range is unbounded,
    /// `formula` is empty.
    ranges: InclusiveRanges,
    /// Ranges of non-members whose endpoints are in `formula`.
    removed: InclusiveRanges,
    formula: SetFormula,
}

/// One comma-separated item in the text of a set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum SetItem {
    Range(u64, u64),
    /// A residue class, as `(remainder, modulus)`.
    Class(u64, u64),
    Named(NamedSet),
    Not(Vec<SetItem>),
}

impl SizeSet {
    /// Creates the union of the inclusive `ranges`. An end of `u64::MAX` means unbounded.
    pub(super) fn from_ranges(ranges: InclusiveRanges) -> Self {
        Self { ranges: merge_ranges(ranges), ..Self::default() }
    }

    pub(super) fn from_infinite_sets(residues: ResidueSet, named: Vec<NamedSet>) -> Self {
        Self::from_formula(SetFormula::new(residues, named), Vec::new(), |_| false)
    }

    /// Creates the set defined by `contains` up to `last`, and by `residues` above `last`.
    pub(super) fn from_eventually_periodic(
        residues: ResidueSet,
        last: u64,
        contains: impl Fn(u64) -> bool,
    ) -> Self {
        Self::from_formula(SetFormula::new(residues, Vec::new()), vec![(1, last)], contains)
    }

    /// Creates the set defined by `contains`, which must agree with `formula` outside
    /// `exception_ranges`.
    fn from_formula(
        formula: SetFormula,
        exception_ranges: InclusiveRanges,
        contains: impl Fn(u64) -> bool,
    ) -> Self {
        let (mut ranges, mut removed) = (InclusiveRanges::new(), InclusiveRanges::new());
        for n in merge_ranges(exception_ranges).into_iter().flat_map(|(from, to)| from..=to) {
            let is_member = contains(n);
            if is_member == formula.contains(n) {
                continue;
            }
            let runs = if is_member { &mut ranges } else { &mut removed };
            match runs.last_mut() {
                Some(run) if (run.1 + 1..n).all(|between| contains(between) == is_member) => {
                    run.1 = n
                }
                _ => runs.push((n, n)),
            }
        }
        match formula.residues.is_universal() {
            true => Self::from_ranges(complement_ranges(&removed)),
            false => Self { ranges, removed, formula },
        }
    }

    /// Returns the union of `sets`, or `None` if the LCM of their moduli exceeds [`MAX_SIZE`].
    pub(super) fn from_union(mut sets: Vec<Self>) -> Option<Self> {
        sets.retain(|set| !set.is_empty());
        if sets.len() <= 1 {
            return Some(sets.pop().unwrap_or_default());
        }
        if sets.iter().all(|set| set.formula.is_empty()) {
            return Some(Self::from_ranges(sets.into_iter().flat_map(|set| set.ranges).collect()));
        }
        let (mut formulas, mut exception_ranges) = (Vec::new(), Vec::new());
        for set in &sets {
            let (formula, exceptions) = match set.find_open_range_start() {
                Some(_) => (SetFormula::universal(), complement_ranges(&set.ranges)),
                None => (set.formula.clone(), [&set.ranges[..], &set.removed].concat()),
            };
            formulas.push(formula);
            exception_ranges.extend(exceptions);
        }
        let contains = |n| sets.iter().any(|set| set.contains(n));
        Some(Self::from_formula(SetFormula::from_union(&formulas)?, exception_ranges, contains))
    }

    /// Returns the complement within the positive integers.
    pub(super) fn into_complement(self) -> Self {
        if self.formula.is_empty() {
            return Self::from_ranges(complement_ranges(&self.ranges));
        }
        Self { ranges: self.removed, removed: self.ranges, formula: self.formula.to_complement() }
    }

    /// Returns the members contributed by the named sets and complements. A size in `removed` is
    /// restored if it satisfies `is_redundant`.
    pub(super) fn extract_irregular_subset(&self, is_redundant: impl Fn(u64) -> bool) -> Self {
        let formula = self.formula.without_residues();
        let contains =
            |n| formula.contains(n) && (!is_in_ranges(&self.removed, n) || is_redundant(n));
        Self::from_formula(formula.clone(), self.removed.clone(), contains)
    }

    /// Returns whether the ranges or residues contain `n`, and an exclusive end up to which that
    /// result is constant.
    pub(super) fn find_periodic_run(&self, n: u64) -> (bool, u64) {
        let (from, to) = find_range_from(&self.ranges, n).unwrap_or((u64::MAX, u64::MAX));
        match self.formula.residues.find_next_member(n.max(1)) {
            _ if from <= n => (true, to.saturating_add(1)),
            Some(member) if member == n => (!is_in_ranges(&self.removed, n), n + 1),
            member => (false, member.map_or(from, |member| member.min(from))),
        }
    }

    /// Returns the modulus of the formula's residue classes.
    pub(super) fn modulus(&self) -> u64 {
        self.formula.residues.modulus()
    }

    /// Counts the named sets and complements in the formula.
    pub(super) fn count_terms(&self) -> usize {
        self.formula.count_terms()
    }

    /// Lists the named sets in the formula, including those under a complement.
    pub(super) fn list_named_sets(&self) -> Vec<&NamedSet> {
        self.formula.list_named_sets()
    }

    /// Returns an eventually periodic approximation that is exact up to `threshold`: a superset if
    /// `is_outer`, and a subset otherwise.
    pub(super) fn approximate_periodically(
        &self,
        threshold: u64,
        modulus: u64,
        is_outer: bool,
    ) -> Option<Self> {
        if self.formula.is_periodic() {
            return Some(self.clone());
        }
        let residues = self.formula.approximate_periodically(threshold, modulus, is_outer)?;
        let is_exact =
            |n| n <= threshold || is_in_ranges(&self.ranges, n) || is_in_ranges(&self.removed, n);
        let contains = |n| if is_exact(n) { self.contains(n) } else { residues.contains(n) };
        Some(Self::from_eventually_periodic(
            residues.clone(),
            threshold.max(self.find_max_listed_size()),
            contains,
        ))
    }

    /// Returns whether `n` is a member.
    #[inline]
    pub fn contains(&self, n: u64) -> bool {
        is_in_ranges(&self.ranges, n)
            || !self.formula.is_empty()
                && n > 0
                && self.formula.contains(n)
                && !is_in_ranges(&self.removed, n)
    }

    /// Iterates over the members in `range` in ascending order, skipping the gaps of a sparse set.
    pub fn iter_members(&self, range: Range<u64>) -> impl Iterator<Item = u64> {
        let Range { mut start, end } = range;
        std::iter::from_fn(move || {
            self.find_first_in(start..end).inspect(|member| start = member + 1)
        })
    }

    /// Returns the smallest member in `range`.
    pub fn find_first_in(&self, range: Range<u64>) -> Option<u64> {
        let mut from = range.start.max(1);
        let listed = find_range_from(&self.ranges, from).map(|run| run.0.max(from));
        let listed = listed.filter(|&member| member < range.end);
        let end = listed.unwrap_or(range.end);
        while from < end
            && let Some(member) = self.formula.find_first_in(from..end)
        {
            match find_range_from(&self.removed, member) {
                Some(run) if run.0 <= member => from = run.1 + 1,
                _ => return Some(member),
            }
        }
        listed
    }

    /// Returns the explicit members as sorted inclusive ranges. An unbounded range ends at `u64::MAX`.
    pub fn ranges(&self) -> &[(u64, u64)] {
        &self.ranges
    }

    /// Returns whether the set has no members.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty() && self.formula.is_empty()
    }

    /// Returns the maximum member, or `None` if the set is infinite.
    pub fn find_finite_max(&self) -> Option<u64> {
        let last = self.ranges.last().map_or(0, |range| range.1);
        (self.formula.is_empty() && last != u64::MAX).then_some(last)
    }

    /// Returns the smallest k such that every size from k up is a member, if there is one.
    pub fn find_open_range_start(&self) -> Option<u64> {
        self.ranges.last().filter(|range| range.1 == u64::MAX).map(|range| range.0)
    }

    /// Returns the maximum explicitly included or excluded size. Above it, membership depends only
    /// on the open range or the formula.
    pub fn find_max_listed_size(&self) -> u64 {
        let last = |ranges: &InclusiveRanges| ranges.last().map_or(0, |range| range.1);
        self.find_open_range_start().unwrap_or(last(&self.ranges).max(last(&self.removed)))
    }

    /// Returns the greater of the maximum listed size and the maximum modulus.
    pub(super) fn find_max_size_or_modulus(&self) -> u64 {
        self.find_max_listed_size().max(self.formula.find_max_modulus())
    }

    /// Returns `(from, period)` such that `contains(n) == contains(n + period)` for all `n >= from`,
    /// or `None` if the set is irregular.
    pub fn find_periodicity(&self) -> Option<(u64, u64)> {
        let from = self.find_open_range_start().unwrap_or(self.find_max_listed_size() + 1);
        self.formula.is_periodic().then_some((from, self.modulus()))
    }

    pub(super) fn to_items(&self) -> Vec<SetItem> {
        let to_range_items = |ranges: &InclusiveRanges| {
            Vec::from_iter(ranges.iter().map(|r| SetItem::Range(r.0, r.1)))
        };
        let mut items = to_range_items(&self.ranges);
        if self.removed.is_empty() {
            items.extend(self.formula.to_items());
        } else {
            items.push(SetItem::Not(
                [to_range_items(&self.removed), self.formula.to_complement().to_items()].concat(),
            ));
        }
        items
    }

    /// Formats the set, using `not(…)` for a cofinite set unless that is longer.
    pub(super) fn to_short_string(&self) -> String {
        let canonical_text = self.to_string();
        let cofinite_start = self.find_open_range_start().filter(|_| self.ranges.len() > 1);
        let negated = cofinite_start.map(|_| format!("not({})", self.clone().into_complement()));
        negated.filter(|negated| negated.len() <= canonical_text.len()).unwrap_or(canonical_text)
    }
}

/// Returns the first entry of `ranges` whose end is at least `n`.
fn find_range_from(ranges: &[(u64, u64)], n: u64) -> Option<(u64, u64)> {
    ranges.get(ranges.partition_point(|range| range.1 < n)).copied()
}

fn is_in_ranges(ranges: &[(u64, u64)], n: u64) -> bool {
    find_range_from(ranges, n).is_some_and(|range| range.0 <= n)
}

fn merge_ranges(mut ranges: InclusiveRanges) -> InclusiveRanges {
    ranges.sort_unstable();
    ranges.dedup_by(|next, run| {
        let is_mergeable = next.0 <= run.1.saturating_add(1);
        if is_mergeable {
            run.1 = run.1.max(next.1);
        }
        is_mergeable
    });
    ranges
}

/// Returns the ranges of positive sizes that are not in `ranges`.
fn complement_ranges(ranges: &[(u64, u64)]) -> InclusiveRanges {
    let starts = std::iter::once(1).chain(ranges.iter().filter_map(|range| range.1.checked_add(1)));
    let ends = ranges.iter().map(|range| range.0 - 1).chain([u64::MAX]);
    starts.zip(ends).filter(|(from, to)| from <= to).collect()
}

fn write_items(f: &mut fmt::Formatter, items: &[SetItem]) -> fmt::Result {
    for (index, item) in items.iter().enumerate() {
        f.write_str(if index > 0 { "," } else { "" })?;
        match *item {
            SetItem::Range(from, u64::MAX) => write!(f, "{from}.."),
            SetItem::Range(from, to) if to == from => write!(f, "{from}"),
            SetItem::Range(from, to) if to == from + 1 => write!(f, "{from},{to}"),
            SetItem::Range(from, to) => write!(f, "{from}..{to}"),
            SetItem::Class(1, 2) => f.write_str("odd"),
            SetItem::Class(0, 2) => f.write_str("even"),
            SetItem::Class(remainder, modulus) => write!(f, "{remainder}mod{modulus}"),
            SetItem::Named(ref name) => write!(f, "{name}"),
            SetItem::Not(ref inner) => {
                write!(f, "not({})", fmt::from_fn(|f| write_items(f, inner)))
            }
        }?;
    }
    Ok(())
}

impl fmt::Display for SizeSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_items(f, &self.to_items())
    }
}
