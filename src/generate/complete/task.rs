//! What a complete suite is asked to do, and the form in which it is found.

use super::counting::Counter;
use super::machine::{Input, Machine, State, Word};
use super::routes::Routes;
use super::separation::Separation;
use super::tree::Tree;
use crate::base::budget::{Budget, Cut};

/// The longest word that state counting may ask for after a transition. The work grows with its square.
pub const LONGEST_TRAVERSAL: usize = 1_000;
/// A greater reset cost changes no choice, since no route between two states is so long.
const GREATEST_RESET_COST: u32 = 10_000;

/// Why there is no suite.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    TooLarge,
    /// State counting asks for a word that is longer than `LONGEST_TRAVERSAL`.
    TooDeep,
    Cut(Cut),
}

impl From<Cut> for Obstacle {
    fn from(cut: Cut) -> Self {
        Obstacle::Cut(cut)
    }
}

/// Tests, with the plan of the proof that they are complete.
#[derive(Clone, Debug)]
pub struct Suite {
    pub tests: Vec<Word>,
    /// The transitions by which the access words reach all states. Each comes after the one that reaches its source.
    pub spanning: Vec<(State, Input)>,
    /// The other transitions, in the order in which they are verified.
    pub order: Vec<(State, Input)>,
}

pub struct Task<'a> {
    /// It must be minimal.
    pub machine: &'a Machine,
    pub separation: Separation,
    pub cliques: Vec<Vec<State>>,
    /// The most states that a system may have.
    pub most_states: u64,
    pub reset_cost: u32,
    pub most_steps: u64,
    pub budget: &'a Budget,
}

impl<'a> Task<'a> {
    pub fn new(
        machine: &'a Machine,
        extra_states: u32,
        reset_cost: u32,
        most_steps: u64,
        budget: &'a Budget,
    ) -> Result<Self, Cut> {
        let separation = Separation::new(machine, budget)?;
        let (cliques, most_states) = (separation.cliques(), machine.states() as u64 + u64::from(extra_states));
        Ok(Task { machine, separation, cliques, most_states, reset_cost, most_steps, budget })
    }

    pub fn counter(&self) -> Counter {
        Counter::new(self.machine, &self.cliques, self.most_states)
    }

    /// Fails unless the words that state counting asks for are within the limits. This takes a moment, where a construction
    /// would take long to reach them.
    pub fn check_reach(&self, spanning: &[(State, Input)]) -> Result<(), Obstacle> {
        let mut entering = vec![0_u64; self.machine.states()];
        for transition in (0..entering.len()).flat_map(|state| self.machine.leaving(state)) {
            entering[transition.target] += 1;
        }
        spanning.iter().for_each(|&(source, input)| entering[self.machine.after(source, input)] -= 1);

        let (mut counter, mut targets) =
            (self.counter(), entering.into_iter().enumerate().filter(|&(_, count)| count > 0));
        let left = targets.try_fold(self.most_steps, |left, (state, count)| {
            Ok(left - count * counter.words(self.machine, state, left / count, LONGEST_TRAVERSAL)?)
        });
        left.map(|_| ())
    }

    pub fn cost(&self, steps: u64, tests: usize) -> u64 {
        steps + tests as u64 * u64::from(self.reset_cost)
    }

    pub fn cost_of(&self, suite: &Suite) -> u64 {
        self.cost(suite.tests.iter().map(|test| test.len() as u64).sum(), suite.tests.len())
    }

    /// A tree without tests, and the routes in it.
    pub fn empty_tree(&self, spanning: &[(State, Input)]) -> (Tree<'_>, Routes) {
        let tree = Tree::new(self.machine, &self.separation, spanning);
        let mut routes = Routes::new(self.machine.states(), self.reset_cost.min(GREATEST_RESET_COST));
        for &(source, input) in spanning {
            routes.add_verified(source, input, self.machine.after(source, input));
        }
        routes.refresh(&tree);
        (tree, routes)
    }
}
