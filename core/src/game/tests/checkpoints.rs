//! Tests for corrupt checkpoints and for backward compatibility of the checkpoint format.

use std::io::ErrorKind;

use super::*;

#[test]
fn rejects_corrupt_checkpoint() {
    let rule: Rule = "0.6".parse().unwrap();
    let mut game = create_game(&rule, &DEFAULT_TUNING);
    game.advance(&Goal::heaps(300), &mut |_| false).unwrap();
    let bytes = save_to_bytes(&game);
    let load = |rule: &Rule, mut bytes: &[u8]| {
        Game::load(rule.clone(), Isa::best(), &mut bytes).err().map(|error| error.kind())
    };
    assert_eq!(load(&rule, &bytes), None);
    assert_eq!(load(&"0.7".parse().unwrap(), &bytes), Some(ErrorKind::InvalidData));
    for offset in 0..bytes.len() {
        let mut corrupted = bytes.clone();
        corrupted[offset] ^= 1 << (offset % 8);
        assert_eq!(load(&rule, &corrupted), Some(ErrorKind::InvalidData));
        assert_eq!(load(&rule, &bytes[..offset]), Some(ErrorKind::InvalidData));
    }
    let write_error = game.save(&mut &mut [0; 100][..]).unwrap_err();
    assert_eq!(write_error.kind(), ErrorKind::WriteZero);
}

/// A rule, its checkpoint, the last heap in the checkpoint, and a target heap for resuming.
type CheckpointSample = (&'static str, &'static [u8], u64, u64);

/// Checkpoints written by the format 1 release. `1-tracing.bin` was saved with `SMALL_TUNING`
/// during a cycle search.
const FORMAT_1_SAMPLES: [CheckpointSample; 4] = [
    ("0.F6", include_bytes!("../checkpoint/samples/1-dense.bin"), 10_239, 10_400),
    ("0.106", include_bytes!("../checkpoint/samples/1-windowed.bin"), 4_200_000, 4_500_000),
    ("0.56", include_bytes!("../checkpoint/samples/1-tracing.bin"), 524_287, 700_000),
    ("0.354", include_bytes!("../checkpoint/samples/1-proved.bin"), 20_126_194, 20_200_000),
];

#[test]
fn resumes_format_1_checkpoints() {
    let mut rng = Rng::with_seed(6);
    for (text, mut file, saved_heap, target_heap) in FORMAT_1_SAMPLES {
        let values = compute_reference_values(&parse_rule(text), target_heap);
        let mut game = Game::load(parse_rule(text), Isa::best(), &mut file).unwrap();
        game.settings.tuning = &SMALL_TUNING;
        assert_eq!((game.progress().heap, is_windowed(&game)), (saved_heap, text != "0.F6"));
        assert_matches_reference(&game, &values[..=saved_heap as usize], &mut rng);
        reload_game(&mut game);
        game.advance(&Goal::heaps(target_heap), &mut |_| false).unwrap();
        assert_matches_reference(&game, &values, &mut rng);
    }
}

#[test]
fn loads_checkpoint_of_equivalent_game() {
    let (equivalent_rule, mut file) = (parse_rule("0.561"), FORMAT_1_SAMPLES[2].1);
    let mut game = Game::load(equivalent_rule.clone(), Isa::best(), &mut file).unwrap();
    assert_eq!(game.progress().heap, FORMAT_1_SAMPLES[2].2);
    assert_eq!(game.advance(&Goal::heaps(700_000), &mut |_| false).unwrap(), Stop::Proof);
    assert_matches_reference(
        &game,
        &compute_reference_values(&equivalent_rule, 700_000),
        &mut Rng::with_seed(6),
    );
}

/// A rule, its checkpoint saved with `SMALL_TUNING`, the expected phase name, and a target heap.
const FORMAT_2_SAMPLES: [(&str, &[u8], &str, u64); 4] = [
    ("0.6", include_bytes!("../checkpoint/samples/2-whole.bin"), "in-memory", 1000),
    ("4.4402", include_bytes!("../checkpoint/samples/2-stored.bin"), "packed", 100_000),
    ("0.56", include_bytes!("../checkpoint/samples/2-looking.bin"), "searching", 700_000),
    ("0.123 misere", include_bytes!("../checkpoint/samples/2-misere.bin"), "misere", 100),
];

#[test]
fn resumes_format_2_checkpoints() {
    for (text, mut file, expected_phase, target_heap) in FORMAT_2_SAMPLES {
        let mut loaded = Game::load(parse_rule(text), Isa::best(), &mut file).unwrap();
        assert!(get_phase_name(&loaded) == expected_phase && loaded.progress().heap > 0, "{text}");
        let mut reference = Game::new(parse_rule(text), Isa::best());
        for game in [&mut loaded, &mut reference] {
            game.advance(&Goal::heaps(target_heap), &mut |_| false).unwrap();
        }
        let thresholds = Thresholds::default();
        assert_eq!(
            loaded.summary(&thresholds).unwrap(),
            reference.summary(&thresholds).unwrap(),
            "{text}"
        );
    }
}
