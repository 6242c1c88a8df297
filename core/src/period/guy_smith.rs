//! Guy and Smith's periodicity theorem, generalized to any bounded number of parts.
//!
//! The largest part of a large heap can shrink or grow by a period, so heaps one period apart have
//! the same option values. A repeating tail and periodic size sets only lengthen the window.

use super::regular::RegularRule;
use super::{Pattern, ShiftCertificate};

/// Returns the window on which `pattern` must hold, for a code without `!`, `?` or `=`.
pub fn build_certificate(game: &RegularRule, pattern: Pattern) -> Option<ShiftCertificate> {
    let stride = game.compute_stride(pattern.period)?;
    // With a tail, one part suffices for the proof, but gives too short a window to find the period.
    let max_parts = if game.has_tail() { game.max_parts.max(2) } else { game.max_parts };
    // `min_free_part` is at least 1, because a part cannot shrink to size 0.
    let window_end = max_parts.checked_mul(game.compute_min_free_part(pattern) + stride)?
        + game.compute_max_irreducible_removal(stride);
    Some(ShiftCertificate::new(pattern, stride, window_end.max(game.heaps_from + stride) - 1))
}
