//! Table-driven formatting of `heap value` rows, fast enough to match the engines' throughput.
//!
//! Each block of 1000 heaps shares all but its last three digits, and most values are below 1000.
//! A typical row is therefore three fixed-size copies, with no division and no branch on length.

use std::io::{self, Write};

/// Buffer length at which output is flushed: the default pipe capacity.
const FLUSH_THRESHOLD_BYTES: usize = 1 << 16;
/// Maximum bytes written for one row: two decimal `u64`s plus the padding of the fixed-size copies.
const MAX_ROW_BYTES: usize = 48;

/// A fixed-size byte array and the length of the text at its start.
type PaddedText<const N: usize> = ([u8; N], u8);

pub struct RowFormatter {
    bytes: Vec<u8>,
    len: usize,
    separator: u8,
    /// The strings `000` to `999`, each followed by `separator`.
    suffixes: Vec<[u8; 4]>,
    /// The strings `0` to `999`, each followed by a newline.
    small_values: Vec<PaddedText<4>>,
}

impl RowFormatter {
    pub fn new(header: &str, separator: u8) -> Self {
        let digit = |n: usize| b'0' + (n % 10) as u8;
        let suffixes = (0..1000).map(|n| [digit(n / 100), digit(n / 10), digit(n), separator]);
        Self {
            bytes: header.into(),
            len: header.len(),
            separator,
            suffixes: suffixes.collect(),
            small_values: (0..1000).map(|value| format_padded(value, b"\n")).collect(),
        }
    }

    /// Appends one row for each of `values`, numbering the heaps consecutively from `heap`.
    pub fn append_rows(&mut self, mut heap: u64, mut values: &[u64]) {
        self.bytes.resize(self.bytes.len().max(self.len + MAX_ROW_BYTES * values.len()), 0);
        let (bytes, mut len) = (&mut self.bytes[..], self.len);
        // Cache `value / 1000` and its text, which consecutive values share in a game with a
        // saltus.
        let mut cached_thousands = (0, format_padded(0, b""));
        while !values.is_empty() {
            let suffixes = &self.suffixes[(heap % 1000) as usize..];
            let chunk;
            (chunk, values) = values.split_at(values.len().min(suffixes.len()));
            let thousands = format_padded::<20>(heap / 1000, b"");
            for (&value, &suffix) in chunk.iter().zip(suffixes) {
                let row = &mut bytes[len..len + MAX_ROW_BYTES];
                let offset = if heap < 1000 {
                    copy_padded(row, 0, format_padded::<4>(heap, &[self.separator]))
                } else {
                    let offset = copy_padded(row, 0, thousands);
                    copy_padded(row, offset, (suffix, 4))
                };
                len += match self.small_values.get(value as usize) {
                    Some(&text) => copy_padded(row, offset, text),
                    None => {
                        if value / 1000 != cached_thousands.0 {
                            cached_thousands = (value / 1000, format_padded(value / 1000, b""));
                        }
                        let [a, b, c, _] = self.suffixes[(value % 1000) as usize];
                        let offset = copy_padded::<20>(row, offset, cached_thousands.1);
                        copy_padded(row, offset, ([a, b, c, b'\n'], 4))
                    }
                };
                heap += 1;
            }
        }
        self.len = len;
    }

    pub fn is_full(&self) -> bool {
        self.len >= FLUSH_THRESHOLD_BYTES
    }

    pub fn write_to(&mut self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.bytes[..std::mem::take(&mut self.len)])
    }
}

fn format_padded<const N: usize>(number: u64, suffix: &[u8]) -> PaddedText<N> {
    let (mut buffer, mut text) = (core::fmt::NumBuffer::new(), [0; N]);
    let digits = number.format_into(&mut buffer).as_bytes();
    text[..digits.len()].copy_from_slice(digits);
    text[digits.len()..][..suffix.len()].copy_from_slice(suffix);
    (text, (digits.len() + suffix.len()) as u8)
}

/// Copies all `N` bytes of `text` to `row` at `offset`, and returns the offset after its first
/// `len`.
fn copy_padded<const N: usize>(row: &mut [u8], offset: usize, (text, len): PaddedText<N>) -> usize {
    row[offset..offset + N].copy_from_slice(&text);
    offset + usize::from(len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_match_std_formatting() {
        let mut rng = fastrand::Rng::with_seed(1);
        for first in [0, 999, 99_000, 9_999_999_999, u64::MAX - 3000] {
            let values: Vec<_> = (0..2500).map(|_| rng.u64(..) >> rng.u32(0..64)).collect();
            let (mut listing, mut text) = (RowFormatter::new("h\n", b';'), Vec::new());
            listing.append_rows(first, &values[..7]);
            listing.append_rows(first + 7, &values[7..]);
            listing.write_to(&mut text).unwrap();
            let rows = (first..).zip(&values).map(|(heap, value)| format!("{heap};{value}\n"));
            assert_eq!(String::from_utf8(text).unwrap(), format!("h\n{}", String::from_iter(rows)));
        }
    }
}
