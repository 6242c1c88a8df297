//! Stop reasons shared by normal-play and misère computations.

use serde::{Deserialize, Serialize};

/// The reason that [`crate::Game::advance`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// The game's pattern is proved.
    Proof,
    /// The last requested heap was computed.
    Heaps,
    /// The memory limit was reached, or the spill file failed.
    Memory,
    /// The pause callback returned true.
    Paused,
    /// The next value overflows 32 bits.
    Overflow,
    /// The misère quotient for the next heap exceeded the quotient bound. This is not a proof.
    Bound,
}
