//! Short phrases that the commands and the Python package share.

use indicatif::HumanCount;

use nimsweep_core::{Pattern, Rule};

/// Formats `rule` for display: its short form, followed by its name if it has one.
pub fn format_title(rule: &Rule) -> String {
    rule.find_name()
        .map_or(rule.to_short_string(), |name| format!("{} ({name})", rule.to_short_string()))
}

/// Formats `count` with thousands separators, followed by `noun` in the singular or plural.
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Formats a pattern as "pre-period 71, period 12", followed by the saltus unless it is 0.
pub fn format_pattern(Pattern { preperiod, period, saltus }: Pattern) -> String {
    let saltus = if saltus == 0 { String::new() } else { format!(", saltus {saltus}") };
    format!("pre-period {preperiod}, period {period}{saltus}")
}
