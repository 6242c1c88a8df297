//! Unions of residue classes. The modulus is kept minimal, so equal sets compare equal.

use num_integer::Integer;

use super::MAX_SIZE;

/// Returns the least period of `cycle` that divides its length.
pub fn find_least_period<T: PartialEq>(cycle: &[T]) -> usize {
    let length = cycle.len();
    let is_period = |&p: &usize| length.is_multiple_of(p) && cycle[p..] == cycle[..length - p];
    (1..length).find(is_period).unwrap_or(length)
}

/// Returns the least common multiple of `periods`, or `None` if it exceeds `MAX_SIZE`.
pub fn compute_common_period(periods: impl IntoIterator<Item = u64>) -> Option<u64> {
    let checked_lcm =
        |common: u64, period| Some(common.lcm(&period)).filter(|&lcm| lcm <= MAX_SIZE);
    periods.into_iter().try_fold(1, checked_lcm)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResidueSet {
    modulus: u64,
    /// The members' remainders modulo `modulus`, in ascending order.
    remainders: Vec<u32>,
}

impl Default for ResidueSet {
    fn default() -> Self {
        Self { modulus: 1, remainders: Vec::new() }
    }
}

impl ResidueSet {
    /// Creates the set that contains n if and only if `flags[n % flags.len()]`.
    pub fn new(flags: &[bool]) -> Self {
        let flags = &flags[..find_least_period(flags)];
        let remainders = (0..).zip(flags).filter(|(_, flag)| **flag).map(|pair| pair.0).collect();
        Self { modulus: flags.len() as u64, remainders }
    }

    /// Creates the union of the `(remainder, modulus)` pairs in `classes`. Returns `None` if their
    /// common period exceeds `MAX_SIZE`.
    pub fn from_classes(mut classes: Vec<(u64, u64)>) -> Option<Self> {
        if classes.is_empty() {
            return Some(Self::default());
        }
        classes.sort_unstable();
        classes.dedup();
        let mut flags =
            vec![false; compute_common_period(classes.iter().map(|class| class.1))? as usize];
        for (remainder, modulus) in classes {
            flags[remainder as usize..]
                .iter_mut()
                .step_by(modulus as usize)
                .for_each(|f| *f = true);
        }
        Some(Self::new(&flags))
    }

    pub fn modulus(&self) -> u64 {
        self.modulus
    }

    pub fn is_empty(&self) -> bool {
        self.remainders.is_empty()
    }

    pub fn is_universal(&self) -> bool {
        self.modulus == 1 && !self.is_empty()
    }

    pub fn contains(&self, n: u64) -> bool {
        !self.is_empty() && self.remainders.binary_search(&((n % self.modulus) as u32)).is_ok()
    }

    /// Returns the smallest member that is at least `from`, or `None` if it overflows `u64`.
    pub fn find_next_member(&self, from: u64) -> Option<u64> {
        let wrapped = u64::from(*self.remainders.first()?) + self.modulus;
        let start = from % self.modulus;
        let index = self.remainders.partition_point(|&remainder| u64::from(remainder) < start);
        from.checked_add(self.remainders.get(index).map_or(wrapped, |&r| r.into()) - start)
    }

    pub fn to_complement(&self) -> Self {
        Self::new(&Vec::from_iter((0..self.modulus).map(|n| !self.contains(n))))
    }

    /// Iterates over the `(remainder, modulus)` pairs, one per remainder.
    pub fn iter_classes(&self) -> impl Iterator<Item = (u64, u64)> {
        self.remainders.iter().map(|&remainder| (remainder.into(), self.modulus))
    }

    /// Covers the set greedily with few classes: in order of increasing modulus, selects each class
    /// that is a subset and contains an uncovered member.
    pub fn find_covering_classes(&self) -> Vec<(u64, u64)> {
        let length = self.modulus as usize;
        let mut is_member = vec![false; length];
        self.remainders.iter().for_each(|&remainder| is_member[remainder as usize] = true);
        let (mut covered, mut classes) = (vec![false; length], Vec::new());
        for modulus in (1..=length).filter(|&modulus| length.is_multiple_of(modulus)) {
            for remainder in 0..modulus {
                let class = || (remainder..length).step_by(modulus);
                if class().all(|n| is_member[n]) && class().any(|n| !covered[n]) {
                    class().for_each(|n| covered[n] = true);
                    classes.push((remainder as u64, modulus as u64));
                }
            }
        }
        classes
    }
}
