//! Validates winning moves against option enumeration and an exhaustive game-tree search.

use std::collections::HashMap;

use super::*;
use crate::engine::Isa;
use crate::game::Goal;
use crate::rule::{Rule, random};

fn compute_game(rule: &Rule, max_heap: u64) -> Game {
    let mut game = Game::new(rule.clone(), Isa::best());
    game.set_quotient_bound(200);
    game.advance(&Goal::heaps(max_heap), &mut |_| false).unwrap();
    game
}

/// Returns every move from `heaps` with the resulting position.
fn list_moves(rule: &Rule, heaps: &[u64]) -> Vec<(HeapMove, Vec<u64>)> {
    let mut all_moves = Vec::new();
    for (index, &heap) in heaps.iter().enumerate() {
        for leaves in rule.options(heap) {
            let mut successor = [&heaps[..index], &heaps[index + 1..], &leaves].concat();
            successor.sort_unstable();
            all_moves.push((HeapMove { heap, leaves }, successor));
        }
    }
    all_moves.sort();
    all_moves.dedup();
    all_moves
}

fn solve_position(rule: &Rule, heaps: &[u64], memo: &mut HashMap<Vec<u64>, bool>) -> bool {
    if let Some(&is_won) = memo.get(heaps) {
        return is_won;
    }
    let moves = list_moves(rule, heaps);
    let wins = moves.is_empty() && rule.is_misere()
        || moves.iter().any(|(_, successor)| !solve_position(rule, successor, memo));
    memo.insert(heaps.to_vec(), wins);
    wins
}

#[track_caller]
fn assert_winning_moves(game: &Game, heaps: &[u64], mut is_p_position: impl FnMut(&[u64]) -> bool) {
    let mut analysis =
        game.analyze_position(heaps, usize::MAX, usize::MAX, &mut |_| false).unwrap();
    analysis.moves.sort();
    let all_moves = list_moves(game.rule(), heaps).into_iter();
    let expected_moves: Vec<_> = all_moves
        .filter(|(_, successor)| is_p_position(successor))
        .map(|(heap_move, _)| heap_move)
        .collect();
    assert!(analysis.is_complete, "{} {heaps:?}", game.rule());
    assert_eq!(
        (analysis.is_won, analysis.moves),
        (!is_p_position(heaps), expected_moves),
        "{} {heaps:?}",
        game.rule()
    );
}

#[test]
fn small_positions_match_game_tree_search() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..600 {
        let rule = random::generate_rule(&mut rng);
        let rule = if round % 3 == 0 { rule.to_misere_play() } else { rule };
        let (game, mut memo) = (compute_game(&rule, 40), HashMap::new());
        for _ in 0..4 {
            let heaps = [rng.u64(0..=10), rng.u64(0..=5), rng.u64(0..=3)];
            assert_winning_moves(&game, &heaps, |heaps| !solve_position(&rule, heaps, &mut memo));
        }
    }
}

const RULES_WITH_SALTUS: [&str; 10] = [
    "nim",
    "lasker",
    "lasker some-part=3",
    "4!.[3]",
    "4=.[3]",
    "0.[37]",
    "C.[3]",
    "0.3F",
    "nim misere",
    "lasker misere",
];

#[test]
fn stride_search_matches_option_enumeration() {
    let mut rng = fastrand::Rng::with_seed(2);
    let listed = RULES_WITH_SALTUS.iter().chain(&["0.123 misere", "0.0 take=powers-of-2"]);
    let mut rules: Vec<Rule> = listed.map(|rule| rule.parse().unwrap()).collect();
    rules.extend((0..500).map(|_| random::generate_rule(&mut rng)));
    let mut stride_search_count = 0;
    for (index, rule) in rules.iter().enumerate() {
        let game =
            compute_game(rule, if index < 12 { 1000 } else { random::choose_max_test_heap(rule) });
        let monoid = ValueMonoid::from_game(&game);
        let value = |heaps: &[u64]| {
            heaps
                .iter()
                .fold(0, |total, &heap| monoid.combine_values(total, game.value(heap).unwrap()))
        };
        let heap_limit =
            if rule.find_max_parts().is_some_and(|parts| parts <= 3) { 90 } else { 24 };
        for _ in 0..if index < 12 { 12 } else { 2 } * usize::from(game.proof().is_some()) {
            let heaps = [rng.u64(heap_limit / 2..heap_limit), rng.u64(..heap_limit / 2)];
            stride_search_count +=
                usize::from(sizes::StrideParameters::new(&game, rule, heaps[0]).is_some());
            assert_winning_moves(&game, &heaps, |heaps| monoid.is_p_position(value(heaps)));
        }
    }
    assert!(stride_search_count > 300, "too few searches used strides: {stride_search_count}");
}

#[test]
fn large_heap_moves_are_legal_and_winning() {
    let mut rng = fastrand::Rng::with_seed(3);
    for rule in RULES_WITH_SALTUS.iter().chain(&["kayles", "0.77 misere", "0.0 take=2,5,7"]) {
        let game = compute_game(&rule.parse().unwrap(), 1000);
        for _ in 0..5 {
            let heaps = [10u64.pow(18) - rng.u64(..1000), rng.u64(1 << 40..1 << 59)];
            let analysis = game.analyze_position(&heaps, 5, usize::MAX, &mut |_| false).unwrap();
            assert_eq!(analysis.is_won, !analysis.moves.is_empty(), "{rule} {heaps:?}");
            for HeapMove { heap, mut leaves } in analysis.moves {
                let digit = game.rule().get_digit(heap - leaves.iter().sum::<u64>());
                let counts = digit.get_part_counts(crate::rule::SplitShape::from_parts(&leaves));
                assert!(leaves.is_sorted() && counts.contains(leaves.len() as u64), "{rule}");
                leaves.push(heaps[0] + heaps[1] - heap);
                assert!(
                    !game.analyze_position(&leaves, 0, usize::MAX, &mut |_| false).unwrap().is_won,
                    "{rule}"
                );
            }
        }
    }
}

#[test]
fn finds_unique_winning_nim_move() {
    let (nim, high_bit) = (compute_game(&"nim".parse().unwrap(), 100), 1 << 59);
    let analysis =
        nim.analyze_position(&[high_bit + 5, 3], 20, usize::MAX, &mut |_| false).unwrap();
    assert_eq!(analysis.moves, [HeapMove { heap: high_bit + 5, leaves: vec![3] }]);
    assert!(analysis.is_complete && analysis.value == Some(high_bit + 6));
}

#[test]
fn exact_misere_search_matches_game_tree_search() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut position_count = 0;
    while position_count < 2000 {
        let rule = random::generate_rule(&mut rng).to_misere_play();
        let (game, mut memo) = (compute_game(&rule, rng.u64(..8)), HashMap::new());
        for _ in 0..10 {
            let heaps = [rng.u64(4..=11), rng.u64(..=6), rng.u64(..=3)];
            position_count += usize::from(!game.has_value(heaps[0]));
            assert_winning_moves(&game, &heaps, |heaps| !solve_position(&rule, heaps, &mut memo));
        }
    }
}

#[test]
fn sandwich_search_matches_option_enumeration() {
    let mut rng = fastrand::Rng::with_seed(5);
    for rule in IRREGULAR_RULES {
        let game = compute_game(&rule.parse().unwrap(), 1000);
        assert_eq!(game.list_sandwich_bounds().len(), 2, "{rule}");
        let monoid = ValueMonoid::from_game(&game);
        let add_heap = |total, &heap: &u64| monoid.combine_values(total, game.value(heap).unwrap());
        for _ in 0..10 {
            let heaps = [rng.u64(MIN_SANDWICH_HEAP..300), rng.u64(..100)];
            assert_winning_moves(&game, &heaps, |heaps| {
                monoid.is_p_position(heaps.iter().fold(0, add_heap))
            });
        }
    }
}

const IRREGULAR_RULES: [&str; 4] = [
    "0.0 take=not(powers-of-3)",
    "0.0 take=not(powers-of-3) misere",
    "0.0 take=powers-of-2",
    "0.13[351] every-part=even,powers-of-4",
];

#[test]
fn finds_moves_in_large_heaps_of_irregular_rules() {
    let list_moves = |rule: &str, heaps: &[u64], max_moves| {
        let game = compute_game(&rule.parse().unwrap(), 1000);
        let analysis = game.analyze_position(heaps, max_moves, usize::MAX, &mut |_| false).unwrap();
        let moves = analysis.moves.into_iter().map(|heap_move| heap_move.leaves);
        (Vec::from_iter(moves), analysis.is_complete)
    };
    assert_eq!(
        list_moves(IRREGULAR_RULES[0], &[10u64.pow(18), 5], 20),
        (vec![vec![4], vec![5]], true)
    );
    let (moves, _) = list_moves(IRREGULAR_RULES[3], &[1_000_000_000, 100_000_001], 20);
    assert!(moves.contains(&vec![1, 99_999_998]), "{moves:?}");
}

#[test]
fn imported_cycle_answers_heaps_past_preperiod() {
    let rule: Rule = "0.156".parse().unwrap();
    let (proved, mut game) = (compute_game(&rule, 10_000), compute_game(&rule, 500));
    let pattern = proved.proof().unwrap().pattern;
    let (start, end) = (pattern.preperiod, pattern.preperiod + pattern.period);
    game.set_cycle(
        pattern,
        proved.range(start..end).unwrap().iter().map(|&it| it as u32).collect(),
    );
    assert_eq!(
        game.range(start..start + 5000).unwrap(),
        proved.range(start..start + 5000).unwrap()
    );
    assert!(matches!(game.range(400..start + 1), Err(ValueError::NotComputed { heap: 501 })));
    assert!(matches!(game.value(start - 1), Err(ValueError::NotComputed { .. })));
    for heap in (0..20).map(|offset| 10u64.pow(18) + offset) {
        let [expected, analysis] = [&proved, &game]
            .map(|game| game.analyze_position(&[heap, 5], 2, usize::MAX, &mut |_| false).unwrap());
        assert_eq!((analysis.value, analysis.moves.is_empty()), (expected.value, !expected.is_won));
        for HeapMove { heap: moved_heap, leaves } in analysis.moves {
            let option = leaves.into_iter().chain([heap + 5 - moved_heap]);
            assert_eq!(option.fold(0, |xor, part| xor ^ proved.value(part).unwrap()), 0);
        }
    }
}
