//! A checked misère quotient, as used by the dataset tables, `show` and `play`.
//!
//! The quotient of misère Nim is represented by a formula, because its order doubles with each bit
//! of the values. Its elements, in the order of their least positions, are 1, a, b, ab, b², ab²,
//! and then one for each XOR from 4 up.

use serde::{Deserialize, Serialize};

use super::monoid::BipartiteMonoid;

/// The element of Nim's quotient for positions that XOR to 0 and contain a value above 1.
pub(super) const B_SQUARED: u64 = 4;

/// Returns the element of a single Nim heap of size `value`.
pub(super) fn to_nim_element(value: u64) -> u64 {
    if value < B_SQUARED { value } else { value + 2 }
}

/// Returns the XOR of the normal-play values of the positions with `element` in Nim's quotient.
pub fn to_nim_value(element: u64) -> u64 {
    match element {
        0..4 => element,
        4 | 5 => element - B_SQUARED,
        _ => element - 2,
    }
}

/// The results of a quotient search at its last computed heap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuotientSummary {
    /// The quotient of the heaps computed so far.
    pub quotient: Quotient,
    /// The element of each heap, or `None` if the rule is tame by theorem and needs no certificate.
    pub elements: Option<Vec<u32>>,
    /// The heaps at which the quotient grew, in ascending order.
    pub growth: Vec<GrowthEvent>,
    /// The quotient bound that the search exceeded at the next heap, if any.
    pub exceeded_bound: Option<u32>,
}

/// A heap at which the quotient grew, with the new order and P-portion size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrowthEvent {
    /// The heap that enlarged the quotient.
    pub heap: u64,
    /// Number of elements in the enlarged quotient.
    pub order: u64,
    /// Number of elements in the P-portion of the enlarged quotient.
    pub p_count: u64,
}

/// A monoid in which the product of a position's elements determines its outcome. The identity is
/// element 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quotient(pub(super) QuotientRepresentation);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum QuotientRepresentation {
    /// Nim's quotient. `generators[i]` is the first heap equivalent to a Nim heap of size 2^i.
    Nim {
        generators: Vec<u64>,
    },
    Wild(Box<BipartiteMonoid>),
}

impl Quotient {
    /// Creates Nim's quotient for a game whose first heaps with values 1, 2, 4, … are `generators`.
    pub fn from_nim_generators(generators: Vec<u64>) -> Self {
        Self(QuotientRepresentation::Nim { generators })
    }

    /// Builds a quotient from the results of [`Self::generators`], [`Self::compute_products`] and
    /// [`Self::compute_p_portion`]. Returns `None` if they are malformed. Does not check that the
    /// result is the quotient of any game.
    pub fn from_products(
        generators: Vec<u64>,
        products: &[Vec<u64>],
        p_portion: &[u64],
    ) -> Option<Self> {
        let narrow = |row: &Vec<u64>| row.iter().map(|&x| u32::try_from(x).ok()).collect();
        let mut is_p = vec![false; products.first().map_or(1, Vec::len)];
        for &element in p_portion {
            *is_p.get_mut(usize::try_from(element).ok()?)? = true;
        }
        let products = products.iter().map(narrow).collect::<Option<_>>()?;
        BipartiteMonoid::from_products(generators, products, is_p).as_ref().map(Self::from_monoid)
    }

    pub(super) fn from_monoid(monoid: &BipartiteMonoid) -> Self {
        let nim = Self::from_nim_generators(monoid.generators.clone());
        let has_row = |(bit, row): (usize, &Vec<u32>)| {
            (0..).zip(row).all(|(x, &product)| {
                nim.multiply_elements(to_nim_element(1 << bit), x) == u64::from(product)
            })
        };
        let is_nim = monoid.generators.len() < u32::BITS as usize
            && nim.order() == monoid.order() as u64
            && monoid.products.iter().enumerate().all(has_row)
            && (0..).zip(&monoid.is_p).all(|(x, &is_p)| nim.is_p(x) == is_p);
        if is_nim { nim } else { Self(QuotientRepresentation::Wild(Box::new(monoid.clone()))) }
    }

    /// Returns whether this is a partial quotient of misère Nim.
    pub fn is_tame(&self) -> bool {
        matches!(self.0, QuotientRepresentation::Nim { .. })
    }

    /// Returns the number of elements.
    pub fn order(&self) -> u64 {
        match &self.0 {
            QuotientRepresentation::Nim { generators } => to_nim_element(1 << generators.len()),
            QuotientRepresentation::Wild(monoid) => monoid.order() as u64,
        }
    }

    /// Returns the elements of the P-positions, which the player to move loses, in ascending order.
    pub fn compute_p_portion(&self) -> Vec<u64> {
        let end = if self.is_tame() { self.order().min(B_SQUARED + 1) } else { self.order() };
        (0..end).filter(|&element| self.is_p(element)).collect()
    }

    /// Returns the number of elements in the P-portion.
    pub fn p_count(&self) -> u64 {
        self.compute_p_portion().len() as u64
    }

    /// Returns the heaps whose elements are not generated by smaller heaps, in ascending order.
    pub fn generators(&self) -> &[u64] {
        match &self.0 {
            QuotientRepresentation::Nim { generators } => generators,
            QuotientRepresentation::Wild(monoid) => &monoid.generators,
        }
    }

    /// Returns one row per generator, holding its product with each element. Entry 0 of a row is the
    /// generator's own element.
    pub fn compute_products(&self) -> Vec<Vec<u64>> {
        let row = |generator: usize| {
            let element = match &self.0 {
                QuotientRepresentation::Nim { .. } => to_nim_element(1 << generator),
                QuotientRepresentation::Wild(monoid) => monoid.products[generator][0].into(),
            };
            (0..self.order()).map(|x| self.multiply_elements(x, element)).collect()
        };
        (0..self.generators().len()).map(row).collect()
    }

    /// Returns the element of the sum of two positions whose elements are `x` and `y`.
    ///
    /// A tame quotient also accepts the elements of later heaps. A wild quotient panics if an
    /// argument is not below its order.
    pub fn multiply_elements(&self, x: u64, y: u64) -> u64 {
        match &self.0 {
            QuotientRepresentation::Nim { .. } if x < 2 && y < 2 => x ^ y,
            QuotientRepresentation::Nim { .. } => match to_nim_value(x) ^ to_nim_value(y) {
                value @ (0 | 1) => B_SQUARED + value,
                value => to_nim_element(value),
            },
            QuotientRepresentation::Wild(monoid) => {
                monoid.multiply_elements(x as u32, y as u32).into()
            }
        }
    }

    /// Returns whether a position with `element` is a P-position: a loss for the player to move.
    pub fn is_p(&self, element: u64) -> bool {
        match &self.0 {
            QuotientRepresentation::Nim { .. } => element == 1 || element == B_SQUARED,
            QuotientRepresentation::Wild(monoid) => monoid.is_p[element as usize],
        }
    }
}
