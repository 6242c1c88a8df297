//! `comparisons.parquet`: which game of each compared pair has a settled pattern.

super::table::table!(
    "comparisons.parquet",
    /// The outcome for one pair of games in a comparison.
    ComparisonRow {
        /// The comparison's name.
        compare: String,
        /// The label of the member of the base family.
        base_label: String,
        /// The label of the paired member of the other family.
        other_label: String,
        /// The last heap at which every pair in the comparison is evaluated.
        heaps: u64,
        /// `settled`, `unsettled`, `both`, `neither` or `unknown`.
        outcome: String,
    }
);
