//! A run request from the command line or Python, and its resolution to a config and options.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::plan::Shard;
use super::run::RunOptions;
use super::store::layout::{self, Partition};
use super::store::manifest;
use nimsweep_config::{BuiltinConfig, Config, ConfigOverrides, InvalidInputError};
use nimsweep_core::engine::Isa;
use nimsweep_core::rule::Rule;
use nimsweep_dataset::{GameSelection, Manifest, ManifestSettings};

/// The source of a run's config.
pub enum ConfigSource {
    /// A config file, built-in config name or dataset directory. `None` selects the split survey.
    Path(Option<PathBuf>),
    /// TOML text, and the name used in error messages and for the default output directory.
    Text(String, PathBuf),
}

/// The unvalidated arguments of a run.
pub struct RunRequest {
    /// The config to load.
    pub source: ConfigSource,
    /// Settings that override those in the config.
    pub overrides: ConfigOverrides,
    /// The shard to run (`--shard`), or `None` for the entire sweep.
    pub shard: Option<Shard>,
    /// The games selected by `--only`.
    pub only: Vec<Rule>,
    /// The family names selected by `--only-family`.
    pub only_families: Vec<String>,
    /// The datasets to import results from (`--from`).
    pub import_directories: Vec<PathBuf>,
}

/// Where a setting's value came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SettingOrigin {
    /// A flag or argument of this run.
    Flag,
    /// The interrupted run that this run continues.
    InterruptedRun,
    /// The dataset's previous run.
    Dataset,
    /// The config's text.
    Config,
    /// Nothing set the value.
    #[default]
    Default,
}

/// The origin of each setting that a flag can override.
#[derive(Clone, Copy, Debug, Default)]
pub struct SettingOrigins {
    /// The last heap of the selection if it has one, and otherwise the top-level `heaps`.
    pub max_heap: SettingOrigin,
    /// The time limit.
    pub time_limit: SettingOrigin,
    /// The `--only` and `--only-family` selection.
    pub selection: SettingOrigin,
    /// The memory limit.
    pub memory_limit: SettingOrigin,
    /// The thread count.
    pub thread_count: SettingOrigin,
    /// The misère quotient bound.
    pub quotient_bound: SettingOrigin,
}

/// The settings stored in a dataset directory that is given in place of a config.
struct StoredSettings<'a> {
    root: &'a Path,
    settings: ManifestSettings,
    /// Whether the last run of the requested shard, or the last unsharded run, was interrupted.
    is_interrupted: bool,
}

impl RunRequest {
    /// Loads and validates the config, and builds the run options. The time limit starts now.
    ///
    /// A dataset directory supplies its stored config, `heaps` and quotient bound. It supplies the
    /// last run's time limit and selection only if that run was interrupted, and this request sets
    /// no heap limit, time limit or selection.
    pub fn resolve_config(self, isa: Isa) -> Result<(Config, RunOptions)> {
        let (start_time, flags, mut overrides) =
            (Instant::now(), &self.overrides, self.overrides.clone());
        let mut only = self.build_selection();
        let has_selection_flag = only.is_some();
        let has_limit_flag =
            has_selection_flag || flags.max_heap.is_some() || flags.time_limit.is_some();
        let stored = self.read_stored_settings()?;
        let continued = stored.as_ref().filter(|stored| stored.is_interrupted && !has_limit_flag);
        if let Some(StoredSettings { settings, .. }) = continued {
            let seconds = settings.find_last_run_time_limit();
            overrides.time_limit = seconds.map(Duration::try_from_secs_f64).transpose()?;
            only = (settings.only.clone())
                .map(|only| GameSelection { time_limit_seconds: None, ..only });
        }
        if let Some(only) = &only {
            (overrides.max_heap, overrides.selection_max_heap) = (None, only.heaps);
        }
        let config = match (&stored, &self.source) {
            (Some(stored), _) => manifest::load_config(stored.root, &stored.settings, &overrides)?,
            (None, ConfigSource::Text(text, name)) => Config::parse(text, name, &overrides)?,
            (None, ConfigSource::Path(path)) => Config::load(path.as_deref(), &overrides)?,
        };

        let select_origin = |is_flag, is_set, source| match (is_flag, is_set) {
            (true, _) => SettingOrigin::Flag,
            (false, true) => source,
            (false, false) => SettingOrigin::Default,
        };
        let (from_config, from_run) = (SettingOrigin::Config, SettingOrigin::InterruptedRun);
        let from_dataset = if stored.is_some() { SettingOrigin::Dataset } else { from_config };
        let origins = SettingOrigins {
            max_heap: match overrides.selection_max_heap {
                Some(_) => select_origin(flags.max_heap.is_some(), true, from_run),
                None => {
                    select_origin(flags.max_heap.is_some(), config.max_heap.is_some(), from_dataset)
                }
            },
            time_limit: select_origin(
                flags.time_limit.is_some(),
                config.time_limit.is_some(),
                if overrides.time_limit.is_some() { from_run } else { from_config },
            ),
            selection: select_origin(has_selection_flag, only.is_some(), from_run),
            memory_limit: select_origin(
                flags.memory_limit.is_some(),
                config.memory_limit.is_some(),
                from_config,
            ),
            thread_count: select_origin(
                flags.thread_count.is_some(),
                config.thread_count.is_some(),
                from_config,
            ),
            quotient_bound: select_origin(
                flags.quotient_bound.is_some(),
                config.quotient_bound.is_some(),
                from_dataset,
            ),
        };
        let options = RunOptions {
            shard: self.shard,
            only,
            origins,
            flags: self.format_flags()?,
            import_directories: self.import_directories.clone(),
            ..RunOptions::new(&config, isa, start_time)
        };
        Ok((config, options))
    }

    fn build_selection(&self) -> Option<GameSelection> {
        let mut games: Vec<_> = self.only.iter().map(Rule::to_string).collect();
        games.sort_unstable();
        (!games.is_empty() || !self.only_families.is_empty()).then(|| GameSelection {
            games,
            families: self.only_families.clone(),
            heaps: self.overrides.max_heap,
            time_limit_seconds: None,
        })
    }

    /// Returns the stored settings if the config source is a dataset directory.
    fn read_stored_settings(&self) -> Result<Option<StoredSettings<'_>>> {
        let ConfigSource::Path(Some(root)) = &self.source else { return Ok(None) };
        let is_builtin = root.to_str().and_then(BuiltinConfig::find_by_name).is_some();
        if is_builtin || !layout::is_sweep_directory(root)? {
            return Ok(None);
        }
        // The run reads the manifests again, and then warns about any that is damaged.
        let manifests = layout::read_manifests(root, &|_| {})?;
        let Some((_, latest)) = manifests.last() else {
            let root = root.display();
            bail!(InvalidInputError(format!(
                "the manifest of {root} is damaged or missing; run the original config file with \
                 --out {root}"
            )));
        };
        let is_other_output =
            self.overrides.output_directory.as_ref().is_some_and(|out| out != root);
        let interrupted = find_interrupted_run(&manifests, self.shard).filter(|_| !is_other_output);
        let settings = interrupted.unwrap_or(latest).config.clone();
        Ok(Some(StoredSettings { root, settings, is_interrupted: interrupted.is_some() }))
    }

    /// Formats the request's settings as the shell-quoted flags of `nimsweep run`.
    fn format_flags(&self) -> Result<String> {
        let overrides = &self.overrides;
        let time_limit = overrides.time_limit.map(humantime::format_duration);
        let settings = [
            ("--heaps", overrides.max_heap.map(|heap| heap.to_string())),
            ("--time-limit", time_limit.map(|limit| limit.to_string())),
            ("--memory-limit", overrides.memory_limit.map(|bytes| format!("{bytes}B"))),
            ("--threads", overrides.thread_count.map(|count| count.to_string())),
            ("--quotient-bound", overrides.quotient_bound.map(|bound| bound.to_string())),
            ("--shard", self.shard.map(|shard| shard.to_string())),
        ];
        let flags: Vec<_> = (settings.into_iter())
            .filter_map(|(flag, value)| Some((flag, value?)))
            .chain(self.only.iter().map(|rule| ("--only", rule.to_short_string())))
            .chain(self.only_families.iter().map(|name| ("--only-family", name.clone())))
            .chain(
                self.import_directories.iter().map(|path| ("--from", path.display().to_string())),
            )
            .collect();
        Ok(shlex::try_join(flags.iter().flat_map(|(flag, value)| [*flag, value.as_str()]))?)
    }
}

/// Returns the manifest of the last run of `shard` if it was interrupted, and no run with another
/// config or shard count has started since. `manifests` are in order of start time.
fn find_interrupted_run(
    manifests: &[(Partition, Manifest)],
    shard: Option<Shard>,
) -> Option<&Manifest> {
    let (latest_partition, latest) = manifests.last()?;
    let (_, manifest) = manifests.iter().rfind(|(partition, _)| partition.shard == shard)?;
    let get_count = |shard: Option<Shard>| shard.map(|shard| shard.count);
    let is_current = get_count(latest_partition.shard) == get_count(shard)
        && manifest.fingerprint == latest.fingerprint;
    (is_current && !manifest.complete).then_some(manifest)
}
