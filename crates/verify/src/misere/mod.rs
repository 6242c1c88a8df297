//! Verifies a misère game's quotient independently of the search that found it.
//!
//! The game's `quotients` row is a certificate. It must describe a reduced monoid ([`table`]) that
//! predicts every outcome ([`outcomes`]), and a proved game must also be periodic over the
//! theorem's window ([`window`]). A rule that is tame by theorem is validated against misère Nim
//! instead ([`nim`]). In both cases, small positions are also solved by brute force
//! ([`small_positions`]).

mod mismatch;
mod nim;
mod options;
mod outcomes;
mod small_positions;
mod table;
#[cfg(test)]
mod tests;
mod window;

pub use mismatch::QuotientMismatch;
pub use nim::{check_tame_quotient, is_tame, to_normal_value, to_tame_element};

use super::mismatch::{Mismatch, check_equal};
use super::patterns;
use nimsweep_core::period::Proof;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::{PeriodRow, QuotientRow};
use table::MultiplicationTable;

/// The reason that a quotient check did not succeed.
enum QuotientError {
    Mismatch(Mismatch),
    OutOfSteps,
}

impl<T: Into<Mismatch>> From<T> for QuotientError {
    fn from(mismatch: T) -> Self {
        Self::Mismatch(mismatch.into())
    }
}

/// The number of steps that remain available to a check.
struct StepBudget(u64);

impl StepBudget {
    fn charge_steps(&mut self, step_count: usize) -> Result<(), QuotientError> {
        self.0 = self.0.checked_sub(step_count as u64).ok_or(QuotientError::OutOfSteps)?;
        Ok(())
    }
}

/// Checks the `quotient` of a game that is not tame by theorem. Returns the game's values up to
/// `computed_to`, or `None` if the check exceeds `max_steps`.
pub fn check_quotient(
    rule: &Rule,
    row: &PeriodRow,
    quotient: &QuotientRow,
    max_steps: u64,
) -> Result<Option<Vec<u32>>, Mismatch> {
    match check_quotient_with_budget(rule, row, quotient, &mut StepBudget(max_steps)) {
        Ok(values) => Ok(Some(values)),
        Err(QuotientError::OutOfSteps) => Ok(None),
        Err(QuotientError::Mismatch(mismatch)) => Err(mismatch),
    }
}

fn check_quotient_with_budget(
    rule: &Rule,
    row: &PeriodRow,
    quotient: &QuotientRow,
    budget: &mut StepBudget,
) -> Result<Vec<u32>, QuotientError> {
    check_columns(row, quotient)?;
    let (Some(products), Some(elements)) = (&quotient.products, &quotient.elements) else {
        return Err(QuotientMismatch::MissingTable.into());
    };
    let table = MultiplicationTable::new(quotient, products, elements, budget)?;
    check_equal(
        "the quotient's growth",
        get_claimed_growth(quotient),
        table.compute_growth(&quotient.generators),
    )?;
    check_equal("tame", row.tame, Some(nim::has_nim_table(quotient, products)))?;

    let elements: Vec<u32> = elements.iter().map(|&element| element as u32).collect();
    let is_p = |heaps: &[u64]| {
        table.is_p(heaps.iter().fold(0, |x, &heap| table.multiply(x, elements[heap as usize])))
    };
    small_positions::check_small_positions(rule, row.computed_to, is_p)?;
    if let Some(proof) = parse_proof(row)? {
        window::check_window(rule, &proof, &elements)?;
    }
    outcomes::check_outcomes(rule, &table, &elements, budget)?;
    Ok(elements)
}

/// Checks that the columns of `row` and `quotient` are consistent. On success, every element index
/// is less than the quotient's order.
fn check_columns(row: &PeriodRow, quotient: &QuotientRow) -> Result<(), Mismatch> {
    check_equal("the quotient's computed_to", quotient.computed_to, row.computed_to)?;
    check_equal("quotient_order", row.quotient_order, Some(quotient.order))?;
    check_equal("quotient_p", row.quotient_p, Some(quotient.p_portion.len() as u64))?;
    if quotient.outgrew.is_some() {
        check_equal(
            "having a pattern after exceeding the quotient bound",
            row.pattern().is_some(),
            false,
        )?;
    }
    // The word columns only format the multiplication table, so the writer's code may derive them.
    let summary =
        quotient.to_summary().map_err(|error| QuotientMismatch::InvalidRow(error.to_string()))?;
    let expected = QuotientRow::from_summary(quotient.game.clone(), quotient.computed_to, &summary);
    check_equal("the quotient's order", quotient.order, expected.order)?;
    check_equal("p_portion", &quotient.p_portion, &expected.p_portion)?;
    check_equal("p_words", &quotient.p_words, &expected.p_words)?;
    check_equal("presentation", &quotient.presentation, &expected.presentation)
}

/// Returns `[heap, order, P-portion size]` for each heap at which `quotient` claims to grow.
fn get_claimed_growth(quotient: &QuotientRow) -> Vec<[u64; 3]> {
    let sizes = quotient.grew_to_order.iter().zip(&quotient.grew_to_p);
    quotient
        .grew_at
        .iter()
        .zip(sizes)
        .map(|(&heap, (&order, &p_count))| [heap, order, p_count])
        .collect()
}

fn parse_proof(row: &PeriodRow) -> Result<Option<Proof>, Mismatch> {
    let Some(proof) = patterns::parse_claimed_pattern(row)?.1 else { return Ok(None) };
    if proof.pattern.preperiod.saturating_add(proof.pattern.period) > row.computed_to {
        return Err(QuotientMismatch::PatternOutOfRange(row.computed_to).into());
    }
    Ok(Some(proof))
}
