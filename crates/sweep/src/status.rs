//! Reads the status of a sweep from its records, during or after a run, without taking a lease.

mod recommendation;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};

pub use recommendation::Recommendation;

use super::WarningCallback;
use super::forecast::compute_run_priority;
use super::plan::{Shard, format_class_name};
use super::store::layout::{self, Partition};
use super::store::tables::StatusCounts;
use super::store::{lease, manifest, records};
use nimsweep_config::{Config, ConfigOverrides, InvalidInputError, MAX_COUNT};
use nimsweep_core::rule::Rule;
use nimsweep_dataset::published::PublishedRange;
use nimsweep_dataset::{
    AppendOnlyTable, CheckRecords, EncodedResult, GameResult, Manifest, PeriodRow, RunRow,
};

/// Open classes are ranked by their priority in a run of this many seconds, which is one night.
const PRIORITY_HORIZON_SECONDS: f64 = 8.0 * 3600.0;

/// The status of a sweep as of its last save.
pub struct SweepStatus {
    /// The manifest of the most recently started run, or `None` if no manifest is readable.
    pub manifest: Option<Manifest>,
    /// The most recent run or, if it is a shard, every started shard with the same shard count.
    pub runs: Vec<RunStatus>,
    /// The history row of the last run, or of each shard's last run. Empty if the dataset has no history.
    pub last_runs: Vec<RunRow>,
    /// The number of games with each status.
    pub status_counts: StatusCounts,
    /// The classes with no proved member, by descending priority.
    pub open: Vec<ClassStatus>,
    /// The proved classes, most recently proved first, up to the requested count.
    pub proved: Vec<ClassStatus>,
    /// The number of proved classes omitted from `proved`.
    pub omitted_proved_count: usize,
    /// The run to do next, or `None` if no open class can go much deeper.
    pub recommendation: Option<Recommendation>,
}

/// The status of one run or shard.
pub struct RunStatus {
    /// The shard, or `None` for an unsharded run.
    pub shard: Option<Shard>,
    /// Whether a live process holds the run's lease.
    pub is_running: bool,
    /// Whether the run completed with the same config as the most recently started run.
    pub is_complete: bool,
    /// The time of the last save, in RFC 3339 format.
    pub updated: String,
}

/// The status of a class, taken from its deepest member.
pub struct ClassStatus {
    /// The rule of the deepest member.
    pub rule: Rule,
    /// That rule as the config writes it, or in its short form if the dataset has no manifest.
    pub label: String,
    /// The `periods` row of the deepest member.
    pub row: PeriodRow,
    /// The number of the sweep's games in the class.
    pub game_count: usize,
    /// Recent throughput, in heaps per second.
    pub rate: f64,
    /// The time of the proof, if it was recorded.
    pub proved_at: Option<SystemTime>,
    /// The checkers that have recorded the proof of some member, in alphabetical order.
    pub checkers: Vec<String>,
    /// The range in which a published search found no period, if there is one.
    pub published: Option<PublishedRange>,
}

/// Reads the status of the sweep in `root`, listing at most `max_proved_count` proved classes.
pub fn read_status(
    root: &Path,
    max_proved_count: usize,
    warn: WarningCallback,
) -> Result<SweepStatus> {
    if !layout::is_sweep_directory(root)? {
        let root_display = root.display();
        bail!(InvalidInputError(format!(
            "{root_display} contains no sweep; pass the output directory of a run"
        )));
    }
    let results = records::read_merged_results(root, warn)?;
    let mut games: Vec<_> = results.iter().map(|(name, encoded)| (&**name, encoded)).collect();
    games.sort_unstable_by_key(|&(name, _)| (name.len(), name));

    let (mut status_counts, mut classes) =
        (StatusCounts::default(), HashMap::<_, ClassEntry>::new());
    let checks = CheckRecords::read_from_directory(root)?;
    let mut checkers_by_class = HashMap::<String, BTreeSet<String>>::new();
    let has_checks = checks != CheckRecords::default();
    for (name, encoded) in games {
        let (record, rule) = (encoded.to_result(), name.parse::<Rule>()?);
        status_counts.add_game(record.summary.status(), record.stopped_by);
        // Compare log2 depths, since members computed together differ in depth only by their
        // shifts.
        let rank = (record.is_proved(), record.summary.computed_to.checked_ilog2());
        let candidate = ClassEntry {
            name,
            encoded,
            rank,
            proved_at_ms: record.proved_at_ms,
            seconds: record.seconds,
            game_count: 0,
        };
        let class_name = format_class_name(&rule);
        if has_checks && record.is_proved() {
            let checkers =
                checks.list_checkers(&record.to_period_row(&rule, name, &record.thresholds));
            let class_checkers = checkers_by_class.entry(class_name.clone()).or_default();
            class_checkers.extend(checkers.into_iter().map(String::from));
        }
        let class = classes.entry(class_name).or_insert(candidate);
        *class = ClassEntry {
            game_count: class.game_count + 1,
            ..if candidate.rank > class.rank { candidate } else { *class }
        };
    }
    let (mut proved, open): (Vec<_>, Vec<_>) =
        classes.into_values().partition(|class| class.rank.0);
    // Records rebuilt from tables have no proof time, so fall back on descending compute time.
    proved.sort_unstable_by_key(|class| {
        (Reverse((class.proved_at_ms, class.seconds.to_bits())), class.name)
    });
    let omitted_proved_count = proved.len().saturating_sub(max_proved_count);
    let add_checkers = |entry: &ClassEntry| {
        let class = entry.build_status()?;
        let checkers = checkers_by_class.get(&format_class_name(&class.rule));
        Ok(ClassStatus { checkers: checkers.into_iter().flatten().cloned().collect(), ..class })
    };
    let mut proved: Vec<_> =
        proved.iter().take(max_proved_count).map(add_checkers).collect::<Result<_>>()?;
    let mut open = sort_by_priority(&open)?;
    let mut manifests = layout::read_manifests(root, warn)?;
    if let Some((_, latest)) = manifests.last() {
        let config = manifest::load_config(root, &latest.config, &ConfigOverrides::default())?;
        assign_labels(&config, proved.iter_mut().chain(open.iter_mut().map(|(class, _)| class)));
    }
    let open_results = open.iter().map(|(class, encoded)| (class, encoded.to_result()));
    let recommendation = recommendation::recommend_run(root, open_results)?;

    let runs = list_runs(&manifests, &lease::list_running_shards(root)?);
    Ok(SweepStatus {
        last_runs: read_last_runs(root, warn),
        runs,
        manifest: manifests.pop().map(|(_, manifest)| manifest),
        status_counts,
        open: open.into_iter().map(|(class, _)| class).collect(),
        proved,
        omitted_proved_count,
        recommendation,
    })
}

/// Sets the label of each of `classes` to that of the first member of `config` with its rule.
fn assign_labels<'a>(config: &Config, classes: impl Iterator<Item = &'a mut ClassStatus>) {
    let mut unlabelled: HashMap<_, _> = classes
        .filter_map(|class| Some((config.games.find_index(&class.row.game)?, class)))
        .collect();
    for family in &config.families {
        for member in 0..family.len() {
            if let Some(class) = unlabelled.remove(&family.get_game_index(member)) {
                class.label = family.format_label(member);
            }
        }
    }
}

/// Returns the status and the result of each open class, by descending priority.
fn sort_by_priority<'a>(open: &[ClassEntry<'a>]) -> Result<Vec<(ClassStatus, &'a EncodedResult)>> {
    let statuses = open.iter().map(|entry| Ok((entry.build_status()?, entry.encoded)));
    let mut statuses = statuses.collect::<Result<Vec<_>>>()?;
    statuses.sort_by_cached_key(|(ClassStatus { rule, row, .. }, encoded)| {
        let result = encoded.to_result();
        let priority =
            compute_run_priority(rule, (&result, row), PRIORITY_HORIZON_SECONDS, MAX_COUNT);
        (Reverse(priority.to_bits()), row.game.clone())
    });
    Ok(statuses)
}

/// Returns the history row of the last run or, if it is a shard, of each shard's last run since the
/// shard count changed. A damaged history is reported to `warn`, since no result depends on it.
fn read_last_runs(root: &Path, warn: WarningCallback) -> Vec<RunRow> {
    let rows = RunRow::read_all_rows(root).unwrap_or_else(|error| {
        warn(format!("{error:#}"));
        Vec::new()
    });
    let get_shard_count = |row: &RunRow| Some(row.shard.as_ref()?.parse::<Shard>().ok()?.count);
    let (latest_count, mut seen_shards) = (rows.last().and_then(get_shard_count), HashSet::new());
    let mut last_runs: Vec<_> = (rows.into_iter().rev())
        .take_while(|row| get_shard_count(row) == latest_count)
        .filter(|row| seen_shards.insert(row.shard.clone()))
        .collect();
    last_runs.reverse();
    last_runs
}

/// A compact form of [`ClassStatus`], since there may be a million classes.
#[derive(Clone, Copy)]
struct ClassEntry<'a> {
    name: &'a str,
    encoded: &'a EncodedResult,
    rank: (bool, Option<u32>),
    proved_at_ms: Option<u64>,
    seconds: f64,
    game_count: usize,
}

impl ClassEntry<'_> {
    fn build_status(&self) -> Result<ClassStatus> {
        let (rule, record): (Rule, GameResult) = (self.name.parse()?, self.encoded.to_result());
        let to_system_time =
            |milliseconds| SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds);
        Ok(ClassStatus {
            row: record.to_period_row(&rule, self.name, &record.thresholds),
            published: PublishedRange::from_rule(&rule),
            checkers: Vec::new(),
            label: rule.to_short_string(),
            rule,
            game_count: self.game_count,
            rate: record.rate,
            proved_at: self.proved_at_ms.map(to_system_time),
        })
    }
}

/// Returns the most recently started run, and all other shards with the same shard count.
fn list_runs(manifests: &[(Partition, Manifest)], running: &[Option<Shard>]) -> Vec<RunStatus> {
    let Some((latest_partition, latest_manifest)) = manifests.last() else { return Vec::new() };
    let shard_count = |partition: &Partition| partition.shard.map(|shard| shard.count);
    let running: HashSet<_> = running.iter().collect();
    let to_run_status = |(partition, manifest): &(Partition, Manifest)| RunStatus {
        shard: partition.shard,
        is_running: running.contains(&partition.shard),
        is_complete: manifest.complete && manifest.fingerprint == latest_manifest.fingerprint,
        updated: manifest.updated.clone(),
    };
    manifests
        .iter()
        .filter(|(partition, _)| shard_count(partition) == shard_count(latest_partition))
        .map(to_run_status)
        .collect()
}
