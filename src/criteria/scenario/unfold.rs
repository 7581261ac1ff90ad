//! Follows a scenario's words together for as long as they agree, and drops each where no run can follow it.

use std::rc::Rc;

use super::animate::{Animation, Runs, TooHard};
use super::pattern::{self, Call, Either, Goal, Piece, Word};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::stop::Budget;
use crate::base::{OrderedMap, grouped, limits};
use crate::criteria::vocabulary::Vocabulary;
use crate::model::lang::program::{ActionId, Cells, TagId};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::Offers;
use crate::semantics::step::Choice;

/// A point in the scenario. It is known by its position in `Tree::nodes`, where it comes after those that lead to it.
pub enum Node {
    Root,
    /// After a step with this input and just these tags.
    Step {
        parent: usize,
        input: ActionId,
        tags: Vec<TagId>,
    },
    /// After a step that makes the call, within a `(+)`.
    Call {
        parent: usize,
        call: Rc<Call>,
    },
    Goal {
        parent: usize,
        goal: Rc<Goal>,
    },
    /// At any of these, the ends of the alternatives of a `(+)`.
    Join(Vec<usize>),
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// By name, the node at which each ends.
    pub unfoldings: OrderedMap<String, usize>,
    /// Paths that the solver believes to follow the unfoldings.
    pub paths: Vec<Vec<Choice>>,
}

/// `span` is the place of the whole scenario.
pub fn unfold(words: &[Word], vocabulary: &Vocabulary, cells: &Cells, budget: &Budget, span: &Span) -> Result<Tree> {
    let model = &vocabulary.model;
    let detail = Detail { tags: true, ..Detail::default() };
    let semantics = Semantics::new(model.clone(), detail, Default::default(), Offers::new());
    let mut unfolder = Unfolder {
        vocabulary,
        budget,
        span,
        animation: Animation::new(&semantics, cells, budget),
        tree: Tree { nodes: vec![Node::Root], ..Tree::default() },
        labels: Vec::new(),
        deepest: span.clone(),
        deepest_level: 0,
    };
    let start = Point { node: 0, runs: unfolder.animation.start() };
    unfolder.follow(&start, words.iter().map(|word| &word[..]).collect())?;
    if unfolder.tree.unfoldings.is_empty() {
        let error = Error::at(&unfolder.deepest, "no run of the model follows the scenario past this point");
        return Err(error.help("a scenario begins in the initial state, and names every input from there on"));
    }
    Ok(unfolder.tree)
}

#[derive(Clone)]
struct Point {
    node: usize,
    runs: Runs,
}

/// Words go on together where their next pieces have the same key.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Input(ActionId),
    Text(String),
}

struct Unfolder<'a> {
    vocabulary: &'a Vocabulary,
    budget: &'a Budget,
    span: &'a Span,
    animation: Animation<'a>,
    tree: Tree,
    /// The parts of the name of the point at hand.
    labels: Vec<String>,
    /// The deepest piece that was tried, and how many come before it.
    deepest: Span,
    deepest_level: usize,
}

impl Unfolder<'_> {
    /// `rests` are what is left of the words that lead to `point`.
    fn follow(&mut self, point: &Point, rests: Vec<&[Piece]>) -> Result<()> {
        if rests.iter().any(|rest| rest.is_empty()) {
            self.add_unfolding(point)?;
        }
        let mut groups: OrderedMap<Key, Vec<&[Piece]>> = OrderedMap::default();
        for rest in rests.into_iter().filter(|rest| !rest.is_empty()) {
            groups.entry(key(&rest[0])).or_default().push(rest);
        }
        if groups.is_empty() {
            return Ok(());
        }

        let ready = self.ready(point)?;
        for (key, group) in groups {
            let piece = &group[0][0];
            if self.labels.len() >= self.deepest_level {
                self.deepest_level = self.labels.len();
                self.deepest = piece.span().clone();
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

    fn follow_input(&mut self, ready: &Point, input: ActionId, group: &[&[Piece]]) -> Result<()> {
        let outcome = self.animation.split_by_tags(&ready.runs, input);
        for (tags, runs) in self.solved(outcome, group[0][0].span())? {
            let mut fitting = group.to_vec();
            fitting.retain(|rest| matches!(&rest[0], Piece::Call(call) if call.tags.allows(&tags)));
            if !fitting.is_empty() {
                let label = self.format_step(input, &tags);
                let next = self.add(Node::Step { parent: ready.node, input, tags }, runs)?;
                self.follow_as(label, &next, &fitting)?;
            }
        }
        Ok(())
    }

    /// Goes on from `next`, which the first piece of each of `group` has led to.
    fn follow_as(&mut self, label: String, next: &Point, group: &[&[Piece]]) -> Result<()> {
        self.labels.push(label);
        self.follow(next, group.iter().map(|rest| &rest[1..]).collect())?;
        self.labels.pop();
        Ok(())
    }

    /// The point after `piece`, however a run gets through it.
    fn pass(&mut self, ready: &Point, piece: &Piece) -> Result<Option<Point>> {
        let parent = ready.node;
        let (outcome, node) = match piece {
            Piece::Call(call) => (self.animation.call(&ready.runs, call), Node::Call { parent, call: call.clone() }),
            Piece::Goal(goal) => (self.animation.reach(&ready.runs, goal), Node::Goal { parent, goal: goal.clone() }),
            Piece::Either(either) => return self.pass_either(ready, either),
        };
        self.solved(outcome, piece.span())?.map(|runs| self.add(node, runs)).transpose()
    }

    fn pass_either(&mut self, ready: &Point, either: &Either) -> Result<Option<Point>> {
        let mut ends = Vec::new();
        for word in &either.words {
            ends.extend(self.pass_word(ready, word)?);
        }
        let node = Node::Join(ends.iter().map(|end| end.node).collect());
        let runs = ends.into_iter().map(|end| end.runs).reduce(|first, second| self.animation.united(first, second));
        runs.map(|runs| self.add(node, runs)).transpose()
    }

    fn pass_word(&mut self, ready: &Point, word: &[Piece]) -> Result<Option<Point>> {
        let Some((first, rest)) = word.split_first() else { return Ok(Some(ready.clone())) };
        match self.pass(ready, first)? {
            Some(next) if !rest.is_empty() => {
                let ready = self.ready(&next)?;
                self.pass_word(&ready, rest)
            }
            end => Ok(end),
        }
    }

    /// The system may take steps of its own between any two pieces.
    fn ready(&mut self, point: &Point) -> Result<Point> {
        let outcome = self.animation.with_own_steps(&point.runs);
        Ok(Point { node: point.node, runs: self.solved(outcome, self.span)? })
    }

    fn add(&mut self, node: Node, runs: Runs) -> Result<Point> {
        if self.tree.nodes.len() >= limits::SCENARIO_POINTS {
            let limit = grouped(limits::SCENARIO_POINTS);
            let message = format!("this scenario unfolds into more than {limit} steps, which is the limit");
            return Err(Error::at(self.span, message));
        }
        self.tree.nodes.push(node);
        Ok(Point { node: self.tree.nodes.len() - 1, runs })
    }

    fn add_unfolding(&mut self, point: &Point) -> Result<()> {
        if self.tree.unfoldings.len() >= limits::UNFOLDINGS {
            return Err(pattern::too_many_unfoldings(self.span, &format!("more than {}", grouped(limits::UNFOLDINGS))));
        }
        self.tree.unfoldings.insert(name(&self.labels), point.node);
        let outcome = self.animation.example(&point.runs);
        let path = self.solved(outcome, self.span)?;
        self.tree.paths.extend(path);
        Ok(())
    }

    /// Half a list of unfoldings would give a wrong denominator, so a limit is an error here.
    fn solved<T>(&self, outcome: Result<T, TooHard>, span: &Span) -> Result<T> {
        if let Some(cut) = self.budget.cut(self.animation.bytes()) {
            let found = grouped(self.tree.unfoldings.len());
            let message = format!("{cut} while unfolding this scenario, with {found} found so far");
            return Err(Error::at(self.span, message));
        }
        outcome.map_err(|TooHard| Error::at(span, "the solver cannot tell which ways the model can go here"))
    }

    /// `verify_pin[ok]`.
    fn format_step(&self, input: ActionId, tags: &[TagId]) -> String {
        let program = self.vocabulary.model.program();
        let names: Vec<&str> =
            tags.iter().filter_map(|tag| program.tags.get_index(tag.index())).map(|(name, _)| name.as_str()).collect();
        let input = &program.actions[input].name;
        if names.is_empty() { input.clone() } else { format!("{input}[{}]", names.join(", ")) }
    }
}

fn key(piece: &Piece) -> Key {
    let text = || piece.span().text().split_whitespace().collect::<Vec<_>>().join(" ");
    match piece {
        Piece::Call(call) => Key::Input(call.input),
        Piece::Goal(_) => Key::Text(format!("-> {}", text())),
        Piece::Either(_) => Key::Text(format!("({})", text())),
    }
}

/// `put_data[ok]{4} . store_data -> (mode == use)`.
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
