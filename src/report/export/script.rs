//! A test as code must run it: with the silences that the model demands, and the choices that it leaves to the system.
//!
//! A generated test follows one run of the model. Test code sees only outputs, so it has to accept whatever any run
//! with the same inputs may show, and nothing else.

use serde::Serialize;

use super::ending::{self, Ending};
use crate::api::coverage::Coverage;
use crate::api::options::SEARCH_TIME;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, Set};
use crate::conform::monitor::runs::{Gains, Runs};
use crate::conform::monitor::tracker::Tracker;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::formats::trace::write::{self, Event};
use crate::generate::test::Test;
use crate::model::lang::program::Direction;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::step::Message;

/// How many outputs the system may choose among in one state.
pub(super) const MAX_CHOICES: usize = 4096;

#[derive(Default, Serialize)]
pub struct Script {
    pub name: String,
    pub lines: Vec<Line>,
    /// Empty if the lines go on to the silence that must follow.
    pub ending: Ending<Event>,
    /// The states of the ending from which the system never falls silent.
    pub endless: Vec<usize>,
}

impl Script {
    /// How many events it lists besides its lines: the system's other choices, and the ending.
    pub fn choice_count(&self) -> usize {
        self.lines.iter().map(|line| line.others.len()).chain(self.ending.iter().map(Vec::len)).sum()
    }
}

/// An input to send, or an output or a silence to expect.
#[derive(Serialize)]
pub struct Line {
    #[serde(flatten)]
    pub event: Event,
    /// What else the model allows here. After one of these, the test cannot go on.
    pub others: Vec<Event>,
}

/// Fails on a model whose tests no script can express.
pub fn check(model: &Model) -> Result<()> {
    if model.is_timed() {
        let message = "cannot export the tests of a model with clocks in this form: it keeps no time";
        return Err(Error::usage(message).help("`--template pytest` and `--template rust` do, as does `obscov run`"));
    }
    Ok(())
}

/// The error for a test that this form cannot express.
pub fn refusal(message: String) -> Error {
    Error::usage(message).help("write the suite as .jsonl or .csv, and play it with `obscov run`")
}

pub fn scripts(coverage: &Coverage, tests: &[Test]) -> Result<Vec<Script>> {
    let semantics = coverage.semantics();
    check(&semantics.model)?;
    let mut builder = ScriptBuilder {
        model: &semantics.model,
        is_graphwalker_model: !coverage.loaded.provenance.drawn_steps.is_empty(),
        tracker: Tracker::new(semantics, coverage.observer()),
        budget: budget(coverage),
        wide_edges: wide_edges(semantics),
    };
    for_each_test(tests, |test| builder.script(test))
}

pub(super) fn for_each_test<S>(tests: &[Test], mut script: impl FnMut(&Test) -> Result<S>) -> Result<Vec<S>> {
    let refuse = |test: &Test, cause: Error| {
        refusal(format!("cannot export {}: {}", test.name, cause.message())).with_kind(cause.kind())
    };
    tests.iter().map(|test| script(test).map_err(|cause| refuse(test, cause))).collect()
}

pub(super) fn budget(coverage: &Coverage) -> Budget {
    coverage.options.budget(SEARCH_TIME).with_grace()
}

pub(super) fn check_budget(budget: &Budget) -> Result<()> {
    budget.cut(0).map_or(Ok(()), |cut| Err(Error::limit(format!("{cut} while working out what the system may do"))))
}

/// The edges that need no input and have too many values to list.
pub(super) fn wide_edges(semantics: &Semantics) -> Set<EdgeId> {
    semantics.sampled_edges().filter(|&edge| semantics.model.edges[edge].input.is_none()).collect()
}

pub(super) fn too_many_choices() -> Error {
    Error::limit("the system may choose among more values than test code can list")
}

/// Fails if an output has an opaque name that the test has not sent. The system picks such a name, so test code
/// cannot compare it with a constant.
pub(super) fn refuse_fresh_output_names(model: &Model, test: &Test) -> Result<()> {
    let mut sent = Set::default();
    for message in test.steps.iter().flat_map(|step| &step.messages) {
        let action = &model.program().actions[message.action];
        for (&cell, &value) in action.parameters.iter().zip(&message.arguments) {
            let parameter = &model.cells()[cell];
            let is_new = parameter.ty.as_opaque().is_some() && sent.insert(parameter.ty.format(value));
            if is_new && action.direction == Direction::Output {
                let (name, output) = (&parameter.name, &action.name);
                return Err(Error::usage(format!(
                    "the system picks the `{name}` of {output}, which no test can foresee"
                )));
            }
        }
    }
    Ok(())
}

/// An input or output, or `None` for quiescence.
type Label = Option<Message>;

struct ScriptBuilder<'a> {
    model: &'a Model,
    is_graphwalker_model: bool,
    tracker: Tracker<'a>,
    budget: Budget,
    wide_edges: Set<EdgeId>,
}

impl ScriptBuilder<'_> {
    fn script(&mut self, test: &Test) -> Result<Script> {
        let messages: Vec<&Message> = test.steps.iter().flat_map(|step| &step.messages).collect();
        let mut script = Script { name: test.name.clone(), ..Script::default() };
        // The outputs of a GraphWalker model are its vertices: checks of a state, which is never silent.
        if self.is_graphwalker_model || self.model.program().action_names(Direction::Output).next().is_none() {
            script.lines.extend(messages.into_iter().map(|message| self.line(&Some(message.clone()), [])));
            script.lines.extend((!self.is_graphwalker_model).then(|| self.line(&None, [])));
            return Ok(script);
        }
        refuse_fresh_output_names(self.model, test)?;

        let mut runs = self.tracker.begin(&[self.tracker.semantics.initial_state()])?;
        for message in messages {
            let planned = Some(message.clone());
            let allowed = self.out_set(&runs)?;
            if self.direction(message) == Direction::Output {
                script.lines.push(self.expectation(&planned, &allowed));
            } else {
                // The test waits for quiescence first, if the input is still allowed after that.
                let silent = self.after(&runs, &None)?;
                if !self.after(&silent, &planned)?.is_empty() {
                    script.lines.push(self.expectation(&None, &allowed));
                    runs = silent;
                } else if let Some(due) = allowed.iter().find(|label| label.is_some()) {
                    // A system that answers at once always wins this race, and then gets an input that it may not take.
                    let [input, output] = [&planned, due].map(|label| self.event(label).formatted());
                    return Err(Error::usage(format!("the input {input} races the output {output}")));
                }
                self.refuse_unsafe_input(&runs, &planned)?;
                script.lines.push(self.line(&planned, []));
            }
            runs = self.after(&runs, &planned)?;
        }

        let ending = ending::explore(runs, |runs| self.transitions(runs))?;
        let is_a_line = ending.iter().all(|choices| choices.len() == 1);
        if is_a_line && ending.last().is_some_and(|last| last[0].label.quiet) {
            script
                .lines
                .extend(ending.into_iter().flatten().map(|only| Line { event: only.label, others: Vec::new() }));
        } else {
            script.endless = ending::endless_states(&ending);
            script.ending = ending;
        }
        Ok(script)
    }

    /// The line that expects `planned`, and tolerates the other outputs that are `allowed`.
    fn expectation(&self, planned: &Label, allowed: &OrderedSet<Label>) -> Line {
        self.line(planned, allowed.iter().filter(|other| *other != planned))
    }

    /// The outputs, and the quiescence, that the model allows after `runs`: `out` in ioco theory.
    fn out_set(&mut self, runs: &Runs) -> Result<OrderedSet<Label>> {
        let mut out_set = OrderedSet::default();
        for run in self.tracker.closure(runs)?.iter() {
            let locations = self.tracker.semantics.locations(&run.state);
            let mut edges = locations.flat_map(|location| &self.model.locations[location].leaving);
            if !run.store.is_empty() || (!run.has_pending_output() && edges.any(|edge| self.wide_edges.contains(edge)))
            {
                return Err(too_many_choices());
            }
            if let Some(owed) = run.pending.last() {
                out_set.insert(Some(owed.clone()));
            } else {
                let steps = self.tracker.successors.own_steps(&run.state)?;
                out_set.extend(steps.iter().filter_map(|step| step.messages.first().cloned()).map(Some));
            }
        }
        if !self.after(runs, &None)?.is_empty() {
            out_set.insert(None);
        }
        if out_set.len() > MAX_CHOICES { Err(too_many_choices()) } else { Ok(out_set) }
    }

    /// The transitions of a state of the ending.
    fn transitions(&mut self, runs: &Runs) -> Result<Vec<(Event, Option<Runs>)>> {
        let mut transitions = Vec::new();
        for label in &self.out_set(runs)? {
            let mut next = self.after(runs, label)?;
            // States that differ only in coverage, or in the order of their runs, must compare equal.
            next.0.values_mut().for_each(|gains| *gains = Gains::default());
            next.sort();
            transitions.push((self.event(label), label.is_some().then_some(next)));
        }
        Ok(transitions)
    }

    fn after(&mut self, runs: &Runs, label: &Label) -> Result<Runs> {
        check_budget(&self.budget)?;
        let sign = label.as_ref().map_or(Sign::Quiet, |message| Sign::Message {
            direction: self.direction(message),
            action: Some(message.action),
            arguments: message.arguments.iter().map(|&value| Seen::Value(value)).collect(),
        });
        self.tracker.after(runs, &Observation::new(sign, String::new()))
    }

    /// Fails if some quiescent run does not take `input`. The model says nothing about what follows such an input.
    fn refuse_unsafe_input(&mut self, runs: &Runs, input: &Label) -> Result<()> {
        for (run, alone) in runs.iter().zip(runs.each_alone()) {
            // Only quiescent runs are tried. The others lead to those, and trying each would take quadratic time.
            let is_quiescent = !run.has_pending_output() && self.tracker.successors.own_steps(&run.state)?.is_empty();
            if is_quiescent && self.after(&alone, input)?.is_empty() {
                let input = self.event(input).formatted();
                return Err(Error::usage(format!("the system may unseen reach a state that does not take {input}")));
            }
        }
        Ok(())
    }

    fn direction(&self, message: &Message) -> Direction {
        self.model.program().actions[message.action].direction
    }

    fn line<'s>(&self, planned: &Label, others: impl IntoIterator<Item = &'s Label>) -> Line {
        Line { event: self.event(planned), others: others.into_iter().map(|other| self.event(other)).collect() }
    }

    fn event(&self, label: &Label) -> Event {
        label.as_ref().map_or_else(Event::quiet, |message| write::message_event(self.model, message))
    }
}
