//! Parser for a size set: a comma-separated list of sizes, ranges, residue classes, named sets and
//! complements.

use std::fmt;
use std::sync::Arc;

use super::{RuleParser, UNSUPPORTED_GAMES, correct_spelling};
use crate::rule::sizes::{IntegerSequence, MAX_SIZE, NamedSet};
use crate::rule::truncate_for_display;

/// Maximum number of named sets and complements in a set. Each is evaluated at every size.
pub(super) const MAX_TERMS: usize = 12;
/// Maximum occurrences of `not` and `seq`, which bounds the recursion depth and the evaluation time.
/// It allows for the negations that the canonical string of a set with `MAX_TERMS` terms adds.
const MAX_NESTED_ITEMS: usize = 2 * MAX_TERMS + 6;

const PARITIES: [&str; 2] = ["even", "odd"];
const POWERS_PREFIX: &str = "powers-of-";

/// Parses `5`, `2..8`, `2..=8`, `2-8` or `4..` as an inclusive range. An open end is `u64::MAX`.
pub fn parse_range(text: &str) -> Option<(u64, u64)> {
    let Some(index) = text.bytes().position(|byte| byte == b'.' || byte == b'-') else {
        return parse_number(text).map(|n| (n, n));
    };
    let (from, rest) = text.split_at(index);
    let to = match ["..=", "..", "-"].iter().find_map(|separator| rest.strip_prefix(separator))? {
        _ if rest.trim_end() == ".." => u64::MAX,
        to => parse_number(to)?,
    };
    Some((parse_number(from)?, to))
}

fn parse_number(text: &str) -> Option<u64> {
    let mut digits = text.trim().bytes().filter(|&byte| byte != b'_').peekable();
    digits.peek()?;
    let number = digits.try_fold(0u64, |number, digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    });
    number.filter(|&number| number < u64::MAX)
}

/// Returns 1 if `c` is an opening bracket, -1 if it is a closing bracket, and 0 otherwise.
fn compute_bracket_depth_delta(c: char) -> i64 {
    i64::from(matches!(c, '(' | '{' | '[')) - i64::from(matches!(c, ')' | '}' | ']'))
}

/// Returns the byte offset of the bracket that matches the opening bracket at the start of `text`.
pub(super) fn find_closing_bracket(text: &str) -> Option<usize> {
    let closing_bracket =
        [')', '}', ']'][['(', '{', '['].iter().position(|&c| text.starts_with(c))?];
    let mut depth = 0;
    let end = text.find(|c| {
        depth += compute_bracket_depth_delta(c);
        depth == 0
    });
    end.filter(|&end| text[end..].starts_with(closing_bracket))
}

/// Returns `text` without its enclosing pair of brackets, if it has one.
pub(super) fn strip_brackets(text: &str) -> &str {
    match find_closing_bracket(text) {
        Some(end) if end + 1 == text.len() => &text[1..end],
        _ => text,
    }
}

/// Returns whether `word` starts with a valid set item.
pub(super) fn starts_with_set_item(word: &str) -> bool {
    let first = word.trim_start_matches(['(', '{', '[']).split([',', ')', '}', ']']).next();
    let first = first.unwrap_or_default();
    parse_range(first).is_some()
        || first.contains("mod")
        || iter_set_names()
            .chain(["not(", "seq(", POWERS_PREFIX])
            .any(|name| first.starts_with(name))
}

fn iter_set_names() -> impl Iterator<Item = &'static str> {
    NamedSet::KEYWORDS.iter().map(|name| name.1).chain(PARITIES)
}

/// The syntax tree of a set: its items, grouped by kind.
#[derive(Default)]
pub(super) struct SetSyntax {
    /// The start of the set's text, for error messages.
    pub text: String,
    pub ranges: Vec<(u64, u64)>,
    /// Residue classes, as `(remainder, modulus)`.
    pub classes: Vec<(u64, u64)>,
    pub named: Vec<NamedSet>,
    pub complements: Vec<SetSyntax>,
}

impl RuleParser {
    /// Parses the union of `lists`.
    pub(super) fn parse_set(&mut self, lists: &[&str]) -> SetSyntax {
        let count_nested = |list: &&str| list.matches("not").chain(list.matches("seq")).count();
        if lists.iter().map(count_nested).sum::<usize>() > MAX_NESTED_ITEMS {
            self.record_term_limit_error();
            return SetSyntax::default();
        }
        SetSyntax { text: truncate_for_display(lists[0]), ..self.parse_union(lists) }
    }

    pub(super) fn record_term_limit_error(&mut self) {
        self.record_error(format_args!(
            "a set may have at most {MAX_TERMS} names and uses of `not`"
        ));
    }

    fn parse_union(&mut self, lists: &[&str]) -> SetSyntax {
        let mut set = SetSyntax::default();
        for list in lists {
            let mut depth = 0;
            let is_comma = |c| {
                depth += compute_bracket_depth_delta(c);
                c == ',' && depth <= 0
            };
            let mut items = strip_brackets(list).split(is_comma).peekable();
            while let Some(item) = items.next().filter(|_| !self.is_at_error_limit()) {
                if !self.parse_item(item, &mut set) {
                    self.recover_invalid_item(item, items.peek().is_none(), &mut set);
                }
            }
        }
        set
    }

    /// Adds `item` to `set`. Returns `false` if `item` has none of the forms of an item.
    fn parse_item(&mut self, item: &str, set: &mut SetSyntax) -> bool {
        let get_argument = |function: &str| {
            let argument = item.strip_prefix(function)?;
            Some(strip_brackets(argument)).filter(|inner| inner.len() < argument.len())
        };
        if let Some((from, to)) = parse_range(item) {
            set.ranges.push(self.clamp_range(item, from, to));
        } else if let Some(parity) = PARITIES.iter().position(|&name| name == item) {
            set.classes.push((parity as u64, 2));
        } else if let Some(name) = self.parse_named_set(item) {
            if !set.named.contains(&name) && set.named.len() <= 2 * MAX_TERMS {
                set.named.push(name);
            }
        } else if let Some(expression) = get_argument("seq") {
            match IntegerSequence::parse(expression) {
                Ok(sequence) => set.named.push(NamedSet::Sequence(Arc::new(sequence))),
                Err(error) => self.record_error(error),
            }
        } else if let Some(list) = get_argument("not") {
            set.complements.push(self.parse_union(&[list]));
        } else if let Some((remainder, modulus)) = item.split_once("mod")
            && let (Some(remainder), Some(modulus)) =
                (parse_number(remainder), parse_number(modulus))
        {
            let modulus = self.clamp_number(item, "a modulus", modulus, 1);
            set.classes.push((remainder % modulus, modulus));
        } else {
            return false;
        }
        true
    }

    fn clamp_range(&mut self, item: &str, from: u64, to: u64) -> (u64, u64) {
        // An open range may start at `MAX_SIZE + 1`, as the complement of a finite set can.
        let (low, high) = match to {
            u64::MAX => (from.clamp(1, MAX_SIZE + 1), to),
            _ => (from.min(to).clamp(1, MAX_SIZE), from.max(to).clamp(1, MAX_SIZE)),
        };
        let item = fmt::from_fn(|f| f.write_str(&truncate_for_display(item)));
        if from == 0 || to == 0 {
            self.record_error(format_args!(
                "`{item}` includes 0, but sizes start at 1, and games with a pass are not supported"
            ));
        } else if (low, high) == (to, from) && from > to {
            self.record_correction(format_args!(
                "`{item}` is a reversed range; write `{to}..{from}`"
            ));
        } else if (low, high) != (from, to) {
            self.record_error(format_args!(
                "`{item}` exceeds the maximum size in a set, {MAX_SIZE}"
            ));
        }
        (low, high)
    }

    fn parse_named_set(&mut self, item: &str) -> Option<NamedSet> {
        match item.strip_prefix(POWERS_PREFIX) {
            Some(base) => {
                Some(NamedSet::Powers(self.clamp_number(item, "a base", parse_number(base)?, 2)))
            }
            None => {
                let mut keywords = NamedSet::KEYWORDS.iter();
                keywords.find(|name| name.1.eq_ignore_ascii_case(item)).map(|name| name.0.clone())
            }
        }
    }

    /// Clamps `number` to `min_value..=MAX_SIZE`, and records a parse error if it was out of range.
    fn clamp_number(&mut self, item: &str, description: &str, number: u64, min_value: u64) -> u64 {
        if !(min_value..=MAX_SIZE).contains(&number) {
            self.record_error(format_args!(
                "`{}` needs {description} from {min_value} to {MAX_SIZE}",
                truncate_for_display(item)
            ));
        }
        number.clamp(min_value, MAX_SIZE)
    }

    /// Records a parse error for the invalid `item`, and adds its correction to `set` if it has one.
    /// `is_last` is whether `item` ends its list.
    fn recover_invalid_item(&mut self, item: &str, is_last: bool, set: &mut SetSyntax) {
        let item = truncate_for_display(item);
        let cause = format!(
            "`{item}` is not a size; a set is a comma-separated list of `5`, `2..8`, `4..`, `2mod5`, \
             `not(SET)`, `seq(EXPR)`, `powers-of-2`, `{}`",
            Vec::from_iter(iter_set_names()).join("`, `")
        );
        let correction = match item.replace('…', "...").as_str() {
            "..." => extend_progression(set).filter(|_| is_last),
            // In `not 1,2`, the scope of `not` is ambiguous unless the item ends the list.
            item if item.starts_with("not") && !item.contains(['(', '{', '[']) => {
                is_last.then(|| format!("not({})", &item["not".len()..]))
            }
            item => correct_item(item),
        };
        match correction {
            // Each correction is a well-formed item, and only `not` recurses, on a shorter text.
            Some(correction) => {
                self.record_correction(cause);
                self.is_uncertain |= !self.parse_item(&correction, set);
            }
            None => self.record_error(format_args!("{cause}. {UNSUPPORTED_GAMES}")),
        }
    }
}

/// Returns the item that continues `set`, if it lists at least three sizes in arithmetic progression
/// and nothing else.
fn extend_progression(set: &SetSyntax) -> Option<String> {
    let [(first, _), (second, _), _, ..] = set.ranges[..] else { return None };
    let step = second.checked_sub(first).filter(|&step| step > 0)?;
    let sizes = (first..).step_by(step as usize).map(|size| (size, size));
    let is_progression = sizes.take(set.ranges.len()).eq(set.ranges.iter().copied())
        && set.classes.len() + set.named.len() + set.complements.len() == 0;
    match step {
        1 if is_progression => Some(format!("{first}..")),
        _ => (is_progression && first <= step).then(|| format!("{first}mod{step}")),
    }
}

/// Returns the valid spelling of a range or a named set that `item` writes in another way.
fn correct_item(item: &str) -> Option<String> {
    let is_number = |text: &&str| parse_number(text).is_some();
    if let Some(from) = item.strip_suffix('+').or(item.strip_suffix("...")).filter(is_number) {
        return Some(format!("{from}.."));
    }
    if let Some(to) = item.strip_prefix("..").filter(is_number) {
        return Some(format!("1..{to}"));
    }
    if let Some((from, to)) = item.split_once("...").or(item.split_once('–')) {
        return (is_number(&from) && is_number(&to)).then(|| format!("{from}..{to}"));
    }
    let name = item.trim_end_matches(|c: char| c.is_ascii_digit());
    match &item[name.len()..] {
        "" => correct_spelling(name, iter_set_names()).map(String::from),
        base => correct_spelling(&name.replace(['-', '_'], ""), ["powersof"])
            .map(|_| format!("{POWERS_PREFIX}{base}")),
    }
}
