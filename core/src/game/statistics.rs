//! Incremental statistics of a value sequence: its histogram and digest. They remain available
//! after the values are evicted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::digest::SequenceDigest;
use super::packed;
use super::schema::{self, ValueOccurrences};
use crate::engine::Mask;
use crate::rule::Rule;

/// Maximum block length, so that a block's pair counts fit in 16 bits.
const MAX_BLOCK_LEN: usize = 1 << 16;
/// Minimum block length for which pair counting is faster than scalar counting.
const MIN_PAIR_BLOCK_LEN: usize = 1 << 11;
/// Pairs compared per branch when searching for a value's last occurrence.
const PAIR_SEARCH_CHUNK_LEN: usize = 64;
/// Number of dense table entries allowed regardless of the heap count.
const BASE_TABLE_LEN: u64 = 1 << 10;
/// Additional dense table entries allowed per heap. Larger values are stored in a map.
const TABLE_ENTRIES_PER_HEAP: u64 = 4;
/// Approximate size of one entry in `large_values`.
const MAP_ENTRY_BYTES: usize = 2 * size_of::<(u32, ValueOccurrences)>();

/// A histogram entry: the occurrences of one value in heaps 0 to `computed_to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueCount {
    /// The value.
    pub value: u32,
    /// The number of heaps with `value`.
    pub count: u64,
    /// The first heap with `value`.
    pub first_heap: u64,
    /// The last heap with `value`.
    pub last_heap: u64,
}

/// The mask that minimizes the number of rare heaps, and the statistics of those heaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RareHeapStats {
    /// The mask that classifies heaps as rare or common.
    pub mask: Mask,
    /// The number of rare heaps.
    pub count: u64,
    /// The last rare heap.
    pub last_heap: u64,
}

/// Returns whether to search for a mask, given `heap_count` heaps with values up to `max_value`.
///
/// The search needs O(`max_value`) memory, so it is skipped for a few very large values.
pub fn should_search_mask(max_value: u32, heap_count: u64) -> bool {
    max_value < 1 << 20 || u64::from(max_value) / 8 < heap_count
}

/// The histogram and digest of the heaps below [`Self::len`].
#[derive(Clone, Debug, Default)]
pub struct ValueStatistics {
    len: u64,
    /// The dense part of the histogram, indexed by value.
    table: Vec<ValueOccurrences>,
    /// The entries for values of at least `table.len()`.
    large_values: BTreeMap<u32, ValueOccurrences>,
    pub digest: SequenceDigest,
}

impl ValueStatistics {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.table.capacity() * size_of::<ValueOccurrences>()
            + self.large_values.len() * MAP_ENTRY_BYTES
    }

    pub fn max_value(&self) -> u32 {
        self.iter_occurrences().next_back().map_or(0, |(value, _)| value)
    }

    /// Adds `values`, which belong to the heaps from [`Self::len`] onwards.
    pub fn add_values(&mut self, values: &[u32]) {
        let mut bytes = Vec::new();
        for block in values.chunks(MAX_BLOCK_LEN) {
            bytes.clear();
            let bound = packed::append_low_bytes(block, &mut bytes) as usize + 1;
            self.grow_table(bound, self.len + block.len() as u64);
            let mut rest = block;
            if bound <= 1 << u8::BITS && block.len() >= MIN_PAIR_BLOCK_LEN.max(bound * bound) {
                let (pairs, odd) = bytes.as_chunks();
                self.count_pairs(pairs, bound);
                rest = &block[block.len() - odd.len()..];
            }
            self.count_scalar(rest);
            self.digest.add_values(block);
        }
    }

    /// Grows `table` to cover the values below `bound`, up to the size limit for `heap_count`.
    fn grow_table(&mut self, bound: usize, heap_count: u64) {
        let bound =
            (bound as u64).min(BASE_TABLE_LEN + TABLE_ENTRIES_PER_HEAP * heap_count) as usize;
        if self.table.len() < bound {
            self.table.resize(bound, ValueOccurrences::default());
            while let Some(entry) = self.large_values.first_entry()
                && let Some(slot) = self.table.get_mut(*entry.key() as usize)
            {
                *slot = entry.remove();
            }
        }
    }

    fn get_occurrences_mut(&mut self, value: u32) -> &mut ValueOccurrences {
        match self.table.get_mut(value as usize) {
            Some(occurrences) => occurrences,
            None => self.large_values.entry(value).or_default(),
        }
    }

    fn count_scalar(&mut self, values: &[u32]) {
        for (heap, &value) in (self.len..).zip(values) {
            let occurrences = self.get_occurrences_mut(value);
            if occurrences.count == [0, 0] {
                occurrences.first_heap = heap;
            }
            occurrences.count[heap as usize % 2] += 1;
            occurrences.last_heap[heap as usize % 2] = heap;
        }
        self.len += values.len() as u64;
    }

    /// Counts two heaps per memory write, then searches backwards for each value's last heaps.
    fn count_pairs(&mut self, pairs: &[[u8; 2]], bound: usize) {
        // `cells` is a matrix whose row is a pair's second value and whose column is its first.
        let mut cells = vec![0u16; bound << u8::BITS];
        for &pair in pairs {
            cells[usize::from(u16::from_le_bytes(pair))] += 1;
        }
        let mut counts = [vec![0u16; bound], Vec::with_capacity(bound)];
        for row in cells.chunks(1 << u8::BITS).map(|row| &row[..bound]) {
            counts[0].iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
            counts[1].push(row.iter().sum());
        }
        for (pair_index, counts) in counts.iter().enumerate() {
            let parity = (self.len as usize + pair_index) % 2;
            for (value, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
                let occurrences = &mut self.table[value];
                if occurrences.count == [0, 0] {
                    let before =
                        pairs.as_flattened().iter().take_while(|&&byte| byte != value as u8);
                    occurrences.first_heap = self.len + before.count() as u64;
                }
                occurrences.count[parity] += u64::from(count);
                occurrences.last_heap[parity] =
                    self.len + (2 * find_last_pair(pairs, pair_index, value) + pair_index) as u64;
            }
        }
        self.len += 2 * pairs.len() as u64;
    }

    /// Iterates over the values with a nonzero count, in ascending order.
    fn iter_occurrences(&self) -> impl DoubleEndedIterator<Item = (u32, &ValueOccurrences)> {
        let table =
            self.table.iter().enumerate().map(|(value, occurrences)| (value as u32, occurrences));
        let large_values =
            self.large_values.iter().map(|(&value, occurrences)| (value, occurrences));
        table.chain(large_values).filter(|(_, occurrences)| occurrences.count != [0, 0])
    }

    pub fn to_histogram(&self) -> Vec<ValueCount> {
        let count = |(value, occurrences): (u32, &ValueOccurrences)| ValueCount {
            value,
            count: occurrences.count[0] + occurrences.count[1],
            first_heap: occurrences.first_heap,
            last_heap: occurrences.last_heap[0].max(occurrences.last_heap[1]),
        };
        self.iter_occurrences().map(count).collect()
    }

    /// Finds the best mask, if `rule` has two-part splits and at most 10% of the heaps are rare.
    pub fn find_best_mask(&self, rule: &Rule) -> Option<RareHeapStats> {
        let (splits, max_value) =
            (rule.merge_digits().all_part_counts().contains(2), self.max_value());
        if !splits || !should_search_mask(max_value, self.len) {
            return None;
        }
        let mut counts = vec![[0; 2]; max_value as usize + 1];
        for (value, occurrences) in self.iter_occurrences() {
            counts[value as usize] = occurrences.count;
        }
        let (mask, count) = Mask::find_best(&counts, Mask::find_split_parity(rule));
        (count <= self.len / 10).then(|| self.count_rare_heaps(mask))
    }

    pub fn count_rare_heaps(&self, mask: Mask) -> RareHeapStats {
        let mut rare_stats = RareHeapStats { mask, count: 0, last_heap: 0 };
        for (value, occurrences) in self.iter_occurrences() {
            for parity in 0..2 {
                if occurrences.count[parity] > 0 && !mask.is_common(parity as u64, value) {
                    rare_stats.count += occurrences.count[parity];
                    rare_stats.last_heap = rare_stats.last_heap.max(occurrences.last_heap[parity]);
                }
            }
        }
        rare_stats
    }

    /// Returns the statistics of the sequence with `shift` more leading zeros (fewer if negative).
    pub fn with_shift(&self, shift: i64) -> Self {
        // Return empty statistics if the shift would remove every counted leading zero.
        if self.digest.leading_zeros <= shift.min(0).unsigned_abs() {
            return Self::default();
        }
        let mut shifted = self.clone();
        let shift_heap = |heap: u64| heap.saturating_add_signed(shift);
        shifted.len = shift_heap(self.len);
        shifted.digest.leading_zeros = shift_heap(self.digest.leading_zeros);
        for occurrences in shifted.table.iter_mut().chain(shifted.large_values.values_mut()) {
            if shift % 2 != 0 {
                occurrences.count.swap(0, 1);
                occurrences.last_heap.swap(0, 1);
            }
            occurrences.first_heap = shift_heap(occurrences.first_heap);
            occurrences.last_heap = [0, 1].map(|parity| {
                if occurrences.count[parity] > 0 {
                    shift_heap(occurrences.last_heap[parity])
                } else {
                    0
                }
            });
        }
        let zeros = shifted.get_occurrences_mut(0);
        zeros.first_heap = 0;
        for heap in shift.min(0)..shift.max(0) {
            let parity = heap.rem_euclid(2) as usize;
            zeros.count[parity] = zeros.count[parity].saturating_add_signed(shift.signum());
            zeros.last_heap[parity] = zeros.last_heap[parity].max(heap.max(0) as u64);
        }
        shifted
    }

    pub fn to_checkpoint(&self) -> schema::SavedStatistics {
        let values =
            self.iter_occurrences().map(|(value, &occurrences)| (value, occurrences)).collect();
        schema::SavedStatistics { len: self.len, values, digest: self.digest.clone() }
    }
}

/// Returns the index of the last of `pairs` with `value` at `pair_index`. Such a pair must exist.
fn find_last_pair(pairs: &[[u8; 2]], pair_index: usize, value: usize) -> usize {
    let (mask, target) = (0xff << (8 * pair_index), (value as u16) << (8 * pair_index));
    let has_value = |&pair: &[u8; 2]| u16::from_le_bytes(pair) & mask == target;
    let has_no_match =
        |chunk: &&[[u8; 2]]| !chunk.iter().fold(false, |any, pair| any | has_value(pair));
    let skipped_count = pairs.rchunks(PAIR_SEARCH_CHUNK_LEN).take_while(has_no_match).count()
        * PAIR_SEARCH_CHUNK_LEN;
    pairs[..pairs.len() - skipped_count].iter().rposition(has_value).unwrap_or(0)
}

impl From<schema::SavedStatistics> for ValueStatistics {
    fn from(schema::SavedStatistics { len, values, digest }: schema::SavedStatistics) -> Self {
        let bound = values.last().map_or(0, |&(value, _)| value as usize + 1);
        let mut statistics =
            Self { len, table: Vec::new(), large_values: values.into_iter().collect(), digest };
        statistics.grow_table(bound, len);
        statistics
    }
}
