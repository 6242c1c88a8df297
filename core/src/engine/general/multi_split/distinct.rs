//! Splits into three or more distinct heaps, computed as a 0/1 knapsack over value sets.
//!
//! Each new heap extends every split of smaller heaps once, so no part is used twice. This fills
//! totals ahead of the sequence up to `horizon`; the table is rebuilt on reaching `horizon`.

use std::ops::Range;

use super::super::count_vec_bytes;
use super::super::parts::AllowedParts;
use super::super::tuning::DISTINCT_GROWTH_DIVISOR;
use super::xor::{VECTOR_WORDS, XorPermutation, load_words, store_words};
use crate::engine::Isa;
use crate::engine::simd::simd_kernel;
use crate::rule::PartCounts;

/// One 64-bit word of the value set of each total.
#[derive(Clone, Default)]
struct WordColumn {
    words: Vec<u64>,
    /// Range of totals outside which `words` is zero.
    span: Range<usize>,
}

/// Columns of the splits with one part count: index 0 without an anchor, index 1 with an anchor.
type SplitColumns = [Vec<WordColumn>; 2];

pub struct DistinctSplitTable {
    isa: Isa,
    by_count: Vec<SplitColumns>,
    /// Whether the last row of `by_count` also represents all larger part counts.
    includes_larger_counts: bool,
    horizon: usize,
    /// Upper bound on the total of any split.
    max_total: usize,
}

impl DistinctSplitTable {
    /// Creates a table that supports [`Self::get_word`] for each entry of `requested_counts`.
    pub fn new(isa: Isa, requested_counts: &[PartCounts], max_total: usize) -> Self {
        // Smallest part count from which `counts` contains either every larger count or none.
        let uniform_from =
            |counts: &PartCounts| 64 - counts.0.leading_zeros().max(counts.0.leading_ones());
        let includes_larger_counts =
            requested_counts.iter().any(|counts| counts.contains(u64::MAX));
        let row_count = requested_counts.iter().map(uniform_from).max().unwrap_or(0) as usize
            + usize::from(includes_larger_counts);
        Self {
            isa,
            by_count: vec![SplitColumns::default(); row_count],
            includes_larger_counts,
            horizon: 0,
            max_total,
        }
    }

    /// Completes the value sets of all totals up to `values.len()`.
    pub fn begin_heap(&mut self, parts: &AllowedParts, values: &[u32], word_count: usize) {
        let total = values.len();
        if total > self.max_total {
            return;
        }
        let mut new_parts = total.saturating_sub(1).max(1)..total;
        if total == self.horizon {
            self.horizon = (total + total / DISTINCT_GROWTH_DIVISOR + 64).min(self.max_total + 1);
            self.by_count.fill(SplitColumns::default());
            let mut empty_split =
                WordColumn { words: vec![0; self.horizon + VECTOR_WORDS], span: 0..1 };
            empty_split.words[0] = 1;
            self.by_count[0][0].push(empty_split);
            new_parts.start = 1;
        }
        for part in new_parts.filter(|&part| parts.is_allowed(part)) {
            let heap = NewPart { part, value: values[part], is_anchor: parts.is_anchor(part) };
            let last = self.by_count.len() - 1;
            if self.includes_larger_counts {
                let previous = self.by_count[last].clone();
                heap.extend_splits(
                    self.isa,
                    &previous,
                    &mut self.by_count[last],
                    self.horizon,
                    word_count,
                );
            }
            for count in (1..=last).rev() {
                let (lower_rows, upper_rows) = self.by_count.split_at_mut(count);
                heap.extend_splits(
                    self.isa,
                    &lower_rows[count - 1],
                    &mut upper_rows[0],
                    self.horizon,
                    word_count,
                );
            }
        }
    }

    /// Returns word `word_index` of the value set of the splits of `total` whose part count is in
    /// `counts`.
    pub fn get_word(&self, counts: PartCounts, word_index: usize, total: usize) -> u64 {
        let selected = (0..).zip(&self.by_count).filter(|&(count, _)| counts.contains(count));
        let words =
            selected.filter_map(|(_, [_, anchored])| anchored.get(word_index)?.words.get(total));
        words.fold(0, |all, word| all | word)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let columns = self.by_count.iter().flatten().flatten();
        columns.map(|column| size_of::<WordColumn>() + count_vec_bytes(&column.words)).sum()
    }
}

struct NewPart {
    part: usize,
    value: u32,
    is_anchor: bool,
}

impl NewPart {
    /// Appends this part to every split in `source_splits` and adds the results to `target_splits`.
    fn extend_splits(
        &self,
        isa: Isa,
        source_splits: &SplitColumns,
        target_splits: &mut SplitColumns,
        horizon: usize,
        word_count: usize,
    ) {
        for (anchored, columns) in source_splits.iter().enumerate() {
            let targets = &mut target_splits[anchored | usize::from(self.is_anchor)];
            targets.resize(word_count, WordColumn::default());
            for (word_index, column) in columns.iter().enumerate() {
                let span =
                    column.span.start + self.part..(column.span.end + self.part).min(horizon);
                if span.is_empty() {
                    continue;
                }
                let target = &mut targets[word_index ^ (self.value as usize / 64)];
                if target.words.is_empty() {
                    *target =
                        WordColumn { words: vec![0; horizon + VECTOR_WORDS], span: span.clone() };
                }
                target.span = target.span.start.min(span.start)..target.span.end.max(span.end);
                let len = span.len().next_multiple_of(VECTOR_WORDS);
                let source = &column.words[column.span.start..][..len];
                let target = &mut target.words[span.start..][..len];
                add_xored_words(isa, source, target, self.value);
            }
        }
    }
}

simd_kernel! {
    fn add_xored_words(simd, source: &[u64], target: &mut [u64], value: u32) {
        let xor = XorPermutation::new(simd, value);
        let source = source.as_chunks::<VECTOR_WORDS>().0;
        for (source, target) in source.iter().zip(target.as_chunks_mut::<VECTOR_WORDS>().0) {
            store_words(load_words(simd, target) | xor.permute_words(load_words(simd, source)), target);
        }
    }
}
