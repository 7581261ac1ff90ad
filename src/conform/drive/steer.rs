//! Testing on the fly: heads for an item that is still uncovered, and plans again when the system goes another way.

use index_vec::{IndexVec, index_vec};
use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};

use super::session::Session;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{Map, Random, Set};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::Run;
use crate::criteria::Observer;
use crate::criteria::product::Position;
use crate::criteria::replay;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::Analysis;
use crate::engines::symbolic;
use crate::generate::graph::{ArcId, Goal, Graph, NodeId};
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::step;
use crate::semantics::zone_graph::ZoneState;

/// A test ends after about this many inputs, so that a failure has a history of a size that can be shrunk.
pub(super) const MOST_INPUTS: usize = 200;
/// Steps of the model that one plan may compute.
const STEPS_PER_PLAN: u64 = 50_000;
/// The misses of a goal that is aimed at no more.
const GIVEN_UP: u32 = u32::MAX;

pub struct Steering<'a> {
    pub(super) semantics: &'a Semantics,
    observer: &'a Observer,
    pub(super) graph: Graph<'a>,
    pub(super) analysis: &'a Analysis<'a>,
    /// How often each goal was aimed at and missed. The least missed are tried first.
    pub(super) misses: IndexVec<Goal, u32>,
    /// The goals that were wanted when they were last listed, the first one last, and how often those had been missed.
    round: (Vec<Goal>, u32),
    /// For each node that a plan has passed, whether the system may give an output there.
    speaks: IndexVec<NodeId, Option<bool>>,
    random: Random,
}

/// The goals that a plan may head for.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Any,
    /// The uncovered ones that were missed so often.
    Missed(u32),
}

pub(super) struct Plan {
    pub goal: Goal,
    pub arcs: Vec<ArcId>,
}

#[derive(PartialEq)]
enum Next {
    AnotherTest,
    Stop,
}

impl<'a> Steering<'a> {
    pub fn new(
        semantics: &'a Semantics,
        observer: &'a Observer,
        items: &[ItemId],
        analysis: &'a Analysis<'a>,
        seed: u64,
    ) -> Result<Self> {
        let graph = Graph::new(semantics, observer, items, &Budget::unlimited())?;
        let misses: IndexVec<Goal, _> = index_vec![0; graph.network.goal_count];
        let (round, speaks) = Default::default();
        Ok(Steering {
            semantics,
            observer,
            graph,
            analysis,
            misses,
            round,
            speaks,
            random: Random::seed_from_u64(seed),
        })
    }

    /// Plays tests until full coverage, the first failure or a limit, which it gives. The last test is left open.
    pub fn play(&mut self, session: &mut Session, budget: &Budget) -> Result<Option<Cut>> {
        let played = session.monitor.progress().tests;
        if played > 0 && (session.has_failure() || self.wanted(session).is_none()) {
            return Ok(None);
        }
        for number in played + 1.. {
            session.begin(&format!("t{number}"))?;
            let next = self.play_test(session, budget)?;
            if next == Next::Stop || session.early_verdict() == Some(Verdict::Fail) || self.is_cut(budget) {
                break;
            }
        }
        let is_unfinished = !session.has_failure() && self.wanted(session).is_some();
        Ok(budget.cut(self.graph.bytes()).filter(|_| is_unfinished))
    }

    fn is_cut(&self, budget: &Budget) -> bool {
        budget.cut(self.graph.bytes()).is_some()
    }

    /// Plays one test, and tells what should follow.
    fn play_test(&mut self, session: &mut Session, budget: &Budget) -> Result<Next> {
        // If the time has run out during the reset, one more plan keeps the test from being empty.
        let (mut inputs, mut is_owed_a_plan) = (0, session.has_tested);
        while let Some(wanted) = self.wanted(session)
            && (std::mem::take(&mut is_owed_a_plan) || !self.is_cut(budget))
        {
            if session.is_over() || inputs >= MOST_INPUTS {
                return Ok(Next::AnotherTest);
            }
            let plan = match self.plan_or_solve(session, wanted, budget)? {
                Some(plan) => plan,
                None if inputs > 0 => return Ok(Next::AnotherTest),
                None => self.plan_from_the_start()?,
            };

            let sent = self.follow(session, &plan)?;
            inputs += sent;
            if session.test.first_unsafe_input.is_some() {
                // The rest of this test could show nothing for sure, and another would take the same risk.
                let is_reached = session.monitor.doubtful_items().contains(&self.graph.item(plan.goal));
                self.misses[plan.goal] = if is_reached { GIVEN_UP } else { self.misses[plan.goal] + 1 };
                return Ok(Next::AnotherTest);
            }
            if self.is_covered(session, plan.goal) {
                continue;
            }
            let is_empty = session.test.events.iter().all(|event| event.input.is_none() && event.output.is_none());
            // Another test would begin just as this one has, and the second try has taken every risk.
            let is_hopeless = is_empty && self.misses[plan.goal] > 0;
            self.misses[plan.goal] = if is_hopeless { GIVEN_UP } else { self.misses[plan.goal] + 1 };
            if sent == 0 && !is_empty {
                return Ok(Next::AnotherTest);
            }
        }
        Ok(Next::Stop)
    }

    /// A missed goal's witness may need a choice that the system does not make, and the samples may have no other way
    /// there. The solver then looks for one.
    fn plan_or_solve(&mut self, session: &mut Session, wanted: Wanted, budget: &Budget) -> Result<Option<Plan>> {
        let planned = self.plan(session, wanted)?;
        if planned.is_some() || !matches!(wanted, Wanted::Missed(1..)) || self.semantics.precision.is_complete() {
            return Ok(planned);
        }
        let missed = self.round.0.iter().filter(|&&goal| self.is_wanted(session, goal, wanted));
        let items: Set<ItemId> = missed.map(|&goal| self.graph.item(goal)).collect();
        let Some((node, run)) = self.possible_nodes(session).into_iter().choose(&mut self.random) else {
            return Ok(None);
        };
        let start = replay::Position { state: run.state, tokens: run.tokens };
        let path =
            symbolic::path_to_one_of(self.semantics, self.observer, start, |item| items.contains(&item), budget)?;
        let arcs = self.graph.add_path_from(node, &path.unwrap_or_default())?;
        let goal = arcs
            .iter()
            .flat_map(|&arc| self.graph.network.goals(arc))
            .copied()
            .find(|&goal| items.contains(&self.graph.item(goal)));
        Ok(goal.map(|goal| Plan { goal, arcs }))
    }

    /// A plan along the analysis's witness of a wanted goal, for a goal that is too far for `plan` to find.
    fn plan_from_the_start(&mut self) -> Result<Plan> {
        let goal = *self.round.0.last().expect("some goal is wanted");
        let path = self.analysis.witness(self.graph.item(goal))?;
        Ok(Plan { goal, arcs: self.graph.add_path(&path)? })
    }

    fn is_covered(&self, session: &Session, goal: Goal) -> bool {
        session.monitor.covered().get(self.graph.item(goal).index()).is_some_and(|covered| *covered)
    }

    fn is_wanted(&self, session: &Session, goal: Goal, wanted: Wanted) -> bool {
        match wanted {
            Wanted::Any => true,
            Wanted::Missed(misses) => self.misses[goal] == misses && !self.is_covered(session, goal),
        }
    }

    /// The uncovered goals that were missed least; `None` if none is left. No goal joins them, so all goals need a look
    /// only once each of them has been covered or missed again.
    fn wanted(&mut self, session: &Session) -> Option<Wanted> {
        while let Some(&first) = self.round.0.last() {
            if self.is_wanted(session, first, Wanted::Missed(self.round.1)) {
                return Some(Wanted::Missed(self.round.1));
            }
            self.round.0.pop();
        }
        let uncovered = || self.misses.indices().filter(|&goal| !self.is_covered(session, goal));
        let least = uncovered().map(|goal| self.misses[goal]).min().filter(|&least| least != GIVEN_UP)?;
        self.round = (uncovered().filter(|&goal| self.misses[goal] == least).rev().collect(), least);
        Some(Wanted::Missed(least))
    }

    /// The nodes that the system may be at, each with its run. A run with unknown values gives one example.
    pub(super) fn possible_nodes(&mut self, session: &mut Session) -> Vec<(NodeId, Run)> {
        self.nodes_like(session, None)
    }

    /// The same, where each unknown value is that of the state `like`, if there is one.
    fn nodes_like(&mut self, session: &mut Session, like: Option<&State>) -> Vec<(NodeId, Run)> {
        let mut found = Vec::new();
        for run in session.runs().iter() {
            let Some(state) = self.example(session, run, like) else { continue };
            let position = Position {
                state: ZoneState { state: state.clone(), ..ZoneState::default() },
                tokens: run.tokens.clone(),
            };
            found.push((self.graph.node(position, None), Run { state, ..run.clone() }));
        }
        found
    }

    /// The state of `run`, with values that its constraints allow for the unknown ones. `None` if none are found.
    fn example(&self, session: &mut Session, run: &Run, like: Option<&State>) -> Option<State> {
        if run.store.cells.is_empty() {
            return Some(run.state.clone());
        }
        let (animator, layout) = (session.monitor.tracker().successors.animator(), &self.semantics.layout);
        let mut conditions = run.store.constraints.clone();
        for &(cell, term) in &run.store.cells {
            conditions.extend(like.map(|like| animator.terms.equals(term, layout.get(like, cell))));
        }
        let mut solution = animator.solve(&conditions).ok()??;
        let solved = run.store.cells.iter().map(|&(cell, term)| (cell, solution.value(&animator.terms, term)));
        let solved: Map<CellId, i64> = solved.collect();
        let value = |cell| solved.get(&cell).copied().unwrap_or_else(|| layout.get(&run.state, cell));
        Some(layout.pack(self.semantics.model.cells(), value))
    }

    /// A shortest path to a wanted goal, if the system makes the choices that suit us.
    pub(super) fn plan(&mut self, session: &mut Session, wanted: Wanted) -> Result<Option<Plan>> {
        let mut starts: Vec<NodeId> = self.possible_nodes(session).into_iter().map(|(node, _)| node).collect();
        starts.sort_by_cached_key(|_| self.random.random::<u32>());
        self.graph.frontier.restart(starts);
        let growth_ends = self.graph.steps_computed + STEPS_PER_PLAN;
        while let Some((node, distance)) = self.graph.nearest(u64::MAX, growth_ends)? {
            // An input is only sent after silence, so not where the system is about to speak.
            let may_wait = !self.may_speak(session, node)?;
            let network = &self.graph.network;
            // Starting at a random arc varies the plans among those that are equally short.
            let arcs = network.leaving(node);
            let first = self.random.random_range(0..arcs.len().max(1));
            for &arc in arcs[first..].iter().chain(&arcs[..first]) {
                if !may_wait && step::has_input(&self.semantics.model, self.graph.choice(arc)) {
                    continue;
                }
                if let Some(&goal) = network.goals(arc).iter().find(|&&goal| self.is_wanted(session, goal, wanted)) {
                    return Ok(Some(Plan { goal, arcs: self.graph.frontier.path_through(network, arc) }));
                }
                self.graph.frontier.reach(network.arcs[arc].to, distance + 1, Some(arc));
            }
        }
        Ok(None)
    }

    /// Whether the system may give an output at `node`. Samples will do for its wide choices, as this only guides the
    /// plan.
    fn may_speak(&mut self, session: &mut Session, node: NodeId) -> Result<bool> {
        self.speaks.resize(self.graph.network.node_count(), None);
        if let Some(known) = self.speaks[node] {
            return Ok(known);
        }
        let successors = &mut session.monitor.tracker().successors;
        let state = self.graph.state(node);
        let steps = if self.semantics.precision.is_complete() {
            successors.own_steps(state)?
        } else {
            successors.zone_graph.stepper.steps_with_input(state, |input| input.is_none())?.into()
        };
        Ok(*self.speaks[node].insert(steps.iter().any(|step| !step.messages.is_empty())))
    }

    /// Sends the plan's inputs for as long as the system stays on it, and tells how many that were.
    pub(super) fn follow(&mut self, session: &mut Session, plan: &Plan) -> Result<usize> {
        let mut sent = 0;
        for &arc in &plan.arcs {
            let Some(message) = step::input(&self.semantics.model, self.graph.choice(arc)) else { continue };
            let from = self.graph.network.arcs[arc].from;
            let possible_nodes = self.nodes_like(session, Some(&self.graph.state(from).clone()));
            let Some((_, run)) = possible_nodes.iter().find(|(node, _)| *node == from) else { break };
            let input = session.event_for(run, &message);
            // An input that only some of the possible states allow is a last resort.
            let takes_risks = self.misses[plan.goal] > 0;
            if session.is_over() || !(takes_risks || session.is_safe(&input)?) {
                break;
            }
            session.send(input)?;
            sent += 1;
        }
        Ok(sent)
    }
}
