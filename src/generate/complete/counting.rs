//! State counting: how far tests must go on after a transition before a system has no states left to hide a fault in.

use super::machine::{Machine, State};
use super::task::Obstacle;

/// Counts the visits of one word to each clique of separable states.
#[derive(Clone)]
pub struct Counter {
    /// For each state, the cliques that it is in.
    memberships: Vec<Vec<usize>>,
    /// For each clique, its size plus the visits to its members.
    counts: Vec<u64>,
    most_states: u64,
}

impl Counter {
    /// For systems of at most `most_states` states.
    pub fn new(machine: &Machine, cliques: &[Vec<State>], most_states: u64) -> Counter {
        let mut memberships = vec![Vec::new(); machine.states()];
        for (number, clique) in cliques.iter().enumerate() {
            clique.iter().for_each(|&state| memberships[state].push(number));
        }
        Counter { memberships, counts: cliques.iter().map(|clique| clique.len() as u64).collect(), most_states }
    }

    /// Counts a visit, and tells whether the word must go on.
    pub fn enter(&mut self, state: State) -> bool {
        let mut goes_on = true;
        for &clique in &self.memberships[state] {
            self.counts[clique] += 1;
            goes_on &= self.counts[clique] <= self.most_states;
        }
        goes_on
    }

    pub fn leave(&mut self, state: State) {
        self.memberships[state].iter().for_each(|&clique| self.counts[clique] -= 1);
    }

    /// How many words, prefixes included, must follow a transition into `state`. Fails if they are more than `most`, or
    /// one is longer than `longest`.
    pub fn words(&mut self, machine: &Machine, state: State, most: u64, longest: usize) -> Result<u64, Obstacle> {
        if most == 0 {
            return Err(Obstacle::TooLarge);
        }
        let leaving = if self.enter(state) { machine.leaving(state) } else { &[] };
        let words = leaving.iter().try_fold(1, |so_far, transition| {
            let longest = longest.checked_sub(1).ok_or(Obstacle::TooDeep)?;
            Ok(so_far + self.words(machine, transition.target, most - so_far, longest)?)
        });
        self.leave(state);
        words
    }
}
