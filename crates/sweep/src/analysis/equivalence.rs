//! Equivalence classes of games whose sequences are equal after removing leading zeros.
//!
//! Games with the same standard form are equal at every heap. Only the deepest game of each such
//! group takes part in the sequence comparison (module `refinement`).

use std::cmp::Reverse;

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::refinement::PartitionRefiner;
use super::{CompactSummary, ValueReader};
use nimsweep_config::Config;
use nimsweep_core::rule::Rule;

/// The basis on which two games are considered equivalent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EquivalenceEvidence {
    /// Both rules have the same standard form.
    Rules,
    /// Both games are proved, and their periodic sequences are equal.
    Periods,
    /// The sequences agree on all values computed for both games.
    Observed,
}

impl EquivalenceEvidence {
    /// Returns the value stored in the `evidence` column of the equivalences table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rules => "rules",
            Self::Periods => "periods",
            Self::Observed => "observed",
        }
    }
}

/// A game's relation to its class representative: G_game(n + `shift`) = G_same_as(n).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameEquivalence {
    /// The game index of the class representative.
    pub same_as: usize,
    /// The game's number of leading zeros minus that of the representative.
    pub shift: i64,
    /// The basis of the equivalence.
    pub evidence: EquivalenceEvidence,
    /// For observed evidence, the number of values after the leading zeros on which all games of
    /// the class agree.
    pub compared_count: Option<u64>,
}

/// A game's position in the group of games with the same standard form.
#[derive(Clone, Copy)]
struct StandardFormMember {
    /// The index of the group's deepest game: proved if possible, then computed furthest.
    deepest: usize,
    /// This game's number of leading zeros minus that of `deepest`.
    relative_shift: i64,
}

/// Returns the equivalence of each game of `config`, indexed by game.
pub fn find_equivalences(
    config: &Config,
    summaries: &[CompactSummary],
    read_values: &ValueReader,
) -> Result<Vec<GameEquivalence>> {
    let classify_game = |game: usize| {
        let rule = config.games.parse_rule(game);
        let (standard, shift) = rule.to_standard_form();
        // Store 128-bit hashes, since a million standard forms would not fit in memory.
        let form = (xxh3_128(standard.to_string().as_bytes()), shift, game);
        (form, is_comparable(config, &rule, &summaries[game]))
    };
    let (forms, comparable): (_, Vec<_>) =
        (0..summaries.len()).into_par_iter().map(classify_game).unzip();
    let members = group_by_standard_form(forms, summaries);
    let deepest_games =
        (0..summaries.len()).filter(|&game| members[game].deepest == game && comparable[game]);
    let is_all_zero =
        |game: usize| summaries[game].proved && summaries[game].compute_stripped_len() == 0;
    let (all_zero_games, nonzero_games): (Vec<_>, _) =
        deepest_games.partition(|&game| is_all_zero(game));
    let refiner = PartitionRefiner::new(summaries, read_values, config.max_stored_heap);

    // A class merged by sequence comparison has the ID `summaries.len()` + its first game's index.
    let mut merged_class_ids = vec![None; summaries.len()];
    for class in refiner
        .find_classes(nonzero_games)?
        .iter()
        .chain([&all_zero_games])
        .filter(|class| class.len() > 1)
    {
        class
            .iter()
            .for_each(|&deepest| merged_class_ids[deepest] = Some(summaries.len() + class[0]));
    }
    // A game with too few values to compare is classified only by its standard form.
    let class_id = |game: usize| {
        let deepest = members[game].deepest;
        merged_class_ids[deepest].filter(|_| comparable[game]).unwrap_or(deepest)
    };
    let mut classes = vec![(None, u64::MAX); 2 * summaries.len()];
    for game in 0..summaries.len() {
        let rank =
            |game: usize| compute_representative_sort_key(config.games.get_canonical_text(game));
        let (representative, common_len) = &mut classes[class_id(game)];
        if representative.is_none_or(|representative| rank(game) < rank(representative)) {
            *representative = Some(game);
        }
        *common_len = refiner
            .compute_comparable_len(game)
            .min(refiner.compute_comparable_len(members[game].deepest))
            .min(*common_len);
    }

    let leading_zero_count = |game: usize| {
        summaries[members[game].deepest].leading_zeros as i64 + members[game].relative_shift
    };
    let row = |game: usize| {
        let (same_as, common_len) = classes[class_id(game)];
        let same_as = same_as.expect("a game's class must have a representative");
        let evidence = if members[game].deepest == members[same_as].deepest {
            EquivalenceEvidence::Rules
        } else if summaries[game].proved && summaries[same_as].proved {
            EquivalenceEvidence::Periods
        } else {
            EquivalenceEvidence::Observed
        };
        let shift = if is_all_zero(members[game].deepest) {
            0
        } else {
            leading_zero_count(game) - leading_zero_count(same_as)
        };
        let compared_count = (evidence == EquivalenceEvidence::Observed).then_some(common_len);
        GameEquivalence { same_as, shift, evidence, compared_count }
    };
    Ok((0..summaries.len()).map(row).collect())
}

/// Returns whether the game's values can show an equivalence. An unproved game needs at least
/// `thresholds.heaps` values beyond its leading zeros and the last move listed in `rule`. Misère
/// games never qualify, since the element numbers of two quotients are unrelated.
fn is_comparable(config: &Config, rule: &Rule, summary: &CompactSummary) -> bool {
    let significant_len = (summary.computed_to + 1)
        .saturating_sub(summary.leading_zeros.max(rule.find_max_listed_size()));
    !rule.is_misere() && (summary.proved || significant_len >= config.thresholds.heaps.max(1))
}

/// Groups games by standard form. Each entry of `forms` is (standard form hash, shift, game index).
fn group_by_standard_form(
    mut forms: Vec<(u128, i64, usize)>,
    summaries: &[CompactSummary],
) -> Vec<StandardFormMember> {
    forms.par_sort_unstable();
    let mut members = vec![StandardFormMember { deepest: 0, relative_shift: 0 }; summaries.len()];
    for group in forms.chunk_by(|a, b| a.0 == b.0) {
        let depth = |&&(_, shift, game): &&(u128, i64, usize)| {
            (summaries[game].proved, summaries[game].computed_to as i64 - shift, Reverse(game))
        };
        let &(_, deepest_shift, deepest) =
            group.iter().max_by_key(depth).expect("chunk_by yields non-empty groups");
        group.iter().for_each(|&(_, shift, game)| {
            members[game] = StandardFormMember { deepest, relative_shift: shift - deepest_shift }
        });
    }
    members
}

/// Returns the sort key for choosing a class representative. Ordinary octal codes come first, then
/// other `0.` codes, then all other rules. Ties are broken by length, then lexicographically.
pub fn compute_representative_sort_key(rule_text: &str) -> (u8, usize, &str) {
    let kind = match rule_text.strip_prefix("0.") {
        Some(digits) if digits.bytes().all(|digit| matches!(digit, b'0'..=b'7')) => 0,
        Some(digits) if !digits.contains(' ') => 1,
        _ => 2,
    };
    (kind, rule_text.len(), rule_text)
}
