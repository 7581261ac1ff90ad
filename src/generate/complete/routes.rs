//! The cheapest way to have a test reach each state by verified transitions, and so to add a word to the tree.

use std::collections::VecDeque;

use super::machine::{INITIAL, Input, State, Word};
use super::tree::{NONE, Node, Place, Tree};

#[derive(Clone, Copy)]
enum Arrival {
    NewTest,
    /// A test ends in the state.
    Ending,
    From(State, Input),
}

pub struct Routes {
    reset_cost: u32,
    /// For each state, a verified transition to each of its successors.
    verified: Vec<Vec<(Input, State)>>,
    costs: Vec<u32>,
    arrivals: Vec<Arrival>,
    is_stale: bool,
}

/// A word as a path from a node of the basis. It need not be in the tree.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub place: Place,
    /// What it costs to have a test end here.
    pub cost: u32,
}

impl Cursor {
    /// What it costs to have the word in the tree.
    #[inline]
    pub fn price(self) -> u32 {
        if self.place.node == NONE { self.cost } else { 0 }
    }
}

impl Routes {
    pub fn new(states: usize, reset_cost: u32) -> Routes {
        let (costs, arrivals) = (vec![0; states], vec![Arrival::NewTest; states]);
        Routes { reset_cost, verified: vec![Vec::new(); states], costs, arrivals, is_stale: true }
    }

    pub fn add_verified(&mut self, source: State, input: Input, target: State) {
        if source != target && self.verified[source].iter().all(|&(_, known)| known != target) {
            self.verified[source].push((input, target));
        }
        self.is_stale = true;
    }

    /// To be called after a change to the tests that was not made here.
    pub fn invalidate(&mut self) {
        self.is_stale = true;
    }

    /// Works the costs out again if tests or verified transitions have been added.
    pub fn refresh(&mut self, tree: &Tree) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        self.costs.fill(u32::MAX);
        let mut queue: VecDeque<State> =
            (0..self.costs.len()).filter(|&state| tree.has_ending(state as Node)).collect();
        for &state in &queue {
            (self.costs[state], self.arrivals[state]) = (0, Arrival::Ending);
        }
        self.spread(&mut queue, tree);
        if self.reset_cost < self.costs[INITIAL] {
            (self.costs[INITIAL], self.arrivals[INITIAL]) = (self.reset_cost, Arrival::NewTest);
            queue.push_back(INITIAL);
            self.spread(&mut queue, tree);
        }
    }

    fn spread(&mut self, queue: &mut VecDeque<State>, tree: &Tree) {
        while let Some(state) = queue.pop_front() {
            tree.count_work(1 + self.verified[state].len() / 4);
            for &(input, target) in &self.verified[state] {
                if self.costs[state] + 1 < self.costs[target] {
                    (self.costs[target], self.arrivals[target]) = (self.costs[state] + 1, Arrival::From(state, input));
                    queue.push_back(target);
                }
            }
        }
    }

    pub fn start(&self, state: State) -> Cursor {
        Cursor { place: Place::basis(state), cost: self.costs[state] }
    }

    /// The cursor after `input`, which leads the model to `target`.
    #[inline]
    pub fn advance(&self, tree: &Tree, cursor: Cursor, input: Input, target: State) -> Cursor {
        let node = tree.child(cursor.place.node, input);
        let cost = match node {
            _ if tree.is_basis(node) => self.costs[target],
            _ if tree.has_ending(node) => 0,
            _ => cursor.cost + 1,
        };
        Cursor { place: Place { node, state: target }, cost }
    }

    pub fn follow(&self, tree: &Tree, from: Cursor, word: &[Input]) -> Cursor {
        let advance =
            |at: Cursor, &input: &Input| self.advance(tree, at, input, tree.machine.after(at.place.state, input));
        word.iter().fold(from, advance)
    }

    /// Puts `word` below the node of `state` at the least cost, unless it is there already.
    pub fn add_word(&mut self, tree: &mut Tree, state: State, word: &[Input]) {
        let (mut node, mut last_start) = (state as Node, (state as Node, word));
        for (position, &input) in word.iter().enumerate() {
            node = tree.child(node, input);
            if tree.is_basis(node) || tree.has_ending(node) {
                last_start = (node, &word[position + 1..]);
            }
        }
        if node == NONE {
            let (start, rest) = last_start;
            if !tree.has_ending(start) {
                self.bring_test(tree, start as State);
            }
            tree.extend_test(start, rest);
            self.is_stale = true;
        }
    }

    /// Makes a test end in the node of `state`.
    pub fn bring_test(&mut self, tree: &mut Tree, mut state: State) {
        self.refresh(tree);
        let mut way = Word::new();
        while let Arrival::From(source, input) = self.arrivals[state] {
            way.push(input);
            state = source;
        }
        way.reverse();
        match self.arrivals[state] {
            Arrival::Ending => tree.extend_test(state as Node, &way),
            _ => tree.add_test(&way),
        }
        self.is_stale = true;
    }
}
