//! The ending of a test: all that a system may show after the test's last line, as an automaton that test code follows.

use std::hash::Hash;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::{Map, OrderedSet, reachable};

/// An ending is cut off at this size. A test whose system goes on beyond it is inconclusive.
const MAX_STATES: usize = 1_000;
const MAX_TRANSITIONS: usize = 10_000;

/// The transitions of each state. State 0 follows the test's last line.
pub type Ending<T> = Vec<Vec<Transition<T>>>;

#[derive(Serialize)]
pub struct Transition<T> {
    #[serde(flatten)]
    pub label: T,
    /// The target state. There is none after quiescence, or where the test cannot tell what may follow.
    pub next: Option<usize>,
}

/// Explores breadth first from `initial`. `successors` gives what the system may show in a state, with each target.
pub fn explore<S: Clone + Eq + Hash, T>(
    initial: S,
    mut successors: impl FnMut(&S) -> Result<Vec<(T, Option<S>)>>,
) -> Result<Ending<T>> {
    let mut states = OrderedSet::from_iter([initial]);
    let (mut ending, mut transition_count) = (Ending::new(), 0);
    while ending.len() < states.len().min(MAX_STATES) && transition_count < MAX_TRANSITIONS {
        let found = successors(&states[ending.len()])?;
        transition_count += found.len();
        let mut number = |state| states.insert_full(state).0;
        ending.push(found.into_iter().map(|(label, next)| Transition { label, next: next.map(&mut number) }).collect());
    }

    let explored = ending.len();
    for transition in ending.iter_mut().flatten() {
        transition.next = transition.next.filter(|&state| state < explored);
    }
    Ok(ending)
}

/// The states from which outputs go on for ever, whatever the system chooses.
pub fn endless_states<T>(ending: &Ending<T>) -> Vec<usize> {
    let mut sources: Map<Option<usize>, Vec<usize>> = Map::default();
    for (state, transitions) in ending.iter().enumerate() {
        transitions.iter().for_each(|transition| sources.entry(transition.next).or_default().push(state));
    }
    let may_end = reachable([None], |target| sources.get(&target).into_iter().flatten().copied().map(Some));
    (0..ending.len()).filter(|&state| !may_end.contains(&Some(state))).collect()
}
