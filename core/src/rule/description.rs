//! Generates an English description of a rule.

use std::collections::BTreeMap;

use super::sizes::{NamedSet, SetItem};
use super::{Digit, Rule, SizeSet, SplitShape};

/// Maximum items in a described list. Longer lists are truncated; the canonical string is complete.
const MAX_ITEMS: usize = 12;

impl Rule {
    /// Describes the moves, then the clauses, in English sentences. For `0.77`, the result is
    /// "Remove 1 or 2 counters from a heap, leaving at most 2 heaps."
    pub fn describe_moves(&self) -> String {
        let mut moves = Vec::new();
        if self.get_digit(0).can_split() {
            moves.push(format!("split a heap into {}", describe_part_counts(self.get_digit(0))));
        }
        for (digit, amounts) in self.describe_removals_by_digit() {
            moves.push(match digit.all_part_counts().0 {
                1 => format!("remove a whole heap of {amounts}"),
                _ => {
                    format!("remove {amounts} from a heap, leaving {}", describe_part_counts(digit))
                }
            });
        }
        if moves.is_empty() {
            return "No heap has a move.".into();
        }
        let mut text = truncate_list(moves).join("; or ") + ".";
        text[..1].make_ascii_uppercase();
        let clauses = [
            (
                "A split is allowed only if the size of at least one part is",
                &self.clauses.some_part,
            ),
            ("A split is allowed only if the size of every part is", &self.clauses.every_part),
            ("A heap may be split only if its size is", &self.clauses.split_heap),
        ];
        for (sentence_start, set) in clauses {
            if let Some(set) = set {
                text += &format!(" {sentence_start} {}.", format_alternatives(describe_set(set)));
            }
        }
        if self.misere {
            text += " The player who cannot move wins.";
        }
        text
    }

    /// Returns each non-zero digit after the point with a description of its removal counts, ordered
    /// by the smallest count.
    fn describe_removals_by_digit(&self) -> Vec<(Digit, String)> {
        #[derive(Default)]
        struct DigitIndices {
            ranges: Vec<(u64, u64)>,
            progressions: Vec<u64>,
        }
        let cycle_len = self.code.cycle_len();
        let mut groups = BTreeMap::<Digit, DigitIndices>::new();
        for run in self.iter_runs().filter(|run| run.indices.end > 1) {
            let range = (run.indices.start.max(1), run.indices.end - 1);
            groups.entry(run.digit).or_default().ranges.push(range);
        }
        for (digit_index, &digit) in (self.prefix_len()..).zip(self.repeating_digits()) {
            let indices = groups.entry(digit).or_default();
            match cycle_len {
                1 => indices.ranges.push((digit_index, u64::MAX)),
                _ => indices.progressions.push(digit_index),
            }
        }
        groups.remove(&Digit::ZERO);
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, p)| p.ranges.first().map_or_else(|| p.progressions[0], |r| r.0));
        let describe_group = |(digit, indices): (Digit, DigitIndices)| {
            let mut items = describe_set(&SizeSet::from_ranges(indices.ranges));
            items.extend(
                indices.progressions.iter().map(|&first| format_progression(first, cycle_len)),
            );
            let amounts = match format_alternatives(items).as_str() {
                "1" => "1 counter".into(),
                "1 or more" => "any number of counters".into(),
                list => format!("{list} counters"),
            };
            (digit, amounts)
        };
        let mut phrases: Vec<_> = groups.into_iter().map(describe_group).collect();
        if !self.irregular_takes.is_empty() {
            phrases.push((Digit::TAKE, describe_irregular_takes(&self.irregular_takes)));
        }
        phrases
    }
}

fn describe_part_counts(digit: Digit) -> String {
    let counts = |shape| digit.get_part_counts(shape).0;
    let (equal, unequal) = (counts(SplitShape::Equal), counts(SplitShape::Mixed));
    // For two parts, "not all equal" is the same as "of different sizes", so clear bit 2.
    let not_all_equal = unequal & !equal & !4;
    let groups = [
        (equal & unequal, ""),
        (counts(SplitShape::Distinct) & !(equal & unequal) & !not_all_equal, " of different sizes"),
        (not_all_equal, " that are not all equal"),
        (equal & !unequal, " of equal size"),
    ];
    let describe_group = |&(bits, shape): &(u64, &str)| match bits {
        1 => "nothing".into(),
        2 => "one heap".into(),
        3 => "one heap or none".into(),
        u64::MAX => "any number of heaps".into(),
        _ if (bits + 1).is_power_of_two() => format!("at most {} heaps", bits.ilog2()),
        _ => {
            let counts = (0..64).filter(|count| bits >> count & 1 == 1);
            let ranges = counts.map(|n| (n, if n == 63 { u64::MAX } else { n })).collect();
            format!(
                "{} heaps{shape}",
                format_alternatives(describe_set(&SizeSet::from_ranges(ranges)))
            )
        }
    };
    groups.iter().filter(|group| group.0 != 0).map(describe_group).collect::<Vec<_>>().join(", or ")
}

fn describe_irregular_takes(takes: &SizeSet) -> String {
    format!("a number of counters that is {}", format_alternatives(describe_set(takes)))
}

/// Returns a noun phrase for a member of the set `name`.
fn describe_named_set(name: &NamedSet) -> String {
    let noun = match name {
        NamedSet::Powers(base) => return format!("a power of {base} (including 1)"),
        NamedSet::Sequence(sequence) => {
            let find_next = |&term: &u64| name.find_next_member(term + 1);
            let terms = std::iter::successors(find_next(&0), find_next).take(4);
            let terms = String::from_iter(terms.map(|term| format!("{term}, ")));
            return format!("a value of {} ({terms}…)", sequence.text);
        }
        NamedSet::Squares => "a square",
        NamedSet::Primes => "a prime",
        NamedSet::Fibonacci => "a Fibonacci number",
        NamedSet::Lucas => "a Lucas number",
        NamedSet::Cubes => "a cube",
        NamedSet::Factorials => "a factorial",
        NamedSet::Triangular
        | NamedSet::Pentagonal
        | NamedSet::Hexagonal
        | NamedSet::Pronic
        | NamedSet::Tetrahedral => return format!("a {name} number"),
    };
    noun.into()
}

fn format_progression(first: u64, step: u64) -> String {
    format!("{first}, {}, {}, …", first + step, first + 2 * step)
}

fn describe_set(set: &SizeSet) -> Vec<String> {
    set.to_items().into_iter().flat_map(describe_item).collect()
}

fn describe_item(item: SetItem) -> Vec<String> {
    vec![match item {
        SetItem::Range(from, u64::MAX) => format!("{from} or more"),
        SetItem::Range(from, to) if to - from < 2 => {
            return (from..=to).map(|n| n.to_string()).collect();
        }
        SetItem::Range(from, to) => format!("{from} to {to}"),
        SetItem::Class(1, 2) => "odd".into(),
        SetItem::Class(0, 2) => "even".into(),
        SetItem::Class(0, modulus) => format!("a multiple of {modulus}"),
        SetItem::Class(first, modulus) => format!("one of {}", format_progression(first, modulus)),
        SetItem::Named(name) => describe_named_set(&name),
        SetItem::Not(items) => match Vec::from_iter(items.into_iter().flat_map(describe_item)) {
            one if one.len() == 1 => format!("not {}", one[0]),
            many => format!("not ({})", format_alternatives(many)),
        },
    }]
}

fn truncate_list(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_ITEMS {
        items.splice(MAX_ITEMS - 2..items.len() - 1, ["…".into()]);
    }
    items
}

/// Joins `items` as "a, b or c".
fn format_alternatives(items: Vec<String>) -> String {
    match &truncate_list(items)[..] {
        [leading @ .., last] if !leading.is_empty() => format!("{} or {last}", leading.join(", ")),
        items => items.concat(),
    }
}
