//! NFA states and transitions: the carries of one move between consecutive bit positions.
//!
//! The heap is n₀ + j·P. Free part i has size aᵢ + jᵢ·P and value g(aᵢ) + jᵢ·S, and a removal count
//! in the tail is t + u·P. The move is valid for the heap when `surplus` + Σjᵢ + u = j. Consuming
//! the lowest bit of each unknown leaves an equation of the same form in the higher bits.

use super::SHAPES;
use crate::rule::SplitShape;

/// Free parts in one residue class whose guessed bits are equal so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartGroup {
    /// The unread high bits of each part's value, assuming that its remaining bits are 0.
    pub carry: u64,
    pub part_count: u8,
}

/// The equations that remain for one move after some low-order bits have been read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NfaState {
    /// The unread high bits of the XOR of the fixed parts' values.
    pub fixed_xor: u64,
    /// The free parts, in ascending order.
    pub groups: Vec<PartGroup>,
    /// For each of [`SHAPES`], whether the free parts may end with it.
    pub shapes: [bool; 3],
    pub surplus: i64,
    /// Whether the removal count is in the tail. Otherwise u = 0.
    pub in_tail: bool,
    /// S, divided by the factors of 2 already read. Those bits of v do not depend on any jᵢ.
    pub value_shift: u64,
}

/// One bit of j and one bit of v. While `value_shift` is even, j is not read and `heap_bit` is 0.
#[derive(Clone, Copy)]
pub struct InputSymbol {
    pub heap_bit: u64,
    pub value_bit: u64,
}

impl InputSymbol {
    pub const ALL: [Self; 4] = [
        Self { heap_bit: 0, value_bit: 0 },
        Self { heap_bit: 0, value_bit: 1 },
        Self { heap_bit: 1, value_bit: 0 },
        Self { heap_bit: 1, value_bit: 1 },
    ];

    pub fn index(self) -> usize {
        (2 * self.heap_bit + self.value_bit) as usize
    }
}

impl NfaState {
    /// Returns the canonical form of this state, or `None` if no allowed shape is reachable.
    pub fn into_canonical(mut self) -> Option<Self> {
        let are_distinct = self.groups.iter().all(|group| group.part_count == 1);
        let is_possible = |shape| match shape {
            SplitShape::Equal => !are_distinct && self.groups.len() == 1,
            SplitShape::Distinct => true,
            SplitShape::Mixed => !are_distinct,
        };
        let possible = SHAPES.into_iter().zip(self.shapes).filter(|&(shape, _)| is_possible(shape));
        if possible.clone().all(|(_, is_allowed)| !is_allowed) {
            return None;
        }
        if possible.clone().all(|(_, is_allowed)| is_allowed) {
            // Every reachable shape is allowed, so equality between parts need not be tracked.
            self.shapes = [true; 3];
            for index in 0..self.groups.len() {
                let part_count = std::mem::replace(&mut self.groups[index].part_count, 1);
                self.groups
                    .extend(std::iter::repeat_n(self.groups[index], usize::from(part_count - 1)));
            }
        }
        self.groups.sort_unstable();
        Some(self)
    }

    /// Returns whether the move is valid, is allowed and has value v, if all remaining bits are 0.
    pub fn is_solution(&self) -> bool {
        let shape = match self.groups[..] {
            _ if self.groups.iter().all(|group| group.part_count == 1) => SplitShape::Distinct,
            [_] => SplitShape::Equal,
            _ => SplitShape::Mixed,
        };
        let is_allowed = SHAPES.into_iter().zip(self.shapes).any(|pair| pair == (shape, true));
        self.surplus == 0 && self.compute_unread_xor() == 0 && is_allowed
    }

    /// Returns the number of ways to choose the next bits of the free parts, up to permutations of
    /// identical groups. It saturates on overflow.
    pub fn count_choices(&self) -> usize {
        if self.value_shift.is_multiple_of(2) {
            return 1;
        }
        // k identical groups of m parts have C(m + k, k) multisets of choices.
        let count_multisets = |run: &[PartGroup]| {
            let part_count = usize::from(run[0].part_count);
            (1..=run.len()).fold(1usize, |count, k| count.saturating_mul(part_count + k) / k)
        };
        self.groups.chunk_by(PartGroup::eq).map(count_multisets).fold(1, usize::saturating_mul)
    }

    /// Returns each successor state with the input symbol of its transition.
    pub fn compute_successors(&self) -> Vec<(InputSymbol, Self)> {
        let (value_bit, fixed_xor) = (self.compute_unread_xor() % 2, self.fixed_xor / 2);
        if self.value_shift.is_multiple_of(2) {
            let halve_carry = |group: &PartGroup| PartGroup { carry: group.carry / 2, ..*group };
            let groups = self.groups.iter().map(halve_carry).collect();
            let next = Self { fixed_xor, groups, value_shift: self.value_shift / 2, ..*self };
            return Vec::from_iter(
                next.into_canonical().map(|next| (InputSymbol { heap_bit: 0, value_bit }, next)),
            );
        }
        let mut successors = Vec::new();
        let first_choice = Some(vec![0; self.groups.len()]);
        for choice in std::iter::successors(first_choice, |choice| self.find_next_choice(choice)) {
            let (groups, one_count) = self.apply_choice(&choice);
            let Some(next) = Self { fixed_xor, groups, ..*self }.into_canonical() else { continue };
            for removal_bit in 0..=i64::from(self.in_tail) {
                let sum = self.surplus + one_count as i64 + removal_bit;
                // `value_shift` is odd, so each 1 bit flips the lowest bit of its part's value.
                let symbol = InputSymbol {
                    heap_bit: sum.rem_euclid(2) as u64,
                    value_bit: value_bit ^ (one_count % 2),
                };
                successors.push((symbol, Self { surplus: sum.div_euclid(2), ..next.clone() }));
            }
        }
        successors
    }

    /// Returns the choice after `choice` in lexicographic order. A choice gives, for each group, the
    /// number of its parts whose next bit is 1. It is non-increasing over identical groups, since
    /// permuting those gives the same successor.
    fn find_next_choice(&self, choice: &[u8]) -> Option<Vec<u8>> {
        let get_max_one_count = |index: usize| match index.checked_sub(1) {
            Some(previous) if self.groups[previous] == self.groups[index] => choice[previous],
            _ => self.groups[index].part_count,
        };
        let index = (0..choice.len()).rfind(|&index| choice[index] < get_max_one_count(index))?;
        let mut next_choice = choice.to_vec();
        next_choice[index] += 1;
        next_choice[index + 1..].fill(0);
        Some(next_choice)
    }

    /// Returns the groups after `choice`, and the number of parts that it assigns a 1 bit.
    fn apply_choice(&self, choice: &[u8]) -> (Vec<PartGroup>, u64) {
        let (mut groups, mut total_one_count) = (Vec::with_capacity(self.groups.len()), 0);
        for (&PartGroup { carry, part_count }, &one_count) in self.groups.iter().zip(choice) {
            total_one_count += u64::from(one_count);
            let with_zero = PartGroup { carry: carry / 2, part_count: part_count - one_count };
            let with_one =
                PartGroup { carry: (carry + self.value_shift) / 2, part_count: one_count };
            groups.extend([with_zero, with_one].into_iter().filter(|group| group.part_count > 0));
        }
        (groups, total_one_count)
    }

    fn compute_unread_xor(&self) -> u64 {
        let odd_groups = self.groups.iter().filter(|group| group.part_count % 2 == 1);
        odd_groups.fold(self.fixed_xor, |xor, group| xor ^ group.carry)
    }
}
