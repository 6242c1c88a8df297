//! Enumerates partitions of a family's members into classes, and fits a formula to each class.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::condition::{LinearForm, ParamCondition};
use super::search::{Accuracy, FormulaCase, FormulaSearch};

/// Minimum net score of a reported conjecture.
const MIN_EVIDENCE_BITS: f64 = 6.0;
/// Penalty for partitioning the members into classes.
const PARTITION_COST_BITS: f64 = 3.0;
/// Minimum score of a class when other classes have no formula. It is higher to correct for
/// selecting the best of many classes.
const MIN_PARTIAL_EVIDENCE_BITS: f64 = 14.0;
/// Maximum modulus of a partition: `[with one parameter, with several]`.
const MAX_MODULI: [i64; 2] = [8, 4];
/// Maximum absolute value of the constant term of an inequality.
const MAX_INEQUALITY_CONSTANT: i64 = 4;

/// The formulas that were found for the classes of one partition.
pub struct PartitionFit {
    pub cases: Vec<FormulaCase>,
    /// Whether every non-empty class has a formula.
    pub is_complete: bool,
    cost_bits: f64,
}

impl PartitionFit {
    pub fn compute_evidence(&self) -> f64 {
        self.cases.iter().map(|case| case.evidence_bits).sum::<f64>() - self.cost_bits
    }

    /// Removes the cases that are too weak to report. Returns `None` if the rest is too weak as well.
    pub fn into_significant(mut self) -> Option<Self> {
        if !self.is_complete {
            self.cases.retain(|case| case.evidence_bits >= MIN_PARTIAL_EVIDENCE_BITS);
        }
        (self.compute_evidence() >= MIN_EVIDENCE_BITS).then_some(self)
    }
}

/// Returns the significant fits of all candidate partitions, simplest partition first.
pub fn fit_all_partitions(search: &FormulaSearch) -> Vec<PartitionFit> {
    let fit_simple = |classes: Vec<_>| {
        let cost_bits = if classes.len() == 1 { 0.0 } else { PARTITION_COST_BITS };
        fit_partition(search, &classes, cost_bits)
    };
    let partitions = list_simple_partitions(search.param_count);
    let mut fits: Vec<_> = partitions.into_par_iter().filter_map(fit_simple).collect();
    // Among so many candidates, some inequality would always reduce the number of exceptions of an
    // approximate formula. So inequalities are only conditions of exact formulas.
    if search.accuracy == Accuracy::Exact && !fits.iter().any(|fit| fit.is_complete) {
        let forms = LinearForm::list_candidates(search.param_count);
        let candidate_count = forms.len() as i64 * (2 * MAX_INEQUALITY_CONSTANT + 1);
        let cost_bits = PARTITION_COST_BITS + (candidate_count as f64).log2();
        let partitions = forms.par_iter().flat_map(|form| list_linear_partitions(search, form));
        fits.par_extend(
            partitions.filter_map(|classes| fit_partition(search, &classes, cost_bits)),
        );
    }
    fits
}

/// Returns the partitions by residue and by one relation, simplest first.
fn list_simple_partitions(param_count: usize) -> Vec<Vec<ParamCondition>> {
    let mut partitions = vec![vec![ParamCondition::Always]];
    for modulus in 2..=MAX_MODULI[usize::from(param_count > 1)] {
        partitions.extend(
            (0..param_count)
                .map(|param| ParamCondition::list_residue_classes(param, modulus).collect()),
        );
    }
    let powers = (0..param_count).map(ParamCondition::PowerOfTwo);
    for condition in powers.chain(ParamCondition::list_common_relations(param_count)) {
        partitions.push(vec![condition.clone(), ParamCondition::Not(condition.into())]);
    }
    partitions
}

/// Returns the partitions into the two sides of `form`, with and without the boundary as a class.
fn list_linear_partitions(search: &FormulaSearch, form: &LinearForm) -> Vec<Vec<ParamCondition>> {
    let compare =
        |ordering, constant| ParamCondition::Linear { form: form.clone(), ordering, constant };
    // A formula that is exact on a half-space is exact on the smallest half-space inside it.
    let smallest_half_spaces = [
        compare(Ordering::Greater, MAX_INEQUALITY_CONSTANT),
        compare(Ordering::Less, -MAX_INEQUALITY_CONSTANT),
    ];
    let has_formula = |condition: &ParamCondition| {
        let class = search.select_class(0..search.points.len(), condition);
        !fit_class(search, condition, &class).0.is_empty()
    };
    if !smallest_half_spaces.iter().any(has_formula) {
        return Vec::new();
    }
    let mut constants = Vec::from_iter(-MAX_INEQUALITY_CONSTANT..=MAX_INEQUALITY_CONSTANT);
    constants.sort_by_key(|constant| constant.abs());
    let list_partitions = |constant| {
        let [above, on, below] = [Ordering::Greater, Ordering::Equal, Ordering::Less]
            .map(|ordering| compare(ordering, constant));
        [vec![above.clone(), compare(Ordering::Less, constant + 1)], vec![above, on, below]]
    };
    constants.into_iter().flat_map(list_partitions).collect()
}

fn fit_partition(
    search: &FormulaSearch,
    classes: &[ParamCondition],
    cost_bits: f64,
) -> Option<PartitionFit> {
    let mut fit = PartitionFit { cases: Vec::new(), is_complete: true, cost_bits };
    for condition in classes {
        let class = search.select_class(0..search.points.len(), condition);
        if class.len() == search.points.len() && *condition != ParamCondition::Always {
            return None;
        }
        let (cases, is_complete) = fit_class(search, condition, &class);
        fit.is_complete &= is_complete;
        fit.cases.extend(cases);
    }
    fit.into_significant()
}

/// Fits one formula to `class`. If a half-space has none, fits one to each parity of a parameter.
/// Returns the cases, and whether they cover the class.
fn fit_class(
    search: &FormulaSearch,
    condition: &ParamCondition,
    class: &[usize],
) -> (Vec<FormulaCase>, bool) {
    if let Some(case) = search.find_best_case(condition, class) {
        return (vec![case], true);
    }
    if !matches!(condition, ParamCondition::Linear { ordering, .. } if ordering.is_ne()) {
        return (Vec::new(), class.is_empty());
    }
    let fit_parities = |param| {
        let cases = ParamCondition::list_residue_classes(param, 2).filter_map(|parity| {
            let subclass = search.select_class(class.iter().copied(), &parity);
            let condition = ParamCondition::And(Box::new([condition.clone(), parity]));
            let case = search.find_best_case(&condition, &subclass)?;
            Some(FormulaCase { evidence_bits: case.evidence_bits - PARTITION_COST_BITS, ..case })
        });
        Vec::from_iter(cases.filter(|case| case.evidence_bits > 0.0))
    };
    let sum_evidence = |cases: &[FormulaCase]| cases.iter().map(|case| case.evidence_bits).sum();
    let candidates = (0..search.param_count).map(fit_parities);
    let cases = candidates.max_by(|a, b| f64::total_cmp(&sum_evidence(a), &sum_evidence(b)));
    let cases = cases.unwrap_or_default();
    let is_complete = cases.len() == 2 || class.is_empty();
    (cases, is_complete)
}
