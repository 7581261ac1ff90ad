//! A planned test as a list of exchanges, and what it takes to play them with and without clocks.

use super::script::Interpreter;
use super::session::Session;
use super::suite_file::Script;
use crate::base::error::Result;
use crate::formats::trace::observation::Observation;
use crate::formats::trace::write::Event;
use crate::model::EdgeId;
use crate::model::lang::program::Direction;

/// A planned input, with the outputs that are planned before the next one.
#[derive(Default)]
pub struct Exchange<'t> {
    /// `None` in a test's first exchange, which has the answer to the reset.
    pub input: Option<&'t Observation>,
    pub outputs: Vec<&'t Observation>,
    /// The input's position among the test's observations.
    pub position: usize,
    /// With clocks, the planned time of the message before it, in ticks.
    pub since: i64,
    pub is_last: bool,
}

pub fn exchanges(script: &Script) -> Vec<Exchange<'_>> {
    let (mut all, mut current, mut since) = (Vec::new(), Exchange::default(), 0);
    for (position, planned) in script.observations.iter().enumerate() {
        match planned.direction() {
            Some(Direction::Input) => {
                let next = Exchange { input: Some(planned), position, since, ..Exchange::default() };
                all.push(std::mem::replace(&mut current, next));
            }
            Some(Direction::Output) => current.outputs.push(planned),
            None => continue,
        }
        since = planned.window.map_or(since, |window| window.time.0);
    }
    all.push(Exchange { is_last: true, ..current });
    all
}

/// How an exchange went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Course {
    AsPlanned,
    /// The system gave another answer.
    Otherwise,
    /// With clocks: an output came before the input was due.
    Forestalled,
    /// With clocks: the model did not allow the input in time.
    NotSent,
}

pub trait Player<'s, 'a> {
    fn session(&mut self) -> &mut Session<'s, 'a>;

    /// Sends `input`, which stands for that of `planned`, and hears the answer. With clocks, an input that the model
    /// does not allow in time is held back, unless it `insists`. Sending such an input makes the test inconclusive.
    fn exchange(
        &mut self,
        input: Event,
        planned: &Exchange,
        interpreter: &mut Interpreter,
        insists: bool,
    ) -> Result<Course>;

    /// Sends an input that was not planned, once `edges` can take it, and hears the answer. Tells whether it was sent.
    fn send_along(&mut self, input: Event, edges: &[EdgeId]) -> Result<bool>;

    /// Waits for an output that the system may give by itself, and tells whether one came.
    fn await_any_output(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// With clocks, the time since the test began, in ticks.
    fn now(&self) -> i64 {
        0
    }

    /// Lets time pass, and tells whether it has reached `time` with no output.
    fn wait_until(&mut self, _time: i64) -> Result<bool> {
        Ok(true)
    }

    /// Hears the rest of an answer, so that the monitor's runs are those of this moment.
    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the test has lasted so much longer than planned that it should take no more detours.
    fn is_late(&self) -> bool {
        false
    }
}

/// Plays the tests of a model without clocks, in which each answer ends with silence.
pub struct Untimed<'p, 's, 'a>(pub &'p mut Session<'s, 'a>);

impl<'s, 'a> Player<'s, 'a> for Untimed<'_, 's, 'a> {
    fn session(&mut self) -> &mut Session<'s, 'a> {
        self.0
    }

    fn exchange(&mut self, input: Event, planned: &Exchange, interpreter: &mut Interpreter, _: bool) -> Result<Course> {
        Ok(planned.course(&self.0.send(input)?, interpreter))
    }

    fn send_along(&mut self, input: Event, _: &[EdgeId]) -> Result<bool> {
        self.0.send(input).map(|_| true)
    }
}

impl Exchange<'_> {
    /// With clocks, the planned time of the input, in ticks.
    pub fn time(&self) -> i64 {
        self.input.and_then(|input| input.window).map_or(self.since, |window| window.time.0)
    }

    /// What the system says after the test's last line is judged, but the test had no plan for it.
    pub fn course(&self, heard: &[Event], interpreter: &mut Interpreter) -> Course {
        let compared = if self.is_last { &heard[..heard.len().min(self.outputs.len())] } else { heard };
        if interpreter.agrees(&self.outputs, compared) { Course::AsPlanned } else { Course::Otherwise }
    }
}
