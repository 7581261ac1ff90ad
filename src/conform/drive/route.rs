//! Shortest routes through the model, from where the system may be, that avoid the choices which it keeps refusing.
//!
//! The graph of `steer` will not do for a suite's tests: it has no clocks, and it drops the steps that serve none of the
//! run's items. All effort is counted, so a test takes the same way whichever job plays it.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::conform::monitor::runs::{Items, Run};
use crate::conform::monitor::tracker::Tracker;
use crate::model::EdgeId;
use crate::semantics::layout::State;
use crate::semantics::step::{self, Choice, Step};

/// The effort of one search, and of all searches until the next `renew`. To look at a known move costs 1.
const SEARCH_EFFORT: u64 = 500_000;
const TOTAL_EFFORT: u64 = 5_000_000;
const EFFORT_OF_A_NEW_STEP: u64 = 10;

pub struct Move {
    pub step: Step,
    pub edges: Vec<EdgeId>,
    pub items: Items,
    to: usize,
}

pub type Route = Vec<Rc<Move>>;

pub enum Target<'t> {
    /// One of these states, at a time when an input may be sent.
    States(&'t Set<State>),
    /// A move that this accepts, which ends the route.
    Move(&'t dyn Fn(&Move) -> bool),
}

#[derive(Default)]
pub struct Router {
    /// Whether nodes have the observer's tokens, without which the items of a move mean nothing.
    has_tokens: bool,
    nodes: OrderedSet<Run>,
    moves: Map<usize, Rc<[Rc<Move>]>>,
    /// How often the system has not taken a step when it could have.
    refusals: Map<Choice, usize>,
    effort: u64,
}

impl Router {
    /// Forgets all but the refusals. From now on, routes may lead to items.
    pub fn renew(&mut self) {
        *self = Router { has_tokens: true, refusals: std::mem::take(&mut self.refusals), ..Router::default() };
    }

    pub fn note_refusals(&mut self, choice: &Choice, count: usize) {
        let refusals = self.refusals.entry(choice.clone()).or_default();
        *refusals = refusals.saturating_add(count);
    }

    /// A shortest route from one of `starts`, with that start. It has no step that was refused `patience` times, and none
    /// that is `banned`.
    pub fn route<'r>(
        &mut self,
        tracker: &mut Tracker,
        starts: &'r [Run],
        target: &Target,
        patience: usize,
        banned: &Set<Choice>,
    ) -> Option<(&'r Run, Route)> {
        let roots = Vec::from_iter(starts.iter().map(|run| self.node(run.clone())));
        let mut arrivals: Map<usize, Option<(usize, Rc<Move>)>> = roots.iter().map(|&node| (node, None)).collect();
        let (mut waiting, most_effort) = (VecDeque::from(roots.clone()), TOTAL_EFFORT.min(self.effort + SEARCH_EFFORT));
        let (mut node, last) = loop {
            let node = waiting.pop_front().filter(|_| self.effort < most_effort)?;
            let moves = self.moves(tracker, node);
            self.effort += 1 + moves.len() as u64;
            let is_open = |made: &&Rc<Move>| {
                !banned.contains(&made.step.choice)
                    && self.refusals.get(&made.step.choice).is_none_or(|&n| n < patience)
            };
            match target {
                Target::States(states) if states.contains(&self.nodes[node].state) && !must_wait(tracker, &moves) => {
                    break (node, None);
                }
                Target::States(_) => {}
                Target::Move(accepts) => {
                    if let Some(last) = moves.iter().filter(is_open).find(|made| accepts(made)) {
                        break (node, Some(last.clone()));
                    }
                }
            }
            for made in moves.iter().filter(is_open) {
                arrivals.entry(made.to).or_insert_with(|| {
                    waiting.push_back(made.to);
                    Some((node, made.clone()))
                });
            }
        };

        let mut route = Route::from_iter(last);
        while let Some((from, made)) = &arrivals[&node] {
            route.push(made.clone());
            node = *from;
        }
        route.reverse();
        Some((&starts[roots.iter().position(|&root| root == node)?], route))
    }

    /// Each move from `start`, with the run that it leads to.
    pub fn successors(&mut self, tracker: &mut Tracker, start: &Run) -> Vec<(Rc<Move>, Run)> {
        let node = self.node(start.clone());
        self.moves(tracker, node).iter().map(|made| (made.clone(), self.nodes[made.to].clone())).collect()
    }

    fn node(&mut self, run: Run) -> usize {
        let Run { state, tokens, zone, stamps, .. } = if self.has_tokens { run } else { run.unobserved() };
        self.nodes.insert_full(Run { state, tokens, zone, stamps, ..Run::default() }).0
    }

    fn moves(&mut self, tracker: &mut Tracker, node: usize) -> Rc<[Rc<Move>]> {
        if let Some(known) = self.moves.get(&node) {
            return known.clone();
        }
        // A route is only a proposal. A model error or a limit is reported if a test really meets it.
        let moves: Rc<[Rc<Move>]> = self.compute_moves(tracker, node).unwrap_or_default().into();
        self.moves.insert(node, moves.clone());
        moves
    }

    /// Of the steps with the same edges, items and target, the first is kept.
    fn compute_moves(&mut self, tracker: &mut Tracker, node: usize) -> Result<Vec<Rc<Move>>> {
        let (mut moves, mut outcomes) = (Vec::new(), Set::default());
        for (step, mut arrived) in tracker.successors.offered_moves(&self.nodes[node])? {
            self.effort += EFFORT_OF_A_NEW_STEP;
            let items = std::mem::take(&mut arrived.promised);
            let arrived = Run { pending: Default::default(), ..arrived };
            let Some(later) = tracker.successors.wait(arrived, None)?.into_iter().next() else { continue };
            let (edges, to) = (Vec::from_iter(step.choice.iter().map(|part| part.edge)), self.node(later));
            if outcomes.insert((edges.clone(), items.clone(), to)) {
                moves.push(Rc::new(Move { step, edges, items, to }));
            }
        }
        if must_wait(tracker, &moves) {
            moves.retain(|made| !step::has_input(&tracker.semantics.model, &made.step.choice));
        }
        Ok(moves)
    }
}

/// Without clocks an input is only sent after silence, so not where the system is about to speak.
fn must_wait(tracker: &Tracker, moves: &[Rc<Move>]) -> bool {
    let model = &tracker.semantics.model;
    let speaks = |made: &Rc<Move>| !made.step.messages.is_empty() && !step::has_input(model, &made.step.choice);
    !model.is_timed() && moves.iter().any(speaks)
}
