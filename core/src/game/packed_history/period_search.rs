//! Baby-step giant-step search for a periodic suffix of a packed history, with few reads.
//!
//! The baby steps hash consecutive segments of the suffix, and the giant steps hash evenly spaced
//! earlier segments. If the suffix occurred before, two of the hashes match. The resulting shift is
//! then verified on the values.

use std::io;

use crate::game::packed::PACKED_BLOCK_LEN;
use crate::game::rolling_hash::{hash_values, roll_hash};
use crate::game::value_store::PackedValueStore;
use crate::period::Pattern;

/// Length of a hashed segment. Coincidental repeats in a sparse game are a few dozen heaps long.
const SEGMENT_LEN: usize = 256;
/// Minimum number of repeated values that this search can detect.
pub const MIN_REPEAT_LEN: u64 = 2 * SEGMENT_LEN as u64;
/// Maximum number of baby steps, which is also the distance between giant steps.
const MAX_STRIDE: u64 = 1 << 16;

/// Finds the zero-saltus pattern with the least period that satisfies `is_accepted`, and under
/// which the last `repeat_len` of the first `len` values repeat earlier values.
pub fn find_least_pattern(
    store: &PackedValueStore,
    len: u64,
    repeat_len: u64,
    is_accepted: impl Fn(Pattern) -> bool,
) -> io::Result<Option<Pattern>> {
    let (repeat_len, segment_len) = (repeat_len.max(MIN_REPEAT_LEN), SEGMENT_LEN as u64);
    let max_period = len.saturating_sub(repeat_len).min(len / 2);
    if max_period == 0 {
        return Ok(None);
    }
    let stride =
        (repeat_len - segment_len).min((max_period * segment_len / 16).isqrt()).min(MAX_STRIDE);
    let suffix = store.collect_values(len + 1 - stride - segment_len..len)?;
    let first_hash = hash_values(&suffix[..SEGMENT_LEN]);
    let hashes = std::iter::once(first_hash).chain(roll_hash(&suffix, SEGMENT_LEN, first_hash));
    let mut ends: Vec<_> = hashes.zip(len + 1 - stride..).collect();
    ends.sort_unstable();

    let mut min_period = 1;
    for first_shift in (1..=max_period).step_by(stride as usize) {
        // Shifts `first_shift..first_shift + stride` each map one hashed segment to `end`.
        let end = len + 1 - stride - first_shift;
        let target_hash = hash_values(&store.collect_values(end - segment_len..end)?);
        let matches = ends[ends.partition_point(|&(hash, _)| hash < target_hash)..].iter();
        for period in matches
            .take_while(|&&(hash, _)| hash == target_hash)
            .map(|(_, segment_end)| segment_end - end)
        {
            if !(min_period..=max_period).contains(&period) {
                continue;
            }
            let preperiod = find_preperiod(store, len, period)?;
            let (pattern, matched) =
                (Pattern { preperiod, period, saltus: 0 }, len - period - preperiod);
            if matched >= repeat_len && is_accepted(pattern) {
                return Ok(Some(pattern));
            }
            // By the Fine–Wilf theorem, no period below this bound has a longer match.
            min_period = period.max(matched) + 1;
        }
    }
    Ok(None)
}

/// Returns the least heap from which the first `len` values repeat with `period`.
fn find_preperiod(store: &PackedValueStore, len: u64, period: u64) -> io::Result<u64> {
    // Most candidate periods fail immediately, so start with a short read.
    let (mut end, mut chunk_len) = (len - period, SEGMENT_LEN as u64);
    while end > 0 {
        let start = end.saturating_sub(chunk_len);
        let (early, late) = (
            store.collect_values(start..end)?,
            store.collect_values(start + period..end + period)?,
        );
        if let Some(last) = early.iter().zip(&late).rposition(|(a, b)| a != b) {
            return Ok(start + last as u64 + 1);
        }
        (end, chunk_len) = (start, (4 * chunk_len).min(PACKED_BLOCK_LEN as u64));
    }
    Ok(0)
}
