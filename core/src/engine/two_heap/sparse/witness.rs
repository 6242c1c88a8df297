//! Witness checking: a candidate is the heap's value if every smaller rare value is an option.
//!
//! There are two methods. [Taps](super::target) search a whole chunk for one rare value, the
//! *target*, at a time. [Part lags](super::part_lags) search a few blocks of heaps for all rare
//! values at once. Both are divided into independent jobs, which can be distributed among threads.

use std::iter::StepBy;
use std::ops::Range;
use std::slice::ChunksMut;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use super::encoding::{BLOCK_LEN, CommonValueEncoding};
use super::parallel::{pop_job, run_witness_jobs};
use super::part_lags::{LagWorker, PartLags};
use super::part_selection::ScanReport;
use super::planes::{BitPlanes, build_planes};
use super::scan::SplitScanner;
use super::tap_selection::TapSelection;
use super::taps::TapList;
use super::target::{CandidateChunk, MissingWitness, WitnessTarget, find_witnesses};
use crate::engine::Isa;
use crate::engine::simd::simd_kernel;
use crate::engine::two_heap::moves::TwoHeapMoves;
use crate::engine::two_heap::tuning::{
    MAX_CACHED_HEAPS, MAX_TAP_PART, MAX_TAPS, MIN_LAG_PART_LIMIT, TAP_RESELECTION_HEAPS,
    TARGETS_PER_JOB, TOTALS_PER_JOB,
};

/// The witness search for one chunk, which all threads share.
pub struct WitnessSearch<'a> {
    pub chunk: CandidateChunk<'a>,
    jobs: JobQueue<'a>,
}

enum JobQueue<'a> {
    Targets(Mutex<ChunksMut<'a, WitnessTarget>>),
    /// The lags, the number of heaps per job, and the first heap of each remaining job.
    Heaps(&'a PartLags, usize, Mutex<StepBy<Range<usize>>>),
}

/// The state of one thread. Each method allocates its tables on first use.
#[derive(Default)]
pub struct WitnessWorker {
    /// Rebuilding the planes is much cheaper than reading another core's cache.
    planes: Option<BitPlanes>,
    lag_worker: LagWorker,
    /// Upper bound on the smaller part of the witnesses that `lag_worker` has found.
    max_witness_part: usize,
    elapsed: Duration,
}

impl WitnessSearch<'_> {
    /// Runs jobs from one end of the queue until it is empty.
    pub fn run_jobs(&self, worker: &mut WitnessWorker, from_back: bool) {
        let (chunk, start_time) = (&self.chunk, Instant::now());
        match &self.jobs {
            JobQueue::Targets(jobs) => {
                let planes = worker
                    .planes
                    .get_or_insert_with(|| BitPlanes::new(chunk.moves, chunk.encoding));
                build_planes(chunk.isa, planes, chunk.values, chunk.aligned_start);
                while let Some(targets) = pop_job(jobs, from_back) {
                    find_witnesses(chunk.isa, chunk, planes, targets);
                }
            }
            JobQueue::Heaps(part_lags, job_len, jobs) => {
                // A failure makes the later heaps unnecessary, so every thread takes the first.
                while let Some(start) = pop_job(jobs, false) {
                    let heaps = start..chunk.values.len().min(start + job_len);
                    let max_part = part_lags.check_heaps(chunk, &mut worker.lag_worker, heaps);
                    worker.max_witness_part = worker.max_witness_part.max(max_part);
                }
            }
        }
        worker.elapsed += start_time.elapsed();
    }
}

pub struct WitnessChecker {
    isa: Isa,
    moves: TwoHeapMoves,
    encoding: CommonValueEncoding,
    /// Maximum smaller part that a witness may use.
    max_small_part: usize,
    /// The largest rare heap, which raises `max_lag_part`.
    pub last_rare: usize,
    workers: Vec<WitnessWorker>,
    /// Created on first use.
    part_lags: Option<PartLags>,
    /// Whether to use part lags, if they support the rule.
    pub prefers_lags: bool,
    scanner: SplitScanner,
    targets: Vec<WitnessTarget>,
    tap_selection: TapSelection,
    /// Number of heaps checked with taps.
    checked_count: usize,
    /// Whether the taps have been selected again after `TAP_RESELECTION_HEAPS` heaps.
    has_reselected: bool,
}

impl WitnessChecker {
    pub fn new(
        isa: Isa,
        moves: TwoHeapMoves,
        encoding: CommonValueEncoding,
        max_small_part: usize,
    ) -> Self {
        let (scanner, targets, tap_selection) = Default::default();
        let (workers, checked_count, has_reselected) = (Vec::new(), 0, false);
        Self {
            isa,
            part_lags: None,
            prefers_lags: false,
            moves,
            encoding,
            max_small_part,
            last_rare: 0,
            workers,
            scanner,
            targets,
            tap_selection,
            checked_count,
            has_reselected,
        }
    }

    /// Updates the encoding after its group counts change. The selected taps and parts remain valid.
    pub fn set_encoding(&mut self, encoding: CommonValueEncoding) {
        if encoding.group_count != self.encoding.group_count {
            self.workers.iter_mut().for_each(|worker| worker.planes = None);
        }
        if encoding != self.encoding {
            let rebuild =
                |old: PartLags| PartLags::new(self.isa, &self.moves, encoding, old.selection);
            self.part_lags = self.part_lags.take().map(rebuild);
        }
        self.encoding = encoding;
    }

    /// Returns the number of heaps whose totals fill `total_count`, or `None` if taps are in use.
    pub fn count_covered_heaps(&self, total_count: usize) -> Option<usize> {
        PartLags::count_covered_heaps(&self.moves, total_count).filter(|_| self.prefers_lags)
    }

    /// Returns and resets the time that all threads have spent on witnesses.
    pub fn take_elapsed(&mut self) -> Duration {
        self.workers.iter_mut().map(|worker| std::mem::take(&mut worker.elapsed)).sum()
    }

    /// Recomputes `tap_selection` from `value_counts`, a recent sample of `heap_count` heaps.
    pub fn tune_tap_selection(&mut self, value_counts: &[usize], heap_count: usize) {
        let should_reselect = !self.has_reselected && self.checked_count >= TAP_RESELECTION_HEAPS;
        self.has_reselected |= should_reselect;
        // A list that has reached `MAX_TAPS` is stale, so reset it.
        for target in &mut self.targets {
            if should_reselect || target.taps.len() >= MAX_TAPS {
                target.taps = TapList::default();
            }
        }
        self.tap_selection.add_sample(
            self.encoding,
            value_counts,
            self.moves.splits.len(),
            heap_count.max(self.checked_count),
        );
    }

    /// Checks the candidates in `values[first_heap..]`, which must be at most one chunk.
    pub fn check_candidates(
        &mut self,
        values: &[u32],
        first_heap: usize,
        thread_count: usize,
    ) -> Result<(), MissingWitness> {
        let (search, workers) = self.prepare_search(values, first_heap, thread_count);
        run_witness_jobs(&search, workers);
        search.chunk.to_result()
    }

    /// Prepares the check of `values[first_heap..]` for `thread_count` threads.
    pub fn prepare_search<'a>(
        &'a mut self,
        values: &'a [u32],
        first_heap: usize,
        thread_count: usize,
    ) -> (WitnessSearch<'a>, &'a mut [WitnessWorker]) {
        let Self { isa, encoding, max_small_part, .. } = *self;
        let aligned_start = first_heap / BLOCK_LEN * BLOCK_LEN;
        let job_len = self.count_covered_heaps(TOTALS_PER_JOB);
        self.workers.resize_with(thread_count.max(self.workers.len()), WitnessWorker::default);
        let max_legal_part = ((aligned_start - self.moves.max_removal - 1) / 2).min(max_small_part);
        self.scanner.add_segments(&self.moves, values, max_legal_part);
        self.tap_selection.add_parts(encoding, values, (self.moves.min_part, max_legal_part));
        let chunk = CandidateChunk {
            isa,
            moves: &self.moves,
            encoding,
            values,
            first_heap,
            aligned_start,
            max_small_part,
            max_legal_part,
            max_lag_part: max_legal_part
                .min(self.last_rare.clamp(MIN_LAG_PART_LIMIT, MAX_CACHED_HEAPS)),
            scanner: &self.scanner,
            tap_selection: &self.tap_selection,
            first_failure: AtomicU64::new(u64::MAX >> 1),
        };
        let jobs = if let Some(job_len) = job_len {
            let mut report = ScanReport::default();
            for worker in &mut self.workers {
                report.merge_from(&mut worker.lag_worker.report);
            }
            let part_lags = self.part_lags.get_or_insert_with(|| {
                PartLags::new(isa, &self.moves, encoding, Default::default())
            });
            part_lags.prepare_search(&chunk, &report);
            JobQueue::Heaps(
                part_lags,
                job_len,
                Mutex::new((first_heap..values.len()).step_by(job_len)),
            )
        } else {
            let target_count =
                encoding.count_codes_below(find_max_value(isa, &values[first_heap..]));
            self.targets.extend((self.targets.len()..target_count).map(WitnessTarget::new));
            self.checked_count += values.len() - first_heap;
            let job_len = if thread_count > 1 { TARGETS_PER_JOB } else { usize::MAX };
            JobQueue::Targets(Mutex::new(self.targets[..target_count].chunks_mut(job_len)))
        };
        (WitnessSearch { chunk, jobs }, &mut self.workers[..thread_count])
    }

    /// Discards the state for `heap` and all later heaps.
    pub fn rewind_to(&mut self, heap: usize) {
        self.iter_planes_mut().for_each(|planes| planes.rewind_to(heap));
        self.part_lags.iter_mut().for_each(|part_lags| part_lags.rewind_to(heap));
    }

    /// Reindexes the recent heaps after `evicted_count` earlier heaps were evicted.
    pub fn record_eviction(&mut self, evicted_count: usize) {
        self.iter_planes_mut().for_each(|planes| planes.record_eviction(evicted_count));
        self.part_lags.iter_mut().for_each(|part_lags| part_lags.record_eviction(evicted_count));
    }

    fn iter_planes_mut(&mut self) -> impl Iterator<Item = &mut BitPlanes> {
        self.workers.iter_mut().filter_map(|worker| worker.planes.as_mut())
    }

    /// Returns and resets an upper bound on the smaller part of the witnesses used since the last
    /// call.
    pub fn take_max_witness_part(&mut self) -> usize {
        let tap_parts = self.targets.iter_mut().map(|target| &mut target.max_witness_part);
        let lag_parts = self.workers.iter_mut().map(|worker| &mut worker.max_witness_part);
        let max_parts = tap_parts.chain(lag_parts).map(std::mem::take);
        max_parts.fold(MAX_TAP_PART.min(self.max_small_part), usize::max)
    }

    pub fn count_allocated_bytes(&self) -> usize {
        let target_bytes: usize =
            self.targets.iter().map(WitnessTarget::count_allocated_bytes).sum();
        let worker_bytes = self.workers.iter().map(|worker| {
            worker.planes.as_ref().map_or(0, BitPlanes::count_allocated_bytes)
                + worker.lag_worker.count_allocated_bytes()
        });
        worker_bytes.sum::<usize>()
            + self.part_lags.as_ref().map_or(0, PartLags::count_allocated_bytes)
            + self.scanner.count_allocated_bytes()
            + self.tap_selection.count_allocated_bytes()
            + target_bytes
    }
}

simd_kernel! {
    fn find_max_value(_simd, values: &[u32]) -> u32 {
        let mut max = 0;
        for &value in values {
            max = value.max(max);
        }
        max
    }
}
