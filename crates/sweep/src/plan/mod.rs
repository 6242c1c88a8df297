//! The sweep plan: the work required for each game, and whether a game's record satisfies it.

mod classes;
mod selection;
mod shard;

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

pub use classes::{ClassMember, format_class_name};
pub use shard::Shard;

use classes::GameClasses;
use nimsweep_config::{Config, MAX_COUNT};
use nimsweep_core::engine::Isa;
use nimsweep_core::engine::general::get_heap_limit;
use nimsweep_dataset::{ComparisonState, GameResult, GameSelection, StoppedBy};

/// The work that one run requires for each game of a config.
pub struct SweepPlan<'a> {
    /// The config being run.
    pub config: &'a Config,
    /// The `--only` and `--only-family` selection, if any.
    pub only: Option<&'a GameSelection>,
    /// The games grouped by standard form.
    pub classes: GameClasses,
    max_heaps: Vec<Option<u64>>,
    /// The maximum heap of each game whose rule has an engine limit that may be below the request.
    heap_limits: HashMap<usize, u64>,
    /// The last heap at which each game is judged, for the comparisons that set `heaps`.
    comparison_heaps: HashMap<usize, u64>,
    /// Sorted (game index, reference index) pairs to compare.
    reference_pairs: Vec<(u32, u32)>,
    /// Hash of all settings that determine the output rows. Excludes time and memory limits.
    pub fingerprint: String,
}

impl<'a> SweepPlan<'a> {
    /// Builds the plan for `config`. Fails if `only` names an unknown game or family, or if a
    /// scheduled game has neither a maximum heap nor a time limit.
    pub fn new(config: &'a Config, only: Option<&'a GameSelection>) -> Result<Self> {
        let max_heaps = selection::resolve_max_heaps(config, only)?;
        let pairs = config.families.iter().flat_map(|family| {
            let pair =
                |member| Some((family.get_game_index(member), family.get_reference_index(member)?));
            (0..family.len()).filter_map(pair)
        });
        let mut reference_pairs: Vec<_> =
            pairs.map(|(game, other)| (game as u32, other as u32)).collect();
        reference_pairs.sort_unstable();
        reference_pairs.dedup();
        let find_heap_limit = |(game, max_heap): (usize, &Option<u64>)| {
            // Config validation has already rejected an explicit `heaps` above a rule's limit.
            let max_heap = max_heap.filter(|&max_heap| max_heap == MAX_COUNT || only.is_some())?;
            Some((game, get_heap_limit(&config.games.parse_rule(game))?.min(max_heap)))
        };
        let heap_limits = max_heaps.par_iter().enumerate().filter_map(find_heap_limit).collect();
        Ok(Self {
            config,
            only,
            classes: GameClasses::from_games(&config.games),
            max_heaps,
            heap_limits,
            comparison_heaps: collect_comparison_heaps(config),
            reference_pairs,
            fingerprint: compute_fingerprint(config, only)?,
        })
    }

    /// Returns the number of distinct games in the config.
    pub fn game_count(&self) -> usize {
        self.config.games.len()
    }

    /// Returns the games assigned to `shard` in config order, or all games if `shard` is `None`.
    pub fn list_shard_games(&self, shard: Option<Shard>, isa: Isa) -> Vec<usize> {
        let Some(shard) = shard else { return (0..self.game_count()).collect() };
        let representatives =
            (0..self.game_count()).filter(|&game| self.classes.get_representative(game) == game);
        let is_scheduled = |&game: &usize| {
            self.classes.get_members(game).iter().any(|member| self.is_scheduled(member.game))
        };
        // Assign scheduled classes separately, so that a small `--only` selection is balanced too.
        let (scheduled, unscheduled): (Vec<_>, Vec<_>) = representatives.partition(is_scheduled);
        let mut assigned = shard.assign_classes(&self.config.games, &scheduled, Some(isa));
        assigned.extend(shard.assign_classes(&self.config.games, &unscheduled, None));
        let members = assigned
            .into_iter()
            .flat_map(|representative| self.classes.get_members(representative).to_vec());
        let mut games: Vec<_> = members.map(|member| member.game).collect();
        games.sort_unstable();
        games
    }

    /// Returns the canonical rule string of `game`.
    pub fn get_game_name(&self, game: usize) -> &'a str {
        self.config.games.get_canonical_text(game)
    }

    /// Returns the configured size bound for misère quotients, or the default.
    pub fn quotient_bound(&self) -> u32 {
        self.config.quotient_bound.unwrap_or(nimsweep_core::misere::DEFAULT_BOUND)
    }

    /// Returns whether this run computes `game`. The rows of unscheduled games are preserved.
    pub fn is_scheduled(&self, game: usize) -> bool {
        self.max_heaps[game].is_some()
    }

    /// Returns the maximum heap requested for `game`, or the maximum count if it has only a time
    /// limit.
    pub fn get_requested_max_heap(&self, game: usize) -> u64 {
        self.max_heaps[game].or(self.config.max_heap).unwrap_or(MAX_COUNT)
    }

    /// Returns the last heap to compute for `game` if no proof is found, within its engine limit.
    pub fn compute_effective_max_heap(&self, game: usize) -> u64 {
        self.heap_limits.get(&game).copied().unwrap_or(self.get_requested_max_heap(game))
    }

    /// Returns the greatest `heaps` of the comparisons that include `game`, if any of them sets one.
    pub fn get_comparison_heap(&self, game: usize) -> Option<u64> {
        self.comparison_heaps.get(&game).copied()
    }

    /// Returns the number of values stored for `game` once it reaches its maximum heap.
    pub fn compute_max_stored_count(&self, game: usize) -> u64 {
        self.get_requested_max_heap(game).min(self.config.max_stored_heap) + 1
    }

    /// Returns the config indexes of the references that `game` is compared with.
    pub fn iter_references(&self, game: usize) -> impl Iterator<Item = usize> {
        let start = self.reference_pairs.partition_point(|&(other, _)| (other as usize) < game);
        let game_pairs =
            self.reference_pairs[start..].iter().take_while(move |pair| pair.0 as usize == game);
        game_pairs.map(|pair| pair.1 as usize)
    }

    /// Returns the number of known values of `game` within the requested range. A proved game's
    /// values extend beyond `computed_to` by periodicity.
    pub fn count_known_values(&self, game: usize, computed_to: u64, is_proved: bool) -> u64 {
        match self.get_requested_max_heap(game) {
            max_heap if !is_proved => computed_to.min(max_heap) + 1,
            MAX_COUNT => self.compute_max_stored_count(game).max(computed_to + 1),
            max_heap => max_heap + 1,
        }
    }

    /// Returns whether `record` is the final result for `game` under this run's limits.
    pub fn is_final(&self, game: usize, record: &GameResult) -> bool {
        let (summary, max_heap) = (&record.summary, self.compute_effective_max_heap(game));
        let exceeded_bound = summary.misere.as_ref().and_then(|misere| misere.exceeded_bound);
        let has_current_thresholds = record.thresholds == self.config.thresholds;
        match record.stopped_by {
            StoppedBy::Proof | StoppedBy::Overflow => true,
            _ if summary.computed_to > max_heap => has_current_thresholds,
            StoppedBy::Bound => exceeded_bound >= Some(self.quotient_bound()),
            StoppedBy::Heaps => summary.computed_to == max_heap && has_current_thresholds,
            StoppedBy::Time | StoppedBy::Memory | StoppedBy::Interrupt => false,
        }
    }

    /// Returns the number of values that should be stored for `game` at the depth of `record`.
    pub fn compute_expected_stored_count(&self, game: usize, record: &GameResult) -> u64 {
        self.compute_max_stored_count(game).min(self.count_known_values(
            game,
            record.summary.computed_to,
            record.is_proved(),
        ))
    }

    /// Returns whether no work remains for `game`, given its `record` and `stored_count` values.
    pub fn is_complete(&self, game: usize, record: &GameResult, stored_count: u64) -> bool {
        let known_count =
            self.count_known_values(game, record.summary.computed_to, record.is_proved());
        let is_compared = |reference: usize| {
            let comparison =
                record.find_comparison(self.config.references.get_canonical_text(reference));
            comparison.is_some_and(|comparison| {
                comparison.state == ComparisonState::Differs
                    || comparison.equal_count >= known_count
            })
        };
        self.is_final(game, record)
            && stored_count >= self.compute_expected_stored_count(game, record)
            && self.iter_references(game).all(is_compared)
    }
}

fn collect_comparison_heaps(config: &Config) -> HashMap<usize, u64> {
    let mut heaps = HashMap::new();
    for comparison in &config.comparisons {
        let Some(max_heap) = comparison.max_heap else { continue };
        for &(base, other) in &comparison.pairs {
            for (family, member) in [(comparison.base, base), (comparison.other, other)] {
                let heap = heaps.entry(config.families[family].get_game_index(member)).or_default();
                *heap = max_heap.max(*heap);
            }
        }
    }
    heaps
}

fn compute_fingerprint(config: &Config, only: Option<&GameSelection>) -> Result<String> {
    let mut hasher = std::io::BufWriter::new(Xxh3Default::new());
    let (store_heaps, thresholds) = (config.max_stored_heap, config.thresholds);
    serde_json::to_writer(&mut hasher, &(store_heaps, thresholds, config.quotient_bound, only))?;
    for family in &config.families {
        let family_limits = (config.resolve_max_heap(family), family.paused);
        serde_json::to_writer(
            &mut hasher,
            &(&family.name, family_limits, &family.reference_template),
        )?;
        family.iter_members().try_for_each(|member| writeln!(hasher, "{}", member.label))?;
    }
    for compare in &config.comparisons {
        serde_json::to_writer(
            &mut hasher,
            &(&compare.name, compare.base, compare.other, compare.max_heap),
        )?;
    }
    hasher.flush()?;
    Ok(format!("{:032x}", hasher.get_ref().digest128()))
}
