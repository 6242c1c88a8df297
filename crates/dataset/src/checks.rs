//! `checks.parquet`: the proofs that an independent checker has accepted.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::{AppendOnlyTable, PeriodRow};

super::table::table!(
    "checks.parquet",
    /// A record that one checker accepted one pattern as proved for one game.
    CheckRow {
        /// The game's canonical string.
        game: String,
        /// `verify` or `lean`.
        checker: String,
        /// The version of the checker.
        checker_version: String,
        /// The pre-period that was accepted.
        preperiod: u64,
        /// The period that was accepted.
        period: u64,
        /// The saltus that was accepted.
        saltus: u64,
        /// The time at which the record was written, in RFC 3339 format and in UTC.
        checked_at: String,
    }
);

impl CheckRow {
    /// The `checker` of the records that `nimsweep verify` writes.
    pub const VERIFY: &str = "verify";
    /// The `checker` of the records for the Lean checker.
    pub const LEAN: &str = "lean";
}

impl AppendOnlyTable for CheckRow {
    fn sort_key(&self) -> impl Ord {
        (&self.game, [self.preperiod, self.period, self.saltus], &self.checker)
    }

    fn supersedes(&self, other: &Self) -> bool {
        (&self.checked_at, &self.checker_version) > (&other.checked_at, &other.checker_version)
    }
}

/// The game, its `[preperiod, period, saltus]`, and the checker.
type CheckKey = (String, [u64; 3], String);

/// A set of check records, with the latest record for each game, pattern and checker.
///
/// Extending the set is commutative and idempotent, so the records of several datasets can be
/// merged in any order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckRecords(BTreeMap<CheckKey, CheckRow>);

impl CheckRecords {
    /// Reads the records of the dataset in `directory`. The set is empty if it has no such table.
    pub fn read_from_directory(directory: &Path) -> Result<Self> {
        let mut records = Self::default();
        records.extend(CheckRow::read_all_rows(directory)?);
        Ok(records)
    }

    /// Adds `rows` to the table of the dataset in `directory`. Writes nothing if no record changes.
    pub fn add_to_directory(
        directory: &Path,
        rows: impl IntoIterator<Item = CheckRow>,
    ) -> Result<()> {
        CheckRow::append_rows(directory, rows)
    }

    /// Returns the sorted names of the checkers that accepted exactly the pattern of `row`. The list
    /// is empty if `row` is not proved.
    pub fn list_checkers(&self, row: &PeriodRow) -> Vec<&str> {
        let Some(pattern) = row.pattern().filter(|_| row.proof.is_some()) else {
            return Vec::new();
        };
        let columns = [pattern.preperiod, pattern.period, pattern.saltus];
        self.0
            .range((row.game.clone(), columns, String::new())..)
            .take_while(|(key, _)| key.0 == row.game && key.1 == columns)
            .map(|(_, record)| record.checker.as_str())
            .collect()
    }

    /// Returns the records, sorted by game.
    pub fn into_rows(self) -> impl Iterator<Item = CheckRow> {
        self.0.into_values()
    }
}

impl Extend<CheckRow> for CheckRecords {
    fn extend<T: IntoIterator<Item = CheckRow>>(&mut self, rows: T) {
        for row in rows {
            let columns = [row.preperiod, row.period, row.saltus];
            let key = (row.game.clone(), columns, row.checker.clone());
            let is_newer = self.0.get(&key).is_none_or(|old| row.supersedes(old));
            if is_newer {
                self.0.insert(key, row);
            }
        }
    }
}
