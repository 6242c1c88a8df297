//! The errors of a check: a claim that is false, or a file that cannot be read.

use nimsweep_core::game::Status;
use nimsweep_core::period::{Pattern, ProofError};
use nimsweep_dataset::StoppedBy;

use super::misere::QuotientMismatch;

/// The reason that a check did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// A claim is false. The report lists it, and the other games are still checked.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// A file cannot be read. This says nothing about the claim, and ends the verification.
    #[error(transparent)]
    Read(#[from] anyhow::Error),
}

/// A claim about one game that contradicts the game's values or another claim.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("{name} is {actual}, but should be {expected}")]
    Column { name: String, actual: String, expected: String },
    #[error("missing row in {0}")]
    MissingRow(String),
    #[error("unexpected row in {0}")]
    UnexpectedRow(String),
    #[error("has rows in other tables, but is not in the config")]
    UnknownGame,
    #[error("the game's rows in periods.parquet are inconsistent")]
    InconsistentRows,
    #[error("`status` \"{0}\" is inconsistent with the pattern and proof columns")]
    InconsistentStatus(Status),
    #[error("`stopped_by` = \"{0}\" is invalid for this row")]
    InvalidStopReason(StoppedBy),
    #[error("`unproved_because` is null, but the pattern is only observed")]
    MissingUnprovedReason,
    #[error("`quotient_order`, `quotient_p` and `tame` must be null in normal play")]
    QuotientInNormalPlay,
    #[error("`max_value` must be null if and only if the game is misère")]
    InvalidMaxValue,
    #[error("`max_value` is less than the game's value {0}")]
    MaxValueExceeded(u64),
    #[error("incorrect hash of the first 2^{0} values in prefixes.parquet")]
    PrefixHash(usize),
    #[error("value {value}, of heap {heap}, has no row in counts.parquet")]
    MissingCount { value: u64, heap: u64 },
    #[error("the heaps in {0} are not those that the game's row describes")]
    ListedHeaps(&'static str),
    #[error("invalid `structure` or `structure_detail`: {0}")]
    InvalidStructure(String),
    #[error("`structure_detail` does not give the value of some heap up to {0}")]
    StructureValues(u64),

    #[error("heap {0} has no row in values/")]
    MissingHeap(u64),
    #[error("heap {0} has two rows in values/")]
    DuplicateHeap(u64),
    #[error("heap {0} has a row in values/, but exceeds `stored_to`")]
    HeapExceedsStoredTo(u64),
    #[error("heap {0} is not at the location recorded in the footers of values/")]
    IncorrectFooter(u64),
    #[error("heap {heap} is stored as {stored}, but its value is {value}")]
    StoredValue { heap: usize, stored: u32, value: u32 },
    #[error("heap {0} is stored as a value above the bound implied by the preceding values")]
    StoredValueOutOfRange(usize),
    #[error("the stored values differ from the checked values at or before heap {0}")]
    StoredDigest(u64),
    #[error("heap {heap} is stored as {element}, which is not a valid tame heap element")]
    InvalidTameElement { heap: usize, element: u32 },
    #[error("in normal play, {0}")]
    NormalPlay(Box<Mismatch>),

    #[error(transparent)]
    Proof(#[from] ProofError),
    #[error("{}: {error}", format_pattern(.pattern))]
    Pattern { pattern: Pattern, error: ProofError },
    #[error("{}: `computed_to` is below the observation thresholds", format_pattern(.0))]
    BelowThresholds(Pattern),
    #[error("the pattern contradicts that of {0}, which has the same standard form")]
    ClassPattern(String),
    #[error("the values differ from those of the game's standard form")]
    ClassValues,
    #[error("heap {heap} was computed as {value}, but has an option of that value")]
    ValueIsOption { heap: usize, value: u16 },
    #[error(
        "heap {heap} has no option of value {option}, so its value is not {value}; the engine or \
         the rare-heap columns that it starts from are incorrect"
    )]
    MissingOption { heap: usize, value: u16, option: u16 },
    #[error("heap {heap} is rare, but the last rare heap is claimed to be at most {max_rare_heap}")]
    LateRareHeap { heap: usize, max_rare_heap: usize },
    #[error("the engine's split of heap {heap} with the part {part} does not have value {option}")]
    FalseWitness { heap: usize, part: usize, option: u16 },
    #[error(
        "invalid certificate: heap {heap} requires a split whose smaller part exceeds A = {limit}"
    )]
    PartLimitExceeded { heap: usize, limit: usize },

    #[error("`same_as` {same_as:?}: {mismatch}")]
    Equivalence { same_as: String, mismatch: Box<Mismatch> },
    #[error("not the representative of its class")]
    NotRepresentative,
    #[error("the value sequences differ at heap {0}")]
    SequencesDifferAt(usize),
    #[error("the value sequences differ at or before heap {0}")]
    SequencesDifferBy(i64),
    #[error("`evidence` {0:?} does not hold")]
    InvalidEvidence(String),

    #[error(transparent)]
    Quotient(#[from] QuotientMismatch),
}

impl Mismatch {
    /// Returns a function that adds `pattern` to a proof error.
    pub fn for_pattern(pattern: Pattern) -> impl Fn(ProofError) -> Self + Copy {
        move |error| Self::Pattern { pattern, error }
    }
}

fn format_pattern(Pattern { preperiod, period, saltus }: &Pattern) -> String {
    format!("pre-period {preperiod}, period {period}, saltus {saltus}")
}

/// Returns a mismatch for the column `name` if `actual` differs from `expected`.
pub fn check_equal<T: PartialEq + serde::Serialize>(
    name: &str,
    actual: T,
    expected: T,
) -> Result<(), Mismatch> {
    if actual == expected {
        return Ok(());
    }
    let [actual, expected] = [actual, expected].map(|value| serde_json::json!(value).to_string());
    Err(Mismatch::Column { name: name.into(), actual, expected })
}
