//! Marking of splits with one memory operation each, at a cost that does not depend on the values.
//!
//! The table has one 32-bit word per value, with one bit for each of 32 consecutive totals. One
//! part is applied to all of those totals at once, so their complements are consecutive in memory.
//! Updating a word is faster than storing a byte, and leaves a table that is cheap to drain.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::engine::simd::AlignedBuffer;

/// Number of consecutive totals that share the table.
pub const LANE_COUNT: usize = 32;

/// One entry per 16-bit value, so that indexing needs no bounds check.
pub const MARK_TABLE_LEN: usize = 1 << 16;

/// Bit `8 * (lane % 4) + lane / 4` of word v is set if the total in `lane` has a split with value v.
pub type MarkWords = [u32; MARK_TABLE_LEN];

/// The mark table of one thread. It is allocated on first use.
#[derive(Default)]
pub struct MarkTable(AlignedBuffer<u32>);

impl MarkTable {
    #[inline(always)]
    pub fn get_words_mut(&mut self) -> &mut MarkWords {
        if self.0.is_empty() {
            self.0 = AlignedBuffer::new(MARK_TABLE_LEN);
        }
        self.0.first_chunk_mut().expect("the table has `MARK_TABLE_LEN` words")
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.0.count_allocated_bytes()
    }
}

/// A part of a split, with the 16-bit value or code that its complements are XORed with.
#[derive(Clone, Copy)]
pub struct MarkedPart {
    pub size: u32,
    pub key: u16,
}

/// Marks the splits with `parts` of the `LANE_COUNT` totals from index `first_total` of `sequence`.
#[inline(always)]
pub fn mark_parts(
    parts: &[MarkedPart],
    sequence: &[u16],
    first_total: usize,
    words: &mut MarkWords,
) {
    const { assert!(cfg!(target_endian = "little"), "four values are read as one word") };
    // The compiler would narrow a plain update to one byte, which is a third slower. Relaxed atomic
    // loads and stores compile to the same instruction at full width.
    let words = AtomicU32::from_mut_slice(words);
    for part in parts {
        let start = (first_total as u32).wrapping_sub(part.size) as usize;
        let key = u64::from(part.key) * 0x0001_0001_0001_0001;
        // One load per value would compete with the updates, so each load reads four values.
        let complements = sequence[start..start + LANE_COUNT].as_chunks::<4>().0;
        for (index, &values) in complements.iter().enumerate() {
            let options = bytemuck::cast::<_, u64>(values) ^ key;
            for lane in 0..4 {
                let word = &words[usize::from((options >> (16 * lane)) as u16)];
                word.store(word.load(Relaxed) | 1 << (8 * lane + index), Relaxed);
            }
        }
    }
}
