//! Range pruning: excludes ranges of splits using the bits that all their values share.
//!
//! If values grow with the heap, as in Lasker's Nim, adjacent heaps have the same high bits. So do
//! all splits between two heap ranges, and those bits rarely match the target value.

use super::super::count_vec_bytes;
use super::keys::SCAN_BATCH_LEN;

/// Bitwise AND (`all`) and bitwise OR (`any`) of the values in a range of heaps.
#[derive(Clone, Copy)]
struct BitBounds {
    all: u32,
    any: u32,
}

impl BitBounds {
    const EMPTY: Self = Self { all: u32::MAX, any: 0 };

    #[inline(always)]
    fn union(self, other: Self) -> Self {
        Self { all: self.all & other.all, any: self.any | other.any }
    }
}

/// Number of levels. Each level partitions the heaps into ranges of `SCAN_BATCH_LEN << level`.
const LEVEL_COUNT: usize = 12;

#[derive(Default)]
pub struct RangeBounds {
    levels: [Vec<BitBounds>; LEVEL_COUNT],
    heap_count: usize,
}

impl RangeBounds {
    pub fn add_new_heaps(&mut self, values: &[u32]) {
        for (heap, &value) in values.iter().enumerate().skip(self.heap_count) {
            for (level, ranges) in self.levels.iter_mut().enumerate() {
                let range_index = (heap / SCAN_BATCH_LEN) >> level;
                ranges.resize(range_index + 1, BitBounds::EMPTY);
                ranges[range_index] =
                    ranges[range_index].union(BitBounds { all: value, any: value });
            }
        }
        self.heap_count = values.len();
    }

    /// Returns how many consecutive splits of `total`, starting at `first_part`, cannot have `value`.
    /// `first_part` must be below `total`. It and the result are multiples of [`SCAN_BATCH_LEN`].
    #[inline(always)]
    pub fn count_prunable_splits(&self, total: usize, first_part: usize, value: u32) -> usize {
        let (first_range, last_complement_range) = (
            first_part / SCAN_BATCH_LEN,
            (total - first_part).min(self.heap_count - 1) / SCAN_BATCH_LEN,
        );
        for level in (0..=(first_range.trailing_zeros() as usize).min(LEVEL_COUNT - 1)).rev() {
            let (ranges, range_index) = (&self.levels[level], last_complement_range >> level);
            let (a, b) = (
                ranges[first_range >> level],
                ranges[range_index].union(ranges[range_index.saturating_sub(1)]),
            );
            if (a.all ^ b.all ^ value) & !(a.all ^ a.any) & !(b.all ^ b.any) != 0 {
                return SCAN_BATCH_LEN << level;
            }
        }
        0
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.levels.iter().map(count_vec_bytes).sum()
    }
}
