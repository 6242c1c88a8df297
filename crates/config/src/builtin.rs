//! The built-in configs: the files in `configs/`, embedded in the binary.

/// A config that is embedded in the binary.
#[derive(Debug)]
pub struct BuiltinConfig {
    /// The file stem, which selects this config on the command line.
    pub name: &'static str,
    /// The TOML source.
    pub text: &'static str,
}

macro_rules! builtins {
    ($($name:literal),* $(,)?) => {
        &[$(BuiltinConfig { name: $name, text: include_str!(concat!("../configs/", $name, ".toml")) }),*]
    };
}

/// All built-in configs. The first is the default for `run`.
pub const BUILTIN_CONFIGS: &[BuiltinConfig] = builtins![
    "split-survey",
    "caps",
    "restricted-splits",
    "lasker-roads",
    "subtraction",
    "subtraction-moves",
    "treblecross",
    "kayles-sevens",
    "cut-games",
    "hexadecimal",
    "three-digits",
    "four-digits",
    "five-digits",
    "misere",
    "misere-three-digits",
    "published",
    "overnight",
];

impl BuiltinConfig {
    /// Returns the built-in config called `name`, ignoring case and surrounding whitespace.
    pub fn find_by_name(name: &str) -> Option<&'static Self> {
        BUILTIN_CONFIGS.iter().find(|builtin| builtin.name.eq_ignore_ascii_case(name.trim()))
    }

    /// Returns the one-line description in the config's first comment line.
    pub fn extract_summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}
