//! Validates a proof from its certificate, without repeating the search.

use super::pattern_check::PatternChecker;
use super::regular::RegularRule;
use super::{
    Certificate, Pattern, Proof, ProofError, ShiftCertificate, Theorem, carries, residue, sandwich,
    theorem_selection,
};
use crate::rule::Rule;

/// Checks that `pattern` holds to the end of `values`, with the least period and pre-period.
pub fn check_pattern(pattern: Pattern, values: &[u32]) -> Result<(), ProofError> {
    let Pattern { preperiod, period, saltus } = pattern;
    let len = values.len() as u64;
    if period == 0 || preperiod.saturating_add(period) > len || saltus > u32::MAX.into() {
        return Err(ProofError::OutOfRange(len.saturating_sub(1)));
    }
    let matches_pattern = |heap: u64| {
        u64::from(values[(heap + period) as usize]) == u64::from(values[heap as usize]) + saltus
    };
    if let Some(heap) = (preperiod..len - period).find(|&heap| !matches_pattern(heap)) {
        return Err(ProofError::PatternMismatch(heap + period));
    }
    if preperiod > 0 && matches_pattern(preperiod - 1) {
        return Err(ProofError::PreperiodNotLeast(preperiod - 1));
    }
    let is_period = |&candidate: &u64| {
        let candidate_saltus = u128::from(saltus) * u128::from(candidate) / u128::from(period);
        (preperiod..preperiod + period).all(|heap| {
            pattern.predict_value(values, heap + candidate)
                == pattern.predict_value(values, heap) + candidate_saltus as u64
        })
    };
    let divisors = (1..=period.isqrt()).filter(|&d| period % d == 0).flat_map(|d| [d, period / d]);
    divisors
        .filter(|&d| d < period)
        .filter(is_period)
        .min()
        .map_or(Ok(()), |d| Err(ProofError::PeriodNotLeast(d)))
}

/// Validates `proof` against `values`, which must include G(0) to G(`computed_to`).
///
/// Rejects repeated-window proofs, because validating one requires computing values.
pub fn check_proof(rule: &Rule, proof: &Proof, values: &[u32]) -> Result<(), ProofError> {
    let values = values.get(..=proof.computed_to as usize).ok_or(ProofError::HypothesesNotMet)?;
    check_pattern(proof.pattern, values)?;
    check_certificate(rule, proof, values)?;
    for (game, bound_proof) in get_bound_proofs(rule, proof)? {
        if !PatternChecker::new(&game, &[], proof.pattern, values)
            .holds_until(bound_proof.computed_to + 1)
        {
            return Err(ProofError::BoundMismatch(game.to_string()));
        }
    }
    Ok(())
}

/// Returns the bounding games of a sandwich `proof` with their proofs, or an empty list for other
/// theorems. Each game must have the same values as `rule` up to its own proof's `computed_to`.
pub fn get_bound_proofs(rule: &Rule, proof: &Proof) -> Result<Vec<(Rule, Proof)>, ProofError> {
    let Certificate::Sandwich(claimed) = &proof.certificate else { return Ok(Vec::new()) };
    Ok(claimed
        .rebuild_bound_proofs(rule, proof.pattern)
        .ok_or(ProofError::HypothesesNotMet)?
        .into())
}

/// Checks that `proof` has the certificate that its theorem requires. `values` is read only if the
/// saltus is nonzero.
pub fn check_certificate(rule: &Rule, proof: &Proof, values: &[u32]) -> Result<(), ProofError> {
    let pattern = proof.pattern;
    if pattern.period == 0 || pattern.period.max(pattern.preperiod) > Pattern::MAX_HEAP {
        return Err(ProofError::OutOfRange(proof.computed_to));
    }
    let expected = match &proof.certificate {
        _ if rule.is_misere() => None,
        Certificate::Shift(claimed) => compute_expected_proof(rule, proof, *claimed, values),
        Certificate::Sandwich(claimed) => {
            for (game, bound_proof) in get_bound_proofs(rule, proof)? {
                check_certificate(&game, &bound_proof, values)?;
            }
            Some(sandwich::combine_bounds(pattern, claimed.lower.clone(), claimed.upper.clone()))
        }
        Certificate::RepeatedWindow(_) | Certificate::Tame(_) => None,
    };
    let expected = expected.ok_or(ProofError::HypothesesNotMet)?;
    if expected == *proof {
        Ok(())
    } else {
        Err(ProofError::CertificateMismatch(Box::new(expected)))
    }
}

/// Returns the proof that `proof.theorem` requires. Where the prover chooses among several
/// certificates, any valid `claimed` choice is accepted.
fn compute_expected_proof(
    rule: &Rule,
    proof: &Proof,
    claimed: ShiftCertificate,
    values: &[u32],
) -> Option<Proof> {
    let pattern = proof.pattern;
    let game = RegularRule::from_rule(rule).ok().filter(|_| pattern.saltus > 0);
    match (proof.theorem, game) {
        (Theorem::Residue | Theorem::Austin, Some(game)) => {
            let theorem = residue::select_theorem(&game);
            let certificate =
                residue::check_modulus(theorem, &game, pattern, values, claimed.modulus?).ok()?;
            Some(certificate.into_proof(theorem, pattern))
        }
        (Theorem::CancellingPair, _) if pattern.saltus > 0 => {
            let game = theorem_selection::to_cancelling_pair_game(rule)?;
            let certificate =
                residue::check_modulus(proof.theorem, &game, pattern, values, claimed.modulus?);
            Some(theorem_selection::build_cancelling_pair_proof(rule, pattern, certificate.ok()?))
        }
        (Theorem::Carries, Some(game)) => {
            let certificate = carries::build_certificate(&game, pattern, values).ok()?;
            Some(certificate.into_proof(Theorem::Carries, pattern))
        }
        _ => theorem_selection::derive_proof(rule, pattern, values).ok(),
    }
}
