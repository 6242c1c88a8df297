//! Options that leave at most one heap.
//!
//! Repeating digits use an insert-only set, and long runs of consecutive takes use a sliding
//! window; both cost O(1) per heap. Other takes are listed. If there are many, as with squares or
//! primes, the distant ones are applied to a block of heaps at once. If nearly every amount is a
//! take, the excluded amounts are listed instead.

mod complement;
mod gather;
mod residues;
mod windows;

use std::ops::Range;

use super::count_vec_bytes;
use super::sets::{MarkSet, RepeatingOptions};
use super::tuning::{
    COMPLEMENT_SAMPLE_RANGE, GATHER_VALUE_LIMIT, MIN_BLOCK_TAKES, RESIDUE_TAKES_PER_ROOT,
    TAKE_BLOCK_LEN,
};
use crate::engine::Isa;
use crate::rule::Rule;
use complement::ComplementTakes;
use gather::GatheredTakes;
use residues::ResidueTakes;
use windows::SlidingWindows;

pub struct TakeOptions {
    rule: Rule,
    isa: Isa,
    heap: usize,
    /// Whether one move may remove the entire current heap.
    can_remove_heap: bool,
    /// Removal counts up to the current heap that no other strategy covers, in ascending order.
    listed_takes: Vec<usize>,
    /// Index of the last started block, and the range of `listed_takes` that `distant` covers in it.
    block: (usize, Range<usize>),
    distant: DistantTakeStrategy,
    windows: SlidingWindows,
    complement: Option<Box<ComplementTakes>>,
    /// Removal counts in the first cycle of the repeating digits.
    cycle_takes: Vec<usize>,
    repeating_options: RepeatingOptions,
}

/// Algorithm that applies the distant takes to a block of heaps.
enum DistantTakeStrategy {
    Marked,
    Gathered(GatheredTakes),
    ByResidue(Box<ResidueTakes>),
}

impl TakeOptions {
    pub fn new(rule: &Rule, isa: Isa) -> Self {
        let cycle_takes = (rule.prefix_len() as usize..).zip(rule.repeating_digits());
        let irregular =
            COMPLEMENT_SAMPLE_RANGE.filter(|&amount| rule.irregular_takes().contains(amount));
        let is_nearly_all = !rule.irregular_takes().is_empty()
            && 4 * irregular.count() >= 3 * COMPLEMENT_SAMPLE_RANGE.count();
        Self {
            rule: rule.clone(),
            isa,
            heap: 0,
            can_remove_heap: false,
            listed_takes: Vec::new(),
            block: (0, 0..0),
            distant: DistantTakeStrategy::Marked,
            windows: SlidingWindows::from_rule(rule),
            complement: is_nearly_all.then(Box::default),
            cycle_takes: cycle_takes
                .filter(|(_, digit)| digit.can_leave_one_heap())
                .map(|(removal_count, _)| removal_count)
                .collect(),
            repeating_options: RepeatingOptions::new(rule.repeating_digits().len()),
        }
    }

    /// Advances to heap `values.len()`.
    #[inline]
    pub fn begin_heap(&mut self, values: &[u32]) {
        let heap = values.len();
        let digit = self.rule.get_digit(heap as u64);
        (self.heap, self.can_remove_heap) = (heap, digit.can_leave_no_heap());
        if let Some(complement) = &mut self.complement {
            complement.begin_heap(values, digit.can_leave_one_heap());
        } else if digit.can_leave_one_heap() && !self.is_covered(heap) {
            self.listed_takes.push(heap);
        }
        let repeating_options = self.repeating_options.advance_residue();
        // Inserting 0 lets repeating splits skip every value below the set's true mex.
        let is_in_cycle = heap as u64 >= self.rule.prefix_len();
        if self.can_remove_heap && is_in_cycle && self.rule.irregular_takes().is_empty() {
            repeating_options.insert(0);
        }
        for removal_count in
            self.cycle_takes.iter().take_while(|&&removal_count| removal_count < heap)
        {
            repeating_options.insert(values[heap - removal_count]);
        }
        self.windows.begin_heap(values);
    }

    /// Returns whether a sliding window or a repeating digit already covers `removal_count`.
    fn is_covered(&self, removal_count: usize) -> bool {
        let Some(cycle_offset) = removal_count.checked_sub(self.rule.prefix_len() as usize) else {
            return self.windows.contains_take(removal_count);
        };
        let repeat = self.rule.repeating_digits();
        self.rule.irregular_takes().is_empty()
            || !repeat.is_empty() && repeat[cycle_offset % repeat.len()].can_leave_one_heap()
    }

    /// Marks the options that [`Self::get_word`] does not return.
    #[inline]
    pub fn mark_options(&mut self, values: &[u32], max_value: u32, marks: &mut MarkSet) {
        let heap = values.len();
        if let Some(complement) = &mut self.complement {
            complement.update_options(values);
        }
        if self.listed_takes.len() >= MIN_BLOCK_TAKES && self.block.0 != heap / TAKE_BLOCK_LEN {
            self.start_block(&values[..heap / TAKE_BLOCK_LEN * TAKE_BLOCK_LEN], max_value);
        }
        let mut mark = marks.create_marker();
        if self.can_remove_heap {
            mark(0);
        }
        let playable_count =
            self.listed_takes.len() - usize::from(self.listed_takes.last() == Some(&heap));
        let distant = &self.block.1;
        for removal_counts in
            [&self.listed_takes[..distant.start], &self.listed_takes[distant.end..playable_count]]
        {
            removal_counts.iter().for_each(|removal_count| mark(values[heap - removal_count]));
        }
    }

    /// Applies the takes that map every heap of the block at `values.len()` into `values`.
    fn start_block(&mut self, values: &[u32], max_value: u32) {
        let first_heap = values.len();
        let count_below = |bound: usize| {
            self.listed_takes.partition_point(|&removal_count| removal_count < bound)
        };
        let distant = count_below(TAKE_BLOCK_LEN)..count_below(first_heap.max(TAKE_BLOCK_LEN));
        let removal_counts = &self.listed_takes[distant.clone()];
        let is_by_residue = matches!(self.distant, DistantTakeStrategy::ByResidue(_));
        if max_value >= GATHER_VALUE_LIMIT {
            self.distant = DistantTakeStrategy::Marked;
        } else if max_value < 64
            && (is_by_residue || removal_counts.len() > RESIDUE_TAKES_PER_ROOT * first_heap.isqrt())
        {
            if !is_by_residue {
                self.distant = DistantTakeStrategy::ByResidue(Box::new(ResidueTakes::new()));
            }
        } else if !matches!(self.distant, DistantTakeStrategy::Gathered(_)) {
            self.distant = DistantTakeStrategy::Gathered(GatheredTakes::default());
        }
        self.block = (first_heap / TAKE_BLOCK_LEN, distant);
        match &mut self.distant {
            DistantTakeStrategy::Marked => self.block.1 = 0..0,
            DistantTakeStrategy::Gathered(gathered) => {
                gathered.gather_options(self.isa, values, max_value, removal_counts)
            }
            DistantTakeStrategy::ByResidue(residues) => {
                residues.gather_options(values, max_value, removal_counts)
            }
        }
    }

    /// Returns word `word_index` of the options that `mark_options` did not mark.
    #[inline]
    pub fn get_word(&self, word_index: usize) -> u64 {
        let distant = match &self.distant {
            DistantTakeStrategy::Marked => 0,
            DistantTakeStrategy::Gathered(gathered) => {
                gathered.get_word(word_index, self.heap % TAKE_BLOCK_LEN)
            }
            DistantTakeStrategy::ByResidue(residues) => {
                residues.get_word(word_index, self.heap % TAKE_BLOCK_LEN)
            }
        };
        let complement = self
            .complement
            .as_ref()
            .map_or(0, |complement| complement.options().get_word(word_index));
        self.repeating_options.current_set().get_word(word_index)
            | self.windows.options().get_word(word_index)
            | distant
            | complement
    }

    /// Returns a word index at or after `word_index` such that every skipped word is full.
    #[inline]
    pub fn skip_full_words(&self, word_index: usize) -> usize {
        let word_index = self.windows.options().find_non_full_word(
            self.repeating_options.current_set().find_non_full_word(word_index),
        );
        self.complement
            .as_ref()
            .map_or(word_index, |complement| complement.options().find_non_full_word(word_index))
    }

    pub fn repeating_options(&self) -> &RepeatingOptions {
        &self.repeating_options
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let distant = match &self.distant {
            DistantTakeStrategy::Marked => 0,
            DistantTakeStrategy::Gathered(gathered) => gathered.count_allocated_bytes(),
            DistantTakeStrategy::ByResidue(residues) => residues.count_allocated_bytes(),
        };
        let complement =
            self.complement.as_ref().map_or(0, |complement| complement.count_allocated_bytes());
        let lists = self.rule.count_allocated_bytes()
            + count_vec_bytes(&self.listed_takes)
            + count_vec_bytes(&self.cycle_takes);
        lists
            + distant
            + complement
            + self.windows.count_allocated_bytes()
            + self.repeating_options.count_allocated_bytes()
    }
}
