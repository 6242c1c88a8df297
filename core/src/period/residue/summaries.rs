//! Dynamic programming over multisets of parts, one part at a time, without enumerating partitions.

use super::{ModularPattern, allocate_table};

/// The properties of a multiset of parts that the residue checks depend on.
#[derive(Clone, Copy, Debug)]
pub struct ResidueSummary {
    /// The sum of the parts' sizes.
    pub total_size: usize,
    /// The XOR of the parts' values, modulo M.
    pub low_bits: usize,
    /// The number of large parts, saturating at 2.
    pub large_count: usize,
    /// Whether any part satisfies `some-part`.
    pub satisfies_some_part: bool,
    /// The sum of [`compute_excess`] over the parts.
    pub excess: i64,
}

impl ResidueSummary {
    pub const EMPTY: Self =
        Self { total_size: 0, low_bits: 0, large_count: 0, satisfies_some_part: false, excess: 0 };

    pub fn from_part(modular_pattern: &ModularPattern, part: usize) -> Self {
        Self {
            total_size: part,
            low_bits: modular_pattern.values[part] % modular_pattern.modulus,
            large_count: usize::from(modular_pattern.values[part] >= modular_pattern.modulus),
            satisfies_some_part: modular_pattern.satisfies_some_part(part),
            excess: compute_excess(modular_pattern, modular_pattern.values[part], part),
        }
    }
}

/// Returns P·⌊`value`/M⌋ − `heap`·S/M, the scaled deviation of `value` from the pattern's linear
/// trend. For predicted values it has period P.
pub fn compute_excess(modular_pattern: &ModularPattern, value: usize, heap: usize) -> i64 {
    (value / modular_pattern.modulus * modular_pattern.shift) as i64
        - (heap * (modular_pattern.value_shift / modular_pattern.modulus)) as i64
}

/// Combines each of `summaries` with each of `parts`. Sizes must be below `size_modulus`, and are
/// added modulo it. Among results that differ only in `excess`, the maximum is kept.
pub fn extend_by_one_part(
    modular_pattern: &ModularPattern,
    summaries: &[ResidueSummary],
    parts: &[ResidueSummary],
    size_modulus: usize,
) -> Option<Vec<ResidueSummary>> {
    modular_pattern.check_step_limit(summaries.len(), parts.len())?;
    // Each slot holds an index into `result` plus 1, so that the table can be lazily zero-initialized.
    let mut slots = allocate_table(size_modulus, modular_pattern.modulus * 6, 0u32)?;
    let mut result: Vec<ResidueSummary> = Vec::new();
    for summary in summaries {
        for part in parts {
            let total_size = summary.total_size + part.total_size;
            let combined = ResidueSummary {
                total_size: if total_size < size_modulus {
                    total_size
                } else {
                    total_size - size_modulus
                },
                low_bits: summary.low_bits ^ part.low_bits,
                large_count: (summary.large_count + part.large_count).min(2),
                satisfies_some_part: summary.satisfies_some_part | part.satisfies_some_part,
                excess: summary.excess + part.excess,
            };
            let flags = combined.large_count * 2 + usize::from(combined.satisfies_some_part);
            let slot = &mut slots[(flags * size_modulus + combined.total_size)
                * modular_pattern.modulus
                + combined.low_bits];
            if *slot == 0 {
                result.push(combined);
                *slot = result.len() as u32;
            }
            let existing = &mut result[*slot as usize - 1];
            existing.excess = existing.excess.max(combined.excess);
        }
    }
    Some(result)
}
