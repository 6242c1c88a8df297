//! Derives the pattern of single-heap outcomes (win or loss) from the value pattern.
//!
//! The outcome period divides the value period and starts no later, so only heaps up to the end of
//! the first value period are read. A wrong candidate period fails within a few heaps, which keeps
//! replays short.

use std::io;
use std::ops::Range;

use super::Game;
use super::history::ReadCursor;
use super::statistics::ValueCount;
use crate::period::Pattern;

/// Initial length of the range in the backward search for the outcome pre-period.
const INITIAL_RANGE_LEN: u64 = 1 << 12;
/// Factor by which that range grows in each iteration.
const RANGE_GROWTH_FACTOR: u64 = 16;

type LossPredicate<'a> = &'a dyn Fn(u32) -> bool;

impl Game {
    /// Computes the least outcome pattern for the value `pattern`. `counts` is the histogram of the
    /// computed heaps, which must include the first period.
    pub(super) fn compute_outcome_pattern(
        &self,
        pattern: Pattern,
        counts: &[ValueCount],
        is_loss: LossPredicate,
    ) -> io::Result<Pattern> {
        let losses = counts.iter().filter(|count| is_loss(count.value));
        let wins_from = losses.map(|count| count.last_heap + 1).max().unwrap_or(0);
        // With a positive saltus, all later values exceed the losing values.
        if pattern.saltus > 0 || wins_from <= pattern.preperiod {
            return Ok(Pattern { preperiod: wins_from, period: 1, saltus: 0 });
        }
        let (start, mut period) = (pattern.preperiod, pattern.period);
        for prime in find_prime_factors(period) {
            while period.is_multiple_of(prime)
                && let shorter = period / prime
                && self
                    .find_outcome_mismatch(start..start + period - shorter, shorter, is_loss, true)?
                    .is_none()
            {
                period = shorter;
            }
        }
        let (mut end, mut range_len) = (start, INITIAL_RANGE_LEN);
        while end > 0 {
            let heaps = end.saturating_sub(range_len)..end;
            if let Some(heap) = self.find_outcome_mismatch(heaps.clone(), period, is_loss, false)? {
                return Ok(Pattern { preperiod: heap + 1, period, saltus: 0 });
            }
            (end, range_len) = (heaps.start, range_len.saturating_mul(RANGE_GROWTH_FACTOR));
        }
        Ok(Pattern { preperiod: 0, period, saltus: 0 })
    }

    /// Finds a heap in `heaps` whose outcome differs from that of the heap `shift` later. Returns
    /// the last such heap unless `accept_any` is set.
    fn find_outcome_mismatch(
        &self,
        mut heaps: Range<u64>,
        shift: u64,
        is_loss: LossPredicate,
        accept_any: bool,
    ) -> io::Result<Option<u64>> {
        let (mut early_cursor, mut late_cursor, mut mismatch) =
            (ReadCursor::default(), ReadCursor::default(), None);
        while !heaps.is_empty() && (mismatch.is_none() || !accept_any) {
            let mut early = self.read_chunk(&mut early_cursor, heaps.clone())?;
            while !early.is_empty() {
                let first = heaps.start + shift;
                let late = self.read_chunk(&mut late_cursor, first..first + early.len() as u64)?;
                let differs = |(&a, &b): (&u32, &u32)| a != b && is_loss(a) != is_loss(b);
                let mut pairs = early.iter().zip(late);
                let index =
                    if accept_any { pairs.position(differs) } else { pairs.rposition(differs) };
                mismatch = index.map(|index| heaps.start + index as u64).or(mismatch);
                heaps.start += late.len() as u64;
                early = &early[late.len()..];
            }
        }
        Ok(mismatch)
    }
}

/// Returns the distinct prime factors of `number`.
fn find_prime_factors(mut number: u64) -> Vec<u64> {
    let mut primes = Vec::new();
    for divisor in 2.. {
        if divisor * divisor > number {
            break;
        }
        if number.is_multiple_of(divisor) {
            primes.push(divisor);
        }
        while number.is_multiple_of(divisor) {
            number /= divisor;
        }
    }
    primes.extend((number > 1).then_some(number));
    primes
}
