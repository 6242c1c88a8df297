//! What the streaming checker is asked to validate, and the buffer sizes that it uses.

use fearless_simd::Level;
use serde::Serialize;

use super::coverage;
use crate::tuning::{MAX_SNAPSHOT_BYTES, PREFERRED_HEAD_LEN, STREAM_BATCH_LEN};
use nimsweep_core::engine::two_heap::WindowedEngine;
use nimsweep_core::engine::{Isa, Mask};
use nimsweep_core::period::Pattern;
use nimsweep_core::rule::{Digit, Rule};

/// Upper bound on the values that the sparse engine can supply.
const VALUE_LIMIT: u64 = 1 << 14;
/// Bytes for each heap of the head: the checker's head and tail, and a range of replayed values with
/// its complements.
const BYTES_PER_HEAD_HEAP: u64 = 12;
/// Bytes for each heap of a state in the engine's window and tables, and in the pattern comparison.
const BYTES_PER_STATE_HEAP: u64 = 16;
/// Bytes for each heap of a batch: two batches, the engine's copy and the tail's copy.
const BYTES_PER_BATCH_HEAP: u64 = 16;

/// The moves of a finite octal code, by the number of counters that they remove.
#[derive(Clone, Serialize)]
pub struct OctalMoves {
    /// The heaps that can be removed entirely.
    pub removable_heaps: Vec<usize>,
    /// The removal counts that leave one heap.
    pub takes: Vec<usize>,
    /// The removal counts that leave two heaps, ascending. There is at least one.
    pub splits: Vec<usize>,
    pub max_removal: usize,
}

/// The claims that the checker validates. None of them is assumed.
#[derive(Clone, Serialize)]
pub struct StreamClaim {
    pub moves: OctalMoves,
    pub mask: Mask,
    pub pattern: Pattern,
    /// The pattern holds on the heaps below this bound.
    pub pattern_end: usize,
    /// Number of heaps to check, which is at least `pattern_end`.
    pub heap_count: usize,
    pub max_value: u16,
    /// Upper bound on the rare heaps.
    pub max_rare_heap: usize,
    /// A number of consecutive values that determines the value of the next heap, if it is common.
    pub state_len: usize,
    /// For a repeated-window proof, `(w, A)`: from heap w on, every witness has a part of at most A.
    pub part_limit: Option<(usize, usize)>,
    /// The sequence lengths at which the statistics are saved, ascending.
    pub statistics_lens: Vec<usize>,
}

impl StreamClaim {
    /// Creates the claim that `pattern` holds on the heaps below `pattern_end`. Returns `None` if the
    /// checker does not support `rule`, `mask` or `max_value`.
    pub fn new(
        rule: &Rule,
        mask: Mask,
        pattern: Pattern,
        pattern_end: usize,
        max_value: u64,
    ) -> Option<Self> {
        let list_removals = |allows_move: fn(Digit) -> bool| {
            let digits = rule.filter_prefix_digits(allows_move);
            digits.map(|(removal_count, _)| removal_count as usize).collect::<Vec<_>>()
        };
        let max_removal = rule.find_last_digit_index().filter(|_| rule.is_octal())? as usize;
        let moves = OctalMoves {
            removable_heaps: list_removals(|digit| digit.can_leave_no_heap()),
            takes: list_removals(|digit| digit.can_leave_one_heap()),
            splits: list_removals(|digit| digit.can_split()),
            max_removal,
        };
        // Two common parts give a rare value only if every removal count has the mask's parity.
        let has_parity = |offset| moves.splits.iter().all(|count| (count % 2 == 1) == offset);
        let is_supported = !moves.splits.is_empty()
            && mask.parity_offset.is_none_or(has_parity)
            && (1..VALUE_LIMIT).contains(&mask.bits.into())
            && max_value < VALUE_LIMIT
            && pattern.saltus == 0;
        let min_state_len = WindowedEngine::compute_min_part_limit(rule)? + max_removal + 1;
        is_supported.then_some(Self {
            moves,
            mask,
            pattern,
            pattern_end,
            heap_count: pattern_end,
            max_value: max_value as u16,
            max_rare_heap: 0,
            state_len: min_state_len,
            part_limit: None,
            statistics_lens: Vec::new(),
        })
    }

    /// Allows rare heaps up to `max_rare_heap`.
    pub fn allow_rare_heaps(&mut self, max_rare_heap: usize) {
        self.max_rare_heap = max_rare_heap;
        self.state_len = self.state_len.max(max_rare_heap + self.moves.max_removal + 1);
    }

    /// Returns whether `heap` is rare if it has `value`.
    #[inline(always)]
    pub fn is_rare(&self, heap: usize, value: u16) -> bool {
        let Mask { bits, parity_offset } = self.mask;
        let heap_bit = (heap as u16 ^ u16::from(parity_offset == Some(true)))
            & u16::from(parity_offset.is_some());
        // XOR folding computes the bit parity in vector lanes on any instruction set.
        let folded = [8, 4, 2, 1].iter().fold(value & bits as u16, |x, width| x ^ (x >> width));
        folded & 1 == heap_bit
    }

    /// Estimates the steps for the check, given the number of rare heaps.
    pub fn estimate_steps(&self, rare_count: u64) -> u64 {
        let (value_count, split_count) =
            (u64::from(self.max_value), self.moves.splits.len() as u64);
        let rare_count = rare_count.min(self.max_rare_heap as u64);
        let steps_per_heap =
            12 + value_count / 8 + rare_count.saturating_mul(64 * split_count + value_count) / 512;
        steps_per_heap.saturating_mul(self.heap_count as u64)
    }

    /// Returns the minimum head length. Replay from the end of the head needs two states.
    fn compute_min_head_len(&self) -> usize {
        (2 * self.state_len + WindowedEngine::EVICTION_UNIT).next_multiple_of(STREAM_BATCH_LEN)
    }

    /// Estimates the minimum memory in bytes for a check on `thread_count` threads.
    pub fn estimate_min_memory(&self, thread_count: usize) -> u64 {
        let clamp_len = |len: usize| len.min(self.heap_count) as u64;
        BYTES_PER_HEAD_HEAP * clamp_len(self.compute_min_head_len())
            + BYTES_PER_STATE_HEAP * clamp_len(self.state_len)
            + BYTES_PER_BATCH_HEAP * clamp_len(STREAM_BATCH_LEN)
            + (thread_count * coverage::estimate_memory_usage(self.max_value)) as u64
    }
}

/// A claim with the parameters that affect only the speed and memory usage of its check.
pub struct StreamPlan {
    pub claim: StreamClaim,
    pub simd_level: Level,
    pub batch_len: usize,
    /// Number of first heaps that stay in memory. It is a multiple of `batch_len`, and exceeds
    /// `max_rare_heap` and `state_len`.
    pub head_len: usize,
    pub max_snapshot_count: usize,
}

impl StreamPlan {
    /// Creates a plan that uses `extra_bytes` in addition to [`StreamClaim::estimate_min_memory`].
    pub fn new(claim: StreamClaim, isa: Isa, extra_bytes: u64) -> Self {
        let extra_heaps = (extra_bytes / 2 / BYTES_PER_HEAD_HEAP).min(PREFERRED_HEAD_LEN as u64);
        let extra_heaps = extra_heaps as usize / STREAM_BATCH_LEN * STREAM_BATCH_LEN;
        let min_head_len = claim.compute_min_head_len();
        let snapshot_bytes = (extra_bytes / 2).min(MAX_SNAPSHOT_BYTES) as usize;
        Self {
            simd_level: select_simd_level(isa),
            batch_len: STREAM_BATCH_LEN,
            head_len: (min_head_len + extra_heaps).min(PREFERRED_HEAD_LEN).max(min_head_len),
            max_snapshot_count: (snapshot_bytes / (2 * claim.state_len)).max(1),
            claim,
        }
    }
}

/// Returns the instruction set for which the compiler vectorizes the checker's scalar loops.
fn select_simd_level(isa: Isa) -> Level {
    match isa.name() {
        "portable" => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        "avx2" => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
        _ => Level::new(),
    }
}
