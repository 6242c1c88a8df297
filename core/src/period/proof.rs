//! Proofs, their certificates, and their text serialization in tables and stored files.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use super::{Pattern, Theorem};
use crate::rule::truncate_for_display;

/// A theorem whose hypotheses hold for a pattern.
///
/// The theorem and the certificate are serialized as text, so that stored files do not depend on
/// the order of enum variants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "ProofColumns", try_from = "ProofColumns")]
pub struct Proof {
    /// The proved pattern.
    pub pattern: Pattern,
    /// The theorem that proves `pattern`.
    pub theorem: Theorem,
    /// The last heap that the proof reads.
    pub computed_to: u64,
    /// The parameters with which `theorem` was applied.
    pub certificate: Certificate,
}

/// The parameters of a proof. It displays and serializes as the `certificate` column's JSON object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Certificate {
    /// The certificate of every theorem that has no variant of its own.
    Shift(ShiftCertificate),
    /// The certificate of [`Theorem::RepeatedWindow`].
    RepeatedWindow(RepeatedWindowCertificate),
    /// The certificate of [`Theorem::Sandwich`].
    Sandwich(Box<SandwichCertificate>),
    /// The certificate of [`Theorem::Tame`]: the proof for the same rule in normal play.
    Tame(#[serde(serialize_with = "TameCertificate::serialize_proof")] Box<Proof>),
}

/// The certificate of an induction that compares heaps a fixed number of periods apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShiftCertificate {
    /// The first and last heap on which the pattern was checked.
    pub window: [u64; 2],
    /// The distance between the compared heaps, in periods.
    pub multiple: u64,
    /// The power-of-two modulus M of a residue argument, if the proof uses one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modulus: Option<u64>,
}

/// The certificate of the repeated-window theorem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepeatedWindowCertificate {
    /// A, the upper bound on the smaller part of the splits that determine each value.
    #[serde(rename = "A")]
    pub max_small_part: u64,
    /// The bits of the mask that classifies heaps as common or rare.
    pub mask: u32,
    /// Whether the heap's parity counts as an additional mask bit.
    pub parity: bool,
    /// The first and last heap of the period whose values must be decided within A.
    pub window: [u64; 2],
}

/// The certificate of the sandwich theorem: a lower and an upper bounding game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SandwichCertificate {
    /// The first and last heap on which the pattern was checked.
    pub window: [u64; 2],
    /// The game whose moves are a subset of the rule's moves.
    pub lower: SandwichBound,
    /// The game whose moves are a superset of the rule's moves.
    pub upper: SandwichBound,
}

/// One bounding game of a sandwich, with the proof that it has the same pattern.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SandwichBound {
    /// The bounding game's rule, as a canonical string.
    pub game: String,
    /// The size up to which the bounding game's sets equal the original rule's sets.
    pub cut: u64,
    /// Above `cut`, the sets are unions of residue classes with this modulus.
    pub modulus: u64,
    /// The theorem that proves the pattern for `game`.
    pub proof: Theorem,
    /// The certificate of the proof for `game`.
    pub certificate: ShiftCertificate,
}

/// The reason that a claimed pattern or proof is invalid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProofError {
    /// The value of this heap differs from the pattern's prediction.
    #[error("heap {0} does not follow the pattern")]
    PatternMismatch(u64),
    /// The pattern also holds at this heap, which precedes the claimed pre-period.
    #[error("the pre-period is not minimal: the pattern also holds at heap {0}")]
    PreperiodNotLeast(u64),
    /// This proper divisor of the claimed period is also a period.
    #[error("the period is not minimal: {0} is a shorter period")]
    PeriodNotLeast(u64),
    /// The pattern's parameters are invalid for values that end at this heap.
    #[error("the pattern is out of range: its first period must end by heap {0}")]
    OutOfRange(u64),
    /// The theorem name is not in [`Theorem::ALL`].
    #[error("unknown theorem `{0}`")]
    UnknownTheorem(String),
    /// The certificate's JSON could not be parsed. Holds the parser's message.
    #[error("cannot parse the certificate: {0}")]
    MalformedCertificate(String),
    /// The theorem does not apply to the rule, pattern and certificate.
    #[error("the theorem's hypotheses do not hold for this rule, pattern and certificate")]
    HypothesesNotMet,
    /// The values of this bounding game differ from the rule's values.
    #[error("the values of sandwich bound `{0}` differ from the game's values")]
    BoundMismatch(String),
    /// The claimed proof differs from this proof, which the theorem requires.
    #[error("theorem `{}` requires certificate {} with computed_to = {}", .0.theorem, .0.certificate, .0.computed_to)]
    CertificateMismatch(Box<Proof>),
}

impl Proof {
    /// Parses a proof from the columns of a `periods` row. [`super::check_proof`] validates it.
    pub fn from_columns(
        pattern: Pattern,
        theorem: &str,
        computed_to: u64,
        certificate: &str,
    ) -> Result<Self, ProofError> {
        let theorem = theorem.parse()?;
        let certificate = match theorem {
            Theorem::RepeatedWindow => {
                serde_json::from_str(certificate).map(Certificate::RepeatedWindow)
            }
            Theorem::Sandwich => serde_json::from_str(certificate).map(Certificate::Sandwich),
            Theorem::Tame => {
                match serde_json::from_str::<TameCertificate<serde_json::Value>>(certificate) {
                    Ok(TameCertificate { normal }) => {
                        Ok(Certificate::Tame(Box::new(normal.into_proof()?)))
                    }
                    Err(error) => Err(error),
                }
            }
            _ => serde_json::from_str(certificate).map(Certificate::Shift),
        };
        let certificate =
            certificate.map_err(|error| ProofError::MalformedCertificate(error.to_string()))?;
        Ok(Self { pattern, theorem, computed_to, certificate })
    }
}

impl ShiftCertificate {
    pub(crate) fn new(pattern: Pattern, shift: u64, last_heap: u64) -> Self {
        Self {
            window: [pattern.preperiod, last_heap],
            multiple: shift / pattern.period,
            modulus: None,
        }
    }

    pub(crate) fn into_proof(self, theorem: Theorem, pattern: Pattern) -> Proof {
        let certificate = Certificate::Shift(self);
        Proof { pattern, theorem, computed_to: self.window[1], certificate }
    }
}

impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Theorem {
    type Err = ProofError;

    fn from_str(name: &str) -> Result<Self, ProofError> {
        let found = Self::ALL.into_iter().find(|theorem| theorem.as_str() == name);
        found.ok_or_else(|| ProofError::UnknownTheorem(truncate_for_display(name)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TameCertificate<C> {
    normal: NestedProof<C>,
}

impl TameCertificate<()> {
    fn serialize_proof<S: Serializer>(normal: &Proof, serializer: S) -> Result<S::Ok, S::Error> {
        TameCertificate { normal: NestedProof::from_proof(normal) }.serialize(serializer)
    }
}

/// A proof nested in another proof's certificate. Its JSON keys are the `periods` column names.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct NestedProof<C> {
    proof: Theorem,
    preperiod: u64,
    period: u64,
    saltus: u64,
    computed_to: u64,
    certificate: C,
}

impl<'a> NestedProof<&'a Certificate> {
    fn from_proof(proof: &'a Proof) -> Self {
        let Proof { pattern, theorem, computed_to, ref certificate } = *proof;
        let Pattern { preperiod, period, saltus } = pattern;
        Self { proof: theorem, preperiod, period, saltus, computed_to, certificate }
    }
}

impl NestedProof<serde_json::Value> {
    fn into_proof(self) -> Result<Proof, ProofError> {
        let Self { proof, preperiod, period, saltus, computed_to, certificate } = self;
        let pattern = Pattern { preperiod, period, saltus };
        Proof::from_columns(pattern, proof.as_str(), computed_to, &certificate.to_string())
    }
}

#[derive(Serialize, Deserialize)]
struct ProofColumns {
    pattern: Pattern,
    theorem: String,
    computed_to: u64,
    certificate: String,
}

impl From<Proof> for ProofColumns {
    fn from(Proof { pattern, theorem, computed_to, certificate }: Proof) -> Self {
        let (theorem, certificate) = (theorem.to_string(), certificate.to_string());
        Self { pattern, theorem, computed_to, certificate }
    }
}

impl TryFrom<ProofColumns> for Proof {
    type Error = ProofError;

    fn try_from(columns: ProofColumns) -> Result<Self, ProofError> {
        let ProofColumns { pattern, theorem, computed_to, certificate } = columns;
        Self::from_columns(pattern, &theorem, computed_to, &certificate)
    }
}
