//! Options that leave two or more heaps. Dispatches each kind of split to its algorithm.

use std::collections::HashMap;

use super::count_vec_bytes;
use super::multi_split::MultiSplitOptions;
use super::parts::AllowedParts;
use super::sets::{MarkSet, RepeatingOptions};
use super::split_digit::SplitDigit;
use super::witness::WitnessSearch;
use crate::engine::Isa;
use crate::rule::{Rule, SizeSet};

pub struct SplitOptions {
    isa: Isa,
    split_heap: Option<SizeSet>,
    last_heap: u64,
    parts: AllowedParts,
    /// Split digits in the non-repeating prefix.
    prefix_digits: Vec<SplitDigit>,
    /// Split digits in the first cycle of the repeating digits.
    cycle_digits: Vec<SplitDigit>,
    repeating_options: RepeatingOptions,
    /// Present if a split may leave three or more unequal heaps. It then covers two-heap splits too.
    multi_split: Option<MultiSplitOptions>,
    /// Parts for the two-heap splits of repeating digits, if any exist and `multi_split` is `None`.
    minimal_parts: Option<MinimalParts>,
    witnesses: WitnessSearch,
}

/// The parts that can produce a new option value for a repeating digit.
///
/// Replacing a part by a smaller one of the same value and residue gives a split that was legal
/// some cycles earlier. Two parts of each class are kept, in case the parts must differ. A game
/// with few distinct values therefore needs few parts.
struct MinimalParts {
    parts: AllowedParts,
    cycle_len: usize,
    /// Number of parts kept for each `(value, residue, is_anchor)` class.
    kept_counts: HashMap<(u32, usize, bool), u8>,
}

impl MinimalParts {
    /// Adds the last heap of `values`, which must already be in `all_parts`.
    fn push_heap(&mut self, all_parts: &AllowedParts, values: &[u32]) {
        let heap = values.len() - 1;
        let kept_count = self
            .kept_counts
            .entry((values[heap], heap % self.cycle_len, all_parts.is_anchor(heap)))
            .or_default();
        let is_selected = *kept_count < 2 && all_parts.is_allowed(heap);
        *kept_count += u8::from(is_selected);
        self.parts.push_heap(is_selected);
    }

    fn count_allocated_bytes(&self) -> usize {
        self.parts.count_allocated_bytes()
            + self.kept_counts.capacity() * size_of::<((u32, usize, bool), u8)>()
    }
}

impl SplitOptions {
    /// Returns `None` if `rule` has no split digits.
    pub fn from_rule(rule: &Rule, isa: Isa) -> Option<Self> {
        let (prefix_digits, cycle_digits) =
            (SplitDigit::collect_prefix(rule), SplitDigit::collect_cycle(rule));
        if prefix_digits.is_empty() && cycle_digits.is_empty() {
            return None;
        }
        let multi_split = MultiSplitOptions::from_rule(rule, isa, &prefix_digits, &cycle_digits);
        Some(Self {
            minimal_parts: (multi_split.is_none() && !cycle_digits.is_empty()).then(|| {
                MinimalParts {
                    parts: AllowedParts::with_selection(rule.clauses()),
                    cycle_len: rule.repeating_digits().len(),
                    kept_counts: HashMap::new(),
                }
            }),
            split_heap: rule.clauses().split_heap.clone(),
            last_heap: rule.find_max_splittable_heap().unwrap_or(u64::MAX),
            parts: AllowedParts::new(rule.clauses()),
            multi_split,
            repeating_options: RepeatingOptions::new(if cycle_digits.is_empty() {
                1
            } else {
                rule.repeating_digits().len()
            }),
            witnesses: WitnessSearch::new(isa),
            isa,
            prefix_digits,
            cycle_digits,
        })
    }

    pub fn set_thread_count(&mut self, thread_count: usize) {
        if let Some(multi_split) = &mut self.multi_split {
            multi_split.set_thread_count(thread_count);
        }
    }

    pub fn is_past_last_split(&self, heap: usize) -> bool {
        heap as u64 > self.last_heap
    }

    pub fn can_split(&self, heap: usize) -> bool {
        self.split_heap.as_ref().is_none_or(|set| set.contains(heap as u64))
    }

    /// Advances to heap `values.len()`. `max_value` is the maximum of `values`.
    #[inline]
    pub fn begin_heap(&mut self, values: &[u32], max_value: u32, take_options: &RepeatingOptions) {
        let heap = values.len();
        if heap > 1 {
            self.parts.push_heap(true);
            if let Some(minimal_parts) = &mut self.minimal_parts {
                minimal_parts.push_heap(&self.parts, values);
            }
        }
        let repeating_options = self.repeating_options.advance_residue();
        if let Some(multi_split) = &mut self.multi_split {
            multi_split.begin_heap(&self.parts, values, max_value, repeating_options);
        }
        for split_digit in SplitDigit::iter_playable(&self.cycle_digits, heap) {
            let total = heap - split_digit.removal_count;
            self.parts.for_each_equal_split(
                values,
                total,
                split_digit.get_equal_only_counts(),
                |value| repeating_options.insert(value),
            );
            if let (Some(MinimalParts { parts, .. }), Some(pair)) =
                (&self.minimal_parts, split_digit.get_two_heap_splits(heap))
            {
                let min_value = repeating_options.merge_until_mex(take_options.current_set());
                parts.for_each_pair_value_from(self.isa, values, pair, min_value, |value| {
                    repeating_options.insert(value)
                });
            }
        }
    }

    /// Marks the options that neither [`Self::fill_word`] nor [`Self::has_witness`] finds.
    #[inline]
    pub fn mark_options(&mut self, values: &[u32], marks: &mut MarkSet) {
        let heap = values.len();
        for split_digit in SplitDigit::iter_playable(&self.prefix_digits, heap) {
            self.parts.for_each_equal_split(
                values,
                heap - split_digit.removal_count,
                split_digit.get_equal_only_counts(),
                marks.create_marker(),
            );
        }
        if self.multi_split.is_none() {
            let pairs = SplitDigit::iter_playable(&self.prefix_digits, heap)
                .filter_map(|split_digit| split_digit.get_two_heap_splits(heap));
            self.witnesses.mark_initial_splits(pairs, &self.parts, values, marks);
        }
    }

    /// Returns a word index at or after `word_index` such that every skipped word is full.
    #[inline]
    pub fn skip_full_words(&self, word_index: usize) -> usize {
        self.repeating_options.current_set().find_non_full_word(
            word_index.max(self.multi_split.as_ref().map_or(0, MultiSplitOptions::full_word_count)),
        )
    }

    /// Returns `word` plus the options in word `word_index` that are stored as value sets.
    #[inline]
    pub fn fill_word(
        &mut self,
        word: u64,
        word_index: usize,
        values: &[u32],
        take_options: &RepeatingOptions,
    ) -> u64 {
        let word = word | self.repeating_options.current_set().get_word(word_index);
        let Some(multi_split) = self.multi_split.as_mut().filter(|_| word != u64::MAX) else {
            return word;
        };
        let known_options = |word_index, offset| {
            take_options.get_set_ahead(offset).get_word(word_index)
                | self.repeating_options.get_set_ahead(offset).get_word(word_index)
        };
        multi_split.fill_word(word, word_index, values, known_options)
    }

    /// Returns whether a split not covered by `mark_options` or `fill_word` has `value`.
    #[inline]
    pub fn has_witness(&mut self, value: u32, values: &[u32], max_value: u32) -> bool {
        self.witnesses.has_witness(value, &self.parts, values, max_value)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let lists = count_vec_bytes(&self.prefix_digits)
            + count_vec_bytes(&self.cycle_digits)
            + self.parts.count_allocated_bytes();
        let multi_split =
            self.multi_split.as_ref().map_or(0, MultiSplitOptions::count_allocated_bytes);
        let minimal_parts =
            self.minimal_parts.as_ref().map_or(0, MinimalParts::count_allocated_bytes);
        lists
            + multi_split
            + minimal_parts
            + self.repeating_options.count_allocated_bytes()
            + self.witnesses.count_allocated_bytes()
    }
}
