//! Tests on games with known patterns, and on transient patterns that unsound provers accept.

use super::{LazySequence, to_tuple};
use crate::period::sandwich;
use crate::period::{
    Certificate, Pattern, Proof, ProofError, SandwichBound, Theorem, Thresholds, check_pattern,
    check_proof, derive_required_proof, find_least_pattern,
};

fn require_proof(rule: &str) -> Proof {
    LazySequence::from_rule_text(rule)
        .find_first_proof(2000)
        .unwrap_or_else(|| panic!("no proof for rule {rule} within 2000 heaps"))
}

const PROVED_GAMES: &[(&str, &str, (u64, u64, u64))] = &[
    ("0.0", "guy-smith", (0, 1, 0)),
    ("0.33", "guy-smith", (0, 3, 0)),
    ("kayles", "guy-smith", (71, 12, 0)),
    ("4.4", "guy-smith", (72, 12, 0)),
    ("0.4", "guy-smith", (54, 34, 0)),
    ("0.45", "guy-smith", (498, 20, 0)),
    ("4.12", "guy-smith", (6, 7, 0)),
    ("4.0 take=odd", "guy-smith", (1, 2, 0)),
    ("nim", "all-but", (0, 1, 1)),
    ("lasker split-heap=1..7", "all-but", (9, 1, 1)),
    ("lasker", "residue", (1, 4, 4)),
    ("4!.[3]", "residue", (1, 4, 4)),
    ("4=.[3]", "residue", (0, 1, 1)),
    ("C.[3]", "residue", (1, 4, 4)),
    ("8.[3]", "residue", (1, 8, 8)),
    ("lasker split-heap=3..", "residue", (1, 4, 4)),
    ("lasker some-part=3", "residue", (1, 8, 8)),
    ("lasker some-part=7", "residue", (1, 16, 16)),
    ("lasker some-part=4,6,7", "residue", (32, 8, 8)),
    ("4.0 take=even", "residue", (1, 8, 4)),
    ("4.[32]", "residue", (1, 4, 4)),
    ("{2..5}.[3]", "residue", (7, 5, 8)),
    ("0.FF", "austin", (0, 1, 1)),
    ("0.3F", "austin", (0, 6, 3)),
    ("0.28", "austin", (1, 53, 16)),
    ("0.9C", "austin", (28, 36, 16)),
    ("0.B8", "austin", (9, 7, 4)),
    ("0.F8", "austin", (7, 6, 4)),
    ("0.209", "carries", (1, 9, 3)),
    ("0.338", "carries", (1, 17, 6)),
    ("0.129", "carries", (55, 9, 3)),
    ("0.3[35]", "carries", (6, 15, 12)),
    ("{4}!.0", "carries", (4, 6, 1)),
    ("{5}!.0", "carries", (5, 10, 1)),
    ("{2..5}!.0", "carries", (9, 1, 1)),
    ("8!.[3]", "carries", (1, 8, 8)),
    ("{2+}.[3]", "carries", (7, 5, 8)),
    ("{2+}.0", "carries", (1, 1, 1)),
    ("{3+}.0", "carries", (1, 2, 1)),
    ("{2+!}.0", "carries", (9, 1, 1)),
    ("0.0 take=powers-of-2", "sandwich", (0, 3, 0)),
    ("take=seq(n*n*2-1)", "sandwich", (0, 2, 0)),
    ("0.0 take=powers-of-3", "sandwich", (0, 2, 0)),
    ("4.0 take=powers-of-2", "sandwich", (1, 6, 0)),
    ("0.0 take=1,primes", "sandwich", (0, 4, 0)),
    ("lasker some-part=squares", "sandwich", (1, 4, 4)),
    ("lasker some-part=triangular", "sandwich", (1, 4, 4)),
    ("lasker split-heap=not(squares)", "sandwich", (1, 4, 4)),
];

#[test]
fn proves_known_patterns() {
    for &(rule, theorem, expected) in PROVED_GAMES {
        let proof = require_proof(rule);
        assert_eq!(
            (proof.theorem.as_str(), to_tuple(proof.pattern)),
            (theorem, expected),
            "{rule}"
        );
    }
    assert_eq!(require_proof("kayles").computed_to, 2 * 71 + 2 * 12 + 2 - 1);
    assert_eq!(require_proof("0.3003330[3]").theorem, Theorem::AllBut);
}

#[test]
fn proves_patterns_with_many_parts_or_long_preperiod() {
    for (rule, theorem, expected) in [
        ("{7}!.0", Theorem::Carries, (7, 21, 1)),
        ("0.3FC", Theorem::CancellingPair, (481, 10, 8)),
        ("CUT{1,4,13+}", Theorem::CancellingPair, (1, 24, 8)),
    ] {
        let mut game = LazySequence::from_rule_text(rule);
        let proof = game.find_proof_at(2000).expect(rule);
        assert_eq!((proof.theorem, to_tuple(proof.pattern)), (theorem, expected), "{rule}");
        let values = game.compute_to(2000).to_vec();
        assert_eq!(check_proof(&game.rule, &proof, &values), Ok(()), "{rule}");
    }
}

#[test]
fn proof_description_names_theorem_and_numbers() {
    for (rule, phrases) in [
        ("kayles", ["G(n + 12) = G(n) for 71 <= n <= 155.", "Guy–Smith periodicity theorem"]),
        ("0.3F", ["G(n + 6) = G(n) + 3 for 0 <= n <= 47.", "Austin's theorem"]),
        ("take=powers-of-2", ["The game 0.33 has a subset", "0.[330] has a superset"]),
    ] {
        let description = require_proof(rule).describe_proof();
        assert!(phrases.iter().all(|phrase| description.contains(phrase)), "{description}");
    }
}

#[test]
fn sequence_sets_match_published_values() {
    let mut pentagonal = LazySequence::from_rule_text("take=seq(n*(3*n-1)//2)");
    let expected = [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 0, 1, 0];
    assert_eq!(pentagonal.compute_to(19), expected);
    assert_eq!(
        pentagonal.compute_to(3000),
        LazySequence::from_rule_text("S(pentagonal)").compute_to(3000)
    );
    let sink = LazySequence::from_rule_text("Sink(2,5,7)").compute_to(11).to_vec();
    assert_eq!(sink, [0, 1, 1, 2, 2, 1, 3, 2, 0, 0, 3, 1]);
    assert_eq!(require_proof("Sink(2,5,7)").pattern.period, 22);
}

#[test]
fn sandwich_search_skips_bounds_with_long_prefix() {
    let approximate = |text: &str| {
        text.parse::<crate::rule::Rule>().unwrap().approximate_periodically(1, 2, true, 100)
    };
    assert_eq!(approximate("take=powers-of-3,1000000"), None);
    assert_eq!(approximate("take=powers-of-3,999999").unwrap().to_string(), "0.[30]");
}

#[test]
fn proves_lasker_some_part_subsets() {
    for set in 1..256 {
        let sizes: Vec<_> =
            (1..=8).filter(|n| set >> (n - 1) & 1 == 1).map(|n| n.to_string()).collect();
        let rule = format!("lasker some-part={}", sizes.join(","));
        assert_eq!(to_tuple(require_proof(&rule).pattern) == (1, 4, 4), set & 3 != 0, "{rule}");
    }
}

#[test]
fn capped_lasker_has_nim_pattern() {
    for cap in (1..=40).chain([300]) {
        let pattern = require_proof(&format!("lasker split-heap=1..{cap}")).pattern;
        assert_eq!((pattern.period, pattern.saltus), (1, 1), "{cap}");
    }
}

/// From arXiv:1803.02621, Proposition 8, and arXiv:2203.02457, Theorem 3.
#[test]
fn cut_games_match_published_periods() {
    let cuts = [
        ("{2,4,5}.0", "0101", 2),
        ("{2,4,7}.0", "010101", 2),
        ("{2,5}.0", "010123231454323245456767", 8),
        ("{2,7}.0", "010101232323145454323232454545676767", 8),
    ];
    for (rule, period, saltus) in cuts {
        let mut game = LazySequence::from_rule_text(rule);
        let first: String =
            game.compute_to(period.len() as u64)[1..].iter().map(u32::to_string).collect();
        let pattern = require_proof(rule).pattern;
        assert_eq!((first.as_str(), to_tuple(pattern)), (period, (1, period.len() as u64, saltus)));
    }
}

#[test]
fn rejects_transient_patterns() {
    // Each entry is a rule, a pattern that too short a window would accept, and a heap it holds to.
    let transient_patterns = [
        ("0.4", (0, 1, 0), 2),
        ("0.04", (0, 1, 0), 3),
        ("0.004", (0, 1, 0), 4),
        ("4.0", (0, 1, 0), 1),
        ("0.36?", (1, 3, 0), 9),
        ("0.16!", (3, 3, 0), 13),
        ("C.1 some-part=2", (38, 3, 0), 54),
        ("kayles split-heap=1..300", (71, 12, 0), 300),
        ("lasker split-heap=1..7", (1, 4, 4), 10),
        ("0.F6", (604, 43, 32), 1928),
    ];
    for (rule, (preperiod, period, saltus), holds_to) in transient_patterns {
        let (mut game, pattern) =
            (LazySequence::from_rule_text(rule), Pattern { preperiod, period, saltus });
        assert_eq!(check_pattern(pattern, game.compute_to(holds_to)), Ok(()), "{rule}");
        assert!(matches!(
            check_pattern(pattern, game.compute_to(holds_to + 40)),
            Err(ProofError::PatternMismatch(_))
        ));
        assert_eq!(game.find_first_proof(holds_to), None, "{rule}");
    }
}

#[test]
fn hexadecimal_f6_pattern_fails_at_heap_1929() {
    let mut game = LazySequence::from_rule_text("0.F6");
    assert_eq!(
        find_least_pattern(game.compute_to(1900), &Thresholds::default()).map(to_tuple),
        Some((604, 43, 32))
    );
    assert_eq!(game.compute_to(2000)[1929], 326);
    assert_eq!(find_least_pattern(game.compute_to(2000), &Thresholds::default()), None);
    assert_eq!(game.find_proof_at(2000), None);
}

#[test]
fn unsupported_rules_have_no_proof() {
    for rule in ["grundy", "0.0 take=primes", "4.0 take=squares", "lasker every-part=2.."] {
        assert_eq!(LazySequence::from_rule_text(rule).find_first_proof(600), None, "{rule}");
    }
}

#[test]
fn rejects_window_overflow() {
    let rule = format!("0.[{}7]", "0".repeat(1 << 16)).parse().unwrap();
    let pattern = Pattern { preperiod: 1, period: 1 << 48, saltus: 0 };
    assert_eq!(derive_required_proof(&rule, pattern), None);
}

#[test]
fn octal_161_and_36_first_differ_at_heap_519() {
    let (mut a, mut b) =
        (LazySequence::from_rule_text("0.161"), LazySequence::from_rule_text("0.36"));
    assert_eq!(
        a.compute_to(600).iter().zip(b.compute_to(600)).position(|(a, b)| a != b),
        Some(519)
    );
}

#[test]
fn rejects_mutated_proofs() {
    let additional_rules =
        ["4!.33", "0.77 some-part=1", "kayles split-heap=1..300", "0.3003330[3]"];
    // Skip these rules, whose expensive checks would be repeated for every mutation.
    let expensive_rules = ["0.129", "{2..5}!.0", "{2+!}.0", "{2+}.[3]"];
    for rule in PROVED_GAMES
        .iter()
        .map(|entry| entry.0)
        .filter(|rule| !expensive_rules.contains(rule))
        .chain(additional_rules)
    {
        let mut game = LazySequence::from_rule_text(rule);
        let Some(proof) = game.find_first_proof(2000) else {
            panic!("no proof for rule {rule} within 2000 heaps")
        };
        let values = game.compute_to(proof.computed_to + 1).to_vec();
        assert_eq!(check_proof(&game.rule, &proof, &values), Ok(()), "{rule}");

        let edits: [fn(&mut Proof); 7] = [
            |proof| proof.pattern.preperiod += 1,
            |proof| proof.pattern.preperiod = proof.pattern.preperiod.wrapping_sub(1),
            |proof| proof.pattern.period = 0,
            |proof| proof.pattern.saltus += 1,
            |proof| {
                (proof.pattern.period, proof.pattern.saltus) =
                    (2 * proof.pattern.period, 2 * proof.pattern.saltus)
            },
            |proof| proof.computed_to -= 1,
            |proof| proof.theorem = Theorem::RepeatedWindow,
        ];
        let mut mutated = vec![proof.clone(); edits.len()];
        mutated.iter_mut().zip(edits).for_each(|(proof, edit)| edit(proof));
        let certificate: serde_json::Value = serde_json::to_value(&proof.certificate).unwrap();
        let bounds = ["/lower/certificate/window/1", "/upper/certificate/multiple"];
        for field in ["/window/0", "/window/1", "/multiple", "/modulus"].into_iter().chain(bounds) {
            let mut changed = certificate.clone();
            if let Some(number) = changed.pointer_mut(field) {
                *number = (3 * number.as_u64().unwrap() + 1).into();
                let (theorem, changed) = (proof.theorem.as_str(), changed.to_string());
                let parsed =
                    Proof::from_columns(proof.pattern, theorem, proof.computed_to, &changed);
                mutated.push(parsed.unwrap());
            }
        }
        for mutated in mutated {
            assert!(
                check_proof(&game.rule, &mutated, &values).is_err(),
                "rule {rule}: accepted invalid proof {mutated:?}"
            );
        }
        let (first, last) = (proof.pattern.preperiod as usize, proof.computed_to as usize);
        for heap in [first, (first + last) / 2, last] {
            let mut changed = values.clone();
            changed[heap] ^= 1;
            // A subtraction game's window can be shorter than two periods, leaving some heaps unchecked.
            let is_read =
                last - first + 1 >= 2 * proof.pattern.period as usize || heap != (first + last) / 2;
            assert!(
                !is_read || check_proof(&game.rule, &proof, &changed).is_err(),
                "rule {rule}: accepted a wrong value at heap {heap}"
            );
        }
    }
}

#[test]
fn rejects_invalid_sandwich_bounds() {
    let mut game = LazySequence::from_rule_text("0.0 take=powers-of-2");
    let valid_proof = game.find_first_proof(100).unwrap();
    let Certificate::Sandwich(sandwich) = &valid_proof.certificate else {
        panic!("expected a sandwich certificate: {valid_proof:?}")
    };
    assert_eq!((&*sandwich.lower.game, &*sandwich.upper.game), ("0.33", "0.[330]"));
    let values = game.compute_to(100).to_vec();

    // This rule starts with the same values, but is not bounded by the certificate's games.
    let squares = "0.0 take=2,squares".parse().unwrap();
    assert_eq!(check_proof(&squares, &valid_proof, &values), Err(ProofError::HypothesesNotMet));

    // Nim is a valid upper bound with a well-formed Guy-Smith window, but its values differ.
    let nim = game.rule.to_outer_approximation(1, 1).unwrap();
    let Certificate::Shift(certificate) =
        derive_required_proof(&nim, valid_proof.pattern).unwrap().certificate
    else {
        panic!("expected a shift certificate for rule {nim}")
    };
    let upper =
        SandwichBound { game: nim.to_string(), cut: 1, modulus: 1, certificate, ..sandwich.upper };
    let mutated = sandwich::combine_bounds(valid_proof.pattern, sandwich.lower.clone(), upper);
    assert_eq!(
        check_proof(&game.rule, &mutated, &values),
        Err(ProofError::BoundMismatch(nim.to_string()))
    );
}

#[test]
fn proof_serializes_as_columns() {
    let normal = require_proof("lasker");
    let certificate = Certificate::Tame(Box::new(normal.clone()));
    let tame = Proof { theorem: Theorem::Tame, certificate, ..normal };
    for proof in [require_proof("kayles"), require_proof("0.0 take=1,primes"), normal, tame] {
        let Proof { pattern, theorem, computed_to, certificate } = &proof;
        let columns = (pattern, theorem.to_string(), computed_to, certificate.to_string());
        let bytes = postcard::to_vec(&columns).unwrap();
        assert_eq!(postcard::to_vec(&proof).unwrap(), bytes);
        assert_eq!(postcard::from_bytes::<Proof>(&bytes).unwrap(), proof);
    }
    let lasker = r#"{"window":[1,22],"multiple":1,"modulus":4}"#;
    assert_eq!(require_proof("lasker").certificate.to_string(), lasker);
}
