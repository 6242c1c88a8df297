//! Checks a row's pattern, its proof or observation, and the columns derived from the pattern.

use std::collections::BTreeSet;

use super::job::VerificationJob;
use super::mismatch::{CheckError, Mismatch, check_equal};
use super::repeated_window;
use super::report::UncheckedClaim;
use super::scalar::RecomputeTarget;
use super::stored_values::ValueSequence;
use nimsweep_core::game::Status;
use nimsweep_core::period::{self, Pattern, Proof, ProofError, Theorem};
use nimsweep_core::rule::Rule;
use nimsweep_dataset::PeriodRow;

/// Parses the pattern and proof of `row`. Fails if `status` is inconsistent with them.
pub fn parse_claimed_pattern(
    row: &PeriodRow,
) -> Result<(Option<Pattern>, Option<Proof>), Mismatch> {
    let pattern = row.pattern().filter(|pattern| pattern.period > 0);
    let is_blank = [row.preperiod, row.period, row.saltus] == [None; 3];
    match (row.status, pattern, &row.proof, &row.certificate) {
        (Status::Open, _, None, None) if is_blank => Ok((None, None)),
        (Status::Observed, Some(pattern), None, None) => Ok((Some(pattern), None)),
        (Status::Proved, Some(pattern), Some(theorem), Some(certificate)) => {
            let proof = Proof::from_columns(pattern, theorem, row.computed_to, certificate);
            Ok((Some(pattern), Some(proof?)))
        }
        (status, ..) => Err(Mismatch::InconsistentStatus(status)),
    }
}

/// Returns whether `resident` includes the first period of `pattern`.
pub fn has_first_period(pattern: Pattern, resident: &[u32]) -> bool {
    pattern.preperiod.saturating_add(pattern.period) <= resident.len() as u64
}

/// Checks that `pattern` is minimal and that all available `values` follow it.
pub fn check_pattern_holds(
    job: &VerificationJob,
    pattern: Pattern,
    values: &ValueSequence,
) -> Result<(), CheckError> {
    let resident = &values.resident;
    if job.get_computed_values(resident).is_none() && !has_first_period(pattern, resident) {
        return Ok(());
    }
    period::check_pattern(pattern, resident).map_err(Mismatch::for_pattern(pattern))?;
    let Pattern { preperiod, period, saltus } = pattern;
    let first_period = &resident[preperiod as usize..][..period as usize];
    values.for_each_block(resident.len() as u64..values.stored_count, &mut |first, block| {
        let (mut offset, mut period_count) =
            ((first - preperiod) % period, (first - preperiod) / period);
        for (heap, &value) in (first..).zip(block) {
            if value != u64::from(first_period[offset as usize]) + period_count * saltus {
                return Err(Mismatch::Pattern {
                    pattern,
                    error: ProofError::PatternMismatch(heap),
                });
            }
            (offset, period_count) = if offset + 1 < period {
                (offset + 1, period_count)
            } else {
                (0, period_count + 1)
            };
        }
        Ok(())
    })
}

/// Checks `proof` against `resident`, the values of `rule`, and returns whether every hypothesis
/// was checked. If `resident` ends before the proof's window does, checks only the certificate's
/// fields. The same holds for a repeated window, whose heaps only the streaming checker tests.
pub fn check_proof(
    job: &VerificationJob,
    rule: &Rule,
    proof: &Proof,
    resident: &[u32],
) -> Result<bool, Mismatch> {
    let to_mismatch = Mismatch::for_pattern(proof.pattern);
    let computed_values =
        usize::try_from(proof.computed_to).ok().and_then(|last| resident.get(..=last));
    if proof.theorem == Theorem::RepeatedWindow {
        repeated_window::check_certificate(rule, proof).map_err(to_mismatch)?;
        return Ok(false);
    }
    let Some(computed_values) = computed_values else {
        if proof.pattern.saltus == 0 {
            period::check_certificate(rule, proof, &[]).map_err(to_mismatch)?;
        }
        return Ok(false);
    };
    period::check_pattern(proof.pattern, computed_values).map_err(to_mismatch)?;
    period::check_certificate(rule, proof, computed_values).map_err(to_mismatch)?;
    let mut is_checked = true;
    for (game, bound_proof) in period::get_bound_proofs(rule, proof).map_err(to_mismatch)? {
        let target = RecomputeTarget {
            heap_count: bound_proof.computed_to + 1,
            max_steps: job.budget.complete.max_steps,
        };
        let bound_values = job.budget.compute_values(&game, target);
        if !computed_values.starts_with(&bound_values) {
            return Err(to_mismatch(ProofError::BoundMismatch(game.to_string())));
        }
        is_checked &= bound_values.len() as u64 == target.heap_count;
    }
    Ok(is_checked)
}

/// Checks that an unproved row's `pattern` equals the one observed in its values, if any.
pub fn check_observation(
    job: &VerificationJob,
    pattern: Option<Pattern>,
    resident: &[u32],
    unchecked: &mut BTreeSet<UncheckedClaim>,
) -> Result<(), Mismatch> {
    let (row, thresholds) = (job.row, &job.context.config.thresholds);

    // The first pattern observed in misère play also depends on the quotient's growth history.
    let computed_values = job.get_computed_values(resident).filter(|_| !job.rule.is_misere());
    if job.get_computed_values(resident).is_none() {
        unchecked.insert(UncheckedClaim::Summary);
    }
    let result = match (computed_values, pattern) {
        (Some(computed_values), _) => {
            let expected = period::find_observed_pattern(&job.rule, computed_values, thresholds);
            check_equal("the observed pattern", pattern, expected)
        }
        (None, pattern) => {
            let below_thresholds = pattern
                .filter(|&pattern| !thresholds.is_observed(&job.rule, pattern, row.computed_to));
            below_thresholds.map_or(Ok(()), |pattern| Err(Mismatch::BelowThresholds(pattern)))
        }
    };
    // A row imported from an older format keeps its pattern until its game is next scheduled.
    let is_imported = pattern.is_some() && row.outcome_period.is_none();
    if result.is_err() && (is_imported || job.may_be_stale()) {
        unchecked.insert(UncheckedClaim::Observation);
        return Ok(());
    }
    result
}

/// Checks `settled_at`, `unproved_because` and the outcome pattern. `is_loss` identifies the values
/// of P-positions.
pub fn check_derived_columns(
    job: &VerificationJob,
    pattern: Option<Pattern>,
    resident: &[u32],
    is_loss: &dyn Fn(u64) -> bool,
    unchecked: &mut BTreeSet<UncheckedClaim>,
) -> Result<(), Mismatch> {
    let (context, row) = (job.context, job.row);
    let outcome = (row.outcome_preperiod, row.outcome_period);
    let Some(pattern) = pattern else {
        check_equal("`settled_at`", row.settled_at, None)?;
        check_equal("`unproved_because`", &row.unproved_because, &None)?;
        return check_equal("[`outcome_preperiod`, `outcome_period`]", outcome, (None, None));
    };
    if context.is_complete() {
        let proved_at = row.proof.as_ref().map(|_| row.computed_to);
        let expected = context.config.thresholds.find_settling_heap(&job.rule, pattern, proved_at);
        check_equal("`settled_at`", row.settled_at, expected)?;
    }
    if row.proof.is_some() {
        check_equal("`unproved_because`", &row.unproved_because, &None)?;
    }
    // Null means that the outcome pattern is unknown, as in a row upgraded from format 1.
    if outcome == (None, None) {
        return Ok(());
    }
    if row.proof.is_none() && row.unproved_because.is_none() {
        return Err(Mismatch::MissingUnprovedReason);
    }

    let computed_values =
        job.get_computed_values(resident).filter(|_| row.proof.is_none() && !job.rule.is_misere());
    if let Some(computed_values) = computed_values.filter(|_| context.is_current_version()) {
        let expected =
            period::find_unproved_reason(&job.rule, pattern, computed_values).to_string();
        check_equal("`unproved_because`", &row.unproved_because, &Some(expected))?;
    }
    let streamed = job.streamed.and_then(|proof| proof.find_statistics(row.computed_to + 1));
    let last_zero = streamed.and_then(|statistics| Some(statistics.histogram[0].as_row()?[2]));
    let (preperiod, period) = match last_zero {
        Some(last_zero) if last_zero < pattern.preperiod => (last_zero + 1, 1),
        _ if has_first_period(pattern, resident) => {
            compute_outcome_period(pattern, &|heap| is_loss(pattern.predict_value(resident, heap)))
        }
        _ => {
            unchecked.insert(UncheckedClaim::Summary);
            return Ok(());
        }
    };
    check_equal("[`outcome_preperiod`, `outcome_period`]", outcome, (Some(preperiod), Some(period)))
}

/// Returns the least pre-period and period of `is_p_heap`, given that the values follow `pattern`.
fn compute_outcome_period(pattern: Pattern, is_p_heap: &dyn Fn(u64) -> bool) -> (u64, u64) {
    // With a saltus, no heap from `start` on is P: a losing value is less than the saltus or than
    // 4.
    let start = pattern.preperiod + if pattern.saltus > 0 { 4 * pattern.period } else { 0 };
    let repeats = |heap, shift| is_p_heap(heap) == is_p_heap(heap + shift);
    let is_period = |&shift: &u64| (start..start + pattern.period).all(|heap| repeats(heap, shift));
    let mut divisors = (1..pattern.period).filter(|shift| pattern.period.is_multiple_of(*shift));
    let period = divisors.find(is_period).unwrap_or(pattern.period);
    let last_exception = (0..start).rfind(|&heap| !repeats(heap, period));
    (last_exception.map_or(0, |heap| heap + 1), period)
}
