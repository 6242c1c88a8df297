//! The cancelling-pair theorem: the residue theorem with pairs of large parts that need not be equal.
//!
//! If two parts' values agree above the modulus M, their XOR is below M. The shift P is doubled, so
//! that M divides S/2. Both parts can then grow by P/2 without changing their XOR.

use std::collections::BTreeMap;

use super::ModularPattern;
use super::remainders::RemainderTable;

/// Adds each entry of `before_pair` to `remainders`, extended by a cancelling pair. Returns `None` if
/// that exceeds the cost limits.
pub fn add_pairs(
    modular_pattern: &ModularPattern,
    before_pair: &RemainderTable,
    remainders: &mut RemainderTable,
) -> Option<()> {
    let ModularPattern { modulus, shift, .. } = *modular_pattern;
    let pairs = list_pairs(modular_pattern)?;
    let entries = before_pair.cells.iter().enumerate().filter(|(_, flags)| flags[1] != 0);
    let entries = Vec::from_iter(entries);
    modular_pattern.check_step_limit(entries.len(), pairs.len())?;
    let mut with_pair = RemainderTable::new(modular_pattern)?;
    for (index, &flags) in entries {
        for &(total_size, xor) in &pairs {
            with_pair.merge_cell((index + total_size * modulus) ^ xor, flags);
        }
    }
    for index in 0..with_pair.cells.len() {
        let flags = with_pair.cells[index];
        // The pair can grow by P.
        with_pair.merge_cell(index + shift * modulus, flags);
        remainders.merge_cell(index, flags);
    }
    Some(())
}

/// Lists the total size and the XOR of the cancelling pairs, keeping the least total in each class
/// modulo P.
fn list_pairs(modular_pattern: &ModularPattern) -> Option<Vec<(usize, usize)>> {
    let ModularPattern { modulus, shift, large_from, ref values, .. } = *modular_pattern;
    modular_pattern.check_step_limit(shift, shift)?;
    let iter_parts =
        |from, count| (from..from + count).filter(|&part| modular_pattern.allows_part(part));
    let mut min_totals = BTreeMap::new();
    for smaller in iter_parts(large_from, shift / 2) {
        for larger in iter_parts(smaller, shift) {
            let (total_size, xor) = (smaller + larger, values[smaller] ^ values[larger]);
            if xor < modulus {
                let min_total = min_totals.entry((total_size % shift, xor)).or_insert(total_size);
                *min_total = total_size.min(*min_total);
            }
        }
    }
    Some(min_totals.into_iter().map(|((_, xor), total_size)| (total_size, xor)).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use fastrand::Rng;

    use super::super::{ModularPattern, coverage};
    use crate::period::Theorem;
    use crate::period::tests::{
        generate_synthetic_sequence, generate_three_part_rule, scale_case_count,
    };
    use crate::period::theorem_selection::to_cancelling_pair_game;

    /// Hypothesis 3 implies its conclusion for any values that follow the pattern. Synthetic values
    /// omit some small values, so they need unequal pairs far more often than real games do.
    #[test]
    fn covered_values_are_option_values() {
        let (mut rng, mut unequal_pair_count) = (Rng::with_seed(14), 0);
        for _ in 0..scale_case_count(3000) {
            let rule = generate_three_part_rule(&mut rng);
            let Some(game) = to_cancelling_pair_game(&rule) else { continue };
            let (saltus, modulus) = (rng.u64(1..=4), 2 << rng.u8(..2));
            let (pattern, values) = generate_synthetic_sequence(&mut rng, saltus, 400);
            let build = || {
                ModularPattern::new(Theorem::CancellingPair, &game, pattern, &values, modulus, 150)
            };
            let (Ok(with_pairs), Ok(mut without_pairs)) = (build(), build()) else { continue };
            without_pairs.theorem = Theorem::Austin;
            let is_covered = |candidate| coverage::check_coverage(candidate) == Some(true);
            if !is_covered(&with_pairs) || is_covered(&without_pairs) {
                continue;
            }
            unequal_pair_count += 1;
            for _ in 0..4 {
                let heap = with_pairs.base_heaps.start + rng.usize(..3 * with_pairs.shift);
                let compute_xor =
                    |parts: Vec<u64>| parts.iter().fold(0, |xor, &n| xor ^ values[n as usize]);
                let options: HashSet<_> = rule.options(heap as u64).map(compute_xor).collect();
                let missing = (0..values[heap]).find(|value| !options.contains(value));
                assert_eq!(missing, None, "rule {rule}, heap {heap}, values {values:?}");
            }
        }
        println!("{unequal_pair_count} coverings needed unequal pairs");
        assert!(unequal_pair_count > 20, "too few coverings: {unequal_pair_count}");
    }
}
