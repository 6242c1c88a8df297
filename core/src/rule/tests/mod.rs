//! Tests of rule parsing, formatting, size sets and move generation, and their shared helpers.
mod moves;
mod parse_errors;
mod parsing;
mod sequences;
mod sets;

use super::Rule;

fn parse_rule(text: &str) -> Rule {
    text.parse().unwrap_or_else(|error| panic!("`{text}`: {error}"))
}

fn assert_canonical_strings(cases: &[(&str, &str)]) {
    for (input, canonical) in cases {
        assert_eq!(parse_rule(input).to_string(), *canonical, "`{input}`");
        assert_eq!(parse_rule(canonical), parse_rule(input), "`{input}`");
    }
}
