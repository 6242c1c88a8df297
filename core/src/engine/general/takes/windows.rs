//! Sliding windows over the heaps that long runs of consecutive takes reach, at O(1) per heap.

use std::ops::Range;

use super::super::count_vec_bytes;
use super::super::sets::ValueSet;
use super::super::tuning::MIN_WINDOW_LEN;
use crate::rule::Rule;

#[derive(Default)]
pub struct SlidingWindows {
    /// Ranges of consecutive removal counts, in ascending order.
    runs: Vec<Range<usize>>,
    /// Per value, the number of heaps inside the windows that have the value.
    value_counts: Vec<u32>,
    options: ValueSet,
}

impl SlidingWindows {
    /// Creates a window for each run of at least `MIN_WINDOW_LEN` takes in the prefix of `rule`.
    pub fn from_rule(rule: &Rule) -> Self {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for run in rule.iter_runs().filter(|run| run.digit.can_leave_one_heap()) {
            let removal_counts = run.indices.start as usize..run.indices.end as usize;
            match runs.last_mut() {
                Some(last) if last.end == removal_counts.start => last.end = removal_counts.end,
                Some(last) if last.len() < MIN_WINDOW_LEN => *last = removal_counts,
                _ => runs.push(removal_counts),
            }
        }
        runs.pop_if(|last| last.len() < MIN_WINDOW_LEN);
        Self { runs, ..Self::default() }
    }

    pub fn contains_take(&self, removal_count: usize) -> bool {
        let next = self.runs.partition_point(|run| run.end <= removal_count);
        self.runs.get(next).is_some_and(|run| run.contains(&removal_count))
    }

    /// Slides every window to heap `values.len()`.
    #[inline]
    pub fn begin_heap(&mut self, values: &[u32]) {
        let heap = values.len();
        for run in self.runs.iter().take_while(|run| run.start < heap) {
            let value = values[heap - run.start];
            if self.value_counts.len() <= value as usize {
                self.value_counts.resize(value as usize + 1, 0);
            }
            self.value_counts[value as usize] += 1;
            if run.end < heap {
                let evicted_value = values[heap - run.end];
                self.value_counts[evicted_value as usize] -= 1;
                if self.value_counts[evicted_value as usize] == 0 {
                    self.options.remove(evicted_value);
                }
            }
            self.options.insert(value);
        }
    }

    #[inline]
    pub fn options(&self) -> &ValueSet {
        &self.options
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.runs)
            + count_vec_bytes(&self.value_counts)
            + self.options.count_allocated_bytes()
    }
}
