//! Rebuilds each game's result from a dataset's tables, for a dataset whose run state is missing or
//! older than its tables.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use indexmap::IndexMap;

use crate::dataset::upgrade_period_row;
use crate::{
    ComparisonState, CountRow, CycleRow, EncodedResult, EquivalenceRow, FORMAT_VERSION, GameResult,
    HeapList, Manifest, PeriodRow, PrefixRow, QuotientRow, RareHeapRow, ReferenceComparison,
    TableRow, integrity, values,
};
use nimsweep_core::engine::Mask;
use nimsweep_core::game::{RareHeapStats, Summary, ValueCount};
use nimsweep_core::period::{self, Pattern, Proof};
use nimsweep_core::rule::Rule;
use nimsweep_core::structure::Structure;

/// The tables of one dataset from which results are rebuilt.
pub struct ResultTables<'a> {
    /// The dataset's directory.
    pub directory: &'a Path,
    /// The dataset's manifest, if it is intact.
    pub manifest: Option<&'a Manifest>,
    /// The names of the tables that match their checksums. The others are ignored.
    pub valid_tables: Vec<String>,
}

/// Results by game name. They are stored encoded, since there may be millions.
struct ResultMap(IndexMap<String, EncodedResult>);

impl ResultTables<'_> {
    /// Calls `visit` with the name and result of each game for which `is_selected` is true.
    pub fn read_results(
        &self,
        is_selected: &dyn Fn(&str) -> bool,
        visit: &mut dyn FnMut(&str, GameResult) -> Result<()>,
    ) -> Result<()> {
        let mut games = self.read_periods(is_selected)?;
        self.add_counts(&mut games)?;
        for row in self.stream_rows::<QuotientRow>()? {
            let row = row?;
            let misere = games.0.contains_key(&row.game).then(|| row.to_summary()).transpose()?;
            games.update_result(&row.game, |result| {
                result.summary.misere =
                    misere.filter(|_| row.computed_to == result.summary.computed_to);
            });
        }
        let are_prefixes_current = self.is_current::<PrefixRow>()?;
        for row in self.stream_rows::<PrefixRow>()? {
            let PrefixRow { game, hashes, .. } = row?;
            games.update_result(&game, |GameResult { summary, is_partial, .. }| {
                summary.prefix_hashes = hashes.into_iter().map(i64::cast_unsigned).collect();
                // The hashes of another save may be longer, or in another misère numbering.
                if !are_prefixes_current {
                    let len = if is_misere(&game) { 0 } else { count_prefix_hashes(summary) };
                    summary.prefix_hashes.truncate(len);
                    *is_partial = true;
                }
            });
        }
        self.add_heap_lists(&mut games)?;
        let finalize =
            |name: &str, encoded: EncodedResult| finalize_result(name, encoded.to_result());
        games.0.into_iter().try_for_each(|(name, encoded)| visit(&name, finalize(&name, encoded)))
    }

    fn is_valid<T: TableRow>(&self) -> bool {
        self.valid_tables.iter().any(|name| name == T::FILE)
    }

    /// Returns whether table `T` is from the same save as `periods`, as far as the manifest tells.
    fn is_current<T: TableRow>(&self) -> Result<bool> {
        let Some(manifest) = self.manifest else { return Ok(true) };
        let stale_tables = manifest.list_stale_tables(self.directory)?;
        Ok(!stale_tables.iter().any(|name| [T::FILE, PeriodRow::FILE].contains(name)))
    }

    /// Streams the rows of table `T`. Yields nothing if its file is corrupt or missing.
    fn stream_rows<T: TableRow>(&self) -> Result<impl Iterator<Item = Result<T>>> {
        let rows = self.is_valid::<T>().then(|| T::stream_rows(self.directory)).transpose()?;
        Ok(rows.into_iter().flatten())
    }

    fn read_periods(&self, is_selected: &dyn Fn(&str) -> bool) -> Result<ResultMap> {
        let format = integrity::read_table_format(self.directory)?;
        let mut games = ResultMap(IndexMap::new());
        for row in self.stream_rows::<PeriodRow>()? {
            let mut row = row?;
            if !is_selected(&row.game) {
                continue;
            }
            if let Some(manifest) = self.manifest {
                upgrade_period_row(&mut row, format, manifest);
            }
            if !games.0.contains_key(&row.game) {
                let mut result = convert_period_row(&row, self.manifest).with_context(|| {
                    let path = self.directory.join(PeriodRow::FILE);
                    format!("{}: invalid row for game {}", path.display(), row.game)
                })?;
                result.is_partial |= format < FORMAT_VERSION && !is_misere(&row.game);
                games.0.insert(row.game.clone(), EncodedResult::new(&result));
            }
            if let Some(comparison) = convert_comparison(&row) {
                games.update_result(&row.game, |result| {
                    if result.find_comparison(&comparison.reference).is_none() {
                        result.comparisons.push(comparison);
                    }
                });
            }
        }
        Ok(games)
    }

    fn add_counts(&self, games: &mut ResultMap) -> Result<()> {
        let (mut game, mut counts) = (String::new(), Vec::new());
        for row in self.stream_rows::<CountRow>()? {
            let CountRow { game: name, value, count, first_heap, last_heap } = row?;
            if name != game {
                let previous_game = std::mem::replace(&mut game, name);
                games
                    .update_result(&previous_game, |result| result.summary.counts = counts.clone());
                counts.clear();
            }
            counts.push(ValueCount { value: value.try_into()?, count, first_heap, last_heap });
        }
        games.update_result(&game, |result| result.summary.counts = counts);
        Ok(())
    }

    /// Gives each class's cycle and rare heaps to one selected member, preferably the one that the
    /// table names. A result that should hold a list and has none is marked as partial.
    fn add_heap_lists(&self, games: &mut ResultMap) -> Result<()> {
        let cycles = self.read_heap_lists::<CycleRow>()?;
        let rare_heaps = self.read_heap_lists::<RareHeapRow>()?;
        // Each link is (game index, name in the tables, shift, has the same standard form).
        let mut links = Vec::new();
        let mut is_representative = vec![true; games.0.len()];
        for row in self.stream_rows::<EquivalenceRow>()? {
            let row = row?;
            if let Some(index) = games.0.get_index_of(&row.game).filter(|_| row.game != row.same_as)
            {
                is_representative[index] = false;
                if row.evidence != "observed" {
                    links.push((index, row.same_as, row.shift, row.evidence == "rules"));
                }
            }
        }
        let own_links =
            games.0.keys().enumerate().map(|(index, name)| (index, name.clone(), 0, true));
        let links: Vec<_> = own_links.chain(links).collect();
        // For each name, the depths of the results that hold its cycle and its rare heaps.
        let mut holder_depths = HashMap::<_, [Option<u64>; 2]>::new();
        for (index, name, shift, has_same_form) in &links {
            let mut result = games.0[*index].to_result();
            let (depth, [cycle_depth, rare_depth]) =
                (result.depth(), holder_depths.entry(name).or_default());
            let convert = |list: &HeapList| list.with_shift(depth, *shift);
            if result.is_proved() && cycle_depth.is_none() && result.cycle.is_none() {
                result.cycle = cycles.get(name).map(convert);
                *cycle_depth = result.cycle.as_ref().map(|_| depth);
            }
            if *has_same_form && *rare_depth < Some(depth) && result.rare_heaps.is_none() {
                result.rare_heaps = rare_heaps.get(name).map(convert);
                match result.list_rare_heaps(0) {
                    Some(_) => *rare_depth = Some(depth),
                    None => result.rare_heaps = None,
                }
            }
            result.is_partial |= is_representative[*index]
                && (result.is_proved() && result.cycle.is_none() && !is_misere(name)
                    || result.summary.rarity.is_some() && result.rare_heaps.is_none());
            games.0[*index] = EncodedResult::new(&result);
        }
        Ok(())
    }

    /// Returns the rows of `cycles` or `rare_heaps` by game.
    fn read_heap_lists<T: TableRow>(&self) -> Result<HashMap<String, HeapList>> {
        let (mut lists, mut game, mut pairs) = (HashMap::new(), String::new(), Vec::new());
        if self.is_valid::<T>() {
            values::scan_file(&self.directory.join(T::FILE), |name, first_heap, values| {
                if name != game {
                    let previous_game = std::mem::replace(&mut game, name.into());
                    lists.insert(previous_game, HeapList::new(0, pairs.drain(..)));
                }
                pairs.extend((first_heap..).zip(values.iter().copied()));
                Ok(())
            })?;
            lists.insert(game, HeapList::new(0, pairs));
        }
        Ok(lists)
    }
}

impl ResultMap {
    fn update_result(&mut self, game: &str, modify: impl FnOnce(&mut GameResult)) {
        if let Some(encoded) = self.0.get_mut(game) {
            let mut result = encoded.to_result();
            modify(&mut result);
            *encoded = EncodedResult::new(&result);
        }
    }
}

fn is_misere(game: &str) -> bool {
    game.parse::<Rule>().is_ok_and(|rule| rule.is_misere())
}

/// Returns the number of prefix hashes that the computed heaps of `summary` determine.
fn count_prefix_hashes(summary: &Summary) -> usize {
    (summary.computed_to + 1).saturating_sub(summary.leading_zeros).bit_width() as usize
}

/// Marks `result` as partial if an auxiliary table had no matching data. After a crash, those
/// tables may be from an earlier save than `periods`.
fn finalize_result(name: &str, mut result: GameResult) -> GameResult {
    let summary = &mut result.summary;
    if summary.counts.iter().map(|count| count.count).sum::<u64>() == summary.computed_to + 1 {
        result.max_value_and_heap = None;
    } else {
        summary.counts.clear();
    }
    result.is_partial |= result.max_value_and_heap.is_some()
        || is_misere(name) != summary.misere.is_some()
        || summary.prefix_hashes.len() < count_prefix_hashes(summary);
    result
}

fn convert_period_row(row: &PeriodRow, manifest: Option<&Manifest>) -> Result<GameResult> {
    let rule: Rule = row.game.parse()?;
    let pattern = row.pattern();
    let proof = pattern.zip(row.proof.as_ref().zip(row.certificate.as_ref()));
    let proof = proof.map(|(pattern, (theorem, certificate))| {
        Proof::from_columns(pattern, theorem, row.computed_to, certificate)
    });
    let proof = proof.transpose()?;
    let rare_stats = || {
        let parity_offset =
            Mask::find_split_parity(&rule).filter(|_| row.rare_parity == Some(true));
        let mask = Mask { bits: row.rare_mask?.try_into().ok()?, parity_offset };
        Some(RareHeapStats { mask, count: row.rare_count?, last_heap: row.last_rare? })
    };
    let outcome = row.outcome_preperiod.zip(row.outcome_period);
    // The reason that a pattern is unproved can depend on values that are not in the tables.
    let observed = pattern.filter(|_| proof.is_none());
    let zero_saltus_pattern = observed.filter(|pattern| pattern.saltus == 0 && !rule.is_misere());
    let unproved =
        zero_saltus_pattern.map(|pattern| period::find_unproved_reason(&rule, pattern, &[]));
    let unproved = unproved.filter(|reason| Some(reason.to_string()) == row.unproved_because);
    let structure = (row.structure.as_ref())
        .map(|name| Structure::from_columns(name, row.structure_detail.as_deref()));
    let summary = Summary {
        computed_to: row.computed_to,
        proof,
        pattern,
        rarity: rare_stats(),
        digest: u128::from_str_radix(&row.digest, 16)?,
        leading_zeros: count_leading_zeros(&rule, row.computed_to),
        outcome: outcome.map(|(preperiod, period)| Pattern { preperiod, period, saltus: 0 }),
        unproved,
        structure: structure.transpose()?,
        ..Default::default()
    };
    let thresholds = manifest.map(|manifest| manifest.config.observed).unwrap_or_default();
    Ok(GameResult {
        is_partial: pattern.is_some() != outcome.is_some()
            || observed.is_some() != unproved.is_some(),
        max_value_and_heap: row.max_value.zip(row.max_heap),
        seconds: row.seconds,
        rate: row.computed_to as f64 / row.seconds.max(1e-6),
        ..GameResult::new(summary, row.stopped_by, thresholds)
    })
}

fn convert_comparison(row: &PeriodRow) -> Option<ReferenceComparison> {
    let (equal_count, state) = match row.first_difference {
        Some(heap) => (heap, ComparisonState::Differs),
        None => (row.compared_to? + 1, ComparisonState::NotCompared),
    };
    Some(ReferenceComparison { reference: row.reference.clone()?, equal_count, state })
}

/// Returns the number of leading zero values among heaps `0..=max_heap`. The first nonzero heap is
/// the first heap with a move, since all its options have value 0.
pub fn count_leading_zeros(rule: &Rule, max_heap: u64) -> u64 {
    (0..=max_heap).find(|&heap| rule.options(heap).next().is_some()).unwrap_or(max_heap + 1)
}
