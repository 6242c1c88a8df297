//! The sparse engine: the sparse-space algorithm for sequences with few rare heaps under a mask.
//!
//! A split with a common value has one rare part, so the list of rare heaps determines all common
//! options. A heap's *candidate* is the smallest common value that is not an option. The candidate
//! is the heap's value if every smaller rare value has a *witness*: a move that produces it. Both
//! steps are vectorized over a chunk of heaps, and unchecked candidates are never returned.

mod candidate;
mod code_cache;
mod encoding;
mod lag_lookups;
mod lag_marks;
mod lag_set;
mod lags;
mod options;
mod pairs;
mod parallel;
mod part_lags;
mod part_selection;
mod planes;
mod resolver;
mod scan;
mod sliding_rows;
mod tables;
mod tap_selection;
mod taps;
mod target;
mod value_bytes;
mod witness;

use std::ops::Range;
use std::time::{Duration, Instant};

use super::cost::{self, CostInputs};
use super::moves::TwoHeapMoves;
use super::selector::{CostEstimates, MethodSelector};
use super::tuning::{
    MAX_CACHED_HEAPS, MAX_CHUNK_LEN, MAX_THREADS, MAX_TUNING_INTERVAL, MAX_TUNING_NANOSECONDS,
    MIN_CHUNK_TOTALS, MIN_HEAPS_PER_FALLBACK, MIN_HEAPS_TO_FACTOR, MIN_PARALLEL_CHUNK_TIME,
    SAMPLE_LEN, SPARSE_VALUE_LIMIT, compute_max_chunk_len,
};
use crate::engine::{Isa, Mask};
use candidate::ChunkInputs;
pub use encoding::PartValues;
use encoding::{BLOCK_LEN, CommonValueEncoding, GROUP_LEN};
pub use options::UncachedRareHeap;
use options::{OptionBitset, find_uncached_options};
use parallel::ChunkJobs;
use planes::{MAX_VECTORS, VECTOR_BITS};
use tables::{CandidateTables, count_recent_values, select_searched_group_count};
pub use target::MissingWitness;
use witness::WitnessChecker;

pub struct SparseEngine {
    moves: TwoHeapMoves,
    isa: Isa,
    encoding: CommonValueEncoding,
    /// The rare heaps that are legal parts, ascending.
    rare_heaps: Vec<usize>,
    tables: CandidateTables,
    witness_checker: WitnessChecker,
    /// Selects between part lags and taps. `None` if a test forces one of them.
    witness_selector: Option<MethodSelector>,
    /// Length of the next chunk if taps are in use: a power of two minus `BLOCK_LEN`.
    chunk_len: usize,
    /// Single-threaded duration of the last full-length chunk.
    chunk_time: Duration,
    pub thread_count: usize,
    /// Number of heaps that this engine has appended and not discarded.
    computed_count: usize,
    /// `computed_count` at the last tuning and at the next scheduled tuning.
    tuning_interval: Range<usize>,
}

impl SparseEngine {
    /// Returns the minimum length of the initial `values`. Beyond it, no split bound affects a
    /// heap.
    pub fn compute_min_prefix_len(moves: &TwoHeapMoves) -> usize {
        256 + 2 * (moves.max_removal + moves.min_part) + moves.min_split_heap + moves.prefix_len()
    }

    /// Creates an engine that extends `values` using smaller parts up to `max_small_part`, which
    /// must include all rare heaps in `values`. Returns `None` if `mask` or `values` is not
    /// supported.
    pub fn new(
        moves: &TwoHeapMoves,
        isa: Isa,
        mask: Mask,
        values: &[u32],
        max_small_part: usize,
    ) -> Option<Self> {
        let max_value = values.iter().fold(0, |max_value, &value| max_value.max(value));
        let is_supported = (1..2 * SPARSE_VALUE_LIMIT).contains(&(mask.bits as usize))
            && (mask.parity_offset.is_none() || mask.parity_offset == moves.find_split_parity())
            && (max_value as usize) < SPARSE_VALUE_LIMIT
            && values.len() >= Self::compute_min_prefix_len(moves);
        if !is_supported {
            return None;
        }
        let mut encoding = CommonValueEncoding::new(mask, max_value);
        let parts = moves.min_part..values.len().min(max_small_part.saturating_add(1));
        let rare_heaps: Vec<_> =
            parts.filter(|&heap| !encoding.is_common(heap, values[heap])).collect();
        let value_counts = count_recent_values(values);
        encoding.searched_group_count =
            select_searched_group_count(isa, moves, encoding, rare_heaps.len(), &value_counts);
        let mut witness_checker = WitnessChecker::new(isa, moves.clone(), encoding, max_small_part);
        witness_checker.tune_tap_selection(&value_counts, values.len());
        witness_checker.last_rare = rare_heaps.last().copied().unwrap_or(0);
        let mut engine = Self {
            tables: CandidateTables::new(isa, moves, encoding, (&rare_heaps, values), false),
            moves: moves.clone(),
            isa,
            encoding,
            rare_heaps,
            witness_checker,
            witness_selector: Some(MethodSelector::new()),
            chunk_len: VECTOR_BITS - BLOCK_LEN,
            chunk_time: Duration::ZERO,
            thread_count: 1,
            computed_count: 0,
            tuning_interval: 0..SAMPLE_LEN,
        };
        engine.review_witness_method(values.len());
        Some(engine)
    }

    /// Runs every full-length chunk on `thread_count` threads, regardless of its duration.
    #[cfg(test)]
    pub fn force_parallel(&mut self, thread_count: usize) {
        (self.thread_count, self.chunk_time) = (thread_count, Duration::MAX);
    }

    /// Finds all later witnesses with part lags, or with taps, regardless of their cost.
    #[cfg(test)]
    pub fn force_witness_method(&mut self, uses_lags: bool) {
        (self.witness_selector, self.witness_checker.prefers_lags) = (None, uses_lags);
    }

    pub fn mask(&self) -> Mask {
        self.encoding.mask
    }

    pub fn rare_count(&self) -> usize {
        self.rare_heaps.len()
    }

    /// Returns the inputs of the cost model, for a sequence of length `len`.
    pub fn collect_cost_inputs(&self, len: usize) -> CostInputs {
        let recent_count =
            self.rare_count() - self.rare_heaps.partition_point(|&heap| heap < len - len / 8);
        CostInputs {
            heap_count: len.max(self.computed_count),
            value_bound: self.value_bound(),
            split_move_count: self.moves.splits.len(),
            rare_count: self.rare_count(),
            recent_rare_fraction: recent_count as f64 / (len / 8) as f64,
        }
    }

    /// Returns an approximate upper bound on the values so far.
    pub fn value_bound(&self) -> usize {
        2 * GROUP_LEN * self.encoding.group_count
    }

    /// Appends to `values` until its length is `len`. Fails at the first heap with a missing
    /// witness.
    ///
    /// `out_of_window` lists the rare heaps above `max_small_part`. If `check_witnesses` is false,
    /// the candidates are appended without a witness search.
    pub fn extend(
        &mut self,
        values: &mut Vec<u32>,
        len: usize,
        out_of_window: &[UncachedRareHeap],
        check_witnesses: bool,
    ) -> Result<(), MissingWitness> {
        // Heaps from this index are unchecked candidates: at most one chunk, in parallel mode only.
        let mut first_unchecked = values.len();
        while values.len() < len {
            let heaps = self.select_chunk(values.len(), len);
            let full_chunk = self.align_chunk(heaps.start, compute_max_chunk_len(self.isa), len);
            let can_parallelize = self.thread_count > 1 && heaps == full_chunk;
            let check_from =
                Some(first_unchecked).filter(|&start| check_witnesses && start < heaps.start);
            let is_parallel = check_from.is_some()
                || can_parallelize && self.chunk_time > MIN_PARALLEL_CHUNK_TIME;
            let start_time = (can_parallelize && !is_parallel).then(Instant::now);
            self.tables.start_chunk(self.isa, values, heaps, full_chunk.end);
            let heaps = self.tables.chunk_options.heaps.clone();
            let next_chunk = is_parallel
                .then(|| self.align_chunk(heaps.end, compute_max_chunk_len(self.isa), len));
            let mut check_result = self.append_chunk(values, out_of_window, next_chunk, check_from);
            first_unchecked = heaps.start;

            self.computed_count += heaps.len();
            let exceeds_capacity = !self.encoding.can_encode(values[values.len() - 1]);
            if exceeds_capacity {
                self.encoding.reserve_value(values[values.len() - 1]);
                self.witness_checker.set_encoding(self.encoding);
            }
            let needs_tuning = self.should_tune();
            if check_result.is_ok()
                && check_witnesses
                && (!is_parallel || exceeds_capacity || needs_tuning || values.len() == len)
            {
                let thread_count = if is_parallel { self.thread_count.min(MAX_THREADS) } else { 1 };
                check_result =
                    self.witness_checker.check_candidates(values, first_unchecked, thread_count);
                first_unchecked = values.len();
            }
            if let Err(failure) = check_result {
                self.computed_count -= values.len() - failure.heap;
                self.rewind_to(values, failure.heap);
            } else {
                self.chunk_len =
                    compute_max_chunk_len(self.isa).min(2 * self.chunk_len + BLOCK_LEN);
                self.chunk_time =
                    start_time.map_or(self.chunk_time, |start_time| start_time.elapsed());
            }
            if exceeds_capacity || needs_tuning {
                self.tune_parameters(values, exceeds_capacity);
            }
            check_result?;
        }
        Ok(())
    }

    /// Appends the current chunk's candidates. If `next_chunk` is `Some`, worker threads concurrently
    /// apply the distant lags to it and check the candidates that start at `check_from`.
    fn append_chunk(
        &mut self,
        values: &mut Vec<u32>,
        out_of_window: &[UncachedRareHeap],
        next_chunk: Option<Range<usize>>,
        check_from: Option<usize>,
    ) -> Result<(), MissingWitness> {
        let Self { moves, rare_heaps, witness_checker, .. } = self;
        let (isa, encoding, thread_count) =
            (self.isa, self.encoding, self.thread_count.min(MAX_THREADS));
        let CandidateTables { finder, distant_lags, chunk_options, distant_options, .. } =
            &mut self.tables;
        let inputs = ChunkInputs { moves, values, rare_heaps, out_of_window };
        let find_candidates = move || {
            // Move the reference into the closure body, so that the result can borrow from
            // `finder`.
            let finder = { finder };
            let ChunkInputs { moves, values, rare_heaps, .. } = inputs;
            let parts = PartValues { values, first_heap: 0, min_part: moves.min_part };
            let uncached =
                rare_heaps[rare_heaps.partition_point(|&heap| heap <= MAX_CACHED_HEAPS)..].iter();
            let uncached = uncached.map(|&heap| UncachedRareHeap {
                heap: heap as isize,
                value: values[heap],
                complements: parts,
            });
            for rare_heap in uncached.chain(out_of_window.iter().copied()) {
                find_uncached_options(isa, moves, encoding, &rare_heap, chunk_options);
            }
            finder.find_candidates(inputs, chunk_options)
        };
        let Some(next_chunk) = next_chunk else {
            debug_assert!(check_from.is_none(), "`check_from` requires `next_chunk`");
            let candidates = find_candidates();
            values.extend_from_slice(candidates);
            return Ok(());
        };
        distant_options.resize_with(thread_count, || OptionBitset::new(encoding));
        let search =
            check_from.map(|start| witness_checker.prepare_search(values, start, thread_count));
        let (candidates, check_result) = parallel::run_chunk_jobs(
            ChunkJobs { isa, distant_lags, next_chunk, bitsets: distant_options, search },
            find_candidates,
        );
        values.extend_from_slice(candidates);
        check_result
    }

    /// Returns the chunk that starts at `heap` and ends by `len`.
    fn select_chunk(&self, heap: usize, len: usize) -> Range<usize> {
        // Short chunks cost part lags little, so the chunk is limited to a fraction of the spacing.
        let since_last_rare = heap - self.rare_heaps.last().unwrap_or(&0);
        let spacing = self.estimate_rare_spacing(heap).max(since_last_rare);
        let total_count = (spacing / 4 + 1).next_multiple_of(BLOCK_LEN).max(MIN_CHUNK_TOTALS);
        let Some(chunk_len) = self.witness_checker.count_covered_heaps(total_count) else {
            return self.align_chunk(heap, self.chunk_len, len);
        };
        let full_chunk = self.align_chunk(heap, compute_max_chunk_len(self.isa), len);
        heap..full_chunk.end.min(heap + chunk_len)
    }

    /// Returns a chunk of at most `chunk_len` heaps, whose end is block-aligned or is `len`.
    fn align_chunk(&self, heap: usize, chunk_len: usize, len: usize) -> Range<usize> {
        const { assert!(MAX_VECTORS * VECTOR_BITS - BLOCK_LEN == MAX_CHUNK_LEN) };
        heap..(heap / BLOCK_LEN * BLOCK_LEN + chunk_len).min(len).max(heap)
    }

    /// Returns the mean distance between the last eight rare heaps before `heap`.
    fn estimate_rare_spacing(&self, heap: usize) -> usize {
        self.rare_heaps.iter().nth_back(7).map_or(heap, |rare_heap| (heap - rare_heap) / 8)
    }

    fn rewind_to(&mut self, values: &mut Vec<u32>, heap: usize) {
        values.truncate(heap);
        self.tables.rewind_to(heap);
        self.witness_checker.rewind_to(heap);
        // Rare heaps are clustered, and each invalidates the rest of its chunk. Limit the next
        // chunk to about twice their recent spacing, and to one bit vector.
        let spacing = self.estimate_rare_spacing(heap);
        self.chunk_len =
            (2 * spacing + BLOCK_LEN + 1).next_power_of_two().min(VECTOR_BITS) - BLOCK_LEN;
    }

    /// Registers the last entry of `values` as a rare heap. The caller must have computed its
    /// value.
    pub fn add_rare_heap(&mut self, values: &[u32]) {
        let heap = values.len() - 1;
        self.rare_heaps.push(heap);
        self.witness_checker.last_rare = heap;
        if !self.encoding.can_encode(values[heap]) {
            self.encoding.reserve_value(values[heap]);
            self.witness_checker.set_encoding(self.encoding);
            self.rebuild_tables(values, false);
        } else if !self.tables.try_add_rare_heap(self.isa, &self.moves, self.encoding, values) {
            self.rebuild_tables(values, false);
        }
    }

    fn rebuild_tables(&mut self, values: &[u32], factor_lags: bool) {
        self.tables = CandidateTables::new(
            self.isa,
            &self.moves,
            self.encoding,
            (&self.rare_heaps, values),
            factor_lags,
        );
    }

    /// Returns whether the tuning interval has elapsed, or too many heaps used the scalar fallback.
    fn should_tune(&self) -> bool {
        let max_fallback_count =
            16 + (self.computed_count - self.tuning_interval.start) / MIN_HEAPS_PER_FALLBACK;
        self.computed_count >= self.tuning_interval.end
            || self.tables.finder.fallback_count > max_fallback_count
    }

    /// Recomputes the searched group count and the tap selection parameters from the recent values.
    fn tune_parameters(&mut self, values: &[u32], exceeds_capacity: bool) {
        let value_counts = count_recent_values(values);
        let searched_group_count = select_searched_group_count(
            self.isa,
            &self.moves,
            self.encoding,
            self.rare_heaps.len(),
            &value_counts,
        );
        let can_factor = self.computed_count >= MIN_HEAPS_TO_FACTOR;
        let unfactored_count = self.rare_heaps.len() - self.tables.factored_count;
        let is_stale = can_factor && unfactored_count > 16 + self.rare_heaps.len() / 16;
        if exceeds_capacity
            || is_stale
            || searched_group_count != self.encoding.searched_group_count
        {
            self.encoding.searched_group_count = searched_group_count;
            self.witness_checker.set_encoding(self.encoding);
            self.rebuild_tables(values, can_factor);
        }
        self.witness_checker.tune_tap_selection(&value_counts, values.len());
        self.review_witness_method(values.len());
        self.tables.finder.fallback_count = 0;
        let lag_cost =
            cost::estimate_part_lag_cost(self.isa, self.collect_cost_inputs(values.len()));
        let interval = (self.computed_count / 4).min((MAX_TUNING_NANOSECONDS / lag_cost) as usize);
        self.tuning_interval = self.computed_count
            ..self.computed_count + interval.clamp(SAMPLE_LEN, MAX_TUNING_INTERVAL);
    }

    /// Selects part lags or taps, given the time of the witness search since the last tuning.
    fn review_witness_method(&mut self, len: usize) {
        let inputs = self.collect_cost_inputs(len);
        let estimates = CostEstimates {
            baseline: cost::estimate_part_lag_cost(self.isa, inputs),
            alternative: cost::estimate_tap_cost(self.isa, inputs),
        };
        let heap_count = self.computed_count - self.tuning_interval.start;
        let elapsed = self.witness_checker.take_elapsed();
        let nanoseconds = (heap_count > 0 && !elapsed.is_zero())
            .then(|| elapsed.as_nanos() as f64 / heap_count as f64);
        if let Some(selector) = &mut self.witness_selector {
            self.witness_checker.prefers_lags =
                !selector.review_method(inputs.heap_count, estimates, nanoseconds);
        }
    }

    /// Reindexes the recent heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.tables.record_eviction(evicted_count);
        self.witness_checker.record_eviction(evicted_count);
    }

    /// Returns and resets an upper bound on the smaller part of the witnesses used since the last
    /// call.
    pub fn take_max_witness_part(&mut self) -> usize {
        self.witness_checker.take_max_witness_part()
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.tables.count_allocated_bytes()
            + self.witness_checker.count_allocated_bytes()
            + size_of_val(&self.rare_heaps[..])
    }
}
