//! Random rules of every kind, validated against brute force and the search without theorems.

use std::collections::HashMap;

use fastrand::Rng;

use super::{parse_misere_rule, run_search};
use crate::misere::presentation::{compute_relations, format_word};
use crate::misere::wild::WildSearch;
use crate::misere::{Quotient, SearchLimits, compute_genera, is_tame};
use crate::period::Theorem;
use crate::rule::{Rule, random};
use crate::stop::Stop;

/// Maps each position with at most `max_counters` counters and heaps up to `last_heap` to whether
/// it is a P-position.
fn compute_reference_outcomes(
    rule: &Rule,
    max_counters: u64,
    last_heap: u64,
) -> HashMap<Vec<u64>, bool> {
    let mut positions = vec![Vec::new()];
    let mut outcomes = HashMap::from([(Vec::new(), false)]);
    let moves: Vec<Vec<_>> = (0..=last_heap).map(|heap| rule.options(heap).collect()).collect();
    // Lexicographic order by descending heap size visits each position after all its options.
    for heap in 1..=last_heap {
        let mut index = 0;
        while let Some(smaller) = positions.get(index) {
            let position = [smaller, &[heap][..]].concat();
            index += 1;
            if position.iter().sum::<u64>() > max_counters {
                continue;
            }
            let mut options = (0..position.len()).flat_map(|moved_index| {
                let other_heaps = [&position[..moved_index], &position[moved_index + 1..]].concat();
                moves[position[moved_index] as usize].iter().map(move |parts| {
                    let mut option = [&other_heaps[..], parts].concat();
                    option.sort_unstable();
                    option
                })
            });
            let is_p = options.next().is_some_and(|first| !outcomes[&first])
                && options.all(|option| !outcomes[&option]);
            outcomes.insert(position.clone(), is_p);
            positions.push(position);
        }
    }
    outcomes
}

/// Validates the quotients of `rule_count` random rules against brute force, and returns the
/// number of positions checked.
fn check_predictions(rule_count: u64, max_counters: u64, bound: u32) -> usize {
    let mut checked_count = 0;
    for seed in 0..rule_count {
        let rule = random::generate_rule(&mut Rng::with_seed(seed)).to_misere_play();
        let (search, _) = run_search(
            &rule,
            SearchLimits { quotient_bound: bound, ..SearchLimits::from_max_heap(max_counters) },
        );
        let (values, quotient) = (search.values(), search.summary().quotient);
        let (last_heap, element): (_, &dyn Fn(u64) -> u64) = match search.proof() {
            Some(proof) => (max_counters, &|heap| proof.pattern.predict_value(values, heap)),
            None => (values.len() as u64 - 1, &|heap| values[heap as usize].into()),
        };
        for (position, is_p) in compute_reference_outcomes(&rule, max_counters, last_heap) {
            let product =
                position.iter().fold(0, |x, &heap| quotient.multiply_elements(x, element(heap)));
            assert_eq!(
                quotient.is_p(product),
                is_p,
                "rule {rule}: wrong outcome for position {position:?}"
            );
            checked_count += 1;
        }
    }
    checked_count
}

#[test]
fn quotients_predict_small_position_outcomes() {
    assert!(check_predictions(150, 16, 60) > 50_000);
}

#[test]
#[ignore = "takes a minute"]
fn two_thousand_rules_match_reference_up_to_25_counters() {
    println!("{} positions", check_predictions(2000, 25, 200));
}

/// Runs the general search, which uses neither the tameness nor the periodicity theorem.
fn run_search_without_theorems(rule: &Rule, limits: SearchLimits) -> WildSearch {
    let mut wild = WildSearch::new();
    while wild.elements().len() as u64 <= limits.max_heap {
        assert_eq!(wild.run_slice(rule, limits.max_heap + 1, &limits), Ok(()), "{rule}");
    }
    wild
}

#[test]
fn proved_pattern_and_quotient_hold_for_later_heaps() {
    let mut proof_counts = [0; 3];
    for seed in 0..600 {
        let rule = random::generate_rule(&mut Rng::with_seed(seed)).to_misere_play();
        let (search, _) = run_search(
            &rule,
            SearchLimits { quotient_bound: 30, ..SearchLimits::from_max_heap(120) },
        );
        let Some(proof) = search.proof().filter(|proof| proof.theorem == Theorem::Quotient) else {
            continue;
        };
        let extended = run_search_without_theorems(
            &rule,
            SearchLimits::from_max_heap(3 * proof.computed_to + 50),
        );
        assert_eq!(extended.summary().quotient, search.summary().quotient, "{rule}");
        for (heap, &element) in (0..).zip(extended.elements()) {
            assert_eq!(
                proof.pattern.predict_value(search.values(), heap),
                u64::from(element),
                "{rule}"
            );
        }
        proof_counts[0] += usize::from(!rule.is_unconstrained());
        proof_counts[1] += usize::from(!rule.repeating_digits().is_empty());
        proof_counts[2] += usize::from(rule.find_max_parts() > Some(2));
    }
    assert!(
        proof_counts.iter().all(|&count| count >= 5),
        "expected at least 5 proofs per rule category, got {proof_counts:?}"
    );
}

#[test]
fn tame_theorem_matches_general_search() {
    let named = ["nim", "lasker", "0.[7]", "{2+}.[3]", "lasker some-part=2", "0.0 take=squares"];
    let random =
        (0..400).map(|seed| random::generate_rule(&mut Rng::with_seed(seed)).to_misere_play());
    let tame: Vec<_> =
        named.map(parse_misere_rule).into_iter().chain(random.filter(is_tame)).collect();
    assert!(tame.len() > 25 && tame.iter().all(is_tame));
    for rule in tame {
        let (search, stop_reason) = run_search(&rule, SearchLimits::from_max_heap(14));
        assert!(matches!(stop_reason, Stop::Heaps | Stop::Proof), "{rule}");
        let wild = run_search_without_theorems(
            &rule,
            SearchLimits::from_max_heap(search.values().len() as u64 - 1),
        );
        assert_eq!(wild.elements(), search.values(), "{rule}");
        let (expected, actual) = (wild.summary(), search.summary());
        assert_eq!(
            (expected.quotient, expected.growth),
            (actual.quotient, actual.growth),
            "{rule}"
        );
    }
}

#[test]
fn tame_element_pattern_is_minimal() {
    for (text, expected) in [("nim", [4, 1, 1]), ("lasker", [5, 4, 4]), ("0.333", [0, 4, 0])] {
        let (search, _) = run_search(&parse_misere_rule(text), SearchLimits::from_max_heap(1000));
        let proof = search.proof().unwrap();
        let pattern = proof.pattern;
        assert_eq!([pattern.preperiod, pattern.period, pattern.saltus], expected, "{text}");
        assert_eq!(proof.theorem, Theorem::Tame);
        for (heap, &element) in (0..).zip(
            run_search_without_theorems(&parse_misere_rule(text), SearchLimits::from_max_heap(30))
                .elements(),
        ) {
            assert_eq!(pattern.predict_value(search.values(), heap), u64::from(element), "{text}");
        }
    }
}

#[test]
fn nim_relations_match_computed_monoid() {
    let wild =
        run_search_without_theorems(&parse_misere_rule("nim"), SearchLimits::from_max_heap(8));
    let quotient: Quotient = wild.summary().quotient;
    let format_relation = |(word, element): &(Vec<u32>, u64)| {
        format!("{} = {}", format_word(word), quotient.format_element(*element))
    };
    assert_eq!(
        compute_relations(wild.monoid()).iter().map(format_relation).collect::<Vec<_>>(),
        quotient.format_relations()
    );
}

#[test]
fn relations_yield_unique_normal_forms() {
    for (text, heaps) in [("kayles", 30), ("0.123", 20), ("0.07", 26), ("0.6", 14)] {
        let wild = run_search_without_theorems(
            &parse_misere_rule(text),
            SearchLimits::from_max_heap(heaps),
        );
        let (monoid, relations) = (wild.monoid(), compute_relations(wild.monoid()));
        let is_rewritten = |word: &Vec<u32>| {
            relations
                .iter()
                .any(|(left, _)| left.iter().zip(word).all(|(left, exponent)| left <= exponent))
        };
        let mut words = vec![vec![0; monoid.generators.len()]];
        for generator in 0..monoid.generators.len() {
            let mut next = 0;
            while let Some(mut word) = words.get(next).cloned() {
                word[generator] += 1;
                words.extend(Some(word).filter(|word| !is_rewritten(word)));
                next += 1;
                assert!(words.len() <= monoid.order(), "{text}");
            }
        }
        let quotient = wild.summary().quotient;
        let normal_forms: Vec<_> =
            (0..quotient.order()).map(|element| quotient.format_element(element)).collect();
        assert_eq!(
            words.iter().map(|word| format_word(word)).collect::<Vec<_>>(),
            normal_forms,
            "{text}"
        );
    }
}

#[test]
fn genus_matches_normal_value_and_outcome() {
    for seed in 0..60 {
        let rule = random::generate_rule(&mut Rng::with_seed(seed));
        let (values, outcomes) =
            (crate::definition::values(&rule, 10), compute_reference_outcomes(&rule, 10, 10));
        for (heap, genus) in compute_genera(&rule, 10, usize::MAX).iter().enumerate().skip(1) {
            assert_eq!(genus.value, values[heap], "{rule}");
            assert_eq!(genus.exponents[0] == 0, outcomes[&vec![heap as u64]], "{rule}");
        }
    }
}
