//! Constructs a game from previously computed values, such as those in a dataset.

use super::history::ValueHistory;
use super::{Game, GameSettings, GameState};
use crate::engine::{Isa, Mask};
use crate::period::{self, Certificate, Proof, ProofError, repeated_window};
use crate::rule::Rule;

/// Maximum window length for proofs that can be checked only after the window is expanded.
const MAX_UNCHECKED_WINDOW_LEN: u64 = 1 << 26;

/// An error from [`Game::from_values`] or [`Game::from_proof`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    /// The rule is in misère play, whose values are meaningful only with their quotient.
    #[error("cannot construct a misère game from values: they depend on its quotient")]
    MisereUnsupported,
    /// The value at this heap is too large to be a mex of earlier values.
    #[error("invalid value at heap {0}: exceeds the maximum possible mex")]
    InvalidValue(u64),
    /// The values up to this heap, which the proof requires, cannot be allocated.
    #[error("cannot allocate values up to the proof's `computed_to` = {0}")]
    ProofTooLong(u64),
    /// The proof failed validation.
    #[error(transparent)]
    InvalidProof(#[from] ProofError),
}

impl Game {
    /// Creates a game that resumes from `values`, which start at heap 0 and are not recomputed.
    pub fn from_values(rule: Rule, isa: Isa, mut values: Vec<u32>) -> Result<Self, StartError> {
        if rule.is_misere() {
            return Err(StartError::MisereUnsupported);
        }
        if values.is_empty() {
            values.push(0);
        }
        // Option values use only bits of earlier values, so a mex is at most the next power of two.
        // This check prevents a corrupt value from inflating the engine's tables.
        let mut max_value = 0;
        for (heap, &value) in (0..).zip(&values) {
            if u64::from(value) > max_value {
                return Err(StartError::InvalidValue(heap));
            }
            max_value = max_value.max((u64::from(value) + 1).next_power_of_two());
        }
        let state = GameState::Normal(Box::new(ValueHistory::from_values(&rule, values)));
        Ok(Self::from_parts(rule, GameSettings::new(isa), state, None))
    }

    /// Creates a proved game from `proof` and `values`, which must include the first period.
    ///
    /// `values` must follow the pattern, and `proof` must meet its theorem's requirements. The
    /// pattern is assumed to hold beyond `values`.
    pub fn from_proof(
        rule: Rule,
        isa: Isa,
        proof: Proof,
        mut values: Vec<u32>,
    ) -> Result<Self, StartError> {
        if rule.is_misere() {
            return Err(StartError::MisereUnsupported);
        }
        let (pattern, last_heap) = (proof.pattern, proof.computed_to);
        period::check_pattern(pattern, &values)?;
        let is_checked = match proof.certificate {
            Certificate::RepeatedWindow(claimed) => {
                check_repeated_window(&rule, &proof, claimed).map(|()| true)
            }
            Certificate::Shift(_) if pattern.saltus == 0 => {
                period::check_certificate(&rule, &proof, &[]).map(|()| true)
            }
            _ => Ok(false),
        }?;
        if !is_checked && last_heap > MAX_UNCHECKED_WINDOW_LEN.max(values.len() as u64) {
            return Err(StartError::ProofTooLong(last_heap));
        }
        let additional = (last_heap as usize + 1).saturating_sub(values.len());
        values.try_reserve_exact(additional).map_err(|_| StartError::ProofTooLong(last_heap))?;
        for heap in values.len() as u64..=last_heap {
            let value = u64::from(values[(heap - pattern.period) as usize]) + pattern.saltus;
            values.push(value.try_into().map_err(|_| StartError::InvalidValue(heap))?);
        }
        if !is_checked {
            period::check_proof(&rule, &proof, &values)?;
        }
        values.truncate(last_heap as usize + 1);
        Ok(Self { proof: Some(proof), ..Self::from_values(rule, isa, values)? })
    }
}

fn check_repeated_window(
    rule: &Rule,
    proof: &Proof,
    claimed: repeated_window::Certificate,
) -> Result<(), ProofError> {
    let (pattern, position) = (proof.pattern, Mask::find_split_parity(rule));
    let mask = Mask { bits: claimed.mask, parity_offset: position.filter(|_| claimed.parity) };
    // A repeated window is valid only if it requires fewer heaps than the standard theorem.
    let standard_last_heap = period::derive_required_proof(rule, pattern)
        .map_or(0, |standard_last_heap| standard_last_heap.computed_to);
    let expected = (claimed.max_small_part < standard_last_heap
        && proof.computed_to < standard_last_heap)
        .then(|| repeated_window::Certificate::new(rule, pattern, mask, 0, claimed.max_small_part));
    let is_expected =
        expected.flatten().is_some_and(|certificate| certificate.into_proof(pattern) == *proof);
    if is_expected { Ok(()) } else { Err(ProofError::HypothesesNotMet) }
}
