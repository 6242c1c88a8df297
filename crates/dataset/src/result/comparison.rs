//! The progress of comparing a game's values with those of a reference game.

use serde::{Deserialize, Serialize};

use super::ContradictionError;

/// The progress of comparing a game's values with those of one reference game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReferenceComparison {
    /// The canonical rule string of the reference.
    pub reference: String,
    /// The values of heaps `0..equal_count` are equal in both games.
    pub equal_count: u64,
    /// The result for heaps from `equal_count` onward.
    pub state: ComparisonState,
}

/// The result of a [`ReferenceComparison`] for heaps from `equal_count` onward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ComparisonState {
    /// These heaps have not been compared.
    NotCompared,
    /// The values differ at heap `equal_count`.
    Differs,
    /// Both games are proved, and their values are equal at every heap.
    Equal,
}

impl ReferenceComparison {
    /// Returns the first heap at which the values differ, if one was found.
    pub fn first_difference(&self) -> Option<u64> {
        (self.state == ComparisonState::Differs).then_some(self.equal_count)
    }

    /// Returns the last heap compared, or `None` if no heap was compared.
    pub fn compared_to(&self) -> Option<u64> {
        self.first_difference().or(self.equal_count.checked_sub(1))
    }

    /// Returns whether this comparison states that the values are equal at `heap`.
    fn is_equal_at(&self, heap: u64) -> bool {
        heap < self.equal_count || self.state == ComparisonState::Equal
    }
}

/// Returns the most complete of `comparisons` for each reference, sorted by reference.
pub(super) fn merge_comparisons(
    mut comparisons: Vec<ReferenceComparison>,
) -> Result<Vec<ReferenceComparison>, ContradictionError> {
    comparisons.sort_by(|a, b| a.reference.cmp(&b.reference));
    let merge_group = |group: &[ReferenceComparison]| {
        let reference = group[0].reference.clone();
        let mut differences = group.iter().filter_map(ReferenceComparison::first_difference);
        if differences.any(|heap| group.iter().any(|other| other.is_equal_at(heap))) {
            return Err(ContradictionError::Comparisons(reference));
        }
        let empty = ReferenceComparison { reference, equal_count: 0, ..group[0] };
        Ok(group.iter().fold(empty, |merged, other| ReferenceComparison {
            equal_count: merged.equal_count.max(other.equal_count),
            state: merged.state.max(other.state),
            ..merged
        }))
    };
    comparisons.chunk_by(|a, b| a.reference == b.reference).map(merge_group).collect()
}
