//! The sandwich theorem, which bounds a rule with an irregular set by two rules with periodic sets.
//!
//! If a game with a subset of the moves and a game with a superset have equal values, so does every
//! game between them: the subset reaches each smaller value, and the superset excludes the value.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::pattern_check::PatternChecker;
use super::{
    Certificate, Pattern, Proof, SandwichBound, SandwichCertificate, Theorem, TheoremHypothesis,
    UnprovedReason, theorem_selection,
};
use crate::rule::Rule;

/// Maximum `cut`, the size up to which a bound copies the rule's sets.
const MAX_CUT: u64 = 1 << 12;
/// Lower than `MAX_CUT`, because with a saltus each candidate needs its own certificate search.
const MAX_CUT_WITH_SALTUS: u64 = 1 << 6;
/// Maximum `modulus` of a bound's sets.
const MAX_MODULUS: u64 = 1 << 12;
/// Maximum digits before a bound's cycle. Each may take 32 bytes, outside the game's memory limit.
const MAX_PREFIX_LEN: u64 = 1 << 15;
/// Number of heaps compared before searching for a candidate's proof. Most candidates fail sooner.
const PRECHECK_HEAP_COUNT: u64 = 1 << 8;

/// Builds a lower or an upper bounding rule from a rule, a cut and a modulus.
type BoundBuilder = fn(&Rule, u64, u64) -> Option<Rule>;

/// Returns the proof of `pattern`, if both bounds can be proved within `values`.
pub fn find_sandwich_proof(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Result<Proof, UnprovedReason> {
    let theorem = Theorem::Sandwich;
    let heap = 2 * (pattern.preperiod + pattern.period) - 1;
    if heap >= values.len() as u64 {
        return Err(UnprovedReason::NeedsAtLeast { theorem, heap });
    }
    let require_bound = |is_outer, hypothesis| {
        find_best_bound(rule, pattern, values, is_outer)
            .ok_or(UnprovedReason::HypothesisFailed { theorem, hypothesis })
    };
    let upper = require_bound(true, TheoremHypothesis::UpperBound)?;
    let lower = require_bound(false, TheoremHypothesis::LowerBound)?;
    Ok(combine_bounds(pattern, lower, upper))
}

/// Builds the sandwich proof of `pattern` from `lower` and `upper`.
pub fn combine_bounds(pattern: Pattern, lower: SandwichBound, upper: SandwichBound) -> Proof {
    // The argument needs both bounds' windows. The pattern search needs 2(e + p) heaps.
    let heap_count = lower
        .compute_required_heap_count()
        .max(upper.compute_required_heap_count())
        .max(2 * (pattern.preperiod + pattern.period));
    let sandwich =
        SandwichCertificate { window: [pattern.preperiod, heap_count - 1], lower, upper };
    let certificate = Certificate::Sandwich(Box::new(sandwich));
    Proof { pattern, theorem: Theorem::Sandwich, computed_to: heap_count - 1, certificate }
}

/// Returns the first upper bound if `is_outer`, or else lower bound, that requires the fewest heaps.
/// Extending `values` only adds candidates that require more heaps, so the result is stable.
fn find_best_bound(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
    is_outer: bool,
) -> Option<SandwichBound> {
    let max_cut = if pattern.saltus == 0 { MAX_CUT } else { MAX_CUT_WITH_SALTUS };
    let moduli = [1, pattern.period, 2 * pattern.period, 4 * pattern.period];
    let (mut best, mut heap_limit, mut tried) = (None, values.len() as u64, HashSet::new());
    for cut in (0..=max_cut.ilog2()).map(|exponent| 1 << exponent) {
        for modulus in moduli.into_iter().filter(|&modulus| modulus <= MAX_MODULUS) {
            if 2 * cut > heap_limit {
                return best;
            }
            // A bound's window includes its prefix. `tried` holds hashes, since rules can be large.
            let max_prefix_len = heap_limit.min(MAX_PREFIX_LEN);
            let game = rule.approximate_periodically(cut, modulus, is_outer, max_prefix_len);
            let hasher = BuildHasherDefault::<DefaultHasher>::new();
            let Some(game) = game.filter(|game| tried.insert(hasher.hash_one(game))) else {
                continue;
            };
            let mut pattern_check = PatternChecker::new(&game, &[], pattern, values);
            if !pattern_check.holds_until(heap_limit.min(PRECHECK_HEAP_COUNT)) {
                continue;
            }
            let Ok(Proof { theorem, certificate: Certificate::Shift(certificate), .. }) =
                theorem_selection::derive_proof(&game, pattern, values)
            else {
                continue;
            };
            let bound =
                SandwichBound { game: game.to_string(), cut, modulus, proof: theorem, certificate };
            if bound.compute_required_heap_count() <= heap_limit
                && pattern_check.holds_until(bound.compute_required_heap_count())
            {
                heap_limit = bound.compute_required_heap_count() - 1;
                best = Some(bound);
            }
        }
    }
    best
}

impl SandwichBound {
    /// Returns the number of heaps that must be computed before this bound can be used.
    fn compute_required_heap_count(&self) -> u64 {
        self.certificate.window[1].saturating_add(1).max(self.cut.saturating_mul(2))
    }
}

impl SandwichCertificate {
    /// Returns the lower and upper games with their proofs of `pattern`, or `None` if they are not
    /// bounds of `rule`.
    pub fn rebuild_bound_proofs(
        &self,
        rule: &Rule,
        pattern: Pattern,
    ) -> Option<[(Rule, Proof); 2]> {
        let rebuild_bound = |bound: &SandwichBound, build_bound: BoundBuilder| {
            let is_in_range =
                (1..=MAX_CUT).contains(&bound.cut) && (1..=MAX_MODULUS).contains(&bound.modulus);
            let game = is_in_range.then(|| build_bound(rule, bound.cut, bound.modulus))??;
            let proof = bound.certificate.into_proof(bound.proof, pattern);
            (game.to_string() == bound.game).then_some((game, proof))
        };
        Some([
            rebuild_bound(&self.lower, Rule::to_inner_approximation)?,
            rebuild_bound(&self.upper, Rule::to_outer_approximation)?,
        ])
    }
}
