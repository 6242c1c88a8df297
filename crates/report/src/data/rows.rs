//! A compact copy of `periods` for filtering and aggregation, with strings dictionary-encoded.

use std::collections::HashMap;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::member::{get_param, parse_game};
use nimsweep_core::game::Status;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::published::{
    PublishedComparison, PublishedRange, PublishedResult, has_published_entry,
};
use nimsweep_dataset::{
    CheckRecords, CheckRow, ConjectureSummary, Dataset, PeriodRow, StoppedBy, TableRow,
    compute_priority,
};

/// Number of record batches decoded at a time. Decoded rows are large, so this bounds memory usage.
const BATCHES_PER_CHUNK: usize = 16;

/// A game's status as the page displays it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowStatus {
    Proved,
    Observed,
    Open,
    /// A misère game without a pattern whose quotient exceeded its bound.
    Unknown,
}

impl RowStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Observed => "observed",
            Self::Open => "open",
            Self::Unknown => "unknown",
        }
    }

    pub fn from_row(row: &PeriodRow) -> Self {
        match row.status {
            Status::Proved => Self::Proved,
            Status::Observed => Self::Observed,
            Status::Open if row.stopped_by == StoppedBy::Bound => Self::Unknown,
            Status::Open => Self::Open,
        }
    }
}

/// The result of looking up a game in the published record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordStatus {
    Agrees,
    Differs,
    /// A pattern is published, but the row has none.
    Unreached,
    /// A published search found no pattern.
    Searched,
    Absent,
}

impl RecordStatus {
    pub const ALL: [Self; 5] =
        [Self::Agrees, Self::Differs, Self::Unreached, Self::Searched, Self::Absent];

    fn from_row(rule: &Rule, standard_form: &str, row: &PeriodRow) -> Self {
        // Each lookup computes the standard form again, which would dominate a large dataset's time.
        if !has_published_entry(standard_form) {
            return Self::Absent;
        }
        match PublishedResult::from_rule(rule).map(|result| result.compare_pattern(row.pattern())) {
            Some(PublishedComparison::Agrees) => Self::Agrees,
            Some(PublishedComparison::Differs) => Self::Differs,
            Some(PublishedComparison::Unreached) => Self::Unreached,
            None if PublishedRange::from_rule(rule).is_some() => Self::Searched,
            None => Self::Absent,
        }
    }
}

/// The fields of one [`PeriodRow`] that the sections filter and aggregate.
pub struct RowSummary {
    /// The row's index in `periods`.
    pub index: usize,
    /// This field and the next three are indices into [`Dictionaries`].
    pub family: usize,
    pub game: usize,
    pub reference: Option<usize>,
    pub set: Option<usize>,
    pub status: RowStatus,
    pub preperiod: Option<u64>,
    pub period: Option<u64>,
    pub saltus: Option<u64>,
    pub outcome_period: Option<u64>,
    pub computed_to: u64,
    pub settled_at: Option<u64>,
    pub max_value: Option<u64>,
    pub first_difference: Option<u64>,
    pub compared_to: Option<u64>,
    pub quotient_order: Option<u64>,
    pub is_misere: bool,
    pub is_tame: bool,
    pub has_digits: bool,
    pub has_params: bool,
    /// Whether this is the first row of its game.
    pub is_first: bool,
    /// Whether the game is its own reference.
    pub is_reference: bool,
    pub record_status: RecordStatus,
    pub is_accepted_by_verify: bool,
    pub is_accepted_by_lean: bool,
    /// The largest size that the rule lists.
    pub max_listed_size: u64,
}

/// An open normal-play game.
pub struct OpenGame {
    /// The index of the game's first row.
    pub row_index: usize,
    /// The game's scheduling priority.
    pub priority: f64,
    /// A hash of the rule's standard form, which equivalent rules share.
    pub standard_form_hash: u128,
    pub has_closed_form: bool,
}

impl RowSummary {
    /// Copies the fields that do not depend on [`Dictionaries`].
    fn from_row(row: &PeriodRow, rule: &Rule, standard_form: &str, checkers: &[&str]) -> Self {
        Self {
            index: 0,
            family: 0,
            game: 0,
            reference: None,
            set: None,
            status: RowStatus::from_row(row),
            preperiod: row.preperiod,
            period: row.period,
            saltus: row.saltus,
            outcome_period: row.outcome_period,
            computed_to: row.computed_to,
            settled_at: row.settled_at,
            max_value: row.max_value,
            first_difference: row.first_difference,
            compared_to: row.compared_to,
            quotient_order: row.quotient_order,
            is_misere: rule.is_misere(),
            is_tame: row.tame == Some(true),
            has_digits: row.digits.is_some(),
            has_params: false,
            is_first: false,
            is_reference: row.reference.as_ref() == Some(&row.game),
            record_status: RecordStatus::from_row(rule, standard_form, row),
            is_accepted_by_verify: checkers.contains(&CheckRow::VERIFY),
            is_accepted_by_lean: checkers.contains(&CheckRow::LEAN),
            max_listed_size: rule.find_max_listed_size(),
        }
    }

    /// Returns whether the row has a reference and no recorded difference from it.
    pub fn matches_reference(&self) -> bool {
        self.reference.is_some() && self.first_difference.is_none()
    }
}

/// Dictionaries of the strings and sets that [`RowSummary`] refers to by index.
#[derive(Default)]
pub struct Dictionaries {
    pub families: IndexSet<String>,
    /// Maps each game to the index of its first row.
    pub games: IndexMap<String, usize>,
    pub references: IndexSet<String>,
    pub sets: IndexSet<Vec<u64>>,
    /// Maps each parameter of any family to its value in each row.
    pub params: IndexMap<String, Vec<Option<i64>>>,
    /// For each family that a comparison or a counterexample names, maps each label to the index of its first row.
    labels: HashMap<String, HashMap<String, usize>>,
    pub open_games: Vec<OpenGame>,
}

/// Decodes `batches` into one summary per row, and the dictionaries that the summaries refer to.
pub fn summarize_rows(
    dataset: &Dataset,
    checks: &CheckRecords,
    conjectures: &[ConjectureSummary],
    batches: &[RecordBatch],
) -> Result<(Vec<RowSummary>, Dictionaries)> {
    let mut dictionaries = Dictionaries::default();
    let config = &dataset.manifest.config;
    let params = config.families.iter().flat_map(|family| family.params.iter().cloned());
    // `k` is a fixed column of `periods`, so a manifest need not list it.
    dictionaries.params.extend(params.chain(["k".into()]).map(|name| (name, Vec::new())));
    let compared = config.compares.iter().flat_map(|compare| [&compare.base, &compare.other]);
    let refuted = conjectures.iter().filter(|summary| summary.fails_count > 0);
    let labelled = compared.chain(refuted.map(|summary| &summary.family));
    dictionaries.labels.extend(labelled.map(|family| (family.clone(), HashMap::new())));

    let mut summaries = Vec::with_capacity(batches.iter().map(RecordBatch::num_rows).sum());
    for batches in batches.chunks(BATCHES_PER_CHUNK) {
        let decoded = batches.par_iter().map(|batch| decode_batch(dataset, checks, batch));
        for (row, mut summary, open_game) in
            decoded.collect::<Result<Vec<_>>>()?.into_iter().flatten()
        {
            summary.index = summaries.len();
            dictionaries.intern_row(row, &mut summary);
            if let Some(game) = open_game.filter(|_| summary.is_first) {
                dictionaries.open_games.push(OpenGame { row_index: summary.index, ..game });
            }
            summaries.push(summary);
        }
    }
    Ok((summaries, dictionaries))
}

/// Decodes and summarizes the rows of `batch`. The caller fills in all indices.
fn decode_batch(
    dataset: &Dataset,
    checks: &CheckRecords,
    batch: &RecordBatch,
) -> Result<Vec<(PeriodRow, RowSummary, Option<OpenGame>)>> {
    let mut rows = Vec::with_capacity(batch.num_rows());
    PeriodRow::from_batch(batch, &mut rows).context(format!("cannot read {}", PeriodRow::FILE))?;
    let summarize_row = |mut row: PeriodRow| {
        dataset.upgrade_period_row(&mut row);
        let rule = parse_game(&row.game)?;
        let standard_form = rule.to_standard_form().0.to_string();
        let open_game = (row.period.is_none() && !rule.is_misere()).then(|| OpenGame {
            row_index: 0,
            priority: compute_priority(&row),
            standard_form_hash: xxh3_128(standard_form.as_bytes()),
            has_closed_form: row.structure_detail.is_some(),
        });
        let summary =
            RowSummary::from_row(&row, &rule, &standard_form, &checks.list_checkers(&row));
        Ok((row, summary, open_game))
    };
    rows.into_iter().map(summarize_row).collect()
}

impl Dictionaries {
    /// Returns the canonical string of the game with index `game`.
    pub fn get_game(&self, game: usize) -> &str {
        self.games.get_index(game).expect("`game` must be an index into `games`").0
    }

    /// Returns the index of the first row of `family` with `label`.
    pub fn find_row_by_label(&self, family: &str, label: &str) -> Option<usize> {
        self.labels.get(family)?.get(label).copied()
    }

    /// Moves the strings and parameters of `row` into the dictionaries, and updates `summary`.
    fn intern_row(&mut self, row: PeriodRow, summary: &mut RowSummary) {
        for (name, values) in &mut self.params {
            let value = get_param(&row, name);
            summary.has_params |= value.is_some();
            values.push(value);
        }
        if let Some(labels) = self.labels.get_mut(&row.family) {
            labels.entry(row.label).or_insert(summary.index);
        }
        summary.family = self.families.insert_full(row.family).0;
        summary.reference = row.reference.map(|rule| self.references.insert_full(rule).0);
        summary.set = row.set.map(|set| self.sets.insert_full(set).0);
        let game_entry = self.games.entry(row.game);
        summary.game = game_entry.index();
        summary.is_first = *game_entry.or_insert(summary.index) == summary.index;
    }
}
