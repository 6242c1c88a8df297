//! A rule's digit sequence: a run-length encoded prefix, followed by a repeating cycle. The
//! encoding stores `take=1..1000000` as a single run.

use std::ops::Range;

use super::Digit;
use super::sizes::{SizeSet, compute_common_period, find_least_period};

/// Initial capacity of a prefix. A config may build millions, so reallocation is measurable.
const INITIAL_RUN_CAPACITY: u64 = 8;

/// A run of consecutive equal digits in a code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DigitRun {
    /// Indices of the digits in the run. A digit's index is the number of counters removed.
    pub indices: Range<u64>,
    /// The digit at each of `indices`.
    pub digit: Digit,
}

/// An eventually periodic digit sequence. Digit k defines the moves that remove k counters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct GameCode {
    /// The exclusive end index and the digit of each run. Adjacent runs have different digits.
    prefix: Vec<(u64, Digit)>,
    /// The cycle that repeats indefinitely after the prefix. Empty means all zeros.
    pub repeating_digits: Vec<Digit>,
}

impl GameCode {
    /// Builds the minimal code with `prefix_len` prefix digits and `cycle_len` repeating digits.
    /// `run_at` maps an index to its digit and an exclusive end index of that digit's run.
    pub fn from_runs(
        prefix_len: u64,
        cycle_len: u64,
        mut run_at: impl FnMut(u64) -> (Digit, u64),
    ) -> Self {
        let prefix = Vec::with_capacity(prefix_len.min(INITIAL_RUN_CAPACITY) as usize);
        let mut code = Self { prefix, repeating_digits: Vec::new() };
        while code.len() < prefix_len {
            let (digit, end) = run_at(code.len());
            code.push_run(digit, end.min(prefix_len) - code.len());
        }
        code.repeating_digits =
            (prefix_len..prefix_len + cycle_len).map(|digit_index| run_at(digit_index).0).collect();
        code.into_minimal()
    }

    /// Appends `count` copies of `digit` to the prefix.
    pub fn push_run(&mut self, digit: Digit, count: u64) {
        let end = self.len() + count;
        match self.prefix.last_mut() {
            _ if count == 0 => {}
            Some(last) if last.1 == digit => last.0 = end,
            _ => self.prefix.push((end, digit)),
        }
    }

    /// Minimizes the cycle length, then the prefix length. The prefix keeps its leading digit.
    pub fn into_minimal(mut self) -> Self {
        self.repeating_digits.truncate(find_least_period(&self.repeating_digits));
        let mut prefix_len = self.len();
        for run in self.iter_runs().rev() {
            let first = run.indices.start.max(1);
            while prefix_len > first && self.get_cycle_digit(prefix_len - 1) == run.digit {
                prefix_len = if self.cycle_len() == 1 { first } else { prefix_len - 1 };
            }
            if prefix_len > first {
                break;
            }
        }
        let rotation = (self.len() - prefix_len) % self.cycle_len();
        self.repeating_digits.rotate_right(rotation as usize);
        let last = self.prefix.partition_point(|run| run.0 < prefix_len);
        self.prefix.truncate(last + 1);
        self.prefix[last].0 = prefix_len;
        if self.repeating_digits == [Digit::ZERO] {
            self.repeating_digits.clear();
        }
        self
    }

    /// Returns the number of digits in the prefix.
    #[inline]
    pub fn len(&self) -> u64 {
        self.prefix.last().map_or(0, |run| run.0)
    }

    pub fn cycle_len(&self) -> u64 {
        self.repeating_digits.len().max(1) as u64
    }

    pub fn iter_runs(&self) -> impl DoubleEndedIterator<Item = DigitRun> + Clone {
        self.prefix.iter().enumerate().map(|(index, &(end, digit))| {
            let start = index.checked_sub(1).map_or(0, |previous| self.prefix[previous].0);
            DigitRun { indices: start..end, digit }
        })
    }

    /// Returns the cycle's digit at `digit_index`, extending the cycle backwards over the prefix.
    #[inline]
    pub fn get_cycle_digit(&self, digit_index: u64) -> Digit {
        match self.repeating_digits[..] {
            [] => Digit::ZERO,
            [only] => only,
            _ => {
                let offset = self.cycle_len() - self.len() % self.cycle_len();
                self.repeating_digits
                    [((digit_index % self.cycle_len() + offset) % self.cycle_len()) as usize]
            }
        }
    }

    #[inline]
    pub fn get_digit(&self, digit_index: u64) -> Digit {
        self.find_run(digit_index).0
    }

    /// Returns the digit at `digit_index` and an exclusive end index up to which it is constant.
    #[inline]
    pub fn find_run(&self, digit_index: u64) -> (Digit, u64) {
        if digit_index >= self.len() {
            let end = if self.cycle_len() == 1 { u64::MAX } else { digit_index.saturating_add(1) };
            return (self.get_cycle_digit(digit_index), end);
        }
        let (end, digit) = self.prefix[self.prefix.partition_point(|run| run.0 <= digit_index)];
        (digit, end)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        size_of_val(&self.prefix[..]) + size_of_val(&self.repeating_digits[..])
    }

    /// Merges `takes` into the digits, and returns the new code with the non-periodic remainder of
    /// `takes`. Returns `None` if the cycle length would exceed `MAX_SIZE`.
    pub fn with_takes(self, takes: &SizeSet) -> Option<(Self, SizeSet)> {
        if takes.is_empty() {
            return Some((self, SizeSet::default()));
        }
        let (prefix_len, cycle_len) = self.measure_with_takes(takes)?;
        let code =
            Self::from_runs(prefix_len, cycle_len, |index| self.run_with_takes(takes, index));
        if takes.find_periodicity().is_some() {
            return Some((code, SizeSet::default()));
        }
        let irregular = takes.extract_irregular_subset(|digit_index| {
            code.get_digit(digit_index).includes(Digit::TAKE)
        });
        Some(code.normalize_for_irregular_takes(irregular))
    }

    /// Returns a prefix length and a cycle length of the code with the periodic part of `takes`, or
    /// `None` if the cycle length would exceed `MAX_SIZE`. With a cycle of several digits the prefix may
    /// need a run for each digit, so its length is then minimized first.
    pub fn measure_with_takes(&self, takes: &SizeSet) -> Option<(u64, u64)> {
        let cycle_len = compute_common_period([self.cycle_len(), takes.modulus()])?;
        let digit_at = |digit_index| self.run_with_takes(takes, digit_index).0;
        let mut last_index = (self.len() - 1).max(takes.find_max_listed_size());
        while cycle_len > 1
            && last_index > 0
            && digit_at(last_index) == digit_at(last_index + cycle_len)
        {
            last_index -= 1;
        }
        Some((last_index + 1, cycle_len))
    }

    /// Like [`Self::find_run`], with the periodic part of `takes` merged into the digits.
    fn run_with_takes(&self, takes: &SizeSet, digit_index: u64) -> (Digit, u64) {
        let (digit, digit_end) = self.find_run(digit_index);
        let (is_taken, take_end) = takes.find_periodic_run(digit_index);
        (if is_taken { digit | Digit::TAKE } else { digit }, take_end.min(digit_end))
    }

    /// Normalizes the prefix digits at indices in `irregular`, so that they match the cycle where
    /// possible. If every repeating digit includes a take, merges `irregular` into the prefix
    /// instead and returns an empty set.
    fn normalize_for_irregular_takes(&self, irregular: SizeSet) -> (Self, SizeSet) {
        let takes_all = !self.repeating_digits.is_empty()
            && self.repeating_digits.iter().all(|d| d.includes(Digit::TAKE));
        let code = Self::from_runs(self.len(), self.cycle_len(), |digit_index| {
            let (digit, end) = self.find_run(digit_index);
            let next = irregular.find_first_in(digit_index..end.min(self.len()));
            if next != Some(digit_index) {
                return (digit, next.unwrap_or(end));
            }
            let digit = match (digit | Digit::TAKE, self.get_cycle_digit(digit_index)) {
                (with_take, _) if takes_all => with_take,
                (with_take, cycle_digit) if with_take == cycle_digit | Digit::TAKE => cycle_digit,
                (Digit::TAKE, _) => Digit::ZERO,
                (with_take, _) => with_take,
            };
            (digit, digit_index + 1)
        });
        (code, if takes_all { SizeSet::default() } else { irregular })
    }
}
