//! Property tests of [`GameResult::merge`], and of heap lists against directly computed games.

use super::*;
use nimsweep_core::{Game, Goal, Isa};

/// Computes `rule` to `max_heap`, and returns its result with both heap lists.
fn compute_result(rule: &str, max_heap: u64) -> GameResult {
    let mut game = Game::new(rule.parse().unwrap(), Isa::best());
    let stop = game.advance(&Goal::heaps(max_heap), &mut |_| false).unwrap();
    let thresholds = Thresholds::default();
    let mut result = GameResult::new(game.summary(&thresholds).unwrap(), stop.into(), thresholds);
    let (summary, depth) = (&result.summary, result.depth());
    let to_pair = |heap| (heap, game.value(heap).unwrap());
    result.cycle = summary.proof.as_ref().map(|proof| {
        let start = proof.pattern.preperiod;
        HeapList::new(depth, (start..start + proof.pattern.period).map(to_pair))
    });
    result.rare_heaps = summary.rarity.map(|rarity| {
        let is_rare = |&(heap, value): &(u64, u64)| !rarity.mask.is_common(heap, value as u32);
        HeapList::new(depth, (0..=summary.computed_to).map(to_pair).filter(is_rare))
    });
    result
}

/// Returns one of `results` with random bookkeeping fields, drawn from small sets to force ties.
fn generate_result(rng: &mut fastrand::Rng, results: &[GameResult]) -> GameResult {
    let result = rng.choice(results).unwrap().clone();
    let comparisons = [("0.6", ComparisonState::Differs), ("0.7", ComparisonState::Equal)];
    let comparisons = comparisons.into_iter().filter_map(|(reference, final_state)| {
        let equal_count = rng.u64(..4);
        let state = if equal_count == 3 { final_state } else { ComparisonState::NotCompared };
        rng.bool().then(|| ReferenceComparison { reference: reference.into(), equal_count, state })
    });
    GameResult {
        comparisons: comparisons.collect(),
        is_partial: rng.bool(),
        stopped_by: rng.choice([result.stopped_by, StoppedBy::Time]).unwrap(),
        seconds: rng.u8(..2).into(),
        updated_at_ms: rng.bool().then(|| rng.u64(..2)),
        cycle: result.cycle.filter(|_| rng.bool()),
        rare_heaps: result.rare_heaps.filter(|_| rng.bool()),
        ..result
    }
}

#[test]
fn merge_is_commutative_associative_and_idempotent() {
    let merge = |a: &GameResult, b: &GameResult| a.clone().merge(b.clone()).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for (rule, max_heaps) in [("0.45", [0, 300, 900, 5000]), ("0.77 misere", [0, 5, 12, 20])] {
        let results = max_heaps.map(|max_heap| compute_result(rule, max_heap));
        for _ in 0..2000 {
            let [a, b, c] = [(); 3].map(|()| generate_result(&mut rng, &results));
            assert_eq!(merge(&a, &a), a);
            assert_eq!(merge(&a, &b), merge(&b, &a));
            assert_eq!(merge(&merge(&a, &b), &c), merge(&a, &merge(&b, &c)));
            assert_eq!(merge(&a, &b).depth(), a.depth().max(b.depth()));
        }
    }
}

#[test]
fn merge_rejects_contradictions() {
    let merge = |a, b| compute_result(a, 200).merge(compute_result(b, 300));
    assert_eq!(merge("0.77", "0.137"), Err(ContradictionError::Patterns));
    assert_eq!(merge("0.6", "0.16"), Err(ContradictionError::Values));
    let with_comparison = |equal_count, state| GameResult {
        comparisons: vec![ReferenceComparison { reference: "0.7".into(), equal_count, state }],
        ..compute_result("0.6", 100)
    };
    for (equal_count, state) in [
        (6, ComparisonState::NotCompared),
        (4, ComparisonState::Differs),
        (0, ComparisonState::Equal),
    ] {
        assert_eq!(
            with_comparison(5, ComparisonState::Differs).merge(with_comparison(equal_count, state)),
            Err(ContradictionError::Comparisons("0.7".into()))
        );
    }
}

#[test]
fn shifted_lists_match_those_of_the_other_member() {
    for (rule, other_rule) in [("0.07", "0.137"), ("0.4", "0.07"), ("0.6", "0.37"), ("4.4", "0.77")]
    {
        for (rule, other_rule) in [(rule, other_rule), (other_rule, rule)] {
            let result = compute_result(rule, 40_000);
            let shift = compute_result(other_rule, 50).summary.leading_zeros as i64
                - result.summary.leading_zeros as i64;
            let mut other = compute_result(other_rule, 40_000u64.saturating_add_signed(shift));
            let expected = (other.list_cycle(0), other.list_rare_heaps(0));
            assert!(expected.0.is_some() || expected.1.is_some(), "{other_rule}");
            assert_eq!(result.list_cycle(shift), expected.0, "{rule}");
            other.cycle = result.cycle.as_ref().map(|list| list.with_shift(0, shift));
            assert_eq!(other.list_cycle(0), expected.0, "{rule}");
            if !result.is_proved() {
                assert_eq!(result.list_rare_heaps(shift), expected.1, "{rule}");
                other.rare_heaps = result.rare_heaps.map(|list| list.with_shift(0, shift));
                assert_eq!(other.list_rare_heaps(0), expected.1, "{rule}");
            }
        }
    }
}

#[test]
fn stale_rare_heap_list_is_rejected() {
    let (shallow, deep) = (compute_result("0.6", 20_000), compute_result("0.6", 30_000));
    assert!(shallow.summary.rarity.unwrap().count < deep.summary.rarity.unwrap().count);
    assert_eq!(GameResult { rare_heaps: shallow.rare_heaps, ..deep }.list_rare_heaps(0), None);
}
