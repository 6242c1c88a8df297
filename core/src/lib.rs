//! Exact Grundy values and proved periods of take-and-break heap games.
//!
//! A [`Rule`] is parsed from text, and a [`Game`] computes its values until it finds a proof or
//! reaches a limit in its [`Goal`]:
//!
//! ```
//! use nimsweep_core::{Game, Goal, Isa, Pattern, Stop, Thresholds};
//!
//! let mut game = Game::new("lasker".parse()?, Isa::best());
//! assert_eq!(game.advance(&Goal::heaps(1000), &mut |_| false)?, Stop::Proof);
//!
//! let summary = game.summary(&Thresholds::default())?;
//! assert_eq!(summary.pattern, Some(Pattern { preperiod: 1, period: 4, saltus: 4 }));
//!
//! // A proved game has a value for every heap.
//! assert_eq!(game.value(1_000_003)?, 1_000_004);
//! assert_eq!(game.range(5..9)?, [5, 6, 8, 7]);
//! assert_eq!(game.iter().position(|value| value == 3), Some(4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod misere;
pub mod structure;

// These modules are public only for the `nimsweep` crate. The public API is re-exported below.
#[doc(hidden)]
pub mod container;
#[doc(hidden)]
pub mod count;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod expression;
#[doc(hidden)]
pub mod game;
#[doc(hidden)]
pub mod period;
#[doc(hidden)]
pub mod rule;

mod cancellation;
mod play;
mod stop;

pub use cancellation::{Cancellation, GameProgress};
pub use engine::{Isa, IsaError, Mask, definition};
pub use game::{
    Game, Goal, LoadOptions, RareHeapStats, SegmentId, SegmentReader, SegmentStore, SpillFile,
    StartError, Status, Stop, Summary, TempFileFactory, ValueCount, ValueError, ValueIter,
    compute_digest,
};
pub use period::{Certificate, Pattern, Proof, ProofError, Theorem, Thresholds, UnprovedReason};
pub use play::{HeapMove, PositionAnalysis};
pub use rule::{Rule, RuleError};
pub use structure::Structure;
