//! The text that describes one game, for `show` and Python: its rule, status, proof and values.

mod misere;
mod sources;
mod values;

use anyhow::Result;

use crate::recorded::{RecordedResult, SURVEY_DIRECTORY};
use crate::runner::GameRunner;
use crate::text::format_title;
use nimsweep_core::{
    Pattern, RareHeapStats, Rule, Stop, Structure, Summary, Thresholds, UnprovedReason,
};

/// Maximum width of a table or a wrapped list, in terminal columns.
const MAX_LINE_WIDTH: usize = 80;
/// The range that the page suggests for an unproved game, as a multiple of the computed range.
const SUGGESTED_RANGE_FACTOR: u64 = 4;

/// Formats the game's `summary` as human-readable text, followed by each `(heap, value)` in
/// `heap_values`. Blank lines separate the rule, the result and each further section.
pub fn format_page(
    runner: &GameRunner,
    summary: &Summary,
    heap_values: &[(u64, u64)],
) -> Result<String> {
    let (game, rule) = (&runner.game, runner.game.rule());
    // In misère play, a heap's value is a quotient element instead of a Grundy value.
    let function = if rule.is_misere() { "value" } else { "G" };
    let mut lines = vec![format_title(rule), rule.describe_moves(), String::new()];
    match runner.find_deeper_record(summary) {
        Some(record) => {
            let (pattern, is_proved) = (record.to_shifted_pattern(), record.theorem.is_some());
            lines.push(format_status(pattern, is_proved, record.last_heap(), function));
            lines.push(format!(
                "This status is imported from {}. This command itself computed only heaps 0 to {}.",
                record.dataset, summary.computed_to
            ));
        }
        None => lines.extend(format_computed_result(runner, summary, function)?),
    }
    if !rule.is_misere() {
        let (max_value, last_heap) = (summary.find_max_value_entry(), summary.computed_to);
        let (value, heap) = (max_value.value, max_value.first_heap);
        lines.push(format!("Largest value up to heap {last_heap}: {value}, first at heap {heap}."));
    }
    lines.extend(summary.rarity.map(|stats| format_rare_heaps(stats, summary.computed_to)));
    lines.extend(sources::format_sources(runner, summary)?);
    lines.extend(misere::format_quotient(runner, summary));
    let tables = values::format_value_tables(game, summary);
    lines.extend(tables.map_err(|error| runner.explain_value_error(error))?);
    if !heap_values.is_empty() {
        lines.push(String::new());
        lines.extend(
            heap_values.iter().map(|(heap, value)| format!("{function}({heap}) = {value}")),
        );
    }
    Ok(lines.join("\n") + "\n")
}

fn format_computed_result(
    runner: &GameRunner,
    summary: &Summary,
    function: &str,
) -> Result<Vec<String>> {
    let (rule, is_proved) = (runner.game.rule(), summary.proof.is_some());
    let mut lines = vec![format_status(summary.pattern, is_proved, summary.computed_to, function)];
    let proof = summary.proof.as_ref();
    lines
        .extend(proof.map(|proof| format!("Proof: {}. {}", proof.theorem, proof.describe_proof())));
    lines.extend(summary.unproved.map(|reason| format!("Not proved, since {reason}.")));
    let structure = summary.structure.as_ref().filter(|&structure| *structure != Structure::None);
    lines.extend(
        structure.map(|structure| format!("Closed form, observed but not proved: {structure}.")),
    );
    let is_proved_in_survey = !is_proved
        && RecordedResult::from_survey(rule)?.is_some_and(|record| record.theorem.is_some());
    lines.extend(format_stop_reason(runner, summary));
    lines.extend(is_proved_in_survey.then(|| {
        format!(
            "The shipped survey has a proof. To use it, pass --from {SURVEY_DIRECTORY} in a clone."
        )
    }));
    lines.extend(format_settled_heap(rule, summary));
    lines.extend(format_outcomes(summary));
    Ok(lines)
}

/// Describes the pattern of wins and losses among positions with one heap.
fn format_outcomes(summary: &Summary) -> Option<String> {
    let Pattern { preperiod, period, .. } = summary.outcome?;
    let label = if summary.proof.is_some() { "Outcomes" } else { "Observed outcomes" };
    let statement = if period == 1 && preperiod <= summary.computed_to {
        let last = summary.counts.iter().max_by_key(|count| count.last_heap)?;
        let is_loss = match &summary.misere {
            Some(misere) => misere.quotient.is_p(last.value.into()),
            None => last.value == 0,
        };
        let outcome = if is_loss { "loss" } else { "win" };
        format!("a single heap of size n is a {outcome} for the player to move")
    } else {
        format!("the one-heap positions n and n + {period} have the same winner")
    };
    Some(format!("{label}: {statement}, for every n >= {preperiod}."))
}

fn format_status(
    pattern: Option<Pattern>,
    is_proved: bool,
    last_heap: u64,
    function: &str,
) -> String {
    let Some(Pattern { preperiod, period, saltus }) = pattern else {
        return format!("Status: open. No period was found up to heap {last_heap}.");
    };
    let (saltus_label, saltus_term) = match saltus {
        0 => Default::default(),
        _ => (format!(", saltus {saltus}"), format!(" + {saltus}")),
    };
    let (status, range) = match is_proved {
        true => ("proved", format!("for every n >= {preperiod}")),
        false => (
            "observed",
            format!("from n = {preperiod} up to heap {last_heap}, with no proof beyond"),
        ),
    };
    format!(
        "Status: {status}. Pre-period {preperiod}, period {period}{saltus_label}: \
         {function}(n + {period}) = {function}(n){saltus_term} {range}."
    )
}

/// Explains why an unproved game stopped, and how to continue.
fn format_stop_reason(runner: &GameRunner, summary: &Summary) -> Option<String> {
    let last_heap = summary.computed_to;
    Some(match runner.resolve_stop_reason(summary) {
        Stop::Proof => return None,
        Stop::Heaps => {
            let suggested_heap = match summary.unproved {
                Some(UnprovedReason::NeedsHeap { heap, .. }) => heap,
                _ => (SUGGESTED_RANGE_FACTOR * last_heap).next_power_of_two(),
            };
            let suggested_heap =
                runner.heap_limit().map_or(suggested_heap, |it| it.min(suggested_heap));
            (suggested_heap > last_heap).then_some(())?;
            format!("To search further, set a larger range, such as --heaps {suggested_heap}.")
        }
        Stop::Memory => {
            "The computation stopped there for lack of memory; raise --memory-limit.".into()
        }
        Stop::Paused => "The computation was interrupted there.".into(),
        Stop::Overflow => {
            "The computation stopped there: the next value does not fit in 32 bits.".into()
        }
        Stop::Bound => format!(
            "The search for the quotient of heap {} exceeded --quotient-bound. That quotient may be \
             finite or infinite. `nimsweep play` can still decide positions with larger heaps.",
            last_heap + 1
        ),
    })
}

fn format_settled_heap(rule: &Rule, summary: &Summary) -> Option<String> {
    let proved_at = summary.proof.as_ref().map(|proof| proof.computed_to);
    let heap = Thresholds::default().find_settling_heap(rule, summary.pattern?, proved_at)?;
    Some(format!("Heaps 0 to {heap} are enough to find this period."))
}

fn format_rare_heaps(
    RareHeapStats { mask, count, last_heap }: RareHeapStats,
    computed_to: u64,
) -> String {
    let bits = mask.bits;
    let definition = match mask.parity_offset {
        None => format!("Heap n is rare if popcount(G(n) & {bits:#b}) is even."),
        Some(offset) => format!(
            "Heap n is rare if n + popcount(G(n) & {bits:#b}) is {}.",
            if offset { "odd" } else { "even" }
        ),
    };
    let count_text = match count {
        0 => format!("No heap up to {computed_to} is rare."),
        1 => format!("Up to heap {computed_to}, only heap {last_heap} is rare."),
        _ => format!(
            "Up to heap {computed_to} there are {count} rare heaps. The last one is heap {last_heap}."
        ),
    };
    format!("{count_text} {definition}")
}
