//! Rule formatting: the canonical string, which is a game's key, and the short string for display.

use std::fmt::{self, Write};

use super::code::GameCode;
use super::sizes::{MAX_SIZE, ResidueSet};
use super::{Digit, Rule, SizeSet};

/// Maximum digits in a canonical code. Above this, takes are written as a `take=` clause.
const MAX_CANONICAL_DIGITS: u64 = 64;
/// Maximum digits after the point for which the short string keeps the code unchanged.
const MAX_SHORT_DIGITS: u64 = 6;
/// Minimum run length that the short string writes in run-length notation, as in `7^{8}`.
const MIN_ENCODED_RUN_LEN: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FormatStyle {
    Canonical,
    Short,
}

impl GameCode {
    fn count_digits_after_point(&self) -> u64 {
        self.len() - 1 + self.repeating_digits.len() as u64
    }

    /// Splits off the prefix digits that differ from the cycle only by a take. Returns the remaining
    /// code and the set of those takes. The cycle `[3]` becomes an open range.
    fn extract_listed_takes(&self) -> (Self, SizeSet) {
        let is_open = self.repeating_digits == [Digit::TAKE] && self.len() <= MAX_SIZE;
        let mut takes = Vec::from_iter(is_open.then_some((self.len(), u64::MAX)));
        let code = Self::from_runs(self.len(), self.cycle_len(), |digit_index| {
            let (digit, end) = self.find_run(digit_index);
            let end = if self.cycle_len() == 1 { end } else { digit_index + 1 };
            let cycle_digit = if is_open { Digit::ZERO } else { self.get_cycle_digit(digit_index) };
            if digit_index >= self.len() {
                return (cycle_digit, end);
            }
            let only_takes = digit != cycle_digit && digit == cycle_digit | Digit::TAKE;
            takes.extend(only_takes.then_some((digit_index, end - 1)));
            (if only_takes { cycle_digit } else { digit }, end)
        });
        (code, SizeSet::from_ranges(takes))
    }

    /// Returns the code with each digit 3 replaced by 0, and the set of those digits' indices.
    fn extract_take_digits(&self) -> (Self, SizeSet) {
        let code = Self::from_runs(self.len(), self.cycle_len(), |digit_index| {
            match self.find_run(digit_index) {
                (Digit::TAKE, end) => (Digit::ZERO, end),
                run => run,
            }
        });
        if self.cycle_len() > 1 {
            let flags = Vec::from_iter(
                (0..self.cycle_len()).map(|n| self.get_cycle_digit(n) == Digit::TAKE),
            );
            let is_take_digit = |digit_index| self.get_digit(digit_index) == Digit::TAKE;
            return (
                code,
                SizeSet::from_eventually_periodic(
                    ResidueSet::new(&flags),
                    self.len(),
                    is_take_digit,
                ),
            );
        }
        let take_runs = self.iter_runs().filter(|run| run.digit == Digit::TAKE);
        let listed = take_runs.map(|run| (run.indices.start, run.indices.end - 1));
        let open = (self.repeating_digits == [Digit::TAKE]).then_some((self.len(), u64::MAX));
        (code, SizeSet::from_ranges(listed.chain(open).collect()))
    }

    pub(super) fn write_code(&self, f: &mut fmt::Formatter, style: FormatStyle) -> fmt::Result {
        let mut digits =
            self.iter_runs().map(|run| run.digit).chain(self.repeating_digits.iter().copied());
        if !digits.any(|digit| digit == Digit::from_bits(29)) {
            return self.write_digits(f, style);
        }
        // Escape the digit sequence T, A, K, E=, which would parse as a `take=` clause.
        let text = fmt::from_fn(|f| self.write_digits(f, style)).to_string();
        f.write_str(&text.replace("TAKE=", "&29;AKE="))
    }

    fn write_digits(&self, f: &mut fmt::Formatter, style: FormatStyle) -> fmt::Result {
        let write_run = |f: &mut fmt::Formatter, digit: Digit, count: u64| match digit.as_char() {
            _ if style == FormatStyle::Short && count >= MIN_ENCODED_RUN_LEN => {
                write!(f, "{digit}^{{{count}}}")
            }
            Some(char) => (0..count).try_for_each(|_| f.write_char(char)),
            None => f.write_str(&digit.to_string().repeat(count as usize)),
        };
        write_run(f, self.get_digit(0), 1)?;
        f.write_str(if self.count_digits_after_point() == 0 { ".0" } else { "." })?;
        for run in self.iter_runs() {
            write_run(f, run.digit, run.indices.end - run.indices.start.max(1))?;
        }
        if !self.repeating_digits.is_empty() {
            f.write_str("[")?;
            for run in self.repeating_digits.chunk_by(|a, b| a == b) {
                write_run(f, run[0], run.len() as u64)?;
            }
            f.write_str("]")?;
        }
        Ok(())
    }
}

impl Rule {
    /// Formats the rule in its most readable form, such as `0.0 take=2,42` or `0.0^{25}7`. The
    /// result parses to the same rule.
    pub fn to_short_string(&self) -> String {
        let format_rule = |code: &GameCode, takes: &SizeSet| {
            fmt::from_fn(|f| self.write_rule(f, code, takes, FormatStyle::Short)).to_string()
        };
        let as_digits = format_rule(&self.code, &self.irregular_takes);
        if self.code.count_digits_after_point() <= MAX_SHORT_DIGITS {
            return as_digits;
        }
        let (code, takes) = self.code.extract_take_digits();
        let as_takes = format_rule(&code, &self.merge_irregular_takes(takes));
        let prefer_takes = code.count_digits_after_point() == 0
            || as_takes.len() < as_digits.len()
            || as_digits.contains('^') && !as_takes.contains('^');
        if prefer_takes { as_takes } else { as_digits }
    }

    fn merge_irregular_takes(&self, takes: SizeSet) -> SizeSet {
        SizeSet::from_union(vec![takes, self.irregular_takes.clone()]).expect(
            "irregular_takes has no residue classes, so the union's period is within MAX_SIZE",
        )
    }

    fn write_rule(
        &self,
        f: &mut fmt::Formatter,
        code: &GameCode,
        takes: &SizeSet,
        style: FormatStyle,
    ) -> fmt::Result {
        code.write_code(f, style)?;
        let [some_part, every_part, split_heap] = self.clauses.as_sets();
        let takes = (!takes.is_empty()).then_some(takes);
        write_clauses(f, [takes, some_part, every_part, split_heap], self.misere, style)
    }
}

/// Names of the set-valued clauses, in canonical order.
pub(super) const CLAUSE_NAMES: [&str; 4] = ["take", "some-part", "every-part", "split-heap"];

pub(super) fn write_clauses(
    f: &mut fmt::Formatter,
    sets: [Option<&SizeSet>; 4],
    misere: bool,
    style: FormatStyle,
) -> fmt::Result {
    for (name, set) in CLAUSE_NAMES.iter().zip(sets) {
        match (set, style) {
            (None, _) => {}
            (Some(set), FormatStyle::Canonical) => write!(f, " {name}={set}")?,
            (Some(set), FormatStyle::Short) => write!(f, " {name}={}", set.to_short_string())?,
        }
    }
    f.write_str(if misere { " misere" } else { "" })
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.code.count_digits_after_point() <= MAX_CANONICAL_DIGITS {
            return self.write_rule(f, &self.code, &self.irregular_takes, FormatStyle::Canonical);
        }
        let (code, takes) = self.code.extract_listed_takes();
        self.write_rule(f, &code, &self.merge_irregular_takes(takes), FormatStyle::Canonical)
    }
}
