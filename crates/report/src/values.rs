//! Computes a game's initial values for the report, since the dataset may not store them.

use anyhow::Result;

use nimsweep_core::engine::{self, Isa};
use nimsweep_core::rule::Rule;

/// Returns G(0) to G(`last_heap`) for the normal-play `rule`.
pub fn compute_initial_values(rule: &Rule, last_heap: u64) -> Result<Vec<u64>> {
    let isa = Isa::from_env().map_err(anyhow::Error::msg)?;
    let mut values = Vec::new();
    engine::create_engine(rule, isa).extend(&mut values, last_heap as usize + 1);
    Ok(values.into_iter().map(u64::from).collect())
}
