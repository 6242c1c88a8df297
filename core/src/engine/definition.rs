//! Reference implementation of Grundy values: enumerates every option and takes the mex.
//! It is the test oracle for all engines.
//!
//! Grundy values are defined for normal play, so a rule's `misere` clause is ignored.

use std::collections::HashSet;

use crate::rule::Rule;

/// Returns G(n) for n = `previous_values.len()`: the mex of the values of heap n's options.
pub fn compute_next_value(rule: &Rule, previous_values: &[u32]) -> u32 {
    let option_value =
        |parts: Vec<u64>| parts.iter().fold(0, |sum, &part| sum ^ previous_values[part as usize]);
    let options: HashSet<u32> =
        rule.options(previous_values.len() as u64).map(option_value).collect();
    (0..).find(|value| !options.contains(value)).expect("the mex of a finite set exists")
}

/// Returns the Grundy values G(0) to G(`max_heap`), inclusive.
pub fn values(rule: &Rule, max_heap: u64) -> Vec<u32> {
    let mut values = Vec::new();
    for _ in 0..=max_heap {
        values.push(compute_next_value(rule, &values));
    }
    values
}
