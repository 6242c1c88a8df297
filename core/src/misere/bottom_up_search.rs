//! Bottom-up counterexample search, which represents all positions by an antichain of
//! [undominated](super::no_win_set) positions.
//!
//! A dominated heap needs no check, and any other heap is checked by adding it to each member of
//! the antichain. This is fast for long games with small quotients. It does not find the least
//! failure, and for one large candidate [`super::top_down_search`] is about twice as fast.

use super::coroutine::WorkBudget;
use super::monoid::{CayleyTable, MonoidProduct};
use super::no_win_set::{HeapAdder, HeapProfile, PositionAntichain};
use super::sets;

pub struct BottomUpSearch {
    antichain: PositionAntichain,
}

impl BottomUpSearch {
    pub fn new(order: usize) -> Self {
        Self { antichain: PositionAntichain::new(order, order) }
    }

    pub fn count_allocated_bytes(&self) -> usize {
        self.antichain.count_allocated_bytes()
    }

    pub fn len(&self) -> usize {
        self.antichain.len()
    }

    pub fn is_dominated(&self, heap_profile: &HeapProfile, work: &mut usize) -> bool {
        self.antichain.is_dominated(heap_profile.element, &heap_profile.no_win_set, work)
    }

    /// Inserts a heap without its sums. Afterwards only [`Self::is_dominated`] remains valid.
    pub fn insert_without_sums(&mut self, heap_profile: &HeapProfile, work: &mut usize) {
        self.antichain.insert(heap_profile.element, &heap_profile.no_win_set, work);
    }

    /// Adds the heap and its sums and returns `true`, or returns `false` if one of the sums fails.
    pub async fn try_add_heap(
        &mut self,
        table: &CayleyTable,
        heap_profile: &HeapProfile,
        budget: &WorkBudget,
    ) -> bool {
        let order = table.element_count();
        let mut extension = AntichainExtension {
            adder: HeapAdder::new(table, heap_profile, order),
            old: &self.antichain,
            new: PositionAntichain::new(order, order),
            no_win_set: Vec::new(),
            scratch_set: Vec::new(),
            work: 8 * order,
        };
        extension.no_win_set.extend(&heap_profile.no_win_set);
        if !extension.add_until_dominated(heap_profile.element) {
            budget.charge_work(extension.work).await;
            return false;
        }
        for element in 0..order as u32 {
            let passes = self.antichain.iter_sets(element).all(|no_win_set| {
                let sum = extension.adder.add_heap(
                    element,
                    no_win_set,
                    &mut extension.no_win_set,
                    &mut extension.work,
                );
                extension.add_until_dominated(sum)
            });
            budget.charge_work(std::mem::take(&mut extension.work)).await;
            budget.report_scratch_memory(extension.new.count_allocated_bytes()).await;
            if !passes {
                return false;
            }
        }
        let new = extension.new;
        for element in 0..order as u32 {
            let mut work = 0;
            new.iter_sets(element)
                .for_each(|no_win_set| self.antichain.insert(element, no_win_set, &mut work));
            budget.charge_work(work).await;
        }
        true
    }
}

/// Sums that contain the new heap, buffered in `new` until all of them have passed the check.
struct AntichainExtension<'a> {
    adder: HeapAdder<'a>,
    old: &'a PositionAntichain,
    new: PositionAntichain,
    no_win_set: Vec<u64>,
    scratch_set: Vec<u64>,
    work: usize,
}

impl AntichainExtension<'_> {
    /// Adds the heap repeatedly to the position (`element`, `no_win_set`) until the sum is dominated.
    /// Returns `false` if a sum fails.
    fn add_until_dominated(&mut self, mut element: u32) -> bool {
        let Self { adder, old, new, no_win_set, scratch_set, work } = self;
        while !old.is_dominated(element, no_win_set, work)
            && !new.is_dominated(element, no_win_set, work)
        {
            if sets::contains(no_win_set, 0) {
                return false;
            }
            new.insert(element, no_win_set, work);
            element = adder.add_heap(element, no_win_set, scratch_set, work);
            std::mem::swap(no_win_set, scratch_set);
        }
        true
    }
}
