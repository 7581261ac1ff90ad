//! Unfolds a scenario: animates its words as a prefix tree, and drops each word where no run can follow it.

use std::rc::Rc;

use super::Animator;
use super::merged::Runs;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, OrderedSet, grouped, limits};
use crate::criteria::Observer;
use crate::criteria::scenario::{self, Node, Piece, PieceKind, Scenario, Tree, Word};
use crate::engines::sat::decider::Decider;
use crate::model::Model;
use crate::model::lang::program::{ActionId, CellId, TagId};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::Offers;
use crate::semantics::step::Choice;

/// Gives the scenario's unfoldings, and adds to `paths` the solver's example of each. Those have not been replayed.
///
/// A partial list of unfoldings would give a wrong denominator, so reaching a limit is an error.
pub fn unfold(scenario: &Scenario, budget: &Budget, paths: &mut Vec<Vec<Choice>>) -> Result<Tree> {
    let detail = Detail { tags: true, ..Detail::default() };
    let semantics = Semantics::new(scenario.model.clone(), detail, Default::default(), Offers::new());
    let observer = Observer::blind(&semantics);
    let mut unfolder = Unfolder {
        scenario,
        budget,
        animator: Animator { decider: Decider::new(budget), ..Animator::new(&semantics, &observer) },
        own_cells: own_cells(scenario.model),
        tree: Tree { nodes: vec![Node::Root], unfoldings: OrderedMap::default() },
        paths,
        labels: Vec::new(),
        deepest: (0, scenario.span.clone()),
    };
    let start = Point { node: 0, runs: unfolder.animator.initial_runs() };
    unfolder.follow(&start, scenario.words.iter().map(|word| &word[..]).collect())?;
    if unfolder.tree.unfoldings.is_empty() {
        let error = Error::at(&unfolder.deepest.1, "no run of the model follows the scenario past this point");
        return Err(error.help("a scenario begins in the initial state, and names every input from there on"));
    }
    Ok(unfolder.tree)
}

/// The cells that steps without an input may change.
fn own_cells(model: &Model) -> OrderedSet<CellId> {
    let mut cells = OrderedSet::default();
    for (id, edge) in model.edges.iter_enumerated().filter(|&(id, _)| model.observed_input(id).is_none()) {
        cells.extend(model.accesses(id).writes.into_iter().filter(|&cell| model.cells()[cell].is_in_state()));
        cells.insert(model.processes[edge.process].cell);
    }
    cells
}

/// A node of the tree, and the runs that reach it.
#[derive(Clone)]
struct Point {
    node: usize,
    runs: Runs,
}

/// Words whose next pieces have the same key share the next node.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Input(ActionId),
    Text(String),
}

struct Unfolder<'a> {
    scenario: &'a Scenario<'a>,
    budget: &'a Budget,
    animator: Animator<'a>,
    own_cells: OrderedSet<CellId>,
    tree: Tree,
    paths: &'a mut Vec<Vec<Choice>>,
    /// The labels from the root to the current point, which make its name.
    labels: Vec<String>,
    /// The depth and the place of the deepest piece that was tried.
    deepest: (usize, Span),
}

impl Unfolder<'_> {
    /// Follows `rests`, which are the remaining pieces of the words that lead to `point`.
    fn follow(&mut self, point: &Point, rests: Vec<&[Rc<Piece>]>) -> Result<()> {
        if rests.iter().any(|rest| rest.is_empty()) {
            self.add_unfolding(point)?;
        }
        let mut groups: OrderedMap<Key, Vec<&[Rc<Piece>]>> = OrderedMap::default();
        for rest in rests.into_iter().filter(|rest| !rest.is_empty()) {
            groups.entry(key(&rest[0])).or_default().push(rest);
        }
        if groups.is_empty() {
            return Ok(());
        }

        let ready = self.ready(point)?;
        for (key, group) in groups {
            let piece = &group[0][0];
            if self.labels.len() >= self.deepest.0 {
                self.deepest = (self.labels.len(), piece.span.clone());
            }
            match key {
                Key::Input(input) => self.follow_input(&ready, input, &group)?,
                Key::Text(label) => {
                    if let Some(next) = self.pass(&ready, piece)? {
                        self.follow_as(label, &next, &group)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn follow_input(&mut self, ready: &Point, input: ActionId, group: &[&[Rc<Piece>]]) -> Result<()> {
        let outcome = self.animator.split_by_tags(&ready.runs, input);
        for (tags, runs) in self.solved(outcome, &group[0][0].span)? {
            let mut fitting = group.to_vec();
            let is_met = |(tag, is_wanted): &(TagId, bool)| tags.contains(tag) == *is_wanted;
            fitting.retain(|rest| matches!(&rest[0].kind, PieceKind::Call(_, signs) if signs.iter().all(is_met)));
            if !fitting.is_empty() {
                let label = self.format_step(input, &tags);
                let all_tags = (0..self.scenario.model.program().tags.len()).map(TagId::from);
                let tags = all_tags.map(|tag| (tag, tags.contains(&tag))).collect();
                let next = self.add(Node::Input { parent: ready.node, input, tags }, runs)?;
                self.follow_as(label, &next, &fitting)?;
            }
        }
        Ok(())
    }

    /// Follows the words of `group` from `next`, which their first piece leads to.
    fn follow_as(&mut self, label: String, next: &Point, group: &[&[Rc<Piece>]]) -> Result<()> {
        self.labels.push(label);
        self.follow(next, group.iter().map(|rest| &rest[1..]).collect())?;
        self.labels.pop();
        Ok(())
    }

    /// The one point after `piece`, with all the ways through it merged. `None` if no run gets through.
    fn pass(&mut self, ready: &Point, piece: &Piece) -> Result<Option<Point>> {
        let (parent, runs) = (ready.node, &ready.runs);
        let (outcome, node) = match &piece.kind {
            &PieceKind::Call(input, ref tags) => {
                (self.animator.after_input(runs, input, tags), Node::Input { parent, input, tags: tags.clone() })
            }
            PieceKind::Goal(goal) => {
                (self.animator.satisfying(runs, goal, self.scenario.cells), Node::Goal { parent, goal: goal.clone() })
            }
            PieceKind::Either(words) => return self.pass_either(ready, words),
        };
        self.solved(outcome, &piece.span)?.map(|runs| self.add(node, runs)).transpose()
    }

    fn pass_either(&mut self, ready: &Point, words: &[Word]) -> Result<Option<Point>> {
        let mut ends = Vec::new();
        for word in words {
            ends.extend(self.pass_word(ready, word)?);
        }
        let node = Node::Join(ends.iter().map(|end| end.node).collect());
        let runs = ends.into_iter().map(|end| end.runs).reduce(|first, second| self.animator.merged(first, second));
        runs.map(|runs| self.add(node, runs)).transpose()
    }

    fn pass_word(&mut self, ready: &Point, word: &[Rc<Piece>]) -> Result<Option<Point>> {
        let Some((first, rest)) = word.split_first() else { return Ok(Some(ready.clone())) };
        match self.pass(ready, first)? {
            Some(next) if !rest.is_empty() => {
                let ready = self.ready(&next)?;
                self.pass_word(&ready, rest)
            }
            end => Ok(end),
        }
    }

    /// The point after the steps that the system may take on its own between any two pieces.
    fn ready(&mut self, point: &Point) -> Result<Point> {
        let outcome = self.animator.after_own_steps(&point.runs, &self.own_cells);
        Ok(Point { node: point.node, runs: self.solved(outcome, self.scenario.span)? })
    }

    fn add(&mut self, node: Node, runs: Runs) -> Result<Point> {
        if self.tree.nodes.len() >= limits::SCENARIO_POINTS {
            let limit = grouped(limits::SCENARIO_POINTS);
            let message = format!("this scenario unfolds into more than {limit} steps, which is the limit");
            return Err(Error::at(self.scenario.span, message));
        }
        self.tree.nodes.push(node);
        Ok(Point { node: self.tree.nodes.len() - 1, runs })
    }

    fn add_unfolding(&mut self, point: &Point) -> Result<()> {
        if self.tree.unfoldings.len() >= limits::UNFOLDINGS {
            return Err(scenario::too_many_unfoldings(
                self.scenario.span,
                &format!("more than {}", grouped(limits::UNFOLDINGS)),
            ));
        }
        self.tree.unfoldings.insert(name(&self.labels), point.node);
        let outcome = self.animator.example(&point.runs);
        let path = self.solved(outcome, self.scenario.span)?;
        self.paths.extend(path);
        Ok(())
    }

    /// Checks the budget, and restates the animator's limits as errors at `span`.
    fn solved<T>(&self, outcome: Result<T>, span: &Span) -> Result<T> {
        if let Some(cut) = self.budget.cut(self.animator.bytes()) {
            let found = grouped(self.tree.unfoldings.len());
            let message = format!("{cut} while unfolding this scenario, with {found} found so far");
            let kind = if cut == Cut::Interrupted { ErrorKind::Interrupted } else { ErrorKind::Limit };
            return Err(Error::at(self.scenario.span, message).with_kind(kind));
        }
        let message = "the solver cannot tell which ways the model can go here";
        outcome.map_err(|error| Error::at(span, message).with_kind(error.kind()))
    }

    /// Formats a step, as in `verify_pin[ok]`.
    fn format_step(&self, input: ActionId, tags: &[TagId]) -> String {
        let program = self.scenario.model.program();
        let names: Vec<&str> =
            tags.iter().filter_map(|tag| program.tags.get_index(tag.index())).map(|(name, _)| name.as_str()).collect();
        let input = &program.actions[input].name;
        if names.is_empty() { input.clone() } else { format!("{input}[{}]", names.join(", ")) }
    }
}

fn key(piece: &Piece) -> Key {
    let text = || piece.span.text().split_whitespace().collect::<Vec<_>>().join(" ");
    match piece.kind {
        PieceKind::Call(input, _) => Key::Input(input),
        PieceKind::Goal(_) => Key::Text(format!("-> {}", text())),
        PieceKind::Either(_) => Key::Text(format!("({})", text())),
    }
}

/// Names an unfolding, as in `put_data[ok]{4} . store_data -> (mode == use)`.
fn name(labels: &[String]) -> String {
    let mut name = String::new();
    for equal in labels.chunk_by(|label, next| label == next) {
        if !name.is_empty() {
            name += if equal[0].starts_with("->") { " " } else { " . " };
        }
        name += &equal[0];
        if equal.len() > 1 {
            name += &format!("{{{}}}", equal.len());
        }
    }
    name
}
