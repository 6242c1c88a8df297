//! Witness search using an index of the heaps by value and parity.
//!
//! The target value and the total pair up these classes, and a witness has one part in each class
//! of a pair, so it suffices to scan the smaller class of each pair. In a game with a sparse space
//! the smaller classes are the rare heaps, and no mask is required.

use super::super::count_vec_bytes;
use super::super::parts::AllowedParts;

/// Entry `2 * value + parity` lists the heaps with that value and parity, in ascending order.
type HeapClasses = Vec<Vec<usize>>;

#[derive(Default)]
pub struct ValueIndex {
    parts: HeapClasses,
    /// Anchors by class. Empty if every part is an anchor.
    anchors: HeapClasses,
    heap_count: usize,
}

impl ValueIndex {
    pub fn add_new_heaps(&mut self, parts: &AllowedParts, values: &[u32]) {
        for (heap, &value) in values.iter().enumerate().skip(self.heap_count.max(1)) {
            let class = 2 * value as usize + heap % 2;
            if self.parts.len() <= class {
                self.parts.resize((class + 1).next_power_of_two().max(2), Vec::new());
                self.anchors
                    .resize(self.parts.len() * usize::from(parts.needs_anchor()), Vec::new());
            }
            if parts.is_allowed(heap) {
                self.parts[class].push(heap);
            }
            if parts.needs_anchor() && parts.is_anchor(heap) {
                self.anchors[class].push(heap);
            }
        }
        self.heap_count = values.len();
    }

    /// Iterates over the `(anchors, complements)` class pairs that can split `total` with `value`.
    fn iter_class_pairs(
        &self,
        total: usize,
        value: u32,
    ) -> impl Iterator<Item = (&[usize], &[usize])> {
        let (difference, symmetric) = (2 * value as usize + total % 2, self.anchors.is_empty());
        let anchors = if symmetric { &self.parts } else { &self.anchors };
        anchors.iter().enumerate().filter_map(move |(class, anchors)| {
            let complements = self.parts.get(class ^ difference)?;
            (!symmetric || class <= class ^ difference).then_some((&anchors[..], &complements[..]))
        })
    }

    /// Returns the maximum number of splits that [`Self::has_witness`] tests.
    pub fn estimate_cost(&self, total: usize, value: u32) -> usize {
        self.iter_class_pairs(total, value)
            .map(|(anchors, complements)| anchors.len().min(complements.len()))
            .sum()
    }

    /// Returns whether `is_witness` accepts a candidate anchor. If a split of `total` has `value`, the
    /// candidates include the anchor of such a split.
    pub fn has_witness(
        &self,
        total: usize,
        value: u32,
        is_witness: impl Fn(usize) -> bool,
    ) -> bool {
        self.iter_class_pairs(total, value).any(|(anchors, complements)| {
            let by_anchor = anchors.len() <= complements.len();
            let heaps = if by_anchor { anchors } else { complements }.iter().copied();
            let mut parts = heaps.take_while(|&heap| heap < total);
            parts.any(|part| is_witness(if by_anchor { part } else { total - part }))
        })
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let count_bytes = |classes: &HeapClasses| {
            count_vec_bytes(classes) + classes.iter().map(count_vec_bytes).sum::<usize>()
        };
        count_bytes(&self.parts) + count_bytes(&self.anchors)
    }
}
