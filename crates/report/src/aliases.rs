//! Search aliases: the other notations for a game's rule, which the page's search compares as text.

use nimsweep_core::rule::{Digit, Rule};

/// Maximum length of a short rule string for which aliases are generated.
const MAX_RULE_LEN: usize = 200;
/// Maximum size of a range that an alias also writes as a list, as in `1,2,3` for `1..3`.
const MAX_EXPANDED_RANGE_LEN: u64 = 16;
/// Maximum number of digits of a code that an alias rewrites.
const MAX_CODE_LEN: usize = 64;
const COMBINING_DOT_ABOVE: char = '\u{307}';

/// Returns the aliases of `rule`, followed by each set in its clauses, such as `{4,6}`.
pub fn list_aliases(rule: &Rule) -> Vec<String> {
    let short_text = rule.to_short_string();
    if short_text.len() > MAX_RULE_LEN {
        return Vec::new();
    }
    let mut texts = vec![rule.to_string(), short_text];
    texts.extend(move_takes_to_clause(&texts[0]));
    texts.retain(|text| text.len() <= MAX_RULE_LEN);
    texts.extend(texts.iter().map(|text| expand_ranges(text)).collect::<Vec<_>>());
    texts.sort_unstable();
    texts.dedup();

    let mut aliases = texts.clone();
    aliases.extend(texts.iter().flat_map(|text| list_notations(text)));
    let clauses = texts.iter().flat_map(|text| text.split(' ').skip(1));
    aliases.extend(clauses.filter_map(|clause| Some(format!("{{{}}}", clause.split_once('=')?.1))));
    aliases.sort_unstable();
    aliases.dedup();
    aliases
}

/// Splits `text` into its code and its clauses, which keep their leading space.
fn split_code(text: &str) -> (&str, &str) {
    text.split_at(text.find(' ').unwrap_or(text.len()))
}

/// Rewrites the code at the start of `text` in each other notation that the rule parser accepts.
fn list_notations(text: &str) -> Vec<String> {
    let (code, clauses) = split_code(text);
    let mut prefixes = Vec::new();
    if let Some((prefix, cycle)) = code.strip_suffix(']').and_then(|code| code.split_once('['))
        && cycle.chars().all(|char| char.is_ascii_alphanumeric())
    {
        let (first, rest) = cycle.split_at(1);
        let last_dot = String::from_iter((!rest.is_empty()).then_some(COMBINING_DOT_ABOVE));
        prefixes.push(format!("{prefix}{first}{COMBINING_DOT_ABOVE}{rest}{last_dot}"));
        prefixes.extend([3, 4].map(|count| format!("{prefix}{}...", cycle.repeat(count))));
    }
    if let Some(bits) =
        code.strip_suffix(".0").and_then(|digit| parse_digit(digit).filter(|&b| b > 3))
    {
        let part_counts = || (2..u64::BITS).filter(|count| bits >> count & 1 == 1);
        prefixes.push(format!("{{{}}}.0", join_numbers(part_counts())));
        prefixes.push(format!("CUT{{{}}}", join_numbers(part_counts().map(|count| count - 1))));
        prefixes.push(format!("&{bits};.0"));
    }
    let mut notations = Vec::from_iter(prefixes.into_iter().map(|prefix| prefix + clauses));
    for (name, named_text) in Rule::iter_game_names() {
        let rest = text.strip_prefix(named_text).filter(|rest| split_code(rest).0.is_empty());
        notations.extend(rest.map(|rest| format!("{name}{rest}")));
    }
    if let Some(takes) = text.strip_prefix("0.0 take=") {
        let (set, rest) = split_code(takes);
        notations.push(format!("take={takes}"));
        notations.extend(["S", "Sub", "Subtraction"].map(|name| format!("{name}({set}){rest}")));
        let complement = set.strip_prefix("not(").and_then(|set| set.strip_suffix(')'));
        let complement = complement.filter(|set| !set.contains(['(', ')']));
        notations.extend(complement.map(|set| format!("Allbut({set}){rest}")));
    }
    notations
}

fn parse_digit(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 32).ok().filter(|_| text.len() == 1)
}

fn join_numbers(numbers: impl Iterator<Item = impl ToString>) -> String {
    Vec::from_iter(numbers.map(|number| number.to_string())).join(",")
}

/// Moves the takes of a plain code to a clause: `0.77` becomes `0.44 take=1..2`. Returns `None` if
/// the code has no takes, or has modifiers or repeating digits other than `[3]`.
fn move_takes_to_clause(text: &str) -> Option<String> {
    let (code, clauses) = split_code(text);
    let (code, has_open_range) =
        code.strip_suffix("[3]").map_or((code, false), |code| (code, true));
    let (first_digit, digits) = code.split_once('.').filter(|_| code.len() <= MAX_CODE_LEN)?;
    let (mut other_digits, mut ranges) = (String::new(), Vec::<(usize, usize)>::new());
    let mut add_range = |start: usize, end: usize| match ranges.last_mut() {
        Some(last) if last.1 + 1 == start => last.1 = end,
        _ => ranges.push((start, end)),
    };
    for (size, char) in (1..).zip(digits.chars()) {
        let digit = Digit::from_bits(char.to_digit(32)?.into());
        let is_take = digit.includes(Digit::TAKE);
        other_digits.push(if is_take { digit.without_part_counts(3).as_char()? } else { char });
        if is_take {
            add_range(size, size);
        }
    }
    if has_open_range {
        add_range(digits.len() + 1, usize::MAX);
    }
    let format_range = |&(start, end): &(usize, usize)| match end {
        usize::MAX => format!("{start}.."),
        _ if end == start => start.to_string(),
        _ => format!("{start}..{end}"),
    };
    let takes = Vec::from_iter(ranges.iter().map(format_range)).join(",");
    let other_digits = other_digits.trim_end_matches('0');
    (!takes.is_empty()).then(|| format!("{first_digit}.{other_digits:0<1} take={takes}{clauses}"))
}

/// Replaces each short range in the clauses of `text` with the list of its members.
fn expand_ranges(text: &str) -> String {
    let expand_item = |item: &str| {
        let (start, end) = item.split_once("..")?;
        let (start, end): (u64, u64) = (start.parse().ok()?, end.parse().ok()?);
        (end.checked_sub(start)? < MAX_EXPANDED_RANGE_LEN).then(|| join_numbers(start..=end))
    };
    let (code, clauses) = split_code(text);
    let is_separator = |char: char| " =,()".contains(char);
    let items = clauses.split_inclusive(is_separator).map(|token| {
        let item = token.trim_end_matches(is_separator);
        expand_item(item).map_or_else(|| token.into(), |list| list + &token[item.len()..])
    });
    items.fold(code.into(), |text, item: String| text + &item)
}

#[cfg(test)]
mod tests {
    use nimsweep_core::rule::random::generate_rule;

    use super::*;

    #[test]
    fn aliases_parse_to_same_rule() {
        let mut rng = fastrand::Rng::with_seed(1);
        let examples =
            ["0.77", "lasker some-part=4,6", "Allbut(2,3,7)", "C.0", "S(1..3)", "couples"];
        let examples = examples.map(|text| text.parse::<Rule>().unwrap());
        for rule in examples.into_iter().chain((0..300).map(|_| generate_rule(&mut rng))) {
            let is_set = |alias: &String| alias.starts_with('{') && alias.ends_with('}');
            for alias in list_aliases(&rule).iter().filter(|alias| !is_set(alias)) {
                // Trailing dots are ambiguous for some codes, and then the parser rejects them.
                match alias.parse::<Rule>() {
                    Ok(parsed) => assert_eq!(parsed, rule, "{alias}"),
                    Err(error) => assert!(alias.contains("..."), "{alias}: {error}"),
                }
            }
        }
    }
}
