//! Parsers for thread counts, durations and memory sizes, shared by flags and config keys.

use std::time::Duration;

use bytesize::ByteSize;

use crate::resources::{MIN_MEMORY, estimate_min_memory};
use nimsweep_core::count::{MAX_COUNT, parse_count};
use nimsweep_core::misere::MAX_BOUND;
use nimsweep_core::rule::truncate_for_display;

const MAX_THREADS: u64 = 1024;
const MAX_DURATION: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// The reason that a flag's or a key's value is invalid. A `String` field holds the value's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    /// The thread count is malformed or out of range.
    #[error("expected a thread count from 1 to {MAX_THREADS}")]
    InvalidThreadCount,
    /// The quotient bound is malformed or out of range.
    #[error("expected a quotient size from 1 to {MAX_BOUND}")]
    InvalidQuotientBound,
    /// The duration is zero.
    #[error("a time limit must be positive; omit it for no limit")]
    ZeroDuration,
    /// The duration exceeds the maximum.
    #[error("`{0}` exceeds the maximum time limit, 3650 days")]
    DurationTooLong(String),
    /// The text is not a duration.
    #[error("`{0}` is not a duration with a unit; write it like 90s, 20m, 8h or 1h30m")]
    MalformedDuration(String),
    /// The memory limit, which is the second field, is below the minimum.
    #[error(
        "`{0}` is {1}, below the minimum memory limit, which is {single_game}MiB for one game and \
         {sweep}MiB for a small sweep; write it like 256MiB or 16GiB",
        single_game = MIN_MEMORY >> 20,
        sweep = estimate_min_memory(1, 0).div_ceil(1 << 20)
    )]
    MemoryTooSmall(String, ByteSize),
    /// The text is not a memory size.
    #[error("`{0}` is not a memory size; write it like 256MiB or 16GiB")]
    MalformedMemory(String),
}

/// Parses a thread count from 1 to 1024.
pub fn parse_thread_count(text: &str) -> Result<usize, UnitError> {
    match parse_count(text) {
        Ok(thread_count @ 1..=MAX_THREADS) => Ok(thread_count as usize),
        _ => Err(UnitError::InvalidThreadCount),
    }
}

/// Parses the maximum number of elements of a misère quotient.
pub fn parse_quotient_bound(text: &str) -> Result<u32, UnitError> {
    match parse_count(text) {
        Ok(bound) if (1..=MAX_BOUND.into()).contains(&bound) => Ok(bound as u32),
        _ => Err(UnitError::InvalidQuotientBound),
    }
}

/// Parses a positive duration such as `90s`, `20m`, `1.5h` or `1h 30min`.
pub fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    let display_text = truncate_for_display(text.trim());
    match humantime::parse_duration(&text.trim().to_ascii_lowercase()) {
        Ok(Duration::ZERO) => Err(UnitError::ZeroDuration),
        Ok(duration) if duration <= MAX_DURATION => Ok(duration),
        Ok(_) | Err(humantime::DurationError::NumberOverflow) => {
            Err(UnitError::DurationTooLong(display_text))
        }
        Err(_) => Err(UnitError::MalformedDuration(display_text)),
    }
}

/// Parses a memory limit such as `256MiB` or `16 GB`, and returns it in bytes.
pub fn parse_memory(text: &str) -> Result<u64, UnitError> {
    let display_text = truncate_for_display(text.trim());
    match text.trim().replace('_', "").parse::<ByteSize>() {
        Ok(size) if size.as_u64() >= MIN_MEMORY => Ok(size.as_u64().min(MAX_COUNT)),
        Ok(size) => Err(UnitError::MemoryTooSmall(display_text, size)),
        Err(_) => Err(UnitError::MalformedMemory(display_text)),
    }
}
