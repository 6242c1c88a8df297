//! Verifies a dataset's claims using only the definition of Grundy values and the theorems.
//!
//! Each class's values are recomputed (`scalar`, `classes`), each game's rows are validated against
//! those values (`claims`), and the tables are validated against the config and each other
//! (`tables`). Games are processed in batches (`batches`). For a long proof, an engine supplies the
//! values, and the streaming checker tests each of them (`stream`, `long_proofs`).

mod batches;
mod claims;
mod classes;
mod comparisons;
mod context;
mod equivalences;
mod heap_lists;
mod job;
mod long_proofs;
mod misere;
mod mismatch;
mod patterns;
mod reference;
mod repeated_window;
mod report;
mod scalar;
mod statistics;
mod stored_values;
mod stream;
mod summary;
mod tables;
mod tuning;
mod verified_values;

use std::path::Path;

use anyhow::Result;

pub use context::{ProgressEvent, VerifyOptions};
pub use report::{AcceptedProof, UncheckedClaim, UncheckedProof, ValueCounts, VerificationReport};

use context::VerifyContext;
use long_proofs::LongProofs;
use nimsweep_dataset::EquivalenceRow;

use stored_values::ValueFiles;

/// Verifies the dataset in `dir`, calling `progress` after each unit of work.
pub fn verify_dataset(
    dir: &Path,
    options: &VerifyOptions,
    progress: &(dyn Fn(ProgressEvent) + Sync),
) -> Result<VerificationReport> {
    let context = VerifyContext::open(dir, options, progress)?;
    rayon::ThreadPoolBuilder::new()
        .num_threads(context.thread_count)
        .build()?
        .install(|| check_dataset(&context))
}

fn check_dataset(context: &VerifyContext) -> Result<VerificationReport> {
    let selected_games = context.find_selected_games()?;
    let mismatches = nimsweep_dataset::check_files(context.dir)?;
    let mut report = VerificationReport { mismatches, ..VerificationReport::default() };
    // Stop at corrupt files: mismatches in their contents would obscure the root cause.
    if !report.mismatches.is_empty() {
        report.is_corrupt = true;
        return Ok(report);
    }
    let files = ValueFiles::open(context)?;
    let mut entries = tables::load_entries(context, &files, &selected_games, &mut report)?;
    let equivalence_rows =
        context.stream_table::<EquivalenceRow>()?.map(Result::<Vec<_>>::from_iter).transpose()?;
    equivalences::record_agreement_lengths(
        context,
        equivalence_rows.as_deref().unwrap_or_default(),
        &mut entries,
    );
    let games = classes::assign_classes(context, &mut entries);
    let long_proofs = LongProofs::check_classes(context, &entries, &games);
    let fingerprints =
        batches::check_games(context, &entries, &games, &files, &long_proofs, &mut report)?;
    long_proofs.delete_progress(context);
    report.is_complete = context.is_complete();
    report.missing_files = context.list_missing_files()?;

    // Skip the cross-game tables after a mismatch, which would cascade to each row naming the game.
    if report.mismatches.is_empty() && selected_games.is_empty() {
        if context.is_complete()
            && let Some(rows) = context.dataset.read_comparisons()?
        {
            report.comparison_count = Some(rows.len() as u64);
            comparisons::check_comparisons(context, &entries, &rows, &mut report);
        }
        if let Some(rows) = equivalence_rows {
            report.equivalence_count = Some(rows.len() as u64);
            equivalences::check_equivalences(context, &entries, &fingerprints, &rows, &mut report);
        }
    }
    Ok(report)
}
