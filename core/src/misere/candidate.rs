//! A candidate quotient and its correctness check.
//!
//! A candidate is correct unless a predicted P-position has a predicted P option, or a predicted
//! N-position has moves but no winning move. Every candidate here is already correct for all heaps
//! but its last.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bottom_up_search::BottomUpSearch;
use super::coroutine::WorkBudget;
use super::monoid::{BipartiteMonoid, CayleyTable, HeapMultiset};
use super::no_win_set::HeapProfile;
use super::options::OptionElements;
use super::sets;
use super::top_down_search;
use super::tuning::MAX_ANTICHAIN_LEN_PER_HEAP;
use crate::rule::Rule;

/// A reduced monoid, with the element of each heap starting from heap 0.
#[derive(Clone, Serialize, Deserialize)]
pub struct QuotientCandidate {
    pub monoid: BipartiteMonoid,
    pub elements: Vec<u32>,
}

impl QuotientCandidate {
    pub fn count_allocated_bytes(&self) -> usize {
        self.monoid.count_allocated_bytes() + self.elements.capacity() * size_of::<u32>()
    }
}

/// A candidate with the tables needed to check it and to extend it by one heap.
pub struct CandidateChecker {
    pub rule: Arc<Rule>,
    pub candidate: QuotientCandidate,
    pub table: CayleyTable,
    options: OptionElements,
    bottom_up: BottomUpSearch,
    heap_profiles: Vec<HeapProfile>,
    /// Whether the bottom-up search failed to exclude an N-position with no winning move.
    needs_top_down: bool,
    /// The least predicted P-position that has a predicted P option.
    p_to_p_failure: Option<HeapMultiset>,
}

impl CandidateChecker {
    /// Creates a checker for an unchecked `candidate`, for use with [`Self::find_least_failure`].
    pub async fn from_unchecked(
        rule: Arc<Rule>,
        candidate: QuotientCandidate,
        budget: &WorkBudget,
    ) -> Self {
        let max_antichain_len = MAX_ANTICHAIN_LEN_PER_HEAP * candidate.elements.len();
        Self::new(rule, candidate, max_antichain_len, budget).await
    }

    /// Creates a checker for a verified `quotient`, for use with [`Self::try_add_heap`].
    pub async fn from_quotient(
        rule: Arc<Rule>,
        quotient: QuotientCandidate,
        budget: &WorkBudget,
    ) -> Self {
        Self::new(rule, quotient, usize::MAX, budget).await
    }

    async fn new(
        rule: Arc<Rule>,
        candidate: QuotientCandidate,
        max_antichain_len: usize,
        budget: &WorkBudget,
    ) -> Self {
        let order = candidate.monoid.order();
        budget
            .report_table_memory(
                candidate.count_allocated_bytes() + CayleyTable::estimate_memory_usage(order),
            )
            .await;
        let mut checker = Self {
            table: CayleyTable::from_monoid(&candidate.monoid, budget).await,
            options: OptionElements::new(rule.clone(), order),
            bottom_up: BottomUpSearch::new(order),
            heap_profiles: Vec::new(),
            needs_top_down: false,
            p_to_p_failure: None,
            candidate,
            rule,
        };
        for heap in 1..checker.candidate.elements.len() {
            if let Some(win_set) = checker.compute_win_set(heap, budget).await {
                checker.record_heap(heap, &win_set, max_antichain_len, budget).await;
            }
        }
        checker
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let order = self.candidate.monoid.order();
        self.candidate.count_allocated_bytes()
            + CayleyTable::estimate_memory_usage(order)
            + self.options.count_allocated_bytes()
            + self.bottom_up.count_allocated_bytes()
            + self.heap_profiles.len()
                * (size_of::<HeapProfile>() + sets::count_words(order) * size_of::<u64>())
    }

    /// Returns the least position whose outcome the candidate mispredicts.
    pub async fn find_least_failure(&self, budget: &WorkBudget) -> Option<HeapMultiset> {
        let last_heap = self.candidate.elements.len() - 1;
        let mut failure = None;
        if self.needs_top_down
            && self.heap_profiles.last().is_some_and(|heap_profile| heap_profile.heap == last_heap)
        {
            let limit = self.p_to_p_failure.as_ref();
            failure = top_down_search::find_least_failure(
                &self.table,
                &self.heap_profiles,
                limit,
                budget,
            )
            .await;
        }
        failure.into_iter().chain(self.p_to_p_failure.clone()).min()
    }

    /// Assigns an existing element to the next heap. Returns `false` if no element is valid for it.
    pub async fn try_add_heap(&mut self, budget: &WorkBudget) -> bool {
        let heap = self.candidate.elements.len();
        let element = match self.compute_win_set(heap, budget).await {
            Some(win_set) => self.find_element(heap, &win_set, budget).await,
            None => Some(0),
        };
        self.candidate.elements.extend(element);
        element.is_some()
    }

    async fn find_element(
        &mut self,
        heap: usize,
        win_set: &[u64],
        budget: &WorkBudget,
    ) -> Option<u32> {
        let is_p = &self.candidate.monoid.is_p;
        let is_admissible = |&x: &u32| {
            is_p[x as usize] != sets::contains(win_set, 0)
                && sets::find_first_common(self.table.get_p_row(x), win_set).is_none()
        };
        let admissible = (0..is_p.len() as u32).filter(is_admissible);
        let mut work = 3 * is_p.len();
        let heap_profiles = admissible.map(|x| self.build_heap_profile(heap, x, win_set));
        let dominated = heap_profiles
            .clone()
            .find(|heap_profile| self.bottom_up.is_dominated(heap_profile, &mut work));
        budget.charge_work(work).await;
        if let Some(heap_profile) = dominated {
            return Some(heap_profile.element);
        }
        for heap_profile in heap_profiles.collect::<Vec<_>>() {
            if self.bottom_up.try_add_heap(&self.table, &heap_profile, budget).await {
                return Some(heap_profile.element);
            }
        }
        None
    }

    /// Returns the bitset of multipliers z for which `heap` has an option t with zt in P, or `None`
    /// if `heap` has no move.
    async fn compute_win_set(&mut self, heap: usize, budget: &WorkBudget) -> Option<Vec<u64>> {
        let options = self
            .options
            .compute_next_options(&self.table, &self.candidate.elements[..heap], budget)
            .await;
        let mut win_set = vec![0; sets::count_words(self.candidate.monoid.order())];
        for &option in &options {
            win_set.iter_mut().zip(self.table.get_p_row(option)).for_each(|(all, one)| *all |= one);
        }
        budget.charge_work(100 + options.len() * (2 + win_set.len())).await;
        budget.report_table_memory(self.count_allocated_bytes()).await;
        (!options.is_empty()).then_some(win_set)
    }

    /// Checks `heap`, whose element is already assigned, and records its profile and any failure.
    async fn record_heap(
        &mut self,
        heap: usize,
        win_set: &[u64],
        max_antichain_len: usize,
        budget: &WorkBudget,
    ) {
        let element = self.candidate.elements[heap];
        if let Some(multiplier) = sets::find_first_common(self.table.get_p_row(element), win_set) {
            let failure = self.candidate.monoid.build_least_position_with(multiplier as u32, heap);
            self.p_to_p_failure = self.p_to_p_failure.take().into_iter().chain([failure]).min();
        }
        let heap_profile = self.build_heap_profile(heap, element, win_set);
        let mut work = 0;
        if !self.bottom_up.is_dominated(&heap_profile, &mut work) {
            self.needs_top_down = self.needs_top_down
                || self.bottom_up.len() > max_antichain_len
                || !self.bottom_up.try_add_heap(&self.table, &heap_profile, budget).await;
            if self.needs_top_down {
                self.bottom_up.insert_without_sums(&heap_profile, &mut work);
            }
            self.heap_profiles.push(heap_profile);
        }
        budget.charge_work(work).await;
    }

    fn build_heap_profile(&self, heap: usize, element: u32, win_set: &[u64]) -> HeapProfile {
        let monoid = &self.candidate.monoid;
        let p_set = self.table.get_p_row(element);
        let mut no_win_set: Vec<_> =
            p_set.iter().zip(win_set).map(|(p_word, win_word)| !(p_word | win_word)).collect();
        sets::truncate_bitset(&mut no_win_set, monoid.order());
        HeapProfile { heap, element, no_win_set, order: monoid.count_generated_elements(heap) }
    }
}
