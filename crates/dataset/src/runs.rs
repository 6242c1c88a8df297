//! `runs.parquet`: the history of a dataset, with one row for each run.

use crate::AppendOnlyTable;

super::table::table!(
    "runs.parquet",
    /// One run of a sweep or of a shard, as of its last save.
    RunRow {
        /// The start time, in RFC 3339 format and in UTC.
        started: String,
        /// The shard as `I/N`, or null for an unsharded run.
        shard: Option<String>,
        /// The duration of the run, excluding suspensions and any wait for a lease.
        seconds: f64,
        /// The flags that the run was given, quoted for a shell, except `--out`.
        flags: String,
        /// `done`, `time` or `interrupt`. `unfinished` if the run is in progress, failed or was
        /// killed.
        outcome: String,
        /// The number of threads.
        threads: u64,
        /// The number of games that this run proved.
        new_proofs: u64,
        /// The number of games whose `computed_to` this run increased, including new games.
        deepened_games: u64,
        /// The number of heaps computed, counting each class once. Recomputed heaps count again.
        heaps_computed: u64,
        /// The version of nimsweep.
        program_version: String,
    }
);

impl RunRow {
    /// The `outcome` of a run that ended at its time limit.
    pub const TIME_LIMIT: &str = "time";
    /// The `outcome` of a run that has not saved its final results.
    pub const UNFINISHED: &str = "unfinished";
}

impl AppendOnlyTable for RunRow {
    fn sort_key(&self) -> impl Ord {
        (&self.started, &self.shard, &self.flags)
    }

    fn supersedes(&self, other: &Self) -> bool {
        self.seconds > other.seconds
    }
}
