//! A test as the page steps through it: its events, and a run of the model that explains them.

use serde::Serialize;

use super::clocks::ClockReader;
use super::tables::Tables;
use crate::api::coverage::Coverage;
use crate::api::details::offers;
use crate::api::monitor::start_states;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Set, counted, shortened};
use crate::conform::monitor::journal::Journal;
use crate::conform::monitor::outcome::Story;
use crate::conform::monitor::retrace::{Move, retrace};
use crate::conform::monitor::tracker::Tracker;
use crate::model::lang::program::{CellId, Whole};
use crate::model::lang::types::Type;
use crate::report::drawing::element_number;
use crate::semantics::Semantics;
use crate::semantics::clocks::Clock;
use crate::semantics::layout::State;
use crate::semantics::step;

const MOST_VALUE_CHARACTERS: usize = 2_000;

/// A state is a list of slots: each process's location as an element, and then a text for each variable and clock.
#[derive(Default, Serialize)]
pub struct Slots {
    /// Those of the variables and clocks.
    names: Vec<String>,
    processes: usize,
    initial: Vec<usize>,
}

#[derive(Default, Serialize)]
struct Trace {
    /// Each has its text, the texts of its time and its port, its line, and its step.
    events: Vec<[usize; 5]>,
    /// The first is the start. Each has the text and the list of its edges, then a slot that changes and its new value,
    /// and so on. An event that the run does not explain has an empty step to itself.
    steps: Vec<Vec<usize>>,
    /// The event that the test's story blames.
    blamed: Option<usize>,
    /// Texts.
    notes: Vec<usize>,
}

pub struct Retracer<'a> {
    tracker: Tracker<'a>,
    /// The first is the initial state, and the others are where a log may begin.
    starts: Vec<State>,
    scalars: Vec<CellId>,
    /// The variables that the author has declared, with their places among `scalars`.
    variables: Vec<(String, Type, std::ops::Range<usize>)>,
    clocks: Vec<(String, Clock)>,
    initial: Vec<usize>,
    budget: Budget,
}

impl<'a> Retracer<'a> {
    /// `plain` has no criteria, whose tokens would only slow the search down.
    pub fn new(plain: &'a Coverage, tables: &mut Tables) -> Result<Self> {
        let (semantics, model) = (plain.semantics(), &**plain.model());
        let scalars = Vec::from_iter(model.written_variables().map(|(cell, _)| cell));
        let made_up: Set<&String> = model.syntax.iter().flat_map(|syntax| &syntax.template.bookkeeping).collect();
        let variable = |Whole { name, ty, at, .. }| (name.to_owned(), ty.clone(), at);
        let variables =
            model.program().wholes(&scalars).map(variable).filter(|(name, ..)| !made_up.contains(name)).collect();
        let clocks = model.cells().iter().filter(|cell| cell.ty == Type::Clock && cell.initial > 0);
        let mut retracer = Retracer {
            tracker: Tracker::new(semantics, plain.observer()),
            starts: [semantics.initial_state()].into_iter().chain(start_states(plain)?).collect(),
            variables,
            scalars,
            clocks: clocks.map(|cell| (cell.name.clone(), cell.initial as Clock)).collect(),
            initial: Vec::new(),
            budget: offers::budget(plain),
        };
        let values = retracer.changed_values(None, &retracer.starts[0], tables).into_iter().map(|(_, value)| value);
        retracer.initial = values.chain(retracer.clocks.iter().map(|_| tables.text("0"))).collect();
        Ok(retracer)
    }

    pub fn slots(&self) -> Slots {
        let names = self.variables.iter().map(|(name, ..)| name).chain(self.clocks.iter().map(|(name, _)| name));
        let processes = self.tracker.semantics.model.processes.len();
        Slots { names: names.cloned().collect(), processes, initial: self.initial.clone() }
    }

    /// The trace as JSON. A test that `is_planned` begins in the initial state, wherever logs may.
    pub fn trace(&mut self, journal: &Journal, story: Option<&Story>, is_planned: bool, tables: &mut Tables) -> String {
        let events = &journal.events[..];
        let story = story.filter(|_| journal.is_whole());
        // The line at which a test is stale may name what the model lacks.
        let sought = &events[..events.len().saturating_sub(usize::from(story.is_some_and(|story| story.stale)))];
        let starts = if is_planned { &self.starts[..1] } else { &self.starts[1..] };
        let run = retrace(&mut self.tracker, starts, sought, story.is_none(), &self.budget);

        let (mut trace, mut steps_of_events) = (Trace::default(), vec![None; events.len()]);
        let mut last = (self.starts[0].clone(), self.initial[self.initial.len() - self.clocks.len()..].to_vec());
        let mut reader = ClockReader::new(self.clocks.iter().map(|&(_, clock)| clock));
        for own in &run.moves {
            if !own.continues {
                let clocks = reader.values_after(own, &mut self.tracker.successors.zone_graph);
                trace.steps.push(self.step(own, clocks, &mut last, tables));
            }
            own.event.into_iter().for_each(|event| steps_of_events[event] = Some(trace.steps.len() - 1));
        }
        if trace.steps.is_empty() {
            trace.steps.push(vec![0, 0]);
        }

        let unexplained = steps_of_events.iter().filter(|step| step.is_none()).count();
        for (event, step) in events.iter().zip(steps_of_events) {
            let step = step.unwrap_or_else(|| {
                trace.steps.push(Vec::new());
                trace.steps.len() - 1
            });
            let time = event.observation.window.map(|window| window.time.to_string()).unwrap_or_default();
            let [text, time, port] = [&event.observation.text, &time, event.port.as_deref().unwrap_or_default()];
            trace.events.push([tables.text(text), tables.text(time), tables.text(port), event.line, step]);
        }
        trace.blamed =
            story.filter(|_| unexplained > 0).and_then(|story| events.iter().rposition(|own| own.line == story.line));

        let has_ports = events.iter().any(|event| event.port.is_some());
        let is_lost = unexplained > usize::from(story.is_some()) && !(has_ports && story.is_some());
        let notes = [
            (!journal.is_whole()).then(|| {
                format!("The page has room for only the first {} of this test.", counted(events.len(), "event"))
            }),
            is_lost.then(|| {
                format!(
                    "No run was worked out for {}: a wide value was left out, or a limit was met.",
                    counted(unexplained, "event")
                )
            }),
            (run.had_choice && !is_planned)
                .then(|| "Where the events leave the model a choice, this is one run that explains them.".to_owned()),
        ];
        trace.notes = notes.into_iter().flatten().map(|note| tables.text(note)).collect();
        super::deferred(&trace)
    }

    /// `last` has the state before the move and the texts of its clocks, and is brought up to date.
    fn step(&self, own: &Move, clocks: Vec<String>, last: &mut (State, Vec<usize>), tables: &mut Tables) -> Vec<usize> {
        let model = &*self.tracker.semantics.model;
        let choice = own.step.as_ref().map_or(&[][..], |step| &step.choice);
        let edges = choice.iter().map(|part| part.edge.index());
        let mut row = vec![tables.text(step::format_edges(model, choice)), tables.list(edges)];
        row.extend(self.changed_values(Some(&last.0), &own.state, tables).into_iter().flat_map(<[usize; 2]>::from));

        let clocks = Vec::from_iter(clocks.into_iter().map(|text| tables.text(text)));
        let first_slot = model.processes.len() + self.variables.len();
        let changed = (first_slot..).zip(clocks.iter().zip(&last.1)).filter(|(_, (now, before))| now != before);
        row.extend(changed.flat_map(|(slot, (&now, _))| [slot, now]));
        *last = (own.state.clone(), clocks);
        row
    }

    /// The slots of locations and variables that differ between two states, with their new values.
    fn changed_values(&self, before: Option<&State>, now: &State, tables: &mut Tables) -> Vec<(usize, usize)> {
        let Semantics { model, layout, .. } = self.tracker.semantics;
        let differs = |&cell: &CellId| before.is_none_or(|before| layout.get(before, cell) != layout.get(now, cell));
        let locations = model.processes.iter().zip(self.tracker.semantics.locations(now)).enumerate();
        let moved = locations.filter(|(_, (process, _))| differs(&process.cell));
        let mut changes = Vec::from_iter(moved.map(|(slot, (_, location))| (slot, element_number(model, location))));

        for (slot, (_, ty, at)) in (model.processes.len()..).zip(&self.variables) {
            let cells = &self.scalars[at.clone()];
            if cells.iter().any(differs) {
                let values = Vec::from_iter(cells.iter().map(|&cell| layout.get(now, cell)));
                changes.push((slot, tables.text(shortened(&ty.format_whole(&values), MOST_VALUE_CHARACTERS))));
            }
        }
        changes
    }
}
