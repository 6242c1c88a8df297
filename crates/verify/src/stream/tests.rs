//! Tests that the streaming checker accepts true sequences and rejects every kind of mutation.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::source::ValueReader;
use super::*;
use nimsweep_core::engine::{Isa, Mask, create_engine};
use nimsweep_core::period::{self, Pattern, ProofError};
use nimsweep_core::rule::Rule;

/// Supplies `values` from heap 0, and `replayed` to the search for a distant witness.
struct ArraySource<'a> {
    values: &'a [u32],
    replayed: &'a [u32],
    replay_count: AtomicUsize,
}

impl<'a> ArraySource<'a> {
    fn new(values: &'a [u32]) -> Self {
        Self { values, replayed: values, replay_count: AtomicUsize::new(0) }
    }
}

impl ValueSource for ArraySource<'_> {
    fn start_reader(&self, _: &[u16], start: usize, _: &[u16]) -> ValueReader<'_> {
        self.replay_count.fetch_add((start > 0).into(), Ordering::Relaxed);
        let mut values = if start == 0 { self.values } else { &self.replayed[start..] };
        Box::new(move |count| values.split_off(..count).unwrap().to_vec())
    }
}

struct TestGame {
    rule: Rule,
    values: Vec<u32>,
    claim: StreamClaim,
}

impl TestGame {
    /// Computes `len` heaps. If they contain no proof, the claimed pattern is true but compares no heap.
    fn new(text: &str, len: usize) -> Option<Self> {
        let (rule, mut values): (Rule, _) = (text.parse().unwrap(), Vec::new());
        create_engine(&rule, Isa::best()).extend(&mut values, len);
        let mut statistics = SequenceStatistics::default();
        statistics.add_values(&values);
        let counts: Vec<_> = statistics.histogram.iter().map(|entry| entry.count).collect();
        let mask = Mask::find_best(&counts, Mask::find_split_parity(&rule)).0;
        let (pattern, pattern_end) = match period::find_proof(&rule, &values) {
            Some(proof) => (proof.pattern, proof.computed_to as usize + 1),
            None => (Pattern { preperiod: 0, period: 1, saltus: 0 }, 1),
        };
        let max_value = counts.len() as u64 - 1;
        let mut claim = StreamClaim::new(&rule, mask, pattern, pattern_end, max_value)?;
        claim.allow_rare_heaps(
            (0..len).rfind(|&n| !mask.is_common(n as u64, values[n])).unwrap_or(0),
        );
        (claim.heap_count, claim.statistics_lens) = (len, vec![len / 3, len]);
        Some(Self { rule, values, claim })
    }

    /// Returns a plan with short batches and the shortest head.
    fn create_plan(&self) -> StreamPlan {
        let plan = StreamPlan::new(self.claim.clone(), Isa::best(), 0);
        let head_len = (self.claim.state_len + 1).next_multiple_of(100);
        StreamPlan { batch_len: 100, head_len, max_snapshot_count: 7, ..plan }
    }

    fn check_values(&self, values: &[u32]) -> Result<StreamEvidence, Mismatch> {
        let plan = StreamPlan::new(self.claim.clone(), Isa::best(), 0);
        check_stream(&plan, &ArraySource::new(values), StreamState::default(), &mut |_| {})
    }

    fn check_engine(&self) -> Result<StreamEvidence, Mismatch> {
        let source = EngineSource { rule: &self.rule, claim: &self.claim, isa: Isa::best() };
        let plan = StreamPlan::new(self.claim.clone(), Isa::best(), 0);
        check_stream(&plan, &source, StreamState::default(), &mut |_| {})
    }
}

#[test]
fn random_codes_reject_one_incorrect_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut tested_count = 0;
    for isa in Isa::detect_available_isas().into_iter().cycle().take(300) {
        let text = format!("{}.{:04o}", rng.choice([0, 4]).unwrap(), rng.u32(..4096));
        let Some(mut game) = TestGame::new(&text, 600) else { continue };
        game.claim.allow_rare_heaps(600);
        game.claim.max_value += 1;
        let plan = StreamPlan::new(game.claim.clone(), isa, 0);
        let check = |values| {
            check_stream(&plan, &ArraySource::new(values), StreamState::default(), &mut |_| {})
        };
        assert_eq!(check(&game.values).err(), None, "{text}");
        let heap_bound = if rng.bool() { 8 } else { 600 };
        let (heap, mut values) = (rng.usize(..heap_bound), game.values.clone());
        let value_count = u32::from(game.claim.max_value) + 1;
        values[heap] = (values[heap] + rng.u32(1..value_count)) % value_count;
        let (Mismatch::ValueIsOption { heap: reported, .. }
        | Mismatch::MissingOption { heap: reported, .. }) = check(&values).err().unwrap()
        else {
            panic!("{text}: heap {heap} must violate the mex rule, got {:?}", check(&values).err())
        };
        assert_eq!(reported, heap, "{text}");
        tested_count += 1;
    }
    assert!(tested_count > 200, "{tested_count}");
}

#[test]
fn sparse_games_reject_any_incorrect_last_value() {
    let mut rng = fastrand::Rng::with_seed(2);
    for text in ["0.106", "0.4504", "4.404", "0.16"] {
        let mut game = TestGame::new(text, 40_000).unwrap();
        assert_eq!(game.check_values(&game.values).err(), None, "{text}");
        // Later heaps cannot expose an incorrect last value, so each test of the mex rule must.
        for _ in 0..20 {
            let (heap, mut values) = (rng.usize(16_000..40_000), game.values.clone());
            game.claim.heap_count = heap + 1;
            let value_count = u32::from(game.claim.max_value) + 1;
            values[heap] = (values[heap] + rng.u32(1..value_count)) % value_count;
            assert!(game.check_values(&values).is_err(), "{text} at {heap}");
        }
    }
}

#[test]
fn rejects_missed_rare_heap() {
    for text in ["0.16", "0.106", "0.56"] {
        let mut game = TestGame::new(text, 40_000).unwrap();
        assert_eq!(game.check_engine().err(), None, "{text}");
        let last_rare = game.claim.max_rare_heap;
        let plan = game.create_plan();
        let mut window = ValueWindow::default();
        window.append_batch(&plan, &game.values).unwrap();
        // The engine then assumes that the last rare heap is common.
        let previous_rare = window.rare_heaps[window.rare_heaps.len() - 2];
        (game.claim.max_rare_heap, game.claim.state_len) = (0, 300);
        game.claim.allow_rare_heaps(previous_rare);
        game.claim.max_value = 1000;
        let (Mismatch::MissingOption { heap, .. } | Mismatch::LateRareHeap { heap, .. }) =
            game.check_engine().err().unwrap()
        else {
            panic!("{text}: the rare heap must be reported, got {:?}", game.check_engine().err())
        };
        assert_eq!(heap, last_rare, "{text}");
    }
}

#[test]
fn rejects_incorrect_masks() {
    let mut game = TestGame::new("0.4504", 5000).unwrap();
    let correct_bits = game.claim.mask.bits;
    for bits in (1..64).filter(|&bits| bits != correct_bits) {
        game.claim.mask.bits = bits;
        assert!(game.check_engine().is_err(), "{bits}");
    }
}

#[test]
fn confirms_distant_witnesses() {
    let game = TestGame::new("0.454", 100_000).unwrap();
    let check =
        |source| check_stream(&game.create_plan(), source, StreamState::default(), &mut |_| {});
    let source = ArraySource::new(&game.values);
    assert_eq!(check(&source).err(), None);
    assert!(source.replay_count.load(Ordering::Relaxed) > 0);

    let mut rng = fastrand::Rng::with_seed(3);
    let random_values: Vec<_> = game.values.iter().map(|_| rng.u32(..64)).collect();
    let source = ArraySource { replayed: &random_values, ..ArraySource::new(&game.values) };
    assert!(matches!(check(&source).err(), Some(Mismatch::FalseWitness { .. })));
    let zeros = vec![0; game.values.len()];
    let source = ArraySource { replayed: &zeros, ..ArraySource::new(&game.values) };
    assert!(matches!(check(&source).err(), Some(Mismatch::MissingOption { .. })));
}

#[test]
fn enforces_part_limit() {
    let mut game = TestGame::new("0.4504", 30_000).unwrap();
    game.claim.part_limit = Some((1000, 250));
    let mismatch = game.check_values(&game.values).err();
    assert!(
        matches!(mismatch, Some(Mismatch::PartLimitExceeded { limit: 250, .. })),
        "{mismatch:?}"
    );
    game.claim.part_limit = Some((1000, 15_000));
    assert_eq!(game.check_values(&game.values).err(), None);
}

#[test]
fn rejects_incorrect_patterns() {
    let mut game = TestGame::new("0.356", 20_000).unwrap();
    let valid = game.claim.pattern;
    assert_eq!((valid.preperiod, valid.period), (7315, 142));
    let plan = game.create_plan();
    let source = ArraySource::new(&game.values);
    let evidence = check_stream(&plan, &source, StreamState::default(), &mut |_| {}).unwrap();
    assert!(
        evidence.cycle.iter().map(|&value| u32::from(value)).eq(game.values[7315..7457].to_vec())
    );
    for (preperiod, period, expected) in [
        (7314, 142, Some(ProofError::PatternMismatch(7456))),
        (7316, 142, Some(ProofError::PreperiodNotLeast(7315))),
        (7315, 3 * 142, Some(ProofError::PeriodNotLeast(142))),
        (7315, 71, None),
        (7315, 143, None),
    ] {
        game.claim.pattern = Pattern { preperiod, period, saltus: 0 };
        let Some(Mismatch::Pattern { error, .. }) = game.check_values(&game.values).err() else {
            panic!(
                "pre-period {preperiod} and period {period} must be rejected, got {:?}",
                game.check_values(&game.values).err()
            )
        };
        assert!(expected.is_none_or(|expected| expected == error), "{error}");
    }
}

#[test]
fn resumes_from_every_saved_state() {
    let game = TestGame::new("0.356", 60_000).unwrap();
    let plan = StreamPlan { batch_len: 5000, head_len: 10_000, ..game.create_plan() };
    let source = EngineSource { rule: &game.rule, claim: &game.claim, isa: Isa::best() };
    let directory = tempfile::tempdir().unwrap();
    let file = ProgressFile::new(directory.path(), &plan);
    let mut states = vec![file.load_state().unwrap().unwrap_or_default()];
    let mut save_state = |state: &StreamState| {
        file.save_state(state).unwrap();
        states.extend(file.load_state().unwrap());
    };
    let expected = check_stream(&plan, &source, StreamState::default(), &mut save_state).unwrap();
    assert_eq!(states.len(), 13);
    let digest = nimsweep_core::game::compute_digest(&game.values);
    for state in states {
        let evidence = check_stream(&plan, &source, state, &mut |_| {}).unwrap();
        assert_eq!(evidence.statistics[1].digest.finish(), digest);
        assert_eq!(
            (&evidence.cycle, &evidence.rare_heaps),
            (&expected.cycle, &expected.rare_heaps)
        );
    }
    std::fs::write(&file.path, b"nimsweep verify-progress 1\ntruncated").unwrap();
    assert!(file.load_state().is_err());
}
