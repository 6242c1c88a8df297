//! Conway's genus of a heap, by memoized exhaustive search.
//!
//! γ₀ is a position's misère Grundy value, and γᵢ is that of its sum with i Nim heaps of size 2.
//! The genus of a sum is not determined by its wild parts, so every reachable position is searched.

use std::fmt;
use std::rc::Rc;

use super::position_search::{
    PositionEvaluator, PositionSearch, PositionSearchError, PositionSearchLimits,
};
use super::tuning::MAX_GENUS_LIST_OPTIONS;
use crate::Cancellation;
use crate::rule::Rule;

/// Conway's genus of a position. Displays as `4^146`, with exponents above 9 in parentheses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Genus {
    /// The Grundy value in normal play.
    pub value: u32,
    /// The sequence γ₀, γ₁, …, whose last two terms repeat indefinitely.
    pub exponents: Vec<u32>,
}

impl Genus {
    fn get_exponent(&self, index: usize) -> u32 {
        let last_pair = self.exponents.len() - 2;
        self.exponents[if index < last_pair { index } else { last_pair + (index - last_pair) % 2 }]
    }

    fn from_options(options: &[Rc<Self>]) -> Self {
        let option_exponents =
            |index: usize| options.iter().map(move |option| option.get_exponent(index));
        let periodic_from = options.iter().map(|option| option.exponents.len()).max().unwrap_or(0);
        let mut exponents =
            vec![if options.is_empty() { 1 } else { compute_mex(option_exponents(0).collect()) }];
        // From `periodic_from` on, each term depends only on the previous term and the index parity.
        let ends_in_cycle = |terms: &[u32]| matches!(terms, [.., a, _, b] if a == b);
        while exponents.len() < periodic_from + 2 || !ends_in_cycle(&exponents) {
            let last = exponents[exponents.len() - 1];
            exponents.push(compute_mex(
                option_exponents(exponents.len()).chain([last, last ^ 1]).collect(),
            ));
        }
        while ends_in_cycle(&exponents) {
            exponents.pop();
        }
        Self { value: compute_mex(options.iter().map(|option| option.value).collect()), exponents }
    }
}

impl fmt::Display for Genus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let term = |term: &u32| if *term < 10 { term.to_string() } else { format!("({term})") };
        f.pad(&format!("{}^{}", self.value, self.exponents.iter().map(term).collect::<String>()))
    }
}

fn compute_mex(mut values: Vec<u32>) -> u32 {
    values.sort_unstable();
    values.into_iter().fold(0, |mex, value| mex + u32::from(value == mex))
}

/// Returns the genus of each heap from 0 to `last_heap`. The list is shorter if the search needs more
/// than `max_bytes` of memory, or reaches a work limit that corresponds to a fraction of a second.
pub fn compute_genera(rule: &Rule, last_heap: u64, max_bytes: usize) -> Vec<Genus> {
    let limits = PositionSearchLimits { max_bytes, max_option_count: MAX_GENUS_LIST_OPTIONS };
    let mut never_cancel = |_| false;
    let mut search = PositionSearch::new(rule, GenusEvaluator, limits, &mut never_cancel);
    let genera = (0..=last_heap).map_while(|heap| search.evaluate_position(&[heap]).ok());
    genera.map(Rc::unwrap_or_clone).collect()
}

/// Returns the genus of `heap`, which may lie beyond the range of the game's quotient.
///
/// # Errors
///
/// Fails if the search needs more than `max_bytes` of memory, or if `cancellation` stops it.
pub fn compute_genus(
    rule: &Rule,
    heap: u64,
    max_bytes: usize,
    cancellation: &mut dyn Cancellation,
) -> Result<Genus, PositionSearchError> {
    let limits = PositionSearchLimits::from_max_bytes(max_bytes);
    let mut search = PositionSearch::new(rule, GenusEvaluator, limits, cancellation);
    search.evaluate_position(&[heap]).map(Rc::unwrap_or_clone)
}

struct GenusEvaluator;

impl PositionEvaluator for GenusEvaluator {
    type Value = Rc<Genus>;
    const VALUE_BYTES: usize = 128;

    fn look_up_value(&self, _: &[u32]) -> Option<Rc<Genus>> {
        None
    }

    fn is_decisive(_: &Rc<Genus>) -> bool {
        false
    }

    fn combine_options(option_values: &[Rc<Genus>]) -> Rc<Genus> {
        Rc::new(Genus::from_options(option_values))
    }
}
