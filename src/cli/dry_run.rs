//! `nimsweep run --dry-run`: prints a run's games, settings and estimated costs.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use indicatif::HumanCount;

use super::results::{align_columns, format_game_count};
use super::run_observer::{format_run_description, format_settings};
use crate::progress;
use nimsweep_config::{Config, Family};
use nimsweep_sweep::{CostEstimate, RunOptions, TrialEstimate};

/// Number of rules that are printed from each end of a family.
const SAMPLE_RULE_COUNT: usize = 3;
const UNKNOWN_COST: &str = "cannot tell";

/// Validates the run of `config` and prints its plan, without writing to the output directory.
pub fn print_dry_run(config: &Config, options: &RunOptions) -> Result<()> {
    let (estimate, trial) = nimsweep_sweep::estimate_run(config, options, &progress::log_warning)?;
    let mut out = io::stdout().lock();
    for family in &config.families {
        let paused = if family.paused { ", paused" } else { "" };
        let heaps = family.max_heap.map(|heaps| format!(", to heap {heaps}")).unwrap_or_default();
        writeln!(
            out,
            "family {}: {}{heaps}{paused}",
            family.name,
            format_game_count(family.len())
        )?;
        list_sample_rules(family).iter().try_for_each(|rule| writeln!(out, "  {rule}"))?;
    }
    for compare in &config.comparisons {
        writeln!(
            out,
            "compare {}: {} pairs",
            compare.name,
            HumanCount(compare.pairs.len() as u64)
        )?;
    }
    writeln!(out, "\n{}\n", format_costs(config, options, &trial).join("\n"))?;
    writeln!(out, "Would run {}.", format_run_description(config, options, &estimate))?;
    writeln!(out, "{}", format_settings(config, options))?;
    let (row_count, free_space) = (estimate.row_count, ByteSize(estimate.free_bytes));
    writeln!(
        out,
        "Would store up to {row_count} new rows of values. The disk has {free_space} free."
    )?;
    estimate.check_disk_space()
}

/// Returns the labels of the first and last [`SAMPLE_RULE_COUNT`] rules of `family`.
fn list_sample_rules(family: &Family) -> Vec<String> {
    let len = family.len();
    let is_truncated = len > 2 * SAMPLE_RULE_COUNT + 1;
    let (first, last) =
        if is_truncated { (SAMPLE_RULE_COUNT, len - SAMPLE_RULE_COUNT) } else { (len, len) };
    let labels =
        |members: std::ops::Range<usize>| members.map(|member| family.format_label(member));
    labels(0..first).chain(is_truncated.then(|| "...".into())).chain(labels(last..len)).collect()
}

/// Formats a table of each family's cost and the total, followed by notes on the total.
fn format_costs(config: &Config, options: &RunOptions, trial: &TrialEstimate) -> Vec<String> {
    let time_limit = config.time_limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64());
    let format_row = |name: &str, cost: Option<CostEstimate>| {
        let cells = match cost.filter(|cost| cost.is_reliable && cost.seconds <= time_limit) {
            Some(cost) => format_cost(cost, options.memory_limit),
            None => [UNKNOWN_COST; 3].map(String::from),
        };
        [name.to_owned()].into_iter().chain(cells).collect()
    };
    let mut rows = vec![["family", "time", "peak memory", "disk"].map(String::from).to_vec()];
    let families = config.families.iter().zip(&trial.families);
    rows.extend(families.map(|(family, &cost)| format_row(&family.name, cost)));
    rows.push(format_row("total", trial.total));
    let mut lines = align_columns(&rows);
    if config.families.len() > 1 {
        lines.push("Each row includes the fixed cost of a run, so the rows do not add up.".into());
    }
    lines.push(match trial.total {
        None => "Some games are still open after a short trial, and their cost cannot be predicted.".into(),
        Some(cost) if cost.is_reliable && cost.seconds <= time_limit => {
            "These estimates are extrapolated from a short trial. The run can finish sooner if it finds proofs early.".into()
        }
        Some(cost) => {
            let [time, memory, disk] = format_cost(cost, u64::MAX);
            format!(
                "As a rough guide, taking every open game to its last heap would need {time}, \
                 {memory} of memory and {disk} of disk."
            )
        }
    });
    if trial.total.is_some_and(|cost| cost.memory_bytes > options.memory_limit as f64) {
        lines.push("The memory limit may stop some games before their last heap.".into());
    }
    if let Some(limit) = config.time_limit {
        let limit = humantime::format_duration(limit);
        lines.push(format!("The time limit ends the run after at most {limit}."));
    }
    lines
}

fn format_cost(cost: CostEstimate, memory_limit: u64) -> [String; 3] {
    let time = match Duration::try_from_secs_f64(cost.seconds) {
        _ if cost.seconds < 10.0 => format!("{:.2} seconds", cost.seconds),
        Ok(duration) => progress::format_duration(duration),
        Err(_) => format!("{:.0e} seconds", cost.seconds),
    };
    let memory = ByteSize((cost.memory_bytes as u64).min(memory_limit));
    [time, memory.to_string(), ByteSize(cost.disk_bytes as u64).to_string()]
}
