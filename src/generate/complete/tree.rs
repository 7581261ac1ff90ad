//! The tests so far, as a prefix tree that is folded wherever a transition has been verified.
//!
//! The first nodes are the basis: node `s` stands for all words that are known to converge with the access word of
//! state `s`. A verified transition leads from one of them to another. Below each other transition hangs a plain tree.

use std::cell::Cell;

use super::machine::{INITIAL, Input, Machine, State, Word};
use super::separation::Separation;

pub type Node = u32;
/// No node, or no test.
pub const NONE: u32 = u32::MAX;

/// A node, with the state that the model is in there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub node: Node,
    pub state: State,
}

impl Place {
    pub fn basis(state: State) -> Place {
        Place { node: state as Node, state }
    }
}

/// Children are linked lists, because most nodes have one child. So are the tests that end in a node.
#[derive(Clone, Copy)]
struct Links {
    input: Input,
    first_child: Node,
    sibling: Node,
    first_ending: u32,
}

const UNLINKED: Links = Links { input: 0, first_child: NONE, sibling: NONE, first_ending: NONE };

pub struct Tree<'a> {
    pub machine: &'a Machine,
    pub separation: &'a Separation,
    pub tests: Vec<Word>,
    /// The inputs in all tests.
    pub steps: u64,
    /// The nodes that have been looked at, which is the measure of effort.
    pub work: Cell<u64>,
    nodes: Vec<Links>,
    /// The children of the basis, in the order of each state's transitions.
    basis_children: Vec<Vec<Node>>,
    /// For each test, the next that ends in the same node.
    next_ending: Vec<u32>,
    /// For each state, whether a test passes through its node.
    is_visited: Vec<bool>,
}

impl<'a> Tree<'a> {
    /// A tree without tests, whose basis is joined by the transitions of a `spanning` tree.
    pub fn new(machine: &'a Machine, separation: &'a Separation, spanning: &[(State, Input)]) -> Self {
        let states = machine.states();
        let mut tree = Tree {
            machine,
            separation,
            tests: Vec::new(),
            steps: 0,
            work: Cell::new(0),
            nodes: vec![UNLINKED; states],
            basis_children: (0..states).map(|state| vec![NONE; machine.leaving(state).len()]).collect(),
            next_ending: Vec::new(),
            is_visited: vec![false; states],
        };
        for &(state, input) in spanning {
            *tree.basis_child(state, input) = machine.after(state, input) as Node;
        }
        tree
    }

    #[inline]
    pub fn count_work(&self, nodes: usize) {
        self.work.set(self.work.get() + nodes as u64);
    }

    #[inline]
    pub fn is_basis(&self, node: Node) -> bool {
        (node as usize) < self.basis_children.len()
    }

    pub fn is_visited(&self, state: State) -> bool {
        self.is_visited[state]
    }

    /// The child of `node`, which may itself be `NONE`.
    #[inline]
    pub fn child(&self, node: Node, input: Input) -> Node {
        if let Some(children) = self.basis_children.get(node as usize) {
            return self.machine.position(node as State, input).map_or(NONE, |position| children[position]);
        }
        let mut child = self.nodes.get(node as usize).map_or(NONE, |links| links.first_child);
        while child != NONE && self.nodes[child as usize].input != input {
            child = self.nodes[child as usize].sibling;
        }
        child
    }

    pub fn after(&self, place: Place, input: Input) -> Place {
        Place { node: self.child(place.node, input), state: self.machine.after(place.state, input) }
    }

    fn basis_child(&mut self, state: State, input: Input) -> &mut Node {
        let position = self.machine.position(state, input).expect("tests have only inputs that the machine takes");
        &mut self.basis_children[state][position]
    }

    fn attach(&mut self, parent: Node, child: Node) {
        if self.is_basis(parent) {
            *self.basis_child(parent as State, self.nodes[child as usize].input) = child;
        } else {
            self.nodes[child as usize].sibling = std::mem::replace(&mut self.nodes[parent as usize].first_child, child);
        }
    }

    /// Whether a test ends in `node`, and so can go on from there at no cost.
    #[inline]
    pub fn has_ending(&self, node: Node) -> bool {
        self.nodes.get(node as usize).is_some_and(|links| links.first_ending != NONE)
    }

    fn take_ending(&mut self, node: Node) -> Option<u32> {
        let test = Some(self.nodes[node as usize].first_ending).filter(|&test| test != NONE)?;
        self.nodes[node as usize].first_ending = self.next_ending[test as usize];
        Some(test)
    }

    fn put_ending(&mut self, node: Node, test: u32) {
        self.next_ending[test as usize] = std::mem::replace(&mut self.nodes[node as usize].first_ending, test);
    }

    pub fn add_test(&mut self, word: &[Input]) {
        self.tests.push(Word::new());
        self.next_ending.push(NONE);
        self.put_ending(INITIAL as Node, self.tests.len() as u32 - 1);
        self.extend_test(INITIAL as Node, word);
    }

    /// Appends `word` to one of the tests that end in `node`.
    pub fn extend_test(&mut self, mut node: Node, word: &[Input]) {
        let test = self.take_ending(node).expect("a test ends in the node");
        for &input in word {
            let mut child = self.child(node, input);
            if child == NONE {
                child = self.nodes.len() as Node;
                self.nodes.push(Links { input, ..UNLINKED });
                self.attach(node, child);
            } else if self.is_basis(child) {
                self.is_visited[child as usize] = true;
            }
            node = child;
        }
        self.put_ending(node, test);
        self.tests[test as usize].extend(word);
        self.steps += word.len() as u64;
        self.count_work(2 * word.len());
    }

    /// Folds what hangs below a transition, which has been verified, into the node of its target.
    pub fn fold(&mut self, state: State, input: Input) {
        let target = self.machine.after(state, input) as Node;
        let mut pairs = vec![(std::mem::replace(self.basis_child(state, input), target), target)];
        while let Some((gone, kept)) = pairs.pop() {
            while let Some(test) = self.take_ending(gone) {
                self.put_ending(kept, test);
            }
            let mut child = self.nodes[gone as usize].first_child;
            while child != NONE {
                let Links { input, sibling, .. } = self.nodes[child as usize];
                match self.child(kept, input) {
                    NONE => self.attach(kept, child),
                    twin => pairs.push((child, twin)),
                }
                child = sibling;
            }
        }
    }

    /// Whether the tests have a word that separates the two places. `one` must not lead to a verified transition.
    pub fn are_apart(&self, one: Place, other: Place) -> bool {
        self.count_work(1);
        if other.node == NONE || !self.separation.separates(one.state, other.state) {
            return false;
        }
        let separates = |input: Input, child: Node| {
            let twin = self.child(other.node, input);
            let (Some(ours), Some(theirs)) =
                (self.machine.step(one.state, input), self.machine.step(other.state, input))
            else {
                return false;
            };
            let below = (Place { node: child, state: ours.target }, Place { node: twin, state: theirs.target });
            twin != NONE && (ours.output != theirs.output || self.are_apart(below.0, below.1))
        };

        if let Some(children) = self.basis_children.get(one.node as usize) {
            let mut children = self.machine.leaving(one.state).iter().zip(children);
            return children.any(|(transition, &child)| child != NONE && separates(transition.input, child));
        }
        let mut child = self.nodes.get(one.node as usize).map_or(NONE, |links| links.first_child);
        while child != NONE && !separates(self.nodes[child as usize].input, child) {
            child = self.nodes[child as usize].sibling;
        }
        child != NONE
    }
}
