//! What a session's monitor knows of the system's state, in the terms that choosing an input needs.

use serde_json::{Number, Value};

use super::session::Session;
use crate::base::Set;
use crate::base::error::Result;
use crate::conform::monitor::runs::{Run, Runs};
use crate::formats::trace::observation::{Observation, Pin, Seen, Sign, Window};
use crate::formats::trace::write::Event;
use crate::formats::trace::{values, wholes};
use crate::model::EdgeId;
use crate::model::lang::program::ActionId;
use crate::model::lang::types::Type;
use crate::semantics::clocks::span::Span;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::semantics::step::Message;

impl Session<'_, '_> {
    /// The runs that the system may be in now or after a wait, without those that have unknown values or owe an output.
    pub fn concrete_runs(&mut self) -> Result<Vec<Run>> {
        let runs = self.runs();
        let closed = unless_limited(self.monitor.tracker().closure(&runs))?;
        Ok(closed.0.into_keys().filter(|run| run.store.is_empty() && !run.has_pending_output()).collect())
    }

    /// Whether `edges` could take `input` now. Any edges will do if there are none.
    pub fn can_take(&mut self, input: &Event, edges: &[EdgeId]) -> Result<bool> {
        if edges.is_empty() {
            return self.is_possible(input);
        }
        let Some(observation) = self.monitor.preview(input)? else { return Ok(false) };
        Ok(!self.after_edges(&self.runs(), &observation, edges)?.is_empty())
    }

    /// When, from `first` to `last` in ticks, `edges` could take `input` if no event came before. Any edges will do if
    /// there are none.
    pub fn chances(&mut self, input: &Event, edges: &[EdgeId], first: i64, last: i64) -> Result<Vec<Span>> {
        let Some(untimed) = self.monitor.preview(input)? else { return Ok(Vec::new()) };
        let half = (last - first + 1) / 2;
        let (observation, runs) =
            (untimed.at(Window { time: Time(first + half), tolerance: Time(half) }), self.runs().unobserved());
        let taken = match edges {
            [] => unless_limited(self.monitor.tracker().after(&runs, &observation))?,
            _ => self.after_edges(&runs, &observation, edges)?,
        };
        Ok(taken.iter().map(Run::span).collect())
    }

    pub fn runs_at_rest(&mut self, window: Window) -> Result<Runs> {
        unless_limited(self.monitor.runs_at_rest(window))
    }

    /// Whether the system must do something at the time of `window`, after which `edges` may not take `input` any more.
    pub fn is_overtaken(&mut self, input: &Event, edges: &[EdgeId], window: Window) -> Result<bool> {
        let at_rest = self.runs_at_rest(window)?;
        let Some(observation) = self.monitor.preview(input)?.filter(|_| !at_rest.is_empty()) else { return Ok(false) };
        if !self.is_possible(&Event::quiet().at(window.time))? {
            return self.monitor.blames_the_system(window);
        }
        Ok(self.after_edges(&at_rest, &observation, edges)?.is_empty())
    }

    /// Whether `edges` may have made a step that begins with `action`, from the event at `since` on.
    pub fn may_have_taken(&mut self, since: usize, action: ActionId, edges: &[EdgeId]) -> Result<bool> {
        let name = Some(self.model.program().actions[action].name.as_str());
        for position in since..self.test.events.len() {
            let event = &self.test.events[position];
            if event.input.as_deref().or(event.output.as_deref()) != name {
                continue;
            }
            let Some(first) = self.monitor.preview(event)? else { continue };
            let mut runs = self.after_edges(&self.runs_before[position].clone(), &first, edges)?;
            for event in self.test.events[position + 1..].iter().take_while(|event| event.input.is_none()) {
                if let Some(next) = self.monitor.preview(event)? {
                    runs = unless_limited(self.monitor.tracker().after(&runs, &next))?;
                }
            }
            if !runs.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn after_edges(&mut self, runs: &Runs, observation: &Observation, edges: &[EdgeId]) -> Result<Runs> {
        let pin = |&edge: &EdgeId| Pin { edge, selects: vec![Seen::Unknown; self.model.edges[edge].selects().len()] };
        let pinned = Observation { pins: Some(edges.iter().map(pin).collect()), ..observation.clone() };
        let tracker = self.monitor.tracker();
        // No silent step is taken before a pinned observation, so those come first.
        unless_limited(tracker.before(runs, observation).and_then(|reached| tracker.after(&reached, &pinned)))
    }

    /// The event for `message`. An opaque argument gets the name that `run` has for its slot, or a new one.
    pub fn event_for(&mut self, run: &Run, message: &Message) -> Event {
        let (program, values) = (self.model.program(), &message.arguments);
        let holders = &self.monitor.tracker().holders;
        let mut names = run.names.clone();
        for slot in holders.slots_in(message) {
            if names.name_of(slot).is_none() {
                self.names_invented += 1;
                names.tie(slot, &format!("name{}", self.names_invented).into());
            }
        }
        let scalar = |at: usize, ty: &Type| match holders.slot(ty, values[at]).and_then(|slot| names.name_of(slot)) {
            Some(name) => Value::from(&**name),
            None => values::to_json(ty, values[at]),
        };
        let action = &program.actions[message.action];
        program.wholes(&action.parameters).fold(Event::input(&action.name), |input, whole| {
            input.arg(whole.name, wholes::to_json_with(whole.ty, values, whole.at.start, &scalar))
        })
    }

    /// Like `event_for`, within a test of a suite, which sends a name back as a number if it came as one.
    pub fn input_for(&mut self, run: &Run, message: &Message) -> Event {
        let mut input = self.event_for(run, message);
        for output in self.test.events.iter().filter(|event| event.output.is_some()) {
            for issued in output.args.values().flat_map(numbers_in) {
                input.args.values_mut().for_each(|argument| restore(argument, issued));
            }
        }
        input
    }

    /// The event for a `planned` input with opaque arguments, under the names that the system has for them now. Which slot
    /// holds a name is the monitor's guess, so only the runs in one of the planned `sources` count, if there are any.
    /// A slot with no name gets a new one if it `invents`, and otherwise there is no event.
    pub fn with_current_names(&mut self, planned: &Observation, sources: &Set<State>, invents: bool) -> Option<Event> {
        let Sign::Message { action: Some(action), arguments, .. } = &planned.sign else { return None };
        let value = |seen: &Seen| if let Seen::Value(value) = seen { Some(*value) } else { None };
        let message = Message { action: *action, arguments: arguments.iter().map(value).collect::<Option<_>>()? };
        let slots = Vec::from_iter(self.monitor.tracker().holders.slots_in(&message));
        let runs = Some(&slots).filter(|slots| !slots.is_empty()).and_then(|_| self.concrete_runs().ok())?;
        let is_off_plan = !invents && !runs.iter().any(|run| sources.contains(&run.state));
        let has_names = |run: &Run| slots.iter().all(|&slot| run.names.name_of(slot).is_some());
        let fits = |run: &&Run| (is_off_plan || sources.contains(&run.state)) && (invents || has_names(run));
        runs.iter().find(fits).map(|run| self.input_for(run, &message))
    }

    /// Whether the model had more than one way to answer the last input.
    pub fn last_input_left_a_choice(&self) -> bool {
        let position = self.test.events.iter().rposition(|event| event.input.is_some());
        position.and_then(|position| self.runs_before.get(position + 1)).is_some_and(|runs| runs.len() > 1)
    }
}

fn numbers_in(value: &Value) -> Vec<&Number> {
    match value {
        Value::Number(number) => vec![number],
        Value::Array(parts) => parts.iter().flat_map(numbers_in).collect(),
        Value::Object(parts) => parts.values().flat_map(numbers_in).collect(),
        _ => Vec::new(),
    }
}

/// Replaces each string in `value` that spells `number`. Only an opaque name can do that.
fn restore(value: &mut Value, number: &Number) {
    match value {
        Value::String(name) if *name == number.to_string() => *value = number.clone().into(),
        Value::Array(parts) => parts.iter_mut().for_each(|part| restore(part, number)),
        Value::Object(parts) => parts.values_mut().for_each(|part| restore(part, number)),
        _ => {}
    }
}

/// At a limit nothing is known, which rules no input in.
fn unless_limited(runs: Result<Runs>) -> Result<Runs> {
    runs.or_else(|error| if error.is_limit() { Ok(Runs::default()) } else { Err(error) })
}
