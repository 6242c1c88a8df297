//! Assigns a sweep's classes to shards, balancing the estimated cost.
//!
//! The assignment is a deterministic function of the scheduled games. It uses computed values, which
//! are identical on every machine, and never timings. It does not depend on the maximum heap, so a
//! shard keeps its classes, and their checkpoints, when the range is extended.

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use nimsweep_config::GameSet;
use nimsweep_core::engine::Isa;
use nimsweep_core::game::{Game, Goal};
use nimsweep_core::period::Thresholds;
use nimsweep_core::rule::Rule;

/// Upper bound on the shard count, since each shard reads all other shards' records at startup.
const MAX_SHARD_COUNT: usize = 100_000;
/// Maximum heap of the trial run that estimates a class's cost from its pattern and sparseness.
const TRIAL_HEAPS: u64 = 1024;
/// The trial is skipped above this class count. Every shard runs the entire trial, and a large
/// number of classes balances statistically.
const TRIAL_MAX_CLASSES: usize = 20_000;

/// One shard of a sweep, written `index/count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Shard {
    /// The total number of shards.
    pub count: usize,
    /// The zero-based shard index.
    pub index: usize,
}

/// The text of a shard is not a valid `I/N`.
#[derive(Debug, thiserror::Error)]
pub enum ParseShardError {
    /// The text is not two integers separated by a slash.
    #[error("expected the format I/N, such as 0/8 for the first of eight shards")]
    Syntax,
    /// The shard count is out of range.
    #[error("the shard count must be from 1 to {MAX_SHARD_COUNT}, got {0}")]
    Count(usize),
    /// The shard index is not less than the shard count.
    #[error("shard index {index} is out of range; the last shard is {}/{count}", count - 1)]
    Index {
        /// The zero-based shard index.
        index: usize,
        /// The total number of shards.
        count: usize,
    },
}

impl FromStr for Shard {
    type Err = ParseShardError;

    fn from_str(text: &str) -> Result<Self, ParseShardError> {
        let parse_number = |text: &str| text.trim().parse::<usize>().ok();
        match text
            .split_once('/')
            .and_then(|(index, count)| parse_number(index).zip(parse_number(count)))
        {
            None => Err(ParseShardError::Syntax),
            Some((_, count)) if !(1..=MAX_SHARD_COUNT).contains(&count) => {
                Err(ParseShardError::Count(count))
            }
            Some((index, count)) if index >= count => Err(ParseShardError::Index { index, count }),
            Some((index, count)) => Ok(Self { count, index }),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// Returns the class `representatives` assigned to this shard. A trial run with `trial_isa`
    /// refines the estimated costs.
    pub(super) fn assign_classes(
        self,
        games: &GameSet,
        representatives: &[usize],
        trial_isa: Option<Isa>,
    ) -> Vec<usize> {
        let trial_isa =
            trial_isa.filter(|_| self.count > 1 && representatives.len() <= TRIAL_MAX_CLASSES);
        // Break ties by hash: cost correlates with the rule's digits, so config order is biased.
        let key = |&game| {
            let cost = estimate_cost(games.parse_rule(game), trial_isa);
            (Reverse(cost), xxh3_64(games.get_canonical_text(game).as_bytes()), game)
        };
        let mut order: Vec<_> = representatives.par_iter().map(key).collect();
        order.par_sort_unstable();
        // Alternate the round-robin direction, so that no shard always gets a round's costliest
        // class.
        let shard_indexes = (0..self.count).chain((0..self.count).rev()).cycle();
        let assigned =
            order.iter().zip(shard_indexes).filter(|&(_, shard_index)| shard_index == self.index);
        assigned.map(|(key, _)| key.2).collect()
    }
}

/// Returns a sort key that approximates the cost of `rule`: the maximum number of parts per move,
/// then the rare heap count of a trial run if `trial_isa` is given.
fn estimate_cost(rule: Rule, trial_isa: Option<Isa>) -> (u32, u64) {
    let parts = rule.find_max_parts().unwrap_or(u32::MAX);
    let Some(isa) = trial_isa.filter(|_| parts == 2 && !rule.is_misere()) else {
        return (parts, 0);
    };
    let mut game = Game::new(rule, isa);
    game.advance(&Goal::heaps(TRIAL_HEAPS), &mut |_| false)
        .expect("a game without a spill file performs no I/O");
    let summary =
        game.summary(&Thresholds::default()).expect("a game without a spill file performs no I/O");
    let max_value = summary.counts.last().map_or(0, |count| u64::from(count.value));
    match (summary.pattern, summary.rarity) {
        (Some(_), _) => (parts, 0),
        (None, Some(rare_stats)) => (parts, 1 + rare_stats.count),
        (None, None) => (parts, TRIAL_HEAPS + max_value),
    }
}
