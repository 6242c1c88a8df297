//! `values/*.parquet`: rows of `game`, `heap` and `value`.
//!
//! Committed files are immutable, and each footer lists the heaps in its file. The directory alone
//! therefore determines how far each game is stored, and a crash cannot lose or duplicate a row.
//! The exception is a misère game's dedicated file, which is replaced atomically.

mod read;
mod write;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

pub use read::{ValueIndex, list_files, scan_file};
pub use read::{read_numbered_at, read_segments};
pub use write::ValueWriter;

/// The dataset subdirectory that holds the value files.
pub const DIRECTORY: &str = "values";

/// The footer metadata key for the file's JSON list of segments.
const SEGMENTS_KEY: &str = "nimsweep.segments";

/// The footer metadata key for the `computed_to` at which a misère file's elements were numbered.
const NUMBERED_AT_KEY: &str = "nimsweep.numbered_at";

/// Returns the path of the dedicated file for the misère `game`, whose values may be renumbered.
pub fn get_misere_file_path(dataset_directory: &Path, game: &str) -> PathBuf {
    dataset_directory.join(DIRECTORY).join(format!("{:032x}.parquet", xxh3_128(game.as_bytes())))
}

/// Consecutive rows of one file, as the game, the first heap and the heap count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueSegment(pub String, pub u64, pub u64);

#[cfg(test)]
mod tests {
    use super::*;

    /// The game `long` spans two row groups and exceeds the dictionary size limit.
    #[test]
    fn values_round_trip_across_files_and_row_groups() {
        let temp_directory = tempfile::tempdir().unwrap();
        let root = temp_directory.path();
        std::fs::create_dir(root.join(DIRECTORY)).unwrap();
        let long_values: Vec<u64> = (0..1_200_000).map(|heap| (heap << 20) ^ (heap % 7)).collect();
        let first_file_segments =
            [("short", 0, &[0, 1, 0][..]), ("long", 0, &long_values[..1_100_000])];
        for segments in
            [&first_file_segments[..], &[("long", 1_100_000, &long_values[1_100_000..])]]
        {
            let mut writer = ValueWriter::new(root, root).unwrap();
            segments
                .iter()
                .for_each(|segment| writer.append_values(segment.0, segment.1, segment.2).unwrap());
            writer.commit().unwrap();
        }

        let mut row_count = 0;
        for file in list_files(root).unwrap() {
            let check = |game: &str, first_heap: u64, values: &[u64]| {
                let expected_values = if game == "long" { &long_values[..] } else { &[0, 1, 0] };
                row_count += values.len();
                anyhow::ensure!(
                    expected_values[first_heap as usize..].starts_with(values),
                    "wrong values for game {game} from heap {first_heap}"
                );
                Ok(())
            };
            scan_file(&file, check).unwrap();
        }
        assert_eq!(row_count, long_values.len() + 3);
        let index = ValueIndex::open(root).unwrap();
        for heaps in [0..5, 1_048_000..1_049_000, 1_099_990..1_100_010, 1_199_999..1_200_000] {
            let expected = &long_values[heaps.start as usize..heaps.end as usize];
            assert_eq!(index.read_values("long", heaps).unwrap(), expected);
        }
        assert_eq!(index.read_values("short", 1..10).unwrap(), [1, 0]);
        assert!(index.read_values("absent", 0..10).unwrap().is_empty());
    }
}
