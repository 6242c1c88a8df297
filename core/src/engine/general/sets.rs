//! Value sets: one that is cleared for every heap, and two that persist between heaps.

use super::count_vec_bytes;

/// The options marked for one heap. Generation stamps make clearing O(1) for any value range.
#[derive(Default)]
pub struct MarkSet {
    stamps: Vec<u32>,
    generation: u32,
}

impl MarkSet {
    /// Clears the set, and ensures capacity for the XOR of any values up to `max_value`.
    #[inline]
    pub fn reset(&mut self, max_value: u32) {
        if self.stamps.len() <= max_value as usize || self.generation == u32::MAX {
            *self = Self {
                stamps: vec![0; (max_value as usize + 1).next_power_of_two()],
                generation: 0,
            };
        }
        self.generation += 1;
    }

    /// Returns a closure that marks a value. It keeps the set's fields in registers during a loop.
    #[inline]
    pub fn create_marker(&mut self) -> impl FnMut(u32) {
        let (stamps, generation) = (&mut self.stamps[..], self.generation);
        move |value| stamps[value as usize] = generation
    }

    #[inline]
    pub fn contains(&self, value: u32) -> bool {
        self.stamps.get(value as usize) == Some(&self.generation)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.stamps)
    }
}

/// A bitset of values with an index of its non-full words.
#[derive(Clone, Default)]
pub struct ValueSet {
    words: Vec<u64>,
    /// Indices of the `words` that are not full, in ascending order.
    non_full_words: Vec<usize>,
}

impl ValueSet {
    /// Returns the bits for values `64 * word_index` to `64 * word_index + 63`.
    #[inline]
    pub fn get_word(&self, word_index: usize) -> u64 {
        self.words.get(word_index).copied().unwrap_or(0)
    }

    /// Returns the index of the first non-full word at or after `word_index`.
    #[inline]
    pub fn find_non_full_word(&self, word_index: usize) -> usize {
        if self.get_word(word_index) != u64::MAX {
            return word_index;
        }
        self.non_full_words
            .get(self.count_non_full_before(word_index))
            .copied()
            .unwrap_or(self.words.len())
    }

    #[inline]
    fn count_non_full_before(&self, word_index: usize) -> usize {
        self.non_full_words.partition_point(|&index| index < word_index)
    }

    #[inline]
    pub fn insert(&mut self, value: u32) {
        self.insert_word(value as usize / 64, 1 << (value % 64));
    }

    #[inline]
    pub fn insert_word(&mut self, word_index: usize, word: u64) {
        if word & !self.get_word(word_index) == 0 {
            return;
        }
        if self.words.len() <= word_index {
            self.non_full_words.extend(self.words.len()..=word_index);
            self.words.resize(word_index + 1, 0);
        }
        self.words[word_index] |= word;
        if self.words[word_index] == u64::MAX {
            self.non_full_words.remove(self.count_non_full_before(word_index));
        }
    }

    /// Removes `value`, which must be in the set.
    #[inline]
    pub fn remove(&mut self, value: u32) {
        let word_index = value as usize / 64;
        if self.words[word_index] == u64::MAX {
            self.non_full_words.insert(self.count_non_full_before(word_index), word_index);
        }
        self.words[word_index] &= !(1 << (value % 64));
    }

    /// Merges words of `other` up to the smallest value in neither set, and returns that value.
    pub fn merge_until_mex(&mut self, other: &Self) -> u32 {
        loop {
            let word_index = self.find_non_full_word(0);
            self.insert_word(word_index, other.get_word(word_index));
            if self.get_word(word_index) != u64::MAX {
                return 64 * word_index as u32 + self.get_word(word_index).trailing_ones();
            }
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.words) + count_vec_bytes(&self.non_full_words)
    }
}

/// Options from the repeating digits. A heap has every such option of the heap one cycle earlier,
/// so there is one insert-only set per residue modulo the cycle length.
pub struct RepeatingOptions {
    sets: Vec<ValueSet>,
    residue: usize,
}

impl RepeatingOptions {
    /// Creates empty sets, positioned just before heap 0.
    pub fn new(cycle_len: usize) -> Self {
        Self { sets: vec![ValueSet::default(); cycle_len.max(1)], residue: 0 }
    }

    /// Advances to the next heap, and returns the set for its residue.
    #[inline]
    pub fn advance_residue(&mut self) -> &mut ValueSet {
        self.residue = if self.residue + 1 == self.sets.len() { 0 } else { self.residue + 1 };
        &mut self.sets[self.residue]
    }

    #[inline]
    pub fn current_set(&self) -> &ValueSet {
        &self.sets[self.residue]
    }

    /// Returns the options already known for the heap `offset` after the current heap.
    pub fn get_set_ahead(&self, offset: usize) -> &ValueSet {
        &self.sets[(self.residue + offset) % self.sets.len()]
    }

    pub fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.sets)
            + self.sets.iter().map(ValueSet::count_allocated_bytes).sum::<usize>()
    }
}
