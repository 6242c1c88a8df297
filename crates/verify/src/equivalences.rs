//! Validates `equivalences.parquet` against compact fingerprints of the games' value sequences.

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::context::VerifyContext;
use super::mismatch::{Mismatch, check_equal};
use super::report::{UncheckedClaim, VerificationReport};
use super::scalar::{RecomputeBudget, RecomputeTarget};
use super::tables::GameEntry;
use super::tuning::{MAX_HASHED_HEAPS, MAX_STEPS_PER_GAME};
use nimsweep_core::game::SequenceDigest;
use nimsweep_core::period::Pattern;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::{EquivalenceRow, TableRow};

/// Hashes of a game's value sequence, kept for comparison with games from other batches.
#[derive(Clone)]
pub struct SequenceFingerprint {
    /// Number of leading zeros, or `None` if all available values are zero.
    leading_zeros: Option<i64>,
    /// Entry k is the hash of the first 2^k values after the leading zeros.
    prefix_hashes: Box<[u64]>,
    /// For a game with a checked proof, a hash of the infinite sequence after the leading zeros.
    periodic_hash: Option<u64>,
    /// The class's claimed agreement length and the hash of that many values, if available.
    observed_hash: Option<(u64, u64)>,
}

impl SequenceFingerprint {
    pub fn new(values: &[u32], proved: Option<Pattern>, agreement_len: Option<u64>) -> Self {
        let leading_zeros = values.iter().position(|&value| value != 0);
        let stripped = &values[leading_zeros.unwrap_or(values.len())..];
        let prefix_hashes = (0..usize::BITS).map_while(|power| stripped.get(..1 << power));
        let first_nonzero_heap = leading_zeros.unwrap_or(1) as u64;
        let value = |heap| {
            proved.map_or_else(|| values[heap as usize].into(), |p| p.predict_value(values, heap))
        };
        let hash = |heaps: u64| {
            let mut hasher = Xxh3::new();
            (first_nonzero_heap..first_nonzero_heap + heaps)
                .for_each(|heap| hasher.update(&value(heap).to_le_bytes()));
            hasher.digest()
        };
        // One heap past the first period determines the saltus.
        let periodic_hash = proved.map(|pattern| {
            let mut digest = SequenceDigest::default();
            for heap in 0..=pattern.preperiod.max(first_nonzero_heap) + pattern.period {
                digest.add_values(&[value(heap) as u32]);
            }
            compute_periodic_hash(digest, pattern)
        });
        let known_count = proved.map_or(stripped.len() as u64, |_| MAX_HASHED_HEAPS);
        let observed_hash =
            agreement_len.filter(|&heaps| heaps <= known_count).map(|heaps| (heaps, hash(heaps)));
        let prefix_hashes =
            prefix_hashes.map(|prefix| xxh3_64(bytemuck::cast_slice(prefix))).collect();
        Self {
            leading_zeros: leading_zeros.map(|leading_zeros| leading_zeros as i64),
            prefix_hashes,
            periodic_hash,
            observed_hash,
        }
    }

    /// Adds a streamed proof of `pattern`. `digest` ends one heap past the first period.
    pub fn add_streamed_proof(&mut self, pattern: Pattern, digest: SequenceDigest) {
        if digest.leading_zeros <= pattern.preperiod {
            self.leading_zeros = Some(digest.leading_zeros as i64);
            self.periodic_hash = Some(compute_periodic_hash(digest, pattern));
        }
    }
}

/// Hashes the period of `pattern` and the values in `digest` that follow the leading zeros.
fn compute_periodic_hash(digest: SequenceDigest, pattern: Pattern) -> u64 {
    SequenceDigest { leading_zeros: pattern.period, ..digest }.finish() as u64
}

/// Records the claimed agreement length in the entry of each game in an observed class.
pub fn record_agreement_lengths(
    context: &VerifyContext,
    rows: &[EquivalenceRow],
    entries: &mut [GameEntry],
) {
    let config = &context.config;
    for row in rows.iter().filter(|row| row.heaps.is_some()) {
        for game in
            [&row.game, &row.same_as].into_iter().filter_map(|name| config.games.find_index(name))
        {
            entries[game].agreement_len = row.heaps;
        }
    }
}

pub fn check_equivalences(
    context: &VerifyContext,
    entries: &[GameEntry],
    fingerprints: &[Option<SequenceFingerprint>],
    rows: &[EquivalenceRow],
    report: &mut VerificationReport,
) {
    let config = &context.config;
    let mut by_game = vec![None; fingerprints.len()];
    for row in rows {
        let game = config.games.find_index(&row.game);
        if game.is_none_or(|game| by_game[game].replace(row).is_some()) {
            report.record_mismatch(&row.game, Mismatch::UnexpectedRow(EquivalenceRow::FILE.into()));
        }
    }
    for (game, row) in by_game.iter().enumerate() {
        // A game that has not started is reported elsewhere, and needs no equivalence row yet.
        if row.is_none() && entries[game].row.is_none() {
            continue;
        }
        let name = config.games.get_canonical_text(game);
        let result = row.ok_or_else(|| Mismatch::MissingRow(EquivalenceRow::FILE.into()));
        let result = result.and_then(|row| {
            let other = config.games.find_index(&row.same_as);
            let is_representative =
                |&other: &usize| by_game[other].is_none_or(|row| row.same_as == row.game);
            let other = other.filter(is_representative).ok_or(Mismatch::NotRepresentative);
            other
                .and_then(|other| check_pair(context, entries, fingerprints, row, [game, other]))
                .map_err(|mismatch| Mismatch::Equivalence {
                    same_as: row.same_as.clone(),
                    mismatch: mismatch.into(),
                })
        });
        match result {
            Ok(true) => {}
            Ok(false) => report.record_unchecked(UncheckedClaim::Equivalence, name),
            Err(mismatch) => report.record_mismatch(name, mismatch),
        }
    }
}

/// Checks the equivalence that `row` claims for `games`: for all heaps, or for the `row.heaps` that
/// were observed. Returns `Ok(false)` if too few values are available to confirm it.
fn check_pair(
    context: &VerifyContext,
    entries: &[GameEntry],
    fingerprints: &[Option<SequenceFingerprint>],
    row: &EquivalenceRow,
    games: [usize; 2],
) -> Result<bool, Mismatch> {
    let rules = games.map(|game| context.config.games.parse_rule(game));
    let fingerprints = fingerprints[games[0]].as_ref().zip(fingerprints[games[1]].as_ref());
    if let Some((left, right)) = fingerprints {
        if let Some(power) =
            left.prefix_hashes.iter().zip(&right.prefix_hashes).position(|(a, b)| a != b)
        {
            let heap = left.leading_zeros.unwrap_or(0) + (1 << power) - 1;
            return Err(Mismatch::SequencesDifferBy(heap));
        }
        if let Some((a, b)) = left.leading_zeros.zip(right.leading_zeros) {
            check_equal("`shift`", row.shift, a - b)?;
        }
    }
    let is_proved = |game: usize| entries[game].row.as_ref().is_some_and(|row| row.proof.is_some());
    let (is_valid, is_checked) = match (row.evidence.as_str(), row.heaps) {
        ("rules", None) => {
            let [left, right] = rules.each_ref().map(Rule::to_standard_form);
            let is_same = left.0 == right.0;
            if is_same {
                check_equal("`shift`", row.shift, left.1 - right.1)?;
            }
            (is_same, true)
        }
        // Element indices from different misère quotients are not comparable.
        _ if rules.iter().any(Rule::is_misere) => (false, true),
        ("periods", None) => {
            match fingerprints.and_then(|(a, b)| a.periodic_hash.zip(b.periodic_hash)) {
                Some((left, right)) => {
                    let is_all_zeros =
                        fingerprints.is_some_and(|(left, _)| left.leading_zeros.is_none());
                    (left == right && (row.shift == 0 || !is_all_zeros), true)
                }
                None => (games.into_iter().all(is_proved), false),
            }
        }
        ("observed", Some(heaps)) => {
            let has_values =
                fingerprints.is_some_and(|(a, b)| a.leading_zeros.and(b.leading_zeros).is_some());
            if heaps < context.config.thresholds.heaps || !has_values {
                check_short_agreement(context, &rules, row.shift)?;
            }
            match fingerprints.and_then(|(a, b)| a.observed_hash.zip(b.observed_hash)) {
                Some((left, right)) => (left == right && left.0 == heaps, true),
                None => (true, false),
            }
        }
        _ => (false, true),
    };
    is_valid.then_some(is_checked).ok_or_else(|| Mismatch::InvalidEvidence(row.evidence.clone()))
}

/// Recomputes and compares both `rules` over at least `thresholds.heaps` heaps, for an equivalence
/// that was observed on fewer heaps or only on zeros.
fn check_short_agreement(
    context: &VerifyContext,
    rules: &[Rule; 2],
    shift: i64,
) -> Result<(), Mismatch> {
    let last_listed = rules.iter().map(Rule::find_max_listed_size).max().unwrap_or(0);
    let heaps = (2 * last_listed).saturating_add(context.config.thresholds.heaps);
    let target = RecomputeTarget {
        heap_count: heaps.min(context.memory_budget / 64),
        max_steps: MAX_STEPS_PER_GAME,
    };
    let budget = RecomputeBudget::for_unstored_game(context.memory_budget / 2, &|_| {});
    let [left, right] = rules.each_ref().map(|rule| budget.compute_values(rule, target));
    let [skip_left, skip_right] =
        [shift, shift.saturating_neg()].map(|offset| offset.max(0) as usize);
    let mut pairs = left.iter().enumerate().skip(skip_left).zip(right.iter().skip(skip_right));
    match pairs.find(|&((_, left), right)| left != right) {
        Some(((heap, _), _)) => Err(Mismatch::SequencesDifferAt(heap)),
        None => Ok(()),
    }
}
