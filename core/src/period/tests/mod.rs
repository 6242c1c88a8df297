//! Shared fixtures for the pattern search and proof tests.
mod known_games;
mod observed;
mod pattern_search;
mod soundness;
mod windows;

use fastrand::Rng;
pub use soundness::generate_three_part_rule;
pub use windows::generate_edge_case_rule;

use super::pattern_search::find_pattern_in_last_half;
use super::{Pattern, Proof, find_proof};
use crate::engine::{Isa, create_engine};
use crate::rule::Rule;

/// A game's Grundy sequence, computed on demand.
pub struct LazySequence {
    rule: Rule,
    engine: Box<dyn crate::engine::Engine>,
    values: Vec<u32>,
}

impl LazySequence {
    fn new(rule: Rule) -> Self {
        Self { engine: create_engine(&rule, Isa::from_env().unwrap()), rule, values: Vec::new() }
    }

    pub fn from_rule_text(text: &str) -> Self {
        Self::new(text.parse().unwrap())
    }

    pub fn compute_to(&mut self, heap: u64) -> &[u32] {
        let len = heap as usize + 1;
        if self.values.len() < len {
            self.engine.extend(&mut self.values, len);
        }
        &self.values[..len]
    }

    fn find_proof_at(&mut self, heap: u64) -> Option<Proof> {
        self.compute_to(heap);
        find_proof(&self.rule, &self.values[..=heap as usize])
    }

    /// Returns the first proof found as the range grows to `max_heap`. Every short range is tried,
    /// because coincidental patterns, and hence false proofs, occur there.
    fn find_first_proof(&mut self, max_heap: u64) -> Option<Proof> {
        let next_heap =
            |&heap: &u64| (heap < max_heap).then(|| max_heap.min(heap + 1 + heap / 128 * 8));
        let mut last_tried = (None, 0);
        std::iter::successors(Some(0), next_heap).find_map(|heap| {
            self.compute_to(max_heap.min((heap + 1).next_power_of_two()));
            // Retrying a pattern with a saltus is expensive and usually fails again, so back off.
            let pattern = find_pattern_in_last_half(self.compute_to(heap))
                .filter(|pattern| pattern.saltus > 0);
            if pattern.is_some() {
                if last_tried.0 == pattern && heap < max_heap.min(2 * last_tried.1) {
                    return None;
                }
                last_tried = (pattern, heap);
            }
            self.find_proof_at(heap)
        })
    }
}

fn to_tuple(pattern: Pattern) -> (u64, u64, u64) {
    (pattern.preperiod, pattern.period, pattern.saltus)
}

/// Returns `default_count` multiplied by `NIMSWEEP_SEARCH_SCALE`, if that variable is set.
pub fn scale_case_count(default_count: usize) -> usize {
    let scale = std::env::var("NIMSWEEP_SEARCH_SCALE").map_or(1, |text| text.parse().unwrap());
    default_count * scale
}

/// Generates a short random pattern and `len` values that follow it, independently of any rule.
pub fn generate_synthetic_sequence(rng: &mut Rng, saltus: u64, len: u64) -> (Pattern, Vec<u32>) {
    let period = saltus.max(1) + rng.u64(..4);
    let pattern = Pattern { preperiod: rng.u64(..5), period, saltus };
    let bound = if saltus == 0 { 2 << rng.u8(..5) } else { saltus as u32 + rng.u32(..3) };
    let initial_values: Vec<_> = (0..16).map(|heap| rng.u32(..bound) * heap.min(1)).collect();
    (pattern, (0..len).map(|heap| pattern.predict_value(&initial_values, heap) as u32).collect())
}

fn choose_word(rng: &mut Rng, words: &str) -> String {
    rng.choice(Vec::from_iter(words.split(' '))).unwrap().to_owned()
}
