//! Analysis of a misère position that has a heap beyond the range of the quotient.

use std::collections::HashSet;

use super::{HeapMove, PositionAnalysis};
use crate::Cancellation;
use crate::game::{Game, ValueError};
use crate::misere::{OutcomeEvaluator, PositionSearch, PositionSearchLimits, Quotient};

/// Searches the game tree of the sum of `heaps`, with `quotient` for the positions within its range.
/// Fails if the outcome exceeds the limits. If only the moves do, their list is incomplete.
pub fn analyze_by_search(
    game: &Game,
    quotient: Quotient,
    heaps: &[u64],
    (max_moves, max_bytes): (usize, usize),
    cancellation: &mut dyn Cancellation,
) -> Result<PositionAnalysis, ValueError> {
    let elements = game.range(0..game.progress().heap + 1)?;
    let limits = PositionSearchLimits::from_max_bytes(max_bytes);
    let evaluation = OutcomeEvaluator { quotient, elements };
    let mut search = PositionSearch::new(game.rule(), evaluation, limits, cancellation);
    let is_won = search.evaluate_position(heaps)?;
    let mut analysis =
        PositionAnalysis { value: None, is_won, moves: Vec::new(), is_complete: !is_won };
    if !is_won || max_moves == 0 {
        return Ok(analysis);
    }
    analysis.is_complete = true;
    let mut seen_heaps = HashSet::new();
    for (index, &heap) in heaps.iter().enumerate().filter(|(_, heap)| seen_heaps.insert(**heap)) {
        let first_move_index = analysis.moves.len();
        for leaves in game.rule().options(heap) {
            let option = [&heaps[..index], &heaps[index + 1..], &leaves].concat();
            match search.evaluate_position(&option) {
                Ok(true) => {}
                Ok(false) if analysis.moves.len() < max_moves => {
                    analysis.moves.push(HeapMove { heap, leaves })
                }
                // The outcome stands if the search stops here, and the list is marked incomplete.
                Ok(false) | Err(_) => {
                    analysis.is_complete = false;
                    break;
                }
            }
        }
        analysis.moves[first_move_index..].sort_by_key(|heap_move| heap_move.leaves.len());
        if !analysis.is_complete {
            break;
        }
    }
    Ok(analysis)
}
