//! Typed access to a TOML document, with the byte offset of each value for error messages.
//!
//! This module reads the parser's syntax tree instead of a `serde` model, because the tree keeps the
//! source text of numbers: `1e18` stays exact, and an unquoted code can be echoed in the error.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::InvalidInputError;
use nimsweep_core::rule::{find_closest_match, truncate_for_display};

/// Maximum length of a family or comparison name, which appears in every row and in headings.
const MAX_NAME_CHARS: usize = 200;

/// An error at a byte offset in a config's text.
#[derive(Debug)]
pub struct ConfigError {
    offset: usize,
    message: String,
}

impl ConfigError {
    pub fn new(offset: usize, message: impl Display) -> Self {
        Self { offset, message: message.to_string() }
    }

    /// Formats the error with the path `origin`, the line number, and the offending line of `text`.
    pub fn into_input_error(self, origin: &Path, text: &str) -> InvalidInputError {
        let (line_number, line) = find_line(text, self.offset);
        let mut message = format!("{}:{line_number}: {}", origin.display(), self.message);
        let line = line.trim();
        if !line.is_empty() {
            message += &format!(
                "\n  line {line_number} | {}",
                truncate_for_display(&line.replace('\t', " "))
            );
        }
        InvalidInputError(message)
    }
}

/// Returns the 1-based number and the text of the line that contains the byte `offset`.
fn find_line(text: &str, offset: usize) -> (usize, &str) {
    let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |end| end + 1);
    (text[..start].matches('\n').count() + 1, text[start..].lines().next().unwrap_or_default())
}

pub fn parse_document(text: &str) -> Result<Spanned<DeValue<'_>>, ConfigError> {
    let table = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = find_line(text, offset).1;
        let hint = match error.message() {
            _ if line.contains('\r') => "save the file with LF or CRLF line ends, not CR",
            _ if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) => {
                "this line contains a non-breaking or other non-ASCII space; replace it with an ASCII space"
            }
            _ if line.starts_with("```") => "remove the lines of backticks around the config",
            message if message.contains("duplicate") => {
                "give each key once, and start each family with [[family]]"
            }
            message if message.contains("escape") || message.contains("unicode") => {
                "write a path that has backslashes in 'single quotes'"
            }
            _ => {
                "write `key = value`, with straight quotes around everything except decimal numbers, as in \
                 heaps = \"2^20\" or rules = [\"0.xx\", \"lasker\"]"
            }
        };
        ConfigError::new(offset, format!("invalid TOML ({}); {hint}", error.message()))
    })?;
    Ok(Spanned::new(0..0, DeValue::Table(table.into_inner())))
}

/// A TOML value, with the key that identifies it in error messages.
#[derive(Clone, Copy)]
pub struct ConfigValue<'a> {
    key: &'static str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> ConfigValue<'a> {
    pub fn new(key: &'static str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { key, value }
    }

    pub fn offset(self) -> usize {
        self.value.span().start
    }

    pub fn make_error(self, message: impl Display) -> ConfigError {
        ConfigError::new(self.offset(), message)
    }

    fn make_type_error(self, expected: &str) -> ConfigError {
        let actual = self.value.get_ref().type_str();
        self.make_error(format!("`{}` must be {expected}, but this is a TOML {actual}", self.key))
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    pub fn is_array(self) -> bool {
        self.value.get_ref().is_array()
    }

    /// Iterates over an array's items. Any other value is treated as a one-item array.
    pub fn iter_items(self) -> impl Iterator<Item = Self> {
        let items = match self.value.get_ref() {
            DeValue::Array(items) => &items[..],
            _ => std::slice::from_ref(self.value),
        };
        items.iter().map(move |value| Self { value, ..self })
    }

    /// Returns the value as a string, with surrounding whitespace trimmed.
    pub fn as_str(self) -> Result<&'a str, ConfigError> {
        self.value
            .get_ref()
            .as_str()
            .map(str::trim)
            .ok_or_else(|| self.make_type_error("a quoted string"))
    }

    pub fn as_bool(self) -> Result<bool, ConfigError> {
        self.value
            .get_ref()
            .as_bool()
            .ok_or_else(|| self.make_type_error("true or false, without quotes"))
    }

    /// Returns the entries of a table with user-defined keys. `example` is shown in the type error.
    pub fn list_entries(self, example: &str) -> Result<Vec<(&'a str, Self)>, ConfigError> {
        let DeValue::Table(entries) = self.value.get_ref() else {
            return Err(self.make_type_error(&format!("a table such as {example}")));
        };
        Ok(entries.iter().map(|(key, value)| (&**key.get_ref(), Self { value, ..self })).collect())
    }

    /// Returns the value as a validated family or comparison name.
    pub fn as_name(self) -> Result<&'a str, ConfigError> {
        let name = self.as_str()?;
        if name.contains(char::is_control) || !(1..=MAX_NAME_CHARS).contains(&name.chars().count())
        {
            return Err(self
                .make_error(format!("give a name of 1 to {MAX_NAME_CHARS} printable characters")));
        }
        Ok(name)
    }

    /// Returns the value as a rule's text. Rejects a code that is written as a TOML number.
    pub fn as_rule_text(self) -> Result<&'a str, ConfigError> {
        match self.value.get_ref() {
            DeValue::Float(_) | DeValue::Integer(_) => Err(self.make_error(format!(
                "a code written as a TOML number can lose digits; quote it: \"{}\"",
                truncate_for_display(&self.to_scalar_text()?)
            ))),
            _ => self.as_str(),
        }
    }

    /// Returns the source text of a string or number.
    fn to_scalar_text(self) -> Result<Cow<'a, str>, ConfigError> {
        match self.value.get_ref() {
            DeValue::String(text) => Ok(text.trim().into()),
            DeValue::Float(number) => Ok(number.as_str().into()),
            DeValue::Integer(number) => Ok(i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| number.to_string(), |number| number.to_string())
                .into()),
            _ => Err(self.make_type_error("a number or a quoted string")),
        }
    }

    /// Applies `parse` to the text of a string or number, and adds the key and offset to any error.
    pub fn parse_with<T, E: Display>(
        self,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, ConfigError> {
        parse(&self.to_scalar_text()?)
            .map_err(|message| self.make_error(format!("in `{}`, {message}", self.key)))
    }

    /// Returns the value as a table. Rejects any key that is not in `keys`.
    pub fn as_table(self, keys: &[&str]) -> Result<ConfigTable<'a>, ConfigError> {
        let DeValue::Table(entries) = self.value.get_ref() else {
            return Err(self.make_type_error(&format!("a table with the keys {}", keys.join(", "))));
        };
        let unknown = entries.keys().filter(|key| !keys.contains(&&**key.get_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else {
            return Ok(ConfigTable { owner: self, entries });
        };
        let key_name: &str = key.get_ref();
        let hint = match find_closest_match(key_name, keys.iter().copied()) {
            _ if super::KEYS.contains(&key_name) => {
                "move it above the first [table] heading".into()
            }
            Some(closest) => format!("did you mean `{closest}`?"),
            None if keys.contains(&"params") && key_name.len() == 1 => {
                format!("for a parameter, write `params.{}`", truncate_for_display(key_name))
            }
            None => format!("the keys here are {}", keys.join(", ")),
        };
        Err(ConfigError::new(
            key.span().start,
            format!("unknown key `{}`; {hint}", truncate_for_display(key_name)),
        ))
    }
}

pub struct ConfigTable<'a> {
    owner: ConfigValue<'a>,
    entries: &'a DeTable<'a>,
}

impl<'a> ConfigTable<'a> {
    pub fn make_error(&self, message: impl Display) -> ConfigError {
        self.owner.make_error(message)
    }

    /// Creates an error located at `key`, or at the table if `key` is missing.
    pub fn make_key_error(&self, key: &'static str, message: impl Display) -> ConfigError {
        self.get(key).unwrap_or(self.owner).make_error(message)
    }

    pub fn get(&self, key: &'static str) -> Option<ConfigValue<'a>> {
        self.entries.get(key).map(|value| ConfigValue::new(key, value))
    }

    /// Parses the value of `key` with `parse_value`. Returns `Ok(None)` if `key` is missing.
    pub fn parse_optional<T>(
        &self,
        key: &'static str,
        parse_value: impl FnOnce(ConfigValue<'a>) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        self.get(key).map(parse_value).transpose()
    }

    /// Returns the value of `key`, or an error that suggests `example` if `key` is missing.
    pub fn get_required_value(
        &self,
        key: &'static str,
        example: &str,
    ) -> Result<ConfigValue<'a>, ConfigError> {
        self.get(key).ok_or_else(|| {
            self.make_error(format!(
                "this `{}` has no `{key}`; add `{key} = {example}`",
                self.owner.key
            ))
        })
    }
}
