//! Adds to some tests until they are complete: first it separates the basis, and then it verifies each transition.

use rand::Rng;

use super::counting::Counter;
use super::identify::{Beam, Choice, Chooser, Identifier};
use super::machine::{INITIAL, Input, State, Word};
use super::routes::{Cursor, Routes};
use super::task::{Obstacle, Suite, Task};
use super::tree::{NONE, Node, Place, Tree};
use crate::base::Random;

/// In choosing the next transition, only so many of each state's are looked at, which keeps wide alphabets quick.
const MOST_COMPARED_INPUTS: usize = 32;
/// A node gets an identifier from the stock, without a search, if its inputs times the lengths of the shortest words
/// that separate its rivals come to more than this.
const MOST_SEARCHED_STEPS: usize = 5_000;

/// The weights of the greedy choices. No setting is best for all machines, so several are tried.
#[derive(Clone, Copy)]
pub struct Style {
    /// See `Chooser`.
    pub counterpart_weight: f32,
    /// The share of the cost of reaching a state that a test which ends there is taken to save.
    pub ending_weight: f32,
    /// How much sooner a transition is verified if tests have taken it already.
    pub begun_bonus: f32,
    pub beam: Beam,
}

/// A word below a node of the basis.
#[derive(Clone)]
struct Path {
    start: State,
    word: Word,
    /// Where the word leads. Its node may have been added to the tree since it was found missing.
    place: Place,
}

impl Path {
    fn empty(start: State) -> Path {
        Path { start, word: Word::new(), place: Place::basis(start) }
    }

    fn then(&self, tree: &Tree, input: Input) -> Path {
        Path { start: self.start, word: [&self.word[..], &[input]].concat(), place: tree.after(self.place, input) }
    }

    fn locate(&mut self, tree: &Tree) -> Place {
        if self.place.node == NONE {
            self.place = self.word.iter().fold(Place::basis(self.start), |place, &input| tree.after(place, input));
        }
        self.place
    }
}

pub struct Construction<'a> {
    task: &'a Task<'a>,
    stock: &'a [Vec<Identifier>],
    style: Style,
    random: &'a mut Random,
    pub tree: Tree<'a>,
    routes: Routes,
    counter: Counter,
    worth: Vec<f32>,
    /// The cost at which the construction is given up.
    most_cost: u64,
}

impl<'a> Construction<'a> {
    pub fn new(
        task: &'a Task<'a>,
        stock: &'a [Vec<Identifier>],
        spanning: &[(State, Input)],
        style: Style,
        most_cost: u64,
        random: &'a mut Random,
    ) -> Self {
        let (tree, routes) = task.empty_tree(spanning);
        let depth = |state| routes.start(state).cost - routes.start(INITIAL).cost;
        let worth = (0..task.machine.states()).map(|state| style.ending_weight * depth(state) as f32).collect();
        Construction { task, stock, style, random, tree, routes, counter: task.counter(), worth, most_cost }
    }

    /// Completes the `draft`. The transitions that its order lacks are verified last, each when that is cheap.
    pub fn complete(&mut self, mut draft: Suite) -> Result<Suite, Obstacle> {
        let machine = self.task.machine;
        draft.tests.iter().for_each(|test| self.tree.add_test(test));
        self.routes.invalidate();
        // The tree takes the access words for granted, so tests must have them.
        for &(source, input) in draft.spanning.iter().rev() {
            let state = machine.after(source, input);
            if !self.tree.is_visited(state) {
                self.routes.bring_test(&mut self.tree, state);
            }
        }
        for &(source, input) in draft.spanning.iter().rev() {
            self.identify(&mut Path::empty(machine.after(source, input)), &mut [])?;
        }

        for &(source, input) in &draft.order {
            self.verify(source, input)?;
        }
        let mut waiting = self.unverified();
        while let Some((source, input)) = self.take_cheapest(&mut waiting) {
            self.verify(source, input)?;
            draft.order.push((source, input));
        }
        let suite = Suite { tests: std::mem::take(&mut self.tree.tests), ..draft };
        if self.task.cost_of(&suite) > self.most_cost { Err(Obstacle::TooLarge) } else { Ok(suite) }
    }

    /// For each state, the inputs of its unverified transitions, each with a random number that breaks ties.
    fn unverified(&mut self) -> Vec<Vec<(Input, f32)>> {
        let machine = self.task.machine;
        let mut waiting = vec![Vec::new(); machine.states()];
        for (source, inputs) in waiting.iter_mut().enumerate() {
            for transition in machine.leaving(source) {
                if !self.tree.is_basis(self.tree.child(source as Node, transition.input)) {
                    inputs.push((transition.input, self.random.random()));
                }
            }
        }
        waiting
    }

    /// Prefers a transition whose source a test can reach cheaply, and one that tests have taken already.
    fn take_cheapest(&mut self, waiting: &mut [Vec<(Input, f32)>]) -> Option<(State, Input)> {
        self.routes.refresh(&self.tree);
        let (mut best, mut least) = (None, f32::INFINITY);
        for (source, inputs) in waiting.iter().enumerate() {
            let route = self.routes.start(source).cost as f32;
            if route - self.style.begun_bonus.max(0.0) >= least {
                continue;
            }
            for (position, &(input, tie_break)) in inputs.iter().enumerate().take(MOST_COMPARED_INPUTS) {
                self.tree.count_work(1);
                let is_begun = self.tree.child(source as Node, input) != NONE;
                let score = route + tie_break - self.style.begun_bonus * f32::from(is_begun);
                if score < least {
                    (best, least) = (Some((source, position)), score);
                }
            }
        }
        best.map(|(source, position)| (source, waiting[source].swap_remove(position).0))
    }

    fn verify(&mut self, source: State, input: Input) -> Result<(), Obstacle> {
        let target = self.task.machine.after(source, input);
        self.traverse([Path::empty(source).then(&self.tree, input), Path::empty(target)], &mut Vec::new())?;
        self.tree.fold(source, input);
        self.routes.add_verified(source, input, target);
        Ok(())
    }

    /// Continues both `sides`, which lead the model to one state, in every way that state counting asks for. Each node
    /// on the way is set apart from the basis, and from the `earlier` nodes of both sides that are outside the basis.
    fn traverse(&mut self, mut sides: [Path; 2], earlier: &mut Vec<Path>) -> Result<(), Obstacle> {
        let (state, known) = (sides[0].place.state, earlier.len());
        let is_outside = sides.each_ref().map(|side| !self.tree.is_basis(side.place.node));
        // Long words go first, since they often separate the nodes that they pass.
        if self.counter.enter(state) {
            earlier.extend((0..2).filter(|&side| is_outside[side]).map(|side| sides[side].clone()));
            for transition in self.task.machine.leaving(state) {
                self.traverse(sides.each_ref().map(|side| side.then(&self.tree, transition.input)), earlier)?;
            }
            earlier.truncate(known);
        }
        self.counter.leave(state);
        (0..2).filter(|&side| is_outside[side]).try_for_each(|side| self.identify(&mut sides[side], earlier))
    }

    /// Puts `path` in the tree, and sets its node apart from each separable node of the basis and of `earlier`.
    fn identify(&mut self, path: &mut Path, earlier: &mut [Path]) -> Result<(), Obstacle> {
        let (task, tree) = (self.task, &self.tree);
        let own = path.locate(tree);
        tree.count_work(1 + path.word.len() + earlier.len());
        let is_rival = |other: Place| task.separation.separates(own.state, other.state) && !tree.are_apart(own, other);
        let basis = (0..task.machine.states()).filter(|&state| is_rival(Place::basis(state)));
        let mut rivals: Vec<Path> = basis.map(Path::empty).collect();
        rivals.extend(earlier.iter_mut().filter_map(|other| is_rival(other.locate(tree)).then(|| other.clone())));

        if !rivals.is_empty() {
            for (below, word) in self.choose(path, &rivals).words {
                let path = below.map_or(&*path, |rival| &rivals[rival]);
                self.routes.add_word(&mut self.tree, path.start, &[&path.word[..], &word].concat());
            }
        } else if own.node == NONE {
            self.routes.add_word(&mut self.tree, path.start, &path.word);
        } else {
            return Ok(());
        }
        if self.tree.steps > task.most_steps || task.cost(self.tree.steps, self.tree.tests.len()) > self.most_cost {
            return Err(Obstacle::TooLarge);
        }
        task.budget.cut(0).map_or(Ok(()), |cut| Err(cut.into()))
    }

    /// The cheapest of the identifiers in stock, and of one that is searched for these very rivals.
    fn choose(&mut self, path: &Path, rivals: &[Path]) -> Choice {
        self.routes.refresh(&self.tree);
        let cursor = |path: &Path| self.routes.follow(&self.tree, self.routes.start(path.start), &path.word);
        let (own, rivals) = (cursor(path), rivals.iter().map(cursor).collect::<Vec<Cursor>>());
        let Style { counterpart_weight, beam, .. } = self.style;
        let chooser = Chooser { tree: &self.tree, routes: &self.routes, counterpart_weight, worth: &self.worth };

        let distance = |rival: &Cursor| self.task.separation.distance(own.place.state, rival.place.state) as usize;
        let inputs = self.task.machine.leaving(own.place.state).len();
        let is_quick = inputs * rivals.iter().map(distance).sum::<usize>() <= MOST_SEARCHED_STEPS;
        let searched = is_quick.then(|| chooser.search(own, &rivals, beam, self.random));
        let mut best: Option<Choice> = None;
        for words in searched.iter().chain(&self.stock[own.place.state]) {
            let noise = beam.noise * (self.random.random::<f32>() - 0.5);
            let limit = best.as_ref().map_or(f32::INFINITY, |best| best.cost + noise);
            best = chooser.apply(own, &rivals, words, limit).or(best);
        }
        best.expect("an identifier in stock separates every separable state")
    }
}
