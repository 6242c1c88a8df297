//! Number and rule formatting for the templates.

use nimsweep_core::rule::{Rule, truncate_for_display};

/// Formats `n` with thousands separators, as in `1,234,567`. `None` gives an empty string.
pub fn format_number(n: Option<u64>) -> String {
    n.map(|n| indicatif::HumanCount(n).to_string()).unwrap_or_default()
}

/// Formats `n` with `noun`, as in `1 game` or `2,000 games`. `plural` gives an irregular plural.
pub fn format_count(n: u64, noun: &str, plural: Option<&str>) -> String {
    match (n, plural) {
        (1, _) => format!("1 {noun}"),
        (_, Some(plural)) => format!("{} {plural}", format_number(Some(n))),
        (_, None) => format!("{} {noun}s", format_number(Some(n))),
    }
}

/// Formats `n` exactly if it is below `exact_below`, and otherwise with at most three digits and an
/// SI suffix, as in `60.6M`.
pub fn abbreviate_number(n: u64, exact_below: u64) -> String {
    if n < exact_below.max(1000) {
        return n.to_string();
    }
    let thousands = n.ilog10() / 3;
    let scaled = n as f64 / 1000f64.powi(thousands as i32);
    let rounded = if scaled < 100.0 { (scaled * 10.0).round() / 10.0 } else { scaled.round() };
    format!("{rounded}{}", char::from(b" kMGTPE"[thousands as usize]))
}

/// Replaces the spaces around the operators in `formula` with non-breaking spaces.
pub fn prevent_line_breaks(formula: &str) -> String {
    ["+", "−", "=", "≡", "≢", "≠", "<", ">", "≤", "≥"].iter().fold(
        formula.into(),
        |text: String, operator| {
            text.replace(&format!(" {operator} "), &format!("\u{a0}{operator}\u{a0}"))
        },
    )
}

/// Returns the well-known name of `game` if it has one, and otherwise its short form.
pub fn format_game_name(game: &str) -> String {
    let name = game.parse::<Rule>().ok().and_then(|rule| rule.find_name());
    name.map_or_else(|| format_short_rule(game), String::from)
}

/// Joins `items` as an English list: `a, b and c`.
pub fn join_with_and(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// Returns the short form of the canonical rule string `game`, truncated for display.
pub fn format_short_rule(game: &str) -> String {
    truncate_for_display(
        &game.parse::<Rule>().map_or_else(|_| game.into(), |rule| rule.to_short_string()),
    )
}
