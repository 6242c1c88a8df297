//! Incremental computation of one misère game: its elements and its periodicity proof.

use serde::{Deserialize, Serialize};

use super::limits::SearchLimits;
use super::periodicity;
use super::quotient::QuotientSummary;
use super::tame::{TameSearch, is_tame};
use super::wild::WildSearch;
use crate::engine::Isa;
use crate::period::{self, Pattern, Proof, Thresholds, UnprovedReason};
use crate::rule::Rule;
use crate::stop::Stop;
use crate::{Cancellation, GameProgress};

/// Heap count of the first proof search. Later searches run each time the count has grown by 25%.
const FIRST_PROOF_SEARCH_LEN: u64 = 32;

/// Resumable search for the quotient of a rule's first heaps. It reports only checked results.
///
/// Every method with a `rule` parameter must receive the rule that was passed to [`Self::new`].
#[derive(Serialize, Deserialize)]
pub struct QuotientSearch {
    method: SearchMethod,
    proof: Option<Proof>,
    /// Heap count at the last proof search.
    last_proof_search_len: u64,
}

#[derive(Serialize, Deserialize)]
enum SearchMethod {
    Tame(TameSearch),
    Wild(Box<WildSearch>),
}

impl QuotientSearch {
    /// Creates a search for `rule` that has computed only heap 0.
    pub fn new(rule: &Rule) -> Self {
        let method = match is_tame(rule) {
            true => SearchMethod::Tame(TameSearch::new()),
            false => SearchMethod::Wild(Box::new(WildSearch::new())),
        };
        Self { method, proof: None, last_proof_search_len: 1 }
    }

    /// Computes heaps until a proof is found, a limit is reached or `cancellation` stops the search.
    /// `cancellation` is also polled during the computation of a single heap.
    pub fn advance(
        &mut self,
        rule: &Rule,
        isa: Isa,
        limits: SearchLimits,
        cancellation: &mut dyn Cancellation,
    ) -> Stop {
        let target_len = match self.method {
            SearchMethod::Tame(_) => {
                limits.max_heap.min(TameSearch::get_heap_limit(rule)).saturating_add(1)
            }
            SearchMethod::Wild(_) => limits.max_heap.saturating_add(1),
        };
        while self.proof.is_none() {
            let next_proof_search_len = FIRST_PROOF_SEARCH_LEN
                .max(self.last_proof_search_len + self.last_proof_search_len / 4);
            let is_at_target = self.len() >= target_len;
            let step_result = match &mut self.method {
                _ if is_at_target => Err(Stop::Heaps),
                SearchMethod::Tame(tame) => {
                    tame.compute_batch(rule, isa, target_len.min(next_proof_search_len), &limits)
                }
                SearchMethod::Wild(wild) => {
                    wild.run_slice(rule, target_len.min(next_proof_search_len), &limits)
                }
            };
            let stop_reason = step_result.err().or_else(|| {
                let progress = GameProgress {
                    heap: self.len() - 1,
                    memory_usage: self.count_allocated_bytes(),
                };
                cancellation.poll(progress).is_break().then_some(Stop::Paused)
            });
            if stop_reason.is_some() || self.len() >= next_proof_search_len {
                self.search_for_proof(rule);
            }
            if let Some(stop_reason) = stop_reason.filter(|_| self.proof.is_none()) {
                return stop_reason;
            }
        }
        Stop::Proof
    }

    /// Searches for a proof. The schedule does not affect the result, because any longer prefix
    /// yields the same proof.
    fn search_for_proof(&mut self, rule: &Rule) {
        if self.last_proof_search_len == self.len() {
            return;
        }
        self.proof = match &mut self.method {
            SearchMethod::Tame(tame) => {
                tame.find_proof(rule).inspect(|proof| tame.truncate_to_proof(proof))
            }
            SearchMethod::Wild(wild) => periodicity::find_proof(rule, wild.elements())
                .inspect(|proof| wild.truncate_to_proof(proof)),
        };
        self.last_proof_search_len = self.len();
    }

    fn len(&self) -> u64 {
        self.values().len() as u64
    }

    /// Returns the element of each heap from heap 0. Elements may be renumbered when the quotient
    /// grows.
    pub fn values(&self) -> &[u32] {
        match &self.method {
            SearchMethod::Tame(tame) => tame.elements(),
            SearchMethod::Wild(wild) => wild.elements(),
        }
    }

    /// Returns the periodicity proof, if one has been found.
    pub fn proof(&self) -> Option<&Proof> {
        self.proof.as_ref()
    }

    /// Returns the pattern observed in the elements. Returns `None` if the search exceeded its
    /// quotient bound, because the next heap then matches no existing element.
    pub fn find_observed_pattern(&self, rule: &Rule, thresholds: &Thresholds) -> Option<Pattern> {
        match &self.method {
            SearchMethod::Tame(tame) => tame.find_observed_pattern(rule, thresholds),
            SearchMethod::Wild(wild) if wild.has_exceeded_bound() => None,
            // Require a saltus of 0: differences of element numbers are meaningful only in tame games.
            SearchMethod::Wild(wild) => period::find_least_pattern(wild.elements(), thresholds)
                .filter(|pattern| pattern.saltus == 0)
                .filter(|&pattern| thresholds.is_observed(rule, pattern, self.len() - 1)),
        }
    }

    /// Returns the reason why the observed `pattern` has no proof.
    pub fn get_unproved_reason(&self, rule: &Rule, pattern: Pattern) -> UnprovedReason {
        match &self.method {
            SearchMethod::Tame(tame) => tame.get_unproved_reason(rule, pattern),
            SearchMethod::Wild(_) => periodicity::get_unproved_reason(rule, pattern),
        }
    }

    /// Returns the quotient, elements and growth history at the last computed heap.
    pub fn summary(&self) -> QuotientSummary {
        match &self.method {
            SearchMethod::Tame(tame) => tame.summary(),
            SearchMethod::Wild(wild) => wild.summary(),
        }
    }

    /// Returns the memory usage of the search, in bytes.
    pub fn count_allocated_bytes(&self) -> usize {
        match &self.method {
            SearchMethod::Tame(tame) => tame.count_allocated_bytes(),
            SearchMethod::Wild(wild) => wild.count_allocated_bytes(),
        }
    }
}
