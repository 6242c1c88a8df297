//! Segments: immutable, content-named files that hold the older values of a long packed history.
//!
//! A checkpoint refers to its segments by name, so each value is written to disk once and a save
//! costs only the values computed since the last one.

use std::io::{self, Read, Seek, Write};

use serde::{Deserialize, Serialize};

/// The XXH3-128 hash of a segment's bytes, which identifies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SegmentId(pub u128);

/// An open segment.
pub trait SegmentReader: Read + Seek {}

impl<T: Read + Seek> SegmentReader for T {}

/// Durable storage for segments. The caller supplies it, because this crate opens no files.
///
/// A game reads its segments for as long as it is loaded. A segment can be deleted once no
/// checkpoint [lists](crate::Game::list_segments) it and no loaded game uses it.
pub trait SegmentStore: Send + Sync {
    /// Stores the bytes that `write_bytes` writes, atomically, under the ID that it returns.
    fn create_segment(
        &self,
        write_bytes: &mut dyn FnMut(&mut dyn Write) -> io::Result<SegmentId>,
    ) -> io::Result<SegmentId>;

    /// Opens segment `id`. Fails with `NotFound` if there is no such segment.
    fn open_segment(&self, id: SegmentId) -> io::Result<Box<dyn SegmentReader>>;
}

/// A checkpoint's reference to a segment, whose bytes are little-endian values of `width` bytes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct SegmentEntry {
    pub id: SegmentId,
    /// The heap of the segment's first value. It is negative after a shift that removes zeros.
    pub first_heap: i64,
    /// One past the last heap that is read from the segment.
    pub end: u64,
    pub width: usize,
}
