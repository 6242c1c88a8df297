//! Tests that pauses, reloads and limits do not change the results of a quotient search.

use super::{parse_misere_rule, run_search};
use crate::engine::Isa;
use crate::misere::{Quotient, QuotientSearch, SearchLimits};
use crate::period::{Theorem, Thresholds, UnprovedReason};
use crate::stop::Stop;

fn reload_search(search: &QuotientSearch) -> QuotientSearch {
    postcard::from_bytes(&postcard::to_vec(search).unwrap()).unwrap()
}

fn assert_same_results(actual: &QuotientSearch, expected: &QuotientSearch) {
    assert_eq!((actual.values(), actual.proof()), (expected.values(), expected.proof()));
    assert_eq!(actual.summary(), expected.summary());
}

#[test]
fn pauses_and_reloads_preserve_results() {
    for (text, bound) in
        [("0.77", 2000), ("0.07", 400), ("0.3122", 150), ("lasker", 9), ("0.1B", 99)]
    {
        let (rule, limits) = (
            parse_misere_rule(text),
            SearchLimits { quotient_bound: bound, ..SearchLimits::from_max_heap(500) },
        );
        let (uninterrupted, stop_reason) = run_search(&rule, limits);
        let mut search = QuotientSearch::new(&rule);
        let mut pause_count = 0u32;
        while search.advance(&rule, Isa::best(), limits, &mut |_| true) == Stop::Paused {
            pause_count += 1;
            // Reload at growing intervals, because a reload restarts the current coroutine.
            if pause_count.isqrt().pow(2) == pause_count {
                search = reload_search(&search);
            }
        }
        assert_eq!(
            search.advance(&rule, Isa::best(), limits, &mut |_| false),
            stop_reason,
            "{text}"
        );
        assert_same_results(&search, &uninterrupted);
    }
}

#[test]
fn mid_heap_pause_reports_previous_heap() {
    let rule = parse_misere_rule("0.07");
    let (mut paused, _) = run_search(&rule, SearchLimits::from_max_heap(33));
    let (summary, mut callback_count) = (paused.summary(), 0);
    let mut should_pause = |crate::GameProgress { heap, .. }| {
        callback_count += 1;
        assert_eq!(heap, 33);
        callback_count == 20
    };
    assert_eq!(
        paused.advance(&rule, Isa::best(), SearchLimits::from_max_heap(34), &mut should_pause),
        Stop::Paused
    );
    assert_eq!(reload_search(&paused).summary(), summary);
}

#[test]
fn resuming_with_higher_bound_matches_fresh_search() {
    let (rule, limits) = (parse_misere_rule("0.6"), SearchLimits::from_max_heap(16));
    let (low_bound_search, stop_reason) =
        run_search(&rule, SearchLimits { quotient_bound: 100, ..limits });
    assert_eq!(stop_reason, Stop::Bound);
    let mut resumed_search = reload_search(&low_bound_search);
    let repeated_stop_reason = resumed_search.advance(
        &rule,
        Isa::best(),
        SearchLimits { quotient_bound: 100, ..limits },
        &mut |_| panic!("a stopped search must not poll for cancellation"),
    );
    assert_eq!(repeated_stop_reason, Stop::Bound);
    assert_eq!(resumed_search.advance(&rule, Isa::best(), limits, &mut |_| false), Stop::Heaps);
    assert_same_results(&resumed_search, &run_search(&rule, limits).0);
}

#[test]
fn respects_memory_limit_and_resumes_with_higher_limit() {
    for (text, heaps, memory) in [("0.07", 30, 100_000), ("0.0 take=squares", 20_000, 200_000)] {
        let (rule, limits) = (parse_misere_rule(text), SearchLimits::from_max_heap(heaps));
        let mut limited_search = QuotientSearch::new(&rule);
        let mut should_pause = |crate::GameProgress { memory_usage: bytes, .. }| {
            assert!(
                bytes <= memory,
                "rule {text}: memory usage {bytes} exceeds the limit of {memory} bytes"
            );
            false
        };
        let stop_reason = limited_search.advance(
            &rule,
            Isa::best(),
            SearchLimits { max_bytes: memory, ..limits },
            &mut should_pause,
        );
        assert_eq!(stop_reason, Stop::Memory, "{text}");
        assert_eq!(limited_search.advance(&rule, Isa::best(), limits, &mut |_| false), Stop::Heaps);
        assert_same_results(&limited_search, &run_search(&rule, limits).0);
    }
}

#[test]
fn proves_pattern_exactly_at_required_heap() {
    let thresholds = Thresholds { repetitions: 3, heaps: 50, share: 0.0 };
    let rule = parse_misere_rule("kayles");
    let (mut partial_search, stop_reason) = run_search(&rule, SearchLimits::from_max_heap(167));
    assert_eq!(stop_reason, Stop::Heaps);
    let pattern = partial_search.find_observed_pattern(&rule, &thresholds).unwrap();
    assert_eq!(
        partial_search.get_unproved_reason(&rule, pattern),
        UnprovedReason::NeedsHeap { theorem: Theorem::Quotient, heap: 168 }
    );
    assert_eq!(
        partial_search
            .advance(&rule, Isa::best(), SearchLimits::from_max_heap(168), &mut |_| false),
        Stop::Proof
    );
    assert_eq!(partial_search.proof().unwrap().pattern, pattern);
}

#[test]
fn from_products_round_trips_and_rejects_malformed_rows() {
    for text in ["kayles", "lasker", "0.0"] {
        let quotient = run_search(&parse_misere_rule(text), SearchLimits::from_max_heap(200))
            .0
            .summary()
            .quotient;
        let (generators, p_portion) =
            (quotient.generators().to_vec(), quotient.compute_p_portion());
        let rebuild = |products: &[Vec<u64>]| {
            Quotient::from_products(generators.clone(), products, &p_portion)
        };
        let mut products = quotient.compute_products();
        assert_eq!(rebuild(&products), Some(quotient));
        products.reverse();
        assert_eq!(rebuild(&products).is_none(), products.len() > 1, "{text}");
    }
}

#[test]
fn quotient_search_is_sync() {
    let (search, _) = run_search(&parse_misere_rule("nim"), SearchLimits::from_max_heap(3));
    let values =
        std::thread::scope(|scope| scope.spawn(|| search.values().to_vec()).join().unwrap());
    assert_eq!(values, [0, 1, 2, 3]);
}
