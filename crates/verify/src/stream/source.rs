//! The untrusted supplier of values. An incorrect value makes the check fail.

use super::plan::StreamClaim;
use nimsweep_core::engine::two_heap::WindowedEngine;
use nimsweep_core::engine::{Engine, Isa, create_engine};
use nimsweep_core::rule::Rule;

/// A function that returns the values of the given number of next heaps.
pub type ValueReader<'a> = Box<dyn FnMut(usize) -> Vec<u32> + Send + 'a>;

/// A sequence of values that can be read from any heap at which the caller has a state.
pub trait ValueSource: Sync {
    /// Returns a reader that starts at heap `start`. `head` holds the first values, and `previous`
    /// holds at least one state of values before `start`, or all of them.
    fn start_reader(&self, head: &[u16], start: usize, previous: &[u16]) -> ValueReader<'_>;
}

/// Supplies values from the engines. Past the claimed rare heaps, it assumes that every heap is
/// common, and omits the witness search that the checker performs.
pub struct EngineSource<'a> {
    pub rule: &'a Rule,
    pub claim: &'a StreamClaim,
    pub isa: Isa,
}

enum ReaderEngine {
    InMemory(Box<dyn Engine>),
    Windowed(Box<WindowedEngine>),
}

impl EngineSource<'_> {
    /// Returns the length of the head of the engine's window.
    fn compute_window_head_len(&self) -> usize {
        self.claim.state_len - self.claim.moves.max_removal
    }

    /// Returns a windowed engine if `values` has both a head and a state, and otherwise an engine
    /// that needs all values.
    fn create_reader_engine(&self, values: &[u32]) -> ReaderEngine {
        if values.len() < self.compute_window_head_len() + self.claim.state_len {
            return ReaderEngine::InMemory(create_engine(self.rule, self.isa));
        }
        let max_small_part = self.compute_window_head_len() - 1;
        let engine =
            WindowedEngine::new(self.rule, self.isa, self.claim.mask, max_small_part, values);
        // Only values above `max_value` are unsupported, and the checker rejects those.
        engine.map_or_else(
            || ReaderEngine::InMemory(create_engine(self.rule, self.isa)),
            |engine| ReaderEngine::Windowed(Box::new(engine)),
        )
    }

    /// Returns the number of values that can be evicted from a window of length `len`.
    fn count_evictable(&self, len: usize) -> usize {
        let count = len.saturating_sub(self.compute_window_head_len() + self.claim.state_len);
        count - count % WindowedEngine::EVICTION_UNIT
    }
}

impl ValueSource for EngineSource<'_> {
    fn start_reader(&self, head: &[u16], start: usize, previous: &[u16]) -> ValueReader<'_> {
        let state = &previous[previous.len().saturating_sub(self.claim.state_len)..];
        let head = &head[..start - self.count_evictable(start) - state.len()];
        let mut values: Vec<u32> = head.iter().chain(state).map(|&value| value.into()).collect();
        let mut engine = self.create_reader_engine(&values);
        let (head_len, state_len) = (self.compute_window_head_len(), self.claim.state_len);
        Box::new(move |count| {
            let (first_index, len) = (values.len(), values.len() + count);
            values.reserve_exact(count);
            if let ReaderEngine::InMemory(in_memory) = &mut engine {
                let min_window_len = head_len + state_len;
                let end = if first_index < min_window_len { len.min(min_window_len) } else { len };
                in_memory.extend(&mut values, end);
                if end >= min_window_len {
                    engine = self.create_reader_engine(&values);
                }
            }
            match &mut engine {
                ReaderEngine::InMemory(in_memory) => in_memory.extend(&mut values, len),
                ReaderEngine::Windowed(windowed) => windowed.replay(&mut values, len),
            }
            let batch = values[first_index..].to_vec();
            if let ReaderEngine::Windowed(windowed) = &mut engine {
                let evicted_count = self.count_evictable(len);
                values.drain(head_len..head_len + evicted_count);
                windowed.record_eviction(evicted_count);
            }
            batch
        })
    }
}
