//! General quotient search, which builds the quotient of any rule heap by heap.
//!
//! Most heaps map to an existing element. For any other heap, a candidate is built, then checked
//! and refined until no position fails. Each step is a [`Coroutine`] that depends only on the
//! serialized state, so a pause, a reload or a higher bound does not change later results.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::candidate::{CandidateChecker, QuotientCandidate};
use super::coroutine::{Coroutine, WorkBudget};
use super::limits::SearchLimits;
use super::monoid::BipartiteMonoid;
use super::quotient::{GrowthEvent, Quotient, QuotientSummary};
use super::refinement;
use super::tuning::{MAX_RETAINED_BYTES, WORK_PER_SLICE};
use crate::period::Proof;
use crate::rule::Rule;
use crate::stop::Stop;

#[derive(Serialize, Deserialize)]
pub struct WildSearch {
    checked: QuotientCandidate,
    growth: Vec<GrowthEvent>,
    /// An unchecked candidate that includes one more heap. It is never reported.
    pending_candidate: Option<QuotientCandidate>,
    /// Total work units charged for growing the quotient.
    growth_work: u64,
    /// The quotient bound that the search exceeded at the next heap, if any.
    exceeded_bound: Option<u32>,
    #[serde(skip)]
    checker: Option<Box<CandidateChecker>>,
    #[serde(skip)]
    coroutine: Option<Coroutine<StepOutcome>>,
}

enum StepOutcome {
    /// The next heap maps to an element of the current quotient.
    HeapAdded(Box<CandidateChecker>),
    NewCandidate(QuotientCandidate),
    /// `pending_candidate` passed the check and is the new quotient.
    CheckPassed,
}

impl WildSearch {
    pub fn new() -> Self {
        Self {
            checked: QuotientCandidate {
                monoid: BipartiteMonoid::new_trivial(),
                elements: vec![0],
            },
            growth: Vec::new(),
            pending_candidate: None,
            growth_work: 0,
            exceeded_bound: None,
            checker: None,
            coroutine: None,
        }
    }

    pub fn elements(&self) -> &[u32] {
        &self.checked.elements
    }

    pub fn monoid(&self) -> &BipartiteMonoid {
        &self.checked.monoid
    }

    pub fn has_exceeded_bound(&self) -> bool {
        self.exceeded_bound.is_some()
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let resident_bytes = self.checked.count_allocated_bytes()
            + self.pending_candidate.as_ref().map_or(0, QuotientCandidate::count_allocated_bytes)
            + self.checker.as_ref().map_or(0, |checker| checker.count_allocated_bytes());
        resident_bytes.saturating_add(
            self.coroutine.as_ref().map_or(0, |coroutine| coroutine.budget.count_allocated_bytes()),
        )
    }

    pub fn summary(&self) -> QuotientSummary {
        QuotientSummary {
            quotient: Quotient::from_monoid(self.monoid()),
            elements: Some(self.checked.elements.clone()),
            growth: self.growth.clone(),
            exceeded_bound: self.exceeded_bound,
        }
    }

    /// Drops the checker, the coroutine and the elements after `proof.computed_to`.
    pub fn truncate_to_proof(&mut self, proof: &Proof) {
        self.checked.elements.truncate(proof.computed_to as usize + 1);
        (self.checker, self.coroutine) = (None, None);
    }

    /// Runs for about `WORK_PER_SLICE` work units (1 to 2 ms), stopping at `len` heaps in total.
    pub fn run_slice(&mut self, rule: &Rule, len: u64, limits: &SearchLimits) -> Result<(), Stop> {
        if self.exceeded_bound.is_some_and(|bound| bound >= limits.quotient_bound) {
            return Err(Stop::Bound);
        }
        self.exceeded_bound = None;
        let mut slice_work = 0;
        while slice_work < WORK_PER_SLICE && (self.elements().len() as u64) < len {
            if self
                .pending_candidate
                .as_ref()
                .is_some_and(|next| next.monoid.order() > limits.compute_max_order())
            {
                return Err(self.stop_at_bound(limits));
            }
            let mut coroutine = self.coroutine.take().unwrap_or_else(|| self.start_coroutine(rule));
            let outcome = coroutine.resume();
            if self.growth_work.saturating_add(coroutine.budget.charged_work())
                > limits.compute_max_work()
            {
                return Err(self.stop_at_bound(limits));
            }
            match outcome {
                Some(outcome) => {
                    slice_work += coroutine.budget.total_work() + 200;
                    self.apply_outcome(outcome, coroutine.budget.charged_work());
                }
                None => (slice_work, self.coroutine) = (WORK_PER_SLICE, Some(coroutine)),
            }
            let memory_usage = self.count_allocated_bytes();
            if memory_usage.saturating_add(memory_usage.min(MAX_RETAINED_BYTES)) > limits.max_bytes
            {
                (self.checker, self.coroutine) = (None, None);
                return Err(Stop::Memory);
            }
        }
        Ok(())
    }

    fn stop_at_bound(&mut self, limits: &SearchLimits) -> Stop {
        (self.exceeded_bound, self.checker, self.coroutine) =
            (Some(limits.quotient_bound), None, None);
        Stop::Bound
    }

    fn start_coroutine(&mut self, rule: &Rule) -> Coroutine<StepOutcome> {
        if let Some(checker) = self.checker.take() {
            return Coroutine::new(checker.count_allocated_bytes(), |budget| {
                add_heap(checker, budget)
            });
        }
        let rule = Arc::new(rule.clone());
        if let Some(pending_candidate) = self.pending_candidate.clone() {
            return Coroutine::new(0, |budget| {
                check_or_refine_candidate(rule, pending_candidate, budget)
            });
        }
        let checked = self.checked.clone();
        Coroutine::new(0, |budget| async move {
            let checker = CandidateChecker::from_quotient(rule, checked, &budget).await;
            add_heap(Box::new(checker), budget).await
        })
    }

    fn apply_outcome(&mut self, outcome: StepOutcome, work: u64) {
        self.growth_work += work;
        match outcome {
            StepOutcome::HeapAdded(checker) => {
                self.checked.elements.extend(checker.candidate.elements.last());
                self.checker = Some(checker);
            }
            StepOutcome::NewCandidate(pending_candidate) => {
                self.pending_candidate = Some(pending_candidate)
            }
            StepOutcome::CheckPassed => {
                let heap = self.elements().len() as u64;
                self.checked = self
                    .pending_candidate
                    .take()
                    .expect("CheckPassed requires a pending candidate");
                let (order, p_count) =
                    (self.monoid().order() as u64, self.monoid().p_count() as u64);
                self.growth.push(GrowthEvent { heap, order, p_count });
            }
        }
    }
}

async fn add_heap(mut checker: Box<CandidateChecker>, budget: Arc<WorkBudget>) -> StepOutcome {
    if checker.try_add_heap(&budget).await {
        return StepOutcome::HeapAdded(checker);
    }
    // Charge only for growth: the preceding work depends on whether the game was reloaded.
    budget.enable_work_accounting();
    StepOutcome::NewCandidate(refinement::build_initial_candidate(&checker, &budget).await)
}

async fn check_or_refine_candidate(
    rule: Arc<Rule>,
    pending_candidate: QuotientCandidate,
    budget: Arc<WorkBudget>,
) -> StepOutcome {
    budget.enable_work_accounting();
    let checker = CandidateChecker::from_unchecked(rule, pending_candidate, &budget).await;
    match checker.find_least_failure(&budget).await {
        Some(failure) => StepOutcome::NewCandidate(
            refinement::refine_candidate(&checker, &failure, &budget).await,
        ),
        None => StepOutcome::CheckPassed,
    }
}
