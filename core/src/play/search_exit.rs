//! Early-exit conditions of the move search.

use crate::game::ValueError;

/// The reason that a move search stopped before it was exhaustive.
pub enum SearchExit {
    /// The requested number of moves was found.
    MoveLimitReached,
    StepLimitReached,
    Paused,
    Failed(ValueError),
}
