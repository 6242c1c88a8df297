//! Named non-periodic infinite sets, such as the squares and the primes.

use std::fmt;
use std::sync::Arc;

use num_integer::{Integer, Roots};

use super::IntegerSequence;

/// A named infinite set. The variant order is the order of the names in a canonical string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum NamedSet {
    Squares,
    Primes,
    /// The powers of a base of at least 2, starting with 1.
    Powers(u64),
    Fibonacci,
    Triangular,
    Cubes,
    Factorials,
    Pentagonal,
    Hexagonal,
    Pronic,
    Tetrahedral,
    Lucas,
    /// The set `seq(EXPR)`.
    Sequence(Arc<IntegerSequence>),
}

/// The members of a figurate set: the values of a polynomial at k = 1, 2, ….
struct FigurateFormula {
    compute_term: fn(u128) -> u128,
    /// Returns an index at most that of the first term that is at least the argument.
    estimate_index: fn(u64) -> u64,
}

impl NamedSet {
    /// The keyword of each variant that has no parameter.
    pub const KEYWORDS: &[(Self, &str)] = &[
        (Self::Squares, "squares"),
        (Self::Primes, "primes"),
        (Self::Fibonacci, "fibonacci"),
        (Self::Triangular, "triangular"),
        (Self::Cubes, "cubes"),
        (Self::Factorials, "factorials"),
        (Self::Pentagonal, "pentagonal"),
        (Self::Hexagonal, "hexagonal"),
        (Self::Pronic, "pronic"),
        (Self::Tetrahedral, "tetrahedral"),
        (Self::Lucas, "lucas"),
    ];

    pub fn contains(&self, n: u64) -> bool {
        match self {
            Self::Primes => is_prime(n),
            _ => self.find_next_member(n) == Some(n),
        }
    }

    /// Returns the smallest member that is at least `from`, or `None` if it overflows `u64`.
    pub fn find_next_member(&self, from: u64) -> Option<u64> {
        let from = from.max(1);
        let is_large_enough = |&term: &u128| term >= from.into();
        let member = match (self, self.as_figurate()) {
            (Self::Primes, _) => return (from..=u64::MAX).find(|&n| is_prime(n)),
            (Self::Sequence(sequence), _) => return sequence.find_next_member(from),
            (_, Some(formula)) => {
                let indices = u128::from((formula.estimate_index)(from))..;
                indices.map(formula.compute_term).find(is_large_enough)
            }
            _ => self.iter_terms(u128::MAX).find(is_large_enough),
        };
        member?.try_into().ok()
    }

    fn as_figurate(&self) -> Option<FigurateFormula> {
        let build = |compute_term, estimate_index| FigurateFormula { compute_term, estimate_index };
        Some(match self {
            Self::Squares => build(|k| k * k, u64::isqrt),
            Self::Cubes => build(|k| k * k * k, |n| n.cbrt()),
            Self::Triangular => build(|k| k * (k + 1) / 2, |n| (2 * u128::from(n)).isqrt() as u64),
            Self::Pentagonal => build(|k| (3 * k * k - k) / 2, |n| (n / 3 * 2).isqrt()),
            Self::Hexagonal => build(|k| 2 * k * k - k, |n| (n / 2).isqrt()),
            Self::Pronic => build(|k| k * (k + 1), u64::isqrt),
            Self::Tetrahedral => {
                build(|k| k * (k + 1) * (k + 2) / 6, |n| (6 * u128::from(n)).cbrt() as u64 - 1)
            }
            _ => return None,
        })
    }

    /// Iterates over the members of an exponentially growing set, modulo `modulus`.
    fn iter_terms(&self, modulus: u128) -> impl Iterator<Item = u128> {
        // Skip the slow 128-bit division when `n < modulus`, which is the common case.
        let reduce = move |n: u128| if n < modulus { n } else { n % modulus };
        let next_state = move |&(term, other): &(u128, u128)| match self {
            Self::Powers(base) => Some((reduce(term * u128::from(*base)), 0)),
            Self::Fibonacci | Self::Lucas => Some((other, reduce(term + other))),
            _ => Some((reduce(term * other), other + 1)),
        };
        // The Lucas sequence starts 2, 1, 3, 4, so its first two terms are out of order.
        let (initial_terms, (term, other)) = match self {
            Self::Lucas => (1..3, (3, 4)),
            _ => (0..0, (1, 2)),
        };
        let states = std::iter::successors(Some((reduce(term), reduce(other))), next_state);
        initial_terms.map(reduce).chain(states.map(|state| state.0))
    }

    /// Returns whether `other` is a subset of `self`. Returns `false` if they are equal.
    pub fn includes(&self, other: &Self) -> bool {
        let Self::Powers(base) = other else { return false };
        self != other
            && matches!(self, Self::Squares | Self::Cubes | Self::Powers(_))
            && self.contains(*base)
    }

    /// Returns the remainders modulo `modulus` of the members above `threshold`. May repeat values,
    /// and may have additional values for a `seq(…)`.
    pub fn list_remainders(&self, threshold: u64, modulus: u64) -> Vec<u64> {
        let wide_modulus = u128::from(modulus);
        match (self, self.as_figurate()) {
            (Self::Sequence(sequence), _) => sequence.list_remainders(threshold, modulus),
            (Self::Primes, _) => {
                let is_attained = |&n: &u64| n.gcd(&modulus) == 1 || n > threshold && is_prime(n);
                (1..=modulus).filter(is_attained).map(|n| n % modulus).collect()
            }
            // Each formula's denominator divides 6, so its remainders have period `6 * modulus`.
            (_, Some(formula)) => {
                let terms = (0..6 * wide_modulus).map(formula.compute_term);
                terms.map(|term| (term % wide_modulus) as u64).collect()
            }
            // The Pisano period is at most `6 * modulus`, after at most two initial terms. The other
            // sequences cycle sooner.
            _ => {
                let skipped_count =
                    self.iter_terms(u128::MAX).take_while(|&term| term <= threshold.into()).count();
                let remaining_terms = self.iter_terms(wide_modulus).skip(skipped_count);
                remaining_terms.take(6 * modulus as usize + 2).map(|term| term as u64).collect()
            }
        }
    }
}

/// Tests primality. Trial division by small primes decides most inputs before Miller–Rabin.
fn is_prime(n: u64) -> bool {
    match [2, 3, 5, 7, 11, 13].into_iter().find(|&prime| n.is_multiple_of(prime)) {
        Some(prime) => n == prime,
        None => primal_check::miller_rabin(n),
    }
}

impl fmt::Display for NamedSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Powers(base) => write!(f, "powers-of-{base}"),
            Self::Sequence(sequence) => write!(f, "seq({})", sequence.text),
            _ => {
                f.write_str(Self::KEYWORDS.iter().find(|name| name.0 == *self).ok_or(fmt::Error)?.1)
            }
        }
    }
}
