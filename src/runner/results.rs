//! A game's results as JSON and as lists, for `show` and Python.

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::GameRunner;
use crate::errors::UnknownValueError;
use crate::recorded::{RecordedResult, convert_row_to_columns};
use nimsweep_core::misere::{self, Genus};
use nimsweep_core::{Summary, Thresholds};
use nimsweep_dataset::PeriodRow;
use nimsweep_dataset::published::{PublishedRange, PublishedResult};

/// The last heap whose genus is listed by default, and the most that an explicit range raises it to.
const DEFAULT_GENUS_HEAP: u64 = 24;
const MAX_GENUS_HEAP: u64 = 100;

impl GameRunner {
    /// Builds the game's `periods` columns, with the certificate as a JSON object.
    pub fn build_columns(&self, summary: &Summary) -> Result<Map<String, Value>> {
        let (rule, stop) = (self.game.rule(), self.resolve_stop_reason(summary).into());
        if let Some(record) = self.find_deeper_record(summary) {
            return Ok(record.to_shifted_columns(rule));
        }
        let (name, thresholds) = (rule.to_string(), Thresholds::default());
        let seconds = self.elapsed_seconds;
        convert_row_to_columns(&PeriodRow::from_summary(
            rule,
            &name,
            summary,
            &thresholds,
            stop,
            seconds,
        ))
    }

    /// Builds the JSON keys that describe the game's standard form and its results elsewhere.
    pub fn build_sources(&self) -> Result<Map<String, Value>> {
        let rule = self.game.rule();
        let standard_form = (!rule.is_misere()).then(|| rule.to_standard_form());
        let standard_form =
            standard_form.map(|(game, shift)| json!({ "game": game.to_string(), "shift": shift }));
        let recorded = RecordedResult::from_survey(rule)?.map(|record| record.to_json());
        let entries = [
            ("standard_form", Some(standard_form.into())),
            ("recorded", Some(recorded.into())),
            ("from", self.imported_record().map(RecordedResult::to_json)),
            ("published", PublishedResult::from_rule(rule).map(|result| json!(result))),
            ("published_range", PublishedRange::from_rule(rule).map(|range| json!(range))),
        ];
        Ok(entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect())
    }

    /// Returns the genus of each of the first heaps, as far as a short exact search reaches.
    pub fn compute_genera(&self) -> Vec<Genus> {
        let last_heap =
            self.limits.heaps.map_or(DEFAULT_GENUS_HEAP, |heap| heap.min(MAX_GENUS_HEAP));
        misere::compute_genera(self.game.rule(), last_heap, self.get_search_bytes())
    }

    /// Returns `(heap, value)` for each rare heap, or `None` if the game is not sparse.
    pub fn list_rare_heaps(&self, summary: &Summary) -> Result<Option<Vec<(u64, u64)>>> {
        if let Some(record) = self.find_deeper_record(summary) {
            if let Some(rare_heaps) = self.imported_rare_heaps() {
                return Ok(Some(rare_heaps.to_vec()));
            } else if self.limits.heaps.is_none() {
                let Some(last_rare_heap) = record.to_json()["last_rare"].as_u64() else {
                    return Ok(None);
                };
                bail!(UnknownValueError(format!(
                    "{} does not store all rare heaps of this game; set {} above {last_rare_heap} \
                     to compute them",
                    record.dataset,
                    (self.format_limit_name)("heaps")
                )));
            }
        }
        self.game.rare_heaps(summary, usize::MAX).map_err(|error| self.explain_value_error(error))
    }
}

/// Describes the quotient of `summary` with the column names of `quotients.parquet`, except its
/// multiplication table. Returns `None` in normal play.
pub fn build_quotient_json(summary: &Summary) -> Option<Value> {
    let misere = summary.misere.as_ref()?;
    let (quotient, p_portion) = (&misere.quotient, misere.quotient.compute_p_portion());
    let p_words: Vec<_> =
        p_portion.iter().map(|&element| quotient.format_element(element)).collect();
    let growth = || misere.growth.iter();
    Some(json!({
        "computed_to": summary.computed_to,
        "order": quotient.order(),
        "generators": quotient.generators(),
        "p_portion": p_portion,
        "p_words": p_words,
        "presentation": quotient.format_presentation(),
        "elements": misere.elements,
        "grew_at": Vec::from_iter(growth().map(|event| event.heap)),
        "grew_to_order": Vec::from_iter(growth().map(|event| event.order)),
        "grew_to_p": Vec::from_iter(growth().map(|event| event.p_count)),
        "outgrew": misere.exceeded_bound,
    }))
}
