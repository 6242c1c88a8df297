//! One digit of a code: the part counts that a move may leave, for each shape of split.

use std::fmt;
use std::ops::BitOr;

/// Maximum explicit part count in a digit list such as `{2,5}`. An open range (`2+`) is unbounded.
pub const MAX_PARTS: u32 = 62;

/// A bitset of part counts. Bit 63 represents every count from 63 up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartCounts(pub u64);

impl PartCounts {
    /// Returns whether the set contains `part_count`.
    pub fn contains(self, part_count: u64) -> bool {
        self.0 >> part_count.min(63) & 1 == 1
    }
}

/// The equality pattern of the part sizes that a move leaves. Every move has exactly one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitShape {
    /// All parts have the same size.
    Equal,
    /// The part sizes are pairwise distinct.
    Distinct,
    /// Some parts are equal and some differ, which requires at least three parts.
    Mixed,
}

impl SplitShape {
    /// Classifies `parts`, which must be sorted.
    pub fn from_parts(parts: &[u64]) -> Self {
        if parts.first() == parts.last() {
            Self::Equal
        } else if parts.array_windows().all(|[a, b]| a != b) {
            Self::Distinct
        } else {
            Self::Mixed
        }
    }
}

/// The set of moves that remove a given number of counters.
///
/// The representation is canonical, so digits that allow the same moves compare equal: bits 0 and
/// 1 are the same for all three shapes, and bit 2 of `mixed` equals bit 2 of `distinct`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digit {
    equal: u64,
    distinct: u64,
    mixed: u64,
}

impl Digit {
    /// The digit that allows no move.
    pub const ZERO: Self = Self::from_bits(0);
    /// The digit 3, which leaves one heap or none. A `take=` clause adds these moves.
    pub const TAKE: Self = Self::from_bits(3);

    /// Creates a digit with no modifier. Bit i of `bits` allows leaving exactly i heaps.
    pub const fn from_bits(bits: u64) -> Self {
        Self { equal: bits, distinct: bits, mixed: bits }
    }

    /// Creates the digit `bits`, constrained by `modifier`: `!`, `?` or `=`.
    pub fn from_bits_and_modifier(bits: u64, modifier: char) -> Self {
        let (at_most_one, at_most_two) = (bits & 3, bits & 7);
        match modifier {
            '!' => Self { equal: at_most_one, distinct: bits, mixed: at_most_two },
            '?' => Self { equal: at_most_one, distinct: bits, mixed: bits },
            _ => Self { equal: bits, distinct: at_most_one, mixed: at_most_one },
        }
    }

    /// Returns the part counts allowed for `shape`.
    pub fn get_part_counts(self, shape: SplitShape) -> PartCounts {
        PartCounts(match shape {
            SplitShape::Equal => self.equal,
            SplitShape::Distinct => self.distinct,
            SplitShape::Mixed => self.mixed,
        })
    }

    /// Returns the part counts allowed for at least one shape.
    pub fn all_part_counts(self) -> PartCounts {
        PartCounts(self.equal | self.distinct | self.mixed)
    }

    /// Returns the digit's bits, or `None` if the digit has a modifier.
    pub fn as_unconstrained_bits(self) -> Option<u64> {
        (self == Self::from_bits(self.equal)).then_some(self.equal)
    }

    /// Returns whether a move may remove the entire heap.
    pub fn can_leave_no_heap(self) -> bool {
        self.equal & 1 != 0
    }

    /// Returns whether a move may leave exactly one heap.
    pub fn can_leave_one_heap(self) -> bool {
        self.equal & 2 != 0
    }

    /// Returns whether a move may leave two or more heaps.
    pub fn can_split(self) -> bool {
        self.all_part_counts().0 > 3
    }

    /// Returns the maximum number of heaps that a move leaves, or `None` if it is unbounded.
    pub fn find_max_parts(self) -> Option<u32> {
        let max_count = self.all_part_counts().0.checked_ilog2().unwrap_or(0);
        (max_count <= MAX_PARTS).then_some(max_count)
    }

    /// Returns whether every move of `other` is also a move of `self`.
    pub fn includes(self, other: Self) -> bool {
        self | other == self
    }

    /// Returns this digit without the moves whose part count is in the bitset `bits`.
    pub fn without_part_counts(self, bits: u64) -> Self {
        Self {
            equal: self.equal & !bits,
            distinct: self.distinct & !bits,
            mixed: self.mixed & !bits,
        }
    }

    /// Returns the digit's base-32 character, if it has no modifier and leaves at most four heaps.
    pub fn as_char(self) -> Option<char> {
        let bits = self.as_unconstrained_bits()?.try_into().ok()?;
        char::from_digit(bits, 32).map(|c| c.to_ascii_uppercase())
    }

    /// Returns the digit as a value below 32 and a modifier suffix, if it has such a form.
    fn as_bits_and_modifier(self) -> Option<(u64, &'static str)> {
        let bits = self.all_part_counts().0;
        let modifier = ["", "!", "?", "="].into_iter().find(|modifier| {
            self == modifier
                .chars()
                .next()
                .map_or(Self::from_bits(bits), |m| Self::from_bits_and_modifier(bits, m))
        })?;
        (bits < 32).then_some((bits, modifier))
    }
}

impl BitOr for Digit {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            equal: self.equal | other.equal,
            distinct: self.distinct | other.distinct,
            mixed: self.mixed | other.mixed,
        }
    }
}

impl fmt::Display for Digit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((bits, modifier)) = self.as_bits_and_modifier() {
            fmt::Write::write_char(f, Self::from_bits(bits).as_char().ok_or(fmt::Error)?)?;
            return f.write_str(modifier);
        }
        if *self == Self::from_bits(u64::MAX) {
            return f.write_str("*");
        }
        let unconstrained = self.equal & self.distinct & self.mixed;
        let unequal = self.mixed & !unconstrained & !4;
        let groups = [
            (unconstrained, ""),
            (self.distinct & !unconstrained & !unequal, "!"),
            (unequal, "?"),
            (self.equal & !unconstrained, "="),
        ];
        let mut items = Vec::new();
        for (mut bits, modifier) in groups {
            while bits != 0 {
                let first = bits.trailing_zeros();
                let last = first + (bits >> first).trailing_ones() - 1;
                bits &= u64::MAX.checked_shl(last + 1).unwrap_or(0);
                match last - first {
                    _ if last == 63 => items.push((first, format!("{first}+{modifier}"))),
                    0 | 1 => items.extend((first..=last).map(|n| (n, format!("{n}{modifier}")))),
                    _ => items.push((first, format!("{first}..{last}{modifier}"))),
                }
            }
        }
        items.sort();
        write!(f, "{{{}}}", items.into_iter().map(|item| item.1).collect::<Vec<_>>().join(","))
    }
}
