//! Report section on equivalence classes, and on `4.` codes equivalent to ordinary octal games.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::data::{EquivalenceLink, Evidence, FamilyMember, ReportData, RowStatus, TruncatedList};
use super::tuning::{MAX_EXAMPLES, MAX_LIST_ENTRIES};
use nimsweep_dataset::PrefixRow;

#[derive(Serialize)]
pub struct ClassesSection {
    /// Number of normal-play games.
    game_count: usize,
    class_count: usize,
    /// Number of games with too few computed values to compare. Their classes may merge later.
    uncompared_count: usize,
    /// Number of games linked to a representative, by kind of evidence.
    evidence_counts: BTreeMap<Evidence, usize>,
    /// Classes with at least two games, by descending size.
    multi_game_classes: TruncatedList<EquivalenceClass>,
    /// `None` unless the sweep has both `4.` codes and ordinary `0.` codes.
    ordinary_code_matches: Option<OrdinaryCodeMatches>,
}

#[derive(Serialize)]
struct EquivalenceClass {
    representative: FamilyMember,
    others: TruncatedList<LinkedGame>,
}

#[derive(Serialize)]
struct LinkedGame {
    member: FamilyMember,
    same_as: FamilyMember,
    shift: i64,
    evidence: Evidence,
    is_certain: bool,
}

#[derive(Serialize)]
struct OrdinaryCodeMatches {
    matched: TruncatedList<LinkedGame>,
    unmatched: TruncatedList<LinkedGame>,
}

/// Iterates over `(game index, link)` for each normal-play game that has a class, in config order.
/// Misère games are not compared, so their rows in `equivalences` are uninformative.
fn iter_links(data: &ReportData) -> impl Iterator<Item = (usize, EquivalenceLink)> {
    let games = data.iter_distinct_games().filter(|row| !row.is_misere);
    games.filter_map(|row| Some((row.game, (*data.links.get(row.game)?)?)))
}

fn load_linked_game(
    data: &ReportData,
    (game, link): (usize, EquivalenceLink),
) -> Result<LinkedGame> {
    Ok(LinkedGame {
        member: data.load_member(data.dictionaries.games[game])?,
        same_as: data.load_member(data.dictionaries.games[link.same_as])?,
        shift: link.shift,
        evidence: link.evidence,
        is_certain: link.is_certain(),
    })
}

pub fn build_classes_section(data: &ReportData) -> Result<Option<ClassesSection>> {
    let game_count = iter_links(data).count();
    if game_count == 0 {
        return Ok(None);
    }
    let evidence_kinds = [Evidence::Rules, Evidence::Periods, Evidence::Observed];
    let mut evidence_counts = BTreeMap::from(evidence_kinds.map(|evidence| (evidence, 0)));
    let mut others: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (game, link) in iter_links(data).filter(|&(game, link)| game != link.same_as) {
        *evidence_counts.entry(link.evidence).or_default() += 1;
        others.entry(link.same_as).or_default().push((game, link));
    }
    let mut multi_game_classes = Vec::from_iter(others);
    multi_game_classes.sort_by_key(|(_, others)| Reverse(others.len()));
    let multi_game_classes = TruncatedList::from_first(MAX_LIST_ENTRIES, multi_game_classes)
        .try_map(|(game, others)| {
            Ok(EquivalenceClass {
                representative: data.load_member(data.dictionaries.games[game])?,
                others: TruncatedList::from_first(MAX_EXAMPLES, others)
                    .try_map(|other| load_linked_game(data, other))?,
            })
        })?;
    let class_count = game_count - evidence_counts.values().sum::<usize>();
    Ok(Some(ClassesSection {
        game_count,
        class_count,
        uncompared_count: count_uncompared_games(data)?,
        evidence_counts,
        multi_game_classes,
        ordinary_code_matches: match_ordinary_codes(data)?,
    }))
}

/// Counts the unproved games that the sweep classified only by their rules: those with fewer than
/// `observed.heaps` values after their leading zeros and their largest listed size.
fn count_uncompared_games(data: &ReportData) -> Result<usize> {
    let games = data.iter_distinct_games();
    let unproved =
        Vec::from_iter(games.filter(|row| !row.is_misere && row.status != RowStatus::Proved));
    let names = unproved.iter().map(|row| data.dictionaries.get_game(row.game)).collect();
    let zero_counts =
        data.read_rows_for_games(&names, |row: PrefixRow| (row.game, row.leading_zeros))?;
    let zero_counts: HashMap<_, _> = zero_counts.into_iter().collect();
    let min_value_count = data.dataset.manifest.config.observed.heaps.max(1);
    let uncompared = unproved.iter().filter(|row| {
        let zero_count = zero_counts.get(data.dictionaries.get_game(row.game)).copied();
        let first_heap = zero_count.unwrap_or(1).max(row.max_listed_size);
        (row.computed_to + 1).saturating_sub(first_heap) < min_value_count
    });
    Ok(uncompared.count())
}

/// Partitions the `4.` codes by whether their class contains an ordinary code. Checking the
/// representative suffices: if a class contains ordinary codes, one of them is its representative.
fn match_ordinary_codes(data: &ReportData) -> Result<Option<OrdinaryCodeMatches>> {
    let is_octal = |game: usize, prefix: &str| {
        let digits = data.dictionaries.get_game(game).strip_prefix(prefix);
        digits.is_some_and(|digits| digits.bytes().all(|digit| matches!(digit, b'0'..=b'7')))
    };
    let splitting = iter_links(data).filter(|&(game, _)| is_octal(game, "4."));
    let (matched, unmatched): (Vec<_>, Vec<_>) =
        splitting.partition(|(_, link)| is_octal(link.same_as, "0."));
    let has_ordinary = iter_links(data).any(|(game, _)| is_octal(game, "0."));
    if matched.len() + unmatched.len() == 0 || !has_ordinary {
        return Ok(None);
    }
    let load_list = |games| {
        TruncatedList::from_first(MAX_LIST_ENTRIES, games)
            .try_map(|game| load_linked_game(data, game))
    };
    Ok(Some(OrdinaryCodeMatches { matched: load_list(matched)?, unmatched: load_list(unmatched)? }))
}
