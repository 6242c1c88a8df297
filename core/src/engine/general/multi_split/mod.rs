//! Splits into three or more heaps, computed as unions of value sets without listing partitions.
//!
//! Levels with fewer parts are stored in full. The level with the highest part count is computed
//! lazily, one tile at a time and only for words up to the mex, with an early exit when the tile is
//! full. Only the one or two words around the mex therefore need to try every part.

mod distinct;
mod levels;
mod parallel;
mod table;
mod xor;

use super::count_vec_bytes;
use super::parts::AllowedParts;
use super::sets::ValueSet;
use super::split_digit::SplitDigit;
use super::tuning::{LIKELY_PARTS, LIKELY_WORDS, TILE};
use crate::engine::Isa;
use crate::rule::{Digit, PartCounts, Rule, SizeSet, SplitShape};
use distinct::DistinctSplitTable;
use levels::{LevelRecurrence, LevelTables, SplitLevel};
use parallel::for_each_in_parallel;
use table::WordTile;

/// Identifies the table that stores the values of a family of splits.
#[derive(Clone, Copy)]
enum SplitSource {
    Level(usize),
    Distinct(PartCounts),
}

pub struct MultiSplitOptions {
    isa: Isa,
    levels: LevelTables,
    distinct: Option<DistinctSplitTable>,
    /// This list and the next two pair a removal count with the splits of the remaining counters.
    prefix_sources: Vec<(usize, SplitSource)>,
    cycle_sources: Vec<(usize, SplitSource)>,
    unstored_levels: Vec<(usize, LevelRecurrence)>,
    /// Per word index, the lazily computed options of the heaps in the current tile.
    tiles: Vec<Option<WordTile>>,
    full_word_count: usize,
    /// Highest word index requested in the current tile and in the previous tile.
    max_requested_words: (usize, usize),
    /// Per word index, the first `LIKELY_PARTS` distant parts whose value lies in that word.
    likely_parts: Vec<Vec<u32>>,
}

/// Returns the part counts that `digit` allows only when all parts are distinct.
fn get_distinct_only_counts(digit: Digit) -> PartCounts {
    PartCounts(
        digit.get_part_counts(SplitShape::Distinct).0 & !digit.get_part_counts(SplitShape::Mixed).0,
    )
}

/// Iterates over the levels that make up the splits of `digit`, excluding part counts that are
/// allowed only with all parts equal or all parts distinct.
fn iter_digit_levels(digit: Digit) -> impl Iterator<Item = SplitLevel> {
    let (mixed, equal) = (
        digit.get_part_counts(SplitShape::Mixed).0 & !3,
        digit.get_part_counts(SplitShape::Equal).0,
    );
    [(mixed & equal, false), (mixed & !equal, true)].into_iter().flat_map(|(counts, unequal)| {
        let unbounded_from = 64 - counts.leading_ones() as usize;
        let listed = (2..=unbounded_from.min(63)).filter(move |count| counts >> count & 1 == 1);
        listed.map(move |count| SplitLevel {
            part_count: count,
            includes_larger_counts: count == unbounded_from,
            requires_unequal: unequal,
        })
    })
}

/// Returns an upper bound on the totals that `rule` splits into three or more distinct heaps, or
/// `None` if no digit requires distinct heaps.
pub fn compute_max_distinct_total(rule: &Rule) -> Option<u64> {
    let max_part = rule.clauses().every_part.as_ref().and_then(SizeSet::find_finite_max);
    let max_part_sum = max_part.map(|part| part * (part + 1) / 2);
    rule.iter_digits().any(|digit| get_distinct_only_counts(digit).0 != 0).then(|| {
        max_part_sum
            .into_iter()
            .chain(rule.find_max_splittable_heap())
            .min()
            .unwrap_or(u32::MAX.into())
    })
}

impl MultiSplitOptions {
    /// Returns `None` unless `rule` allows a split into three or more heaps that are not all equal.
    pub fn from_rule(
        rule: &Rule,
        isa: Isa,
        prefix_digits: &[SplitDigit],
        cycle_digits: &[SplitDigit],
    ) -> Option<Self> {
        (rule.merge_digits().get_part_counts(SplitShape::Distinct).0 > 7).then_some(())?;
        let mut levels = LevelTables::new(isa, rule.clauses().some_part.is_some());
        let families = |split_digits: &[SplitDigit]| -> Vec<_> {
            split_digits
                .iter()
                .flat_map(|p| iter_digit_levels(p.digit).map(|level| (p.removal_count, level)))
                .collect()
        };
        let knapsacks = |split_digits: &[SplitDigit]| -> Vec<_> {
            let counts = split_digits.iter().map(|split_digit| {
                (split_digit.removal_count, get_distinct_only_counts(split_digit.digit))
            });
            counts.filter(|(_, counts)| counts.0 != 0).collect()
        };
        let requested_counts = Vec::from_iter(
            knapsacks(prefix_digits).iter().chain(&knapsacks(cycle_digits)).map(|k| k.1),
        );
        let [mut prefix_sources, mut cycle_sources] =
            [prefix_digits, cycle_digits].map(|split_digits| {
                Vec::from_iter(
                    knapsacks(split_digits).into_iter().map(|k| (k.0, SplitSource::Distinct(k.1))),
                )
            });
        for (removed, level) in families(cycle_digits) {
            cycle_sources.push((removed, SplitSource::Level(levels.register_level(level))));
        }
        // Process the highest part counts first: their recurrences determine which levels are stored.
        let (mut families, mut unstored_levels) = (families(prefix_digits), Vec::new());
        families.sort_by_key(|(_, level)| std::cmp::Reverse(level.part_count));
        for (removed, level) in families {
            if level.part_count == 2 || levels.find_level(level).is_some() {
                prefix_sources.push((removed, SplitSource::Level(levels.register_level(level))));
            } else {
                unstored_levels.push((removed, levels.build_recurrence(level)));
            }
        }
        Some(Self {
            isa,
            levels,
            distinct: compute_max_distinct_total(rule).map(|max_total| {
                DistinctSplitTable::new(isa, &requested_counts, max_total as usize)
            }),
            prefix_sources,
            cycle_sources,
            unstored_levels,
            tiles: Vec::new(),
            full_word_count: 0,
            max_requested_words: (0, 0),
            likely_parts: Vec::new(),
        })
    }

    pub fn set_thread_count(&mut self, thread_count: usize) {
        self.levels.thread_count = thread_count.max(1);
    }

    /// Advances to heap `values.len()`, and adds the options of the repeating digits to
    /// `repeating_options`.
    pub fn begin_heap(
        &mut self,
        parts: &AllowedParts,
        values: &[u32],
        max_value: u32,
        repeating_options: &mut ValueSet,
    ) {
        let (heap, word_count) = (values.len(), (max_value as usize / 64 + 1).next_power_of_two());
        self.levels.begin_heap(parts, values, word_count);
        if let Some(distinct) = &mut self.distinct {
            distinct.begin_heap(parts, values, word_count);
        }
        if heap.is_multiple_of(TILE) {
            self.tiles.clear();
            (self.full_word_count, self.max_requested_words) = (0, (0, self.max_requested_words.0));
        }
        self.likely_parts.resize(word_count, Vec::new());
        if heap > TILE && parts.is_allowed(heap - 1) {
            let likely = &mut self.likely_parts[values[heap - 1] as usize / 64];
            likely.extend((likely.len() < LIKELY_PARTS).then_some(heap as u32 - 1));
        }
        if !self.cycle_sources.is_empty() {
            for word_index in repeating_options.find_non_full_word(0)..word_count {
                repeating_options.insert_word(
                    word_index,
                    self.get_stored_word(&self.cycle_sources, word_index, heap),
                );
            }
        }
    }

    fn get_stored_word(
        &self,
        sources: &[(usize, SplitSource)],
        word_index: usize,
        heap: usize,
    ) -> u64 {
        let word = |&(removed, source): &(usize, SplitSource)| {
            let total = heap.checked_sub(removed)?;
            Some(match source {
                SplitSource::Level(index) => {
                    self.levels.get_table(index).get_word(word_index, total)
                }
                SplitSource::Distinct(counts) => {
                    self.distinct.as_ref()?.get_word(counts, word_index, total)
                }
            })
        };
        sources.iter().filter_map(word).fold(0, |all, word| all | word)
    }

    /// Returns the number of leading words known to be full for every heap of the current tile.
    pub fn full_word_count(&self) -> usize {
        self.full_word_count
    }

    /// Returns `word` plus the options that the prefix digits contribute to word `word_index`.
    ///
    /// `known_options(word_index, offset)` returns a subset of that word for the heap `offset` after
    /// the current heap, which lets a tile fill up sooner.
    pub fn fill_word(
        &mut self,
        mut word: u64,
        word_index: usize,
        values: &[u32],
        known_options: impl Fn(usize, usize) -> u64 + Sync,
    ) -> u64 {
        let heap = values.len();
        if !self.unstored_levels.is_empty() {
            self.max_requested_words.0 = self.max_requested_words.0.max(word_index);
            if self.tiles.is_empty() && self.levels.choose_thread_count(heap) > 1 {
                self.precompute_tiles(word_index, values, &known_options);
            }
            if self.tiles.len() <= word_index {
                self.tiles.resize(word_index + 1, None);
            }
            if self.tiles[word_index].is_none() {
                self.tiles[word_index] =
                    Some(self.compute_tile(word_index, values, &known_options));
            }
            while self.tiles.get(self.full_word_count) == Some(&Some([u64::MAX; TILE])) {
                self.full_word_count += 1;
            }
            word |= self.tiles[word_index].as_ref().map_or(0, |tile| tile[heap % TILE]);
        }
        if word == u64::MAX {
            return word;
        }
        word |= self.get_stored_word(&self.prefix_sources, word_index, heap);
        for &(removed, recurrence) in self.unstored_levels.iter().filter(|split| split.0 < heap) {
            let (total, remainder_table) =
                (heap - removed, self.levels.get_table(recurrence.remainder_level));
            for part in self.levels.iter_near_parts(recurrence, total) {
                if word == u64::MAX {
                    return word;
                }
                word |= remainder_table.get_word_with_part(part, word_index, total, values);
            }
        }
        word
    }

    /// Computes in parallel the tiles from `first_word` to the highest word the previous tile needed.
    fn precompute_tiles(
        &mut self,
        first_word: usize,
        values: &[u32],
        known_options: &(impl Fn(usize, usize) -> u64 + Sync),
    ) {
        let mut tiles = std::mem::take(&mut self.tiles);
        tiles.resize(first_word.max(self.max_requested_words.1) + 1, None);
        for_each_in_parallel(
            self.levels.choose_thread_count(values.len()),
            &mut tiles[first_word..],
            |index, tile| {
                *tile = Some(self.compute_tile(first_word + index, values, known_options));
            },
        );
        self.tiles = tiles;
    }

    /// Computes word `word_index` of the options that distant parts give the tile's remaining heaps.
    fn compute_tile(
        &self,
        word_index: usize,
        values: &[u32],
        known_options: impl Fn(usize, usize) -> u64,
    ) -> WordTile {
        let ahead = |index: usize| index.checked_sub(values.len() % TILE);
        let mut tile = std::array::from_fn(|index| {
            ahead(index).map_or(u64::MAX, |ahead| known_options(word_index, ahead))
        });
        self.add_distant_parts(&mut tile, word_index, values);
        tile
    }

    /// Applies distant parts until `tile` is full. The digits are interleaved over part ranges of
    /// doubling length, because a single digit may reach only half of the values.
    fn add_distant_parts(&self, tile: &mut WordTile, word_index: usize, values: &[u32]) {
        let end = values.len() / TILE * TILE + TILE;
        let playable_levels = || self.unstored_levels.iter().filter(|split| split.0 < end);
        let mut apply_parts = |removed: usize, recurrence: LevelRecurrence, parts: &[u32]| {
            self.levels.get_table(recurrence.remainder_level).add_parts(
                self.isa,
                tile,
                (word_index, end - removed),
                parts,
                values,
            )
        };
        // Heaps of similar size have a small XOR, so the remainder's value is usually in a low word.
        for likely in (0..LIKELY_WORDS)
            .filter_map(|remainder_word| self.likely_parts.get(word_index ^ remainder_word))
        {
            if playable_levels()
                .any(|&(removed, recurrence)| apply_parts(removed, recurrence, likely))
            {
                return;
            }
        }
        let (mut range, mut has_more_parts) = (0..TILE, true);
        while std::mem::take(&mut has_more_parts) {
            for &(removed, recurrence) in playable_levels() {
                let parts = self.levels.get_distant_parts(recurrence, end - removed);
                let remaining_parts = parts.get(range.start..).unwrap_or_default();
                if apply_parts(
                    removed,
                    recurrence,
                    &remaining_parts[..remaining_parts.len().min(range.len())],
                ) {
                    return;
                }
                has_more_parts |= range.end < parts.len();
            }
            range = range.end..2 * range.end;
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let likely = count_vec_bytes(&self.likely_parts)
            + self.likely_parts.iter().map(count_vec_bytes).sum::<usize>();
        let distinct = self.distinct.as_ref().map_or(0, DistinctSplitTable::count_allocated_bytes);
        self.levels.count_allocated_bytes() + distinct + count_vec_bytes(&self.tiles) + likely
    }
}
