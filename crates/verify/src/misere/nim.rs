//! The quotient of misère Nim, and the checks for rules that are tame by theorem.
//!
//! Elements 0 to 5 are 1, a, b, ab, b² and ab². The remaining elements are ordered by nim-sum,
//! starting at nim-sum 4.

use super::QuotientMismatch;
use super::{check_columns, get_claimed_growth, parse_proof, small_positions};
use crate::mismatch::{Mismatch, check_equal};
use nimsweep_core::period::{Certificate, Pattern, Proof, ProofError, Theorem};
use nimsweep_core::rule::{Digit, Rule};
use nimsweep_dataset::{PeriodRow, QuotientRow};

/// Returns whether `rule` is tame by theorem: a subtraction game, or Nim with added splits.
pub fn is_tame(rule: &Rule) -> bool {
    let is_subtraction_game =
        rule.iter_digits().all(|digit| [Digit::ZERO, Digit::TAKE].contains(&digit));
    let mut non_take_digits = rule.filter_prefix_digits(|digit| !digit.includes(Digit::TAKE));
    let tail_takes = rule.repeating_digits().iter().map(|digit| digit.includes(Digit::TAKE)).min();
    is_subtraction_game
        || (tail_takes == Some(true) && non_take_digits.all(|(digit_index, _)| digit_index == 0))
}

/// Returns the quotient element of a heap with the normal-play `value`.
pub fn to_tame_element(value: u32) -> u32 {
    compute_element(value.into(), value > 1).min(u32::MAX.into()) as u32
}

/// Returns the nim-sum of the normal-play values of a position with this `element`.
pub fn to_normal_value(element: u32) -> u32 {
    to_nim_sum(element.into()) as u32
}

/// Returns the element of a position with this `nim_sum`. `has_large` is whether any of its heaps
/// has a value above 1.
fn compute_element(nim_sum: u64, has_large: bool) -> u64 {
    match nim_sum {
        0 | 1 if has_large => nim_sum + 4,
        0..=3 => nim_sum,
        _ => nim_sum + 2,
    }
}

fn to_nim_sum(element: u64) -> u64 {
    [0, 1, 2, 3, 0, 1].get(element as usize).copied().unwrap_or_else(|| element - 2)
}

/// Returns `[order, P-portion size]` of the Nim quotient with `generator_count` generators.
fn compute_quotient_sizes(generator_count: usize) -> [u64; 2] {
    match generator_count {
        0 => [1, 0],
        1 => [2, 1],
        _ => [2 + (1 << generator_count.min(62)), 2],
    }
}

/// Returns whether `products` and the P-portion of `quotient` match those of misère Nim.
pub fn has_nim_table(quotient: &QuotientRow, products: &[Vec<u64>]) -> bool {
    let [order, p_count] = compute_quotient_sizes(products.len());
    let is_nim_row = |(bit, row): (usize, &Vec<u64>)| {
        (0..).zip(row).all(|(x, &product)| {
            product == compute_element(to_nim_sum(x) ^ (1 << bit), x > 1 || bit > 0)
        })
    };
    quotient.order == order
        && quotient.p_portion == [1, 4][..p_count as usize]
        && products.iter().enumerate().all(is_nim_row)
}

/// Checks a game that is tame by theorem, given its verified elements from heap 0 in `values`.
/// Returns whether `values` reaches `computed_to`. The caller must check the normal-play proof.
pub fn check_tame_quotient(
    rule: &Rule,
    row: &PeriodRow,
    quotient: &QuotientRow,
    values: &[u32],
) -> Result<bool, Mismatch> {
    check_columns(row, quotient)?;
    check_equal("tame", row.tame, Some(true))?;
    check_equal("the quotient's elements", &quotient.elements, &None)?;
    if quotient.products.as_ref().is_some_and(|products| !has_nim_table(quotient, products)) {
        return Err(QuotientMismatch::NotNimQuotient.into());
    }
    let growth_entry = |(index, &heap): (usize, &u64)| {
        [heap, compute_quotient_sizes(index + 1)[0], compute_quotient_sizes(index + 1)[1]]
    };
    let growth = quotient.generators.iter().enumerate().map(growth_entry).collect();
    check_equal("the quotient's growth", get_claimed_growth(quotient), growth)?;

    let values = &values[..values.len().min(row.computed_to.saturating_add(1) as usize)];
    let Some(last_heap) = (values.len() as u64).checked_sub(1) else { return Ok(false) };
    let find_generator =
        |bit: u32| values.iter().position(|&value| to_normal_value(value) >> bit != 0);
    let generators: Vec<_> =
        (0..u32::BITS).map_while(find_generator).map(|heap| heap as u64).collect();
    let is_complete = last_heap == row.computed_to;
    let claimed_generators =
        quotient.generators.iter().copied().filter(|&heap| is_complete || heap <= last_heap);
    check_equal("the quotient's generators", claimed_generators.collect(), generators)?;

    small_positions::check_small_positions(rule, last_heap, |heaps| {
        let normal_values = heaps.iter().map(|&heap| to_normal_value(values[heap as usize]));
        let (nim_sum, max_value) =
            normal_values.fold((0, 0), |(nim_sum, max_value), g| (nim_sum ^ g, g.max(max_value)));
        nim_sum == u32::from(max_value <= 1)
    })?;
    if let Some(proof) = parse_proof(row)?.filter(|_| is_complete) {
        check_element_pattern(&proof, values)?;
    }
    Ok(is_complete)
}

/// Checks that the normal-play pattern in `proof`'s certificate implies the pattern of `elements`.
fn check_element_pattern(proof: &Proof, elements: &[u32]) -> Result<(), Mismatch> {
    check_equal("proof", proof.theorem, Theorem::Tame)?;
    let Certificate::Tame(normal_proof) = &proof.certificate else {
        return Err(QuotientMismatch::MissingNormalProof.into());
    };
    let Pattern { preperiod, period, saltus } = proof.pattern;
    check_equal(
        "the period and saltus",
        [period, saltus],
        [normal_proof.pattern.period, normal_proof.pattern.saltus],
    )?;
    check_equal(
        "computed_to",
        proof.computed_to,
        normal_proof.computed_to.max(preperiod + period),
    )?;
    let normal_preperiod = normal_proof.pattern.preperiod;
    if normal_preperiod.saturating_add(period) > elements.len() as u64 || saltus > u32::MAX.into() {
        return Err(QuotientMismatch::NormalPatternOutOfRange.into());
    }
    let values: Vec<_> = elements.iter().map(|&element| to_normal_value(element)).collect();
    let heap_element = |heap: u64| {
        let value = normal_proof.pattern.predict_value(&values, heap);
        compute_element(value, value > 1)
    };
    // After four periods, a nonzero saltus makes every value exceed 3, so element = value + 2.
    let mut heaps = preperiod..preperiod.max(normal_preperiod) + 5 * period;
    match heaps.find(|&heap| heap_element(heap + period) != heap_element(heap) + saltus) {
        Some(heap) => Err(ProofError::PatternMismatch(heap + period).into()),
        None => Ok(()),
    }
}
