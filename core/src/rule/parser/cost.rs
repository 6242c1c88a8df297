//! Estimates the cost of parsing a rule from its syntax tree, without building its sets. A config uses
//! the estimate to check its limits before it parses millions of rules.

use super::set::SetSyntax;
use super::{RuleParser, normalize_case};
use crate::rule::sizes::{MAX_SIZE, NamedSet};

/// Approximate upper bounds on the cost of parsing one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseCostEstimate {
    /// Length of the rule's canonical string.
    pub canonical_len: u64,
    /// Number of sizes enumerated and expression tokens evaluated during canonicalization. A
    /// contiguous range of takes needs none.
    pub step_count: u64,
}

impl ParseCostEstimate {
    /// Estimates the cost of parsing `text`. If `text` has errors, the estimate is for its valid parts.
    pub fn from_text(text: &str) -> Self {
        let syntax = RuleParser::default().parse_rule(&normalize_case(text));
        let mut sets = SetStatistics { cycle_len: 1, ..SetStatistics::default() };
        syntax.sets.iter().flatten().for_each(|set| sets.add_set(set));
        let repeating_len = syntax.code.repeating_digits.len() as u64;
        let merges_takes_into_cycle = repeating_len > 0 && syntax.sets[0].is_some();
        let needs_enumeration = sets.has_formula || merges_takes_into_cycle;
        let code_len = syntax.code.len() + repeating_len;
        Self {
            canonical_len: code_len.max(text.len() as u64) + sets.cycle_len - 1,
            step_count: sets.evaluation_cost + if needs_enumeration { sets.max_size } else { 0 },
        }
    }
}

/// The properties of a rule's sets that determine the cost of building them.
#[derive(Default)]
struct SetStatistics {
    /// The maximum listed size or modulus.
    max_size: u64,
    /// The product of the moduli. Unlike their least common multiple, it also bounds the cycle length
    /// for smaller moduli, which other members of a family have.
    cycle_len: u64,
    /// Whether there is a residue class or a named set, beside which each listed size is enumerated.
    has_formula: bool,
    evaluation_cost: u64,
}

impl SetStatistics {
    fn add_set(&mut self, set: &SetSyntax) {
        self.has_formula |= !set.classes.is_empty() || !set.named.is_empty();
        for &(from, to) in &set.ranges {
            self.max_size = self.max_size.max(if to == u64::MAX { from } else { to });
        }
        set.classes.iter().for_each(|&(_, modulus)| self.add_modulus(modulus));
        for name in &set.named {
            let NamedSet::Sequence(sequence) = name else { continue };
            self.evaluation_cost += sequence.evaluation_cost;
            if let Some((first_term, modulus)) = sequence.find_linear_bounds() {
                self.max_size = self.max_size.max(first_term);
                self.add_modulus(modulus);
            }
        }
        set.complements.iter().for_each(|inner| self.add_set(inner));
    }

    fn add_modulus(&mut self, modulus: u64) {
        self.max_size = self.max_size.max(modulus);
        self.cycle_len = (self.cycle_len * modulus).min(MAX_SIZE);
    }
}
