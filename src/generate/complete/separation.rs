//! Which states of a machine can be told apart, and by which words.
//!
//! A word separates two states if both take it and they answer it differently. In a minimal machine that takes every
//! input everywhere, all pairs are separable. In a partial one two states may be compatible: not equivalent, and yet
//! not separable.

use std::collections::VecDeque;

use super::machine::{Input, Machine, State, Word};
use crate::base::OrderedSet;
use crate::base::budget::{Budget, Cut};

pub struct Separation {
    states: usize,
    /// For each pair, the length of a shortest separating word and its first input. The length is 0 if there is none.
    shortest: Vec<(u32, Input)>,
}

impl Separation {
    /// Searches breadth first and backwards, from the pairs that one input separates.
    pub fn new(machine: &Machine, budget: &Budget) -> Result<Separation, Cut> {
        let states = machine.states();
        let mut separation = Separation { states, shortest: vec![(0, 0); states * states] };
        let (mut entering, mut queue) = (vec![Vec::new(); states], VecDeque::new());
        for one in 0..states {
            budget.cut(0).map_or(Ok(()), Err)?;
            for transition in machine.leaving(one) {
                entering[transition.target].push((transition.input, one));
            }
            for other in 0..one {
                let differing = machine
                    .leaving(one)
                    .iter()
                    .find(|ours| machine.step(other, ours.input).is_some_and(|theirs| theirs.output != ours.output));
                if let Some(transition) = differing {
                    separation.set(one, other, 1, transition.input);
                    queue.push_back((one, other));
                }
            }
        }

        entering.iter_mut().for_each(|sources| sources.sort_unstable());
        let mut open = states * (states - 1) / 2 - queue.len();
        while let Some((one, other)) = queue.pop_front().filter(|_| open > 0) {
            budget.cut(0).map_or(Ok(()), Err)?;
            let length = separation.shortest[one * states + other].0 + 1;
            for &(input, first) in &entering[one] {
                let others = &entering[other][entering[other].partition_point(|&(own, _)| own < input)..];
                for &(_, second) in others.iter().take_while(|&&(own, _)| own == input) {
                    if !separation.separates(first, second) {
                        separation.set(first, second, length, input);
                        queue.push_back((first, second));
                        open -= 1;
                    }
                }
            }
        }
        Ok(separation)
    }

    fn set(&mut self, one: State, other: State, length: u32, input: Input) {
        self.shortest[one * self.states + other] = (length, input);
        self.shortest[other * self.states + one] = (length, input);
    }

    /// The length of a shortest separating word, or 0 if there is none.
    #[inline]
    pub fn distance(&self, one: State, other: State) -> u32 {
        self.shortest[one * self.states + other].0
    }

    #[inline]
    pub fn separates(&self, one: State, other: State) -> bool {
        self.distance(one, other) > 0
    }

    pub fn shortest_word(&self, machine: &Machine, mut one: State, mut other: State) -> Word {
        let mut word = Word::new();
        for _ in 0..self.distance(one, other) {
            let input = self.shortest[one * self.states + other].1;
            word.push(input);
            (one, other) = (machine.after(one, input), machine.after(other, input));
        }
        word
    }

    /// Two different states that no word separates, if there are such.
    pub fn compatible_pair(&self) -> Option<(State, State)> {
        let mut pairs = (0..self.states).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        pairs.find(|&(one, other)| !self.separates(one, other))
    }

    /// Maximal sets of pairwise separable states, such that each state is in one at least. They are found greedily.
    pub fn cliques(&self) -> Vec<Vec<State>> {
        let mut order: Vec<State> = (0..self.states).collect();
        order.sort_by_cached_key(|&one| (0..self.states).filter(|&other| !self.separates(one, other)).count());
        let mut cliques = OrderedSet::default();
        for &first in &order {
            let is_universal = (0..self.states).all(|other| other == first || self.separates(first, other));
            if is_universal && !cliques.is_empty() {
                continue;
            }
            let mut clique = vec![first];
            for &state in &order {
                if clique.iter().all(|&member| self.separates(state, member)) {
                    clique.push(state);
                }
            }
            clique.sort_unstable();
            cliques.insert(clique);
        }
        cliques.into_iter().collect()
    }
}
