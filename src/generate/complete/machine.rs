//! A deterministic Mealy machine, which may be partial, with numbers for its states, inputs and outputs.

use crate::base::OrderedSet;
use crate::base::budget::{Budget, Cut};

pub type State = usize;
pub type Input = u32;
pub type Word = Vec<Input>;

pub const INITIAL: State = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    pub input: Input,
    pub output: u32,
    pub target: State,
}

/// Every state is reachable from `INITIAL`.
#[derive(Clone, Debug)]
pub struct Machine {
    /// For each state, its transitions in the order of their inputs.
    rows: Vec<Vec<Transition>>,
}

impl Machine {
    pub fn new(mut rows: Vec<Vec<Transition>>) -> Machine {
        rows.iter_mut().for_each(|row| row.sort_by_key(|transition| transition.input));
        Machine { rows }
    }

    pub fn states(&self) -> usize {
        self.rows.len()
    }

    pub fn leaving(&self, state: State) -> &[Transition] {
        &self.rows[state]
    }

    /// Where the transition for `input` stands among those that leave `state`.
    #[inline]
    pub fn position(&self, state: State, input: Input) -> Option<usize> {
        let row = &self.rows[state];
        // A state that takes every input has each at the position of its number.
        if row.get(input as usize).is_some_and(|transition| transition.input == input) {
            return Some(input as usize);
        }
        row.binary_search_by_key(&input, |transition| transition.input).ok()
    }

    #[inline]
    pub fn step(&self, state: State, input: Input) -> Option<Transition> {
        self.position(state, input).map(|position| self.rows[state][position])
    }

    /// The state after `input`, which `state` must take.
    #[inline]
    pub fn after(&self, state: State, input: Input) -> State {
        self.step(state, input).expect("tests have only inputs that the machine takes").target
    }

    /// For each state, the number of its class of equivalent states, by Moore's refinement. Equivalent states take the
    /// same words and answer them alike. The refinement ends early once there are more than `most` classes.
    pub fn classes(&self, most: usize, budget: &Budget) -> Result<Vec<State>, Cut> {
        let (mut classes, mut count) = (vec![0; self.states()], 1);
        loop {
            budget.cut(0).map_or(Ok(()), Err)?;
            let mut rows = OrderedSet::default();
            classes =
                (0..self.states()).map(|state| rows.insert_full(self.row_of_classes(state, &classes)).0).collect();
            if rows.len() == count || rows.len() > most {
                return Ok(classes);
            }
            count = rows.len();
        }
    }

    /// The machine with one state for each of the `classes`, which are numbered in the order of their first members.
    pub fn quotient(&self, classes: &[State]) -> Machine {
        let mut rows = Vec::new();
        for (state, &class) in classes.iter().enumerate() {
            if class == rows.len() {
                rows.push(self.row_of_classes(state, classes));
            }
        }
        Machine { rows }
    }

    fn row_of_classes(&self, state: State, classes: &[State]) -> Vec<Transition> {
        self.rows[state]
            .iter()
            .map(|&transition| Transition { target: classes[transition.target], ..transition })
            .collect()
    }
}
