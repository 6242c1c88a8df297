//! Parser for digits: `7`, `F!`, `&40;`, `*`, `{2,3+?}`, and run-length notation such as `0^{25}`.

use super::{RuleParser, parse_range};
use crate::rule::code::GameCode;
use crate::rule::sizes::MAX_SIZE;
use crate::rule::{Digit, MAX_PARTS, truncate_for_display};

const MODIFIERS: [char; 3] = ['!', '?', '='];

fn make_digit(bits: u64, modifier: Option<char>) -> Digit {
    modifier
        .map_or(Digit::from_bits(bits), |modifier| Digit::from_bits_and_modifier(bits, modifier))
}

impl RuleParser {
    /// Parses the digits in `text` and appends them to the prefix of `code`.
    pub(super) fn parse_digits(&mut self, mut text: &str, code: &mut GameCode) {
        while !text.is_empty() && !self.is_at_error_limit() {
            let Some((digit, count)) = self.parse_digit_run(&mut text) else { continue };
            let capacity = MAX_SIZE + 1 - code.len();
            code.push_run(digit, count.min(capacity));
            if count > capacity {
                return self
                    .record_error(format_args!("a code may have at most {MAX_SIZE} digits, got a run of {count} with a remaining capacity of {capacity}"));
            }
        }
    }

    /// Consumes one digit and its run length from `text`. On invalid input, skips it and returns `None`.
    pub(super) fn parse_digit_run(&mut self, text: &mut &str) -> Option<(Digit, u64)> {
        Some((self.parse_digit(text)?, self.parse_run_length(text)))
    }

    /// Consumes one digit from `text`. On invalid input, skips it and returns `None`.
    fn parse_digit(&mut self, text: &mut &str) -> Option<Digit> {
        let first = text.chars().next()?;
        *text = &text[first.len_utf8()..];
        let bits = match first {
            '*' => u64::MAX,
            '{' => {
                let list = self.consume_until(text, '{', '}');
                return Some(self.parse_digit_list(list, consume_modifier(text)));
            }
            '&' => match self.consume_until(text, '&', ';').parse::<u64>() {
                Ok(bits) if bits >> (MAX_PARTS + 1) == 0 => bits,
                _ => {
                    self.record_error(
                        "`&` and `;` must enclose a decimal number below 2^63, as in `&40;`",
                    );
                    return None;
                }
            },
            'x' => {
                self.record_error(
                    "`x` is a digit placeholder only in a config's families; write a literal digit \
                     (digit 33 is uppercase `X`)",
                );
                7
            }
            _ => {
                let bits = first.to_digit(36);
                if bits.is_none() {
                    self.record_error(format_args!(
                        "`{}` is not a digit; digits are 0 to 9, A to Z, `&40;`, `*` or a list such \
                         as `{{2,3}}`",
                        first.escape_debug()
                    ));
                }
                bits?.into()
            }
        };
        Some(make_digit(bits, consume_modifier(text)))
    }

    /// Consumes an optional `^{N}` suffix from `text` and returns N, or 1 if there is none.
    fn parse_run_length(&mut self, text: &mut &str) -> u64 {
        let Some(rest) = text.strip_prefix('^') else { return 1 };
        let (count, is_braced);
        (count, *text, is_braced) = match rest.strip_prefix('{').and_then(|r| r.split_once('}')) {
            Some((count, after)) => (count, after, true),
            None => {
                let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                (&rest[..rest.len() - after.len()], after, false)
            }
        };
        let count = count.trim().parse();
        if !is_braced || count.is_err() {
            self.record_error("`^` needs a count in braces, as in `0.0^{25}7`");
        }
        count.unwrap_or(1)
    }

    /// Consumes `text` through `closing_char` and returns the text before that character.
    fn consume_until<'a>(
        &mut self,
        text: &mut &'a str,
        opening_char: char,
        closing_char: char,
    ) -> &'a str {
        let inside;
        (inside, *text) = text.split_once(closing_char).unwrap_or_else(|| {
            self.record_error(format_args!("`{opening_char}` has no closing `{closing_char}`"));
            (text, "")
        });
        inside
    }

    /// Parses the contents of a `{…}` digit list. `list_modifier` is the modifier after the `}`.
    fn parse_digit_list(&mut self, text: &str, list_modifier: Option<char>) -> Digit {
        let mut union = Digit::ZERO;
        for item in text.split(',').filter(|_| !text.trim().is_empty()) {
            let item = item.replace("..=", "-");
            let item_modifier = item.chars().find(|c| MODIFIERS.contains(c));
            if item_modifier.is_some() && list_modifier.is_some() {
                self.record_error(
                    "put `!`, `?` or `=` either after a list or after its items, not both",
                );
            }
            union =
                union | make_digit(self.parse_part_counts(&item), item_modifier.or(list_modifier));
        }
        union
    }

    /// Parses one item of a digit list into a bitset of part counts.
    fn parse_part_counts(&mut self, item: &str) -> u64 {
        let max_parts = u64::from(MAX_PARTS);
        let mask_up_to = |to: u64| u64::MAX >> (max_parts + 1).saturating_sub(to);
        let range = parse_range(&item.replacen(MODIFIERS, "", 1).replace('+', ".."));
        match range {
            Some((from, u64::MAX)) if from <= max_parts + 1 => u64::MAX << from,
            Some((from, to)) if from <= to && to <= max_parts => mask_up_to(to) >> from << from,
            _ => {
                self.record_error(format_args!(
                    "`{}` is not a number of heaps; a list item is `2`, `2..5` or `2+`, with numbers \
                     up to {max_parts}",
                    truncate_for_display(item.trim())
                ));
                let Some((from, to)) = range else { return 0 };
                let low = from.min(to).min(max_parts);
                mask_up_to(from.max(to).min(max_parts)) >> low << low
            }
        }
    }
}

/// Consumes a leading `!`, `?` or `=` from `text`, if present.
fn consume_modifier(text: &mut &str) -> Option<char> {
    let modifier = text.chars().next().filter(|c| MODIFIERS.contains(c))?;
    *text = &text[1..];
    Some(modifier)
}
