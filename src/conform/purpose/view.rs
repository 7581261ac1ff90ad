//! The model as a tester sees it, its determinised suspension automaton: internal steps are hidden, silence is an
//! event, and each event has one successor. A state is a set of the monitor's runs, so a test case and the monitor
//! agree.

use std::collections::BTreeSet;

use super::case::{Label, Quiescence};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{grouped, limits};
use crate::conform::monitor::limit::Limit;
use crate::conform::monitor::runs::{Run, Runs};
use crate::conform::monitor::successors::WIDE;
use crate::conform::monitor::tracker::Tracker;
use crate::criteria::Observer;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::model::EdgeId;
use crate::model::lang::program::Direction;
use crate::model::lang::types;
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::{self, Message};
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

/// A set of runs that is closed under internal steps.
pub struct Closed(Runs);

/// Roughly, the bytes of a set of runs, and of each run in it apart from its state.
const SET_BYTES: usize = 200;
const RUN_BYTES: usize = 400;

pub struct View<'a> {
    pub semantics: &'a Semantics,
    tracker: Tracker<'a>,
}

impl TransitionSystem for View<'_> {
    type State = Runs;
    type Label = Label;

    fn initial(&mut self) -> Result<Runs> {
        self.tracker.begin(&[self.semantics.initial_state()])
    }

    fn successors(&mut self, from: &Runs, budget: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        let closed = self.close(from)?;
        into.extend(self.stimuli(&closed, budget)?);
        into.extend(self.reactions(&closed, budget)?);
        Ok(self.semantics.precision)
    }

    fn bytes(runs: &Runs) -> usize {
        SET_BYTES + runs.iter().map(|run| RUN_BYTES + size_of_val(&run.state[..])).sum::<usize>()
    }
}

impl<'a> View<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        View { semantics, tracker: Tracker::new(semantics, observer) }
    }

    pub fn close(&mut self, runs: &Runs) -> Result<Closed> {
        self.check_width(runs)?;
        let closed = self.tracker.closure(runs).map_err(reworded)?;
        self.check_width(&closed)?;
        Ok(Closed(closed))
    }

    /// A test case lists every output that is allowed, so it cannot make do with samples of the system's choices.
    fn check_width(&self, runs: &Runs) -> Result<()> {
        let model = &*self.semantics.model;
        let is_wide = |&&edge: &&EdgeId| {
            types::valuation_count(&model.bound_types(edge)[model.edges[edge].argument_count..]) > WIDE
        };
        let locations = runs.iter().flat_map(|run| self.semantics.locations(&run.state));
        let Some(&edge) = locations.flat_map(|location| &model.locations[location].leaving).find(is_wide) else {
            return Ok(());
        };
        let message = format!("this edge selects among more than {WIDE} values, which is the limit for a test case");
        Err(Error::at(&model.edges[edge].span, message)
            .with_kind(ErrorKind::Limit)
            .help("`obscov run --purpose` has no such limit"))
    }

    /// Every output that may come next, and silence if it may, each with the runs afterwards.
    pub fn reactions(&mut self, closed: &Closed, budget: &Budget) -> Result<Transitions<Self>, Abort> {
        let mut reactions = Vec::new();
        for output in self.next_outputs(closed)? {
            check(budget)?;
            let next = self.after(&closed.0, sign(Direction::Output, &output))?;
            reactions.push((Label::Output(output), next));
        }

        let silent = self.after(&closed.0, Sign::Quiet)?;
        if !silent.is_empty() {
            let kinds: BTreeSet<Quiescence> = silent.iter().map(|run| self.quiescence(run)).collect::<Result<_>>()?;
            reactions.push((Label::Quiet(kinds.into_iter().collect()), silent));
        }
        Ok(reactions)
    }

    fn next_outputs(&mut self, closed: &Closed) -> Result<BTreeSet<Message>> {
        let mut outputs = BTreeSet::new();
        for run in closed.0.iter() {
            if let Some(pending) = run.pending.last() {
                outputs.insert(pending.clone());
            } else {
                let steps = self.tracker.successors.own_steps(&run.state)?;
                outputs.extend(steps.iter().filter_map(|step| step.messages.first().cloned()));
            }
        }
        Ok(outputs)
    }

    /// Why `run`, which may stay silent, does.
    fn quiescence(&mut self, run: &Run) -> Result<Quiescence> {
        let successors = &mut self.tracker.successors;
        Ok(if !successors.own_steps(&run.state)?.is_empty() {
            Quiescence::Livelock
        } else if !successors.zone_graph.stepper.has_any_step(&run.state)? {
            Quiescence::Deadlock
        } else {
            Quiescence::Waiting
        })
    }

    /// The inputs that are safe to send, each with the runs afterwards. Wide arguments are sampled.
    fn stimuli(&mut self, closed: &Closed, budget: &Budget) -> Result<Transitions<Self>, Abort> {
        let mut inputs = BTreeSet::new();
        for run in closed.0.iter().filter(|run| !run.has_pending_output()) {
            let offered = self.tracker.successors.zone_graph.stepper.offered(&run.state)?;
            inputs.extend(offered.iter().filter_map(|joined| step::input(&self.semantics.model, &joined.choice)));
        }
        let mut stimuli = Vec::new();
        for input in inputs {
            stimuli.extend(self.after_safe(closed, &input, budget)?.map(|next| (Label::Input(input), next)));
        }
        Ok(stimuli)
    }

    /// The runs after `input`, if every run can take it. The model promises nothing about a system that cannot.
    pub fn after_safe(&mut self, closed: &Closed, input: &Message, budget: &Budget) -> Result<Option<Runs>, Abort> {
        let mut united = Runs::default();
        for alone in closed.0.each_alone() {
            check(budget)?;
            let next = self.after(&alone, sign(Direction::Input, input))?;
            if next.is_empty() {
                return Ok(None);
            }
            united.add_all(next);
        }
        united.sort();
        Ok(Some(united))
    }

    /// Whether some run can take `input`.
    pub fn is_possible(&mut self, closed: &Closed, input: &Message) -> Result<bool> {
        Ok(!self.after(&closed.0, sign(Direction::Input, input))?.is_empty())
    }

    /// The runs after `sign`. They are sorted, so that equal sets have equal hashes.
    fn after(&mut self, runs: &Runs, sign: Sign) -> Result<Runs> {
        let mut next = self.tracker.after(runs, &Observation::new(sign, String::new())).map_err(reworded)?;
        next.sort();
        Ok(next)
    }
}

fn check(budget: &Budget) -> Result<(), Abort> {
    budget.cut(0).map_or(Ok(()), |cut| Err(Abort::Cut(cut)))
}

fn sign(direction: Direction, message: &Message) -> Sign {
    let arguments = message.arguments.iter().copied().map(Seen::Value).collect();
    Sign::Message { direction, action: Some(message.action), arguments }
}

/// Words the monitor's limit on runs for one who has given no trace.
fn reworded(error: Error) -> Error {
    if !Limit::Runs.caused(&error) {
        return error;
    }
    let most = grouped(limits::RUNS);
    Error::limit(format!("more than {most} runs of the model look the same to a tester, which is the limit"))
}
