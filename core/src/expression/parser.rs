//! The tokenizer and the recursive-descent parser of expressions.

use super::{BinaryOperator, ExpressionErrorCause as Cause, ExpressionNode, KEYWORDS};
use crate::count::parse_count;
use crate::rule::truncate_for_display;

/// Maximum tokens in one expression. It also bounds the parser's recursion depth.
pub(super) const MAX_TOKENS: usize = 500;

/// Operator tokens. Each precedes its own prefixes, so that the first match is the longest.
const OPERATORS: [&str; 15] =
    ["**", "//", "<=", ">=", "==", "!=", "<", ">", "+", "-", "*", "%", "(", ")", ","];
/// Operators from other languages, each with the equivalent to suggest.
const OPERATOR_HINTS: [(&str, &str); 11] = [
    ("/", "//"),
    ("^", "**"),
    ("=", "=="),
    ("&", "and"),
    ("|", "or"),
    ("!", "not"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("×", "*"),
    ("−", "-"),
];

/// Returns whether `c` may occur in a variable name or a number.
pub fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn tokenize(mut text: &str) -> Result<Vec<&str>, Cause> {
    let mut tokens = Vec::new();
    loop {
        // Skip `$`, so that a parameter can be written `$a` as it is in a template.
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '$');
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        let length = match OPERATORS.iter().find(|symbol| text.starts_with(*symbol)) {
            Some(symbol) => symbol.len(),
            None => text.find(|c| !is_identifier_char(c)).unwrap_or(text.len()),
        };
        if length == 0 {
            return Err(match OPERATOR_HINTS.iter().find(|pair| text.starts_with(pair.0)) {
                Some(&(_, replacement)) => Cause::ForeignOperator { found: first, replacement },
                None => Cause::InvalidCharacter(first),
            });
        }
        if tokens.len() == MAX_TOKENS {
            return Err(Cause::TooManyTokens);
        }
        tokens.push(&text[..length]);
        text = &text[length..];
    }
}

/// Parses `tokens`. Returns the syntax tree and the bitmask of the entries of `names` that it uses.
pub(super) fn parse_tokens(
    tokens: &[&str],
    names: &[String],
) -> Result<(ExpressionNode, u64), Cause> {
    let mut parser = ExpressionParser { tokens, names, variable_mask: 0 };
    let root = parser.parse_or()?;
    match parser.tokens.first() {
        Some(extra) => Err(Cause::MissingOperator(truncate_for_display(extra))),
        None => Ok((root, parser.variable_mask)),
    }
}

/// A recursive-descent parser with one method per precedence level, from lowest to highest.
struct ExpressionParser<'a> {
    tokens: &'a [&'a str],
    names: &'a [String],
    variable_mask: u64,
}

type ParseResult = Result<ExpressionNode, Cause>;

impl ExpressionParser<'_> {
    /// Consumes the next token if it is one of `symbols`, and returns its operator.
    fn consume_operator<T: Copy>(&mut self, symbols: &[(&str, T)]) -> Option<T> {
        let (first, rest) = self.tokens.split_first()?;
        let (_, operator) = symbols.iter().find(|symbol| symbol.0.eq_ignore_ascii_case(first))?;
        self.tokens = rest;
        Some(*operator)
    }

    fn consume_if_equal(&mut self, expected: &str) -> bool {
        self.consume_operator(&[(expected, ())]).is_some()
    }

    fn require_token(&mut self, expected: &str, cause: Cause) -> Result<(), Cause> {
        self.consume_if_equal(expected).then_some(()).ok_or(cause)
    }

    fn parse_or(&mut self) -> ParseResult {
        let left = self.parse_and()?;
        Ok(if self.consume_if_equal("or") {
            ExpressionNode::Or(Box::new([left, self.parse_or()?]))
        } else {
            left
        })
    }

    fn parse_and(&mut self) -> ParseResult {
        let left = self.parse_not()?;
        Ok(if self.consume_if_equal("and") {
            ExpressionNode::And(Box::new([left, self.parse_and()?]))
        } else {
            left
        })
    }

    fn parse_not(&mut self) -> ParseResult {
        if self.consume_if_equal("not") {
            Ok(ExpressionNode::Not(Box::new(self.parse_not()?)))
        } else {
            self.parse_comparison_chain()
        }
    }

    fn parse_comparison_chain(&mut self) -> ParseResult {
        let comparisons: [(&str, super::ComparisonOperator); 6] = [
            ("<", i64::lt),
            ("<=", i64::le),
            (">", i64::gt),
            (">=", i64::ge),
            ("==", i64::eq),
            ("!=", i64::ne),
        ];
        let (first, mut rest) = (self.parse_sum()?, Vec::new());
        while let Some(comparison) = self.consume_operator(&comparisons) {
            rest.push((comparison, self.parse_sum()?));
        }
        Ok(if rest.is_empty() { first } else { ExpressionNode::Compare(Box::new(first), rest) })
    }

    fn parse_sum(&mut self) -> ParseResult {
        let mut sum = self.parse_product()?;
        while let Some(operator) = self.consume_operator(&BinaryOperator::ADDITIVE) {
            sum = operator.build_node(sum, self.parse_product()?);
        }
        Ok(sum)
    }

    fn parse_product(&mut self) -> ParseResult {
        let mut product = self.parse_signed_power()?;
        while let Some(operator) = self.consume_operator(&BinaryOperator::MULTIPLICATIVE) {
            product = operator.build_node(product, self.parse_signed_power()?);
        }
        Ok(product)
    }

    fn parse_signed_power(&mut self) -> ParseResult {
        if let Some(sign) = self.consume_operator(&BinaryOperator::ADDITIVE) {
            return Ok(sign.build_node(ExpressionNode::Number(0), self.parse_signed_power()?));
        }
        let base = self.parse_operand()?;
        if self.consume_if_equal("**") {
            return Ok(BinaryOperator::Power.build_node(base, self.parse_signed_power()?));
        }
        Ok(base)
    }

    fn parse_operand(&mut self) -> ParseResult {
        if self.consume_if_equal("(") {
            return self.parse_parenthesized();
        }
        if self.consume_if_equal("abs") {
            self.require_token("(", Cause::MissingArguments)?;
            // |a| is gcd(a, 0).
            let argument = self.parse_parenthesized()?;
            return Ok(BinaryOperator::Gcd.build_node(argument, ExpressionNode::Number(0)));
        }
        if let Some(function) = self.consume_operator(&BinaryOperator::FUNCTIONS) {
            self.require_token("(", Cause::MissingArguments)?;
            let mut value = self.parse_or()?;
            self.require_token(",", Cause::TooFewArguments)?;
            loop {
                value = function.build_node(value, self.parse_or()?);
                if !self.consume_if_equal(",") {
                    return self.require_token(")", Cause::UnclosedParenthesis).map(|()| value);
                }
            }
        }
        let token = *self.tokens.split_off_first().ok_or(Cause::UnexpectedEnd)?;
        self.parse_number_or_variable(token)
    }

    fn parse_number_or_variable(&mut self, token: &str) -> ParseResult {
        let find_index =
            |token| self.names.iter().position(|name| name.eq_ignore_ascii_case(token));
        if let Some(index) = find_index(token) {
            self.variable_mask |= 1 << index;
            return Ok(ExpressionNode::Variable(index));
        }
        let name = token.trim_start_matches(|c: char| c.is_ascii_digit());
        match &token[..token.len() - name.len()] {
            "" if OPERATORS.contains(&token) || KEYWORDS.contains(&token) => {
                Err(Cause::MissingOperand(token.into()))
            }
            "" => Err(Cause::UnknownVariable(truncate_for_display(name))),
            number if find_index(name).is_some() => Err(Cause::ImplicitProduct {
                number: truncate_for_display(number),
                name: truncate_for_display(name),
            }),
            _ => Ok(ExpressionNode::Number(parse_count(token)? as i64)),
        }
    }

    /// Parses an expression and the `)` that follows it.
    fn parse_parenthesized(&mut self) -> ParseResult {
        let inner = self.parse_or()?;
        self.require_token(")", Cause::UnclosedParenthesis).map(|()| inner)
    }
}
