//! SIMD engines for two-heap rules: rules whose moves leave at most two heaps.

mod adaptive;
mod cost;
mod dense;
mod marks;
mod moves;
mod selector;
mod sparse;
#[cfg(test)]
mod tests;
mod tuning;
mod unresolved;
mod windowed;

pub use adaptive::EngineKind;
pub use unresolved::UnresolvedHeap;
pub use windowed::{OutOfWindowRareHeaps, WindowedEngine};

use super::{Engine, Isa};
use crate::rule::Rule;

/// Creates the adaptive two-heap engine, or returns `None` if `rule` is not supported.
pub fn create_engine(rule: &Rule, isa: Isa) -> Option<Box<dyn Engine>> {
    create_forced_engine(rule, isa, None)
}

/// Like [`create_engine`], but uses `forced_kind` wherever it supports the sequence, if it is `Some`.
/// Benchmarks use this to evaluate the engine selection.
pub fn create_forced_engine(
    rule: &Rule,
    isa: Isa,
    forced_kind: Option<EngineKind>,
) -> Option<Box<dyn Engine>> {
    let moves = moves::TwoHeapMoves::from_rule(rule)?;
    Some(Box::new(adaptive::AdaptiveEngine::new(moves, isa, forced_kind)))
}
