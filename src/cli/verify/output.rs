//! Prints the report of `nimsweep verify`. Its last line is the verdict.

use std::io::{self, Write};
use std::path::Path;

use indicatif::HumanCount;

use crate::progress::format_duration;
use nimsweep_verify::{
    AcceptedProof, UncheckedClaim, UncheckedProof, VerificationReport, VerifyOptions,
};

/// Maximum number of mismatches printed, and of commands for unchecked proofs.
const MAX_LINES_SHOWN: usize = 50;
/// Maximum number of games listed for each kind of unchecked claim.
const MAX_GAMES_SHOWN: usize = 5;

pub fn print_report(
    report: &VerificationReport,
    directory: &Path,
    options: &VerifyOptions,
    out: &mut impl Write,
) -> io::Result<()> {
    if report.is_corrupt {
        writeln!(out, "Nothing else was checked, because files are corrupt.")?;
    } else {
        print_checked_counts(report, options, out)?;
        print_section("Not checked", format_unchecked_claims(report, options), out)?;
        let commands = report.unchecked_proofs.iter().map(|proof| format_command(proof, directory));
        print_section(
            "Proofs not checked, and the commands that check them",
            commands.collect(),
            out,
        )?;
    }
    print_section("Mismatches", report.mismatches.clone(), out)?;
    let total = report.proof_count;
    let unchecked = HumanCount(total - report.accepted_proofs.len() as u64);
    match total {
        _ if !report.mismatches.is_empty() => writeln!(out, "Verification failed."),
        _ if !report.unchecked_proofs.is_empty() => writeln!(
            out,
            "No mismatch in what was checked. Proofs not checked: {unchecked} of {}.",
            HumanCount(total)
        ),
        0 => writeln!(out, "No mismatch. There is no proof to check."),
        _ if options.selected_games.is_empty() => {
            writeln!(out, "No mismatch. Every proof was checked.")
        }
        _ => writeln!(out, "No mismatch. Every selected proof was checked."),
    }
}

/// Prints `title` and the first of `lines`, unless `lines` is empty.
fn print_section(title: &str, mut lines: Vec<String>, out: &mut impl Write) -> io::Result<()> {
    if lines.len() > MAX_LINES_SHOWN {
        let omitted_count = lines.drain(MAX_LINES_SHOWN..).count();
        lines.push(format!("and {} more", HumanCount(omitted_count as u64)));
    }
    if lines.is_empty() { Ok(()) } else { writeln!(out, "{title}\n  {}", lines.join("\n  ")) }
}

fn print_checked_counts(
    report: &VerificationReport,
    options: &VerifyOptions,
    out: &mut impl Write,
) -> io::Result<()> {
    let values = report.value_counts;
    let [rows, games, stored, proofs] =
        [report.row_count, report.game_count, values.stored, report.proof_count].map(HumanCount);
    writeln!(out, "Checked")?;
    writeln!(out, "  rows          {rows} in periods.parquet (distinct games: {games})")?;
    let recomputed = HumanCount(values.sequential + values.sampled);
    if values.stored == 0 {
        let unstored = HumanCount(values.unstored);
        write!(
            out,
            "  values        {unstored} recomputed from the definition, and compared with the tables"
        )?;
    } else {
        write!(
            out,
            "  values        {recomputed} of {stored} stored, recomputed from the definition"
        )?;
        if values.sampled > 0 {
            write!(
                out,
                " ({} of them a sample, seed {})",
                HumanCount(values.sampled),
                options.seed
            )?;
        }
        if values.unstored > 0 {
            write!(
                out,
                "\n                {} more recomputed, which are not stored",
                HumanCount(values.unstored)
            )?;
        }
    }
    if values.implied > 0 {
        write!(out, "\n                {} more follow from proofs", HumanCount(values.implied))?;
    }
    let accepted = HumanCount(report.accepted_proofs.len() as u64);
    writeln!(
        out,
        "\n  proofs        {accepted} of {proofs}, each on all the heaps that its theorem requires"
    )?;
    if !options.selected_games.is_empty() {
        for AcceptedProof { game, pattern, last_heap } in
            report.accepted_proofs.iter().take(MAX_LINES_SHOWN)
        {
            let [preperiod, period, saltus, last_heap] =
                [pattern.preperiod, pattern.period, pattern.saltus, *last_heap].map(HumanCount);
            let saltus = if saltus.0 == 0 { String::new() } else { format!(", saltus {saltus}") };
            writeln!(
                out,
                "{:16}{game}: pre-period {preperiod}, period {period}{saltus}; checked on heaps 0 to {last_heap}",
                ""
            )?;
        }
    }
    if let Some(comparisons) = report.comparison_count {
        writeln!(out, "  comparisons   {}", HumanCount(comparisons))?;
    }
    if let Some(total) = report.equivalence_count {
        let unchecked = report.unchecked.get(&UncheckedClaim::Equivalence).map_or(0, Vec::len);
        let [checked, total] = [total - unchecked as u64, total].map(HumanCount);
        writeln!(out, "  equivalences  {checked} of {total}")?;
    }
    Ok(())
}

/// Returns the shell command that checks `proof`, with its estimated time in a comment.
fn format_command(proof: &UncheckedProof, directory: &Path) -> String {
    let directory = directory.to_string_lossy();
    let memory = proof.required_memory.map(|bytes| format!("{}MiB", bytes.div_ceil(1 << 20)));
    let mut words = vec!["nimsweep", "verify", &directory, "--only", &proof.games[0]];
    words.extend(memory.iter().flat_map(|memory| ["--memory-limit", memory]));
    let command = shlex::Quoter::new().allow_nul(true).join(words).expect("NUL is allowed");
    let time = proof.cpu_time.map_or("no time estimate".into(), |time| {
        format!("about {} of CPU time", format_duration(time))
    });
    match proof.games.len() {
        1 => format!("{command}  # {time}"),
        count => format!("{command}  # {time}; its class has {count} games"),
    }
}

/// Returns one line for each kind of claim that `report` lists as unchecked.
fn format_unchecked_claims(report: &VerificationReport, options: &VerifyOptions) -> Vec<String> {
    let mut lines = Vec::new();
    for (&claim, games) in &report.unchecked {
        let (shown, omitted) = games.split_at(games.len().min(MAX_GAMES_SHOWN));
        let more = match omitted.len() {
            0 => String::new(),
            more => format!(" and {} more", HumanCount(more as u64)),
        };
        lines.push(format!("{}: {}{more}", describe_unchecked_claim(claim), shown.join("; ")));
    }
    for name in &report.missing_files {
        let kind = if name.contains('.') { "table" } else { "directory" };
        lines.push(format!("the {kind} `{name}`, because the dataset does not include it"));
    }
    if !report.is_complete {
        lines.push("counts, comparisons and equivalences, because the run has not ended".into());
    } else if !report.mismatches.is_empty() && report.equivalence_count.is_none() {
        lines.push("comparisons, equivalences, and the other claims of each game below".into());
    }
    if report.unchecked.contains_key(&UncheckedClaim::Values) {
        lines.push(match options.recompute_all {
            true => "Raise --memory-limit to recompute every stored value.".into(),
            false => "Use --all to recompute every stored value.".into(),
        });
    }
    lines
}

fn describe_unchecked_claim(claim: UncheckedClaim) -> &'static str {
    match claim {
        UncheckedClaim::Values => "stored values outside the sample",
        UncheckedClaim::Summary => {
            "columns that depend on heaps that were not stored or recomputed"
        }
        UncheckedClaim::ListedValues => "`cycles` and `rare_heaps` beyond the available values",
        UncheckedClaim::Observation => "patterns that an earlier run or version classified",
        UncheckedClaim::IncompleteRange => "requested heaps that these games have not reached",
        UncheckedClaim::FirstDifference => "`first_difference` beyond the available values",
        UncheckedClaim::Equivalence => "equivalences beyond the available values",
        UncheckedClaim::NotStarted => "games that the run did not reach",
    }
}
