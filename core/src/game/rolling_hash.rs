//! Polynomial rolling hash (Rabin–Karp) over a range of values.
//!
//! The hashes are part of the checkpoint format. A match yields only a candidate period, which is
//! then verified on the values.

/// An odd multiplier with well-mixed bits, for a hash modulo 2^64.
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

/// Returns the sum of `values[i] * BASE^(values.len() - i)`, modulo 2^64.
pub fn hash_values(values: &[u32]) -> u64 {
    let powers = [4, 3, 2, 1].map(|exponent| BASE.wrapping_pow(exponent));
    // Unroll by four, so that only one multiplication in five is on the dependency chain.
    let (chunks, rest) = values.as_chunks::<4>();
    let hash = chunks.iter().fold(0u64, |hash, chunk| {
        let terms =
            chunk.iter().zip(powers).map(|(&value, power)| power.wrapping_mul(value.into()));
        hash.wrapping_mul(powers[0]).wrapping_add(terms.fold(0, u64::wrapping_add))
    });
    rest.iter().fold(hash, |hash, &value| hash.wrapping_add(value.into()).wrapping_mul(BASE))
}

/// Yields the hash of each window of `width` values after the first, whose hash is `first_hash`.
pub fn roll_hash(values: &[u32], width: usize, first_hash: u64) -> impl Iterator<Item = u64> {
    let outgoing_factor = BASE.wrapping_pow(width as u32 + 1);
    values.iter().zip(&values[width..]).scan(first_hash, move |hash, (&outgoing, &incoming)| {
        let delta = BASE
            .wrapping_mul(incoming.into())
            .wrapping_sub(outgoing_factor.wrapping_mul(outgoing.into()));
        *hash = hash.wrapping_mul(BASE).wrapping_add(delta);
        Some(*hash)
    })
}
