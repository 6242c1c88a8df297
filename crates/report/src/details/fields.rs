//! The text of each field in a game's details dialog.

use anyhow::{Context, Result};

use crate::data::{Evidence, FamilyMember, ReportData};
use crate::formatting::{self, format_count, format_game_name, format_short_rule, join_with_and};
use crate::theorems::describe_thue_morse_theorem;
use nimsweep_core::period::{Pattern, Proof};
use nimsweep_core::rule::Rule;
use nimsweep_core::structure::Structure;
use nimsweep_dataset::published::{PublishedComparison, PublishedRange, PublishedResult};
use nimsweep_dataset::{CheckRow, PeriodRow, StoppedBy};

fn format_number(number: u64) -> String {
    formatting::format_number(Some(number))
}

fn format_pattern(Pattern { preperiod, period, saltus }: Pattern) -> String {
    let saltus =
        if saltus > 0 { format!(", saltus {}", format_number(saltus)) } else { String::new() };
    format!("pre-period {}, period {}{saltus}", format_number(preperiod), format_number(period))
}

pub fn describe_pattern(member: &FamilyMember) -> Option<String> {
    let pattern = member.row.pattern()?;
    let [preperiod, period, saltus] =
        [pattern.preperiod, pattern.period, pattern.saltus].map(format_number);
    let function = if member.rule.is_misere() { "φ" } else { "G" };
    let increase = if pattern.saltus > 0 { format!(" + {saltus}") } else { String::new() };
    let qualifier = if member.row.proof.is_some() { "" } else { "computed " };
    Some(format!(
        "{function}(n + {period}) = {function}(n){increase} for every {qualifier}heap n ≥ \
         {preperiod} ({}).",
        format_pattern(pattern)
    ))
}

pub fn describe_proof(row: &PeriodRow) -> Result<Option<String>> {
    let (Some(pattern), Some(theorem), Some(certificate)) =
        (row.pattern(), &row.proof, &row.certificate)
    else {
        return Ok(None);
    };
    let proof =
        Proof::from_columns(pattern, theorem, row.computed_to, certificate).with_context(|| {
            format!("periods.parquet: invalid proof for `{}`", format_short_rule(&row.game))
        })?;
    Ok(Some(proof.describe_proof()))
}

pub fn describe_checks(data: &ReportData, row: &PeriodRow) -> Option<String> {
    row.proof.as_ref()?;
    let describe_checker = |checker| match checker {
        CheckRow::VERIFY => "nimsweep verify".into(),
        CheckRow::LEAN => "the Lean checker".into(),
        other => String::from(other),
    };
    let checkers = Vec::from_iter(data.checks.list_checkers(row).into_iter().map(describe_checker));
    Some(match checkers.is_empty() {
        true => "The dataset records no independent check of this proof.".into(),
        false => format!("This proof was accepted by {}.", join_with_and(checkers)),
    })
}

pub fn describe_missing_proof(row: &PeriodRow) -> String {
    let last_heap = format_number(row.computed_to);
    let result = match (row.period, &row.unproved_because) {
        (Some(_), Some(reason)) => {
            format!("The pattern holds up to heap {last_heap}, but {reason}.")
        }
        (Some(_), None) => {
            format!("The pattern holds up to heap {last_heap}, but no proof was found.")
        }
        (None, _) => format!("No period was found up to heap {last_heap}."),
    };
    let stop_reason = match row.stopped_by {
        StoppedBy::Time => " The computation stopped at the time limit.",
        StoppedBy::Memory => " The computation stopped at the memory limit.",
        StoppedBy::Interrupt => " The run had not finished this game when it saved the results.",
        StoppedBy::Overflow => " The next value does not fit in 32 bits.",
        StoppedBy::Bound => {
            " At the next heap, the quotient exceeds its size bound. The game may still be periodic."
        }
        StoppedBy::Proof | StoppedBy::Heaps => "",
    };
    result + stop_reason
}

pub fn describe_structure(member: &FamilyMember) -> Result<Option<String>> {
    if let Some(theorem) = describe_thue_morse_theorem(&member.row.game) {
        return Ok(Some(theorem));
    }
    Ok(member.parse_structure()?.map(|structure| match structure {
        Structure::None => "No per-residue or 2-automatic closed form was found.".into(),
        _ => format!("Observed, but not proved: {structure}."),
    }))
}

pub fn describe_quotient(row: &PeriodRow) -> Option<String> {
    let (order, p_count) = (row.quotient_order?, row.quotient_p?);
    let kind = if row.tame? { "tame" } else { "wild" };
    Some(format!(
        "Up to heap {}, the quotient is {kind} and has {}, {} of them in the P-portion. Each value \
         above is the index of an element.",
        format_number(row.computed_to),
        format_count(order, "element", None),
        format_number(p_count)
    ))
}

pub fn describe_outcomes(row: &PeriodRow) -> Option<String> {
    let [preperiod, period] = [row.outcome_preperiod?, row.outcome_period?].map(format_number);
    Some(format!("The winner of a single heap repeats with period {period} from heap {preperiod}."))
}

pub fn describe_max_value(row: &PeriodRow) -> Option<String> {
    let [value, heap] = [row.max_value?, row.max_heap?].map(format_number);
    let computed = format!("The largest computed value is {value}, first at heap {heap}.");
    Some(match (row.saltus, row.proof.is_some()) {
        (Some(1..), true) => "The values are unbounded.".into(),
        (Some(1..), false) => computed + " If the pattern continues, the values are unbounded.",
        (_, true) => format!("The largest value is {value}, first at heap {heap}."),
        (_, false) => computed,
    })
}

pub fn describe_rare_heaps(row: &PeriodRow) -> Option<String> {
    let parity = if row.rare_parity? { " and the heap’s parity" } else { "" };
    Some(format!(
        "With mask {:#b}{parity}, the game has {} up to heap {}. The last is heap {}.",
        row.rare_mask?,
        format_count(row.rare_count?, "rare heap", None),
        format_number(row.computed_to),
        format_number(row.last_rare?)
    ))
}

pub fn describe_reference(row: &PeriodRow) -> Option<String> {
    let reference = format_game_name(row.reference.as_ref()?);
    Some(match (row.first_difference, row.compared_to) {
        (Some(heap), _) => {
            format!("This game first differs from {reference} at heap {}.", format_number(heap))
        }
        (None, Some(heap)) => format!(
            "This game agrees with {reference} up to heap {}, the last heap compared.",
            format_number(heap)
        ),
        (None, None) => format!(
            "The dataset records no difference from {reference}, and does not record how many \
             heaps were compared."
        ),
    })
}

pub fn describe_class(data: &ReportData, game: &str) -> Option<String> {
    let (representative, link) = data.find_link(game)?;
    if representative == game {
        return Some("This game is the representative of its class.".into());
    }
    let heap = match link.shift {
        0 => "n".into(),
        1.. => format!("n + {}", link.shift),
        _ => format!("n − {}", -link.shift),
    };
    let evidence = match (link.evidence, link.heap_count) {
        (Evidence::Rules, _) => "One rule can be transformed into the other.".into(),
        (Evidence::Periods, _) => "Both games are proved, and their values are equal.".into(),
        (Evidence::Observed, Some(count)) => {
            format!("This is observed on {}, but not proved.", format_count(count, "heap", None))
        }
        (Evidence::Observed, None) => "This is observed, but not proved.".into(),
    };
    let (representative, shift) = (format_short_rule(representative), link.shift);
    Some(format!(
        "Heap {heap} of this game has the same value as heap n of {representative} (shift \
         {shift}). {evidence}"
    ))
}

pub fn describe_published_result(member: &FamilyMember) -> String {
    let FamilyMember { row, rule, .. } = member;
    let format_source =
        |credit: &str, game: &str| match game.parse().is_ok_and(|listed: Rule| listed == *rule) {
            true => credit.into(),
            false => format!("{credit}, for the equivalent game {game}"),
        };
    if let Some(published) = PublishedResult::from_rule(rule) {
        let comparison = match published.compare_pattern(row.pattern()) {
            PublishedComparison::Agrees => "This result agrees.",
            PublishedComparison::Differs => "This result differs.",
            PublishedComparison::Unreached => "This run did not compute enough heaps to find it.",
        };
        return format!(
            "The published pattern has {} ({}). {comparison}{}",
            format_pattern(published.pattern),
            format_source(published.credit, published.game),
            published.note.map_or(String::new(), |note| format!(" {note}"))
        );
    }
    match PublishedRange::from_rule(rule) {
        Some(range) => format!(
            "A published search of {} heaps found no period ({}). This dataset reaches heap {}.",
            range.format_heap_count(),
            format_source(range.credit, range.game),
            format_number(row.computed_to)
        ),
        None => "nimsweep’s table of published results has no entry for this game.".into(),
    }
}

pub fn describe_family(member: &FamilyMember) -> String {
    let values = member.param_values.iter().map(|(name, value)| format!("{name} = {value}"));
    match member.param_values.is_empty() {
        true => member.row.family.clone(),
        false => format!("{}, with {}", member.row.family, join_with_and(values.collect())),
    }
}
