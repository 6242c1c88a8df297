//! Parses `[[family]]`: validates its keys and counts its members, without parsing them as rules.

use std::collections::{HashMap, HashSet};

use super::axis::{self, RangeSet, SetList, SetSpec};
use super::conjecture::Conjecture;
use super::document::{ConfigError, ConfigTable, ConfigValue};
use super::family::{Family, ReferenceIndices, TemplateBlock};
use super::limits::{ExpansionLimits, MAX_MEMBERS};
use super::params::{self, FamilyParam, ParamCombinations};
use super::template::RuleTemplate;
use super::{ValidationMode, parse_count};
use nimsweep_core::expression::Expression;
use nimsweep_core::rule::{self, truncate_for_display};

const KEYS: &[&str] = &[
    "name",
    "rules",
    "x",
    "k",
    "params",
    "where",
    "set",
    "reference",
    "heaps",
    "paused",
    "conjectures",
];
/// Maximum distinct parameter names in a config. Each name adds a column to every row.
const MAX_PARAM_NAMES: usize = 64;

/// A validated family whose size is within the limits, but whose members are not yet expanded.
pub(super) struct FamilySpec<'a> {
    pub family: Family,
    /// The TOML value of each block's rule, for error locations.
    pub rules: Vec<ConfigValue<'a>>,
    pub reference: Option<(ConfigValue<'a>, RuleTemplate)>,
    sets: Option<SetSpec>,
}

impl<'a> FamilySpec<'a> {
    pub fn parse_all(
        root: &ConfigTable<'a>,
        limits: &mut ExpansionLimits,
        mode: ValidationMode,
    ) -> Result<Vec<Self>, ConfigError> {
        let (mut names, mut param_names) = (HashSet::new(), HashSet::new());
        let mut specs = Vec::new();
        for value in root.get("family").into_iter().flat_map(ConfigValue::iter_items) {
            let table = value.as_table(KEYS)?;
            let name = table.get_required_value("name", "\"my-games\"")?;
            if !names.insert(name.as_name()?) {
                return Err(name.make_error(
                    format!("another family has the same `name`; family names must be unique, got `{}` twice", name.as_name()?),
                ));
            }
            let spec = Self::from_table(name.as_name()?, &table, limits, mode)?;
            if mode == ValidationMode::Strict {
                spec.check_param_name_case(&param_names, &table)?;
            }
            param_names.extend(spec.family.param_names.clone());
            if param_names.len() > MAX_PARAM_NAMES {
                return Err(value.make_error(format!(
                    "a config may have at most {MAX_PARAM_NAMES} distinct parameter names; reuse names across families (got {})",
                    param_names.len()
                )));
            }
            specs.push(spec);
        }
        if specs.is_empty() {
            return Err(root.make_error(
                "the config defines no games; add a [[family]] with a `name` and `rules`, or start \
                 from one that `nimsweep init` writes",
            ));
        }
        Ok(specs)
    }

    fn from_table(
        name: &str,
        table: &ConfigTable<'a>,
        limits: &mut ExpansionLimits,
        mode: ValidationMode,
    ) -> Result<Self, ConfigError> {
        let list = table.get_required_value("rules", "[\"0.xx\"]")?;
        let rules: Vec<_> = list.iter_items().collect();
        if rules.is_empty() {
            return Err(list.make_error("`rules` is empty; list at least one, as in [\"0.xx\"]"));
        }
        let params = params::parse_params(table, mode)?;
        let names = Vec::from_iter(params.iter().map(|param| param.name.to_string()));
        let parse_rule_template = |value: &ConfigValue| parse_template(*value, &names, mode);
        let templates: Vec<_> = rules.iter().map(parse_rule_template).collect::<Result<_, _>>()?;
        let reference =
            table.parse_optional("reference", |value| Ok((value, parse_rule_template(&value)?)))?;
        if let Some((value, _)) =
            reference.as_ref().filter(|(_, template)| template.digit_count > 0)
        {
            return Err(value.make_error(
                "`reference` must be one game per member; replace its `x` with a digit",
            ));
        }
        let condition =
            table.parse_optional("where", |value| Ok((value, parse_condition(value, &names)?)))?;
        let x = table.parse_optional("x", |value| RangeSet::from_toml(value, axis::parse_digit))?;

        let family = Family {
            name: name.into(),
            max_heap: table.parse_optional("heaps", |value| value.parse_with(parse_count))?,
            paused: table.parse_optional("paused", ConfigValue::as_bool)?.unwrap_or(false),
            conjectures: Conjecture::parse_all(table, &names)?,
            param_names: names,
            reference_template: table
                .parse_optional("reference", ConfigValue::as_rule_text)?
                .map(String::from),
            blocks: Vec::with_capacity(rules.len()),
            combinations: Vec::new(),
            x: x.unwrap_or_else(|| RangeSet::new(vec![(0, 7)])),
            sets: SetList::default(),
            games: Vec::new(),
            references: ReferenceIndices::None,
        };
        let mut spec = Self {
            family,
            rules,
            reference,
            sets: table.parse_optional("set", SetSpec::from_toml)?,
        };
        let param_masks =
            spec.compute_param_masks(&templates, condition.as_ref().map(|pair| &pair.1));
        spec.check_placeholders(table, &templates, &params, &param_masks)?;

        // Rules with the same parameter mask share one set of combinations.
        let mut index_by_mask = HashMap::new();
        for (template, param_mask) in templates.into_iter().zip(param_masks) {
            let count = index_by_mask.len();
            let index = *index_by_mask.entry(param_mask).or_insert(count);
            if index == count {
                let condition =
                    condition.as_ref().filter(|pair| pair.1.variable_mask() & param_mask != 0);
                spec.family
                    .combinations
                    .push(build_combinations(&params, param_mask, condition, limits)?);
            }
            spec.add_block(template, index, limits)?;
        }
        if let Some((value, template)) = &spec.reference
            && template.is_constant()
        {
            spec.add_cost(*value, template, &ParamCombinations::new(&[], 0), 1, limits)?;
            limits.add_references(1);
        }
        Ok(spec)
    }

    /// Rejects a parameter whose name differs only in case from one of `earlier_names`. Each name is
    /// a column, and SQL engines such as DuckDB ignore the case of column names.
    fn check_param_name_case(
        &self,
        earlier_names: &HashSet<String>,
        table: &ConfigTable,
    ) -> Result<(), ConfigError> {
        for name in &self.family.param_names {
            let collides =
                |earlier: &&String| *earlier != name && earlier.eq_ignore_ascii_case(name);
            if let Some(earlier) = earlier_names.iter().find(collides) {
                let message = format!(
                    "the parameter `{name}` differs only in case from `{earlier}` of an earlier \
                     family, and SQL cannot distinguish their columns; rename it to `{earlier}`"
                );
                return Err(table.make_key_error("params", message));
            }
        }
        Ok(())
    }

    /// Enumerates the values of `$set`. This is the first step whose cost grows with the member count.
    pub fn expand_sets(&mut self) {
        self.family.sets = self.sets.as_ref().map(SetSpec::enumerate_sets).unwrap_or_default();
    }

    /// Returns each rule's parameter bitmask: the parameters of its template and of the reference, plus
    /// all those of `condition` if the two masks intersect.
    fn compute_param_masks(
        &self,
        templates: &[RuleTemplate],
        condition: Option<&Expression>,
    ) -> Vec<u64> {
        let reference_mask =
            self.reference.as_ref().map_or(0, |(_, template)| template.compute_param_mask());
        let condition_mask = condition.map_or(0, |condition| condition.variable_mask());
        let param_masks =
            templates.iter().map(|template| template.compute_param_mask() | reference_mask);
        param_masks
            .map(|param_mask| {
                if param_mask & condition_mask == 0 {
                    param_mask
                } else {
                    param_mask | condition_mask
                }
            })
            .collect()
    }

    /// Rejects values that no placeholder uses, and a `$set` placeholder that has no values.
    fn check_placeholders(
        &self,
        table: &ConfigTable,
        templates: &[RuleTemplate],
        params: &[FamilyParam],
        param_masks: &[u64],
    ) -> Result<(), ConfigError> {
        let reject_unused = |value: ConfigValue, placeholder: &str, key: &str| {
            Err(value.make_error(format!(
                "no rule of this family has `{placeholder}`; use it, or remove `{key}`"
            )))
        };
        if let Some(value) = table.get("x")
            && templates.iter().all(|template| template.digit_count == 0)
        {
            return reject_unused(value, "x", "x");
        }
        let used_mask = param_masks.iter().fold(0, |all, param_mask| all | param_mask);
        if let Some((_, param)) = (0..).zip(params).find(|(index, _)| used_mask >> index & 1 == 0) {
            return reject_unused(param.source, &format!("${}", param.name), param.name);
        }
        let reference = self.reference.as_ref().map(|(value, template)| (value, template));
        let mut source_templates = self.rules.iter().zip(templates).chain(reference);
        match (table.get("set"), source_templates.find(|(_, template)| template.has_set)) {
            (Some(value), None) => reject_unused(value, "$set", "set"),
            (None, Some((rule, _))) => Err(rule.make_error(
                "`$set` has no values; add `set = { subsets_of = \"1..8\" }` to this family",
            )),
            _ => Ok(()),
        }
    }

    /// Appends the block for `template`, and adds the cost of its members and references to `limits`.
    fn add_block(
        &mut self,
        template: RuleTemplate,
        index: usize,
        limits: &mut ExpansionLimits,
    ) -> Result<(), ConfigError> {
        let rule = self.rules[self.family.blocks.len()];
        let combinations = &self.family.combinations[index];
        let reference = self.reference.as_ref().filter(|(_, template)| !template.is_constant());
        let has_set = template.has_set || reference.is_some_and(|(_, template)| template.has_set);
        let set_count = self.sets.as_ref().filter(|_| has_set).map_or(1, SetSpec::count_sets);
        let digit_combination_count =
            self.family.x.len().saturating_pow(template.digit_count as u32);
        let member_count =
            digit_combination_count.saturating_mul(combinations.len()).saturating_mul(set_count);
        limits.add_members(rule, member_count)?;
        self.add_cost(rule, &template, combinations, member_count, limits)?;
        if let Some((value, template)) = reference {
            self.add_cost(*value, template, combinations, member_count, limits)?;
            limits.add_references(member_count / digit_combination_count);
        }
        let end = self.family.len() + member_count as usize;
        self.family.blocks.push(TemplateBlock {
            template,
            combinations_index: index,
            has_set,
            end,
        });
        Ok(())
    }

    /// Validates every expression value in `template`, and adds the cost of `member_count` worst-case
    /// rules to `limits`.
    fn add_cost(
        &self,
        value: ConfigValue,
        template: &RuleTemplate,
        combinations: &ParamCombinations,
        member_count: u64,
        limits: &mut ExpansionLimits,
    ) -> Result<(), ConfigError> {
        limits
            .add_tokens(value, member_count.saturating_mul(template.count_expression_tokens()))?;
        let mut max_values = Vec::new();
        for values in (0..combinations.len()).map(|index| combinations.get(index)) {
            let checked = template.validate_values(&values, &mut max_values);
            checked
                .map_err(|error| value.make_error(combinations.add_error_context(values, error)))?;
        }
        let set_bounds =
            self.sets.as_ref().filter(|_| template.has_set).map(SetSpec::find_max_len_and_element);
        let (worst_case, omitted_chars) =
            template.build_worst_case_text(&max_values, set_bounds.unwrap_or_default());
        limits.add_rules(
            value,
            member_count,
            rule::ParseCostEstimate::from_text(&worst_case),
            omitted_chars,
        )
    }
}

fn parse_template(
    value: ConfigValue,
    names: &[String],
    mode: ValidationMode,
) -> Result<RuleTemplate, ConfigError> {
    let text = value.as_rule_text()?;
    let template = RuleTemplate::parse(text, names).map_err(|error| value.make_error(error))?;
    match &template.product_suggestion {
        Some(suggestion) if mode == ValidationMode::Strict => Err(value.make_error(format!(
            "in `{}` a digit is adjacent to a placeholder, so they would be concatenated into one \
             number; to multiply, write `{suggestion}`",
            truncate_for_display(text)
        ))),
        _ => Ok(template),
    }
}

fn parse_condition(value: ConfigValue, names: &[String]) -> Result<Expression, ConfigError> {
    let condition = params::parse_expression(value.as_str()?, names)
        .map_err(|error| value.make_error(error))?;
    if condition.variable_mask() == 0 {
        return Err(
            value.make_error("`where` uses no parameter; write it like \"a < b\", or remove it")
        );
    }
    Ok(condition)
}

fn build_combinations(
    params: &[FamilyParam],
    param_mask: u64,
    condition: Option<&(ConfigValue, Expression)>,
    limits: &mut ExpansionLimits,
) -> Result<ParamCombinations, ConfigError> {
    let mut combinations = ParamCombinations::new(params, param_mask);
    let Some((value, condition)) = condition else { return Ok(combinations) };
    let candidate_count = combinations.len();
    limits.add_candidates(*value, candidate_count, condition.token_count())?;
    combinations.retain(condition, *value, MAX_MEMBERS)?;
    match combinations.len() {
        0 => Err(value.make_error(format!(
            "none of the {candidate_count} parameter combinations satisfies `where`; relax the \
             condition, or widen the parameter ranges"
        ))),
        retained_count if retained_count > MAX_MEMBERS => Err(value.make_error(format!(
            "`where` selects more than the config's limit of {} million games; narrow the \
             parameters",
            MAX_MEMBERS / 1_000_000
        ))),
        _ => Ok(combinations),
    }
}
