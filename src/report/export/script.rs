//! A test as code must run it: with the silences that the model demands, and the choices that it leaves to the system.
//!
//! A generated test follows one run of the model. Test code sees only outputs, so it has to accept whatever any run
//! with the same inputs may show, and nothing else.

use serde::Serialize;

use super::ending::{self, Ending};
use crate::api::coverage::Coverage;
use crate::api::options::SEARCH_TIME;
use crate::base::error::{Error, Result};
use crate::base::stop::Budget;
use crate::base::{OrderedSet, Set};
use crate::conform::monitor::limit::Halt;
use crate::conform::monitor::runs::{Gains, Runs};
use crate::conform::monitor::tracker::Engine;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::formats::trace::write::{self, Event};
use crate::generate::test::Test;
use crate::model::lang::program::Direction;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::step::Message;

/// How many outputs the system may choose among at one point.
pub(super) const MOST_CHOICES: usize = 4096;

#[derive(Serialize)]
pub struct Script {
    pub name: String,
    pub lines: Vec<Line>,
    /// Empty if the lines go on to the silence that must follow.
    pub ending: Ending<Event>,
    /// The points of the ending from which the system never falls silent.
    pub endless: Vec<usize>,
}

impl Script {
    /// The events that it lists as the system's other choices, and in its ending.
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
        return Err(Error::input(message).help("`--template pytest` and `--template rust` do, as does `obscov run`"));
    }
    Ok(())
}

pub fn refusal(message: String) -> Error {
    Error::input(message).help("write the suite as .jsonl or .csv, and play it with `obscov run`")
}

pub fn scripts(coverage: &Coverage, tests: &[Test]) -> Result<Vec<Script>> {
    let semantics = coverage.semantics();
    check(&semantics.model)?;
    let mut writer = Writer {
        model: &semantics.model,
        is_graphwalker_model: !coverage.loaded.provenance.passages.is_empty(),
        engine: Engine::new(semantics, coverage.observer()),
        budget: budget(coverage),
        wide_edges: wide_edges(semantics),
    };
    for_each_test(tests, |test| writer.script(test))
}

pub(super) fn for_each_test<S>(tests: &[Test], mut script: impl FnMut(&Test) -> Result<S>) -> Result<Vec<S>> {
    let refuse = |test: &Test, cause: Error| refusal(format!("cannot export {}: {}", test.name, cause.message()));
    tests.iter().map(|test| script(test).map_err(|cause| refuse(test, cause))).collect()
}

pub(super) fn budget(coverage: &Coverage) -> Budget {
    coverage.options.budget(SEARCH_TIME).with_grace()
}

pub(super) fn check_budget(budget: &Budget) -> Result<()> {
    budget.cut(0).map_or(Ok(()), |cut| Err(Error::input(format!("{cut} while working out what the system may do"))))
}

/// Those that the system may take of its own accord, with more values than can be listed.
pub(super) fn wide_edges(semantics: &Semantics) -> Set<EdgeId> {
    semantics.sampled_edges().filter(|&edge| semantics.model.edges[edge].input.is_none()).collect()
}

pub(super) fn too_many_choices() -> Error {
    Error::input("the system may choose among more values than test code can list")
}

/// A suite's opaque names stand for whichever names the system picks, unless the test has sent them first.
pub(super) fn refuse_names_of_the_system(model: &Model, test: &Test) -> Result<()> {
    let mut sent = Set::default();
    for message in test.steps.iter().flat_map(|step| &step.messages) {
        let action = &model.program().actions[message.action];
        for (&cell, &value) in action.parameters.iter().zip(&message.arguments) {
            let parameter = &model.cells()[cell];
            let is_new = parameter.ty.as_opaque().is_some() && sent.insert(parameter.ty.format(value));
            if is_new && action.direction == Direction::Output {
                let (name, output) = (&parameter.name, &action.name);
                return Err(Error::input(format!(
                    "the system picks the `{name}` of {output}, which no test can foresee"
                )));
            }
        }
    }
    Ok(())
}

/// An output, or `None` for silence.
type Showing = Option<Message>;
/// Of an ending: the runs, and the outputs that an input has overtaken.
type Point = (Runs, Vec<Showing>);

struct Writer<'a> {
    model: &'a Model,
    is_graphwalker_model: bool,
    engine: Engine<'a>,
    budget: Budget,
    wide_edges: Set<EdgeId>,
}

impl Writer<'_> {
    fn script(&mut self, test: &Test) -> Result<Script> {
        let messages: Vec<&Message> = test.steps.iter().flat_map(|step| &step.messages).collect();
        let mut script = Script { name: test.name.clone(), lines: Vec::new(), ending: Vec::new(), endless: Vec::new() };
        // The outputs of a GraphWalker model are its vertices: checks of a state, which is never silent.
        let checks_states = self.is_graphwalker_model;
        if checks_states || self.model.program().action_names(Direction::Output).next().is_none() {
            script.lines.extend(messages.into_iter().map(|message| self.line(&Some(message.clone()), [])));
            script.lines.extend((!checks_states).then(|| self.line(&None, [])));
            return Ok(script);
        }
        refuse_names_of_the_system(self.model, test)?;

        let mut runs = self.engine.begin(&[self.engine.semantics.initial_state()])?;
        // Outputs that the test does not wait for before an input. The system may have given one all the same.
        let mut overtaken = OrderedSet::default();
        for message in messages {
            let planned = Some(message.clone());
            let allowed = self.showings(&runs)?;
            if self.direction(message) == Direction::Output {
                script.lines.push(self.expectation(&planned, allowed, &mut overtaken)?);
            } else {
                if let Some(silent) = self.silent_before(&runs, &planned)? {
                    script.lines.push(self.expectation(&None, allowed, &mut overtaken)?);
                    runs = silent;
                } else {
                    overtaken.extend(allowed.into_iter().filter(Option::is_some));
                }
                self.refuse_unsafe_input(&runs, &planned)?;
                script.lines.push(self.line(&planned, []));
            }
            runs = self.after(&runs, &planned)?;
        }

        let ending =
            ending::explore((runs, Vec::from_iter(overtaken)), |(runs, overtaken)| self.turns(runs, overtaken))?;
        if ending.iter().all(|turns| turns.len() == 1) && ending.last().is_some_and(|turns| turns[0].shown.quiet) {
            script
                .lines
                .extend(ending.into_iter().flatten().map(|turn| Line { event: turn.shown, others: Vec::new() }));
        } else {
            script.endless = ending::endless_points(&ending);
            script.ending = ending;
        }
        Ok(script)
    }

    fn expectation(
        &self,
        planned: &Showing,
        allowed: OrderedSet<Showing>,
        overtaken: &mut OrderedSet<Showing>,
    ) -> Result<Line> {
        if overtaken.contains(planned) {
            let output = self.event(planned).formatted();
            return Err(Error::input(format!(
                "test code cannot tell whether {output} came before an input or after it"
            )));
        }
        let mut others = allowed;
        others.extend(overtaken.drain(..));
        Ok(self.line(planned, others.iter().filter(|other| *other != planned)))
    }

    /// The runs that have fallen silent, if the test can wait for that and still send `input`.
    fn silent_before(&mut self, runs: &Runs, input: &Showing) -> Result<Option<Runs>> {
        let silent = self.after(runs, &None)?;
        Ok((!self.after(&silent, input)?.is_empty()).then_some(silent))
    }

    /// What the system may show next.
    fn showings(&mut self, runs: &Runs) -> Result<OrderedSet<Showing>> {
        let mut showings = OrderedSet::default();
        for run in self.engine.closure(runs).map_err(Halt::into_error)?.iter() {
            let locations = self.engine.semantics.locations(&run.state);
            let mut edges = locations.flat_map(|location| &self.model.locations[location].leaving);
            if !run.store.is_empty() || (!run.owes_output() && edges.any(|edge| self.wide_edges.contains(edge))) {
                return Err(too_many_choices());
            }
            if let Some(owed) = run.owed.last() {
                showings.insert(Some(owed.clone()));
            } else {
                let steps = self.engine.mover.own_steps(&run.state)?;
                showings.extend(steps.iter().filter_map(|step| step.messages.first().cloned()).map(Some));
            }
        }
        if !self.after(runs, &None)?.is_empty() {
            showings.insert(None);
        }
        if showings.len() > MOST_CHOICES { Err(too_many_choices()) } else { Ok(showings) }
    }

    /// What the system may show at a point of an ending. After an overtaken output, the test cannot tell where it is.
    fn turns(&mut self, runs: &Runs, overtaken: &[Showing]) -> Result<Vec<(Event, Option<Point>)>> {
        let mut turns: Vec<_> = overtaken.iter().map(|output| (self.event(output), None)).collect();
        for showing in self.showings(runs)?.iter().filter(|showing| !overtaken.contains(showing)) {
            let mut next = self.after(runs, showing)?;
            // What the runs have covered, and their order, must not hide that a point comes round again.
            next.0.values_mut().for_each(|gains| *gains = Gains::default());
            next.sort();
            turns.push((self.event(showing), showing.is_some().then_some((next, Vec::new()))));
        }
        Ok(turns)
    }

    fn after(&mut self, runs: &Runs, showing: &Showing) -> Result<Runs> {
        check_budget(&self.budget)?;
        let sign = showing.as_ref().map_or(Sign::Quiet, |message| Sign::Message {
            direction: self.direction(message),
            action: Some(message.action),
            arguments: message.arguments.iter().map(|&value| Seen::Value(value)).collect(),
        });
        self.engine.after(runs, &Observation::new(sign, String::new())).map_err(Halt::into_error)
    }

    /// After an input that the model does not take, it promises nothing, so no later check would be fair.
    fn refuse_unsafe_input(&mut self, runs: &Runs, input: &Showing) -> Result<()> {
        for (run, alone) in runs.iter().zip(runs.each_alone()) {
            // A run that is not at rest leads to others, and asking each of them would take quadratic time.
            let is_at_rest = !run.owes_output() && self.engine.mover.own_steps(&run.state)?.is_empty();
            if is_at_rest && self.after(&alone, input)?.is_empty() {
                let input = self.event(input).formatted();
                return Err(Error::input(format!("the system may unseen reach a state that does not take {input}")));
            }
        }
        Ok(())
    }

    fn direction(&self, message: &Message) -> Direction {
        self.model.program().actions[message.action].direction
    }

    fn line<'s>(&self, planned: &Showing, others: impl IntoIterator<Item = &'s Showing>) -> Line {
        Line { event: self.event(planned), others: self.events(others) }
    }

    fn events<'s>(&self, showings: impl IntoIterator<Item = &'s Showing>) -> Vec<Event> {
        showings.into_iter().map(|showing| self.event(showing)).collect()
    }

    fn event(&self, showing: &Showing) -> Event {
        showing.as_ref().map_or_else(Event::quiet, |message| write::message_event(self.model, message))
    }
}
