//! The tables of the candidate search, and selection of the number of code groups to search.

use std::ops::Range;

use super::candidate::CandidateFinder;
use super::encoding::{CommonValueEncoding, GROUP_LEN, PartValues};
use super::lags::CodeLag;
use super::options::{LagTable, OptionBitset, UncachedRareHeap, find_uncached_options};
use crate::engine::Isa;
use crate::engine::two_heap::cost;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{
    MAX_CACHED_HEAPS, MAX_RETUNED_COST, SAMPLE_LEN, compute_min_distant_heap,
};

/// State of the candidate search. It is rebuilt whenever the encoding changes.
pub struct CandidateTables {
    pub finder: CandidateFinder,
    /// Lags of the rare heaps from `compute_min_distant_heap` to `max_distant_heap`.
    pub distant_lags: LagTable,
    max_distant_heap: usize,
    /// Rare heap count when the lags were last factored.
    pub factored_count: usize,
    /// The options of the current chunk.
    pub chunk_options: OptionBitset,
    /// The options that `distant_lags` give a range of upcoming heaps, followed by a scratch bitset
    /// for each additional thread. They outlast a new rare heap, so it wastes only the near lags.
    pub distant_options: Vec<OptionBitset>,
}

impl CandidateTables {
    pub fn new(
        isa: Isa,
        moves: &TwoHeapMoves,
        encoding: CommonValueEncoding,
        (rare_heaps, values): (&[usize], &[u32]),
        factor_lags: bool,
    ) -> Self {
        let cached_heaps = rare_heaps.iter().take_while(|&&heap| heap <= MAX_CACHED_HEAPS);
        let lags: Vec<_> = cached_heaps.map(|&heap| create_lag(encoding, values, heap)).collect();
        let (near_lags, distant_lags) =
            lags.split_at(lags.partition_point(|lag| lag.distance < compute_min_distant_heap(isa)));
        // Reserve 25% extra capacity, so that new rare heaps do not each force a rebuild.
        let max_distant_heap = distant_lags
            .last()
            .map_or(0, |lag| (lag.distance + lag.distance / 4).min(MAX_CACHED_HEAPS));
        Self {
            finder: CandidateFinder::new(isa, moves, encoding, near_lags, factor_lags),
            distant_lags: LagTable::new(
                isa,
                moves,
                encoding,
                (&[], distant_lags),
                max_distant_heap,
                factor_lags,
            ),
            max_distant_heap,
            factored_count: if factor_lags { rare_heaps.len() } else { 0 },
            chunk_options: OptionBitset::new(encoding),
            distant_options: vec![OptionBitset::new(encoding)],
        }
    }

    /// Initializes `chunk_options` with the options of the distant lags for a prefix of `heaps`,
    /// which must directly follow `values`. Computes missing options up to `lookahead_end`.
    pub fn start_chunk(
        &mut self,
        isa: Isa,
        values: &[u32],
        heaps: Range<usize>,
        lookahead_end: usize,
    ) {
        let Self { distant_lags, chunk_options, .. } = self;
        if distant_lags.sets.is_empty() {
            chunk_options.clear_heap_range();
            return chunk_options.reset_for(&heaps);
        }
        distant_lags.sync_values(values);
        let distant_options = &mut self.distant_options[0];
        if !distant_options.heaps.contains(&heaps.start) {
            distant_options.reset_for(&(heaps.start..lookahead_end));
            for set in &mut distant_lags.sets {
                distant_options.apply_lag_set(isa, set, &distant_lags.code_cache);
            }
        }
        let end = heaps.end.min(distant_options.heaps.end);
        chunk_options.copy_from(distant_options, &(heaps.start..end));
    }

    /// Adds the last entry of `values` as a rare heap. Returns `false` if a rebuild is required.
    pub fn try_add_rare_heap(
        &mut self,
        isa: Isa,
        moves: &TwoHeapMoves,
        encoding: CommonValueEncoding,
        values: &[u32],
    ) -> bool {
        let heap = values.len() - 1;
        let lag = create_lag(encoding, values, heap);
        if heap < compute_min_distant_heap(isa) {
            self.finder.near_lags.add_rare_heap(lag);
        } else if heap <= self.max_distant_heap {
            self.distant_lags.add_rare_heap(lag);
            let complements = PartValues { values, first_heap: 0, min_part: moves.min_part };
            let rare_heap =
                UncachedRareHeap { heap: heap as isize, value: values[heap], complements };
            find_uncached_options(isa, moves, encoding, &rare_heap, &mut self.distant_options[0]);
        } else {
            return heap > MAX_CACHED_HEAPS;
        }
        true
    }

    /// Discards the state that depends on `heap` or a later heap.
    pub fn rewind_to(&mut self, heap: usize) {
        self.finder.near_lags.rewind_to(heap);
        if self.distant_options[0].heaps.contains(&heap) {
            // No distant lag is as short as this range, so none has read `heap`.
            self.distant_lags.code_cache.rows.rewind_to(heap);
        } else {
            self.distant_lags.rewind_to(heap);
            self.distant_options[0].clear_heap_range();
        }
    }

    /// Reindexes the recent heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.finder.near_lags.record_eviction(evicted_count);
        self.distant_lags.record_eviction(evicted_count);
        self.distant_options[0].clear_heap_range();
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let bitsets = self.distant_options.iter().chain([&self.chunk_options]);
        let bitset_bytes: usize = bitsets.map(OptionBitset::count_allocated_bytes).sum();
        self.finder.count_allocated_bytes()
            + self.distant_lags.count_allocated_bytes()
            + bitset_bytes
    }
}

fn create_lag(encoding: CommonValueEncoding, values: &[u32], heap: usize) -> CodeLag {
    CodeLag { distance: heap, code: encoding.encode_value(values[heap]) }
}

/// Returns the histogram of the last `SAMPLE_LEN` entries of `values`.
pub fn count_recent_values(values: &[u32]) -> Vec<usize> {
    let sample = &values[values.len().saturating_sub(SAMPLE_LEN)..];
    let mut value_counts = vec![0; sample.iter().max().map_or(0, |&max| max as usize + 1)];
    sample.iter().for_each(|&value| value_counts[value as usize] += 1);
    value_counts
}

/// Returns the searched group count that minimizes the estimated cost for `value_counts`, or
/// that of `encoding` if it is nearly as good.
pub fn select_searched_group_count(
    isa: Isa,
    moves: &TwoHeapMoves,
    encoding: CommonValueEncoding,
    rare_count: usize,
    value_counts: &[usize],
) -> usize {
    let mut heaps_per_group = vec![0.0; encoding.group_count];
    for (value, &count) in value_counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
        heaps_per_group[encoding.encode_value(value as u32) / GROUP_LEN] += count as f64;
    }
    let heaps_from = |group: usize| heaps_per_group[group..].iter().sum::<f64>();
    let heap_count = heaps_from(0);
    let cost_per_fallback = cost::estimate_scalar_heap_cost(rare_count * moves.splits.len());
    let cost = |&group_count: &usize| {
        cost::estimate_candidate_cost(isa, group_count, rare_count) * heap_count
            + cost_per_fallback * heaps_from(group_count)
    };
    let current = encoding.searched_group_count;
    let best = (1..=encoding.group_count).min_by(|a, b| cost(a).total_cmp(&cost(b)));
    best.filter(|best| cost(best) < MAX_RETUNED_COST * cost(&current)).unwrap_or(current)
}
