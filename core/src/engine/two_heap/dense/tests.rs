//! Differential tests of the dense engine against the scalar reference, on each instruction set.

use fastrand::Rng;

use super::DenseEngine;
use super::tuning::SAMPLE_LEN;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tests::extend_reference;
use crate::engine::{Engine, Isa, definition};
use crate::rule::Rule;

/// Extends `expected[..prefix_len]` with random step sizes and thread counts, and checks the
/// result.
#[track_caller]
fn assert_extends_prefix(rule: &Rule, expected: &[u32], prefix_len: usize, rng: &mut Rng) {
    for isa in Isa::detect_available_isas() {
        let mut dense = DenseEngine::new(TwoHeapMoves::from_rule(rule).unwrap(), isa);
        let mut values = expected[..prefix_len].to_vec();
        while values.len() < expected.len() {
            let max_step = rng.choice([3, 300, 3000]).unwrap();
            let len = expected.len().min(values.len() + rng.usize(1..max_step));
            dense.set_thread_count(rng.usize(1..4));
            dense.extend(&mut values, len);
            assert_eq!(values.len(), len);
        }
        let first_mismatch =
            values.iter().zip(expected).position(|(actual, expected)| actual != expected);
        assert_eq!(first_mismatch, None, "`{rule}` with {isa}, from heap {prefix_len}");
    }
}

#[test]
fn first_tiles_match_definition() {
    let mut rng = Rng::with_seed(1);
    for text in ["0.04", "0.76", "grundy", "4!.07 every-part=3.."] {
        let rule = text.parse().unwrap();
        let expected = definition::values(&rule, 1300);
        assert_eq!(extend_reference(&rule, Vec::new(), expected.len()), expected, "`{rule}`");
        assert_extends_prefix(&rule, &expected, 0, &mut rng);
    }
}

#[test]
fn multi_round_tiles_match_reference() {
    let mut rng = Rng::with_seed(2);
    let rule_with_gap = |zero_count| format!("4.{}7 take=1..300", "0".repeat(zero_count));
    for (text, len) in [
        ("0.76", 26_000),
        ("0.04", 20_000),
        ("0.764", 9000),
        ("0.6", 9000),
        ("4!.04!", 9000),
        ("0.444444444", 5000),
        ("0.46 every-part=700.. split-heap=3000..", 7000),
        (&rule_with_gap(125), 5000),
        (&rule_with_gap(1500), 5000),
        ("4.0 take=1..2500", 5000),
        ("4.0 take=1..9000", 10_000),
    ] {
        let rule = text.parse().unwrap();
        let expected = extend_reference(&rule, Vec::new(), len);
        assert_extends_prefix(&rule, &expected, 0, &mut rng);
        assert_extends_prefix(&rule, &expected, len - 300, &mut rng);
    }
}

/// Synthetic values simulate a long game. Large values are infrequent, so any split can affect the
/// mex. The cases exceed each strategy threshold and each limit of the byte encodings.
#[test]
fn synthetic_large_values_match_reference() {
    let mut rng = Rng::with_seed(3);
    for (text, len, max_value, skew) in [
        ("0.06", 110_000, 900.0, 40),
        ("0.76", 140_000, 1900.0, 40),
        ("4!.4", 140_000, 3000.0, 40),
        ("0.06", 200_000, 8000.0, 20),
        ("4.4", 200_000, 15_000.0, 6),
        ("0.4", 400_000, 32_000.0, 3),
        ("4.4", 400_000, 50_000.0, 3),
        ("0.44", 900_000, 70_000.0, 1),
    ] {
        let rule = text.parse().unwrap();
        // The recent values determine the table size, so test both sufficient and undersized
        // tables.
        for max_recent_value in [max_value, max_value / 20.0] {
            let value = |heap| match heap + SAMPLE_LEN < len {
                true => (max_value * rng.f64().powi(skew)) as u32,
                false => (max_recent_value * rng.f64()) as u32,
            };
            let heap_count = if max_value > 10_000.0 { 12 } else { 140 };
            let expected = extend_reference(&rule, (0..len).map(value).collect(), len + heap_count);
            assert_extends_prefix(&rule, &expected, len, &mut rng);
        }
    }
}
