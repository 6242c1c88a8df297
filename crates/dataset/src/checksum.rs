//! The checksum embedded in each Parquet file and manifest.
//!
//! It is stored near the end of the file as `xxh3:` and 32 hexadecimal digits, and is the XXH3-128
//! hash of the file with those digits set to zero. Embedding it lets one rename commit both.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use xxhash_rust::xxh3::Xxh3Default;

/// The text that a writer emits to reserve space for the checksum.
pub const PLACEHOLDER: &str = "xxh3:00000000000000000000000000000000";
const PREFIX: &[u8] = b"xxh3:";
const DIGIT_COUNT: usize = PLACEHOLDER.len() - PREFIX.len();
/// Length of the file suffix searched for the checksum. In a Parquet footer, only a few bytes per
/// column follow the checksum.
const TAIL_SEARCH_BYTES: u64 = 1 << 12;

/// The result of verifying a file's checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChecksumStatus {
    /// The stored checksum matches the contents.
    Valid,
    /// The stored checksum does not match the contents.
    Mismatch,
    /// The file has no checksum, which is normal for format 1.
    Absent,
}

/// Replaces the [`PLACEHOLDER`] in a fully written `file` with its checksum.
pub fn write_checksum(mut file: &File) -> io::Result<()> {
    let (offset, _) = find_checksum(file)?
        .ok_or_else(|| io::Error::other("checksum placeholder not found at the end of the file"))?;
    let digits = compute_checksum(file, offset)?;
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(digits.as_bytes())
}

/// Hashes all of `file` and compares the result with its stored checksum.
pub fn verify_checksum(file: &File) -> io::Result<ChecksumStatus> {
    Ok(match find_checksum(file)? {
        None => ChecksumStatus::Absent,
        Some((offset, digits)) if digits == compute_checksum(file, offset)?.as_bytes() => {
            ChecksumStatus::Valid
        }
        Some(_) => ChecksumStatus::Mismatch,
    })
}

/// Returns the checksum that `file` contains, with its `xxh3:` prefix, without verifying it.
pub fn read_stored_checksum(file: &File) -> io::Result<Option<String>> {
    let to_text =
        |(_, digits): (_, Vec<u8>)| String::from_utf8_lossy(&[PREFIX, &digits].concat()).into();
    Ok(find_checksum(file)?.map(to_text))
}

/// Returns the byte offset and the digits of the stored checksum, if `file` has one.
fn find_checksum(mut file: &File) -> io::Result<Option<(u64, Vec<u8>)>> {
    let start = file.metadata()?.len().saturating_sub(TAIL_SEARCH_BYTES);
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.read_to_end(&mut tail)?;
    let prefix_index = tail.windows(PLACEHOLDER.len()).rposition(|bytes| bytes.starts_with(PREFIX));
    let digits_index = prefix_index.map(|index| index + PREFIX.len());
    Ok(digits_index.map(|index| (start + index as u64, tail[index..index + DIGIT_COUNT].to_vec())))
}

fn compute_checksum(mut file: &File, offset: u64) -> io::Result<String> {
    let mut hasher = Xxh3Default::new();
    let mut update_hash = |reader: &mut dyn Read| {
        io::copy(&mut io::BufReader::with_capacity(1 << 16, reader), &mut hasher)
    };
    file.rewind()?;
    update_hash(&mut file.take(offset).chain(&PLACEHOLDER.as_bytes()[PREFIX.len()..]))?;
    file.seek_relative(DIGIT_COUNT as i64)?;
    update_hash(&mut file)?;
    Ok(format!("{:032x}", hasher.digest128()))
}
