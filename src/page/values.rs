//! Formats a game's first values as tables.

use std::ops::Range;

use super::MAX_LINE_WIDTH;
use nimsweep_core::{Game, Pattern, Summary, ValueError};

/// Maximum number of rows in each of the pre-period and period tables.
const MAX_TABLE_ROWS: u64 = 10;
/// Number of times that a short period is printed, to make the repetition visible.
const MIN_PERIOD_REPETITIONS: u64 = 3;

/// Formats the pre-period and period as tables, with one period per row if it fits.
pub fn format_value_tables(game: &Game, summary: &Summary) -> Result<Vec<String>, ValueError> {
    let end = summary.computed_to + 1;
    let Some(Pattern { preperiod, period, saltus }) = game.proved_pattern().or(summary.pattern)
    else {
        return TableLayout::new(summary.find_max_value_entry().value.into(), 0, None)
            .format_table(game, "Values", 0..end);
    };
    let max_value =
        u64::from(summary.find_max_value_entry().value) + MIN_PERIOD_REPETITIONS * saltus;
    let layout =
        TableLayout::new(max_value, preperiod + MIN_PERIOD_REPETITIONS * period, Some(period));
    let mut lines = layout.format_table(game, "Before the period", 0..preperiod)?;
    // An observed period has repeated three times, so these heaps are available without a proof.
    let (title, count) = match layout.column_count.is_multiple_of(period) {
        true => ("The period, in brackets", MIN_PERIOD_REPETITIONS * period),
        false => ("One period, in brackets", period),
    };
    let bracketed_layout = TableLayout { period: Some((preperiod, period)), ..layout };
    lines.extend(bracketed_layout.format_table(game, title, preperiod..preperiod + count)?);
    Ok(lines)
}

#[derive(Clone, Copy)]
struct TableLayout {
    heap_width: usize,
    value_width: usize,
    column_count: u64,
    /// `(first heap, period)` of the periods to enclose in brackets.
    period: Option<(u64, u64)>,
}

impl TableLayout {
    fn new(max_value: u64, last_heap: u64, period: Option<u64>) -> Self {
        let heap_width = last_heap.to_string().len().max(3);
        let value_width = max_value.to_string().len();
        let max_columns = ((MAX_LINE_WIDTH - heap_width - 5) / (value_width + 1)) as u64;
        let column_count = match period {
            Some(period) if period <= max_columns => period * (max_columns.min(12) / period).max(1),
            _ if max_columns >= 20 => 20,
            _ => max_columns.min(10),
        };
        Self { heap_width, value_width, column_count, period: None }
    }

    fn format_table(
        self,
        game: &Game,
        title: &str,
        heaps: Range<u64>,
    ) -> Result<Vec<String>, ValueError> {
        if heaps.is_empty() {
            return Ok(Vec::new());
        }
        let Self { heap_width, value_width, column_count, period } = self;
        let max_end = heaps.end.min(heaps.start + MAX_TABLE_ROWS * column_count);
        let end = (heaps.start..max_end).find(|&heap| !game.has_value(heap)).unwrap_or(max_end);
        let values = game.range(heaps.start..end)?;
        let is_period_start =
            |heap: u64| period.is_some_and(|(first, p)| (heap - first).is_multiple_of(p));
        // With brackets, limit each row to one period.
        let column_count =
            period.map_or(column_count, |(_, period)| period.min(column_count)) as usize;
        let mut lines = vec![String::new(), format!("{title}:")];
        for (first, row) in (heaps.start..).step_by(column_count).zip(values.chunks(column_count)) {
            let cells: Vec<_> = row.iter().map(|value| format!("{value:value_width$}")).collect();
            let open = if is_period_start(first) { '[' } else { ' ' };
            let close = if is_period_start(first + row.len() as u64) { "]" } else { "" };
            lines.push(format!("{first:heap_width$} | {open}{}{close}", cells.join(" ")));
        }
        if end < heaps.end {
            let last = heaps.end - 1;
            lines.push(format!(
                "{:>heap_width$} |  continues to heap {last}; --format csv lists every value",
                "..."
            ));
        }
        Ok(lines)
    }
}
