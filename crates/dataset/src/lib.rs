//! The on-disk dataset: a row type for each table, with its schema, writer and reader.
//!
//! Every file is committed by an atomic rename, so readers never see a partially written file.
//!
//! ```
//! use nimsweep_dataset::{ComparisonRow, TableRow};
//!
//! # let temp_directory = tempfile::tempdir()?;
//! # let directory = temp_directory.path();
//! # let [compare, base_label, other_label, outcome] =
//! #     ["free-split", "0.04", "4.04", "settled"].map(String::from);
//! # let row = ComparisonRow { compare, base_label, other_label, heaps: 2000, outcome };
//! # ComparisonRow::write_table(directory, [row])?;
//! let pairs = ComparisonRow::read_table(directory)?;
//! assert!(pairs.iter().any(|pair| pair.other_label == "4.04" && pair.outcome == "settled"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod append_only;
mod arrow_field;
mod atomic;
mod checks;
pub mod checksum;
mod class_tables;
mod comparisons;
mod conjectures;
mod counts;
mod dataset;
mod equivalences;
pub mod files;
mod from_tables;
mod grouped;
mod integrity;
mod manifest;
mod parquet_writer;
mod periods;
mod prefixes;
mod priority;
pub mod published;
mod quotients;
mod result;
mod rle;
mod runs;
mod table;
pub mod values;

pub use append_only::{AppendOnlyTable, TABLE_COPY_DIRECTORY};
pub use atomic::{AtomicFile, TEMP_FILE_PREFIX, is_temp_file, sync_directory};
pub use checks::{CheckRecords, CheckRow};
pub use class_tables::{CycleRow, RareHeapRow};
pub use comparisons::ComparisonRow;
pub use conjectures::{ConjectureOutcome, ConjectureRow, ConjectureSummary};
pub use counts::CountRow;
pub use dataset::Dataset;
pub use equivalences::EquivalenceRow;
pub use files::list_directory;
pub use from_tables::{ResultTables, count_leading_zeros};
pub use grouped::write_grouped_table;
pub use integrity::{
    CorruptFileError, check_container, check_files, check_parquet, list_table_files,
};
pub use manifest::{
    CompareEntry, FamilyEntry, GameSelection, MachineInfo, Manifest, ManifestSettings,
    UnsupportedVersionError,
};
pub use periods::{PeriodRow, StoppedBy};
pub use prefixes::PrefixRow;
pub use priority::compute_priority;
pub use quotients::QuotientRow;
pub use result::{
    ComparisonState, ContradictionError, EncodedResult, GameResult, HeapList, MAX_LISTED_HEAPS,
    ReferenceComparison,
};
pub use runs::RunRow;
pub use table::TableRow;

/// The dataset format version, incremented when a column or file changes its meaning. Readers
/// accept all earlier versions.
pub const FORMAT_VERSION: u32 = 3;

/// The dataset subdirectory that holds the state from which the next run resumes.
pub const STATE_DIRECTORY: &str = "state";
/// The subdirectory of `STATE_DIRECTORY` that holds checkpoints.
pub const CHECKPOINT_DIRECTORY: &str = "checkpoints";
/// The subdirectory of `STATE_DIRECTORY` that holds the segments of very long checkpoints.
pub const SEGMENT_DIRECTORY: &str = "segments";
/// The subdirectory of `STATE_DIRECTORY` to which corrupt files are moved.
pub const QUARANTINE_DIRECTORY: &str = "set-aside";
/// The start of the name of each records file under `STATE_DIRECTORY`.
pub const RECORDS_PREFIX: &str = "records";
/// The start of the name of each manifest under `STATE_DIRECTORY`.
pub const MANIFEST_PREFIX: &str = "manifest";

const TABLE_FILES: &[&str] = &[
    PeriodRow::FILE,
    CountRow::FILE,
    ComparisonRow::FILE,
    EquivalenceRow::FILE,
    PrefixRow::FILE,
    QuotientRow::FILE,
    CycleRow::FILE,
    RareHeapRow::FILE,
    ConjectureRow::FILE,
    CheckRow::FILE,
    RunRow::FILE,
];
