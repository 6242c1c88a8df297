//! Analysis of a sum of heaps: its outcome and its winning moves.
//!
//! A proved game's heaps can be too large to enumerate their options. Beyond a threshold, adding a
//! *stride* to a part or to the removal count changes only the value, by the saltus. So `search`
//! chooses the small parts and the residues of the large parts, and `strides` distributes the
//! remaining counters. A rule with an irregular set has no stride, so the search also enumerates the
//! moves of the two regular games that bound it in its sandwich proof.

mod exact;
mod search;
mod search_exit;
mod sizes;
mod strides;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::ControlFlow;

use serde::Serialize;

use crate::Cancellation;
use crate::game::{Game, ValueError};
use crate::period::{self, Certificate};
use crate::rule::Rule;
use search::{MoveSearch, MoveSearchLimits};
use search_exit::SearchExit;
use sizes::{ValueCache, ValueMonoid};

/// `(steps per heap, steps per removal count)` for each round of the search. A later round runs only
/// if no winning move is known. The first takes under a second, the second keeps one removal count
/// from using all the steps, and the last takes a few seconds.
const STEP_LIMITS: [(u64, u64); 3] = [(1 << 26, u64::MAX), (1 << 26, 1 << 16), (1 << 29, 1 << 25)];
/// The moves of a smaller heap are enumerated directly, without the bounds of a sandwich proof.
const MIN_SANDWICH_HEAP: u64 = 1 << 6;

/// A move in one heap of a sum.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct HeapMove {
    /// The size of the heap before the move.
    pub heap: u64,
    /// The heaps that replace `heap`, in ascending order.
    pub leaves: Vec<u64>,
}

/// The value, outcome and winning moves of a position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PositionAnalysis {
    /// The Grundy value of the sum or, in misère play, its element of the quotient. It is `None`
    /// for a misère position that has a heap beyond the range of the quotient.
    pub value: Option<u64>,
    /// Whether the player to move wins. In misère play, this includes having no legal move.
    pub is_won: bool,
    /// Distinct winning moves, in the order of the input heaps.
    pub moves: Vec<HeapMove>,
    /// Whether `moves` is known to contain every winning move.
    pub is_complete: bool,
}

impl Game {
    /// Evaluates the sum of `heaps` and lists up to `max_moves` winning moves. The searches use at most
    /// `max_bytes` of memory and a bounded amount of work, so the list may be incomplete. It is also
    /// incomplete if `cancellation` stops the search.
    ///
    /// # Errors
    ///
    /// Fails if the value of a heap is unavailable. A misère position is then searched exactly instead,
    /// and fails only if that search exceeds its limits.
    ///
    /// ```
    /// use nimsweep_core::{Game, Goal, Isa};
    ///
    /// let mut kayles = Game::new("kayles".parse()?, Isa::best());
    /// kayles.advance(&Goal::heaps(1000), &mut |_| false)?;
    /// let analysis = kayles.analyze_position(&[10u64.pow(18), 31, 7], 1, 1 << 20, &mut |_| false)?;
    /// assert!(analysis.is_won && !analysis.is_complete);
    /// assert_eq!(analysis.moves[0].heap, 10u64.pow(18));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn analyze_position(
        &self,
        heaps: &[u64],
        max_moves: usize,
        max_bytes: usize,
        cancellation: &mut dyn Cancellation,
    ) -> Result<PositionAnalysis, ValueError> {
        if heaps.iter().any(|&heap| !self.has_value(heap))
            && let Some(quotient) = self.quotient()
        {
            let limits = (max_moves, max_bytes);
            return exact::analyze_by_search(self, quotient, heaps, limits, cancellation);
        }
        let monoid = ValueMonoid::from_game(self);
        let heap_values =
            heaps.iter().map(|&heap| self.value(heap)).collect::<Result<Vec<_>, _>>()?;
        // `suffix_sums[i]` is the value of `heaps[i..]`.
        let mut suffix_sums = vec![0; heaps.len() + 1];
        (0..heaps.len()).rev().for_each(|index| {
            suffix_sums[index] = monoid.combine_values(heap_values[index], suffix_sums[index + 1])
        });
        let (value, is_won) = (Some(suffix_sums[0]), !monoid.is_p_position(suffix_sums[0]));
        if !is_won || max_moves == 0 {
            return Ok(PositionAnalysis { value, is_won, moves: Vec::new(), is_complete: !is_won });
        }
        let (mut seen, mut prefix_sum, mut distinct_heaps) = (HashSet::new(), 0, Vec::new());
        for (index, &heap) in heaps.iter().enumerate() {
            distinct_heaps.extend(
                seen.insert(heap)
                    .then(|| (heap, monoid.combine_values(prefix_sum, suffix_sums[index + 1]))),
            );
            prefix_sum = monoid.combine_values(prefix_sum, heap_values[index]);
        }

        let (mut values, bounds) = (ValueCache::new(self), self.list_sandwich_bounds());
        // Request one extra move, to detect whether the list is complete.
        let requested_count = max_moves.saturating_add(1);
        let (mut moves, mut is_complete) = (Vec::new(), false);
        'rounds: for (step_count, steps_per_removal) in STEP_LIMITS {
            is_complete = true;
            for &(heap, other_heaps_value) in &distinct_heaps {
                let move_count = requested_count - moves.len();
                let limits =
                    MoveSearchLimits { move_count, step_count, steps_per_removal, max_bytes };
                let bounds = if heap < MIN_SANDWICH_HEAP { &[] } else { &bounds[..] };
                let (mut heap_moves, mut is_exhaustive, mut is_stopped) =
                    (Vec::new(), false, false);
                for (index, rule) in bounds.iter().chain([self.rule()]).enumerate() {
                    let mut search = MoveSearch::new(
                        self,
                        rule,
                        &monoid,
                        &mut values,
                        heap,
                        limits,
                        cancellation,
                    );
                    let result = search.find_winning_moves(other_heaps_value);
                    let is_lower_bound = index == 0 && !bounds.is_empty();
                    is_exhaustive =
                        result.is_continue() && !search.has_skipped_moves && !is_lower_bound;
                    heap_moves.append(&mut search.found_moves);
                    match result {
                        ControlFlow::Break(SearchExit::Failed(error)) => return Err(error),
                        ControlFlow::Break(SearchExit::MoveLimitReached | SearchExit::Paused) => {
                            is_stopped = true
                        }
                        ControlFlow::Break(SearchExit::StepLimitReached)
                        | ControlFlow::Continue(()) => {}
                    }
                    if is_exhaustive || is_stopped {
                        break;
                    }
                }
                if !bounds.is_empty() {
                    heap_moves.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
                    heap_moves.dedup();
                }
                moves.extend(heap_moves.into_iter().map(|leaves| HeapMove { heap, leaves }));
                is_complete &= is_exhaustive;
                if is_stopped || moves.len() >= requested_count {
                    is_complete = false;
                    break 'rounds;
                }
            }
            if is_complete || !moves.is_empty() {
                break;
            }
        }
        moves.truncate(max_moves);
        Ok(PositionAnalysis { value, is_won, moves, is_complete })
    }

    /// Returns the lower and the upper bounding rule of a sandwich proof, and otherwise no rules. Both
    /// have the game's values. The lower has a winning move whenever the game has one, and the upper
    /// has every move of the game.
    fn list_sandwich_bounds(&self) -> Vec<Rule> {
        let Some(proof) = self.proof() else { return Vec::new() };
        let proof = if let Certificate::Tame(normal) = &proof.certificate { normal } else { proof };
        let bounds = period::get_bound_proofs(&self.rule().to_normal_play(), proof);
        // Without the bounds, the search is still sound and reports whether it is complete.
        bounds.into_iter().flatten().map(|(rule, _)| rule).collect()
    }
}
