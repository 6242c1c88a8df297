//! Recomputes a game's values and checks its proof. The game's other claims are validated against
//! the result.

use super::classes::ClassValues;
use super::job::VerificationJob;
use super::mismatch::{CheckError, Mismatch};
use super::scalar::{self, RecomputedCounts};
use super::stored_values::ValueSequence;
use super::tuning::MAX_STEPS_PER_GAME;
use super::{misere, patterns};
use nimsweep_core::period::{Certificate, Pattern, Proof};
use nimsweep_dataset::{QuotientRow, TableRow};

/// The result of recomputing one game's values and checking its pattern and proof.
pub struct VerifiedValues {
    pub recomputed: RecomputedCounts,
    /// The pattern that the game's row claims.
    pub pattern: Option<Pattern>,
    /// Whether the row's proof was checked on every heap.
    pub is_proved: bool,
}

/// Recomputes and extends the resident `values`, then checks the row's pattern and proof.
pub fn recompute_and_check(
    job: &VerificationJob,
    values: &mut ValueSequence,
    quotient: Option<&QuotientRow>,
    class: &mut ClassValues,
) -> Result<VerifiedValues, CheckError> {
    let (pattern, proof) = patterns::parse_claimed_pattern(job.row)?;
    let (recomputed, is_proved) = match quotient {
        _ if !job.rule.is_misere() => check_normal_game(job, values, proof.as_ref(), class)?,
        Some(quotient) if misere::is_tame(&job.rule) => {
            check_tame_game(job, values, quotient, proof.as_ref())?
        }
        Some(quotient) => check_wild_game(job, values, quotient)?,
        // The tables of an incomplete run may have been written at different times.
        None if !job.context.is_complete() => {
            (values.resident, values.stored_count) = (Vec::new(), 0);
            Default::default()
        }
        None => return Err(Mismatch::MissingRow(QuotientRow::FILE.into()).into()),
    };
    if let Some(pattern) = pattern {
        patterns::check_pattern_holds(job, pattern, values)?;
    }
    let is_recomputed = is_proved && proof.is_some() && recomputed.sequential > job.row.computed_to;
    let is_proved = is_recomputed || job.streamed.is_some();
    Ok(VerifiedValues { recomputed, pattern, is_proved })
}

fn check_normal_game(
    job: &VerificationJob,
    values: &mut ValueSequence,
    proof: Option<&Proof>,
    class: &mut ClassValues,
) -> Result<(RecomputedCounts, bool), Mismatch> {
    let row = job.row;
    if (row.quotient_order, row.quotient_p, row.tame) != (None, None, None) {
        return Err(Mismatch::QuotientInNormalPlay);
    }
    let recomputed = class.recompute_member(
        &job.rule,
        job.entry.shift as usize,
        &mut values.resident,
        job.budget,
    )?;
    let checked = proof.map(|proof| patterns::check_proof(job, &job.rule, proof, &values.resident));
    Ok((recomputed, checked.transpose()? == Some(true)))
}

/// Checks a tame misère game, whose quotient elements are determined by its normal-play values.
fn check_tame_game(
    job: &VerificationJob,
    values: &mut ValueSequence,
    quotient: &QuotientRow,
    proof: Option<&Proof>,
) -> Result<(RecomputedCounts, bool), Mismatch> {
    let (rule, resident) = (job.rule.to_normal_play(), &mut values.resident);
    for (heap, element) in resident.iter_mut().enumerate() {
        let value = misere::to_normal_value(*element);
        if misere::to_tame_element(value) != *element {
            return Err(Mismatch::InvalidTameElement { heap, element: *element });
        }
        *element = value;
    }
    let recomputed = scalar::recompute_values(&rule, resident, 0, job.budget);
    let recomputed = recomputed.map_err(|mismatch| Mismatch::NormalPlay(mismatch.into()))?;
    let is_proved = match proof.map(|proof| &proof.certificate) {
        Some(Certificate::Tame(normal_proof)) => {
            patterns::check_proof(job, &rule, normal_proof, resident)?
        }
        _ => false,
    };
    resident.iter_mut().for_each(|value| *value = misere::to_tame_element(*value));
    let recomputed_elements = &resident[..recomputed.sequential as usize];
    Ok((
        recomputed,
        misere::check_tame_quotient(&job.rule, job.row, quotient, recomputed_elements)?
            && is_proved,
    ))
}

/// Checks a misère game that is not tame by theorem, using `quotient` as the certificate.
fn check_wild_game(
    job: &VerificationJob,
    values: &mut ValueSequence,
    quotient: &QuotientRow,
) -> Result<(RecomputedCounts, bool), Mismatch> {
    // Elements are renumbered when the quotient grows, and the stored values of an incomplete run
    // may be newer than its tables.
    if !job.context.is_complete() {
        (values.resident, values.stored_count) = (Vec::new(), 0);
    }
    let max_steps = if job.context.checks_every_proof() { u64::MAX } else { MAX_STEPS_PER_GAME };
    let Some(elements) = misere::check_quotient(&job.rule, job.row, quotient, max_steps)? else {
        return Ok(Default::default());
    };
    for (heap, &element) in elements.iter().enumerate() {
        scalar::check_or_append(&mut values.resident, heap, element)?;
    }
    Ok((RecomputedCounts { sequential: elements.len() as u64, sampled: 0 }, true))
}
