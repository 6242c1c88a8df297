//! Simple predicates on a family's parameters, which are identified by index.

use std::cmp::Ordering;

use num_integer::Integer;

use super::formula::format_sum;

/// Maximum coefficient of a parameter in a sum.
const MAX_COEFFICIENT: i64 = 3;
/// The coefficients `(x, y)` for which an inequality compares x·a with y·b.
const INEQUALITY_COEFFICIENTS: [(i64, i64); 9] =
    [(1, 1), (1, 2), (2, 1), (1, 3), (3, 1), (1, 4), (4, 1), (2, 3), (3, 2)];

/// The two sides of a linear equation or inequality, without its constant term. Each term is a
/// `(coefficient, parameter index)` pair.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearForm {
    left: (i64, usize),
    right: Vec<(i64, usize)>,
}

impl LinearForm {
    /// Returns the forms that are tried as inequalities, simplest first.
    pub fn list_candidates(param_count: usize) -> Vec<Self> {
        let multiples = INEQUALITY_COEFFICIENTS.into_iter().flat_map(|(x, y)| {
            let pairs = iter_index_pairs(param_count).filter(|(a, b)| a < b);
            // Put the smaller coefficient on the left: `b > 2a` rather than `2a < b`.
            pairs.map(move |(a, b)| match x <= y {
                true => Self { left: (x, a), right: vec![(y, b)] },
                false => Self { left: (y, b), right: vec![(x, a)] },
            })
        });
        multiples.chain(Self::iter_sums(param_count)).collect()
    }

    /// Iterates over the forms that compare one parameter with the sum of two others.
    fn iter_sums(param_count: usize) -> impl Iterator<Item = Self> {
        iter_index_triples(param_count)
            .map(|(param, a, b)| Self { left: (1, param), right: vec![(1, a), (1, b)] })
    }

    /// Returns the left side minus the right side.
    fn evaluate(&self, params: &[i64]) -> i128 {
        let evaluate_term = |&(coefficient, index): &(i64, usize)| {
            i128::from(coefficient) * i128::from(params[index])
        };
        evaluate_term(&self.left) - self.right.iter().map(evaluate_term).sum::<i128>()
    }

    fn into_equation(self, constant: i64) -> ParamCondition {
        ParamCondition::Linear { form: self, ordering: Ordering::Equal, constant }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ParamCondition {
    Always,
    Residue {
        param: usize,
        modulus: i64,
        residue: i64,
    },
    PowerOfTwo(usize),
    /// The parameter at the first index is a multiple of the parameter at the second index.
    Multiple(usize, usize),
    OddMultiple(usize, usize),
    Coprime(usize, usize),
    /// The left side of `form` has `ordering` relative to its right side plus `constant`.
    Linear {
        form: LinearForm,
        ordering: Ordering,
        constant: i64,
    },
    And(Box<[Self; 2]>),
    Not(Box<Self>),
}

impl ParamCondition {
    pub fn is_satisfied_by(&self, params: &[i64]) -> bool {
        let get_param = |index: usize| i128::from(params[index]);
        match *self {
            Self::Always => true,
            Self::Residue { param, modulus, residue } => {
                params[param].rem_euclid(modulus) == residue
            }
            Self::PowerOfTwo(param) => params[param] > 0 && params[param].count_ones() == 1,
            Self::Multiple(b, a) => params[b].checked_rem(params[a]) == Some(0),
            Self::OddMultiple(b, a) => {
                (get_param(b) - get_param(a)).checked_rem(2 * get_param(a)) == Some(0)
            }
            Self::Coprime(a, b) => params[a].unsigned_abs().gcd(&params[b].unsigned_abs()) == 1,
            Self::Linear { ref form, ordering, constant } => {
                form.evaluate(params).cmp(&constant.into()) == ordering
            }
            Self::And(ref conditions) => {
                conditions.iter().all(|condition| condition.is_satisfied_by(params))
            }
            Self::Not(ref condition) => !condition.is_satisfied_by(params),
        }
    }

    /// Formats the condition as a phrase that can follow "for", such as `even k` or `c = a + b`.
    pub fn format_with_names(&self, names: &[String]) -> String {
        let format_doubled = |index: usize| format_sum([(2, names[index].clone())]);
        match *self {
            Self::Always => String::new(),
            Self::Residue { param, modulus: 2, residue } => {
                format!("{} {}", if residue == 0 { "even" } else { "odd" }, names[param])
            }
            Self::Residue { param, modulus, residue } => {
                format!("{} ≡ {residue} (mod {modulus})", names[param])
            }
            Self::PowerOfTwo(param) => format!("{} a power of 2", names[param]),
            Self::Multiple(b, a) => format!("{} ≡ 0 (mod {})", names[b], names[a]),
            Self::OddMultiple(b, a) => {
                format!("{} ≡ {} (mod {})", names[b], names[a], format_doubled(a))
            }
            Self::Coprime(a, b) => format!("gcd({}, {}) = 1", names[a], names[b]),
            Self::Linear { ref form, ordering, constant } => {
                let (operator, constant) = match ordering {
                    Ordering::Equal => ("=", constant),
                    Ordering::Greater if constant < 0 => ("≥", constant + 1),
                    Ordering::Greater => (">", constant),
                    Ordering::Less if constant > 0 => ("≤", constant - 1),
                    Ordering::Less => ("<", constant),
                };
                let name_term = |&(coefficient, index): &(i64, usize)| {
                    (coefficient.into(), names[index].clone())
                };
                let right =
                    form.right.iter().map(name_term).chain([(constant.into(), String::new())]);
                format!("{} {operator} {}", format_sum([name_term(&form.left)]), format_sum(right))
            }
            Self::And(ref conditions) => conditions
                .each_ref()
                .map(|condition| condition.format_with_names(names))
                .join(" with "),
            Self::Not(ref condition) => {
                condition.format_with_names(names).replace('=', "≠").replace('≡', "≢")
            }
        }
    }

    /// Returns one condition for each residue class of `param` modulo `modulus`.
    pub fn list_residue_classes(param: usize, modulus: i64) -> impl Iterator<Item = Self> {
        (0..modulus).map(move |residue| Self::Residue { param, modulus, residue })
    }

    /// Returns the most common relations among `param_count` parameters, simplest first.
    pub fn list_common_relations(param_count: usize) -> Vec<Self> {
        let sums = LinearForm::iter_sums(param_count).map(|form| form.into_equation(0));
        let multiples = iter_index_pairs(param_count)
            .flat_map(|(b, a)| [Self::Multiple(b, a), Self::OddMultiple(b, a)]);
        let coprime =
            iter_index_pairs(param_count).filter(|(b, a)| a < b).map(|(b, a)| Self::Coprime(a, b));
        sums.chain(multiples).chain(coprime).collect()
    }

    /// Returns the common relations, then each parameter as a small linear combination of up to three
    /// others, then the residue classes for small moduli.
    pub fn list_all_relations(param_count: usize) -> Vec<Self> {
        let mut sums: Vec<(usize, Vec<(i64, usize)>)> = Vec::new();
        for coefficient in 1..=MAX_COEFFICIENT {
            sums.extend(
                iter_index_pairs(param_count).map(|(param, a)| (param, vec![(coefficient, a)])),
            );
        }
        for (param, a, b) in iter_index_triples(param_count) {
            let multiples = || (1..=MAX_COEFFICIENT).chain([-1]);
            for (x, y) in multiples().flat_map(|x| multiples().map(move |y| (x, y))) {
                sums.push((param, vec![(x, a), (y, b)]));
            }
            for c in (0..param_count).filter(|c| ![param, a, b].contains(c)) {
                sums.extend([1, -1].map(|sign| (param, vec![(1, a), (1, b), (sign, c)])));
            }
        }
        let mut relations = Self::list_common_relations(param_count);
        for constant in [0, 1, -1, 2, -2] {
            let sums = sums.iter().cloned();
            relations.extend(sums.map(|(param, terms)| {
                LinearForm { left: (1, param), right: terms }.into_equation(constant)
            }));
        }
        for modulus in 2..=4 {
            relations.extend(
                (0..param_count).flat_map(|param| Self::list_residue_classes(param, modulus)),
            );
        }
        relations
    }
}

/// Iterates over ordered pairs of distinct parameter indices, with the first index descending.
fn iter_index_pairs(param_count: usize) -> impl Iterator<Item = (usize, usize)> {
    let all = (0..param_count)
        .rev()
        .flat_map(move |param| (0..param_count).map(move |other| (param, other)));
    all.filter(|(param, other)| param != other)
}

/// Iterates over each parameter index combined with each unordered pair of other indices.
fn iter_index_triples(param_count: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    let all = iter_index_pairs(param_count)
        .flat_map(move |(param, a)| (a + 1..param_count).map(move |b| (param, a, b)));
    all.filter(|(param, _, b)| param != b)
}
