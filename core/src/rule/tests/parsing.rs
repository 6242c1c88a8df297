//! Tests of rule parsing and of the canonical and short strings.

use fastrand::Rng;

use super::{assert_canonical_strings, parse_rule};
use crate::rule::parser::parse_range;
use crate::rule::random;

#[test]
fn canonical_strings_round_trip() {
    for text in [
        "0.77",
        "4.33",
        "4.4",
        "4.0",
        "0.0",
        "0.3F",
        "C.0",
        "{2+}.0",
        "0.*",
        "4.[3]",
        "0.6[1]",
        "0.[37]",
        "4!.0",
        "8?.0",
        "4=.[3]",
        "{2..5}.0",
        "0.{1,3+?}",
        "0.{2=,3}",
        "4.0 take=squares",
        "4.[3] some-part=1..3",
        "4.[3] every-part=2..",
        "4.0 take=primes some-part=2,odd",
    ] {
        assert_canonical_strings(&[(text, text)]);
    }
}

#[test]
fn normalizes_non_canonical_codes() {
    assert_canonical_strings(&[
        (".77", "0.77"),
        ("·77", "0.77"),
        ("4·4", "4.4"),
        ("4.", "4.0"),
        ("0.3f", "0.3F"),
        ("04.400", "4.4"),
        ("  0.77\t", "0.77"),
        ("0.{2,3}", "0.C"),
        ("0.{ 2, 3 }!", "0.C!"),
        ("0.&40;", "0.{3,5}"),
        ("0.{0+}", "0.*"),
        ("4?.3!", "4!.3"),
        ("0.33[33]", "0.[3]"),
        ("0.7[37]", "0.[73]"),
        ("0.7[0]", "0.7"),
    ]);
}

#[test]
fn expands_names_case_insensitively() {
    assert_canonical_strings(&[
        ("nim", "0.[3]"),
        ("LASKER", "4.[3]"),
        ("Kayles", "0.77"),
        ("dawsons-kayles", "0.07"),
        ("dawsons-chess", "0.137"),
        ("officers", "0.6"),
        ("treblecross", "0.007"),
        ("grundy", "4!.0"),
        ("couples", "4.0 split-heap=3.."),
        ("couples take=1", "4.3 split-heap=3.."),
    ]);
    assert_eq!(parse_rule("4.0 split-heap=3..").find_name(), Some("couples"));
}

#[test]
fn sorts_clauses_and_merges_takes_into_digits() {
    assert_canonical_strings(&[
        ("4.0 take=1..3", "4.333"),
        ("4.0 take=odd", "4.[30]"),
        ("4.0 take=even", "4.[03]"),
        ("4.0 take=odd,even,primes", "4.[3]"),
        ("4.0 take=3..", "4.00[3]"),
        ("0.4 take=1 take=3", "0.703"),
        ("4.0 take=1..64", &format!("4.{}", "3".repeat(64))),
        ("4.0 take=1..65", "4.0 take=1..65"),
        ("0.7 take=2,100..", "0.7 take=2,100.."),
        ("4.3 take=squares", "4.0 take=squares"),
        ("lasker some-part=3,1,2", "4.[3] some-part=1..3"),
        ("lasker Some_Part = 1 .. 2, 4-6", "4.[3] some-part=1,2,4..6"),
        (
            "lasker split-heap=4.. every-part=odd some-part=1",
            "4.[3] some-part=1 every-part=odd split-heap=4..",
        ),
        ("lasker every-part=1..", "4.[3]"),
        ("nim some-part=2", "0.[3]"),
    ]);
}

#[test]
fn parses_all_range_notations() {
    for text in ["2..1000", "2..=1000", "2-1000", " 2 .. 1_000 "] {
        assert_eq!(parse_range(text), Some((2, 1000)), "`{text}`");
    }
    assert_eq!(parse_range("4.."), Some((4, u64::MAX)));
    for text in ["", "_", "..4", "4-", "4..=", "+4", "1.5", "1...5", "18446744073709551616"] {
        assert_eq!(parse_range(text), None, "`{text}`");
    }
}

#[test]
fn random_rules_round_trip() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let original = random::generate_rule(&mut rng);
        assert_eq!(parse_rule(&original.to_string()), original, "`{original}`");
        assert_eq!(parse_rule(&original.to_short_string()), original, "`{original}`");
    }
}

#[test]
fn parses_literature_and_cgsuite_notation() {
    for input in [
        "take=2,5,7",
        "0.0 take={2,5,7}",
        "0.0 take = { 2, 5, 7 }",
        "S(2,5,7)",
        "S={2,5,7}",
        "S = {2, 5, 7}",
        "Sub(2, 5, 7)",
        "Subtraction([2,5,7])",
        "S(2) take=[5,7]",
    ] {
        assert_canonical_strings(&[(input, "0.0300303")]);
    }
    assert_canonical_strings(&[
        ("Allbut(2,3,7)", "0.3003330[3]"),
        ("take=not (2, 3, 7)", "0.3003330[3]"),
        ("take=2 mod 5", "0.[03000]"),
        ("CUT{1,2}", "C.0"),
        ("cut{1, 3..4} misère", "{2,4,5}.0 misere"),
        ("CUT{1+}", "{2+}.0"),
        ("4.(3)", "4.[3]"),
        ("4.3̇", "4.[3]"),
        ("0.13̇07̇", "0.1[307]"),
        ("0.3Ḟ", "0.3[F]"),
        ("4.333...", "4.[3]"),
        ("4.333…", "4.[3]"),
        ("0.61111....", "0.6[1]"),
        ("0.3737...", "0.[37]"),
        ("0.1373737...", "0.1[37]"),
        ("Lasker's Nim", "4.[3]"),
        ("Lasker’s nim some-part=2", "4.[3] some-part=2"),
        ("Grundy's game", "4!.0"),
        ("DawsonsKayles", "0.07"),
        ("Dawson's Chess", "0.137"),
        ("couples-are-forever", "4.0 split-heap=3.."),
        ("guiles", "0.15"),
        ("0.WXyZ", "0.{5}{0,5}{1,5}{0,1,5}"),
        ("0.{2,3=+}", "0.{2,3+=}"),
        ("0.0^{3}7", "0.0007"),
        ("0.TAK{1..3}=7", "0.&29;AKE=7"),
        ("S=.0", "S=.0"),
    ]);
}

#[test]
fn short_string_compresses_digit_runs() {
    for (input, expected) in [
        ("kayles", "0.77"),
        ("S(2,5)", "0.03003"),
        ("S(2,5,7)", "0.0 take=2,5,7"),
        ("S(2,42) misere", "0.0 take=2,42 misere"),
        ("4.0 take=1..40", "4.0 take=1..40"),
        ("0.7 take=42", "0.7 take=42"),
        ("Allbut(2,3,7)", "0.0 take=not(2,3,7)"),
        ("take=2mod50,7", "0.0 take=7,2mod50"),
        ("take=squares,40", "0.0 take=40,squares"),
        (&format!("0.{}7", "0".repeat(25)), "0.0^{25}7"),
    ] {
        assert_eq!(parse_rule(input).to_short_string(), expected);
    }
}

/// Datasets use canonical strings as keys, so these strings must never change.
#[test]
fn canonical_strings_match_stored_dataset_keys() {
    assert_canonical_strings(&[
        ("0.[30] take=70..72", "0.[30] take=70,72"),
        ("0.0 take=1..70,squares", "0.0 take=2..70,squares"),
        ("0.7[3] take=primes", "0.7[3]"),
        ("0.0000[3] take=primes", "0.0330[3]"),
        ("0.1111 take=fibonacci,powers-of-2,odd", "0.[30] take=powers-of-2,fibonacci"),
        ("4.0 some-part=primes,odd,1..9", "4.0 some-part=4..8,odd,primes"),
        ("4.0 every-part=even,7..", "4.0 every-part=2,4,6.."),
    ]);
}

#[test]
fn take_range_uses_constant_memory() {
    for text in ["0.0 take=1..1000000", "4.0 take=5..900000,950000..", "Allbut(999999)"] {
        assert!(parse_rule(text).count_allocated_bytes() < 200, "`{text}`");
        assert!(
            parse_rule(text).to_string().len() < 40
                && parse_rule(text).describe_moves().len() < 200
        );
    }
}
