//! Equivalent games: rules with the same standard form, whose sequences differ only in their
//! leading zeros.
//!
//! Values and statistics transfer between them by a shift. Proofs also depend on the rule, so each
//! game derives its own proof from the shifted values.

use std::io;

use super::{Game, GameState, clamp_to_heap_limit};
use crate::rule::Rule;

impl Game {
    /// Returns the standard form of `rule` and the number of additional leading zeros that `rule`
    /// has, or `None` for a misère rule.
    pub fn find_equivalence_class(rule: &Rule) -> Option<(Rule, u64)> {
        let (standard, shift) = (!rule.is_misere()).then(|| rule.to_standard_form())?;
        Some((standard, shift.unsigned_abs()))
    }

    /// Derives the game of `rule` up to `max_heap` from this game's values. Returns `None` unless
    /// the two rules are equal or have the same standard form.
    ///
    /// The result behaves like a directly computed game paused at that heap. Large buffers are
    /// shared copy-on-write, unless `rule` has more leading zeros.
    ///
    /// ```
    /// use nimsweep_core::{Game, Goal, Isa};
    ///
    /// let mut game = Game::new("0.04".parse()?, Isa::best());
    /// game.advance(&Goal::heaps(1001), &mut |_| false)?;
    /// let treblecross = game.twin(&"0.007".parse()?, 1000)?.unwrap();
    /// assert_eq!(treblecross.value(1000)?, game.value(1001)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a spill file cannot be read.
    pub fn twin(&self, rule: &Rule, max_heap: u64) -> io::Result<Option<Self>> {
        let max_heap = clamp_to_heap_limit(rule, max_heap);
        self.find_shift_to(rule).map(|shift| self.with_shift(rule, shift, max_heap)).transpose()
    }

    /// Returns how many more leading zeros `rule` has than this game, if they are equivalent.
    fn find_shift_to(&self, rule: &Rule) -> Option<i64> {
        if *rule == self.rule && !rule.is_misere() {
            return Some(0);
        }
        let (own_form, own_shift) = Self::find_equivalence_class(&self.rule)?;
        let (other_form, other_shift) = Self::find_equivalence_class(rule)?;
        (own_form == other_form).then_some(other_shift as i64 - own_shift as i64)
    }

    /// Clones this normal-play game without its engines.
    pub(super) fn clone_without_engines(&self) -> io::Result<Self> {
        self.with_shift(&self.rule, 0, u64::MAX)
    }

    fn with_shift(&self, rule: &Rule, shift: i64, max_heap: u64) -> io::Result<Self> {
        let len = self.len().saturating_add_signed(shift).min(max_heap.saturating_add(1));
        let (GameState::Normal(history), 1..) = (&self.state, len) else {
            return Ok(Self::from_settings(rule.clone(), self.settings.clone()));
        };
        let history = history.with_shift(
            &self.make_context(),
            &self.settings.make_context(rule),
            shift,
            len,
        )?;
        let proof =
            self.proof.clone().filter(|proof| *rule == self.rule && proof.computed_to < len);
        Ok(Self::from_parts(
            rule.clone(),
            self.settings.clone(),
            GameState::Normal(Box::new(history)),
            proof,
        ))
    }
}
