//! Recognizes the families for which `lean/` proves a result for every parameter value.
//!
//! The page's fitted formulas still come from the dataset. This module decides which of them are
//! theorems, and which games a theorem is cited for.

use nimsweep_core::rule::Rule;

use super::data::{ReportData, RowSummary};
use super::lasker::LASKER_RULE;

/// The formulas of one metric of `4.0 take=1..k`, for even and for odd `k`.
pub type CappedFormulas = [&'static str; 2];

/// The statements of `capped_even` and `capped_odd`.
pub const CAPPED_PERIOD: CappedFormulas = ["k + 2", "k + 1"];
pub const CAPPED_PREPERIOD: CappedFormulas = ["1", "k + 1"];
pub const CAPPED_LAST_HEAP_OF_LASKER: CappedFormulas = ["k", "k + 1"];

/// Returns whether `formula`, in the parameter `param`, restates `proved` for `members`. Each member
/// must be the game `4.0 take=1..k` for its parameter value k.
pub fn is_capped_theorem<'a>(
    data: &ReportData,
    param: &str,
    mut members: impl Iterator<Item = (i64, &'a RowSummary)>,
    proved: CappedFormulas,
    formula: &str,
) -> bool {
    let mut has_parity = [false; 2];
    let is_capped_family = members.all(|(k, row)| {
        has_parity[k.rem_euclid(2) as usize] = true;
        is_same_game(data, row, &format!("4.0 take=1..{k}"))
    });
    let [even, odd] = proved.map(|formula| formula.replace('k', param));
    let expected = match has_parity {
        [true, true] => format!("{even} for even {param} and {odd} for odd {param}"),
        [true, false] => even,
        [false, _] => odd,
    };
    is_capped_family && formula == expected
}

/// Returns whether `row` is `lasker some-part=S` for its set S, with Lasker's Nim as its reference.
pub fn is_lasker_some_part(data: &ReportData, row: &RowSummary) -> bool {
    let Some((set, reference)) = row.set.zip(row.reference) else { return false };
    let sizes = Vec::from_iter(data.dictionaries.sets[set].iter().map(u64::to_string)).join(",");
    data.dictionaries.references[reference] == LASKER_RULE
        && is_same_game(data, row, &format!("{LASKER_RULE} some-part={sizes}"))
}

/// States the theorem `thue_morse_blocks` for the canonical rule string `game`. Returns `None` unless
/// the game is `lasker every-part=m..` for a power of two m ≥ 2.
pub fn describe_thue_morse_theorem(game: &str) -> Option<String> {
    let sizes = game.strip_prefix(LASKER_RULE)?.strip_prefix(" every-part=")?;
    let min_part: u64 = sizes.strip_suffix("..")?.parse().ok()?;
    (min_part >= 2 && min_part.is_power_of_two()).then(|| {
        format!(
            "It is proved in Lean, as thue_morse_blocks, that G(n) = n XOR 1 if n ≥ {min_part} and \
             ⌊n/{min_part}⌋ has an even number of one bits, and that G(n) = n otherwise."
        )
    })
}

fn is_same_game(data: &ReportData, row: &RowSummary, rule_text: &str) -> bool {
    let rule = rule_text.parse::<Rule>();
    rule.is_ok_and(|rule| rule.to_string() == data.dictionaries.get_game(row.game))
}
