//! Guy and Smith's argument, extended to codes with `!`, `?` or `=`.
//!
//! Shrinking the largest part may make it equal to another, so the window is long enough to shrink
//! a different part. Parts that must remain equal shrink together, which requires a larger shift.

use num_integer::Integer;

use super::regular::RegularRule;
use super::{Pattern, ShiftCertificate};
use crate::rule::SplitShape;

/// Returns the window on which `pattern` must hold, or `None` if the shift exceeds `MAX_HEAP`.
pub fn build_certificate(game: &RegularRule, pattern: Pattern) -> Option<ShiftCertificate> {
    let equal_only_counts = game.rule.iter_digits().fold(0, |counts, digit| {
        counts
            | digit.get_part_counts(SplitShape::Equal).0
                & !digit.get_part_counts(SplitShape::Mixed).0
    });
    let shift_multiple =
        (2..=game.max_parts)
            .filter(|count| equal_only_counts >> count & 1 == 1)
            .try_fold(1u64, |multiple, count| multiple.checked_mul(count / multiple.gcd(&count)))?;
    let stride = game.compute_stride(pattern.period)?;
    let shift = stride.checked_mul(shift_multiple).filter(|&shift| shift <= Pattern::MAX_HEAP)?;
    // If no part of a split into distinct parts can shrink by `stride`, their sum is below this bound.
    let irreducible_total = game.max_parts * game.compute_min_free_part(pattern)
        + stride * (1..=game.max_parts).sum::<u64>();
    let window_end =
        irreducible_total + shift - stride + game.compute_max_irreducible_removal(shift);
    Some(ShiftCertificate::new(pattern, shift, window_end.max(game.heaps_from + shift) - 1))
}
