//! Inputs of the move search: value addition, stride parameters and a paged value cache.

use num_integer::lcm;

use crate::game::{Game, ValueError};
use crate::misere::{self, Quotient};
use crate::rule::Rule;

/// The page length grows with the game, because a long game needs a replay to load each page.
const MAX_PAGE_COUNT: u64 = 64;
const MIN_PAGE_LEN: u64 = 1 << 12;

/// Addition of position values: XOR, or the product in a misère quotient. The identity is 0.
pub struct ValueMonoid(Option<Quotient>);

impl ValueMonoid {
    pub fn from_game(game: &Game) -> Self {
        Self(game.quotient())
    }

    pub fn combine_values(&self, a: u64, b: u64) -> u64 {
        self.0.as_ref().map_or(a ^ b, |quotient| quotient.multiply_elements(a, b))
    }

    /// Returns whether the player to move loses a position with `value`.
    pub fn is_p_position(&self, value: u64) -> bool {
        self.0.as_ref().map_or(value == 0, |quotient| quotient.is_p(value))
    }

    /// Converts `value` to a Grundy value. A misère game with a saltus is tame, so a position with a
    /// large part has the same outcome as in normal play.
    pub fn to_grundy_value(&self, value: u64) -> u64 {
        if self.0.is_some() { misere::to_nim_value(value) } else { value }
    }
}

/// From `min_large_part` on, adding `stride` to a part preserves legality and adds `saltus` to its
/// value. Adding `stride` to a removal count in the rule's tail also preserves legality.
#[derive(Clone, Copy)]
pub struct StrideParameters {
    pub min_large_part: u64,
    pub stride: u64,
    pub saltus: u64,
}

impl StrideParameters {
    /// Returns the parameters for the moves of `rule` from `heap`, given the values of `game`. Returns
    /// `None` if the options are to be enumerated directly: `heap` is small, `game` is not proved, or
    /// a part clause is irregular.
    pub fn new(game: &Game, rule: &Rule, heap: u64) -> Option<Self> {
        let pattern = game.proved_pattern()?;
        let mut stride = lcm(pattern.period, rule.repeating_digits().len().max(1) as u64);
        // With a saltus, every value exceeds 1 after two periods.
        let mut min_large_part =
            pattern.preperiod.max(1) + pattern.saltus.min(1) * 2 * pattern.period;
        let clauses = rule.clauses();
        for set in [&clauses.some_part, &clauses.every_part].into_iter().flatten() {
            let (periodic_start, period) = set.find_periodicity()?;
            (min_large_part, stride) = (min_large_part.max(periodic_start), lcm(stride, period));
        }
        let saltus = pattern.saltus * (stride / pattern.period);
        (heap >= min_large_part + stride).then_some(Self { min_large_part, stride, saltus })
    }
}

/// A paged cache of a game's values. Values beyond the first period are derived from the pattern.
pub struct ValueCache<'a> {
    game: &'a Game,
    /// The exclusive upper bound of the heaps stored in `pages`.
    end: u64,
    page_bits: u32,
    pages: Vec<Vec<u32>>,
}

impl<'a> ValueCache<'a> {
    pub fn new(game: &'a Game) -> Self {
        let first_period_end =
            game.proof().map(|proof| proof.pattern.preperiod + proof.pattern.period);
        let end = first_period_end.unwrap_or(game.progress().heap + 1);
        let page_len = (end / MAX_PAGE_COUNT).max(MIN_PAGE_LEN).next_power_of_two();
        Self {
            game,
            end,
            page_bits: page_len.ilog2(),
            pages: vec![Vec::new(); end.div_ceil(page_len) as usize],
        }
    }

    /// Returns the value of `heap`, or `None` if it is not computed.
    pub fn get_value(&mut self, heap: u64) -> Result<Option<u64>, ValueError> {
        if heap < self.end {
            return self.read_paged_value(heap).map(Some);
        }
        let pattern = self.game.proved_pattern().filter(|pattern| heap >= pattern.preperiod);
        let Some(pattern) = pattern else { return Ok(None) };
        let period_count = (heap - pattern.preperiod) / pattern.period;
        let index = (heap - pattern.preperiod) % pattern.period;
        let base_value = match self.game.imported_cycle() {
            Some((_, values)) => values[index as usize].into(),
            None => self.read_paged_value(pattern.preperiod + index)?,
        };
        Ok(Some(base_value + period_count * pattern.saltus))
    }

    /// Returns the first heap whose value is not computed, or `u64::MAX` if there is none.
    pub fn find_first_missing_heap(&self) -> u64 {
        if self.game.has_value(self.end) && self.game.proved_pattern().is_some() {
            u64::MAX
        } else {
            self.end
        }
    }

    fn read_paged_value(&mut self, heap: u64) -> Result<u64, ValueError> {
        let page_start = heap >> self.page_bits << self.page_bits;
        let page = &mut self.pages[(heap >> self.page_bits) as usize];
        if page.is_empty() {
            self.game.values(
                page_start..self.end.min(page_start + (1 << self.page_bits)),
                &mut |values| {
                    page.extend(values.iter().map(|&value| value as u32));
                    std::ops::ControlFlow::Continue(())
                },
            )?;
        }
        Ok(page[(heap - page_start) as usize].into())
    }
}
