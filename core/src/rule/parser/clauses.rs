//! Parser for the set-valued clauses. It accepts whitespace around separators and brackets.

use std::borrow::Cow;

use super::set::{SetSyntax, starts_with_set_item};
use super::{RuleParser, UNSUPPORTED_GAMES, correct_spelling};
use crate::expression::is_identifier_char;
use crate::rule::formatting::CLAUSE_NAMES;
use crate::rule::truncate_for_display;

/// Splits `texts` at whitespace, and rejoins adjacent tokens where no clause can end or begin.
fn tokenize_clauses(texts: [&str; 2]) -> Vec<Cow<'_, str>> {
    let mut tokens: Vec<Cow<str>> = Vec::new();
    // The number of unclosed parentheses since the start of a `seq(`.
    let mut sequence_depth = 0;
    for token in texts.into_iter().flat_map(str::split_whitespace) {
        let is_number = token.starts_with(|c: char| c.is_ascii_digit());
        let continues_sequence = sequence_depth > 0
            || token.starts_with('(') && tokens.last().is_some_and(|last| last.ends_with("seq"));
        let sequence_start = if continues_sequence { Some(0) } else { token.find("seq") };
        if let Some(start) = sequence_start {
            sequence_depth += token[start..].matches('(').count();
            sequence_depth = sequence_depth.saturating_sub(token[start..].matches(')').count());
        }
        match tokens.last_mut() {
            Some(last) if continues_sequence => {
                let separates_words =
                    last.ends_with(is_identifier_char) && token.starts_with(is_identifier_char);
                last.to_mut().extend([if separates_words { " " } else { "" }, token]);
            }
            Some(last)
                if last.ends_with(['=', ',', '-', '(', '{', '['])
                    || token.starts_with(['=', ',', '.', '-', ')', '}', ']'])
                    || token.starts_with("mod")
                    || last.ends_with("not")
                    || is_number && (last.ends_with("..") || last.ends_with("mod")) =>
            {
                last.to_mut().push_str(token);
            }
            _ => tokens.push(token.into()),
        }
    }
    tokens
}

impl RuleParser {
    /// Parses `texts` and returns the set for each entry of [`CLAUSE_NAMES`], in that order.
    pub(super) fn parse_clauses(&mut self, texts: [&str; 2]) -> [Option<SetSyntax>; 4] {
        let tokens = tokenize_clauses(texts);
        let mut clauses: Vec<(usize, Cow<str>)> = Vec::new();
        for token in &tokens {
            let (name, set) = token.split_once('=').unwrap_or((token, ""));
            let matches_name = |clause_name: &&str| {
                clause_name
                    .bytes()
                    .eq(name.bytes().map(|byte| if byte == b'_' { b'-' } else { byte }))
            };
            match CLAUSE_NAMES.iter().position(matches_name).filter(|_| token.contains('=')) {
                Some(index) => clauses.push((index, set.into())),
                None if self.is_at_error_limit() => break,
                None => self.recover_invalid_clause(token, &mut clauses),
            }
        }
        std::array::from_fn(|index| {
            let mut lists = clauses.iter().filter(|clause| clause.0 == index);
            let first = &lists.next()?.1;
            let Some(second) = lists.next() else { return Some(self.parse_set(&[first])) };
            if index > 0 {
                let (name, first) = (CLAUSE_NAMES[index], truncate_for_display(first));
                self.record_error(format_args!(
                    "the rule already has `{name}={first}`; give one set"
                ));
            }
            let remaining = lists.map(|clause| &*clause.1);
            Some(
                self.parse_set(&Vec::from_iter([&**first, &second.1].into_iter().chain(remaining))),
            )
        })
    }

    /// Records a parse error for `token`, which is not a clause. If it is a misspelled clause or the
    /// continuation of a set, adds it to `clauses`.
    fn recover_invalid_clause<'a>(
        &mut self,
        token: &'a str,
        clauses: &mut Vec<(usize, Cow<'a, str>)>,
    ) {
        let (name, set) = token.split_once(['=', ':']).unwrap_or((token, ""));
        let corrected_name = correct_spelling(&name.replace('_', "-"), CLAUSE_NAMES);
        let corrected_index = CLAUSE_NAMES.iter().position(|&name| Some(name) == corrected_name);
        let not_a_clause = format!("`{}` is not a clause", truncate_for_display(token));
        let clause_list = "the clauses are `take=SET`, `some-part=SET`, `every-part=SET`, \
                           `split-heap=SET` and `misere`";
        match (corrected_index, clauses.last_mut()) {
            (Some(index), _) => {
                self.record_correction(format_args!("{not_a_clause}; {clause_list}"));
                clauses.push((index, set.into()));
            }
            (None, Some((_, list))) if token == "of" || starts_with_set_item(token) => {
                self.record_correction(format_args!(
                    "{not_a_clause}, and the items of a set need commas between them"
                ));
                let separator = match &**list {
                    "" => "",
                    // Join `powers of 3` into the single item `powers-of-3`.
                    list if token == "of" || list.ends_with("-of") => "-",
                    _ => ",",
                };
                list.to_mut().extend([separator, token]);
            }
            _ => self
                .record_error(format_args!("{not_a_clause}; {clause_list}. {UNSUPPORTED_GAMES}")),
        }
    }
}
