//! Tame rules, which are equivalent to misère Nim on their normal-play values and need no search.
//!
//! In a subtraction game, and in Nim with any splits, a position with no value above 1 is P when
//! its values XOR to 1, and any other position is P when they XOR to 0. The quotient is Nim's.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::limits::SearchLimits;
use super::quotient::{GrowthEvent, Quotient, QuotientSummary, to_nim_element, to_nim_value};
use super::tuning::{TAME_BATCH_MICROS, TAME_BYTES_PER_HEAP};
use crate::engine::{self, Engine, Isa, general};
use crate::period::{self, Certificate, Pattern, Proof, Theorem, Thresholds, UnprovedReason};
use crate::rule::{Digit, Rule};
use crate::stop::Stop;

/// Returns whether `rule` is tame by theorem. Other rules may still have a tame quotient.
pub fn is_tame(rule: &Rule) -> bool {
    let is_subtraction =
        rule.iter_digits().all(|digit| digit == Digit::ZERO || digit == Digit::TAKE);
    let allows_take = |digit: &Digit| digit.includes(Digit::TAKE);
    let has_every_take = !rule.repeating_digits().is_empty()
        && rule.repeating_digits().iter().all(allows_take)
        && rule.iter_runs().all(|run| run.indices.end <= 1 || allows_take(&run.digit));
    is_subtraction || has_every_take
}

#[derive(Serialize, Deserialize)]
pub struct TameSearch {
    elements: Vec<u32>,
    #[serde(skip)]
    normal: Option<NormalPlayState>,
}

/// Engine and values of the same game in normal play, kept only during the computation.
struct NormalPlayState {
    /// Never locked: the mutex only makes the search `Sync`.
    engine: Mutex<Box<dyn Engine>>,
    engine_bytes: usize,
    values: Vec<u32>,
    /// Number of heaps to compute in the next batch.
    batch_size: usize,
}

impl TameSearch {
    pub fn new() -> Self {
        Self { elements: vec![0], normal: None }
    }

    pub fn elements(&self) -> &[u32] {
        &self.elements
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let count_bytes = |values: &Vec<u32>| values.capacity() * size_of::<u32>();
        let normal =
            self.normal.as_ref().map(|normal| count_bytes(&normal.values) + normal.engine_bytes);
        count_bytes(&self.elements) + normal.unwrap_or(0)
    }

    /// Computes a batch of heaps that takes 1 to 2 ms, stopping at `len` heaps in total.
    pub fn compute_batch(
        &mut self,
        rule: &Rule,
        isa: Isa,
        len: u64,
        limits: &SearchLimits,
    ) -> Result<(), Stop> {
        let computed_count = self.elements.len();
        let normal = self.normal.get_or_insert_with(|| NormalPlayState {
            engine: Mutex::new(engine::create_engine(&rule.to_normal_play(), isa)),
            engine_bytes: 0,
            values: to_normal_values(&self.elements),
            batch_size: 1,
        });
        // Reserve twice `engine_bytes`, because the engine's tables may double during a batch.
        let max_heap_count =
            limits.max_bytes.saturating_sub(2 * normal.engine_bytes) / TAME_BYTES_PER_HEAP;
        let end = (len.min(max_heap_count as u64) as usize).min(computed_count + normal.batch_size);
        if end <= computed_count {
            return Err(Stop::Memory);
        }
        let start = Instant::now();
        let engine = normal.engine.get_mut().unwrap_or_else(PoisonError::into_inner);
        engine.extend(&mut normal.values, end);
        normal.engine_bytes = engine.count_allocated_bytes();
        let is_below_target = start.elapsed().as_micros() < TAME_BATCH_MICROS;
        normal.batch_size = if is_below_target {
            2 * normal.batch_size.min(end)
        } else {
            normal.batch_size.div_ceil(2)
        };
        let element = |&value: &u32| u32::try_from(to_nim_element(value.into())).ok();
        self.elements.extend(normal.values[computed_count..].iter().map_while(element));
        if self.elements.len() < end { Err(Stop::Overflow) } else { Ok(()) }
    }

    /// Returns the largest heap that the normal-play engines support for `rule`.
    pub fn get_heap_limit(rule: &Rule) -> u64 {
        general::get_heap_limit(&rule.to_normal_play()).unwrap_or(u64::MAX)
    }

    pub fn find_proof(&self, rule: &Rule) -> Option<Proof> {
        let proof = self.compute_required_proof(rule)?;
        (proof.computed_to < self.elements.len() as u64).then_some(proof)
    }

    /// Derives a proof from the normal-play proof. The result may require a few more heaps.
    fn compute_required_proof(&self, rule: &Rule) -> Option<Proof> {
        let values = to_normal_values(&self.elements);
        let normal = period::find_proof(&rule.to_normal_play(), &values)?;
        let pattern = to_element_pattern(normal.pattern, &values);
        Some(Proof {
            pattern,
            theorem: Theorem::Tame,
            computed_to: normal.computed_to.max(pattern.preperiod + pattern.period),
            certificate: Certificate::Tame(Box::new(normal)),
        })
    }

    pub fn find_observed_pattern(&self, rule: &Rule, thresholds: &Thresholds) -> Option<Pattern> {
        let (rule, values) = (rule.to_normal_play(), to_normal_values(&self.elements));
        let pattern =
            to_element_pattern(period::find_observed_pattern(&rule, &values, thresholds)?, &values);
        thresholds.is_observed(&rule, pattern, values.len() as u64 - 1).then_some(pattern)
    }

    pub fn get_unproved_reason(&self, rule: &Rule, pattern: Pattern) -> UnprovedReason {
        if let Some(proof) = self.compute_required_proof(rule) {
            return UnprovedReason::NeedsHeap { theorem: Theorem::Tame, heap: proof.computed_to };
        }
        // The normal-play values follow the same pattern, possibly with a shorter pre-period.
        let values = to_normal_values(&self.elements);
        let preperiod = find_least_preperiod(pattern, |heap| values[heap as usize].into());
        period::find_unproved_reason(
            &rule.to_normal_play(),
            Pattern { preperiod, ..pattern },
            &values,
        )
    }

    /// Drops the engine and the elements after `proof.computed_to`.
    pub fn truncate_to_proof(&mut self, proof: &Proof) {
        self.elements.truncate(proof.computed_to as usize + 1);
        self.normal = None;
    }

    pub fn summary(&self) -> QuotientSummary {
        // Each value is a mex, so the first value outside the generators' span is a power of two.
        let (mut generators, mut growth) = (Vec::new(), Vec::new());
        for (heap, &element) in (0..).zip(&self.elements) {
            if to_nim_value(element.into()) >> generators.len() != 0 {
                generators.push(heap);
                let quotient = Quotient::from_nim_generators(generators.clone());
                growth.push(GrowthEvent {
                    heap,
                    order: quotient.order(),
                    p_count: quotient.p_count(),
                });
            }
        }
        QuotientSummary {
            quotient: Quotient::from_nim_generators(generators),
            elements: None,
            growth,
            exceeded_bound: None,
        }
    }
}

fn to_normal_values(elements: &[u32]) -> Vec<u32> {
    elements.iter().map(|&element| to_nim_value(element.into()) as u32).collect()
}

/// Converts `normal`, the pattern of the normal-play `values`, to the pattern of the elements.
fn to_element_pattern(normal: Pattern, values: &[u32]) -> Pattern {
    let value = |heap: u64| normal.predict_value(values, heap);
    // Element numbers skip 4 and 5. A positive saltus lifts every value above 3 within 4 periods.
    let safe_preperiod = normal.preperiod + if normal.saltus > 0 { 4 * normal.period } else { 0 };
    let safe_pattern = Pattern { preperiod: safe_preperiod, ..normal };
    Pattern {
        preperiod: find_least_preperiod(safe_pattern, |heap| to_nim_element(value(heap))),
        ..normal
    }
}

/// Returns the smallest pre-period, at most `pattern.preperiod`, from which `pattern` holds.
fn find_least_preperiod(pattern: Pattern, value: impl Fn(u64) -> u64) -> u64 {
    let violates_pattern =
        |&heap: &u64| value(heap + pattern.period) != value(heap) + pattern.saltus;
    (0..pattern.preperiod).rfind(violates_pattern).map_or(0, |heap| heap + 1)
}
