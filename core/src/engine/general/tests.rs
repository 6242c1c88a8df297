//! Differential tests of the general engines against the definition and published sequences.
use std::collections::BTreeSet;

use fastrand::Rng;

use super::{create_engine, get_heap_limit};
use crate::engine::{Isa, definition};
use crate::rule::random::{self, RuleKind};
use crate::rule::{Digit, Rule, SizeSet, SplitShape};

fn compute_values(rule: &str, max_heap: usize) -> Vec<u32> {
    let mut values = Vec::new();
    create_engine(&rule.parse().unwrap(), Isa::best()).extend(&mut values, max_heap + 1);
    values
}

/// Asserts that the engine computes `expected` on every instruction set, with random batch sizes
/// and random engine restarts.
fn assert_engine_values(rule: &Rule, expected: &[u32], rng: &mut Rng) {
    for isa in Isa::detect_available_isas() {
        let (mut values, mut engine) = (Vec::new(), create_engine(rule, isa));
        while values.len() < expected.len() {
            if rng.u8(..6) == 0 {
                engine = create_engine(rule, isa);
            }
            let len = (values.len() + rng.usize(..expected.len() / 3 + 2)).min(expected.len());
            engine.extend(&mut values, len);
            assert_eq!(values.len(), len);
        }
        let first_mismatch = values
            .iter()
            .zip(expected)
            .position(|(actual_value, expected_value)| actual_value != expected_value);
        assert_eq!(
            first_mismatch, None,
            "value mismatch for rule `{rule}` on instruction set {isa}"
        );
    }
}

fn assert_matches_definition(kind: RuleKind, rule_count: usize, max_heap: impl Fn(&Rule) -> u64) {
    let mut rng = Rng::with_seed(kind as u64 + rule_count as u64);
    for _ in 0..rule_count {
        let rule = kind.generate_rule(&mut rng);
        assert_engine_values(&rule, &definition::values(&rule, max_heap(&rule)), &mut rng);
    }
}

#[test]
fn random_rules_match_definition() {
    for kind in RuleKind::ALL {
        assert_matches_definition(
            kind,
            if kind == RuleKind::ManyHeaps { 300 } else { 60 },
            random::choose_max_test_heap,
        );
    }
}

#[test]
fn witness_search_matches_definition() {
    assert_matches_definition(RuleKind::Restricted, 20, |_| 1200);
    assert_matches_definition(RuleKind::UnlimitedTake, 30, |_| 1200);
    assert_matches_definition(RuleKind::RepeatingSplit, 10, |_| 330);
}

/// The heap range is large enough to exercise range pruning and the value index.
#[test]
fn long_witness_search_matches_reference() {
    let mut rng = Rng::with_seed(3);
    for rule in [
        "lasker every-part=2..",
        "lasker split-heap=4..",
        "4!.[3] some-part=odd",
        "4.0 take=even",
        "4.0 take=primes",
        "4!.0 take=fibonacci",
        "0.77 every-part=odd",
        "0.6 some-part=primes",
        "4.7 take=squares some-part=even",
    ] {
        let rule = rule.parse().unwrap();
        assert_engine_values(&rule, &compute_two_heap_reference(&rule, 9000), &mut rng);
    }
}

/// Reference implementation for rules that leave at most two heaps, with precomputed rule lookups.
fn compute_two_heap_reference(rule: &Rule, max_heap: usize) -> Vec<u32> {
    let members = |set: &Option<SizeSet>| {
        Vec::from_iter((0..=max_heap).map(|size| is_size_allowed(set, size)))
    };
    let (some, every) = (members(&rule.clauses().some_part), members(&rule.clauses().every_part));
    let digits =
        Vec::from_iter((0..=max_heap as u64).map(|removal_count| rule.get_digit(removal_count)));
    let removal_counts = Vec::from_iter(
        (0..=max_heap).filter(|&removal_count| digits[removal_count] != Digit::ZERO),
    );
    let (mut values, mut seen) = (vec![0], vec![0; 4 * max_heap]);
    for heap in 1..=max_heap {
        if digits[heap].can_leave_no_heap() {
            seen[0] = heap;
        }
        for &removal_count in
            removal_counts.iter().take_while(|&&removal_count| removal_count < heap)
        {
            let (digit, total) = (digits[removal_count], heap - removal_count);
            if digit.can_leave_one_heap() {
                seen[values[total] as usize] = heap;
            }
            if digit.can_split() && is_size_allowed(&rule.clauses().split_heap, heap) {
                for (a, b) in (1..=total / 2).map(|a| (a, total - a)) {
                    let shape = if a == b { SplitShape::Equal } else { SplitShape::Distinct };
                    if digit.get_part_counts(shape).contains(2)
                        && (some[a] || some[b])
                        && every[a]
                        && every[b]
                    {
                        seen[(values[a] ^ values[b]) as usize] = heap;
                    }
                }
            }
        }
        values.push(seen.iter().take_while(|&&last| last == heap).count() as u32);
    }
    values
}

fn is_size_allowed(set: &Option<SizeSet>, size: usize) -> bool {
    set.as_ref().is_none_or(|set| set.contains(size as u64))
}

#[test]
#[ignore = "takes about a minute"]
fn large_random_sample_matches_reference() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..600 {
        for (kind, max_heap) in [
            (RuleKind::Restricted, 3000),
            (RuleKind::UnlimitedTake, 3000),
            (RuleKind::RepeatingSplit, 400),
        ] {
            let rule = kind.generate_rule(&mut rng);
            assert_engine_values(&rule, &compute_two_heap_reference(&rule, max_heap), &mut rng);
        }
        let rule = RuleKind::ManyHeaps.generate_rule(&mut rng);
        assert_engine_values(&rule, &compute_multi_split_reference(&rule, 100), &mut rng);
    }
}

#[test]
fn large_take_sets_match_definition() {
    let mut rng = Rng::with_seed(1);
    let scattered: Vec<_> = (0..150).map(|_| rng.u32(1..900).to_string()).collect();
    let scattered = format!("0.2 take={}", scattered.join(","));
    for rule in [
        "0.0 take=primes",
        "0.0 take=squares",
        "0.0[01] take=1..70,100..300,primes",
        "0.0[300] take=primes",
        "0.0 take=1..700,primes",
        "0.0 take=1..62",
        "0.0 take=1..63",
        &scattered,
        "0.0 take=factorials",
        "0.01 take=powers-of-3,700",
        "0.0 take=not(primes)",
        "0.0[01] take=not(squares,1..40)",
    ] {
        let rule = rule.parse().unwrap();
        assert_engine_values(&rule, &definition::values(&rule, 1400), &mut rng);
    }
}

/// The heap ranges are large enough to exceed the one-word engine and to reselect the modulus.
#[test]
fn irregular_takes_match_reference() {
    let mut rng = Rng::with_seed(5);
    for (rule, max_heap) in [
        ("0.0 take=primes", 50_000),
        ("0.0 take=1,primes", 20_000),
        ("0.0 take=4,primes,cubes", 20_000),
        ("0.0 take=1..60,primes", 20_000),
        ("0.0 take=squares", 200_000),
        ("0.0 take=triangular", 50_000),
        ("0.0 take=cubes", 300_000),
        ("0.0 take=fibonacci", 100_000),
        ("0.0 take=1..1020,squares", 20_000),
        ("0.0 take=not(primes)", 5000),
        ("4.0 take=not(triangular)", 3000),
    ] {
        let rule = rule.parse().unwrap();
        assert_engine_values(&rule, &compute_two_heap_reference(&rule, max_heap), &mut rng);
    }
}

/// Reference implementation for ranges with too many partitions to enumerate. Merges splits with
/// the same total, part count, shape, anchor flag and value, adding parts in ascending order.
fn compute_multi_split_reference(rule: &Rule, max_heap: usize) -> Vec<u32> {
    let (clauses, max_parts) = (rule.clauses(), rule.find_max_parts().map_or(6, u64::from));
    // (part count, has two sizes, repeats a size, has an anchor, value). Counts saturate at 6.
    let mut splits = vec![BTreeSet::new(); max_heap + 1];
    splits[0].insert((0, false, false, false, 0));
    let mut values = vec![0];
    for heap in 1..=max_heap {
        let mut options = BTreeSet::new();
        for total in 0..=heap {
            let digit = rule.get_digit((heap - total) as u64);
            if total == 0 && digit.can_leave_no_heap() || total > 0 && digit.can_leave_one_heap() {
                options.insert(values[total]);
            }
            for &(count, varied, repeated, anchored, value) in
                splits[total].iter().filter(|_| digit.can_split())
            {
                let shape = match (varied, repeated) {
                    (false, _) => SplitShape::Equal,
                    (true, false) => SplitShape::Distinct,
                    (true, true) => SplitShape::Mixed,
                };
                if count >= 2
                    && anchored
                    && digit.get_part_counts(shape).contains(count)
                    && is_size_allowed(&clauses.split_heap, heap)
                {
                    options.insert(value);
                }
            }
        }
        values.push((0..).find(|value| !options.contains(value)).unwrap());
        let anchor = is_size_allowed(&clauses.some_part, heap);
        for total in
            (0..=max_heap - heap).rev().filter(|_| is_size_allowed(&clauses.every_part, heap))
        {
            for (count, varied, repeated, anchored, value) in splits[total].clone() {
                for copies in 1..=((max_heap - total) / heap) as u64 {
                    if count + copies > max_parts && rule.find_max_parts().is_some() {
                        break;
                    }
                    splits[total + copies as usize * heap].insert((
                        (count + copies).min(max_parts),
                        varied || count > 0,
                        repeated || copies > 1,
                        anchored || anchor,
                        value ^ if copies % 2 == 1 { values[heap] } else { 0 },
                    ));
                }
            }
        }
    }
    values
}

#[test]
fn multi_splits_match_reference_across_tiles_and_words() {
    let mut rng = Rng::with_seed(2);
    let mut multi_word_rule_count = 0;
    for kind in
        [RuleKind::Hexadecimal, RuleKind::ManyHeaps, RuleKind::ManyHeaps, RuleKind::ManyHeaps]
            .repeat(12)
    {
        let rule = kind.generate_rule(&mut rng);
        let expected = compute_multi_split_reference(
            &rule,
            if rule.find_max_parts() == Some(3) { 230 } else { 105 },
        );
        let definition_values = definition::values(&rule, 18);
        assert_eq!(expected[..definition_values.len()], definition_values, "`{rule}`");
        assert_engine_values(&rule, &expected, &mut rng);
        multi_word_rule_count += usize::from(expected.iter().any(|&value| value >= 64));
    }
    assert!(
        multi_word_rule_count >= 10,
        "expected at least 10 rules with a value >= 64, got {multi_word_rule_count}"
    );
}

/// The tests against the definition use too few heaps to enable more than one thread.
#[test]
fn parallel_multi_split_matches_single_thread() {
    for (rule, max_heap) in
        [("0.F6", 13_000), ("8?.1", 9000), ("0.V", 9000), ("0.FC every-part=2..", 9000)]
    {
        let (mut parallel_values, mut engine) =
            (Vec::new(), create_engine(&rule.parse().unwrap(), Isa::best()));
        engine.set_thread_count(3);
        engine.extend(&mut parallel_values, max_heap + 1);
        assert!(parallel_values == compute_values(rule, max_heap), "`{rule}`");
    }
}

#[test]
fn supports_values_above_16_bits() {
    for (heap, &value) in (0..).zip(&compute_values("lasker", 70_000)) {
        let expected = match heap % 4 {
            0 if heap > 0 => heap - 1,
            3 => heap + 1,
            _ => heap,
        };
        assert_eq!(value, expected);
    }
    assert!(
        (0..)
            .zip(compute_values("0.0 take=1..70000", 150_000))
            .all(|(n, value)| value == n % 70_001)
    );
}

#[test]
fn published_period_of_0_f6_fails_at_heap_1929() {
    let values = compute_values("0.F6", 1929);
    assert!((604..1929 - 43).all(|heap| values[heap + 43] == values[heap] + 32));
    assert_eq!(values[1929], 326);
}

/// A move with c cuts leaves c + 1 heaps. The expected sequences, from heap 1, are Proposition 8 of
/// arXiv:1803.02621 and Theorem 3 of arXiv:2203.02457.
#[test]
fn cut_games_match_published_sequences() {
    for (rule, period, saltus) in [
        ("{2,4,5}.0", "0101", 2),
        ("{2,4,7}.0", "010101", 2),
        ("{2,5}.0", "010123231454323245456767", 8),
        ("{2,7}.0", "010101232323145454323232454545676767", 8),
    ] {
        let digits = period.bytes().map(|digit| u32::from(digit - b'0'));
        let expected = (0..).flat_map(|round| digits.clone().map(move |d| d + round * saltus));
        assert_eq!(
            compute_values(rule, 1000)[1..],
            Vec::from_iter(expected.take(1000)),
            "`{rule}`"
        );
    }
}

#[test]
fn heap_limit_applies_only_to_unbounded_distinct_splits() {
    let limit = |rule: &str| get_heap_limit(&rule.parse().unwrap());
    for rule in ["8!.0", "0.{2+!}", "0.[B!] some-part=1"] {
        assert_eq!(limit(rule), Some(20_000), "`{rule}`");
    }
    for rule in ["grundy", "0.*", "8?.0", "8!.1 split-heap=1..99", "{2+!}.1 every-part=1..9"] {
        assert_eq!(limit(rule), None, "`{rule}`");
    }
}

#[test]
fn memory_usage_includes_stored_value_sets() {
    let mut engine = create_engine(&"C.[3]".parse().unwrap(), Isa::best());
    engine.extend(&mut Vec::new(), 4096);
    // The value set of the two-heap splits of total m uses about m bits.
    assert!(
        (4096 * 4096 / 16..4096 * 4096 / 4).contains(&engine.count_allocated_bytes()),
        "{}",
        engine.count_allocated_bytes()
    );
}
