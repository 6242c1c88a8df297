//! Greedy factoring of lags, similar to byte-pair encoding.
//!
//! Rare heaps often occur in pairs with the same value and a fixed distance. A lag set that recurs
//! at that distance represents each such pair by one lag. Repeating the step merges pairs of pairs.

use super::lags::CodeLag;
use crate::engine::two_heap::tuning::{MAX_PATTERNS, PAIR_DISTANCE_LIMIT};

/// A lag and the index of the distance pattern at which it recurs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FactoredLag {
    pub lag: CodeLag,
    pub pattern: usize,
}

/// Repeatedly merges the most frequent type of pair in `lags`, which all recur at `distances`.
/// A merge must save more than `lags_per_distance` lags for each distance of the new pattern.
///
/// Returns the remaining lags and the distances of each pattern. Pattern 0 is `distances`.
pub fn factor_lags(
    lags: &[CodeLag],
    distances: &[usize],
    lags_per_distance: usize,
) -> (Vec<FactoredLag>, Vec<Vec<usize>>) {
    const MERGED: usize = usize::MAX;
    let mut lags: Vec<_> = lags.iter().map(|&lag| FactoredLag { lag, pattern: 0 }).collect();
    lags.sort_unstable();
    let mut patterns = vec![distances.to_vec()];
    while patterns.len() < MAX_PATTERNS {
        let pattern_count = patterns.len();
        let mut counts = vec![0u32; pattern_count * pattern_count * PAIR_DISTANCE_LIMIT];
        for (index, first) in lags.iter().enumerate() {
            for second in iter_pair_candidates(&lags, index).map(|second| lags[second]) {
                let pair_type = first.pattern * pattern_count + second.pattern;
                counts
                    [pair_type * PAIR_DISTANCE_LIMIT + second.lag.distance - first.lag.distance] +=
                    1;
            }
        }
        let best_index = (0..counts.len()).max_by_key(|&pair_type| counts[pair_type]).unwrap_or(0);
        let (pair_type, distance) =
            (best_index / PAIR_DISTANCE_LIMIT, best_index % PAIR_DISTANCE_LIMIT);
        let (first, second) = (pair_type / pattern_count, pair_type % pattern_count);
        let mut merged_pattern = patterns[first].clone();
        merged_pattern
            .extend(patterns[second].iter().map(|second_distance| second_distance + distance));
        merged_pattern.sort_unstable();
        merged_pattern.dedup();
        if counts[best_index] as usize <= lags_per_distance * (merged_pattern.len() + 2) {
            break;
        }
        for index in 0..lags.len() {
            let FactoredLag { lag, pattern } = lags[index];
            let expected = FactoredLag {
                lag: CodeLag { distance: lag.distance + distance, ..lag },
                pattern: second,
            };
            let match_index = iter_pair_candidates(&lags, index)
                .find(|&match_index| lags[match_index] == expected);
            if let Some(match_index) = match_index.filter(|_| pattern == first) {
                (lags[index].pattern, lags[match_index].pattern) = (pattern_count, MERGED);
            }
        }
        lags.retain(|lag| lag.pattern != MERGED);
        patterns.push(merged_pattern);
    }
    // Sort by distance, so that consecutive lags read the same cache lines.
    lags.sort_unstable_by_key(|factored| factored.lag.distance);
    (lags, patterns)
}

/// Iterates over the indices of later lags that have the code of `lags[index]` and are within
/// `PAIR_DISTANCE_LIMIT` of it.
fn iter_pair_candidates(lags: &[FactoredLag], index: usize) -> impl Iterator<Item = usize> {
    let first = lags[index].lag;
    (index + 1..lags.len()).take_while(move |&second| {
        lags[second].lag.code == first.code
            && lags[second].lag.distance < first.distance + PAIR_DISTANCE_LIMIT
    })
}
