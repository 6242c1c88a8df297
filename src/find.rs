//! Sequence lookup: finds the games whose values contain given consecutive terms near the start.
//!
//! Papers and OEIS entries start at heap 0, heap 1 or the first nonzero value, and often list a
//! shifted equivalent game. A match may therefore start up to `MAX_START_OFFSET` heaps after the
//! leading zeros.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use indexmap::IndexSet;
use rayon::prelude::*;

use nimsweep_config::{Config, ConfigOverrides, InvalidInputError, compute_default_thread_count};
use nimsweep_core::engine::Isa;
use nimsweep_core::game::{Game, Goal};
use nimsweep_core::rule::{Rule, truncate_for_display};
use nimsweep_dataset::{PeriodRow, TableRow};
use nimsweep_sweep::analysis::{compute_representative_sort_key, count_leading_zeros};

/// Config of the games searched when no dataset is given, in addition to the named rules.
const DEFAULT_GAMES_CONFIG: &str = r#"
heaps = 0

[[family]]
name = "octal"
rules = ["0.xxxx", "4.xxxx"]

[[family]]
name = "hexadecimal"
rules = ["0.xx", "4.xx"]
x = "0..F"

[[family]]
name = "subtraction"
rules = ["0.0 take=$set"]
set = { subsets_of = "1..10" }

[[family]]
name = "subtraction, with few moves"
rules = ["0.0 take=$set"]
set = { subsets_of = "1..24", size = "1..3" }
"#;

/// Maximum offset of a match after the game's leading zeros.
const MAX_START_OFFSET: u64 = 16;
/// Number of terms in the first pass, which rejects nearly all games.
const PREFILTER_TERM_COUNT: usize = 40;
/// Number of values after the terms that are compared to group matching games into classes.
const LOOKAHEAD_LEN: u64 = 1000;
const MAX_TERMS: usize = 100_000;

/// A class of games that match the terms, represented by the member with the earliest match.
#[derive(Debug)]
pub struct MatchingClass {
    /// The rule of the class representative.
    pub rule: Rule,
    /// The heap of the first term.
    pub heap: u64,
    /// The number of searched games in the class that match the terms.
    pub game_count: usize,
    /// The values that follow the terms.
    pub next_values: Vec<u64>,
}

/// Parses `text` as integers separated by commas or whitespace, ignoring brackets and ellipses.
pub fn parse_terms(text: &str) -> Result<Vec<u64>, InvalidInputError> {
    let tokens = text.split(|c: char| c.is_whitespace() || ",;[](){}".contains(c));
    let tokens =
        tokens.map(|token| token.trim_end_matches(['.', '…'])).filter(|token| !token.is_empty());
    let parse_term = |token: &str| {
        let hint = "expected comma-separated non-negative integers, such as 0,1,2,3,1,4";
        token.parse().map_err(|_| {
            InvalidInputError(format!("invalid value `{}`: {hint}", truncate_for_display(token)))
        })
    };
    tokens.map(parse_term).collect()
}

/// Returns the classes that match `terms`, best first, from `dataset` or else the default games.
pub fn find_games(terms: &[u64], dataset: Option<&Path>, isa: Isa) -> Result<Vec<MatchingClass>> {
    if !(1..=MAX_TERMS).contains(&terms.len()) {
        bail!(InvalidInputError(format!("expected 1 to {MAX_TERMS} values, such as 0,1,2,3,1,4")));
    }
    let rule_texts = list_candidate_rules(dataset)?;
    // The threads of rayon's global pool do not survive a fork, such as that of Python's
    // `multiprocessing`, so each search has its own pool.
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(compute_default_thread_count()).build()?;
    pool.install(|| search_rules(rule_texts, terms, isa))
}

fn search_rules(
    rule_texts: IndexSet<String>,
    terms: &[u64],
    isa: Isa,
) -> Result<Vec<MatchingClass>> {
    let match_game = |rule_text: &String| {
        rule_text.parse().map(|rule| GameMatch::search_rule(rule, terms, isa)).transpose()
    };
    let matches: Result<Vec<_>, _> =
        Vec::from_iter(rule_texts).par_iter().filter_map(match_game).collect();
    let mut matches = matches?;
    matches.sort_by_cached_key(|found| (found.heap, found.sort_key()));

    // Group the matches by standard form, then merge groups whose subsequent values are equal.
    let mut by_standard_form: HashMap<_, Vec<GameMatch>> = HashMap::new();
    matches.into_iter().for_each(|found| {
        by_standard_form.entry(found.rule.to_standard_form().0).or_default().push(found)
    });
    let with_values = |(_, members): (_, Vec<GameMatch>)| {
        (members[0].compute_comparison_values(terms.len() as u64, isa), members)
    };
    let mut classes: HashMap<_, Vec<GameMatch>> = HashMap::new();
    for (values, members) in by_standard_form.into_par_iter().map(with_values).collect::<Vec<_>>() {
        classes.entry(values).or_default().extend(members);
    }
    let summarize_class = |(values, members): (Vec<u64>, Vec<GameMatch>)| {
        let (sort_key, game_count) = (members.iter().map(GameMatch::sort_key).min(), members.len());
        let first = members.into_iter().min_by_key(|found| (found.heap, found.sort_key()));
        let GameMatch { rule, heap, zeros } = first.expect("`members` must be non-empty");
        // If the terms end within the leading zeros, the remaining zeros come first.
        let end = heap + terms.len() as u64;
        let remaining_zeros = std::iter::repeat_n(0, zeros.saturating_sub(end) as usize);
        let next_values =
            remaining_zeros.chain(values.into_iter().skip(end.saturating_sub(zeros) as usize));
        (
            sort_key,
            MatchingClass {
                rule,
                heap,
                game_count,
                next_values: next_values.take(LOOKAHEAD_LEN as usize).collect(),
            },
        )
    };
    let mut found: Vec<_> = classes.into_iter().map(summarize_class).collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found.into_iter().map(|(_, found)| found).collect())
}

fn list_candidate_rules(dataset: Option<&Path>) -> Result<IndexSet<String>> {
    let Some(dataset) = dataset else {
        let games = Config::parse_stored(
            DEFAULT_GAMES_CONFIG,
            "find".as_ref(),
            &ConfigOverrides::default(),
        )?
        .games;
        let default_rules = (0..games.len()).map(|game| games.get_canonical_text(game).to_owned());
        return Ok(default_rules
            .chain(Rule::iter_named_games().map(|(_, rule)| rule.to_string()))
            .collect());
    };
    if !dataset.join(PeriodRow::FILE).exists() {
        bail!(InvalidInputError(format!("no dataset found in {}", dataset.display())));
    }
    PeriodRow::stream_rows(dataset)?.map(|row| Ok(row?.game)).collect()
}

struct GameMatch {
    rule: Rule,
    heap: u64,
    zeros: u64,
}

impl GameMatch {
    /// Finds the first occurrence of `terms` in the values of `rule`. Returns `None` for a misère
    /// rule, whose values are quotient element indices.
    fn search_rule(rule: Rule, terms: &[u64], isa: Isa) -> Option<Self> {
        (!rule.is_misere()).then_some(())?;
        // A game with no move below this bound has value 0 throughout the searched range.
        let zeros = count_leading_zeros(&rule, rule.find_max_listed_size() + 4 * MAX_START_OFFSET);
        let mut game = Game::new(rule.clone(), isa);
        let mut heap = None;
        for count in [terms.len().min(PREFILTER_TERM_COUNT), terms.len()] {
            let values = compute_first_values(&mut game, zeros + MAX_START_OFFSET + count as u64);
            heap = Some(values.windows(count).position(|row| *row == terms[..count])? as u64);
        }
        Some(Self { rule, heap: heap?, zeros })
    }

    /// Orders matches by offset after the leading zeros, then named rules first, then by
    /// simplicity.
    fn sort_key(&self) -> (u64, bool, (u8, usize), String) {
        let rule_text = self.rule.to_string();
        let (kind, length, _) = compute_representative_sort_key(&rule_text);
        (
            self.heap.saturating_sub(self.zeros),
            self.rule.find_name().is_none(),
            (kind, length),
            rule_text,
        )
    }

    /// Computes the values after the leading zeros, over the range used to compare games.
    fn compute_comparison_values(&self, term_count: u64, isa: Isa) -> Vec<u64> {
        let end = self.zeros + MAX_START_OFFSET + term_count + LOOKAHEAD_LEN;
        let mut all = compute_first_values(&mut Game::new(self.rule.clone(), isa), end);
        all.split_off(all.len().min(self.zeros as usize))
    }
}

/// Returns the first `count` values of `game`, or fewer if the computation stops early.
fn compute_first_values(game: &mut Game, count: u64) -> Vec<u64> {
    game.advance(&Goal::heaps(count - 1), &mut |_| false)
        .expect("a game without a spill file performs no I/O");
    let available_count =
        if game.proof().is_some() { count } else { count.min(game.progress().heap + 1) };
    game.range(0..available_count)
        .expect("heaps below `available_count` must be readable without a spill file")
}
