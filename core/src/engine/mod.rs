//! Grundy value computation: the reference definition, and an optimized engine per rule type.

pub mod definition;
pub mod general;
mod mask;
mod simd;
pub mod two_heap;

pub use mask::Mask;
pub use simd::{Isa, IsaError};

use crate::rule::Rule;

/// An algorithm that extends a Grundy sequence from any prefix.
pub trait Engine: Send {
    /// Appends to `values` until its length is `len`, or a value [overflows](Self::has_overflowed).
    ///
    /// A new engine may be passed values from a checkpoint, and then rebuilds its tables from them.
    fn extend(&mut self, values: &mut Vec<u32>, len: usize);

    /// Returns whether the next value exceeds 32 bits, in which case `extend` appends nothing.
    fn has_overflowed(&self) -> bool {
        false
    }

    /// Returns the approximate size of the engine's tables, in bytes.
    fn count_allocated_bytes(&self) -> usize;

    /// Sets the number of threads of the current rayon pool that `extend` may use. Defaults to 1.
    fn set_thread_count(&mut self, _thread_count: usize) {}
}

/// Creates the fastest engine that supports `rule`, using the instruction set `isa`.
pub fn create_engine(rule: &Rule, isa: Isa) -> Box<dyn Engine> {
    two_heap::create_engine(rule, isa).unwrap_or_else(|| general::create_engine(rule, isa))
}
