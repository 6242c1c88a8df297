//! Engines for rules that the two-heap block engines do not support. They keep all values in memory.
//!
//! A heap's options come from several sources, each in its cheapest representation. Short option
//! lists are marked individually. Sets that change little between heaps are updated incrementally
//! and read 64 values at a time. Two-heap splits are searched only for the values still missing.

mod multi_split;
mod parts;
mod sets;
mod split_digit;
mod splits;
mod subtraction;
mod takes;
#[cfg(test)]
mod tests;
mod tuning;
mod witness;

use super::{Engine, Isa};
use crate::rule::Rule;
pub(super) use sets::MarkSet;
use splits::SplitOptions;
use subtraction::{IrregularSubtraction, SubtractionEngine};
use takes::TakeOptions;

/// Creates the fastest general engine for `rule`.
pub fn create_engine(rule: &Rule, isa: Isa) -> Box<dyn Engine> {
    match SubtractionEngine::from_rule(rule) {
        Some(subtraction) if rule.irregular_takes().is_empty() => Box::new(subtraction),
        subtraction => Box::new(GeneralEngine {
            irregular_subtraction: subtraction
                .map(|subtraction| IrregularSubtraction::new(subtraction, rule)),
            takes: TakeOptions::new(rule, isa),
            splits: SplitOptions::from_rule(rule, isa),
            marks: MarkSet::default(),
            visited_heap_count: 0,
            max_value: 0,
            overflowed: false,
        }),
    }
}

/// Returns the largest heap that may be requested for `rule`, or `None` if there is no limit.
///
/// Splits into three or more distinct heaps have a limit: their table is rebuilt in one step of cubic
/// cost, which a time limit cannot interrupt. So does a `seq(…)` whose later members are unknown.
pub fn get_heap_limit(rule: &Rule) -> Option<u64> {
    let limit = tuning::DISTINCT_HEAP_LIMIT;
    let is_limited =
        multi_split::compute_max_distinct_total(rule).is_some_and(|total| total > limit);
    is_limited.then_some(limit).into_iter().chain(rule.find_max_known_size()).min()
}

struct GeneralEngine {
    /// Fast path, used while the rule has only takes and few of them are playable.
    irregular_subtraction: Option<IrregularSubtraction>,
    takes: TakeOptions,
    /// `None` once no later heap can be split.
    splits: Option<SplitOptions>,
    marks: MarkSet,
    /// Number of heaps for which `begin_heap` has been called.
    visited_heap_count: usize,
    max_value: u32,
    overflowed: bool,
}

impl GeneralEngine {
    /// Advances every option source to heap `values.len()`.
    fn begin_heap(&mut self, values: &[u32]) {
        self.max_value = self.max_value.max(values.last().copied().unwrap_or(0));
        self.takes.begin_heap(values);
        if let Some(splits) = &mut self.splits {
            if splits.is_past_last_split(values.len()) {
                self.splits = None;
            } else {
                splits.begin_heap(values, self.max_value, self.takes.repeating_options());
            }
        }
        self.visited_heap_count += 1;
    }

    /// Returns the mex of heap `values.len()`, or `None` if every 32-bit value is an option.
    fn compute_mex(&mut self, values: &[u32]) -> Option<u32> {
        let Self { takes, marks, .. } = self;
        marks.reset(self.max_value);
        takes.mark_options(values, self.max_value, marks);
        let mut splits = self.splits.as_mut().filter(|splits| splits.can_split(values.len()));
        if let Some(splits) = &mut splits {
            splits.mark_options(values, marks);
        }
        let mut word_index = 0;
        loop {
            word_index = takes.skip_full_words(
                splits.as_ref().map_or(word_index, |splits| splits.skip_full_words(word_index)),
            );
            let mut word = takes.get_word(word_index);
            if let Some(splits) = &mut splits {
                word = splits.fill_word(word, word_index, values, takes.repeating_options());
            }
            let first_value = u32::try_from(64 * word_index).ok()?;
            while word != u64::MAX {
                let value = first_value + word.trailing_ones();
                if !marks.contains(value)
                    && !splits
                        .as_mut()
                        .is_some_and(|splits| splits.has_witness(value, values, self.max_value))
                {
                    return Some(value);
                }
                word |= word + 1;
            }
            word_index += 1;
        }
    }
}

impl Engine for GeneralEngine {
    fn extend(&mut self, values: &mut Vec<u32>, len: usize) {
        self.irregular_subtraction.take_if(|subtraction| !subtraction.try_extend(values, len));
        while values.len() < len && !self.overflowed {
            while self.visited_heap_count <= values.len() {
                self.begin_heap(&values[..self.visited_heap_count]);
            }
            match self.compute_mex(values) {
                Some(value) => values.push(value),
                None => self.overflowed = true,
            }
        }
    }

    fn set_thread_count(&mut self, threads: usize) {
        if let Some(splits) = &mut self.splits {
            splits.set_thread_count(threads);
        }
    }

    fn has_overflowed(&self) -> bool {
        self.overflowed
    }

    fn count_allocated_bytes(&self) -> usize {
        self.takes.count_allocated_bytes()
            + self.splits.as_ref().map_or(0, SplitOptions::count_allocated_bytes)
            + self.marks.count_allocated_bytes()
    }
}

/// Returns the bytes allocated by `items`, excluding allocations owned by its elements.
fn count_vec_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}
