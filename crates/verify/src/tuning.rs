//! Work limits and memory estimates for `verify`. One step takes about a nanosecond.

use std::time::Duration;

/// Steps divided among all games without `--all`. Raising it enlarges the sample and the run time.
pub const TOTAL_STEPS: u64 = 1 << 35;
/// Maximum quota of one game, and the fixed budget of a proof's window or a reference game.
pub const MAX_STEPS_PER_GAME: u64 = 1 << 32;
/// Fixed cost of one heap, excluding its options.
pub const MIN_STEPS_PER_HEAP: u64 = 16;
/// First heap at which a mask is selected. A mask saves no time on smaller heaps.
pub const FIRST_MASK_HEAP: usize = 256;
/// First heap at which a game's cost is extrapolated to decide whether its target is feasible.
pub const FIRST_COST_ESTIMATE_HEAP: usize = 1 << 16;

/// Number of heaps that each member of a class recomputes with its own rule.
pub const MEMBER_CHECK_HEAPS: u64 = 128;

/// Steps for the streaming checker without `--all` or `--only`, for all proofs together.
pub const TOTAL_STREAM_STEPS: u64 = 1 << 36;
/// Minimum `computed_to` of a streamed Guy-Smith proof. Scalar code is fast enough for shorter ones.
pub const MIN_STREAMED_HEAPS: u64 = 1 << 16;
/// Number of heaps that the streaming checker divides among its threads at a time.
pub const STREAM_BATCH_LEN: usize = 1 << 19;
/// Number of first heaps that the streaming checker keeps if memory allows. A witness with a larger
/// part needs a replay.
pub const PREFERRED_HEAD_LEN: usize = 1 << 22;
/// Maximum memory for the snapshots from which the streaming checker replays values.
pub const MAX_SNAPSHOT_BYTES: u64 = 32 << 20;
/// Time between two saves of the streaming checker's progress.
pub const SAVE_INTERVAL: Duration = Duration::from_secs(10);

/// Maximum number of values of a proved game that are hashed to check an observed equivalence.
pub const MAX_HASHED_HEAPS: u64 = 1 << 30;
/// A game with more stored values than this is read separately, using the Parquet footers. If it is
/// proved, values beyond this threshold and its window are validated only against its pattern.
pub const LONG_GAME_THRESHOLD: u64 = 1 << 20;
/// Approximate maximum bytes loaded for one batch. Lowering it rereads some files more often.
pub const MAX_BATCH_BYTES: u64 = 1 << 28;

/// Memory for one family member's table rows and its game's fingerprint.
pub const MEMBER_BYTES: u64 = 1600;
/// Memory for one thread's buffers for reading a values file.
pub const THREAD_BYTES: u64 = 8 << 20;
/// Minimum memory reserved for the game that each thread checks.
pub const MIN_GAME_BYTES: u64 = 2 << 20;
/// Memory for one heap in the copy of the values that the members of a class share.
pub const CLASS_BYTES_PER_HEAP: u64 = 4;
/// Memory for one row of `cycles` or `rare_heaps`, including unused vector capacity.
pub const LISTED_HEAP_BYTES: u64 = 32;
/// Memory for one misère quotient element and its products with a typical number of generators.
pub const BYTES_PER_ELEMENT: u64 = 512;
