//! Finds simple parameter relations that correlate with a family's largest metric values.
//!
//! A relation is reported if all members above some threshold satisfy it, and it is too infrequent
//! for that to be chance. The members that satisfy it are then removed, and the search repeats.

use std::cmp::Reverse;

use serde::Serialize;

use super::DataPoint;
use super::condition::ParamCondition;

/// Minimum surprisal of a relation, in addition to the multiple-testing correction.
const MIN_EVIDENCE_BITS: f64 = 12.0;
/// Minimum number of distinct games that support a relation.
const MIN_GAME_COUNT: usize = 3;
/// Minimum ratio of each of the `MIN_GAME_COUNT` largest values to the maximum among members without
/// the relation. This rejects metrics that merely grow with a parameter, whose top members share its
/// last value, even if one outlier happens to satisfy the same relation.
const MIN_VALUE_RATIO: f64 = 1.5;
const MAX_RELATIONS: usize = 3;
/// Number of members sampled to estimate the fraction that satisfies a relation.
const SAMPLE_SIZE: usize = 20_000;

#[derive(Debug, PartialEq, Serialize)]
pub struct ParamRelation {
    /// Formatted condition, such as `c = a + b`.
    pub condition: String,
    /// Number of members whose metric value exceeds `max_other_value`.
    pub member_count: usize,
    /// Maximum metric value of the members that satisfy the relation.
    pub max_value: u64,
    /// Maximum metric value of the members that do not satisfy the relation.
    pub max_other_value: u64,
}

/// Finds relations greedily: each applies only to the members that satisfy no earlier relation.
pub fn find_relations(names: &[String], points: &[DataPoint]) -> Vec<ParamRelation> {
    let exact_points = points.iter().filter_map(|point| Some((point.metric.exact_value()?, point)));
    let mut remaining: Vec<_> = exact_points.collect();
    remaining.sort_by_key(|&(value, _)| Reverse(value));
    let conditions = ParamCondition::list_all_relations(names.len());
    let min_bits = MIN_EVIDENCE_BITS + (conditions.len() as f64).log2();
    let mut found = Vec::new();
    while found.len() < MAX_RELATIONS {
        let mut rng = fastrand::Rng::with_seed(0);
        let sample =
            rng.choose_multiple(remaining.iter().map(|(_, point)| point.params), SAMPLE_SIZE);
        let mut best = (min_bits, None);
        for condition in &conditions {
            let first_unsatisfied =
                remaining.iter().find(|(_, point)| !condition.is_satisfied_by(point.params));
            let Some(&(max_other_value, _)) = first_unsatisfied else { continue };
            let member_count = remaining.partition_point(|&(value, _)| value > max_other_value);
            let game_count =
                remaining[..member_count].iter().filter(|(_, point)| !point.is_duplicate).count();
            if game_count < MIN_GAME_COUNT
                || (remaining[MIN_GAME_COUNT - 1].0 as f64)
                    < MIN_VALUE_RATIO * max_other_value as f64
            {
                continue;
            }
            let satisfied_count =
                sample.iter().filter(|params| condition.is_satisfied_by(params)).count();
            let bits =
                game_count as f64 * (sample.len() as f64 / satisfied_count.max(1) as f64).log2();
            if bits > best.0 {
                best = (bits, Some((condition, member_count, max_other_value)));
            }
        }
        let Some((condition, member_count, max_other_value)) = best.1 else { break };
        let max_value = remaining[0].0;
        found.push(ParamRelation {
            condition: condition.format_with_names(names),
            member_count,
            max_value,
            max_other_value,
        });
        remaining.retain(|(_, point)| !condition.is_satisfied_by(point.params));
    }
    found
}
