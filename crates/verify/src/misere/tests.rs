//! Tests that the quotient checker accepts computed quotients and rejects invalid certificates.

use crate::mismatch::Mismatch;
use nimsweep_core::misere::Quotient;
use nimsweep_core::rule::random;
use nimsweep_core::{Game, Goal, Isa, Thresholds};

use super::{
    MultiplicationTable, QuotientError, StepBudget, check_quotient, check_tame_quotient, is_tame,
    outcomes,
};
use nimsweep_core::rule::Rule;
use nimsweep_dataset::{PeriodRow, QuotientRow, StoppedBy};

#[derive(Clone)]
struct QuotientClaim {
    rule: Rule,
    row: PeriodRow,
    quotient: QuotientRow,
    values: Vec<u32>,
}

impl QuotientClaim {
    fn new(rule: &Rule, max_heap: u64, bound: u32) -> Self {
        let mut game = Game::new(rule.to_misere_play(), Isa::best());
        game.set_quotient_bound(bound);
        game.advance(&Goal::heaps(max_heap), &mut |_| false).unwrap();
        let (rule, thresholds) = (game.rule().clone(), Thresholds::default());
        let summary = game.summary(&thresholds).unwrap();
        let (name, last) = (rule.to_string(), summary.computed_to);
        Self {
            row: PeriodRow::from_summary(
                &rule,
                &name,
                &summary,
                &thresholds,
                StoppedBy::Heaps,
                0.0,
            ),
            quotient: QuotientRow::from_summary(name, last, summary.misere.as_ref().unwrap()),
            values: game.range(0..last + 1).unwrap().iter().map(|&value| value as u32).collect(),
            rule,
        }
    }

    fn from_text(text: &str, max_heap: u64) -> Self {
        Self::new(&text.parse().unwrap(), max_heap, 1000)
    }

    fn run_checker(&self) -> Result<bool, Mismatch> {
        if is_tame(&self.rule) {
            return check_tame_quotient(&self.rule, &self.row, &self.quotient, &self.values);
        }
        let values = check_quotient(&self.rule, &self.row, &self.quotient, 30_000_000)?;
        Ok(values.inspect(|values| assert_eq!(*values, self.values)).is_some())
    }

    #[track_caller]
    fn assert_rejected(mut self, expected_message: &str, tamper: impl FnOnce(&mut Self)) {
        tamper(&mut self);
        let message = self.run_checker().unwrap_err().to_string();
        assert!(message.contains(expected_message), "{message}");
    }
}

#[test]
fn accepts_quotients_of_random_rules() {
    let (mut checked_count, mut proved_count) = (0, 0);
    for seed in 0..120 {
        let rule = random::generate_rule(&mut fastrand::Rng::with_seed(seed));
        assert_eq!(is_tame(&rule), nimsweep_core::misere::is_tame(&rule), "{rule}");
        let claim = QuotientClaim::new(&rule, random::choose_max_test_heap(&rule), 60);
        let is_checked = claim.run_checker().unwrap_or_else(|message| panic!("{rule}: {message}"));
        checked_count += usize::from(is_checked);
        proved_count += usize::from(is_checked && claim.row.proof.is_some());
    }
    assert!(
        checked_count > 110 && proved_count > 25,
        "{checked_count} checked, {proved_count} proved"
    );
}

#[test]
fn rejects_every_wrong_heap_element() {
    let QuotientClaim { rule, quotient, values, .. } = QuotientClaim::from_text("kayles", 40);
    let (products, elements) =
        (quotient.products.as_ref().unwrap(), quotient.elements.as_ref().unwrap());
    let budget = &mut StepBudget(u64::MAX);
    let Ok(table) = MultiplicationTable::new(&quotient, products, elements, budget) else {
        panic!("the Kayles quotient must be a valid monoid")
    };
    let mut mismatch_counts = [0; 2];
    // Start after heap 27, the last generator, which an automorphism could map to another element.
    for heap in 28..values.len() {
        for element in 0..table.order() as u32 {
            let modified_values = [&values[..heap], &[element]].concat();
            match outcomes::check_outcomes(&rule, &table, &modified_values, budget) {
                Ok(()) => assert_eq!(element, values[heap]),
                Err(QuotientError::Mismatch(mismatch)) => {
                    let message = mismatch.to_string();
                    mismatch_counts[usize::from(message.contains("to a P-position"))] += 1
                }
                Err(QuotientError::OutOfSteps) => {
                    unreachable!("expected a mismatch or success, got OutOfSteps")
                }
            }
        }
    }
    assert_eq!(mismatch_counts[0] + mismatch_counts[1], 13 * 39);
    assert!(mismatch_counts[0] > 0 && mismatch_counts[1] > 0, "{mismatch_counts:?}");
}

#[test]
fn rejects_quotient_extended_to_growth_heap() {
    let claim = QuotientClaim::from_text("0.07", 26);
    for element in 0..claim.quotient.order {
        claim.clone().assert_rejected("heap 27", |claim| {
            claim.quotient.elements.as_mut().unwrap().push(element);
            (claim.row.computed_to, claim.quotient.computed_to) = (27, 27);
        });
    }
}

#[test]
fn rejects_unreduced_monoid() {
    // The cyclic group of order 4 counts heaps modulo 4, but their parity determines the outcome.
    let rule: Rule = "0.1".parse().unwrap();
    QuotientClaim::new(&rule, 1, 9).assert_rejected("not reduced", |claim| {
        let mut summary = claim.quotient.to_summary().unwrap();
        summary.quotient = Quotient::from_products(vec![1], &[vec![1, 2, 3, 0]], &[1, 3]).unwrap();
        claim.quotient = QuotientRow::from_summary(claim.row.game.clone(), 1, &summary);
        (claim.row.quotient_order, claim.row.quotient_p) = (Some(4), Some(2));
    });
}

#[test]
fn rejects_each_modified_column() {
    let kayles = || QuotientClaim::from_text("kayles", 200);
    assert_eq!(kayles().run_checker(), Ok(true));
    kayles().assert_rejected("commutative", |claim| {
        claim.quotient.products.as_mut().unwrap()[0][39] = 39
    });
    kayles().assert_rejected("malformed", |claim| {
        claim.quotient.products.as_mut().unwrap()[0][39] = 40
    });
    kayles().assert_rejected("presentation", |claim| claim.quotient.presentation.push(' '));
    kayles().assert_rejected("generator", |claim| claim.quotient.generators[6] = 28);
    kayles().assert_rejected("growth", |claim| claim.quotient.grew_to_p[3] += 1);
    kayles().assert_rejected("tame", |claim| claim.row.tame = Some(true));
    kayles().assert_rejected("quotient_order", |claim| claim.row.quotient_order = None);
    kayles().assert_rejected("computed_to", |claim| claim.row.period = Some(24));
    kayles().assert_rejected("the position", |claim| claim.rule = "0.75 misere".parse().unwrap());
    kayles().assert_rejected("heap 156 does not follow", |claim| {
        claim.quotient.elements.as_mut().unwrap()[156] = 0
    });

    let lasker = || QuotientClaim::from_text("lasker", 200);
    assert_eq!(lasker().run_checker(), Ok(true));
    lasker().assert_rejected("does not follow", |claim| claim.row.preperiod = Some(1));
    lasker().assert_rejected("generators", |claim| claim.values.swap(3, 4));
    lasker().assert_rejected("the position", |claim| claim.rule = "nim misere".parse().unwrap());
}

#[test]
fn returns_none_when_step_budget_is_exceeded() {
    let QuotientClaim { rule, row, quotient, .. } = QuotientClaim::from_text("kayles", 200);
    assert_eq!(check_quotient(&rule, &row, &quotient, 20_000), Ok(None));
}
