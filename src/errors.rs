//! The errors that decide a command's exit code and the type of a Python exception.

use nimsweep_config::InvalidInputError;
use nimsweep_core::RuleError;

/// A requested value or outcome cannot be determined within the limits. The message names the limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnknownValueError(pub String);

/// Returns whether `error` was caused by invalid user input, which gives exit code 2.
pub fn is_invalid_input(error: &anyhow::Error) -> bool {
    error.is::<InvalidInputError>() || error.is::<RuleError>()
}
