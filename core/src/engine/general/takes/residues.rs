//! Options that a dense take set gives a block of heaps, in a game with few distinct values.
//!
//! Each value has a bitset of its heaps, and the takes form another bitset. Shifting the first by
//! a take, or the second by a heap of that value, yields heaps that have the value as an option.
//! If both sets are dense, a few shifts cover the block. The cost comes from heaps that are never
//! covered, such as odd heaps when all heaps of the value are odd and the takes are primes. Both
//! sets are therefore partitioned by residue, and for each pair of residues the shorter list
//! supplies the shifts. Heaps that miss an option have residues that involve only short lists.

use super::super::count_vec_bytes;
use super::super::tuning::{MAX_MODULUS, MAX_RESIDUE_LIST_LEN, TAKE_BLOCK_LEN};

const BLOCK_WORDS: usize = TAKE_BLOCK_LEN / 64;

/// One bit per heap of the block.
type BlockBitset = [u64; BLOCK_WORDS];

/// A multiple of every candidate modulus.
const COMMON_MULTIPLE: usize = 5040;

/// A set of heaps or takes, stored both as a bitset and as one list per residue.
#[derive(Clone)]
struct ResidueSet {
    bits: Vec<u64>,
    /// Members by residue, in ascending order.
    lists: Vec<Vec<usize>>,
}

impl ResidueSet {
    fn new(modulus: usize) -> Self {
        Self { bits: Vec::new(), lists: vec![Vec::new(); modulus] }
    }

    /// Resizes `bits` to hold members below `end`, plus padding to read a block from any of them.
    fn reserve(&mut self, end: usize) {
        self.bits.resize(end / 64 + BLOCK_WORDS + 1, 0);
    }

    /// Inserts `member`. Its residue list is truncated at `max_list_len` entries.
    #[inline]
    fn insert(&mut self, member: usize, max_list_len: usize) {
        self.bits[member / 64] |= 1 << (member % 64);
        let residue = member % self.lists.len();
        if self.lists[residue].len() < max_list_len {
            self.lists[residue].push(member);
        }
    }

    /// Sets `member + shift` in `reached`, the block starting at `first_heap`, for each of `shifts`.
    /// Stops early once `reached` contains `target`.
    fn add_shifted_bits(
        &self,
        shifts: &[usize],
        first_heap: usize,
        target: &BlockBitset,
        reached: &mut BlockBitset,
    ) {
        for shifts in shifts.chunks(4) {
            if is_superset(reached, target) {
                return;
            }
            for start in shifts.iter().map(|shift| first_heap - shift) {
                let words = &self.bits[start / 64..][..BLOCK_WORDS + 1];
                for (word_index, reached) in reached.iter_mut().enumerate() {
                    let two_words =
                        u128::from(words[word_index + 1]) << 64 | u128::from(words[word_index]);
                    *reached |= (two_words >> (start % 64)) as u64;
                }
            }
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        count_vec_bytes(&self.bits)
            + count_vec_bytes(&self.lists)
            + self.lists.iter().map(count_vec_bytes).sum::<usize>()
    }
}

#[inline]
fn is_superset(reached: &BlockBitset, target: &BlockBitset) -> bool {
    reached.iter().zip(target).fold(0, |missing, (reached, target)| missing | target & !reached)
        == 0
}

pub struct ResidueTakes {
    /// Per value, the nonzero heaps that have the value.
    by_value: Vec<ResidueSet>,
    takes: ResidueSet,
    /// Number of heaps processed into `by_value`.
    heap_count: usize,
    take_count: usize,
    /// Heap at which the modulus is next chosen.
    next_modulus_update: usize,
    /// Per heap of the block, the bitset of its options. All values are below 64.
    options: [u64; TAKE_BLOCK_LEN],
}

impl ResidueTakes {
    pub fn new() -> Self {
        Self::with_modulus(1, 0)
    }

    fn with_modulus(modulus: usize, next_modulus_update: usize) -> Self {
        let (by_value, takes) = (Vec::new(), ResidueSet::new(modulus));
        Self { by_value, takes, heap_count: 1, take_count: 0, next_modulus_update, options: [0; _] }
    }

    /// Computes the options within `values` that `removal_counts` give the block starting at heap
    /// `values.len()`. `removal_counts` must be ascending and below `values.len()`, and `max_value`
    /// must be below 64.
    pub fn gather_options(&mut self, values: &[u32], max_value: u32, removal_counts: &[usize]) {
        self.insert_new_members(values, max_value, removal_counts);
        let (first_heap, modulus) = (values.len(), self.takes.lists.len());
        let mut residue_masks = vec![[0; BLOCK_WORDS]; modulus];
        for index in 0..TAKE_BLOCK_LEN {
            residue_masks[(first_heap + index) % modulus][index / 64] |= 1 << (index % 64);
        }
        self.options.fill(0);
        for (value, heaps) in self.by_value.iter().enumerate() {
            let reached = self.find_reaching_heaps(heaps, first_heap, &residue_masks);
            for (options, word) in self.options.as_chunks_mut::<64>().0.iter_mut().zip(reached) {
                for (index, options) in options.iter_mut().enumerate() {
                    *options |= (word >> index & 1) << value;
                }
            }
        }
        if first_heap >= self.next_modulus_update {
            let modulus = choose_modulus(values, max_value, removal_counts, &self.options);
            *self = Self { options: self.options, ..Self::with_modulus(modulus, 2 * first_heap) };
        }
    }

    fn insert_new_members(&mut self, values: &[u32], max_value: u32, removal_counts: &[usize]) {
        let modulus = self.takes.lists.len();
        self.by_value.resize_with(max_value as usize + 1, || ResidueSet::new(modulus));
        self.by_value.iter_mut().chain([&mut self.takes]).for_each(|set| set.reserve(values.len()));
        for (heap, &value) in values.iter().enumerate().skip(self.heap_count) {
            self.by_value[value as usize].insert(heap, MAX_RESIDUE_LIST_LEN);
        }
        removal_counts[self.take_count..]
            .iter()
            .for_each(|&removal_count| self.takes.insert(removal_count, usize::MAX));
        (self.heap_count, self.take_count) = (values.len(), removal_counts.len());
    }

    /// Returns the heaps of the block at `first_heap` from which a take reaches one of `heaps`.
    fn find_reaching_heaps(
        &self,
        heaps: &ResidueSet,
        first_heap: usize,
        residue_masks: &[BlockBitset],
    ) -> BlockBitset {
        let (mut reached, modulus) = ([0; BLOCK_WORDS], residue_masks.len());
        for (heap_residue, class) in
            heaps.lists.iter().enumerate().filter(|(_, class)| !class.is_empty())
        {
            for (take_residue, takes) in self.takes.lists.iter().enumerate() {
                let target = &residue_masks[(heap_residue + take_residue) % modulus];
                if class.len() < takes.len().min(MAX_RESIDUE_LIST_LEN) {
                    self.takes.add_shifted_bits(class, first_heap, target, &mut reached);
                } else {
                    heaps.add_shifted_bits(takes, first_heap, target, &mut reached);
                }
            }
        }
        reached
    }

    /// Returns word `word_index` of the options of the heap at `index` in the block.
    #[inline]
    pub fn get_word(&self, word_index: usize, index: usize) -> u64 {
        if word_index == 0 { self.options[index] } else { 0 }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        size_of::<Self>()
            + self.takes.count_allocated_bytes()
            + self.by_value.iter().map(ResidueSet::count_allocated_bytes).sum::<usize>()
    }
}

/// Returns the modulus that minimizes the shift count for the block at `values.len()`, given its
/// `options`. A whole residue list is scanned only when a heap misses the value.
fn choose_modulus(
    values: &[u32],
    max_value: u32,
    removal_counts: &[usize],
    options: &[u64],
) -> usize {
    let mut classes = vec![vec![0; COMMON_MULTIPLE]; max_value as usize + 1];
    for (heap, &value) in values.iter().enumerate().skip(1) {
        classes[value as usize][heap % COMMON_MULTIPLE] += 1;
    }
    let mut takes = vec![0; COMMON_MULTIPLE];
    removal_counts.iter().for_each(|removal_count| takes[removal_count % COMMON_MULTIPLE] += 1);

    let count_shifts = |&modulus: &usize| {
        let reduce_counts = |counts: &[usize]| -> Vec<usize> {
            (0..modulus).map(|residue| counts[residue..].iter().step_by(modulus).sum()).collect()
        };
        let mut missing_options = vec![0; modulus];
        (values.len()..)
            .zip(options)
            .for_each(|(heap, options)| missing_options[heap % modulus] |= !options);
        let (takes, mut shift_count) = (reduce_counts(&takes), 0);
        for (value, classes) in classes.iter().enumerate() {
            for (heap_residue, class) in
                reduce_counts(classes).into_iter().enumerate().filter(|c| c.1 > 0)
            {
                for (take_residue, &takes) in takes.iter().enumerate() {
                    let is_missing =
                        missing_options[(heap_residue + take_residue) % modulus] >> value & 1 == 1;
                    shift_count += 1 + if is_missing { class.min(takes) } else { 0 };
                }
            }
        }
        shift_count
    };
    let moduli = (1..=MAX_MODULUS).filter(|&modulus| COMMON_MULTIPLE.is_multiple_of(modulus));
    moduli.min_by_key(count_shifts).unwrap_or(1)
}
