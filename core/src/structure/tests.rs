//! Tests of closed-form detection, on games and on generated sequences.

use fastrand::Rng;

use super::*;
use crate::{Game, Goal, Isa, Thresholds};

fn find_structure(rule: &str, max_heap: u64) -> Option<Structure> {
    let mut game = Game::new(rule.parse().unwrap(), Isa::best());
    game.advance(&Goal::heaps(max_heap), &mut |_| false).unwrap();
    game.summary(&Thresholds::default()).unwrap().structure
}

fn infer_structure(values: &[u32]) -> Structure {
    Structure::infer_from_sample(&"0.6".parse().unwrap(), values)
}

#[test]
fn infers_thue_morse_formula() {
    let Some(Structure::Automatic(automaton)) = find_structure("lasker every-part=2..", 2000)
    else {
        panic!("expected an automaton, got {:?}", find_structure("lasker every-part=2..", 2000))
    };
    let mut rng = Rng::with_seed(1);
    for heap in (0..1000).map(|_| rng.u64(2..1 << 62)) {
        let is_flipped = (heap / 2).count_ones().is_multiple_of(2);
        assert_eq!(automaton.predict_value(heap), Some(heap ^ u64::from(is_flipped)));
    }
}

#[test]
fn finds_saltus_per_residue() {
    let Some(Structure::PerResidue(pattern)) = find_structure("0.205200C", 1000) else {
        panic!("expected a per-residue pattern, got {:?}", find_structure("0.205200C", 1000))
    };
    let count_classes = |saltus| pattern.saltuses.iter().filter(|&&it| it == saltus).count();
    assert_eq!((pattern.period, count_classes(16), count_classes(0)), (40, 38, 2));
}

#[test]
fn distinguishes_none_from_untested() {
    assert_eq!(find_structure("0.6", 2000), Some(Structure::None));
    for (rule, max_heap) in [("0.6", 100), ("kayles", 2000), ("0.07 misere", 10)] {
        assert_eq!(find_structure(rule, max_heap), None, "{rule}");
    }
}

#[test]
fn recovers_random_automata() {
    let mut rng = Rng::with_seed(2);
    for digit_order in [DigitOrder::MostSignificantFirst, DigitOrder::LeastSignificantFirst] {
        for slope in [[0, 1], [1, 1], [1, 2]] {
            let state_count = 6;
            // Both digits leave state 0, and the last state differs from its successors, so that
            // the sequence is not periodic.
            let transitions = (0..state_count)
                .map(|state| [(2 * state) % state_count, (state + 1) % state_count]);
            let expected = Automaton {
                slope,
                digit_order,
                transitions: transitions.collect(),
                outputs: (0..state_count).map(|state| state as i64 + rng.i64(0..2)).collect(),
            };
            let values: Vec<_> =
                (0..1 << 15).map(|heap| expected.predict_value(heap).unwrap() as u32).collect();
            let Structure::Automatic(inferred) = infer_structure(&values) else {
                panic!("expected an automaton for {expected:?}")
            };
            for heap in (0..200).map(|_| rng.u64(..1 << 60)) {
                assert_eq!(inferred.predict_value(heap), expected.predict_value(heap));
            }
        }
    }
}

#[test]
fn rejects_sequence_with_one_late_exception() {
    let thue_morse: Vec<_> = (0..4096u32).map(|heap| heap.count_ones() % 2).collect();
    let two_slopes: Vec<_> = (0..4096).map(|heap| heap * (heap % 2)).collect();
    for (mut values, name) in [(thue_morse, "2-automatic"), (two_slopes, "per-residue")] {
        let structure = infer_structure(&values);
        let detail = structure.to_detail_json();
        assert_eq!(Structure::from_columns(name, detail.as_deref()).unwrap(), structure);
        values[4000] += 1;
        assert_eq!(infer_structure(&values), Structure::None);
        assert!(!structure.matches_values(0, values.iter().map(|&value| value.into())));
    }
}

#[test]
fn rejects_inconsistent_detail() {
    let detail = r#"{"preperiod":0,"period":2,"values":[1],"saltuses":[1]}"#;
    assert!(Structure::from_columns("per-residue", Some(detail)).is_err());
    assert!(Structure::from_columns("2-automatic", None).is_err());
}
