//! Pairwise comparison of two families: which games settle (are proved or observed periodic) in
//! one family but not in the other.
//!
//! All pairs are evaluated at the same maximum heap. Otherwise the counts would depend on the
//! compute time that each game received.

use std::fmt;

use super::CompactSummary;
use nimsweep_config::{Config, FamilyComparison};

/// Which games of a (base, other) pair are settled at the comparison's maximum heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairOutcome {
    /// Only the game of the `other` family settles.
    Settled,
    /// Only the game of the `base` family settles.
    Unsettled,
    /// Both games settle.
    Both,
    /// Neither game settles.
    Neither,
    /// A game was not started, or its misère quotient exceeded the bound before the maximum heap.
    Unknown,
}

impl PairOutcome {
    /// All outcomes, in display order.
    pub const ALL: [Self; 5] =
        [Self::Settled, Self::Unsettled, Self::Both, Self::Neither, Self::Unknown];

    /// Returns the value stored in the `outcome` column of the comparisons table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Settled => "settled",
            Self::Unsettled => "unsettled",
            Self::Both => "both",
            Self::Neither => "neither",
            Self::Unknown => "unknown",
        }
    }
}

/// The result of one `[[compare]]` entry of a config.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComparisonResult {
    /// The name of the `[[compare]]` entry.
    pub name: String,
    /// The maximum heap at which every pair was evaluated.
    pub max_heap: u64,
    /// The outcome of each pair, in the order of the config entry's `pairs`.
    pub outcomes: Vec<PairOutcome>,
}

/// Evaluates every pair of `compare`. `summaries` is indexed by game, and `sweep_max_heap` is the
/// sweep's top-level `heaps` setting.
pub fn compare_families(
    config: &Config,
    sweep_max_heap: Option<u64>,
    compare: &FamilyComparison,
    summaries: &[CompactSummary],
) -> ComparisonResult {
    let families = [compare.base, compare.other].map(|family| &config.families[family]);
    let pairs = || {
        compare
            .pairs
            .iter()
            .map(|&(a, b)| [families[0].get_game_index(a), families[1].get_game_index(b)])
    };
    let computed_heaps = |proved| {
        let games = pairs().flatten().map(|game| &summaries[game]);
        games
            .filter(move |game| game.proved == proved && !game.is_excluded)
            .map(|game| game.computed_to)
    };
    let requested_heaps = families
        .iter()
        .filter_map(|family| family.max_heap.or(sweep_max_heap))
        .chain(compare.max_heap);
    // If no maximum heap is configured and all games are proved, use the largest heap of any proof.
    let max_heap = computed_heaps(false)
        .chain(requested_heaps)
        .min()
        .or(computed_heaps(true).max())
        .unwrap_or(0);

    let is_settled = |game: usize| {
        let CompactSummary { pattern, proved, computed_to, is_excluded, .. } = summaries[game];
        if is_excluded && computed_to < max_heap.max(1) {
            return None;
        }
        let settled_at = pattern.and_then(|pattern| {
            let proved_at = proved.then_some(computed_to);
            config.thresholds.find_settling_heap(&config.games.parse_rule(game), pattern, proved_at)
        });
        Some(settled_at.is_some_and(|min_heap| min_heap <= max_heap))
    };
    let outcomes = pairs().map(|pair| match pair.map(is_settled) {
        [Some(false), Some(true)] => PairOutcome::Settled,
        [Some(true), Some(false)] => PairOutcome::Unsettled,
        [Some(true), Some(true)] => PairOutcome::Both,
        [Some(false), Some(false)] => PairOutcome::Neither,
        [None, _] | [_, None] => PairOutcome::Unknown,
    });
    ComparisonResult { name: compare.name.clone(), max_heap, outcomes: outcomes.collect() }
}

impl fmt::Display for ComparisonResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let format_count = |outcome| {
            let count = self.outcomes.iter().filter(|&&actual| actual == outcome).count();
            (count > 0 || outcome != PairOutcome::Unknown)
                .then(|| format!("{count} {}", outcome.name()))
        };
        let counts: Vec<_> = PairOutcome::ALL.into_iter().filter_map(format_count).collect();
        write!(f, "{}: {} (to heap {})", self.name, counts.join(", "), self.max_heap)
    }
}
