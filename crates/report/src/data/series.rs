//! Groups family members into series, which differ only in their parameters or only in their set.
//!
//! In a family with several templates or placeholders, each value occurs several times, always in
//! the same order. So the members at the nth occurrence of each value form one series.

use std::collections::HashMap;
use std::slice;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::{ReportData, RowSummary, TruncatedList};

/// Maximum number of labels sampled to infer a template.
const LABEL_SAMPLE_SIZE: usize = 256;
/// Sentinel value for a placeholder that a member does not use.
const UNUSED: i64 = i64::MIN;

#[derive(Serialize)]
pub struct MemberSeries<'a> {
    pub family: String,
    /// The members' common rule text, with placeholder names for the parts that vary.
    pub template: String,
    pub member_count: usize,
    pub has_reference: bool,
    /// The reference rule, if all members have the same one.
    pub reference: Option<String>,
    /// The `reference` key of the config, in display form, if it has placeholders.
    reference_template: Option<String>,
    #[serde(skip)]
    pub rows: Vec<&'a RowSummary>,
}

/// A value that varies within a series, such as a parameter.
pub struct Placeholder<'a> {
    pub name: &'a str,
    /// The value in each row of `periods`; `None` if the row does not use the placeholder.
    pub values: &'a [Option<i64>],
}

/// Groups `rows` by `placeholders`, and returns the first `limit` series.
pub fn group_into_series<'a>(
    data: &ReportData,
    limit: usize,
    placeholders: &[Placeholder],
    rows: impl Iterator<Item = &'a RowSummary>,
) -> Result<TruncatedList<MemberSeries<'a>>> {
    // Keying by hash avoids allocating one small vector per row.
    let mut occurrence_counts: HashMap<u128, u32> = HashMap::new();
    let mut rows_by_series: IndexMap<_, Vec<_>> = IndexMap::new();
    let placeholder_count = placeholders.len();
    let mut cells = vec![0; placeholder_count + 1];
    for row in rows {
        for (cell, placeholder) in cells.iter_mut().zip(placeholders) {
            *cell = placeholder.values[row.index].unwrap_or(UNUSED);
        }
        cells[placeholder_count] = row.family as i64;
        let used: Vec<_> = (0..placeholder_count).filter(|&index| cells[index] != UNUSED).collect();
        let occurrence =
            occurrence_counts.entry(xxh3_128(bytemuck::cast_slice(&cells))).or_default();
        rows_by_series.entry((row.family, used, *occurrence)).or_default().push(row);
        *occurrence += 1;
    }
    if rows_by_series.is_empty() {
        return Ok(TruncatedList::from_first(0, []));
    }

    let families = parse_config_templates(&data.dataset.manifest.config.text)?;
    TruncatedList::from_first(limit, rows_by_series.iter().enumerate()).try_map(
        |(index, ((family, used, _), rows))| {
            let name = &data.dictionaries.families[*family];
            let siblings = || rows_by_series.keys().enumerate().filter(|(_, key)| key.0 == *family);
            // If the template count equals the series count, they correspond one to one, in order.
            let config_family = families.get(name);
            let config_templates = config_family
                .map(|family| &family.rules)
                .filter(|config_templates| config_templates.len() == siblings().count());
            let template = match config_templates {
                Some(config_templates) => config_templates
                    [siblings().take_while(|&(other, _)| other < index).count()]
                .clone(),
                None => {
                    let sampled_rows = rows.iter().step_by(rows.len().div_ceil(LABEL_SAMPLE_SIZE));
                    let labels = sampled_rows.map(|&row| Ok(data.decode_row(row.index)?.label));
                    let labels = labels.collect::<Result<Vec<_>>>()?;
                    let names: Vec<_> =
                        used.iter().map(|&index| placeholders[index].name).collect();
                    infer_template(
                        &labels.iter().map(String::as_str).collect::<Vec<_>>(),
                        &names.join(","),
                    )
                }
            };
            let reference_template = config_family.and_then(|family| family.reference.clone());
            Ok(MemberSeries {
                reference_template,
                ..MemberSeries::new(data, name, template, rows.clone())
            })
        },
    )
}

impl<'a> MemberSeries<'a> {
    fn new(data: &ReportData, family: &str, template: String, rows: Vec<&'a RowSummary>) -> Self {
        let first = rows[0].reference;
        let common = first.filter(|_| rows.iter().all(|row| row.reference == first));
        Self {
            family: family.into(),
            template,
            member_count: rows.len(),
            has_reference: first.is_some(),
            reference: common.map(|index| data.dictionaries.references[index].clone()),
            reference_template: None,
            rows,
        }
    }
}

/// The templates (rules containing `$`) of one family in the config, in display form.
struct FamilyTemplates {
    rules: Vec<String>,
    reference: Option<String>,
}

/// Returns the templates of each family in the TOML text `config`, by family name.
fn parse_config_templates(config: &str) -> Result<HashMap<String, FamilyTemplates>> {
    /// The config accepts a single value in place of an array.
    fn list_items(value: Option<&toml::Value>) -> &[toml::Value] {
        value.map_or(&[], |value| value.as_array().map_or(slice::from_ref(value), Vec::as_slice))
    }
    let list_templates = |value| {
        let rules = list_items(value).iter().filter_map(toml::Value::as_str);
        let templates = rules.filter(|rule| rule.contains('$'));
        Vec::from_iter(templates.map(|rule| rule.replace("$set", "S").replace('$', "")))
    };
    let config: toml::Table = config.parse().context("invalid config in manifest.json")?;
    let families = list_items(config.get("family")).iter().filter_map(|family| {
        let templates = FamilyTemplates {
            rules: list_templates(family.get("rules")),
            reference: list_templates(family.get("reference")).pop(),
        };
        Some((family.get("name")?.as_str()?.trim().into(), templates))
    });
    Ok(families.collect())
}

/// Returns `name` between the common prefix and common suffix of `labels`. Numbers and lists are
/// never split.
fn infer_template(labels: &[&str], name: &str) -> String {
    let first = labels[0];
    if labels.len() == 1 {
        return first.into();
    }
    let is_value_char = |c: char| c.is_ascii_digit() || c == ',';
    let (mut prefix, mut suffix) = (first, first);
    for label in labels {
        while !label.starts_with(prefix) {
            prefix = &prefix[..prefix.floor_char_boundary(prefix.len() - 1)];
        }
        while !label.ends_with(suffix) {
            suffix = &suffix[suffix.ceil_char_boundary(1)..];
        }
    }
    format!(
        "{}{name}{}",
        prefix.trim_end_matches(is_value_char),
        suffix.trim_start_matches(is_value_char)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infers_template_from_labels() {
        assert_eq!(infer_template(&["4.0 take=1..10", "4.0 take=1..110"], "k"), "4.0 take=1..k");
        assert_eq!(infer_template(&["{2..2}.[3]", "{2..3}.[3]"], "k"), "{2..k}.[3]");
        assert_eq!(infer_template(&["·7 take=1", "·7 take=1,2"], "S"), "·7 take=S");
    }
}
