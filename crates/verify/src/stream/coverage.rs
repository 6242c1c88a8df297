//! Checks that each value below a heap's value is the value of one of the heap's options.
//!
//! A *bit plane* is the bitset of the heaps that have one value. For an option v and a part a, the
//! plane of v XOR G(a), shifted by a and by a removal count, contains exactly the heaps for which
//! that split is a witness. Such a part is a *tap*, and the small rare heaps are always taps. The
//! heaps that no tap covers are searched one at a time, and their witnesses become taps. The choice
//! of taps affects only the speed.

use std::ops::Range;

use super::mex::UnresolvedOptions;
use super::plan::StreamClaim;
use super::window::ValueWindow;
use crate::mismatch::Mismatch;

/// Maximum number of heaps that are checked together.
pub const CHUNK_LEN: usize = 1 << 14;
/// Number of heaps before a chunk that its planes include. This bounds the taps.
const HISTORY_LEN: usize = 1 << 12;
/// Words in a plane, with one word of padding for shifts.
const PLANE_LEN: usize = (HISTORY_LEN + CHUNK_LEN) / 64 + 1;
/// Up to this number of uncovered heaps, searching each is faster than adding a tap.
const MAX_SEARCHED_HEAPS: u32 = 12;
/// Number of taps that one pass over a chunk applies.
const TAP_GROUP_LEN: usize = 4;
/// Number of chunks after which the taps are discarded, since the value frequencies drift.
const TAP_LIFETIME_CHUNKS: usize = 1 << 14;
/// A new tap is the best witness among the parts up to this distance from the first witness.
const TAP_SEARCH_LEN: usize = 1024;

/// Bit i represents heap `chunk.start - HISTORY_LEN + i`.
type BitPlane = [u64; PLANE_LEN];
/// Bit i represents heap `chunk.start + i`.
type ChunkBitset = [u64; CHUNK_LEN / 64];
/// The bytes of a plane that one tap reads for a chunk, including one word for the remaining shift.
type ShiftedBytes = [u8; CHUNK_LEN / 8 + 8];

/// Estimates the bytes that one [`CoverageChecker`] uses.
pub fn estimate_memory_usage(max_value: u16) -> usize {
    (usize::from(max_value) + 1) * (2 * size_of::<BitPlane>() + HISTORY_LEN)
}

#[derive(Default)]
pub struct CoverageChecker {
    /// For each value, the heaps above 0 that have it.
    planes: Vec<BitPlane>,
    /// For each value, the union of its plane shifted by each splitting digit's removal count.
    split_planes: Vec<BitPlane>,
    /// For each option, its taps.
    taps: Vec<Vec<usize>>,
    chunk_count: usize,
}

impl CoverageChecker {
    /// Checks at most [`CHUNK_LEN`] `heaps`. The error names the first heap that lacks an option.
    #[inline(always)]
    pub fn check_heaps(
        &mut self,
        claim: &StreamClaim,
        window: &ValueWindow,
        heaps: Range<usize>,
    ) -> Result<UnresolvedOptions, Mismatch> {
        if heaps.contains(&0) && window.get_value(0) > 0 {
            return Err(Mismatch::MissingOption { heap: 0, value: window.get_value(0), option: 0 });
        }
        self.build_planes(claim, window, heaps.clone());
        let max_tap = claim.part_limit.map_or(HISTORY_LEN, |(_, limit)| limit.min(HISTORY_LEN));
        let (mut result, mut end) = (Ok(Vec::new()), heaps.end);
        let mut greater: ChunkBitset = [0; _];
        for option in (0..claim.max_value).rev() {
            merge_shifted(
                &mut greater,
                &self.planes[usize::from(option) + 1],
                HISTORY_LEN,
                merge_union,
            );
            let mut uncovered = greater;
            let mut uncovered_count = self.apply_known_moves(claim, window, option, &mut uncovered);
            let mut word_index = 0;
            while let Some(skipped_count) = find_nonzero_word(&uncovered[word_index..]) {
                word_index += skipped_count;
                let bit_index = uncovered[word_index].trailing_zeros() as usize;
                uncovered[word_index] &= !(1 << bit_index);
                let heap = heaps.start + 64 * word_index + bit_index;
                if heap >= end {
                    continue;
                }
                match find_witness(claim, window, heap, option) {
                    Ok(Witness::Split(part))
                        if part <= max_tap && uncovered_count > MAX_SEARCHED_HEAPS =>
                    {
                        let parts = part..max_tap.min(part + TAP_SEARCH_LEN).min(heap) + 1;
                        let tap = self.select_tap(claim, window, (heap, option), parts);
                        let taps = &mut self.taps[usize::from(option)];
                        // A tap for a removal count beyond the planes covers nothing, and recurs.
                        if !taps.contains(&tap) {
                            taps.push(tap);
                        }
                        self.apply_taps(window, option, [&[tap], &[]], &mut uncovered);
                        uncovered_count = count_bits(&uncovered);
                    }
                    Ok(Witness::TakeOrRarePart | Witness::Split(_)) => {}
                    Ok(Witness::Unresolved) => {
                        result.iter_mut().for_each(|options| options.push((heap, option)));
                    }
                    Err(mismatch) => (result, end) = (Err(mismatch), heap),
                }
            }
        }
        result
    }

    #[inline(always)]
    fn build_planes(&mut self, claim: &StreamClaim, window: &ValueWindow, heaps: Range<usize>) {
        if self.chunk_count.is_multiple_of(TAP_LIFETIME_CHUNKS) {
            self.taps = vec![Vec::new(); claim.max_value.into()];
        }
        self.chunk_count += 1;
        for planes in [&mut self.planes, &mut self.split_planes] {
            planes.clear();
            planes.resize(usize::from(claim.max_value) + 1, [0; _]);
        }
        // Heap 0 is omitted, because a part cannot be empty.
        let first_heap = heaps.start.saturating_sub(HISTORY_LEN).max(window.tail_start).max(1);
        let values = window.get_recent_values(first_heap.min(heaps.end)..heaps.end);
        for (bit_index, &value) in (first_heap + HISTORY_LEN - heaps.start..).zip(values) {
            self.planes[usize::from(value)][bit_index / 64] |= 1 << (bit_index % 64);
        }
        for (split_plane, plane) in self.split_planes.iter_mut().zip(&self.planes) {
            for &count in claim.moves.splits.iter().filter(|&&count| count < HISTORY_LEN) {
                let first_word = count.div_ceil(64);
                let words = &mut split_plane[first_word..PLANE_LEN - 1];
                merge_shifted(words, plane, 64 * first_word - count, merge_union);
            }
        }
    }

    /// Removes from `uncovered` the heaps for which a take or a tap has the value `option`. Returns
    /// the number of remaining heaps.
    #[inline(always)]
    fn apply_known_moves(
        &self,
        claim: &StreamClaim,
        window: &ValueWindow,
        option: u16,
        uncovered: &mut ChunkBitset,
    ) -> u32 {
        for &count in claim.moves.takes.iter().filter(|&&count| count < HISTORY_LEN) {
            merge_shifted(
                uncovered,
                &self.planes[usize::from(option)],
                HISTORY_LEN - count,
                merge_difference,
            );
        }
        // Only rare parts give a common value. With a parity mask, each value is common for some heaps.
        let is_common = !claim.is_rare(0, option) || !claim.is_rare(1, option);
        let rare_parts = if is_common { window.split_rare_heaps(HISTORY_LEN).0 } else { &[] };
        let uncovered_count = count_bits(uncovered);
        if uncovered_count <= MAX_SEARCHED_HEAPS {
            return uncovered_count;
        }
        self.apply_taps(window, option, [rare_parts, &self.taps[usize::from(option)]], uncovered);
        count_bits(uncovered)
    }

    /// Removes from `uncovered` the heaps for which one of `taps` has the value `option`.
    ///
    /// A plane is shifted by whole bytes when it is loaded. Taps with the same remaining shift are
    /// therefore merged first, and shifted once.
    #[inline(always)]
    fn apply_taps(
        &self,
        window: &ValueWindow,
        option: u16,
        taps: [&[usize]; 2],
        uncovered: &mut ChunkBitset,
    ) {
        const { assert!(cfg!(target_endian = "little"), "planes are read as bytes") };
        let capacity = (taps[0].len() + taps[1].len()) / 4;
        let mut sources: [Vec<&ShiftedBytes>; 8] =
            std::array::from_fn(|_| Vec::with_capacity(capacity));
        for &tap in taps.into_iter().flatten() {
            if let Some(plane) = self.split_planes.get(usize::from(option ^ window.head[tap])) {
                let (bytes, offset): (&[u8], _) = (bytemuck::cast_slice(plane), HISTORY_LEN - tap);
                let bytes = bytes[offset / 8..].first_chunk().expect("a plane has padding");
                sources[offset % 8].push(bytes);
            }
        }
        for (shift, sources) in sources.iter().enumerate().filter(|pair| !pair.1.is_empty()) {
            let mut union = [0u64; size_of::<ShiftedBytes>() / 8];
            let union_bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut union);
            for group in sources.chunks(TAP_GROUP_LEN) {
                let group: [_; TAP_GROUP_LEN] =
                    std::array::from_fn(|index| group[index.min(group.len() - 1)]);
                for (index, byte) in union_bytes.iter_mut().enumerate() {
                    *byte = group.iter().fold(*byte, |byte, source| byte | source[index]);
                }
            }
            merge_shifted(uncovered, &union, shift, merge_difference);
        }
    }

    /// Returns the witness in `parts` whose plane has the most heaps. `parts.start` is a witness.
    fn select_tap(
        &self,
        claim: &StreamClaim,
        window: &ValueWindow,
        (heap, option): (usize, u16),
        parts: Range<usize>,
    ) -> usize {
        let count_heaps =
            |&part: &usize| count_bits(&self.split_planes[usize::from(option ^ window.head[part])]);
        let witnesses = (parts.start..parts.end.min(window.head.len()))
            .filter(|&part| window.is_witness(claim, heap, option, part));
        witnesses.max_by_key(count_heaps).unwrap_or(parts.start)
    }
}

enum Witness {
    TakeOrRarePart,
    /// A split with this part.
    Split(usize),
    /// No split with a part in the head is a witness, but the heap has other splits.
    Unresolved,
}

/// Searches for a move from `heap` with the value `option`.
#[inline(always)]
fn find_witness(
    claim: &StreamClaim,
    window: &ValueWindow,
    heap: usize,
    option: u16,
) -> Result<Witness, Mismatch> {
    let missing_option = || Mismatch::MissingOption { heap, value: window.get_value(heap), option };
    if window.has_take(claim, heap, option) {
        return Ok(Witness::TakeOrRarePart);
    }
    if !claim.is_rare(heap, option) {
        // Try the distant parts first, since the others are usually applied as taps.
        let (near, distant) = window.split_rare_heaps(HISTORY_LEN);
        for parts in [distant, near] {
            if parts.iter().any(|&part| window.is_witness(claim, heap, option, part)) {
                return Ok(Witness::TakeOrRarePart);
            }
        }
        return Err(missing_option());
    }
    let limit = claim.part_limit.filter(|&(first_heap, _)| heap >= first_heap).map(|pair| pair.1);
    let max_part = limit.unwrap_or(usize::MAX).min(window.head.len() - 1);
    match window.find_split(claim, heap, option, max_part) {
        Some(part) => Ok(Witness::Split(part)),
        None if heap / 2 <= max_part => Err(missing_option()),
        None if limit == Some(max_part) => {
            Err(Mismatch::PartLimitExceeded { heap, limit: max_part })
        }
        None => Ok(Witness::Unresolved),
    }
}

/// Replaces each word of `words` with `merge` of it and the next 64 bits of `plane` from `bit_offset`.
#[inline(always)]
fn merge_shifted(
    words: &mut [u64],
    plane: &[u64],
    bit_offset: usize,
    merge: impl Fn(u64, u64) -> u64,
) {
    let (plane, shift) = (&plane[bit_offset / 64..][..words.len() + 1], bit_offset % 64);
    for (word, (&low, &high)) in words.iter_mut().zip(plane.iter().zip(&plane[1..])) {
        *word = merge(*word, low >> shift | high << 1 << (63 - shift));
    }
}

#[inline(always)]
fn merge_union(left: u64, right: u64) -> u64 {
    left | right
}

#[inline(always)]
fn merge_difference(left: u64, right: u64) -> u64 {
    left & !right
}

/// Returns the index of the first word that is not 0.
#[inline(always)]
fn find_nonzero_word(words: &[u64]) -> Option<usize> {
    let is_zero = |group: &&[u64; 16]| group.iter().fold(0, |union, word| union | word) == 0;
    let start = 16 * words.as_chunks().0.iter().take_while(is_zero).count();
    Some(start + words[start..].iter().position(|&word| word != 0)?)
}

#[inline(always)]
fn count_bits(words: &[u64]) -> u32 {
    let mut count = 0u32;
    for word in words {
        count = count.wrapping_add(word.count_ones());
    }
    count
}
