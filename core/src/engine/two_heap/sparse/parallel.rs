//! Pipelined parallel execution of a chunk.
//!
//! The calling thread computes the current chunk's candidates. Worker threads concurrently apply
//! the distant lags to the next chunk and check the witnesses of the previous chunk. Both are
//! double-ended job queues: workers pop from the front, and the calling thread pops from the back
//! when it finishes. This balances the load and keeps most jobs on the same thread and cache.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use super::options::{LagTable, OptionBitset};
use super::target::MissingWitness;
use super::witness::{WitnessSearch, WitnessWorker};
use crate::engine::Isa;
use crate::engine::two_heap::tuning::SPIN_TIMEOUT;

/// The jobs that run concurrently with a chunk's candidate search.
pub struct ChunkJobs<'a> {
    pub isa: Isa,
    pub distant_lags: &'a mut LagTable,
    /// Heap range of the next chunk.
    pub next_chunk: Range<usize>,
    /// One bitset per thread for `next_chunk`. All are merged into the first.
    pub bitsets: &'a mut [OptionBitset],
    /// Witness search for the previous chunk with one worker per thread, if a check is pending.
    pub search: Option<(WitnessSearch<'a>, &'a mut [WitnessWorker])>,
}

/// Runs `find_candidates` on the calling thread, and `jobs` on `jobs.bitsets.len()` threads.
pub fn run_chunk_jobs<T>(
    jobs: ChunkJobs,
    find_candidates: impl FnOnce() -> T,
) -> (T, Result<(), MissingWitness>) {
    let ChunkJobs { isa, distant_lags, next_chunk, bitsets, search } = jobs;
    let (sets, code_cache) = (Mutex::new(distant_lags.sets.iter_mut()), &distant_lags.code_cache);
    let (search, workers) = search.unzip();
    let mut workers = workers.unwrap_or_default().iter_mut();
    let apply_distant = |option_bits: &mut OptionBitset, from_back| {
        while let Some(set) = pop_job(&sets, from_back) {
            option_bits.reset_for(&next_chunk);
            option_bits.apply_lag_set(isa, set, code_cache);
        }
    };
    let check_witnesses = |worker: Option<&mut WitnessWorker>, from_back| {
        if let Some((search, worker)) = search.as_ref().zip(worker) {
            search.run_jobs(worker, from_back);
        }
    };
    bitsets.iter_mut().for_each(OptionBitset::clear_heap_range);
    let running_count = AtomicUsize::new(0);
    let (local_bitset, worker_bitsets) =
        bitsets.split_last_mut().expect("`bitsets` must have one entry per thread");
    let candidates = rayon::in_place_scope(|scope| {
        for option_bits in worker_bitsets {
            let worker = workers.next_back();
            scope.spawn(|_| {
                run_then_spin(&running_count, || {
                    apply_distant(option_bits, false);
                    check_witnesses(worker, false);
                });
            });
        }
        run_then_spin(&running_count, || {
            let candidates = find_candidates();
            check_witnesses(workers.next(), true);
            apply_distant(local_bitset, true);
            candidates
        })
    });
    let (merged, remaining) =
        bitsets.split_first_mut().expect("`bitsets` must have one entry per thread");
    remaining.iter_mut().for_each(|other| merged.merge_from(other));
    (candidates, search.map_or(Ok(()), |search| search.chunk.to_result()))
}

/// Runs `search` alone, on one thread for each of `workers`.
pub fn run_witness_jobs(search: &WitnessSearch, workers: &mut [WitnessWorker]) {
    let (local_worker, workers) =
        workers.split_first_mut().expect("`workers` must have one entry per thread");
    if workers.is_empty() {
        return search.run_jobs(local_worker, false);
    }
    let running_count = AtomicUsize::new(0);
    rayon::in_place_scope(|scope| {
        for worker in workers {
            scope.spawn(|_| run_then_spin(&running_count, || search.run_jobs(worker, false)));
        }
        run_then_spin(&running_count, || search.run_jobs(local_worker, true));
    });
}

pub fn pop_job<T>(jobs: &Mutex<impl DoubleEndedIterator<Item = T>>, from_back: bool) -> Option<T> {
    let mut jobs = jobs.lock().expect("the job queue mutex must not be poisoned");
    if from_back { jobs.next_back() } else { jobs.next() }
}

/// Runs `work`, then spin-waits until `running_count` is 0 or `SPIN_TIMEOUT` elapses. Waking a
/// sleeping thread would take a significant fraction of the next chunk's time.
fn run_then_spin<T>(running_count: &AtomicUsize, work: impl FnOnce() -> T) -> T {
    running_count.fetch_add(1, Relaxed);
    let result = work();
    running_count.fetch_sub(1, Relaxed);
    let spin_start = Instant::now();
    while running_count.load(Relaxed) > 0 && spin_start.elapsed() < SPIN_TIMEOUT {
        std::hint::spin_loop();
    }
    result
}
