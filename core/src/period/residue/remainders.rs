//! Move remainders: the removed counters and all parts of a move except the free part.

use super::summaries::ResidueSummary;
use super::{ModularPattern, allocate_table};

/// The free part can grow by P, which increases the option's value by S.
pub const INCREASING: u8 = 1;
/// The remainder can grow by P, which leaves the option's value unchanged.
pub const CONSTANT: u8 = 2;
/// A single move is both `INCREASING` and `CONSTANT`, and so reaches every S-th value between.
pub const SPANNING: u8 = 4;
/// The flags of a move whose remainder can grow and whose free part is large.
pub const ALL_FLAGS: u8 = INCREASING | CONSTANT | SPANNING;

/// Flags of split remainders, indexed by counter count and then by value.
pub struct RemainderTable {
    /// Element 0 applies if the free part does not satisfy `some-part`, and element 1 if it does.
    pub cells: Vec<[u8; 2]>,
}

impl RemainderTable {
    pub fn new(modular_pattern: &ModularPattern) -> Option<Self> {
        Some(Self {
            cells: allocate_table(modular_pattern.base_heaps.end, modular_pattern.modulus, [0; 2])?,
        })
    }

    /// Adds `flags` to the cell at `index`, if the table has one.
    pub fn merge_cell(&mut self, index: usize, flags: [u8; 2]) {
        if let Some(cell) = self.cells.get_mut(index) {
            *cell = [cell[0] | flags[0], cell[1] | flags[1]];
        }
    }

    /// Sets `flags` for each remainder made of `removal_count` counters and one of `summaries`.
    pub fn insert_remainders(
        &mut self,
        modular_pattern: &ModularPattern,
        removal_count: usize,
        summaries: &[ResidueSummary],
        flags: u8,
    ) {
        for summary in summaries {
            self.merge_cell(
                (removal_count + summary.total_size) * modular_pattern.modulus + summary.low_bits,
                [if summary.satisfies_some_part { flags } else { 0 }, flags],
            );
        }
    }
}
