//! Validates one game's table rows against its recomputed values.

use std::collections::BTreeSet;

use super::classes::ClassValues;
use super::context::VerifyContext;
use super::equivalences::SequenceFingerprint;
use super::heap_lists::HeapListChecker;
use super::job::VerificationJob;
use super::mismatch::{CheckError, Mismatch, check_equal};
use super::patterns;
use super::reference::ReferenceCache;
use super::report::{UncheckedClaim, ValueCounts};
use super::stored_values::ValueSequence;
use super::summary::{self, SummaryRows};
use super::verified_values::{self, VerifiedValues};
use nimsweep_core::period::Pattern;
use nimsweep_dataset::StoppedBy;

/// The result of checking a game that has no mismatch.
pub struct GameCheckResult {
    pub value_counts: ValueCounts,
    pub unchecked: BTreeSet<UncheckedClaim>,
    pub fingerprint: SequenceFingerprint,
    /// The pattern, if its proof was checked on every heap.
    pub accepted_pattern: Option<Pattern>,
}

/// Checks all claims about the game in `job`. Returns the first mismatch as the error.
pub fn check_game(
    job: &VerificationJob,
    mut values: ValueSequence,
    summaries: &SummaryRows,
    references: &ReferenceCache,
    class: &mut ClassValues,
) -> Result<GameCheckResult, CheckError> {
    let (row, mut unchecked) = (job.row, BTreeSet::new());
    let quotient = summaries.quotient.as_ref();
    let VerifiedValues { recomputed, pattern, is_proved } =
        verified_values::recompute_and_check(job, &mut values, quotient, class)?;
    check_stop_reason(job, &mut unchecked)?;
    if row.proof.is_none() {
        patterns::check_observation(job, pattern, &values.resident, &mut unchecked)?;
    }
    let is_loss = |value| quotient.map_or(value == 0, |row| row.p_portion.contains(&value));
    patterns::check_derived_columns(job, pattern, &values.resident, &is_loss, &mut unchecked)?;

    // Only a checked proof may be used to extrapolate values to later heaps.
    let accepted_pattern = pattern.filter(|_| is_proved);
    let proved =
        accepted_pattern.filter(|&pattern| patterns::has_first_period(pattern, &values.resident));
    summary::check_summaries(job, &values, proved, summaries, &mut unchecked)?;
    summary::check_structure(job, &values)?;
    let mut lists =
        HeapListChecker { job, resident: &values.resident, proved, unchecked: &mut unchecked };
    lists.check_cycle(&summaries.cycle)?;
    lists.check_rare_heaps(&summaries.rare_heaps)?;
    for member in &job.entry.members {
        if !references.check_first_difference(job, member, &values, proved)? {
            unchecked.insert(UncheckedClaim::FirstDifference);
        }
    }

    let sequential_count = recomputed.sequential.min(values.stored_count);
    let remaining_count = values.stored_count - sequential_count - recomputed.sampled;
    // Stored values up to `computed_to` were compared with the digest of a streamed proof.
    let is_implied = proved.is_some() || is_proved && values.stored_count <= row.computed_to + 1;
    if remaining_count > 0 && !is_implied {
        unchecked.insert(UncheckedClaim::Values);
    }
    let value_counts = ValueCounts {
        stored: 0,
        sequential: sequential_count,
        sampled: recomputed.sampled,
        implied: if is_implied { remaining_count } else { 0 },
        unstored: recomputed.sequential - sequential_count,
    };
    let mut fingerprint =
        SequenceFingerprint::new(&values.resident, proved, job.entry.agreement_len);
    if let Some((streamed, pattern)) = job.streamed.zip(pattern)
        && let Some(statistics) = streamed.find_statistics(pattern.preperiod + pattern.period + 1)
    {
        fingerprint.add_streamed_proof(pattern, statistics.digest);
    }
    Ok(GameCheckResult { value_counts, unchecked, fingerprint, accepted_pattern })
}

/// Checks `stopped_by` and `stored_to`. `computed_to` need not match the config: earlier runs,
/// other shards or imported datasets may have raised it, and a limit or a pause may have kept it
/// lower.
fn check_stop_reason(
    job: &VerificationJob,
    unchecked: &mut BTreeSet<UncheckedClaim>,
) -> Result<(), Mismatch> {
    let (VerifyContext { config, .. }, row) = (job.context, job.row);
    let is_consistent = match row.stopped_by {
        StoppedBy::Proof => row.proof.is_some(),
        StoppedBy::Bound => row.proof.is_none() && job.rule.is_misere(),
        _ => row.proof.is_none(),
    };
    if !is_consistent {
        return Err(Mismatch::InvalidStopReason(row.stopped_by));
    }
    if row.proof.is_some() {
        return Ok(());
    }
    check_equal("`stored_to`", row.stored_to, row.stored_to.min(row.computed_to))?;
    let families = job.entry.members.iter().map(|member| &config.families[member.family]);
    let requested = families
        .filter(|family| !family.paused)
        .filter_map(|family| config.resolve_max_heap(family));
    if requested.max().is_some_and(|max_heap| row.computed_to < max_heap) {
        unchecked.insert(UncheckedClaim::IncompleteRange);
    }
    Ok(())
}
