//! Differential tests of each two-heap engine against the definition, on each instruction set.

mod windowed;

use super::dense::DenseEngine;
use super::moves::TwoHeapMoves;
use super::sparse::SparseEngine;
use super::tuning::{MAX_CACHED_HEAPS, MAX_TAP_PART};
use crate::engine::{Engine, Isa, Mask, definition};
use crate::rule::Rule;

/// Returns `len` values from a scalar reference, which `move_lists_match_definition` validates.
fn compute_reference(rule: &Rule, len: usize) -> Vec<u32> {
    extend_reference(rule, Vec::new(), len)
}

/// Extends `values`, which may be synthetic, to length `len` with the scalar reference.
pub(super) fn extend_reference(rule: &Rule, mut values: Vec<u32>, len: usize) -> Vec<u32> {
    let (moves, mut last_reached_by) =
        (TwoHeapMoves::from_rule(rule).unwrap(), vec![usize::MAX; 1 << 18]);
    for heap in values.len()..len {
        moves.for_each_take_option(&values, heap, &mut |value| {
            last_reached_by[value as usize] = heap
        });
        for split in &moves.splits {
            for part in moves.compute_small_part_range(split, heap) {
                last_reached_by
                    [(values[part] ^ values[heap - split.removal_count - part]) as usize] = heap;
            }
        }
        values
            .push(last_reached_by.iter().take_while(|&&marked_heap| marked_heap == heap).count()
                as u32);
    }
    values
}

fn generate_rule(rng: &mut fastrand::Rng) -> (Rule, TwoHeapMoves) {
    loop {
        let mut text = rng.choice(["0.", "0.", "0.", "4.", "4!."]).unwrap().to_owned();
        for _ in 0..rng.choice([1, 2, 3, 3, 4, 4, 5, 9, 70]).unwrap() {
            let is_zero_digit = text.len() > 8 && rng.u8(..8) > 0;
            text.push(if is_zero_digit { '0' } else { rng.digit(8) });
            text += if rng.u8(..12) == 0 { "!" } else { "" };
        }
        text += rng.choice(["", "", "", "", "", "", "[1]", "[10]"]).unwrap();
        for clause in ["every-part", "split-heap"] {
            if rng.u8(..8) == 0 {
                let upper_bound = rng.choice([5, 150]).unwrap();
                text += &format!(" {clause}={}..", rng.u32(2..upper_bound));
            }
        }
        let rule = text.parse().ok();
        if let Some((moves, rule)) = rule.as_ref().and_then(TwoHeapMoves::from_rule).zip(rule) {
            return (rule, moves);
        }
    }
}

fn find_best_mask(moves: &TwoHeapMoves, values: &[u32]) -> Mask {
    let mut counts = vec![[0; 2]; *values.iter().max().unwrap() as usize + 1];
    values.iter().enumerate().for_each(|(heap, &value)| counts[value as usize][heap % 2] += 1);
    Mask::find_best(&counts, moves.find_split_parity()).0
}

#[track_caller]
fn assert_values_eq(rule: &Rule, isa: Isa, values: &[u32], expected: &[u32]) {
    let first_mismatch =
        values.iter().zip(expected).position(|(value, expected)| value != expected);
    assert_eq!((first_mismatch, values.len()), (None, expected.len()), "{rule} with {isa}");
}

/// Runs `engine` in random steps from a prefix of `expected` of at least `min_prefix_len` values.
fn run_in_random_steps(
    engine: &mut dyn Engine,
    expected: &[u32],
    min_prefix_len: usize,
    rng: &mut fastrand::Rng,
) -> Vec<u32> {
    let prefix_len =
        if rng.bool() { min_prefix_len } else { rng.usize(min_prefix_len..expected.len()) };
    let mut values = expected[..prefix_len].to_vec();
    while values.len() < expected.len() {
        let upper_bound = rng.choice([3, 100, expected.len()]).unwrap();
        let len = expected.len().min(values.len() + rng.usize(1..upper_bound));
        engine.set_thread_count(rng.usize(1..4));
        engine.extend(&mut values, len);
    }
    values
}

/// Runs the sparse engine with a fixed mask and no fallback, regardless of the rare heap count.
struct ForcedSparseEngine {
    sparse: Option<SparseEngine>,
    moves: TwoHeapMoves,
    mask: Mask,
    isa: Isa,
    thread_count: usize,
    /// The witness method of each call of `extend`, as a repeating sequence of bits.
    method_bits: u8,
}

impl ForcedSparseEngine {
    fn new(moves: &TwoHeapMoves, mask: Mask, (isa, uses_lags): (Isa, bool)) -> Self {
        let method_bits = if uses_lags { u8::MAX } else { 0 };
        Self { sparse: None, moves: moves.clone(), mask, isa, thread_count: 1, method_bits }
    }
}

/// Returns each pair of an instruction set and a flag that selects part lags instead of taps.
fn list_configurations() -> impl Iterator<Item = (Isa, bool)> {
    Isa::detect_available_isas().into_iter().flat_map(|isa| [(isa, false), (isa, true)])
}

impl Engine for ForcedSparseEngine {
    fn extend(&mut self, values: &mut Vec<u32>, len: usize) {
        let Self { sparse, moves, mask, isa, thread_count, method_bits } = self;
        if sparse.is_none() {
            DenseEngine::new(moves.clone(), *isa)
                .extend(values, len.min(SparseEngine::compute_min_prefix_len(moves)));
            *sparse = SparseEngine::new(moves, *isa, *mask, values, usize::MAX);
        }
        *method_bits = method_bits.rotate_left(1);
        while let Some(sparse) = sparse.as_mut().filter(|_| values.len() < len) {
            sparse.force_parallel(*thread_count);
            sparse.force_witness_method(*method_bits % 2 == 1);
            if let Err(missing_witness) = sparse.extend(values, len, &[], true) {
                values.push(missing_witness.value);
                sparse.add_rare_heap(values);
            }
        }
    }

    fn count_allocated_bytes(&self) -> usize {
        0
    }

    fn set_thread_count(&mut self, thread_count: usize) {
        self.thread_count = thread_count;
    }
}

#[test]
fn move_lists_match_definition() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let (rule, _) = generate_rule(&mut rng);
        assert_eq!(compute_reference(&rule, 331), definition::values(&rule, 330), "{rule}");
    }
}

#[test]
fn engines_match_reference_on_random_rules() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..120 {
        let (rule, moves) = generate_rule(&mut rng);
        let expected = compute_reference(&rule, rng.choice([1500, 3000, 6000]).unwrap());
        let mask = find_best_mask(&moves, &expected);
        // Each rare heap invalidates a chunk, so limit the sparse run to 150 new rare heaps.
        let is_rare = |&heap: &usize| !mask.is_common(heap as u64, expected[heap]);
        let min_prefix_len =
            SparseEngine::compute_min_prefix_len(&moves).max(rng.usize(..expected.len() / 2));
        let end =
            (min_prefix_len..expected.len()).filter(is_rare).nth(150).unwrap_or(expected.len());
        for isa in Isa::detect_available_isas() {
            let mut engines = vec![super::create_engine(&rule, isa).unwrap()];
            engines.push(Box::new(DenseEngine::new(moves.clone(), isa)));
            for engine in &mut engines {
                assert_values_eq(
                    &rule,
                    isa,
                    &run_in_random_steps(&mut **engine, &expected, 0, &mut rng),
                    &expected,
                );
            }
            if mask.bits != 0 && min_prefix_len < end {
                let mut sparse = ForcedSparseEngine::new(&moves, mask, (isa, false));
                sparse.method_bits = rng.choice([0, 0b1101_0010, u8::MAX]).unwrap();
                let expected = &expected[..end];
                assert_values_eq(
                    &rule,
                    isa,
                    &run_in_random_steps(&mut sparse, expected, min_prefix_len, &mut rng),
                    expected,
                );
            }
        }
    }
}

/// Computes `len` values with the dense engine, which other tests validate against the definition.
fn compute_dense_sequence(text: &str, len: usize) -> (Rule, TwoHeapMoves, Vec<u32>) {
    let rule: Rule = text.parse().unwrap();
    let (moves, mut values) = (TwoHeapMoves::from_rule(&rule).unwrap(), Vec::new());
    DenseEngine::new(moves.clone(), Isa::best()).extend(&mut values, len);
    (rule, moves, values)
}

#[test]
fn parallel_sparse_matches_dense_with_distant_rare_heaps() {
    let mut rng = fastrand::Rng::with_seed(4);
    let games = ["0.6", "0.14", "0.74", "4.44", "0.106", "0.127", "0.376", "grundy", "0.6[1]"];
    for (text, len) in games.map(|text| (text, 90_000)).into_iter().chain([("0.007", 40_000)]) {
        let (rule, moves, expected) = compute_dense_sequence(text, len);
        let mask = find_best_mask(&moves, &expected);
        for (isa, uses_lags) in list_configurations() {
            let start = if text == "0.007" { len - 300 } else { rng.usize(15_000..25_000) };
            let mut values = expected[..start].to_vec();
            let mut sparse = ForcedSparseEngine::new(&moves, mask, (isa, uses_lags));
            sparse.set_thread_count(rng.usize(1..4));
            sparse.extend(&mut values, if uses_lags { len.min(40_000) } else { len });
            assert_values_eq(&rule, isa, &values, &expected[..values.len()]);
        }
        for isa in Isa::detect_available_isas() {
            let mut engine = super::create_engine(&rule, isa).unwrap();
            let values = run_in_random_steps(&mut *engine, &expected, 0, &mut rng);
            assert_values_eq(&rule, isa, &values, &expected);
        }
    }
}

/// The values are large enough for marked lags, and most ranges include new distant rare heaps.
#[test]
fn marked_lags_match_dense() {
    let mut rng = fastrand::Rng::with_seed(5);
    for (text, heaps) in [
        ("0.564", 9000..48_000),
        ("0.6407", 20_000..30_000),
        ("0.7366", 24_000..30_000),
        ("4!.64 every-part=2..", 29_000..30_000),
        ("0.3377", 135_000..140_000),
        ("0.007", 99_400..100_000),
    ] {
        let (rule, moves, expected) = compute_dense_sequence(text, heaps.end);
        let mask = find_best_mask(&moves, &expected);
        for isa in Isa::detect_available_isas() {
            let mut sparse = ForcedSparseEngine::new(&moves, mask, (isa, true));
            let mut values = expected[..heaps.start].to_vec();
            while values.len() < heaps.end {
                let len = heaps.end.min(values.len() + rng.usize(1..9000));
                sparse.set_thread_count(rng.usize(1..4));
                sparse.extend(&mut values, len);
            }
            assert_values_eq(&rule, isa, &values, &expected);
        }
    }
}

/// With 4,200 takes the values exceed 4,096, so the group index does not fit in a byte.
#[test]
fn sparse_matches_dense_on_large_values() {
    let (rule, moves, expected) = compute_dense_sequence("4.0 take=1..4200", 20_000);
    let mask = find_best_mask(&moves, &expected);
    let is_large =
        |&heap: &usize| expected[heap] > 4100 && mask.is_common(heap as u64, expected[heap]);
    let heap =
        (SparseEngine::compute_min_prefix_len(&moves) + 3..expected.len()).find(is_large).unwrap();
    for (isa, uses_lags) in list_configurations() {
        let mut values = expected[..heap - 3].to_vec();
        ForcedSparseEngine::new(&moves, mask, (isa, uses_lags)).extend(&mut values, heap + 3);
        assert_values_eq(&rule, isa, &values, &expected[..heap + 3]);
    }
}

/// A synthetic rare heap above `MAX_CACHED_HEAPS` simulates a very late rare heap.
#[test]
fn sparse_handles_uncached_rare_heap() {
    let rule: Rule = "0.1524".parse().unwrap();
    let (moves, mut prefix) = (TwoHeapMoves::from_rule(&rule).unwrap(), Vec::new());
    super::create_engine(&rule, Isa::best()).unwrap().extend(&mut prefix, MAX_CACHED_HEAPS + 100);
    let mask = find_best_mask(&moves, &prefix);
    prefix.push((1..).find(|&value| !mask.is_common(prefix.len() as u64, value)).unwrap());
    let expected = extend_reference(&rule, prefix.clone(), prefix.len() + 150);
    for (isa, uses_lags) in list_configurations() {
        let mut values = prefix.clone();
        ForcedSparseEngine::new(&moves, mask, (isa, uses_lags)).extend(&mut values, expected.len());
        assert_values_eq(&rule, isa, &values, &expected);
    }
}

#[test]
fn max_witness_part_bounds_required_parts() {
    let (_, moves, expected) = compute_dense_sequence("0.376", 100_000);
    let mask = find_best_mask(&moves, &expected);
    let find_max_part = |heap: usize| {
        let mut unreached: Vec<_> =
            (0..expected[heap]).map(|v| !mask.is_common(heap as u64, v)).collect();
        let mut remaining_count = unreached.iter().filter(|&&unreached| unreached).count();
        let mut mark_reachable = |value: u32| {
            remaining_count -=
                usize::from(unreached.get_mut(value as usize).is_some_and(std::mem::take));
            remaining_count == 0
        };
        moves.for_each_take_option(&expected, heap, &mut |value| _ = mark_reachable(value));
        let option = |part: usize, removal_count: usize| {
            expected[part] ^ expected[heap - removal_count - part]
        };
        (1..)
            .find(|&part| {
                moves.splits.iter().any(|split| mark_reachable(option(part, split.removal_count)))
            })
            .unwrap()
    };
    let starts = (90_000..100_000).step_by(500);
    let required_parts: Vec<_> = starts
        .clone()
        .map(|start| (start..start + 500).map(find_max_part).max().unwrap())
        .collect();
    assert!(
        required_parts.iter().any(|&part| part > MAX_TAP_PART),
        "no heap requires a part above MAX_TAP_PART"
    );
    for (isa, uses_lags) in list_configurations() {
        let mut values = expected[..90_000].to_vec();
        let mut engine = ForcedSparseEngine::new(&moves, mask, (isa, uses_lags));
        for (start, &required_part) in starts.clone().zip(&required_parts) {
            engine.extend(&mut values, start + 500);
            assert!(
                engine.sparse.as_mut().unwrap().take_max_witness_part() >= required_part,
                "from {start} with {isa}"
            );
        }
    }
}

#[test]
fn top_bit_mask_preserves_classification() {
    for (bits, parity_offset, heap) in [(61, None, 8), (41, Some(true), 8), (41, Some(true), 9)] {
        let mask = Mask { bits, parity_offset };
        let extended = mask.with_top_bit(heap, 64);
        assert!(extended.is_common(heap, 64));
        assert!(
            (0..64).all(|value| extended.is_common(heap, value) == mask.is_common(heap, value))
        );
    }
}
