//! Fits small formulas in a family's parameters by solving linear systems in exact arithmetic.

use num_integer::Integer;

/// Formulas with more terms or a larger denominator are rejected as too complex.
const MAX_TERMS: usize = 4;
const MAX_DENOMINATOR: i128 = 12;

/// Maximum divisor of a floor division term.
const MAX_FLOOR_DIVISOR: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FormulaTerm {
    One,
    Param(usize),
    Product(usize, usize),
    Gcd(usize, usize),
    /// This variant and the next two apply only to families with a single parameter.
    FloorDivision {
        offset: i64,
        divisor: i64,
    },
    Exponential,
    NextPowerOfTwo,
}

impl FormulaTerm {
    fn evaluate(self, params: &[i64]) -> Option<i128> {
        let get_param = |index: usize| i128::from(params[index]);
        Some(match self {
            Self::One => 1,
            Self::Param(a) => get_param(a),
            Self::Product(a, b) => get_param(a) * get_param(b),
            Self::Gcd(a, b) => params[a].unsigned_abs().gcd(&params[b].unsigned_abs()).into(),
            Self::FloorDivision { offset, divisor } => {
                params[0].checked_add(offset)?.div_euclid(divisor).into()
            }
            Self::Exponential => 2i128.checked_pow(params[0].try_into().ok()?)?,
            Self::NextPowerOfTwo => {
                u64::try_from(params[0]).ok().filter(|&k| k > 0)?.next_power_of_two().into()
            }
        })
    }

    fn format_with_names(self, names: &[String]) -> String {
        let k = &names[0];
        match self {
            Self::One => String::new(),
            Self::Param(a) => names[a].clone(),
            Self::Product(a, b) if a == b => format!("{}²", names[a]),
            Self::Product(a, b) => format!("{}·{}", names[a], names[b]),
            Self::Gcd(a, b) => format!("gcd({}, {})", names[a], names[b]),
            Self::FloorDivision { offset: 0, divisor } => format!("⌊{k}/{divisor}⌋"),
            Self::FloorDivision { offset, divisor } => format!("⌊({k} + {offset})/{divisor}⌋"),
            Self::Exponential => format!("2^{k}"),
            Self::NextPowerOfTwo => format!("2^⌈log₂ {k}⌉"),
        }
    }
}

/// The basis terms of a formula, and the penalty, in bits of evidence, for trying this basis.
pub struct FormulaBasis {
    pub terms: Vec<FormulaTerm>,
    pub cost: f64,
}

impl FormulaBasis {
    /// Returns the candidate bases for `param_count` parameters, simplest first.
    pub fn list_candidates(param_count: usize, include_floor_terms: bool) -> Vec<Self> {
        let make_basis = |cost, terms: &[&[FormulaTerm]]| Self { terms: terms.concat(), cost };
        let one = &[FormulaTerm::One][..];
        let linear: Vec<_> = (0..param_count).map(FormulaTerm::Param).collect();
        let pairs = || (0..param_count).flat_map(|a| (a..param_count).map(move |b| (a, b)));
        let mut bases = vec![
            make_basis(0.0, &[one]),
            make_basis(0.0, &[&linear]),
            make_basis(0.0, &[one, &linear]),
        ];
        if param_count <= 3 {
            let products: Vec<_> = pairs().map(|(a, b)| FormulaTerm::Product(a, b)).collect();
            bases.push(make_basis(3.0, &[one, &linear, &products]));
        }
        if param_count == 1 {
            bases.extend(
                [FormulaTerm::Exponential, FormulaTerm::NextPowerOfTwo]
                    .map(|term| make_basis(3.0, &[one, &[term]])),
            );
        } else if param_count <= 3 {
            let gcds: Vec<_> =
                pairs().filter(|(a, b)| a < b).map(|(a, b)| FormulaTerm::Gcd(a, b)).collect();
            bases.push(make_basis(3.0, &[one, &linear, &gcds]));
        }
        // Divisor 2 is skipped: it is equivalent to one linear formula per parity.
        for divisor in (3..=MAX_FLOOR_DIVISOR).filter(|_| param_count == 1 && include_floor_terms) {
            let floor_terms =
                (0..divisor).map(|offset| FormulaTerm::FloorDivision { offset, divisor });
            bases.extend(floor_terms.map(|term| make_basis(5.0, &[one, &[term]])));
        }
        bases
    }

    /// Fits a formula to the first linearly independent `points`, given as `(index, params, value)`.
    /// Returns the formula and the indices of the points that were used.
    pub fn fit_formula<'a>(
        &self,
        points: impl Iterator<Item = (usize, &'a [i64], u64)>,
    ) -> Option<(Formula, Vec<usize>)> {
        let width = self.terms.len();
        // Integer Gauss-Jordan elimination. Each equation is stored with its pivot column.
        let mut equations: Vec<(usize, Vec<i128>)> = Vec::new();
        let mut fitted_indices = Vec::new();
        // Cap the point count: within a class the terms may be linearly dependent, so that the
        // system never reaches full rank.
        for (point_index, params, value) in points.take(4 * width + MAX_FLOOR_DIVISOR as usize) {
            let terms = self.terms.iter().map(|term| term.evaluate(params));
            let mut new_equation = terms.chain([Some(value.into())]).collect::<Option<Vec<_>>>()?;
            for (column, pivot_equation) in &equations {
                eliminate_column(&mut new_equation, pivot_equation, *column)?;
            }
            let Some(column) = new_equation[..width].iter().position(|&entry| entry != 0) else {
                continue;
            };
            for (_, pivot_equation) in &mut equations {
                eliminate_column(pivot_equation, &new_equation, column)?;
            }
            equations.push((column, new_equation));
            fitted_indices.push(point_index);
            if equations.len() == width {
                break;
            }
        }
        equations.retain(|(_, equation)| equation[width] != 0);
        equations.sort_by_key(|&(column, _)| {
            (self.terms[column] == FormulaTerm::One, !is_leading_term(self.terms[column]), column)
        });
        let mut fractions = Vec::new();
        for (column, equation) in equations {
            let common_factor = equation[width].gcd(&equation[column]) * equation[column].signum();
            fractions.push((
                equation[width] / common_factor,
                equation[column] / common_factor,
                self.terms[column],
            ));
        }
        let is_small = |denominator: i128| (denominator <= MAX_DENOMINATOR).then_some(denominator);
        let denominator = fractions
            .iter()
            .try_fold(1, |lcm: i128, part| is_small(lcm.lcm(&is_small(part.1)?)))?;
        let terms = fractions.iter().map(|&(numerator, term_denominator, term)| {
            Some((numerator.checked_mul(denominator / term_denominator)?, term))
        });
        let terms = terms.collect::<Option<Vec<_>>>()?;
        (terms.len() <= MAX_TERMS && !fitted_indices.is_empty())
            .then_some((Formula { terms, denominator }, fitted_indices))
    }
}

/// Returns whether `term` is printed before the linear terms.
fn is_leading_term(term: FormulaTerm) -> bool {
    matches!(term, FormulaTerm::Product(..))
}

/// Zeroes `column` of `equation` by subtracting a multiple of `pivot`. Returns `None` on overflow.
fn eliminate_column(equation: &mut [i128], pivot: &[i128], column: usize) -> Option<()> {
    let (equation_factor, pivot_factor) = (equation[column], pivot[column]);
    if equation_factor == 0 {
        return Some(());
    }
    for (entry, &pivot_entry) in equation.iter_mut().zip(pivot) {
        *entry = entry
            .checked_mul(pivot_factor)?
            .checked_sub(pivot_entry.checked_mul(equation_factor)?)?;
    }
    let common_factor =
        equation.iter().fold(0, |gcd: i128, entry| if gcd == 1 { 1 } else { gcd.gcd(entry) });
    if common_factor > 1 {
        equation.iter_mut().for_each(|entry| *entry /= common_factor);
    }
    Some(())
}

#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    terms: Vec<(i128, FormulaTerm)>,
    denominator: i128,
}

impl Formula {
    /// Evaluates the formula at `params`. Returns `None` unless the result is a natural number.
    pub fn evaluate(&self, params: &[i64]) -> Option<u64> {
        let add = |sum: i128, &(coefficient, term): &(i128, FormulaTerm)| {
            sum.checked_add(coefficient.checked_mul(term.evaluate(params)?)?)
        };
        let sum = u64::try_from(self.terms.iter().try_fold(0, add)?).ok()?;
        let denominator = self.denominator as u64;
        sum.is_multiple_of(denominator).then(|| sum / denominator)
    }

    /// Formats the formula, for example as `2k − 1`, `71k/2` or `(a·b + 1)/2`.
    pub fn format_with_names(&self, names: &[String]) -> String {
        let sum = format_sum(
            self.terms
                .iter()
                .map(|&(coefficient, term)| (coefficient, term.format_with_names(names))),
        );
        match (self.denominator, self.terms.len()) {
            (1, _) => sum,
            (denominator, 1) => format!("{sum}/{denominator}"),
            (denominator, _) => format!("({sum})/{denominator}"),
        }
    }
}

/// Formats a sum of `(coefficient, term)` pairs, where an empty term is the constant 1.
/// The first positive term, if any, is moved to the front.
pub fn format_sum(terms: impl IntoIterator<Item = (i128, String)>) -> String {
    let mut terms: Vec<_> = terms.into_iter().filter(|term| term.0 != 0).collect();
    if let Some(first) = terms.iter().position(|term| term.0 > 0) {
        terms[..=first].rotate_right(1);
    }
    let mut text = String::new();
    for (coefficient, term) in &terms {
        text += match (text.is_empty(), *coefficient < 0) {
            (true, false) => "",
            (true, true) => "−",
            (false, false) => " + ",
            (false, true) => " − ",
        };
        let is_word = term.chars().take_while(char::is_ascii_alphanumeric).count() > 1;
        let needs_dot = is_word || term.starts_with(|c: char| c.is_ascii_digit());
        text += &match coefficient.unsigned_abs() {
            1 if !term.is_empty() => term.clone(),
            coefficient if needs_dot => format!("{coefficient}·{term}"),
            coefficient => format!("{coefficient}{term}"),
        };
    }
    if text.is_empty() { "0".into() } else { text }
}
