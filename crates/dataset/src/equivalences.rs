//! `equivalences.parquet`: games whose sequences are equal apart from their leading zeros.

super::table::table!("equivalences.parquet",
    /// A link from one game to the representative of its equivalence class.
    EquivalenceRow {
        /// The game's canonical string.
        game: String,
        /// The canonical string of the class representative.
        same_as: String,
        /// G_game(n + `shift`) = G_same_as(n).
        shift: i64,
        /// `rules`, `periods` or `observed`.
        evidence: String,
        /// The number of heaps on which the sequences agree, if `evidence` is `observed`.
        heaps: Option<u64>,
    }
);
