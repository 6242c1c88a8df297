//! Element sets: bitsets for comparisons, and lists for multiplication.

/// Returns the number of 64-bit words in a bitset of the elements below `order`.
pub fn count_words(order: usize) -> usize {
    order.div_ceil(64)
}

pub fn contains(bits: &[u64], element: usize) -> bool {
    bits[element / 64] >> (element % 64) & 1 == 1
}

pub fn is_empty(bits: &[u64]) -> bool {
    bits.iter().all(|&word| word == 0)
}

pub fn is_subset(subset: &[u64], superset: &[u64]) -> bool {
    subset.iter().zip(superset).all(|(subset, superset)| subset & !superset == 0)
}

pub fn find_first_common(left: &[u64], right: &[u64]) -> Option<usize> {
    let (word_index, word) =
        left.iter().zip(right).map(|(a, b)| a & b).enumerate().find(|w| w.1 != 0)?;
    Some(64 * word_index + word.trailing_zeros() as usize)
}

/// Clears the bits at indices `order` and above, which must lie in the last word.
pub fn truncate_bitset(bits: &mut [u64], order: usize) {
    if !order.is_multiple_of(64) {
        bits[order / 64] &= (1 << (order % 64)) - 1;
    }
}

/// Collects elements into a duplicate-free list, at a cost independent of the monoid's order.
pub struct UniqueCollector {
    is_listed: Vec<bool>,
    list: Vec<u32>,
}

impl UniqueCollector {
    pub fn new(order: usize) -> Self {
        Self { is_listed: vec![false; order], list: Vec::new() }
    }

    #[inline]
    pub fn extend(&mut self, elements: impl IntoIterator<Item = u32>) {
        let (is_listed, list) = (&mut self.is_listed[..], &mut self.list);
        elements.into_iter().for_each(|element| {
            if !is_listed[element as usize] {
                is_listed[element as usize] = true;
                list.push(element);
            }
        });
    }

    /// Returns the collected elements and resets the collector.
    pub fn take_elements(&mut self) -> Box<[u32]> {
        self.list.iter().for_each(|&element| self.is_listed[element as usize] = false);
        let list = self.list.as_slice().into();
        self.list.clear();
        list
    }
}
