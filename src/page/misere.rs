//! Formats the misère section of `show`: the quotient, and the genera of the first heaps.

use super::MAX_LINE_WIDTH;
use crate::runner::GameRunner;
use crate::text::format_count;
use nimsweep_core::Summary;
use nimsweep_core::misere::{Quotient, is_tame};

/// Maximum number of items printed per list. `quotients.parquet` contains the full lists.
const MAX_LIST_ITEMS: usize = 200;

/// Formats the quotient and genus table of the game. Returns no lines for a normal-play game.
pub fn format_quotient(runner: &GameRunner, summary: &Summary) -> Vec<String> {
    let Some(misere) = &summary.misere else { return Vec::new() };
    let quotient = &misere.quotient;
    let is_full_quotient = summary.proof.as_ref().is_some_and(|proof| proof.pattern.saltus == 0);
    let range = if is_full_quotient {
        String::new()
    } else {
        format!(" up to heap {}", summary.computed_to)
    };
    let mut lines = vec![
        String::new(),
        format!(
            "Quotient{range}: order {}, with {} in its P-portion.",
            quotient.order(),
            format_count(quotient.p_count(), "element")
        ),
    ];
    if summary.proof.is_some() && !is_full_quotient {
        lines.push(
            "The quotient of all heaps is infinite, because the values are unbounded.".into(),
        );
    }
    lines.push(match (quotient.is_tame(), is_tame(runner.game.rule())) {
        (true, true) => {
            "Tame, by theorem: the game is played as misère Nim on its Grundy values.".into()
        }
        (true, false) => format!("Tame{range}: this is a quotient of misère Nim."),
        (false, _) => "Wild: this is not a quotient of misère Nim.".into(),
    });

    let letters = quotient.list_generator_names();
    match letters.is_empty() {
        true => lines.push(format!("Q = {}", quotient.format_presentation())),
        false => lines.extend(format_wrapped_list(
            &format!("Q = <{} | ", letters.join(", ")),
            quotient.format_relations(),
            ">",
        )),
    }
    lines.extend(format_wrapped_list(
        "P = {",
        quotient.compute_p_portion().iter().map(|&x| quotient.format_element(x)),
        "}",
    ));
    if !letters.is_empty() {
        let generators = letters.iter().zip(quotient.generators());
        lines.extend(format_wrapped_list(
            "Generators: ",
            generators.map(|(name, heap)| format!("{name} = heap {heap}")),
            ".",
        ));
        let growth_steps =
            misere.growth.iter().map(|step| format!("{} at heap {}", step.order, step.heap));
        lines.extend(format_wrapped_list("The order grows to ", growth_steps, "."));
    }
    let values = summary.counts.iter().map(|count| count.value);
    let words = values.map(|value| format!("{value} -> {}", format_word(quotient, value.into())));
    lines.push(
        "The elements are numbered from 0. The value of a heap is the index of its element.".into(),
    );
    lines.extend(format_wrapped_list(
        "Values of single heaps, each with its element: ",
        words,
        ".",
    ));
    lines.extend(format_genus_table(runner, quotient));
    lines
}

/// Formats the element with index `value`. The identity is spelled out, since `1` is also an index.
fn format_word(quotient: &Quotient, value: u64) -> String {
    if value == 0 { "identity".into() } else { quotient.format_element(value) }
}

/// Joins `items` with commas, wrapping at [`MAX_LINE_WIDTH`] and truncating to [`MAX_LIST_ITEMS`].
fn format_wrapped_list(
    prefix: &str,
    items: impl IntoIterator<Item = String>,
    suffix: &str,
) -> Vec<String> {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MAX_LIST_ITEMS).collect();
    shown.extend(
        Some(items.count())
            .filter(|&omitted_count| omitted_count > 0)
            .map(|omitted_count| format!("and {omitted_count} more")),
    );
    let (mut lines, mut line) = (Vec::new(), prefix.to_owned());
    for (index, item) in shown.iter().enumerate() {
        if line.len() + item.len() + 1 > MAX_LINE_WIDTH {
            lines.push(std::mem::replace(&mut line, "    ".into()).trim_end().to_owned());
        }
        line += item;
        line += if index + 1 < shown.len() { ", " } else { "" };
    }
    lines.push(line + suffix);
    lines
}

/// Formats one row for each of the first heaps. A heap beyond the quotient has no value or element.
fn format_genus_table(runner: &GameRunner, quotient: &Quotient) -> Vec<String> {
    let genera = runner.compute_genera();
    let format_cells = |value: u64| (value.to_string(), format_word(quotient, value));
    let cells =
        runner.game.iter().map(format_cells).chain(std::iter::repeat(("?".into(), "?".into())));
    let cells: Vec<_> = cells.take(genera.len()).collect();
    let width = cells.iter().map(|(_, word)| word.len()).fold("element".len(), usize::max);
    let mut lines =
        vec![String::new(), format!("heap  value  {:width$}  outcome  genus", "element")];
    for (heap, (genus, (value, word))) in genera.iter().zip(cells).enumerate() {
        let outcome = if genus.exponents[0] == 0 { "P" } else { "N" };
        lines.push(format!("{heap:4}  {value:>5}  {word:width$}  {outcome:7}  {genus}"));
    }
    lines
}
