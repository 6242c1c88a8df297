//! The parser for non-negative integers, shared by flags, config keys and expressions.

use crate::rule::truncate_for_display;

/// Maximum count. Table columns are signed 64-bit integers, in which `MAX_COUNT + 1` also fits.
pub const MAX_COUNT: u64 = 1 << 62;

/// The reason that [`parse_count`] rejected a text. Each variant holds the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CountError {
    /// The number exceeds [`MAX_COUNT`].
    #[error("`{0}` exceeds the maximum count, 2^62")]
    TooLarge(String),
    /// The text is not a non-negative integer.
    #[error("`{0}` is not a non-negative integer; write it like 2000, 1_000_000, 1e6 or 2^20")]
    Malformed(String),
}

/// Parses `1000000`, `1_000_000`, `1e6`, `1000.0`, `2.5e9` or `2^20` as an exact integer.
pub fn parse_count(text: &str) -> Result<u64, CountError> {
    let normalized =
        text.to_ascii_lowercase().replace('_', "").replace("**", "^").replace("e+", "e");
    // Saturate on overflow, to distinguish an out-of-range number from a malformed one.
    let parse_digits = |text: &str| {
        let text = text.trim();
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
            .then(|| text.parse().unwrap_or(u128::MAX))
    };
    let power = |base: u128, exponent: u128| base.saturating_pow(exponent.min(128) as u32);
    let count = || match normalized.split_once('^') {
        Some((base, exponent)) => Some(power(parse_digits(base)?, parse_digits(exponent)?)),
        // Accept `1000.0`, a serialized float. Reject `1.000`, whose dot may be a thousands separator.
        None if !normalized.contains('e') => {
            parse_digits(normalized.strip_suffix(".0").unwrap_or(&normalized))
        }
        None => {
            let (mantissa, exponent) = normalized.split_once('e')?;
            let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            let fraction = fraction.trim_end_matches('0');
            let exponent = parse_digits(exponent)?.checked_sub(fraction.len() as u128)?;
            Some(
                parse_digits(&format!("{integer_part}{fraction}"))?
                    .saturating_mul(power(10, exponent)),
            )
        }
    };
    match count() {
        Some(count) if count <= u128::from(MAX_COUNT) => Ok(count as u64),
        Some(_) => Err(CountError::TooLarge(truncate_for_display(text.trim()))),
        None => Err(CountError::Malformed(truncate_for_display(text.trim()))),
    }
}
