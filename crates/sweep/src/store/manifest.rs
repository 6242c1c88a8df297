//! Builds a run's manifest, and reconstructs a config from a manifest.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::plan::SweepPlan;
use nimsweep_config::{Config, ConfigOverrides};
use nimsweep_core::engine::Isa;
use nimsweep_dataset::{
    CompareEntry, FORMAT_VERSION, FamilyEntry, GameSelection, MachineInfo, Manifest,
    ManifestSettings,
};

/// Returns the manifest of a run that starts now. `latest` is the directory's previous manifest.
pub fn build_manifest(
    plan: &SweepPlan,
    latest: Option<&Manifest>,
    memory_limit: u64,
    machine: MachineInfo,
) -> Manifest {
    let config = plan.config;
    let families = config.families.iter().map(|family| FamilyEntry {
        name: family.name.clone(),
        reference: family
            .find_common_reference_index()
            .map(|index| config.references.get_canonical_text(index).into()),
        params: family.param_names.clone(),
        heaps: family.max_heap,
        paused: family.paused,
    });
    let compares = config.comparisons.iter().map(|compare| CompareEntry {
        name: compare.name.clone(),
        base: config.families[compare.base].name.clone(),
        other: config.families[compare.other].name.clone(),
    });
    // A run with `--only` preserves the sweep's previous maximum heap and time limit.
    let inherited = latest.filter(|_| plan.only.is_some());
    let time_limit_seconds = config.time_limit.map(|limit| limit.as_secs_f64());
    Manifest {
        format_version: FORMAT_VERSION,
        program: "nimsweep".into(),
        program_version: env!("CARGO_PKG_VERSION").into(),
        complete: false,
        started: format_current_time(),
        updated: format_current_time(),
        seconds_used: 0.0,
        games: plan.game_count() as u64,
        fingerprint: plan.fingerprint.clone(),
        config: ManifestSettings {
            text: config.text.clone(),
            heaps: inherited.map_or(config.max_heap, |latest| latest.config.heaps),
            store_heaps: Some(config.max_stored_heap).filter(|&heaps| heaps != u64::MAX),
            time_limit_seconds: inherited
                .map_or(time_limit_seconds, |latest| latest.config.time_limit_seconds),
            memory_limit_bytes: memory_limit,
            observed: config.thresholds,
            quotient_bound: config.quotient_bound,
            families: families.collect(),
            compares: compares.collect(),
            only: plan.only.map(|only| GameSelection { time_limit_seconds, ..only.clone() }),
        },
        machine,
        tables: Default::default(),
        state_files: Default::default(),
    }
}

/// Returns the manifest's description of this machine.
pub fn describe_machine(isa: Isa, thread_count: usize) -> MachineInfo {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let cpu = system.ok().and_then(|system| Some(system.cpus().first()?.brand().to_owned()));
    MachineInfo {
        os: std::env::consts::OS.into(),
        arch: std::env::consts::ARCH.into(),
        cpu: cpu.unwrap_or_default(),
        simd: isa.name().into(),
        threads: thread_count,
    }
}

/// Reconstructs the config of the sweep in `root` from `settings`. `overrides` take precedence.
/// The time limit is the config's own, since a flag's limit belongs to the run that was given it.
pub fn load_config(
    root: &Path,
    settings: &ManifestSettings,
    overrides: &ConfigOverrides,
) -> Result<Config> {
    let overrides = ConfigOverrides {
        output_directory: overrides.output_directory.clone().or(Some(root.into())),
        max_heap: overrides.max_heap.or(settings.heaps),
        quotient_bound: overrides.quotient_bound.or(settings.quotient_bound),
        ..*overrides
    };
    Ok(Config::parse_stored(&settings.text, &root.join(Manifest::FILE), &overrides)?)
}

/// Returns the current time in RFC 3339 format.
pub(super) fn format_current_time() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}
