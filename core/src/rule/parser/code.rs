//! Parser for a code: the leading digit, the digits after the point, and the repeating digits.

use super::RuleParser;
use crate::rule::Digit;
use crate::rule::code::GameCode;
use crate::rule::sizes::find_least_period;

/// Combining characters that mark repeating digits in the literature: dot above, and overline.
const REPEAT_MARKS: [char; 2] = ['\u{307}', '\u{305}'];
/// Precomposed Unicode characters with a dot above, and their base digits.
const PRECOMPOSED_DOTTED_DIGITS: [(char, char); 6] =
    [('ȧ', 'a'), ('ḃ', 'b'), ('ċ', 'c'), ('ḋ', 'd'), ('ė', 'e'), ('ḟ', 'f')];
/// Maximum length of a cycle that is inferred from a trailing ellipsis.
const MAX_INFERRED_CYCLE_LEN: u64 = 64;

pub(super) fn is_point(c: char) -> bool {
    matches!(c, '.' | '·' | '⋅' | '•')
}

/// Returns the byte offset of the first point in `text` that is outside a `{…}` list.
pub(super) fn find_point(text: &str) -> Option<usize> {
    let mut in_list = false;
    text.find(|c: char| {
        in_list = c == '{' || in_list && c != '}';
        is_point(c) && !in_list
    })
}

impl RuleParser {
    pub(super) fn parse_code(&mut self, text: &str) -> GameCode {
        let (before, after) = text.split_at(find_point(text).unwrap_or(0));
        let after = after.strip_prefix(is_point).unwrap_or(after);
        if before.is_empty() && after.is_empty() {
            self.record_error("a code needs a digit before or after the point");
        }
        let mut code = GameCode::default();
        code.push_run(self.parse_leading_digit(before), 1);

        let bracketed = if after.is_ascii() { None } else { self.convert_marks_to_brackets(after) };
        let after = bracketed.as_deref().unwrap_or(after);
        let (digits, ellipsis) = after.split_at(after.trim_end_matches(['.', '…', '⋯']).len());
        let has_ellipsis = ellipsis.len() >= "...".len();
        match after.find(['[', '(']) {
            Some(index) => {
                self.parse_digits(&after[..index], &mut code);
                code.repeating_digits = self.parse_cycle(&after[index..]);
            }
            None if has_ellipsis => {
                self.parse_digits(digits, &mut code);
                code.repeating_digits = self.infer_cycle(&code);
            }
            None => self.parse_digits(after, &mut code),
        }
        code.into_minimal()
    }

    fn parse_leading_digit(&mut self, text: &str) -> Digit {
        let mut digits = GameCode::default();
        self.parse_digits(text, &mut digits);
        let Some(first) = digits.iter_runs().find(|run| run.digit != Digit::ZERO) else {
            return Digit::ZERO;
        };
        let leading = digits.get_digit(digits.len() - 1);
        if first.indices.start + 1 < digits.len() {
            self.record_error(
                "a second digit before the point would add counters, and then a heap's value would \
                 depend on larger heaps",
            );
        } else if leading.can_leave_one_heap() || leading.can_leave_no_heap() {
            self.record_error(
                "the digit before the point allows a pass, which is a move that changes nothing, and \
                 games with a pass are not supported; use a digit that only splits, such as `4` or \
                 `{2+}`",
            );
        }
        leading.without_part_counts(3)
    }

    /// Parses the repeating digits in `[…]` or `(…)`, which must end the code.
    fn parse_cycle(&mut self, text: &str) -> Vec<Digit> {
        let closing_bracket = if text.starts_with('[') { ']' } else { ')' };
        let closed = text[1..].split_once(closing_bracket);
        let (inside, after) = closed.unwrap_or((&text[1..], ""));
        // Push a dummy leading digit, since the digit limit in `parse_digits` assumes one.
        let mut digits = GameCode::default();
        digits.push_run(Digit::ZERO, 1);
        self.parse_digits(inside, &mut digits);
        let cause = "`[` must enclose the repeating digits and end the code, as in `4.[3]`";
        if !after.is_empty() || digits.len() == 1 {
            self.record_error(cause);
        } else if closed.is_none() {
            self.record_correction(cause);
        }
        (1..digits.len()).map(|digit_index| digits.get_digit(digit_index)).collect()
    }

    /// Rewrites `13̇7̇` as `1[37]`: the cycle spans the first to the last marked digit. Returns `None`
    /// if no digit is marked.
    fn convert_marks_to_brackets(&mut self, text: &str) -> Option<String> {
        let decompose = |text: String, (dotted, base_char): &(char, char)| {
            text.replace(*dotted, &format!("{base_char}{}", REPEAT_MARKS[0]))
        };
        let text = PRECOMPOSED_DOTTED_DIGITS.iter().fold(text.into(), decompose);
        let (start, _) = text[..text.find(REPEAT_MARKS)?].char_indices().next_back()?;
        if !text.ends_with(REPEAT_MARKS) {
            self.record_error(
                "the last repeating digit is not marked; mark it, or enclose the cycle in `[...]`",
            );
        }
        Some(format!("{}[{}]", &text[..start], text[start..].replace(REPEAT_MARKS, "")))
    }

    /// Infers the cycle that a trailing ellipsis denotes. The cycle must occur twice and span all the
    /// digits, or occur three times at the end. No other twice-repeated cycle may span more digits.
    fn infer_cycle(&mut self, code: &GameCode) -> Vec<Digit> {
        let (end, digit_count) = (code.len(), code.len() - 1);
        let last_digits = |count: u64| {
            Vec::from_iter((end - count..end).map(|digit_index| code.get_digit(digit_index)))
        };
        // Length of the longest suffix of `code` that is periodic with `period`.
        let span = |period: u64| {
            let indices = (1..end - period).rev();
            period
                + indices
                    .take_while(|&index| code.get_digit(index) == code.get_digit(index + period))
                    .count() as u64
        };
        let periods = 1..=MAX_INFERRED_CYCLE_LEN.min(digit_count / 2);
        let periods =
            periods.filter(|&period| find_least_period(&last_digits(period)) as u64 == period);
        let spans = periods.map(|period| (span(period), period));
        let candidates = Vec::from_iter(spans.filter(|&(span, period)| span >= 2 * period));
        let confirmed =
            candidates.iter().filter(|&&(span, period)| span >= 3 * period || span == digit_count);
        let best_candidate = candidates.iter().max();
        if !matches!(Vec::from_iter(confirmed)[..], [only] if Some(only) == best_candidate) {
            self.record_error("the ellipsis is ambiguous; enclose the repeating digits in `[...]`");
        }
        last_digits(best_candidate.map_or(digit_count.min(1), |&(_, period)| period))
    }
}
