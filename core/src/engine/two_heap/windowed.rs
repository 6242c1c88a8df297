//! Bounded-memory wrapper of the sparse engine, which operates on a window of the sequence.

use std::ops::Range;

use super::UnresolvedHeap;
use super::moves::TwoHeapMoves;
use super::sparse::{PartValues, SparseEngine, UncachedRareHeap};
use super::tuning::COMPLEMENT_BATCH_LEN;
use crate::engine::{Isa, Mask};
use crate::rule::Rule;

/// The rare heaps above a window's `max_small_part`, and a reader for their complementary parts.
pub struct OutOfWindowRareHeaps<'a> {
    /// `(heap, value)` pairs, in ascending heap order.
    pub heaps: &'a [(u64, u32)],
    /// Number of heaps evicted from the window.
    pub evicted_count: u64,
    /// Callback that appends the values of a heap range to a buffer. The range lags the heaps being
    /// computed by at least the smallest entry of `heaps`.
    pub read_values: &'a mut dyn FnMut(Range<u64>, &mut Vec<u32>),
}

/// The sparse engine on a sequence whose middle section has been evicted.
///
/// `values` holds a head (heaps 0 to at least `max_small_part`) and a tail (at least
/// [`Self::compute_min_tail_len`] of the most recent heaps). The number of evicted heaps is a multiple of
/// [`Self::EVICTION_UNIT`]. Every heap above `max_small_part` must be common or be listed in
/// [`OutOfWindowRareHeaps`]. The engine appends only common heaps.
pub struct WindowedEngine {
    pub(super) sparse: SparseEngine,
    moves: TwoHeapMoves,
    max_small_part: usize,
}

impl WindowedEngine {
    /// The number of evicted heaps must be a multiple of this constant.
    pub const EVICTION_UNIT: usize = 1 << 12;

    /// Returns the minimum `max_small_part` for `rule`, or `None` if `rule` is not supported.
    pub fn compute_min_part_limit(rule: &Rule) -> Option<usize> {
        TwoHeapMoves::from_rule(rule).map(|moves| SparseEngine::compute_min_prefix_len(&moves) / 2)
    }

    /// Creates an engine that examines only splits whose smaller part is at most `max_small_part`.
    ///
    /// Returns `None` if the sparse engine does not support `rule`, `mask` or `max_small_part`.
    pub fn new(
        rule: &Rule,
        isa: Isa,
        mask: Mask,
        max_small_part: usize,
        values: &[u32],
    ) -> Option<Self> {
        let moves = TwoHeapMoves::from_rule(rule)
            .filter(|moves| Self::EVICTION_UNIT.is_multiple_of(moves.repeat_len().max(1)))?;
        if max_small_part < Self::compute_min_part_limit(rule)? {
            return None;
        }
        let sparse = SparseEngine::new(&moves, isa, mask, values, max_small_part)?;
        Some(Self { sparse, moves, max_small_part })
    }

    /// Returns the number of most recent heaps that the engine reads. They must not overlap the
    /// head.
    pub fn compute_min_tail_len(&self) -> usize {
        self.max_small_part + self.moves.max_removal
    }

    /// Appends witness-checked values until the length is `len`. Fails at the first unresolved
    /// heap.
    pub fn extend(&mut self, values: &mut Vec<u32>, len: usize) -> Result<(), UnresolvedHeap> {
        self.extend_with_rare_heaps(
            values,
            len,
            OutOfWindowRareHeaps { heaps: &[], evicted_count: 0, read_values: &mut |_, _| {} },
        )
    }

    /// Like [`Self::extend`], for a game with rare heaps above `max_small_part`.
    pub fn extend_with_rare_heaps(
        &mut self,
        values: &mut Vec<u32>,
        len: usize,
        out_of_window: OutOfWindowRareHeaps,
    ) -> Result<(), UnresolvedHeap> {
        let batch_len = if out_of_window.heaps.is_empty() { len } else { COMPLEMENT_BATCH_LEN };
        let (removals, min_part) = (self.moves.compute_split_removal_range(), self.moves.min_part);
        let mut buffers = vec![Vec::new(); out_of_window.heaps.len()];
        while values.len() < len {
            let end = len.min(values.len() + batch_len);
            let mut uncached_rare_heaps = Vec::new();
            for (&(rare_heap, value), buffer) in out_of_window.heaps.iter().zip(&mut buffers) {
                let complement_of = |heap: usize, removal_count: &usize| {
                    (heap as u64 + out_of_window.evicted_count)
                        .saturating_sub(rare_heap + *removal_count as u64)
                };
                let complement_range = complement_of(values.len(), removals.end())
                    ..complement_of(end, removals.start());
                buffer.clear();
                (out_of_window.read_values)(complement_range.clone(), buffer);
                let complements =
                    PartValues { values: buffer, first_heap: complement_range.start, min_part };
                uncached_rare_heaps.push(UncachedRareHeap {
                    heap: rare_heap.wrapping_sub(out_of_window.evicted_count) as isize,
                    value,
                    complements,
                });
            }
            if let Err(missing_witness) =
                self.sparse.extend(values, end, &uncached_rare_heaps, true)
            {
                let mask = self.sparse.mask();
                return Err(UnresolvedHeap::new(
                    &self.moves,
                    mask,
                    self.max_small_part,
                    values,
                    missing_witness.candidate,
                ));
            }
        }
        Ok(())
    }

    /// Appends values up to length `len` with no witness search. The heaps must be known to be
    /// common.
    ///
    /// The values are then exact, and `max_small_part` only needs to include the last rare heap.
    pub fn replay(&mut self, values: &mut Vec<u32>, len: usize) {
        self.sparse
            .extend(values, len, &[], false)
            .expect("`extend` cannot fail with witness checks disabled");
    }

    /// Records that `evicted_count` heaps, a multiple of [`Self::EVICTION_UNIT`], were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.sparse.record_eviction(evicted_count);
    }

    /// Returns and resets an upper bound on the smaller part of the witnesses used since the last
    /// call.
    ///
    /// The bound is at most 2^16 or the last rare heap, unless some heap has required a larger part.
    pub fn take_max_witness_part(&mut self) -> usize {
        self.sparse.take_max_witness_part()
    }

    /// Returns the approximate size of the engine's tables, in bytes.
    pub fn count_allocated_bytes(&self) -> usize {
        self.sparse.count_allocated_bytes()
    }

    /// Sets the number of threads of the current rayon pool that the engine may use.
    pub fn set_thread_count(&mut self, thread_count: usize) {
        self.sparse.thread_count = thread_count;
    }
}
