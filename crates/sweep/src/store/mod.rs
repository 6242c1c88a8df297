//! The persistent state of a sweep, and the leases that control write access to it.
//!
//! A time slice produces values, a result record and, for an expensive game, a checkpoint. Each is
//! saved by atomic rename and is valid independently, so they may be at different depths: a stale
//! one is regenerated from the others or from heap 0. The tables are a function of the records, and
//! records can be rebuilt from the tables.
//!
//! The state is mergeable. Each state file has one writer and a unique name, readers merge all the
//! files that they find, and a file is removed only when another on disk supersedes it. Copying
//! directories onto each other, in any order, therefore loses no result.

pub mod checkpoint;
pub mod checkpoint_files;
mod class_tables;
mod equivalences;
pub mod existing_state;
mod format_1;
mod format_2;
pub mod import;
pub mod layout;
pub mod lease;
pub mod manifest;
pub mod records;
pub mod recovery;
pub mod saver;
pub mod tables;
pub mod value_files;
pub mod values;
pub mod writer;
