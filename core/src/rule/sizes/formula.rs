//! The infinite component of a size set: a union of residue classes, named sets and complements.

use std::ops::Range;

use super::residues::{ResidueSet, compute_common_period};
use super::{NamedSet, SetItem};

/// The union of `residues`, the sets in `named`, and the complements of the formulas in `negated`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SetFormula {
    pub residues: ResidueSet,
    /// Sorted named sets, none of which is a subset of another.
    named: Vec<NamedSet>,
    /// Sorted formulas whose complements are included. None is periodic or a single complement.
    negated: Vec<SetFormula>,
}

impl SetFormula {
    pub fn new(residues: ResidueSet, named: Vec<NamedSet>) -> Self {
        Self { residues, named, negated: Vec::new() }.into_normalized()
    }

    pub fn universal() -> Self {
        Self { residues: ResidueSet::new(&[true]), ..Self::default() }
    }

    /// Returns the union of `formulas`, or `None` if their common period exceeds `MAX_SIZE`.
    pub fn from_union(formulas: &[Self]) -> Option<Self> {
        let classes = formulas.iter().flat_map(|formula| formula.residues.iter_classes());
        let union = Self {
            residues: ResidueSet::from_classes(classes.collect())?,
            named: formulas.iter().flat_map(|formula| formula.named.iter().cloned()).collect(),
            negated: formulas.iter().flat_map(|formula| formula.negated.iter().cloned()).collect(),
        };
        Some(union.into_normalized())
    }

    fn into_normalized(mut self) -> Self {
        self.named.sort();
        self.named.dedup();
        let named = self.named.clone();
        self.named.retain(|name| !named.iter().any(|superset| superset.includes(name)));
        self.negated.sort();
        self.negated.dedup();
        let is_subset = |inner: &Self| {
            inner.negated.is_empty()
                && (inner.residues.is_empty() || inner.residues == self.residues)
                && inner.named.iter().all(|name| self.named.contains(name))
        };
        if self.residues.is_universal() || self.negated.iter().any(is_subset) {
            Self::universal()
        } else {
            self
        }
    }

    pub fn to_complement(&self) -> Self {
        match &self.negated[..] {
            _ if self.is_periodic() => Self::new(self.residues.to_complement(), Vec::new()),
            [only] if self.named.is_empty() && self.residues.is_empty() => only.clone(),
            _ => Self { negated: vec![self.clone()], ..Self::default() },
        }
    }

    pub fn without_residues(&self) -> Self {
        Self { residues: ResidueSet::default(), ..self.clone() }
    }

    pub fn is_periodic(&self) -> bool {
        self.named.is_empty() && self.negated.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.is_periodic() && self.residues.is_empty()
    }

    /// Counts the named sets and complements, which determine the cost of a membership test.
    pub fn count_terms(&self) -> usize {
        self.named.len() + self.negated.iter().map(|inner| 1 + inner.count_terms()).sum::<usize>()
    }

    /// Lists the named sets at any nesting depth.
    pub fn list_named_sets(&self) -> Vec<&NamedSet> {
        self.named.iter().chain(self.negated.iter().flat_map(Self::list_named_sets)).collect()
    }

    /// Returns the maximum modulus at any nesting depth, or 0 if there is no residue class.
    pub fn find_max_modulus(&self) -> u64 {
        let own_modulus = if self.residues.is_empty() { 0 } else { self.residues.modulus() };
        self.negated.iter().map(Self::find_max_modulus).fold(own_modulus, u64::max)
    }

    /// Returns whether `n` is a member. `n` must be at least 1.
    pub fn contains(&self, n: u64) -> bool {
        self.residues.contains(n)
            || self.named.iter().any(|name| name.contains(n))
            || self.negated.iter().any(|inner| !inner.contains(n))
    }

    /// Returns the smallest member in `range`. `range.start` must be at least 1.
    pub fn find_first_in(&self, range: Range<u64>) -> Option<u64> {
        let named = self.named.iter().filter_map(|name| name.find_next_member(range.start));
        let direct = named
            .chain(self.residues.find_next_member(range.start))
            .min()
            .filter(|&n| n < range.end);
        if self.negated.is_empty() {
            return direct;
        }
        (range.start..direct.unwrap_or(range.end)).find(|&n| self.contains(n)).or(direct)
    }

    /// Returns residue classes that, above `threshold`, are a superset of the formula if `is_outer`,
    /// and a subset otherwise. Named sets are approximated by their remainders modulo `modulus`.
    pub fn approximate_periodically(
        &self,
        threshold: u64,
        modulus: u64,
        is_outer: bool,
    ) -> Option<ResidueSet> {
        compute_common_period([modulus, self.residues.modulus()])?;
        let mut classes = Vec::from_iter(self.residues.iter_classes());
        for name in self.named.iter().filter(|_| is_outer) {
            classes
                .extend(name.list_remainders(threshold, modulus).into_iter().map(|r| (r, modulus)));
        }
        for inner in &self.negated {
            classes.extend(
                inner
                    .approximate_periodically(threshold, modulus, !is_outer)?
                    .to_complement()
                    .iter_classes(),
            );
        }
        ResidueSet::from_classes(classes)
    }

    pub fn to_items(&self) -> Vec<SetItem> {
        let classes = |residues: &ResidueSet| {
            Vec::from_iter(
                residues.find_covering_classes().into_iter().map(|(r, m)| SetItem::Class(r, m)),
            )
        };
        let mut items = Vec::new();
        if !self.residues.is_empty() {
            items = classes(&self.residues);
            let complement_items = classes(&self.residues.to_complement());
            if complement_items.len() < items.len() {
                items = vec![SetItem::Not(complement_items)];
            }
        }
        items.extend(self.named.iter().cloned().map(SetItem::Named));
        items.extend(self.negated.iter().map(|inner| SetItem::Not(inner.to_items())));
        items
    }
}
