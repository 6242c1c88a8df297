//! Single-threaded benchmark of each engine from heap 0, with checksum validation of the values.
//!
//! `cargo bench -p nimsweep-core -- NAME` runs the cases whose names match `NAME`. `NIMSWEEP_SIMD`
//! selects the instruction set.

use std::fmt;

use divan::counter::ItemsCount;
use divan::{Bencher, Divan};
use nimsweep_core::{Isa, Rule, engine, misere};

/// A rule, log2 of the maximum heap, and the expected Fletcher checksum (as ogsolve computes it).
#[derive(Clone, Copy)]
struct BenchmarkCase(&'static str, u32, u32);

impl fmt::Display for BenchmarkCase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} to 2^{}", self.0, self.1)
    }
}

impl BenchmarkCase {
    fn run_benchmark(self, bencher: Bencher) {
        let Self(rule, max_heap_log2, checksum) = self;
        let rule: Rule = rule.parse().expect("the benchmark rule must parse");
        let (isa, len) =
            (Isa::from_env().expect("NIMSWEEP_SIMD must be valid"), (1usize << max_heap_log2) + 1);
        // Initialize the buffer once, so that no sample includes page faults.
        let mut values = vec![1; len];
        bencher.counter(ItemsCount::new(len)).bench_local(|| {
            values.clear();
            engine::create_engine(&rule, isa).extend(&mut values, len);
        });
        assert_eq!(
            compute_fletcher_checksum(&values),
            checksum,
            "checksum mismatch for {self} with {isa}"
        );
    }
}

fn compute_fletcher_checksum(values: &[u32]) -> u32 {
    let (mut sum, mut sum_of_sums) = (0u16, 0u16);
    for &value in values {
        sum = sum.wrapping_add(value as u16);
        sum_of_sums = sum_of_sums.wrapping_add(sum);
    }
    u32::from(sum_of_sums) << 16 | u32::from(sum)
}

/// Games with up to 130 rare heaps, dominated by the sequential mex in `resolve_block`.
#[divan::bench(args = [
    BenchmarkCase("0.106", 24, 0x8764_9197),
    BenchmarkCase("0.167", 23, 0x2ab8_034c),
    BenchmarkCase("0.7744", 22, 0x35ca_f584),
])]
fn bench_few_rare(bencher: Bencher, case: BenchmarkCase) {
    case.run_benchmark(bencher);
}

/// Games with hundreds or thousands of rare heaps, dominated by the option and witness searches.
#[divan::bench(args = [
    BenchmarkCase("0.36", 21, 0xd789_5116),
    BenchmarkCase("0.64", 21, 0x3d6f_88be),
    BenchmarkCase("0.6", 20, 0x1369_632a),
    BenchmarkCase("0.14", 20, 0xe5b1_7e57),
])]
fn bench_many_rare(bencher: Bencher, case: BenchmarkCase) {
    case.run_benchmark(bencher);
}

/// Games with large values and a short range, dominated by engine selection and tap selection.
#[divan::bench(args = [
    BenchmarkCase("0.416", 19, 0xcafe_410e),
    BenchmarkCase("0.0142", 19, 0xc977_728e),
])]
fn bench_start_up(bencher: Bencher, case: BenchmarkCase) {
    case.run_benchmark(bencher);
}

/// Games with no sparse space, which use the dense engine.
#[divan::bench(args = [
    BenchmarkCase("0.04", 16, 0x570b_e8e5),
    BenchmarkCase("0.164", 16, 0x292a_b2ae),
])]
fn bench_dense(bencher: Bencher, case: BenchmarkCase) {
    case.run_benchmark(bencher);
}

/// Rules that the two-heap engines do not support.
#[divan::bench(args = [
    BenchmarkCase("0.F6", 14, 0x9cfe_ed6c),
    BenchmarkCase("0.0 take=squares", 20, 0xaba8_a5ca),
    BenchmarkCase("0.0 take=primes", 18, 0xfa4c_a5fb),
    BenchmarkCase("0.0 take=factorials", 16, 0xadf7_5c4b),
    BenchmarkCase("0.0 take=not(primes)", 16, 0x2669_ccd0),
])]
fn bench_general(bencher: Bencher, case: BenchmarkCase) {
    case.run_benchmark(bencher);
}

/// Misère quotients. Arguments: rule, maximum heap, and the published order and P-portion size.
#[divan::bench(args = [("0.07", 33, 638, 109), ("0.644", 7399, 172, 7)])]
fn bench_misere(bencher: Bencher, (rule, max_heap, order, p_count): (&str, u64, u64, u64)) {
    let rule = rule.parse::<Rule>().expect("the benchmark rule must parse").to_misere_play();
    let isa = Isa::from_env().expect("NIMSWEEP_SIMD must be valid");
    bencher.bench_local(|| {
        let mut search = misere::QuotientSearch::new(&rule);
        search.advance(&rule, isa, misere::SearchLimits::from_max_heap(max_heap), &mut |_| false);
        let quotient = search.summary().quotient;
        assert_eq!(search.values().len() as u64, max_heap + 1);
        assert_eq!((quotient.order(), quotient.p_count()), (order, p_count));
    });
}

fn main() {
    Divan::default().sample_count(3).sample_size(1).config_with_args().main();
}
