//! In-memory history: stores every value unpacked, and supports every engine and theorem.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::batch_sizer::BatchSizer;
use super::step::StepContext;
use super::tuning::BYTES_PER_HEAP;
use crate::engine::{self, Engine};
use crate::stop::Stop;

/// A history that stores every value as a `u32`.
pub struct InMemoryHistory {
    /// The values, shared copy-on-write between equivalent games.
    shared_values: Arc<Vec<u32>>,
    /// The range of this game's values in `shared_values`.
    index_range: Range<usize>,
    /// Size of the engine's tables after its last batch, also used as an estimate after a reload.
    pub engine_bytes: usize,
    /// Never locked: the mutex only makes the history `Sync` when the engine is not.
    engine: Option<Mutex<Box<dyn Engine>>>,
}

impl InMemoryHistory {
    pub fn new(values: Vec<u32>, engine_bytes: usize) -> Self {
        Self {
            index_range: 0..values.len(),
            shared_values: Arc::new(values),
            engine_bytes,
            engine: None,
        }
    }

    #[cfg(test)]
    pub fn set_engine(&mut self, engine: Box<dyn Engine>) {
        self.engine = Some(Mutex::new(engine));
    }

    pub fn values(&self) -> &[u32] {
        &self.shared_values[self.index_range.clone()]
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let table_bytes = if self.engine.is_some() { self.engine_bytes } else { 0 };
        self.shared_values.capacity() * size_of::<u32>() + table_bytes
    }

    /// Computes one batch of heaps below `end`. Returns a stop reason on overflow or memory limit.
    pub fn compute_batch(
        &mut self,
        context: &StepContext,
        batch_sizer: &mut BatchSizer,
        end: u64,
    ) -> Option<Stop> {
        let len = self.index_range.len();
        let max_len =
            context.target_len.min(compute_heap_capacity(context, self.engine_bytes) as u64)
                as usize;
        let end = (batch_sizer.compute_next_batch_end(len as u64).min(end) as usize).min(max_len);
        if end <= len {
            return Some(Stop::Memory);
        }
        let values = Arc::make_mut(&mut self.shared_values);
        values.truncate(self.index_range.end);
        values.drain(..self.index_range.start);
        self.index_range = 0..len;
        if end > values.capacity() {
            // Reallocation may copy, so keep every capacity but the last within `max_len / 2`.
            let capacity = if 4 * end > max_len { max_len } else { 2 * end };
            if values.try_reserve_exact(capacity - len).is_err() {
                return Some(Stop::Memory);
            }
        }
        let engine = self
            .engine
            .get_or_insert_with(|| engine::create_engine(context.rule, context.isa).into());
        let engine = engine.get_mut().unwrap_or_else(PoisonError::into_inner);
        engine.set_thread_count(context.thread_count);
        batch_sizer.time_batch((end - len) as u64, || engine.extend(values, end));
        (self.index_range.end, self.engine_bytes) = (values.len(), engine.count_allocated_bytes());
        // Release capacity that the engine's larger tables now need.
        values.shrink_to(compute_heap_capacity(context, self.engine_bytes));
        engine.has_overflowed().then_some(Stop::Overflow)
    }

    /// Drops the engine and truncates the history to `len` heaps.
    pub fn trim_to_len(&mut self, len: u64) {
        self.engine = None;
        self.index_range.end = self.index_range.end.min(self.index_range.start + len as usize);
    }

    /// Returns the first `len` values of the sequence with `shift` more leading zeros.
    pub fn with_shift(&self, shift: i64, len: u64) -> Self {
        let (zeros, len) = (shift.unsigned_abs() as usize, len as usize);
        if shift > 0 {
            let values = std::iter::repeat_n(0, zeros).chain(self.values().iter().copied());
            return Self::new(values.take(len).collect(), self.engine_bytes);
        }
        let start = self.index_range.start + zeros;
        Self {
            shared_values: self.shared_values.clone(),
            index_range: start..start + len,
            engine: None,
            ..*self
        }
    }
}

/// Returns how many heaps fit the memory limit, given that `engine_bytes` may double in a batch.
fn compute_heap_capacity(context: &StepContext, engine_bytes: usize) -> usize {
    context.memory_limit.saturating_sub(2 * engine_bytes) / BYTES_PER_HEAP
}
