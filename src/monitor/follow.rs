//! Moves a set of runs on by one observation, after Tretmans' ioco.

use std::collections::VecDeque;
use std::rc::Rc;

use petgraph::graph::DiGraph;

use super::names::{Holders, Names};
use super::runs::{Gains, Run, Runs};
use crate::base::error::Error;
use crate::base::{Map, OrderedSet, Set, limits};
use crate::lang::program::{ActionId, Direction};
use crate::model::{Edge, EdgeId};
use crate::observer::Observer;
use crate::observer::follower::Follower;
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::step::{self, Message, Part, Step};
use crate::semantics::stepper::{self, Stepper, Trial};
use crate::trace::observation::{Observation, Pin, Seen, Sign};

/// Why a test cannot be followed any further.
pub enum Halt {
    TooManyRuns,
    Model(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Model(error)
    }
}

pub type Followed<T> = Result<T, Halt>;

pub struct Engine<'a> {
    pub semantics: &'a Semantics,
    pub holders: Holders,
    pub stepper: Stepper<'a>,
    follower: Follower<'a>,
    /// The steps that need no input, by state.
    own_steps: Map<State, Rc<[Step]>>,
    remembered_steps: usize,
}

impl<'a> Engine<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        let (stepper, follower) = (Stepper::new(semantics), Follower::new(observer, semantics));
        Engine {
            semantics,
            holders: Holders::new(semantics),
            stepper,
            follower,
            own_steps: Map::default(),
            remembered_steps: 0,
        }
    }

    /// The runs of a test that may begin in any of `states`.
    pub fn begin(&mut self, states: &[State]) -> Result<Runs, Error> {
        let mut runs = Runs::default();
        for state in states {
            let begun = self.follower.begin_in(state)?;
            let run = Run {
                state: state.clone(),
                tokens: begun.tokens,
                owed: Vec::new(),
                promised: Default::default(),
                names: Names::default(),
            };
            runs.add(run, Gains::default().with(&begun.items));
        }
        Ok(runs)
    }

    /// The steps that the system can take from `state` of its own accord.
    pub fn own_steps(&mut self, state: &State) -> Result<Rc<[Step]>, Error> {
        const MOST_REMEMBERED: usize = 20_000;
        if let Some(steps) = self.own_steps.get(state) {
            return Ok(steps.clone());
        }
        let model = &*self.semantics.model;
        let steps: Rc<[Step]> = self
            .stepper
            .steps_where(state, |_, edge| trial(edge, None, None), |choice| !step::has_input(model, choice))?
            .into();
        self.remembered_steps += 1 + steps.len();
        if self.remembered_steps > MOST_REMEMBERED {
            self.own_steps.clear();
            self.remembered_steps = 0;
        }
        self.own_steps.insert(state.clone(), steps.clone());
        Ok(steps)
    }

    /// `runs`, and all that they become by steps that show nothing.
    pub fn closure(&mut self, runs: &Runs) -> Followed<Runs> {
        let mut closed = runs.clone();
        let mut changed: VecDeque<usize> = (0..closed.0.len()).collect();
        while let Some(position) = changed.pop_front() {
            let (run, gains) = closed
                .0
                .get_index(position)
                .map(|(run, gains)| (run.clone(), gains.clone()))
                .expect("runs are only added");
            if !run.owed.is_empty() {
                continue;
            }
            for step in self.own_steps(&run.state)?.iter().filter(|step| step.messages.is_empty()) {
                let (next, gains) = self.enter(&run, &gains, step, run.names.clone())?;
                changed.extend(closed.add(next, gains));
            }
            within_limit(&closed)?;
        }
        Ok(closed)
    }

    /// The run after `step` has shown its first message, if it has any.
    fn enter(&mut self, run: &Run, gains: &Gains, step: &Step, names: Names) -> Result<(Run, Gains), Error> {
        self.stepper.check_invariant(&step.target)?;
        let advanced = self.follower.advance(&run.tokens, &run.state, step)?;
        let owed = step.messages.iter().skip(1).rev().cloned().collect();
        Ok(self.settle(
            Run { state: step.target.clone(), tokens: advanced.tokens, owed, promised: advanced.items, names },
            gains,
        ))
    }

    /// A step counts once it owes nothing more.
    fn settle(&self, mut run: Run, gains: &Gains) -> (Run, Gains) {
        if !run.owed.is_empty() {
            return (run, gains.clone());
        }
        run.names.release(&self.holders, self.semantics, &run.state);
        let gains = gains.with(&std::mem::take(&mut run.promised));
        (run, gains)
    }

    /// Empty if no run explains the observation.
    pub fn after(&mut self, runs: &Runs, observation: &Observation) -> Followed<Runs> {
        let pins = observation.pins.as_deref();
        let before = if pins.is_some() { runs.clone() } else { self.closure(runs)? };
        match &observation.sign {
            Sign::Quiet => self.silent_ones(before),
            Sign::Message { action: None, .. } => Ok(Runs::default()),
            Sign::Message { direction: Direction::Input, action: Some(action), arguments } => {
                self.after_input(&before, *action, arguments, pins)
            }
            Sign::Message { direction: Direction::Output, action: Some(action), arguments } => {
                self.after_output(&before, pins, |engine, names, message| {
                    engine.fit(names, message?, *action, arguments)
                })
            }
            Sign::Step => {
                self.after_output(&before, pins, |_, names, message| message.is_none().then(|| names.clone()))
            }
        }
    }

    /// The runs after an output that no trace has shown yet, whichever it is.
    pub fn after_any_output(&mut self, runs: &Runs) -> Followed<Runs> {
        let before = self.closure(runs)?;
        self.after_output(&before, None, |_, names, message| message.map(|_| names.clone()))
    }

    /// `fits` is given a run's names and the next message of a step, and gives the names afterwards if it is the one.
    fn after_output(
        &mut self,
        runs: &Runs,
        pins: Option<&[Pin]>,
        fits: impl Fn(&Self, &Names, Option<&Message>) -> Option<Names>,
    ) -> Followed<Runs> {
        let mut next = Runs::default();
        for (run, gains) in &runs.0 {
            if let Some((message, rest)) = run.owed.split_last() {
                if let Some(names) = fits(self, &run.names, Some(message)).filter(|_| pins.is_none()) {
                    let (run, gains) = self.settle(Run { owed: rest.to_vec(), names, ..run.clone() }, gains);
                    next.add(run, gains);
                }
                continue;
            }
            let steps =
                if pins.is_some() { self.steps(&run.state, None, pins)?.into() } else { self.own_steps(&run.state)? };
            for step in steps.iter() {
                if let Some(names) = fits(self, &run.names, step.messages.first()) {
                    let (run, gains) = self.enter(run, gains, step, names)?;
                    next.add(run, gains);
                }
            }
            within_limit(&next)?;
        }
        Ok(next)
    }

    fn fit(&self, names: &Names, message: &Message, action: ActionId, seen: &[Seen]) -> Option<Names> {
        let program = self.semantics.model.program();
        let mut names = (message.action == action).then(|| names.clone())?;
        let mut arguments = seen.iter().zip(&message.arguments).zip(&program.actions[action].parameters);
        let all_fit = arguments.all(|((seen, &value), &cell)| match seen {
            Seen::Unknown => true,
            Seen::Value(seen) => *seen == value,
            Seen::Name(name) => {
                self.holders.slot(&program.cells[cell].ty, value).is_some_and(|slot| names.tie(slot, name))
            }
            Seen::Foreign => false,
        });
        all_fit.then_some(names)
    }

    /// The values of an input's arguments for `run`, as far as they are known, and its names afterwards.
    pub fn input_values(&self, run: &Run, action: ActionId, seen: &[Seen]) -> Option<(Vec<Option<i64>>, Names)> {
        let (program, mut names) = (self.semantics.model.program(), run.names.clone());
        let values = seen.iter().zip(&program.actions[action].parameters).map(|(seen, &cell)| match seen {
            Seen::Unknown => Some(None),
            Seen::Value(value) => Some(Some(*value)),
            Seen::Name(name) => {
                names.take_slot(&self.holders, self.semantics, &run.state, &program.cells[cell].ty, name).map(Some)
            }
            Seen::Foreign => None,
        });
        Some((values.collect::<Option<_>>()?, names))
    }

    fn after_input(&mut self, runs: &Runs, action: ActionId, seen: &[Seen], pins: Option<&[Pin]>) -> Followed<Runs> {
        let mut next = Runs::default();
        for (run, gains) in runs.0.iter().filter(|(run, _)| run.owed.is_empty()) {
            let Some((values, names)) = self.input_values(run, action, seen) else { continue };
            for step in self.steps(&run.state, Some((action, &values)), pins)? {
                let (run, gains) = self.enter(run, gains, &step, names.clone())?;
                next.add(run, gains);
                within_limit(&next)?;
            }
        }
        Ok(next)
    }

    /// The steps with this input, or with none, and if there are pins with just those edges.
    fn steps(
        &mut self,
        state: &State,
        input: Option<(ActionId, &[Option<i64>])>,
        pins: Option<&[Pin]>,
    ) -> Result<Vec<Step>, Error> {
        let model = &*self.semantics.model;
        let edge_trial = |id: EdgeId, edge: &Edge| match pins.map(|pins| pins.iter().find(|pin| pin.edge == id)) {
            Some(None) if stepper::can_intrude(edge) => Trial::Offered,
            Some(None) => Trial::Skip,
            Some(pin) => trial(edge, input, pin),
            // An edge that acts alone and has no input cannot be part of a step that has one.
            None if edge.sync.is_none() && edge.input.is_none() => Trial::Skip,
            None => trial(edge, input, None),
        };
        let is_wanted = |choice: &[Part]| {
            let mut inputs = choice.iter().filter_map(|part| Some((model.edges[part.edge].input?, &part.values)));
            let has_the_input = match (inputs.next(), input) {
                (Some((ours, values)), Some((theirs, known))) => {
                    ours == theirs
                        && values.iter().zip(known).all(|(value, known)| known.is_none_or(|known| known == *value))
                }
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            };
            has_the_input
                && pins.is_none_or(|pins| choice.iter().map(|part| part.edge).eq(pins.iter().map(|pin| pin.edge)))
        };
        self.stepper.steps_where(state, edge_trial, is_wanted)
    }

    /// Of runs that are closed under silent steps, those that can stay silent for ever: they wait for an input, are
    /// stuck, or are on a cycle of silent steps.
    fn silent_ones(&mut self, mut runs: Runs) -> Followed<Runs> {
        runs.0.retain(|run, _| run.owed.is_empty());
        let states: OrderedSet<State> = runs.0.keys().map(|run| run.state.clone()).collect();
        let mut silent: Set<usize> = Set::default();
        let mut links = Vec::new();
        for (position, state) in states.iter().enumerate() {
            let steps = self.own_steps(state)?;
            let targets = steps
                .iter()
                .filter(|step| step.messages.is_empty())
                .filter_map(|step| states.get_index_of(&step.target));
            links.extend(targets.map(|target| (position as u32, target as u32)));
            silent.extend(steps.is_empty().then_some(position));
        }
        silent.extend(links.iter().filter(|(from, to)| from == to).map(|&(from, _)| from as usize));
        let components = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(links));
        silent.extend(components.iter().filter(|component| component.len() > 1).flatten().map(|node| node.index()));
        runs.0.retain(|run, _| states.get_index_of(&run.state).is_some_and(|position| silent.contains(&position)));
        Ok(runs)
    }

    pub fn can_fall_silent(&mut self, runs: &Runs) -> Followed<bool> {
        let closed = self.closure(runs)?;
        Ok(!self.silent_ones(closed)?.is_empty())
    }
}

fn within_limit(runs: &Runs) -> Followed<()> {
    if runs.0.len() > limits::RUNS { Err(Halt::TooManyRuns) } else { Ok(()) }
}

/// The values to try on `edge` for a step with this input, or with none. A search may sample; a verdict may not.
fn trial(edge: &Edge, input: Option<(ActionId, &[Option<i64>])>, pin: Option<&Pin>) -> Trial {
    let mut pattern = match (edge.input, input) {
        (None, _) => Vec::new(),
        (Some(own), Some((action, values))) if own == action => values.to_vec(),
        _ if stepper::can_intrude(edge) => return Trial::Offered,
        _ => return Trial::Skip,
    };
    for position in 0..edge.selects().len() {
        pattern.push(match pin.map(|pin| &pin.selects[position]) {
            Some(Seen::Value(value)) => Some(*value),
            Some(Seen::Foreign) => return Trial::Skip,
            _ => None,
        });
    }
    match pattern.iter().copied().collect() {
        Some(values) => Trial::Exactly(values),
        None => Trial::Pattern(pattern),
    }
}
