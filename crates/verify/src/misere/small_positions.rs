//! Solves small misère positions by brute force, to cross-check a quotient.

use std::collections::HashMap;

use super::QuotientMismatch;
use nimsweep_core::rule::Rule;

/// Maximum total size of a solved position. There are 684 positions with at most 15 counters.
const MAX_COUNTERS: u64 = 15;

/// Validates `is_p` against every small position whose heaps are at most `last_heap`.
pub fn check_small_positions(
    rule: &Rule,
    last_heap: u64,
    is_p: impl Fn(&[u64]) -> bool,
) -> Result<(), QuotientMismatch> {
    let heaps = 0..=last_heap.min(MAX_COUNTERS);
    let moves: Vec<Vec<_>> = heaps.clone().map(|heap| rule.options(heap).collect()).collect();
    let mut positions = vec![Vec::new()];
    for heap in heaps.skip(1) {
        let mut next_index = 0;
        while let Some(position) = positions.get(next_index) {
            if position.iter().sum::<u64>() + heap <= MAX_COUNTERS {
                positions.push([position, &[heap][..]].concat());
            }
            next_index += 1;
        }
    }
    // A move replaces a heap by smaller heaps, so every option precedes its position in the list.
    let mut is_p_position = HashMap::new();
    for position in positions {
        let mut outcomes = Vec::new();
        for (index, &heap) in position.iter().enumerate() {
            for parts in &moves[heap as usize] {
                let mut option = [&position[..index], parts, &position[index + 1..]].concat();
                option.sort_unstable();
                outcomes.push(is_p_position[&option]);
            }
        }
        let is_loss = !outcomes.is_empty() && !outcomes.contains(&true);
        if is_p(&position) != is_loss {
            let outcome = if is_loss { 'P' } else { 'N' };
            return Err(QuotientMismatch::IncorrectOutcome { position, outcome });
        }
        is_p_position.insert(position, is_loss);
    }
    Ok(())
}
