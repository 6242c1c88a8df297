//! Closed forms of sequences that have no period: a saltus for each residue, and 2-automatic
//! sequences.
//!
//! A structure is an observation, never a proof. It is inferred from the first heaps, and reported
//! only if it predicts the value of every other computed heap.

mod automaton;
mod per_residue;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use automaton::{Automaton, DigitOrder};
pub use per_residue::PerResiduePattern;

use crate::rule::Rule;

/// Minimum number of heaps for which the tests are run.
pub(crate) const MIN_HEAP_COUNT: u64 = 256;
/// Maximum number of heaps that the inference reads, which bounds its time and memory.
pub(crate) const MAX_SAMPLE_LEN: u64 = 1 << 16;
/// The sample must be this many times the largest size that the rule lists. In a shorter one, the
/// rule's last move has had too little effect on the values.
const MIN_SAMPLE_TO_RULE_RATIO: u64 = 8;

/// The result of testing a sequence with no pattern for a closed form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Structure {
    /// The tests found neither closed form.
    None,
    /// Each residue class of heaps has its own saltus.
    PerResidue(Box<PerResiduePattern>),
    /// A finite automaton computes the value from the binary digits of the heap.
    Automatic(Box<Automaton>),
}

/// The `structure` and `structure_detail` columns do not describe a [`Structure`].
#[derive(Debug, thiserror::Error)]
pub enum StructureError {
    /// `structure` has an unknown value.
    #[error("unknown structure `{0}`; expected none, per-residue or 2-automatic")]
    UnknownName(String),
    /// `structure_detail` is missing or is not the expected JSON.
    #[error("invalid structure_detail: {0}")]
    InvalidJson(#[from] serde_json::Error),
    /// `structure_detail` has the expected keys, with values that contradict each other.
    #[error("invalid structure_detail: a length, state index or denominator is out of range")]
    OutOfRange,
}

impl Structure {
    /// Infers a structure from `sample`, the values from heap 0. The result matches all of `sample`.
    pub(crate) fn infer_from_sample(rule: &Rule, sample: &[u32]) -> Self {
        if (sample.len() as u64) / MIN_SAMPLE_TO_RULE_RATIO < rule.find_max_listed_size() {
            return Self::None;
        }
        match per_residue::find_pattern(sample) {
            Some(pattern) if pattern.has_distinct_saltuses() => Self::PerResidue(pattern.into()),
            // An ordinary period is also 2-automatic, but the `observed` thresholds decide on it.
            Some(_) => Self::None,
            None => automaton::infer_automaton(sample)
                .map_or(Self::None, |automaton| Self::Automatic(automaton.into())),
        }
    }

    /// Returns whether the closed form gives `values` for the heaps from `first_heap`. It makes no
    /// claim about the heaps before its pre-period, and [`Self::None`] makes no claim at all.
    pub fn matches_values(&self, first_heap: u64, values: impl IntoIterator<Item = u64>) -> bool {
        let mut heaps = (first_heap..).zip(values);
        match self {
            Self::None => true,
            Self::PerResidue(pattern) => heaps.all(|(heap, value)| {
                heap < pattern.preperiod || pattern.predict_value(heap) == Some(value)
            }),
            Self::Automatic(automaton) => {
                heaps.all(|(heap, value)| automaton.predict_value(heap) == Some(value))
            }
        }
    }

    /// Returns the value of the `structure` column.
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::PerResidue(_) => "per-residue",
            Self::Automatic(_) => "2-automatic",
        }
    }

    /// Returns the value of the `structure_detail` column, which is null for [`Self::None`].
    pub fn to_detail_json(&self) -> Option<String> {
        let json = match self {
            Self::None => return None,
            Self::PerResidue(pattern) => serde_json::to_string(pattern),
            Self::Automatic(automaton) => serde_json::to_string(automaton),
        };
        Some(json.expect("a struct of integers serializes to JSON"))
    }

    /// Parses the columns that [`Self::name`] and [`Self::to_detail_json`] fill.
    pub fn from_columns(name: &str, detail: Option<&str>) -> Result<Self, StructureError> {
        let detail = detail.unwrap_or("null");
        let structure = match name {
            "none" => Self::None,
            "per-residue" => Self::PerResidue(serde_json::from_str(detail)?),
            "2-automatic" => Self::Automatic(serde_json::from_str(detail)?),
            _ => return Err(StructureError::UnknownName(name.into())),
        };
        let is_valid = match &structure {
            Self::None => true,
            Self::PerResidue(pattern) => pattern.is_valid(),
            Self::Automatic(automaton) => automaton.is_valid(),
        };
        if is_valid { Ok(structure) } else { Err(StructureError::OutOfRange) }
    }
}

/// Describes the closed form in one sentence without a final period.
impl fmt::Display for Structure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => f.write_str("no closed form was found"),
            Self::PerResidue(pattern) => pattern.fmt(f),
            Self::Automatic(automaton) => automaton.fmt(f),
        }
    }
}
