//! The value ranges of placeholders. They can be counted without enumeration, and are sorted, so
//! that two families with the same values have the same member order.

use super::document::{ConfigError, ConfigValue};
use super::{CountError, parse_count};
use nimsweep_core::rule::{MAX_SIZE, truncate_for_display};

/// The reason that a range of values is invalid.
#[derive(Debug, thiserror::Error)]
pub enum RangeError {
    #[error(transparent)]
    Count(#[from] CountError),
    #[error("`{0}` is not a range with two non-negative endpoints, such as `1..10`")]
    MissingEndpoint(String),
    #[error("the range `{from}..{to}` is reversed; write `{to}..{from}`")]
    Reversed { from: u64, to: u64 },
    #[error("`{0}` is not a digit; digits range from 0 to 31, or 0 to V")]
    InvalidDigit(String),
    #[error("{0} is not a size from 1 to {MAX_SIZE}")]
    InvalidSize(u64),
}

/// A finite set of integers, stored as sorted, non-adjacent ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RangeSet {
    /// Each inclusive range as `(first, last, number of elements in preceding ranges)`.
    ranges: Vec<(u64, u64, u64)>,
}

impl RangeSet {
    pub fn new(mut ranges: Vec<(u64, u64)>) -> Self {
        ranges.sort_unstable();
        let mut set = Self::default();
        for (from, to) in ranges {
            let preceding_count = set.len();
            match set.ranges.last_mut() {
                Some(last) if from <= last.1 + 1 => last.1 = last.1.max(to),
                _ => set.ranges.push((from, to, preceding_count)),
            }
        }
        set
    }

    /// Parses `5`, `"1..10"`, `"1,3,5..8"` or an array of those, using `parse_endpoint` for each number.
    pub fn from_toml<E: Into<RangeError>>(
        value: ConfigValue,
        parse_endpoint: fn(&str) -> Result<u64, E>,
    ) -> Result<Self, ConfigError> {
        let mut ranges = Vec::new();
        for item in value.iter_items() {
            item.parse_with(|text| {
                text.split(',').try_for_each(|text| {
                    parse_closed_range(text, parse_endpoint).map(|r| ranges.push(r))
                })
            })?;
        }
        if ranges.is_empty() {
            return Err(value.make_error("this list is empty; give a range such as \"1..8\""));
        }
        Ok(Self::new(ranges))
    }

    pub fn len(&self) -> u64 {
        self.ranges
            .last()
            .map_or(0, |&(from, to, preceding_count)| preceding_count + (to - from) + 1)
    }

    pub fn max(&self) -> u64 {
        self.ranges.last().map_or(0, |range| range.1)
    }

    pub fn get(&self, index: u64) -> u64 {
        let (from, _, preceding_count) =
            self.ranges[self.ranges.partition_point(|r| r.2 <= index) - 1];
        from + (index - preceding_count)
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.ranges.iter().flat_map(|range| range.0..=range.1)
    }
}

fn parse_closed_range<E: Into<RangeError>>(
    text: &str,
    parse_endpoint: fn(&str) -> Result<u64, E>,
) -> Result<(u64, u64), RangeError> {
    let endpoints = ["..=", "..", "-", "–"].iter().find_map(|separator| text.split_once(separator));
    let (from, to) = endpoints.unwrap_or((text, text));
    if from.trim().is_empty() || to.trim().is_empty() {
        return Err(RangeError::MissingEndpoint(truncate_for_display(text.trim())));
    }
    match (parse_endpoint(from).map_err(E::into)?, parse_endpoint(to).map_err(E::into)?) {
        (from, to) if from > to => Err(RangeError::Reversed { from, to }),
        endpoints => Ok(endpoints),
    }
}

/// Parses a value of `x`, given as a decimal number or a base-32 digit.
pub fn parse_digit(text: &str) -> Result<u64, RangeError> {
    let text = text.trim();
    let digit = text.parse().or_else(|_| u64::from_str_radix(text, 32));
    digit
        .ok()
        .filter(|&digit| digit < 32)
        .ok_or_else(|| RangeError::InvalidDigit(truncate_for_display(text)))
}

fn parse_set_element(text: &str) -> Result<u64, RangeError> {
    match parse_count(text)? {
        size @ 1..=MAX_SIZE => Ok(size),
        size => Err(RangeError::InvalidSize(size)),
    }
}

/// The unexpanded specification of a family's `$set` values.
pub enum SetSpec {
    Subsets { universe: RangeSet, sizes: Vec<u64> },
    Listed(Vec<RangeSet>),
}

impl SetSpec {
    pub fn from_toml(value: ConfigValue) -> Result<Self, ConfigError> {
        if value.is_array() && value.iter_items().next().is_some() {
            let sets = value.iter_items().map(|item| RangeSet::from_toml(item, parse_set_element));
            // Reject bare numbers: `[1, 2, 3]` is ambiguous between one set and three.
            if let Some(number) =
                value.iter_items().find(|item| !item.is_array() && item.as_str().is_err())
            {
                return Err(
                    number.make_error("write each set in quotes, as in set = [\"1,3\", \"2\"]")
                );
            }
            return Ok(Self::Listed(sets.collect::<Result<_, _>>()?));
        }
        if !value.is_table() {
            return Err(value.make_error(
                "write set = { subsets_of = \"1..8\" } for all subsets, or list the sets, as in \
                 set = [\"1,3\", \"2..5\"]",
            ));
        }
        let table = value.as_table(&["subsets_of", "size"])?;
        let universe = RangeSet::from_toml(
            table.get_required_value("subsets_of", "\"1..8\"")?,
            parse_set_element,
        )?;
        let sizes =
            table.parse_optional("size", |value| RangeSet::from_toml(value, parse_count))?;
        let sizes = sizes.unwrap_or_else(|| RangeSet::new(vec![(1, universe.len())]));
        let sizes: Vec<_> = sizes
            .iter()
            .skip_while(|&size| size == 0)
            .take_while(|&size| size <= universe.len())
            .collect();
        if sizes.is_empty() {
            let max_size = universe.len();
            return Err(value
                .make_error(format!("no subset has this `size`; give one from 1 to {max_size}")));
        }
        Ok(Self::Subsets { universe, sizes })
    }

    /// Returns the number of sets, saturating at `u64::MAX`.
    pub fn count_sets(&self) -> u64 {
        match self {
            Self::Subsets { universe, sizes } => sizes
                .iter()
                .map(|&size| compute_binomial(universe.len(), size))
                .fold(0, u64::saturating_add),
            Self::Listed(sets) => sets.len() as u64,
        }
    }

    /// Returns the maximum cardinality of any set, and the maximum element.
    pub fn find_max_len_and_element(&self) -> (u64, u64) {
        match self {
            Self::Subsets { universe, sizes } => (sizes[sizes.len() - 1], universe.max()),
            Self::Listed(sets) => sets
                .iter()
                .fold((0, 0), |maximum, set| (maximum.0.max(set.len()), maximum.1.max(set.max()))),
        }
    }

    pub fn enumerate_sets(&self) -> SetList {
        let mut sets = SetList::default();
        match self {
            Self::Subsets { universe, sizes } => {
                let universe: Vec<_> = universe.iter().collect();
                sizes.iter().for_each(|&size| sets.push_subsets(&universe, size as usize));
            }
            Self::Listed(listed) => {
                let mut listed: Vec<_> = listed.iter().collect();
                listed.sort_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.iter().cmp(b.iter())));
                listed.dedup();
                listed.into_iter().for_each(|set| sets.push(set.iter()));
            }
        }
        sets
    }
}

fn compute_binomial(n: u64, r: u64) -> u64 {
    let next = |product: u64, i: u64| {
        u64::try_from(u128::from(product) * u128::from(n - i) / u128::from(i + 1)).ok()
    };
    (0..r.min(n - r)).try_fold(1, next).unwrap_or(u64::MAX)
}

/// A list of sets, ordered by cardinality and then lexicographically, stored in one flat buffer.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SetList {
    elements: Vec<u32>,
    ends: Vec<u32>,
}

impl SetList {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> &[u32] {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.elements[start as usize..self.ends[index] as usize]
    }

    fn push(&mut self, set: impl Iterator<Item = u64>) {
        self.elements.extend(set.map(|element| element as u32));
        self.ends.push(self.elements.len() as u32);
    }

    fn push_subsets(&mut self, universe: &[u64], size: usize) {
        let mut indices: Vec<_> = (0..size).collect();
        loop {
            self.push(indices.iter().map(|&index| universe[index]));
            let Some(last) = (0..size).rfind(|&i| indices[i] < universe.len() - size + i) else {
                return;
            };
            indices[last] += 1;
            for i in last + 1..size {
                indices[i] = indices[i - 1] + 1;
            }
        }
    }
}
