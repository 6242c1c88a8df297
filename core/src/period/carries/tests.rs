//! Validates the carry automaton against brute-force option enumeration.

use std::collections::HashSet;

use fastrand::Rng;

use super::search::{self, CarryAutomaton, MexViolation};
use super::state::InputSymbol;
use super::{ResidueClasses, StepBudget};
use crate::engine::definition::compute_next_value;
use crate::period::pattern_search::find_pattern_in_last_half;
use crate::period::regular::RegularRule;
use crate::period::tests::{
    LazySequence, generate_edge_case_rule, generate_synthetic_sequence, scale_case_count,
};
use crate::rule::random::{self, RuleKind};

#[test]
fn automaton_accepts_exactly_option_values() {
    let (mut rng, mut checked_heap_count) = (Rng::with_seed(11), 0);
    for _ in 0..scale_case_count(150) {
        let rule = generate_edge_case_rule(&mut rng);
        let len = random::choose_max_test_heap(&rule).clamp(40, 150);
        let saltus = rng.u64(1..=6);
        let (pattern, values) = generate_synthetic_sequence(&mut rng, saltus, len);
        let Ok(game) = RegularRule::from_rule(&rule) else { continue };
        let classes = ResidueClasses::new(&game, pattern, &values)
            .filter(|classes| classes.base_heaps.start < len);
        let Some(classes) = classes else { continue };
        let (mut automaton, mut budget) = (CarryAutomaton::default(), StepBudget::new(&classes));
        let Ok(start_states) = automaton.build_start_states(&classes, &mut budget) else {
            continue;
        };
        budget = StepBudget(usize::MAX);
        for heap in [classes.base_heaps.start, rng.u64(classes.base_heaps.start..len), len - 1] {
            let compute_xor =
                |parts: Vec<u64>| parts.iter().fold(0, |xor, &n| xor ^ classes.predict_value(n));
            let options: HashSet<_> = rule.options(heap).map(compute_xor).collect();
            let heap_offset = heap - classes.base_heaps.start;
            for value in 0..2 * classes.predict_value(heap) + 2 {
                let mut dfa_state = start_states[(heap_offset % classes.shift) as usize].clone();
                let (mut j, mut v) =
                    ((heap_offset / classes.shift) << classes.value_shift.trailing_zeros(), value);
                while j > 0 || v > 0 {
                    let symbol = InputSymbol { heap_bit: j % 2, value_bit: v % 2 };
                    dfa_state =
                        automaton.apply_transition(&dfa_state, symbol, &mut budget).unwrap();
                    (j, v) = (j / 2, v / 2);
                }
                let is_option = automaton.is_option(&dfa_state, &mut budget).unwrap();
                assert_eq!(
                    is_option,
                    options.contains(&value),
                    "rule {rule}, heap {heap}, values {values:?}"
                );
            }
            checked_heap_count += 1;
        }
    }
    assert!(checked_heap_count > 150, "too few heaps checked: {checked_heap_count}");
}

/// Pairs each rule with other games' values, which satisfy its mex rule more often than synthetic
/// values do.
#[test]
fn reported_violations_match_mex_definition() {
    let source_sequences =
        ["nim", "lasker", "4.0 take=even", "0.0[3]", "0.F8", "0.3F", "0.209", "{3+}.0"];
    let source_sequences =
        source_sequences.map(|rule| LazySequence::from_rule_text(rule).compute_to(120).to_vec());
    let (mut rng, mut outcome_counts) = (Rng::with_seed(13), [0; 3]);
    let kinds = [RuleKind::UnlimitedTake, RuleKind::RepeatingSplit, RuleKind::Hexadecimal];
    for kind in kinds.into_iter().cycle().take(scale_case_count(200)) {
        let rule = kind.generate_rule(&mut rng);
        let Ok(game) = RegularRule::from_rule(&rule) else { continue };
        for values in &source_sequences {
            let classes =
                ResidueClasses::new(&game, find_pattern_in_last_half(values).unwrap(), values);
            let Some(classes) = classes.filter(|classes| classes.base_heaps.end < 120) else {
                continue;
            };
            let compare_mex = |heap: u64| {
                compute_next_value(&rule, &values[..heap as usize]).cmp(&values[heap as usize])
            };
            let (outcome_index, is_correct) = match search::find_mex_violation(&classes) {
                Ok(None) => (
                    0,
                    (0..8).all(|_| compare_mex(rng.u64(classes.base_heaps.start..=120)).is_eq()),
                ),
                Ok(Some(MexViolation::SmallerValueMissing(heap @ ..=120))) => {
                    (1, compare_mex(heap).is_lt())
                }
                Ok(Some(MexViolation::PredictedValueReached(heap @ ..=120))) => {
                    (2, compare_mex(heap).is_ne())
                }
                _ => continue,
            };
            assert!(is_correct, "wrong result for rule {rule}, values {values:?}");
            outcome_counts[outcome_index] += 1;
        }
    }
    assert!(
        outcome_counts.iter().all(|&count| count > 10),
        "too few cases per outcome: {outcome_counts:?}"
    );
}
