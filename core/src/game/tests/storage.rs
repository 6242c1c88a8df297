//! Tests that every storage representation matches an in-memory reference computation.

use super::*;
use crate::engine::Engine;
use crate::period::Certificate;
use crate::rule::random;

#[test]
fn random_rules_match_reference() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let rule = random::generate_rule(&mut rng);
        let heaps = rng.u64(..=2 * random::choose_max_test_heap(&rule));
        let heaps = heaps.min(general::get_heap_limit(&rule).unwrap_or(heaps));
        let mut game = create_game(&rule, &DEFAULT_TUNING);
        advance_with_reloads(&mut game, &Goal::heaps(heaps / 2), &mut rng, 2);
        advance_with_reloads(&mut game, &Goal::heaps(heaps), &mut rng, 2);
        assert_matches_reference(&game, &compute_reference_values(&rule, heaps), &mut rng);
    }
}

#[test]
fn windowed_history_matches_reference() {
    let mut rng = Rng::with_seed(2);
    // Heaps before and after the pattern is observed, one before the proof, and at the proof.
    let cases: [(&str, &[u64]); 6] = [
        ("0.16", &[300_000, 450_000, 509_620, 509_621, 600_000]),
        ("0.56", &[326_900, 330_000, 450_000, 700_000]),
        ("0.106", &[100_000, 123_456]),
        ("0.454000001", &[200_000]),
        ("0.454[1]", &[200_000]),
        ("0.454 split-heap=3..", &[200_000]),
    ];
    for (rule, max_heaps) in cases {
        let rule = rule.parse().unwrap();
        let values = compute_reference_values(&rule, max_heaps[max_heaps.len() - 1]);
        let mut game = create_game(&rule, &SMALL_TUNING);
        advance_until(&mut game, max_heaps[0], is_windowed);
        for &heaps in max_heaps {
            advance_with_reloads(&mut game, &Goal::heaps(heaps), &mut rng, 8);
            assert_matches_reference(&game, &values[..=heaps as usize], &mut rng);
        }
    }
}

/// Returns whether the takes of `heap` and its splits with a part up to `max_small_part` reach all
/// smaller values.
fn is_resolved_within(rule: &Rule, values: &[u32], heap: usize, max_small_part: usize) -> bool {
    let digits = || {
        rule.filter_prefix_digits(|_| true)
            .map(|(digit_index, digit)| (digit_index as usize, digit))
    };
    let takes =
        digits().filter(|(_, digit)| digit.can_leave_one_heap()).map(|(k, _)| values[heap - k]);
    let splits = (1..=max_small_part).flat_map(|part| {
        let digits = digits().filter(|(_, digit)| digit.can_split());
        digits.map(move |(k, _)| values[part] ^ values[heap - k - part])
    });
    let mut unreached = (1u128 << values[heap]) - 1;
    takes.chain(splits).any(|option| {
        unreached &= !(1 << option);
        unreached == 0
    })
}

#[test]
fn repeated_window_part_limit_is_minimal_and_deterministic() {
    const WIDE_WINDOW_TUNING: TuningParameters = TuningParameters {
        part_limit_range: [1 << 15; 2],
        max_hashes: 64,
        ..REPEATED_WINDOW_TUNING
    };
    let (mut rng, mut doubled) = (Rng::with_seed(3), false);
    for (rule, standard_heap_count) in [("0.56", 700_000), ("0.354", 20_200_000), ("0.16", 600_000)]
    {
        let rule: Rule = rule.parse().unwrap();
        let values = compute_reference_values(&rule, standard_heap_count);
        let standard_proof = period::find_proof(&rule, &values).unwrap();
        let mut first = create_game(&rule, &REPEATED_WINDOW_TUNING);
        assert_eq!(
            advance_with_reloads(&mut first, &Goal::heaps(standard_heap_count), &mut rng, 8).0,
            Stop::Proof
        );
        let summary = first.summary(&LOW_THRESHOLDS).unwrap();
        let proof = summary.proof.clone().unwrap();
        assert_eq!(proof.pattern, standard_proof.pattern, "{rule}");
        assert_statistics_match(&rule, &summary, &values);

        let Certificate::RepeatedWindow(certificate) = proof.certificate else {
            panic!("{proof:?}")
        };
        let (max_small_part, window) = (certificate.max_small_part, certificate.window);
        let is_sufficient = |max_small_part: u64| {
            let mut heaps = (window[0]..=window[1]).map(|heap| heap as usize);
            summary.rarity.unwrap().last_heap <= max_small_part
                && heaps
                    .all(|heap| is_resolved_within(&rule, &values, heap, max_small_part as usize))
        };
        assert!(
            is_sufficient(max_small_part)
                && (max_small_part == REPEATED_WINDOW_TUNING.min_certificate_part_limit
                    || !is_sufficient(max_small_part / 2)),
            "{rule}"
        );
        doubled |= max_small_part / 2
            >= summary
                .rarity
                .unwrap()
                .last_heap
                .max(REPEATED_WINDOW_TUNING.min_certificate_part_limit);

        let mut second = create_game(&rule, &WIDE_WINDOW_TUNING);
        assert_eq!(
            second.advance(&Goal::heaps(proof.computed_to - 1), &mut |_| false).unwrap(),
            Stop::Heaps
        );
        assert_eq!(
            second.advance(&Goal::heaps(proof.computed_to), &mut |_| false).unwrap(),
            Stop::Proof
        );
        assert_eq!(second.summary(&LOW_THRESHOLDS).unwrap(), summary, "{rule}");
        let late = standard_heap_count - 1000..standard_heap_count;
        assert_eq!(
            read_values(&second, late.clone()),
            values[late.start as usize..late.end as usize]
        );
    }
    assert!(doubled, "expected a case whose part limit was doubled beyond its last rare heap");
}

#[test]
fn prefix_hashes_ignore_leading_zeros() {
    let summary = |rule: &str, heaps| {
        let mut game = create_game(&rule.parse().unwrap(), &DEFAULT_TUNING);
        game.advance(&Goal::heaps(heaps), &mut |_| false).unwrap();
        game.summary(&LOW_THRESHOLDS).unwrap()
    };
    let (short, long) = (summary("0.007", 20_000), summary("0.04", 40_000));
    assert_eq!((long.leading_zeros - short.leading_zeros, short.prefix_hashes.len()), (1, 15));
    assert_eq!(short.prefix_hashes, long.prefix_hashes[..15]);
    assert_ne!(short.digest, summary("0.04", 20_001).digest);
    let (one, other) = (summary("0.161", 2000).prefix_hashes, summary("0.36", 2000).prefix_hashes);
    assert!(one[..10] == other[..10] && one[10] != other[10]);
}

#[test]
fn paused_summary_matches_reference_without_side_effects() {
    let (rule, mut rng) = (parse_rule("0.56"), Rng::with_seed(7));
    let (values, mut game) =
        (compute_reference_values(&rule, 800_000), create_game(&rule, &SMALL_TUNING));
    advance_until(&mut game, 400_000, |game| game.progress().heap > 250_000);
    // The proof requires heaps up to 653,569, and the search that finds it runs later.
    let mut pauses_after_proof = 0;
    while game.advance(&Goal::heaps(800_000), &mut |_| true).unwrap() == Stop::Paused {
        let (before, last) = (save_to_bytes(&game), game.progress().heap as usize);
        assert_matches_reference(&game, &values[..=last], &mut rng);
        assert!(save_to_bytes(&game) == before);
        pauses_after_proof += usize::from(last >= 653_569);
    }
    assert!(pauses_after_proof > 0);
}

#[test]
fn summary_truncates_range_when_proof_exceeds_budget() {
    const ZERO_SUMMARY_BUDGET: TuningParameters =
        TuningParameters { max_summary_heaps: 0, ..SMALL_TUNING };
    let (values, mut game) = (
        compute_reference_values(&parse_rule("0.16"), 520_000),
        create_game(&parse_rule("0.16"), &ZERO_SUMMARY_BUDGET),
    );
    advance_until(&mut game, 300_000, is_windowed);
    let mut truncated_count = 0;
    while game.advance(&Goal::heaps(520_000), &mut |_| true).unwrap() == Stop::Paused {
        let summary = game.summary(&Thresholds::default()).unwrap();
        assert_statistics_match(&game.rule, &summary, &values);
        assert_eq!(
            summary.proof,
            period::find_proof(&game.rule, &values[..=summary.computed_to as usize])
        );
        truncated_count +=
            usize::from(summary.proof.is_none() && summary.computed_to < game.progress().heap);
    }
    assert!(truncated_count > 0);
}

#[test]
fn overflow_preserves_earlier_values() {
    struct OverflowingEngine(bool);
    impl Engine for OverflowingEngine {
        fn extend(&mut self, values: &mut Vec<u32>, len: usize) {
            let doubling = (values.len()..len.min(33)).map(|heap| 1 << (heap - 1));
            values.extend(doubling);
            self.0 = values.len() < len;
        }
        fn count_allocated_bytes(&self) -> usize {
            0
        }
        fn has_overflowed(&self) -> bool {
            self.0
        }
    }
    let mut game = create_game(&parse_rule("0.77"), &DEFAULT_TUNING);
    if let GameState::Normal(history) = &mut game.state
        && let HistoryStorage::InMemory(in_memory) = &mut history.storage
    {
        in_memory.set_engine(Box::new(OverflowingEngine(false)));
    }
    assert_eq!(game.advance(&Goal::heaps(100), &mut |_| false).unwrap(), Stop::Overflow);
    let summary = game.summary(&Thresholds::default()).unwrap();
    assert_eq!((summary.computed_to, summary.find_max_value_entry().value), (32, 1 << 31));
}

#[test]
fn misere_game_supports_save_read_and_summary() {
    let mut rng = Rng::with_seed(8);
    for (text, stop) in
        [("0.123 misere", Stop::Proof), ("nim misere", Stop::Proof), ("0.07 misere", Stop::Heaps)]
    {
        let (rule, goal) =
            (parse_rule(text), Goal::heaps(if stop == Stop::Proof { 200 } else { 20 }));
        let mut search = misere::QuotientSearch::new(&rule);
        search.advance(
            &rule,
            Isa::best(),
            misere::SearchLimits::from_max_heap(goal.heaps),
            &mut |_| false,
        );
        let mut game = create_game(&rule, &DEFAULT_TUNING);
        assert_eq!(advance_with_reloads(&mut game, &goal, &mut rng, 2).0, stop, "{rule}");

        let (summary, values) = (game.summary(&Thresholds::default()).unwrap(), search.values());
        assert_eq!(read_values(&game, 0..values.len() as u64), values);
        assert_eq!(
            (summary.proof.as_ref(), summary.digest),
            (search.proof(), compute_digest(values))
        );
        let quotient = search.summary().quotient;
        let outcome = summary.pattern.map(|pattern| {
            compute_reference_outcome(pattern, values, |value| quotient.is_p(value))
        });
        assert_eq!((summary.outcome, summary.misere), (outcome, Some(search.summary())), "{rule}");
    }
    let mut bounded_game = create_game(&parse_rule("0.07 misere"), &DEFAULT_TUNING);
    bounded_game.set_quotient_bound(20);
    assert_eq!(bounded_game.advance(&Goal::heaps(30), &mut |_| false).unwrap(), Stop::Bound);
}
