//! Checks the hypotheses of the periodicity theorem for quotients, as stated in docs/misere.md.

use num_integer::Integer;

use super::QuotientMismatch;
use crate::mismatch::{Mismatch, check_equal};
use nimsweep_core::period::{Certificate, Pattern, Proof, ProofError, ShiftCertificate, Theorem};
use nimsweep_core::rule::Rule;

/// Checks `proof` against `elements`, the verified quotient elements of heaps 0 to `computed_to`.
pub fn check_window(rule: &Rule, proof: &Proof, elements: &[u32]) -> Result<(), Mismatch> {
    let Pattern { preperiod, period, saltus } = proof.pattern;
    check_equal("proof", proof.theorem, Theorem::Quotient)?;
    check_equal("saltus", saltus, 0)?;
    let (shift, last_heap) = compute_required_window(rule, proof.pattern)
        .ok_or(QuotientMismatch::TheoremNotApplicable)?;
    check_equal("computed_to", proof.computed_to, last_heap)?;
    let expected = ShiftCertificate {
        window: [preperiod, last_heap],
        multiple: shift / period,
        modulus: None,
    };
    check_equal("certificate", &proof.certificate, &Certificate::Shift(expected))?;

    let (first, period) = (preperiod as usize, period as usize);
    match (first + period..elements.len()).find(|&heap| elements[heap] != elements[heap - period]) {
        Some(heap) => Err(ProofError::PatternMismatch(heap as u64).into()),
        None => Ok(()),
    }
}

/// Returns the theorem's shift D and last heap M, or `None` if it does not apply to `rule`.
fn compute_required_window(rule: &Rule, pattern: Pattern) -> Option<(u64, u64)> {
    let lcm = |a: u64, b: u64| a.checked_mul(b / a.gcd(&b));
    let clauses = rule.clauses();
    let [some_part, every_part, split_heap] =
        [&clauses.some_part, &clauses.every_part, &clauses.split_heap]
            .map(|set| set.as_ref().map_or(Some((1, 1)), |set| set.find_periodicity()));
    let (some_part, every_part, split_heap) = (some_part?, every_part?, split_heap?);
    rule.irregular_takes().is_empty().then_some(())?;
    let max_parts = u64::from(rule.find_max_parts()?.max(2));
    let repeat_len = rule.repeating_digits().len() as u64;

    let mut shift = [repeat_len.max(1), some_part.1, every_part.1, split_heap.1]
        .into_iter()
        .try_fold(pattern.period, lcm)?;
    let mut margin = shift;
    if rule.iter_digits().any(|digit| digit.as_unconstrained_bits().is_none()) {
        shift = shift.checked_mul((1..=max_parts).try_fold(1, lcm)?)?;
        margin = shift.checked_mul(max_parts)?;
    }
    let periodic_start = pattern.preperiod.max(some_part.0).max(every_part.0).max(1);
    let max_removal =
        (rule.prefix_len() - 1).checked_add(if repeat_len > 0 { shift } else { 0 })?;
    let last_heap =
        max_parts.checked_mul(periodic_start.checked_add(margin)?)?.checked_add(max_removal)?;
    Some((shift, last_heap.max(split_heap.0.checked_add(shift)?)))
}
