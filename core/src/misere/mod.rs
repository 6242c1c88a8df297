//! Misère play, in which the player who cannot move wins. See docs/misere.md for the proofs.
//!
//! A heap's value is its element in the game's *quotient*: the smallest monoid in which the product
//! of a position's elements determines the outcome (Plambeck and Siegel). A [`QuotientSearch`]
//! derives a tame rule's quotient from its normal-play values, and builds any other heap by heap.

mod bottom_up_search;
mod candidate;
mod coroutine;
mod genus;
mod limits;
mod monoid;
mod no_win_set;
mod options;
mod partitions;
mod periodicity;
mod position_search;
mod presentation;
mod quotient;
mod reduce;
mod refinement;
mod search;
mod sets;
mod tame;
#[cfg(test)]
mod tests;
mod top_down_search;
mod tuning;
mod wild;

pub use genus::{Genus, compute_genera, compute_genus};
pub use limits::SearchLimits;
pub use position_search::{MAX_SEARCH_HEAP, PositionSearchError};
pub(crate) use position_search::{OutcomeEvaluator, PositionSearch, PositionSearchLimits};
pub use quotient::{GrowthEvent, Quotient, QuotientSummary, to_nim_value};
pub use search::QuotientSearch;
pub use tame::is_tame;
pub use tuning::{DEFAULT_BOUND, MAX_BOUND};
