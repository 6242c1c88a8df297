//! Selects the proofs for the streaming checker, and runs it once for each class.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::context::{ProgressEvent, VerifyContext};
use super::job::{create_mask, parse_row_mask};
use super::mismatch::Mismatch;
use super::report::ProofCost;
use super::statistics::SequenceStatistics;
use super::stream::{
    self, EngineSource, ProgressFile, StreamClaim, StreamEvidence, StreamPlan, StreamState,
};
use super::tables::GameEntry;
use super::tuning::{MIN_STREAMED_HEAPS, SAVE_INTERVAL, TOTAL_STREAM_STEPS};
use super::{patterns, repeated_window};

use nimsweep_core::period::{self, Pattern, Theorem};
use nimsweep_core::rule::Rule;
use nimsweep_dataset::PeriodRow;

/// The result of the streaming checker for one game.
pub enum StreamOutcome {
    Accepted(StreamedProof),
    Rejected(Mismatch),
    /// The check exceeds a limit, or the class representative was rejected.
    Skipped(ProofCost),
}

/// An accepted proof of a game with `shift` more leading zeros than its class representative.
pub struct StreamedProof {
    pub evidence: Arc<StreamEvidence>,
    pub shift: u64,
}

impl StreamedProof {
    /// Returns the statistics of the game's first `len` heaps, if the check saved them.
    pub fn find_statistics(&self, len: u64) -> Option<SequenceStatistics> {
        let mut saved = self.evidence.statistics.iter();
        Some(saved.find(|saved| saved.len + self.shift == len)?.with_leading_zeros(self.shift))
    }
}

/// The outcomes of the games that the streaming checker applies to.
#[derive(Default)]
pub struct LongProofs {
    pub outcomes: HashMap<usize, StreamOutcome>,
    /// Bytes that the evidence occupies.
    pub evidence_bytes: u64,
    progress_files: Vec<ProgressFile>,
}

/// A game whose certificate is well-formed, and whose proof the streaming checker supports.
#[derive(Clone)]
struct Member<'a> {
    game: usize,
    row: &'a PeriodRow,
    /// The number of leading zeros in addition to those of the standard form.
    shift: u64,
    claim: StreamClaim,
}

impl LongProofs {
    /// Checks the long proofs among `games`, which are sorted by class. The cheapest classes go
    /// first, until the step budget is used.
    pub fn check_classes(context: &VerifyContext, entries: &[GameEntry], games: &[usize]) -> Self {
        let create_member = |&game: &usize| {
            let row = entries[game].row.as_deref().filter(|row| row.proof.is_some())?;
            let claim = build_claim(&context.config.games.parse_rule(game), row)?;
            Some(Member { game, row, shift: entries[game].shift, claim })
        };
        let mut classes = Vec::new();
        for class in games.chunk_by(|&a, &b| entries[a].class == entries[b].class) {
            let mut members: Vec<_> = class.iter().filter_map(create_member).collect();
            // The first member is the representative: it has the least shift and is the cheapest.
            members.sort_by_key(|m| (m.shift, m.claim.moves.splits.len(), m.row.computed_to));
            // A member whose certificate does not follow from the representative's is checked again.
            while let Some(first) = members.first().cloned() {
                let is_covered = |member: &mut Member| {
                    member.game == first.game
                        || !has_same_pattern(&first, member)
                        || is_certificate_implied(&first, member)
                };
                let covered: Vec<_> = members.extract_if(.., is_covered).collect();
                let claim = build_class_claim(&first, &covered);
                let steps = claim.estimate_steps(first.row.rare_count.unwrap_or(0));
                classes.push((steps, claim, covered));
            }
        }
        classes.sort_by_key(|class| class.0);

        let (mut proofs, mut total_steps) = (Self::default(), 0u64);
        for (steps, claim, members) in classes {
            let required_bytes =
                claim.estimate_min_memory(context.thread_count) + proofs.evidence_bytes;
            let cost = ProofCost { steps: Some(steps), required_bytes };
            total_steps = total_steps.saturating_add(steps);
            let extra_bytes = context.memory_budget.checked_sub(required_bytes);
            let result = extra_bytes
                .filter(|_| context.checks_every_proof() || total_steps <= TOTAL_STREAM_STEPS)
                .map(|extra_bytes| StreamPlan::new(claim, context.options.isa, extra_bytes))
                .map(|plan| proofs.check_plan(context, &members[0], &plan));
            proofs.record_class(&members, result, cost);
        }
        proofs
    }

    /// Deletes the saved progress. Until then, an interrupted run does not repeat finished checks.
    pub fn delete_progress(&self, context: &VerifyContext) {
        self.progress_files.iter().for_each(|file| context.warn_on_error(file.delete_state()));
    }

    fn check_plan(
        &mut self,
        context: &VerifyContext,
        representative: &Member,
        plan: &StreamPlan,
    ) -> Result<Arc<StreamEvidence>, Mismatch> {
        let directory = context.options.progress_directory.as_deref();
        let file = directory.map(|directory| ProgressFile::new(directory, plan));
        let mut state = StreamState::default();
        if let Some(file) = &file {
            context.warn_on_error(file.load_state().map(|saved| state = saved.unwrap_or_default()));
        }
        let (game, first_heap) = (&*representative.row.game, state.heap_count() as u64);
        if first_heap > 0 {
            (context.progress)(ProgressEvent::ProofResumed { game, heap_count: first_heap });
        }
        let (start_time, mut last_save) = (Instant::now(), Instant::now());
        let mut after_batch = |state: &StreamState| {
            let (checked, total) = (state.heap_count() as u64, plan.claim.heap_count as u64);
            let remaining_ratio = (total - checked) as f64 / (checked - first_heap) as f64;
            let time_left = start_time.elapsed().mul_f64(remaining_ratio);
            if let Some(file) = file.as_ref().filter(|_| last_save.elapsed() >= SAVE_INTERVAL) {
                context.warn_on_error(file.save_state(state));
                last_save = Instant::now();
            }
            (context.progress)(ProgressEvent::ProofProgress { game, checked, total, time_left });
        };
        let rule = context.config.games.parse_rule(representative.game);
        let source = EngineSource { rule: &rule, claim: &plan.claim, isa: context.options.isa };
        let result = stream::check_stream(plan, &source, state, &mut after_batch);
        self.progress_files.extend(file);
        result
            .inspect(|evidence| self.evidence_bytes += evidence.count_allocated_bytes() as u64)
            .map(Arc::new)
    }

    /// Records the outcome of each of `members`, given the representative's `result`, if it was run.
    fn record_class(
        &mut self,
        members: &[Member],
        result: Option<Result<Arc<StreamEvidence>, Mismatch>>,
        cost: ProofCost,
    ) {
        let first = &members[0];
        for member in members {
            let shift = member.shift - first.shift;
            let outcome = match &result {
                Some(Err(mismatch)) if member.game == first.game => {
                    StreamOutcome::Rejected(mismatch.clone())
                }
                Some(Err(_)) => StreamOutcome::Skipped(cost),
                // A pattern that starts at heap 0 need not extend to the added zeros.
                _ if shift > 0 && first.claim.pattern.preperiod == 0 => continue,
                _ if !has_same_pattern(first, member) => {
                    StreamOutcome::Rejected(Mismatch::ClassPattern(first.row.game.clone()))
                }
                Some(Ok(evidence)) => {
                    StreamOutcome::Accepted(StreamedProof { evidence: evidence.clone(), shift })
                }
                None => StreamOutcome::Skipped(cost),
            };
            self.outcomes.insert(member.game, outcome);
        }
    }
}

/// Returns the claim of `row`, or `None` if the streaming checker does not apply. The check of the
/// row itself reports a malformed proof.
fn build_claim(rule: &Rule, row: &PeriodRow) -> Option<StreamClaim> {
    let proof = patterns::parse_claimed_pattern(row).ok()?.1?;
    let row_mask = parse_row_mask(rule, row);
    let (mask, max_rare_heap, part_limit) = match proof.theorem {
        Theorem::RepeatedWindow => {
            let certificate = repeated_window::check_certificate(rule, &proof).ok()?;
            let (mask, limit) = (
                create_mask(rule, certificate.mask, certificate.parity),
                certificate.max_small_part,
            );
            let last_rare = row.last_rare.filter(|_| row_mask == Some(mask)).unwrap_or(limit);
            (mask, last_rare.min(limit), Some((certificate.window[0] as usize, limit as usize)))
        }
        Theorem::GuySmith if row.computed_to >= MIN_STREAMED_HEAPS && proof.pattern.saltus == 0 => {
            period::check_certificate(rule, &proof, &[]).ok()?;
            (row_mask?, row.last_rare?.min(row.computed_to), None)
        }
        _ => return None,
    };
    let pattern_end = usize::try_from(row.computed_to).ok()?.checked_add(1)?;
    let mut claim = StreamClaim::new(rule, mask, proof.pattern, pattern_end, row.max_value?)?;
    claim.allow_rare_heaps(max_rare_heap as usize);
    Some(StreamClaim { part_limit, ..claim })
}

/// Extends the claim of the representative `first` to the heaps that the rows of `members` describe.
fn build_class_claim(first: &Member, members: &[Member]) -> StreamClaim {
    let mut claim = first.claim.clone();
    let Pattern { preperiod, period, .. } = claim.pattern;
    let mut lens = vec![(preperiod + period + 1) as usize];
    for member in members.iter().filter(|member| has_same_pattern(first, member)) {
        let PeriodRow { computed_to, stored_to, .. } = *member.row;
        let last_heaps = [computed_to, stored_to.min(computed_to)].into_iter();
        let shifted = last_heaps.filter_map(|heap| heap.checked_sub(member.shift - first.shift));
        lens.extend(shifted.map(|last_heap| last_heap as usize + 1));
        if let Some((limit, (first_heap, max_part))) =
            claim.part_limit.as_mut().zip(member.claim.part_limit)
        {
            let shift = (member.shift - first.shift) as usize;
            *limit = (limit.0.min(first_heap - shift), limit.1.min(max_part - shift));
        }
    }
    lens.sort_unstable();
    lens.dedup();
    claim.heap_count = lens[lens.len() - 1];
    // A rare heap in the period recurs up to the last heap.
    if claim.max_rare_heap as u64 >= preperiod && claim.part_limit.is_none() {
        claim.allow_rare_heaps(claim.heap_count);
    }
    StreamClaim { statistics_lens: lens, ..claim }
}

/// Returns whether the pattern of `member` is that of the representative `first`, shifted.
fn has_same_pattern(first: &Member, member: &Member) -> bool {
    let preperiod = first.claim.pattern.preperiod + (member.shift - first.shift);
    member.claim.pattern == Pattern { preperiod, ..first.claim.pattern }
}

/// Returns whether the check of the representative `first` can establish the hypotheses of the
/// certificate of `member`, which has the same pattern.
///
/// A Guy-Smith certificate needs only the pattern. A repeated window also needs the same rare heaps,
/// and witnesses within A. A split of the representative is a split of the member with each part
/// larger by the shift. A take is a take of the member, or a split with a part that is bounded by the
/// codes' lengths.
fn is_certificate_implied(first: &Member, member: &Member) -> bool {
    let Some((_, max_part)) = member.claim.part_limit else { return true };
    let get_mask_columns =
        |claim: &StreamClaim| (claim.mask.bits, claim.mask.parity_offset.is_some());
    let max_take_part = first.claim.moves.max_removal + member.claim.moves.max_removal;
    let shift = (member.shift - first.shift) as usize;
    first.claim.part_limit.is_some_and(|limit| limit.1 == max_part)
        && get_mask_columns(&first.claim) == get_mask_columns(&member.claim)
        && first.claim.max_rare_heap.max(max_take_part) + shift <= max_part
}
