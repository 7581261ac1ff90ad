//! Plays the tests of a model with clocks, in real time or on a virtual clock. An answer has no end here, as outputs may
//! come at any time.

use super::clock::Pace;
use super::follow::{self, Following};
use super::player::{Course, Exchange, Player, exchanges};
use super::real_time::RealTime;
use super::script::Interpreter;
use super::session::Session;
use super::suite_file::Script;
use super::virtual_time::VirtualTime;
use crate::base::error::Result;
use crate::formats::trace::write::Event;
use crate::semantics::clocks::time::Time;

/// Delays count from the last planned event as it really happened, as the system may be slower than the plan. They are in
/// ticks.
pub trait TimedPlayer<'s, 'a>: Player<'s, 'a> {
    /// Waits for an output that is planned after `delay`. The system may take as long as the model allows.
    fn await_planned(&mut self, delay: i64) -> Result<Option<Event>>;

    /// Listens for `delay`, and then for the outputs that a test must not end without.
    fn end(&mut self, delay: i64) -> Result<()>;

    /// Waits for the outputs of `planned` beyond those `heard`.
    fn hear(&mut self, planned: &Exchange, mut heard: Vec<Event>, interpreter: &mut Interpreter) -> Result<Course> {
        let mut since = planned.time();
        for (position, &output) in planned.outputs.iter().enumerate() {
            let time = output.window.map_or(since, |window| window.time.0);
            if position == heard.len() {
                heard.extend(self.await_planned(time - since)?);
            }
            since = time;
            if !interpreter.agrees(&[output], heard.get(position..=position).unwrap_or_default()) {
                return Ok(Course::Otherwise);
            }
        }
        Ok(if heard.len() > planned.outputs.len() { Course::Otherwise } else { Course::AsPlanned })
    }
}

/// Leaves the test open.
pub fn play(session: &mut Session, script: &Script, pace: Pace, following: Following) -> Result<()> {
    let (exchanges, mut interpreter) = (exchanges(script), Interpreter::new(session.model));
    let (mut player, early) = begin(session, script, pace)?;
    let opening = player.hear(&exchanges[0], early, &mut interpreter)?;
    follow::play(&mut *player, script, &exchanges, opening, interpreter, following)?;

    // A test may plan a silence at its end. An output in that time is judged, and the test waits on.
    let last_planned = script.messages().filter_map(|planned| planned.window).last().map_or(0, |last| last.time.0);
    if player.session().is_over() { Ok(()) } else { player.end(script.last_time() - last_planned) }
}

/// Resets the system for `script`, and gives the outputs of the reset too. They count as at time 0.
pub fn begin<'p, 's, 'a>(
    session: &'p mut Session<'s, 'a>,
    script: &Script,
    pace: Pace,
) -> Result<(Box<dyn TimedPlayer<'s, 'a> + 'p>, Vec<Event>)> {
    let early = session.reset(&script.name)?;
    let early = session.checked(early)?;
    for output in &early {
        session.note(output.clone().at(Time::default()))?;
    }
    Ok(match pace.is_virtual() {
        true => (Box::new(VirtualTime::new(session, script, pace)?), early),
        false => (Box::new(RealTime::new(session, script, pace)?), early),
    })
}
