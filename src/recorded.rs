//! Results that an earlier sweep recorded: those of the survey that is embedded in the program, and
//! those that `--from` imports.

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use nimsweep_core::{Pattern, Rule};
use nimsweep_dataset::{PeriodRow, TableRow};

/// The path of the shipped survey in the source repository.
pub const SURVEY_DIRECTORY: &str = "data/four-digits";
static SURVEY_PERIODS: &[u8] = include_bytes!("../data/four-digits/periods.parquet");
/// The standard form of a four-digit code has at most this many digits.
const MAX_SURVEY_DIGITS: u64 = 10;

/// The `periods` columns that describe a game's role in a sweep, not the game itself.
const SWEEP_COLUMNS: [&str; 9] = [
    "family",
    "label",
    "digits",
    "k",
    "set",
    "stored_to",
    "first_difference",
    "reference",
    "compared_to",
];
/// The columns that hold a heap size, which moves by the shift between two equivalent games.
const HEAP_COLUMNS: [&str; 5] =
    ["preperiod", "computed_to", "max_heap", "last_rare", "outcome_preperiod"];
/// The columns that cannot be derived from the row of an equivalent game.
const RULE_SPECIFIC_COLUMNS: [&str; 7] = [
    "certificate",
    "digest",
    "rare_parity",
    "rare_count",
    "settled_at",
    "unproved_because",
    "structure_detail",
];

/// A dataset's result for a requested rule, or for a game with the same standard form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedResult {
    /// The directory of the dataset.
    pub dataset: String,
    /// The canonical string of the recorded game.
    pub game: String,
    /// The requested rule's G(n + `shift`) equals the recorded game's G(n).
    pub shift: i64,
    /// The recorded game's proved or observed pattern.
    pub pattern: Option<Pattern>,
    /// The name of the theorem that proves `pattern`, if one does.
    pub theorem: Option<String>,
    /// The recorded game's last computed heap.
    pub computed_to: u64,
    /// The programs that have checked the proof, or `None` if the check records were not read.
    pub checkers: Option<Vec<String>>,
    columns: Map<String, Value>,
}

impl RecordedResult {
    /// Creates the result for `row` of `dataset`, with no check records.
    pub fn from_row(dataset: String, row: &PeriodRow, shift: i64) -> Result<Self> {
        Ok(Self {
            dataset,
            game: row.game.clone(),
            shift,
            pattern: row.pattern(),
            theorem: row.proof.clone(),
            computed_to: row.computed_to,
            checkers: None,
            columns: convert_row_to_columns(row)?,
        })
    }

    /// Returns the shipped survey's result for `rule` or for a game with the same standard form.
    pub fn from_survey(rule: &Rule) -> Result<Option<Self>> {
        let is_short = rule.find_last_digit_index().is_some_and(|index| index <= MAX_SURVEY_DIGITS);
        if rule.is_misere() || !rule.is_octal() || !is_short {
            return Ok(None);
        }
        let found = find_survey_row(rule).context("cannot read the embedded survey")?;
        found.map(|(row, shift)| Self::from_row(SURVEY_DIRECTORY.into(), &row, shift)).transpose()
    }

    /// Returns the last computed heap in the requested rule's numbering.
    pub fn last_heap(&self) -> u64 {
        self.computed_to.saturating_add_signed(self.shift)
    }

    /// Returns [`Self::last_heap`], or `u64::MAX` if the game is proved.
    pub fn depth(&self) -> u64 {
        if self.theorem.is_some() { u64::MAX } else { self.last_heap() }
    }

    /// Returns whether the result can be restated for the requested rule. It cannot if the pattern
    /// starts at heap 0, since it may then also cover some of the rule's additional leading zeros.
    pub fn is_transferable(&self) -> bool {
        self.shift <= 0 || self.pattern.is_none_or(|pattern| pattern.preperiod > 0)
    }

    /// Returns the pattern in the requested rule's numbering.
    pub fn to_shifted_pattern(&self) -> Option<Pattern> {
        let pattern = self.pattern?;
        Some(Pattern { preperiod: pattern.preperiod.saturating_add_signed(self.shift), ..pattern })
    }

    /// Returns the `periods` columns, restated for `rule`, the requested rule.
    pub fn to_shifted_columns(&self, rule: &Rule) -> Map<String, Value> {
        let (mut columns, game) = (self.columns.clone(), rule.to_string());
        if game != self.game {
            for (name, value) in &mut columns {
                if RULE_SPECIFIC_COLUMNS.contains(&name.as_str()) {
                    *value = Value::Null;
                } else if HEAP_COLUMNS.contains(&name.as_str()) {
                    let heap = value.as_u64().filter(|&heap| heap > 0 || self.shift <= 0);
                    *value = heap.map(|heap| heap.saturating_add_signed(self.shift)).into();
                }
            }
            columns.insert("game".into(), game.into());
        }
        columns
    }

    /// Returns the recorded game's `periods` columns, with `dataset`, `shift` and any `checked_by`.
    pub fn to_json(&self) -> Value {
        let mut object = self.columns.clone();
        object.insert("dataset".into(), self.dataset.clone().into());
        object.insert("shift".into(), self.shift.into());
        object.extend(self.checkers.clone().map(|names| ("checked_by".into(), names.into())));
        object.into()
    }
}

/// Returns the columns of `row` that describe its game, with the certificate as a JSON object.
pub fn convert_row_to_columns(row: &PeriodRow) -> Result<Map<String, Value>> {
    let mut columns: Map<_, _> = serde_json::from_value(serde_json::to_value(row)?)?;
    columns.retain(|name, _| {
        !SWEEP_COLUMNS.contains(&name.as_str()) && !row.params.contains_key(name)
    });
    let certificate = row.certificate.as_deref().map(str::parse::<Value>).transpose()?;
    columns.insert("certificate".into(), certificate.into());
    Ok(columns)
}

/// Returns the survey's row for `rule`, or else for an equivalent game, and the shift between them.
/// Decodes only the `game` column and one row, since every `show` of an octal code calls this.
fn find_survey_row(rule: &Rule) -> Result<Option<(PeriodRow, i64)>> {
    let open_table = || {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let bytes = Bytes::from_static(SURVEY_PERIODS);
        ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options)
    };
    let table = open_table()?;
    let projection = ProjectionMask::columns(table.parquet_schema(), ["game"]);
    let batches = table.with_projection(projection).build()?.collect::<Result<Vec<_>, _>>()?;
    let games = || batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).flatten();
    let rule_text = rule.to_string();
    let mut found = games().position(|game| game == rule_text).map(|index| (index, 0));
    if found.is_none() {
        let (standard_form, shift) = rule.to_standard_form();
        for (index, game) in games().enumerate() {
            let (other_form, other_shift) = game.parse::<Rule>()?.to_standard_form();
            if other_form == standard_form {
                found = Some((index, shift - other_shift));
                break;
            }
        }
    }
    let Some((index, shift)) = found else { return Ok(None) };
    let mut rows = Vec::new();
    for batch in open_table()?.with_offset(index).with_limit(1).build()? {
        PeriodRow::from_batch(&batch?, &mut rows)?;
    }
    Ok(rows.pop().map(|row| (row, shift)))
}
