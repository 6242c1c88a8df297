//! Entry points that derive a proof, or the reason that none exists, from a rule and its values.

use super::look_back::LookBackWindow;
use super::{
    Pattern, Proof, UnprovedReason, UnsupportedRuleReason, pattern_search, sandwich,
    theorem_selection,
};
use crate::rule::Rule;

/// Finds and proves the pattern of `values`, which start at G(0). Returns `None` if there is no
/// proof whose window lies within `values`.
pub fn find_proof(rule: &Rule, values: &[u32]) -> Option<Proof> {
    let pattern = match LookBackWindow::from_rule(rule) {
        Some(look_back) => pattern_search::find_pattern_by_suffix(values, look_back.length),
        None => pattern_search::find_pattern_in_last_half(values),
    }?;
    derive_conditional_proof(rule, pattern, values)
        .ok()
        .filter(|proof| proof.computed_to < values.len() as u64)
}

/// Returns the reason that `pattern` is unproved. `values` starts at G(0), and is read only if the
/// saltus is nonzero or `rule` has an irregular set.
pub fn find_unproved_reason(rule: &Rule, pattern: Pattern, values: &[u32]) -> UnprovedReason {
    match derive_conditional_proof(rule, pattern, values) {
        Ok(proof) => UnprovedReason::NeedsHeap { theorem: proof.theorem, heap: proof.computed_to },
        Err(reason) => reason,
    }
}

/// Returns the proof that is valid if `pattern` holds up to its `computed_to`, without reading any
/// values. Returns `None` if the saltus is nonzero or no theorem applies.
pub fn derive_required_proof(rule: &Rule, pattern: Pattern) -> Option<Proof> {
    theorem_selection::derive_proof(rule, pattern, &[]).ok().filter(|_| pattern.saltus == 0)
}

/// Returns a proof that is valid if `pattern` holds up to its `computed_to`. Falls back to the
/// sandwich theorem if `rule` has an irregular set.
pub(super) fn derive_conditional_proof(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Result<Proof, UnprovedReason> {
    match theorem_selection::derive_proof(rule, pattern, values) {
        Err(UnprovedReason::NoTheorem(UnsupportedRuleReason::IrregularSet)) => {
            sandwich::find_sandwich_proof(rule, pattern, values)
        }
        outcome => outcome,
    }
}
