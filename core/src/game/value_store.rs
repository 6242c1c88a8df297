//! Append-only store of packed values, at one or two bytes each, which spills to disk when memory
//! is low.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use xxhash_rust::xxh3::Xxh3Default;

use super::packed::{self, PACKED_BLOCK_LEN};
use super::segments::{SegmentEntry, SegmentId, SegmentStore};
use super::spill::{SpillFile, TempFileFactory};
use crate::container::make_invalid_data_error;

/// An append-only spill file. Equivalent games share it along with its blocks.
type SharedSpillFile = Arc<Mutex<Box<dyn SpillFile>>>;

#[derive(Clone)]
enum BlockLocation {
    /// A packed block, whose first byte is its width.
    Memory(Arc<[u8]>),
    /// The spill file, and the byte offset of the block's first value.
    Disk(SharedSpillFile, u64),
    /// An entire segment. It is opened for each read, since a long history has hundreds of them.
    Segment(Arc<dyn SegmentStore>, SegmentId),
}

#[derive(Clone)]
struct StoredBlock {
    /// The heap of the first value. It is negative after a shift that removes leading zeros.
    first_heap: i64,
    /// One past the heap of the last value.
    end: u64,
    width: usize,
    location: BlockLocation,
}

/// The packed values from heap 0. Heaps before the first block are zeros added by a shift.
#[derive(Clone, Default)]
pub struct PackedValueStore {
    blocks: Vec<StoredBlock>,
    /// The newest values, not yet packed.
    pending: Vec<u32>,
    /// Number of leading blocks that are on disk.
    spilled_block_count: usize,
    /// Total size of the in-memory blocks.
    resident_bytes: usize,
    file: Option<SharedSpillFile>,
}

impl PackedValueStore {
    pub fn len(&self) -> u64 {
        self.packed_len() + self.pending.len() as u64
    }

    fn packed_len(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.end)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.resident_bytes + self.count_overhead_bytes()
    }

    /// Returns the memory usage in bytes when all blocks are on disk.
    pub fn count_overhead_bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<StoredBlock>() + 2 * PACKED_BLOCK_LEN * size_of::<u32>()
    }

    pub fn push_values(&mut self, values: &[u32]) {
        for values in values.chunks(PACKED_BLOCK_LEN) {
            self.pending.extend_from_slice(values);
            if self.pending.len() >= PACKED_BLOCK_LEN {
                let block = packed::pack_block(&self.pending);
                self.pending.clear();
                self.push_block(block);
            }
        }
    }

    /// Appends `bytes`, which must pass [`packed::parse_block`]. `pending` must be empty.
    pub fn push_block(&mut self, bytes: Arc<[u8]>) {
        let (first_heap, width) = (self.packed_len(), usize::from(bytes[0]));
        let end = first_heap + ((bytes.len() - 1) / width) as u64;
        self.resident_bytes += bytes.len();
        self.blocks.push(StoredBlock {
            first_heap: first_heap as i64,
            end,
            width,
            location: BlockLocation::Memory(bytes),
        });
    }

    /// Spills the oldest blocks until memory usage is at most `memory_limit` bytes. Returns false
    /// if that is impossible.
    pub fn spill_to_limit(
        &mut self,
        memory_limit: usize,
        temp_files: Option<&dyn TempFileFactory>,
    ) -> io::Result<bool> {
        while self.count_allocated_bytes() > memory_limit {
            let (Some(temp_files), Some(block)) =
                (temp_files, self.blocks.get_mut(self.spilled_block_count))
            else {
                return Ok(false);
            };
            if let BlockLocation::Memory(bytes) = &block.location {
                let file = match &self.file {
                    Some(file) => file,
                    None => self.file.insert(Arc::new(Mutex::new(temp_files.create_file()?))),
                };
                let mut locked_file = file.lock().unwrap_or_else(PoisonError::into_inner);
                let file_offset = locked_file.seek(SeekFrom::End(0))?;
                locked_file.write_all(&bytes[1..])?;
                self.resident_bytes -= bytes.len();
                block.location = BlockLocation::Disk(file.clone(), file_offset);
            }
            self.spilled_block_count += 1;
        }
        Ok(true)
    }

    /// Appends the values of `heaps` to `values`. `heaps.end` must not exceed [`Self::len`].
    pub fn read_into(&self, heaps: Range<u64>, values: &mut Vec<u32>) -> io::Result<()> {
        let zeros = self.blocks.first().map_or(0, |block| block.first_heap.max(0) as u64);
        let mut next = heaps.start.max(zeros.min(heaps.end));
        values.resize(values.len() + (next - heaps.start) as usize, 0);
        for block in &self.blocks[self.blocks.partition_point(|block| block.end <= next)..] {
            if next >= heaps.end {
                return Ok(());
            }
            let end = block.end.min(heaps.end);
            let offset = |heap: u64| (heap as i64 - block.first_heap) as usize * block.width;
            let span = offset(next)..offset(end);
            match &block.location {
                BlockLocation::Memory(bytes) => {
                    packed::unpack_into(block.width, &bytes[1..][span], values)
                }
                BlockLocation::Disk(file, file_offset) => {
                    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                    let bytes = read_span(&mut *file, *file_offset, span)?;
                    packed::unpack_into(block.width, &bytes, values);
                }
                BlockLocation::Segment(store, id) => {
                    let bytes = read_span(&mut store.open_segment(*id)?, 0, span)?;
                    packed::unpack_into(block.width, &bytes, values);
                }
            }
            next = end;
        }
        if next < heaps.end {
            let first_heap = self.packed_len();
            values.extend(
                &self.pending[(next - first_heap) as usize..(heaps.end - first_heap) as usize],
            );
        }
        Ok(())
    }

    pub fn collect_values(&self, heaps: Range<u64>) -> io::Result<Vec<u32>> {
        let mut values = Vec::with_capacity((heaps.end - heaps.start) as usize);
        self.read_into(heaps, &mut values)?;
        Ok(values)
    }

    /// Returns the segments that hold the first values.
    pub fn list_segments(&self) -> Vec<SegmentEntry> {
        let to_entry = |&StoredBlock { first_heap, end, width, ref location }| match *location {
            BlockLocation::Segment(_, id) => Some(SegmentEntry { id, first_heap, end, width }),
            _ => None,
        };
        self.blocks.iter().map_while(to_entry).collect()
    }

    /// Moves the oldest blocks into new segments of at least `segment_len` values each, until fewer
    /// than that many packed values remain.
    pub fn move_to_segments(
        &mut self,
        store: &Arc<dyn SegmentStore>,
        segment_len: u64,
    ) -> io::Result<()> {
        for first_index in self.list_segments().len().. {
            let start = first_index.checked_sub(1).map_or(0, |index| self.blocks[index].end);
            let last_index = self.blocks.partition_point(|block| block.end < start + segment_len);
            let Some(blocks) = self.blocks.get(first_index..=last_index) else { break };
            let end = self.blocks[last_index].end;
            let width = blocks.iter().map(|block| block.width).fold(1, usize::max);
            let id = store.create_segment(&mut |writer| {
                let (mut hasher, mut bytes) = (Xxh3Default::new(), Vec::new());
                for heaps in split_into_blocks(start..end) {
                    bytes.clear();
                    packed::append_with_width(width, &self.collect_values(heaps)?, &mut bytes);
                    hasher.update(&bytes);
                    writer.write_all(&bytes)?;
                }
                Ok(SegmentId(hasher.digest128()))
            })?;
            let location = BlockLocation::Segment(store.clone(), id);
            let segment = StoredBlock { first_heap: start as i64, end, width, location };
            for block in self.blocks.splice(first_index..=last_index, [segment]) {
                if let BlockLocation::Memory(bytes) = block.location {
                    self.resident_bytes -= bytes.len();
                }
            }
            // Later blocks spill to a new file, so the old one is deleted with its last block.
            (self.spilled_block_count, self.file) = (first_index + 1, None);
        }
        Ok(())
    }

    /// Appends the segment of `entry`. Fails with `InvalidData` if it is missing or corrupt.
    pub fn push_segment(
        &mut self,
        store: &Arc<dyn SegmentStore>,
        entry: SegmentEntry,
    ) -> io::Result<()> {
        let SegmentEntry { id, first_heap, end, width } = entry;
        let make_error =
            |reason| make_invalid_data_error(&format!("segment {:032x} is {reason}", id.0));
        let mut reader = store.open_segment(id).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => make_error("missing"),
            _ => error,
        })?;
        let mut hasher = Xxh3Default::new();
        io::copy(&mut io::BufReader::with_capacity(PACKED_BLOCK_LEN, &mut reader), &mut hasher)?;
        if hasher.digest128() != id.0 {
            return Err(make_error("corrupt"));
        }
        let location = BlockLocation::Segment(store.clone(), id);
        self.blocks.push(StoredBlock { first_heap, end, width, location });
        Ok(())
    }

    /// Returns the first `len` values of the sequence with `shift` more leading zeros.
    pub fn with_shift(&self, shift: i64, len: u64) -> Self {
        let mut shifted = self.clone();
        let pending = std::mem::take(&mut shifted.pending);
        shifted.push_block(packed::pack_block(&pending));
        for block in &mut shifted.blocks {
            block.first_heap += shift;
            block.end = block.end.saturating_add_signed(shift).min(len);
        }
        for dropped in shifted.blocks.extract_if(.., |block| block.first_heap >= len as i64) {
            if let BlockLocation::Memory(bytes) = dropped.location {
                shifted.resident_bytes -= bytes.len();
            }
        }
        shifted.spilled_block_count = shifted.spilled_block_count.min(shifted.blocks.len());
        shifted
    }
}

/// Reads the bytes of `file` at `span`, which is relative to `offset`.
fn read_span(
    file: &mut (impl Read + Seek),
    offset: u64,
    span: Range<usize>,
) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; span.len()];
    file.seek(SeekFrom::Start(offset + span.start as u64))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Splits `heaps` into ranges of at most `PACKED_BLOCK_LEN` heaps.
pub fn split_into_blocks(heaps: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = heaps.end;
    heaps
        .step_by(PACKED_BLOCK_LEN)
        .map(move |start| start..end.min(start + PACKED_BLOCK_LEN as u64))
}
