//! A sliding-window buffer with rows of per-heap data for the most recent heaps.

use crate::engine::simd::AlignedBuffer;

/// Byte rows with a fixed number of bits per heap. Heap arguments must correspond to whole bytes,
/// and may be negative.
pub struct SlidingRows {
    bits_per_heap: usize,
    pub bytes: AlignedBuffer<u8>,
    /// Distance between consecutive rows, in bytes.
    pub stride: usize,
    /// The heap stored at offset 0 of each row.
    base_heap: isize,
    /// The first heap that has not been written.
    pub filled_end: isize,
}

impl SlidingRows {
    /// Creates `row_count` empty rows with capacity for `heap_capacity` heaps.
    pub fn new(row_count: usize, heap_capacity: usize, bits_per_heap: u32) -> Self {
        let bits_per_heap = bits_per_heap as usize;
        // A stride of an odd number of cache lines maps the rows to different cache sets.
        let stride = (heap_capacity * bits_per_heap / 8).next_multiple_of(128) + 64;
        Self {
            bits_per_heap,
            bytes: AlignedBuffer::new(row_count * stride),
            stride,
            base_heap: isize::MAX,
            filled_end: isize::MIN,
        }
    }

    /// Moves the window to cover `min_heap..end`. The caller must write the heaps from
    /// `filled_end`.
    pub fn slide_window(&mut self, min_heap: isize, end: isize) {
        if min_heap < self.base_heap || min_heap > self.filled_end {
            (self.base_heap, self.filled_end) = (min_heap, min_heap);
        } else if self.compute_byte_offset(end) > self.stride {
            let retained =
                self.compute_byte_offset(min_heap)..self.compute_byte_offset(self.filled_end);
            self.bytes.chunks_mut(self.stride).for_each(|row| row.copy_within(retained.clone(), 0));
            self.base_heap = min_heap;
        }
        debug_assert!(self.compute_byte_offset(end) <= self.stride);
    }

    /// Returns the byte offset of `heap` within a row.
    #[inline(always)]
    pub fn compute_byte_offset(&self, heap: isize) -> usize {
        (heap - self.base_heap) as usize * self.bits_per_heap / 8
    }

    /// Discards the data for `heap` and all later heaps.
    pub fn rewind_to(&mut self, heap: usize) {
        self.filled_end = self.filled_end.min(heap as isize);
    }

    /// Reindexes the stored heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.base_heap = self.base_heap.saturating_sub_unsigned(evicted_count);
        self.filled_end = self.filled_end.saturating_sub_unsigned(evicted_count);
    }
}
