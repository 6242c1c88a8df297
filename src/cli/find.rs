//! `nimsweep find`: searches for the games whose Grundy sequence contains the given values.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::OutputFormat;
use super::results::align_columns;
use crate::find::{self, MatchingClass};
use crate::progress;
use crate::text::format_count;
use nimsweep_core::engine::Isa;

const EXAMPLES: &str = "\
Examples:
  nimsweep find 0,1,2,3,1,4,3,2,1,4,2,6
  nimsweep find 1,1,2,0,3,1,1,0,3,3 data/three-digits

Without a dataset, the command searches the octal codes of up to four digits, the hexadecimal codes
of two digits, the named games, the subtraction sets within 1..10, and the subtraction sets of up to
three moves within 1..24.";

/// Maximum number of classes in the text output.
const MAX_CLASSES_SHOWN: usize = 20;
/// Maximum number of subsequent values printed for each class.
const MAX_NEXT_VALUES_SHOWN: usize = 8;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct FindArgs {
    /// Consecutive Grundy values, separated by commas, and optionally a dataset whose games to search
    #[arg(required = true, value_name = "VALUES [DIR]")]
    words: Vec<String>,

    /// Output format
    #[arg(long, value_enum, default_value_t = OutputFormat::Text, ignore_case = true)]
    format: OutputFormat,
}

pub fn run_find(FindArgs { mut words, format }: FindArgs, isa: Isa) -> Result<ExitCode> {
    let word_count = words.len();
    let is_directory = |word: &mut String| {
        word_count > 1
            && (find::parse_terms(word).is_err()
                || std::path::Path::new(word).is_dir() && word_count == 2)
    };
    let dataset = words.pop_if(is_directory).map(PathBuf::from);
    let matches = find::find_games(&find::parse_terms(&words.join(" "))?, dataset.as_deref(), isa)?;
    let mut out = io::stdout().lock();
    match format {
        OutputFormat::Text => writeln!(
            out,
            "{}",
            [format_match_table(&matches), vec![format_conclusion(&matches)]].concat().join("\n")
        )?,
        OutputFormat::Json => {
            let entry = |matches: &MatchingClass| json!({ "game": matches.rule.to_string(), "heap": matches.heap });
            writeln!(out, "{}", serde_json::Value::from_iter(matches.iter().map(entry)))?;
            if matches.len() > 1 {
                progress::log_line(&format_conclusion(&matches));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn format_match_table(matches: &[MatchingClass]) -> Vec<String> {
    if matches.is_empty() {
        return Vec::new();
    }
    let row =
        |MatchingClass { rule, heap, game_count: games, next_values: next }: &MatchingClass| {
            let next: Vec<_> =
                next.iter().take(MAX_NEXT_VALUES_SHOWN).map(u64::to_string).collect();
            vec![super::format_title(rule), heap.to_string(), games.to_string(), next.join(",")]
        };
    let mut rows =
        vec![["game", "from heap", "games in class", "next values"].map(String::from).to_vec()];
    rows.extend(matches.iter().take(MAX_CLASSES_SHOWN).map(row));
    let omitted_line = matches
        .len()
        .checked_sub(MAX_CLASSES_SHOWN + 1)
        .map(|n| format!("and {} more (--format json)", n + 1));
    align_columns(&rows).into_iter().chain(omitted_line).chain([String::new()]).collect()
}

fn format_conclusion(matches: &[MatchingClass]) -> String {
    match matches {
        [] => "None of the games searched has these values near its start.".into(),
        [_] => "Among the games searched, only this class has these values.".into(),
        [first, second, ..] => {
            let common_prefix_len =
                first.next_values.iter().zip(&second.next_values).position(|(a, b)| a != b);
            let hint = common_prefix_len.map(|common_prefix_len| {
                let values = format_count(common_prefix_len as u64 + 1, "more value");
                format!(" To tell the first two classes apart, give {values}.")
            });
            let (class_count, hint) = (matches.len(), hint.unwrap_or_default());
            format!("The values are too few to decide: {class_count} classes contain them.{hint}")
        }
    }
}
