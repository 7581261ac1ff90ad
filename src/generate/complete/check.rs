//! A plain check of the sufficient conditions in `mod.rs`, which every suite must pass before it is called complete.
//!
//! It shares only the machine with the construction. It takes the access words, the order and the cliques as hints, and
//! believes none of them: two nodes are apart only if the tests have different outputs for one word below both.

use std::collections::BTreeMap;

use super::machine::{INITIAL, Input, Machine, State, Transition};
use super::task::{Suite, Task};
use crate::base::Set;
use crate::base::budget::{Budget, Cut};

/// The prefix tree of the tests, in which nodes that must be equivalent in the system are merged.
struct Observations {
    /// For each node, the output and the child that each input gives.
    children: Vec<BTreeMap<Input, (u32, usize)>>,
    /// For each node, the state that the model is in.
    states: Vec<State>,
    /// For each node, one that it was merged into, or else itself.
    merged_into: Vec<usize>,
}

impl Observations {
    fn new(machine: &Machine, suite: &Suite) -> Option<Observations> {
        let (mut children, mut states) = (vec![BTreeMap::new()], vec![INITIAL]);
        for test in &suite.tests {
            let mut node = 0;
            for &input in test {
                let (transition, fresh) = (machine.step(states[node], input)?, states.len());
                node = children[node].entry(input).or_insert((transition.output, fresh)).1;
                if node == fresh {
                    children.push(BTreeMap::new());
                    states.push(transition.target);
                }
            }
        }
        Some(Observations { merged_into: (0..states.len()).collect(), children, states })
    }

    fn find(&self, mut node: usize) -> usize {
        while self.merged_into[node] != node {
            node = self.merged_into[node];
        }
        node
    }

    fn step(&self, node: usize, input: Input) -> Option<(u32, usize)> {
        self.children[node].get(&input).map(|&(output, child)| (output, self.find(child)))
    }

    /// Merges two nodes, and so their children for each input. The first stays the name of both.
    fn merge(&mut self, kept: usize, gone: usize) {
        let mut pairs = vec![(kept, gone)];
        while let Some((kept, gone)) = pairs.pop() {
            let (kept, gone) = (self.find(kept), self.find(gone));
            if kept != gone {
                self.merged_into[gone] = kept;
                for (input, (output, child)) in std::mem::take(&mut self.children[gone]) {
                    pairs.push((self.children[kept].entry(input).or_insert((output, child)).1, child));
                }
            }
        }
    }

    fn are_apart(&self, one: usize, other: usize) -> bool {
        let (mut seen, mut pairs) = (Set::default(), vec![(one, other)]);
        while let Some((one, other)) = pairs.pop() {
            for (&input, &(output, child)) in &self.children[one] {
                let Some((other_output, other_child)) = self.step(other, input) else { continue };
                let pair = (self.find(child), other_child);
                if output != other_output {
                    return true;
                } else if self.states[pair.0] != self.states[pair.1] && seen.insert(pair) {
                    pairs.push(pair);
                }
            }
        }
        false
    }
}

struct Proof<'a> {
    task: &'a Task<'a>,
    observations: Observations,
    /// For each state, the node of its access word.
    basis: Vec<usize>,
    /// For each state, the states that share a clique with it.
    fellows: Vec<Set<State>>,
    budget: &'a Budget,
}

impl Proof<'_> {
    /// Whether `node` is apart from each of `others` whose state shares a clique with its own.
    fn is_apart_from(&self, node: usize, others: impl IntoIterator<Item = usize>) -> bool {
        let Observations { states, .. } = &self.observations;
        let mut rivals = others.into_iter().filter(|&other| self.fellows[states[node]].contains(&states[other]));
        rivals.all(|other| self.observations.are_apart(node, other))
    }

    /// Whether the conditions hold for every continuation of the `levels`: the pairs of nodes that the prefixes of one
    /// word lead to, from after a transition and from its target.
    fn holds(&self, levels: &mut Vec<[usize; 2]>) -> bool {
        let (last, states) = (levels[levels.len() - 1], &self.observations.states);
        let others = || self.basis.iter().chain(levels.as_flattened()).copied();
        // The nodes of the basis are apart from each other, and each earlier node has been compared with them.
        let is_identified = |node: usize| node == self.basis[states[node]] || self.is_apart_from(node, others());
        if !last.into_iter().all(is_identified) || self.budget.cut(0).is_some() {
            return false;
        }

        let visits =
            |clique: &[State]| levels.iter().filter(|level| clique.binary_search(&states[level[0]]).is_ok()).count();
        if self.task.cliques.iter().any(|clique| (clique.len() + visits(clique)) as u64 > self.task.most_states) {
            return true;
        }
        self.task.machine.leaving(states[last[0]]).iter().all(|transition| {
            let [Some((_, one)), Some((_, other))] = last.map(|node| self.observations.step(node, transition.input))
            else {
                return false;
            };
            levels.push([one, other]);
            let holds = self.holds(levels);
            levels.pop();
            holds
        })
    }
}

/// Whether two machines take the same words and answer them alike, given that `minimal` has no equivalent states.
pub fn is_minimised(machine: &Machine, minimal: &Machine) -> bool {
    let (mut images, mut pairs) = (vec![None; machine.states()], vec![(INITIAL, INITIAL)]);
    while let Some((state, image)) = pairs.pop() {
        let (ours, theirs) = (machine.leaving(state), minimal.leaving(image));
        let label = |transition: &Transition| (transition.input, transition.output);
        match images[state].replace(image) {
            None if ours.iter().map(label).eq(theirs.iter().map(label)) => {
                pairs.extend(ours.iter().zip(theirs).map(|(ours, theirs)| (ours.target, theirs.target)));
            }
            Some(known) if known == image => {}
            _ => return false,
        }
    }
    true
}

/// Whether the tests of `suite` meet the conditions.
pub fn check(task: &Task, suite: &Suite, budget: &Budget) -> Result<bool, Cut> {
    match prove(task, suite, budget) {
        Some(()) => Ok(true),
        None => budget.cut(0).map_or(Ok(false), Err),
    }
}

fn prove(task: &Task, suite: &Suite, budget: &Budget) -> Option<()> {
    let machine = task.machine;
    let observations = Observations::new(machine, suite)?;
    let mut basis = vec![None; machine.states()];
    basis[INITIAL] = Some(0);
    for &(source, input) in &suite.spanning {
        let (_, node) = observations.step(basis[source]?, input)?;
        basis[observations.states[node]] = Some(node);
    }
    let basis: Vec<usize> = basis.into_iter().collect::<Option<_>>()?;

    let mut fellows = vec![Set::default(); machine.states()];
    for clique in &task.cliques {
        (clique.is_sorted_by(|one, other| one < other) && budget.cut(0).is_none()).then_some(())?;
        for &state in clique {
            fellows[state].extend(clique.iter().filter(|&&other| other != state));
        }
    }
    let mut proof = Proof { task, observations, basis, fellows, budget };
    proof.basis.iter().all(|&node| proof.is_apart_from(node, proof.basis.iter().copied())).then_some(())?;

    for &(source, input) in &suite.order {
        let (_, node) = proof.observations.step(proof.basis[source], input)?;
        let target = proof.basis[proof.observations.states[node]];
        proof.holds(&mut vec![[node, target]]).then_some(())?;
        proof.observations.merge(target, node);
    }

    // What is left of the tree must be the machine itself.
    let is_verified = |source: State| {
        machine.leaving(source).iter().all(|transition| {
            let expected = (transition.output, proof.basis[transition.target]);
            proof.observations.step(proof.basis[source], transition.input) == Some(expected)
        })
    };
    (0..machine.states()).all(is_verified).then_some(())
}
