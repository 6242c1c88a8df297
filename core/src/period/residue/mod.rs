//! The residue theorem: a mechanized generalization of the proof of Lasker's formula.
//!
//! Let M be a power of two, and (P, S) a multiple of the period and saltus with M dividing S. XOR
//! has no carries, so adding S commutes with XOR by any value below M. Two finite checks on P
//! consecutive heaps then decide all later heaps: no option has the predicted value
//! ([`exclusion`]), and every smaller value is an option value ([`coverage`]).

mod cancelling_pair;
mod coverage;
mod equal_pair;
mod exclusion;
mod remainders;
mod summaries;

use std::ops::Range;

use num_integer::Integer;

use super::regular::RegularRule;
use super::{Pattern, ShiftCertificate, Theorem, TheoremHypothesis, UnprovedReason};

/// Approximate step limit for one check. Larger limits prove longer periods, but a pattern without
/// a residue proof incurs the full cost on every attempt.
const MAX_STEPS: usize = 1 << 28;
/// Maximum number of cells in one table, with the same trade-off as `MAX_STEPS`.
const MAX_CELLS: usize = 1 << 23;

/// Moduli whose windows end before this heap are checked on values predicted from the pattern, so
/// the result is available before the game has been computed that far.
pub const PREDICTED_HEAP_COUNT: u64 = 1 << 10;

/// Returns the theorem under which a residue certificate for `game` is reported.
pub fn select_theorem(game: &RegularRule) -> Theorem {
    match (game.rule.find_max_parts(), game.has_tail()) {
        (None, _) => Theorem::Carries,
        (_, true) => Theorem::Residue,
        (_, false) => Theorem::Austin,
    }
}

/// Returns the certificate with the least valid modulus whose window ends within `window_ends`.
/// `theorem` is [`Theorem::CancellingPair`] or the result of [`select_theorem`]. `values` must include
/// the first period.
pub fn find_certificate(
    theorem: Theorem,
    game: &RegularRule,
    pattern: Pattern,
    values: &[u32],
    window_ends: Range<u64>,
) -> Result<ShiftCertificate, UnprovedReason> {
    find_least_modulus(
        theorem,
        game,
        pattern,
        values,
        window_ends,
        ModularPattern::check_hypotheses,
    )
}

/// Like [`find_certificate`], but checks only hypotheses 1 and 2, which exclude the predicted
/// value. These cover every move of the rule, regardless of its number of parts.
pub fn find_exclusion_certificate(
    game: &RegularRule,
    pattern: Pattern,
    values: &[u32],
) -> Result<ShiftCertificate, UnprovedReason> {
    let window_ends = 0..PREDICTED_HEAP_COUNT.max(values.len() as u64);
    find_least_modulus(
        select_theorem(game),
        game,
        pattern,
        values,
        window_ends,
        ModularPattern::check_exclusion,
    )
}

/// Returns the certificate for `modulus`, if it is valid and its window lies within `values`.
pub fn check_modulus(
    theorem: Theorem,
    game: &RegularRule,
    pattern: Pattern,
    values: &[u32],
    modulus: u64,
) -> Result<ShiftCertificate, UnprovedReason> {
    let modular_pattern =
        ModularPattern::new(theorem, game, pattern, values, modulus, values.len() as u64)?;
    modular_pattern.check_hypotheses().map(|()| modular_pattern.build_certificate(pattern))
}

fn find_least_modulus<'a>(
    theorem: Theorem,
    game: &'a RegularRule,
    pattern: Pattern,
    values: &[u32],
    window_ends: Range<u64>,
    check: fn(&ModularPattern<'a>) -> Result<(), UnprovedReason>,
) -> Result<ShiftCertificate, UnprovedReason> {
    let splits = game.rule.find_max_splittable_heap().is_none();
    let exponents = if splits { pattern.saltus.trailing_zeros()..MAX_CELLS.ilog2() } else { 0..1 };
    let mut failure = None;
    for exponent in exponents {
        let modular_pattern = match ModularPattern::new(
            theorem,
            game,
            pattern,
            values,
            1 << exponent,
            window_ends.end,
        ) {
            Ok(modular_pattern) if modular_pattern.base_heaps.end as u64 <= window_ends.start => {
                continue;
            }
            Ok(modular_pattern) => modular_pattern,
            Err(too_long) => return Err(failure.unwrap_or(too_long)),
        };
        match check(&modular_pattern) {
            Ok(()) => return Ok(modular_pattern.build_certificate(pattern)),
            Err(error @ UnprovedReason::HypothesisFailed { .. }) => failure = Some(error),
            // Stop here, since a larger modulus is more expensive.
            Err(too_costly) => return Err(failure.unwrap_or(too_costly)),
        }
    }
    Err(failure.unwrap_or(UnprovedReason::CostLimitExceeded(theorem)))
}

/// A pattern with the parameters of the residue theorem for one modulus.
struct ModularPattern<'a> {
    theorem: Theorem,
    game: &'a RegularRule<'a>,
    /// M. A heap is *small* if its value is below M, and *large* otherwise.
    modulus: usize,
    /// P, a multiple of the period.
    shift: usize,
    /// S, the value increment over P heaps.
    value_shift: usize,
    /// B. From this heap on, all heaps are large, and the pattern and the size sets are periodic.
    large_from: usize,
    /// The P heaps N..N + P, which represent the classes of all later heaps.
    base_heaps: Range<usize>,
    /// The predicted values of the heaps below `base_heaps.end` + P.
    values: Vec<usize>,
}

impl<'a> ModularPattern<'a> {
    /// Computes the parameters for `modulus`. Fails unless the window ends before `heap_limit`.
    fn new(
        theorem: Theorem,
        game: &'a RegularRule,
        pattern: Pattern,
        values: &[u32],
        modulus: u64,
        heap_limit: u64,
    ) -> Result<Self, UnprovedReason> {
        let too_costly = UnprovedReason::CostLimitExceeded(theorem);
        let has_first_period = pattern.preperiod + pattern.period <= values.len() as u64;
        if !has_first_period || !modulus.is_power_of_two() || modulus > MAX_CELLS as u64 {
            return Err(too_costly);
        }
        let stride =
            game.compute_stride(pattern.period).filter(|&stride| stride <= MAX_CELLS as u64);
        let compute_multiple =
            |stride: u64| (stride / pattern.period).lcm(&(modulus / modulus.gcd(&pattern.saltus)));
        let stride = stride.ok_or(too_costly)?;
        let multiple = match theorem {
            Theorem::CancellingPair => 2 * compute_multiple(stride),
            _ => compute_multiple(stride.lcm(&equal_pair::compute_pair_stride(game))),
        };
        let shift = multiple.checked_mul(pattern.period).filter(|&p| p <= MAX_CELLS as u64);
        let shift = shift.ok_or(too_costly)?;
        let is_large = |heap: &u64| pattern.predict_value(values, *heap) >= modulus;
        // Values increase each period, so a full period of large heaps is followed only by large heaps.
        let mut large_from = game.compute_min_free_part(pattern);
        while let Some(small_heap) =
            (large_from..large_from + pattern.period).rfind(|heap| !is_large(heap))
        {
            large_from = small_heap + 1;
        }
        let first_base_heap = (game.max_parts.max(2) * large_from + 2 * shift + game.tail_from)
            .max(game.heaps_from)
            .max(game.rule.find_max_splittable_heap().map_or(0, |last| last + 1));
        let end = first_base_heap + shift;
        if end > MAX_CELLS as u64 {
            return Err(too_costly);
        }
        if end > heap_limit {
            return Err(UnprovedReason::NeedsAtLeast { theorem, heap: end - 1 });
        }
        Ok(Self {
            theorem,
            game,
            modulus: modulus as usize,
            shift: shift as usize,
            value_shift: (multiple * pattern.saltus) as usize,
            large_from: large_from as usize,
            base_heaps: first_base_heap as usize..end as usize,
            values: (0..end + shift)
                .map(|heap| pattern.predict_value(values, heap) as usize)
                .collect(),
        })
    }

    fn check_hypotheses(&self) -> Result<(), UnprovedReason> {
        self.check_exclusion()?;
        self.require_hypothesis(
            coverage::check_coverage(self),
            TheoremHypothesis::SmallerValuesCovered,
        )
    }

    fn check_exclusion(&self) -> Result<(), UnprovedReason> {
        self.require_hypothesis(
            Some(exclusion::check_half_heap_bound(self)),
            TheoremHypothesis::HalfHeapBound,
        )?;
        self.require_hypothesis(
            exclusion::check_large_parts(self),
            TheoremHypothesis::LargePartsExcluded,
        )
    }

    /// Converts the result of a check to an error. `holds` is `None` if a cost limit was exceeded.
    fn require_hypothesis(
        &self,
        holds: Option<bool>,
        hypothesis: TheoremHypothesis,
    ) -> Result<(), UnprovedReason> {
        let theorem = self.theorem;
        match holds {
            Some(true) => Ok(()),
            Some(false) => Err(UnprovedReason::HypothesisFailed { theorem, hypothesis }),
            None => Err(UnprovedReason::CostLimitExceeded(theorem)),
        }
    }

    fn build_certificate(&self, pattern: Pattern) -> ShiftCertificate {
        let certificate =
            ShiftCertificate::new(pattern, self.shift as u64, self.base_heaps.end as u64 - 1);
        ShiftCertificate { modulus: Some(self.modulus as u64), ..certificate }
    }

    /// Returns the maximum number of parts in a move from heap N or later.
    fn find_max_parts(&self) -> usize {
        if self.game.rule.find_max_splittable_heap().is_some() {
            1
        } else {
            self.game.max_parts as usize
        }
    }

    fn allows_split(&self, heap: usize) -> bool {
        self.game.allows_split(heap as u64)
    }

    fn allows_part(&self, part: usize) -> bool {
        self.game.allows_part(part as u64)
    }

    fn satisfies_some_part(&self, part: usize) -> bool {
        self.game.satisfies_some_part(part as u64)
    }

    /// Returns `None` if `outer_count * inner_count` steps per part count would exceed `MAX_STEPS`.
    fn check_step_limit(&self, outer_count: usize, inner_count: usize) -> Option<()> {
        (outer_count.checked_mul(inner_count)? <= MAX_STEPS / self.game.max_parts as usize)
            .then_some(())
    }
}

/// Allocates a row-major table, or returns `None` if it would exceed `MAX_CELLS`.
fn allocate_table<T: Clone>(
    row_count: usize,
    column_count: usize,
    initial_value: T,
) -> Option<Vec<T>> {
    row_count
        .checked_mul(column_count)
        .filter(|&cell_count| cell_count <= MAX_CELLS)
        .map(|cell_count| vec![initial_value; cell_count])
}
