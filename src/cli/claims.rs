//! `nimsweep claims`: prints a dataset's proofs as tab-separated lines, for external checkers that
//! cannot read Parquet, and records the lines that the Lean checker accepted.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Result, bail};
use indexmap::IndexMap;
use indicatif::HumanCount;

use crate::progress::log_line;
use nimsweep_config::InvalidInputError;
use nimsweep_core::period::Pattern;
use nimsweep_core::rule::{Rule, RuleError, truncate_for_display};
use nimsweep_dataset::{CheckRecords, CheckRow, PeriodRow, TableRow};

const AFTER_HELP: &str = "\
Each proved game has one line. Its tab-separated fields are these columns of periods.parquet: game,
proof, preperiod, period, saltus, computed_to, rare_mask, rare_parity, last_rare and certificate.
A null is printed as `-`.

Examples:
  nimsweep claims data/four-digits
  nimsweep claims data/four-digits --only 0.4504";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct ClaimsArgs {
    /// The dataset directory
    dir: PathBuf,
    /// Print only the proof of this game. Can be repeated
    #[arg(long, value_name = "RULE")]
    only: Vec<String>,
    /// Add the lines in FILE, which the Lean checker accepted, to the dataset's checks.parquet
    #[arg(long, value_name = "FILE", requires = "checker_version", conflicts_with = "only")]
    record_lean: Option<PathBuf>,
    /// The version of the Lean checker, for --record-lean
    #[arg(long, value_name = "V", requires = "record_lean")]
    checker_version: Option<String>,
}

/// Maps each claim line to its game and pattern. Conflicting rows of one game have separate lines.
type ClaimLines = IndexMap<String, (String, Option<Pattern>)>;

pub fn run_claims(args: ClaimsArgs) -> Result<ExitCode> {
    let selected_games: Vec<_> = parse_rules(&args.only)?.iter().map(Rule::to_string).collect();
    let mut claims = read_claims(&args.dir)?;
    if let Some((path, version)) = args.record_lean.zip(args.checker_version) {
        let accepted = read_accepted_proofs(&path, &claims)?;
        record_proofs(&args.dir, CheckRow::LEAN, &version, accepted.into_iter())?;
        return Ok(ExitCode::SUCCESS);
    }
    if !selected_games.is_empty() {
        let proved_games: HashSet<_> = claims.values().map(|(game, _)| game).collect();
        if let Some(game) = selected_games.iter().find(|game| !proved_games.contains(game)) {
            let (game, dir) = (truncate_for_display(game), args.dir.display());
            bail!(InvalidInputError(format!("--only {game}: {dir} has no proof for this game")));
        }
        let selected_games: HashSet<_> = selected_games.iter().collect();
        claims.retain(|_, (game, _)| selected_games.contains(game));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    claims.keys().try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Parses the arguments of `--only`.
pub fn parse_rules(texts: &[String]) -> Result<Vec<Rule>, RuleError> {
    texts.iter().map(|text| text.parse()).collect()
}

/// Adds a record that `checker` accepted each of `proofs` to the dataset in `directory`.
pub fn record_proofs(
    directory: &Path,
    checker: &str,
    checker_version: &str,
    proofs: impl ExactSizeIterator<Item = (String, Pattern)>,
) -> Result<()> {
    let (count, checked_at) = (proofs.len(), humantime::format_rfc3339_seconds(SystemTime::now()));
    let rows = proofs.map(|(game, Pattern { preperiod, period, saltus })| CheckRow {
        game,
        checker: checker.into(),
        checker_version: checker_version.into(),
        preperiod,
        period,
        saltus,
        checked_at: checked_at.to_string(),
    });
    CheckRecords::add_to_directory(directory, rows)?;
    let path = directory.join(CheckRow::FILE);
    log_line(&format!("Proofs recorded in {}: {}", path.display(), HumanCount(count as u64)));
    Ok(())
}

fn read_claims(directory: &Path) -> Result<ClaimLines> {
    let table_path = directory.join(PeriodRow::FILE);
    if !directory.is_dir() || !table_path.try_exists()? {
        bail!(InvalidInputError(format!("no dataset found in directory {}", directory.display())));
    }
    nimsweep_dataset::check_parquet(&table_path)?;
    let mut claims = ClaimLines::new();
    for row in PeriodRow::stream_rows(directory)? {
        let row = row?;
        if row.proof.is_some() {
            claims.insert(format_claim(&row), (row.game.clone(), row.pattern()));
        }
    }
    Ok(claims)
}

/// Returns the game and pattern of each line of the file at `path`. Each must be one of `claims`.
fn read_accepted_proofs(
    path: &Path,
    claims: &ClaimLines,
) -> Result<Vec<(String, Pattern)>, InvalidInputError> {
    let text = fs::read_to_string(path)
        .map_err(|error| InvalidInputError(format!("cannot read {}: {error}", path.display())))?;
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty());
    lines
        .map(|(line_number, line)| match claims.get(line) {
            Some((game, Some(pattern))) => Ok((game.clone(), *pattern)),
            _ => Err(InvalidInputError(format!(
                "line {line_number} of {} is not a claim of this dataset; nothing was recorded",
                path.display()
            ))),
        })
        .collect()
}

fn format_claim(row: &PeriodRow) -> String {
    [
        row.game.clone(),
        format_cell(row.proof.as_ref()),
        format_cell(row.preperiod),
        format_cell(row.period),
        format_cell(row.saltus),
        row.computed_to.to_string(),
        format_cell(row.rare_mask),
        format_cell(row.rare_parity),
        format_cell(row.last_rare),
        format_cell(row.certificate.as_ref()),
    ]
    .join("\t")
}

fn format_cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
