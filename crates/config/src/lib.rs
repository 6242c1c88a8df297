//! Parsing, validation and family expansion of a sweep's config.
//!
//! All config errors are detected here, before any game is computed. The sizes of all families are
//! checked before the first one is expanded.

mod axis;
mod builtin;
mod comparison;
mod conjecture;
mod document;
mod expand;
mod family;
mod family_spec;
mod games;
mod limits;
mod params;
pub mod resources;
mod template;
mod units;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use builtin::{BUILTIN_CONFIGS, BuiltinConfig};
pub use comparison::FamilyComparison;
pub use conjecture::Conjecture;
pub use family::{Family, FamilyMember};
pub use games::GameSet;
pub use nimsweep_core::count::{CountError, MAX_COUNT, parse_count};
pub use resources::{compute_default_memory_limit, compute_default_thread_count};
pub use units::{
    UnitError, parse_duration, parse_memory, parse_quotient_bound, parse_thread_count,
};

use document::{ConfigError, ConfigTable, ConfigValue};
use family_spec::FamilySpec;
use limits::ExpansionLimits;
use nimsweep_core::period::Thresholds;

/// Maximum config size. It admits a million explicit rules; the TOML parser needs up to 60 times this.
const MAX_FILE_BYTES: u64 = 16 << 20;
const DEFAULT_STORE_HEAPS: u64 = 100_000;

const KEYS: &[&str] = &[
    "heaps",
    "store_heaps",
    "out",
    "time_limit",
    "memory_limit",
    "threads",
    "time_share",
    "quotient_bound",
    "observed",
    "family",
    "compare",
];

/// An error in user input. The message gives the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidInputError(pub String);

/// Command-line values that override a config's keys.
#[derive(Clone, Debug, Default)]
pub struct ConfigOverrides {
    /// Overrides `out`.
    pub output_directory: Option<PathBuf>,
    /// Overrides the top-level `heaps`.
    pub max_heap: Option<u64>,
    /// Overrides `time_limit`.
    pub time_limit: Option<Duration>,
    /// Overrides `memory_limit`, in bytes.
    pub memory_limit: Option<u64>,
    /// Overrides `threads`.
    pub thread_count: Option<usize>,
    /// Overrides `quotient_bound`.
    pub quotient_bound: Option<u32>,
    /// Maximum heap for the games selected by `--only`. It bounds the run without changing any
    /// family's maximum heap.
    pub selection_max_heap: Option<u64>,
}

/// The scheduling policy that divides a time-limited run among the open games.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TimeShare {
    /// `"promise"`: divides part of the time equally, and the rest by the probability of a proof.
    #[default]
    Priority,
    /// `"equal"`: gives every open game the same time.
    Equal,
}

/// Selects which checks apply to a config.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValidationMode {
    /// Applies all checks, for a new run.
    Strict,
    /// Skips the checks that only guard a new run, so that an existing dataset always opens.
    Lenient,
}

/// A validated config, with every family expanded.
#[derive(Debug)]
pub struct Config {
    /// The TOML source.
    pub text: String,
    /// Default maximum heap, for families that set none. See [`Self::resolve_max_heap`].
    pub max_heap: Option<u64>,
    /// Maximum heap whose value is stored, or `u64::MAX` to store all values.
    pub max_stored_heap: u64,
    /// Directory in which the dataset is written.
    pub output_directory: PathBuf,
    /// Wall-clock limit of the run.
    pub time_limit: Option<Duration>,
    /// Memory limit in bytes, or `None` for [`compute_default_memory_limit`].
    pub memory_limit: Option<u64>,
    /// Number of worker threads, or `None` for [`compute_default_thread_count`].
    pub thread_count: Option<usize>,
    /// Scheduling policy of a time-limited run.
    pub time_share: TimeShare,
    /// Maximum number of elements in a misère quotient.
    pub quotient_bound: Option<u32>,
    /// Thresholds for reporting an unproved pattern as observed.
    pub thresholds: Thresholds,
    /// The distinct games of all families.
    pub games: GameSet,
    /// The distinct reference games of all families.
    pub references: GameSet,
    /// The families, in config order.
    pub families: Vec<Family>,
    /// The comparisons, in config order.
    pub comparisons: Vec<FamilyComparison>,
}

impl Config {
    /// Loads the config at `path`. If no such file exists, `path` may name a built-in config. If
    /// `path` is `None`, loads the built-in split survey.
    pub fn load(
        path: Option<&Path>,
        overrides: &ConfigOverrides,
    ) -> Result<Self, InvalidInputError> {
        let survey = &BUILTIN_CONFIGS[0];
        let builtin = match path {
            None => survey,
            Some(path) => match path.to_str().and_then(BuiltinConfig::find_by_name) {
                Some(builtin) if !path.is_file() => builtin,
                _ => return Self::parse(&read_config_file(path)?, path, overrides),
            },
        };
        let mut config = Self::parse(builtin.text, builtin.name.as_ref(), overrides)?;
        // The survey's result depends on `max_heap`, so each value gets its own output directory.
        if let (Some(max_heap), None) = (config.max_heap, &overrides.output_directory)
            && builtin.name == survey.name
        {
            config.output_directory.as_mut_os_string().push(format!("-{max_heap}"));
        }
        Ok(config)
    }

    /// Parses and validates `text`. `origin` is the path shown in errors, and its stem names the
    /// default output directory.
    pub fn parse(
        text: &str,
        origin: &Path,
        overrides: &ConfigOverrides,
    ) -> Result<Self, InvalidInputError> {
        Self::from_text(text, origin, overrides, ValidationMode::Strict)
            .map_err(|error| error.into_input_error(origin, text))
    }

    /// Parses the config stored in a dataset, skipping the checks that only guard a new run.
    pub fn parse_stored(
        text: &str,
        origin: &Path,
        overrides: &ConfigOverrides,
    ) -> Result<Self, InvalidInputError> {
        Self::from_text(text, origin, overrides, ValidationMode::Lenient)
            .map_err(|error| error.into_input_error(origin, text))
    }

    /// Returns the maximum heap of `family`. If `None`, only the time limit stops its open games.
    pub fn resolve_max_heap(&self, family: &Family) -> Option<u64> {
        family.max_heap.or(self.max_heap)
    }

    fn from_text(
        text: &str,
        origin: &Path,
        overrides: &ConfigOverrides,
        mode: ValidationMode,
    ) -> Result<Self, ConfigError> {
        let document = document::parse_document(text)?;
        let root = ConfigValue::new("the config", &document).as_table(KEYS)?;
        let mut config = Self::parse_settings(text, &root, origin, overrides)?;
        let mut limits = ExpansionLimits::default();
        let mut specs = FamilySpec::parse_all(&root, &mut limits, mode)?;

        let unbounded_families = specs.iter().map(|spec| &spec.family);
        let unbounded_families = Vec::from_iter(
            unbounded_families.filter(|family| config.resolve_max_heap(family).is_none()),
        );
        if config.max_stored_heap == u64::MAX && !unbounded_families.is_empty() {
            let message =
                "in `store_heaps`, \"all\" needs `heaps`; set that, or give a number here";
            return Err(root.make_key_error("store_heaps", message));
        }
        if mode == ValidationMode::Strict {
            let is_limited = config.time_limit.is_some() || overrides.selection_max_heap.is_some();
            if !is_limited && unbounded_families.iter().any(|family| !family.paused) {
                return Err(root.make_error(
                    "this run has no heap limit or time limit; put `heaps = 2000` or `time_limit = \"8h\"` at \
                     the top of the file, or pass --heaps or --time-limit",
                ));
            }
            let memory_limit = config.memory_limit.unwrap_or_else(compute_default_memory_limit);
            limits.check_memory(&root, memory_limit, config.memory_limit.is_none())?;
            config.time_limit.map_or(Ok(()), |limit| limits.check_time(&root, limit))?;
        }

        specs.iter_mut().for_each(FamilySpec::expand_sets);
        config.comparisons = FamilyComparison::parse_all(&root, &specs, &mut limits)?;
        specs.into_iter().try_for_each(|spec| expand::expand_family(spec, &mut config))?;
        Ok(config)
    }

    /// Parses the top-level keys into a config with no families.
    fn parse_settings(
        text: &str,
        root: &ConfigTable,
        origin: &Path,
        overrides: &ConfigOverrides,
    ) -> Result<Self, ConfigError> {
        let max_heap = root.parse_optional("heaps", |value| value.parse_with(parse_count))?;
        let time_limit =
            root.parse_optional("time_limit", |value| value.parse_with(parse_duration))?;
        let memory_limit =
            root.parse_optional("memory_limit", |value| value.parse_with(parse_memory))?;
        let thread_count =
            root.parse_optional("threads", |value| value.parse_with(parse_thread_count))?;
        let bound =
            root.parse_optional("quotient_bound", |value| value.parse_with(parse_quotient_bound))?;
        let output_directory = overrides
            .output_directory
            .clone()
            .or(root.parse_optional("out", parse_output_directory)?);
        Ok(Self {
            text: text.into(),
            max_heap: overrides.max_heap.or(max_heap),
            max_stored_heap: root
                .parse_optional("store_heaps", parse_store_heaps)?
                .unwrap_or(DEFAULT_STORE_HEAPS),
            output_directory: output_directory
                .unwrap_or_else(|| compute_default_output_directory(origin)),
            time_limit: overrides.time_limit.or(time_limit),
            memory_limit: overrides.memory_limit.or(memory_limit),
            thread_count: overrides.thread_count.or(thread_count),
            time_share: root.parse_optional("time_share", parse_time_share)?.unwrap_or_default(),
            quotient_bound: overrides.quotient_bound.or(bound),
            thresholds: root.parse_optional("observed", parse_thresholds)?.unwrap_or_default(),
            games: GameSet::default(),
            references: GameSet::default(),
            families: Vec::new(),
            comparisons: Vec::new(),
        })
    }
}

fn read_config_file(path: &Path) -> Result<String, InvalidInputError> {
    let display_path = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            InvalidInputError(format!(
                "cannot read the config {display_path}: {error}; give a TOML file, or one of the names \
                 that `nimsweep init` lists"
            ))
        })?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(InvalidInputError(format!(
            "{display_path} exceeds the maximum config size of {} MiB; write long lists of rules with `x`, `$k` \
             or `$set`",
            MAX_FILE_BYTES >> 20
        )));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.find(|c| c == '\0' || malformed && c == char::REPLACEMENT_CHARACTER) {
        Some(offset) => {
            Err(ConfigError::new(offset, "this is not UTF-8 text; save the file as UTF-8")
                .into_input_error(path, &text))
        }
        None => Ok(text.into_owned()),
    }
}

fn compute_default_output_directory(origin: &Path) -> PathBuf {
    // The stem of `...toml` is `..`. Discard it, so that the path stays inside `data/`.
    let stem = origin.file_stem().and_then(|stem| Path::new(stem).file_name());
    Path::new("data").join(stem.unwrap_or("sweep".as_ref()))
}

fn parse_output_directory(value: ConfigValue) -> Result<PathBuf, ConfigError> {
    let text = value.as_str()?;
    if text.is_empty() || text.contains(char::is_control) {
        return Err(value.make_error(
            format!("`out` must be a directory path; write a path that has backslashes in 'single quotes' (got {text:?})"),
        ));
    }
    // Expand `~` here, since no shell processes this path.
    Ok(match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    })
}

/// The reason that the value of a top-level or `[observed]` key is invalid.
#[derive(Debug, thiserror::Error)]
enum SettingError {
    #[error(transparent)]
    Count(#[from] CountError),
    #[error("{0}, or \"all\"")]
    StoreHeaps(CountError),
    #[error("expected \"promise\" or \"equal\"")]
    TimeShare,
    #[error("every sequence matches a single repetition; use 2 or more")]
    TooFewRepetitions,
    #[error("expected a fraction from 0 to 1, such as 0.25")]
    Fraction,
}

fn parse_store_heaps(value: ConfigValue) -> Result<u64, ConfigError> {
    value.parse_with(|text| match text.eq_ignore_ascii_case("all") {
        true => Ok(u64::MAX),
        false => parse_count(text).map_err(SettingError::StoreHeaps),
    })
}

fn parse_time_share(value: ConfigValue) -> Result<TimeShare, ConfigError> {
    value.parse_with(|text| match text.to_ascii_lowercase().as_str() {
        "promise" => Ok(TimeShare::Priority),
        "equal" => Ok(TimeShare::Equal),
        _ => Err(SettingError::TimeShare),
    })
}

fn parse_thresholds(value: ConfigValue) -> Result<Thresholds, ConfigError> {
    let table: ConfigTable = value.as_table(&["repetitions", "heaps", "share"])?;
    let parse_repetitions = |text: &str| match parse_count(text)? {
        0 | 1 => Err(SettingError::TooFewRepetitions),
        count => Ok(count),
    };
    let parse_fraction = |text: &str| match text.parse() {
        Ok(fraction @ 0.0..=1.0) => Ok(fraction),
        _ => Err(SettingError::Fraction),
    };
    let default = Thresholds::default();
    Ok(Thresholds {
        repetitions: table
            .parse_optional("repetitions", |value| value.parse_with(parse_repetitions))?
            .unwrap_or(default.repetitions),
        heaps: table
            .parse_optional("heaps", |value| value.parse_with(parse_count))?
            .unwrap_or(default.heaps),
        share: table
            .parse_optional("share", |value| value.parse_with(parse_fraction))?
            .unwrap_or(default.share),
    })
}

#[cfg(test)]
mod tests;
