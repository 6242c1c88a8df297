//! Parses `[[compare]]`, which pairs the members of two families by template index and placeholder
//! values.

use std::collections::{HashMap, HashSet};

use super::document::{ConfigError, ConfigTable, ConfigValue};
use super::family_spec::FamilySpec;
use super::limits::ExpansionLimits;
use super::{Family, parse_count};
use nimsweep_core::rule::{find_closest_match, truncate_for_display};

/// A comparison of two families, member by member.
#[derive(Debug)]
pub struct FamilyComparison {
    /// The comparison's unique name.
    pub name: String,
    /// Index of the base family in [`Config::families`](super::Config::families).
    pub base: usize,
    /// Index of the other family in [`Config::families`](super::Config::families).
    pub other: usize,
    /// Maximum heap up to which the pairs are compared.
    pub max_heap: Option<u64>,
    /// Each pair as `(base member index, other member index)`.
    pub pairs: Vec<(usize, usize)>,
}

impl FamilyComparison {
    pub(super) fn parse_all(
        root: &ConfigTable,
        specs: &[FamilySpec],
        limits: &mut ExpansionLimits,
    ) -> Result<Vec<Self>, ConfigError> {
        let family_names = || specs.iter().map(|spec| &*spec.family.name);
        let families: HashMap<_, _> = family_names().zip(0..).collect();
        let find_family = |value: ConfigValue| {
            let name = value.as_name()?;
            families.get(name).copied().ok_or_else(|| {
                let hint = match find_closest_match(name, family_names()) {
                    Some(closest) => format!("did you mean `{closest}`?"),
                    None => "give the `name` of a [[family]]".into(),
                };
                value.make_error(format!("no family is named `{name}`; {hint}"))
            })
        };

        let mut names = HashSet::new();
        let mut comparisons = Vec::new();
        for value in root.get("compare").into_iter().flat_map(ConfigValue::iter_items) {
            let table = value.as_table(&["name", "base", "other", "heaps"])?;
            let name = table.get_required_value("name", "\"free-split\"")?;
            if !names.insert(name.as_name()?) {
                return Err(name.make_error(
                    format!("another comparison has the same `name`; comparison names must be unique, got `{}` twice", name.as_name()?),
                ));
            }
            let base: usize = find_family(table.get_required_value("base", "\"A-FAMILY\"")?)?;
            let other: usize = find_family(table.get_required_value("other", "\"A-FAMILY\"")?)?;
            let sides = [&specs[base].family, &specs[other].family];
            if let Some((side, member)) = find_unpaired_member(sides) {
                return Err(value.make_error(format!(
                    "`{}` of `{}` has no matching member in `{}`; give both families the same number of \
                     rules, with the same placeholders, values and `where`",
                    truncate_for_display(&sides[side].format_label(member)),
                    sides[side].name,
                    sides[1 - side].name
                )));
            }
            let pair_count = sides[0].len();
            limits.add_pairs(value, pair_count as u64)?;
            let pairs = (0..pair_count).map(|member| (member, member)).collect();
            let max_heap = table.parse_optional("heaps", |value| value.parse_with(parse_count))?;
            comparisons.push(Self { name: name.as_name()?.into(), base, other, max_heap, pairs });
        }
        Ok(comparisons)
    }
}

/// Returns the side (0 or 1) and index of the first member with no match in the other family.
///
/// Both families are sorted by pairing key, so matching members have the same index. At the first
/// mismatch, the member with the smaller key cannot match any later member.
fn find_unpaired_member(sides: [&Family; 2]) -> Option<(usize, usize)> {
    let [base, other] = sides;
    let common_len = base.len().min(other.len());
    match (0..common_len)
        .find(|&member| base.compute_pairing_key(member) != other.compute_pairing_key(member))
    {
        Some(member) => Some((
            usize::from(other.compute_pairing_key(member) < base.compute_pairing_key(member)),
            member,
        )),
        None => {
            sides.iter().position(|side| side.len() > common_len).map(|side| (side, common_len))
        }
    }
}
