//! The verification report: counts of checked claims, unchecked claims and mismatches.

use std::collections::BTreeMap;
use std::time::Duration;

use super::mismatch::Mismatch;
use nimsweep_core::period::Pattern;

/// A kind of claim that was neither confirmed nor refuted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UncheckedClaim {
    /// Some stored values were not recomputed.
    Values,

    /// The values up to `computed_to` are unavailable, so their counts and pattern are unchecked.
    Summary,
    /// Some values in `cycles` or `rare_heaps` are for heaps that are unavailable.
    ListedValues,
    /// An earlier run or version classified the row, with other thresholds or tests.
    Observation,
    /// `first_difference` or `compared_to` is beyond the available values.
    FirstDifference,
    /// The equivalence depends on values that are unavailable.
    Equivalence,
    /// The game is unproved, and `computed_to` is below the range that the config requests.
    IncompleteRange,
    /// The game has no row in `periods` yet.
    NotStarted,
}

/// The result of verifying a dataset.
#[derive(Debug, Default)]
pub struct VerificationReport {
    /// One message per mismatch, naming the file, or the game and its heap or column.
    pub mismatches: Vec<String>,
    /// Whether the mismatches are corrupt files, in which case nothing else was checked.
    pub is_corrupt: bool,
    /// Whether the dataset's last run completed.
    pub is_complete: bool,
    /// Names of the optional files that are missing from the dataset.
    pub missing_files: Vec<&'static str>,
    /// The names of the affected games, for each kind of unchecked claim.
    pub unchecked: BTreeMap<UncheckedClaim, Vec<String>>,
    /// Number of rows in `periods`.
    pub row_count: u64,
    /// Number of distinct games that have a row.
    pub game_count: u64,
    /// Number of values checked by each method.
    pub value_counts: ValueCounts,
    /// Number of games that claim a proof.
    pub proof_count: u64,
    /// The proofs that were checked on every heap that they require.
    pub accepted_proofs: Vec<AcceptedProof>,
    /// The proofs that were neither accepted nor rejected, with one entry for each class.
    pub unchecked_proofs: Vec<UncheckedProof>,
    /// Number of rows in `comparisons`, or `None` if the table was not checked.
    pub comparison_count: Option<u64>,
    /// Number of rows in `equivalences`, or `None` if the table was not checked.
    pub equivalence_count: Option<u64>,
}

/// The estimated work for checking one proof.
#[derive(Clone, Copy, Debug)]
pub struct ProofCost {
    /// `None` if there is no estimate.
    pub steps: Option<u64>,
    /// The part of the memory budget that the check needs.
    pub required_bytes: u64,
}

/// The unchecked proofs of games that have the same standard form.
#[derive(Debug)]
pub struct UncheckedProof {
    /// The canonical strings of the games.
    pub games: Vec<String>,
    /// The estimated processor time for checking them, or `None` if there is no estimate.
    pub cpu_time: Option<Duration>,
    /// The memory limit in bytes that the check needs, if it exceeds the current limit.
    pub required_memory: Option<u64>,
}

/// Counts of values, by verification method.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValueCounts {
    /// Total number of stored values.
    pub stored: u64,
    /// Stored values recomputed sequentially from heap 0.
    pub sequential: u64,
    /// Randomly sampled later values, each recomputed from the stored values before it.
    pub sampled: u64,
    /// Stored values that were not recomputed, but are implied by a checked proof.
    pub implied: u64,
    /// Values recomputed for heaps beyond the stored range.
    pub unstored: u64,
}

impl ValueCounts {
    /// Adds each count in `other` to the corresponding count in `self`.
    pub fn add_counts(&mut self, other: Self) {
        self.stored += other.stored;
        self.sequential += other.sequential;
        self.sampled += other.sampled;
        self.implied += other.implied;
        self.unstored += other.unstored;
    }
}

impl VerificationReport {
    pub(super) fn record_mismatch(&mut self, game: &str, mismatch: Mismatch) {
        self.mismatches.push(format!("{}: {mismatch}", game.escape_debug()));
    }

    pub(super) fn record_unchecked(&mut self, claim: UncheckedClaim, game: &str) {
        self.unchecked.entry(claim).or_default().push(game.to_owned());
    }
}

/// A proof that was checked on every heap that it requires.
#[derive(Clone, Debug)]
pub struct AcceptedProof {
    /// The canonical string of the game.
    pub game: String,
    /// The proved pattern.
    pub pattern: Pattern,
    /// The last heap that the proof requires.
    pub last_heap: u64,
}
