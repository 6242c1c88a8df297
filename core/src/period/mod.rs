//! Pattern search and periodicity proofs. docs/proofs.md gives the mathematical arguments.
//!
//! The search only proposes a candidate. A theorem derives a window from the rule and the
//! candidate, which is proved if it holds on that window. A proof is therefore independent of the
//! heap at which the search ran.

mod all_but;
mod carries;
mod check;
mod description;
mod guy_smith;
mod look_back;
mod observed;
mod pattern;
mod pattern_check;
pub(crate) mod pattern_search;
mod proof;
mod prove;
pub(crate) mod regular;
pub mod repeated_window;
mod residue;
mod sandwich;
mod suffix_search;
#[cfg(test)]
mod tests;
mod theorem;
mod theorem_selection;
mod thresholds;
mod unequal_parts;
mod unproved;

pub use check::{check_certificate, check_pattern, check_proof, get_bound_proofs};
pub use observed::find_observed_pattern;
pub use pattern::Pattern;
pub use pattern_search::find_least_pattern;
pub use proof::{
    Certificate, Proof, ProofError, SandwichBound, SandwichCertificate, ShiftCertificate,
};
pub use prove::{derive_required_proof, find_proof, find_unproved_reason};
pub use theorem::Theorem;
pub use thresholds::Thresholds;
pub use unproved::{TheoremHypothesis, UnprovedReason, UnsupportedRuleReason};
