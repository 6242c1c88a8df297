//! Read access to a dataset of any released format, with its rows upgraded to the current format.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::files::path_exists;
use crate::{ComparisonRow, FORMAT_VERSION, Manifest, PeriodRow, TableRow, integrity};
use nimsweep_core::game::{Status, should_search_mask};
use nimsweep_core::rule::Rule;

/// A dataset that is open for reading.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The dataset's directory.
    pub directory: PathBuf,
    /// The dataset's manifest. `complete` is also false if the run state of another directory was
    /// copied into this one after the tables were written.
    pub manifest: Manifest,
    /// The format of the tables. It is older than the manifest's until a run's first save.
    table_format: u32,
}

impl Dataset {
    /// Opens the dataset in `directory`. Fails if its manifest is missing, is corrupt or has a
    /// newer format.
    pub fn open(directory: &Path) -> Result<Self> {
        let mut manifest = Manifest::read_from_directory(directory)?;
        manifest.complete &= !manifest.has_unmerged_state(directory)?;
        let table_format = integrity::read_table_format(directory)?;
        Ok(Self { directory: directory.into(), manifest, table_format })
    }

    /// Returns whether the dataset has the file of table `T`.
    pub fn has_table<T: TableRow>(&self) -> Result<bool> {
        path_exists(&self.directory.join(T::FILE))
    }

    /// Streams the rows of table `T` as they are stored, or returns `None` if its file is missing.
    /// The `periods` and `comparisons` tables have their own methods, which upgrade the rows.
    pub fn stream_table<T: TableRow>(&self) -> Result<Option<impl Iterator<Item = Result<T>>>> {
        self.has_table::<T>()?.then(|| T::stream_rows(&self.directory)).transpose()
    }

    /// Streams the upgraded rows of `periods`.
    pub fn stream_periods(&self) -> Result<impl Iterator<Item = Result<PeriodRow>>> {
        Ok(PeriodRow::stream_rows(&self.directory)?.map(|row| {
            let mut row = row?;
            self.upgrade_period_row(&mut row);
            Ok(row)
        }))
    }

    /// Gives a row of this dataset's `periods` table the meaning that it has in the current format.
    ///
    /// Columns that follow from the others are filled in. The outcome pattern, `unproved_because`,
    /// `compared_to` and `structure` may stay null, which means that they are unknown.
    pub fn upgrade_period_row(&self, row: &mut PeriodRow) {
        upgrade_period_row(row, self.table_format, &self.manifest);
    }

    /// Returns the upgraded rows of `comparisons`, or `None` if its file is missing.
    pub fn read_comparisons(&self) -> Result<Option<Vec<ComparisonRow>>> {
        let Some(rows) = self.stream_table::<ComparisonRow>()? else { return Ok(None) };
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        if self.table_format < FORMAT_VERSION && !rows.is_empty() {
            self.upgrade_comparisons(&mut rows)?;
        }
        Ok(Some(rows))
    }

    /// Updates the outcome of each pair with a game that settles at another heap after the upgrade.
    fn upgrade_comparisons(&self, rows: &mut [ComparisonRow]) -> Result<()> {
        /// The outcomes, indexed by bit 0 for the base game settling and bit 1 for the other game.
        const OUTCOMES: [&str; 4] = ["neither", "unsettled", "settled", "both"];
        let mut members = HashMap::new();
        for row in PeriodRow::stream_rows(&self.directory)? {
            let mut row = row?;
            let stored =
                (row.pattern(), row.proof.as_ref().map(|_| row.computed_to), row.settled_at);
            self.upgrade_period_row(&mut row);
            members.insert((row.family, row.label), (stored, row.settled_at));
        }
        let settings = &self.manifest.config;
        for row in rows {
            let compare = settings.compares.iter().find(|compare| compare.name == row.compare);
            let outcome_index = OUTCOMES.iter().position(|&outcome| outcome == row.outcome);
            let (Some(compare), Some(outcome_index)) = (compare, outcome_index) else { continue };
            let is_in_range = |heap: Option<u64>| heap.is_some_and(|heap| heap <= row.heaps);
            let has_changed = |family: &String, label: &String| {
                let &((pattern, proved_at, stored_settled_at), settled_at) =
                    members.get(&(family.clone(), label.clone()))?;
                let was_settled = match pattern.filter(|_| self.table_format == 1) {
                    Some(pattern) => {
                        is_in_range(proved_at)
                            || settings.observed.accepts_pattern(pattern, row.heaps)
                    }
                    None => is_in_range(stored_settled_at),
                };
                Some(usize::from(was_settled != is_in_range(settled_at)))
            };
            let changes = has_changed(&compare.base, &row.base_label)
                .zip(has_changed(&compare.other, &row.other_label));
            let upgrade = |(base, other)| OUTCOMES[outcome_index ^ base ^ (other << 1)];
            row.outcome = changes.map_or("unknown", upgrade).into();
        }
        Ok(())
    }
}

/// Upgrades `row` from a table of format `table_format`, in the dataset that has `manifest`.
pub(crate) fn upgrade_period_row(row: &mut PeriodRow, table_format: u32, manifest: &Manifest) {
    if table_format == 1 {
        upgrade_format_1_columns(row, manifest);
    }
    // A row whose game does not parse stays as it is, and its reader reports it.
    if table_format < FORMAT_VERSION
        && let Some(pattern) = row.pattern().filter(|pattern| pattern.period > 0)
        && let Ok(rule) = row.game.parse::<Rule>()
    {
        let thresholds = &manifest.config.observed;
        let proved_at = row.proof.as_ref().map(|_| row.computed_to);
        row.settled_at = thresholds.find_settling_heap(&rule, pattern, proved_at);
        // Earlier formats applied fewer of the conditions that depend on the rule.
        if row.status == Status::Observed
            && thresholds.accepts_pattern(pattern, row.computed_to)
            && !thresholds.is_observed(&rule, pattern, row.computed_to)
        {
            (row.status, row.unproved_because, row.settled_at) = (Status::Open, None, None);
            (row.preperiod, row.period, row.saltus) = (None, None, None);
            (row.outcome_preperiod, row.outcome_period) = (None, None);
        }
    }
}

fn upgrade_format_1_columns(row: &mut PeriodRow, manifest: &Manifest) {
    let settings = &manifest.config;
    let family = settings.families.iter().find(|family| family.name == row.family);
    row.reference = family.and_then(|family| family.reference.clone());
    // Format 1 compared the game's entire range, unless a limit stopped the reference earlier.
    let is_fully_compared = row.reference.is_some()
        && manifest.format_version == 1
        && manifest.complete
        && settings.time_limit_seconds.is_none();
    let last_heap = if row.proof.is_some() { settings.heaps } else { Some(row.computed_to) };
    row.compared_to = row.first_difference.or(last_heap.filter(|_| is_fully_compared));
    let max_value = row.max_value.and_then(|value| u32::try_from(value).ok());
    if max_value.is_some_and(|value| !should_search_mask(value, row.computed_to + 1)) {
        (row.rare_mask, row.rare_parity, row.rare_count, row.last_rare) = (None, None, None, None);
    }
}
