//! Reader for format 2 records. These types define that format, so their layout must not change.

use anyhow::Result;
use serde::Deserialize;

use nimsweep_core::game::{RareHeapStats, Summary, ValueCount};
use nimsweep_core::misere::QuotientSummary;
use nimsweep_core::period::{Pattern, Proof, Thresholds, UnprovedReason};
use nimsweep_dataset::{GameResult, ReferenceComparison, StoppedBy};

#[derive(Deserialize)]
struct RecordV2 {
    computed_to: u64,
    proof: Option<Proof>,
    pattern: Option<Pattern>,
    outcome: Option<Pattern>,
    unproved: Option<UnprovedReason>,
    counts: Vec<ValueCount>,
    rarity: Option<RareHeapStats>,
    digest: u128,
    leading_zeros: u64,
    prefix_hashes: Vec<u64>,
    misere: Option<QuotientSummary>,
    is_partial: bool,
    max_value_and_heap: Option<(u64, u64)>,
    stopped_by: StoppedBy,
    thresholds: Thresholds,
    comparisons: Vec<ReferenceComparison>,
    memory_usage: usize,
    seconds: f64,
    rate: f64,
    updated_at_ms: Option<u64>,
    proved_at_ms: Option<u64>,
}

/// Decodes the first game name and record in `bytes`, and returns them with the remaining bytes.
pub fn decode_record(bytes: &[u8]) -> Result<((&str, GameResult), &[u8])> {
    let ((name, record), rest): ((&str, RecordV2), _) = postcard::take_from_bytes(bytes)?;
    let summary = Summary {
        computed_to: record.computed_to,
        proof: record.proof,
        pattern: record.pattern,
        outcome: record.outcome,
        unproved: record.unproved,
        counts: record.counts,
        rarity: record.rarity,
        digest: record.digest,
        leading_zeros: record.leading_zeros,
        prefix_hashes: record.prefix_hashes,
        misere: record.misere,
        structure: None,
    };
    let result = GameResult {
        // Format 2 has no cycles, rare heaps or structures, which only normal play has.
        is_partial: record.is_partial || summary.misere.is_none(),
        max_value_and_heap: record.max_value_and_heap,
        comparisons: record.comparisons,
        memory_usage: record.memory_usage,
        seconds: record.seconds,
        rate: record.rate,
        updated_at_ms: record.updated_at_ms,
        proved_at_ms: record.proved_at_ms,
        ..GameResult::new(summary, record.stopped_by, record.thresholds)
    };
    Ok(((name, result), rest))
}
