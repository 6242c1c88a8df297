//! Reader for format 1 records. These types define that format, so their layout must not change.

use anyhow::Result;
use serde::Deserialize;

use nimsweep_core::{game, period};
use nimsweep_dataset::{ComparisonState, GameResult, ReferenceComparison, StoppedBy};

/// A pattern as (pre-period, period, saltus).
type PatternV1 = (u64, u64, u64);

#[derive(Deserialize)]
struct RecordV1<'a> {
    computed_to: u64,
    /// The proof as (pattern, theorem name, last heap, certificate).
    #[serde(borrow)]
    proof: Option<(PatternV1, &'a str, u64, &'a str)>,
    pattern: Option<PatternV1>,
    /// The value histogram as (value, count, first heap, last heap).
    counts: Vec<(u32, u64, u64, u64)>,
    /// Rare heap statistics as (mask bits, parity offset, rare heap count, last rare heap).
    rare_stats: Option<(u32, Option<bool>, u64, u64)>,
    digest: u128,
    leading_zeros: u64,
    prefixes: Vec<u64>,
    /// The thresholds as (repetitions, heaps, share). Set only if the game reached its maximum
    /// heap.
    thresholds: Option<(u64, u64, f64)>,
    /// Each comparison as (reference, equal heap count or `u64::MAX` for all, next heap differs).
    comparisons: Vec<(String, u64, bool)>,
    memory_usage: usize,
    out_of_memory: bool,
    seconds: f64,
    rate: f64,
    updated_at_ms: u64,
    proved_at_ms: Option<u64>,
}

/// Decodes the first game name and record in `bytes`, and returns them with the remaining bytes.
pub fn decode_record(bytes: &[u8], was_complete: bool) -> Result<((&str, GameResult), &[u8])> {
    let ((name, legacy), rest): ((&str, RecordV1), _) = postcard::take_from_bytes(bytes)?;
    let stopped_by = match legacy {
        RecordV1 { proof: Some(_), .. } => StoppedBy::Proof,
        RecordV1 { out_of_memory: true, .. } => StoppedBy::Memory,
        RecordV1 { thresholds: Some(_), .. } => StoppedBy::Heaps,
        _ if was_complete => StoppedBy::Time,
        _ => StoppedBy::Interrupt,
    };
    let thresholds = legacy.thresholds.map(|(repetitions, heaps, share)| period::Thresholds {
        repetitions,
        heaps,
        share,
    });
    let record = GameResult {
        summary: legacy.to_summary()?,
        is_partial: true,
        max_value_and_heap: None,
        stopped_by,
        thresholds: thresholds.unwrap_or_default(),
        comparisons: legacy.comparisons.into_iter().map(convert_comparison).collect(),
        memory_usage: legacy.memory_usage,
        seconds: legacy.seconds,
        rate: legacy.rate,
        updated_at_ms: Some(legacy.updated_at_ms),
        proved_at_ms: legacy.proved_at_ms,
        cycle: None,
        rare_heaps: None,
    };
    Ok(((name, record), rest))
}

impl RecordV1<'_> {
    fn to_summary(&self) -> Result<game::Summary> {
        let pattern = |(preperiod, period, saltus)| period::Pattern { preperiod, period, saltus };
        let proof = self.proof.map(|(proved, theorem, computed_to, certificate)| {
            period::Proof::from_columns(pattern(proved), theorem, computed_to, certificate)
        });
        let count = |&(value, count, first_heap, last_heap)| game::ValueCount {
            value,
            count,
            first_heap,
            last_heap,
        };
        let to_rare_stats = |(bits, position, count, last)| game::RareHeapStats {
            mask: nimsweep_core::Mask { bits, parity_offset: position },
            count,
            last_heap: last,
        };
        Ok(game::Summary {
            computed_to: self.computed_to,
            proof: proof.transpose()?,
            pattern: self.pattern.map(pattern),
            counts: self.counts.iter().map(count).collect(),
            rarity: self.rare_stats.map(to_rare_stats),
            digest: self.digest,
            leading_zeros: self.leading_zeros,
            prefix_hashes: self.prefixes.clone(),
            ..Default::default()
        })
    }
}

fn convert_comparison(
    (reference, equal_count, differs): (String, u64, bool),
) -> ReferenceComparison {
    let (equal_count, state) = match (equal_count, differs) {
        (_, true) => (equal_count, ComparisonState::Differs),
        (u64::MAX, _) => (0, ComparisonState::Equal),
        _ => (equal_count, ComparisonState::NotCompared),
    };
    ReferenceComparison { reference, equal_count, state }
}
