//! Tuning constants of misère play. The first group determines the heap at which a search stops,
//! and therefore affects dataset rows.

/// Default maximum order of a candidate quotient. With this bound, a search that does not converge
/// stops after about one second.
pub const DEFAULT_BOUND: u32 = 6000;
/// Largest supported quotient bound. An element must fit in a 16-bit multiplication table cell.
pub const MAX_BOUND: u32 = 60_000;
/// The total work limit for growing a game's quotient is `quotient_bound³ / WORK_DIVISOR`.
pub const WORK_DIVISOR: u64 = 150;
/// The check switches from bottom-up to top-down when the antichain exceeds this many positions per
/// heap. Bottom-up is much faster with many heaps, and about half as fast with few.
pub const MAX_ANTICHAIN_LEN_PER_HEAP: usize = 4;
/// Number of codes in a product above which each additional code incurs `SURCHARGE_PER_CODE`. This
/// limits the product's tables to about 200 MB under `DEFAULT_BOUND`.
pub const CODE_SURCHARGE_THRESHOLD: usize = 1 << 22;
/// Extra work units charged for each code above `CODE_SURCHARGE_THRESHOLD`.
pub const SURCHARGE_PER_CODE: usize = 64;

/// Work units between two yields to the caller, about 1 to 2 ms.
pub const WORK_PER_SLICE: u64 = 1 << 20;
/// Maximum growth of a coroutine's memory usage before it yields to report the new size.
pub const MAX_UNREPORTED_BYTES: usize = 1 << 18;

/// Maximum memory that the allocator keeps after the tables of earlier candidates are freed. glibc
/// returns a block to the system only if it is larger than every recently freed block, up to 32 MiB.
pub const MAX_RETAINED_BYTES: usize = 128 << 20;

/// Target duration of one batch of heaps in a tame game, in microseconds.
pub const TAME_BATCH_MICROS: u128 = 2000;
/// Bytes per heap in a tame game: its value and element, plus headroom for reallocating both.
pub const TAME_BYTES_PER_HEAP: usize = 24;

/// Maximum number of options that a list of genera visits, which takes a fraction of a second.
/// Every partition of a heap may be a reachable position.
pub const MAX_GENUS_LIST_OPTIONS: u64 = 1_000_000;
/// An exact search visits at most one option for each `BYTES_PER_OPTION` of its memory limit, or
/// `MIN_OPTION_LIMIT` options if that is more. The minimum takes several seconds.
pub const BYTES_PER_OPTION: u64 = 8;
pub const MIN_OPTION_LIMIT: u64 = 1 << 25;
/// Memory of a position in an exact search, without its heaps: its hash table entry while the table
/// grows, and the allocator's overhead.
pub const BYTES_PER_POSITION: usize = 160;
/// Number of options that an exact search visits between two cancellation polls.
pub const POSITION_POLL_INTERVAL: u64 = 1 << 14;
