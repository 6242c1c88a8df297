//! Breadth-first subset construction that checks the mex rule in every reachable DFA state.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::state::{InputSymbol, NfaState};
use super::{ResidueClasses, StepBudget, moves};
use crate::period::UnprovedReason;

/// A violation of the mex rule, with its heap. The heap saturates at `u64::MAX`.
#[derive(Clone, Copy, Debug)]
pub enum MexViolation {
    /// An option has the value that the pattern predicts.
    PredictedValueReached(u64),
    /// No option has one of the values below the predicted value.
    SmallerValueMissing(u64),
}

/// The lazily built NFA: interned states, with memoized transitions and acceptance.
#[derive(Default)]
pub struct CarryAutomaton {
    state_ids: HashMap<Rc<NfaState>, u32>,
    states: Vec<Rc<NfaState>>,
    /// Indexed by state ID, then by [`InputSymbol::index`].
    successors: Vec<Option<[Box<[u32]>; 4]>>,
    accepting_cache: Vec<Option<bool>>,
}

/// The DFA state after reading some low-order bits of j and v.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DfaState {
    /// NFA state IDs, in ascending order.
    states: Rc<[u32]>,
    /// The unread high bits of the predicted value, assuming that the remaining bits of j are 0.
    carry: u64,
    value_shift: u64,
    /// The comparison of the bits read from v with the same bits of the predicted value.
    order: Ordering,
}

/// Returns the first violation in breadth-first order, or `None` if the pattern has none.
pub fn find_mex_violation(
    classes: &ResidueClasses,
) -> Result<Option<MexViolation>, UnprovedReason> {
    let (mut automaton, mut budget) = (CarryAutomaton::default(), StepBudget::new(classes));
    let start_states = automaton.build_start_states(classes, &mut budget)?;
    let mut seen: HashSet<_> = start_states.iter().cloned().collect();
    // Each entry holds a DFA state, a heap that reaches it, and the weight of the next bit of j.
    let mut queue: VecDeque<_> = start_states
        .into_iter()
        .zip(classes.base_heaps.clone().map(|heap| (heap, classes.shift)))
        .collect();
    while let Some((dfa_state, (heap, weight))) = queue.pop_front() {
        let order = if dfa_state.carry > 0 { Ordering::Less } else { dfa_state.order };
        match (order, automaton.is_option(&dfa_state, &mut budget)?) {
            (Ordering::Less, false) => return Ok(Some(MexViolation::SmallerValueMissing(heap))),
            (Ordering::Equal, true) => return Ok(Some(MexViolation::PredictedValueReached(heap))),
            _ => {}
        }
        let max_heap_bit = dfa_state.value_shift % 2;
        for symbol in InputSymbol::ALL.into_iter().filter(|symbol| symbol.heap_bit <= max_heap_bit)
        {
            let next_state = automaton.apply_transition(&dfa_state, symbol, &mut budget)?;
            if seen.insert(next_state.clone()) {
                let heap = heap.saturating_add(symbol.heap_bit * weight);
                queue.push_back((next_state, (heap, weight.saturating_mul(1 + max_heap_bit))));
            }
        }
    }
    Ok(None)
}

impl CarryAutomaton {
    /// Returns the start state for each of `classes.base_heaps`.
    pub fn build_start_states(
        &mut self,
        classes: &ResidueClasses,
        budget: &mut StepBudget,
    ) -> Result<Vec<DfaState>, UnprovedReason> {
        let mut by_heap = vec![Vec::new(); classes.shift as usize];
        moves::for_each_initial_state(classes, budget, |heap, state| {
            by_heap[(heap - classes.base_heaps.start) as usize].push(self.intern_state(state));
        })?;
        let build_start_state = |(heap, states)| DfaState {
            states: to_state_set(states),
            carry: classes.predict_value(heap),
            value_shift: classes.value_shift,
            order: Ordering::Equal,
        };
        Ok(classes.base_heaps.clone().zip(by_heap).map(build_start_state).collect())
    }

    pub fn apply_transition(
        &mut self,
        source: &DfaState,
        symbol: InputSymbol,
        budget: &mut StepBudget,
    ) -> Result<DfaState, UnprovedReason> {
        let mut states = Vec::new();
        for &state in source.states.iter() {
            states.extend_from_slice(self.get_successors(state, symbol, budget)?);
        }
        budget.charge_new_states(1)?;
        budget.charge_visits(states.len())?;
        let predicted = source.carry + symbol.heap_bit * source.value_shift;
        Ok(DfaState {
            states: to_state_set(states),
            carry: predicted / 2,
            value_shift: if source.value_shift.is_multiple_of(2) {
                source.value_shift / 2
            } else {
                source.value_shift
            },
            order: symbol.value_bit.cmp(&(predicted % 2)).then(source.order),
        })
    }

    /// Returns whether the heap has an option of value v, if the input ends at `dfa_state`.
    pub fn is_option(
        &mut self,
        dfa_state: &DfaState,
        budget: &mut StepBudget,
    ) -> Result<bool, UnprovedReason> {
        self.has_accepting_state(&dfa_state.states, budget)
    }

    fn has_accepting_state(
        &mut self,
        states: &[u32],
        budget: &mut StepBudget,
    ) -> Result<bool, UnprovedReason> {
        for &state in states {
            if self.is_accepting(state, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_accepting(
        &mut self,
        state_id: u32,
        budget: &mut StepBudget,
    ) -> Result<bool, UnprovedReason> {
        if let Some(cached) = self.accepting_cache[state_id as usize] {
            return Ok(cached);
        }
        let state = &self.states[state_id as usize];
        // The parts have further bits exactly when `surplus` is negative. Each transition halves it.
        let accepted = if state.surplus < 0 {
            let next_ids = self
                .get_successors(state_id, InputSymbol { heap_bit: 0, value_bit: 0 }, budget)?
                .to_vec();
            self.has_accepting_state(&next_ids, budget)?
        } else {
            state.is_solution()
        };
        self.accepting_cache[state_id as usize] = Some(accepted);
        Ok(accepted)
    }

    fn get_successors(
        &mut self,
        source: u32,
        symbol: InputSymbol,
        budget: &mut StepBudget,
    ) -> Result<&[u32], UnprovedReason> {
        let source = source as usize;
        if self.successors[source].is_none() {
            budget.charge_new_states(self.states[source].count_choices())?;
            let mut by_symbol: [Vec<u32>; 4] = Default::default();
            for (symbol, state) in self.states[source].compute_successors() {
                by_symbol[symbol.index()].push(self.intern_state(state));
            }
            self.successors[source] = Some(by_symbol.map(Vec::into_boxed_slice));
        }
        Ok(&self.successors[source].as_ref().expect("`successors[source]` is computed above")
            [symbol.index()])
    }

    fn intern_state(&mut self, state: NfaState) -> u32 {
        if let Some(&state_id) = self.state_ids.get(&state) {
            return state_id;
        }
        let (state, state_id) = (Rc::new(state), self.states.len() as u32);
        self.state_ids.insert(Rc::clone(&state), state_id);
        self.states.push(state);
        self.successors.push(None);
        self.accepting_cache.push(None);
        state_id
    }
}

fn to_state_set(mut states: Vec<u32>) -> Rc<[u32]> {
    states.sort_unstable();
    states.dedup();
    states.into()
}
