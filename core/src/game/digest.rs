//! Incremental digest of a value sequence.
//!
//! The values after the leading zeros are split into blocks, and each packed block is hashed
//! together with the previous chain hash. The state is small enough to checkpoint, and the chain
//! hash after 2^k values is equal for games that differ only in their leading zeros.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::packed;

/// Values per hashed block. Changing it changes every digest, and so the dataset format.
const BLOCK_LEN: usize = 1 << 12;

/// Computes the `digest` column of a game from `values`, the values of heaps 0 to `computed_to`.
pub fn compute_digest(values: &[u32]) -> u128 {
    let mut digest = SequenceDigest::default();
    digest.add_values(values);
    digest.finish()
}

/// Streaming hasher for a value sequence. Its fields are part of the checkpoint format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SequenceDigest {
    /// Number of zeros before the first nonzero value.
    pub leading_zeros: u64,
    /// Number of complete blocks hashed.
    pub block_count: u64,
    /// Chain hash of the complete blocks.
    pub chain: u128,
    /// The chain hash after 1, 2, 4, ... values, up to the last complete block.
    pub block_prefix_hashes: Vec<u64>,
    /// Values of the incomplete final block.
    #[serde(with = "packed")]
    pub pending: Vec<u32>,
}

impl SequenceDigest {
    /// Appends `values` to the hashed sequence.
    pub fn add_values(&mut self, mut values: &[u32]) {
        if self.block_count == 0 && self.pending.is_empty() {
            let zeros = values.iter().take_while(|&&value| value == 0).count();
            self.leading_zeros += zeros as u64;
            values = &values[zeros..];
        }
        let mut buffer = Vec::new();
        if !self.pending.is_empty() {
            let (first, rest) = values.split_at(values.len().min(BLOCK_LEN - self.pending.len()));
            self.pending.extend_from_slice(first);
            if self.pending.len() < BLOCK_LEN {
                return;
            }
            let block = std::mem::take(&mut self.pending);
            self.add_block(&block, &mut buffer);
            values = rest;
        }
        let (blocks, rest) = values.as_chunks::<BLOCK_LEN>();
        blocks.iter().for_each(|block| self.add_block(block, &mut buffer));
        self.pending.extend_from_slice(rest);
    }

    /// Returns the digest of all values added so far.
    pub fn finish(&self) -> u128 {
        let last = chain_hash(self.chain, &self.pending, &mut Vec::new());
        xxh3_128([last.to_le_bytes(), u128::from(self.leading_zeros).to_le_bytes()].as_flattened())
    }

    /// Returns a vector whose entry k is the hash of the 2^k values after the leading zeros.
    pub fn prefix_hashes(&self) -> Vec<u64> {
        if self.block_count == 0 {
            hash_short_prefixes(&self.pending)
        } else {
            self.block_prefix_hashes.clone()
        }
    }

    fn add_block(&mut self, block: &[u32], buffer: &mut Vec<u8>) {
        self.chain = chain_hash(self.chain, block, buffer);
        self.block_count += 1;
        if self.block_count == 1 {
            self.block_prefix_hashes = hash_short_prefixes(block);
        } else if self.block_count.is_power_of_two() {
            self.block_prefix_hashes.push(self.chain as u64);
        }
    }
}

fn chain_hash(chain: u128, values: &[u32], buffer: &mut Vec<u8>) -> u128 {
    buffer.clear();
    buffer.reserve(size_of_val(&chain) + 1 + values.len());
    buffer.extend(chain.to_le_bytes());
    packed::pack_values(values, buffer);
    xxh3_128(buffer)
}

/// Computes the prefix hashes of `values`, which is at most one block long.
fn hash_short_prefixes(values: &[u32]) -> Vec<u64> {
    let mut buffer = Vec::with_capacity(32 + values.len());
    let count = values.len().checked_ilog2().map_or(0, |max_exponent| max_exponent + 1);
    (0..count).map(|k| chain_hash(0, &values[..1 << k], &mut buffer) as u64).collect()
}
