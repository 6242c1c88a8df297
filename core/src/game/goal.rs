//! Compute limits for a game.

/// Heap, memory and thread limits for a computation.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The last heap to compute.
    pub heaps: u64,
    /// The limit on the game's peak memory usage, in bytes.
    pub memory: usize,
    /// The maximum number of threads to use from the current rayon pool.
    pub threads: usize,
}

impl Goal {
    /// Creates a single-threaded goal up to `max_heap`, with no memory limit.
    pub fn heaps(max_heap: u64) -> Self {
        Self { heaps: max_heap, memory: usize::MAX, threads: 1 }
    }
}
