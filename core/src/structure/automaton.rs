//! Infers a finite automaton that computes G(n) − ⌊slope × n⌋ from the binary digits of n.
//!
//! The inference is breadth-first state merging on the first half of the sample. A string of digits
//! gets the state of an earlier string if both give the same outputs for every continuation in that
//! half. The second half of the sample then tests the automaton.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The inference gives up at this many states, which a sequence with no structure reaches quickly.
const MAX_STATE_COUNT: usize = 128;
/// Minimum number of continuations that must be compared to assign a state to a string.
const MIN_CONTINUATION_COUNT: usize = 7;
/// Largest denominator of the slope.
const MAX_SLOPE_DENOMINATOR: u64 = 8;

/// The order in which an [`Automaton`] reads the binary digits of a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DigitOrder {
    /// From the most significant digit to the least.
    MostSignificantFirst,
    /// From the least significant digit to the most.
    LeastSignificantFirst,
}

/// The closed form G(n) = ⌊n × `slope[0]` / `slope[1]`⌋ + `outputs[state]`, where `state` is reached
/// from state 0 by reading the binary digits of n. Heap 0 has no digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Automaton {
    /// The numerator and denominator of the linear term.
    pub slope: [u64; 2],
    /// The order in which the digits are read.
    pub digit_order: DigitOrder,
    /// For each state, the next state after the digit 0 and after the digit 1.
    pub transitions: Vec<[usize; 2]>,
    /// For each state, the difference between the value and the linear term.
    pub outputs: Vec<i64>,
}

impl Automaton {
    /// Returns the value of `heap`, or `None` if the formula's result is not a 64-bit value.
    pub fn predict_value(&self, heap: u64) -> Option<u64> {
        let digits =
            (0..u64::BITS - heap.leading_zeros()).map(|index| (heap >> index) as usize & 1);
        let read_digit = |state: usize, digit: usize| self.transitions[state][digit];
        let state = match self.digit_order {
            DigitOrder::MostSignificantFirst => digits.rfold(0, read_digit),
            DigitOrder::LeastSignificantFirst => digits.fold(0, read_digit),
        };
        let linear_term = u128::from(heap) * u128::from(self.slope[0]) / u128::from(self.slope[1]);
        u64::try_from(linear_term).ok()?.checked_add_signed(self.outputs[state])
    }

    pub(super) fn is_valid(&self) -> bool {
        let state_count = self.outputs.len();
        self.slope[1] > 0
            && state_count > 0
            && self.transitions.len() == state_count
            && self.transitions.as_flattened().iter().all(|&state| state < state_count)
    }
}

impl fmt::Display for Automaton {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sequence = match self.slope {
            [0, _] => "G(n)".into(),
            [1, 1] => "G(n) - n".into(),
            [numerator, 1] => format!("G(n) - {numerator}n"),
            [1, denominator] => format!("G(n) - floor(n/{denominator})"),
            [numerator, denominator] => format!("G(n) - floor({numerator}n/{denominator})"),
        };
        write!(
            f,
            "{sequence} is 2-automatic: an automaton with {} states computes it from the binary \
             digits of n",
            self.outputs.len()
        )
    }
}

/// A string of binary digits, with leading zeros.
#[derive(Clone, Copy)]
struct DigitString {
    value: usize,
    len: u32,
}

impl DigitString {
    const EMPTY: Self = Self { value: 0, len: 0 };

    /// Returns the string that an automaton has read after `self` and then `suffix`.
    fn append_digits(self, suffix: Self, order: DigitOrder) -> Self {
        let value = match order {
            DigitOrder::MostSignificantFirst => self.value << suffix.len | suffix.value,
            DigitOrder::LeastSignificantFirst => suffix.value << self.len | self.value,
        };
        Self { value, len: self.len + suffix.len }
    }

    /// Returns the heap that `self` and its continuation number `index` spell. The continuations are
    /// ordered so that the heap does not decrease, unless `self` has only zeros.
    fn to_continued_heap(self, index: usize, order: DigitOrder) -> usize {
        let suffix = match order {
            DigitOrder::MostSignificantFirst => {
                let len = (index + 1).ilog2();
                Self { value: index + 1 - (1 << len), len }
            }
            // Trailing zeros do not change the heap, so the suffix's length is irrelevant.
            DigitOrder::LeastSignificantFirst => Self { value: index, len: 0 },
        };
        self.append_digits(suffix, order).value
    }
}

/// Returns the smaller automaton, of the two digit orders, that matches all of `sample`.
pub fn infer_automaton(sample: &[u32]) -> Option<Automaton> {
    let training_values = &sample[..sample.len().div_ceil(2)];
    let slope = estimate_slope(training_values);
    let compute_residual =
        |(heap, &value): (u64, &u32)| i64::from(value) - (heap * slope[0] / slope[1]) as i64;
    let residuals: Vec<_> = (0..).zip(training_values).map(compute_residual).collect();
    let matches_sample = |automaton: &Automaton| {
        (0..).zip(sample).all(|(heap, &value)| automaton.predict_value(heap) == Some(value.into()))
    };
    [DigitOrder::MostSignificantFirst, DigitOrder::LeastSignificantFirst]
        .into_iter()
        .filter_map(|order| merge_states(&residuals, slope, order))
        .filter(matches_sample)
        .min_by_key(|automaton| automaton.outputs.len())
}

/// Returns the fraction, with the least denominator, that is nearest to G(n) / n at the last heap.
fn estimate_slope(values: &[u32]) -> [u64; 2] {
    let (heap, value) = (values.len() as u64 - 1, u64::from(values[values.len() - 1]));
    let fractions = (1..=MAX_SLOPE_DENOMINATOR)
        .map(|denominator| [(value * denominator + heap / 2) / heap, denominator]);
    fractions
        .min_by_key(|[numerator, denominator]| value.abs_diff(heap * numerator / denominator))
        .expect("the range of denominators is not empty")
}

/// Builds the automaton of `residuals`. Returns `None` if it has too many states, or if `residuals`
/// is too short to determine a transition.
fn merge_states(residuals: &[i64], slope: [u64; 2], digit_order: DigitOrder) -> Option<Automaton> {
    let get_output =
        |string: DigitString, index| residuals.get(string.to_continued_heap(index, digit_order));
    let (mut strings, mut outputs) = (vec![DigitString::EMPTY], vec![residuals[0]]);
    let mut transitions = Vec::new();
    while let Some(&parent) = strings.get(transitions.len()) {
        let mut next_states = [0; 2];
        for (digit, next_state) in next_states.iter_mut().enumerate() {
            let string = parent.append_digits(DigitString { value: digit, len: 1 }, digit_order);
            get_output(string, MIN_CONTINUATION_COUNT - 1)?;
            let output = residuals[string.value];
            let is_equivalent = |&state: &usize| {
                let mut pairs = (1..).map_while(|index| {
                    get_output(string, index).zip(get_output(strings[state], index))
                });
                outputs[state] == output && pairs.all(|(first, second)| first == second)
            };
            *next_state = (0..strings.len()).find(is_equivalent).unwrap_or(strings.len());
            if *next_state == MAX_STATE_COUNT {
                return None;
            } else if *next_state == strings.len() {
                strings.push(string);
                outputs.push(output);
            }
        }
        transitions.push(next_states);
    }
    Some(Automaton { slope, digit_order, transitions, outputs })
}
