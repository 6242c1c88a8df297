//! Tests that a parse error reports its cause, and suggests a rule only if that is the intended one.

use fastrand::Rng;

use super::parse_rule;
use crate::rule::{Rule, random, truncate_for_display};

#[test]
fn unambiguous_error_suggests_rule() {
    for (text, cause, suggestion) in [
        ("kayle", "neither a code", "kayles"),
        ("Laskar's Nim take=2", "neither a code", "lasker take=2"),
        ("137", "has a point", "0.137"),
        ("0,77", "has a point", "0.77"),
        ("2,5,7", "neither a code", "0.0 take=2,5,7"),
        ("{2, 5, 7}", "neither a code", "0.0 take=2,5,7"),
        ("1..5", "neither a code", "0.0 take=1..5"),
        ("sub 2,5", "neither a code", "0.0 take=2,5"),
        ("S(2,5", "no closing", "0.0 take=2,5"),
        ("4.[3", "`[` must enclose", "4.[3]"),
        ("4.0take=1", "put a space", "4.0 take=1"),
        ("4.0 takes=1", "not a clause", "4.0 take=1"),
        ("4.0 take 1,2", "not a clause", "4.0 take=1,2"),
        ("take=2 5 7", "commas", "0.0 take=2,5,7"),
        ("take=powers of 3", "not a clause", "0.0 take=powers-of-3"),
        ("misère kayles", "last word", "kayles misere"),
        ("0.77 misery", "last word", "0.77 misere"),
        ("4.0 take=2,cube", "not a size", "4.0 take=2,cubes"),
        ("take=not primes", "not a size", "0.0 take=not(primes)"),
        ("take=1,4,7,...", "not a size", "0.0 take=1mod3"),
        ("take=3+", "not a size", "0.0 take=3.."),
        ("4.0 take=5..2", "`2..5`", "4.0 take=2..5"),
    ] {
        let error = text.parse::<Rule>().expect_err(text);
        assert!(error.to_string().contains(cause), "`{text}`: {error}");
        assert_eq!(error.suggestion(), Some(suggestion), "`{text}`");
        parse_rule(suggestion);
    }
}

#[test]
fn ambiguous_error_has_no_suggestion() {
    let deep_negation = format!("take={}", "not(".repeat(100_000));
    let long_code = format!("0.{}", "3".repeat(1_000_001));
    let neither = [
        "",
        "433",
        "4,33",
        "wythoff",
        "nimk",
        "k-kayles",
        "dawson",
        "fibonacci nim",
        "Nim(3)",
        "game.heap.Wythoff",
        "subtract-a-square",
        "mock turtles",
        "circular kayles",
    ];
    let unsupported = [
        "S({1,2},{3})",
        "S(1,2|3)",
        "nim 3",
        "kayles pass",
        "take=1,2 with a pass",
        "take=1..n/2",
        "take=divisors",
        "take=1,2,4,8,...",
        "take=1,2,3,...,9",
        "take=n^2",
        "take=seven",
        "take=0..3",
        "6.3",
        "*.0",
        "4.0 take=",
        "4.0 max-take=3",
        "Subtraction([1,2], [3])",
    ];
    let others = [
        ("CUT{0,2}", "number of cuts"),
        ("some-part=1", "needs a code"),
        (".", "needs a digit"),
        ("44.0", "add counters"),
        ("0.7.7", "`.` is not a digit"),
        ("0.1x", "families"),
        ("4.[3]3", "`[` must enclose"),
        ("4.[]", "`[` must enclose"),
        ("0.137...", "`[...]`"),
        ("0.1377...", "`[...]`"),
        ("0.73337333...", "`[...]`"),
        ("0.3̇7", "`[...]`"),
        ("0.7^12", "braces"),
        ("0.{2", "no closing"),
        ("0.{63}", "up to 62"),
        ("0.{2!}?", "not both"),
        ("0.7&x;", "decimal number"),
        ("4.0 take=1000001", "maximum size"),
        ("take=powers-of-1", "a base from 2"),
        ("take=1mod0", "a modulus from 1"),
        ("take=1mod1009,1mod1013", "common multiple"),
        ("4.0 some-part=1mod1009 split-heap=1mod1013", "common multiple"),
        ("4.0 every-part=not(odd,even)", "has no sizes"),
        ("couples split-heap=2", "already has"),
        ("TakeAndBreak(\"0.7?\")", "another meaning"),
        ("TakeAndBreak(\"77\")", "has a point"),
        (&deep_negation, "at most 12"),
        (&long_code, "at most 1000000 digits"),
    ];
    let cases = (neither.map(|text| (text, "neither a code")).into_iter())
        .chain(unsupported.map(|text| (text, "are not supported")))
        .chain(others);
    for (text, cause) in cases {
        let (error, text) = (text.parse::<Rule>().expect_err(text), truncate_for_display(text));
        assert!(error.to_string().contains(cause), "`{text}`: {error}");
        assert_eq!(error.suggestion(), None, "`{text}`");
    }
}

#[test]
fn reads_foreign_notations() {
    for (text, expected) in [
        ("node-kayles", "0.137"),
        ("Arc Kayles misere", "0.07 misere"),
        ("Sink(2, 5, 7)", "0.1311313"),
        ("Sink({1..2}) take=4", "0.3303"),
        ("Sink(odd)", "0.[31]"),
        ("Subtraction([2,3,7], allbut => true)", "0.0 take=not(2,3,7)"),
        ("game.heap.Subtraction([2, 3, 7], allbut => false)", "0.0 take=2,3,7"),
        ("game.heap.TakeAndBreak(\"0.07\")", "0.07"),
        ("HeapRules('4!.0')", "grundy"),
        ("game.heap.DawsonsKayles", "0.07"),
        ("take=HEXAGONAL", "take=hexagonal"),
    ] {
        assert_eq!(parse_rule(text), parse_rule(expected), "{text}");
    }
}

#[test]
fn rule_mutation_round_trips_or_has_valid_suggestion() {
    let seeds = Vec::from_iter(random::ALTERNATIVE_NOTATIONS.split('|'));
    let (mut rng, mut rejected_count) = (Rng::with_seed(8), 0);
    for _ in 0..40_000 {
        let seed = match rng.bool() {
            true => seeds[rng.usize(..seeds.len())].into(),
            false => random::RuleKind::ALL[rng.usize(..random::RuleKind::ALL.len())]
                .generate_text(&mut rng),
        };
        let text = random::mutate_text(&mut rng, &seed, random::ALTERNATIVE_NOTATIONS);
        let parsed = match text.parse::<Rule>() {
            Ok(parsed) => parsed,
            Err(error) => {
                assert!(!error.to_string().contains(char::is_control), "{error:?}");
                let is_valid = |suggestion: &str| suggestion.parse::<Rule>().is_ok();
                assert!(error.suggestion().is_none_or(is_valid), "`{text}`: {error}");
                rejected_count += 1;
                continue;
            }
        };
        assert_eq!(parse_rule(&parsed.to_string()), parsed, "`{text}`");
        assert_eq!(parse_rule(&parsed.to_short_string()), parsed, "`{text}`");
        assert!(parsed.describe_moves().ends_with('.'));
    }
    assert!(
        (10_000..37_000).contains(&rejected_count),
        "rejected {rejected_count} of 40000 mutations"
    );
}
