//! Adaptive engine: switches between the dense and sparse engines as the sequence grows.
//!
//! Each time the length grows by one eighth, the measured time is passed to `MethodSelector`.

use std::time::Instant;

use super::cost::{self, CostInputs};
use super::dense::DenseEngine;
use super::moves::TwoHeapMoves;
use super::selector::{CostEstimates, MethodSelector};
use super::sparse::SparseEngine;
use super::tuning::{
    FIRST_REVIEW_LEN, PARALLEL_SPEEDUP, SPARSE_VALUE_LIMIT, compute_max_chunk_len,
};
use crate::engine::{Engine, Isa, Mask};

/// One of the two engines for two-heap rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineKind {
    /// Examines every split.
    Dense,
    /// Examines the splits with a rare part, and enough others to find witnesses.
    Sparse,
}

enum ActiveEngine {
    Dense(Box<DenseEngine>),
    Sparse(Box<SparseEngine>),
}

pub struct AdaptiveEngine {
    moves: TwoHeapMoves,
    isa: Isa,
    thread_count: usize,
    active: ActiveEngine,
    /// For each value, the numbers of even and odd heaps among the first `counted_len`.
    value_counts: Vec<[u64; 2]>,
    counted_len: usize,
    /// Sequence length at which the engine selection is next reviewed.
    next_review_len: usize,
    /// Rare heap count at which the mask is next reviewed.
    next_mask_review_count: usize,
    /// Heaps computed and seconds elapsed since the last review.
    work_since_review: (usize, f64),
    /// The dense engine's expected seconds between the last review and the next.
    dense_seconds: f64,
    selector: MethodSelector,
    /// Overrides the decisions of `selector`.
    forced_kind: Option<EngineKind>,
}

impl AdaptiveEngine {
    pub fn new(moves: TwoHeapMoves, isa: Isa, forced_kind: Option<EngineKind>) -> Self {
        Self {
            active: ActiveEngine::Dense(Box::new(DenseEngine::new(moves.clone(), isa))),
            next_review_len: FIRST_REVIEW_LEN.max(SparseEngine::compute_min_prefix_len(&moves)),
            moves,
            isa,
            thread_count: 1,
            value_counts: Vec::new(),
            counted_len: 0,
            next_mask_review_count: 0,
            work_since_review: (0, 0.0),
            dense_seconds: 0.0,
            selector: MethodSelector::new(),
            forced_kind,
        }
    }

    /// Returns the best mask and its rare heap count, or `None` if a value exceeds the sparse
    /// limit.
    fn find_best_mask(&mut self, values: &[u32]) -> Option<(Mask, usize)> {
        for (heap, &value) in values.iter().enumerate().skip(self.counted_len) {
            let value = SPARSE_VALUE_LIMIT.min(value as usize);
            if self.value_counts.len() <= value {
                self.value_counts.resize(value + 1, [0; 2]);
            }
            self.value_counts[value][heap % 2] += 1;
        }
        self.counted_len = values.len();
        let is_in_range = self.value_counts.len() <= SPARSE_VALUE_LIMIT;
        let (mask, rare_count) = is_in_range
            .then(|| Mask::find_best(&self.value_counts, self.moves.find_split_parity()))?;
        Some((mask, rare_count as usize))
    }

    fn switch_to_sparse(&mut self, mask: Mask, values: &[u32]) {
        match SparseEngine::new(&self.moves, self.isa, mask, values, usize::MAX) {
            Some(sparse) => {
                self.next_mask_review_count = sparse.rare_count() * 9 / 8 + 8;
                self.active = ActiveEngine::Sparse(Box::new(sparse));
            }
            None => self.switch_to_dense(values.len()),
        }
    }

    fn switch_to_dense(&mut self, len: usize) {
        if let ActiveEngine::Sparse(_) = self.active {
            let dense = DenseEngine::new(self.moves.clone(), self.isa);
            self.active = ActiveEngine::Dense(Box::new(dense));
        }
        self.selector.record_fallback(len);
    }

    fn review_engine(&mut self, values: &[u32]) {
        let len = values.len();
        let (heap_count, seconds) = std::mem::take(&mut self.work_since_review);
        let nanoseconds = (heap_count > 0).then(|| 1e9 * seconds / heap_count as f64);
        self.next_review_len = (len + len / 8 + 1).next_multiple_of(512);
        let (mask, inputs) = match &self.active {
            ActiveEngine::Sparse(sparse) => (sparse.mask(), sparse.collect_cost_inputs(len)),
            ActiveEngine::Dense(_) => {
                let Some((mask, rare_count)) = self.find_best_mask(values) else { return };
                (mask, self.collect_cost_inputs(mask, rare_count, values))
            }
        };
        // The dense engine's measured time already reflects the thread count.
        let is_parallel = self.thread_count > 1
            && inputs.recent_rare_fraction * (4 * compute_max_chunk_len(self.isa)) as f64 <= 1.0;
        let estimates = CostEstimates {
            baseline: cost::estimate_dense_cost(self.isa, len, inputs.value_bound),
            alternative: cost::estimate_sparse_cost(self.isa, inputs)
                / if is_parallel { PARALLEL_SPEEDUP } else { 1.0 },
        };
        let uses_sparse = match self.forced_kind {
            Some(kind) => kind == EngineKind::Sparse,
            None => self.selector.review_method(len, estimates, nanoseconds),
        };
        self.dense_seconds = self.selector.predict_baseline_cost(estimates.baseline)
            * (self.next_review_len - len) as f64
            / 1e9;
        match (&self.active, uses_sparse) {
            (ActiveEngine::Dense(_), true) => self.switch_to_sparse(mask, values),
            (ActiveEngine::Sparse(_), false) => self.switch_to_dense(len),
            _ => {}
        }
    }

    fn collect_cost_inputs(&self, mask: Mask, rare_count: usize, values: &[u32]) -> CostInputs {
        let recent_heaps = values.len() - values.len() / 8..values.len();
        let recent_rare_count =
            recent_heaps.clone().filter(|&heap| !mask.is_common(heap as u64, values[heap])).count();
        CostInputs {
            heap_count: values.len(),
            value_bound: self.value_counts.len(),
            split_move_count: self.moves.splits.len(),
            rare_count,
            recent_rare_fraction: recent_rare_count as f64 / recent_heaps.len() as f64,
        }
    }

    /// Switches to a better mask, or to the dense engine, once `rare_count` has grown by an eighth.
    fn review_mask(&mut self, mask: Mask, rare_count: usize, values: &[u32]) {
        self.next_mask_review_count = rare_count * 9 / 8 + 8;
        match self.find_best_mask(values) {
            Some((best_mask, min_rare_count))
                if best_mask != mask && min_rare_count < rare_count =>
            {
                self.switch_to_sparse(best_mask, values)
            }
            Some((_, min_rare_count)) if min_rare_count < values.len() / 4 => {}
            _ => self.switch_to_dense(values.len()),
        }
    }
}

impl Engine for AdaptiveEngine {
    fn extend(&mut self, values: &mut Vec<u32>, len: usize) {
        while values.len() < len {
            // A burst of rare heaps can make the sparse engine far slower, so review it early.
            let is_overdue = matches!(self.active, ActiveEngine::Sparse(_))
                && self.work_since_review.1 > self.dense_seconds / 2.0
                && self.work_since_review.0 < self.next_review_len.saturating_sub(values.len());
            if is_overdue || values.len() >= self.next_review_len {
                self.review_engine(values);
            }
            let (start_len, end_len, start_time) =
                (values.len(), len.min(self.next_review_len), Instant::now());
            match &mut self.active {
                ActiveEngine::Dense(dense) => {
                    dense.set_thread_count(self.thread_count);
                    dense.extend(values, end_len);
                }
                ActiveEngine::Sparse(sparse) => {
                    sparse.thread_count = self.thread_count;
                    if let Err(missing_witness) = sparse.extend(values, end_len, &[], true) {
                        values.push(missing_witness.value);
                        sparse.add_rare_heap(values);
                        let (mask, rare_count) = (sparse.mask(), sparse.rare_count());
                        if sparse.value_bound() > SPARSE_VALUE_LIMIT {
                            self.switch_to_dense(values.len());
                        } else if rare_count >= self.next_mask_review_count {
                            self.review_mask(mask, rare_count, values);
                        }
                    }
                }
            }
            self.work_since_review.0 += values.len() - start_len;
            self.work_since_review.1 += start_time.elapsed().as_secs_f64();
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        16 * self.value_counts.capacity()
            + match &self.active {
                ActiveEngine::Dense(dense) => dense.count_allocated_bytes(),
                ActiveEngine::Sparse(sparse) => sparse.count_allocated_bytes(),
            }
    }

    fn set_thread_count(&mut self, thread_count: usize) {
        self.thread_count = thread_count;
    }
}
