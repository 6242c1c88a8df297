//! The parameters and the outcome of one computation step.

use super::spill::TempFileFactory;
use super::tuning::TuningParameters;
use crate::engine::Isa;
use crate::period::Proof;
use crate::rule::Rule;
use crate::stop::Stop;

#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub rule: &'a Rule,
    pub isa: Isa,
    pub tuning: &'a TuningParameters,
    /// One more than the last requested heap.
    pub target_len: u64,
    /// The history's memory limit, in bytes.
    pub memory_limit: usize,
    pub thread_count: usize,
    pub temp_files: Option<&'a dyn TempFileFactory>,
}

pub enum StepOutcome {
    Continue,
    Stop(Stop),
    Proved(Proof),
}
