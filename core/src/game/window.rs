//! Sliding window over a sequence: its first and most recent values, from which the sparse engine
//! verifies new heaps.
//!
//! The engine tries only splits whose smaller part is at most the *part limit*, `max_small_part`. A
//! window is created empty, for any heap and part limit, and is then filled from a replay or a
//! store.

use std::ops::Range;

use super::schema;
use super::statistics::RareHeapStats;
use super::step::StepContext;
use super::tuning::{
    BYTES_PER_HEAP, DEFAULT_TUNING, LARGE_WINDOW_SLIDE_LEN, MIN_HISTORY_TO_STATE_RATIO,
    MIN_HISTORY_TO_WINDOW_RATIO, PART_LIMIT_PER_RARE_HEAP, STATISTICS_LAG, TuningParameters,
};
use crate::engine::Mask;
use crate::engine::two_heap::{OutOfWindowRareHeaps, UnresolvedHeap, WindowedEngine};
use crate::rule::Rule;

/// Number of values that an engine may read before the first value it needs.
pub const READ_MARGIN: usize = 2 * WindowedEngine::EVICTION_UNIT;

/// Creates a windowed engine. The rule and `mask` must satisfy [`is_supported`].
pub fn create_engine(
    context: &StepContext,
    mask: Mask,
    max_small_part: usize,
    values: &[u32],
) -> WindowedEngine {
    WindowedEngine::new(context.rule, context.isa, mask, max_small_part, values)
        .expect("rule and mask must pass `is_supported` before a window is created")
}

/// Returns whether the windowed engine supports the rule and `mask`. `initial_values` are the first
/// [`compute_min_sample_len`] values.
pub fn is_supported(context: &StepContext, mask: Mask, initial_values: &[u32]) -> bool {
    // With a longer digit cycle, the heap's index in that cycle would be part of the state.
    context.rule.repeating_digits().len() <= 1
        && WindowedEngine::new(
            context.rule,
            context.isa,
            mask,
            compute_min_part_limit(context.rule),
            initial_values,
        )
        .is_some()
}

/// Returns the number of initial values needed to construct an engine for `rule`.
pub fn compute_min_sample_len(rule: &Rule) -> u64 {
    (2 * compute_min_part_limit(rule) + READ_MARGIN) as u64
}

/// Returns the smallest `max_small_part` that the engine supports for `rule`.
pub fn compute_min_part_limit(rule: &Rule) -> usize {
    WindowedEngine::compute_min_part_limit(rule).unwrap_or(0)
}

/// Converts `mask` to the mask of the sequence with `shift` more leading zeros.
pub fn shift_mask(mask: Mask, shift: i64) -> Mask {
    Mask { parity_offset: mask.parity_offset.map(|offset| offset != (shift % 2 != 0)), ..mask }
}

fn select_part_limit(tuning: &TuningParameters, rare_count: u64) -> usize {
    let [min_limit, max_limit] = tuning.part_limit_range;
    (PART_LIMIT_PER_RARE_HEAP * rare_count as usize).next_power_of_two().clamp(min_limit, max_limit)
}

/// Estimates the heap from which a sparse octal game keeps only a window, so that its memory usage
/// stops growing. It assumes that the game has no rare heaps other than those of `rare_stats`.
pub fn estimate_windowed_heap(rare_stats: RareHeapStats) -> u64 {
    let part_limit = select_part_limit(&DEFAULT_TUNING, rare_stats.count);
    let min_len = (MIN_HISTORY_TO_WINDOW_RATIO * part_limit) as u64;
    min_len.max(MIN_HISTORY_TO_STATE_RATIO * rare_stats.last_heap)
}

/// Yields the candidate part limits for `rare_count` rare heaps, from the preferred one downwards.
pub fn list_candidate_part_limits(
    context: &StepContext,
    rare_count: u64,
) -> impl Iterator<Item = usize> + use<> {
    let preferred = select_part_limit(context.tuning, rare_count);
    (WindowedEngine::EVICTION_UNIT.ilog2()..=preferred.ilog2()).rev().map(|bits| 1 << bits)
}

/// Evicts all of `values` except the head, the last `tail_len` values and those that `engine`
/// reads. Returns the number evicted.
pub fn evict_middle(
    values: &mut Vec<u32>,
    engine: &mut WindowedEngine,
    max_small_part: usize,
    tail_len: usize,
) -> usize {
    let count = values
        .len()
        .saturating_sub(max_small_part + 1 + engine.compute_min_tail_len().max(tail_len));
    let count = count - count % WindowedEngine::EVICTION_UNIT;
    values.drain(max_small_part + 1..max_small_part + 1 + count);
    engine.record_eviction(count);
    count
}

/// The rare heaps above a window's part limit, and a callback that appends the values of a range of
/// earlier heaps.
pub type OutOfWindowSource<'a> = (&'a [(u64, u32)], &'a mut dyn FnMut(Range<u64>, &mut Vec<u32>));

/// The window's values, and the engine that extends them.
pub struct SlidingWindow {
    pub data: schema::WindowData,
    /// Size of the engine's tables after its last batch.
    pub engine_bytes: usize,
    engine: Option<WindowedEngine>,
}

impl SlidingWindow {
    /// Returns how many recent values to retain: one state plus the statistics lag.
    fn compute_tail_len(context: &StepContext, max_small_part: usize) -> usize {
        max_small_part + context.rule.prefix_len() as usize + STATISTICS_LAG as usize
    }

    /// Returns the minimum history length at which the head and tail do not overlap.
    pub fn compute_min_len(context: &StepContext, max_small_part: usize) -> u64 {
        (max_small_part + 1 + READ_MARGIN + Self::compute_tail_len(context, max_small_part)) as u64
    }

    fn capacity(context: &StepContext, max_small_part: usize) -> usize {
        let slide_len = (2 * max_small_part).clamp(
            4 * WindowedEngine::EVICTION_UNIT,
            LARGE_WINDOW_SLIDE_LEN.max(max_small_part / 4),
        );
        Self::compute_min_len(context, max_small_part) as usize + slide_len
    }

    /// Estimates the bytes needed for the values of a window with `max_small_part`.
    pub fn estimate_memory(context: &StepContext, max_small_part: usize) -> usize {
        Self::capacity(context, max_small_part) * BYTES_PER_HEAP
    }

    pub fn new(data: schema::WindowData, engine_bytes: usize) -> Self {
        Self { data, engine_bytes, engine: None }
    }

    /// Creates an empty window that ends at `len` once filled.
    pub fn new_empty(
        context: &StepContext,
        max_small_part: usize,
        len: u64,
        engine_bytes: usize,
    ) -> Self {
        let evicted_count = len.saturating_sub(Self::compute_min_len(context, max_small_part));
        let evicted_count = evicted_count - evicted_count % WindowedEngine::EVICTION_UNIT as u64;
        Self::new(
            schema::WindowData { max_small_part, len, evicted_count, values: Vec::new() },
            engine_bytes,
        )
    }

    pub fn max_small_part(&self) -> usize {
        self.data.max_small_part
    }

    /// Returns one past the newest heap of the filled window.
    pub fn len(&self) -> u64 {
        self.data.len
    }

    /// Returns the next range of heaps whose values are missing, or `None` if the window is filled.
    pub fn compute_missing_range(&self) -> Option<Range<u64>> {
        let schema::WindowData { max_small_part, len, evicted_count, ref values } = self.data;
        let resident_len = values.len() as u64;
        let heaps = if values.len() > max_small_part {
            resident_len + evicted_count..len
        } else {
            resident_len..max_small_part as u64 + 1
        };
        (!heaps.is_empty()).then_some(heaps)
    }

    /// Appends `values`, which must be a prefix of [`Self::compute_missing_range`].
    pub fn fill_missing_values(&mut self, context: &StepContext, values: &[u32]) {
        let capacity = Self::capacity(context, self.max_small_part());
        self.data.values.reserve_exact(capacity.saturating_sub(self.data.values.len()));
        self.data.values.extend_from_slice(values);
    }

    /// Computes and verifies new heaps below `end`. Fails at a heap that the window cannot resolve.
    pub fn extend_to(
        &mut self,
        context: &StepContext,
        mask: Mask,
        end: u64,
        out_of_window: Option<OutOfWindowSource>,
    ) -> Result<(), UnresolvedHeap> {
        let schema::WindowData { max_small_part, len, evicted_count, values } = &mut self.data;
        let engine = self
            .engine
            .get_or_insert_with(|| create_engine(context, mask, *max_small_part, values));
        let (capacity, requested_count) =
            (Self::capacity(context, *max_small_part), (end - *len) as usize);
        if values.len() + requested_count > capacity {
            *evicted_count += evict_middle(
                values,
                engine,
                *max_small_part,
                Self::compute_tail_len(context, *max_small_part),
            ) as u64;
        }
        values.reserve_exact(capacity - values.len());
        engine.set_thread_count(context.thread_count);
        let target_len = capacity.min(values.len() + requested_count);
        let result = match out_of_window {
            None => engine.extend(values, target_len),
            Some((rare, read)) => engine.extend_with_rare_heaps(
                values,
                target_len,
                OutOfWindowRareHeaps {
                    heaps: rare,
                    evicted_count: *evicted_count,
                    read_values: read,
                },
            ),
        };
        *len = values.len() as u64 + *evicted_count;
        self.engine_bytes = engine.count_allocated_bytes();
        result
    }

    /// Returns and resets an upper bound on the smaller parts of the witnesses used.
    pub fn take_witness_bound(&mut self) -> u64 {
        self.engine.as_mut().map_or(0, WindowedEngine::take_max_witness_part) as u64
    }

    /// Appends the `value` of a heap that a full split scan resolved.
    pub fn push_value(&mut self, value: u32) {
        self.data.values.push(value);
        self.data.len += 1;
    }

    /// Returns the longest prefix of the values of `heaps` that is contiguous in the window.
    pub fn get_resident_values(&self, heaps: Range<u64>) -> &[u32] {
        let schema::WindowData { max_small_part, evicted_count, ref values, .. } = self.data;
        let head = values.len().min(max_small_part + 1);
        let rest = match heaps.start.checked_sub(evicted_count) {
            _ if heaps.start < head as u64 => &values[heaps.start as usize..head],
            Some(index) if index >= head as u64 => values.get(index as usize..).unwrap_or(&[]),
            _ => &[],
        };
        &rest[..heaps.end.saturating_sub(heaps.start).min(rest.len() as u64) as usize]
    }

    /// Drops the engine. The next batch rebuilds it, possibly with a different mask.
    pub fn release_engine(&mut self) {
        self.engine = None;
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.data.values.capacity() * size_of::<u32>()
            + self.engine.as_ref().map_or(0, WindowedEngine::count_allocated_bytes)
    }
}
