//! The periodicity theorem for misère quotients.
//!
//! If the elements are periodic up to a large enough heap, each move of a later heap corresponds to
//! a move with the same element from the heap one shift smaller. A heap with the same option set T
//! as an earlier heap has the same element, so the quotient stops growing. The argument does not
//! assume x·x = 1, which is why the normal-play theorems cannot be reused.

use num_integer::Integer;

use crate::period::regular::RegularRule;
use crate::period::{Pattern, Proof, ShiftCertificate, Theorem, UnprovedReason, pattern_search};
use crate::rule::Rule;

/// Returns a periodicity proof for `elements`, which must belong to a checked quotient, or `None`
/// if they show no pattern or the proof requires more heaps.
pub fn find_proof(rule: &Rule, elements: &[u32]) -> Option<Proof> {
    let game = RegularRule::from_rule(rule).ok()?;
    let pattern = pattern_search::find_pattern_in_last_half(elements)
        .filter(|pattern| pattern.saltus == 0)?;
    compute_required_proof(&game, pattern).filter(|proof| proof.computed_to < elements.len() as u64)
}

pub fn get_unproved_reason(rule: &Rule, pattern: Pattern) -> UnprovedReason {
    let theorem = Theorem::Quotient;
    match RegularRule::from_rule(rule).map(|game| compute_required_proof(&game, pattern)) {
        Ok(Some(proof)) => UnprovedReason::NeedsHeap { theorem, heap: proof.computed_to },
        Ok(None) => UnprovedReason::CostLimitExceeded(theorem),
        Err(reason) => UnprovedReason::NoTheorem(reason),
    }
}

fn compute_required_proof(game: &RegularRule, pattern: Pattern) -> Option<Proof> {
    let max_parts = game.max_parts.max(2);
    let stride = game.compute_stride(pattern.period)?;
    let (shift, margin) =
        if game.rule.iter_digits().all(|digit| digit.as_unconstrained_bits().is_some()) {
            (stride, stride)
        } else {
            // Equal parts must divide the shift evenly, and a reduced part must not equal another part.
            let lcm = |all: u64, count: u64| all.checked_mul(count / count.gcd(&all));
            let shift = stride.checked_mul((2..=max_parts).try_fold(1, lcm)?)?;
            (shift, shift.checked_mul(max_parts)?)
        };
    let max_parts_total =
        game.compute_min_free_part(pattern).checked_add(margin)?.checked_mul(max_parts)?;
    let last_heap = max_parts_total
        .checked_add(game.compute_max_irreducible_removal(shift))?
        .max(game.heaps_from + shift);
    (last_heap <= i64::MAX as u64).then(|| {
        ShiftCertificate::new(pattern, shift, last_heap).into_proof(Theorem::Quotient, pattern)
    })
}
