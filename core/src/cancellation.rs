//! Cooperative cancellation of long computations.

use std::ops::ControlFlow;

/// The progress of a game, which a [`Cancellation`] receives.
#[derive(Clone, Copy, Debug)]
pub struct GameProgress {
    /// The last heap computed.
    pub heap: u64,
    /// The game's current memory usage, in bytes.
    pub memory_usage: usize,
}

/// Decides whether a long computation continues. The computation polls it every few milliseconds,
/// and keeps its state when it stops.
///
/// A closure that returns `true` to cancel implements this trait. `&mut |_| false` never cancels.
pub trait Cancellation {
    /// Returns [`ControlFlow::Break`] to stop the computation that has reached `progress`.
    fn poll(&mut self, progress: GameProgress) -> ControlFlow<()>;
}

impl<F: FnMut(GameProgress) -> bool> Cancellation for F {
    fn poll(&mut self, progress: GameProgress) -> ControlFlow<()> {
        if self(progress) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
