//! The set `seq(EXPR)`: the values of a strictly increasing expression at n = 1, 2, ….
//!
//! A quasi-polynomial is shown to increase for all n by its finite differences, and Newton's
//! interpolation formula gives its later terms. Any other expression is evaluated term by term, and
//! its members are known only up to the last term that was checked.

use super::{MAX_SIZE, ResidueSet, SizeSet};
use crate::expression::{
    self, ArithmeticError, Expression, ExpressionError, ExpressionErrorCause, QuasiPolynomialBound,
};
use crate::rule::truncate_for_display;

/// Maximum number of terms that are evaluated: a few milliseconds, and 2 MiB.
const MAX_TERM_COUNT: usize = 1 << 18;
/// An overflow ends the sequence if an earlier term is at least this, and is an error otherwise.
const MIN_TERM_BEFORE_OVERFLOW: u64 = 1 << 32;
/// Maximum number of terms that are read to list the remainders modulo a number.
const MAX_REMAINDER_PERIOD: u64 = 1 << 16;

/// The reason that an expression does not define a sequence of sizes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SequenceError {
    #[error("{0}; the only variable of `seq(…)` is `n`")]
    UnknownVariable(ExpressionError),
    #[error(transparent)]
    Syntax(ExpressionError),
    #[error("{error} at n = {n}")]
    Evaluation { error: ExpressionError, n: usize },
    #[error("`seq({text})` is {term} at n = 1, but sizes start at 1")]
    NotPositive { text: String, term: i64 },
    #[error(
        "`seq({text})` must be strictly increasing, but it is {previous} at n = {} and {term} at \
         n = {n}", .n - 1
    )]
    NotIncreasing { text: String, n: usize, previous: u64, term: i64 },
    #[error("`seq({0})` must be strictly increasing, but it decreases for large n")]
    EventuallyDecreasing(String),
}

/// A strictly increasing sequence of positive integers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IntegerSequence {
    /// The normalized expression.
    pub text: String,
    /// The first terms. There is at least one.
    terms: Vec<u64>,
    /// Present if the sequence is a quasi-polynomial, in which case every term is known.
    tail: Option<PolynomialTail>,
    /// Number of expression tokens that were evaluated to build the sequence.
    pub evaluation_cost: u64,
}

/// The terms of a quasi-polynomial from a start index on, in Newton's forward-difference form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct PolynomialTail {
    degree: u64,
    /// For each residue class of the index, its first term and then its forward differences.
    differences: Vec<Vec<u128>>,
}

impl IntegerSequence {
    /// Parses `source`, an expression in `n`, and checks that it is positive and strictly increasing.
    pub fn parse(source: &str) -> Result<Self, SequenceError> {
        let expression =
            Expression::parse(source, &["n".into()]).map_err(|error| match error.cause {
                ExpressionErrorCause::UnknownVariable(_) => SequenceError::UnknownVariable(error),
                _ => SequenceError::Syntax(error),
            })?;
        let text = expression::normalize_text(source);
        let mut sequence = Self { text, terms: Vec::new(), tail: None, evaluation_cost: 0 };
        if let Some(bound) = expression.bound_quasi_polynomial() {
            // The differences of a polynomial with a positive leading term become non-negative.
            let sample_len = ((bound.degree + 1) * bound.period + 1) as usize;
            let mut start = 0;
            while sequence.tail.is_none() && sequence.extend_to(&expression, start + sample_len)? {
                sequence.tail = sequence.interpolate_from(start, bound)?;
                start = 2 * start + 1;
            }
        } else {
            sequence.extend_to(&expression, MAX_TERM_COUNT)?;
        }
        Ok(sequence)
    }

    /// Evaluates terms until there are `term_count`. Returns `false` if a limit is reached first.
    fn extend_to(
        &mut self,
        expression: &Expression,
        term_count: usize,
    ) -> Result<bool, SequenceError> {
        let overflow = ExpressionErrorCause::Arithmetic(ArithmeticError::Overflow);
        for n in self.terms.len() + 1..=term_count.min(MAX_TERM_COUNT) {
            let previous = self.terms.last().copied().unwrap_or(0);
            self.evaluation_cost += expression.token_count();
            match expression.evaluate(&[n as i64]) {
                Ok(term) if term > previous as i64 => self.terms.push(term as u64),
                Ok(term) => {
                    let text = truncate_for_display(&self.text);
                    return Err(match n {
                        1 => SequenceError::NotPositive { text, term },
                        _ => SequenceError::NotIncreasing { text, n, previous, term },
                    });
                }
                Err(error) if error.cause == overflow && previous >= MIN_TERM_BEFORE_OVERFLOW => {
                    break;
                }
                Err(error) => return Err(SequenceError::Evaluation { error, n }),
            }
        }
        Ok(self.terms.len() == term_count)
    }

    /// Returns the tail from index `start`, if the gaps between its terms have non-negative forward
    /// differences in each residue class. Those gaps never shrink, so all later terms increase.
    fn interpolate_from(
        &self,
        start: usize,
        bound: QuasiPolynomialBound,
    ) -> Result<Option<PolynomialTail>, SequenceError> {
        let period = bound.period as usize;
        let compute_class_differences = |first: usize, get_sample: &dyn Fn(usize) -> u64| {
            let indices = (first..).step_by(period).take(bound.degree as usize + 1);
            compute_forward_differences(indices.map(|index| get_sample(index).into()).collect())
        };
        let get_gap = |index: usize| self.terms[index + 1] - self.terms[index];
        let mut differences = Vec::with_capacity(period);
        for first in start..start + period {
            let gap_differences = compute_class_differences(first, &get_gap);
            if gap_differences.last().is_some_and(|&leading| leading < 0) {
                return Err(SequenceError::EventuallyDecreasing(truncate_for_display(&self.text)));
            }
            if gap_differences.iter().any(|&difference| difference < 0) {
                return Ok(None);
            }
            // These are sums of the gaps' differences, so they are non-negative if a tail is returned.
            let term_differences = compute_class_differences(first, &|index| self.terms[index]);
            differences.push(term_differences.into_iter().map(i128::unsigned_abs).collect());
        }
        Ok(Some(PolynomialTail { degree: bound.degree, differences }))
    }

    /// Returns the size up to which the members are known, or `None` if all of them are.
    pub fn find_max_known_size(&self) -> Option<u64> {
        self.terms.last().copied().filter(|_| self.tail.is_none())
    }

    /// Returns the smallest known member that is at least `from`.
    pub fn find_next_member(&self, from: u64) -> Option<u64> {
        if let Some(&term) = self.terms.get(self.terms.partition_point(|&term| term < from)) {
            return Some(term);
        }
        let tail = self.tail.as_ref()?;
        tail.compute_term(tail.find_first_index(from.into())).try_into().ok()
    }

    /// Returns a superset of the remainders modulo `modulus` of the members above `threshold`.
    pub fn list_remainders(&self, threshold: u64, modulus: u64) -> Vec<u64> {
        let list_exactly = |tail: &PolynomialTail| {
            let bound =
                QuasiPolynomialBound { degree: tail.degree, period: tail.differences.len() as u64 };
            let period = bound.compute_remainder_period(modulus);
            // One period of consecutive terms has the remainders of all terms.
            let first = tail.find_first_index(threshold.into());
            let terms = (first..first.checked_add(period.into())?).map(|i| tail.compute_term(i));
            (period <= MAX_REMAINDER_PERIOD)
                .then(|| terms.map(|term| Some(u64::try_from(term).ok()? % modulus)).collect())?
        };
        self.tail.as_ref().and_then(list_exactly).unwrap_or_else(|| (0..modulus).collect())
    }

    /// Returns the first term and the modulus if the sequence grows linearly, and both are within
    /// [`MAX_SIZE`]. The set is then eventually periodic.
    pub fn find_linear_bounds(&self) -> Option<(u64, u64)> {
        let classes = &self.tail.as_ref()?.differences;
        let is_linear = classes.iter().all(|differences| differences.len() == 2);
        let modulus = u64::try_from(*classes[0].get(1)?).ok()?;
        (is_linear && modulus.max(self.terms[0]) <= MAX_SIZE).then_some((self.terms[0], modulus))
    }

    /// Returns the members as residue classes, if [`Self::find_linear_bounds`] allows it.
    pub fn to_periodic_set(&self) -> Option<SizeSet> {
        let (first, modulus) = self.find_linear_bounds()?;
        let classes = self.terms.iter().map(|term| (term % modulus, modulus));
        let residues = ResidueSet::from_classes(classes.collect())?;
        Some(SizeSet::from_eventually_periodic(residues, first - 1, |_| false))
    }
}

impl PolynomialTail {
    /// Returns the term at `index`, counted from the tail's start. A term above `u64::MAX` is inexact.
    fn compute_term(&self, index: u128) -> u128 {
        let period = self.differences.len() as u128;
        let (step, mut binomial, mut term) = (index / period, 1u128, 0u128);
        for (order, &difference) in (0..).zip(&self.differences[(index % period) as usize]) {
            term = term.saturating_add(difference.saturating_mul(binomial));
            binomial = binomial.saturating_mul(step.saturating_sub(order)) / (order + 1);
        }
        term
    }

    /// Returns the least index whose term is at least `from`, by exponential search.
    fn find_first_index(&self, from: u128) -> u128 {
        let (mut low, mut high) = (0, 1);
        while self.compute_term(high) < from {
            (low, high) = (high + 1, 2 * high + 1);
        }
        while low < high {
            let middle = u128::midpoint(low, high);
            (low, high) =
                if self.compute_term(middle) < from { (middle + 1, high) } else { (low, middle) };
        }
        low
    }
}

/// Returns the forward differences of `samples` at the first sample, without trailing zeros.
fn compute_forward_differences(mut samples: Vec<i128>) -> Vec<i128> {
    for order in 1..samples.len() {
        (order..samples.len()).rev().for_each(|index| samples[index] -= samples[index - 1]);
    }
    samples.truncate(samples.iter().rposition(|&sample| sample != 0).map_or(0, |last| last + 1));
    samples
}
