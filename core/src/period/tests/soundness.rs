//! Randomized soundness tests: each proved pattern must hold far beyond its proof's window.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{LazySequence, choose_word, scale_case_count};
use crate::engine::definition::compute_next_value;
use crate::engine::general::get_heap_limit;
use crate::period::pattern_search::find_pattern_in_last_half;
use crate::period::regular::RegularRule;
use crate::period::theorem_selection::to_cancelling_pair_game;
use crate::period::{Theorem, check_pattern, check_proof, residue};
use crate::rule::random::RuleKind;
use crate::rule::{Rule, SplitShape};

/// Returns the heap limits for finding a proof of `rule` and for validating it.
fn select_heap_limits(rule: &Rule) -> (u64, u64) {
    let mut digits = rule.iter_digits();
    let has_shape_constraint = digits
        .any(|d| d.get_part_counts(SplitShape::Equal) != d.get_part_counts(SplitShape::Mixed));
    let tail_splits = rule.repeating_digits().iter().any(|digit| digit.can_split());
    let (search_limit, validation_limit) =
        match (rule.find_max_parts(), tail_splits || has_shape_constraint) {
            (Some(..=2), false) => (2000, 40_000),
            (Some(..=2), true) => (600, 12_000),
            (Some(3), false) => (1000, 10_000),
            (Some(3), true) => (300, 3000),
            _ => (200, 1000),
        };
    let limit = get_heap_limit(rule).unwrap_or(u64::MAX);
    (search_limit.min(limit / 2), validation_limit.min(limit))
}

/// Proves and validates `rules`, with heap limits divided by `limit_divisor`. Returns, per theorem,
/// the number of proofs and the number validated up to 20 times the window's end.
fn validate_proofs(
    rules: impl Iterator<Item = Rule>,
    limit_divisor: u64,
) -> BTreeMap<Theorem, [usize; 2]> {
    let mut rng = Rng::with_seed(0);
    let mut counts_by_theorem = BTreeMap::<_, [usize; 2]>::new();
    for rule in rules {
        let (search_limit, validation_limit) = select_heap_limits(&rule);
        let mut game = LazySequence::new(rule.clone());
        let Some(proof) = game.find_first_proof(search_limit / limit_divisor) else { continue };
        let target_heap = 20 * (proof.computed_to + 1);
        let end = target_heap.min(validation_limit / limit_divisor);
        assert_eq!(check_pattern(proof.pattern, game.compute_to(end)), Ok(()), "{rule}: {proof:?}");
        assert_eq!(check_proof(&rule, &proof, game.compute_to(end)), Ok(()), "{rule}: {proof:?}");
        for heap in [proof.computed_to, rng.u64(proof.computed_to..=end)] {
            assert_eq!(game.find_proof_at(heap).as_ref(), Some(&proof), "{rule} at {heap}");
        }
        let counts = counts_by_theorem.entry(proof.theorem).or_default();
        *counts = [counts[0] + 1, counts[1] + usize::from(end == target_heap)];
    }
    println!("[proof count, fully validated count] by theorem: {counts_by_theorem:?}");
    counts_by_theorem
}

#[test]
fn random_proofs_are_sound_and_range_independent() {
    let mut rng = Rng::with_seed(3);
    let kinds = RuleKind::ALL.into_iter().cycle().take(scale_case_count(500));
    let counts_by_theorem = validate_proofs(kinds.map(|kind| kind.generate_rule(&mut rng)), 1);
    assert!(counts_by_theorem.len() >= 7, "too few theorems used: {counts_by_theorem:?}");
}

#[test]
fn early_proofs_are_sound() {
    let mut rng = Rng::with_seed(7);
    // Rule counts per kind, in declaration order. Expensive kinds and octal codes get fewer rules.
    for (kind, default_count) in RuleKind::ALL.into_iter().zip([150, 50, 500, 130, 80, 80, 10]) {
        let counts_by_theorem = validate_proofs(
            (0..scale_case_count(default_count)).map(|_| kind.generate_rule(&mut rng)),
            5,
        );
        assert!(!counts_by_theorem.is_empty(), "no proofs for rule kind {kind:?}");
    }
}

#[test]
fn irregular_set_proofs_are_sound() {
    let mut rng = Rng::with_seed(4);
    let counts_by_theorem =
        validate_proofs((0..scale_case_count(200)).map(|_| generate_irregular_rule(&mut rng)), 1);
    assert!(
        counts_by_theorem[&Theorem::Sandwich][0] > 20,
        "too few sandwich proofs: {counts_by_theorem:?}"
    );
}

#[test]
fn many_part_proofs_are_sound() {
    let mut rng = Rng::with_seed(6);
    let counts_by_theorem =
        validate_proofs((0..scale_case_count(16)).map(|_| generate_many_parts_rule(&mut rng)), 1);
    assert!(
        counts_by_theorem[&Theorem::Carries][0] > 5,
        "too few carries proofs: {counts_by_theorem:?}"
    );
}

/// Generates a simple rule with one or two irregular sets.
fn generate_irregular_rule(rng: &mut Rng) -> Rule {
    let mut text =
        choose_word(rng, "0.0 0.3 0.33 0.303 4.0 4.3 4.[3] 4.[3] 0.[3] 0.[30] 0.7 0.5 8.[3] 0.F");
    for clause in rng.choose_multiple(["take", "take", "some-part", "every-part", "split-heap"], 2)
    {
        let named = "squares primes powers-of-2 powers-of-3 fibonacci triangular cubes factorials \
                     pentagonal hexagonal pronic tetrahedral lucas seq(2*n*n-1) seq(3**n-2)";
        let set = match (choose_word(rng, named), rng.u8(..4)) {
            (named, 0) => format!("not({named})"),
            (named, 1) => format!("{},{named}", choose_word(rng, "1 2 1..3 5 odd 1mod3")),
            (named, _) => named,
        };
        if !text.contains(clause) && (!text.contains('=') || rng.u8(..4) == 0) {
            text += &format!(" {clause}={set}");
        }
    }
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Generates a short code with distinct parts or an unbounded number of parts.
fn generate_many_parts_rule(rng: &mut Rng) -> Rule {
    let split_digits = "{2+} {3+} {4+} {2+?} {2+!} {3+!} {2,4+} {4}! {2..4}! 8! C! 8? {2=,3+}";
    let (first, second) =
        (choose_word(rng, "0 0 1 2 3 7"), choose_word(rng, "0 0 0 3 [3] [3] [30] [2]"));
    let mut text = match rng.bool() {
        true => format!("{}.{first}{second}", choose_word(rng, split_digits)),
        false => format!("0.{first}{}{second}", choose_word(rng, split_digits)),
    };
    if rng.u8(..4) == 0 {
        let clause = choose_word(rng, "some-part every-part split-heap");
        text += &format!(" {clause}={}", choose_word(rng, "odd even 2.. 1..3 1,2,even 1mod3"));
    }
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// False patterns rarely hold through a residue window, so `validate_proofs` rarely exercises the
/// hypotheses. This test pairs each rule with other games' values: if the hypotheses hold and the
/// last P heaps of the window satisfy the mex rule, all later heaps must satisfy it too.
#[test]
fn residue_certificate_is_sound_on_other_sequences() {
    let kinds = [RuleKind::UnlimitedTake, RuleKind::RepeatingSplit, RuleKind::Hexadecimal];
    let validated_count = validate_on_other_sequences(&kinds, 1500, |rule| {
        let game = RegularRule::from_rule(rule).ok()?;
        (game.has_tail() || game.max_parts > 2).then(|| (residue::select_theorem(&game), game))
    });
    assert!(validated_count > 50, "too few certificates validated: {validated_count}");
}

#[test]
fn cancelling_pair_certificate_is_sound_on_other_sequences() {
    let validated_count = validate_on_other_sequences(&[RuleKind::Hexadecimal], 500, |rule| {
        Some((Theorem::CancellingPair, to_cancelling_pair_game(rule)?))
    });
    assert!(validated_count > 5, "too few certificates validated: {validated_count}");
}

/// Validates the certificates of `default_count` rules of `kinds` for other games' values, and returns
/// the number validated. `select_theorem` returns the theorem to apply to a rule.
fn validate_on_other_sequences(
    kinds: &[RuleKind],
    default_count: usize,
    select_theorem: fn(&Rule) -> Option<(Theorem, RegularRule)>,
) -> usize {
    let source_sequences =
        ["nim", "lasker", "lasker some-part=3", "4.0 take=even", "0.0[3]", "0.F8", "0.3F"];
    let source_sequences =
        source_sequences.map(|rule| LazySequence::from_rule_text(rule).compute_to(300).to_vec());
    let (mut rng, mut validated_count) = (Rng::with_seed(5), 0);
    for kind in kinds.iter().cycle().take(scale_case_count(default_count)) {
        let rule = kind.generate_rule(&mut rng);
        let Some((theorem, game)) = select_theorem(&rule) else { continue };
        for values in &source_sequences {
            let pattern = find_pattern_in_last_half(&values[..100]).unwrap();
            let Ok(certificate) =
                residue::find_certificate(theorem, &game, pattern, values, 0..100)
            else {
                continue;
            };
            let end = certificate.window[1] as usize + 1;
            let shift = (certificate.multiple * pattern.period) as usize;
            let satisfies_mex_rule =
                |heap: usize| compute_next_value(&rule, &values[..heap]) == values[heap];
            if (end - shift..end).all(satisfies_mex_rule) {
                let mut later_heaps = (0..12).map(|_| rng.usize(end..300));
                let violation = later_heaps.find(|&heap| !satisfies_mex_rule(heap));
                assert_eq!(violation, None, "{rule}: {certificate:?}");
                validated_count += 1;
            }
        }
    }
    validated_count
}

/// The prover rarely needs cancelling pairs, so this test applies the theorem to every pattern that
/// holds for a while. A certified pattern that holds on its window must continue.
#[test]
fn cancelling_pair_proofs_are_sound() {
    let (mut rng, mut validated_count) = (Rng::with_seed(9), 0);
    for index in 0..scale_case_count(120) {
        let rule = match index % 3 {
            0 => RuleKind::ManyHeaps.generate_rule(&mut rng),
            _ => generate_three_part_rule(&mut rng),
        };
        let Some(game) = to_cancelling_pair_game(&rule).filter(|game| game.max_parts <= 6) else {
            continue;
        };
        let (search_limit, validation_limit) = select_heap_limits(&rule);
        let mut sequence = LazySequence::new(rule.clone());
        for last_heap in [40, 160] {
            let values = sequence.compute_to(last_heap).to_vec();
            let pattern = find_pattern_in_last_half(&values).filter(|pattern| pattern.saltus > 0);
            let Some(pattern) = pattern else { continue };
            let theorem = Theorem::CancellingPair;
            let result =
                residue::find_certificate(theorem, &game, pattern, &values, 0..search_limit);
            let Ok(certificate) = result else { continue };
            let mut holds_to = |heap| check_pattern(pattern, sequence.compute_to(heap)).is_ok();
            if holds_to(certificate.window[1].max(last_heap)) {
                let end = validation_limit.min(8 * certificate.window[1]);
                assert!(holds_to(end), "{rule}: {pattern:?} {certificate:?}");
                validated_count += 1;
                break;
            }
        }
    }
    println!("validated {validated_count} certificates");
    assert!(validated_count > 5, "too few certificates validated: {validated_count}");
}

/// Generates a short hexadecimal code with a three-part move, sometimes with a clause.
pub fn generate_three_part_rule(rng: &mut Rng) -> Rule {
    let mut text = format!("0.{}", choose_word(rng, "1 2 3 3 3 B F 9"));
    let mut digits = [rng.u8(..16), rng.u8(8..16), rng.u8(..16) * rng.u8(..2)];
    rng.shuffle(&mut digits[..2]);
    text.extend(digits.map(|digit| format!("{digit:X}")));
    if rng.u8(..4) == 0 {
        let clause = choose_word(rng, "some-part every-part split-heap");
        text += &format!(" {clause}={}", choose_word(rng, "odd even 2.. 1..3 1,2,even not(0mod3)"));
    }
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}
