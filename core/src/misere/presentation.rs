//! Monoid presentation of a quotient in standard notation: `<a, b | a^2 = 1, b^3 = b>`.
//!
//! An element's normal form is its least position. There is one relation for each word that is not
//! a normal form although all its proper divisors are, which suffices to normalize any word.

use super::monoid::BipartiteMonoid;
use super::quotient::{B_SQUARED, Quotient, QuotientRepresentation, to_nim_element, to_nim_value};

/// A word in the generators, as the exponent of each generator.
type ExponentVector = Vec<u32>;

impl Quotient {
    /// Returns the generator names: `a` to `z`, then `a_1` to `z_1`, and so on.
    pub fn list_generator_names(&self) -> Vec<String> {
        (0..self.generators().len()).map(format_generator).collect()
    }

    /// Formats `element` as a product of generators, such as `ab^2`.
    pub fn format_element(&self, element: u64) -> String {
        format_word(&match &self.0 {
            QuotientRepresentation::Nim { .. } => compute_nim_normal_form(element),
            QuotientRepresentation::Wild(monoid) => compute_normal_form(monoid, element as u32),
        })
    }

    /// Formats each relation, such as `b^3 = b`, ordered by the position of its left-hand side.
    pub fn format_relations(&self) -> Vec<String> {
        let relations = match &self.0 {
            QuotientRepresentation::Nim { generators } => {
                (0..generators.len()).flat_map(compute_nim_relations).collect()
            }
            QuotientRepresentation::Wild(monoid) => compute_relations(monoid),
        };
        let equation = |(word, element): &(ExponentVector, u64)| {
            format!("{} = {}", format_word(word), self.format_element(*element))
        };
        relations.iter().map(equation).collect()
    }

    /// Formats the generators and relations, such as `<a, b | a^2 = 1, b^3 = b>`.
    pub fn format_presentation(&self) -> String {
        match self.list_generator_names().join(", ") {
            names if names.is_empty() => "<1>".into(),
            names => format!("<{names} | {}>", self.format_relations().join(", ")),
        }
    }
}

fn format_generator(generator: usize) -> String {
    let letter = char::from(b'a' + (generator % 26) as u8);
    if generator < 26 { letter.into() } else { format!("{letter}_{}", generator / 26) }
}

pub(super) fn format_word(word: &[u32]) -> String {
    let power = |(generator, &exponent): (usize, &u32)| match exponent {
        0 => String::new(),
        1 => format_generator(generator),
        _ => format!("{}^{exponent}", format_generator(generator)),
    };
    let text: String = word.iter().enumerate().map(power).collect();
    if text.is_empty() { "1".into() } else { text }
}

fn compute_normal_form(monoid: &BipartiteMonoid, element: u32) -> ExponentVector {
    let mut word = vec![0; monoid.generators.len()];
    monoid.iter_factors(element).for_each(|generator| word[generator] += 1);
    word
}

pub(super) fn compute_relations(monoid: &BipartiteMonoid) -> Vec<(ExponentVector, u64)> {
    let words: Vec<_> =
        (0..monoid.order() as u32).map(|x| compute_normal_form(monoid, x)).collect();
    let is_normal_form = |word: &ExponentVector| {
        let factors =
            word.iter().zip(&monoid.products).flat_map(|(&n, row)| (0..n).map(move |_| row));
        words[factors.fold(0, |x, row| row[x] as usize)] == *word
    };
    let mut relations = Vec::new();
    for (generator, row) in monoid.products.iter().enumerate() {
        // Each word is visited once, from the normal form obtained by removing its last generator.
        for element in 0..monoid.count_generated_elements(monoid.generators[generator] as usize) {
            let mut word = words[element].clone();
            word[generator] += 1;
            let divisor_is_normal_form = |other: usize| {
                let mut divisor = word.clone();
                divisor[other] -= 1;
                is_normal_form(&divisor)
            };
            let is_new = word != words[row[element] as usize];
            if is_new && (0..generator).filter(|&other| word[other] > 0).all(divisor_is_normal_form)
            {
                relations.push((word, row[element].into()));
            }
        }
    }
    relations
}

fn compute_nim_normal_form(element: u64) -> ExponentVector {
    let mut word: ExponentVector =
        (0..u64::BITS).map(|bit| (to_nim_value(element) >> bit & 1) as u32).collect();
    if element & !1 == B_SQUARED {
        word[1] = 2;
    }
    word
}

/// Returns the relations of Nim's quotient whose highest generator is `generator`.
fn compute_nim_relations(generator: usize) -> Vec<(ExponentVector, u64)> {
    let build_word = |b_exponent: u32, exponent: u32| {
        let mut word = vec![0; generator + 2];
        word[1] = b_exponent;
        word[generator] = exponent;
        word
    };
    match generator {
        0 => vec![(build_word(0, 2), 0)],
        1 => vec![(build_word(0, 3), 2)],
        _ => {
            vec![(build_word(2, 1), to_nim_element(1 << generator)), (build_word(0, 2), B_SQUARED)]
        }
    }
}
