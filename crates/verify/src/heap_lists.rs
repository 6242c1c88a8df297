//! Validates a game's rows in `cycles` and `rare_heaps` against its values.

use std::collections::BTreeSet;

use super::job::{VerificationJob, parse_row_mask};
use super::mismatch::{Mismatch, check_equal};
use super::report::UncheckedClaim;
use nimsweep_core::period::Pattern;
use nimsweep_dataset::{CycleRow, MAX_LISTED_HEAPS, RareHeapRow, TableRow};

/// Checks the `(heap, value)` pairs that the two tables list for one game.
pub struct HeapListChecker<'a> {
    pub job: &'a VerificationJob<'a>,
    pub resident: &'a [u32],
    /// The checked pattern, if any, that extrapolates `resident`.
    pub proved: Option<Pattern>,
    pub unchecked: &'a mut BTreeSet<UncheckedClaim>,
}

impl HeapListChecker<'_> {
    /// Checks that `pairs` is the start of the game's period. An unproved game has a list if another
    /// member of its class is proved, and then only the values are checked.
    pub fn check_cycle(&mut self, pairs: &[(u64, u64)]) -> Result<(), Mismatch> {
        let row = self.job.row;
        if let Some(pattern) = row.pattern().filter(|_| row.proof.is_some() && !pairs.is_empty()) {
            let len = pattern.period.min(MAX_LISTED_HEAPS as u64);
            let heaps = pattern.preperiod..pattern.preperiod.saturating_add(len);
            if !pairs.iter().map(|pair| pair.0).eq(heaps) {
                return Err(Mismatch::ListedHeaps(CycleRow::FILE));
            }
        }
        self.check_values(CycleRow::FILE, pairs)
    }

    /// Checks that `pairs` lists the game's first rare heaps. The list may be for the mask of a member
    /// with a longer range, and then only the values are checked.
    pub fn check_rare_heaps(&mut self, pairs: &[(u64, u64)]) -> Result<(), Mismatch> {
        let VerificationJob { row, entry, streamed, .. } = *self.job;
        if !pairs.is_empty() && (row.proof.is_some() || !entry.has_deeper_member) {
            let mask = parse_row_mask(&self.job.rule, row);
            let is_rare = |&(heap, value): &(u64, u64)| {
                heap <= row.computed_to && mask.is_some_and(|m| !m.is_common(heap, value as u32))
            };
            // A streamed proof has the value of every heap that is rare under its own mask.
            let is_streamed_mask = streamed.zip(mask).is_some_and(|(proof, mask)| {
                let streamed = proof.evidence.mask;
                streamed.bits == mask.bits
                    && streamed.parity_offset.is_some() == mask.parity_offset.is_some()
            });
            let is_valid = pairs.iter().all(is_rare)
                && pairs.is_sorted_by(|a, b| a.0 < b.0)
                && row.rare_count.map(|count| count.min(MAX_LISTED_HEAPS as u64))
                    == Some(pairs.len() as u64)
                && (!is_streamed_mask
                    || pairs.iter().all(|pair| self.find_value(pair.0).is_some()));
            if !is_valid {
                return Err(Mismatch::ListedHeaps(RareHeapRow::FILE));
            }
        }
        self.check_values(RareHeapRow::FILE, pairs)
    }

    fn check_values(&mut self, file: &str, pairs: &[(u64, u64)]) -> Result<(), Mismatch> {
        for &(heap, listed) in pairs {
            match self.find_value(heap) {
                Some(value) if value != listed => {
                    check_equal(&format!("the value of heap {heap} in {file}"), listed, value)?;
                }
                Some(_) => {}
                None => drop(self.unchecked.insert(UncheckedClaim::ListedValues)),
            }
        }
        Ok(())
    }

    /// Returns the value of `heap`, if it is available.
    fn find_value(&self, heap: u64) -> Option<u64> {
        if let Some(&value) = self.resident.get(usize::try_from(heap).ok()?) {
            return Some(value.into());
        }
        if let Some(pattern) = self.proved.filter(|_| heap <= self.job.row.computed_to) {
            return Some(pattern.predict_value(self.resident, heap));
        }
        let (proof, preperiod) = self.job.streamed.zip(self.job.row.preperiod)?;
        let Some(class_heap @ 1..) = heap.checked_sub(proof.shift) else { return Some(0) };
        let (cycle, rare_heaps) = (&proof.evidence.cycle, &proof.evidence.rare_heaps);
        let in_cycle = heap.checked_sub(preperiod).and_then(|index| cycle.get(index as usize));
        let rare_index = rare_heaps.binary_search_by_key(&class_heap, |pair| pair.0 as u64).ok();
        in_cycle.or(rare_index.map(|index| &rare_heaps[index].1)).map(|&value| value.into())
    }
}
