//! Validates normalized size sets, and takes merged into digits, against explicit member lists.

use std::collections::HashMap;

use fastrand::Rng;

use super::{assert_canonical_strings, parse_rule};
use crate::rule::random::RuleKind;
use crate::rule::{Digit, Rule, SizeSet};

const MAX_TEST_SIZE: u64 = 200;

fn parse_set(text: &str) -> SizeSet {
    parse_rule(&format!("4.0 some-part={text}")).clauses().some_part.clone().unwrap()
}

fn list_named_set_members(name: &str) -> Vec<u64> {
    let term = |k: u64| match name {
        "squares" => k * k,
        "cubes" => k * k * k,
        "triangular" => k * (k + 1) / 2,
        "pentagonal" | "seq(n*(3*n-1)//2)" => k * (3 * k - 1) / 2,
        "hexagonal" => k * (2 * k - 1),
        "pronic" => k * (k + 1),
        "tetrahedral" => k * (k + 1) * (k + 2) / 6,
        "seq(2**n-1)" => (1 << k) - 1,
        "seq(5*n//2+4)" => 5 * k / 2 + 4,
        "factorials" => (1..=k).product(),
        "fibonacci" => (0..k).fold((0, 1), |(a, b), _| (b, a + b)).1,
        _ => name["powers-of-".len()..].parse::<u64>().unwrap().pow(k as u32 - 1),
    };
    match name {
        "lucas" => vec![1, 2, 3, 4, 7, 11, 18, 29, 47, 76, 123, 199],
        "primes" => {
            (2..=MAX_TEST_SIZE).filter(|n| (2..*n).all(|divisor| n % divisor > 0)).collect()
        }
        _ => (1..).map(term).take_while(|&n| n <= MAX_TEST_SIZE).collect(),
    }
}

const SET_NAMES: [&str; 17] = [
    "pentagonal",
    "hexagonal",
    "pronic",
    "tetrahedral",
    "lucas",
    "seq(n*(3*n-1)//2)",
    "seq(2**n-1)",
    "seq(5*n//2+4)",
    "squares",
    "cubes",
    "triangular",
    "factorials",
    "fibonacci",
    "primes",
    "powers-of-2",
    "powers-of-3",
    "powers-of-4",
];

/// Returns the text of a random set, and its membership flags for sizes up to `MAX_TEST_SIZE`.
fn generate_set(rng: &mut Rng, has_names: bool, depth: u8) -> (String, Vec<bool>) {
    let (mut items, mut flags) = (Vec::new(), vec![false; MAX_TEST_SIZE as usize + 1]);
    for _ in 0..rng.u8(1..=3) {
        let (a, b) = (rng.u64(1..7), rng.u64(2..5));
        let (item, members): (_, Vec<u64>) = match rng.u8(..10) {
            0 | 1 => (format!("{a}..{}", a + b - 2), (a..=a + b - 2).collect()),
            2 => (format!("{}..", a + b), (a + b..=MAX_TEST_SIZE).collect()),
            3..6 if depth < 2 => {
                let (inner, flags) = generate_set(rng, has_names, depth + 1);
                (
                    format!("not({inner})"),
                    (1..=MAX_TEST_SIZE).filter(|&n| !flags[n as usize]).collect(),
                )
            }
            6..9 if has_names => {
                let name = SET_NAMES[rng.usize(..SET_NAMES.len())];
                (name.into(), list_named_set_members(name))
            }
            7 if has_names || rng.bool() => (format!("{}", 20 * a), vec![20 * a]),
            _ => (format!("{a}mod{b}"), (1..=MAX_TEST_SIZE).filter(|n| n % b == a % b).collect()),
        };
        members.iter().for_each(|&n| flags[n as usize] = true);
        items.push(item);
    }
    (items.join(","), flags)
}

/// Parses `code` with `clause` set to `set`. Returns `None` if the set is empty or has too many terms.
fn parse_with_clause(code: &str, clause: &str, set: &str) -> Option<Rule> {
    let result = format!("{code} {clause}={set}").parse::<Rule>();
    let is_expected_error =
        |error: String| error.contains("has no sizes") || error.contains("at most 12");
    result
        .inspect_err(|error| assert!(is_expected_error(error.to_string()), "`{set}`: {error}"))
        .ok()
}

#[test]
fn random_sets_match_reference_and_round_trip() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..4000 {
        let (text, flags) = generate_set(&mut rng, true, 0);
        let Some(parsed) = parse_with_clause("4.0", "some-part", &text) else { continue };
        assert_eq!(parse_rule(&parsed.to_string()), parsed, "`{text}`");
        assert_eq!(parse_rule(&parsed.to_short_string()), parsed, "`{text}`");
        let Some(set) = &parsed.clauses().some_part else {
            assert!(!flags[1..].contains(&false), "`{text}`");
            continue;
        };
        assert_eq!(Vec::from_iter((0..=MAX_TEST_SIZE).map(|n| set.contains(n))), flags, "`{text}`");
        let range = rng.u64(..20)..rng.u64(..=MAX_TEST_SIZE);
        let members = range.clone().filter(|&n| flags[n as usize]);
        assert!(set.iter_members(range).eq(members), "`{text}`");
    }
}

#[test]
fn merging_take_clause_preserves_moves() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..4000 {
        let code = RuleKind::ALL[rng.usize(..RuleKind::ALL.len())].generate_text(&mut rng);
        let (text, flags) = generate_set(&mut rng, true, 0);
        let (before, Some(after)) = (parse_rule(&code), parse_with_clause(&code, "take", &text))
        else {
            continue;
        };
        for (digit_index, &taken) in (0..).zip(&flags) {
            let expected =
                before.get_digit(digit_index) | if taken { Digit::TAKE } else { Digit::ZERO };
            assert_eq!(
                after.get_digit(digit_index),
                expected,
                "`{code} take={text}` at {digit_index}"
            );
        }
        assert_eq!(parse_rule(&after.to_string()), after, "`{code} take={text}`");
        assert_eq!(parse_rule(&after.to_short_string()), after, "`{code} take={text}`");
    }
}

#[test]
fn equal_periodic_sets_have_same_key() {
    let (mut rng, mut keys, mut duplicate_count) = (Rng::with_seed(7), HashMap::new(), 0);
    for _ in 0..6000 {
        let (text, flags) = generate_set(&mut rng, false, 0);
        let key = |clause| parse_with_clause("4.0", clause, &text).map(|rule| rule.to_string());
        let key = ["take", "every-part"].map(key);
        let (first_key, first_text) = keys.entry(flags).or_insert((key.clone(), text.clone()));
        assert_eq!(*first_key, key, "`{first_text}` and `{text}`");
        duplicate_count += usize::from(*first_text != text);
    }
    assert!(duplicate_count > 2000, "only {duplicate_count} sets were generated with two texts");
}

#[test]
fn canonical_sets_use_smallest_moduli() {
    for (input, canonical) in [
        ("1mod4,3mod4", "odd"),
        ("7mod5", "2mod5"),
        ("0mod6,2mod6,4mod6,3mod6", "even,0mod3"),
        ("1mod3,2mod3", "not(0mod3)"),
        ("not(2,3,7)", "1,4..6,8.."),
        ("2,not(even,3)", "2,not(3,even)"),
        ("not(not(cubes))", "cubes"),
        ("powers-of-4,powers-of-2", "powers-of-2"),
    ] {
        assert_eq!(parse_set(input).to_string(), canonical);
    }
    assert_canonical_strings(&[
        ("take=primes,not(primes)", "0.[3]"),
        ("0.3 take=not(1,primes)", "0.0 take=not(primes)"),
    ]);
}

#[test]
fn enumerates_sparse_sets_up_to_u64_max() {
    for (name, expected_count) in
        [("factorials", 20), ("fibonacci", 92), ("powers-of-3", 41), ("cubes", 2_642_245)]
    {
        assert_eq!(parse_set(name).iter_members(0..u64::MAX).count(), expected_count, "{name}");
    }
    let last_member = |name| parse_set(name).iter_members(u64::MAX - (1 << 34)..u64::MAX).last();
    assert_eq!(last_member("squares"), Some(u64::from(u32::MAX).pow(2)));
    assert_eq!(last_member("triangular"), Some(3_037_000_500 * 6_074_000_999));
    assert_eq!(parse_set("primes").find_first_in(u64::MAX - 70..u64::MAX), Some(u64::MAX - 58));
}
