//! Compares the adaptive two-heap engine with each forced engine, over doubling ranges of heaps.
//!
//! `compare_engines RULE MAX_HEAP` prints one CSV row per range. A forced engine is stopped once it
//! is slower than the adaptive engine, and its cell is then empty. All values must be equal.

use std::error::Error;
use std::time::{Duration, Instant};

use nimsweep_core::engine::Engine;
use nimsweep_core::engine::two_heap::{EngineKind, create_forced_engine};
use nimsweep_core::{Isa, Rule};

/// End of the first range. Shorter ranges take too little time to measure.
const FIRST_RANGE_LEN: usize = 1 << 14;

/// Extends `values` to length `len` and returns the duration, or `None` if it exceeds `timeout`.
fn time_extension(
    engine: &mut dyn Engine,
    values: &mut Vec<u32>,
    len: usize,
    timeout: Duration,
) -> Option<Duration> {
    let (start_time, mut step_len) = (Instant::now(), 512);
    while values.len() < len && start_time.elapsed() < timeout {
        engine.extend(values, len.min(values.len() + step_len));
        step_len = FIRST_RANGE_LEN.min(2 * step_len);
    }
    (values.len() == len).then(|| start_time.elapsed())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [rule, max_heap] = &arguments[..] else {
        return Err("usage: compare_engines RULE MAX_HEAP".into());
    };
    let (rule, max_heap, isa): (Rule, usize, _) =
        (rule.parse()?, max_heap.parse()?, Isa::from_env()?);
    let create_engine = |kind| create_forced_engine(&rule, isa, kind).ok_or("not a two-heap rule");
    // The first computation of a process also pays for loading its code and mapping its memory.
    create_engine(None)?.extend(&mut Vec::new(), FIRST_RANGE_LEN.min(max_heap));
    let (mut adaptive, mut expected) = (create_engine(None)?, Vec::new());
    let mut forced_engines = [(EngineKind::Dense, None), (EngineKind::Sparse, None)];
    println!("first_heap,last_heap,adaptive_seconds,dense_seconds,sparse_seconds");
    while expected.len() < max_heap {
        let (start, end) = (expected.len(), max_heap.min(FIRST_RANGE_LEN.max(2 * expected.len())));
        let timeout = time_extension(&mut *adaptive, &mut expected, end, Duration::MAX)
            .ok_or("the adaptive engine stopped early")?;
        print!("{start},{},{}", end - 1, timeout.as_secs_f64());
        for (kind, previous_engine) in &mut forced_engines {
            let mut engine =
                previous_engine.take().map_or_else(|| create_engine(Some(*kind)), Ok)?;
            let mut values = expected[..start].to_vec();
            let duration = time_extension(&mut *engine, &mut values, end, timeout);
            if !expected.starts_with(&values) {
                return Err(format!("the {kind:?} engine differs in heaps {start}..{end}").into());
            }
            *previous_engine = duration.map(|_| engine);
            print!(",{}", duration.map_or(String::new(), |time| time.as_secs_f64().to_string()));
        }
        println!();
    }
    Ok(())
}
