//! The state shared by a run's workers, including each game's latest record.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};

use super::cancellation::RunCancellation;
use super::clock::RunClock;
use super::history::RunGains;
use super::options::RunObserver;
use super::reference::ReferenceCache;
use super::scheduler::SchedulingStats;
use super::tuning::{LOAD_SECONDS_PER_BYTE, RECORD_BYTES};
use crate::forecast;
use crate::growth::GrowthLaw;
use crate::lock_ignoring_poison;
use crate::plan::{ClassMember, SweepPlan};
use crate::record::{self, GameRecords};
use crate::store::checkpoint::CheckpointStore;
use crate::store::values::ValueWriterPool;
use nimsweep_dataset::{EncodedResult, GameResult, StoppedBy};

/// The state shared by all workers of a run.
pub struct RunContext<'a> {
    /// The work required for each game.
    pub plan: &'a SweepPlan<'a>,
    /// The writers of the value files.
    pub value_writers: ValueWriterPool<'a>,
    /// Loads and saves game checkpoints.
    pub checkpoints: &'a CheckpointStore<'a>,
    /// The reference games.
    pub references: ReferenceCache<'a>,
    /// The run's cancellation state.
    pub cancellation: RunCancellation<'a>,
    /// The clock of the time limit.
    pub clock: &'a RunClock,
    /// Receives progress events and warnings.
    pub observer: &'a dyn RunObserver,
    /// The latest record of each game.
    pub records: LatestRecords,
    /// What this run has gained so far.
    pub gains: RunGains,
}

/// Thread-safe storage for the latest record of each game.
pub struct LatestRecords {
    records: Mutex<GameRecords>,
    /// The total bytes by which the records exceed their allowance of `RECORD_BYTES` each.
    excess_bytes: AtomicUsize,
}

impl LatestRecords {
    /// Takes ownership of the initial `records`.
    pub fn new(records: GameRecords) -> Self {
        let excess_bytes = records.iter().flatten().map(count_excess_bytes).sum::<usize>().into();
        Self { records: Mutex::new(records), excess_bytes }
    }

    /// Returns the decoded record of `game`, if it has one.
    pub fn get(&self, game: usize) -> Option<GameResult> {
        let encoded = lock_ignoring_poison(&self.records)[game].clone();
        encoded.as_ref().map(EncodedResult::to_result)
    }

    /// Stores `record` with the current timestamp, so that it supersedes other shards' older
    /// records.
    pub fn set_record(&self, game: usize, record: GameResult) {
        let encoded = EncodedResult::new(&GameResult {
            updated_at_ms: record::get_next_timestamp(record.updated_at_ms),
            ..record
        });
        self.excess_bytes.fetch_add(count_excess_bytes(&encoded), Relaxed);
        let replaced = lock_ignoring_poison(&self.records)[game].replace(encoded);
        self.excess_bytes.fetch_sub(replaced.as_ref().map_or(0, count_excess_bytes), Relaxed);
    }

    /// Returns the memory that the records use beyond their allowance.
    pub fn excess_bytes(&self) -> usize {
        self.excess_bytes.load(Relaxed)
    }

    /// Returns a copy of all records. The encoded bytes are shared.
    pub fn take_snapshot(&self) -> GameRecords {
        lock_ignoring_poison(&self.records).clone()
    }
}

fn count_excess_bytes(record: &EncodedResult) -> usize {
    record.as_bytes().len().saturating_sub(RECORD_BYTES)
}

impl RunContext<'_> {
    /// Returns the scheduled members of a class that have work remaining, each with its record.
    pub fn list_unfinished_members(
        &self,
        representative: usize,
    ) -> Vec<(ClassMember, Option<GameResult>)> {
        let class = self.plan.classes.get_members(representative);
        let scheduled = class.iter().filter(|member| self.plan.is_scheduled(member.game));
        let is_complete = |game, record: &GameResult| {
            !record.is_partial
                && self.plan.is_complete(game, record, self.value_writers.get_written_count(game))
        };
        let with_records = scheduled.map(|&member| (member, self.records.get(member.game)));
        with_records
            .filter(|(member, previous)| {
                previous.as_ref().is_none_or(|previous| !is_complete(member.game, previous))
            })
            .collect()
    }

    /// Returns the statistics of the member that a class is computed for, or `None` if that member
    /// has no record.
    pub fn compute_scheduling_stats(&self, representative: usize) -> Option<SchedulingStats> {
        let members = self.list_unfinished_members(representative);
        // An imported result can be final while another member of its class is still open.
        let needs_heaps = |(member, record): &&(ClassMember, Option<GameResult>)| {
            record.as_ref().is_none_or(|record| !self.plan.is_final(member.game, record))
        };
        let (member, record) = members.iter().find(needs_heaps).or(members.first())?;
        let (config, game, record) = (self.plan.config, member.game, record.as_ref()?);
        let rule = config.games.parse_rule(game);
        let law = forecast::build_growth_law(&rule, record);
        let is_comparison_pending = |(member, record): &(ClassMember, Option<_>), limit| {
            record.as_ref().is_some_and(|record| {
                forecast::is_comparison_pending(self.plan, member.game, record, limit)
            })
        };
        let priority = match config.time_limit {
            // Only storing or comparing values remains, so run this class first.
            Some(_) if self.plan.is_final(game, record) => f64::MAX,
            Some(limit) if members.iter().any(|member| is_comparison_pending(member, limit)) => {
                f64::MAX
            }
            Some(limit) => {
                let row =
                    record.to_period_row(&rule, self.plan.get_game_name(game), &config.thresholds);
                let (seconds, max_heap) =
                    (limit.as_secs_f64(), self.plan.compute_effective_max_heap(game));
                forecast::compute_run_priority(&rule, (record, &row), seconds, max_heap)
            }
            None => 0.0,
        };
        Some(SchedulingStats {
            seconds: record.seconds,
            rate: record.rate,
            priority,
            remaining_seconds: self.estimate_remaining_seconds(game, record, law),
            load_time: Duration::from_secs_f64(LOAD_SECONDS_PER_BYTE * record.memory_usage as f64),
        })
    }

    /// Returns the compute time that `game` needs after `result` under `law`, or infinity if it is
    /// unknown.
    pub fn estimate_remaining_seconds(
        &self,
        game: usize,
        result: &GameResult,
        law: Option<GrowthLaw>,
    ) -> f64 {
        if self.plan.is_final(game, result) {
            return 0.0;
        }
        law.map_or(f64::INFINITY, |law| {
            law.estimate_seconds(self.plan.compute_effective_max_heap(game))
        })
    }

    /// Merges `record`, the result of one time slice, with `previous` and stores it for `game`.
    /// Fails if the two records contradict each other.
    pub fn publish_record(
        &self,
        game: usize,
        mut record: GameResult,
        previous: Option<GameResult>,
    ) -> Result<()> {
        let name = self.plan.get_game_name(game);
        let is_newly_proved =
            record.is_proved() && !previous.as_ref().is_some_and(GameResult::is_proved);
        let computed_to = record.summary.computed_to;
        if previous.as_ref().is_none_or(|previous| previous.depth() < computed_to) {
            self.gains.record_deepened_game(game);
        }
        if let Some(previous) = previous {
            record = record::apply_time_slice(previous, record).with_context(|| {
                format!("the stored results of {name} contradict the results of this run")
            })?;
        }
        if is_newly_proved {
            record.proved_at_ms = Some(record::get_current_time_ms());
            self.gains.record_proof();
            self.observer.on_proof(name, &record.summary, record.seconds);
        }
        self.records.set_record(game, record);
        Ok(())
    }

    /// Sets `stopped_by` to `reason` for each scheduled game in `games` that can be resumed.
    pub fn mark_unfinished_games(&self, games: impl Iterator<Item = usize>, reason: StoppedBy) {
        for game in games.filter(|&game| self.plan.is_scheduled(game)) {
            let is_resumable = |record: &GameResult| {
                matches!(
                    record.stopped_by,
                    StoppedBy::Heaps | StoppedBy::Time | StoppedBy::Interrupt
                ) && !self.plan.is_final(game, record)
            };
            if let Some(record) = self.records.get(game).filter(is_resumable) {
                self.records.set_record(game, GameResult { stopped_by: reason, ..record });
            }
        }
    }
}
