//! Conjecture search: fits a small formula in a family's parameters, or one per class of members.
//!
//! A formula is fitted on the minimum number of members and validated on the others. Each match
//! adds its surprisal, in bits, to the score. Exceptions are penalized, and so is the choice of
//! partition and basis, to correct for multiple testing. Only scores above a threshold are reported.
//! An exact formula for some of the members is preferred to an approximate one for all of them.

mod condition;
mod formula;
mod partition;
mod relations;
mod search;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;

use condition::ParamCondition;
use partition::{PartitionFit, fit_all_partitions};
pub use relations::{ParamRelation, find_relations};
use search::{Accuracy, FormulaCase, FormulaSearch, check_prediction};

/// With one parameter, the number of smallest members that may be exceptions at a reduced penalty.
const MAX_INITIAL_EXCEPTIONS: usize = 3;
/// Number of passed tests required for each exception other than the initial ones.
const TESTS_PER_EXCEPTION: usize = 9;
/// Maximum number of exceptions of a formula that is preferred to an exact formula for only some
/// members. The page lists them, so the statement is still exact.
const MAX_ISOLATED_EXCEPTIONS: usize = 3;
/// Approximate sample sizes of the searches. The result is then validated on all members. The exact
/// search needs more, since few members satisfy an equation between parameters.
const EXACT_SAMPLE_SIZE: usize = 8192;
const APPROXIMATE_SAMPLE_SIZE: usize = 1024;
/// Maximum number of partitions that are validated on all members.
const MAX_VALIDATED_PARTITIONS: usize = 16;

/// One member's value of a metric, such as its period: exact, or a lower bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MetricValue {
    Exactly(u64),
    /// A lower bound. It refutes a smaller prediction, and leaves any other prediction untested.
    AtLeast(u64),
}

impl MetricValue {
    pub fn exact_value(self) -> Option<u64> {
        if let Self::Exactly(value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct DataPoint<'a> {
    pub params: &'a [i64],
    pub metric: MetricValue,
    /// Whether an earlier member is the same game. A duplicate adds no evidence.
    pub is_duplicate: bool,
}

#[derive(Debug)]
pub struct Conjecture {
    /// Formatted formula, such as `k + 2 for even k and k + 1 for odd k`.
    pub formula: String,
    /// Whether the formula covers every member.
    pub is_complete: bool,
    pub fitted_count: usize,
    pub passed_count: usize,
    /// Number of covered members whose exact metric value is unknown.
    pub untested_count: usize,
    /// Indices of the points that contradict the formula.
    pub exceptions: Vec<usize>,
    /// Whether `formula` states a lower bound on the parameter that excludes all exceptions.
    pub excludes_exceptions: bool,
}

/// Returns the best conjecture for `points`, which must be sorted by their parameters.
pub fn find_conjecture(names: &[String], points: &[DataPoint]) -> Option<Conjecture> {
    let search =
        FormulaSearch::new(names.len(), Accuracy::Approximate, points, APPROXIMATE_SAMPLE_SIZE);
    let approximate = take_best_fit(&mut fit_all_partitions(&search))
        .and_then(|fit| build_conjecture(names, points, &fit.cases, fit.is_complete));
    let exception_count =
        approximate.as_ref().filter(|found| found.is_complete).map(|found| found.exceptions.len());
    // With one parameter there are no inequalities, so the exact search has no new candidates.
    if exception_count == Some(0) || approximate.is_none() && names.len() == 1 {
        return approximate;
    }
    let has_isolated_exceptions =
        exception_count.is_some_and(|count| count <= MAX_ISOLATED_EXCEPTIONS);
    let exact = find_exact_conjecture(names, points);
    exact.filter(|exact| exact.is_complete || !has_isolated_exceptions).or(approximate)
}

/// Returns the highest-scoring conjecture that has no exceptions, apart from initial ones.
fn find_exact_conjecture(names: &[String], points: &[DataPoint]) -> Option<Conjecture> {
    let search = FormulaSearch::new(names.len(), Accuracy::Exact, points, EXACT_SAMPLE_SIZE);
    let mut fits = fit_all_partitions(&search);
    let validated_points =
        &points[if names.len() == 1 { MAX_INITIAL_EXCEPTIONS.min(points.len()) } else { 0 }..];
    let is_exact = |case: &FormulaCase| {
        let mut class =
            validated_points.iter().filter(|point| case.condition.is_satisfied_by(point.params));
        class.all(|point| check_prediction(&case.formula, point) != Some(false))
    };
    // A case that fails outside the sample is removed, and its partition competes again without it.
    for _ in 0..MAX_VALIDATED_PARTITIONS {
        let mut fit = take_best_fit(&mut fits)?;
        let case_count = fit.cases.len();
        fit.cases.retain(is_exact);
        if fit.cases.len() == case_count {
            return build_conjecture(names, points, &fit.cases, fit.is_complete);
        }
        fit.is_complete = false;
        fits.extend(fit.into_significant());
    }
    None
}

/// Removes and returns the first of the `fits` with the most evidence.
fn take_best_fit(fits: &mut Vec<PartitionFit>) -> Option<PartitionFit> {
    let scores = fits.iter().map(PartitionFit::compute_evidence).enumerate();
    let (index, _) = scores.min_by(|a, b| b.1.total_cmp(&a.1))?;
    Some(fits.remove(index))
}

/// Validates `cases` on all `points`, and formats them as a conjecture.
fn build_conjecture(
    names: &[String],
    points: &[DataPoint],
    cases: &[FormulaCase],
    is_complete: bool,
) -> Option<Conjecture> {
    let (mut matching, mut untested_count, mut exceptions) = (Vec::new(), 0, Vec::new());
    for (index, point) in points.iter().enumerate() {
        let Some(case) = cases.iter().find(|case| case.condition.is_satisfied_by(point.params))
        else {
            continue;
        };
        match check_prediction(&case.formula, point) {
            Some(true) => matching.push(index),
            Some(false) => exceptions.push(index),
            None => untested_count += 1,
        }
    }
    if exceptions.len().saturating_sub(MAX_INITIAL_EXCEPTIONS) * TESTS_PER_EXCEPTION
        > matching.len()
    {
        return None;
    }

    let mut classes: IndexMap<_, Vec<_>> = IndexMap::new();
    for case in cases {
        let class = match &case.condition {
            ParamCondition::Always => None,
            ParamCondition::Not(_) if cases.len() > 1 => Some("the rest".into()),
            ParamCondition::Not(other) if matches!(**other, ParamCondition::PowerOfTwo(_)) => {
                Some(other.format_with_names(names).replace(" a power", " not a power"))
            }
            condition => Some(condition.format_with_names(names)),
        };
        classes.entry(case.formula.format_with_names(names)).or_default().extend(class);
    }
    let format_clause = |(formula, classes): (String, Vec<String>)| match classes.is_empty() {
        true => formula,
        false => format!("{formula} for {}", classes.join(" or ")),
    };
    let mut formula =
        super::formatting::join_with_and(classes.into_iter().map(format_clause).collect());

    let start =
        exceptions.last().filter(|&&last| names.len() == 1 && last < MAX_INITIAL_EXCEPTIONS);
    if let Some(&last) = start {
        let first = matching.iter().find(|&&index| index > last)?;
        formula += &format!(", from {} = {}", names[0], points[*first].params[0]);
    }
    let fitted_count = cases.iter().map(|case| case.fitted_count).sum();
    let (passed_count, excludes_exceptions) = (matching.len() - fitted_count, start.is_some());
    Some(Conjecture {
        formula,
        is_complete,
        fitted_count,
        passed_count,
        untested_count,
        exceptions,
        excludes_exceptions,
    })
}
