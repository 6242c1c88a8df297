//! Reduction of a rule to standard form. Rules with the same standard form have the same Grundy
//! sequence, up to a shift.
//!
//! While heap 1 has no move, it is eliminated and all heap sizes are decremented. Then each move that
//! leaves at most one heap is removed if it is dominated: another move always has the same value.

use super::{Digit, GameCode, Rule};

/// Maximum code length to reduce. Leaving longer codes unchanged is sound and bounds the cost.
const MAX_DIGITS: u64 = 64;

impl Rule {
    /// Returns `(standard, shift)` such that G(n + `shift`) equals G(n) of `standard` for all n, and
    /// heaps up to `shift` have value 0. For example, `4.4` gives `(0.77, 1)`. `shift` is non-negative.
    ///
    /// A rule with a modifier, a clause (including `misere`), an irregular take or an unbounded part
    /// count is its own standard form.
    pub fn to_standard_form(&self) -> (Self, i64) {
        let (mut rule, mut shift) = (self.clone(), 0);
        let is_unconstrained =
            !self.misere && self.is_unconstrained() && self.irregular_takes.is_empty();
        let is_short = self.prefix_len() + self.repeating_digits().len() as u64 <= MAX_DIGITS;
        if !is_unconstrained
            || !is_short
            || self.find_max_parts().is_none()
            || self.merge_digits() == Digit::ZERO
        {
            return (rule, shift);
        }
        while !rule.get_digit(1).can_leave_no_heap() {
            (rule, shift) = (rule.eliminate_heap_one(), shift + 1);
        }
        if rule.is_octal() {
            rule = rule.remove_dominated_moves().unwrap_or(rule);
        }
        (rule, shift)
    }

    /// Decrements all heap sizes. A move that removes k counters and leaves i parts becomes one that
    /// removes k + i - 1 and leaves up to i parts, since each part shrinks by one and may become empty.
    fn eliminate_heap_one(&self) -> Self {
        let max_parts = u64::from(self.find_max_parts().unwrap_or(0));
        let digit_at = |digit_index: u64| {
            let allowed =
                |&i: &u64| self.get_digit(digit_index + 1 - i).all_part_counts().contains(i);
            let parts = (0..=max_parts.min(digit_index + 1)).rev().find(allowed);
            Digit::from_bits(parts.map_or(0, |i| (2 << i) - 1))
        };
        let (prefix_len, cycle_len) = (self.prefix_len() + max_parts, self.code.cycle_len());
        Self::from_code(GameCode::from_runs(prefix_len, cycle_len, |digit_index| {
            (digit_at(digit_index), digit_index + 1)
        }))
    }

    /// Removes the dominated moves of an octal code. Returns `None` if a heap below `prefix_len` has a
    /// value of 128 or more.
    fn remove_dominated_moves(&self) -> Option<Self> {
        let original_digits =
            Vec::from_iter((0..self.prefix_len()).map(|digit_index| self.get_digit(digit_index)));
        let mut digits = original_digits.clone();
        let mut values = Vec::with_capacity(digits.len());
        values.push(0);
        for heap in 1..digits.len() {
            let (mut options, mut take_is_dominated) = (0u128, false);
            for (digit_index, digit) in original_digits[..heap].iter().enumerate() {
                let remainder = heap - digit_index;
                if digit.can_leave_one_heap() {
                    options |= 1 << values[remainder];
                }
                if digit.can_split() {
                    (1..=remainder / 2)
                        .for_each(|a| options |= 1 << (values[a] ^ values[remainder - a]));
                    // Splitting off a part with value 0 is equivalent to removing that part.
                    take_is_dominated |= values.get(remainder) == Some(&0);
                }
            }
            let value = (options | u128::from(digits[heap].can_leave_no_heap())).trailing_ones();
            values.push((value < 128).then_some(value)?);
            take_is_dominated |= value == 0 && digits[0].can_split();
            digits[heap] = digits[heap]
                .without_part_counts(options as u64 & 1 | u64::from(take_is_dominated) << 1);
        }
        let run_at = |digit_index: u64| {
            (digits.get(digit_index as usize).copied().unwrap_or_default(), digit_index + 1)
        };
        Some(Self::from_code(GameCode::from_runs(self.prefix_len(), 1, run_at)))
    }
}
