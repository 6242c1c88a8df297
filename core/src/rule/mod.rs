//! Rules of take-and-break games: notation, size sets, and canonical and standard forms.

mod bounds;
mod code;
mod description;
mod digit;
mod formatting;
mod options;
mod parser;
pub mod random;
mod sizes;
mod standard_form;
#[cfg(test)]
mod tests;

pub use code::DigitRun;
use code::GameCode;
pub use digit::{Digit, MAX_PARTS, PartCounts, SplitShape};
pub use parser::{ParseCostEstimate, RuleError, find_closest_match, locate_code_digits};
pub use sizes::{MAX_SIZE, SizeSet};
use sizes::{NamedSet, compute_common_period};

/// Truncates `text` to 60 characters and replaces control characters, for quoting in a message.
pub fn truncate_for_display(text: &str) -> String {
    let to_printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    let ellipsis = text.chars().nth(60).map(|_| '…');
    text.chars().take(60).map(to_printable).chain(ellipsis).collect()
}

/// The clauses that constrain splits, which are moves that leave two or more heaps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SplitClauses {
    /// At least one part's size must be in this set.
    pub some_part: Option<SizeSet>,
    /// Every part's size must be in this set.
    pub every_part: Option<SizeSet>,
    /// The heap's size before the move must be in this set.
    pub split_heap: Option<SizeSet>,
}

impl SplitClauses {
    /// Returns whether no clause is present.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn as_sets(&self) -> [Option<&SizeSet>; 3] {
        [&self.some_part, &self.every_part, &self.split_heap].map(Option::as_ref)
    }

    /// Returns whether the clauses allow splitting `heap` into `parts`.
    pub fn allows_split(&self, heap: u64, parts: &[u64]) -> bool {
        self.split_heap.as_ref().is_none_or(|set| set.contains(heap))
            && self
                .some_part
                .as_ref()
                .is_none_or(|set| parts.iter().any(|&part| set.contains(part)))
            && self
                .every_part
                .as_ref()
                .is_none_or(|set| parts.iter().all(|&part| set.contains(part)))
    }
}

/// The rule of a take-and-break game.
///
/// A rule is parsed from a code or a name, followed by clauses. `Display` writes its canonical string:
///
/// ```
/// let rule: nimsweep_core::Rule = "Lasker some-part=3,1,2".parse()?;
/// assert_eq!(rule.to_string(), "4.[3] some-part=1..3");
/// # Ok::<(), nimsweep_core::RuleError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The minimal digit sequence, with all eventually periodic takes merged in.
    code: GameCode,
    /// Removal counts that are not eventually periodic. They apply in addition to `code`.
    irregular_takes: SizeSet,
    clauses: SplitClauses,
    misere: bool,
}

impl Rule {
    /// Merges `takes` into `code` and normalizes the rule. Returns `None` if a common period
    /// exceeds [`MAX_SIZE`].
    fn new(
        code: GameCode,
        takes: &SizeSet,
        mut clauses: SplitClauses,
        misere: bool,
    ) -> Option<Self> {
        let [some_part, every_part, split_heap] = clauses.as_sets();
        Self::are_periods_within_limit(&code, [Some(takes), some_part, every_part, split_heap])
            .then_some(())?;
        let (code, irregular_takes) = code.with_takes(takes)?;
        let rule = Self { irregular_takes, misere, ..Self::from_code(code) };
        let has_splits = rule.iter_digits().any(Digit::can_split);
        for clause in [&mut clauses.some_part, &mut clauses.every_part, &mut clauses.split_heap] {
            clause.take_if(|set| !has_splits || set.find_open_range_start() == Some(1));
        }
        Some(Self { clauses, ..rule })
    }

    fn from_code(code: GameCode) -> Self {
        let (irregular_takes, clauses) = Default::default();
        Self { code, irregular_takes, clauses, misere: false }
    }

    /// Returns whether the common period of `code` and `takes`, and that of `split_sets`, are each at
    /// most [`MAX_SIZE`]. This guarantees that the overall period fits in 64 bits.
    fn are_periods_within_limit(
        code: &GameCode,
        [takes, split_sets @ ..]: [Option<&SizeSet>; 4],
    ) -> bool {
        compute_common_period(takes.map(SizeSet::modulus).into_iter().chain([code.cycle_len()]))
            .is_some()
            && compute_common_period(split_sets.into_iter().flatten().map(SizeSet::modulus))
                .is_some()
    }

    /// Returns the moves that remove exactly `digit_index` counters, including irregular takes.
    #[inline]
    pub fn get_digit(&self, digit_index: u64) -> Digit {
        let digit = self.code.get_digit(digit_index);
        if self.irregular_takes.contains(digit_index) { digit | Digit::TAKE } else { digit }
    }

    /// Returns the number of digits before the cycle, including the leading digit.
    pub fn prefix_len(&self) -> u64 {
        self.code.len()
    }

    /// Iterates over the runs of the prefix from index 0, excluding irregular takes.
    pub fn iter_runs(&self) -> impl DoubleEndedIterator<Item = DigitRun> + Clone {
        self.code.iter_runs()
    }

    /// Iterates over the `(index, digit)` pairs of the prefix whose digit satisfies `predicate`.
    pub fn filter_prefix_digits(
        &self,
        predicate: impl Fn(Digit) -> bool,
    ) -> impl DoubleEndedIterator<Item = (u64, Digit)> {
        let runs = self.iter_runs().filter(move |run| predicate(run.digit));
        runs.flat_map(|run| run.indices.map(move |digit_index| (digit_index, run.digit)))
    }

    /// Iterates over one digit per prefix run, followed by the repeating digits.
    pub fn iter_digits(&self) -> impl Iterator<Item = Digit> + Clone {
        self.iter_runs().map(|run| run.digit).chain(self.repeating_digits().iter().copied())
    }

    /// Returns the cycle of digits that follows the prefix, excluding irregular takes.
    pub fn repeating_digits(&self) -> &[Digit] {
        &self.code.repeating_digits
    }

    /// Returns the removal counts that are not eventually periodic, such as `squares`.
    pub fn irregular_takes(&self) -> &SizeSet {
        &self.irregular_takes
    }

    /// Returns the clauses that constrain splits.
    pub fn clauses(&self) -> &SplitClauses {
        &self.clauses
    }

    /// Returns the heap memory used by the digits, in bytes.
    pub fn count_allocated_bytes(&self) -> usize {
        self.code.count_allocated_bytes()
    }

    /// Returns whether the rule uses misère play, in which the player who cannot move wins.
    pub fn is_misere(&self) -> bool {
        self.misere
    }

    /// Returns the same moves under normal play, in which the player who cannot move loses.
    pub fn to_normal_play(&self) -> Self {
        Self { misere: false, ..self.clone() }
    }

    /// Returns the same moves under misère play, in which the player who cannot move wins.
    pub fn to_misere_play(&self) -> Self {
        Self { misere: true, ..self.clone() }
    }

    /// Returns the maximum digit index or size that the rule lists, counting one period of each
    /// cycle. Parts of the rule have no effect on smaller heaps.
    pub fn find_max_listed_size(&self) -> u64 {
        let last_digit = self.prefix_len() - 1 + self.repeating_digits().len() as u64;
        self.iter_sets().map(SizeSet::find_max_size_or_modulus).fold(last_digit, u64::max)
    }

    /// Returns whether one of the rule's sets is not eventually periodic, such as `squares`.
    pub fn has_irregular_set(&self) -> bool {
        self.iter_sets().any(|set| set.find_periodicity().is_none())
    }

    /// Returns the size up to which all members of the rule's sets are known, or `None` if there is no
    /// such limit. Only a `seq(…)` that is not a quasi-polynomial has one.
    pub fn find_max_known_size(&self) -> Option<u64> {
        let get_limit = |name: &NamedSet| match name {
            NamedSet::Sequence(sequence) => sequence.find_max_known_size(),
            _ => None,
        };
        self.iter_sets().flat_map(SizeSet::list_named_sets).filter_map(get_limit).min()
    }

    /// Returns the least size by which every irregular set of the rule has `member_count` members
    /// above `threshold`, saturating at `u64::MAX`. Returns `None` if there is no irregular set.
    pub fn find_irregular_member_bound(&self, threshold: u64, member_count: u64) -> Option<u64> {
        let find_last_member = |name: &NamedSet| {
            let find_next = |size: u64, _| name.find_next_member(size.checked_add(1)?);
            (0..member_count).try_fold(threshold, find_next).unwrap_or(u64::MAX)
        };
        self.iter_sets().flat_map(SizeSet::list_named_sets).map(find_last_member).max()
    }

    fn iter_sets(&self) -> impl Iterator<Item = &SizeSet> {
        self.clauses.as_sets().into_iter().flatten().chain([&self.irregular_takes])
    }

    /// Returns the index of the last non-zero digit (t in the literature), if the code is finite.
    pub fn find_last_digit_index(&self) -> Option<u64> {
        (self.repeating_digits().is_empty() && self.irregular_takes.is_empty())
            .then(|| self.prefix_len() - 1)
    }

    /// Returns the union of all digits, including irregular takes.
    pub fn merge_digits(&self) -> Digit {
        let takes = if self.irregular_takes.is_empty() { Digit::ZERO } else { Digit::TAKE };
        self.iter_digits().fold(takes, |union, digit| union | digit)
    }

    /// Returns the maximum number of heaps that a move leaves, or `None` if it is unbounded.
    pub fn find_max_parts(&self) -> Option<u32> {
        self.merge_digits().find_max_parts()
    }

    /// Returns an upper bound on the size of a heap that can be split, if there is one.
    pub fn find_max_splittable_heap(&self) -> Option<u64> {
        let max_parts = self.find_max_parts();
        if max_parts.is_some_and(|part_count| part_count < 2) {
            return Some(0);
        }
        let max_size = |set: &Option<SizeSet>| set.as_ref()?.find_finite_max();
        let bound_from_parts = || {
            let is_finite = !self.repeating_digits().iter().any(|digit| digit.can_split());
            let (digit_index, _) =
                self.filter_prefix_digits(Digit::can_split).next_back().filter(|_| is_finite)?;
            Some(u64::from(max_parts?) * max_size(&self.clauses().every_part)? + digit_index)
        };
        max_size(&self.clauses().split_heap).into_iter().chain(bound_from_parts()).min()
    }

    /// Returns whether no digit has a modifier (`!`, `?` or `=`) and no clause constrains splits.
    pub fn is_unconstrained(&self) -> bool {
        self.clauses.is_empty()
            && self.iter_digits().all(|digit| digit.as_unconstrained_bits().is_some())
    }

    /// Returns whether the rule is a finite, unconstrained, normal-play code whose moves leave at
    /// most two heaps.
    pub fn is_octal(&self) -> bool {
        !self.misere
            && self.find_last_digit_index().is_some()
            && self.is_unconstrained()
            && self.find_max_parts().is_some_and(|part_count| part_count <= 2)
    }
}
