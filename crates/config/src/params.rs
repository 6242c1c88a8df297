//! A family's parameters, and the combinations of their values that satisfy its `where` condition.

use std::fmt::Display;

use super::axis::RangeSet;
use super::document::{ConfigError, ConfigTable, ConfigValue};
use super::{ValidationMode, parse_count};
use nimsweep_core::expression::{self, Expression, ExpressionError, ExpressionErrorCause};
use nimsweep_core::rule::truncate_for_display;

const MAX_PARAMS: usize = 16;
const MAX_NAME_CHARS: usize = 40;

/// The fixed columns of `periods`. Each parameter adds a column, except `k`, which is listed here.
pub const RESERVED_COLUMNS: &[&str] = &[
    "family",
    "label",
    "game",
    "digits",
    "k",
    "set",
    "status",
    "proof",
    "preperiod",
    "period",
    "saltus",
    "computed_to",
    "certificate",
    "stored_to",
    "stopped_by",
    "max_value",
    "max_heap",
    "rare_mask",
    "rare_parity",
    "rare_count",
    "last_rare",
    "digest",
    "reference",
    "first_difference",
    "compared_to",
    "settled_at",
    "unproved_because",
    "outcome_preperiod",
    "outcome_period",
    "quotient_order",
    "quotient_p",
    "tame",
    "seconds",
    "structure",
    "structure_detail",
];

/// One value per parameter, by parameter index.
pub type ParamValues = [i64; MAX_PARAMS];

/// A parameter's name and values, with its TOML value for error locations.
pub struct FamilyParam<'a> {
    pub name: &'a str,
    pub values: RangeSet,
    pub source: ConfigValue<'a>,
}

/// Parses the parameters of `family`, sorted by name so that declaration order has no effect.
pub fn parse_params<'a>(
    family: &ConfigTable<'a>,
    mode: ValidationMode,
) -> Result<Vec<FamilyParam<'a>>, ConfigError> {
    let listed =
        family.parse_optional("params", |value| value.list_entries("{ a = \"1..20\" }"))?;
    let mut entries = listed.unwrap_or_default();
    entries.extend(family.get("k").map(|value| ("k", value)));
    entries.sort_by_key(|(_, value)| value.offset());
    let mut params: Vec<FamilyParam> = Vec::new();
    for (name, source) in entries {
        // A stored config may use a name that was reserved only in a later version.
        if mode == ValidationMode::Strict {
            validate_name(name, source)?;
        }
        if params.iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
            return Err(source.make_error(format!("this family already has values for `{name}`")));
        }
        if params.len() == MAX_PARAMS {
            return Err(source.make_error(format!(
                "a family may have at most {MAX_PARAMS} parameters, got `{name}` as parameter {}",
                params.len() + 1
            )));
        }
        params.push(FamilyParam {
            name,
            values: RangeSet::from_toml(source, parse_count)?,
            source,
        });
    }
    params.sort_by_key(|param| param.name);
    Ok(params)
}

fn validate_name(name: &str, source: ConfigValue) -> Result<(), ConfigError> {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(expression::is_identifier_char)
        && name.len() <= MAX_NAME_CHARS;
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(name));
    let reason = if !is_identifier {
        format!("is not a letter followed by letters, digits or `_`, up to {MAX_NAME_CHARS} in all")
    } else if name != "k" && is_among(RESERVED_COLUMNS) {
        "is already a column of `periods`, where each parameter gets one".into()
    } else if is_among(&expression::KEYWORDS) || is_among(&["repeat"]) {
        "is a reserved keyword".into()
    } else {
        return Ok(());
    };
    Err(source.make_error(format!(
        "`{}` {reason}; give the parameter another name, such as `a`",
        truncate_for_display(name)
    )))
}

/// An error in an expression over a family's parameters.
#[derive(Debug, thiserror::Error)]
pub enum ParamExpressionError {
    #[error(
        "in `{text}`, `{name}` is not a parameter of this family; add `params.{name} = \"1..10\"`"
    )]
    UnknownParam { text: String, name: String },
    #[error(transparent)]
    Invalid(ExpressionError),
}

/// Parses an expression whose variables are the parameters `names`.
pub fn parse_expression(text: &str, names: &[String]) -> Result<Expression, ParamExpressionError> {
    Expression::parse(text, names).map_err(|error| match error.cause {
        ExpressionErrorCause::UnknownVariable(name) => {
            ParamExpressionError::UnknownParam { text: error.text, name }
        }
        _ => ParamExpressionError::Invalid(error),
    })
}

/// The Cartesian product of some parameters' values, in lexicographic order.
#[derive(Debug)]
pub struct ParamCombinations {
    /// Each parameter's index, name and values.
    axes: Vec<(usize, String, RangeSet)>,
    /// Indices of the combinations that satisfy `where`, or `None` if there is no filter.
    retained_indices: Option<Vec<u32>>,
}

impl ParamCombinations {
    /// Creates all combinations of the entries of `params` whose bits are set in `param_mask`.
    pub fn new(params: &[FamilyParam], param_mask: u64) -> Self {
        let used = params.iter().enumerate().filter(|(index, _)| param_mask >> index & 1 == 1);
        let axes = used.map(|(index, param)| (index, param.name.into(), param.values.clone()));
        Self { axes: axes.collect(), retained_indices: None }
    }

    /// Returns the number of combinations, saturating at `u64::MAX`.
    pub fn len(&self) -> u64 {
        match &self.retained_indices {
            Some(retained_indices) => retained_indices.len() as u64,
            None => self.axes.iter().map(|axis| axis.2.len()).fold(1, u64::saturating_mul),
        }
    }

    pub fn get(&self, index: u64) -> ParamValues {
        let mut position = self
            .retained_indices
            .as_ref()
            .map_or(index, |retained_indices| retained_indices[index as usize].into());
        let mut values = ParamValues::default();
        for (param, _, range_set) in self.axes.iter().rev() {
            values[*param] = range_set.get(position % range_set.len()) as i64;
            position /= range_set.len();
        }
        values
    }

    /// Iterates over the index, name and entry in `values` of each parameter in these combinations.
    pub fn iter_named_values(
        &self,
        values: ParamValues,
    ) -> impl Iterator<Item = (usize, &str, i64)> {
        self.axes.iter().map(move |(param, name, _)| (*param, &**name, values[*param]))
    }

    /// Prefixes `message` with the parameter `values`, as in "for a = 1, b = 2, …".
    pub fn add_error_context(&self, values: ParamValues, message: impl Display) -> String {
        let values =
            self.iter_named_values(values).map(|(_, name, value)| format!("{name} = {value}, "));
        let prefix = if self.axes.is_empty() { "" } else { "for " };
        format!("{prefix}{}{message}", String::from_iter(values))
    }

    /// Retains the combinations that satisfy `condition`, stopping once more than `max_count` are
    /// retained. Errors are located at `source`. Requires `self.len() < 2^32`.
    pub fn retain(
        &mut self,
        condition: &Expression,
        source: ConfigValue,
        max_count: u64,
    ) -> Result<(), ConfigError> {
        let mut retained_indices = Vec::new();
        let (last, _, inner) =
            self.axes.last().expect("a `where` condition must use at least one parameter");
        for start in (0..self.len()).step_by(inner.len() as usize) {
            let mut values = self.get(start);
            for (position, value) in (start as u32..).zip(inner.iter()) {
                values[*last] = value as i64;
                if condition
                    .evaluate(&values)
                    .map_err(|error| source.make_error(self.add_error_context(values, error)))?
                    != 0
                {
                    retained_indices.push(position);
                    if retained_indices.len() as u64 > max_count {
                        self.retained_indices = Some(retained_indices);
                        return Ok(());
                    }
                }
            }
        }
        self.retained_indices = Some(retained_indices);
        Ok(())
    }
}
