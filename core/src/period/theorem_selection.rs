//! Selects the theorem for a pattern of a rule whose sets are eventually periodic.

use std::ops::Range;

use super::look_back::LookBackWindow;
use super::regular::RegularRule;
use super::residue::PREDICTED_HEAP_COUNT;
use super::{
    Pattern, Proof, ShiftCertificate, Theorem, TheoremHypothesis, UnprovedReason,
    UnsupportedRuleReason,
};
use super::{all_but, carries, guy_smith, residue, unequal_parts};
use crate::rule::Rule;

/// Returns a conditional proof, which is valid if `pattern` holds up to its `computed_to`.
pub fn derive_proof(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Result<Proof, UnprovedReason> {
    match pattern.saltus {
        _ if rule.is_misere() => Err(UnprovedReason::NoTheorem(UnsupportedRuleReason::MiserePlay)),
        0 => derive_periodic_proof(rule, pattern),
        _ => derive_arithmetic_proof(rule, pattern, values),
    }
}

fn derive_periodic_proof(rule: &Rule, pattern: Pattern) -> Result<Proof, UnprovedReason> {
    let (theorem, certificate) = if let Some(look_back) = LookBackWindow::from_rule(rule) {
        // With no splits, this is Guy and Smith's theorem for one heap.
        let splits = rule.merge_digits().can_split();
        (
            if splits { Theorem::LookBack } else { Theorem::GuySmith },
            look_back.build_certificate(pattern),
        )
    } else {
        let game = RegularRule::from_rule(rule).map_err(UnprovedReason::NoTheorem)?;
        if rule.iter_digits().all(|digit| digit.as_unconstrained_bits().is_some()) {
            (Theorem::GuySmith, guy_smith::build_certificate(&game, pattern))
        } else {
            (Theorem::UnequalParts, unequal_parts::build_certificate(&game, pattern))
        }
    };
    Ok(certificate.ok_or(UnprovedReason::CostLimitExceeded(theorem))?.into_proof(theorem, pattern))
}

fn derive_arithmetic_proof(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Result<Proof, UnprovedReason> {
    if all_but::supports_rule(rule) {
        let theorem = Theorem::AllBut;
        let too_short = UnprovedReason::NeedsAtLeast { theorem, heap: values.len() as u64 };
        let certificate = all_but::build_certificate(rule, pattern, values).ok_or(too_short)?;
        return Ok(certificate.into_proof(theorem, pattern));
    }
    match RegularRule::from_rule(rule) {
        Err(UnsupportedRuleReason::UnboundedParts) => derive_unbounded_proof(rule, pattern, values),
        Err(reason) => Err(UnprovedReason::NoTheorem(reason)),
        // Without a tail or a three-part move, no option keeps its value as the heap grows.
        Ok(game) if !game.has_tail() && game.max_parts < 3 => {
            Err(UnprovedReason::NoTheorem(UnsupportedRuleReason::Saltus))
        }
        Ok(game) => derive_residue_or_carries_proof(&game, pattern, values),
    }
}

/// Tries the carries theorem, and then cancelling pairs, for a rule with unbounded parts.
fn derive_unbounded_proof(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Result<Proof, UnprovedReason> {
    match carries::build_unbounded_certificate(rule, pattern, values) {
        Err(
            reason @ (UnprovedReason::CostLimitExceeded(_)
            | UnprovedReason::HypothesisFailed {
                hypothesis: TheoremHypothesis::SmallerValuesCovered,
                ..
            }),
        ) => {
            let heap_limit = PREDICTED_HEAP_COUNT.max(values.len() as u64);
            find_cancelling_pair_proof(rule, pattern, values, heap_limit).ok_or(reason)
        }
        result => Ok(result?.into_proof(Theorem::Carries, pattern)),
    }
}

/// Tries, in order: a residue certificate that ends within [`PREDICTED_HEAP_COUNT`] or the carries
/// window, the carries theorem, and the shorter of a longer residue certificate and a cancelling-pair
/// certificate. Extending `values` only enables later alternatives, so the selection is stable.
fn derive_residue_or_carries_proof(
    game: &RegularRule,
    pattern: Pattern,
    values: &[u32],
) -> Result<Proof, UnprovedReason> {
    let (len, theorem) = (values.len() as u64, residue::select_theorem(game));
    let min_heap_count = carries::compute_min_heap_count(game, pattern);
    // No residue or carries certificate has a window shorter than `min_heap_count`.
    if len < min_heap_count {
        return Err(UnprovedReason::NeedsAtLeast { theorem, heap: min_heap_count - 1 });
    }
    let search_residues = |window_ends| {
        residue::find_certificate(theorem, game, pattern, values, window_ends)
            .map(|certificate| certificate.into_proof(theorem, pattern))
    };
    let search_without_carries = |window_ends: Range<u64>| {
        let residue_result = search_residues(window_ends.clone());
        let heap_limit = match &residue_result {
            Ok(proof) if proof.computed_to < PREDICTED_HEAP_COUNT => return residue_result,
            Ok(proof) => proof.computed_to,
            Err(_) => window_ends.end,
        };
        find_cancelling_pair_proof(game.rule, pattern, values, heap_limit)
            .map_or(residue_result, Ok)
    };
    let Some(carries_heap_count) = carries::compute_heap_count(game, pattern) else {
        return search_without_carries(0..len.max(PREDICTED_HEAP_COUNT));
    };
    let early_end = carries_heap_count.min(len).max(PREDICTED_HEAP_COUNT);
    let early_failure = match search_residues(0..early_end) {
        Ok(proof) => return Ok(proof),
        Err(reason) => reason,
    };
    if len < carries_heap_count {
        return Err(match early_failure {
            UnprovedReason::NeedsAtLeast { heap, .. } if heap < carries_heap_count => early_failure,
            _ => UnprovedReason::NeedsAtLeast {
                theorem: Theorem::Carries,
                heap: carries_heap_count - 1,
            },
        });
    }
    match carries::build_certificate(game, pattern, values) {
        Err(UnprovedReason::CostLimitExceeded(_)) => {
            search_without_carries(early_end..len.max(early_end))
        }
        result => Ok(result?.into_proof(Theorem::Carries, pattern)),
    }
}

/// Returns the cancelling-pair proof with the least modulus, if it ends before `heap_limit`.
fn find_cancelling_pair_proof(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
    heap_limit: u64,
) -> Option<Proof> {
    let game = to_cancelling_pair_game(rule)?;
    let certificate =
        residue::find_certificate(Theorem::CancellingPair, &game, pattern, values, 0..heap_limit);
    Some(build_cancelling_pair_proof(rule, pattern, certificate.ok()?))
}

/// Returns the moves that may cover the smaller values in a cancelling-pair proof, or `None` if the
/// theorem does not apply to `rule`. A pair and a free part need three heaps.
pub fn to_cancelling_pair_game(rule: &Rule) -> Option<RegularRule<'_>> {
    let max_parts = match rule.find_max_parts() {
        Some(max_parts) => max_parts.into(),
        None => RegularRule::compute_uniform_part_count(rule) + 2,
    };
    RegularRule::with_max_parts(rule, max_parts).ok().filter(|_| max_parts >= 3)
}

/// Builds the proof of `certificate`. Its window includes that of the carries theorem, which is tried
/// first, so that the proof is found as soon as its window is computed.
pub fn build_cancelling_pair_proof(
    rule: &Rule,
    pattern: Pattern,
    mut certificate: ShiftCertificate,
) -> Proof {
    let game = RegularRule::from_rule(rule).ok();
    if let Some(heap_count) = game.and_then(|game| carries::compute_heap_count(&game, pattern)) {
        certificate.window[1] = certificate.window[1].max(heap_count - 1);
    }
    certificate.into_proof(Theorem::CancellingPair, pattern)
}
