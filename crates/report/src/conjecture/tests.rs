//! Tests of the conjecture and relation searches on synthetic families.

use std::collections::HashMap;

use super::*;

fn make_names(letters: &str) -> Vec<String> {
    letters.chars().map(String::from).collect()
}

fn make_points<'a>(
    params: &'a [Vec<i64>],
    mut metric: impl FnMut(&[i64]) -> MetricValue,
) -> Vec<DataPoint<'a>> {
    params
        .iter()
        .map(|params| DataPoint { params, metric: metric(params), is_duplicate: false })
        .collect()
}

/// Searches for a conjecture on `value(k)` for k in `1..=max_k`. `None` is an unknown value.
fn find_conjecture_in_k(
    max_k: i64,
    mut value: impl FnMut(i64) -> Option<i64>,
) -> Option<Conjecture> {
    let params: Vec<_> = (1..=max_k).map(|k| vec![k]).collect();
    let metric =
        |k: &[i64]| value(k[0]).map_or(MetricValue::AtLeast(0), |n| MetricValue::Exactly(n as u64));
    find_conjecture(&make_names("k"), &make_points(&params, metric))
}

fn format_conjecture(max_k: i64, value: impl Fn(i64) -> i64) -> String {
    find_conjecture_in_k(max_k, |k| Some(value(k))).map(|found| found.formula).unwrap_or_default()
}

fn list_increasing_tuples(count: usize, max_param: i64) -> Vec<Vec<i64>> {
    let extend_tuple = |list: Vec<i64>| {
        let next = list.last().map_or(1, |last| last + 1);
        (next..=max_param).map(move |next| [&list[..], &[next]].concat())
    };
    (0..count).fold(vec![Vec::new()], |lists, _| lists.into_iter().flat_map(extend_tuple).collect())
}

#[test]
fn fits_and_formats_single_parameter_formulas() {
    assert_eq!(format_conjecture(5, |k| 2 * k - 1), "2k − 1");
    assert_eq!(format_conjecture(10, |_| 0), "0");
    assert_eq!(format_conjecture(10, |k| 30 - k), "30 − k");
    assert_eq!(
        format_conjecture(10, |k| if k % 2 == 0 { 1 } else { k }),
        "1 for even k and k for odd k"
    );
    assert_eq!(format_conjecture(10, |k| if k > 2 { k + 1 } else { 7 }), "k + 1, from k = 3");
    assert_eq!(format_conjecture(20, |k| (k + 1) / 4 * 4 + 2), "4⌊(k + 1)/4⌋ + 2");
    assert_eq!(format_conjecture(12, |k| k * (k + 1) / 2), "(k² + k)/2");
    assert_eq!(format_conjecture(12, |k| 3 << k), "3·2^k");
    assert_eq!(
        format_conjecture(40, |k| (k as u64).next_power_of_two() as i64 - 1),
        "2^⌈log₂ k⌉ − 1"
    );
    assert_eq!(
        format_conjecture(30, |k| if k % 3 == 0 { 5 * k } else { k + 4 }),
        "5k for k ≡ 0 (mod 3) and k + 4 for k ≡ 1 (mod 3) or k ≡ 2 (mod 3)"
    );
}

#[test]
fn reports_exceptions_and_skips_unknown_values() {
    let found = find_conjecture_in_k(40, |k| (k != 30).then_some(k + i64::from(k == 17))).unwrap();
    assert_eq!((found.formula.as_str(), &found.exceptions[..]), ("k", &[16][..]));
    assert_eq!((found.fitted_count, found.passed_count, found.untested_count), (1, 37, 1));
    assert!(found.is_complete && !found.excludes_exceptions);
    assert!(find_conjecture_in_k(40, |k| (k < 12).then_some(k)).is_none());
    assert!(find_conjecture_in_k(3, Some).is_none());
}

#[test]
fn lower_bound_refutes_smaller_prediction() {
    let params: Vec<_> = (1..=30).map(|k| vec![k]).collect();
    let metric = |k: &[i64]| match k[0] {
        20 => MetricValue::AtLeast(21),
        21 => MetricValue::AtLeast(21),
        k => MetricValue::Exactly(k as u64),
    };
    let found = find_conjecture(&make_names("k"), &make_points(&params, metric)).unwrap();
    assert_eq!((found.exceptions, found.untested_count), (vec![19], 1));
}

#[test]
fn finds_formula_for_single_class() {
    let periods = [(1, 2), (2, 12), (4, 24), (6, 28), (8, 48), (12, 56), (16, 96)];
    let found = find_conjecture_in_k(20, |k| HashMap::from(periods).get(&k).copied()).unwrap();
    assert_eq!(found.formula, "6k for k a power of 2, from k = 2");
    assert!(!found.is_complete);
}

#[test]
fn partitions_by_parameter_relation() {
    let params = list_increasing_tuples(2, 60);
    let period = |p: &[i64]| if p[1] % (2 * p[0]) == p[0] { 2 * p[0] } else { p[0] + p[1] };
    let points = make_points(&params, |p| MetricValue::Exactly(period(p) as u64));
    let found = find_conjecture(&make_names("ab"), &points).unwrap();
    assert_eq!(found.formula, "2a for b ≡ a (mod 2a) and a + b for the rest");
    assert_eq!(
        (found.fitted_count + found.passed_count, found.exceptions.len()),
        (params.len(), 0)
    );
}

/// Searches for a conjecture on `value(k, m)` for k up to 60 and m up to 20.
fn find_conjecture_in_k_and_m(mut value: impl FnMut(i64, i64) -> i64) -> Option<Conjecture> {
    let params: Vec<_> = (1..=60).flat_map(|k| (1..=20).map(move |m| vec![k, m])).collect();
    let points = make_points(&params, |p| MetricValue::Exactly(value(p[0], p[1]) as u64));
    find_conjecture(&make_names("km"), &points)
}

#[test]
fn partitions_by_inequality() {
    let found = find_conjecture_in_k_and_m(|k, m| if k >= 3 * m { k } else { 5 * m + 1 }).unwrap();
    assert_eq!(found.formula, "k for k ≥ 3m and 5m + 1 for k < 3m");
    assert!(found.is_complete && found.exceptions.is_empty());

    let value = |k, m| if k > m + 2 { k + k % 2 * m } else { 7 };
    assert_eq!(
        find_conjecture_in_k_and_m(value).unwrap().formula,
        "k for k > m + 2 with even k, k + m for k > m + 2 with odd k and 7 for k ≤ m + 2"
    );
}

#[test]
fn prefers_exact_partial_formula() {
    let mut rng = fastrand::Rng::with_seed(3);
    let value = |k: i64, m: i64| match k - 2 * m {
        0 => k + 2,
        ..0 if rng.u32(..10) == 0 => rng.i64(100..1000),
        _ => k + 1,
    };
    let found = find_conjecture_in_k_and_m(value).unwrap();
    assert_eq!(found.formula, "k + 1 for k > 2m and k + 2 for k = 2m");
    assert!(!found.is_complete && found.exceptions.is_empty());
}

#[test]
fn duplicate_games_add_no_evidence() {
    let params: Vec<_> = (1..=50).map(|k| vec![k]).collect();
    let mut points = make_points(&params, |_| MetricValue::Exactly(34));
    points[1..].iter_mut().for_each(|point| point.is_duplicate = true);
    assert!(find_conjecture(&make_names("k"), &points).is_none());
}

/// Returns a random value that, like a real period, is usually small. It is the constant 2 with
/// probability `constant_tenths` / 10.
fn generate_random_metric(rng: &mut fastrand::Rng, constant_tenths: u32) -> i64 {
    let bits = rng.u32(1..8);
    if rng.u32(..10) < constant_tenths { 2 } else { rng.i64(1..=1 << bits) }
}

#[test]
fn false_positive_rate_is_low_on_random_data() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut count_conjectures = |last, constant_tenths, trial_count| {
        (0..trial_count)
            .filter(|_| {
                find_conjecture_in_k(last, |_| {
                    Some(generate_random_metric(&mut rng, constant_tenths))
                })
                .is_some()
            })
            .count()
    };
    assert_eq!(
        [0, 3, 7].map(|constant_tenths| count_conjectures(200, constant_tenths, 30)),
        [0; 3]
    );
    let small_family_count: usize =
        [4, 6, 10, 16, 24].map(|last| count_conjectures(last, 0, 200)).iter().sum();
    assert!(small_family_count <= 3, "{small_family_count} false positives in 1,000 trials");
}

#[test]
fn finds_relation_only_in_correlated_data() {
    let params = list_increasing_tuples(3, 24);
    let mut rng = fastrand::Rng::with_seed(2);
    let correlated = |p: &[i64]| if p[2] == p[0] + p[1] { p[0] * p[2] } else { p[2] };
    let correlated = make_points(&params, |p| MetricValue::Exactly(correlated(p) as u64));
    let member_count = params.iter().filter(|p| p[2] == p[0] + p[1] && p[0] * p[2] > 24).count();
    let expected = ParamRelation {
        condition: "c = a + b".into(),
        member_count,
        max_value: 264,
        max_other_value: 24,
    };
    assert_eq!(find_relations(&make_names("abc"), &correlated)[0], expected);
    let growing = make_points(&params, |p| MetricValue::Exactly(p[2] as u64));
    assert_eq!(find_relations(&make_names("abc"), &growing), []);
    let outlier = |p: &[i64]| MetricValue::Exactly(if p == [1, 2, 20] { 500 } else { p[2] as u64 });
    assert_eq!(find_relations(&make_names("abc"), &make_points(&params, outlier)), []);
    for _ in 0..3 {
        let random = make_points(&params, |_| MetricValue::Exactly(rng.u64(..1000)));
        assert_eq!(find_relations(&make_names("abc"), &random), []);
        assert!(find_conjecture(&make_names("abc"), &random).is_none());
    }
}
