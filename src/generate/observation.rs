//! Chooses the arguments of observation calls: those whose answers show what a test has changed.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedMap, OrderedSet};
use crate::criteria::replay::Path;
use crate::engines::symbolic;
use crate::model::lang::program::{ActionId, CellId};
use crate::model::{Edge, Model};
use crate::semantics::layout::State;
use crate::semantics::step::{self, Message, Step, Values};
use crate::semantics::stepper::Pattern;
use crate::semantics::zone_graph::ZoneGraph;

/// The calls of one input at one point of a test.
const MOST_CALLS: usize = 8;
/// The steps that the system may take by itself between a call and its answer.
const MOST_STEPS_TO_ANSWER: usize = 8;

/// One way in which the model takes a call and answers it.
#[derive(Clone)]
pub struct Call {
    pub arguments: Values,
    pub path: Path,
    pub target: State,
    answer: Vec<Message>,
}

/// What an observation is to reveal.
pub struct Change<'s> {
    pub now: &'s State,
    /// The states to tell `now` from, the most important first.
    pub earlier: Vec<&'s State>,
    /// The input that was last sent. If no answer has changed, its arguments point to what might have.
    pub last_input: Option<Message>,
}

pub struct Caller<'g, 'a> {
    pub graph: &'g mut ZoneGraph<'a>,
    pub budget: &'g Budget,
    pub input: ActionId,
}

impl<'a> Caller<'_, 'a> {
    fn model(&self) -> &'a Model {
        &self.graph.stepper.semantics.model
    }

    /// The `usable` calls whose answers differ from those in an earlier state or, if there are none, one other.
    pub fn choose(&mut self, change: &Change, usable: impl Fn(&Call) -> bool) -> Result<Vec<Call>> {
        let (model, semantics) = (self.model(), self.graph.stepper.semantics);
        let has_parameters = !model.program().actions[self.input].parameters.is_empty();
        let earlier: OrderedSet<&State> =
            change.earlier.iter().copied().filter(|&state| has_parameters && state != change.now).collect();

        let mut offered = self.offered(change.now)?;
        let is_wide =
            has_parameters && semantics.sampled_edges().any(|edge| model.edges[edge].input == Some(self.input));
        if is_wide {
            offered = self.with_more_arguments(offered, change, &earlier);
        }
        let mut first_ways: OrderedMap<&Values, &Call> = OrderedMap::default();
        for call in offered.iter().filter(|call| usable(call)) {
            first_ways.entry(&call.arguments).or_insert(call);
        }

        let (answers_now, mut chosen) = (answers(&offered), OrderedSet::default());
        for state in earlier {
            let then = if is_wide { self.each_of(state, first_ways.keys().copied()) } else { self.offered(state)? };
            let answers_then = answers(&then);
            let is_news = |arguments: &&Values| answers_then.get(arguments) != answers_now.get(arguments);
            let differing = first_ways.keys().copied().filter(is_news).filter(|own| !chosen.contains(own));
            chosen.extend(both_ends(differing.collect(), MOST_CALLS - chosen.len()));
        }
        if chosen.is_empty() {
            let echo = self.echo(change);
            let likeness = |arguments: &Values| {
                arguments.iter().zip(&echo).filter(|(own, wanted)| Some(**own) == **wanted).count()
            };
            chosen.extend(first_ways.keys().copied().rev().max_by_key(|arguments| likeness(arguments)));
        }
        Ok(chosen.into_iter().map(|arguments| first_ways[arguments].clone()).collect())
    }

    /// For each parameter, the argument of the last input that has the same name, if it fits.
    fn echo(&self, change: &Change) -> Pattern {
        let (actions, cells) = (&self.model().program().actions, self.model().cells());
        let given =
            change.last_input.iter().flat_map(|last| actions[last.action].parameters.iter().zip(&last.arguments));
        let argument = |&own: &CellId| {
            let (_, &value) = given.clone().find(|&(&other, _)| cells[other].name == cells[own].name)?;
            cells[own].ty.contains(value).then_some(value)
        };
        actions[self.input].parameters.iter().map(argument).collect()
    }

    /// The samples of a wide range seldom have the value that the test has used, so the solver adds to them.
    fn with_more_arguments(&mut self, samples: Vec<Call>, change: &Change, earlier: &OrderedSet<&State>) -> Vec<Call> {
        let semantics = self.graph.stepper.semantics;
        let mut arguments: OrderedSet<Values> = OrderedSet::default();
        arguments.extend(self.echo(change).into_iter().collect::<Option<Values>>());
        for state in earlier {
            arguments.extend(symbolic::revealing_arguments(
                semantics,
                [state, change.now],
                self.input,
                MOST_CALLS,
                self.budget,
            ));
        }
        arguments.extend(samples.into_iter().map(|call| call.arguments));
        self.each_of(change.now, arguments.iter())
    }

    fn offered(&mut self, state: &State) -> Result<Vec<Call>> {
        let steps = match self.graph.calls(state, &[self.input]) {
            Err(error) if error.is_limit() => Vec::new(),
            steps => steps?,
        };
        Ok(steps.into_iter().filter_map(|step| self.answered(step)).collect())
    }

    /// The calls with these arguments. One that meets a limit or a model error is no observation.
    pub fn each_of<'v>(&mut self, state: &State, arguments: impl Iterator<Item = &'v Values>) -> Vec<Call> {
        let (model, input, mut calls) = (self.model(), self.input, Vec::new());
        for arguments in arguments {
            let pattern = |_, edge: &Edge| {
                let known = if edge.input == Some(input) { &arguments[..] } else { &[] };
                let is_part = edge.input == Some(input) || (edge.input.is_none() && edge.sync.is_some());
                is_part.then(|| (0..edge.bound.len()).map(|position| known.get(position).copied()).collect())
            };
            let among = None::<std::iter::Empty<_>>;
            let steps =
                self.graph.stepper.all_matching(state.into(), among, pattern, |choice| step::has_input(model, choice));
            calls.extend(steps.into_iter().flatten().filter_map(|step| self.answered(step)));
        }
        calls
    }

    /// The call that `first` makes. If that step has no output, the system's own steps up to one belong to the call,
    /// provided that it has no choice in them and the model no clocks.
    fn answered(&mut self, first: Step) -> Option<Call> {
        let (input, outputs) = first.messages.split_first()?;
        let Step { choice, target, .. } = first.clone();
        let call = Call { arguments: input.arguments.clone(), path: vec![choice], target, answer: outputs.to_vec() };

        let mut longer = call.clone();
        while longer.answer.is_empty() && longer.path.len() <= MOST_STEPS_TO_ANSWER && !self.model().is_timed() {
            let steps = self.graph.stepper.steps_with_input(&longer.target, |input| input.is_none());
            let Ok([next]) = <[Step; 1]>::try_from(steps.unwrap_or_default()) else { break };
            longer.path.push(next.choice);
            (longer.target, longer.answer) = (next.target, next.messages.to_vec());
        }
        Some(if longer.answer.is_empty() { call } else { longer })
    }
}

/// For each list of arguments, all that the model may answer.
fn answers(calls: &[Call]) -> BTreeMap<&Values, BTreeSet<&[Message]>> {
    let mut answers: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for call in calls {
        answers.entry(&call.arguments).or_default().insert(&call.answer[..]);
    }
    answers
}

/// The first and the last of `list`, `most` in all. Where a range of arguments shows a change, its ends show its extent.
fn both_ends<T>(mut list: Vec<T>, most: usize) -> Vec<T> {
    if list.len() > most {
        list.drain(most.div_ceil(2)..list.len() - most / 2);
    }
    list
}
