//! Tests for late events in a sparse game: an out-of-window witness, a new high bit and a new rare
//! heap.

use super::*;

#[test]
fn new_high_bit_avoids_history_rebuild() {
    let (mut rng, mut game) =
        (Rng::with_seed(13), create_game(&parse_rule("0.2074"), &SMALL_TUNING));
    advance_until(&mut game, 100_000, is_windowed);
    let before = game.summary(&LOW_THRESHOLDS).unwrap();
    let (_, phases) = advance_with_reloads(&mut game, &Goal::heaps(400_000), &mut rng, 2);
    assert!(!phases.contains(&"rebuilding") && is_windowed(&game), "{phases:?}");
    let after = game.summary(&LOW_THRESHOLDS).unwrap();
    assert!(before.find_max_value_entry().value < 64 && after.find_max_value_entry().value >= 64);
    let [old, new] = [before, after].map(|summary| summary.rarity.unwrap());
    assert_eq!((new.mask.bits, new.count), (old.mask.bits | 64, old.count));
    assert_matches_reference(&game, &compute_reference_values(&game.rule, 400_000), &mut rng);
}

#[test]
fn split_scan_resumes_after_reload() {
    let (mut rng, mut game) = (Rng::with_seed(14), create_game(&parse_rule("0.16"), &SMALL_TUNING));
    advance_until(&mut game, 300_000, is_windowed);
    let (_, phases) = advance_with_reloads(&mut game, &Goal::heaps(500_000), &mut rng, 1);
    assert!(phases.contains(&"resolving") && !phases.contains(&"rebuilding"), "{phases:?}");
    assert_matches_reference(&game, &compute_reference_values(&game.rule, 500_000), &mut rng);
}

#[test]
fn window_shrinks_to_memory_limit() {
    const WIDE_WINDOW_TUNING: TuningParameters =
        TuningParameters { part_limit_range: [1 << 19; 2], ..SMALL_TUNING };
    let (mut rng, mut game) =
        (Rng::with_seed(16), create_game(&parse_rule("0.167"), &WIDE_WINDOW_TUNING));
    advance_until(&mut game, 3_000_000, is_windowed);
    let goal = Goal { memory: 5 << 20, ..Goal::heaps(3_500_000) };
    assert!(game.progress().memory_usage > goal.memory);
    assert_eq!(game.advance(&goal, &mut |_| false).unwrap(), Stop::Heaps);
    assert!(game.progress().memory_usage <= goal.memory);
    assert_matches_reference(&game, &compute_reference_values(&game.rule, 3_500_000), &mut rng);
}

/// In 0.5242, the mask that makes the first value 32 common makes all later occurrences rare.
#[test]
fn replaces_suboptimal_mask() {
    let (mut rng, mut game) =
        (Rng::with_seed(15), create_game(&parse_rule("0.5242"), &SMALL_TUNING));
    advance_until(&mut game, 100_000, is_windowed);
    let (_, phases) = advance_with_reloads(&mut game, &Goal::heaps(1_500_000), &mut rng, 3);
    assert!(phases.contains(&"packed") && !phases.contains(&"in-memory"), "{phases:?}");
    assert_matches_reference(&game, &compute_reference_values(&game.rule, 1_500_000), &mut rng);
}

#[test]
fn late_rare_heap_rebuilds_packed_history() {
    let mut rng = Rng::with_seed(5);
    for text in ["0.3154", "0.7762"] {
        let mut game = create_game(&parse_rule(text), &SMALL_TUNING);
        advance_until(&mut game, 100_000, is_windowed);
        let (windowed_from, values) =
            (game.progress().heap, compute_reference_values(&game.rule, 1_600_000));
        let (_, phases) = advance_with_reloads(&mut game, &Goal::heaps(300_000), &mut rng, 4);
        assert!(phases.contains(&"rebuilding") && phases.contains(&"packed"), "{phases:?}");
        assert_matches_reference(&game, &values[..=300_000], &mut rng);
        advance_with_reloads(&mut game, &Goal::heaps(1_600_000), &mut rng, 8);
        assert!(game.summary(&LOW_THRESHOLDS).unwrap().rarity.unwrap().last_heap > windowed_from);
        assert_matches_reference(&game, &values, &mut rng);
    }
}

#[test]
fn resumes_after_memory_limit_is_raised() {
    let mut rng = Rng::with_seed(4);
    for (text, memory, heaps) in
        [("0.376", 3 << 20, 2_400_000), ("0.0 take=squares", 1 << 20, 250_000)]
    {
        let (values, mut game) = (
            compute_reference_values(&parse_rule(text), heaps),
            create_game(&parse_rule(text), &SMALL_TUNING),
        );
        let goal = Goal { memory, ..Goal::heaps(heaps) };
        assert_eq!(advance_with_reloads(&mut game, &goal, &mut rng, 8).0, Stop::Memory, "{text}");
        assert_matches_reference(&game, &values[..=game.progress().heap as usize], &mut rng);
        assert_eq!(game.advance(&Goal::heaps(heaps), &mut |_| false).unwrap(), Stop::Heaps);
        assert_matches_reference(&game, &values, &mut rng);
    }
}

/// The last rare heap of 0.376 closely precedes its period, so it is proved in packed storage.
#[test]
fn spilled_history_finds_proof() {
    let (mut rng, rule) = (Rng::with_seed(12), parse_rule("0.376"));
    let (values, mut game) =
        (compute_reference_values(&rule, 4_600_000), create_game(&rule, &SMALL_TUNING));
    game.set_scratch(create_temp_files());
    let goal = |heaps| Goal { memory: 5 << 20, ..Goal::heaps(heaps) };
    assert_eq!(advance_with_reloads(&mut game, &goal(4_400_000), &mut rng, 64).0, Stop::Heaps);
    assert_eq!(get_phase_name(&game), "packed");
    assert_matches_reference(&game, &values[..=4_400_000], &mut rng);
    assert_eq!(game.advance(&goal(4_600_000), &mut |_| false).unwrap(), Stop::Proof);
    assert_matches_reference(&game, &values, &mut rng);
}

fn create_temp_files() -> Arc<dyn TempFileFactory> {
    Arc::new(|| Ok(io::Cursor::new(Vec::new())))
}

#[test]
fn continues_after_memory_limit_is_lowered() {
    let (mut rng, rule) = (Rng::with_seed(16), parse_rule("0.5242"));
    let values = compute_reference_values(&rule, 3_200_000);
    let goal = Goal { memory: 5 << 20, ..Goal::heaps(3_200_000) };
    // The first game stays in memory, and the second is packed with a large window.
    for (first_goal, storage) in
        [(Goal::heaps(1_800_000), "in-memory"), (Goal::heaps(3_000_000), "packed")]
    {
        let mut game = create_game(&rule, &DEFAULT_TUNING);
        game.advance(&first_goal, &mut |_| false).unwrap();
        assert_eq!(get_phase_name(&game), storage);
        let options = LoadOptions {
            temp_files: Some(create_temp_files()),
            segments: None,
            memory_limit: Some(goal.memory),
        };
        let loaded = Game::load_with_options(
            rule.clone(),
            Isa::best(),
            &mut &save_to_bytes(&game)[..],
            options,
        )
        .unwrap();
        assert!(loaded.progress().memory_usage <= goal.memory, "{storage}");
        game.set_scratch(create_temp_files());
        for mut game in [game, loaded] {
            assert_eq!(game.advance(&goal, &mut |_| false).unwrap(), Stop::Heaps, "{storage}");
            assert!(game.progress().memory_usage <= goal.memory, "{storage}");
            assert_matches_reference(&game, &values, &mut rng);
        }
    }
}
