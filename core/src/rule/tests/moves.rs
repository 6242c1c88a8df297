//! Tests of a rule's options, standard form, periodic approximations and English description.

use fastrand::Rng;

use super::{assert_canonical_strings, parse_rule};
use crate::engine::definition;
use crate::rule::SplitShape;
use crate::rule::random::{self, RuleKind};

#[test]
fn equivalent_codes_share_standard_form() {
    for (input, standard, shift) in [
        ("4.4", "0.77", 1),
        ("4.63", "0.77", 1),
        ("4.44", "0.776", 1),
        ("0.777", "0.776", 0),
        ("0.4", "0.137", 2),
        ("officers", "0.37", 1),
        ("0.0", "0.0", 0),
        ("grundy", "grundy", 0),
    ] {
        assert_eq!(
            parse_rule(input).to_standard_form(),
            (parse_rule(standard), shift),
            "`{input}`"
        );
    }
    assert_ne!(parse_rule("0.161").to_standard_form().0, parse_rule("0.36").to_standard_form().0);
}

#[test]
fn standard_form_preserves_shifted_values() {
    let mut rng = Rng::with_seed(3);
    let mut changed_count = 0;
    for iteration in 0..1200 {
        let original = if iteration % 2 == 0 {
            RuleKind::Octal.generate_rule(&mut rng)
        } else {
            random::generate_rule(&mut rng)
        };
        let (standard, shift) = original.to_standard_form();
        if standard != original {
            changed_count += 1;
            let (shift, max_heap) =
                (shift as usize, random::choose_max_test_heap(&original).min(60));
            let values = definition::values(&original, max_heap + shift as u64);
            assert!(values[..shift].iter().all(|&value| value == 0), "`{original}`");
            assert_eq!(values[shift..], definition::values(&standard, max_heap), "`{original}`");
            assert_eq!(standard.to_standard_form(), (standard, 0), "`{original}`");
        }
    }
    assert!(changed_count > 500, "only {changed_count} rules differ from their standard form");
}

#[test]
fn descriptions_match_expected_text() {
    for (text, expected) in [
        ("0.0", "No heap has a move."),
        ("kayles", "Remove 1 or 2 counters from a heap, leaving at most 2 heaps."),
        ("grundy", "Split a heap into 2 heaps of different sizes."),
        ("8?.0", "Split a heap into 3 heaps that are not all equal."),
        (
            "couples",
            "Split a heap into 2 heaps. A heap may be split only if its size is 3 or more.",
        ),
        ("0.0 take=odd", "Remove 1, 3, 5, … counters from a heap, leaving one heap or none."),
        (
            "0.0 take=primes,squares",
            "Remove a number of counters that is a square or a prime from a heap, leaving one heap \
             or none.",
        ),
        (
            "4.0 take=not(primes) every-part=0mod3 misere",
            "Split a heap into 2 heaps; or remove a number of counters that is not a prime from a \
             heap, leaving one heap or none. A split is allowed only if the size of every part is a multiple of 3. \
             The player who cannot move wins.",
        ),
        (
            "0.6[1]",
            "Remove 1 counter from a heap, leaving 1 or 2 heaps; or remove a whole heap of 2 or more \
             counters.",
        ),
    ] {
        assert_eq!(parse_rule(text).describe_moves(), expected);
    }
    assert!(parse_rule("0.0 take=even,9999").describe_moves().contains("18, 20, …"));
}

/// Returns all ascending partitions of `total` whose parts are at least `min_part`.
fn list_partitions(total: u64, min_part: u64) -> Vec<Vec<u64>> {
    let starting_with = |part| {
        list_partitions(total - part, part).into_iter().map(move |rest| [vec![part], rest].concat())
    };
    if total == 0 { vec![Vec::new()] } else { (min_part..=total).flat_map(starting_with).collect() }
}

#[test]
fn options_match_brute_force_partitions() {
    let mut rng = Rng::with_seed(4);
    let mut all_partitions = Vec::from_iter((0..=14).flat_map(|total| list_partitions(total, 1)));
    all_partitions.sort();
    for _ in 0..3000 {
        let (rule, heap) = (random::generate_rule(&mut rng), rng.u64(..=14));
        let is_option = |parts: &&Vec<u64>| {
            heap.checked_sub(parts.iter().sum()).is_some_and(|removal_count| {
                rule.get_digit(removal_count)
                    .get_part_counts(SplitShape::from_parts(parts))
                    .contains(parts.len() as u64)
                    && (parts.len() < 2 || rule.clauses().allows_split(heap, parts))
            })
        };
        let mut options = Vec::from_iter(rule.options(heap));
        options.sort();
        assert_eq!(
            options,
            Vec::from_iter(all_partitions.iter().filter(is_option).cloned()),
            "`{rule}` {heap}"
        );
    }
}

#[test]
fn enumerates_sparse_options_of_large_heaps() {
    for (text, expected_count) in [
        ("0.0 take=2,5,7", 3),
        ("0.2[1]", 2),
        ("4.0 some-part=1..3", 3),
        ("0.4[4] split-heap=1..7", 0),
        ("0.[4] every-part=1..3", 6),
        ("8=.0", 1),
        ("4.8 every-part=odd", 0),
    ] {
        assert_eq!(parse_rule(text).options(u64::MAX).count(), expected_count, "`{text}`");
    }
    assert_eq!(parse_rule("4.0 every-part=2mod7").options(7 * 500 + 4).count(), 251);
    assert_eq!(
        parse_rule("{5}!.0").options(1 << 60).next(),
        Some(vec![1, 2, 3, 4, (1 << 60) - 10])
    );
}

#[test]
fn misere_clause_changes_only_play_convention() {
    assert_canonical_strings(&[
        ("Kayles MISÈRE", "0.77 misere"),
        ("4.0 take=1 misere", "4.3 misere"),
    ]);
    let misere = parse_rule("4.4 misere");
    assert_eq!(misere.to_normal_play(), parse_rule("4.4"));
    assert_eq!(parse_rule("4.4").to_misere_play(), misere);
    assert!(misere.is_misere() && !misere.is_octal());
    assert_eq!(misere.to_standard_form(), (misere, 0));
}

#[test]
fn max_listed_size_includes_one_cycle() {
    for (text, expected) in [
        ("0.0 take=1,2002", 2002),
        ("0.77 split-heap=1..3000", 3000),
        ("take=1,7mod500", 501),
        ("4.3 some-part=not(900,even)", 2),
        ("4.3 some-part=not(901,even)", 901),
        ("take=not(900,primes)", 900),
    ] {
        assert_eq!(parse_rule(text).find_max_listed_size(), expected, "`{text}`");
    }
}

#[test]
fn periodic_approximations_bound_options() {
    let (mut rng, mut strict_count) = (Rng::with_seed(5), 0);
    for _ in 0..1500 {
        let original = RuleKind::UnlimitedTake.generate_rule(&mut rng);
        let (threshold, modulus, heap) = (rng.u64(1..40), rng.u64(1..25), rng.u64(..150));
        let options =
            |rule: &crate::Rule| std::collections::HashSet::<_>::from_iter(rule.options(heap));
        let (exact, outer) =
            (options(&original), original.to_outer_approximation(threshold, modulus));
        for (bound, is_outer) in
            [(original.to_inner_approximation(threshold, modulus), false), (outer, true)]
        {
            let Some(bound) = bound else { continue };
            let approximate = options(&bound);
            assert!(bound.irregular_takes().is_empty());
            let is_bounded = if is_outer {
                exact.is_subset(&approximate)
            } else {
                approximate.is_subset(&exact)
            };
            assert!(
                is_bounded && (heap > threshold || approximate == exact),
                "`{original}`, `{bound}` at {heap}"
            );
            strict_count += usize::from(approximate != exact);
        }
    }
    assert!(strict_count > 300, "only {strict_count} approximations differ from the exact options");
}

#[test]
fn triangular_subtraction_matches_known_values() {
    let expected = [0, 1, 0, 1, 0, 1, 2, 3, 2, 0, 1, 0, 1, 0, 1, 2, 3, 2, 0, 1];
    assert_eq!(definition::values(&parse_rule("take=triangular"), 19), expected);
}
