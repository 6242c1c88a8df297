//! Checksummed container for checkpoints and records.
//!
//! The layout is a header line `nimsweep NAME VERSION`, the body, and an XXH3 checksum of both. It
//! is the same in every version, so corruption is distinguishable from a newer format.

use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

const BUFFER_BYTES: usize = 1 << 16;
const CHECKSUM_BYTES: usize = size_of::<u64>();
const MAX_HEADER_LEN: u64 = 64;

/// The file type and version that a container's header declares.
#[derive(Clone, Copy, Debug)]
pub struct FileFormat {
    /// The file type in the header, as a single word.
    pub name: &'static str,
    /// The version to write. Versions 1 to `version` are readable.
    pub version: u32,
}

impl FileFormat {
    /// Streams the header, the output of `write_body` and the checksum to `writer`.
    pub fn write_container(
        self,
        writer: &mut dyn Write,
        write_body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let checksum_writer = ChecksumWriter { writer, hasher: Xxh3Default::new() };
        let mut body = BufWriter::with_capacity(BUFFER_BYTES, checksum_writer);
        writeln!(body, "nimsweep {} {}", self.name, self.version)?;
        write_body(&mut body)?;
        let ChecksumWriter { writer, hasher } =
            body.into_inner().map_err(|error| error.into_error())?;
        writer.write_all(&hasher.digest().to_le_bytes())?;
        writer.flush()
    }

    /// Validates the container in `bytes`, and returns its version and body.
    ///
    /// Fails with `InvalidData` if it is corrupt or has another file type, and with `Unsupported`
    /// if its version is newer than `self.version`.
    pub fn parse_container(self, bytes: &[u8]) -> io::Result<(u32, &[u8])> {
        let (contents, _) = (bytes.split_last_chunk())
            .filter(|(contents, checksum)| xxh3_64(contents) == u64::from_le_bytes(**checksum))
            .ok_or_else(make_checksum_error)?;
        let mut body = contents;
        Ok((self.read_header(&mut body)?, body))
    }

    /// Streaming form of [`Self::parse_container`]: passes the version and a body reader to
    /// `read_body`.
    ///
    /// The checksum is verified last, so `read_body` must tolerate arbitrary bytes. Its result is
    /// returned only if the checksum matches.
    pub fn read_container<T>(
        self,
        reader: &mut dyn Read,
        read_body: impl FnOnce(u32, &mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut contents = BufReader::with_capacity(BUFFER_BYTES, ChecksumReader::new(reader)?);
        let result =
            self.read_header(&mut contents).and_then(|version| read_body(version, &mut contents));
        if contents.into_inner().verify_checksum()? { result } else { Err(make_checksum_error()) }
    }

    /// Parses the header line and returns the version.
    fn read_header(self, reader: &mut dyn BufRead) -> io::Result<u32> {
        let mut line = Vec::new();
        reader.take(MAX_HEADER_LEN).read_until(b'\n', &mut line)?;
        let version = (line.strip_prefix(format!("nimsweep {} ", self.name).as_bytes()))
            .and_then(|rest| str::from_utf8(rest.strip_suffix(b"\n")?).ok()?.parse().ok());
        match version {
            None | Some(0) => Err(make_invalid_data_error(&format!(
                "invalid header: expected a nimsweep {} file",
                self.name
            ))),
            Some(version) if version <= self.version => Ok(version),
            Some(version) => Err(io::Error::new(
                ErrorKind::Unsupported,
                format!("unsupported format version {version}; upgrade nimsweep"),
            )),
        }
    }
}

/// Returns whether the contents of `reader` match their checksum, for any file type and version.
pub fn is_intact(reader: &mut dyn Read) -> io::Result<bool> {
    match ChecksumReader::new(reader) {
        Err(error) if error.kind() == ErrorKind::InvalidData => Ok(false),
        contents => contents?.verify_checksum(),
    }
}

fn make_checksum_error() -> io::Error {
    make_invalid_data_error("checksum mismatch")
}

/// Creates an `InvalidData` error with `message`, for malformed stored data.
pub fn make_invalid_data_error(message: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

/// Writer adapter that hashes every byte written.
struct ChecksumWriter<'a> {
    writer: &'a mut dyn Write,
    hasher: Xxh3Default,
}

impl Write for ChecksumWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Reader adapter that hashes the contents and withholds the trailing checksum bytes.
struct ChecksumReader<'a> {
    reader: &'a mut dyn Read,
    trailer: Vec<u8>,
    hasher: Xxh3Default,
}

impl<'a> ChecksumReader<'a> {
    fn new(reader: &'a mut dyn Read) -> io::Result<Self> {
        let mut trailer = Vec::new();
        if reader.take(CHECKSUM_BYTES as u64).read_to_end(&mut trailer)? < CHECKSUM_BYTES {
            return Err(make_checksum_error());
        }
        Ok(Self { reader, trailer, hasher: Xxh3Default::new() })
    }

    fn verify_checksum(mut self) -> io::Result<bool> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(self.trailer == self.hasher.digest().to_le_bytes())
    }
}

impl Read for ChecksumReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.trailer.extend_from_slice(&buffer[..count]);
        buffer[..count].copy_from_slice(&self.trailer[..count]);
        self.trailer.drain(..count);
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST_FORMAT: FileFormat = FileFormat { name: "notes", version: 2 };

    fn encode_container(format: FileFormat) -> Vec<u8> {
        let mut bytes = Vec::new();
        format.write_container(&mut bytes, |body| body.write_all(b"text")).unwrap();
        bytes
    }

    #[test]
    fn distinguishes_corruption_from_unsupported_version() {
        let read_error_kind = |bytes: &[u8]| {
            let kind = TEST_FORMAT.parse_container(bytes).unwrap_err().kind();
            assert_eq!(
                TEST_FORMAT.read_container(&mut &*bytes, |_, _| Ok(())).unwrap_err().kind(),
                kind
            );
            kind
        };
        let bytes = encode_container(FileFormat { version: 1, ..TEST_FORMAT });
        assert_eq!(TEST_FORMAT.parse_container(&bytes).unwrap(), (1, &b"text"[..]));
        let streamed =
            TEST_FORMAT.read_container(&mut &bytes[..], |_, body| io::read_to_string(body));
        assert_eq!(streamed.unwrap(), "text");
        assert!(is_intact(&mut &bytes[..]).unwrap());
        assert_eq!(
            read_error_kind(&encode_container(FileFormat { version: 10, ..TEST_FORMAT })),
            ErrorKind::Unsupported
        );
        assert_eq!(
            read_error_kind(&encode_container(FileFormat { name: "game", ..TEST_FORMAT })),
            ErrorKind::InvalidData
        );
        for bit in 0..8 * bytes.len() {
            let mut corrupted = bytes.clone();
            corrupted[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(read_error_kind(&corrupted), ErrorKind::InvalidData);
            assert_eq!(read_error_kind(&bytes[..bit / 8]), ErrorKind::InvalidData);
            assert!(!is_intact(&mut &corrupted[..]).unwrap());
            assert!(!is_intact(&mut &bytes[..bit / 8]).unwrap());
        }
    }

    #[test]
    fn propagates_write_errors() {
        for len in [200, 2 * BUFFER_BYTES] {
            let result = TEST_FORMAT
                .write_container(&mut &mut [0; 100][..], |body| body.write_all(&vec![1; len]));
            assert_eq!(result.unwrap_err().kind(), ErrorKind::WriteZero);
        }
    }
}
