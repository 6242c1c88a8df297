//! The range of the proof search that runs when no last heap is given.
//!
//! The search extends its range while a cost model keeps the total within a fixed budget. The model
//! reads only the rule and the computed values, never a clock, so the range is the same on every
//! machine. Its unit is about a nanosecond of one core, and its constants were fitted on Zen 3.

use std::io;

use nimsweep_core::engine::general::get_heap_limit;
use nimsweep_core::{Game, Rule, Summary, Thresholds};

/// The total budget: about half a second.
const WORK_BUDGET: f64 = 5e8;
/// Factors by which the range may grow, in order of preference.
const GROWTH_FACTORS: [f64; 3] = [2.0, 1.5, 1.25];
/// Cost per heap of the statistics, the pattern search and the engine's fixed overhead.
const HEAP_COST: f64 = 30.0;
/// Cost per heap of one member of an irregular `take` set.
const IRREGULAR_TAKE_COST: f64 = 0.3;
/// Cost per heap of a run of equal digits, per digit. A longer run is handled as a sliding window.
const DIGIT_COST: f64 = 1.0;
const MAX_CHARGED_RUN_LEN: u64 = 8;
/// Cost of one two-heap split in a dense game, and in the quotient of a wild misère game.
const DENSE_SPLIT_COST: f64 = 0.2;
const MISERE_SPLIT_COST: f64 = 2.8;
/// Cost per heap of each element of a wild misère quotient.
const QUOTIENT_ELEMENT_COST: f64 = 30.0;
/// Cost per heap of each rare heap, and of each pair of values, in a sparse game.
const RARE_HEAP_COST: f64 = 0.3;
const VALUE_PAIR_COST: f64 = 0.003;
/// Cost of combining one part size with one value, for each part after the second.
const MULTI_SPLIT_COST: f64 = 0.05;
/// The part count that is charged for a rule with no bound on it.
const UNBOUNDED_PART_COUNT: u32 = 8;

/// Returns the next last heap of the search, or `None` if the budget allows no larger range.
pub fn find_next_max_heap(game: &Game) -> io::Result<Option<u64>> {
    let (rule, last_heap) = (game.rule(), game.progress().heap);
    let max_parts = rule.find_max_parts().unwrap_or(UNBOUNDED_PART_COUNT);
    let is_wild = rule.is_misere() && !nimsweep_core::misere::is_tame(rule);
    // The model does not cover the tables for three or more distinct or wild parts.
    if max_parts > 2 && (is_wild || get_heap_limit(&rule.to_normal_play()).is_some()) {
        return Ok(None);
    }
    let needs_summary = max_parts > 1 || is_wild;
    let summary = needs_summary.then(|| game.summary(&Thresholds::default())).transpose()?;
    let is_within_budget = |&max_heap: &u64| {
        // The cost per heap is at most linear, so its mean is its value halfway through the range.
        let heap = max_heap / 2;
        let split_cost = summary.as_ref().map_or(0.0, |summary| match is_wild {
            true => estimate_wild_cost(summary, heap),
            false => estimate_split_cost(rule, summary, max_parts, heap),
        });
        (HEAP_COST + estimate_take_cost(rule, heap) + split_cost) * max_heap as f64 <= WORK_BUDGET
    };
    let candidates = GROWTH_FACTORS.map(|factor| (last_heap as f64 * factor) as u64);
    Ok(candidates.into_iter().filter(|&max_heap| max_heap > last_heap).find(is_within_budget))
}

/// Estimates the cost of the moves from `heap` that leave at most one heap.
fn estimate_take_cost(rule: &Rule, heap: u64) -> f64 {
    let runs = rule.iter_runs().filter(|run| run.digit.can_leave_one_heap());
    let digit_count: u64 =
        runs.map(|run| (run.indices.end - run.indices.start).min(MAX_CHARGED_RUN_LEN)).sum();
    // With infinitely many digits, each heap scans a bitset that grows with the values.
    let word_count = if rule.find_last_digit_index().is_none() { heap / 64 } else { 0 };
    let irregular_count = rule.irregular_takes().iter_members(1..heap).count();
    DIGIT_COST * (digit_count + rule.repeating_digits().len() as u64 + word_count) as f64
        + IRREGULAR_TAKE_COST * irregular_count as f64
}

/// Estimates the cost of the splits of `heap` in normal play.
fn estimate_split_cost(rule: &Rule, summary: &Summary, max_parts: u32, heap: u64) -> f64 {
    let (max_value, heap) = (f64::from(summary.find_max_value_entry().value), heap as f64);
    let dense_cost = DENSE_SPLIT_COST * heap / 2.0
        + max_value
        + MULTI_SPLIT_COST * f64::from(max_parts - 2) * heap * max_value.max(64.0);
    let rare_heaps = summary.rarity.filter(|_| rule.is_octal());
    rare_heaps.map_or(dense_cost, |rare_heaps| {
        let sparse_cost =
            RARE_HEAP_COST * rare_heaps.count as f64 + VALUE_PAIR_COST * max_value * max_value;
        sparse_cost.min(dense_cost)
    })
}

/// Estimates the cost of adding `heap` to a wild quotient that does not grow.
fn estimate_wild_cost(summary: &Summary, heap: u64) -> f64 {
    let order = summary.misere.as_ref().map_or(0, |misere| misere.quotient.order());
    MISERE_SPLIT_COST * heap as f64 / 2.0 + QUOTIENT_ELEMENT_COST * order as f64
}
