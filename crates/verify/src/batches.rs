//! Checks games in batches that fit in the memory budget.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::claims::{self, GameCheckResult};
use super::classes::ClassValues;
use super::context::{ProgressEvent, VerifyContext};
use super::equivalences::SequenceFingerprint;
use super::job::VerificationJob;
use super::long_proofs::{LongProofs, StreamOutcome};
use super::mismatch::CheckError;
use super::reference::ReferenceCache;
use super::report::{AcceptedProof, ProofCost, UncheckedProof, VerificationReport};
use super::scalar::{self, RecomputeBudget, RecomputeTarget};
use super::stored_values::{ValueFiles, ValueSequence};
use super::summary::{self, SummaryRows};
use super::tables::GameEntry;
use super::tuning::{
    BYTES_PER_ELEMENT, CLASS_BYTES_PER_HEAP, LISTED_HEAP_BYTES, LONG_GAME_THRESHOLD,
    MAX_BATCH_BYTES, MAX_STEPS_PER_GAME, TOTAL_STEPS,
};
use nimsweep_dataset::{
    CountRow, CycleRow, PeriodRow, PrefixRow, QuotientRow, RareHeapRow, TableRow,
};

/// The work budget and memory estimate for checking one game.
struct GamePlan<'a> {
    game: usize,
    row: &'a PeriodRow,
    /// Number of the game's values in `values/`.
    stored_count: u64,
    /// Number of stored values to load into memory.
    resident_count: u64,
    budget: RecomputeBudget<'a>,
    /// Bytes that the game occupies from the start of its batch.
    loaded_bytes: u64,
    /// Additional bytes that the game needs while it is being checked.
    working_bytes: u64,
    /// The streaming checker's result, if it applies to the game.
    outcome: Option<&'a StreamOutcome>,
}

/// Checks `games`, which are sorted by class. Returns a fingerprint for each game with no mismatch.
pub fn check_games(
    context: &VerifyContext,
    entries: &[GameEntry],
    games: &[usize],
    files: &ValueFiles,
    long_proofs: &LongProofs,
    report: &mut VerificationReport,
) -> Result<Vec<Option<SequenceFingerprint>>> {
    report.game_count = games.len() as u64;
    (context.progress)(ProgressEvent::GameCount(report.game_count));
    let progress = |heap_count| (context.progress)(ProgressEvent::HeapsProcessed(heap_count));
    let step_quota = (TOTAL_STEPS / report.game_count.max(1)).min(MAX_STEPS_PER_GAME);
    let references = ReferenceCache::new(context, entries, &progress);
    let available_bytes = context
        .memory_budget
        .saturating_sub(references.count_allocated_bytes() + long_proofs.evidence_bytes);

    let mut fingerprints = vec![None; entries.len()];
    let (mut batch, mut batch_loaded_bytes, mut max_working_bytes) = (Vec::new(), 0, 0);
    let mut unchecked_proofs = BTreeMap::new();
    let mut run_batch = |batch: Vec<GamePlan>, report: &mut VerificationReport| -> Result<()> {
        let results = check_batch(context, entries, files, &references, &batch)?;
        for (plan, result) in batch.iter().zip(results) {
            report.value_counts.stored += plan.stored_count;
            match result {
                Ok(result) => {
                    if plan.row.proof.is_some() && result.accepted_pattern.is_none() {
                        let proof = unchecked_proofs
                            .entry(entries[plan.game].class)
                            .or_insert_with(|| plan.describe_unchecked_proof(context));
                        proof.games.push(plan.row.game.clone());
                    }
                    fingerprints[plan.game] = Some(record_result(report, plan.row, result));
                }
                Err(CheckError::Mismatch(mismatch)) => {
                    report.record_mismatch(&plan.row.game, mismatch)
                }
                Err(CheckError::Read(error)) => return Err(error),
            }
        }
        Ok(())
    };
    for &game in games {
        let entry = &entries[game];
        let Some(row) = entry.row.as_deref() else { continue };
        report.proof_count += u64::from(row.proof.is_some());
        let stored_count = match files.check_row_count(context, game, row.stored_to) {
            Ok(stored_count) => stored_count,
            Err(mismatch) => {
                report.record_mismatch(&row.game, mismatch);
                continue;
            }
        };
        let plan = GamePlan::new(
            context,
            (game, entry, row),
            (stored_count, long_proofs.outcomes.get(&game)),
            (step_quota, available_bytes),
            &progress,
        );
        let concurrency = (batch.len() + 1).min(context.thread_count) as u64;
        let required_bytes = batch_loaded_bytes
            + plan.loaded_bytes
            + concurrency * plan.working_bytes.max(max_working_bytes);
        if !batch.is_empty()
            && (required_bytes > available_bytes || batch_loaded_bytes > MAX_BATCH_BYTES)
        {
            run_batch(std::mem::take(&mut batch), report)?;
            (batch_loaded_bytes, max_working_bytes) = (0, 0);
        }
        (batch_loaded_bytes, max_working_bytes) =
            (batch_loaded_bytes + plan.loaded_bytes, max_working_bytes.max(plan.working_bytes));
        batch.push(plan);
    }
    run_batch(batch, report)?;
    report.unchecked_proofs.extend(unchecked_proofs.into_values());
    Ok(fingerprints)
}

impl<'a> GamePlan<'a> {
    /// Plans a check that may use `step_quota` steps and up to all of `available_bytes`.
    fn new(
        context: &VerifyContext,
        (game, entry, row): (usize, &GameEntry, &'a PeriodRow),
        (stored_count, outcome): (u64, Option<&'a StreamOutcome>),
        (step_quota, available_bytes): (u64, u64),
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let (rule, options) = (context.config.games.parse_rule(game), context.options);
        let (is_proved, heap_count) = (row.proof.is_some(), row.computed_to.saturating_add(1));
        let step_quota = if options.recompute_all { u64::MAX } else { step_quota };
        let proof_steps = if context.checks_every_proof() { u64::MAX } else { MAX_STEPS_PER_GAME };
        let max_value = row.max_value.unwrap_or(u64::MAX);
        // Reserve a quarter of the memory for the counts and a quarter for the many-heap tables.
        let count_bytes = summary::estimate_memory_usage(entry.count_row_count, max_value)
            .min(available_bytes / 4);
        let bytes_per_heap = scalar::estimate_bytes_per_heap(&rule) + CLASS_BYTES_PER_HEAP;
        let heap_capacity = available_bytes / 2 / bytes_per_heap;

        let useful_heap_count = if is_proved && !options.recompute_all {
            heap_count.max(LONG_GAME_THRESHOLD)
        } else {
            u64::MAX
        };
        let partial = RecomputeTarget {
            heap_count: row.stored_to.saturating_add(1).min(useful_heap_count).min(heap_capacity),
            max_steps: step_quota,
        };
        // Even with `--all`, limit the steps for an open game's unstored heaps, which may take
        // hours.
        let steps = if is_proved { proof_steps } else { step_quota.min(MAX_STEPS_PER_GAME) };
        let complete = RecomputeTarget {
            heap_count: if heap_count <= heap_capacity && outcome.is_none() {
                heap_count
            } else {
                0
            },
            max_steps: steps,
        };
        let max_heap_count = partial.heap_count.max(complete.get_feasible_heap_count());
        let table_bytes =
            scalar::estimate_table_bytes(&rule, max_heap_count, max_value).min(available_bytes / 4);
        let budget = RecomputeBudget {
            partial,
            complete,
            sample_steps: step_quota / 2,
            seed: xxh3_64_with_seed(row.game.as_bytes(), options.seed),
            max_table_bytes: available_bytes / 4,
            max_value,
            progress,
        };
        let quotient_bytes =
            row.quotient_order.unwrap_or(0).min(LONG_GAME_THRESHOLD) * BYTES_PER_ELEMENT;
        let resident_count = stored_count.min(max_heap_count);
        let loaded_bytes = size_of::<Self>() as u64
            + 4 * resident_count
            + summary::estimate_memory_usage(entry.count_row_count, 0)
            + entry.listed_heap_count * LISTED_HEAP_BYTES
            + quotient_bytes;
        let working_bytes =
            max_heap_count * bytes_per_heap - 4 * resident_count + count_bytes + table_bytes;
        Self {
            game,
            row,
            stored_count,
            resident_count,
            budget,
            loaded_bytes,
            working_bytes,
            outcome,
        }
    }

    /// Estimates what the check of the game's proof needs. The result lists no games yet.
    fn describe_unchecked_proof(&self, context: &VerifyContext) -> UncheckedProof {
        let (rule, row) = (context.config.games.parse_rule(self.game), self.row);
        let ProofCost { steps, required_bytes } = match self.outcome {
            Some(&StreamOutcome::Skipped(cost)) => cost,
            _ => {
                let heap_count = row.computed_to.saturating_add(1);
                let bytes_per_heap = scalar::estimate_bytes_per_heap(&rule) + CLASS_BYTES_PER_HEAP;
                let table_bytes =
                    scalar::estimate_table_bytes(&rule, heap_count, row.max_value.unwrap_or(0));
                ProofCost {
                    steps: (!rule.is_misere()).then(|| scalar::estimate_steps(&rule, row)),
                    required_bytes: heap_count
                        .saturating_mul(2 * bytes_per_heap)
                        .max(table_bytes.saturating_mul(4)),
                }
            }
        };
        let missing_bytes = required_bytes.saturating_sub(context.memory_budget);
        UncheckedProof {
            games: Vec::new(),
            cpu_time: steps.map(Duration::from_nanos),
            required_memory: (missing_bytes > 0)
                .then(|| context.options.memory_limit.saturating_add(missing_bytes)),
        }
    }
}

fn check_batch(
    context: &VerifyContext,
    entries: &[GameEntry],
    files: &ValueFiles,
    references: &ReferenceCache,
    batch: &[GamePlan],
) -> Result<Vec<Result<GameCheckResult, CheckError>>> {
    let requests: Vec<_> = batch.iter().map(|plan| (plan.game, plan.resident_count)).collect();
    let values = files.read_prefixes(context, &requests)?;
    let summaries = read_summaries(context, batch)?;
    let check_game =
        |plan: &GamePlan, resident, summaries: &SummaryRows, class: &mut ClassValues| {
            let (row, stored_count) = (plan.row, plan.stored_count);
            let streamed = match plan.outcome {
                Some(StreamOutcome::Accepted(proof)) => Some(proof),
                Some(StreamOutcome::Rejected(mismatch)) => return Err(mismatch.clone().into()),
                Some(StreamOutcome::Skipped(_)) | None => None,
            };
            let job = VerificationJob {
                context,
                rule: context.config.games.parse_rule(plan.game),
                row,
                entry: &entries[plan.game],
                budget: plan.budget,
                streamed,
            };
            let values = ValueSequence { context, files, game: &row.game, resident, stored_count };
            claims::check_game(&job, values, summaries, references, class)
        };
    let mut games: Vec<_> = batch.iter().zip(values).zip(summaries).collect();
    let classes: Vec<_> = games
        .chunk_by_mut(|((a, _), _), ((b, _), _)| entries[a.game].class == entries[b.game].class)
        .collect();
    let results = classes.into_par_iter().with_max_len(1).flat_map_iter(|members| {
        let (mut class, member_count) = (ClassValues::default(), members.len());
        members.iter_mut().enumerate().map(move |(index, ((plan, resident), summaries))| {
            class.is_last_member = index + 1 == member_count;
            let result = check_game(plan, std::mem::take(resident), summaries, &mut class);
            (context.progress)(ProgressEvent::GameChecked);
            result
        })
    });
    Ok(results.collect())
}

/// Reads the rows of each game in `batch` from the tables that describe single games.
fn read_summaries(context: &VerifyContext, batch: &[GamePlan]) -> Result<Vec<SummaryRows>> {
    let indices: HashMap<_, _> = batch.iter().map(|plan| &*plan.row.game).zip(0..).collect();
    let mut batch_summaries = vec![SummaryRows::default(); batch.len()];
    for row in context.stream_table::<CountRow>()?.into_iter().flatten() {
        let CountRow { game, value, count, first_heap, last_heap } = row?;
        if let Some(&index) = indices.get(&*game) {
            let summaries: &mut SummaryRows = &mut batch_summaries[index];
            summaries.counts.push((value, [count, first_heap, last_heap]));
        }
    }
    for row in context.stream_table::<CycleRow>()?.into_iter().flatten() {
        let CycleRow { game, heap, value } = row?;
        if let Some(&index) = indices.get(&*game) {
            batch_summaries[index].cycle.push((heap, value));
        }
    }
    for row in context.stream_table::<RareHeapRow>()?.into_iter().flatten() {
        let RareHeapRow { game, heap, value } = row?;
        if let Some(&index) = indices.get(&*game) {
            batch_summaries[index].rare_heaps.push((heap, value));
        }
    }
    for row in context.stream_table::<PrefixRow>()?.into_iter().flatten() {
        let row = row?;
        if let Some(&index) = indices.get(&*row.game) {
            batch_summaries[index].prefixes = Some(row);
        }
    }
    let is_misere = |plan: &GamePlan| plan.row.quotient_order.is_some();
    if batch.iter().any(is_misere) && context.has_file(QuotientRow::FILE)? {
        for row in QuotientRow::stream_rows(context.dir)? {
            let row = row?;
            let is_current = |&&index: &&usize| {
                context.is_complete() || batch[index].row.computed_to == row.computed_to
            };
            if let Some(&index) = indices.get(&*row.game).filter(is_current) {
                batch_summaries[index].quotient = Some(row);
            }
        }
    }
    Ok(batch_summaries)
}

fn record_result(
    report: &mut VerificationReport,
    row: &PeriodRow,
    result: GameCheckResult,
) -> SequenceFingerprint {
    let (game, last_heap) = (&row.game, row.computed_to);
    let GameCheckResult { value_counts, unchecked, fingerprint, accepted_pattern } = result;
    report.value_counts.add_counts(value_counts);
    report.accepted_proofs.extend(accepted_pattern.map(|pattern| AcceptedProof {
        game: game.clone(),
        pattern,
        last_heap,
    }));
    unchecked.into_iter().for_each(|claim| report.record_unchecked(claim, game));
    fingerprint
}
