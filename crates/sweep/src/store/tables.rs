//! Generates the dataset's tables and a run's final results from the game records.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::checkpoint::CheckpointStore;
use super::equivalences::{self, InterruptedError};
use crate::analysis::{self, CompactSummary, ComparisonResult};
use crate::plan::SweepPlan;
use crate::record::GameRecords;
use nimsweep_config::{Family, FamilyMember};
use nimsweep_core::game::{Status, Summary, ValueCount};
use nimsweep_dataset::{
    ComparisonRow, ConjectureRow, ConjectureSummary, CountRow, EncodedResult, GameResult,
    PeriodRow, PrefixRow, QuotientRow, StoppedBy, TableRow, write_grouped_table,
};

/// The reason that a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOutcome {
    /// Every game was proved, or reached its maximum heap or the memory limit.
    Done,
    /// The time limit expired.
    TimeLimit,
    /// The run was interrupted by the signal with this number.
    Interrupted(u8),
}

/// The number of games with each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusCounts {
    /// Games with a proved pattern.
    pub proved: usize,
    /// Games with an observed but unproved pattern.
    pub observed: usize,
    /// Games with no known pattern.
    pub open: usize,
    /// Unproved games that stopped at the memory limit.
    pub out_of_memory: usize,
    /// Unproved games whose misère quotient exceeded its bound.
    pub exceeded_bound: usize,
}

impl StatusCounts {
    /// Counts one game with the given `status` and stop reason.
    pub fn add_game(&mut self, status: Status, stopped_by: StoppedBy) {
        match status {
            Status::Proved => self.proved += 1,
            Status::Observed => self.observed += 1,
            Status::Open => self.open += 1,
        }
        self.out_of_memory += usize::from(stopped_by == StoppedBy::Memory);
        self.exceeded_bound += usize::from(stopped_by == StoppedBy::Bound);
    }
}

/// The results of a run or a merge.
pub struct RunResults {
    /// The reason that the run ended.
    pub outcome: RunOutcome,
    /// The number of games with each status.
    pub status_counts: StatusCounts,
    /// The result of each `[[compare]]` entry of the config. Empty for a shard.
    pub comparisons: Vec<ComparisonResult>,
    /// The summary of each conjecture of the config. Empty for a shard.
    pub conjectures: Vec<ConjectureSummary>,
    records: GameRecords,
}

impl RunResults {
    /// Returns the summary of the game with index `game`, or `None` if it has no record.
    pub fn get_summary(&self, game: usize) -> Option<Summary> {
        self.records[game].as_ref().map(|record| record.to_result().summary)
    }
}

/// A snapshot of all games' results, from which the tables are written.
pub struct SweepSnapshot<'a> {
    /// The plan of the run or merge.
    pub plan: &'a SweepPlan<'a>,
    /// The sweep's top-level `heaps` setting.
    pub max_heap: Option<u64>,
    /// The record of each game.
    pub records: GameRecords,
    /// The number of committed values of each game.
    pub stored_counts: Vec<u64>,
}

impl SweepSnapshot<'_> {
    /// Returns the record of `game` if it has committed values. Only such games get table rows.
    pub(super) fn get_record(&self, game: usize) -> Option<GameResult> {
        self.records[game]
            .as_ref()
            .filter(|_| self.stored_counts[game] > 0)
            .map(EncodedResult::to_result)
    }

    /// Returns the name and summary of each game that has table rows.
    fn iter_summaries(&self) -> impl Iterator<Item = (&str, Summary)> {
        let named_summary =
            |game| Some((self.plan.get_game_name(game), self.get_record(game)?.summary));
        (0..self.plan.game_count()).filter_map(named_summary)
    }

    /// Returns the results for `games`. `write_all_tables` fills in the comparisons and conjectures.
    pub fn build_results(
        &self,
        games: impl Iterator<Item = usize>,
        outcome: RunOutcome,
    ) -> RunResults {
        let mut status_counts = StatusCounts::default();
        games
            .filter_map(|game| self.get_record(game))
            .for_each(|record| status_counts.add_game(record.summary.status(), record.stopped_by));
        RunResults {
            outcome,
            status_counts,
            comparisons: Vec::new(),
            conjectures: Vec::new(),
            records: self.records.clone(),
        }
    }

    /// Writes the tables to `directory` during a run. Omits the equivalences table, which may need
    /// to reread values, and the tables that depend on it.
    pub fn write_partial_tables(&self, directory: &Path) -> Result<()> {
        self.write_periods(directory)?;
        self.write_counts(directory)?;
        self.write_prefixes_and_quotients(directory)?;
        let is_needed = !self.plan.config.comparisons.is_empty();
        let summaries = if is_needed { self.collect_compact_summaries() } else { Vec::new() };
        self.write_comparisons(directory, &summaries).map(drop)
    }

    /// Writes every table to `directory`, loading games of at most `memory_limit` bytes. Writes
    /// only the partial tables if `poll_signal` returns a signal number.
    pub fn write_all_tables(
        &self,
        directory: &Path,
        results: &mut RunResults,
        checkpoints: &CheckpointStore,
        memory_limit: usize,
        poll_signal: &(dyn Fn() -> Option<u8> + Sync),
    ) -> Result<()> {
        let per_game_writers =
            [Self::write_periods, Self::write_counts, Self::write_prefixes_and_quotients];
        let (per_game_result, cross_game_result) = rayon::join(
            || per_game_writers.par_iter().try_for_each(|write| write(self, directory)),
            || -> Result<_> {
                let summaries = self.collect_compact_summaries();
                results.comparisons = self.write_comparisons(directory, &summaries)?;
                let get_record = |game| self.get_record(game);
                let writer = equivalences::EquivalenceWriter::new(
                    self.plan,
                    checkpoints,
                    &get_record,
                    memory_limit,
                );
                let links = writer.write_table(directory, &summaries, poll_signal)?;
                drop(summaries);
                self.write_class_tables(directory, &links)
            },
        );
        per_game_result?;
        results.conjectures = ConjectureSummary::read_from_directory(directory)?;
        cross_game_result.or_else(|error| {
            let InterruptedError(signal) = error.downcast()?;
            results.outcome = RunOutcome::Interrupted(signal);
            Ok(())
        })
    }

    fn collect_compact_summaries(&self) -> Vec<CompactSummary> {
        let compact_summary =
            |game| self.get_record(game).map(|record| CompactSummary::from(&record.summary));
        (0..self.plan.game_count()).map(|game| compact_summary(game).unwrap_or_default()).collect()
    }

    fn write_periods(&self, directory: &Path) -> Result<()> {
        let families = &self.plan.config.families;
        let names: BTreeSet<_> = families.iter().flat_map(|family| &family.param_names).collect();
        let param_columns =
            names.into_iter().filter(|name| !PeriodRow::COLUMNS.contains(&name.as_str()));
        let null_params: &BTreeMap<_, _> =
            &param_columns.map(|name| (name.clone(), None)).collect();
        let rows = families.iter().flat_map(|family| {
            family
                .iter_members()
                .filter_map(move |member| self.build_period_row(family, member, null_params))
        });
        PeriodRow::write_table(directory, rows)?;
        self.write_conjectures(directory)
    }

    /// Writes the conjectures table, if the config has conjectures.
    fn write_conjectures(&self, directory: &Path) -> Result<()> {
        let families = self.plan.config.families.iter();
        let families = Vec::from_iter(families.filter(|family| !family.conjectures.is_empty()));
        if families.is_empty() {
            return Ok(());
        }
        let rows = families.into_iter().flat_map(|family| {
            family.iter_members().flat_map(move |member| {
                let row = self.build_period_row(family, member.clone(), &BTreeMap::new());
                family.evaluate_conjectures(&member, row.as_ref())
            })
        });
        ConjectureRow::write_table(directory, rows)
    }

    fn build_period_row(
        &self,
        family: &Family,
        member: FamilyMember,
        null_params: &BTreeMap<String, Option<i64>>,
    ) -> Option<PeriodRow> {
        let FamilyMember { label, game, digits, k, set, .. } = member;
        let config = self.plan.config;
        let record = self.get_record(game)?;
        let reference = member.reference.map(|index| config.references.get_canonical_text(index));
        let comparison = reference.and_then(|reference| record.find_comparison(reference));
        let mut params = null_params.clone();
        for (name, &value) in family.param_names.iter().zip(&member.params) {
            params.get_mut(name).into_iter().for_each(|cell| *cell = value);
        }
        Some(PeriodRow {
            family: family.name.clone(),
            label,
            digits,
            k,
            set,
            params,
            stored_to: self.stored_counts[game] - 1,
            reference: reference.map(Into::into),
            compared_to: comparison.and_then(|comparison| comparison.compared_to()),
            first_difference: comparison.and_then(|comparison| comparison.first_difference()),
            ..record.to_period_row(
                &config.games.parse_rule(game),
                self.plan.get_game_name(game),
                &config.thresholds,
            )
        })
    }

    fn write_counts(&self, directory: &Path) -> Result<()> {
        // Misère values are arbitrary element indexes, so misère games have no value counts.
        let summaries = self.iter_summaries().filter(|(_, summary)| summary.misere.is_none());
        let to_cells = |count: ValueCount| {
            [count.value.into(), count.count, count.first_heap, count.last_heap]
        };
        let groups =
            summaries.map(|(game, summary)| (game, summary.counts.into_iter().map(to_cells)));
        write_grouped_table(&directory.join(CountRow::FILE), CountRow::COLUMNS, groups)
    }

    fn write_prefixes_and_quotients(&self, directory: &Path) -> Result<()> {
        let mut has_misere = false;
        let prefixes = self.iter_summaries().filter_map(|(game, summary)| {
            has_misere |= summary.misere.is_some();
            // An empty list states that every value is 0, so a game with unknown hashes has no row.
            let is_known =
                !summary.prefix_hashes.is_empty() || summary.leading_zeros > summary.computed_to;
            let hashes = summary.prefix_hashes.into_iter().map(u64::cast_signed).collect();
            is_known.then(|| PrefixRow {
                game: game.into(),
                leading_zeros: summary.leading_zeros,
                hashes,
            })
        });
        PrefixRow::write_table(directory, prefixes)?;
        let quotients = self.iter_summaries().filter_map(|(game, summary)| {
            Some(QuotientRow::from_summary(game.into(), summary.computed_to, &summary.misere?))
        });
        if has_misere { QuotientRow::write_table(directory, quotients) } else { Ok(()) }
    }

    fn write_comparisons(
        &self,
        directory: &Path,
        summaries: &[CompactSummary],
    ) -> Result<Vec<ComparisonResult>> {
        let config = self.plan.config;
        let evaluate =
            |compare| analysis::compare_families(config, self.max_heap, compare, summaries);
        let comparisons: Vec<_> = config.comparisons.iter().map(evaluate).collect();
        let rows = config.comparisons.iter().zip(&comparisons).flat_map(|(compare, comparison)| {
            let pairs = compare.pairs.iter().zip(&comparison.outcomes);
            pairs.map(|(&(base, other), outcome)| ComparisonRow {
                compare: compare.name.clone(),
                base_label: config.families[compare.base].format_label(base),
                other_label: config.families[compare.other].format_label(other),
                heaps: comparison.max_heap,
                outcome: outcome.name().into(),
            })
        });
        ComparisonRow::write_table(directory, rows)?;
        Ok(comparisons)
    }
}
