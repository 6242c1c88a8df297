//! `prefixes.parquet`: prefix hashes, for comparing sequences without reading their values.

super::table::table!("prefixes.parquet",
    /// The prefix hashes of one game.
    PrefixRow {
        /// The game's canonical string.
        game: String,
        /// The number of consecutive heaps with value 0, starting at heap 0.
        leading_zeros: u64,
        /// Entry k is a hash of the first 2^k values after the leading zeros.
        hashes: Vec<i64>,
    }
);
