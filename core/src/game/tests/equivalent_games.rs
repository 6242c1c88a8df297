//! Tests that a game derived by `Game::twin` matches the same game computed directly.

use std::collections::BTreeMap;

use super::*;

/// Groups `rules` by standard form. Returns the classes with at least two members, including the
/// standard form itself.
fn group_into_classes(rules: impl Iterator<Item = String>) -> Vec<Vec<Rule>> {
    let mut classes = BTreeMap::new();
    for member in rules.map(|text| parse_rule(&text)) {
        let standard = Game::find_equivalence_class(&member).unwrap().0;
        let class = classes.entry(standard.to_string()).or_insert_with(|| vec![standard]);
        class.extend((class[0] != member).then_some(member));
    }
    classes.into_values().filter(|class| class.len() > 1).collect()
}

fn generate_octal_codes(digits: usize) -> impl Iterator<Item = String> {
    (0..1 << (3 * digits))
        .flat_map(move |code| [0, 4].map(|lead| format!("{lead}.{code:0digits$o}")))
}

/// Asserts that `game.twin(member, max_heap)?` matches a direct computation of `member`, both
/// immediately and after `extra_heaps` more heaps.
#[track_caller]
fn assert_equivalent_game_matches(
    game: &Game,
    member: &Rule,
    max_heap: u64,
    extra_heaps: u64,
    rng: &mut Rng,
) {
    let mut derived = game.twin(member, max_heap).unwrap().unwrap();
    let mut reference = super::create_game(member, game.settings.tuning);
    for heaps in [derived.len() - 1, derived.len() - 1 + extra_heaps] {
        let stop = reference.advance(&Goal::heaps(heaps), &mut |_| false).unwrap();
        if heaps >= derived.len() {
            reload_game(&mut derived);
            assert_eq!(derived.advance(&Goal::heaps(heaps), &mut |_| false).unwrap(), stop);
        }
        let context = format!("{member} from {} to {heaps}, {}", game.rule, get_phase_name(game));
        let thresholds = Thresholds::default();
        assert_eq!(
            derived.summary(&thresholds).unwrap(),
            reference.summary(&thresholds).unwrap(),
            "{context}"
        );
        for end in [heaps + 1, rng.u64(..=heaps), heaps.min(100)] {
            let range = end.saturating_sub(500)..end;
            assert_eq!(
                read_values(&derived, range.clone()),
                read_values(&reference, range),
                "{context}"
            );
        }
    }
}

#[test]
fn short_equivalent_games_match_direct_computation() {
    let mut rng = Rng::with_seed(10);
    let hexadecimal = (0..256).flat_map(|code| [format!("0.{code:02X}"), format!("8.{code:02X}")]);
    let tails =
        generate_octal_codes(2).flat_map(|code| [1, 3].map(|tail| format!("{code}[{tail}]")));
    let mut shifted_count = 0;
    for class in group_into_classes(generate_octal_codes(3).chain(hexadecimal).chain(tails)) {
        let mut game = create_game(&class[rng.usize(..class.len())], &DEFAULT_TUNING);
        let heap_bound = if game.rule.is_octal() { 6000 } else { 200 };
        let heaps = rng.u64(..heap_bound) >> rng.u32(..8);
        game.advance(&Goal::heaps(heaps), &mut |_| false).unwrap();
        for _ in 0..2 {
            let member = &class[rng.usize(..class.len())];
            let max_heap = [heaps, u64::MAX, rng.u64(..=heaps)][rng.usize(..3)];
            assert_equivalent_game_matches(&game, member, max_heap, 40, &mut rng);
            shifted_count += usize::from(
                Game::find_equivalence_class(member) != Game::find_equivalence_class(&game.rule),
            );
        }
    }
    assert!(shifted_count > 100, "{shifted_count}");
    assert!(
        create_game(&parse_rule("0.6"), &DEFAULT_TUNING)
            .twin(&parse_rule("0.7"), 10)
            .unwrap()
            .is_none()
    );
}

#[test]
fn long_equivalent_games_match_direct_computation() {
    let mut rng = Rng::with_seed(11);
    // The cases cover a parity mask, a large shift, both theorems and a late rare heap.
    let cases: [(&[&str], &TuningParameters, &[u64]); 6] = [
        (&["0.205", "0.215"], &SMALL_TUNING, &[100_000]),
        (&["0.0444"], &SMALL_TUNING, &[60_000]),
        (&["4.064", "4.0752"], &SMALL_TUNING, &[200_000, 220_808, 300_000]),
        (&["4.406", "4.4273"], &REPEATED_WINDOW_TUNING, &[600_000]),
        (&["0.16", "0.1602"], &REPEATED_WINDOW_TUNING, &[600_000]),
        (&["4.4402"], &SMALL_TUNING, &[150_000]),
    ];
    let (mut phases, mut shifts) = (Vec::new(), Vec::new());
    for (members, tuning, max_heaps) in cases {
        let [class] = &group_into_classes(members.iter().map(|&text| text.into()))[..] else {
            panic!("expected one equivalence class for {members:?}")
        };
        for representative in [&class[0], &class[class.len() - 1]] {
            let mut game = create_game(representative, tuning);
            for &heaps in max_heaps {
                let goal = Goal::heaps(u64::MAX);
                game.advance(&goal, &mut |progress: GameProgress| progress.heap >= heaps).unwrap();
                phases.push(get_phase_name(&game));
                for member in class {
                    let max_heap = [heaps, u64::MAX, rng.u64(..=heaps)][rng.usize(..3)];
                    assert_equivalent_game_matches(&game, member, max_heap, 20_000, &mut rng);
                    let shift = |rule| Game::find_equivalence_class(rule).unwrap().1 as i64;
                    shifts.push(shift(member) - shift(representative));
                }
            }
        }
    }
    assert!(phases.contains(&"packed") && phases.contains(&"extending"), "{phases:?}");
    assert!(shifts.contains(&1) && shifts.contains(&-1), "{shifts:?}");
}
