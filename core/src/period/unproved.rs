//! Reasons that an observed pattern has no proof.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Theorem;

/// The reason that a pattern has no proof. It displays as the `unproved_because` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnprovedReason {
    /// `theorem` proves the pattern if it holds up to `heap`.
    NeedsHeap {
        /// The applicable theorem.
        theorem: Theorem,
        /// The last heap of the theorem's window.
        heap: u64,
    },
    /// The hypotheses of `theorem` cannot be checked until `heap` is computed.
    NeedsAtLeast {
        /// The applicable theorem.
        theorem: Theorem,
        /// A lower bound on the last heap of the theorem's window.
        heap: u64,
    },
    /// No theorem applies to the rule.
    NoTheorem(UnsupportedRuleReason),
    /// A hypothesis fails for every modulus or bound that the computed range allows.
    HypothesisFailed {
        /// The theorem that was tried.
        theorem: Theorem,
        /// The hypothesis that failed.
        hypothesis: TheoremHypothesis,
    },
    /// Checking the theorem's hypotheses exceeds the step or memory limit.
    CostLimitExceeded(Theorem),
    /// The extrapolated pattern violates the mex rule at `heap`.
    ViolatesMexRule {
        /// The heap by which the pattern must fail.
        heap: u64,
    },
}

/// The reason that no theorem applies to a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnsupportedRuleReason {
    /// One of the rule's sets is not eventually periodic.
    IrregularSet,
    /// The number of parts per move is unbounded, and the saltus is 0.
    UnboundedParts,
    /// The saltus is nonzero, but the code is finite and leaves at most two heaps.
    Saltus,
    /// The rule uses misère play, which Grundy values do not decide.
    MiserePlay,
}

/// A hypothesis that is checked for each pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TheoremHypothesis {
    /// Residue hypothesis 1: each heap's value exceeds those of all heaps up to half its size.
    HalfHeapBound,
    /// Residue hypothesis 2: no split with two large parts has the predicted value.
    LargePartsExcluded,
    /// Residue hypothesis 3: every value below the predicted one is an option value.
    SmallerValuesCovered,
    /// A rule with periodic sets and a subset of the moves is proved to have the same values.
    LowerBound,
    /// A rule with periodic sets and a superset of the moves is proved to have the same values.
    UpperBound,
}

impl fmt::Display for UnprovedReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NeedsHeap { theorem, heap } => {
                write!(f, "the proof needs heap {heap} ({theorem})")
            }
            Self::NeedsAtLeast { theorem, heap } => {
                write!(f, "the proof needs heap {heap} at least ({theorem})")
            }
            Self::NoTheorem(reason) => write!(f, "no theorem covers the rule: {reason}"),
            Self::HypothesisFailed { theorem, hypothesis } => {
                write!(f, "a hypothesis of {theorem} fails: {hypothesis}")?;
                // These failures are reported only after the carries search has exceeded a limit.
                if matches!(theorem, Theorem::Residue | Theorem::Austin) {
                    f.write_str(", and the carries search exceeds its step limit")?;
                }
                Ok(())
            }
            Self::ViolatesMexRule { heap } => write!(f, "the pattern must break by heap {heap}"),
            Self::CostLimitExceeded(theorem) => {
                write!(f, "the hypotheses of {theorem} would take too long to check")
            }
        }
    }
}

impl fmt::Display for UnsupportedRuleReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::IrregularSet => "one of its sets never repeats",
            Self::UnboundedParts => "a move may leave any number of heaps, and there is no saltus",
            Self::Saltus => "a saltus needs a repeating tail or three heaps",
            Self::MiserePlay => "Grundy values do not decide misère play",
        })
    }
}

/// Displays the failure of the hypothesis, rather than its statement.
impl fmt::Display for TheoremHypothesis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::HalfHeapBound => "the value of a heap does not exceed the values of all heaps up to half its size",
            Self::LargePartsExcluded => "a split with two large parts may have the predicted value",
            Self::SmallerValuesCovered => {
                "some value below the predicted one is reached by no move that generalizes to larger \
                 heaps"
            }
            Self::LowerBound => {
                "no rule with periodic sets and fewer moves was proved to have the same values"
            }
            Self::UpperBound => {
                "no rule with periodic sets and more moves was proved to have the same values"
            }
        })
    }
}
