//! The rule parser. A rule is a code in CGSuite's notation, a name, or literature notation such as
//! `S(2,5,7)`, followed by clauses.
//!
//! Parsing has two stages. The first reads the text into a syntax tree, and the second builds the
//! sets, whose cost depends on their sizes.
//!
//! The parser records the first error and continues. If every error has only one plausible
//! correction, the error suggests the corrected rule.

mod clauses;
mod code;
mod cost;
mod digits;
mod names;
mod notation;
mod prefix;
mod set;
mod set_builder;

use std::fmt;
use std::str::FromStr;

pub use cost::ParseCostEstimate;
use set::SetSyntax;
pub(super) use set::parse_range;

use super::code::GameCode;
use super::formatting::{FormatStyle, write_clauses};
use super::sizes::MAX_SIZE;
use super::{Rule, SizeSet, SplitClauses, truncate_for_display};

/// Number of parse errors after which error recovery stops.
const MAX_PARSE_ERRORS: usize = 20;
/// Maximum length of a suggested rule, in bytes. A longer suggestion is omitted.
const MAX_SUGGESTION_LEN: usize = 160;
/// Minimum Jaro similarity, from 0 to 1, for a word to be suggested as a correction.
const MIN_SIMILARITY: f64 = 0.8;

/// The end of the message for text that may describe a game outside the notation.
const UNSUPPORTED_GAMES: &str = "Partisan games, games with a pass, and games whose allowed removals \
    depend on the heap size or on earlier moves are not supported";

/// The reason that a text is not a rule. The message is the cause, followed by any suggestion.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", .suggestion.as_ref().map_or_else(String::new, |rule| format!("; try `{rule}`")))]
pub struct RuleError {
    cause: String,
    suggestion: Option<String>,
}

impl RuleError {
    /// Returns the valid rule that the text must have meant, or `None` if that is uncertain.
    pub fn suggestion(&self) -> Option<&str> {
        self.suggestion.as_deref()
    }
}

#[derive(Default)]
struct RuleParser {
    first_error: Option<String>,
    error_count: usize,
    /// Whether the syntax tree may differ from the game that the text describes.
    is_uncertain: bool,
}

impl RuleParser {
    /// Records an error after which the intended rule is unknown.
    fn record_error(&mut self, cause: impl fmt::Display) {
        self.record_correction(cause);
        self.is_uncertain = true;
    }

    /// Records an error whose only plausible correction the caller applies to the syntax tree.
    fn record_correction(&mut self, cause: impl fmt::Display) {
        self.first_error.get_or_insert_with(|| cause.to_string());
        self.error_count += 1;
        self.is_uncertain |= self.is_at_error_limit();
    }

    fn is_at_error_limit(&self) -> bool {
        self.error_count >= MAX_PARSE_ERRORS
    }
}

/// Returns the first entry of `candidates` that has the first letter of `word`, and is at most one edit
/// away from it.
fn correct_spelling<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = truncate_for_display(word).to_lowercase();
    candidates.into_iter().find(|candidate| {
        candidate.chars().next() == word.chars().next()
            && strsim::osa_distance(&word, candidate) <= 1
    })
}

/// Returns the entry of `candidates` most similar to `word`, if it reaches `MIN_SIMILARITY`.
pub fn find_closest_match<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = truncate_for_display(word).to_lowercase();
    let scored =
        candidates.into_iter().map(|name| (strsim::jaro(&word, &name.to_lowercase()), name));
    scored
        .filter(|pair| pair.0 >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|pair| pair.1)
}

/// The syntax tree of a rule, before its takes are merged into its digits. `Set` is [`SetSyntax`] after
/// the first stage, and [`SizeSet`] after the second.
struct RuleAst<Set> {
    name: Option<&'static str>,
    code: GameCode,
    /// The set of each clause, in the order of [`super::formatting::CLAUSE_NAMES`].
    sets: [Option<Set>; 4],
    misere: bool,
}

impl RuleAst<SizeSet> {
    fn into_rule(self) -> Option<Rule> {
        let [takes, some_part, every_part, split_heap] = self.sets;
        let clauses = SplitClauses { some_part, every_part, split_heap };
        Rule::new(self.code, &takes.unwrap_or_default(), clauses, self.misere)
    }
}

impl fmt::Display for RuleAst<SizeSet> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name {
            Some(name) => f.write_str(name)?,
            None => self.code.write_code(f, FormatStyle::Short)?,
        }
        write_clauses(f, self.sets.each_ref().map(Option::as_ref), self.misere, FormatStyle::Short)
    }
}

/// Trims `text` and converts it to lower case, except for `X`: uppercase `X` is digit 33, and lowercase
/// `x` is a family's placeholder.
fn normalize_case(text: &str) -> String {
    match text.is_ascii() && !text.contains('X') {
        true => text.trim().to_ascii_lowercase(),
        false => Vec::from_iter(text.trim().split('X').map(str::to_lowercase)).join("X"),
    }
}

/// Returns the byte offsets in `text` at which a digit of the code starts, in ascending order. A
/// placeholder `x` counts as a digit. `text` need not be a valid rule.
pub fn locate_code_digits(text: &str) -> Vec<usize> {
    let (text, mut parser) = (text.to_ascii_lowercase(), RuleParser::default());
    let code = parser.parse_prefix(&text).code;
    // A name, or notation such as `S(2,5)`, expands to a code that is not part of `text`.
    let Some(code_range) = text.substr_range(&code) else { return Vec::new() };
    let (mut rest, mut offsets) = (&*code, Vec::new());
    while !rest.is_empty() {
        let offset = code_range.end - rest.len();
        offsets.extend(parser.parse_digit_run(&mut rest).map(|_| offset));
    }
    offsets
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let mut parser = RuleParser::default();
        let RuleAst { name, code, sets, misere } = parser.parse_rule(&normalize_case(text));
        let sets = sets.map(|set| set.map(|set| parser.build_set(set)));
        let mut ast = RuleAst { name, code, sets, misere };
        while !Rule::are_periods_within_limit(&ast.code, ast.sets.each_ref().map(Option::as_ref)) {
            parser.record_error(format_args!(
                "the moduli and the repeating digits have no common multiple up to {MAX_SIZE}"
            ));
            let max_modulus_set =
                ast.sets.iter_mut().max_by_key(|set| set.as_ref().map(SizeSet::modulus));
            max_modulus_set.map(Option::take);
        }
        let Some(cause) = parser.first_error else {
            return Ok(ast.into_rule().expect("the common periods were checked against MAX_SIZE"));
        };
        let suggestion = (!parser.is_uncertain).then(|| ast.to_string());
        let suggestion = suggestion.filter(|text| text.len() <= MAX_SUGGESTION_LEN);
        Err(RuleError { cause, suggestion })
    }
}

impl RuleParser {
    fn parse_rule(&mut self, text: &str) -> RuleAst<SetSyntax> {
        let (text, misere) = self.strip_misere_clause(text);
        let prefix = self.parse_prefix(&text);
        let code = self.parse_code(&prefix.code);
        let sets = self.parse_clauses([&prefix.clause, prefix.rest]);
        // Drop a name that implies a clause, since the suggestion would contain that clause twice.
        RuleAst { name: prefix.name.filter(|_| prefix.clause.is_empty()), code, sets, misere }
    }

    /// Returns `text` without its `misere` clause, and whether the clause was present.
    fn strip_misere_clause<'a>(&mut self, text: &'a str) -> (std::borrow::Cow<'a, str>, bool) {
        const MISERE_KEYWORDS: [&str; 3] = ["misere", "misère", "mise\u{300}re"];
        let resembles_misere = |word: &str| {
            word.starts_with("mis") && correct_spelling(word, MISERE_KEYWORDS).is_some()
        };
        if !text.contains("mis") || !text.split_whitespace().any(resembles_misere) {
            return (text.into(), false);
        }
        match text.rsplit_once(char::is_whitespace) {
            Some((moves, last))
                if MISERE_KEYWORDS.contains(&last)
                    && !moves.split_whitespace().any(resembles_misere) =>
            {
                (moves.trim_end().into(), true)
            }
            _ => {
                self.record_correction("write `misere` once, as the last word of a rule");
                let moves = text.split_whitespace().filter(|word| !resembles_misere(word));
                (Vec::from_iter(moves).join(" ").into(), true)
            }
        }
    }
}
