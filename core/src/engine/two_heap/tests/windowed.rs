//! Differential tests of the windowed engine against the dense engine, on each instruction set.

use super::{assert_values_eq, compute_dense_sequence, find_best_mask, list_configurations};
use crate::engine::Isa;
use crate::engine::two_heap::{OutOfWindowRareHeaps, UnresolvedHeap, WindowedEngine};

#[test]
fn windowed_engine_matches_full_sequence() {
    for (text, max_small_part) in
        [("0.354", 12_000), ("0.106", 4000), ("0.454", 9000), ("0.36", 20_000)]
    {
        let (rule, moves, expected) = compute_dense_sequence(text, 100_000);
        let mask = find_best_mask(&moves, &expected);
        let replays = Isa::detect_available_isas().into_iter().map(|isa| ((isa, false), false));
        for ((isa, uses_lags), check_witnesses) in
            list_configurations().map(|configuration| (configuration, true)).chain(replays)
        {
            let (mut values, mut evicted_count) = (expected[..2 * max_small_part + 10].to_vec(), 0);
            let mut engine =
                WindowedEngine::new(&rule, isa, mask, max_small_part, &values).unwrap();
            engine.sparse.force_witness_method(uses_lags);
            while values.len() + evicted_count + 7001 < expected.len() {
                let start = values.len();
                if check_witnesses {
                    assert!(engine.extend(&mut values, start + 7001).is_ok(), "{rule}");
                } else {
                    engine.replay(&mut values, start + 7001);
                }
                assert_values_eq(
                    &rule,
                    isa,
                    &values[start..],
                    &expected[start + evicted_count..][..7001],
                );
                let evictable_count =
                    (values.len() - max_small_part - 1 - engine.compute_min_tail_len())
                        / WindowedEngine::EVICTION_UNIT
                        * WindowedEngine::EVICTION_UNIT;
                values.drain(max_small_part + 1..max_small_part + 1 + evictable_count);
                engine.record_eviction(evictable_count);
                evicted_count += evictable_count;
            }
        }
    }
}

#[test]
fn windowed_engine_stops_at_first_unresolved_heap() {
    let (rule, moves, expected) = compute_dense_sequence("0.454", 20_000);
    let (mask, max_small_part, start) = (find_best_mask(&moves, &expected), 140, 10_000);
    let unresolved = (start..expected.len()).find(|&heap| {
        let mut options = std::collections::HashSet::new();
        moves.for_each_take_option(&expected, heap, &mut |value| _ = options.insert(value));
        for (split, part) in
            moves.splits.iter().flat_map(|s| (1..=max_small_part).map(move |part| (s, part)))
        {
            options.insert(expected[part] ^ expected[heap - split.removal_count - part]);
        }
        (0..expected[heap]).any(|value| !options.contains(&value))
    });
    for (isa, uses_lags) in list_configurations() {
        let mut values = expected[..start].to_vec();
        let mut engine = WindowedEngine::new(&rule, isa, mask, max_small_part, &values).unwrap();
        engine.sparse.force_witness_method(uses_lags);
        assert!(engine.extend(&mut values, expected.len()).is_err());
        assert_values_eq(&rule, isa, &values, &expected[..unresolved.unwrap()]);
    }
}

/// Returns the value of the heap after `history`, scanning splits until `unresolved` is resolved.
fn resolve_heap(mut unresolved: UnresolvedHeap, history: &[u32]) -> u32 {
    let (heap, value_bound) = (history.len() as u64, history.iter().max().unwrap() + 1);
    let values_in =
        |heaps: std::ops::Range<u64>| &history[heaps.start as usize..heaps.end as usize];
    let (all_parts, mut resumed) = (unresolved.compute_unscanned_parts(heap), unresolved.clone());
    for first_part in all_parts.clone().step_by(777) {
        if unresolved.is_resolved(value_bound) {
            break;
        }
        let parts = first_part..all_parts.end.min(first_part + 777);
        let complements = unresolved.compute_complement_range(heap, parts.clone());
        unresolved.scan_splits(heap, parts.clone(), values_in(parts), values_in(complements));
    }
    resumed.retain_unreached_values(&unresolved.list_unreached_values());
    assert_eq!(resumed.find_current_mex(), unresolved.find_current_mex());
    unresolved.find_current_mex()
}

#[test]
fn windowed_engine_handles_unresolved_and_out_of_window_heaps() {
    for (text, max_small_part) in
        [("0.1162", 3000), ("0.1524", 2500), ("0.324", 4000), ("4.4402", 3000)]
    {
        let (rule, moves, expected) = compute_dense_sequence(text, 66_000);
        let mask = find_best_mask(&moves, &expected);
        let is_rare = |heap: usize| !mask.is_common(heap as u64, expected[heap]);
        let rare_heaps_before = |end: usize| -> Vec<_> {
            let heaps = (max_small_part + 1..end).filter(|&heap| is_rare(heap));
            heaps.map(|heap| (heap as u64, expected[heap])).collect()
        };
        for (isa, uses_lags) in list_configurations() {
            let (mut values, mut evicted_count) = (expected[..2 * max_small_part + 10].to_vec(), 0);
            let mut engine =
                WindowedEngine::new(&rule, isa, mask, max_small_part, &values).unwrap();
            engine.sparse.force_witness_method(uses_lags);
            let mut resolved_count = 0;
            while values.len() + evicted_count + max_small_part < expected.len() {
                let (start, history) = (values.len(), &expected[..values.len() + evicted_count]);
                let rare = &rare_heaps_before(history.len());
                let read = &mut |heaps: std::ops::Range<u64>, buffer: &mut Vec<u32>| {
                    buffer.extend(&history[heaps.start as usize..heaps.end as usize]);
                };
                let out_of_window = OutOfWindowRareHeaps {
                    heaps: rare,
                    evicted_count: evicted_count as u64,
                    read_values: read,
                };
                if let Err(unresolved) = engine.extend_with_rare_heaps(
                    &mut values,
                    start + max_small_part,
                    out_of_window,
                ) {
                    values
                        .push(resolve_heap(unresolved, &expected[..values.len() + evicted_count]));
                    resolved_count += 1;
                }
                assert_values_eq(
                    &rule,
                    isa,
                    &values[start..],
                    &expected[start + evicted_count..values.len() + evicted_count],
                );
                let evictable_count =
                    values.len() - max_small_part - 1 - engine.compute_min_tail_len();
                let evictable_count =
                    evictable_count - evictable_count % WindowedEngine::EVICTION_UNIT;
                values.drain(max_small_part + 1..max_small_part + 1 + evictable_count);
                engine.record_eviction(evictable_count);
                evicted_count += evictable_count;
            }
            assert!(
                resolved_count > 0 && !rare_heaps_before(expected.len()).is_empty(),
                "{rule} must have an unresolved heap and an out-of-window rare heap"
            );
        }
    }
}
