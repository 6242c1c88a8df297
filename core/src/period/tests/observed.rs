//! Tests of observed patterns, settling heaps and unproved reasons.

use fastrand::Rng;

use super::{LazySequence, generate_synthetic_sequence, to_tuple};
use crate::period::{
    Pattern, Thresholds, UnprovedReason, find_least_pattern, find_observed_pattern,
    find_unproved_reason,
};
use crate::rule::random;

fn observe_pattern(rule: &str, last_heap: u64) -> Option<(u64, u64, u64)> {
    let mut game = LazySequence::from_rule_text(rule);
    let values = game.compute_to(last_heap).to_vec();
    find_observed_pattern(&game.rule, &values, &Thresholds::default()).map(to_tuple)
}

#[test]
fn observed_span_starts_after_listed_sizes() {
    for rule in ["0.0 take=1,2002", "0.77 split-heap=1..3000"] {
        let values = LazySequence::from_rule_text(rule).compute_to(2000).to_vec();
        assert!(find_least_pattern(&values, &Thresholds::default()).is_some(), "{rule}");
        assert_eq!(observe_pattern(rule, 2000), None, "{rule}");
    }
    assert_eq!(observe_pattern("0.0 take=1,2002", 9000), Some((0, 2003, 0)));
}

#[test]
fn observed_pattern_survives_new_irregular_members() {
    for rule in ["4.3 take=powers-of-3", "4.[3] every-part=8,powers-of-3", "take=factorials"] {
        let values = LazySequence::from_rule_text(rule).compute_to(2000).to_vec();
        assert!(find_least_pattern(&values, &Thresholds::default()).is_some(), "{rule}");
        assert_eq!(observe_pattern(rule, 2000), None, "{rule}");
    }
    assert_eq!(observe_pattern("0.3 take=not(squares)", 2000), Some((0, 8, 4)));
}

#[test]
fn rejects_patterns_refuted_by_extrapolation() {
    for rule in ["0.F6", "0.01B", "0.52C", "0.E08", "0.C18", "0.03A", "0.1E9", "0.078"] {
        let values = LazySequence::from_rule_text(rule).compute_to(1500).to_vec();
        assert!(find_least_pattern(&values, &Thresholds::default()).is_some(), "{rule}");
        assert_eq!(observe_pattern(rule, 1500), None, "{rule}");
    }
    let valid_patterns = [
        ("0.338", (1, 17, 6)),
        ("0.209", (1, 9, 3)),
        ("0.129", (55, 9, 3)),
        ("0.7B8", (919, 17, 16)),
    ];
    for (rule, pattern) in valid_patterns {
        assert_eq!(observe_pattern(rule, 1500), Some(pattern), "{rule}");
    }
}

#[test]
fn settling_heap_is_minimal() {
    let mut rng = Rng::with_seed(12);
    for _ in 0..300 {
        let (rule, saltus) = (random::generate_rule(&mut rng), rng.u64(..2));
        let pattern = Pattern {
            preperiod: rng.u64(..300),
            ..generate_synthetic_sequence(&mut rng, saltus, 0).0
        };
        let share = [0.0, 0.25, 0.6][rng.usize(..3)];
        let thresholds = Thresholds { repetitions: rng.u64(..6), heaps: rng.u64(..300), share };
        let proved_at = rng.bool().then(|| rng.u64(..1000));
        let is_settled = |last_heap: u64| {
            proved_at.is_some_and(|proof_heap| proof_heap <= last_heap)
                || thresholds.is_observed(&rule, pattern, last_heap)
        };
        let settling_heap = thresholds.find_settling_heap(&rule, pattern, proved_at).unwrap();
        assert!(
            (0..settling_heap + 500)
                .all(|last_heap| is_settled(last_heap) == (last_heap >= settling_heap)),
            "{rule} {pattern:?}"
        );
    }
    let unreachable_thresholds = Thresholds { share: 1.0, ..Thresholds::default() };
    let (kayles, pattern) =
        ("0.77".parse().unwrap(), Pattern { preperiod: 71, period: 12, saltus: 0 });
    assert_eq!(unreachable_thresholds.find_settling_heap(&kayles, pattern, None), None);
    assert_eq!(Thresholds::default().find_settling_heap(&kayles, pattern, None), Some(270));
}

#[test]
fn reports_unproved_reasons() {
    let reasons = [
        ("0.45", 900, "the proof needs heap 1037 (guy-smith)"),
        ("0.7B8", 1500, "the proof needs heap 2760 at least (austin)"),
    ];
    for (rule, last_heap, reason) in reasons {
        let mut game = LazySequence::from_rule_text(rule);
        let values = game.compute_to(last_heap).to_vec();
        let pattern = find_observed_pattern(&game.rule, &values, &Thresholds::default()).unwrap();
        assert_eq!(find_unproved_reason(&game.rule, pattern, &values).to_string(), reason);
    }
    // Use the values of Lasker's Nim, which none of the rules below produces.
    let lasker = LazySequence::from_rule_text("lasker").compute_to(300).to_vec();
    let explain_rule = |rule: &str, saltus| {
        find_unproved_reason(
            &rule.parse().unwrap(),
            Pattern { preperiod: 1, period: 4, saltus },
            &lasker,
        )
    };
    assert!(matches!(explain_rule("C.0[3]", 4), UnprovedReason::ViolatesMexRule { .. }));
    assert!(explain_rule("0.77", 4).to_string().starts_with("no theorem covers the rule"));
    assert!(explain_rule("{2+}.0", 0).to_string().starts_with("no theorem covers the rule"));
    assert!(
        explain_rule("0.0 take=primes", 4)
            .to_string()
            .starts_with("a hypothesis of sandwich fails")
    );
}
