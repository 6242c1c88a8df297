//! Formats what is known about a game apart from the computation: its standard form, the results in
//! datasets, and the published results.

use anyhow::Result;

use crate::recorded::RecordedResult;
use crate::runner::GameRunner;
use crate::text::{format_pattern, format_title};
use nimsweep_core::{Pattern, Rule, Summary};
use nimsweep_dataset::published::{PublishedComparison, PublishedRange, PublishedResult};

/// Formats one line for each source, after a blank line. Returns no lines if there is no source.
pub fn format_sources(runner: &GameRunner, summary: &Summary) -> Result<Vec<String>> {
    let rule = runner.game.rule();
    let record = runner.find_deeper_record(summary);
    let pattern = record.map_or(summary.pattern, RecordedResult::to_shifted_pattern);
    let imported = runner.imported_record();
    let survey = RecordedResult::from_survey(rule)?;
    let lines = [
        format_standard_form(rule),
        imported.map(|record| format_record("Imported from", record, rule)),
        survey.map(|record| format_record("Recorded in the shipped survey,", &record, rule)),
        PublishedResult::from_rule(rule).map(|result| format_published_result(result, pattern)),
        PublishedRange::from_rule(rule).map(|range| {
            let (heap_count, PublishedRange { game, credit, .. }) =
                (range.format_heap_count(), range);
            format!("Published: no period in the first {heap_count} heaps of {game} ({credit}).")
        }),
    ];
    let mut lines: Vec<_> = lines.into_iter().flatten().collect();
    if !lines.is_empty() {
        lines.insert(0, String::new());
    }
    Ok(lines)
}

/// Returns `None` if `rule` is its own standard form.
fn format_standard_form(rule: &Rule) -> Option<String> {
    let (standard_form, shift) = rule.to_standard_form();
    let title = format_title(&standard_form);
    let [form, game] = [&standard_form, rule].map(Rule::to_short_string);
    (standard_form != *rule).then(|| match shift {
        0 => format!("Equivalent to {title}, its standard form, which has the same values."),
        _ => format!("Equivalent to {title}, its standard form: heap n of {form} has the same value as heap n + {shift} of {game}."),
    })
}

fn format_record(label: &str, record: &RecordedResult, rule: &Rule) -> String {
    let RecordedResult { dataset, game, computed_to, .. } = record;
    let subject = match *game == rule.to_string() {
        true => String::new(),
        false => format!("the equivalent game {game} is "),
    };
    let result = match (record.pattern.map(format_pattern), &record.theorem) {
        (Some(pattern), Some(theorem)) => format!("proved by {theorem}, with {pattern}"),
        (Some(pattern), None) => format!("observed up to heap {computed_to}, with {pattern}"),
        (None, _) => format!("open up to heap {computed_to}"),
    };
    let checks = match record.checkers.as_deref().filter(|_| record.theorem.is_some()) {
        None => String::new(),
        Some([]) => " The dataset records no independent check of this proof.".into(),
        Some(checkers) => format!(" Checkers that accepted the proof: {}.", checkers.join(", ")),
    };
    format!("{label} {dataset}: {subject}{result}.{checks}")
}

fn format_published_result(published: PublishedResult, pattern: Option<Pattern>) -> String {
    let agreement = match published.compare_pattern(pattern) {
        PublishedComparison::Agrees => "The status above agrees.",
        PublishedComparison::Differs => "The status above differs.",
        PublishedComparison::Unreached => "More heaps are needed to reproduce it.",
    };
    let note = published.note.map(|note| format!(" Note: {}.", note.trim_end_matches('.')));
    let (pattern, credit) = (format_pattern(published.pattern), published.credit);
    format!("Published: {pattern} ({credit}). {agreement}{}", note.unwrap_or_default())
}
