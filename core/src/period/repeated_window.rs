//! The repeated-window theorem, which proves a sparse game's period without its full history.
//!
//! A heap is *decided within A* if it is common and its value is the mex of its takes and of its
//! splits with a part of at most A. That mex reads only the first A values and the A + t values
//! before the heap. If those A + t values recur after a period whose heaps were all decided within
//! A, the same mexes recur indefinitely. They are the true values: with no rare heap above A, every
//! other split has two common parts and hence a rare value, which cannot change a common mex.

pub use super::proof::RepeatedWindowCertificate as Certificate;
use super::{Pattern, Proof, Theorem};
use crate::engine::Mask;
use crate::rule::Rule;

/// The theorem is used only if the Guy-Smith window would extend beyond this heap.
pub const GUY_SMITH_LIMIT: u64 = 1 << 26;
/// Lower bound on A, which is the least power of two that decides every heap of a period.
pub const MIN_SMALL_PART_LIMIT: u64 = 1 << 16;

impl Certificate {
    /// Returns the certificate for A = `max_small_part`, if the theorem applies to `rule`, `pattern`
    /// and `mask`.
    ///
    /// The caller must check three conditions up to the end of the window: `pattern` holds, no heap
    /// above `last_rare` is rare, and each heap in the window is decided within A.
    pub fn new(
        rule: &Rule,
        pattern: Pattern,
        mask: Mask,
        last_rare: u64,
        max_small_part: u64,
    ) -> Option<Self> {
        let preserves_class = mask.parity_offset.is_none()
            || mask.parity_offset == Mask::find_split_parity(rule)
                && pattern.period.is_multiple_of(2);
        let first_heap =
            pattern.preperiod.max(1) + max_small_part + rule.find_last_digit_index()?;
        (rule.is_octal() && pattern.saltus == 0 && preserves_class && last_rare <= max_small_part)
            .then(|| Self {
                max_small_part,
                mask: mask.bits,
                parity: mask.parity_offset.is_some(),
                window: [first_heap, first_heap + pattern.period - 1],
            })
    }

    /// Returns the proof of `pattern` by this certificate.
    pub fn into_proof(self, pattern: Pattern) -> Proof {
        let certificate = super::Certificate::RepeatedWindow(self);
        Proof {
            pattern,
            theorem: Theorem::RepeatedWindow,
            computed_to: self.window[1],
            certificate,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requires_every_hypothesis() {
        let compute_window = |rule: &str, period, saltus, parity_offset, last_rare| {
            let pattern = Pattern { preperiod: 100, period, saltus };
            let mask = Mask { bits: 6, parity_offset };
            Certificate::new(&rule.parse().unwrap(), pattern, mask, last_rare, 64).map(|c| c.window)
        };
        assert_eq!(compute_window("0.106", 10, 0, Some(true), 64), Some([167, 176]));
        assert_eq!(compute_window("0.106", 11, 0, None, 64), Some([167, 177]));
        assert_eq!(compute_window("0.106", 11, 0, Some(true), 64), None);
        assert_eq!(compute_window("0.106", 10, 0, Some(false), 64), None);
        assert_eq!(compute_window("0.106", 10, 0, Some(true), 65), None);
        assert_eq!(compute_window("0.106", 10, 2, None, 64), None);
        assert_eq!(compute_window("0.64", 10, 0, Some(true), 64), None);
        for rule in ["0.106!", "0.106[1]", "0.10E", "0.106 split-heap=9.."] {
            assert_eq!(compute_window(rule, 10, 0, None, 64), None, "{rule}");
        }
    }
}
