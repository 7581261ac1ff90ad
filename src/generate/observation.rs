//! Chooses the arguments of observation calls: those whose answers show what a test has changed.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedMap, OrderedSet};
use crate::criteria::replay::Path;
use crate::engines::symbolic;
use crate::model::lang::program::{ActionId, CellId};
use crate::model::refinement::Refinement;
use crate::model::{Edge, Model};
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::offers::{self, Offer};
use crate::semantics::step::{self, Message, Step, Values};
use crate::semantics::stepper::Pattern;
use crate::semantics::zone_graph::ZoneGraph;

/// The calls of one input at one point of a test.
const MOST_CALLS: usize = 8;
/// The steps that the system may take by itself between a call and its answer.
const MOST_STEPS_TO_ANSWER: usize = 8;
/// The valuations of one edge that are tried in each state, and the concrete inputs that are tried for a refined one.
const MOST_TRIED: u64 = 1 << 16;

/// `semantics` with samples for the edges whose valuations are too many to try at each point of a test, if it has such.
pub fn narrowed(semantics: &Semantics) -> Option<Semantics> {
    semantics.offers.iter().any(|offer| offer.count() > MOST_TRIED).then(|| {
        semantics.offering(offers::offers(&semantics.model, MOST_TRIED, |edge| match &semantics.offers[edge] {
            Offer::Sample(sample) | Offer::Computed(sample) => sample.clone(),
            Offer::All(_) => offers::near_constants(&semantics.model, edge),
        }))
    })
}

/// One way in which the model takes a call and answers it.
#[derive(Clone)]
pub struct Call {
    pub arguments: Values,
    pub path: Path,
    pub target: State,
    pub answer: Vec<Message>,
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
        self.graph.stepper.watch(self.budget);
        let chosen = self.revealing(change, usable);
        if self.graph.stepper.unwatch().is_some() { Ok(Vec::new()) } else { chosen }
    }

    fn revealing(&mut self, change: &Change, usable: impl Fn(&Call) -> bool) -> Result<Vec<Call>> {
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
        let mut ways: OrderedMap<&Values, Vec<&Call>> = OrderedMap::default();
        for call in offered.iter().filter(|call| usable(call)) {
            ways.entry(&call.arguments).or_default().push(call);
        }

        let (answers_now, mut chosen) = (answers(&offered), OrderedMap::<&Values, &Call>::default());
        for state in earlier {
            let then = if is_wide { self.each_of(state, ways.keys().copied()) } else { self.offered(state)? };
            let answers_then = answers(&then);
            let is_news = |arguments: &&Values| answers_then.get(arguments) != answers_now.get(arguments);
            let differing = ways.keys().copied().filter(is_news).filter(|own| !chosen.contains_key(own));
            for arguments in both_ends(differing.collect(), MOST_CALLS - chosen.len()) {
                // Of several ways to take the call, as at different times, one with a new answer shows the most.
                let is_old =
                    |call: &&&Call| answers_then.get(arguments).is_some_and(|old| old.contains(&call.answer[..]));
                chosen.extend(ways[arguments].iter().min_by_key(is_old).map(|&call| (arguments, call)));
            }
        }
        if chosen.is_empty() {
            let echo = self.echo(change);
            let likeness = |arguments: &Values| {
                arguments.iter().zip(&echo).filter(|(own, wanted)| Some(**own) == **wanted).count()
            };
            let likest = ways.iter().rev().max_by_key(|(arguments, _)| likeness(arguments));
            chosen.extend(likest.map(|(&arguments, calls)| (arguments, calls[0])));
        }
        Ok(chosen.into_values().cloned().collect())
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
        let (semantics, input, budget) = (self.graph.stepper.semantics, self.input, self.budget);
        let solved = |before| symbolic::revealing_arguments(semantics, before, change.now, input, MOST_CALLS, budget);
        let mut arguments: OrderedSet<Values> = OrderedSet::default();
        arguments.extend(self.echo(change).into_iter().collect::<Option<Values>>());
        arguments.extend(earlier.iter().flat_map(|state| solved(Some(&state[..]))));
        arguments.extend(samples.into_iter().map(|call| call.arguments));
        let calls = self.each_of(change.now, arguments.iter());
        if calls.is_empty() { self.each_of(change.now, solved(None).iter()) } else { calls }
    }

    fn refinement(&self) -> Option<&'a Refinement> {
        self.model().refined_inputs.iter().find(|refinement| refinement.action == self.input)
    }

    /// The calls of a refined input, each by the fewest concrete inputs, as far as a short search finds them.
    fn refined(&mut self, state: &State, refinement: &Refinement) -> Vec<Call> {
        let (model, semantics, input) = (self.model(), self.graph.stepper.semantics, Some(self.input));
        let mut paths: OrderedMap<State, Path> = [(state.clone(), Path::new())].into_iter().collect();
        let (mut calls, mut expanded, mut tried) = (Vec::new(), 0, 0);
        while let Some((state, path)) = paths.get_index(expanded).filter(|_| tried < MOST_TRIED) {
            let (state, path) = (state.clone(), path.clone());
            expanded += 1;
            let is_part = |id, edge: &Edge| {
                edge.process == refinement.process || model.observed_input(id) == input || edge.sync.is_some()
            };
            for joined in self.graph.stepper.offered_with(&state, is_part).unwrap_or_default() {
                let Ok(Some(step)) = self.graph.stepper.run(&state, joined) else { continue };
                let is_complete = step.choice.iter().any(|part| model.observed_input(part.edge) == input);
                let is_concrete = model.edges[step.choice[0].edge].process == refinement.process;
                let path = [&path[..], &[step.choice]].concat();
                if is_complete {
                    let arguments =
                        refinement.arguments.iter().map(|&cell| semantics.layout.get(&state, cell)).collect();
                    calls.push(self.answered(Call {
                        arguments,
                        path,
                        target: step.target,
                        answer: step.messages.to_vec(),
                    }));
                } else if is_concrete {
                    tried += 1;
                    paths.entry(step.target).or_insert(path);
                }
            }
        }
        calls
    }

    fn offered(&mut self, state: &State) -> Result<Vec<Call>> {
        if let Some(refinement) = self.refinement() {
            return Ok(self.refined(state, refinement));
        }
        let steps = match self.graph.calls(state, &[self.input]) {
            Err(error) if error.is_limit() => Vec::new(),
            steps => steps?,
        };
        Ok(steps.into_iter().filter_map(|step| self.made_by(step)).collect())
    }

    /// The calls with these arguments. One that meets a limit or a model error is no observation.
    pub fn each_of<'v>(&mut self, state: &State, arguments: impl Iterator<Item = &'v Values>) -> Vec<Call> {
        if let Some(refinement) = self.refinement() {
            let wanted = BTreeSet::from_iter(arguments);
            return self
                .refined(state, refinement)
                .into_iter()
                .filter(|call| wanted.contains(&call.arguments))
                .collect();
        }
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
            calls.extend(steps.into_iter().flatten().filter_map(|step| self.made_by(step)));
        }
        calls
    }

    fn made_by(&mut self, step: Step) -> Option<Call> {
        let (input, outputs) = step.messages.split_first()?;
        let (arguments, answer) = (input.arguments.clone(), outputs.to_vec());
        Some(self.answered(Call { arguments, path: vec![step.choice], target: step.target, answer }))
    }

    /// If `call` has no output, the system's own steps up to one belong to it, provided that the system has no choice in
    /// them and the model no clocks.
    fn answered(&mut self, call: Call) -> Call {
        let call = self.followed_up(call);
        let (mut longer, most_steps) = (call.clone(), call.path.len() + MOST_STEPS_TO_ANSWER);
        while longer.answer.is_empty() && longer.path.len() < most_steps && !self.model().is_timed() {
            let steps = self.graph.stepper.steps_with_input(&longer.target, |input| input.is_none());
            let Ok([next]) = <[Step; 1]>::try_from(steps.unwrap_or_default()) else { break };
            longer.path.push(next.choice);
            (longer.target, longer.answer) = (next.target, next.messages.to_vec());
            longer = self.followed_up(longer);
        }
        if longer.answer.is_empty() { call } else { longer }
    }

    fn followed_up(&mut self, mut call: Call) -> Call {
        for step in self.graph.stepper.follow_ups(&call.target).unwrap_or_default() {
            call.path.push(step.choice);
            call.answer.extend(step.messages);
            call.target = step.target;
        }
        call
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
