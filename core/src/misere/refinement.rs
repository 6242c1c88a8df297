//! Candidate refinement: enlarges a candidate by tracking the counts of some heap sizes.
//!
//! Each selected heap's element is replaced by an eventually cyclic counter. Each element of the
//! product of the monoid and the counters is labelled P or N from its least position, and the
//! product is then reduced. It refines the monoid, so correct predictions remain correct.

use std::sync::Arc;

use num_integer::Integer;

use super::candidate::{CandidateChecker, QuotientCandidate};
use super::coroutine::WorkBudget;
use super::monoid::{BipartiteMonoid, CayleyTable, ElementOrigin, HeapMultiset, MonoidProduct};
use super::options::OptionElements;
use super::reduce::reduce_candidate;
use super::tuning::{CODE_SURCHARGE_THRESHOLD, SURCHARGE_PER_CODE};
use crate::rule::Rule;

/// Sentinel in `element_indices` for a code that no position has reached.
const UNVISITED: u32 = u32::MAX;
/// Number of elements labelled between two reports to the work budget.
const ELEMENTS_PER_REPORT: usize = 256;

/// Counts the heaps of one size from 0 to `index + period - 1`, then wraps to `index`.
#[derive(Clone, Copy)]
struct CyclicCounter {
    heap: usize,
    index: u32,
    period: u32,
}

/// Returns the first candidate for a new heap that matches no element of `checker`'s quotient.
pub async fn build_initial_candidate(
    checker: &CandidateChecker,
    budget: &WorkBudget,
) -> QuotientCandidate {
    let counter = CyclicCounter { heap: checker.candidate.elements.len(), index: 2, period: 2 };
    let labelled = label_product(checker, &[counter], None, budget).await;
    reduce_candidate(
        labelled.expect("label_product cannot return None when failure is None"),
        budget,
    )
    .await
}

/// Returns a candidate that is correct up to and including `failure`, `checker`'s least failure.
pub async fn refine_candidate(
    checker: &CandidateChecker,
    failure: &HeapMultiset,
    budget: &WorkBudget,
) -> QuotientCandidate {
    let counter = |&(heap, count): &(usize, u32)| {
        let (index, period) = checker.table.find_index_and_period(checker.candidate.elements[heap]);
        let index = index.max(count - 1);
        // A high count suggests a long cycle, which a counter with a short period cannot represent.
        let min_period = (index.saturating_sub(4) / 2 * 2).max(2);
        CyclicCounter { heap, index, period: period.lcm(&min_period) }
    };
    let counters: Vec<_> = failure.iter().map(counter).collect();
    for subset_size in 1..=counters.len() {
        let mut chosen = Some((0..subset_size).collect::<Vec<_>>());
        while let Some(indices) = chosen {
            let selected_counters: Vec<_> = indices.iter().map(|&index| counters[index]).collect();
            if let Some(labelled) =
                label_product(checker, &selected_counters, Some(failure), budget).await
            {
                return reduce_candidate(labelled, budget).await;
            }
            chosen = find_next_combination(indices, counters.len());
        }
    }
    unreachable!(
        "a counter for every heap of `failure` makes it a least position, labelled correctly"
    )
}

/// Returns the lexicographically next combination of `indices.len()` indices below `end`.
fn find_next_combination(mut indices: Vec<usize>, end: usize) -> Option<Vec<usize>> {
    let subset_size = indices.len();
    let pivot = (0..subset_size).rfind(|&index| indices[index] + subset_size - index < end)?;
    indices[pivot] += 1;
    (pivot + 1..subset_size).for_each(|index| indices[index] = indices[index - 1] + 1);
    Some(indices)
}

/// Returns the labelled product of the monoid and `counters`, or `None` if it mispredicts `failure`
/// as `checker` does.
async fn label_product(
    checker: &CandidateChecker,
    counters: &[CyclicCounter],
    failure: Option<&HeapMultiset>,
    budget: &WorkBudget,
) -> Option<QuotientCandidate> {
    let QuotientCandidate { monoid, elements } = &checker.candidate;
    let product = CounterProduct::new(&checker.table, counters);
    let size = product.element_count();
    // Charge before allocating, with a surcharge, so a huge product hits the work limit, not memory.
    let surcharge =
        size.saturating_sub(CODE_SURCHARGE_THRESHOLD).saturating_mul(SURCHARGE_PER_CODE);
    budget.charge_work(if size < UNVISITED as usize { size + surcharge } else { usize::MAX }).await;
    budget.report_scratch_memory(size * 2 * size_of::<u32>()).await;

    let mut codes = elements.clone();
    for (counter, code) in counters.iter().zip(product.iter_unit_codes()) {
        codes.resize(codes.len().max(counter.heap + 1), 0);
        codes[counter.heap] = code;
    }
    let rejected_label = failure.map(|failure| {
        let is_p =
            monoid.is_p[compute_position_element(&checker.table, elements, failure) as usize];
        (compute_position_element(&product, &codes, failure), is_p)
    });
    let mut labeller = ProductLabeller::new(&product, checker.rule.clone());
    for heap in 1..codes.len() {
        labeller.add_heap(&codes[..=heap], rejected_label, budget).await?;
    }
    Some(labeller.into_candidate(&codes, budget).await)
}

fn compute_position_element(
    monoid: &impl MonoidProduct,
    elements: &[u32],
    position: &HeapMultiset,
) -> u32 {
    let heaps = position.iter().flat_map(|&(heap, count)| (0..count).map(move |_| elements[heap]));
    heaps.fold(0, |x, y| monoid.multiply_elements(x, y))
}

/// The direct product of a monoid and counters. A *code* stores the monoid element in its low
/// `shift` bits, and the counts above them as a mixed-radix number.
struct CounterProduct<'a> {
    table: &'a CayleyTable,
    counters: &'a [CyclicCounter],
    shift: u32,
}

impl<'a> CounterProduct<'a> {
    fn new(table: &'a CayleyTable, counters: &'a [CyclicCounter]) -> Self {
        Self { table, counters, shift: table.element_count().next_power_of_two().ilog2() }
    }

    /// Iterates over the code that represents a count of 1, for each counter.
    fn iter_unit_codes(&self) -> impl Iterator<Item = u32> {
        self.counters.iter().scan(1 << self.shift, |unit, counter| {
            Some(std::mem::replace(unit, *unit * (counter.index + counter.period)))
        })
    }

    fn add_counts(&self, mut x: u32, mut y: u32) -> u32 {
        let (mut sum, mut unit) = (0, 1);
        for &CyclicCounter { index, period, .. } in self.counters {
            let base = index + period;
            let mut count = x % base + y % base;
            while count >= base {
                count -= period;
            }
            (x, y, sum, unit) = (x / base, y / base, sum + count * unit, unit * base);
        }
        sum
    }
}

impl MonoidProduct for CounterProduct<'_> {
    fn element_count(&self) -> usize {
        let bases = self.counters.iter().map(|counter| (counter.index + counter.period) as usize);
        bases.fold(1 << self.shift, usize::saturating_mul)
    }

    #[inline]
    fn multiply_elements(&self, x: u32, y: u32) -> u32 {
        let element_mask = (1 << self.shift) - 1;
        let counts = match (x >> self.shift, y >> self.shift) {
            (0, counts) | (counts, 0) => counts,
            (x, y) => self.add_counts(x, y),
        };
        counts << self.shift | self.table.multiply_elements(x & element_mask, y & element_mask)
    }
}

/// A heap whose code is not generated by smaller heaps.
struct GeneratorHeap {
    heap: usize,
    code: u32,
    options: Box<[u32]>,
}

/// Enumerates the reachable codes in the order of their least positions, and labels each P or N.
struct ProductLabeller<'a> {
    product: &'a CounterProduct<'a>,
    options: OptionElements,
    generators: Vec<GeneratorHeap>,
    codes: Vec<u32>,
    origins: Vec<ElementOrigin>,
    /// Per code, its index in `codes`. `is_p` is also indexed by code.
    element_indices: Vec<u32>,
    is_p: Vec<bool>,
}

impl<'a> ProductLabeller<'a> {
    fn new(product: &'a CounterProduct<'a>, rule: Arc<Rule>) -> Self {
        let mut element_indices = vec![UNVISITED; product.element_count()];
        element_indices[0] = 0;
        Self {
            product,
            options: OptionElements::new(rule, product.element_count()),
            generators: Vec::new(),
            codes: vec![0],
            origins: vec![ElementOrigin::default()],
            element_indices,
            is_p: vec![false; product.element_count()],
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        self.element_indices.len() * (size_of::<u32>() + 1)
            + self.codes.capacity() * (size_of::<u32>() + size_of::<ElementOrigin>())
            + self.options.count_allocated_bytes()
    }

    /// Adds the last heap of `heap_codes`. Returns `None` if the `(code, is_p)` pair in
    /// `rejected_label` is assigned.
    async fn add_heap(
        &mut self,
        heap_codes: &[u32],
        rejected_label: Option<(u32, bool)>,
        budget: &WorkBudget,
    ) -> Option<()> {
        let (&code, smaller) = heap_codes.split_last()?;
        if self.element_indices[code as usize] != UNVISITED {
            return Some(());
        }
        let options = self.options.compute_next_options(self.product, smaller, budget).await;
        self.generators.push(GeneratorHeap { heap: smaller.len(), code, options });
        let mut visited_count = 0;
        while visited_count < self.codes.len() {
            let end = self.codes.len().min(visited_count + ELEMENTS_PER_REPORT);
            let work: usize =
                (visited_count..end).map(|parent| self.extend_element(parent, code)).sum();
            visited_count = end;
            budget.charge_work(work).await;
            budget.report_scratch_memory(self.count_allocated_bytes()).await;
            let has_label = |(code, is_p): (u32, bool)| {
                self.element_indices[code as usize] != UNVISITED && self.is_p[code as usize] == is_p
            };
            if rejected_label.is_some_and(has_label) {
                return None;
            }
        }
        Some(())
    }

    /// Multiplies element `parent` by the newest generator's `code`, and returns the work units used.
    fn extend_element(&mut self, parent: usize, code: u32) -> usize {
        let sum = self.product.multiply_elements(code, self.codes[parent]);
        if self.element_indices[sum as usize] != UNVISITED {
            return 4;
        }
        let origin =
            ElementOrigin { parent: parent as u32, generator: self.generators.len() as u32 - 1 };
        self.element_indices[sum as usize] = self.codes.len() as u32;
        self.codes.push(sum);
        self.origins.push(origin);
        let mut work = 20;
        self.is_p[sum as usize] = !self.has_winning_move(origin, &mut work);
        work
    }

    /// Returns whether the least position at `origin` has an option labelled P. Options precede the
    /// position, so all of them are already labelled.
    fn has_winning_move(&self, mut origin: ElementOrigin, work: &mut usize) -> bool {
        // Visit the heaps from largest to smallest. `larger` is the code of those already visited.
        let (mut larger, mut last) = (0, None);
        loop {
            let GeneratorHeap { code, options, .. } = &self.generators[origin.generator as usize];
            if last.replace(origin.generator) != Some(origin.generator) {
                let remainder =
                    self.product.multiply_elements(larger, self.codes[origin.parent as usize]);
                let wins = |&option: &u32| {
                    self.is_p[self.product.multiply_elements(option, remainder) as usize]
                };
                let found = options.iter().position(wins);
                *work += 4 * found.unwrap_or(options.len());
                if found.is_some() {
                    return true;
                }
            }
            if origin.parent == 0 {
                return false;
            }
            larger = self.product.multiply_elements(larger, *code);
            origin = self.origins[origin.parent as usize];
            *work += 10;
        }
    }

    /// Converts the labelled product to an unreduced candidate, given the code of each heap.
    async fn into_candidate(self, heap_codes: &[u32], budget: &WorkBudget) -> QuotientCandidate {
        let element_index = |code: u32| self.element_indices[code as usize];
        let order = self.codes.len();
        // Report 8 additional rows for the reduction's working memory.
        budget
            .report_scratch_memory(
                self.count_allocated_bytes()
                    + order * (self.generators.len() + 8) * size_of::<u32>(),
            )
            .await;
        let mut products = Vec::new();
        for GeneratorHeap { code, .. } in &self.generators {
            products.push(
                self.codes
                    .iter()
                    .map(|&x| element_index(self.product.multiply_elements(*code, x)))
                    .collect(),
            );
            budget.charge_work(3 * order).await;
        }
        let elements = heap_codes.iter().map(|&code| element_index(code)).collect();
        let monoid = BipartiteMonoid {
            generators: self.generators.iter().map(|generator| generator.heap as u64).collect(),
            products,
            is_p: self.codes.iter().map(|&code| self.is_p[code as usize]).collect(),
            origins: self.origins,
        };
        QuotientCandidate { monoid, elements }
    }
}
