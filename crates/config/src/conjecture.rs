//! A family's `conjectures`: conditions on its parameters and on the integer columns of `periods`.

use super::document::{ConfigError, ConfigTable, ConfigValue};
use super::family::{Family, FamilyMember};
use nimsweep_core::expression::{Expression, ExpressionErrorCause};
use nimsweep_core::rule::find_closest_match;
use nimsweep_dataset::{ConjectureOutcome, ConjectureRow, PeriodRow};

/// Maximum number of conjectures in a family. Each adds a row to the dataset for every member.
const MAX_CONJECTURES: usize = 64;
/// Maximum length of a conjecture's text. The row of each member stores a copy.
const MAX_TEXT_CHARS: usize = 2000;

type ColumnGetter = fn(&PeriodRow) -> Option<u64>;

/// The integer columns of `periods`, other than the parameters.
const COLUMNS: [(&str, ColumnGetter); 17] = [
    ("preperiod", |row| row.preperiod),
    ("period", |row| row.period),
    ("saltus", |row| row.saltus),
    ("computed_to", |row| Some(row.computed_to)),
    ("stored_to", |row| Some(row.stored_to)),
    ("max_value", |row| row.max_value),
    ("max_heap", |row| row.max_heap),
    ("rare_mask", |row| row.rare_mask),
    ("rare_count", |row| row.rare_count),
    ("last_rare", |row| row.last_rare),
    ("first_difference", |row| row.first_difference),
    ("compared_to", |row| row.compared_to),
    ("settled_at", |row| row.settled_at),
    ("outcome_preperiod", |row| row.outcome_preperiod),
    ("outcome_period", |row| row.outcome_period),
    ("quotient_order", |row| row.quotient_order),
    ("quotient_p", |row| row.quotient_p),
];

/// One entry of a family's `conjectures`.
#[derive(Debug)]
pub struct Conjecture {
    /// The source text.
    pub text: String,
    /// The variables are the family's parameters, followed by [`COLUMNS`].
    expression: Expression,
}

impl Conjecture {
    /// Parses the `conjectures` key of `family`, whose parameters are `param_names`.
    pub(super) fn parse_all(
        family: &ConfigTable,
        param_names: &[String],
    ) -> Result<Vec<Self>, ConfigError> {
        let column_names = COLUMNS.iter().map(|(name, _)| String::from(*name));
        let names = Vec::from_iter(param_names.iter().cloned().chain(column_names));
        let mut conjectures: Vec<Self> = Vec::new();
        for value in family.get("conjectures").into_iter().flat_map(ConfigValue::iter_items) {
            if conjectures.len() == MAX_CONJECTURES {
                return Err(value.make_error(format!(
                    "a family may have at most {MAX_CONJECTURES} conjectures, got {}",
                    family.get("conjectures").into_iter().flat_map(ConfigValue::iter_items).count()
                )));
            }
            let conjecture = Self::parse(value, &names)?;
            if conjectures.iter().any(|other| other.text == conjecture.text) {
                return Err(value.make_error("this family lists the same conjecture twice"));
            }
            conjectures.push(conjecture);
        }
        Ok(conjectures)
    }

    fn parse(value: ConfigValue, names: &[String]) -> Result<Self, ConfigError> {
        let text = value.as_str()?;
        if text.chars().count() > MAX_TEXT_CHARS {
            return Err(value.make_error(format!(
                "a conjecture may have at most {MAX_TEXT_CHARS} characters, got {}",
                text.chars().count()
            )));
        }
        let expression = Expression::parse(text, names).map_err(|error| {
            let ExpressionErrorCause::UnknownVariable(name) = &error.cause else {
                return value.make_error(error);
            };
            let hint = match find_closest_match(name, names.iter().map(String::as_str)) {
                Some(closest) => format!("did you mean `{closest}`?"),
                None => format!("the variables are {}", names.join(", ")),
            };
            value.make_error(format!(
                "in `{}`, `{name}` is neither a parameter of this family nor an integer column of \
                 `periods`; {hint}",
                error.text
            ))
        })?;
        Ok(Self { text: text.into(), expression })
    }
}

impl Family {
    /// Evaluates each of the family's conjectures for `member`. `row` is the member's row of
    /// `periods`, or `None` if its game was not started, in which case every column is null.
    pub fn evaluate_conjectures(
        &self,
        member: &FamilyMember,
        row: Option<&PeriodRow>,
    ) -> Vec<ConjectureRow> {
        // `periods` stores each integer as int64, so the conversion is lossless.
        let columns = COLUMNS.iter().map(|(_, get_cell)| Some(get_cell(row?)?.cast_signed()));
        let variables = Vec::from_iter(member.params.iter().copied().chain(columns));
        let evaluate_conjecture = |conjecture: &Conjecture| {
            let value = conjecture.expression.evaluate_condition(&variables);
            ConjectureRow {
                family: self.name.clone(),
                conjecture: conjecture.text.clone(),
                label: member.label.clone(),
                outcome: match value {
                    Ok(Some(true)) => ConjectureOutcome::Holds,
                    Ok(Some(false)) => ConjectureOutcome::Fails,
                    Ok(None) | Err(_) => ConjectureOutcome::Unknown,
                },
                error: value.err().map(|error| error.to_string()),
            }
        };
        self.conjectures.iter().map(evaluate_conjecture).collect()
    }
}
