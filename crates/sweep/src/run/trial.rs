//! Estimates each family's time, memory and disk usage from a short trial on a sample of its classes.
//!
//! Costs are heavy-tailed: most classes are proved at once, and a few take nearly all the time. The
//! trial therefore has stages. Each stage gives more time to a smaller sample of the classes that
//! are still unfinished, and weights each by the inverse of its inclusion probability
//! (Horvitz-Thompson). The classes that outlast all stages are extrapolated by their growth law.

use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::Result;
use rayon::prelude::*;

use super::options::RunOptions;
use super::scheduler::SchedulerBudget;
use super::tuning::{BYTES_PER_GAME, BYTES_PER_ROW, WORKER_BYTES};
use crate::forecast::build_growth_law;
use crate::growth::{GrowthCurve, GrowthLaw};
use crate::plan::SweepPlan;
use crate::record::MIN_CHECKPOINT_INTERVAL;
use crate::store::existing_state::ExistingState;
use nimsweep_config::resources::{DATASET_PROCESS_BYTES, MEMBER_BYTES};
use nimsweep_core::game::estimate_windowed_heap;
use nimsweep_core::{Game, GameProgress, Goal, Stop};

/// For each stage, the sample size and each class's cumulative compute time in seconds.
const STAGES: [(usize, f64); 3] = [(512, 0.001), (32, 0.012), (6, 0.15)];
/// With more families than this, each family's samples shrink in proportion.
const FULL_SAMPLE_FAMILY_COUNT: usize = 3;
/// Families that the trial has not reached within this time get no estimate.
const MAX_TRIAL_DURATION: Duration = Duration::from_secs(8);
/// An estimate is reliable up to this multiple of the measured time. Over a longer span, proofs and
/// changes of engine can alter the cost by orders of magnitude.
const MAX_EXTRAPOLATION_RATIO: f64 = 2000.0;
/// Time to encode and write one value, and one game's rows in the tables.
const SECONDS_PER_ROW: f64 = 2.2e-8;
const SECONDS_PER_GAME: f64 = 2e-5;
/// Disk usage per stored value of a proved game, whose values compress well.
const BYTES_PER_PROVED_ROW: f64 = 0.02;
/// Disk usage per distinct value of a game, in its result and in the `counts` table.
const BYTES_PER_DISTINCT_VALUE: f64 = 9.0;
/// Typical memory usage of a class after its first time slice.
const MAX_IDLE_CLASS_BYTES: f64 = 2e6;
/// Time and disk usage of a run with no games.
const BASE_SECONDS: f64 = 0.03;
const BASE_DISK_BYTES: f64 = 20e3;

/// The estimated cost of some games, if none is proved later than in the trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CostEstimate {
    /// The wall-clock time on the run's threads, in seconds.
    pub seconds: f64,
    /// The peak memory usage of the process, in bytes.
    pub memory_bytes: f64,
    /// The additional disk usage of values, tables and checkpoints, in bytes.
    pub disk_bytes: f64,
    /// False if the trial covered too little of the work for these figures to be trusted.
    pub is_reliable: bool,
}

/// The result of a trial. An estimate is `None` if some class has no growth law or no last heap.
#[derive(Clone, Debug)]
pub struct TrialEstimate {
    /// The cost of each family, in config order. A class in several families counts in the first.
    pub families: Vec<Option<CostEstimate>>,
    /// The cost of the entire run, disregarding its time limit.
    pub total: Option<CostEstimate>,
}

/// Weighted sums and maxima over classes.
#[derive(Clone, Copy, Default)]
struct CostTotals {
    seconds: f64,
    max_seconds: f64,
    /// The compute time of the classes that are extrapolated past `MAX_EXTRAPOLATION_RATIO`.
    unreliable_seconds: f64,
    disk_bytes: f64,
    max_memory_bytes: f64,
    /// The number and the total memory of the classes that need more than one time slice.
    long_class_count: f64,
    long_class_bytes: f64,
}

/// A sampled class, and the number of classes that it represents.
struct SampledClass {
    representative: usize,
    weight: f64,
    max_heap: u64,
    game: Game,
    curve: GrowthCurve,
    seconds: f64,
    is_finished: bool,
}

/// The inputs of a trial.
pub struct Trial<'a> {
    /// The plan of the run.
    pub plan: &'a SweepPlan<'a>,
    /// The results that the run would continue.
    pub existing: &'a ExistingState,
    /// The options of the run.
    pub options: &'a RunOptions,
    /// The memory and workers of the run.
    pub budget: SchedulerBudget,
}

impl Trial<'_> {
    /// Estimates the remaining cost of `games`, the games of the run's shard.
    pub fn estimate_costs(&self, games: &[usize]) -> Result<TrialEstimate> {
        let (plan, start_time) = (self.plan, Instant::now());
        let mut is_pending = vec![false; plan.game_count()];
        for &game in games.iter().filter(|&&game| self.has_work(game)) {
            is_pending[plan.classes.get_representative(game)] = true;
        }
        let (mut families, mut run_totals) = (Vec::new(), Some(CostTotals::default()));
        for family in &plan.config.families {
            let classes: Vec<_> = (0..family.len())
                .map(|member| family.get_game_index(member))
                .filter(|&game| plan.is_scheduled(game))
                .map(|game| plan.classes.get_representative(game))
                .filter(|&representative| std::mem::take(&mut is_pending[representative]))
                .collect();
            let has_time = classes.is_empty() || start_time.elapsed() < MAX_TRIAL_DURATION;
            let totals = if has_time { self.measure_classes(classes)? } else { None };
            families.push(totals.map(|totals| self.convert_totals(totals)));
            run_totals = run_totals.zip(totals).map(|(a, b)| a.add_totals(b));
        }
        Ok(TrialEstimate { families, total: run_totals.map(|totals| self.convert_totals(totals)) })
    }

    fn has_work(&self, game: usize) -> bool {
        self.plan.is_scheduled(game) && !self.existing.is_complete(self.plan, game)
    }

    fn list_pending_members(&self, representative: usize) -> Vec<usize> {
        let members = self.plan.classes.get_members(representative);
        members.iter().map(|member| member.game).filter(|&game| self.has_work(game)).collect()
    }

    fn measure_classes(&self, mut representatives: Vec<usize>) -> Result<Option<CostTotals>> {
        let family_count = self.plan.config.families.len().max(FULL_SAMPLE_FAMILY_COUNT);
        let scale_size = |size: usize| (size * FULL_SAMPLE_FAMILY_COUNT / family_count).max(3);
        let class_count = representatives.len();
        fastrand::Rng::with_seed(0).shuffle(&mut representatives);
        representatives.truncate(scale_size(STAGES[0].0));
        let weight = class_count as f64 / representatives.len() as f64;
        let mut sample: Vec<_> =
            representatives.into_iter().map(|class| self.start_class(class, weight)).collect();
        let mut totals = CostTotals::default();
        for (sample_size, seconds) in STAGES {
            sample = select_sample(sample, scale_size(sample_size));
            let memory = self.budget.memory / sample.len().max(1);
            sample.par_iter_mut().try_for_each(|class| class.advance_game(seconds, memory))?;
            for class in sample.extract_if(.., |class| class.is_finished) {
                totals = totals.add_totals(self.compute_class_cost(&class, None)?);
            }
        }
        for class in &sample {
            let Some(law) = class.fit_law()? else { return Ok(None) };
            totals = totals.add_totals(self.compute_class_cost(class, Some(law))?);
        }
        Ok(Some(totals))
    }

    fn start_class(&self, representative: usize, weight: f64) -> SampledClass {
        let members = self.list_pending_members(representative);
        // A stored proof shows where the computation ends.
        let get_last_heap = |&game: &usize| match self.existing.get_record(game) {
            Some(result) if result.is_proved() => result.summary.computed_to,
            _ => self.plan.compute_effective_max_heap(game),
        };
        let mut game = Game::new(self.plan.config.games.parse_rule(members[0]), self.options.isa);
        game.set_quotient_bound(self.plan.quotient_bound());
        SampledClass {
            representative,
            weight,
            max_heap: members.iter().map(get_last_heap).max().unwrap_or(0),
            game,
            curve: GrowthCurve::default(),
            seconds: 0.0,
            is_finished: false,
        }
    }

    /// Returns the weighted cost of `class`. `trial_law` is `None` if the trial finished it.
    fn compute_class_cost(
        &self,
        class: &SampledClass,
        trial_law: Option<GrowthLaw>,
    ) -> Result<CostTotals> {
        let (plan, game, weight) = (self.plan, &class.game, class.weight);
        let members = self.list_pending_members(class.representative);
        let timer = ThreadTimer::start();
        let summary = game.summary(&plan.config.thresholds)?;
        let summary_seconds = timer.read_seconds();

        // A stored result that is deeper than the trial gives a shorter extrapolation.
        let stored = self.existing.get_record(members[0]);
        let stored_law = (stored.as_ref())
            .filter(|result| {
                trial_law.is_some() && result.summary.computed_to > summary.computed_to
            })
            .and_then(|result| Some((build_growth_law(game.rule(), result)?, result.seconds)));
        let (law, measured_seconds) =
            stored_law.map_or((trial_law, class.seconds), |(law, seconds)| (Some(law), seconds));
        let full_seconds =
            measured_seconds + law.map_or(0.0, |law| law.estimate_seconds(class.max_heap));
        let saved_seconds = match &stored {
            Some(result) if self.existing.checkpoint_files.has_checkpoint(game.rule()) => {
                result.seconds.min(full_seconds)
            }
            _ => 0.0,
        };
        let compute_seconds = full_seconds - saved_seconds;
        let trial_memory = game.progress().memory_usage.max(1) as f64;
        let windowed_heap =
            summary.rarity.filter(|_| game.rule().is_octal()).map(estimate_windowed_heap);
        let peak_heap = class.max_heap.min(windowed_heap.unwrap_or(u64::MAX));
        let memory_bytes = law.map_or(trial_memory, |law| law.estimate_memory(peak_heap) as f64);

        let count_new_rows = |&member: &usize| {
            plan.compute_max_stored_count(member)
                .saturating_sub(self.existing.stored.counts[member]) as f64
        };
        let (row_count, member_count) =
            (members.iter().map(count_new_rows).sum::<f64>(), members.len() as f64);
        let row_bytes =
            if summary.pattern.is_some() { BYTES_PER_PROVED_ROW } else { BYTES_PER_ROW };
        let game_bytes = BYTES_PER_GAME + BYTES_PER_DISTINCT_VALUE * summary.counts.len() as f64;
        let is_long = compute_seconds > MIN_CHECKPOINT_INTERVAL.as_secs_f64();
        let mut checkpoint = Vec::new();
        if is_long {
            game.save(&mut checkpoint)?;
        }
        let checkpoint_bytes = checkpoint.len() as f64 * memory_bytes / trial_memory;
        let seconds = compute_seconds
            + row_count * SECONDS_PER_ROW
            + member_count * (SECONDS_PER_GAME + summary_seconds);
        let is_unreliable = full_seconds > MAX_EXTRAPOLATION_RATIO * measured_seconds;
        let long_weight = if is_long { weight } else { 0.0 };
        Ok(CostTotals {
            seconds: weight * seconds,
            max_seconds: compute_seconds,
            unreliable_seconds: if is_unreliable { weight * compute_seconds } else { 0.0 },
            disk_bytes: weight
                * (row_count * row_bytes + member_count * game_bytes + checkpoint_bytes),
            max_memory_bytes: memory_bytes,
            long_class_count: long_weight,
            long_class_bytes: long_weight * memory_bytes,
        })
    }

    fn convert_totals(&self, totals: CostTotals) -> CostEstimate {
        let SchedulerBudget { worker_count, idle_memory_limit, .. } = self.budget;
        let worker_count = worker_count as f64;
        let running_fraction = (worker_count / totals.long_class_count).min(1.0);
        let running_bytes = totals.max_memory_bytes.max(running_fraction * totals.long_class_bytes);
        // Waiting classes have had only their first time slice, so they are at most this large.
        let idle_bytes = (totals.long_class_count * MAX_IDLE_CLASS_BYTES)
            .min((1.0 - running_fraction) * totals.long_class_bytes)
            .min(idle_memory_limit as f64);
        let process_bytes = DATASET_PROCESS_BYTES + MEMBER_BYTES * self.plan.game_count() as u64;
        let fixed_bytes = process_bytes as f64 + worker_count * WORKER_BYTES as f64;
        // Threads within one game speed it up less than threads across games.
        let longest_class_seconds = totals.max_seconds / worker_count.sqrt();
        CostEstimate {
            seconds: BASE_SECONDS + (totals.seconds / worker_count).max(longest_class_seconds),
            memory_bytes: fixed_bytes + running_bytes + idle_bytes,
            disk_bytes: BASE_DISK_BYTES + totals.disk_bytes,
            is_reliable: totals.unreliable_seconds <= totals.seconds / 2.0,
        }
    }
}

/// Measures elapsed time on one thread, excluding the time that it waits for a CPU. A sample's
/// weight would otherwise multiply a single preemption into a large error.
struct ThreadTimer {
    start_wait: Duration,
    start_time: Instant,
}

impl ThreadTimer {
    fn start() -> Self {
        Self { start_wait: read_run_queue_wait(), start_time: Instant::now() }
    }

    /// Returns the time since the start. It is positive, so that it can be a divisor.
    fn read_seconds(&self) -> f64 {
        let elapsed = self.start_time.elapsed();
        elapsed
            .saturating_sub(read_run_queue_wait().saturating_sub(self.start_wait))
            .as_secs_f64()
            .max(1e-6)
    }
}

/// Returns this thread's total wait for a CPU, or zero on a system that does not report it.
fn read_run_queue_wait() -> Duration {
    let statistics = fs::read_to_string("/proc/thread-self/schedstat").ok();
    let nanos = statistics.and_then(|text| text.split(' ').nth(1)?.parse().ok());
    Duration::from_nanos(nanos.unwrap_or(0))
}

impl SampledClass {
    /// Computes until the class is finished or has had `total_seconds` of compute time.
    fn advance_game(&mut self, total_seconds: f64, memory: usize) -> io::Result<()> {
        let (timer, start_seconds) = (ThreadTimer::start(), self.seconds);
        let get_seconds = || start_seconds + timer.read_seconds();
        let goal = Goal { memory, ..Goal::heaps(self.max_heap) };
        let stop = self.game.advance(&goal, &mut |progress: GameProgress| {
            let seconds = get_seconds();
            self.curve.record_sample(progress, seconds);
            seconds >= total_seconds
        })?;
        (self.seconds, self.is_finished) =
            (get_seconds(), !matches!(stop, Stop::Paused | Stop::Memory));
        Ok(())
    }

    fn fit_law(&self) -> io::Result<Option<GrowthLaw>> {
        let (rule, progress) = (self.game.rule(), self.game.progress());
        if rule.is_misere() || self.max_heap == nimsweep_config::MAX_COUNT {
            return Ok(None);
        }
        let is_sparse = self.game.summary(&Default::default())?.rarity.is_some();
        let rate = progress.heap as f64 / self.seconds;
        Ok(self.curve.fit_law().or_else(|| GrowthLaw::from_rate(rule, is_sparse, progress, rate)))
    }

    /// Returns a rough cost that is cheap to compute, in proportion to which classes are sampled.
    fn estimate_size(&self) -> f64 {
        let heap_ratio = self.max_heap as f64 / (self.game.progress().heap + 1) as f64;
        self.weight * self.seconds * heap_ratio.max(1.0).powf(1.5)
    }
}

/// Selects at most `sample_size` of `classes` by systematic sampling with probability proportional
/// to size, and divides each weight by that probability.
fn select_sample(mut classes: Vec<SampledClass>, sample_size: usize) -> Vec<SampledClass> {
    if classes.len() <= sample_size {
        return classes;
    }
    classes.sort_by(|a, b| a.estimate_size().total_cmp(&b.estimate_size()));
    let sizes: Vec<_> = classes.iter().map(SampledClass::estimate_size).collect();
    let stride = sizes.iter().sum::<f64>() / sample_size as f64;
    let mut position = 0.5;
    let select_class = |(mut class, size): (SampledClass, f64)| {
        let probability = (size / stride).min(1.0);
        position += probability;
        (position >= 1.0).then(|| {
            position -= 1.0;
            class.weight /= probability;
            class
        })
    };
    classes.into_iter().zip(sizes).filter_map(select_class).collect()
}

impl CostTotals {
    fn add_totals(self, other: Self) -> Self {
        Self {
            seconds: self.seconds + other.seconds,
            max_seconds: self.max_seconds.max(other.max_seconds),
            unreliable_seconds: self.unreliable_seconds + other.unreliable_seconds,
            disk_bytes: self.disk_bytes + other.disk_bytes,
            max_memory_bytes: self.max_memory_bytes.max(other.max_memory_bytes),
            long_class_count: self.long_class_count + other.long_class_count,
            long_class_bytes: self.long_class_bytes + other.long_class_bytes,
        }
    }
}
