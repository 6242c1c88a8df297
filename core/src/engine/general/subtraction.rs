//! Subtraction games with fewer than 63 moves, where all options of a heap fit in one word.
//!
//! Sweeps contain millions of these games and prove most within 100 heaps, so the engine builds no
//! tables. A sparse take set such as the factorials never exceeds the limit, and costs one read
//! per member.

use super::count_vec_bytes;
use crate::engine::Engine;
use crate::rule::{Digit, Rule, SizeSet};

/// With one more move that removes the whole heap, this limit keeps every value at most 63.
const MAX_REMOVAL_COUNTS: usize = 62;

pub struct SubtractionEngine {
    /// Removal counts of the moves that leave one heap, in ascending order.
    removal_counts: Vec<usize>,
    /// Heap sizes that one move may remove entirely, in ascending order.
    removable_heaps: Vec<usize>,
}

impl SubtractionEngine {
    /// Returns an engine for the digits of `rule`, or `None` if they repeat, split or are too many.
    /// Irregular takes must be added with `add_take`.
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        if !rule.repeating_digits().is_empty() || rule.iter_digits().any(Digit::can_split) {
            return None;
        }
        let collect_counts = |predicate: fn(Digit) -> bool| {
            let removal_counts = rule.filter_prefix_digits(predicate).take(MAX_REMOVAL_COUNTS + 1);
            let removal_counts =
                Vec::from_iter(removal_counts.map(|(removal_count, _)| removal_count as usize));
            (removal_counts.len() <= MAX_REMOVAL_COUNTS).then_some(removal_counts)
        };
        Some(Self {
            removal_counts: collect_counts(Digit::can_leave_one_heap)?,
            removable_heaps: collect_counts(Digit::can_leave_no_heap)?,
        })
    }

    /// Adds a take of `amount`. Returns `false` if the move count now exceeds `MAX_REMOVAL_COUNTS`.
    fn add_take(&mut self, amount: usize) -> bool {
        for list in [&mut self.removal_counts, &mut self.removable_heaps] {
            if let Err(index) = list.binary_search(&amount) {
                list.insert(index, amount);
            }
        }
        self.removal_counts.len() <= MAX_REMOVAL_COUNTS
    }
}

impl Engine for SubtractionEngine {
    fn extend(&mut self, values: &mut Vec<u32>, len: usize) {
        let start = values.len();
        values.resize(len.max(start), 0);
        let mut removable_heaps =
            &self.removable_heaps[self.removable_heaps.partition_point(|&heap| heap < start)..];
        let mut playable_count =
            self.removal_counts.partition_point(|&removal_count| removal_count < start);
        for heap in start..len {
            let mut options = u64::from(removable_heaps.first() == Some(&heap));
            removable_heaps = &removable_heaps[options as usize..];
            // Read the nearest heap last, to shorten the dependency chain on the newest value.
            for removal_count in self.removal_counts[..playable_count].iter().rev() {
                options |= 1 << values[heap - removal_count];
            }
            values[heap] = options.trailing_ones();
            playable_count += usize::from(self.removal_counts.get(playable_count) == Some(&heap));
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.removal_counts) + count_vec_bytes(&self.removable_heaps)
    }
}

/// A subtraction game with irregular takes, which are added lazily as the heap size reaches them.
pub struct IrregularSubtraction {
    engine: SubtractionEngine,
    takes: SizeSet,
    /// Exclusive upper bound of the takes added to `engine`.
    added_end: u64,
}

impl IrregularSubtraction {
    pub fn new(engine: SubtractionEngine, rule: &Rule) -> Self {
        Self { engine, takes: rule.irregular_takes().clone(), added_end: 0 }
    }

    /// Extends `values` to `len` entries. If that needs too many moves, appends nothing and returns
    /// `false`, after which `self` must be discarded.
    pub fn try_extend(&mut self, values: &mut Vec<u32>, len: usize) -> bool {
        let end = self.added_end.max(len as u64);
        if !self
            .takes
            .iter_members(self.added_end..end)
            .all(|take| self.engine.add_take(take as usize))
        {
            return false;
        }
        self.added_end = end;
        self.engine.extend(values, len);
        true
    }
}
