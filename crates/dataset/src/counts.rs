//! `counts.parquet`: each game's histogram of values.

super::table::table!(
    "counts.parquet",
    /// Occurrences of one value among heaps 0 to `computed_to` of one game.
    CountRow {
        /// The game's canonical string.
        game: String,
        /// The value that is counted.
        value: u64,
        /// The number of heaps with `value`.
        count: u64,
        /// The first heap with `value`.
        first_heap: u64,
        /// The last heap with `value`.
        last_heap: u64,
    }
);
