//! Fixed-width packing: each block uses 1, 2 or 4 bytes per value, the smallest that fits.
//!
//! Digests and checkpoints depend on this encoding, so it must never change.

use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, Error};
use serde::ser::{Serialize, Serializer};

/// Values per stored block. This bounds the buffer size for saving and loading.
pub const PACKED_BLOCK_LEN: usize = 1 << 16;

/// Appends the width in bytes to `bytes`, then `values` at that width in little-endian order.
pub fn pack_values(values: &[u32], bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.push(1);
    let combined_bits = append_low_bytes(values, bytes);
    if combined_bits > 0xff {
        let width = if combined_bits > 0xffff { 4 } else { 2 };
        bytes.truncate(start);
        bytes.push(width as u8);
        append_with_width(width, values, bytes);
    }
}

/// Appends `values` to `bytes` in little-endian order, with `width` bytes each.
pub fn append_with_width(width: usize, values: &[u32], bytes: &mut Vec<u8>) {
    match width {
        1 => bytes.extend(values.iter().map(|&value| value as u8)),
        2 => bytes.extend(values.iter().flat_map(|&value| (value as u16).to_le_bytes())),
        _ => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
    }
}

/// Appends the low byte of each of `values` to `bytes`, and returns the bitwise OR of `values`.
pub fn append_low_bytes(values: &[u32], bytes: &mut Vec<u8>) -> u32 {
    let (start, mut combined_bits) = (bytes.len(), 0);
    bytes.resize(start + values.len(), 0);
    for (byte, &value) in bytes[start..].iter_mut().zip(values) {
        (*byte, combined_bits) = (value as u8, combined_bits | value);
    }
    combined_bits
}

/// Packs `values` into a new block.
pub fn pack_block(values: &[u32]) -> Arc<[u8]> {
    let mut bytes = Vec::new();
    pack_values(values, &mut bytes);
    bytes.into()
}

/// Returns the width and payload of `block`, or `None` if it is not valid [`pack_values`] output.
pub fn parse_block(block: &[u8]) -> Option<(usize, &[u8])> {
    let (&width, bytes) = block.split_first()?;
    let width = usize::from(width);
    (matches!(width, 1 | 2 | 4) && bytes.len().is_multiple_of(width)).then_some((width, bytes))
}

/// Decodes `bytes`, a payload slice with `width` bytes per value, and appends it to `values`.
pub fn unpack_into(width: usize, bytes: &[u8], values: &mut Vec<u32>) {
    fn unpack_with_width<const WIDTH: usize>(bytes: &[u8], values: &mut Vec<u32>) {
        let value =
            |bytes: &[u8; WIDTH]| bytes.iter().rfold(0, |high, &low| high << 8 | low as u32);
        values.extend(bytes.as_chunks::<WIDTH>().0.iter().map(value));
    }
    match width {
        1 => unpack_with_width::<1>(bytes, values),
        2 => unpack_with_width::<2>(bytes, values),
        _ => unpack_with_width::<4>(bytes, values),
    }
}

/// Decodes a `block` written by [`pack_values`].
pub fn unpack_block(block: &[u8]) -> Vec<u32> {
    let mut values = Vec::new();
    unpack_into(block[0].into(), &block[1..], &mut values);
    values
}

/// Serializes `values` as a sequence of packed blocks, for `#[serde(with = "packed")]`.
pub fn serialize<S: Serializer>(values: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
    struct SerializedBlock<'a>(&'a [u32]);
    impl Serialize for SerializedBlock<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(&pack_block(self.0))
        }
    }
    serializer.collect_seq(values.chunks(PACKED_BLOCK_LEN).map(SerializedBlock))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
    let blocks = Vec::<&[u8]>::deserialize(deserializer)?;
    let blocks: Option<Vec<_>> = blocks.into_iter().map(parse_block).collect();
    let blocks = blocks.ok_or_else(|| Error::custom("invalid width or length in packed block"))?;
    let count = blocks.iter().map(|(width, bytes)| bytes.len() / width).sum();
    let mut values = Vec::with_capacity(count);
    for (width, bytes) in blocks {
        unpack_into(width, bytes, &mut values);
    }
    Ok(values)
}
