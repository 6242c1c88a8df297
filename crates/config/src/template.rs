//! Rule templates. The placeholders are `x` for a digit of the code, `$a` or `$(a + 1)` for a
//! number, `$set` for a set, and `$repeat(7, a)` for repeated digits.

use std::slice;

use super::params::{self, ParamExpressionError, ParamValues};
use nimsweep_core::expression::{self, Expression, ExpressionError};
use nimsweep_core::rule::{locate_code_digits, truncate_for_display};

/// An error in the placeholders of a template.
#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error(transparent)]
    Syntax(#[from] ParamExpressionError),
    #[error(transparent)]
    Evaluation(#[from] ExpressionError),
    #[error(
        "`{text}` is {value}, but sizes start at 1 and counts at 0; exclude such members with `where`"
    )]
    NegativeValue { text: String, value: i64 },
    #[error("`$k` has no values; add `k = \"1..10\"` to this family")]
    MissingK,
    #[error("`${name}` is not a placeholder; {hint}")]
    UnknownPlaceholder { name: String, hint: String },
    #[error("write `$repeat(DIGITS, N)`, as in `0.$repeat(7, k)`")]
    MalformedRepeat,
    #[error("`$repeat` cannot be nested; multiply the counts instead")]
    NestedRepeat,
    #[error("`{0}` has no closing `)`")]
    UnclosedParenthesis(String),
}

#[derive(Clone, Debug)]
enum TemplateToken {
    Text(String),
    Digit,
    /// A number, given by an index into `RuleTemplate::expressions`.
    Number(usize),
    Set,
    Repeat(Vec<TemplateToken>, usize),
}

impl TemplateToken {
    /// Returns the token's text in a sample member, in which every placeholder is 1.
    fn format_sample(&self) -> String {
        let mut text = String::new();
        write_tokens(slice::from_ref(self), &mut std::iter::repeat('1'), &|_| 1, &[1], &mut text);
        text
    }
}

#[derive(Debug, Default)]
pub struct RuleTemplate {
    tokens: Vec<TemplateToken>,
    expressions: Vec<Expression>,
    /// Number of `x` placeholders.
    pub digit_count: usize,
    pub has_set: bool,
    /// If a digit is adjacent to a placeholder within one number, as in `take=4$k`, the product
    /// expression to suggest instead.
    pub product_suggestion: Option<String>,
}

/// One value for each placeholder of a template.
pub struct Bindings<'a> {
    pub digits: String,
    pub values: ParamValues,
    pub set: Option<&'a [u32]>,
}

impl RuleTemplate {
    /// Parses `text`. `names` lists the parameter names, in index order.
    pub fn parse(text: &str, names: &[String]) -> Result<Self, TemplateError> {
        let mut template = Self::default();
        let tokens = template.tokenize(text, names)?;
        // The rule parser decides which characters are digits of the code, on a sample member.
        let sample = String::from_iter(tokens.iter().map(TemplateToken::format_sample));
        template.tokens = template.resolve_digits(&tokens, 0, &locate_code_digits(&sample));
        Ok(template)
    }

    /// Splits `text` into `$` placeholders and the text between them.
    fn tokenize(
        &mut self,
        mut text: &str,
        names: &[String],
    ) -> Result<Vec<TemplateToken>, TemplateError> {
        let mut tokens = Vec::new();
        while let Some((literal, rest)) = text.split_once('$') {
            tokens.extend((!literal.is_empty()).then(|| TemplateToken::Text(literal.into())));
            text = rest;
            tokens.push(self.parse_placeholder(&mut text, names)?);
        }
        tokens.push(TemplateToken::Text(text.into()));
        Ok(tokens)
    }

    /// Returns `tokens` with each `x` that is a digit of the code as a placeholder, and sets
    /// `product_suggestion`. `offset` and `digit_offsets` are byte offsets in the sample member.
    fn resolve_digits(
        &mut self,
        tokens: &[TemplateToken],
        mut offset: usize,
        digit_offsets: &[usize],
    ) -> Vec<TemplateToken> {
        let is_code_digit = |offset: usize| digit_offsets.binary_search(&offset).is_ok();
        let mut resolved = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            // In a code, each digit stands alone. Elsewhere, adjacent digits form one number.
            let is_number = !matches!(token, TemplateToken::Text(_)) && !is_code_digit(offset);
            if is_number && self.product_suggestion.is_none() {
                self.product_suggestion =
                    self.suggest_product(tokens[..index].last(), token, tokens.get(index + 1));
            }
            match token {
                TemplateToken::Text(text) => {
                    let mut start = 0;
                    let letters = text.match_indices(['x', 'X']).map(|found| found.0);
                    for end in letters.filter(|end| is_code_digit(offset + end)) {
                        let literal = TemplateToken::Text(text[start..end].into());
                        resolved.extend([literal, TemplateToken::Digit]);
                        self.digit_count += 1;
                        start = end + 1;
                    }
                    resolved.push(TemplateToken::Text(text[start..].into()));
                }
                TemplateToken::Repeat(body, count) => {
                    let body = self.resolve_digits(body, offset, digit_offsets);
                    resolved.push(TemplateToken::Repeat(body, *count));
                }
                _ => resolved.push(token.clone()),
            }
            offset += token.format_sample().len();
        }
        resolved
    }

    /// Returns the product of `token` and its adjacent digits as an expression, if there are any.
    fn suggest_product(
        &self,
        before: Option<&TemplateToken>,
        token: &TemplateToken,
        after: Option<&TemplateToken>,
    ) -> Option<String> {
        let is_digit = |c: char| c.is_ascii_digit() || c == '_';
        let factor = |token: &TemplateToken| match token {
            TemplateToken::Number(index) => self.expressions[*index].text(),
            _ => "k",
        };
        let before = match before {
            Some(TemplateToken::Text(text)) => &text[text.trim_end_matches(is_digit).len()..],
            Some(placeholder) => factor(placeholder),
            None => "",
        };
        let after = match after {
            Some(TemplateToken::Text(text)) => text.split(|c| !is_digit(c)).next()?,
            _ => "",
        };
        let adjacent_digits = [before, after].into_iter().find(|digits| !digits.is_empty())?;
        Some(format!("$({} * {})", truncate_for_display(adjacent_digits), factor(token)))
    }

    /// Consumes the placeholder that follows a `$` from `text`.
    fn parse_placeholder(
        &mut self,
        text: &mut &str,
        names: &[String],
    ) -> Result<TemplateToken, TemplateError> {
        if text.starts_with('(') {
            return self
                .add_expression(consume_parenthesized(text)?, names)
                .map(TemplateToken::Number);
        }
        let is_param = |word: &str| names.iter().any(|name| name.eq_ignore_ascii_case(word));
        let split_at_first = |is_terminator: fn(char) -> bool| {
            text.split_at(text.find(is_terminator).unwrap_or(text.len()))
        };
        let (name, rest) = match text.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some(braced) => braced,
            // In `0.$k7`, the 7 is a digit of the code unless a parameter is named `k7`.
            None => Some(split_at_first(|c| !expression::is_identifier_char(c)))
                .filter(|longest| is_param(longest.0))
                .unwrap_or(split_at_first(|c| !c.is_alphabetic())),
        };
        *text = rest;
        match name.to_ascii_lowercase().as_str() {
            _ if is_param(name) => self.add_expression(name, names).map(TemplateToken::Number),
            "set" => {
                self.has_set = true;
                Ok(TemplateToken::Set)
            }
            "repeat" => self.parse_repeat(text, names),
            "k" => Err(TemplateError::MissingK),
            _ => Err(make_unknown_placeholder_error(name, names)),
        }
    }

    fn parse_repeat(
        &mut self,
        text: &mut &str,
        names: &[String],
    ) -> Result<TemplateToken, TemplateError> {
        let inside = if text.starts_with('(') { consume_parenthesized(text)? } else { "" };
        let comma = find_top_level_char(inside, ',').ok_or(TemplateError::MalformedRepeat)?;
        let digits = inside[..comma].trim().trim_matches(['\'', '"']);
        if digits.is_empty() {
            return Err(TemplateError::MalformedRepeat);
        }
        if digits.to_ascii_lowercase().contains("repeat") {
            return Err(TemplateError::NestedRepeat);
        }
        let digits = self.tokenize(digits, names)?;
        Ok(TemplateToken::Repeat(digits, self.add_expression(inside[comma + 1..].trim(), names)?))
    }

    fn add_expression(&mut self, text: &str, names: &[String]) -> Result<usize, TemplateError> {
        self.expressions.push(params::parse_expression(text, names)?);
        Ok(self.expressions.len() - 1)
    }

    /// Returns a bitmask in which bit i is set if the template uses parameter i.
    pub fn compute_param_mask(&self) -> u64 {
        self.expressions.iter().fold(0, |mask, expression| mask | expression.variable_mask())
    }

    /// Returns whether the template yields the same rule for every member.
    pub fn is_constant(&self) -> bool {
        self.digit_count == 0 && !self.has_set && self.compute_param_mask() == 0
    }

    /// Returns the total token count of the expressions, which measures their evaluation cost.
    pub fn count_expression_tokens(&self) -> u64 {
        self.expressions.iter().map(|expression| expression.token_count()).sum()
    }

    /// Checks that each expression is non-negative for `values`, and updates its running maximum in
    /// `max_values`.
    pub fn validate_values(
        &self,
        values: &ParamValues,
        max_values: &mut Vec<u64>,
    ) -> Result<(), TemplateError> {
        max_values.resize(self.expressions.len(), 0);
        for (expression, max_value) in self.expressions.iter().zip(max_values) {
            let value = expression.evaluate(values)?;
            let number = u64::try_from(value).map_err(|_| TemplateError::NegativeValue {
                text: expression.text().into(),
                value,
            })?;
            *max_value = number.max(*max_value);
        }
        Ok(())
    }

    /// Returns the rule text for `bindings`, whose values must have passed [`Self::validate_values`].
    pub fn substitute_bindings(&self, bindings: &Bindings) -> String {
        let number = |index: usize| {
            self.expressions[index]
                .evaluate(&bindings.values)
                .expect("the bindings must have passed validate_values") as u64
        };
        let mut label = String::with_capacity(64);
        let set = bindings.set.unwrap_or_default();
        write_tokens(&self.tokens, &mut bindings.digits.chars(), &number, set, &mut label);
        label
    }

    /// Returns a worst-case rule text for cost estimation, and the number of characters it omits. The
    /// text has each expression at its entry in `max_values`, `$set` as `max_element`, and each
    /// `$repeat` body once.
    pub fn build_worst_case_text(
        &self,
        max_values: &[u64],
        (max_set_len, max_element): (u64, u64),
    ) -> (String, u64) {
        let (mut text, mut omitted_chars) = (String::new(), 0u64);
        for token in &self.tokens {
            let (tokens, repeat_count) = match token {
                TemplateToken::Repeat(tokens, count) => (&tokens[..], max_values[*count]),
                _ => (slice::from_ref(token), 1),
            };
            let repeat_count = match tokens.iter().any(|token| matches!(token, TemplateToken::Set))
            {
                true => repeat_count.saturating_mul(max_set_len),
                false => repeat_count,
            };
            let before = text.len();
            let (digits, set) = (&mut std::iter::repeat('7'), [max_element as u32]);
            write_tokens(tokens, digits, &|index| max_values[index], &set, &mut text);
            let repetition_len =
                (text.len() - before) as u64 + u64::from(matches!(token, TemplateToken::Set));
            omitted_chars = omitted_chars
                .saturating_add(repetition_len.saturating_mul(repeat_count.saturating_sub(1)));
        }
        (text, omitted_chars)
    }
}

fn write_tokens(
    tokens: &[TemplateToken],
    digits: &mut impl Iterator<Item = char>,
    number: &impl Fn(usize) -> u64,
    set: &[u32],
    label: &mut String,
) {
    let mut decimal = core::fmt::NumBuffer::new();
    for token in tokens {
        match token {
            TemplateToken::Text(text) => *label += text,
            TemplateToken::Digit => label.extend(digits.next()),
            TemplateToken::Number(index) => *label += number(*index).format_into(&mut decimal),
            TemplateToken::Set => {
                for (i, &element) in set.iter().enumerate() {
                    *label += if i > 0 { "," } else { "" };
                    *label += u64::from(element).format_into(&mut decimal);
                }
            }
            TemplateToken::Repeat(tokens, count) => {
                let mut repetition = String::new();
                write_tokens(tokens, digits, number, set, &mut repetition);
                *label += &repetition.repeat(number(*count) as usize);
            }
        }
    }
}

/// Consumes a leading `(…)` from `text`, and returns the text between the parentheses.
fn consume_parenthesized<'a>(text: &mut &'a str) -> Result<&'a str, TemplateError> {
    let inside = &text[1..];
    let end = find_top_level_char(inside, ')')
        .ok_or_else(|| TemplateError::UnclosedParenthesis(truncate_for_display(text)))?;
    *text = &inside[end + 1..];
    Ok(&inside[..end])
}

/// Returns the byte offset of the first `target` in `text` that is outside all brackets.
fn find_top_level_char(text: &str, target: char) -> Option<usize> {
    let mut depth = 0;
    text.find(|c| {
        let found = c == target && depth == 0;
        depth += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
        found
    })
}

fn make_unknown_placeholder_error(name: &str, names: &[String]) -> TemplateError {
    let display_name = truncate_for_display(name);
    let hint = match names.iter().find(|param_name| name.starts_with(*param_name)) {
        _ if name.is_empty() || !name.chars().all(expression::is_identifier_char) => {
            "the placeholders are `$k` or another parameter, `$(2 * k)`, `$set` and `$repeat(7, k)`"
                .into()
        }
        _ if name.eq_ignore_ascii_case("x") => "the digit placeholder is `x`, without `$`".into(),
        Some(param_name) => {
            format!("write `${{{param_name}}}` before a letter, or add `params.{display_name}`")
        }
        None => format!("add `params.{display_name} = \"1..10\"` to this family"),
    };
    TemplateError::UnknownPlaceholder { name: display_name, hint }
}
