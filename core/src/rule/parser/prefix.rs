//! Parser for a rule's prefix: a code, a game name, or literature notation such as `S(2,5,7)`.

use std::borrow::Cow;

use super::{RuleParser, UNSUPPORTED_GAMES, code, set};
use crate::rule::formatting::CLAUSE_NAMES;
use crate::rule::{Rule, truncate_for_display};

/// The package of CGSuite's heap games, which may precede a name.
const CGSUITE_PACKAGE: &str = "game.heap.";

/// Returns whether `text` starts with a code rather than a name or notation such as `S(2,5)`.
fn starts_with_code(text: &str) -> bool {
    let mut chars = text.chars();
    match (chars.next(), chars.next(), chars.next()) {
        (Some('s'), Some('(' | '{' | '[' | ' '), _) => false,
        (Some('s'), Some('='), Some(third)) => code::is_point(third),
        (Some(first), Some(second), _) => !first.is_alphabetic() || !second.is_alphabetic(),
        _ => true,
    }
}

/// A rule's prefix, expanded to a code and an implied clause, with the unparsed text after it.
pub(super) struct RulePrefix<'a> {
    pub name: Option<&'static str>,
    pub code: Cow<'a, str>,
    pub clause: Cow<'a, str>,
    pub rest: &'a str,
}

impl<'a> RulePrefix<'a> {
    pub fn new(
        code: impl Into<Cow<'a, str>>,
        clause: impl Into<Cow<'a, str>>,
        rest: &'a str,
    ) -> Self {
        Self { name: None, code: code.into(), clause: clause.into(), rest }
    }
}

/// Splits `text` at the first whitespace outside a `{…}` list.
pub(super) fn split_first_word(text: &str) -> (&str, &str) {
    let mut in_list = false;
    let end = text.find(|c: char| {
        in_list = c == '{' || in_list && c != '}';
        c.is_whitespace() && !in_list
    });
    text.split_at(end.unwrap_or(text.len()))
}

impl RuleParser {
    pub(super) fn parse_prefix<'a>(&mut self, text: &'a str) -> RulePrefix<'a> {
        let (word, rest) = split_first_word(text);
        let unqualified = text.strip_prefix(CGSUITE_PACKAGE).unwrap_or(text);
        if !starts_with_code(text)
            && let Some(prefix) = RulePrefix::find_named_game(unqualified)
                .or_else(|| self.parse_notation(unqualified))
        {
            return prefix;
        }
        // Every letter of `take` is a valid digit, so `4.0take=1` would parse as a different code.
        let has_set = |(index, clause): &(usize, &str)| {
            text[index + clause.len()..].trim_start().starts_with('=')
        };
        let clause_start =
            CLAUSE_NAMES.iter().filter_map(|clause| word.match_indices(clause).find(has_set));
        let clause_start = clause_start.map(|found| found.0).min();
        match clause_start {
            Some(0) if word.starts_with("take") => RulePrefix::new("0.0", "", text),
            Some(0) => {
                self.record_error("a clause on splits needs a code or a name before it");
                RulePrefix::new("4.0", "", text)
            }
            Some(index) if code::find_point(&word[..index]).is_some() => {
                self.record_correction("put a space between the code and its clause");
                RulePrefix::new(&word[..index], "", &text[index..])
            }
            _ if code::find_point(word).is_some()
                && !is_bare_set(word)
                && starts_with_code(word) =>
            {
                RulePrefix::new(word, "", rest)
            }
            _ => self.recover_invalid_prefix(text),
        }
    }

    /// Records a parse error for a prefix that is neither a code nor a name, and returns its correction.
    fn recover_invalid_prefix<'a>(&mut self, text: &'a str) -> RulePrefix<'a> {
        let cause = format!(
            "`{}` is neither a code, which has a point (`0.77`, `4.[3]`), nor a name ({})",
            truncate_for_display(split_first_word(text).0),
            Vec::from_iter(Rule::iter_named_games().map(|name| name.0)).join(", ")
        );
        let Some(prefix) = correct_prefix(text) else {
            self.record_error(format_args!("{cause}. {UNSUPPORTED_GAMES}"));
            return RulePrefix::new("0.0", "", "");
        };
        self.record_correction(cause);
        prefix
    }
}

/// Returns the prefix that the invalid `text` starts with, if it has only one plausible meaning.
fn correct_prefix(text: &str) -> Option<RulePrefix<'_>> {
    let (word, rest) = split_first_word(text);
    let is_octal = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_digit(8));
    // A first digit 0 or 4 may belong before the point: `433` is `0.433` or `4.33`.
    let may_have_leading_digit = word.starts_with(['0', '4']);
    if let Some(digits) = word.strip_prefix("0,").filter(|digits| is_octal(digits)) {
        return Some(RulePrefix::new(format!("0.{digits}"), "", rest));
    }
    if is_octal(word) && word.len() > 1 && !may_have_leading_digit {
        return Some(RulePrefix::new(format!("0.{word}"), "", rest));
    }
    let is_list = word.contains([',', '.']) && !word.strip_prefix("4,").is_some_and(is_octal);
    if is_list && set::starts_with_set_item(word) {
        return Some(RulePrefix::new("0.0", "take=", text));
    }
    let (keyword, set) = text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(0));
    let set = set.trim_start_matches([' ', '=']);
    let is_subtraction =
        ["s", "sub", "subtract", "subtraction", "take", "takes"].contains(&keyword);
    if is_subtraction && set::starts_with_set_item(set) {
        return Some(RulePrefix::new("0.0", "take=", set));
    }
    RulePrefix::find_misspelled_game(text)
}

/// Returns whether `word` is a set such as `1..3,7`, whose `..` is a range and not a code's point.
fn is_bare_set(word: &str) -> bool {
    let from_point = code::find_point(word).map_or("", |index| &word[index..]);
    from_point.starts_with("..") && set::starts_with_set_item(word)
}
