//! Regression tests against quotients from Plambeck and Siegel's tables and genera from CGSuite.

use super::{parse_misere_rule, run_search};
use crate::misere::{PositionSearchError, SearchLimits, compute_genera, compute_genus};
use crate::period::{Pattern, Theorem};
use crate::stop::Stop;

fn compute_order_and_p_count(text: &str, limits: SearchLimits) -> (u64, u64) {
    let (search, stop_reason) = run_search(&parse_misere_rule(text), limits);
    assert!(
        matches!(stop_reason, Stop::Heaps | Stop::Proof),
        "rule {text}: unexpected stop reason {stop_reason:?}"
    );
    let quotient = search.summary().quotient;
    (quotient.order(), quotient.p_count())
}

#[test]
fn solved_games_match_published_periods_and_orders() {
    for (text, preperiod, period, order, p_count) in [
        ("0.75", 8, 2, 8, 2),
        ("0.34", 7, 8, 12, 3),
        ("0.123", 5, 5, 20, 5),
        ("0.71", 3, 6, 36, 9),
        ("0.15", 66, 10, 42, 12),
        ("0.77", 71, 12, 40, 9),
        ("0.644", 3256, 442, 172, 7),
    ] {
        let (search, stop_reason) =
            run_search(&parse_misere_rule(text), SearchLimits::from_max_heap(100_000));
        assert_eq!(stop_reason, Stop::Proof, "{text}");
        let (proof, quotient) = (search.proof().unwrap(), search.summary().quotient);
        assert_eq!(proof.pattern, Pattern { preperiod, period, saltus: 0 }, "{text}");
        assert_eq!(proof.theorem, Theorem::Quotient);
        assert_eq!(proof.computed_to, 2 * (preperiod + period) + text.len() as u64 - 2, "{text}");
        assert_eq!(
            (quotient.order(), quotient.p_count(), quotient.is_tame()),
            (order, p_count, false)
        );
    }
}

#[test]
fn partial_quotients_match_published_orders() {
    assert_eq!(compute_order_and_p_count("0.07", SearchLimits::from_max_heap(33)), (638, 109));
    assert_eq!(compute_order_and_p_count("0.007", SearchLimits::from_max_heap(42)), (380, 45));
    assert_eq!(compute_order_and_p_count("0.6", SearchLimits::from_max_heap(16)), (304, 38));
}

#[test]
fn infinite_quotient_stops_at_last_checked_heap() {
    let (search, stop_reason) = run_search(
        &parse_misere_rule("0.3122"),
        SearchLimits { quotient_bound: 200, ..SearchLimits::from_max_heap(100) },
    );
    assert_eq!((stop_reason, search.values().len() - 1), (Stop::Bound, 6));
    assert_eq!(search.summary().exceeded_bound, Some(200));
    assert_eq!(
        search.summary().quotient,
        super::run_search(&parse_misere_rule("0.3122"), SearchLimits::from_max_heap(6))
            .0
            .summary()
            .quotient
    );
}

#[test]
fn unbounded_growth_exceeds_quotient_bound() {
    for text in ["0.26", "4.7"] {
        let (search, stop_reason) = run_search(
            &parse_misere_rule(text),
            SearchLimits { quotient_bound: 400, ..SearchLimits::from_max_heap(1000) },
        );
        let growth = search.summary().growth;
        assert_eq!(stop_reason, Stop::Bound, "{text}");
        assert!(
            growth.len() > 8,
            "rule {text}: expected more than 8 growth events, got {growth:?}"
        );
    }
}

#[test]
fn kayles_single_heap_p_positions_match_published() {
    let (search, _) = run_search(&parse_misere_rule("kayles"), SearchLimits::from_max_heap(1000));
    let quotient = search.summary().quotient;
    let p_heaps = (0..).zip(search.values()).filter(|&(_, &x)| quotient.is_p(x.into()));
    assert_eq!(p_heaps.map(|(heap, _)| heap).collect::<Vec<u64>>(), [1, 4, 9, 12, 20]);
}

#[test]
fn formats_presentations_in_standard_notation() {
    let quotient = |text, heaps| {
        run_search(&parse_misere_rule(text), SearchLimits::from_max_heap(heaps))
            .0
            .summary()
            .quotient
    };
    let small = quotient("0.75", 100);
    assert_eq!(small.format_presentation(), "<a, b, c | a^2 = 1, b^3 = b, bc = ab, c^2 = b^2>");
    assert_eq!(
        small.compute_p_portion().into_iter().map(|x| small.format_element(x)).collect::<Vec<_>>(),
        ["a", "b^2"]
    );
    assert_eq!(
        quotient("nim", 4).format_presentation(),
        "<a, b, c | a^2 = 1, b^3 = b, b^2c = c, c^2 = b^2>"
    );
    assert_eq!(quotient("0.0", 9).format_presentation(), "<1>");
    assert_eq!(quotient("kayles", 200).generators(), [1, 2, 5, 9, 12, 25, 27]);
}

#[test]
fn kayles_genera_match_published() {
    let genera = compute_genera(&parse_misere_rule("kayles"), 20, usize::MAX);
    let first_exponents: Vec<_> = genera.iter().map(|genus| genus.exponents[0]).collect();
    assert_eq!(first_exponents, [1, 0, 2, 3, 0, 1, 3, 2, 1, 0, 2, 4, 0, 1, 2, 5, 1, 6, 3, 2, 0]);
    let printed = [0, 1, 2, 5, 15].map(|heap| genera[heap].to_string());
    assert_eq!(printed, ["0^120", "1^031", "2^20", "4^146", "7^57"]);
}

#[test]
fn genus_extends_past_quotient() {
    let rule = parse_misere_rule("0.3F");
    let compute = |heap, max_bytes| compute_genus(&rule, heap, max_bytes, &mut |_| false);
    assert_eq!(compute(13, usize::MAX).unwrap().to_string(), "7^075");
    assert_eq!(compute(100, 1 << 20), Err(PositionSearchError::LimitExceeded));
}
