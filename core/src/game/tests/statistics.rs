//! Tests for `ValueStatistics`: large values, pair counting and shifts.

use super::*;
use crate::game::statistics::ValueStatistics;

fn compute_statistics(values: &[u32]) -> ValueStatistics {
    let mut statistics = ValueStatistics::default();
    values.chunks(700).for_each(|values| statistics.add_values(values));
    statistics
}

#[test]
fn memory_usage_is_independent_of_value_size() {
    let values: Vec<u32> = (0..5000).map(|heap| heap * 3).chain([u32::MAX, 3, 1 << 31]).collect();
    let values = [&[0, 9000], &values[..]].concat();
    let statistics = compute_statistics(&values);
    assert!(statistics.count_allocated_bytes() < 400 * values.len());
    let counts = ValueStatistics::from(statistics.to_checkpoint()).to_histogram();
    assert_eq!(counts.len(), 5002);
    assert_eq!(counts[3000], ValueCount { value: 9000, count: 2, first_heap: 1, last_heap: 3002 });
    assert_eq!((counts[5001].value, statistics.max_value()), (u32::MAX, u32::MAX));
    assert_eq!(statistics.find_best_mask(&parse_rule("0.77")), None);
}

#[test]
fn pair_counting_matches_scalar_counting() {
    let mut rng = Rng::with_seed(16);
    for bound in [1, 2, 33, 128, 256, 257] {
        let mut values: Vec<_> = (0..200_000).map(|_| rng.u32(..bound) >> rng.u32(..8)).collect();
        values[0] = 0;
        let (first, rest) = values.split_at(rng.usize(1..5000));
        let (mut by_pairs, scalar) = (ValueStatistics::default(), compute_statistics(&values));
        by_pairs.add_values(first);
        by_pairs.add_values(rest);
        let serialize =
            |statistics: &ValueStatistics| postcard::to_vec(&statistics.to_checkpoint()).unwrap();
        assert!(serialize(&by_pairs) == serialize(&scalar), "{bound}");
    }
}

#[test]
fn shifted_statistics_match_shifted_values() {
    let mut rng = Rng::with_seed(9);
    for _ in 0..200 {
        let min_value = rng.u32(..2);
        let rest: Vec<_> = (0..rng.usize(..20)).map(|_| rng.u32(min_value..5)).collect();
        let [old_zero_count, new_zero_count] = [(); 2].map(|()| rng.usize(1..6));
        let [before, after] = [old_zero_count, new_zero_count]
            .map(|zeros| compute_statistics(&[vec![0; zeros], rest.clone()].concat()));
        let shifted = before.with_shift(new_zero_count as i64 - old_zero_count as i64);
        assert_eq!(
            (shifted.to_histogram(), shifted.digest.finish()),
            (after.to_histogram(), after.digest.finish())
        );
        let mask = Mask { bits: rng.u32(..8), parity_offset: Some(rng.bool()) };
        assert_eq!(shifted.count_rare_heaps(mask), after.count_rare_heaps(mask));
    }
}
