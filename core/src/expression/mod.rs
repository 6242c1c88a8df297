//! Exact integer expressions, for `seq(…)` in rules, and for placeholders and conditions in configs.
//!
//! Precedence and semantics follow Python: `//` and `%` use floor division, comparisons chain, and
//! `and` and `or` short-circuit. Every operation is overflow-checked 64-bit arithmetic.

mod parser;
mod quasi_polynomial;
#[cfg(test)]
mod tests;

use num_integer::Integer;
pub use parser::is_identifier_char;
pub(crate) use quasi_polynomial::QuasiPolynomialBound;

use crate::count::CountError;
use crate::rule::truncate_for_display;

/// The words that cannot be variable names.
pub const KEYWORDS: [&str; 8] = ["and", "or", "not", "gcd", "lcm", "min", "max", "abs"];

/// An error in parsing or evaluating an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", match .cause {
    ExpressionErrorCause::Arithmetic(error) => format!("`{}` {error}", .text),
    cause => format!("in `{}`, {cause}", .text),
})]
pub struct ExpressionError {
    /// The expression's source text, truncated for display.
    pub text: String,
    /// The cause of the error.
    pub cause: ExpressionErrorCause,
}

/// The cause of an [`ExpressionError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExpressionErrorCause {
    /// The text uses an operator of another language.
    #[error("write `{replacement}` for `{found}`")]
    ForeignOperator {
        /// The operator's first character.
        found: char,
        /// The equivalent operator of this language.
        replacement: &'static str,
    },
    /// No token starts with this character.
    #[error(
        "`{}` is not a valid token; use integers, variables, + - * // % **, comparisons, {}",
        .0.escape_debug(),
        KEYWORDS.join(", ")
    )]
    InvalidCharacter(char),
    /// The expression exceeds the token limit.
    #[error("the expression has over {} tokens", parser::MAX_TOKENS)]
    TooManyTokens,
    /// This token directly follows a complete expression.
    #[error("expected an operator such as `*` or `and` before `{0}`")]
    MissingOperator(String),
    /// This operator occurs where an operand is expected.
    #[error("an operand is missing before `{0}`")]
    MissingOperand(String),
    /// The text ends where an operand is expected.
    #[error("an operand is missing at the end")]
    UnexpectedEnd,
    /// A `(` is not closed.
    #[error("a `(` has no closing `)`")]
    UnclosedParenthesis,
    /// A function name is not followed by `(`.
    #[error("a function call requires parentheses, as in `gcd(a, b)`")]
    MissingArguments,
    /// A function other than `abs` has only one argument.
    #[error("a function requires at least two arguments, as in `gcd(a, b)`")]
    TooFewArguments,
    /// A number is directly followed by a variable, as in `4a`.
    #[error("write `{number} * {name}`")]
    ImplicitProduct {
        /// The number's digits.
        number: String,
        /// The variable's name.
        name: String,
    },
    /// This name is not among the variables.
    #[error("`{0}` is not a variable")]
    UnknownVariable(String),
    /// A number is malformed or too large.
    #[error(transparent)]
    InvalidNumber(#[from] CountError),
    /// The evaluation failed.
    #[error(transparent)]
    Arithmetic(ArithmeticError),
}

/// An operation that has no 64-bit integer result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArithmeticError {
    /// The result does not fit in `i64`.
    #[error("overflows 64 bits")]
    Overflow,
    /// The right operand of `//` or `%` is 0.
    #[error("divides by zero")]
    DivisionByZero,
    /// The right operand of `**` is negative.
    #[error("has a negative exponent")]
    NegativeExponent,
}

/// A parsed integer expression.
///
/// ```
/// use nimsweep_core::expression::Expression;
///
/// let names = ["k".into(), "period".into()];
/// let condition = Expression::parse("k < 3 or period == k + 1", &names)?;
/// assert_eq!(condition.evaluate(&[5, 6])?, 1);
/// assert_eq!(condition.evaluate_condition(&[Some(2), None])?, Some(true));
/// assert_eq!(condition.evaluate_condition(&[Some(5), None])?, None);
/// # Ok::<(), nimsweep_core::expression::ExpressionError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    root: ExpressionNode,
    variable_mask: u64,
    token_count: u64,
}

impl Expression {
    /// Parses `text`. `names` lists the variable names, which are case-insensitive, in index order.
    ///
    /// # Panics
    ///
    /// Panics if `names` has more than 64 entries.
    pub fn parse(text: &str, names: &[String]) -> Result<Self, ExpressionError> {
        assert!(names.len() <= 64, "an expression has at most 64 variables, not {}", names.len());
        let to_error = |cause| ExpressionError { text: truncate_for_display(text), cause };
        let tokens = parser::tokenize(text).map_err(to_error)?;
        let (root, variable_mask) = parser::parse_tokens(&tokens, names).map_err(to_error)?;
        let token_count = tokens.len() as u64;
        Ok(Self { text: truncate_for_display(text), root, variable_mask, token_count })
    }

    /// Returns the source text, truncated for display.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns a bitmask in which bit i is set if the expression uses variable i.
    pub fn variable_mask(&self) -> u64 {
        self.variable_mask
    }

    /// Returns the number of tokens, which measures the cost of one evaluation.
    pub fn token_count(&self) -> u64 {
        self.token_count
    }

    /// Evaluates the expression. `variables` has one value for each name given to [`Self::parse`].
    pub fn evaluate(&self, variables: &[i64]) -> Result<i64, ExpressionError> {
        let value = self.root.evaluate(variables).map_err(|error| self.add_error_context(error))?;
        Ok(value.expect("an expression without null variables is not null"))
    }

    /// Returns whether the expression is non-zero, or `None` if that depends on a null variable.
    ///
    /// An operation on a null is null, except that `and`, `or` and chained comparisons follow
    /// Kleene's three-valued logic: `null or 1` is true, and `null and 0` is false.
    pub fn evaluate_condition(
        &self,
        variables: &[Option<i64>],
    ) -> Result<Option<bool>, ExpressionError> {
        self.root.evaluate_condition(variables).map_err(|error| self.add_error_context(error))
    }

    fn add_error_context(&self, error: ArithmeticError) -> ExpressionError {
        ExpressionError { text: self.text.clone(), cause: ExpressionErrorCause::Arithmetic(error) }
    }
}

/// Returns the valid expression `text` in lower case, with spaces only between words.
pub(crate) fn normalize_text(text: &str) -> String {
    let mut normalized = String::new();
    for token in parser::tokenize(text).expect("`text` must be a valid expression") {
        if normalized.ends_with(is_identifier_char) && token.starts_with(is_identifier_char) {
            normalized.push(' ');
        }
        normalized += &token.to_ascii_lowercase();
    }
    normalized
}

type ComparisonOperator = fn(&i64, &i64) -> bool;

#[derive(Clone, Debug)]
enum ExpressionNode {
    Number(i64),
    Variable(usize),
    Not(Box<ExpressionNode>),
    And(Box<[ExpressionNode; 2]>),
    Or(Box<[ExpressionNode; 2]>),
    Apply(BinaryOperator, Box<[ExpressionNode; 2]>),
    Compare(Box<ExpressionNode>, Vec<(ComparisonOperator, ExpressionNode)>),
}

impl ExpressionNode {
    /// Returns the node's value, or `None` if it depends on a null variable.
    fn evaluate<V>(&self, variables: &[V]) -> Result<Option<i64>, ArithmeticError>
    where
        V: Copy + Into<Option<i64>>,
    {
        Ok(match self {
            Self::Number(number) => Some(*number),
            Self::Variable(index) => variables[*index].into(),
            Self::Not(inner) => inner.evaluate_condition(variables)?.map(|holds| (!holds).into()),
            Self::And(operands) => match operands[0].evaluate_condition(variables)? {
                Some(false) => Some(0),
                Some(true) => operands[1].evaluate(variables)?,
                None => operands[1].evaluate(variables)?.filter(|&right| right == 0),
            },
            Self::Or(operands) => match operands[0].evaluate(variables)? {
                Some(0) => operands[1].evaluate(variables)?,
                left => left,
            },
            Self::Apply(operator, operands) => {
                match (operands[0].evaluate(variables)?, operands[1].evaluate(variables)?) {
                    (Some(left), Some(right)) => Some(operator.apply(left, right)?),
                    _ => None,
                }
            }
            Self::Compare(first, rest) => {
                let (mut left, mut result) = (first.evaluate(variables)?, Some(1));
                for (compare, next) in rest {
                    let right = next.evaluate(variables)?;
                    match left.zip(right) {
                        Some((left, right)) if !compare(&left, &right) => return Ok(Some(0)),
                        Some(_) => {}
                        None => result = None,
                    }
                    left = right;
                }
                result
            }
        })
    }

    /// Returns whether the node is non-zero. This can be known when the value is not: `null or 5` is
    /// either the null or 5.
    fn evaluate_condition<V>(&self, variables: &[V]) -> Result<Option<bool>, ArithmeticError>
    where
        V: Copy + Into<Option<i64>>,
    {
        let (operands, absorbing) = match self {
            Self::And(operands) => (operands, Some(false)),
            Self::Or(operands) => (operands, Some(true)),
            _ => return Ok(self.evaluate(variables)?.map(|value| value != 0)),
        };
        let left = operands[0].evaluate_condition(variables)?;
        if left == absorbing {
            return Ok(left);
        }
        let right = operands[1].evaluate_condition(variables)?;
        Ok(if right == absorbing { right } else { left.and(right) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    Gcd,
    Lcm,
    Min,
    Max,
}

impl BinaryOperator {
    const ADDITIVE: [(&str, Self); 2] = [("+", Self::Add), ("-", Self::Subtract)];
    const MULTIPLICATIVE: [(&str, Self); 3] =
        [("*", Self::Multiply), ("//", Self::Divide), ("%", Self::Modulo)];
    const FUNCTIONS: [(&str, Self); 4] =
        [("gcd", Self::Gcd), ("lcm", Self::Lcm), ("min", Self::Min), ("max", Self::Max)];

    fn build_node(self, left: ExpressionNode, right: ExpressionNode) -> ExpressionNode {
        ExpressionNode::Apply(self, Box::new([left, right]))
    }

    fn apply(self, a: i64, b: i64) -> Result<i64, ArithmeticError> {
        let result = match (self, b) {
            (Self::Add, _) => a.checked_add(b),
            (Self::Subtract, _) => a.checked_sub(b),
            (Self::Multiply, _) => a.checked_mul(b),
            (Self::Divide | Self::Modulo, 0) => return Err(ArithmeticError::DivisionByZero),
            (Self::Divide, -1) => a.checked_neg(),
            (Self::Divide, _) => Some(Integer::div_floor(&a, &b)),
            (Self::Modulo, -1) => Some(0),
            (Self::Modulo, _) => Some(a.mod_floor(&b)),
            (Self::Power, ..0) => return Err(ArithmeticError::NegativeExponent),
            // Past 64, only the exponent's parity matters to the bases that do not overflow.
            (Self::Power, _) => a.checked_pow(b.min(64 + b % 2) as u32),
            (Self::Gcd, _) => a.unsigned_abs().gcd(&b.unsigned_abs()).try_into().ok(),
            (Self::Lcm, _) => i128::from(a).lcm(&b.into()).try_into().ok(),
            (Self::Min, _) => Some(a.min(b)),
            (Self::Max, _) => Some(a.max(b)),
        };
        result.ok_or(ArithmeticError::Overflow)
    }
}
