//! The named games, and the lookup of a name at the start of a rule.

use super::correct_spelling;
use super::prefix::{RulePrefix, split_first_word};
use crate::rule::{Rule, truncate_for_display};

/// Named games as `(name, canonical string, aliases)`. Aliases contain only letters.
const NAMED_GAMES: [(&str, &str, &[&str]); 12] = [
    ("nim", "0.[3]", &[]),
    ("lasker", "4.[3]", &["laskers", "laskersnim", "laskernim"]),
    ("kayles", "0.77", &[]),
    ("dawsons-kayles", "0.07", &["dawsonskayles", "dawsonkayles"]),
    ("dawsons-chess", "0.137", &["dawsonschess", "dawsonchess"]),
    ("officers", "0.6", &[]),
    ("treblecross", "0.007", &[]),
    ("guiles", "0.15", &[]),
    ("grundy", "4!.0", &["grundys", "grundysgame", "grundygame"]),
    ("couples", "4.0 split-heap=3..", &["couplesareforever"]),
    // These graph games are heap games when the graph is a path.
    ("node-kayles", "0.137", &["nodekayles"]),
    ("arc-kayles", "0.07", &["arckayles"]),
];
const MAX_NAME_WORDS: usize = 4;
/// Minimum length of a name for which a misspelling is corrected. `nimk` and `rim` are other games.
const MIN_CORRECTED_NAME_LEN: usize = 5;

impl Rule {
    /// Iterates over the named games as `(name, canonical string)` pairs. A game may have two names.
    pub fn iter_named_games() -> impl Iterator<Item = (&'static str, &'static str)> {
        NAMED_GAMES.into_iter().map(|(name, canonical_text, _)| (name, canonical_text))
    }

    /// Like [`Self::iter_named_games`], but also yields the alternative spellings of each name.
    pub fn iter_game_names() -> impl Iterator<Item = (&'static str, &'static str)> {
        NAMED_GAMES.into_iter().flat_map(|(name, canonical_text, aliases)| {
            aliases.iter().copied().chain([name]).map(move |name| (name, canonical_text))
        })
    }

    /// Returns the game's name, such as `kayles`, or `None` if it is not a named game.
    pub fn find_name(&self) -> Option<&'static str> {
        let canonical_text = self.to_string();
        Self::iter_named_games().find(|(_, code)| *code == canonical_text).map(|(name, _)| name)
    }
}

impl<'a> RulePrefix<'a> {
    /// Returns the named game with which `text` starts, preferring the longest name.
    pub(super) fn find_named_game(text: &'a str) -> Option<Self> {
        let mut longest_first = list_name_candidates(text).into_iter().rev();
        longest_first.find_map(|(letters, rest)| Self::from_name(&letters, rest))
    }

    /// Returns the named game with which `text` starts, allowing one misspelled letter.
    pub(super) fn find_misspelled_game(text: &'a str) -> Option<Self> {
        let mut longest_first = list_name_candidates(text).into_iter().rev();
        longest_first.find_map(|(letters, rest)| {
            let names = NAMED_GAMES.iter().flat_map(|game| game.2.iter().chain([&game.0]).copied());
            // A name with an added character, such as `k-kayles`, probably denotes a variant.
            let names = names
                .filter(|name| name.len() >= MIN_CORRECTED_NAME_LEN && !letters.contains(name));
            Self::from_name(correct_spelling(&letters, names)?, rest)
        })
    }

    /// Looks up the game whose name or alias equals `letters`.
    fn from_name(letters: &str, rest: &'a str) -> Option<Self> {
        let matches_name =
            |entry: &&(&str, &str, &[&str])| entry.0 == letters || entry.2.contains(&letters);
        let &(name, canonical_text, _) = NAMED_GAMES.iter().find(matches_name)?;
        let (code, clause) = split_first_word(canonical_text);
        Some(Self { name: Some(name), ..Self::new(code, clause, rest) })
    }
}

/// Returns the first 1 to `MAX_NAME_WORDS` words of `text`, concatenated without punctuation, each
/// with the remaining text.
fn list_name_candidates(mut text: &str) -> Vec<(String, &str)> {
    let (mut letters, mut candidates) = (String::new(), Vec::new());
    while candidates.len() < MAX_NAME_WORDS && !text.is_empty() {
        let (word, rest) = split_first_word(text.trim_start());
        letters.extend(truncate_for_display(word).chars().filter(|&c| !"-_–'’‘ʼ`´".contains(c)));
        candidates.push((letters.clone(), rest));
        text = rest;
    }
    candidates
}
