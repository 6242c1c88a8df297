//! The periodicity theorems and their names.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The theorem that proves a pattern. It displays as the `proof` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Theorem {
    /// Guy and Smith's theorem, for a regular rule without `!`, `?` or `=`, and saltus 0.
    GuySmith,
    /// The extension of Guy and Smith's theorem to codes with `!`, `?` or `=`.
    UnequalParts,
    /// Each value is a fixed function of a bounded number of preceding values.
    LookBack,
    /// A sparse octal game's window recurs after a period without rare heaps.
    RepeatedWindow,
    /// All but finitely many takes are allowed, and large heaps never split.
    AllBut,
    /// A finite check of residue classes, for a code with a repeating tail and a nonzero saltus.
    Residue,
    /// The residue certificate for a finite code. It uses the equal-pair idea of Austin's theorem,
    /// but different hypotheses.
    Austin,
    /// A finite automaton checks the mex rule on all heaps, for a pattern with a nonzero saltus.
    Carries,
    /// A rule with an irregular set lies between two proved rules that have equal values.
    Sandwich,
    /// Misère play: the quotient has stopped growing.
    Quotient,
    /// Misère play: the elements follow from the normal values.
    Tame,
    /// The residue certificate with pairs of unequal parts, and with any number of parts.
    CancellingPair,
}

impl Theorem {
    /// Every theorem, in declaration order.
    pub const ALL: [Self; 12] = [
        Self::GuySmith,
        Self::UnequalParts,
        Self::LookBack,
        Self::RepeatedWindow,
        Self::AllBut,
        Self::Residue,
        Self::Austin,
        Self::Carries,
        Self::Sandwich,
        Self::Quotient,
        Self::Tame,
        Self::CancellingPair,
    ];

    /// Returns the theorem's name, as stored in the `proof` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::GuySmith => "guy-smith",
            Self::UnequalParts => "unequal-parts",
            Self::LookBack => "look-back",
            Self::RepeatedWindow => "repeated-window",
            Self::AllBut => "all-but",
            Self::Residue => "residue",
            Self::Austin => "austin",
            Self::Carries => "carries",
            Self::Sandwich => "sandwich",
            Self::Quotient => "quotient",
            Self::Tame => "tame",
            Self::CancellingPair => "cancelling-pair",
        }
    }
}

impl fmt::Display for Theorem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}
