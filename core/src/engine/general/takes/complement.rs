//! Options for take sets that contain nearly every amount, such as `not(primes)`.
//!
//! Every earlier value is an option unless all heaps with that value are an excluded amount away.
//! The cost per heap is therefore proportional to the number of excluded amounts, not of takes.

use super::super::count_vec_bytes;
use super::super::sets::ValueSet;

#[derive(Default)]
pub struct ComplementTakes {
    /// Per amount up to the current heap, whether it is excluded from the take set.
    is_excluded: Vec<bool>,
    excluded_amounts: Vec<usize>,
    /// Per heap, whether it is the first nonzero heap with its value.
    is_first_occurrence: Vec<bool>,
    /// Per heap, the next heap with the same value, or 0 if there is none.
    next_occurrence: Vec<usize>,
    /// Per value, the last heap with that value, or 0 if there is none.
    last_occurrence: Vec<usize>,
    options: ValueSet,
    /// Earlier values that are currently absent from `options`.
    missing_values: Vec<u32>,
}

impl ComplementTakes {
    /// Advances to heap `values.len()`. `is_take` is whether that amount may be taken from a larger
    /// heap.
    pub fn begin_heap(&mut self, values: &[u32], is_take: bool) {
        let heap = values.len();
        self.is_excluded.push(!is_take);
        self.excluded_amounts.extend((heap > 0 && !is_take).then_some(heap));
        self.is_first_occurrence.push(false);
        self.next_occurrence.push(0);
        if heap > 1 {
            self.add_heap(heap - 1, values[heap - 1]);
        }
    }

    fn add_heap(&mut self, heap: usize, value: u32) {
        self.last_occurrence.resize(self.last_occurrence.len().max(value as usize + 1), 0);
        match std::mem::replace(&mut self.last_occurrence[value as usize], heap) {
            0 => self.is_first_occurrence[heap] = true,
            previous => self.next_occurrence[previous] = heap,
        }
        self.options.insert(value);
    }

    /// Updates [`Self::options`] for heap `values.len()`.
    pub fn update_options(&mut self, values: &[u32]) {
        let heap = values.len();
        self.missing_values.drain(..).for_each(|value| self.options.insert(value));
        for first in self.excluded_amounts.iter().map(|amount| heap - amount) {
            if !self.is_first_occurrence[first] {
                continue;
            }
            let mut other = self.next_occurrence[first];
            while other != 0 && self.is_excluded[heap - other] {
                other = self.next_occurrence[other];
            }
            if other == 0 {
                self.options.remove(values[first]);
                self.missing_values.push(values[first]);
            }
        }
    }

    #[inline]
    pub fn options(&self) -> &ValueSet {
        &self.options
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let amounts = count_vec_bytes(&self.is_excluded) + count_vec_bytes(&self.excluded_amounts);
        let heaps =
            count_vec_bytes(&self.is_first_occurrence) + count_vec_bytes(&self.next_occurrence);
        amounts
            + heaps
            + count_vec_bytes(&self.last_occurrence)
            + self.options.count_allocated_bytes()
            + count_vec_bytes(&self.missing_values)
    }
}
