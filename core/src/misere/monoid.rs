//! A finite commutative monoid with a P-portion, by its generators and as a full table.
//!
//! Elements are numbered in the order of their least positions. So the identity is 0, and the
//! heaps up to any given one generate the elements below some number.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::sets;
use super::task::Meter;

/// A sum of heaps: each size with its count, largest first. These compare as positions do.
pub type Position = Vec<(usize, u32)>;

/// Whatever multiplies elements that are numbered below its `size`.
pub trait Multiply: Sync {
    fn size(&self) -> usize;
    fn times(&self, x: u32, y: u32) -> u32;
}

/// An element's least position is that of `parent` with one more heap, its largest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub parent: u32,
    pub generator: u32,
}

/// The small form, which is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Monoid {
    /// The heaps whose elements the smaller heaps do not generate.
    pub generators: Vec<u64>,
    /// For each generator, its product with each element.
    pub products: Vec<Vec<u32>>,
    /// The identity's entry means nothing.
    pub origins: Vec<Origin>,
    pub is_p: Vec<bool>,
}

impl Monoid {
    /// The quotient of heap 0, which has no move and so is N.
    pub fn trivial() -> Self {
        let origins = vec![Origin::default()];
        Self { generators: Vec::new(), products: Vec::new(), origins, is_p: vec![false] }
    }

    /// The monoid with these rows, if they number its elements by their least positions.
    pub fn from_products(
        generators: Vec<u64>,
        products: Vec<Vec<u32>>,
        is_p: Vec<bool>,
    ) -> Option<Self> {
        let order = is_p.len();
        let is_row =
            |row: &Vec<u32>| row.len() == order && row.iter().all(|&x| (x as usize) < order);
        (order > 0 && products.len() == generators.len() && products.iter().all(is_row))
            .then_some(())?;
        let mut origins = vec![Origin::default()];
        for (generator, row) in (0..).zip(&products) {
            (row[0] as usize == origins.len()).then_some(())?;
            let mut parent = 0;
            while parent < origins.len() {
                match (row[parent] as usize).cmp(&origins.len()) {
                    Ordering::Less => {}
                    Ordering::Equal => origins.push(Origin { parent: parent as u32, generator }),
                    Ordering::Greater => return None,
                }
                parent += 1;
            }
        }
        (origins.len() == order).then_some(Self { generators, products, origins, is_p })
    }

    pub fn order(&self) -> usize {
        self.is_p.len()
    }

    pub fn p_count(&self) -> usize {
        self.is_p.iter().filter(|&&is_p| is_p).count()
    }

    pub fn bytes(&self) -> usize {
        self.order() * (size_of::<u32>() * self.generators.len() + size_of::<Origin>() + 1)
    }

    /// The generator of each heap of `element`'s least position, largest first.
    pub fn factors(&self, element: u32) -> impl Iterator<Item = usize> {
        let origin = |element: u32| (element != 0).then(|| self.origins[element as usize]);
        std::iter::successors(origin(element), move |last| origin(last.parent))
            .map(|origin| origin.generator as usize)
    }

    pub fn times(&self, x: u32, y: u32) -> u32 {
        self.factors(y).fold(x, |x, generator| self.products[generator][x as usize])
    }

    /// The least position of `element`, with one more heap of size `heap`.
    pub fn least_position_with(&self, element: u32, heap: usize) -> Position {
        let factors = self.factors(element).map(|generator| self.generators[generator] as usize);
        let mut heaps: Vec<_> = factors.chain([heap]).collect();
        heaps.sort_unstable();
        heaps.chunk_by(|a, b| a == b).rev().map(|run| (run[0], run.len() as u32)).collect()
    }

    /// How many elements the heaps up to `heap` generate.
    pub fn order_up_to(&self, heap: usize) -> usize {
        let next = self.generators.partition_point(|&generator| generator <= heap as u64);
        self.products.get(next).map_or(self.order(), |products| products[0] as usize)
    }
}

/// The large form, for the search.
pub struct Table {
    order: usize,
    cells: Vec<u16>,
    /// For each x, the bits of the z that put xz in P.
    p_rows: Vec<u64>,
}

impl Table {
    pub fn bytes_for(order: usize) -> usize {
        order * (order * size_of::<u16>() + sets::words(order) * size_of::<u64>())
    }

    pub async fn of(monoid: &Monoid, meter: &Meter) -> Self {
        let order = monoid.order();
        let cells = Vec::with_capacity(order * order);
        let mut table =
            Self { order, cells, p_rows: Vec::with_capacity(order * sets::words(order)) };
        for element in 0..order {
            table.add_row(monoid, element);
            meter.spend(order).await;
        }
        table
    }

    fn add_row(&mut self, monoid: &Monoid, element: usize) {
        let start = self.cells.len();
        if element == 0 {
            self.cells.extend((0..self.order).map(|z| z as u16));
        } else {
            let Origin { parent, generator } = monoid.origins[element];
            let products = &monoid.products[generator as usize][..];
            self.cells.extend_from_within(
                parent as usize * self.order..(parent as usize + 1) * self.order,
            );
            for cell in &mut self.cells[start..] {
                *cell = products[usize::from(*cell)] as u16;
            }
        }
        let is_p = &monoid.is_p[..];
        let pack = |cells: &[u16]| {
            cells.iter().rev().fold(0, |word, &cell| word << 1 | u64::from(is_p[usize::from(cell)]))
        };
        self.p_rows.extend(self.cells[start..].chunks(64).map(pack));
    }

    pub fn row(&self, x: u32) -> &[u16] {
        &self.cells[x as usize * self.order..][..self.order]
    }

    pub fn p_row(&self, x: u32) -> &[u64] {
        let words = sets::words(self.order);
        &self.p_rows[x as usize * words..][..words]
    }

    /// The exponent at which the powers of `x` start to cycle, and the length of the cycle.
    pub fn index_and_period(&self, x: u32) -> (u32, u32) {
        let mut exponents = vec![None; self.order];
        let (mut power, mut exponent) = (0, 0);
        loop {
            if let Some(index) = exponents[power as usize].replace(exponent) {
                return (index, exponent - index);
            }
            (power, exponent) = (self.times(power, x), exponent + 1);
        }
    }
}

impl Multiply for Table {
    fn size(&self) -> usize {
        self.order
    }

    #[inline]
    fn times(&self, x: u32, y: u32) -> u32 {
        self.cells[x as usize * self.order + y as usize].into()
    }
}
