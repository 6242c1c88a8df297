//! Game families: rule templates instantiated with every combination of their placeholder values.
//!
//! A member is decoded from its index on demand, so a family stores only each member's game index
//! and reference index.

use super::axis::{RangeSet, SetList};
use super::conjecture::Conjecture;
use super::params::ParamCombinations;
use super::template::{Bindings, RuleTemplate};

/// An expanded `[[family]]` table.
#[derive(Debug)]
pub struct Family {
    /// The family's unique name.
    pub name: String,
    /// The family's maximum heap, which overrides the config's.
    pub max_heap: Option<u64>,
    /// Whether the family is paused: its rows are kept, but its games are not scheduled.
    pub paused: bool,
    /// The parameter names, in sorted order.
    pub param_names: Vec<String>,
    /// The source text of the `reference` key.
    pub reference_template: Option<String>,
    /// The conjectures about the members.
    pub conjectures: Vec<Conjecture>,
    pub(super) blocks: Vec<TemplateBlock>,
    pub(super) combinations: Vec<ParamCombinations>,
    pub(super) x: RangeSet,
    pub(super) sets: SetList,
    pub(super) games: Vec<u32>,
    pub(super) references: ReferenceIndices,
}

/// The contiguous range of members that one rule template generates.
#[derive(Debug)]
pub(super) struct TemplateBlock {
    pub template: RuleTemplate,
    /// Index into `Family::combinations`.
    pub combinations_index: usize,
    /// Whether the rule or the reference contains `$set`.
    pub has_set: bool,
    /// Exclusive end of the block's member indices.
    pub end: usize,
}

/// The members' indices into [`Config::references`](super::Config::references).
#[derive(Debug)]
pub(super) enum ReferenceIndices {
    None,
    Common(usize),
    ByMember(Vec<u32>),
}

/// One member of a family: a rule template with a value for each placeholder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FamilyMember {
    /// The template text with the placeholder values substituted.
    pub label: String,
    /// Index of the member's game in [`Config::games`](super::Config::games).
    pub game: usize,
    /// Index of the member's reference in [`Config::references`](super::Config::references).
    pub reference: Option<usize>,
    /// The digits substituted for `x`, if the template has any.
    pub digits: Option<String>,
    /// The value of each of [`Family::param_names`], or `None` if the rule does not use it.
    pub params: Vec<Option<i64>>,
    /// The value of the parameter `k`.
    pub k: Option<u64>,
    /// The value of `$set`.
    pub set: Option<Vec<u64>>,
}

impl Family {
    /// Returns the number of members.
    pub fn len(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.end)
    }

    /// Returns whether the family has no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the index in [`Config::games`](super::Config::games) of member `member_index`.
    pub fn get_game_index(&self, member_index: usize) -> usize {
        self.games[member_index] as usize
    }

    /// Returns the index in [`Config::references`](super::Config::references) of the reference of
    /// member `member_index`.
    pub fn get_reference_index(&self, member_index: usize) -> Option<usize> {
        match &self.references {
            ReferenceIndices::ByMember(references) => Some(references[member_index] as usize),
            _ => self.find_common_reference_index(),
        }
    }

    /// Returns the reference index that all members share, if `reference` has no placeholder.
    pub fn find_common_reference_index(&self) -> Option<usize> {
        match self.references {
            ReferenceIndices::Common(reference) => Some(reference),
            _ => None,
        }
    }

    /// Builds the member at `member_index`.
    pub fn build_member(&self, member_index: usize) -> FamilyMember {
        let (block, bindings) = self.decode_member_index(member_index);
        let (mut params, mut k) = (vec![None; self.param_names.len()], None);
        for (index, name, value) in
            self.get_block_combinations(block).iter_named_values(bindings.values)
        {
            params[index] = Some(value);
            k = k.or((name == "k").then_some(value as u64));
        }
        FamilyMember {
            label: self.blocks[block].template.substitute_bindings(&bindings),
            game: self.get_game_index(member_index),
            reference: self.get_reference_index(member_index),
            params,
            k,
            set: bindings.set.map(|set| set.iter().map(|&element| element.into()).collect()),
            digits: Some(bindings.digits).filter(|digits| !digits.is_empty()),
        }
    }

    /// Iterates over the members in index order.
    pub fn iter_members(&self) -> impl ExactSizeIterator<Item = FamilyMember> {
        (0..self.len()).map(|member_index| self.build_member(member_index))
    }

    /// Returns the rule text of member `member_index`, with its placeholder values substituted.
    pub fn format_label(&self, member_index: usize) -> String {
        let (block, bindings) = self.decode_member_index(member_index);
        self.blocks[block].template.substitute_bindings(&bindings)
    }

    /// Returns the key that matches a member with one of another family. It increases with
    /// `member_index`.
    pub(super) fn compute_pairing_key(&self, member_index: usize) -> impl Ord {
        let (block, Bindings { digits, values, set }) = self.decode_member_index(member_index);
        let params = self.get_block_combinations(block).iter_named_values(values);
        let params = Vec::from_iter(params.map(|(_, name, value)| (name, value)));
        (block, digits, params, set.map(|set| (set.len(), set)))
    }

    pub(super) fn get_block_combinations(&self, block: usize) -> &ParamCombinations {
        &self.combinations[self.blocks[block].combinations_index]
    }

    /// Decodes `member_index`, a mixed-radix number, into a block index and placeholder bindings.
    pub(super) fn decode_member_index(&self, member_index: usize) -> (usize, Bindings<'_>) {
        let block_index = self.blocks.partition_point(|block| block.end <= member_index);
        let (block, combinations) =
            (&self.blocks[block_index], self.get_block_combinations(block_index));
        let first = block_index.checked_sub(1).map_or(0, |previous| self.blocks[previous].end);
        let mut remaining = (member_index - first) as u64;
        let mut next_coordinate = |radix: u64| {
            let index = remaining % radix;
            remaining /= radix;
            index
        };
        let set =
            block.has_set.then(|| self.sets.get(next_coordinate(self.sets.len() as u64) as usize));
        let values = combinations.get(next_coordinate(combinations.len()));
        let mut digits = vec![0; block.template.digit_count];
        for digit in digits.iter_mut().rev() {
            *digit = b"0123456789ABCDEFGHIJKLMNOPQRSTUV"
                [self.x.get(next_coordinate(self.x.len())) as usize];
        }
        let digits = String::from_utf8(digits).expect("digits are ASCII");
        (block_index, Bindings { digits, values, set })
    }
}
