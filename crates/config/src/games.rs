//! Interns a sweep's distinct games as canonical strings, which are a tenth the size of parsed rules.

use indexmap::IndexSet;

use nimsweep_core::rule::Rule;

/// A set of distinct games, indexed in insertion order.
#[derive(Debug, Default)]
pub struct GameSet(IndexSet<Box<str>>);

impl GameSet {
    /// Returns the number of games.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns whether the set has no games.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the canonical string of the game at `game_index`.
    pub fn get_canonical_text(&self, game_index: usize) -> &str {
        &self.0[game_index]
    }

    /// Parses the rule of the game at `game_index`.
    pub fn parse_rule(&self, game_index: usize) -> Rule {
        self.get_canonical_text(game_index)
            .parse()
            .expect("a canonical string must parse as a rule")
    }

    /// Returns the index of the game whose canonical string is `canonical_text`.
    pub fn find_index(&self, canonical_text: &str) -> Option<usize> {
        self.0.get_index_of(canonical_text)
    }

    pub(super) fn insert(&mut self, canonical_text: &str) -> usize {
        self.0.insert_full(canonical_text.into()).0
    }
}
