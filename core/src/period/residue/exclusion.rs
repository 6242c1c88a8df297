//! Residue hypotheses 1 and 2: beyond the window, no option has the predicted value.
//!
//! A move from heap n with one large part corresponds to a move from n − P whose value is S lower,
//! so induction excludes it. A split with two large parts must differ modulo M, or have too small
//! a sum above M, since an XOR is at most the sum. Both conditions depend only on sizes modulo P.

use super::summaries::{ResidueSummary, compute_excess, extend_by_one_part};
use super::{ModularPattern, allocate_table};
use crate::period::regular::RegularRule;
use crate::rule::SplitShape;

/// Iteration limit for the fixed-point computation on rules with unbounded parts.
const MAX_ROUNDS: usize = 1 << 10;

/// Returns whether no split with two large parts has the predicted value, or `None` if the check
/// exceeds the cost limits.
pub fn check_large_parts(modular_pattern: &ModularPattern) -> Option<bool> {
    let (rule, shift) = (modular_pattern.game.rule, modular_pattern.shift);
    let parts: Vec<_> = (1..modular_pattern.large_from + shift)
        .filter(|&part| modular_pattern.allows_part(part))
        .map(|part| ResidueSummary {
            total_size: part % shift,
            ..ResidueSummary::from_part(modular_pattern, part)
        })
        .collect();
    let mut parts = extend_by_one_part(modular_pattern, &[ResidueSummary::EMPTY], &parts, shift)?;
    let is_unbounded = rule.find_max_parts().is_none() && modular_pattern.find_max_parts() > 1;
    let max_parts = if is_unbounded {
        RegularRule::compute_uniform_part_count(rule)
    } else {
        modular_pattern.find_max_parts() as u64
    };
    let mut summaries = parts.clone();
    for count in 2..=max_parts {
        summaries = extend_by_one_part(modular_pattern, &summaries, &parts, shift)?;
        if may_reach_predicted_value(modular_pattern, &summaries, count)? {
            return Some(false);
        }
    }
    if !is_unbounded {
        return Some(true);
    }
    // From here `summaries` covers `max_parts` or more parts. Add parts until it is a fixed point.
    parts.push(ResidueSummary::EMPTY);
    let compute_totals = |summaries: &[ResidueSummary]| {
        (summaries.len(), summaries.iter().map(|summary| summary.excess).sum::<i64>())
    };
    for round in 1..=MAX_ROUNDS {
        modular_pattern.check_step_limit(round * summaries.len(), parts.len())?;
        let extended = extend_by_one_part(modular_pattern, &summaries, &parts, shift)?;
        if compute_totals(&extended) == compute_totals(&summaries) {
            return Some(true);
        }
        if may_reach_predicted_value(modular_pattern, &extended, max_parts)? {
            return Some(false);
        }
        summaries = extended;
    }
    None
}

/// Returns whether any of `summaries`, as a split into `count` parts, may have its heap's value.
fn may_reach_predicted_value(
    modular_pattern: &ModularPattern,
    summaries: &[ResidueSummary],
    count: u64,
) -> Option<bool> {
    let (shift, modulus) = (modular_pattern.shift, modular_pattern.modulus);
    let mut max_excess = allocate_table(shift, modulus, i64::MIN)?;
    for summary in
        summaries.iter().filter(|summary| summary.large_count == 2 && summary.satisfies_some_part)
    {
        max_excess[summary.total_size * modulus + summary.low_bits] = summary.excess;
    }
    // Removing P more counters only shrinks the parts, so the first P tail digits suffice.
    let removal_counts: Vec<_> =
        (0..=modular_pattern.game.compute_max_irreducible_removal(shift as u64))
            .filter(|&removal_count| {
                modular_pattern
                    .game
                    .rule
                    .get_digit(removal_count)
                    .get_part_counts(SplitShape::Distinct)
                    .contains(count)
            })
            .map(|removal_count| removal_count as usize)
            .collect();
    let heaps: Vec<_> = modular_pattern
        .base_heaps
        .clone()
        .filter(|&heap| modular_pattern.allows_split(heap))
        .collect();
    modular_pattern.check_step_limit(heaps.len(), removal_counts.len())?;
    let reaches_value = |heap: usize, removal_count: usize| {
        let value = modular_pattern.values[heap];
        max_excess[(heap - removal_count) % shift * modulus + value % modulus]
            >= compute_excess(modular_pattern, value, heap - removal_count)
    };
    Some(heaps.iter().any(|&heap| {
        removal_counts.iter().any(|&removal_count| reaches_value(heap, removal_count))
    }))
}

/// Returns whether, beyond the window, g(n) > g(a) ⊕ x for all a ≤ n/2 and x < M. This excludes
/// splits into equal parts, and takes that leave at most half of the heap.
pub fn check_half_heap_bound(modular_pattern: &ModularPattern) -> bool {
    let window_end = modular_pattern.base_heaps.end;
    let mut max_value = modular_pattern.values[..window_end / 2].iter().copied().max().unwrap_or(0);
    (window_end..window_end + modular_pattern.shift).all(|heap| {
        max_value = max_value.max(modular_pattern.values[heap / 2]);
        max_value | (modular_pattern.modulus - 1) < modular_pattern.values[heap]
    })
}
