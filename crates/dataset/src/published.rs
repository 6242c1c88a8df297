//! The published record: periods of solved games and ranges searched for open games, with credits.
//!
//! Entries are indexed by standard form, so a rule also finds the entry of an equivalent rule. They
//! are used to compare finished results and to divide time among games. The engines and provers are
//! in another crate, so they cannot depend on this data.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Serialize;

use nimsweep_core::period::Pattern;
use nimsweep_core::rule::Rule;

/// Each row starts with the rule, pre-period, period, saltus and credit, and ends with a note. No
/// field contains a comma.
const SOLVED_CSV: &str = include_str!("../published.csv");
/// Each row starts with the rule, the number of heaps computed and the credit.
const OPEN_CSV: &str = include_str!("../published-open.csv");

/// The entries of each standard form, each with the shift of its rule.
type EntryIndex<T> = HashMap<String, Vec<(T, i64)>>;

static RESULTS: LazyLock<EntryIndex<PublishedResult>> =
    LazyLock::new(|| build_index(SOLVED_CSV, parse_result));
static RANGES: LazyLock<EntryIndex<PublishedRange>> =
    LazyLock::new(|| build_index(OPEN_CSV, parse_range));

/// A pattern from the literature, and its source.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PublishedResult {
    /// The published pattern, shifted to the heaps of the rule that was looked up.
    pub pattern: Pattern,
    /// The source, formatted as `author: publication`.
    pub credit: &'static str,
    /// The rule that the source lists: the rule that was looked up, or an equivalent one.
    pub game: &'static str,
    /// A sentence that qualifies the published figures, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

/// A range of heaps in which a published search found no period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PublishedRange {
    /// The number of heaps computed for `game`.
    pub heap_count: u64,
    /// The source, formatted as `author: publication`.
    pub credit: &'static str,
    /// The rule that the source lists: the rule that was looked up, or an equivalent one.
    pub game: &'static str,
}

/// The result of comparing a computed pattern with a published one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PublishedComparison {
    /// The patterns are equal.
    Agrees,
    /// The patterns are not equal.
    Differs,
    /// No pattern was found in the computed range.
    Unreached,
}

/// Returns whether the record has a pattern or a range for the rules whose standard form has the
/// canonical string `standard_form`.
pub fn has_published_entry(standard_form: &str) -> bool {
    RESULTS.contains_key(standard_form) || RANGES.contains_key(standard_form)
}

/// Returns the number of heaps of `rule` below which a search can add nothing to the record: its
/// published range, or the end of its published first period.
pub fn count_published_heaps(rule: &Rule) -> Option<u64> {
    let pattern = || PublishedResult::from_rule(rule).map(|result| result.pattern);
    let range = PublishedRange::from_rule(rule).map(|range| range.heap_count);
    range.or_else(|| pattern().map(|pattern| pattern.preperiod + pattern.period))
}

impl PublishedResult {
    /// Returns the published pattern of `rule` or of an equivalent rule, if there is one.
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        let (standard, shift) = rule.to_standard_form();
        let entries = RESULTS.get(&standard.to_string())?;
        let is_other_rule = |game: &str| game.parse::<Rule>().is_ok_and(|listed| listed != *rule);
        let &(mut result, listed_shift) =
            entries.iter().min_by_key(|(result, _)| is_other_rule(result.game))?;
        // Leading zeros move the last irregular heap, or remove it from the sequence.
        result.pattern.preperiod =
            result.pattern.preperiod.saturating_add_signed(shift - listed_shift);
        Some(result)
    }

    /// Parses `rule_text` and calls [`Self::from_rule`]. An invalid rule has no published result.
    pub fn from_rule_text(rule_text: &str) -> Option<Self> {
        Self::from_rule(&rule_text.parse().ok()?)
    }

    /// Compares the `computed` pattern with the published pattern.
    pub fn compare_pattern(&self, computed: Option<Pattern>) -> PublishedComparison {
        match computed {
            None => PublishedComparison::Unreached,
            Some(pattern) if pattern == self.pattern => PublishedComparison::Agrees,
            Some(_) => PublishedComparison::Differs,
        }
    }
}

impl PublishedRange {
    /// Returns the longest published range of `rule` and its equivalent rules, if there is one.
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        let entries = RANGES.get(&rule.to_standard_form().0.to_string())?;
        entries.iter().map(|&(range, _)| range).max_by_key(|range| range.heap_count)
    }

    /// Formats `heap_count` as a power of two, such as `2^43`, or else in scientific notation.
    pub fn format_heap_count(&self) -> String {
        if self.heap_count.is_power_of_two() {
            format!("2^{}", self.heap_count.ilog2())
        } else {
            format!("{:e}", self.heap_count)
        }
    }
}

/// Parses each row of `csv` with `parse_fields`, and indexes it by the standard form of its rule.
fn build_index<T>(
    csv: &'static str,
    parse_fields: fn(&[&'static str]) -> Option<T>,
) -> EntryIndex<T> {
    let mut index = EntryIndex::new();
    for line in csv.lines().skip(1) {
        let fields: Vec<_> = line.split(',').collect();
        let (Ok(rule), Some(entry)) = (fields[0].parse::<Rule>(), parse_fields(&fields)) else {
            panic!("invalid row in the embedded published record: {line}");
        };
        let (standard, shift) = rule.to_standard_form();
        index.entry(standard.to_string()).or_default().push((entry, shift));
    }
    index
}

fn parse_result(fields: &[&'static str]) -> Option<PublishedResult> {
    let &[game, preperiod, period, saltus, credit, .., note] = fields else { return None };
    let pattern = Pattern {
        preperiod: preperiod.parse().ok()?,
        period: period.parse().ok()?,
        saltus: saltus.parse().ok()?,
    };
    Some(PublishedResult { pattern, credit, game, note: (!note.is_empty()).then_some(note) })
}

fn parse_range(fields: &[&'static str]) -> Option<PublishedRange> {
    let &[game, heap_count, credit, ..] = fields else { return None };
    Some(PublishedRange { heap_count: heap_count.parse().ok()?, credit, game })
}

#[cfg(test)]
mod tests {
    use nimsweep_core::{Game, Goal, Isa};

    use super::*;

    fn find_range(rule_text: &str) -> Option<PublishedRange> {
        PublishedRange::from_rule(&rule_text.parse().unwrap())
    }

    #[test]
    fn entries_are_credited_and_disjoint() {
        assert!(RESULTS.values().flatten().all(|(result, _)| result.credit.contains(": ")));
        assert!(RANGES.values().flatten().all(|(range, _)| range.credit.contains(": ")));
        assert!(RANGES.keys().all(|standard| !RESULTS.contains_key(standard)));
    }

    #[test]
    fn comparison_requires_exact_pattern() {
        let kayles = PublishedResult::from_rule_text("0.77").unwrap();
        let make_pattern = |preperiod| Some(Pattern { preperiod, period: 12, saltus: 0 });
        assert_eq!(kayles.compare_pattern(make_pattern(71)), PublishedComparison::Agrees);
        assert_eq!(kayles.compare_pattern(make_pattern(72)), PublishedComparison::Differs);
        assert_eq!(kayles.compare_pattern(None), PublishedComparison::Unreached);
    }

    #[test]
    fn lookup_uses_standard_form() {
        assert_eq!(PublishedResult::from_rule_text("0.7706").unwrap().game, "4.404");
        assert_eq!(PublishedResult::from_rule_text("0.77 misere"), None);
        assert_eq!(PublishedResult::from_rule_text("0.6"), None);
        assert_eq!(find_range("0.04").unwrap().format_heap_count(), "2^35");
        assert_eq!(find_range("0.37").unwrap().format_heap_count(), "1.4e14");
        assert!(find_range("grundy").is_some() && find_range("0.77").is_none());
    }

    #[test]
    fn published_heaps_cover_open_and_solved_games() {
        let count_heaps = |text: &str| count_published_heaps(&text.parse().unwrap());
        assert_eq!(["0.167", "0.77", "0.4504"].map(count_heaps), [Some(1 << 43), Some(83), None]);
    }

    #[test]
    fn shifted_patterns_match_computed_patterns() {
        let codes = (0..0o2000).map(|code| format!("{}.{:03o}", code / 0o1000 * 4, code % 0o1000));
        let mut compared_count = 0;
        for code in codes.chain(["0.[2]".into()]) {
            let is_short = |result: &PublishedResult| result.pattern.preperiod < 300;
            let Some(result) = PublishedResult::from_rule_text(&code).filter(is_short) else {
                continue;
            };
            let mut game = Game::new(code.parse().unwrap(), Isa::best());
            game.advance(&Goal::heaps(2000), &mut |_| false).unwrap();
            assert_eq!(game.proof().map(|proof| proof.pattern), Some(result.pattern), "{code}");
            compared_count += 1;
        }
        assert!(compared_count > 250, "compared {compared_count} codes");
    }
}
