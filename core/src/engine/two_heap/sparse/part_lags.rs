//! Witness search with the lags of [selected](super::part_selection) common parts.
//!
//! The lags give each total most of its rare options. Each rare value that is below a heap's
//! candidate and that none of its totals has reached is then found by a scan. The cost per heap of
//! taps grows with the square of the number of values, and that of marked lags only linearly. Lags
//! also need little start-up, and lose little when a rare heap invalidates a chunk.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u16x32};

use super::code_cache::CodeCache;
use super::encoding::{BLOCK_LEN, CommonValueEncoding};
use super::lags::{CodeLag, LagList};
use super::part_selection::{PartSelection, ScanReport};
use super::scan::find_large_part_witness;
use super::target::CandidateChunk;
use super::value_bytes::ValueBytes;
use crate::engine::Isa;
use crate::engine::simd::{
    AlignedBuffer, iter_set_bits, load_vector, lookup_bytes, simd_kernel, store_vector,
};
use crate::engine::two_heap::cost;
use crate::engine::two_heap::marks::MarkTable;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{MAX_CHUNK_LEN, MAX_TAP_PART, TOTALS_PER_JOB};

/// Distance between the rows of a job's options. Loads for the last heaps read into the padding.
const ROW_STRIDE: usize = TOTALS_PER_JOB + BLOCK_LEN;

/// The state that the jobs of all threads share.
pub struct PartLags {
    /// Distance from each total of a heap to its smallest total.
    total_offsets: Vec<usize>,
    pub selection: PartSelection,
    lags: LagList,
    /// Number of entries of `selection.parts` in `lags`, and how many of those are sorted.
    lag_count: usize,
    sorted_count: usize,
    code_cache: CodeCache,
    value_bytes: ValueBytes,
}

/// The buffers of one thread.
#[derive(Default)]
pub struct LagWorker {
    mark_table: MarkTable,
    /// The option bitset of one block of totals. Zero between blocks.
    block_options: AlignedBuffer<u8>,
    /// The option bitset of all totals of a job, with rows of `ROW_STRIDE` bytes.
    job_options: AlignedBuffer<u8>,
    /// `(heap offset in the job, code)` of each rare value that has no witness yet.
    unwitnessed: Vec<(u16, u16)>,
    pub report: ScanReport,
}

impl PartLags {
    /// Returns the number of heaps whose totals fill `total_count`, or `None` if the totals of one
    /// heap span more than a block, which part lags do not support.
    pub fn count_covered_heaps(moves: &TwoHeapMoves, total_count: usize) -> Option<usize> {
        let (min_removal, max_removal) = moves.compute_split_removal_range().into_inner();
        (max_removal - min_removal <= BLOCK_LEN).then(|| total_count - (max_removal - min_removal))
    }

    pub fn new(
        isa: Isa,
        moves: &TwoHeapMoves,
        encoding: CommonValueEncoding,
        selection: PartSelection,
    ) -> Self {
        let max_removal = *moves.compute_split_removal_range().end();
        let history_len = compute_history_len(moves, MAX_TAP_PART);
        let code_cache = CodeCache::new(isa, encoding, moves.min_part, history_len);
        Self {
            total_offsets: moves
                .splits
                .iter()
                .map(|split| max_removal - split.removal_count)
                .collect(),
            selection,
            lags: LagList::new(isa, &code_cache),
            lag_count: 0,
            sorted_count: 0,
            code_cache,
            value_bytes: ValueBytes::new(2 * history_len),
        }
    }

    /// Updates the lags and the caches for `chunk`, given the `report` of the previous scans.
    pub fn prepare_search(&mut self, chunk: &CandidateChunk, report: &ScanReport) {
        let CandidateChunk { isa, encoding, moves, values, .. } = *chunk;
        let has_removed_parts = self.selection.update_parts(chunk, report);
        let PartSelection { parts, max_part, .. } = &self.selection;
        if compute_history_len(moves, *max_part) > self.code_cache.history_len {
            let history_len = compute_history_len(moves, max_part + max_part / 4);
            self.code_cache = CodeCache::new(isa, encoding, moves.min_part, history_len);
        }
        // Consecutive lags of a sorted list read the same cache lines.
        if has_removed_parts || parts.len() > self.sorted_count + self.sorted_count / 16 {
            self.lags = LagList::new(isa, &self.code_cache);
            (self.lag_count, self.sorted_count) = (0, parts.len());
        }
        let mut new_parts = parts[self.lag_count..].to_vec();
        new_parts.sort_unstable();
        for distance in new_parts {
            let code = encoding.encode_value(values[distance]);
            self.lags.add_lag(encoding, CodeLag { code, distance });
        }
        self.lag_count = parts.len();
        update_caches(isa, self, chunk);
    }

    /// Checks the candidates of `heaps`, whose totals must fit in one job, and records failures in
    /// `chunk.first_failure`. Returns an upper bound on the smaller part of the witnesses that
    /// the scanner did not find.
    pub fn check_heaps(
        &self,
        chunk: &CandidateChunk,
        worker: &mut LagWorker,
        heaps: Range<usize>,
    ) -> usize {
        if chunk.first_failure.load(Relaxed) < chunk.to_failure_key(heaps.start, 0) {
            return 0;
        }
        let row_count = chunk.encoding.count_searched_codes() / 8;
        if worker.block_options.len() != row_count * BLOCK_LEN {
            worker.block_options = AlignedBuffer::new(row_count * BLOCK_LEN);
            worker.job_options = AlignedBuffer::new(row_count * ROW_STRIDE);
            // The table has stale marks for the codes that were not searched.
            worker.mark_table = MarkTable::default();
        }
        list_unwitnessed(chunk.isa, self, chunk, worker, &heaps);
        scan_small_parts(chunk.isa, self, chunk, worker, heaps.start);
        worker.report.heap_count += heaps.len();
        worker.unwitnessed.sort_unstable();
        scan_large_parts(chunk.isa, self, chunk, worker, heaps.start).max(self.selection.max_part)
    }

    /// Discards the state for `heap` and all later heaps.
    pub fn rewind_to(&mut self, heap: usize) {
        self.code_cache.rows.rewind_to(heap);
        self.value_bytes.0.rewind_to(heap);
    }

    /// Reindexes the recent heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.code_cache.rows.record_eviction(evicted_count);
        self.value_bytes.0.record_eviction(evicted_count);
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.selection.count_allocated_bytes()
            + self.lags.count_allocated_bytes()
            + self.code_cache.rows.bytes.count_allocated_bytes()
            + self.value_bytes.0.bytes.count_allocated_bytes()
    }
}

/// Returns the number of recent heaps that the lags up to `max_part` read for one chunk.
fn compute_history_len(moves: &TwoHeapMoves, max_part: usize) -> usize {
    max_part + moves.max_removal + MAX_CHUNK_LEN + BLOCK_LEN
}

/// Returns whether a lag for `part` would find the witness that it gives for `code`.
#[inline(always)]
fn can_use_lag(chunk: &CandidateChunk, part: usize, code: usize) -> bool {
    code < chunk.encoding.count_searched_codes()
        && (BLOCK_LEN..=chunk.max_lag_part).contains(&part)
        && chunk.encoding.is_common(part, chunk.values[part])
}

impl LagWorker {
    pub fn count_allocated_bytes(&self) -> usize {
        self.mark_table.count_allocated_bytes()
            + self.block_options.count_allocated_bytes()
            + self.job_options.count_allocated_bytes()
            + self.unwitnessed.capacity() * size_of::<(u16, u16)>()
            + (self.report.parts.capacity() + self.report.large_parts.capacity())
                * size_of::<usize>()
    }
}

simd_kernel! {
    fn update_caches(simd, part_lags: &mut PartLags, chunk: &CandidateChunk) {
        let min_heap = chunk.aligned_start.saturating_sub(MAX_TAP_PART + chunk.moves.max_removal);
        part_lags.code_cache.sync_values(simd, chunk.values);
        part_lags.value_bytes.sync_values(simd, chunk.values, (min_heap, chunk.values.len()));
    }
}

simd_kernel! {
    /// Applies the lags to the totals of `heaps`, and lists the rare values that still need a
    /// witness in `worker.unwitnessed`.
    fn list_unwitnessed(
        simd,
        part_lags: &PartLags,
        chunk: &CandidateChunk,
        worker: &mut LagWorker,
        heaps: &Range<usize>,
    ) {
        let LagWorker { mark_table, block_options, job_options, unwitnessed, .. } = worker;
        let PartLags { total_offsets, lags, code_cache, .. } = part_lags;
        let first_total = heaps.start - chunk.moves.compute_split_removal_range().end();
        for offset in (0..heaps.len() + total_offsets[0]).step_by(BLOCK_LEN) {
            let block = (code_cache, (first_total + offset) as isize);
            lags.apply_to_block(chunk.isa, block, mark_table, block_options);
            let rows = job_options.as_chunks_mut::<ROW_STRIDE>().0.iter_mut();
            for (row, block_row) in rows.zip(block_options.as_chunks_mut::<BLOCK_LEN>().0) {
                store_vector(load_vector::<S, u8x64<S>>(simd, block_row, 0), row, offset);
                *block_row = [0; _];
            }
        }
        unwitnessed.clear();
        let rows = job_options.as_chunks::<ROW_STRIDE>().0;
        for (block, candidates) in chunk.values[heaps.clone()].chunks(BLOCK_LEN).enumerate() {
            let (offset, mut bounds) = (BLOCK_LEN * block, [0; BLOCK_LEN]);
            for (bound, &candidate) in bounds.iter_mut().zip(candidates) {
                *bound = chunk.encoding.count_codes_below(candidate) as u16;
            }
            list_unreached_codes(simd, (rows, offset), total_offsets, &bounds, unwitnessed);
        }
    }
}

/// Appends to `unreached` the codes below `bounds` that no total has in `rows`, for the block of
/// heaps at `offset`.
#[inline(always)]
fn list_unreached_codes<S: Simd>(
    simd: S,
    (rows, offset): (&[[u8; ROW_STRIDE]], usize),
    total_offsets: &[usize],
    bounds: &[u16; BLOCK_LEN],
    unreached: &mut Vec<(u16, u16)>,
) {
    const LOW_BITS: [u8; 16] = [0, 1, 3, 7, 15, 31, 63, 127, 255, 0, 0, 0, 0, 0, 0, 0];
    let halves: [u16x32<S>; 2] = [load_vector(simd, bounds, 0), load_vector(simd, bounds, 32)];
    // For each heap, the number of codes from the current row to its bound, up to 128.
    let mut counts = u8x64::splat(simd, 0);
    for row in 0..usize::from(halves[0].max(halves[1]).reduce_max()).div_ceil(8) {
        if row % 16 == 0 {
            let first_code = 8 * row as u16;
            counts = (halves[0].saturating_sub(first_code).min(128))
                .relaxed_narrow(halves[1].saturating_sub(first_code).min(128));
        }
        let mut bits = lookup_bytes(simd, &LOW_BITS, counts.min(8));
        counts = counts.saturating_sub(8);
        if let Some(options) = rows.get(row) {
            for total_offset in total_offsets {
                bits &= !load_vector::<S, u8x64<S>>(simd, options, offset + total_offset);
            }
        }
        for lane in iter_set_bits(!bits.simd_eq(0).to_bitmask()) {
            for bit in iter_set_bits(bits[lane].into()) {
                unreached.push(((offset + lane) as u16, (8 * row + bit) as u16));
            }
        }
    }
}

simd_kernel! {
    /// Removes the entries of `worker.unwitnessed` that have a witness with a small part.
    fn scan_small_parts(
        simd,
        part_lags: &PartLags,
        chunk: &CandidateChunk,
        worker: &mut LagWorker,
        first_heap: usize,
    ) {
        let LagWorker { unwitnessed, report, .. } = worker;
        let requested_count = part_lags.selection.count_requested_parts();
        let (mut remaining_count, mut scan_count, mut segment_count) = (0, 0, 0);
        for index in 0..unwitnessed.len() {
            let (offset, code) = unwitnessed[index];
            let heap = first_heap + usize::from(offset);
            let query = chunk.build_query(&part_lags.value_bytes, heap, code.into());
            // A sample of the parts must not favour the segments that are usually scanned first.
            let is_sampled = report.parts.len() < requested_count;
            let first_round = if is_sampled { heap + usize::from(code) } else { 0 };
            let Some(hit) = chunk.scanner.find_small_part_witness(simd, query, first_round) else {
                unwitnessed[remaining_count] = (offset, code);
                remaining_count += 1;
                continue;
            };
            if can_use_lag(chunk, hit.part, code.into()) {
                (scan_count, segment_count) = (scan_count + 1, segment_count + hit.segment_count);
                report.parts.extend(is_sampled.then_some(hit.part));
            }
        }
        report.cost += cost::estimate_scan_cost(chunk.isa, scan_count, segment_count);
        unwitnessed.truncate(remaining_count);
    }
}

simd_kernel! {
    /// Searches the takes and the large parts for each of `worker.unwitnessed`, which must be
    /// sorted, up to the first failure. Returns the largest part found.
    fn scan_large_parts(
        simd,
        part_lags: &PartLags,
        chunk: &CandidateChunk,
        worker: &mut LagWorker,
        first_heap: usize,
    ) -> usize {
        let LagWorker { unwitnessed, report, .. } = worker;
        let mut max_part = 0;
        for &(offset, code) in unwitnessed.iter() {
            let (heap, code) = (first_heap + usize::from(offset), usize::from(code));
            let value = chunk.encoding.decode_rare(heap, code);
            if chunk.has_take_witness(heap, value) {
                continue;
            }
            let parts = chunk.scanner.compute_min_large_part(chunk.moves)..=chunk.max_small_part;
            let Some(split) =
                find_large_part_witness(simd, chunk.moves, chunk.values, (heap, value), parts)
            else {
                chunk.first_failure.fetch_min(chunk.to_failure_key(heap, code), Relaxed);
                break;
            };
            max_part = split.part.max(max_part);
            if can_use_lag(chunk, split.part, code) {
                // Large parts are compared at half the speed of the scanner's segments.
                let segment_count = 2 * split.part * chunk.moves.splits.len() / BLOCK_LEN;
                report.cost += cost::estimate_scan_cost(chunk.isa, 1, segment_count);
                if report.large_parts.len() < part_lags.selection.count_requested_parts() {
                    report.large_parts.push(split.part);
                }
            }
        }
        max_part
    }
}
