//! Tests the theorems' windows on edge-case rules, including patterns that the search never proposes.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{LazySequence, choose_word, generate_synthetic_sequence, scale_case_count};
use crate::engine::definition::compute_next_value;
use crate::period::prove::derive_conditional_proof;
use crate::period::regular::RegularRule;
use crate::period::{Certificate, Pattern, Proof, Theorem, all_but, residue};
use crate::rule::{Rule, random};

/// Generates a rule with any of: a long code, large clause sizes, many parts or a long tail.
pub fn generate_edge_case_rule(rng: &mut Rng) -> Rule {
    let splits = [
        "4 6 7",
        "4 4! 4= 6! 7=",
        "4 8 B C F",
        "4= 8? 8! 8= {3!,3=} {2=,3=} {2!,3?}",
        "G G? G! G= {5} {5=} {6=} {2,7} {3=,4?}",
    ][rng.usize(..5)];
    let generate_digit = |rng: &mut Rng, odds: u8, takes: &str| match rng.u8(..odds) {
        0 => choose_word(rng, splits),
        _ => choose_word(rng, takes),
    };
    let takes = ["0", "0 0 0 1 2 3", "3 3 3 2 1 0"][rng.usize(..3)];
    let prefix =
        Some(choose_word(rng, splits) + ".").filter(|prefix| prefix.parse::<Rule>().is_ok());
    let mut text = prefix.filter(|_| rng.bool()).unwrap_or("0.".into());
    let length = [2, 5, 24][rng.usize(..3)];
    (0..rng.usize(..length))
        .for_each(|_| text += &generate_digit(rng, 2 + length as u8 / 3, takes));
    text += &generate_digit(rng, 2, "1 2 3");
    match rng.u8(..4) {
        0 => text += &format!("[{}]", generate_digit(rng, 6, "3 3 2")),
        1 => {
            let tail: String =
                (0..rng.u8(2..7)).map(|_| generate_digit(rng, 8, "0 1 2 3 3 3")).collect();
            text += &format!("[{tail}]");
        }
        _ => {}
    }
    for clause in ["some-part", "every-part", "split-heap"] {
        let [a, b] =
            [4, if clause == "split-heap" { 70 } else { 20 }].map(|max_size| rng.u8(1..=max_size));
        let set = match rng.u8(..24) {
            0 => format!("{b}"),
            1 => format!("1..{b}"),
            2 => format!("{b}.."),
            3 => format!("{a},{b}"),
            4 => format!("1..{b},{}..", b + a + 1),
            5 => format!("1..{b},{}", choose_word(rng, "odd even")),
            6 => format!("{b},{}", choose_word(rng, "odd even")),
            _ => continue,
        };
        text += &format!(" {clause}={set}");
    }
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Returns the proof of `pattern`, assumed to hold on `values`, if its window lies within `values`.
fn find_proof_within(rule: &Rule, pattern: Pattern, values: &[u32]) -> Option<Proof> {
    // Skip the carries theorem: it is too expensive here, and has its own synthetic-value test.
    let game = RegularRule::from_rule(rule)
        .ok()
        .filter(|_| pattern.saltus > 0 && !all_but::supports_rule(rule));
    let proof = match game {
        Some(game) => residue::find_certificate(
            residue::select_theorem(&game),
            &game,
            pattern,
            values,
            0..values.len() as u64,
        )
        .map(|certificate| certificate.into_proof(residue::select_theorem(&game), pattern)),
        None => derive_conditional_proof(rule, pattern, values),
    };
    proof.ok().filter(|proof| proof.computed_to < values.len() as u64)
}

/// Yields every pattern, minimal or not, that holds on a range of `values`, with its first mismatch.
fn iter_transient_patterns(values: &[u32]) -> impl Iterator<Item = (Pattern, usize)> {
    (1..values.len() / 3).flat_map(move |period| {
        let difference =
            move |heap: usize| i64::from(values[heap + period]) - i64::from(values[heap]);
        let mut run_start = 0;
        (1..values.len() - period).filter(move |&n| difference(n) != difference(n - 1)).filter_map(
            move |n| {
                let preperiod = std::mem::replace(&mut run_start, n) as u64;
                let saltus = difference(n - 1).try_into().ok()?;
                Some((Pattern { preperiod, period: period as u64, saltus }, n + period))
            },
        )
    })
}

/// Asserts that no transient pattern is proved. Returns, per theorem, the number of patterns that
/// failed only at the last heap of their window.
fn check_transient_patterns(seed: u64, rule_count: usize) -> BTreeMap<Theorem, usize> {
    let (mut rng, mut boundary_failure_counts) = (Rng::with_seed(seed), BTreeMap::new());
    for _ in 0..rule_count {
        let mut game = LazySequence::new(generate_edge_case_rule(&mut rng));
        let last_heap = (4 * random::choose_max_test_heap(&game.rule)).clamp(160, 400);
        let values = game.compute_to(last_heap).to_vec();
        for (pattern, mismatch_heap) in iter_transient_patterns(&values) {
            // With a saltus, every window has at least 2(e + p) heaps, so skip the expensive check.
            if pattern.saltus > 0
                && (mismatch_heap as u64) < 2 * (pattern.preperiod + pattern.period)
            {
                continue;
            }
            if let Some(proof) = find_proof_within(&game.rule, pattern, &values[..=mismatch_heap]) {
                assert_eq!(proof.computed_to, mismatch_heap as u64, "{}: {proof:?}", game.rule);
                *boundary_failure_counts.entry(proof.theorem).or_default() += 1;
            }
        }
    }
    boundary_failure_counts
}

/// Checks the induction step from heap n − shift to heap n. It must hold for any values that follow
/// the pattern, so synthetic values cover cases that real games do not produce.
fn check_induction_steps(seed: u64, rule_count: usize) -> BTreeMap<Theorem, usize> {
    let (mut rng, mut checked_counts) = (Rng::with_seed(seed), BTreeMap::new());
    for _ in 0..rule_count {
        let rule = generate_edge_case_rule(&mut rng);
        let len = random::choose_max_test_heap(&rule).clamp(40, 150);
        for saltus in [0, 0, 1, 1, 2, 2, 3, 4, 6] {
            let (pattern, values) = generate_synthetic_sequence(&mut rng, saltus, len);
            let Some(proof) = find_proof_within(&rule, pattern, &values) else { continue };
            let Certificate::Shift(certificate) = proof.certificate else { continue };
            let shift = (certificate.multiple * pattern.period) as usize;
            let excess =
                |n: usize| i64::from(compute_next_value(&rule, &values[..n])) - values[n] as i64;
            let end = proof.computed_to as usize + 1;
            for heap in
                (end..end + 2).chain([rng.usize(end..2 * end)]).filter(|&n| n < len as usize)
            {
                let (previous_excess, current_excess) = (excess(heap - shift), excess(heap));
                // A residue certificate does not constrain a mex that exceeds the predicted value.
                let is_unconstrained =
                    certificate.modulus.is_some() && previous_excess > 0 && current_excess >= 0;
                assert!(
                    previous_excess == current_excess || is_unconstrained,
                    "induction step failed for rule {rule}, heap {heap}, values {values:?}: {proof:?}"
                );
            }
            *checked_counts.entry(proof.theorem).or_default() += 1;
        }
    }
    checked_counts
}

#[test]
fn transient_patterns_fail_within_window() {
    let boundary_failure_counts = check_transient_patterns(6, scale_case_count(1000));
    println!("mismatches at the last heap of the window, by theorem: {boundary_failure_counts:?}");
    assert!(
        boundary_failure_counts.contains_key(&Theorem::LookBack),
        "{boundary_failure_counts:?}"
    );
}

#[test]
fn induction_steps_hold_on_synthetic_values() {
    let checked_counts = check_induction_steps(7, scale_case_count(6000));
    println!("synthetic patterns checked, by theorem: {checked_counts:?}");
    assert_eq!(checked_counts.len(), 6, "{checked_counts:?}");
}
