//! `cycles.parquet` and `rare_heaps.parquet`: selected heaps of each class, with their values.

super::table::table!(
    "cycles.parquet",
    /// One heap of the first period of a proved class.
    CycleRow {
        /// The canonical string of the class representative.
        game: String,
        /// A heap from the pre-period on.
        heap: u64,
        /// The value of `heap`.
        value: u64,
    }
);

super::table::table!(
    "rare_heaps.parquet",
    /// One rare heap of a sparse class.
    RareHeapRow {
        /// The canonical string of the class representative.
        game: String,
        /// A heap that is rare under the class's mask.
        heap: u64,
        /// The value of `heap`.
        value: u64,
    }
);
