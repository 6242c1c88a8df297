//! The digest and histogram of a value sequence, computed in one streaming pass.

use serde::{Deserialize, Serialize};

use nimsweep_core::game::SequenceDigest;

/// Statistics of the heaps that have one particular value.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ValueOccurrences {
    pub first_heap: u64,
    /// Number of heaps with the value, indexed by heap parity.
    pub count: [u64; 2],
    /// Last heap with the value, indexed by heap parity. It is 0 if the count is 0.
    pub last_heap: [u64; 2],
}

impl ValueOccurrences {
    /// Returns `[count, first_heap, last_heap]`, or `None` if no heap has the value.
    pub fn as_row(&self) -> Option<[u64; 3]> {
        let count = self.count[0] + self.count[1];
        (count > 0).then_some([count, self.first_heap, self.last_heap[0].max(self.last_heap[1])])
    }
}

/// The statistics of the heaps below `len`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SequenceStatistics {
    pub len: u64,
    pub digest: SequenceDigest,
    /// Indexed by value, up to the maximum value. It omits heaps added by [`Self::add_to_digest`].
    pub histogram: Vec<ValueOccurrences>,
}

impl SequenceStatistics {
    /// Appends `values` to the sequence without counting them in the histogram.
    pub fn add_to_digest(&mut self, values: &[u32]) {
        self.digest.add_values(values);
        self.len += values.len() as u64;
    }

    /// Appends `values` to the sequence.
    pub fn add_values(&mut self, values: &[u32]) {
        for (heap, &value) in (self.len..).zip(values) {
            if value as usize >= self.histogram.len() {
                self.histogram.resize(value as usize + 1, ValueOccurrences::default());
            }
            let (occurrences, parity) = (&mut self.histogram[value as usize], heap as usize % 2);
            if occurrences.count[parity] == 0 && occurrences.count[1 - parity] == 0 {
                occurrences.first_heap = heap;
            }
            occurrences.count[parity] += 1;
            occurrences.last_heap[parity] = heap;
        }
        self.add_to_digest(values);
    }

    /// Returns the statistics of this sequence with `shift` more leading zeros.
    pub fn with_leading_zeros(&self, shift: u64) -> Self {
        let mut zeros = Self::default();
        zeros.add_values(&vec![0; shift as usize]);
        let mut histogram = zeros.histogram;
        histogram.resize(histogram.len().max(self.histogram.len()), ValueOccurrences::default());
        for (shifted, occurrences) in histogram.iter_mut().zip(&self.histogram) {
            if shifted.as_row().is_none() {
                shifted.first_heap = occurrences.first_heap + shift;
            }
            for parity in (0..2).filter(|&parity| occurrences.count[parity] > 0) {
                let shifted_parity = (parity + shift as usize) % 2;
                shifted.count[shifted_parity] += occurrences.count[parity];
                shifted.last_heap[shifted_parity] = occurrences.last_heap[parity] + shift;
            }
        }
        let leading_zeros = self.digest.leading_zeros + shift;
        let digest = SequenceDigest { leading_zeros, ..self.digest.clone() };
        Self { len: self.len + shift, digest, histogram }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        size_of_val(&self.histogram[..]) + size_of_val(&self.digest.pending[..])
    }
}
