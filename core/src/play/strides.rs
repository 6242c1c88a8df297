//! Distributes strides among a move's large parts so that their values have a target XOR.
//!
//! The stride counts are chosen one bit at a time, least significant first. Higher bits depend only
//! on the carries and on the order of adjacent parts so far. Failed states are memoized, so the
//! running time depends on the number of solutions rather than the number of strides.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::ops::ControlFlow;

use super::search_exit::SearchExit;

/// The problem of distributing `stride_count` strides so that `parts` end in ascending order.
pub struct StrideDistribution<'a> {
    pub stride_count: u64,
    /// Each part's size and Grundy value before any strides are added.
    pub parts: &'a [(u64, u64)],
    /// Whether the removal count can absorb the strides that no part receives.
    pub has_variable_removal: bool,
    pub saltus: u64,
    /// The required XOR of the parts' values, or `None` if strides do not change the values.
    pub target_xor: Option<u64>,
}

/// Callbacks for step accounting, shape filtering and collecting solutions.
pub trait DistributionVisitor {
    fn charge_step(&mut self) -> ControlFlow<SearchExit>;
    /// Returns whether a move is allowed, given whether any adjacent parts are equal or unequal.
    fn allows_shape(&self, has_equal: bool, has_unequal: bool) -> bool;
    fn accept_distribution(&mut self, stride_counts: &[u64]) -> ControlFlow<SearchExit>;
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CarryState {
    /// The unassigned strides and the target XOR, shifted right by the number of processed bits.
    stride_count: u64,
    target_xor: Option<u64>,
    /// The unprocessed high bits of each part's value. `order` compares each part with the next.
    carries: Vec<u64>,
    order: Vec<Ordering>,
}

impl StrideDistribution<'_> {
    pub fn enumerate_solutions(
        &self,
        visitor: &mut dyn DistributionVisitor,
    ) -> ControlFlow<SearchExit> {
        let start = CarryState {
            stride_count: self.stride_count,
            target_xor: self.target_xor,
            carries: self.parts.iter().map(|part| part.1).collect(),
            order: self.parts.array_windows().map(|[a, b]| a.0.cmp(&b.0)).collect(),
        };
        self.search_bit(start, 0, &mut vec![0; self.parts.len()], &mut HashSet::new(), visitor)?;
        ControlFlow::Continue(())
    }

    /// Enumerates the solutions from `state` at `bit_index`, and returns whether any exist.
    fn search_bit(
        &self,
        state: CarryState,
        bit_index: u32,
        stride_counts: &mut [u64],
        failed_states: &mut HashSet<CarryState>,
        visitor: &mut dyn DistributionVisitor,
    ) -> ControlFlow<SearchExit, bool> {
        if state.stride_count == 0 {
            let xor = state.carries.iter().fold(0, |xor_so_far, carry| xor_so_far ^ carry);
            let has_order = |order| state.order.contains(&order);
            let is_solution = state.target_xor.is_none_or(|target_xor| target_xor == xor)
                && !has_order(Ordering::Greater)
                && visitor.allows_shape(has_order(Ordering::Equal), has_order(Ordering::Less));
            if is_solution {
                visitor.accept_distribution(stride_counts)?;
            }
            return ControlFlow::Continue(is_solution);
        }
        if failed_states.contains(&state) {
            return ControlFlow::Continue(false);
        }
        let mut has_solution = false;
        for bit_mask in 0..1u64 << stride_counts.len() {
            visitor.charge_step()?;
            // Assign bits to the last part first, so that early solutions keep the other parts small.
            let bits: Vec<_> =
                (0..stride_counts.len()).rev().map(|part| bit_mask >> part & 1).collect();
            if let Some(next) = self.apply_bits(&state, &bits) {
                stride_counts
                    .iter_mut()
                    .zip(&bits)
                    .for_each(|(part_strides, bit)| *part_strides += bit << bit_index);
                has_solution |=
                    self.search_bit(next, bit_index + 1, stride_counts, failed_states, visitor)?;
                stride_counts
                    .iter_mut()
                    .zip(&bits)
                    .for_each(|(part_strides, bit)| *part_strides -= bit << bit_index);
            }
        }
        if !has_solution {
            failed_states.insert(state);
        }
        ControlFlow::Continue(has_solution)
    }

    /// Returns the state after assigning `bits` to the parts, if the sum and XOR constraints allow it.
    fn apply_bits(&self, state: &CarryState, bits: &[u64]) -> Option<CarryState> {
        let stride_count = state.stride_count.checked_sub(bits.iter().sum())?;
        let values = state.carries.iter().zip(bits).map(|(carry, bit)| carry + bit * self.saltus);
        let xor = values.clone().fold(0, |xor_so_far, value| xor_so_far ^ value);
        let is_feasible = (self.has_variable_removal || stride_count % 2 == 0)
            && state.target_xor.is_none_or(|target_xor| (target_xor ^ xor) % 2 == 0);
        let order = bits
            .array_windows()
            .zip(&state.order)
            .map(|([a, b], &previous_order)| a.cmp(b).then(previous_order));
        is_feasible.then(|| CarryState {
            stride_count: stride_count / 2,
            target_xor: state.target_xor.map(|target_xor| target_xor / 2),
            carries: values.map(|value| value / 2).collect(),
            order: order.collect(),
        })
    }
}
