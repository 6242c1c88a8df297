//! Candidate search: finds each heap's smallest common value that is not an option.
//!
//! For each block, the lags of the near rare heaps add the options whose larger part precedes the
//! block, and `BlockResolver` adds the dependencies within the block. The few heaps that remain use
//! a scalar fallback, which iterates over the rare heaps.

use super::encoding::{BLOCK_LEN, CommonValueEncoding};
use super::lag_set::find_options;
use super::lags::CodeLag;
use super::options::{LagTable, OptionBitset, UncachedRareHeap};
use super::resolver::BlockResolver;
use crate::engine::Isa;
use crate::engine::simd::{AlignedBuffer, load_vector, simd_kernel};
use crate::engine::two_heap::marks::MarkTable;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{MAX_CHUNK_LEN, compute_min_distant_heap};

pub struct CandidateFinder {
    isa: Isa,
    encoding: CommonValueEncoding,
    /// Lags of the takes and of the rare heaps below `compute_min_distant_heap`.
    pub near_lags: LagTable,
    mark_table: MarkTable,
    resolver: BlockResolver,
    /// Candidates of the current chunk.
    candidates: AlignedBuffer<u32>,
    /// Number of heaps computed by the scalar fallback since the last tuning.
    pub fallback_count: usize,
}

/// The read-only inputs for computing a chunk's candidates.
#[derive(Clone, Copy)]
pub struct ChunkInputs<'a> {
    pub moves: &'a TwoHeapMoves,
    pub values: &'a [u32],
    /// The rare heaps in `values` that are legal parts, ascending.
    pub rare_heaps: &'a [usize],
    /// The rare heaps that have been or will be evicted from `values`.
    pub out_of_window: &'a [UncachedRareHeap<'a>],
}

impl ChunkInputs<'_> {
    /// Returns the heap below which the scalar fallback is required. If the mask uses heap parity,
    /// a take with an odd removal count turns a rare value into a common option that no lag
    /// produces.
    fn compute_scalar_prefix_end(self, encoding: CommonValueEncoding) -> usize {
        let last_out_of_window =
            self.out_of_window.last().map_or(0, |rare_heap| rare_heap.heap.max(0) as usize);
        let last_rare = last_out_of_window.max(self.rare_heaps.last().copied().unwrap_or(0));
        if encoding.mask.parity_offset.is_some() {
            last_rare + self.moves.max_removal + 1
        } else {
            0
        }
    }
}

impl CandidateFinder {
    /// `rare_lags` holds the lags of the rare heaps below `compute_min_distant_heap`, ascending.
    pub fn new(
        isa: Isa,
        moves: &TwoHeapMoves,
        encoding: CommonValueEncoding,
        rare_lags: &[CodeLag],
        factor_lags: bool,
    ) -> Self {
        let (small_lags, large_lags) =
            rare_lags.split_at(rare_lags.partition_point(|lag| lag.distance < BLOCK_LEN));
        // If the mask uses heap parity, an odd removal count turns a common value into a rare
        // option.
        let takes = moves.take_removals.iter().filter(|&removal_count| {
            encoding.mask.parity_offset.is_none() || removal_count % 2 == 0
        });
        let mut short_lags: Vec<_> = takes.map(|&distance| CodeLag { distance, code: 0 }).collect();
        for split in &moves.splits {
            short_lags.extend(
                small_lags
                    .iter()
                    .map(|&lag| CodeLag { distance: lag.distance + split.removal_count, ..lag }),
            );
        }
        short_lags.sort_by_key(|lag| (lag.distance, lag.code));
        short_lags.dedup();
        Self {
            isa,
            encoding,
            near_lags: LagTable::new(
                isa,
                moves,
                encoding,
                (&short_lags, large_lags),
                compute_min_distant_heap(isa),
                factor_lags,
            ),
            mark_table: MarkTable::default(),
            resolver: BlockResolver::new(encoding, &short_lags),
            candidates: AlignedBuffer::new(MAX_CHUNK_LEN),
            fallback_count: 0,
        }
    }

    /// Returns the candidates for `option_bits.heaps`, which must directly follow `inputs.values`.
    ///
    /// The result ends early at the first candidate that exceeds the encoding's capacity.
    pub fn find_candidates(
        &mut self,
        inputs: ChunkInputs,
        option_bits: &mut OptionBitset,
    ) -> &[u32] {
        let (scalar_end, mut count) =
            (inputs.compute_scalar_prefix_end(self.encoding), option_bits.heaps.len());
        self.near_lags.sync_values(inputs.values);
        for (heap, option_bits) in option_bits.iter_blocks_mut() {
            find_options(
                self.isa,
                &mut self.near_lags.sets,
                &self.near_lags.code_cache,
                heap,
                &mut self.mark_table,
                option_bits,
            );
            if heap < scalar_end {
                let scalar_count = (scalar_end - heap).min(BLOCK_LEN);
                option_bits.chunks_mut(BLOCK_LEN).for_each(|row| row[..scalar_count].fill(u8::MAX));
            }
            if let Some(last_heap) = resolve_block(self.isa, self, &inputs, heap, option_bits) {
                count = count.min(last_heap + 1 - inputs.values.len());
                break;
            }
        }
        // The last block may extend past the end of the chunk.
        self.near_lags.code_cache.rows.rewind_to(inputs.values.len() + count);
        &self.candidates[..count]
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.near_lags.count_allocated_bytes()
            + self.mark_table.count_allocated_bytes()
            + self.resolver.count_allocated_bytes()
            + self.candidates.count_allocated_bytes()
    }
}

simd_kernel! {
    /// Computes the candidates of the block at `heap`. Returns the first heap, if any, whose
    /// candidate exceeds the encoding's capacity.
    fn resolve_block(
        simd,
        finder: &mut CandidateFinder,
        inputs: &ChunkInputs,
        heap: usize,
        option_bits: &[u8],
    ) -> Option<usize> {
        let CandidateFinder { encoding, near_lags, resolver, candidates, fallback_count, .. } =
            finder;
        let (encoding, offset) = (*encoding, heap - inputs.values.len());
        let (mut codes, mut last_heap) = ([0; BLOCK_LEN], heap);
        let mut fallback = |previous_codes: &[u16]| {
            for (lane, &code) in previous_codes.iter().enumerate().skip(last_heap - heap) {
                candidates[offset + lane] = encoding.decode_common(heap + lane, code.into());
            }
            last_heap = heap + previous_codes.len();
            let value = compute_scalar_candidate(
                encoding,
                *inputs,
                &candidates[..offset + previous_codes.len()],
            );
            candidates[offset + previous_codes.len()] = value;
            *fallback_count += 1;
            encoding.can_encode(value).then_some(encoding.encode_value(value) as u16)
        };
        if !resolver.resolve_codes(simd, option_bits, &mut codes, &mut fallback) {
            return Some(last_heap);
        }
        let codes = [load_vector(simd, &codes, 0), load_vector(simd, &codes, BLOCK_LEN / 2)];
        near_lags.code_cache.push_block(simd, codes);
        encoding.decode_block(simd, heap, codes, &mut candidates[offset..offset + BLOCK_LEN]);
        None
    }
}

/// Computes the candidate of the heap after `inputs.values` and `candidates` with scalar code.
#[inline(never)]
fn compute_scalar_candidate(
    encoding: CommonValueEncoding,
    inputs: ChunkInputs,
    candidates: &[u32],
) -> u32 {
    let ChunkInputs { moves, values, rare_heaps, out_of_window } = inputs;
    let heap = values.len() + candidates.len();
    let value_of =
        |heap: usize| *values.get(heap).unwrap_or_else(|| &candidates[heap - values.len()]);
    // Use `u32` flags: some processors store words twice as fast as bytes.
    let mut seen = vec![0u32; 1 << encoding.value_bit_count()];
    seen[0] = moves.can_take_all(heap).into();
    moves
        .take_removals
        .iter()
        .for_each(|removal_count| seen[value_of(heap - removal_count) as usize] = 1);
    for total in moves.splits.iter().map(|split| heap - split.removal_count) {
        let legal_count = rare_heaps.partition_point(|&part| part + moves.min_part <= total);
        let marks = &mut seen[..];
        for &part in &rare_heaps[..legal_count] {
            marks[(values[part] ^ value_of(total - part)) as usize] = 1;
        }
        for rare_heap in out_of_window {
            let Ok(index) = usize::try_from(rare_heap.compute_complement_index(total)) else {
                continue;
            };
            if rare_heap.complements.first_heap + index as u64 >= moves.min_part as u64
                && let Some(complement_value) = rare_heap.complements.values.get(index)
            {
                // These two values may never have been in the window, so `option` may exceed
                // `seen.len()`.
                let option = (rare_heap.value ^ complement_value) as usize;
                seen.resize(seen.len().max(option + 1), 0);
                seen[option] = 1;
            }
        }
    }
    let is_seen = |value: &u32| seen.get(*value as usize) == Some(&1);
    let mut common_values = (0..).map(|code| encoding.decode_common(heap, code));
    common_values
        .find(|value| !is_seen(value))
        .expect("the option set is finite, so some common value is unreached")
}
