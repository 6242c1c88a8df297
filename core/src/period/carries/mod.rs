//! The carries theorem: decides a pattern with a saltus using a finite automaton on binary digits.
//!
//! Under the pattern, heap n₀ + j·P has value g(n₀) + j·S, and each free part of a move has a value
//! of the same form. Whether that heap has an option of value v is then a system of equations in
//! sums and XORs of a few integers. An NFA solves it while reading the bits of j and v, least
//! significant first: it guesses the parts' bits and stores only carries. The subset construction
//! in [`search`] then tests the mex rule on all heaps at once.

mod moves;
mod search;
mod state;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::regular::RegularRule;
use super::{Pattern, ShiftCertificate, Theorem, TheoremHypothesis, UnprovedReason, residue};
use crate::rule::{Rule, SplitShape};
use search::MexViolation;

/// Step limit for one check, where visiting a state costs one step. A larger limit decides longer
/// pre-periods, but a pattern that exceeds it incurs the full cost on every attempt.
const MAX_STEPS: usize = 1 << 23;
/// The step limit for rules with `!`, `?` or `=`, to which the residue theorem rarely applies instead.
const MAX_STEPS_WITH_SHAPES: usize = 1 << 24;
/// The cost of creating a state, in steps.
const STEPS_PER_NEW_STATE: usize = 32;
/// With more initial states than this, the search would exceed `MAX_STEPS`.
const MAX_INITIAL_STATES: u64 = 1 << 17;
/// The window has at least one heap per this many initial states.
const INITIAL_STATES_PER_HEAP: u64 = 16;
/// For a rule with unbounded parts, the number of part limits tried in the coverage check.
const PART_COUNT_ATTEMPTS: u64 = 5;

const TOO_COSTLY: UnprovedReason = UnprovedReason::CostLimitExceeded(Theorem::Carries);

/// Returns the minimum number of heaps on which `pattern` must hold, ignoring the check's cost.
pub fn compute_min_heap_count(game: &RegularRule, pattern: Pattern) -> u64 {
    // The induction needs all heaps below N. The pattern search needs 2(e + p) heaps.
    compute_first_base_heap(game, pattern).max(2 * (pattern.preperiod + pattern.period))
}

/// Returns the window's end (exclusive), or `None` if `MAX_INITIAL_STATES` is exceeded. An expensive
/// check gets a longer window, which defers it until computing the values has cost about as much.
pub fn compute_heap_count(game: &RegularRule, pattern: Pattern) -> Option<u64> {
    let (fixed_size_count, shift) =
        (game.compute_min_free_part(pattern), game.compute_stride(pattern.period)?);
    // Estimate the initial states for three-part moves, which have two fixed parts or none.
    let pair_count =
        (fixed_size_count.saturating_pow(2) / 2).saturating_add(shift.saturating_pow(2) / 6);
    let triple_count = if game.max_parts >= 3 { pair_count.saturating_mul(shift) } else { 0 };
    let is_within_limit =
        triple_count.max(compute_first_base_heap(game, pattern) + shift) <= MAX_INITIAL_STATES;
    is_within_limit
        .then(|| compute_min_heap_count(game, pattern).max(triple_count / INITIAL_STATES_PER_HEAP))
}

/// Returns the window on which `pattern` must hold, if it satisfies the mex rule at all later
/// heaps. `values` must include the first period.
pub fn build_certificate(
    game: &RegularRule,
    pattern: Pattern,
    values: &[u32],
) -> Result<ShiftCertificate, UnprovedReason> {
    let classes = ResidueClasses::new(game, pattern, values).ok_or(TOO_COSTLY)?;
    match search::find_mex_violation(&classes)? {
        Some(
            MexViolation::PredictedValueReached(heap) | MexViolation::SmallerValueMissing(heap),
        ) => Err(UnprovedReason::ViolatesMexRule { heap }),
        None => Ok(ShiftCertificate::new(pattern, classes.shift, classes.window_end - 1)),
    }
}

/// Like [`build_certificate`], for a `rule` with unbounded parts. Moves with few parts must reach
/// every smaller value, and residue hypotheses 1 and 2 must exclude the predicted value.
pub fn build_unbounded_certificate(
    rule: &Rule,
    pattern: Pattern,
    values: &[u32],
) -> Result<ShiftCertificate, UnprovedReason> {
    let limit_parts = |part_count| {
        RegularRule::with_max_parts(rule, part_count).map_err(UnprovedReason::NoTheorem)
    };
    let exclusion_certificate =
        residue::find_exclusion_certificate(&limit_parts(2)?, pattern, values)?;
    let min_part_count = RegularRule::compute_uniform_part_count(rule);
    for part_count in min_part_count..min_part_count + PART_COUNT_ATTEMPTS {
        let game = limit_parts(part_count)?;
        let classes = ResidueClasses::new(&game, pattern, values).ok_or(TOO_COSTLY)?;
        match search::find_mex_violation(&classes)? {
            Some(MexViolation::PredictedValueReached(heap)) => {
                return Err(UnprovedReason::ViolatesMexRule { heap });
            }
            Some(MexViolation::SmallerValueMissing(_)) => {}
            None => {
                let last_heap = exclusion_certificate.window[1].max(classes.window_end - 1);
                return Ok(ShiftCertificate {
                    window: [pattern.preperiod, last_heap],
                    ..exclusion_certificate
                });
            }
        }
    }
    let hypothesis = TheoremHypothesis::SmallerValuesCovered;
    Err(UnprovedReason::HypothesisFailed { theorem: Theorem::Carries, hypothesis })
}

/// Returns N: from heap N on, a move that leaves `max_parts` heaps has a free part or is in the tail.
fn compute_first_base_heap(game: &RegularRule, pattern: Pattern) -> u64 {
    (game.max_parts * game.compute_min_free_part(pattern) + game.tail_from).max(game.heaps_from)
}

/// A pattern with its heaps and parts partitioned into residue classes modulo P.
struct ResidueClasses<'a> {
    game: &'a RegularRule<'a>,
    pattern: Pattern,
    values: &'a [u32],
    /// P, the heap increment between members of a class.
    shift: u64,
    /// S, the value increment over P heaps.
    value_shift: u64,
    /// E. A part of at least this size is *free* and represents its class. A smaller part is *fixed*.
    free_from: u64,
    /// The P heaps N..N + P, which represent the classes of all later heaps.
    base_heaps: Range<u64>,
    /// The pattern must hold below this heap.
    window_end: u64,
    /// Whether any digit constrains which parts are equal.
    has_shapes: bool,
}

impl<'a> ResidueClasses<'a> {
    fn new(game: &'a RegularRule, pattern: Pattern, values: &'a [u32]) -> Option<Self> {
        let (shift, first_base_heap) =
            (game.compute_stride(pattern.period)?, compute_first_base_heap(game, pattern));
        let has_first_period = pattern.preperiod + pattern.period <= values.len() as u64;
        let window_end = compute_heap_count(game, pattern)?;
        has_first_period.then(|| Self {
            window_end,
            game,
            pattern,
            values,
            shift,
            value_shift: shift / pattern.period * pattern.saltus,
            free_from: game.compute_min_free_part(pattern),
            base_heaps: first_base_heap..first_base_heap + shift,
            has_shapes: game
                .rule
                .iter_digits()
                .any(|digit| digit.as_unconstrained_bits().is_none()),
        })
    }

    fn predict_value(&self, heap: u64) -> u64 {
        self.pattern.predict_value(self.values, heap)
    }
}

/// The number of steps remaining for one check.
struct StepBudget(usize);

impl StepBudget {
    fn new(classes: &ResidueClasses) -> Self {
        Self(if classes.has_shapes { MAX_STEPS_WITH_SHAPES } else { MAX_STEPS })
    }

    fn charge_visits(&mut self, state_count: usize) -> Result<(), UnprovedReason> {
        self.0 = self.0.checked_sub(state_count).ok_or(TOO_COSTLY)?;
        Ok(())
    }

    fn charge_new_states(&mut self, state_count: usize) -> Result<(), UnprovedReason> {
        self.charge_visits(state_count.saturating_mul(STEPS_PER_NEW_STATE))
    }
}

const SHAPES: [SplitShape; 3] = [SplitShape::Equal, SplitShape::Distinct, SplitShape::Mixed];
