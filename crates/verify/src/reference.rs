//! Recomputes reference games, and validates `first_difference` and `compared_to` against them.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::context::VerifyContext;
use super::job::VerificationJob;
use super::mismatch::{CheckError, check_equal};
use super::scalar::{self, RecomputeBudget, RecomputeTarget};
use super::stored_values::ValueSequence;
use super::tables::{FamilyMembership, GameEntry};
use super::tuning::MAX_STEPS_PER_GAME;
use nimsweep_core::period::{self, Pattern};
use nimsweep_core::rule::Rule;

/// Reference games shared by a family, by index. Per-member references are computed on demand.
pub struct ReferenceCache(HashMap<usize, ReferenceGame>);

struct ReferenceGame {
    values: Vec<u32>,
    proved: Option<Pattern>,
}

impl ReferenceCache {
    /// Computes the shared reference games, using at most a quarter of the memory budget.
    pub fn new(
        context: &VerifyContext,
        entries: &[GameEntry],
        progress: &(dyn Fn(u64) + Sync),
    ) -> Self {
        let config = &context.config;
        let mut max_heap_by_reference = BTreeMap::new();
        for entry in entries {
            let Some(row) = &entry.row else { continue };
            for member in &entry.members {
                if let Some(index) = config.families[member.family].find_common_reference_index() {
                    let last_heap = max_heap_by_reference.entry(index).or_insert(0);
                    *last_heap = member.get_last_required_heap(row.stored_to).max(*last_heap);
                }
            }
        }
        let max_steps = if context.options.recompute_all { u64::MAX } else { MAX_STEPS_PER_GAME };
        let bytes_per_reference =
            context.memory_budget / 4 / max_heap_by_reference.len().max(1) as u64;
        let budget = RecomputeBudget::for_unstored_game(bytes_per_reference, progress);
        let compute = |(index, last_heap)| {
            (
                index,
                ReferenceGame::new(
                    &config.references.parse_rule(index),
                    last_heap,
                    max_steps,
                    budget,
                ),
            )
        };
        Self(max_heap_by_reference.into_par_iter().map(compute).collect())
    }

    pub fn count_allocated_bytes(&self) -> u64 {
        self.0.values().map(|reference| size_of_val(&reference.values[..]) as u64).sum()
    }

    /// Checks `member`'s comparison with its reference, and returns whether it was fully confirmed.
    /// `proved` is the checked pattern, if any, that extrapolates `values`.
    pub fn check_first_difference(
        &self,
        job: &VerificationJob,
        member: &FamilyMembership,
        values: &ValueSequence,
        proved: Option<Pattern>,
    ) -> Result<bool, CheckError> {
        let (context, row) = (job.context, job.row);
        let FamilyMembership { first_difference: claimed, compared_to, .. } = *member;
        let Some(index) = member.reference else {
            check_equal("`first_difference`", claimed, None)?;
            check_equal("`compared_to`", compared_to, None)?;
            return Ok(true);
        };
        if claimed.is_some() {
            check_equal("`compared_to`", compared_to, claimed)?;
        }
        let Some(end) = compared_to.map(|last_heap| last_heap.saturating_add(1)) else {
            return Ok(true);
        };
        let uncached;
        let reference = match self.0.get(&index) {
            Some(shared) => shared,
            None => {
                let rule = context.config.references.parse_rule(index);
                let (last_heap, max_steps) =
                    (member.get_last_required_heap(row.stored_to), job.budget.partial.max_steps);
                uncached = ReferenceGame::new(&rule, last_heap, max_steps, job.budget);
                &uncached
            }
        };
        let (difference, is_complete) = reference.find_first_difference(values, proved, end)?;

        match difference {
            None if !is_complete => Ok(false),

            difference => {
                Ok(check_equal("`first_difference`", claimed, difference).map(|()| true)?)
            }
        }
    }
}

impl FamilyMembership {
    fn get_last_required_heap(&self, stored_to: u64) -> u64 {
        self.first_difference
            .or(self.compared_to.map(|last_heap| last_heap.min(stored_to)))
            .unwrap_or(stored_to)
    }
}

impl ReferenceGame {
    /// Computes `rule` up to `last_heap` or until it is proved, within `max_steps` and `budget`.
    fn new(rule: &Rule, last_heap: u64, max_steps: u64, budget: RecomputeBudget) -> Self {
        let heap_capacity = budget.max_table_bytes / scalar::estimate_bytes_per_heap(rule);
        let (max_heap_count, mut heap_count) =
            (heap_capacity.min(last_heap.saturating_add(1)), heap_capacity.min(256));
        loop {
            let values = budget.compute_values(rule, RecomputeTarget { heap_count, max_steps });
            let proved = period::find_proof(rule, &values).map(|proof| proof.pattern);
            if proved.is_some()
                || heap_count >= max_heap_count
                || (values.len() as u64) < heap_count
            {
                return Self { values, proved };
            }
            heap_count = max_heap_count.min(4 * heap_count);
        }
    }

    fn get_value(&self, heap: u64) -> u64 {
        let resident_value = || self.values[heap as usize].into();
        self.proved.map_or_else(resident_value, |pattern| pattern.predict_value(&self.values, heap))
    }

    /// Returns the first heap below `end` at which `values` differs from this reference, and
    /// whether both sequences were available up to `end`.
    fn find_first_difference(
        &self,
        values: &ValueSequence,
        proved: Option<Pattern>,
        mut end: u64,
    ) -> Result<(Option<u64>, bool), CheckError> {
        if let (Some(a), Some(b)) = (proved, self.proved) {
            // By the Fine-Wilf theorem, patterns that agree up to this bound agree on all heaps.
            end = end.min(a.preperiod.max(b.preperiod) + a.period + b.period + 1);
        }
        let game_len = if proved.is_some() { end } else { values.len() };
        let reference_len = if self.proved.is_some() { end } else { self.values.len() as u64 };
        let available_len = end.min(game_len).min(reference_len);
        let mut difference = None;
        if let Some(pattern) = proved {
            difference = (0..available_len).find(|&heap| {
                pattern.predict_value(&values.resident, heap) != self.get_value(heap)
            });
        } else {
            values.for_each_block(0..available_len, &mut |first, block| {
                let differs = |&heap: &u64| block[(heap - first) as usize] != self.get_value(heap);
                difference =
                    difference.or_else(|| (first..first + block.len() as u64).find(differs));
                Ok(())
            })?;
        }
        Ok((difference, available_len == end))
    }
}
