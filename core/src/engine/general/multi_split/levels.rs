//! Value sets of the splits of each total into j heaps, by a recurrence on the splits into j - 1.
//!
//! The recurrence removes the smallest part whose removal leaves a valid split, so it only tries
//! parts up to about total / j. Parts of size `TILE` or more are applied to a whole tile at once.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::super::count_vec_bytes;
use super::super::parts::{AllowedParts, TwoHeapSplits};
use super::super::tuning::{HEAPS_PER_THREAD, TILE};
use super::parallel::for_each_in_parallel;
use super::table::ValueSetTable;
use crate::engine::Isa;
use crate::engine::simd::simd_kernel;

/// A family of splits, identified by its part count and its constraint on equal parts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SplitLevel {
    pub part_count: usize,
    pub includes_larger_counts: bool,
    /// Whether splits whose parts are all equal are excluded.
    pub requires_unequal: bool,
}

/// Recurrence that computes a level by adding one part to the splits of another level.
#[derive(Clone, Copy)]
pub struct LevelRecurrence {
    /// Index of the level that holds the splits of the remaining parts.
    pub remainder_level: usize,
    /// The added part is at most `total / divisor`.
    divisor: usize,
}

struct StoredLevel {
    level: SplitLevel,
    recurrence: Option<LevelRecurrence>,
    table: ValueSetTable,
}

pub struct LevelTables {
    isa: Isa,
    pub thread_count: usize,
    needs_anchor: bool,
    stored_levels: Vec<StoredLevel>,
    /// Computed heaps that are allowed as parts, in ascending order.
    allowed_parts: Vec<u32>,
    /// Range of `allowed_parts` applied to a whole tile: parts from `TILE` up to the tile's start.
    distant_range: Range<usize>,
    scratch_set: Vec<u64>,
    scratch_flags: Vec<u8>,
}

impl LevelTables {
    pub fn new(isa: Isa, needs_anchor: bool) -> Self {
        let (stored_levels, allowed_parts, scratch_set, scratch_flags) = Default::default();
        Self {
            isa,
            thread_count: 1,
            needs_anchor,
            stored_levels,
            allowed_parts,
            distant_range: 0..0,
            scratch_set,
            scratch_flags,
        }
    }

    /// Returns the number of threads to use for the tile that contains `heap`.
    pub fn choose_thread_count(&self, heap: usize) -> usize {
        self.thread_count.min(heap / HEAPS_PER_THREAD).max(1)
    }

    pub fn find_level(&self, level: SplitLevel) -> Option<usize> {
        self.stored_levels.iter().position(|stored| stored.level == level)
    }

    /// Registers `level` to be stored for every total, and returns its index.
    pub fn register_level(&mut self, level: SplitLevel) -> usize {
        if let Some(index) = self.find_level(level) {
            return index;
        }
        let index = self.stored_levels.len();
        self.stored_levels.push(StoredLevel {
            level,
            recurrence: None,
            table: ValueSetTable::default(),
        });
        if level.part_count > 2 || level.includes_larger_counts {
            self.stored_levels[index].recurrence = Some(
                self.build_recurrence(SplitLevel { part_count: level.part_count.max(3), ..level }),
            );
        }
        index
    }

    /// Returns the recurrence for `level`, and registers the level with one part fewer. The remainder
    /// must keep an anchor and two unequal parts where required; each lowers `divisor` by one.
    pub fn build_recurrence(&mut self, level: SplitLevel) -> LevelRecurrence {
        LevelRecurrence {
            remainder_level: self
                .register_level(SplitLevel { part_count: level.part_count - 1, ..level }),
            divisor: level.part_count
                - usize::from(self.needs_anchor)
                - usize::from(level.requires_unequal),
        }
    }

    pub fn get_table(&self, index: usize) -> &ValueSetTable {
        &self.stored_levels[index].table
    }

    /// Returns the parts to apply to a whole tile whose totals end at `end` (exclusive).
    pub fn get_distant_parts(&self, recurrence: LevelRecurrence, end: usize) -> &[u32] {
        let parts = &self.allowed_parts[self.distant_range.clone()];
        &parts[..parts.partition_point(|&part| part as usize * recurrence.divisor < end)]
    }

    /// Iterates over the parts outside `distant_range`, which are applied to each `total` separately.
    #[inline]
    pub fn iter_near_parts(
        &self,
        recurrence: LevelRecurrence,
        total: usize,
    ) -> impl Iterator<Item = u32> {
        let parts = self.allowed_parts[..self.distant_range.start]
            .iter()
            .chain(&self.allowed_parts[self.distant_range.end..]);
        parts.copied().take_while(move |&part| part as usize * recurrence.divisor <= total)
    }

    /// Stores each level's value set for the total `values.len()`, using `word_count` words.
    pub fn begin_heap(&mut self, parts: &AllowedParts, values: &[u32], word_count: usize) {
        let total = values.len();
        if total > 1 && parts.is_allowed(total - 1) {
            self.allowed_parts.push(total as u32 - 1);
        }
        if total.is_multiple_of(TILE) {
            self.distant_range = self.allowed_parts.partition_point(|&p| (p as usize) < TILE)
                ..self.allowed_parts.len();
            (0..self.stored_levels.len())
                .for_each(|index| self.start_tile(index, parts, values, word_count));
        }
        (0..self.stored_levels.len())
            .for_each(|index| self.add_near_parts(index, parts, values, word_count));
    }

    /// Stores the contribution of the distant parts to the tile that starts at total `values.len()`.
    fn start_tile(
        &mut self,
        index: usize,
        parts: &AllowedParts,
        values: &[u32],
        word_count: usize,
    ) {
        let (StoredLevel { level, recurrence, .. }, first_total) =
            (&self.stored_levels[index], values.len());
        let thread_count = self.choose_thread_count(first_total);
        // `sets` (two-heap splits) is indexed by total, and `tiles` (the recurrence) by word.
        let (mut sets, mut tiles) = (Vec::new(), Vec::new());
        if level.part_count == 2 && parts.is_unrestricted() {
            sets.resize(TILE, Vec::new());
            for_each_in_parallel(thread_count, &mut sets, |index, set| {
                let pair = TwoHeapSplits {
                    total: first_total + index,
                    allows_equal: !level.requires_unequal,
                };
                *set = compute_distant_pair_values(self.isa, values, pair, word_count);
            });
        }
        if let &Some(recurrence) = recurrence {
            let (remainder_table, parts) = (
                self.get_table(recurrence.remainder_level),
                self.get_distant_parts(recurrence, first_total + TILE),
            );
            tiles.resize(word_count, [0; TILE]);
            for_each_in_parallel(thread_count, &mut tiles, |word_index, tile| {
                remainder_table.add_parts(
                    self.isa,
                    tile,
                    (word_index, first_total + TILE),
                    parts,
                    values,
                );
            });
        }
        self.stored_levels[index].table.push_tile(
            thread_count,
            first_total,
            word_count,
            |word_index| {
                let mut tile = tiles.get(word_index).copied().unwrap_or([0; TILE]);
                tile.iter_mut().zip(&sets).for_each(|(word, set)| *word |= set[word_index]);
                tile
            },
        );
    }

    /// Adds the near parts to level `index`, completing its value set for the total `values.len()`.
    fn add_near_parts(
        &mut self,
        index: usize,
        parts: &AllowedParts,
        values: &[u32],
        word_count: usize,
    ) {
        let (StoredLevel { level, recurrence, table }, total) =
            (&mut self.stored_levels[index], values.len());
        let (pair, recurrence) =
            (TwoHeapSplits { total, allows_equal: !level.requires_unequal }, *recurrence);
        let lists_pairs = level.part_count == 2 && !parts.is_unrestricted();
        if level.part_count == 2 && parts.is_unrestricted() {
            parts.for_each_pair_value(values, pair, TILE - 1, |value| {
                table.insert_word(value as usize / 64, total, 1 << (value % 64))
            });
        }
        if !lists_pairs && recurrence.is_none() {
            return;
        }
        let mut set = std::mem::take(&mut self.scratch_set);
        set.clear();
        set.extend((0..word_count).map(|word_index| table.get_word(word_index, total)));
        if lists_pairs {
            self.scratch_flags.resize(64 * word_count, 0);
            let flags = &mut self.scratch_flags[..];
            parts.for_each_pair_value(values, pair, usize::MAX, |value| flags[value as usize] = 1);
            drain_flags(self.isa, flags, &mut set);
        }
        if let Some(recurrence) = recurrence {
            let remainder_table = self.get_table(recurrence.remainder_level);
            for part in self.iter_near_parts(recurrence, total) {
                for (word_index, word) in
                    set.iter_mut().enumerate().filter(|(_, w)| **w != u64::MAX)
                {
                    *word |= remainder_table.get_word_with_part(part, word_index, total, values);
                }
            }
        }
        let table = &mut self.stored_levels[index].table;
        set.iter()
            .enumerate()
            .for_each(|(word_index, &word)| table.insert_word(word_index, total, word));
        self.scratch_set = set;
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let tables = self.stored_levels.iter().map(|stored| stored.table.count_allocated_bytes());
        tables.sum::<usize>()
            + count_vec_bytes(&self.allowed_parts)
            + count_vec_bytes(&self.scratch_set)
            + count_vec_bytes(&self.scratch_flags)
    }
}

/// Returns a bitset of the values of the two-heap splits of `total` whose smaller part is at least
/// `TILE`.
fn compute_distant_pair_values(
    isa: Isa,
    values: &[u32],
    TwoHeapSplits { total, allows_equal: equal }: TwoHeapSplits,
    word_count: usize,
) -> Vec<u64> {
    let (mut set, end) = (vec![0; word_count], (total + usize::from(equal)).div_ceil(2));
    if end > TILE {
        let (small, large) = (&values[TILE..end], &values[total + 1 - end..=total - TILE]);
        let mut flags = vec![0; 64 * word_count];
        small.iter().zip(large.iter().rev()).for_each(|(a, b)| flags[(a ^ b) as usize] = 1);
        drain_flags(isa, &mut flags, &mut set);
    }
    set
}

simd_kernel! {
    /// Packs `flags` (one byte per value) into the bitset `set`, and clears `flags`.
    fn drain_flags(simd, flags: &mut [u8], set: &mut [u64]) {
        for (flags, word) in flags.as_chunks_mut::<64>().0.iter_mut().zip(set) {
            *word |= u8x64::from_slice(simd, flags).simd_eq(1).to_bitmask();
            flags.fill(0);
        }
    }
}
