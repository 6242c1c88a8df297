//! Tap selection: which split of an unwitnessed heap becomes a tap, and when to stop adding taps.
//!
//! Of all the witnesses of a heap, the one whose complement has the most frequent code is selected.
//! Such a tap covers the most heaps. It also concentrates all taps on a few planes, which then stay
//! in cache even if there are hundreds of codes.

use std::cmp::Reverse;

use super::encoding::CommonValueEncoding;
use super::taps::PlaneView;
use crate::engine::two_heap::tuning::{
    MAX_TAP_PART, MIN_NEW_TAP_GAIN, MIN_TAP_GAIN, TAP_BREAK_EVEN_HEAPS,
};

#[derive(Default)]
pub struct TapSelection {
    /// Number of heaps per vector below which scanning is faster than applying another tap.
    pub scan_threshold: f64,
    /// Multiple of `scan_threshold` above which selecting a new tap is worth its cost.
    pub cost_factor: f64,
    /// Exponential moving sum of each code's count in the samples.
    code_counts: Vec<usize>,
    /// The codes in descending order of `code_counts`.
    frequent_codes: Vec<usize>,
    /// The common parts below `indexed_end`, by code. Each list is shuffled, because witnesses are
    /// clustered.
    parts_by_code: Vec<Vec<u16>>,
    indexed_end: usize,
}

impl TapSelection {
    /// Adds `value_counts`, a recent sample of `heap_count` heaps, and recomputes the parameters.
    pub fn add_sample(
        &mut self,
        encoding: CommonValueEncoding,
        value_counts: &[usize],
        split_move_count: usize,
        heap_count: usize,
    ) {
        self.code_counts.iter_mut().for_each(|count| *count -= *count / 8);
        for (value, &count) in value_counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            let code = encoding.encode_value(value as u32);
            self.code_counts.resize(self.code_counts.len().max(code + 1), 0);
            self.code_counts[code] += count;
        }
        self.frequent_codes.extend(self.frequent_codes.len()..self.code_counts.len());
        self.frequent_codes.sort_by_key(|&code| Reverse(self.code_counts[code]));
        let max_frequency = self.code_counts[self.frequent_codes[0]] as f64
            / self.code_counts.iter().sum::<usize>() as f64;
        self.scan_threshold = MIN_TAP_GAIN / (max_frequency * split_move_count as f64);
        self.cost_factor = 1.0 + TAP_BREAK_EVEN_HEAPS / heap_count as f64;
    }

    /// Indexes the parts from `min_part` to `max_legal_part`, which must be the smaller part at all
    /// later heaps.
    pub fn add_parts(
        &mut self,
        encoding: CommonValueEncoding,
        values: &[u32],
        (min_part, max_legal_part): (usize, usize),
    ) {
        let part_values = &values[..=max_legal_part.min(MAX_TAP_PART)];
        for (part, &value) in part_values.iter().enumerate().skip(self.indexed_end.max(min_part)) {
            if encoding.is_common(part, value) {
                let code = encoding.encode_value(value);
                self.parts_by_code.resize(self.parts_by_code.len().max(code + 1), Vec::new());
                let parts = &mut self.parts_by_code[code];
                parts.push(part as u16);
                let index = parts.len() - 1;
                parts.swap(index, fastrand::Rng::with_seed(part as u64).usize(..=index));
            }
            self.indexed_end = part + 1;
        }
    }

    /// Returns the plane and the part of the best tap that gives the heap at `heap_offset` in the
    /// chunk a witness for `target_code`, if it is worth applying to `heaps_per_vector` heaps.
    #[inline(never)]
    pub fn find_tap(
        &self,
        planes: PlaneView,
        heap_offset: usize,
        target_code: usize,
        heaps_per_vector: f64,
    ) -> Option<(usize, usize)> {
        let max_count = self.code_counts[self.frequent_codes[0]] as f64;
        let min_count =
            (MIN_NEW_TAP_GAIN * max_count * self.scan_threshold / heaps_per_vector) as usize;
        let codes = self.frequent_codes.iter().copied();
        codes.take_while(|&code| self.code_counts[code] >= min_count).find_map(|code| {
            let parts = self.parts_by_code.get(code ^ target_code)?;
            Some((code, planes.find_covering_part(heap_offset, code, parts)?))
        })
    }

    pub fn count_allocated_bytes(&self) -> usize {
        2 * size_of::<u16>() * self.indexed_end
            + size_of_val(&self.parts_by_code[..])
            + 2 * size_of_val(&self.code_counts[..])
    }
}
