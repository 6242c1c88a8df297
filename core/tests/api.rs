//! Integration tests of the public API.

use nimsweep_core::{
    Game, Goal, Isa, Pattern, Proof, ProofError, Rule, StartError, Stop, Summary, Thresholds,
    ValueError,
};

fn parse_rule(text: &str) -> Rule {
    text.parse().unwrap()
}

fn compute_game(text: &str, heaps: u64) -> Game {
    let mut game = Game::new(parse_rule(text), Isa::best());
    game.advance(&Goal::heaps(heaps), &mut |_| false).unwrap();
    game
}

fn summarize_game(game: &Game) -> Summary {
    game.summary(&Thresholds::default()).unwrap()
}

fn collect_first_values(game: &Game, count: u64) -> Vec<u32> {
    game.iter().take(count as usize).map(|value| value as u32).collect()
}

#[test]
fn open_game_returns_only_computed_values() {
    let game = compute_game("officers", 10_000);
    let all = game.range(0..10_001).unwrap();
    assert_eq!(all[..10], [0, 0, 1, 2, 0, 1, 2, 3, 1, 2]);
    assert_eq!(Vec::from_iter(&game), all);
    assert_eq!(game.iter_from(9_999).collect::<Vec<_>>(), all[9_999..]);
    assert_eq!(game.value(10_000).unwrap(), all[10_000]);
    assert!(matches!(game.value(10_001), Err(ValueError::NotComputed { heap: 10_001 })));
    assert!(matches!(game.range(5..u64::MAX), Err(ValueError::NotComputed { heap: 10_001 })));
    assert!(
        game.values(0..10_002, &mut |_| panic!(
            "`visit` must not be called for an uncomputed range"
        ))
        .is_err()
    );
    assert_eq!(game.range(std::ops::Range { start: u64::MAX, end: 3 }).unwrap(), [0; 0]);
    assert_eq!(game.iter_from(u64::MAX).next(), None);
}

#[test]
fn proved_game_returns_all_values_until_overflow() {
    let (kayles, nim) = (compute_game("kayles", 1000), compute_game("nim", 1000));
    assert_eq!(kayles.value(u64::MAX).unwrap(), kayles.value(72 + u64::MAX % 12).unwrap());
    assert_eq!(nim.value(u64::MAX).unwrap(), u64::MAX);
    assert!(matches!(kayles.range(0..u64::MAX), Err(ValueError::AllocationFailed { .. })));

    let large_heap = 10u64.pow(15);
    assert!(
        nim.range(large_heap..large_heap + 10_000)
            .unwrap()
            .into_iter()
            .eq(large_heap..large_heap + 10_000)
    );
    let individual_values = (0..10_000).map(|heap| kayles.value(heap).unwrap());
    assert!(kayles.iter().take(10_000).eq(individual_values));

    // In Lasker's Nim, heap `u64::MAX` is 3 modulo 4, so its value is `u64::MAX + 1`.
    let lasker = compute_game("lasker", 1000);
    assert!(matches!(lasker.value(u64::MAX), Err(ValueError::Overflow)));
    let last: Vec<_> = lasker.iter_from(u64::MAX - 3).collect();
    assert_eq!(last, [u64::MAX - 4, u64::MAX - 2, u64::MAX - 1]);
}

#[test]
fn game_supports_concurrent_reads() {
    let game = std::thread::spawn(|| compute_game("0.106", 1 << 21)).join().unwrap();
    let sums = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| game.iter().sum::<u64>())).map(|sum| sum.join().unwrap())
    });
    let expected_sum: u64 =
        summarize_game(&game).counts.iter().map(|entry| entry.count * u64::from(entry.value)).sum();
    assert_eq!(sums, [expected_sum; 2]);
}

#[test]
fn outcome_period_can_be_shorter_than_value_period() {
    let takes = "9,11,13,16,51,72,75,77,84,89,104,110,112,124,135,148,156,171,176,186,209,211,249";
    let summary =
        summarize_game(&compute_game(&format!("0.0 take={takes},1148,1176,1284"), 10_000_000));
    let periods = [summary.pattern, summary.outcome].map(|pattern| pattern.unwrap().period);
    assert_eq!(periods, [124_800, 41_600]);
}

#[test]
fn from_values_resumes_computation() {
    for text in ["0.6", "0.77", "0.F6", "lasker"] {
        let reference = compute_game(text, 3000);
        for count in [0, 1, 50, 2000] {
            let mut game = Game::from_values(
                parse_rule(text),
                Isa::best(),
                collect_first_values(&reference, count),
            );
            let game = game.as_mut().unwrap();
            game.advance(&Goal::heaps(3000), &mut |_| false).unwrap();
            assert_eq!(summarize_game(game), summarize_game(&reference), "{text} from {count}");
        }
    }
    let start_error = |text, values: &[u32]| {
        Game::from_values(parse_rule(text), Isa::best(), values.into()).err()
    };
    assert_eq!(start_error("0.77", &[1]), Some(StartError::InvalidValue(0)));
    assert_eq!(start_error("0.77", &[0, 1, 2, u32::MAX]), Some(StartError::InvalidValue(3)));
    assert_eq!(start_error("0.77 misere", &[0]), Some(StartError::MisereUnsupported));
}

#[test]
fn from_proof_validates_and_restores_game() {
    for text in ["0.77", "0.3F", "lasker", "0.0 take=2,5,7", "0.0 take=not(2,3,7)"] {
        let reference = compute_game(text, 10_000);
        let proof = reference.proof().unwrap().clone();
        let values =
            collect_first_values(&reference, proof.pattern.preperiod + proof.pattern.period);
        let start = |proof: Proof, values: &[u32]| {
            Game::from_proof(parse_rule(text), Isa::best(), proof, values.into())
        };
        let mut game = start(proof.clone(), &values).unwrap();
        assert_eq!(game.advance(&Goal::heaps(u64::MAX), &mut |_| true).unwrap(), Stop::Proof);
        assert_eq!(summarize_game(&game), summarize_game(&reference), "{text}");

        let truncated_error = start(proof.clone(), &values[1..]).err();
        assert!(matches!(
            truncated_error,
            Some(StartError::InvalidProof(ProofError::OutOfRange(_)))
        ));
        for computed_to in [0, proof.computed_to + 1, u64::MAX] {
            assert!(start(Proof { computed_to, ..proof.clone() }, &values).is_err(), "{text}");
        }
        let pattern = Pattern { period: 0, ..proof.pattern };
        assert!(start(Proof { pattern, ..proof }, &values).is_err());
    }
}
