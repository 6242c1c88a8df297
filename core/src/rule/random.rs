//! Seeded random rules of every kind, for property tests.

use fastrand::Rng;

use super::Rule;

/// A category of random rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    /// Finitely many takes and no split.
    Subtraction,
    /// An unconstrained finite code that leaves at most two heaps.
    Octal,
    /// An octal code with `!`, `=` or clauses.
    Restricted,
    /// Infinitely many takes, with or without two-heap splits and clauses.
    UnlimitedTake,
    /// Two-heap splits among the repeating digits.
    RepeatingSplit,
    /// An unconstrained finite code with digits up to F.
    Hexadecimal,
    /// Splits into three or more heaps, with any feature of the notation.
    ManyHeaps,
}

impl RuleKind {
    /// All rule kinds.
    pub const ALL: [Self; 7] = [
        Self::Subtraction,
        Self::Octal,
        Self::Restricted,
        Self::UnlimitedTake,
        Self::RepeatingSplit,
        Self::Hexadecimal,
        Self::ManyHeaps,
    ];

    /// Generates a random rule of this kind.
    pub fn generate_rule(self, rng: &mut Rng) -> Rule {
        let text = self.generate_text(rng);
        text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
    }

    /// Generates the text of a random rule of this kind. The text is usually not canonical.
    pub fn generate_text(self, rng: &mut Rng) -> String {
        let (leading_digits, digits, repeating_digits, clause_weight) = match self {
            Self::Subtraction => ("0", "0 0 0 3 3 3 1 2", "", 0),
            Self::Octal => ("0 4", OCTAL_DIGITS, "", 0),
            Self::Restricted => ("0 4 4 4! 4=", RESTRICTED_DIGITS, "", 4),
            Self::UnlimitedTake => ("0 4 4 4 4! 4=", "0 0 1 2 3 3 3 3 6 7", "3 3 3 0 2 1", 2),
            Self::RepeatingSplit => ("0 4 4!", RESTRICTED_DIGITS, "0 3 4 6 7 7 7! 5=", 2),
            Self::Hexadecimal => ("0 0 0 4 8 C", "0 1 2 3 4 5 6 7 8 9 A B C D E F", "", 0),
            Self::ManyHeaps => {
                (MANY_HEAP_LEADING_DIGITS, MANY_HEAP_DIGITS, "0 3 3 3 7 8 B? 9! {2+}", 2)
            }
        };
        let max_len = if self == Self::Subtraction { 14 } else { 4 };
        let mut text = format!(
            "{}.{}",
            choose_token(rng, leading_digits),
            generate_digits(rng, digits, max_len)
        );
        match self {
            Self::Subtraction if rng.u8(..4) == 0 => {
                text += &format!(" take={}", generate_finite_set(rng))
            }
            Self::UnlimitedTake if rng.u8(..3) == 0 => {
                text +=
                    &format!(" take={},{}", generate_set(rng), choose_token(rng, INFINITE_SETS));
            }
            Self::ManyHeaps if rng.u8(..6) == 0 => text += &format!(" take={}", generate_set(rng)),
            Self::ManyHeaps if rng.u8(..3) > 0 => {}
            _ if repeating_digits.is_empty() => {}
            _ => text += &format!("[{}]", generate_digits(rng, repeating_digits, 3)),
        }
        for clause in ["some-part", "every-part", "split-heap"] {
            if rng.u8(..10) < clause_weight {
                text += &format!(" {clause}={}", generate_set(rng));
            }
        }
        text
    }
}

const OCTAL_DIGITS: &str = "0 1 2 3 4 5 6 7";
const RESTRICTED_DIGITS: &str = "0 1 2 3 4 5 6 7 4! 6! 7! 4= 7=";
const MANY_HEAP_LEADING_DIGITS: &str =
    "0 0 4 8 C G 8? 8! 8= C! {2+} {3+} {2+?} {2+!} {2+=} {2..5} {3!,4?}";
const MANY_HEAP_DIGITS: &str =
    "0 0 0 1 2 3 3 6 7 8 9 B F H V F? B! A= * {1,3+?} {0,4+!} {2=,3} {3!,3=} &40;";
/// Space-separated set expressions, each denoting an infinite set.
const INFINITE_SETS: &str = "odd even squares primes powers-of-2 fibonacci odd even triangular cubes \
                     factorials powers-of-3 2mod5 0mod3 1mod4 not(0mod3) not(2,3,7) not(primes) \
                     not(4,even) not(2,squares)";

/// Generates a random rule of a uniformly chosen kind.
pub fn generate_rule(rng: &mut Rng) -> Rule {
    RuleKind::ALL[rng.usize(..RuleKind::ALL.len())].generate_rule(rng)
}

/// Returns a maximum heap up to which the reference definition takes a few milliseconds on `rule`.
pub fn choose_max_test_heap(rule: &Rule) -> u64 {
    let has_repeating_split = rule.repeating_digits().iter().any(|digit| digit.can_split());
    match (rule.find_max_parts(), has_repeating_split) {
        (Some(..=2), false) => 300,
        (Some(..=2), true) | (Some(3), false) => 100,
        (Some(..=4), false) | (Some(3), true) => 56,
        (Some(..=5), false) => 40,
        _ => 22,
    }
}

fn choose_token<'a>(rng: &mut Rng, tokens: &'a str) -> &'a str {
    let tokens: Vec<_> = tokens.split(' ').collect();
    tokens[rng.usize(..tokens.len())]
}

fn generate_digits(rng: &mut Rng, tokens: &str, max_len: usize) -> String {
    (0..rng.usize(1..=max_len)).map(|_| choose_token(rng, tokens)).collect()
}

fn generate_finite_set(rng: &mut Rng) -> String {
    let max_size = if rng.u8(..4) == 0 { 90 } else { 8 };
    let generate_item = |rng: &mut Rng| match (rng.u32(1..=max_size), rng.u8(..3)) {
        (from, 0) => format!("{from}..{}", from + rng.u32(..max_size)),
        (size, _) => size.to_string(),
    };
    (0..rng.u8(1..=3)).map(|_| generate_item(rng)).collect::<Vec<_>>().join(",")
}

/// Generates the text of a random finite or infinite size set.
pub fn generate_set(rng: &mut Rng) -> String {
    match rng.u8(..8) {
        0..3 => generate_finite_set(rng),
        3 => format!("{}..", rng.u8(2..8)),
        4 => format!("{},{}..", generate_finite_set(rng), rng.u8(4..30)),
        5 => format!("{},{}", generate_finite_set(rng), choose_token(rng, INFINITE_SETS)),
        6 if rng.bool() => format!("not({})", generate_finite_set(rng)),
        6 if rng.bool() => {
            format!("{},{}", choose_token(rng, INFINITE_SETS), choose_token(rng, INFINITE_SETS))
        }
        _ => choose_token(rng, INFINITE_SETS).into(),
    }
}

/// `|`-separated rules in the notations that [`RuleKind::generate_text`] never produces.
pub const ALTERNATIVE_NOTATIONS: &str = "S(2, 5, 7)|S={1..3,9}|Subtraction([2,5])|Allbut(2,3) misère|CUT{1,3+}|\
    Lasker's Nim some_part = not(2 mod 5, 4)|couples-are-forever|4·(3)|0.13̇7̇|0.61111....|4.33…|\
    0.0^{9}7 misere|0.WX&40;{2,3=+}|take={powers-of-3,not(cubes,not(odd))}|Sink(2,5,7)|\
    take=seq(n * (3*n - 1) // 2),lucas|game.heap.Subtraction([2,3], allbut => true)|node-kayles";

/// Returns `text` with 1 to 3 random ranges replaced by random substrings of `source`.
pub fn mutate_text(rng: &mut Rng, text: &str, source: &str) -> String {
    let (mut text, source) = (Vec::from_iter(text.chars()), Vec::from_iter(source.chars()));
    for _ in 0..rng.u8(1..=3) {
        let (start, source_start) = (rng.usize(..=text.len()), rng.usize(..source.len()));
        let replaced_range = start..text.len().min(start + rng.usize(..3));
        let length = if rng.bool() { rng.usize(..2) } else { rng.usize(..8) };
        text.splice(replaced_range, source[source_start..].iter().take(length).copied());
    }
    String::from_iter(text)
}
