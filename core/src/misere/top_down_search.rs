//! Top-down search for the least predicted N-position that has no winning move and contains a
//! given heap.
//!
//! The search adds heaps from largest to smallest, in position order, and prunes any position that
//! an earlier one [dominates](super::no_win_set). Only smaller heaps remain to be added, so only
//! the multipliers they generate are kept. The sets shrink with depth, which increases pruning.

use super::coroutine::WorkBudget;
use super::monoid::{CayleyTable, HeapMultiset, MonoidProduct};
use super::no_win_set::{HeapAdder, HeapProfile, PositionAntichain};
use super::sets;

/// Number of positions visited between two reports to the work budget.
const VISITS_PER_REPORT: usize = 64;

/// Search state for one heap size: the partial position formed by the heaps of this size or larger.
struct SearchLevel<'a> {
    heap_profile: &'a HeapProfile,
    heap_count: u32,
    element: u32,
    no_win_set: Vec<u64>,
    /// Initialized lazily, when the search first reaches this level.
    tables: Option<(HeapAdder<'a>, PositionAntichain)>,
}

struct TopDownSearch<'a> {
    table: &'a CayleyTable,
    /// One level per heap size, in ascending order.
    levels: Vec<SearchLevel<'a>>,
    level_index: usize,
    scratch_set: Vec<u64>,
    work: usize,
    memory_usage: usize,
}

enum VisitResult {
    Continue,
    Failure,
    Finished,
}

/// Returns the least failure below `limit` that contains the last heap of `heap_profiles` and uses
/// only heaps from `heap_profiles`.
pub async fn find_least_failure(
    table: &CayleyTable,
    heap_profiles: &[HeapProfile],
    limit: Option<&HeapMultiset>,
    budget: &WorkBudget,
) -> Option<HeapMultiset> {
    let mut search = TopDownSearch::new(table, heap_profiles)?;
    loop {
        let mut visits = (0..VISITS_PER_REPORT).map(|_| search.visit_position(limit));
        let last = visits.find(|visit| !matches!(visit, VisitResult::Continue));
        budget.charge_work(std::mem::take(&mut search.work)).await;
        budget.report_scratch_memory(search.memory_usage).await;
        match last {
            Some(VisitResult::Failure) => return Some(search.iter_current_position().collect()),
            Some(_) => return None,
            None => {}
        }
    }
}

impl<'a> TopDownSearch<'a> {
    fn new(table: &'a CayleyTable, heap_profiles: &'a [HeapProfile]) -> Option<Self> {
        let level = |heap_profile: &'a HeapProfile| {
            let no_win_set = vec![0; sets::count_words(heap_profile.order)];
            SearchLevel { heap_profile, heap_count: 0, element: 0, no_win_set, tables: None }
        };
        let mut levels: Vec<_> = heap_profiles.iter().map(level).collect();
        let top = levels.last_mut()?;
        (top.heap_count, top.element) = (1, top.heap_profile.element);
        copy_truncated_bitset(
            &mut top.no_win_set,
            &top.heap_profile.no_win_set,
            top.heap_profile.order,
        );
        let (level_index, work) = (heap_profiles.len() - 1, 30 * heap_profiles.len());
        Some(Self { table, levels, level_index, scratch_set: Vec::new(), work, memory_usage: 0 })
    }

    fn iter_current_position(&self) -> impl Iterator<Item = (usize, u32)> {
        let levels =
            self.levels[self.level_index..].iter().rev().filter(|level| level.heap_count > 0);
        levels.map(|level| (level.heap_profile.heap, level.heap_count))
    }

    /// Checks the current position, and advances to the next position unless the check fails.
    fn visit_position(&mut self, limit: Option<&HeapMultiset>) -> VisitResult {
        if sets::contains(&self.levels[self.level_index].no_win_set, 0) {
            return VisitResult::Failure;
        }
        if !self.insert_if_undominated() {
            self.level_index += 1;
        } else if let [.., below, level] = &mut self.levels[..=self.level_index] {
            (below.heap_count, below.element) = (0, level.element);
            copy_truncated_bitset(
                &mut below.no_win_set,
                &level.no_win_set,
                below.heap_profile.order,
            );
            self.level_index -= 1;
            return VisitResult::Continue;
        }
        let Some(SearchLevel { heap_count, element, no_win_set, tables: Some((adder, _)), .. }) =
            self.levels.get_mut(self.level_index)
        else {
            return VisitResult::Finished;
        };
        *element = adder.add_heap(*element, no_win_set, &mut self.scratch_set, &mut self.work);
        *heap_count += 1;
        std::mem::swap(no_win_set, &mut self.scratch_set);
        let is_past_limit =
            limit.is_some_and(|limit| self.iter_current_position().ge(limit.iter().copied()));
        if is_past_limit { VisitResult::Finished } else { VisitResult::Continue }
    }

    /// Inserts the current position into its level's antichain. Returns `false` if it is dominated.
    fn insert_if_undominated(&mut self) -> bool {
        let SearchLevel { heap_profile, element, no_win_set, tables, .. } =
            &mut self.levels[self.level_index];
        let (_, antichain) = tables.get_or_insert_with(|| {
            let antichain = PositionAntichain::new(self.table.element_count(), heap_profile.order);
            self.work += 4 * self.table.element_count();
            self.memory_usage += antichain.count_allocated_bytes()
                + heap_profile.order * (size_of::<u32>() + size_of::<u16>());
            (HeapAdder::new(self.table, heap_profile, heap_profile.order), antichain)
        });
        if antichain.is_dominated(*element, no_win_set, &mut self.work) {
            return false;
        }
        let previous_bytes = antichain.count_allocated_bytes();
        antichain.insert(*element, no_win_set, &mut self.work);
        self.memory_usage += antichain.count_allocated_bytes() - previous_bytes;
        true
    }
}

/// Copies the members of `source` that are below `order` to `target`.
fn copy_truncated_bitset(target: &mut [u64], source: &[u64], order: usize) {
    target.copy_from_slice(&source[..target.len()]);
    sets::truncate_bitset(target, order);
}
