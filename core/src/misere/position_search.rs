//! Exact evaluation of misère positions, by a memoized depth-first search of the game tree.
//!
//! A partial quotient is valid only for positions in which every heap is within its range: a larger
//! heap can distinguish two positions that share an element. The memoization key is therefore the
//! whole position. It is simplified only by identities that hold in every misère sum: a heap with no
//! move equals 0, and so does the sum of two heaps that equal a Nim heap of size 1.

use std::collections::HashMap;

use super::quotient::Quotient;
use super::tuning::{
    BYTES_PER_OPTION, BYTES_PER_POSITION, MIN_OPTION_LIMIT, POSITION_POLL_INTERVAL,
};
use crate::rule::Rule;
use crate::{Cancellation, GameProgress};

/// The largest heap that an exact search accepts.
pub const MAX_SEARCH_HEAP: u64 = 1 << 20;

/// The reason that an exact search of a misère position has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PositionSearchError {
    /// A heap is larger than [`MAX_SEARCH_HEAP`].
    #[error("heap {0} exceeds {MAX_SEARCH_HEAP}, the largest heap of an exact misère search")]
    HeapTooLarge(u64),
    /// The search reached its memory limit or its work limit.
    #[error("the position has too many subpositions for an exact misère search")]
    LimitExceeded,
    /// The caller cancelled the search.
    #[error("the exact misère search was cancelled")]
    Cancelled,
}

/// The limits of an exact search.
#[derive(Clone, Copy, Debug)]
pub struct PositionSearchLimits {
    /// Maximum memory usage, in bytes.
    pub max_bytes: usize,
    /// Maximum number of options to visit.
    pub max_option_count: u64,
}

impl PositionSearchLimits {
    /// Creates limits of `max_bytes` of memory, and of an amount of work that grows with it.
    pub fn from_max_bytes(max_bytes: usize) -> Self {
        let max_option_count = (max_bytes as u64 / BYTES_PER_OPTION).max(MIN_OPTION_LIMIT);
        Self { max_bytes, max_option_count }
    }
}

/// Heap sizes in descending order.
type Position = Box<[u32]>;

/// A function of a position that is defined by the function's values on the position's options.
pub trait PositionEvaluator {
    type Value: Clone;
    /// The memory that a value owns outside the cache entry, in bytes.
    const VALUE_BYTES: usize;

    /// Returns the value of `position` if it is known without a search.
    fn look_up_value(&self, position: &[u32]) -> Option<Self::Value>;
    /// Returns whether an option with `value` makes the remaining options irrelevant.
    fn is_decisive(value: &Self::Value) -> bool;
    fn combine_options(option_values: &[Self::Value]) -> Self::Value;
}

/// Evaluates whether the player to move wins.
pub struct OutcomeEvaluator {
    pub quotient: Quotient,
    /// The element of each heap for which `quotient` is valid.
    pub elements: Vec<u64>,
}

impl PositionEvaluator for OutcomeEvaluator {
    type Value = bool;
    const VALUE_BYTES: usize = 0;

    fn look_up_value(&self, position: &[u32]) -> Option<bool> {
        let element = position.iter().try_fold(0, |product, &heap| {
            Some(self.quotient.multiply_elements(product, *self.elements.get(heap as usize)?))
        })?;
        Some(!self.quotient.is_p(element))
    }

    fn is_decisive(&is_won: &bool) -> bool {
        !is_won
    }

    fn combine_options(option_values: &[bool]) -> bool {
        option_values.is_empty() || option_values.contains(&false)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum HeapKind {
    NoMove,
    /// The heap equals a Nim heap of size 1: each of its moves ends play in it.
    Star,
    Other,
}

/// A position whose options are being evaluated.
struct SearchFrame<V> {
    position: Position,
    /// The options whose values are not yet known. The least is last.
    pending_options: Vec<Position>,
    option_values: Vec<V>,
}

/// A search whose cache and limits are shared by successive calls of [`Self::evaluate_position`].
pub struct PositionSearch<'a, E: PositionEvaluator> {
    rule: &'a Rule,
    evaluation: E,
    limits: PositionSearchLimits,
    cancellation: &'a mut dyn Cancellation,
    heap_kinds: Vec<HeapKind>,
    /// The least heap that has a move, which represents every [`HeapKind::Star`].
    least_star: Option<u32>,
    cache: HashMap<Position, E::Value>,
    memory_usage: usize,
    option_count: u64,
}

impl<'a, E: PositionEvaluator> PositionSearch<'a, E> {
    pub fn new(
        rule: &'a Rule,
        evaluation: E,
        limits: PositionSearchLimits,
        cancellation: &'a mut dyn Cancellation,
    ) -> Self {
        Self {
            rule,
            evaluation,
            limits,
            cancellation,
            heap_kinds: vec![HeapKind::NoMove],
            least_star: None,
            cache: HashMap::new(),
            memory_usage: 0,
            option_count: 0,
        }
    }

    /// Returns the value of the sum of `heaps`. The search keeps an explicit stack, because its
    /// depth can reach the number of counters.
    pub fn evaluate_position(&mut self, heaps: &[u64]) -> Result<E::Value, PositionSearchError> {
        self.charge_option()?;
        self.classify_heaps(heaps.iter().copied().max().unwrap_or(0))?;
        let root = self.simplify_position(heaps.iter().map(|&heap| heap as u32));
        if let Some(value) = self.find_value(&root) {
            return Ok(value);
        }
        self.memory_usage += Self::estimate_bytes(&root);
        let mut stack = vec![self.expand_position(root)?];
        loop {
            let frame = stack.last_mut().expect("the root frame returns when it is popped");
            if !frame.option_values.last().is_some_and(E::is_decisive)
                && let Some(option) = frame.pending_options.pop()
            {
                match self.cache.get(&option) {
                    Some(value) => {
                        frame.option_values.push(value.clone());
                        self.memory_usage -= Self::estimate_bytes(&option);
                    }
                    None => stack.push(self.expand_position(option)?),
                }
                continue;
            }
            let value = E::combine_options(&frame.option_values);
            let skipped_options = frame.pending_options.iter();
            self.memory_usage -=
                skipped_options.map(|option| Self::estimate_bytes(option)).sum::<usize>();
            self.cache.insert(std::mem::take(&mut frame.position), value.clone());
            stack.pop();
            match stack.last_mut() {
                Some(parent) => parent.option_values.push(value),
                None => return Ok(value),
            }
        }
    }

    /// Lists the options of `position`. It stops at a known option that is decisive, which avoids
    /// searching the others.
    fn expand_position(
        &mut self,
        position: Position,
    ) -> Result<SearchFrame<E::Value>, PositionSearchError> {
        let (mut pending_options, mut option_values) = (Vec::new(), Vec::new());
        let is_first_of_size =
            |&index: &usize| index == 0 || position[index - 1] != position[index];
        'heaps: for index in (0..position.len()).filter(is_first_of_size) {
            let other_heaps = position[..index].iter().chain(&position[index + 1..]).copied();
            for parts in self.rule.options(position[index].into()) {
                self.charge_option()?;
                let parts = parts.into_iter().map(|part| part as u32);
                let option = self.simplify_position(other_heaps.clone().chain(parts));
                let Some(value) = self.find_value(&option) else {
                    self.memory_usage += Self::estimate_bytes(&option);
                    pending_options.push(option);
                    continue;
                };
                option_values.push(value);
                if option_values.last().is_some_and(E::is_decisive) {
                    break 'heaps;
                }
            }
        }
        pending_options.sort_unstable_by(|a, b| b.cmp(a));
        Ok(SearchFrame { position, pending_options, option_values })
    }

    fn find_value(&self, position: &[u32]) -> Option<E::Value> {
        self.evaluation.look_up_value(position).or_else(|| self.cache.get(position).cloned())
    }

    /// Extends `heap_kinds` to `max_heap`.
    fn classify_heaps(&mut self, max_heap: u64) -> Result<(), PositionSearchError> {
        if max_heap > MAX_SEARCH_HEAP {
            return Err(PositionSearchError::HeapTooLarge(max_heap));
        }
        for heap in self.heap_kinds.len() as u64..=max_heap {
            self.charge_option()?;
            let has_move = |&part: &u64| self.heap_kinds[part as usize] != HeapKind::NoMove;
            let mut options = self.rule.options(heap).peekable();
            let kind = if options.peek().is_none() {
                HeapKind::NoMove
            } else if options.any(|parts| parts.iter().any(has_move)) {
                HeapKind::Other
            } else {
                self.least_star.get_or_insert(heap as u32);
                HeapKind::Star
            };
            self.heap_kinds.push(kind);
        }
        Ok(())
    }

    fn simplify_position(&self, heaps: impl Iterator<Item = u32>) -> Position {
        let (mut position, mut has_star) = (Vec::with_capacity(heaps.size_hint().0), false);
        for heap in heaps {
            match self.heap_kinds[heap as usize] {
                HeapKind::NoMove => {}
                HeapKind::Star => has_star = !has_star,
                HeapKind::Other => position.push(heap),
            }
        }
        position.extend(self.least_star.filter(|_| has_star));
        position.sort_unstable_by(|a, b| b.cmp(a));
        position.into()
    }

    /// Estimates the memory of `position` while it is pending, on the stack or cached.
    fn estimate_bytes(position: &[u32]) -> usize {
        BYTES_PER_POSITION + E::VALUE_BYTES + size_of_val(position)
    }

    fn charge_option(&mut self) -> Result<(), PositionSearchError> {
        self.option_count += 1;
        if self.option_count > self.limits.max_option_count
            || self.memory_usage > self.limits.max_bytes
        {
            return Err(PositionSearchError::LimitExceeded);
        }
        let heap = self.heap_kinds.len() as u64 - 1;
        let progress = GameProgress { heap, memory_usage: self.memory_usage };
        let is_cancelled = self.option_count.is_multiple_of(POSITION_POLL_INTERVAL)
            && self.cancellation.poll(progress).is_break();
        if is_cancelled { Err(PositionSearchError::Cancelled) } else { Ok(()) }
    }
}
