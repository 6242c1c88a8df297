//! Checks a game's digest, prefix hashes, maximum value, rare-heap statistics and value counts.
//! All are computed in one streaming pass over the values.

use std::collections::BTreeSet;

use super::job::VerificationJob;
use super::mismatch::{CheckError, Mismatch, check_equal};
use super::report::UncheckedClaim;
use super::statistics::{SequenceStatistics, ValueOccurrences};
use super::stored_values::ValueSequence;
use super::tuning::LONG_GAME_THRESHOLD;
use nimsweep_core::engine::Mask;
use nimsweep_core::game::{SequenceDigest, should_search_mask};
use nimsweep_core::period::Pattern;
use nimsweep_core::structure::Structure;
use nimsweep_dataset::{CountRow, PrefixRow, QuotientRow, TableRow};

/// Bytes that the histogram and mask selection use per value, up to the maximum value.
const BYTES_PER_VALUE: u64 = 128;

/// One game's rows from the `counts`, `cycles`, `rare_heaps`, `prefixes` and `quotients` tables.
#[derive(Clone, Default)]
pub struct SummaryRows {
    /// `(value, [count, first_heap, last_heap])` for each row of `counts`.
    pub counts: Vec<(u64, [u64; 3])>,
    /// `(heap, value)` for each row of `cycles`.
    pub cycle: Vec<(u64, u64)>,
    /// `(heap, value)` for each row of `rare_heaps`.
    pub rare_heaps: Vec<(u64, u64)>,
    pub prefixes: Option<PrefixRow>,
    pub quotient: Option<QuotientRow>,
}

/// Estimates the bytes used by `row_count` rows of `counts` and a histogram up to `max_value`.
pub fn estimate_memory_usage(row_count: u64, max_value: u64) -> u64 {
    let row_bytes = 2 * row_count * size_of::<(u64, [u64; 3])>() as u64;
    row_bytes.saturating_add(max_value.saturating_mul(BYTES_PER_VALUE))
}

/// Checks the summary columns and `summaries` against the available `values`. `proved` is the
/// checked pattern, if any, that extrapolates `values`.
pub fn check_summaries(
    job: &VerificationJob,
    values: &ValueSequence,
    proved: Option<Pattern>,
    summaries: &SummaryRows,
    unchecked: &mut BTreeSet<UncheckedClaim>,
) -> Result<(), CheckError> {
    let row = job.row;

    if row.max_value.is_none() != job.rule.is_misere() {
        return Err(Mismatch::InvalidMaxValue.into());
    }
    let max_value = row
        .max_value
        .filter(|&max_value| estimate_memory_usage(0, max_value) <= job.budget.max_table_bytes);
    let mut statistics = compute_statistics(job, values, max_value.is_some())?;
    if let Some(streamed) = job.streamed {
        let checked = streamed.find_statistics(statistics.len);
        if checked.is_some_and(|checked| checked.digest.finish() != statistics.digest.finish()) {
            return Err(Mismatch::StoredDigest(statistics.len - 1).into());
        }
        statistics = streamed.find_statistics(row.computed_to + 1).unwrap_or(statistics);
    }
    let SequenceStatistics { len: end, digest, histogram } = statistics;
    let is_complete = end > row.computed_to;
    if !is_complete || max_value != row.max_value {
        unchecked.insert(UncheckedClaim::Summary);
    }
    if is_complete {
        check_equal("`digest`", &row.digest, &format!("{:032x}", digest.finish()))?;
    }
    if let Some(prefixes) = &summaries.prefixes {
        check_prefixes(
            prefixes,
            digest,
            end,
            is_complete,
            proved.map(|pattern| (pattern, &values.resident[..])),
        )?;
    }
    if max_value.is_none() {
        return Ok(());
    }
    if is_complete {
        let expected = histogram
            .last()
            .map(|occurrences| (histogram.len() as u64 - 1, occurrences.first_heap));
        check_equal("[`max_value`, `max_heap`]", row.max_value.zip(row.max_heap), expected)?;
        check_rare_heaps(job, &histogram, end)?;
    }
    let has_table = job.context.is_complete() && job.context.has_file(CountRow::FILE)?;
    match &summaries.counts[..] {
        _ if !has_table => {}
        // The game was imported from a dataset that has no `counts` table.
        [] => drop(unchecked.insert(UncheckedClaim::Summary)),
        counts => check_counts(job, counts, &histogram, end)?,
    }
    Ok(())
}

/// Checks that the closed form in `structure_detail` gives the available `values`.
pub fn check_structure(job: &VerificationJob, values: &ValueSequence) -> Result<(), CheckError> {
    let row = job.row;
    let Some(name) = &row.structure else {
        return Ok(check_equal("`structure_detail`", &row.structure_detail, &None)?);
    };
    let structure = Structure::from_columns(name, row.structure_detail.as_deref())
        .map_err(|error| Mismatch::InvalidStructure(error.to_string()))?;
    if structure == Structure::None {
        return Ok(());
    }
    values.for_each_block(0..row.computed_to.saturating_add(1), &mut |first_heap, block| {
        let is_match = structure.matches_values(first_heap, block.iter().copied());
        is_match.then_some(()).ok_or(Mismatch::StructureValues(first_heap + block.len() as u64 - 1))
    })
}

/// Computes the statistics of the available `values` up to `computed_to`.
fn compute_statistics(
    job: &VerificationJob,
    values: &ValueSequence,
    has_histogram: bool,
) -> Result<SequenceStatistics, CheckError> {
    let mut statistics = SequenceStatistics::default();
    values.for_each_block(0..job.row.computed_to.saturating_add(1), &mut |_, block| {
        let block_max = block.iter().copied().max().unwrap_or(0);
        if block_max > job.row.max_value.unwrap_or(u64::MAX).min(u32::MAX.into()) {
            return Err(Mismatch::MaxValueExceeded(block_max));
        }
        let block: Vec<_> = block.iter().map(|&value| value as u32).collect();
        if has_histogram {
            statistics.add_values(&block)
        } else {
            statistics.add_to_digest(&block)
        }
        Ok(())
    })?;
    Ok(statistics)
}

/// Checks the `claimed` prefix hashes against `digest`, which covers the first `end` values.
fn check_prefixes(
    claimed: &PrefixRow,
    mut digest: SequenceDigest,
    end: u64,
    is_complete: bool,
    proved: Option<(Pattern, &[u32])>,
) -> Result<(), Mismatch> {
    if is_complete || digest.leading_zeros < end {
        check_equal("`leading_zeros`", claimed.leading_zeros, digest.leading_zeros)?;
    }
    // The prefix hashes of a proved game may extend beyond `computed_to`.
    if let Some((pattern, resident)) = proved {
        let max_prefix_len =
            1 << claimed.hashes.len().min(LONG_GAME_THRESHOLD.ilog2() as usize + 1) >> 1;
        let extrapolated_values = (end..digest.leading_zeros + max_prefix_len)
            .map(|heap| pattern.predict_value(resident, heap));
        extrapolated_values.for_each(|value| digest.add_values(&[value as u32]));
    }
    let mut pairs = claimed.hashes.iter().zip(digest.prefix_hashes());
    match pairs.position(|(claimed, expected)| claimed.cast_unsigned() != expected) {
        Some(power) => Err(Mismatch::PrefixHash(power)),
        None => Ok(()),
    }
}

/// Checks the rare-heap columns against `histogram`, which covers all `len` values.
fn check_rare_heaps(
    job: &VerificationJob,
    histogram: &[ValueOccurrences],
    len: u64,
) -> Result<(), Mismatch> {
    let (rule, row) = (&job.rule, job.row);
    let uses_mask = should_search_mask(histogram.len() as u32 - 1, len);
    let mask = (uses_mask && rule.merge_digits().all_part_counts().contains(2)).then(|| {
        let counts: Vec<_> = histogram.iter().map(|occurrences| occurrences.count).collect();
        Mask::find_best(&counts, Mask::find_split_parity(rule)).0
    });
    let rare_stats = mask.and_then(|mask| {
        let (mut count, mut last_heap) = (0, 0);
        for (value, occurrences) in (0..).zip(histogram) {
            for parity in (0..2).filter(|&parity| !mask.is_common(parity as u64, value)) {
                count += occurrences.count[parity];
                last_heap = occurrences.last_heap[parity].max(last_heap);
            }
        }
        (10 * count <= len).then_some((mask, count, last_heap))
    });
    check_equal(
        "`rare_mask`",
        row.rare_mask,
        rare_stats.map(|rare_stats| rare_stats.0.bits.into()),
    )?;
    check_equal(
        "`rare_parity`",
        row.rare_parity,
        rare_stats.map(|rare_stats| rare_stats.0.parity_offset.is_some()),
    )?;
    check_equal("`rare_count`", row.rare_count, rare_stats.map(|rare_stats| rare_stats.1))?;
    check_equal("`last_rare`", row.last_rare, rare_stats.map(|rare_stats| rare_stats.2))
}

/// Validates `counts` against the game's row and `histogram`, which covers the first `end` values.
fn check_counts(
    job: &VerificationJob,
    counts: &[(u64, [u64; 3])],
    histogram: &[ValueOccurrences],
    end: u64,
) -> Result<(), Mismatch> {
    let row = job.row;
    let mut expected: Vec<_> = histogram.iter().map(ValueOccurrences::as_row).collect();
    for &(value, claimed @ [_, first_heap, last_heap]) in counts {
        let expected = expected.get_mut(value as usize).and_then(Option::take);
        if last_heap < end || end > row.computed_to {
            let column_description =
                format!("[`count`, `first_heap`, `last_heap`] of value {value}");
            check_equal(&column_description, Some(claimed), expected)?;
        } else {
            let first_heap = Some(first_heap).filter(|&first_heap| first_heap < end);
            check_equal(
                &format!("`first_heap` of value {value}"),
                first_heap,
                expected.map(|expected| expected[1]),
            )?;
        }
    }
    if let Some((value, [_, heap, _])) =
        (0..).zip(expected).find_map(|(value, expected)| Some((value, expected?)))
    {
        return Err(Mismatch::MissingCount { value, heap });
    }
    let total = counts.iter().fold(0u64, |total, (_, claimed)| total.saturating_add(claimed[0]));
    check_equal("the sum of `count`", total, row.computed_to.saturating_add(1))?;
    let max_value = counts.iter().map(|&(value, claimed)| (value, claimed[1])).max();
    check_equal("[`max_value`, `max_heap`]", row.max_value.zip(row.max_heap), max_value)
}
