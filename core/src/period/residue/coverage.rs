//! Residue hypothesis 3: beyond the window, every value below the predicted one is an option value.
//!
//! A move consists of one free part and a *remainder* whose value is below M. When the heap grows
//! by P, the free part can grow by P, which increases the option's value by S (`INCREASING`). If
//! the remainder can grow by P instead, as a take in the tail can, the value is unchanged
//! (`CONSTANT`). A move that can do both reaches every S-th value in between (`SPANNING`). Each
//! class modulo S therefore needs constant values, then a spanning value, then increasing values.

use super::remainders::{ALL_FLAGS, CONSTANT, INCREASING, RemainderTable, SPANNING};
use super::summaries::{ResidueSummary, extend_by_one_part};
use super::{ModularPattern, allocate_table, cancelling_pair, equal_pair};
use crate::period::Theorem;
use crate::rule::SplitShape;

/// Returns whether the hypothesis holds, or `None` if the check exceeds the cost limits.
pub fn check_coverage(modular_pattern: &ModularPattern) -> Option<bool> {
    let remainders = build_remainder_table(modular_pattern)?
        .cells
        .into_iter()
        .enumerate()
        .filter(|(_, flags)| flags[1] != 0);
    let remainders: Vec<_> = remainders
        .map(|(index, flags)| {
            (index / modular_pattern.modulus, index % modular_pattern.modulus, flags)
        })
        .collect();
    let (rule, end) = (modular_pattern.game.rule, modular_pattern.base_heaps.end);
    let takes: Vec<_> = (1..end)
        .filter(|&removal_count| rule.get_digit(removal_count as u64).can_leave_one_heap())
        .collect();
    let classify_part = |part| {
        modular_pattern
            .allows_part(part)
            .then(|| usize::from(modular_pattern.satisfies_some_part(part)))
    };
    let part_classes: Vec<_> = (0..end).map(classify_part).collect();
    let max_value =
        modular_pattern.base_heaps.clone().map(|heap| modular_pattern.values[heap]).max()?;
    modular_pattern.check_step_limit(modular_pattern.shift, remainders.len() + end + max_value)?;

    let mut reached = allocate_table(1, max_value, 0)?;
    Some(modular_pattern.base_heaps.clone().all(|heap| {
        let reached = &mut reached[..modular_pattern.values[heap]];
        reached.fill(0);
        let mut mark_reached = |free_part: usize, low_bits: usize, flags: u8| {
            if let Some(cell) = reached.get_mut(modular_pattern.values[free_part] ^ low_bits) {
                *cell |=
                    if free_part < modular_pattern.large_from { flags & CONSTANT } else { flags };
            }
        };
        if rule.get_digit(heap as u64).can_leave_no_heap()
            || equal_pair::has_equal_pair_split(modular_pattern, heap)
        {
            mark_reached(0, 0, CONSTANT);
        }
        for &removal_count in takes.iter().take_while(|&&removal_count| removal_count < heap) {
            mark_reached(
                heap - removal_count,
                0,
                get_removal_flags(modular_pattern, removal_count),
            );
        }
        if modular_pattern.allows_split(heap) {
            for &(counter_count, low_bits, flags) in
                remainders.iter().take_while(|remainder| remainder.0 < heap)
            {
                mark_reached(
                    heap - counter_count,
                    low_bits,
                    part_classes[heap - counter_count].map_or(0, |class_index| flags[class_index]),
                );
            }
        }
        (0..modular_pattern.value_shift).all(|class| {
            is_covered(reached.iter().skip(class).step_by(modular_pattern.value_shift))
        })
    }))
}

/// Returns whether `class` is `CONSTANT` up to a `SPANNING` value, and `INCREASING` from there on.
fn is_covered<'a>(class: impl Iterator<Item = &'a u8> + Clone) -> bool {
    let constant_prefix = class.clone().take_while(|&flags| flags & CONSTANT != 0);
    let last_spanning =
        constant_prefix.enumerate().filter(|(_, flags)| *flags & SPANNING != 0).last();
    last_spanning.is_some_and(|(index, _)| class.skip(index).all(|flags| flags & INCREASING != 0))
}

fn get_removal_flags(modular_pattern: &ModularPattern, removal_count: usize) -> u8 {
    if removal_count as u64 >= modular_pattern.game.tail_from { ALL_FLAGS } else { INCREASING }
}

/// Tabulates the remainders that consist of small parts, optionally with an equal pair.
fn build_remainder_table(modular_pattern: &ModularPattern) -> Option<RemainderTable> {
    let end = modular_pattern.base_heaps.end;
    let small_parts =
        (1..modular_pattern.large_from).filter(|&part| modular_pattern.allows_part(part));
    let small_parts: Vec<_> = small_parts
        .map(|part| ResidueSummary::from_part(modular_pattern, part))
        .filter(|summary| summary.large_count == 0)
        .collect();
    let (mut remainders, mut before_pair) =
        (RemainderTable::new(modular_pattern)?, RemainderTable::new(modular_pattern)?);
    let mut summaries = vec![ResidueSummary::EMPTY];
    for count in 2..=modular_pattern.find_max_parts() as u64 {
        let list_removals = |shapes: &[SplitShape], count| -> Vec<usize> {
            let allows = |removal_count: &usize| {
                let digit = modular_pattern.game.rule.get_digit(*removal_count as u64);
                shapes.iter().all(|&shape| digit.get_part_counts(shape).contains(count))
            };
            (0..end).filter(allows).collect()
        };
        // A large free part differs from the small parts. Any other requires all shapes to be allowed.
        let unequal_removals = list_removals(&[SplitShape::Mixed], count);
        let unconstrained_removals = list_removals(&[SplitShape::Equal, SplitShape::Mixed], count);
        let paired_removals = list_removals(&[SplitShape::Equal, SplitShape::Mixed], count + 1);
        modular_pattern.check_step_limit(paired_removals.len(), summaries.len())?;
        for removal_count in paired_removals {
            before_pair.insert_remainders(modular_pattern, removal_count, &summaries, ALL_FLAGS);
        }
        summaries = extend_by_one_part(
            modular_pattern,
            &summaries,
            &small_parts,
            count as usize * modular_pattern.large_from,
        )?;
        modular_pattern.check_step_limit(unequal_removals.len(), summaries.len())?;
        for removal_count in unequal_removals {
            let flags = unconstrained_removals
                .binary_search(&removal_count)
                .map_or(INCREASING, |_| get_removal_flags(modular_pattern, removal_count));
            remainders.insert_remainders(modular_pattern, removal_count, &summaries, flags);
        }
    }
    if modular_pattern.theorem == Theorem::CancellingPair {
        cancelling_pair::add_pairs(modular_pattern, &before_pair, &mut remainders)?;
    }
    equal_pair::add_pairs(modular_pattern, before_pair, &mut remainders);
    Some(remainders)
}
