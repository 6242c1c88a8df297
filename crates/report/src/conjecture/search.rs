//! Fits one formula to a class of members, and scores it by the surprisal of its correct predictions.

use std::collections::HashMap;
use std::iter;

use super::condition::ParamCondition;
use super::formula::{Formula, FormulaBasis};
use super::{DataPoint, MAX_INITIAL_EXCEPTIONS, MetricValue, TESTS_PER_EXCEPTION};

/// Minimum number of validation points that each formula must match.
const MIN_PASSED_TESTS: usize = 2;
const INITIAL_EXCEPTION_COST_BITS: f64 = 2.0;
/// Number of fits on randomly chosen members, since the smallest members may be exceptions.
const RANDOM_FIT_COUNT: usize = 4;

/// Selects whether a formula may have exceptions other than the initial ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    Exact,
    Approximate,
}

/// A formula for the class of members that satisfy `condition`.
#[derive(Clone)]
pub struct FormulaCase {
    pub condition: ParamCondition,
    pub formula: Formula,
    pub fitted_count: usize,
    pub evidence_bits: f64,
}

pub struct FormulaSearch<'a> {
    pub param_count: usize,
    pub accuracy: Accuracy,
    pub points: Vec<DataPoint<'a>>,
    /// For each point, the surprisal of predicting its metric value by chance.
    surprisal_bits: Vec<f64>,
}

impl<'a> FormulaSearch<'a> {
    /// Prepares a search on a random sample of about `sample_size` of `points`.
    pub fn new(
        param_count: usize,
        accuracy: Accuracy,
        points: &[DataPoint<'a>],
        sample_size: usize,
    ) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        // Always sample the smallest members, since initial exceptions are identified by index.
        let mut is_sampled = |index: usize| {
            index < MAX_INITIAL_EXCEPTIONS || rng.usize(..points.len()) < sample_size
        };
        let sample = points.iter().enumerate().filter(|&(index, _)| is_sampled(index));
        let points: Vec<_> = sample.map(|(_, &point)| point).collect();

        let mut frequencies: HashMap<u64, f64> = HashMap::new();
        let distinct = points.iter().filter(|point| !point.is_duplicate);
        distinct
            .filter_map(|point| point.metric.exact_value())
            .for_each(|value| *frequencies.entry(value).or_default() += 1.0);
        let other_count = (frequencies.values().sum::<f64>() - 1.0).max(1.0);
        // A value has low surprisal if it is frequent among the other members, or if it is small.
        let compute_surprisal = |point: &DataPoint| match point.metric {
            MetricValue::Exactly(value) if !point.is_duplicate => {
                -f64::max((frequencies[&value] - 1.0) / other_count, 1.0 / (value as f64 + 2.0))
                    .log2()
            }
            _ => 0.0,
        };
        let surprisal_bits = points.iter().map(compute_surprisal).collect();
        Self { param_count, accuracy, points, surprisal_bits }
    }

    /// Returns the elements of `indices` whose points satisfy `condition`.
    pub fn select_class(
        &self,
        indices: impl IntoIterator<Item = usize>,
        condition: &ParamCondition,
    ) -> Vec<usize> {
        let is_in_class = |&index: &usize| condition.is_satisfied_by(self.points[index].params);
        indices.into_iter().filter(is_in_class).collect()
    }

    /// Returns the formula with the most evidence on `class`, the points that satisfy `condition`.
    pub fn find_best_case(
        &self,
        condition: &ParamCondition,
        class: &[usize],
    ) -> Option<FormulaCase> {
        let to_exact_point = |&index: &usize| {
            Some((index, self.points[index].params, self.points[index].metric.exact_value()?))
        };
        let exact_points: Vec<_> = class.iter().filter_map(to_exact_point).collect();
        // Games with short periods settle first, so a minority of known values is a biased sample.
        if exact_points.len() <= MIN_PASSED_TESTS || 2 * exact_points.len() < class.len() {
            return None;
        }
        // Without exceptions, all sets of linearly independent points give the same formula.
        let (max_skipped_count, random_fit_count) = match self.accuracy {
            Accuracy::Exact if self.param_count > 1 => (0, 1),
            _ => (MAX_INITIAL_EXCEPTIONS, RANDOM_FIT_COUNT),
        };
        let is_unconditional = *condition == ParamCondition::Always;
        let bases = FormulaBasis::list_candidates(self.param_count, is_unconditional);
        let mut rng = fastrand::Rng::with_seed(0);
        let mut best: Option<FormulaCase> = None;
        for attempt in 0..=max_skipped_count + random_fit_count {
            for basis in &bases {
                let fit = if attempt <= max_skipped_count {
                    basis.fit_formula(exact_points.iter().copied().skip(attempt))
                } else {
                    basis.fit_formula(iter::repeat_with(|| {
                        exact_points[rng.usize(..exact_points.len())]
                    }))
                };
                let Some((formula, fitted_indices)) = fit else { continue };
                if best.as_ref().is_some_and(|best| best.formula == formula) {
                    continue;
                }
                let score = self.score_formula(&formula, class, &fitted_indices, is_unconditional);
                let Some(evidence_bits) = score.map(|score| score - basis.cost) else { continue };
                if evidence_bits > best.as_ref().map_or(0.0, |best| best.evidence_bits) {
                    let (condition, fitted_count) = (condition.clone(), fitted_indices.len());
                    best = Some(FormulaCase { condition, formula, fitted_count, evidence_bits });
                }
            }
        }
        best
    }

    /// Returns the score of `formula`, in bits, on the members of `class` outside `fitted_indices`.
    fn score_formula(
        &self,
        formula: &Formula,
        class: &[usize],
        fitted_indices: &[usize],
        is_unconditional: bool,
    ) -> Option<f64> {
        // A value shared by all members has zero surprisal, but should still be reported.
        let min_bits = if is_unconditional { 1.0 } else { 0.0 };
        let exception_cost = (class.len() as f64).log2() + 1.0;
        let max_exception_count = match self.accuracy {
            Accuracy::Exact => 0,
            Accuracy::Approximate => class.len() / TESTS_PER_EXCEPTION,
        };
        let (mut score, mut passed_count, mut exception_count) = (0.0, 0, 0);
        for &index in class.iter().filter(|index| !fitted_indices.contains(index)) {
            match check_prediction(formula, &self.points[index]) {
                Some(true) if !self.points[index].is_duplicate => {
                    passed_count += 1;
                    score += self.surprisal_bits[index].max(min_bits);
                }
                Some(false) if self.param_count == 1 && index < MAX_INITIAL_EXCEPTIONS => {
                    score -= INITIAL_EXCEPTION_COST_BITS
                }
                Some(false) if exception_count == max_exception_count => return None,
                Some(false) => {
                    exception_count += 1;
                    score -= exception_cost;
                }
                _ => {}
            }
        }
        (passed_count >= MIN_PASSED_TESTS && passed_count >= exception_count * TESTS_PER_EXCEPTION)
            .then_some(score)
    }
}

/// Returns whether `formula` matches `point`, or `None` if a lower bound leaves that undecided.
pub fn check_prediction(formula: &Formula, point: &DataPoint) -> Option<bool> {
    match (point.metric, formula.evaluate(point.params)) {
        (MetricValue::Exactly(value), predicted) => Some(predicted == Some(value)),
        (MetricValue::AtLeast(lower_bound), Some(predicted)) if predicted >= lower_bound => None,
        (MetricValue::AtLeast(_), _) => Some(false),
    }
}
