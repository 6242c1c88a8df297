//! Recognizes quasi-polynomials from their syntax. A quasi-polynomial is a polynomial on each residue
//! class of its period, so finitely many values determine all the others.

use num_integer::Integer;

use super::{BinaryOperator, Expression, ExpressionNode};

/// Maximum degree and period that are recognized. They bound the cost of interpolation.
const MAX_DEGREE: u64 = 12;
const MAX_PERIOD: u64 = 1 << 12;

/// States that a function of n is a polynomial of at most `degree` on each class of n modulo
/// `period`. Neither number need be minimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuasiPolynomialBound {
    pub degree: u64,
    pub period: u64,
}

impl QuasiPolynomialBound {
    /// Returns a period of the function's remainders modulo `modulus`, saturating at `u64::MAX`.
    ///
    /// An integer-valued polynomial of degree d is an integer combination of binomial coefficients
    /// C(t, k) with k ≤ d, and each of those has period `modulus` · lcm(1, …, d) modulo `modulus`.
    pub fn compute_remainder_period(self, modulus: u64) -> u64 {
        let factor = (1..=self.degree).fold(1, |multiple, k| k.lcm(&multiple));
        (self.period * factor).saturating_mul(if self.degree == 0 { 1 } else { modulus })
    }
}

impl Expression {
    /// Returns the degree and period of an expression in one variable, or `None` if it is not
    /// recognized as a quasi-polynomial.
    pub(crate) fn bound_quasi_polynomial(&self) -> Option<QuasiPolynomialBound> {
        self.root.bound_quasi_polynomial()
    }
}

impl ExpressionNode {
    fn bound_quasi_polynomial(&self) -> Option<QuasiPolynomialBound> {
        let (degree, period) = match self {
            Self::Number(_) => (0, 1),
            Self::Variable(_) => (1, 1),
            Self::Not(inner) => (0, find_common_period([&**inner])?),
            Self::And(operands) | Self::Or(operands) => (0, find_common_period(&**operands)?),
            Self::Compare(first, rest) => {
                (0, find_common_period(rest.iter().map(|pair| &pair.1).chain([&**first]))?)
            }
            Self::Apply(operator, operands) => bound_operation(*operator, operands)?,
        };
        let is_within_limits = degree <= MAX_DEGREE && period <= MAX_PERIOD;
        is_within_limits.then_some(QuasiPolynomialBound { degree, period })
    }

    /// Returns the node's value if it is independent of the variable.
    fn evaluate_constant(&self) -> Option<i64> {
        self.evaluate(&[None]).ok()?
    }
}

/// Returns a common period of `nodes`, or `None` unless all of them are periodic.
fn find_common_period<'a>(nodes: impl IntoIterator<Item = &'a ExpressionNode>) -> Option<u64> {
    nodes.into_iter().try_fold(1, |period: u64, node| {
        let bound = node.bound_quasi_polynomial().filter(|bound| bound.degree == 0)?;
        Some(period.lcm(&bound.period)).filter(|&period| period <= MAX_PERIOD)
    })
}

/// Returns the degree and period of `operator` applied to `operands`.
fn bound_operation(operator: BinaryOperator, operands: &[ExpressionNode; 2]) -> Option<(u64, u64)> {
    use BinaryOperator::{Add, Divide, Gcd, Modulo, Multiply, Power, Subtract};
    let (left, right) =
        (operands[0].bound_quasi_polynomial()?, operands[1].bound_quasi_polynomial()?);
    let period = left.period.lcm(&right.period);
    let find_remainder_period = |modulus: i64| {
        (modulus != 0).then(|| left.compute_remainder_period(modulus.unsigned_abs()))
    };
    Some(match (operator, operands[0].evaluate_constant(), operands[1].evaluate_constant()) {
        _ if left.degree == 0 && right.degree == 0 => (0, period),
        (Add | Subtract, ..) => (left.degree.max(right.degree), period),
        (Multiply, ..) => (left.degree + right.degree, period),
        (Divide, _, Some(divisor)) => (left.degree, find_remainder_period(divisor)?),
        (Modulo | Gcd, _, Some(divisor)) => (0, find_remainder_period(divisor)?),
        (Power, _, Some(exponent @ 0..)) => (left.degree.checked_mul(exponent as u64)?, period),
        (Power, Some(-1), _) => (0, right.compute_remainder_period(2)),
        _ => return None,
    })
}
