//! Groups games by standard form, so that each class is computed only once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use nimsweep_config::GameSet;
use nimsweep_core::game::Game;
use nimsweep_core::rule::Rule;

/// A game in a class. Its sequence is the standard form's sequence preceded by `shift` zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassMember {
    /// The game's index in the config.
    pub game: usize,
    /// The number of additional leading zeros relative to the standard form.
    pub shift: u64,
}

/// Maps a game index to the members of its class. Single-member classes are omitted.
pub struct GameClasses(HashMap<usize, Arc<[ClassMember]>>);

impl GameClasses {
    /// Groups `games` by the hash of their standard form.
    pub fn from_games(games: &GameSet) -> Self {
        let sort_key = |game| {
            let (standard, shift) = find_standard_form(&games.parse_rule(game))?;
            Some((xxh3_128(standard.to_string().as_bytes()), Reverse(shift), game))
        };
        let mut keys: Vec<_> = (0..games.len()).into_par_iter().filter_map(sort_key).collect();
        keys.par_sort_unstable();
        let mut classes = HashMap::new();
        for group in keys.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1) {
            let to_member = |&(_, Reverse(shift), game): &(u128, _, _)| ClassMember { game, shift };
            let class: Arc<[_]> = group.iter().map(to_member).collect();
            classes.extend(class.iter().map(|member| (member.game, class.clone())));
        }
        Self(classes)
    }

    /// Returns the members of the class of `game`, by descending shift. The first member is the
    /// representative, which identifies the class in the scheduler and in shard assignment.
    pub fn get_members(&self, game: usize) -> Arc<[ClassMember]> {
        self.0.get(&game).cloned().unwrap_or_else(|| [ClassMember { game, shift: 0 }].into())
    }

    /// Returns the index of the member with the greatest shift in the class of `game`.
    pub fn get_representative(&self, game: usize) -> usize {
        self.0.get(&game).map_or(game, |class| class[0].game)
    }
}

/// Returns the name of the class of `rule`, which does not depend on the members in a config.
pub fn format_class_name(rule: &Rule) -> String {
    find_standard_form(rule).map_or_else(|| rule.to_string(), |(standard, _)| standard.to_string())
}

/// Returns the standard form and shift of `rule`. Returns `None` for a rule without splits, which
/// is too cheap to benefit from shared computation.
fn find_standard_form(rule: &Rule) -> Option<(Rule, u64)> {
    rule.merge_digits().can_split().then(|| Game::find_equivalence_class(rule))?
}
