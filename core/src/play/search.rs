//! Backtracking search for the options of one heap that leave a P-position.
//!
//! Parts are chosen in ascending order: first the small parts, then the residues of the large ones.
//! Failed states are memoized, so that rules with many parts do not enumerate every partition.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

use super::search_exit::SearchExit;
use super::sizes::{StrideParameters, ValueCache, ValueMonoid};
use super::strides::{DistributionVisitor, StrideDistribution};
use crate::game::Game;
use crate::rule::{Digit, Rule, SplitShape};
use crate::{Cancellation, GameProgress};

/// The cost, in steps, of a stride distribution step, a memoized state or an irregular take.
const EXPENSIVE_STEP_COST: u64 = 32;
const PAUSE_POLL_INTERVAL: u64 = 1 << 18;
/// Moves that exceed these part counts are skipped, since each part adds a level of recursion.
const MAX_PARTS: u64 = 1 << 10;
const MAX_LARGE_PARTS: u64 = 16;

/// Memory of one memoized state, including the growth of its hash table.
const BYTES_PER_FAILED_STATE: usize = 256;

/// The limits of the search of one heap.
#[derive(Clone, Copy)]
pub struct MoveSearchLimits {
    pub move_count: usize,
    pub step_count: u64,
    /// Maximum steps for one combination of removal count and part count. Moves beyond it are skipped.
    pub steps_per_removal: u64,
    pub max_bytes: usize,
}

/// Whether the parts of a move may be all equal, all distinct, or mixed, in that order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AllowedShapes([bool; 3]);

/// A partially chosen move. Equal values have the same completions, so it is the memoization key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PartialMove {
    shapes: AllowedShapes,
    /// Whether the removal count is in the tail, and so can absorb any unassigned strides.
    has_variable_removal: bool,
    /// Whether the part clauses apply, and whether `some-part` is still unsatisfied.
    is_split: bool,
    needs_some_part: bool,
    parts_left: u64,
    counters_left: u64,
    /// The last part chosen, or 0. The two flags record comparisons between adjacent parts so far.
    last_part: u64,
    has_equal: bool,
    has_unequal: bool,
    /// The combined value of the chosen parts and the position's other heaps.
    value: u64,
}

pub struct MoveSearch<'a, 'g> {
    game_rule: &'g Rule,
    /// The rule whose moves are enumerated: `game_rule`, or one of its sandwich bounds.
    rule: &'a Rule,
    monoid: &'a ValueMonoid,
    values: &'a mut ValueCache<'g>,
    heap: u64,
    stride_parameters: Option<StrideParameters>,
    limits: MoveSearchLimits,
    steps_left: u64,
    cancellation: &'a mut dyn Cancellation,
    progress: GameProgress,
    /// The small parts chosen so far. `large_parts` holds each large part's base size and Grundy value.
    small_parts: Vec<u64>,
    large_parts: Vec<(u64, u64)>,
    failed_states: HashSet<PartialMove>,
    pub found_moves: Vec<Vec<u64>>,
    /// Whether any moves were skipped as too expensive to enumerate.
    pub has_skipped_moves: bool,
}

impl<'a, 'g> MoveSearch<'a, 'g> {
    /// Creates a search for the moves of `rule` from `heap` that are also moves of `game`.
    pub fn new(
        game: &'g Game,
        rule: &'a Rule,
        monoid: &'a ValueMonoid,
        values: &'a mut ValueCache<'g>,
        heap: u64,
        limits: MoveSearchLimits,
        cancellation: &'a mut dyn Cancellation,
    ) -> Self {
        let stride_parameters = StrideParameters::new(game, rule, heap);
        let (small_parts, large_parts, failed_states, found_moves) = Default::default();
        let (steps_left, has_skipped_moves) = (limits.step_count, false);
        Self {
            game_rule: game.rule(),
            rule,
            monoid,
            values,
            heap,
            stride_parameters,
            limits,
            steps_left,
            cancellation,
            progress: game.progress(),
            small_parts,
            large_parts,
            failed_states,
            found_moves,
            has_skipped_moves,
        }
    }

    /// Finds the winning moves given `other_heaps_value`, in ascending order of part count.
    pub fn find_winning_moves(&mut self, other_heaps_value: u64) -> ControlFlow<SearchExit> {
        let (rule, heap) = (self.rule, self.heap);
        if rule.get_digit(heap).can_leave_no_heap() && self.monoid.is_p_position(other_heaps_value)
        {
            self.record_move(Vec::new())?;
        }
        let may_split = rule.clauses().split_heap.as_ref().is_none_or(|set| set.contains(heap));
        let max_parts =
            if may_split { rule.find_max_parts().map_or(heap, u64::from).min(heap) } else { 1 };
        self.has_skipped_moves = max_parts > MAX_PARTS;
        for part_count in 1..=max_parts.min(MAX_PARTS) {
            let has_count = move |digit: Digit| digit.all_part_counts().contains(part_count);
            let listed_digits = rule
                .filter_prefix_digits(has_count)
                .take_while(|&(removal_count, _)| removal_count < heap);
            for (removal_count, digit) in listed_digits {
                self.search_removal(other_heaps_value, removal_count, digit, part_count, false)?;
            }
            let first = rule.prefix_len();
            let end = self
                .stride_parameters
                .map_or(heap, |stride_parameters| heap.min(first + stride_parameters.stride));
            let has_any = rule.repeating_digits().iter().any(|&digit| has_count(digit));
            for (removal_count, &digit) in
                (first..end).zip(rule.repeating_digits().iter().cycle()).take_while(|_| has_any)
            {
                self.search_removal(
                    other_heaps_value,
                    removal_count,
                    digit,
                    part_count,
                    self.stride_parameters.is_some(),
                )?;
            }
            if part_count == 1 {
                self.search_irregular_takes(other_heaps_value)?;
            }
        }
        Continue(())
    }

    fn search_irregular_takes(&mut self, other_heaps_value: u64) -> ControlFlow<SearchExit> {
        let (rule, heap) = (self.rule, self.heap);
        let digit_moves: HashSet<_> = self.found_moves.iter().cloned().collect();
        for removal_count in rule.irregular_takes().iter_members(1..heap) {
            self.charge_steps(EXPENSIVE_STEP_COST)?;
            let leaves = vec![heap - removal_count];
            let Some(value) = self.get_value(heap - removal_count)? else { continue };
            if self.monoid.is_p_position(self.monoid.combine_values(other_heaps_value, value))
                && !digit_moves.contains(&leaves)
            {
                self.record_move(leaves)?;
            }
        }
        Continue(())
    }

    /// Searches the moves of `digit` that remove `removal_count` counters and leave `part_count` heaps.
    fn search_removal(
        &mut self,
        other_heaps_value: u64,
        removal_count: u64,
        digit: Digit,
        part_count: u64,
        has_variable_removal: bool,
    ) -> ControlFlow<SearchExit> {
        self.charge_steps(1)?;
        let shapes = [SplitShape::Equal, SplitShape::Distinct, SplitShape::Mixed];
        let shapes =
            AllowedShapes(shapes.map(|shape| digit.get_part_counts(shape).contains(part_count)));
        if !shapes.0.contains(&true) {
            return Continue(());
        }
        let reserved_steps = self.steps_left.saturating_sub(self.limits.steps_per_removal);
        self.steps_left -= reserved_steps;
        let result = self.choose_small_parts(PartialMove {
            shapes,
            has_variable_removal,
            is_split: part_count > 1,
            needs_some_part: part_count > 1 && self.rule.clauses().some_part.is_some(),
            parts_left: part_count,
            counters_left: self.heap - removal_count,
            last_part: 0,
            has_equal: false,
            has_unequal: false,
            value: other_heaps_value,
        });
        self.steps_left += reserved_steps;
        if reserved_steps > 0 && matches!(result, Break(SearchExit::StepLimitReached)) {
            self.small_parts.clear();
            self.large_parts.clear();
            self.has_skipped_moves = true;
            return Continue(());
        }
        result
    }

    /// Enumerates the completions of `partial`, with small parts first and then large parts.
    fn choose_small_parts(&mut self, partial: PartialMove) -> ControlFlow<SearchExit> {
        let PartialMove { parts_left, counters_left, has_variable_removal, .. } = partial;
        if parts_left == 0 {
            let wins = self.monoid.is_p_position(partial.value) && !partial.needs_some_part;
            return if wins { self.record_move(self.small_parts.clone()) } else { Continue(()) };
        }
        let is_memoized = parts_left > 1 && self.small_parts.len() > 1;
        if is_memoized && self.failed_states.contains(&partial) {
            return Continue(());
        }
        let (initial_move_count, min_part) = (self.found_moves.len(), partial.last_part.max(1));
        let (min_large_part, stride) =
            self.stride_parameters.map_or((u64::MAX, 1), |stride_parameters| {
                (stride_parameters.min_large_part, stride_parameters.stride)
            });
        let end = min_large_part.min(counters_left / parts_left + 1);
        // The last part gets all remaining counters, except whole strides absorbed by a variable removal.
        let (first, step) = match (parts_left, has_variable_removal) {
            (1, false) => (counters_left.max(min_part), 1),
            (1, true) => (min_part + counters_left.saturating_sub(min_part) % stride, stride),
            _ => (min_part, 1),
        };
        let end = if partial.requires_equal_parts() { end.min(partial.last_part + 1) } else { end };
        // With an imported cycle, the heaps between the computed range and the pre-period are unknown.
        let known_end = end.min(self.values.find_first_missing_heap().max(first + 1));
        self.has_skipped_moves |= known_end < end;
        for part in (first..known_end).step_by(step as usize) {
            self.charge_steps(1)?;
            if let Some(next) = self.try_add_small_part(partial, part)? {
                self.small_parts.push(part);
                self.choose_small_parts(next)?;
                self.small_parts.pop();
            }
        }
        if let Some(stride_parameters) =
            self.stride_parameters.filter(|_| counters_left / parts_left >= min_large_part)
        {
            let has_unequal = partial.has_unequal || partial.last_part > 0;
            self.choose_large_parts(PartialMove { has_unequal, ..partial }, stride_parameters)?;
        }
        if is_memoized && self.found_moves.len() == initial_move_count {
            self.charge_steps(EXPENSIVE_STEP_COST)?;
            if self.failed_states.len() < self.limits.max_bytes / BYTES_PER_FAILED_STATE {
                self.failed_states.insert(partial);
            }
        }
        Continue(())
    }

    fn try_add_small_part(
        &mut self,
        partial: PartialMove,
        part: u64,
    ) -> ControlFlow<SearchExit, Option<PartialMove>> {
        let has_equal = partial.has_equal || part == partial.last_part;
        let has_unequal = partial.has_unequal || partial.last_part > 0 && part != partial.last_part;
        let may_be_mixed = partial.parts_left > 1 && partial.shapes.0[2];
        if !may_be_mixed && !partial.shapes.allows_shape(has_equal, has_unequal) {
            return Continue(None);
        }
        let next = self
            .try_add_part(PartialMove { has_equal, has_unequal, last_part: part, ..partial }, part);
        let Some(next) = next else { return Continue(None) };
        let Some(value) = self.get_value(part)? else { return Continue(None) };
        Continue(Some(PartialMove { value: self.monoid.combine_values(next.value, value), ..next }))
    }

    /// Returns `partial` extended by `part`, or `None` if the clauses forbid it.
    fn try_add_part(&self, partial: PartialMove, part: u64) -> Option<PartialMove> {
        let clauses = self.rule.clauses();
        let every_part = clauses.every_part.as_ref().filter(|_| partial.is_split);
        let is_some_part = || clauses.some_part.as_ref().is_some_and(|set| set.contains(part));
        every_part.is_none_or(|set| set.contains(part)).then_some(())?;
        Some(PartialMove {
            needs_some_part: partial.needs_some_part && !is_some_part(),
            parts_left: partial.parts_left - 1,
            counters_left: partial.counters_left.checked_sub(part)?,
            ..partial
        })
    }

    /// Completes `partial` with large parts, choosing their base sizes before any strides are added.
    fn choose_large_parts(
        &mut self,
        partial: PartialMove,
        stride_parameters: StrideParameters,
    ) -> ControlFlow<SearchExit> {
        let PartialMove { parts_left, counters_left, .. } = partial;
        if parts_left == 0 {
            return self.distribute_strides(partial, stride_parameters);
        }
        if parts_left > MAX_LARGE_PARTS {
            self.has_skipped_moves = true;
            return Continue(());
        }
        let Some(excess_counters) = counters_left.checked_sub(stride_parameters.min_large_part)
        else {
            return Continue(());
        };
        let last_residue = excess_counters % stride_parameters.stride;
        for remainder in if parts_left == 1 {
            last_residue..last_residue + 1
        } else {
            0..stride_parameters.stride
        } {
            self.charge_steps(1)?;
            let part = stride_parameters.min_large_part + remainder;
            let Some(mut next) = self.try_add_part(partial, part) else { continue };
            let Some(value) = self.get_value(part)? else { continue };
            if stride_parameters.saltus == 0 {
                next.value = self.monoid.combine_values(next.value, value);
            }
            self.large_parts.push((
                part,
                if stride_parameters.saltus == 0 { 0 } else { self.monoid.to_grundy_value(value) },
            ));
            self.choose_large_parts(next, stride_parameters)?;
            self.large_parts.pop();
        }
        Continue(())
    }

    fn distribute_strides(
        &mut self,
        partial: PartialMove,
        stride_parameters: StrideParameters,
    ) -> ControlFlow<SearchExit> {
        if partial.needs_some_part
            || stride_parameters.saltus == 0 && !self.monoid.is_p_position(partial.value)
        {
            return Continue(());
        }
        let strides = StrideDistribution {
            stride_count: partial.counters_left / stride_parameters.stride,
            parts: &self.large_parts.clone(),
            has_variable_removal: partial.has_variable_removal,
            saltus: stride_parameters.saltus,
            target_xor: (stride_parameters.saltus > 0)
                .then(|| self.monoid.to_grundy_value(partial.value)),
        };
        strides.enumerate_solutions(&mut MoveCollector {
            search: self,
            partial,
            stride: stride_parameters.stride,
        })
    }

    /// Returns the value of `heap`. If it is not computed, the moves that leave `heap` are skipped.
    fn get_value(&mut self, heap: u64) -> ControlFlow<SearchExit, Option<u64>> {
        match self.values.get_value(heap) {
            Ok(value) => {
                self.has_skipped_moves |= value.is_none();
                Continue(value)
            }
            Err(error) => Break(SearchExit::Failed(error)),
        }
    }

    /// Records the move to `leaves`, unless only an upper sandwich bound allows it.
    fn record_move(&mut self, leaves: Vec<u64>) -> ControlFlow<SearchExit> {
        let (rule, heap) = (self.game_rule, self.heap);
        let is_legal = match leaves[..] {
            [] => rule.get_digit(heap).can_leave_no_heap(),
            [part] => rule.get_digit(heap - part).can_leave_one_heap(),
            _ => rule.clauses().allows_split(heap, &leaves),
        };
        if !is_legal {
            return self.charge_steps(EXPENSIVE_STEP_COST);
        }
        self.found_moves.push(leaves);
        if self.found_moves.len() < self.limits.move_count {
            Continue(())
        } else {
            Break(SearchExit::MoveLimitReached)
        }
    }

    fn charge_steps(&mut self, step_count: u64) -> ControlFlow<SearchExit> {
        let Some(remaining) = self.steps_left.checked_sub(step_count) else {
            return Break(SearchExit::StepLimitReached);
        };
        self.steps_left = remaining;
        let is_paused = remaining % PAUSE_POLL_INTERVAL < step_count
            && self.cancellation.poll(self.progress).is_break();
        if is_paused { Break(SearchExit::Paused) } else { Continue(()) }
    }
}

impl AllowedShapes {
    /// Returns whether the comparisons so far form an allowed shape. A single part is always allowed.
    fn allows_shape(self, has_equal: bool, has_unequal: bool) -> bool {
        match (has_equal, has_unequal) {
            (false, false) => true,
            (true, false) => self.0[0],
            (false, true) => self.0[1],
            (true, true) => self.0[2],
        }
    }
}

impl PartialMove {
    /// Returns whether the next part must equal `last_part`.
    fn requires_equal_parts(self) -> bool {
        self.last_part > 0 && self.shapes == AllowedShapes([true, false, false])
    }
}

/// Records a move in `search` for each distribution of strides among the large parts of `partial`.
struct MoveCollector<'s, 'a, 'g> {
    search: &'s mut MoveSearch<'a, 'g>,
    partial: PartialMove,
    stride: u64,
}

impl DistributionVisitor for MoveCollector<'_, '_, '_> {
    fn charge_step(&mut self) -> ControlFlow<SearchExit> {
        self.search.charge_steps(EXPENSIVE_STEP_COST)
    }

    fn allows_shape(&self, has_equal: bool, has_unequal: bool) -> bool {
        let partial = self.partial;
        partial
            .shapes
            .allows_shape(has_equal || partial.has_equal, has_unequal || partial.has_unequal)
    }

    fn accept_distribution(&mut self, stride_counts: &[u64]) -> ControlFlow<SearchExit> {
        let large_parts = self.search.large_parts.iter().zip(stride_counts);
        let large_parts =
            large_parts.map(|((size, _), stride_count)| size + stride_count * self.stride);
        self.search
            .record_move(self.search.small_parts.iter().copied().chain(large_parts).collect())
    }
}
