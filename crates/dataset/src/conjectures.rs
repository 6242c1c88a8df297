//! `conjectures.parquet`: the outcome of each conjecture in the config, for each family member.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::files::path_exists;
use super::{TableRow, check_parquet};

super::table::table!(
    "conjectures.parquet",
    /// The outcome of one conjecture for one member of a family.
    ConjectureRow {
        /// The family's name.
        family: String,
        /// The conjecture's text, as in the config.
        conjecture: String,
        /// The member's label.
        label: String,
        /// `holds`, `fails` or `unknown`.
        outcome: ConjectureOutcome,
        /// The arithmetic error, such as a division by zero, if one made the outcome `unknown`.
        error: Option<String>,
    }
);

/// The value of a conjecture for one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ConjectureOutcome {
    /// The conjecture is true.
    Holds,
    /// The conjecture is false.
    Fails,
    /// The value depends on a null, or its evaluation failed.
    Unknown,
}

impl ConjectureOutcome {
    /// All variants, in declaration order.
    pub const ALL: [Self; 3] = [Self::Holds, Self::Fails, Self::Unknown];
}

impl fmt::Display for ConjectureOutcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Fails => "fails",
            Self::Unknown => "unknown",
        })
    }
}

/// The outcomes of one conjecture for all members of its family.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConjectureSummary {
    /// The family's name.
    pub family: String,
    /// The conjecture's text.
    pub conjecture: String,
    /// The number of members for which the conjecture holds.
    pub holds_count: usize,
    /// The number of members for which the conjecture fails.
    pub fails_count: usize,
    /// The number of members for which the outcome is unknown.
    pub unknown_count: usize,
    /// The labels of the first [`Self::MAX_COUNTEREXAMPLES`] members for which the conjecture fails.
    /// The members of each rule template are in ascending order of their parameters.
    pub counterexamples: Vec<String>,
    /// The first arithmetic error, with the label of its member.
    pub first_error: Option<String>,
}

impl ConjectureSummary {
    /// The maximum length of `counterexamples`.
    pub const MAX_COUNTEREXAMPLES: usize = 8;

    /// Summarizes each conjecture of the dataset in `directory`, in config order. The list is empty
    /// if the dataset has no `conjectures` table.
    pub fn read_from_directory(directory: &Path) -> Result<Vec<Self>> {
        let (path, mut summaries) = (directory.join(ConjectureRow::FILE), Vec::new());
        if !path_exists(&path)? {
            return Ok(summaries);
        }
        check_parquet(&path)?;
        let mut indices = HashMap::new();
        for row in ConjectureRow::stream_rows(directory)? {
            let ConjectureRow { family, conjecture, label, outcome, error } = row?;
            let index = *indices.entry((family, conjecture)).or_insert_with_key(|key| {
                let (family, conjecture) = key.clone();
                summaries.push(Self { family, conjecture, ..Self::default() });
                summaries.len() - 1
            });
            summaries[index].add_member(label, outcome, error);
        }
        Ok(summaries)
    }

    fn add_member(&mut self, label: String, outcome: ConjectureOutcome, error: Option<String>) {
        if self.first_error.is_none() {
            self.first_error = error.map(|error| format!("{error} for the member `{label}`"));
        }
        match outcome {
            ConjectureOutcome::Holds => self.holds_count += 1,
            ConjectureOutcome::Unknown => self.unknown_count += 1,
            ConjectureOutcome::Fails => {
                self.fails_count += 1;
                if self.counterexamples.len() < Self::MAX_COUNTEREXAMPLES {
                    self.counterexamples.push(label);
                }
            }
        }
    }
}

/// Formats the summary as several lines, for a terminal.
impl fmt::Display for ConjectureSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { family, conjecture, holds_count, fails_count, unknown_count, .. } = self;
        write!(f, "Conjecture in {family}: {conjecture}")?;
        write!(
            f,
            "\n  holds for {holds_count}, fails for {fails_count}, unknown for {unknown_count}"
        )?;
        if !self.counterexamples.is_empty() {
            write!(f, "\n  smallest counterexamples:")?;
            self.counterexamples.iter().try_for_each(|label| write!(f, "\n    {label}"))?;
        }
        self.first_error.iter().try_for_each(|error| write!(f, "\n  error: {error}"))
    }
}
