//! A row of `periods` with the display fields that the templates need.

use anyhow::{Context, Result};
use serde::Serialize;

use super::RowStatus;
use nimsweep_core::rule::{Rule, truncate_for_display};
use nimsweep_core::structure::Structure;
use nimsweep_dataset::{Manifest, PeriodRow};

/// A label is displayed verbatim unless its code or its total length exceeds these limits.
const MAX_CODE_LEN: usize = 12;
const MAX_LABEL_LEN: usize = 48;

#[derive(Serialize)]
pub struct FamilyMember {
    /// Row index, which the page's script uses to look up the details.
    pub row_index: usize,
    /// Display name: the label, or the rule's short form if the label is too long.
    pub name: String,
    pub display_status: RowStatus,
    /// Whether `display_status` is [`RowStatus::Unknown`].
    is_unknown: bool,
    /// Parameter names and values, in the family's declaration order.
    pub param_values: Vec<(String, i64)>,
    #[serde(flatten)]
    pub row: PeriodRow,
    #[serde(skip)]
    pub rule: Rule,
}

impl FamilyMember {
    pub(super) fn new(row_index: usize, mut row: PeriodRow, manifest: &Manifest) -> Result<Self> {
        let rule = parse_game(&row.game)?;
        let is_long_code = |word: &str| word.contains('.') && word.len() > MAX_CODE_LEN;
        let is_long = row.label.len() > MAX_LABEL_LEN
            || row.label.split(' ').next().is_some_and(is_long_code);
        let short = is_long.then(|| rule.to_short_string());
        let name = short.filter(|short| short.len() < row.label.len());
        let name = truncate_for_display(name.as_ref().unwrap_or(&row.label));
        let display_status = RowStatus::from_row(&row);
        let family = manifest.config.families.iter().find(|family| family.name == row.family);
        let mut names = family.map(|family| family.params.clone()).unwrap_or_default();
        if names.is_empty() {
            names.push("k".into());
        }
        let values =
            names.into_iter().filter_map(|name| Some((name.clone(), get_param(&row, &name)?)));
        let param_values = values.collect();
        // `row` is flattened when serialized, so a parameter could shadow a field of the same name.
        row.params.clear();
        let is_unknown = display_status == RowStatus::Unknown;
        Ok(Self { row_index, name, display_status, is_unknown, param_values, row, rule })
    }

    /// Parses the columns `structure` and `structure_detail`. Returns `None` if they are null.
    pub fn parse_structure(&self) -> Result<Option<Structure>> {
        let PeriodRow { structure, structure_detail, .. } = &self.row;
        let parse_columns = |name| Structure::from_columns(name, structure_detail.as_deref());
        let structure = structure.as_deref().map(parse_columns).transpose();
        structure.with_context(|| format!("periods.parquet: invalid row for `{}`", self.name))
    }
}

pub(super) fn get_param(row: &PeriodRow, name: &str) -> Option<i64> {
    match name {
        "k" => row.k.map(|k| k as i64),
        _ => *row.params.get(name)?,
    }
}

/// Parses a cell of the column `game`.
pub(super) fn parse_game(game: &str) -> Result<Rule> {
    game.parse().with_context(|| {
        format!("periods.parquet: invalid rule `{}` in column `game`", truncate_for_display(game))
    })
}
