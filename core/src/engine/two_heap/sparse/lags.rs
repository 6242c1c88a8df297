//! Lags: the options that a list of parts gives a block of heaps.
//!
//! A part r acts as a *lag*: heap n has an option whose code is the code of heap n − r XOR the code
//! of r. The option is common if r is rare, and rare if r is common. A block's option bitset has one
//! row per eight codes, with one byte per heap. Few codes are [looked up](super::lag_lookups) in
//! registers, and many are [marked](super::lag_marks) one at a time.

use super::code_cache::CodeCache;
use super::encoding::CommonValueEncoding;
use super::lag_lookups::{GroupPass, look_up_lags};
use super::lag_marks::mark_lags;
use crate::engine::Isa;
use crate::engine::two_heap::marks::{MarkTable, MarkedPart};

/// A lag: the code of the heap `distance` earlier, XOR `code`, is an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeLag {
    pub code: usize,
    pub distance: usize,
}

/// Lags in the form that one of the two kernels reads.
pub enum LagList {
    Lookups(Vec<GroupPass>),
    Marks(Vec<MarkedPart>),
}

impl LagList {
    /// Creates an empty list that reads `code_cache`.
    pub fn new(isa: Isa, code_cache: &CodeCache) -> Self {
        if code_cache.uses_marks {
            Self::Marks(Vec::new())
        } else {
            Self::Lookups(GroupPass::create_passes(isa, code_cache.encoding))
        }
    }

    pub fn add_lag(&mut self, encoding: CommonValueEncoding, lag: CodeLag) {
        match self {
            Self::Lookups(passes) => passes.iter_mut().for_each(|pass| pass.add_lag(encoding, lag)),
            Self::Marks(lags) => {
                lags.push(MarkedPart { size: lag.distance as u32, key: lag.code as u16 });
            }
        }
    }

    /// ORs the options of the block at `heap` into `option_bits`. Options whose larger part is in
    /// the block itself may be omitted.
    #[inline(always)]
    pub fn apply_to_block(
        &self,
        isa: Isa,
        (code_cache, heap): (&CodeCache, isize),
        mark_table: &mut MarkTable,
        option_bits: &mut [u8],
    ) {
        let (bytes, offset) = (&*code_cache.rows.bytes, code_cache.rows.compute_byte_offset(heap));
        match self {
            Self::Lookups(passes) => {
                let rows = bytes.split_at(code_cache.rows.stride).into();
                look_up_lags(isa, passes, rows, offset, option_bits);
            }
            Self::Marks(lags) => {
                let codes = bytemuck::cast_slice(bytes);
                mark_lags(isa, lags, codes, offset / size_of::<u16>(), mark_table, option_bits);
            }
        }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        match self {
            Self::Lookups(passes) => passes.iter().map(GroupPass::count_allocated_bytes).sum(),
            Self::Marks(lags) => lags.capacity() * size_of::<MarkedPart>(),
        }
    }
}
