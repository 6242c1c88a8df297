//! Validates the pattern search against a brute-force search over all periods.

use fastrand::Rng;

use super::{LazySequence, to_tuple};
use crate::period::{Pattern, Thresholds, find_least_pattern, suffix_search};

fn find_pattern_brute_force(values: &[u32], thresholds: &Thresholds) -> Option<Pattern> {
    let last = values.len().checked_sub(1)?;
    (1..=last).find_map(|period| {
        let saltus = values[last].checked_sub(values[last - period])?;
        let last_mismatch =
            (0..=last - period).rfind(|&n| values[n + period] != values[n] + saltus);
        let preperiod = last_mismatch.map_or(0, |n| n as u64 + 1);
        let pattern = Pattern { preperiod, period: period as u64, saltus: saltus.into() };
        thresholds.accepts_pattern(pattern, last as u64).then_some(pattern)
    })
}

/// Generates nested repetitions with occasional mismatches, so that many shifts almost match.
fn generate_nearly_periodic(rng: &mut Rng, len: usize) -> Vec<u32> {
    let mut values = vec![0];
    while values.len() < len {
        let (period, saltus) = (rng.usize(1..=values.len()), rng.u32(..8) / 7);
        values.extend((0..rng.usize(..3)).map(|_| rng.u32(..3)));
        for _ in 0..rng.usize(..5 * values.len()) {
            values.push(values[values.len() - period] + saltus);
        }
    }
    values.truncate(len);
    values
}

#[test]
fn least_pattern_matches_brute_force() {
    let mut rng = Rng::with_seed(1);
    let mut found_count = 0;
    for _ in 0..20_000 {
        let len = rng.usize(..300);
        let values = generate_nearly_periodic(&mut rng, len);
        let share = [0.0, 0.1, 0.25, 0.7, 1.0][rng.usize(..5)];
        let thresholds = Thresholds { repetitions: rng.u64(..6), heaps: rng.u64(..60), share };
        let expected = find_pattern_brute_force(&values, &thresholds);
        assert_eq!(find_least_pattern(&values, &thresholds), expected, "{values:?} {thresholds:?}");
        found_count += usize::from(expected.is_some());
    }
    assert!((4_000..16_000).contains(&found_count), "unexpected pattern count: {found_count}");
}

#[test]
fn gram_filter_has_no_false_negatives() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let len = rng.usize(20_000..100_000);
        let mut values: Vec<_> = (0..len).map(|_| rng.u32(..4)).collect();
        let (suffix_len, min_shift) = (rng.usize(128..2000), rng.usize(1..3000));
        let max_shift = len - suffix_len;
        let shift = [min_shift, max_shift, rng.usize(min_shift..=max_shift)][rng.usize(..3)];
        // Insert a near match that omits only the first value of the suffix.
        let near_match_shift = rng.usize(suffix_len..=max_shift);
        values.copy_within(len - suffix_len + 1.., len - suffix_len + 1 - near_match_shift);
        for index in (len - suffix_len..len).rev() {
            values[index - shift] = values[index];
        }
        let expected =
            (min_shift..=max_shift).find(|&p| values[..len - p].ends_with(&values[max_shift..]));
        let actual = suffix_search::reverse_values(&values)
            .find_least_shift(suffix_len, min_shift, max_shift);
        assert!(expected.is_some());
        assert_eq!(actual.map(|result| result.0), expected);
    }
}

#[test]
fn least_shift_matches_brute_force() {
    let mut rng = Rng::with_seed(3);
    let mut found_count = 0;
    for _ in 0..400 {
        let len = rng.usize(5000..50_000);
        let mut values = generate_nearly_periodic(&mut rng, len);
        (0..rng.u8(..3)).for_each(|_| values[rng.usize(..len)] += 1);
        let differences: Vec<_> = values.array_windows().map(|[a, b]| b.wrapping_sub(*a)).collect();
        let (suffix_len, min_shift) =
            (rng.usize(128..len / 2), 1 + rng.usize(..2) * rng.usize(..500));
        let search_brute_force = |symbols: &[u32]| {
            let last = &symbols[symbols.len() - suffix_len..];
            let shift = (min_shift..=symbols.len() - suffix_len)
                .find(|&shift| symbols[..symbols.len() - shift].ends_with(last))?;
            let pairs = symbols.iter().rev().zip(symbols.iter().rev().skip(shift));
            Some((shift, pairs.take_while(|(a, b)| a == b).count()))
        };
        let expected = search_brute_force(&differences);
        assert_eq!(
            suffix_search::reverse_differences(&values)
                .find_least_shift(suffix_len, min_shift, len),
            expected
        );
        assert_eq!(
            suffix_search::reverse_values(&values).find_least_shift(suffix_len, min_shift, len),
            search_brute_force(&values)
        );
        found_count += usize::from(expected.is_some());
    }
    assert!((80..320).contains(&found_count), "unexpected match count: {found_count}");
}

#[test]
fn handles_outlier_in_constant_sequence() {
    let mut values = vec![0; 1 << 20];
    values[(1 << 20) - 1000] = 1;
    assert_eq!(find_least_pattern(&values, &Thresholds::default()), None);
    let relaxed_thresholds = Thresholds { share: 0.0, ..Thresholds::default() };
    assert_eq!(
        find_least_pattern(&values, &relaxed_thresholds).map(to_tuple),
        Some(((1 << 20) - 999, 1, 0))
    );
}

#[test]
fn reports_least_period() {
    for (rule, expected) in [("0.33", (0, 3, 0)), ("0.303", (0, 2, 0)), ("lasker", (1, 4, 4))] {
        let pattern = find_least_pattern(
            LazySequence::from_rule_text(rule).compute_to(400),
            &Thresholds::default(),
        );
        assert_eq!(pattern.map(to_tuple), Some(expected), "{rule}");
    }
}
