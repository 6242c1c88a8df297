//! Read access to a game's values: from memory, by replay, or by extending a proved period.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::PoisonError;

use super::history::{HistoryStorage, ReadCursor};
use super::{Game, GameState};
use crate::misere::PositionSearchError;
use crate::period::Pattern;

/// Values per visitor call: enough to amortize the call, and few enough to stay in cache.
const BLOCK_LEN: usize = 1 << 12;
/// Maximum length of a period that is cached instead of replayed for each repetition.
const MAX_CACHED_PERIOD: u64 = 1 << 18;

/// Shorter periods are expanded to at least this length, to reduce the overhead per repetition.
const MIN_EXPANDED_PERIOD: u64 = 256;

/// An error from reading a game's values.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    /// The heap is beyond the computed range of an unproved game.
    #[error("heap {heap} has not been computed, and the game is not proved")]
    NotComputed {
        /// The first requested heap that is not computed.
        heap: u64,
    },
    /// A requested value exceeds `u64::MAX`.
    #[error("the requested value overflows 64 bits")]
    Overflow,
    /// The result vector cannot be allocated.
    #[error("cannot allocate memory for {count} values")]
    AllocationFailed {
        /// The number of values requested.
        count: u64,
    },
    /// Reading the spill file failed.
    #[error("cannot read values from the spill file")]
    SpillFile(#[from] io::Error),
    /// The exact search of a misère position beyond the quotient has no result.
    #[error(transparent)]
    PositionSearch(#[from] PositionSearchError),
}

impl Game {
    /// Supplies a `pattern` that was proved elsewhere, with the `values` of its first period. The game
    /// then has a value for every heap from the pre-period on, although the heaps between its computed
    /// range and the pre-period stay unknown.
    ///
    /// The pattern is trusted. It does not affect [`Self::proof`], [`Self::summary`] or checkpoints.
    ///
    /// # Panics
    ///
    /// Panics if this is a misère game, or if `values` is not exactly one nonempty period.
    pub fn set_cycle(&mut self, pattern: Pattern, values: Vec<u32>) {
        assert!(!self.rule.is_misere(), "a misère game's values depend on its own quotient");
        assert!(!values.is_empty() && values.len() as u64 == pattern.period, "expected one period");
        self.imported_cycle = Some((pattern, values));
    }

    /// Returns the pattern of the game's proof, or else the pattern from [`Self::set_cycle`].
    pub fn proved_pattern(&self) -> Option<Pattern> {
        let imported_pattern = self.imported_cycle.as_ref().map(|&(pattern, _)| pattern);
        self.proof.as_ref().map(|proof| proof.pattern).or(imported_pattern)
    }

    /// Returns the pattern and values from [`Self::set_cycle`], unless the game has its own proof.
    pub(crate) fn imported_cycle(&self) -> Option<(Pattern, &[u32])> {
        let (pattern, values) = self.imported_cycle.as_ref().filter(|_| self.proof.is_none())?;
        Some((*pattern, values))
    }

    /// Returns whether the value of `heap` is available without computing more heaps.
    pub fn has_value(&self, heap: u64) -> bool {
        heap < self.len()
            || self.proof.is_some()
            || self.imported_cycle().is_some_and(|(pattern, _)| heap >= pattern.preperiod)
    }

    /// Returns the value of `heap`, which must have been computed unless the game is proved.
    pub fn value(&self, heap: u64) -> Result<u64, ValueError> {
        let (base_heap, value_offset) = match self.proved_pattern() {
            _ if !self.has_value(heap) => return Err(ValueError::NotComputed { heap }),
            Some(Pattern { preperiod, period, saltus }) if heap >= preperiod => {
                let period_count = (heap - preperiod) / period;
                (heap - period_count * period, period_count.checked_mul(saltus))
            }
            _ => (heap, Some(0)),
        };
        let value = self.range(base_heap..base_heap + 1)?[0];
        value_offset
            .and_then(|value_offset| value_offset.checked_add(value))
            .ok_or(ValueError::Overflow)
    }

    /// Returns the values of `heaps`, which must have been computed unless the game is proved.
    pub fn range(&self, heaps: Range<u64>) -> Result<Vec<u64>, ValueError> {
        self.check_range(&heaps)?;
        let (mut values, count) = (Vec::new(), heaps.end.saturating_sub(heaps.start));
        let capacity = usize::try_from(count).unwrap_or(usize::MAX);
        values.try_reserve_exact(capacity).map_err(|_| ValueError::AllocationFailed { count })?;
        self.values(heaps, &mut |block| {
            values.extend_from_slice(block);
            ControlFlow::Continue(())
        })?;
        Ok(values)
    }

    /// Iterates over the values from heap 0: the computed values, or all values of a proved game.
    pub fn iter(&self) -> ValueIter<'_> {
        self.iter_from(0)
    }

    /// Like [`Self::iter`], but starts at `heap`.
    pub fn iter_from(&self, heap: u64) -> ValueIter<'_> {
        ValueIter {
            game: self,
            next_heap: heap,
            batch_size: 1,
            buffered: Vec::new().into_iter(),
            error: None,
        }
    }

    /// Passes the values of `heaps` to `visit` in consecutive blocks, until `visit` breaks.
    ///
    /// This is the fastest way to read many values, and buffers only one block.
    pub fn values(
        &self,
        heaps: Range<u64>,
        visit: &mut dyn FnMut(&[u64]) -> ControlFlow<()>,
    ) -> Result<(), ValueError> {
        self.check_range(&heaps)?;
        let capacity = heaps.end.saturating_sub(heaps.start).min(BLOCK_LEN as u64) as usize;
        // Move the cursor out of the mutex, so that neither `visit` nor another thread blocks on
        // it.
        let lock_cursor = || self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
        let cursor = std::mem::take(&mut *lock_cursor());
        let mut buffer =
            BlockBuffer { block: Vec::with_capacity(capacity), visit, should_continue: true };
        let mut reader = RangeReader { game: self, cursor };
        match self.proved_pattern() {
            Some(pattern) => reader.emit_periodic_values(pattern, heaps, &mut buffer)?,
            None => reader.emit_computed_values(heaps, 0, &mut buffer)?,
        }
        *lock_cursor() = reader.cursor;
        if buffer.should_continue && !buffer.block.is_empty() {
            // This is the last block, so there is nothing left to skip.
            let _ = (buffer.visit)(&buffer.block);
        }
        Ok(())
    }

    fn check_range(&self, heaps: &Range<u64>) -> Result<(), ValueError> {
        let heap = heaps.start.max(self.len());
        if heap < heaps.end && !self.has_value(heap) {
            return Err(ValueError::NotComputed { heap });
        }
        Ok(())
    }

    /// Returns a prefix of the values of `heaps`, non-empty unless `heaps` is empty. All of `heaps`
    /// must be computed.
    pub(super) fn read_chunk<'a>(
        &'a self,
        cursor: &'a mut ReadCursor,
        heaps: Range<u64>,
    ) -> io::Result<&'a [u32]> {
        match &self.state {
            GameState::Normal(history) => history.read_chunk(&self.make_context(), cursor, heaps),
            GameState::Misere(search) => {
                Ok(&search.values()[heaps.start as usize..heaps.end as usize])
            }
        }
    }

    /// Returns the values of `period`, a proof's first period, from the cache. Returns `None` if
    /// the history is in memory or the period exceeds `MAX_CACHED_PERIOD`.
    fn load_cached_period(&self, period: Range<u64>) -> io::Result<Option<&[u32]>> {
        if let Some((_, values)) = self.imported_cycle() {
            return Ok(Some(values));
        }
        if let GameState::Normal(history) = &self.state
            && !matches!(history.storage, HistoryStorage::InMemory(_))
            && period.end - period.start <= MAX_CACHED_PERIOD
            && self.cached_period.get().is_none()
        {
            let values = history.collect_values(&self.make_context(), period)?;
            self.cached_period.get_or_init(|| values);
        }
        Ok(self.cached_period.get().map(Vec::as_slice))
    }
}

struct RangeReader<'a> {
    game: &'a Game,
    cursor: ReadCursor,
}

impl RangeReader<'_> {
    fn emit_periodic_values(
        &mut self,
        Pattern { preperiod, period, saltus }: Pattern,
        heaps: Range<u64>,
        buffer: &mut BlockBuffer,
    ) -> Result<(), ValueError> {
        self.emit_computed_values(heaps.start..heaps.end.min(preperiod), 0, buffer)?;
        let periodic_offset = heaps.start.saturating_sub(preperiod);
        let mut remaining = heaps.end.saturating_sub(preperiod + periodic_offset);
        if remaining == 0 || !buffer.should_continue {
            return Ok(());
        }
        let first_period = preperiod..preperiod + period;
        let cached = self.game.load_cached_period(first_period.clone())?;
        // Expand a short period, to avoid one call for every few values.
        let expanded = if period < MIN_EXPANDED_PERIOD && remaining > 2 * MIN_EXPANDED_PERIOD {
            let values =
                cached.map_or_else(|| self.game.read_chunk(&mut self.cursor, first_period), Ok)?;
            expand_period(values, saltus, MIN_EXPANDED_PERIOD.div_ceil(period))
        } else {
            None
        };
        let repeat_count = expanded.as_ref().map_or(1, |values| values.len() as u64 / period);
        let (cached, period, saltus) =
            (expanded.as_deref().or(cached), repeat_count * period, repeat_count * saltus);
        let (mut start, mut period_count) = (periodic_offset % period, periodic_offset / period);
        while buffer.should_continue && remaining > 0 {
            let end = start + remaining.min(period - start);
            let value_offset = period_count.checked_mul(saltus).ok_or(ValueError::Overflow)?;
            match cached {
                Some(values) => {
                    buffer.push_values(&values[start as usize..end as usize], value_offset)?
                }
                None => self.emit_computed_values(
                    preperiod + start..preperiod + end,
                    value_offset,
                    buffer,
                )?,
            }
            (remaining, start, period_count) = (remaining - (end - start), 0, period_count + 1);
        }
        Ok(())
    }

    /// Writes the values of the computed `heaps` to `buffer`, adding `value_offset` to each.
    #[inline]
    fn emit_computed_values(
        &mut self,
        mut heaps: Range<u64>,
        value_offset: u64,
        buffer: &mut BlockBuffer,
    ) -> Result<(), ValueError> {
        while buffer.should_continue && !heaps.is_empty() {
            let values = self.game.read_chunk(&mut self.cursor, heaps.clone())?;
            heaps.start += values.len() as u64;
            buffer.push_values(values, value_offset)?;
        }
        Ok(())
    }
}

/// Repeats `period` `repeat_count` times, adding `saltus` each time. Returns `None` on overflow.
fn expand_period(period: &[u32], saltus: u64, repeat_count: u64) -> Option<Vec<u32>> {
    let offset_period =
        |repeat_index| period.iter().map(move |&value| u64::from(value) + repeat_index * saltus);
    (0..repeat_count).flat_map(offset_period).map(|value| value.try_into().ok()).collect()
}

/// Buffers values into full blocks for a visitor.
struct BlockBuffer<'a> {
    block: Vec<u64>,
    visit: &'a mut dyn FnMut(&[u64]) -> ControlFlow<()>,
    /// False once `visit` has returned `Break`.
    should_continue: bool,
}

impl BlockBuffer<'_> {
    #[inline]
    fn push_values(&mut self, mut values: &[u32], value_offset: u64) -> Result<(), ValueError> {
        let max_value = u64::MAX - value_offset;
        if max_value < u32::MAX.into() && values.iter().any(|&value| u64::from(value) > max_value) {
            return Err(ValueError::Overflow);
        }
        while self.should_continue && !values.is_empty() {
            let first;
            (first, values) = values.split_at(values.len().min(BLOCK_LEN - self.block.len()));
            self.block.extend(first.iter().map(|&value| u64::from(value) + value_offset));
            if self.block.len() == BLOCK_LEN {
                self.should_continue = (self.visit)(&self.block).is_continue();
                self.block.clear();
            }
        }
        Ok(())
    }
}

/// An iterator over a game's values in heap order, created by [`Game::iter`].
pub struct ValueIter<'a> {
    game: &'a Game,
    /// The first heap after the buffered values.
    next_heap: u64,
    /// Size of the next fetch. It starts at 1 and doubles, since callers may read few values.
    batch_size: u64,
    buffered: std::vec::IntoIter<u64>,
    error: Option<ValueError>,
}

impl ValueIter<'_> {
    /// Returns the error that ended the iteration early, if any.
    pub fn error(&self) -> Option<&ValueError> {
        self.error.as_ref()
    }
}

impl Iterator for ValueIter<'_> {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let heap_bound = if self.game.proof.is_some() { u64::MAX } else { self.game.len() };
        while self.buffered.len() == 0 && self.next_heap < heap_bound && self.error.is_none() {
            let end = self.next_heap.saturating_add(self.batch_size).min(heap_bound);
            match self.game.range(self.next_heap..end) {
                Ok(values) => {
                    (self.buffered, self.next_heap) = (values.into_iter(), end);
                    self.batch_size = (2 * self.batch_size).min(BLOCK_LEN as u64);
                }
                // Retry one value at a time, since values before the overflow are valid.
                Err(ValueError::Overflow) if self.batch_size > 1 => self.batch_size = 1,
                Err(error) => self.error = Some(error),
            }
        }
        self.buffered.next()
    }
}

impl<'a> IntoIterator for &'a Game {
    type Item = u64;
    type IntoIter = ValueIter<'a>;

    fn into_iter(self) -> ValueIter<'a> {
        self.iter()
    }
}
