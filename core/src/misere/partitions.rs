//! Elements of the splits of a total into three or more heaps, by knapsack dynamic programming.
//!
//! Each cell holds the elements of the partitions with one total and [`PartitionKind`]. Part sizes
//! are added one at a time, with every multiplicity, so no partition is enumerated.

use super::coroutine::WorkBudget;
use super::monoid::MonoidProduct;
use super::sets::UniqueCollector;
use crate::rule::{Digit, Rule, SplitShape};

const SHAPES: [SplitShape; 3] = [SplitShape::Equal, SplitShape::Distinct, SplitShape::Mixed];
/// Minimum number of totals in the table.
const INITIAL_TOTAL_COUNT: usize = 16;

/// Membership of a heap size in the `some-part` and `every-part` sets.
#[derive(Clone, Copy)]
pub struct PartMembership {
    pub in_some_part: bool,
    pub in_every_part: bool,
}

impl PartMembership {
    /// Returns whether this size and `other` may be the two parts of a split.
    pub fn can_pair_with(self, other: Self) -> bool {
        (self.in_some_part || other.in_some_part) && self.in_every_part && other.in_every_part
    }
}

/// The properties of a partition, other than its total, that determine whether a rule allows it.
#[derive(Clone, Copy)]
struct PartitionKind {
    part_count: usize,
    shape: SplitShape,
    /// Whether the partition satisfies the `some-part` clause.
    satisfies_some_part: bool,
}

pub struct PartitionTable {
    /// Largest part count stored. If `is_unbounded`, it also represents all larger counts.
    max_parts: usize,
    is_unbounded: bool,
    /// Whether any digit distinguishes shapes. If not, every partition is stored as `Distinct`.
    has_shapes: bool,
    has_some_part_clause: bool,
    kinds: Vec<PartitionKind>,
    /// Element sets, indexed by total and then by kind.
    cells: Vec<Box<[u32]>>,
    member_count: usize,
    /// All part sizes below this have been added to `cells`.
    next_size: usize,
}

impl PartitionTable {
    /// Creates an empty table, or returns `None` if no move of `rule` leaves three or more heaps.
    pub fn from_rule(rule: &Rule) -> Option<Self> {
        if rule.find_max_parts().is_some_and(|max_parts| max_parts < 3) {
            return None;
        }
        let counts = || {
            rule.iter_digits().flat_map(|digit| SHAPES.map(|shape| digit.get_part_counts(shape).0))
        };
        // From this part count on, each digit allows either every count or none.
        let uniform_from =
            counts().map(|bits| 64 - bits.leading_ones().max(bits.leading_zeros())).max();
        let max_parts = rule.find_max_parts().or(uniform_from).unwrap_or(0).max(3) as usize;
        let has_shapes = rule.iter_digits().any(|digit| digit.as_unconstrained_bits().is_none());
        let has_some_part_clause = rule.clauses().some_part.is_some();

        let shapes: &[SplitShape] = if has_shapes { &SHAPES } else { &[SplitShape::Distinct] };
        let flags: &[bool] = if has_some_part_clause { &[false, true] } else { &[true] };
        let mut kinds = Vec::new();
        for part_count in 0..=max_parts {
            for &shape in shapes {
                kinds.extend(flags.iter().map(|&satisfies_some_part| PartitionKind {
                    part_count,
                    shape,
                    satisfies_some_part,
                }));
            }
        }
        let is_unbounded = rule.find_max_parts().is_none();
        let cells = Vec::new();
        Some(Self {
            max_parts,
            is_unbounded,
            has_shapes,
            has_some_part_clause,
            kinds,
            cells,
            member_count: 0,
            next_size: 1,
        })
    }

    pub fn count_allocated_bytes(&self) -> usize {
        // The factor of 2 accounts for allocator overhead: about a pointer and a length per set.
        self.cells.len() * 2 * size_of::<Box<[u32]>>() + self.member_count * size_of::<u32>()
    }

    fn total_count(&self) -> usize {
        self.cells.len() / self.kinds.len()
    }

    fn get_cell_index(&self, total: usize, kind: PartitionKind) -> usize {
        let shape = SHAPES.iter().position(|&shape| shape == kind.shape).unwrap_or(0);
        let kind_index =
            if self.has_shapes { kind.part_count * SHAPES.len() + shape } else { kind.part_count };
        let kind_index = if self.has_some_part_clause {
            2 * kind_index + usize::from(kind.satisfies_some_part)
        } else {
            kind_index
        };
        total * self.kinds.len() + kind_index
    }

    /// Iterates over the element sets of the splits of `total` that `digit` allows.
    pub fn iter_split_sets(&self, total: usize, digit: Digit) -> impl Iterator<Item = &[u32]> {
        let is_allowed = move |kind: &PartitionKind| {
            kind.part_count >= 3
                && kind.satisfies_some_part
                && digit.get_part_counts(kind.shape).contains(kind.part_count as u64)
        };
        let cells = &self.cells[total * self.kinds.len()..];
        self.kinds
            .iter()
            .zip(cells)
            .filter(move |(kind, _)| is_allowed(kind))
            .map(|(_, set)| &**set)
    }

    /// Extends the table so that [`Self::iter_split_sets`] is valid for totals up to `elements.len()`.
    pub async fn extend_table(
        &mut self,
        monoid: &impl MonoidProduct,
        elements: &[u32],
        allowed: &[PartMembership],
        collector: &mut UniqueCollector,
        budget: &WorkBudget,
    ) {
        if elements.len() >= self.total_count() {
            let total_count = INITIAL_TOTAL_COUNT.max(elements.len() * 3 / 2);
            self.cells = vec![Box::default(); total_count * self.kinds.len()];
            (self.member_count, self.next_size) = (0, 1);
            let empty = PartitionKind {
                part_count: 0,
                shape: SplitShape::Distinct,
                satisfies_some_part: !self.has_some_part_clause,
            };
            let cell_index = self.get_cell_index(0, empty);
            self.cells[cell_index] = Box::new([0]);
        }
        for size in (self.next_size..elements.len()).filter(|&size| allowed[size].in_every_part) {
            // Visit totals in descending order, so that no source cell already contains `size`.
            for total in (0..self.total_count() - size).rev() {
                let heap = NewPart {
                    size,
                    element: elements[size],
                    in_some_part: allowed[size].in_some_part,
                };
                let work = self.add_part_size(monoid, total, heap, collector);
                budget.charge_work(work).await;
            }
            budget.report_scratch_memory(self.count_allocated_bytes()).await;
        }
        self.next_size = self.next_size.max(elements.len());
    }

    /// Extends the partitions of `total` by each multiplicity of `heap`. Returns the work units used.
    fn add_part_size(
        &mut self,
        monoid: &impl MonoidProduct,
        total: usize,
        heap: NewPart,
        collector: &mut UniqueCollector,
    ) -> usize {
        let mut work = self.kinds.len();
        for kind_index in 0..self.kinds.len() {
            let (kind, source_index) =
                (self.kinds[kind_index], total * self.kinds.len() + kind_index);
            if self.cells[source_index].is_empty() {
                continue;
            }
            let copies_within_table = (self.total_count() - 1 - total) / heap.size;
            let max_copies = if self.is_unbounded {
                copies_within_table
            } else {
                copies_within_table.min(self.max_parts - kind.part_count)
            };
            let mut power = 0;
            for copies in 1..=max_copies {
                power = monoid.multiply_elements(power, heap.element);
                let target_index = self.get_cell_index(
                    total + copies * heap.size,
                    self.extend_kind(kind, copies, heap),
                );
                collector.extend(self.cells[target_index].iter().copied());
                collector.extend(
                    self.cells[source_index].iter().map(|&x| monoid.multiply_elements(power, x)),
                );
                let previous_len =
                    std::mem::replace(&mut self.cells[target_index], collector.take_elements())
                        .len();
                self.member_count += self.cells[target_index].len() - previous_len;
                work += 40 + 3 * (previous_len + self.cells[source_index].len());
            }
        }
        work
    }

    /// Returns the kind of a partition of `kind` after adding `copies` parts of a new size.
    fn extend_kind(&self, kind: PartitionKind, copies: usize, heap: NewPart) -> PartitionKind {
        let shape = match (kind.part_count, kind.shape, copies) {
            (_, SplitShape::Distinct, 1) => SplitShape::Distinct,
            (0, ..) => SplitShape::Equal,
            _ => SplitShape::Mixed,
        };
        let part_count = (kind.part_count + copies).min(self.max_parts);
        PartitionKind {
            part_count,
            shape,
            satisfies_some_part: kind.satisfies_some_part || heap.in_some_part,
        }
    }
}

/// The part size that is being added to the table.
#[derive(Clone, Copy)]
struct NewPart {
    size: usize,
    element: u32,
    in_some_part: bool,
}
