//! Explains a proof in English, with the name of its theorem and the numbers of its certificate.

use super::{Certificate, Pattern, Proof, ShiftCertificate, Theorem};

impl Proof {
    /// Returns complete sentences that state what was checked, and why that proves the pattern.
    pub fn describe_proof(&self) -> String {
        let Pattern { preperiod, period, saltus } = self.pattern;
        let last_heap = self.computed_to;
        let argument = match &self.certificate {
            Certificate::Shift(certificate) => self.describe_shift_argument(certificate),
            Certificate::RepeatedWindow(certificate) => format!(
                "The repeated-window theorem for sparse octal games extends this to all larger \
                 heaps. No heap from {} to {last_heap} is rare, and in the last period each value is \
                 determined by the removals and by the splits whose smaller part is at most {}.",
                certificate.max_small_part.saturating_add(1),
                certificate.max_small_part
            ),
            Certificate::Sandwich(certificate) => format!(
                "The sandwich theorem extends this to all larger heaps. The game {} has a subset of \
                 this game's moves, and the game {} has a superset. Both are proved to have these \
                 values, so every game between them has these values too.",
                certificate.lower.game, certificate.upper.game
            ),
            Certificate::Tame(normal) => {
                return format!(
                    "The game is tame, so by Conway's genus theory its misère quotient elements \
                     follow from its Grundy values in normal play. {}",
                    normal.describe_proof()
                );
            }
        };
        let relation = match (self.theorem, saltus) {
            (Theorem::Quotient, _) => {
                format!("heaps n and n + {period} have the same element of the misère quotient")
            }
            (_, 0) => format!("G(n + {period}) = G(n)"),
            _ => format!("G(n + {period}) = G(n) + {saltus}"),
        };
        let last_index = last_heap.saturating_sub(period);
        format!(
            "The computed values show that {relation} for {preperiod} <= n <= {last_index}. {argument}"
        )
    }

    fn describe_shift_argument(&self, certificate: &ShiftCertificate) -> String {
        let shift = certificate.multiple.saturating_mul(self.pattern.period);
        let describe_residue_check = || {
            format!(
                "For each residue of n modulo {shift}, a finite check shows that the mex of the options \
                 of heap n is the value that the pattern gives. The check compares values modulo {}.",
                certificate.modulus.unwrap_or(1)
            )
        };
        let describe_equal_options = || {
            format!(
                "The reason is that for every larger n, the options of heap n + {shift} have the \
                 same values as the options of heap n."
            )
        };
        let (name, reason) = match self.theorem {
            Theorem::GuySmith => ("The Guy–Smith periodicity theorem", describe_equal_options()),
            Theorem::UnequalParts => (
                "The Guy–Smith periodicity theorem, adapted to equal and unequal parts,",
                describe_equal_options(),
            ),
            Theorem::LookBack => (
                "The look-back theorem",
                format!(
                    "The value of each larger heap is a fixed function of a bounded number of \
                     preceding values, and those values have recurred at a distance of {shift}."
                ),
            ),
            Theorem::AllBut => (
                "The arithmetic periodicity theorem for all-but subtraction games",
                format!(
                    "The option values of a larger heap n are those of heap n - {shift} increased \
                     by {saltus}, together with every value below {saltus}.",
                    saltus = self.pattern.saltus
                ),
            ),
            Theorem::Residue => (
                "The residue theorem, which generalizes the proof for Lasker's Nim,",
                describe_residue_check(),
            ),
            Theorem::Austin => (
                "A variant of Austin's theorem on hexadecimal games",
                describe_residue_check()
                    + " The small values come from moves that leave two equal heaps, whose values \
                       cancel in the nim-sum.",
            ),
            Theorem::CancellingPair => (
                "The cancelling-pair theorem, a variant of Austin's theorem on hexadecimal games,",
                describe_residue_check()
                    + " The check includes moves that leave two large heaps whose values differ only \
                       in their lowest bits.",
            ),
            Theorem::Carries => (
                "The carries theorem",
                format!(
                    "For each residue of n modulo {shift}, the mex of the options of heap n is the value \
                     that the pattern gives. A finite automaton that reads the binary digits of n checks \
                     this for all heaps at once."
                ),
            ),
            // The other theorems have their own certificates.
            Theorem::Quotient | Theorem::RepeatedWindow | Theorem::Sandwich | Theorem::Tame => (
                "Plambeck's periodicity theorem for misère quotients",
                format!(
                    "The options of each larger heap n have the same elements as those of heap \
                     n - {shift}, so the quotient gains no new elements."
                ),
            ),
        };
        format!("{name} extends this to all larger heaps. {reason}")
    }
}
