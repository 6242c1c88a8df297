//! The second stage of parsing: builds a normalized size set from its syntax tree.

use super::RuleParser;
use super::set::{MAX_TERMS, SetSyntax};
use crate::rule::SizeSet;
use crate::rule::sizes::{MAX_SIZE, NamedSet, ResidueSet};

impl RuleParser {
    /// Builds the set of `syntax`. Records an error if the set is empty or has too many terms.
    pub(super) fn build_set(&mut self, mut syntax: SetSyntax) -> SizeSet {
        let text = std::mem::take(&mut syntax.text);
        let set = self.build_union(syntax);
        if set.count_terms() > MAX_TERMS {
            self.record_term_limit_error();
        } else if set.is_empty() {
            self.record_error(format_args!("`{text}` has no sizes"));
        }
        set
    }

    fn build_union(&mut self, syntax: SetSyntax) -> SizeSet {
        let SetSyntax { ranges, classes, mut named, complements, .. } = syntax;
        let listed = SizeSet::from_ranges(ranges);
        if classes.is_empty() && named.is_empty() && complements.is_empty() {
            return listed;
        }
        let build_complement = |inner| self.build_union(inner).into_complement();
        let mut sets = Vec::from_iter(complements.into_iter().map(build_complement));
        // A linear `seq(…)` becomes residue classes, so that the periodicity theorems apply to it.
        named.retain(|name| match name {
            NamedSet::Sequence(sequence) => {
                sequence.to_periodic_set().map(|set| sets.push(set)).is_none()
            }
            _ => true,
        });
        if named.len() + sets.iter().map(SizeSet::count_terms).sum::<usize>() > MAX_TERMS + 2 {
            self.record_term_limit_error();
            return listed;
        }
        let union = ResidueSet::from_classes(classes).and_then(|residues| {
            sets.extend([listed, SizeSet::from_infinite_sets(residues, named)]);
            SizeSet::from_union(sets)
        });
        union.unwrap_or_else(|| {
            self.record_error(format_args!("the moduli have no common multiple up to {MAX_SIZE}"));
            SizeSet::default()
        })
    }
}
