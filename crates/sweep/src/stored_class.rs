//! Read-only access to the data that a dataset stores for one class of games, for `show --from` and `play`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use crate::WarningCallback;
use crate::store::checkpoint_files::{
    CheckpointFile, CheckpointFiles, compute_class_key, compute_key, sort_by_depth,
};
use crate::store::{layout, records};
use nimsweep_config::InvalidInputError;
use nimsweep_core::engine::Isa;
use nimsweep_core::game::Game;
use nimsweep_core::rule::Rule;
use nimsweep_core::{LoadOptions, TempFileFactory};
use nimsweep_dataset::GameResult;
use nimsweep_dataset::files::format_read_error;

/// One game of a dataset that has the same standard form as a requested rule.
pub struct StoredGame {
    /// The game's rule. Its canonical string names the game's rows in `values/`.
    pub rule: Rule,
    /// The number of leading zeros of the requested rule minus that of this game.
    pub shift: i64,
    /// The game's result. Its histogram may be empty.
    pub result: GameResult,
}

/// The results of one dataset for the class of a requested rule.
pub struct StoredClass {
    /// The dataset's games in the class, by descending depth. The requested game wins a tie.
    pub games: Vec<StoredGame>,
    rule: Rule,
    root: PathBuf,
}

/// Reads the results in the dataset `root` for `rule` and for every game with its standard form.
/// Takes no lease and writes nothing.
pub fn read_class(root: &Path, rule: &Rule, warn: WarningCallback) -> Result<StoredClass> {
    if !layout::is_sweep_directory(root)? {
        bail!(InvalidInputError(format!("{} contains no dataset", root.display())));
    }
    let find_class = |rule: &Rule| Game::find_equivalence_class(rule).unwrap_or((rule.clone(), 0));
    let (standard_form, zero_count) = find_class(rule);
    let is_selected =
        |name: &str| name.parse().is_ok_and(|other| find_class(&other).0 == standard_form);
    let selection = records::ResultSelection { is_selected: &is_selected, reads_counts: false };
    let mut games = Vec::new();
    for (name, encoded) in records::read_selected_results(root, selection, warn)? {
        let rule: Rule = name.parse()?;
        let shift = zero_count as i64 - find_class(&rule).1 as i64;
        games.push(StoredGame { rule, shift, result: encoded.to_result() });
    }
    games.sort_by_cached_key(|game| {
        (std::cmp::Reverse(game.result.depth()), game.rule != *rule, game.rule.to_string())
    });
    Ok(StoredClass { games, rule: rule.clone(), root: root.into() })
}

impl StoredClass {
    /// Returns (heap, value) for one period of the requested rule, up to 100,000 pairs.
    pub fn list_cycle(&self) -> Option<Vec<(u64, u64)>> {
        self.games.iter().find_map(|game| game.result.list_cycle(game.shift))
    }

    /// Returns (heap, value) for the rare heaps of the requested rule, up to 100,000 pairs, with
    /// the game whose mask and range they are listed for.
    pub fn list_rare_heaps(&self) -> Option<(&StoredGame, Vec<(u64, u64)>)> {
        self.games.iter().find_map(|game| Some((game, game.result.list_rare_heaps(game.shift)?)))
    }

    /// Loads the requested rule from the class's deepest checkpoint, if the dataset has one.
    pub fn load_checkpoint(
        &self,
        isa: Isa,
        temp_files: Option<Arc<dyn TempFileFactory>>,
        memory_limit: usize,
    ) -> Result<Option<Game>> {
        let member_keys = self.games.iter().map(|game| compute_key(&game.rule.to_string()));
        let keys: Vec<_> = member_keys.chain([compute_class_key(&self.rule)]).collect();
        let mut files = CheckpointFiles::from_directory(&self.root)?.find_files(&keys);
        let options = || LoadOptions {
            temp_files: temp_files.clone(),
            memory_limit: Some(memory_limit),
            ..LoadOptions::default()
        };
        sort_by_depth(&mut files, &self.rule, isa, &options)?;
        let load = |file: &CheckpointFile| {
            file.load_game(&self.rule, isa, options())
                .with_context(|| format_read_error(&file.path))
        };
        files.first().map(load).transpose()
    }
}
