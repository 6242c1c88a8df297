//! Equal-pair cancellation, the idea behind Austin's theorem on hexadecimal games.
//!
//! Two equal parts XOR to 0, so a move that leaves at least three heaps can discard any even number
//! of counters. This simulates an unlimited take, and extends the residue theorem to finite codes.

use super::ModularPattern;
use super::remainders::RemainderTable;
use crate::period::regular::RegularRule;
use crate::rule::SplitShape;

/// Returns the number that must divide P so that each of two equal parts can grow by P/2.
pub fn compute_pair_stride(game: &RegularRule) -> u64 {
    if game.max_parts >= 2 { 2 * game.set_period } else { 1 }
}

/// Returns whether `heap` splits into exactly two equal parts that can grow: an option of value 0.
pub fn has_equal_pair_split(modular_pattern: &ModularPattern, heap: usize) -> bool {
    let (rule, heap) = (modular_pattern.game.rule, heap as u64);
    (modular_pattern.game.parts_from..=heap / 2).rev().any(|part| {
        rule.get_digit(heap - 2 * part).get_part_counts(SplitShape::Equal).contains(2)
            && rule.clauses().allows_split(heap, &[part, part])
    })
}

/// Adds each entry of `before_pair` to `remainders`, extended by two equal parts that can grow.
pub fn add_pairs(
    modular_pattern: &ModularPattern,
    mut before_pair: RemainderTable,
    remainders: &mut RemainderTable,
) {
    let (min_part, period) =
        (modular_pattern.game.parts_from as usize, modular_pattern.game.set_period as usize);
    // Each part of the pair can grow by any multiple of `set_period`.
    let step = 2 * period * modular_pattern.modulus;
    for index in step..before_pair.cells.len() {
        before_pair.merge_cell(index, before_pair.cells[index - step]);
    }
    for part in (min_part..min_part + period).filter(|&part| modular_pattern.allows_part(part)) {
        for (index, &flags) in before_pair.cells.iter().enumerate() {
            remainders.merge_cell(index + 2 * part * modular_pattern.modulus, flags);
        }
    }
}
