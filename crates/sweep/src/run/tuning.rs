//! Tuning constants of the sweep. They do not affect the rows of a completed sweep.

use std::time::Duration;

/// Duration of a class's first time slice. Most games are proved well within it; a longer slice
/// delays the point at which every game has a row.
pub const FIRST_SLICE_DURATION: Duration = Duration::from_millis(50);
/// Maximum slice duration. Each slice ends with a checkpoint, so this bounds the work a crash
/// loses.
pub const MAX_SLICE_DURATION: Duration = Duration::from_secs(45);
/// A slice may last this multiple of the checkpoint I/O time, to amortize multi-gigabyte
/// checkpoints.
pub const CHECKPOINT_COST_RATIO: u32 = 15;
/// Expected ratio of a class's next checkpoint save time to its last save or load time.
pub const CHECKPOINT_GROWTH: u32 = 2;
/// Under a time limit, a slice lasts this multiple of the class's elapsed time. A larger factor
/// means fewer checkpoints, but less uniform depths if the run is interrupted.
pub const SLICE_GROWTH: f64 = 5.0;
/// Fraction of its fair share that a class's slices target. The remainder covers task-switching
/// overhead, which would otherwise be charged to the classes at the end of the queue.
pub const TARGET_SHARE_FRACTION: f64 = 0.95;
/// Minimum slice duration as a fraction of the class's elapsed time, to amortize loading the class.
pub const MIN_SLICE_FRACTION: f64 = 0.125;

/// Time by which a slice may overrun to finish the proof search, for the class and for each member.
pub const SLICE_GRACE_PERIOD: Duration = Duration::from_millis(20);

/// Fraction of the time limit that is divided equally before the priority phase. It gives family
/// comparisons a common heap range, and provides the data for each game's priority.
pub const EQUAL_TIME_FRACTION: f64 = 0.25;
/// A priority-phase slice lasts this multiple of the class's total compute time. Longer slices mean
/// fewer checkpoints, but track the priorities less closely.
pub const PRIORITY_GROWTH: f64 = 0.5;
/// Maximum fraction of the remaining time that one priority-phase slice may use.
pub const MAX_REMAINING_FRACTION: f64 = 0.125;
/// Estimated duration of the final save, per game.
pub const SHUTDOWN_TIME_PER_GAME: Duration = Duration::from_micros(8);
/// Estimated duration of a save per byte of oversized results, until a save has been measured.
pub const SAVE_SECONDS_PER_BYTE: f64 = 1.2e-7;
/// A save replaces that estimate only if it was predicted to take at least this long.
pub const MIN_MEASURED_SAVE: Duration = Duration::from_millis(500);
/// Estimated duration of loading a checkpoint per byte of memory, until it has been measured.
pub const LOAD_SECONDS_PER_BYTE: f64 = 1e-9;
/// A run reports a game that must repeat at least this much compute time, up to a maximum count.
pub const MIN_REPORTED_RECOMPUTE_SECONDS: f64 = 1.0;
/// Maximum number of games that one run reports as recomputed.
pub const MAX_RECOMPUTE_WARNINGS: usize = 10;
/// Time by which the final save may exceed the time limit. Slices end earlier if it needs longer.
pub const SHUTDOWN_MARGIN: Duration = Duration::from_secs(1);

/// Bounds on the save interval, which is otherwise a quarter of the run's elapsed time.
pub const SAVE_INTERVAL: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(15)];
/// Minimum ratio of the save interval to the save duration. Matters with very many games.
pub const SAVE_COST_RATIO: u32 = 50;
/// Cap on the interval from `SAVE_COST_RATIO`. Bounds the work on cheap games that a crash loses.
pub const MAX_SAVE_INTERVAL: Duration = Duration::from_secs(60);
/// Interval between progress reports.
pub const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Beyond this heap, a sparse game keeps only its latest batch in memory and must recompute older
/// values. Each later batch is therefore stored before the next is computed.
pub const ALWAYS_RESIDENT_HEAPS: u64 = 1 << 17;
/// Initial maximum heap when a game is recomputed only for its values. The limit then doubles.
pub const INITIAL_RECOMPUTE_HEAPS: u64 = 1 << 12;
/// Disk usage per stored value of an open game. Values of proved games compress far better.
pub const BYTES_PER_ROW: f64 = 1.2;
/// Disk usage per game, excluding its values and its checkpoint.
pub const BYTES_PER_GAME: f64 = 400.0;

/// Time for which a reference comparison may run even if the slice has expired.
pub const REFERENCE_GRACE_PERIOD: Duration = Duration::from_millis(100);

/// Fraction of the memory limit that is budgeted. The remainder covers allocator overhead.
pub const USABLE_MEMORY_FRACTION: f64 = 0.9;
/// Memory reserved for each worker's open value file.
pub const WORKER_BYTES: usize = 8 << 20;
/// Memory allowance per record. A game with many distinct values has a far larger record.
pub const RECORD_BYTES: usize = 300;
/// Peak memory per heap while a game's checkpoint is loaded.
pub const LOADED_BYTES_PER_HEAP: usize = 6;
/// Minimum memory per running game. The worker count is reduced to maintain this minimum.
pub const MIN_GAME_MEMORY: usize = 16 << 20;
/// Fraction of the games' memory for waiting classes. Classes that do not fit are evicted.
pub const IDLE_MEMORY_FRACTION: f64 = 0.25;
/// Fraction of the games' memory reserved for reference games.
pub const REFERENCE_MEMORY_FRACTION: f64 = 0.125;

/// Time after a signal for creating missing rows and searching for equivalences. Unfinished work is
/// left to the next run.
pub const SIGNAL_GRACE_PERIOD: Duration = Duration::from_secs(2);
