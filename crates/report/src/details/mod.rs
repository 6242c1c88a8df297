//! Content of a game's details dialog: its rule description, initial values and results.
//!
//! The page's script only renders these strings. Many games share a string, so they are interned.

mod fields;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::json;

use super::aliases::list_aliases;
use super::data::{FamilyMember, ReportData};
use super::tuning::MAX_DETAILS_HEAP;
use super::values::compute_initial_values;
use nimsweep_dataset::QuotientRow;

/// Maximum number of characters of a rule string that are indexed for search.
const MAX_SEARCH_TEXT_LEN: usize = 200;

/// Maximum number of presentation relations, and of P-portion elements, that are displayed.
const MAX_QUOTIENT_WORDS: usize = 40;

/// The displayed fields of a `quotients` row, truncated.
struct QuotientSummary {
    presentation: String,
    p_portion: String,
    elements: Option<Vec<u64>>,
}

impl QuotientSummary {
    fn from_row(row: QuotientRow) -> (String, Self) {
        let join_truncated = |words: Vec<&str>| match words.len() <= MAX_QUOTIENT_WORDS {
            true => words.join(", "),
            false => format!(
                "{}, … (the rest is in quotients.parquet)",
                words[..MAX_QUOTIENT_WORDS].join(", ")
            ),
        };
        let take_first_values =
            |all: Vec<u64>| all.into_iter().take(MAX_DETAILS_HEAP as usize + 1).collect();
        let quotient = Self {
            presentation: join_truncated(row.presentation.split(", ").collect()),
            p_portion: join_truncated(row.p_words.iter().map(String::as_str).collect()),
            elements: row.elements.map(take_first_values),
        };
        (row.game, quotient)
    }
}

/// A heading and its text, which is `None` if the field does not apply to the game.
type DetailField = (&'static str, Option<String>);

/// Returns JSON that is safe to embed in a `<script>` element. Each game is a list of indices into
/// `texts`: name, status, label, short form, well-known name, aliases, initial values, then one
/// per heading.
pub fn build_details_json(data: &ReportData, members: &[&FamilyMember]) -> Result<String> {
    let misere = members.iter().filter(|member| member.rule.is_misere());
    let misere = misere.map(|member| member.row.game.as_str()).collect();
    let quotients: HashMap<_, _> =
        data.read_rows_for_games(&misere, QuotientSummary::from_row)?.into_iter().collect();
    let described = members
        .par_iter()
        .map(|member| describe_member(data, member, quotients.get(&member.row.game)));
    let described = described.collect::<Result<Vec<_>>>()?;
    let headings =
        described.first().map(|(_, fields)| Vec::from_iter(fields.iter().map(|field| field.0)));

    let mut texts = IndexSet::from([String::new()]);
    let mut games = BTreeMap::new();
    for (member, (names, fields)) in members.iter().zip(described) {
        let all =
            names.into_iter().chain(fields.into_iter().map(|field| field.1.unwrap_or_default()));
        games.insert(member.row_index, Vec::from_iter(all.map(|text| texts.insert_full(text).0)));
    }
    let all = json!({ "texts": Vec::from_iter(texts), "headings": headings, "games": games });
    Ok(all.to_string().replace('<', "\\u003c"))
}

fn describe_member(
    data: &ReportData,
    member: &FamilyMember,
    quotient: Option<&QuotientSummary>,
) -> Result<([String; 7], Vec<DetailField>)> {
    let FamilyMember { row, rule, .. } = member;
    let values = match quotient.and_then(|quotient| quotient.elements.clone()) {
        Some(elements) => elements,
        None if rule.is_misere() => data.read_values(&row.game, MAX_DETAILS_HEAP)?,
        None => compute_initial_values(rule, MAX_DETAILS_HEAP)?,
    };
    let truncate_for_search = |text: &str| text.chars().take(MAX_SEARCH_TEXT_LEN).collect();
    let names = [
        member.name.clone(),
        member.display_status.name().into(),
        truncate_for_search(&row.label),
        truncate_for_search(&rule.to_short_string()),
        rule.find_name().unwrap_or_default().into(),
        list_aliases(rule).join("|"),
        Vec::from_iter(values.iter().map(u64::to_string)).join(" "),
    ];
    let fields = vec![
        ("Rule", Some(rule.describe_moves())),
        ("Pattern", fields::describe_pattern(member)),
        ("Why it is proved", fields::describe_proof(row)?),
        ("Checked by", fields::describe_checks(data, row)),
        ("Why it is not proved", row.proof.is_none().then(|| fields::describe_missing_proof(row))),
        ("Closed form", fields::describe_structure(member)?),
        ("Quotient", fields::describe_quotient(row)),
        ("Presentation", quotient.map(|quotient| quotient.presentation.clone())),
        ("P-portion", quotient.map(|quotient| quotient.p_portion.clone())),
        ("Wins and losses", fields::describe_outcomes(row)),
        ("Largest value", fields::describe_max_value(row)),
        ("Rare heaps", fields::describe_rare_heaps(row)),
        ("Reference", fields::describe_reference(row)),
        ("Class", fields::describe_class(data, &row.game)),
        ("Published", (!rule.is_misere()).then(|| fields::describe_published_result(member))),
        ("Family", Some(fields::describe_family(member))),
    ];
    Ok((names, fields))
}
