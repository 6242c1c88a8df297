//! Test helpers that validate windowed, paused, reloaded and memory-limited games against an
//! in-memory reference computation.

mod checkpoints;
mod equivalent_games;
mod io_errors;
mod late_heaps;
mod segments;
mod statistics;
mod storage;

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;

use super::history::HistoryStorage;
use super::*;
use crate::engine::{Mask, create_engine};
use crate::period::{self, Pattern, Thresholds};

/// Switches to windowed storage as early as possible, and downsamples the state hashes every few
/// thousand heaps.
const SMALL_TUNING: TuningParameters = TuningParameters {
    part_limit_range: [1 << 12; 2],
    min_hash_spacing: 1 << 6,
    max_hashes: 16,
    segment_len: 100_000,
    parts_per_step: 1 << 15,
    max_summary_duration: Duration::MAX,
    ..DEFAULT_TUNING
};
/// Makes short games eligible for a repeated-window proof.
const REPEATED_WINDOW_TUNING: TuningParameters = TuningParameters {
    guy_smith_limit: 1 << 17,
    min_certificate_part_limit: 1 << 9,
    ..SMALL_TUNING
};
const LOW_THRESHOLDS: Thresholds = Thresholds { repetitions: 2, heaps: 4, share: 0.0 };

fn parse_rule(text: &str) -> Rule {
    text.parse().unwrap()
}

fn create_game(rule: &Rule, tuning: &'static TuningParameters) -> Game {
    Game::from_settings(rule.clone(), GameSettings { tuning, ..GameSettings::new(Isa::best()) })
}

/// Returns the storage name of `game`, or the phase name if its storage is windowed.
fn get_phase_name(game: &Game) -> &'static str {
    let GameState::Normal(history) = &game.state else { return "misere" };
    match &history.storage {
        HistoryStorage::InMemory(_) => "in-memory",
        HistoryStorage::Packed(_) => "packed",
        HistoryStorage::Windowed(windowed) => windowed.phase_name(),
    }
}

fn is_windowed(game: &Game) -> bool {
    !["in-memory", "packed"].contains(&get_phase_name(game))
}

fn compute_reference_values(rule: &Rule, heaps: u64) -> Vec<u32> {
    let mut values = Vec::new();
    create_engine(rule, Isa::best()).extend(&mut values, heaps as usize + 1);
    values
}

fn read_values(game: &Game, heaps: Range<u64>) -> Vec<u32> {
    game.range(heaps).unwrap().into_iter().map(|value| value as u32).collect()
}

fn save_to_bytes(game: &Game) -> Vec<u8> {
    let mut bytes = Vec::new();
    game.save(&mut bytes).unwrap();
    bytes
}

fn reload_game(game: &mut Game) {
    let options =
        LoadOptions { temp_files: game.settings.temp_files.clone(), ..LoadOptions::default() };
    let loaded = Game::load_with_options(
        game.rule.clone(),
        Isa::best(),
        &mut &save_to_bytes(game)[..],
        options,
    )
    .unwrap();
    *game = Game { settings: game.settings.clone(), ..loaded };
}

/// Advances `game` with no heap limit until `is_done`. Panics if it passes `max_heap`.
#[track_caller]
fn advance_until(game: &mut Game, max_heap: u64, is_done: fn(&Game) -> bool) {
    while !is_done(game) {
        let stop = game.advance(&Goal::heaps(u64::MAX), &mut |_| true).unwrap();
        assert!(
            stop == Stop::Paused && game.progress().heap <= max_heap,
            "{}: {stop:?}",
            game.rule
        );
    }
}

/// Advances `game`, with a save and load on average every `reload_interval` steps and on entering
/// each new phase. Returns the stop reason and the phases visited.
fn advance_with_reloads(
    game: &mut Game,
    goal: &Goal,
    rng: &mut Rng,
    reload_interval: u32,
) -> (Stop, Vec<&'static str>) {
    let mut phases = vec![get_phase_name(game)];
    loop {
        let stop = game
            .advance(goal, &mut |progress: GameProgress| {
                assert!(progress.memory_usage <= goal.memory, "{progress:?}");
                true
            })
            .unwrap();
        let is_new = !phases.contains(&get_phase_name(game));
        phases.extend(is_new.then_some(get_phase_name(game)));
        if stop != Stop::Paused || is_new || rng.u32(..reload_interval) == 0 {
            reload_game(game);
        }
        if stop != Stop::Paused {
            return (stop, phases);
        }
    }
}

/// Asserts that the histogram, digest and rare heaps in `summary` match a scalar count of `values`.
#[track_caller]
fn assert_statistics_match(rule: &Rule, summary: &Summary, values: &[u32]) {
    let values = &values[..=summary.computed_to as usize];
    let bound = *values.iter().max().unwrap() as usize + 1;
    let (mut counts, mut by_parity) = (vec![None; bound], vec![[0; 2]; bound]);
    for (heap, &value) in (0..).zip(values) {
        let empty_entry = ValueCount { value, count: 0, first_heap: heap, last_heap: heap };
        let count = counts[value as usize].get_or_insert(empty_entry);
        (count.count, count.last_heap) = (count.count + 1, heap);
        by_parity[value as usize][heap as usize % 2] += 1;
    }
    assert_eq!(summary.counts, Vec::from_iter(counts.into_iter().flatten()), "{rule}");
    assert_eq!(summary.digest, compute_digest(values), "{rule}");
    let (mask, _) = Mask::find_best(&by_parity, Mask::find_split_parity(rule));
    let rare: Vec<_> = (0..).zip(values).filter(|&(n, &v)| !mask.is_common(n, v)).collect();
    let is_sparse =
        rule.merge_digits().all_part_counts().contains(2) && 10 * rare.len() <= values.len();
    let last = rare.last().map_or(0, |heap| heap.0);
    let rare_stats =
        is_sparse.then_some(RareHeapStats { mask, count: rare.len() as u64, last_heap: last });
    assert_eq!(summary.rarity, rare_stats, "{rule}");
}

/// Computes the least outcome pattern by brute force over the expanded `pattern`.
fn compute_reference_outcome(
    pattern: Pattern,
    values: &[u32],
    is_loss: impl Fn(u64) -> bool,
) -> Pattern {
    let Pattern { preperiod, period, .. } = pattern;
    let heaps = 0..preperiod + 4 * period;
    let losses: Vec<_> = heaps.map(|heap| is_loss(pattern.predict_value(values, heap))).collect();
    let late = &losses[(preperiod + 2 * period) as usize..];
    let least_period =
        (1..=period as usize).find(|&shift| late.iter().zip(&late[shift..]).all(|(a, b)| a == b));
    let period = least_period.unwrap();
    let last_mismatch = losses.iter().zip(&losses[period..]).rposition(|(a, b)| a != b);
    Pattern {
        preperiod: last_mismatch.map_or(0, |heap| heap as u64 + 1),
        period: period as u64,
        saltus: 0,
    }
}

/// Asserts that the summary and values of `game` match `values`, its full requested range.
#[track_caller]
fn assert_matches_reference(game: &Game, values: &[u32], rng: &mut Rng) {
    let (rule, len) = (&game.rule, values.len() as u64);
    let proof = period::find_proof(rule, values);
    for thresholds in [Thresholds::default(), LOW_THRESHOLDS] {
        let summary = game.summary(&thresholds).unwrap();
        let observed =
            proof.is_none().then(|| period::find_observed_pattern(rule, values, &thresholds));
        let observed = observed.flatten();
        assert_eq!(summary.proof, proof, "{rule} to {len}");
        assert_eq!(summary.computed_to, proof.as_ref().map_or(len - 1, |proof| proof.computed_to));
        assert_statistics_match(rule, &summary, values);
        let expected_rare_heaps = summary.rarity.map(|stats| {
            let heaps = (0..=summary.computed_to).zip(values);
            let rare_heaps = heaps.filter(|&(heap, &value)| !stats.mask.is_common(heap, value));
            rare_heaps.map(|(heap, &value)| (heap, u64::from(value))).take(500).collect::<Vec<_>>()
        });
        assert_eq!(game.rare_heaps(&summary, 500).unwrap(), expected_rare_heaps, "{rule} to {len}");
        let pattern = observed.or(proof.as_ref().map(|proof| proof.pattern));
        assert_eq!(summary.pattern, pattern, "{rule} to {len}");
        assert_eq!(
            summary.unproved,
            observed.map(|pattern| period::find_unproved_reason(rule, pattern, values))
        );
        let outcome =
            pattern.map(|pattern| compute_reference_outcome(pattern, values, |value| value == 0));
        assert_eq!(summary.outcome, outcome, "{rule} to {len}");
    }
    for _ in 0..4 {
        let start = rng.usize(..values.len());
        let end = rng.usize(start..=values.len().min(start + 50_000));
        assert!(
            read_values(game, start as u64..end as u64) == values[start..end],
            "{rule} from {start}"
        );
    }
}
