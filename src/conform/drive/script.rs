//! Plays the tests of a suite, for a model without clocks.

use super::interpreter::Interpreter;
use super::session::Session;
use super::suite_file::Script;
use crate::base::error::Result;
use crate::formats::trace::observation::Observation;
use crate::model::lang::program::Direction;

/// Leaves the last test open.
pub fn play_all(session: &mut Session, scripts: &[Script]) -> Result<()> {
    for script in scripts {
        if let Some(reason) = play(session, script)? {
            session.give_up(reason);
        }
    }
    Ok(())
}

/// Gives the reason if the test cannot go on as planned.
fn play(session: &mut Session, script: &Script) -> Result<Option<String>> {
    let mut interpreter = Interpreter::new(session.model);
    let planned: Vec<&Observation> = script.messages().collect();
    let mut rest = &planned[..];
    let mut heard = session.begin(&script.name)?;
    while !session.is_over() {
        let next_input = rest.iter().position(|message| message.direction() == Some(Direction::Input));
        let Some(position) = next_input else {
            // What the system says after the test's last line is judged, but the test had no plan for it.
            heard.truncate(rest.len());
            return Ok(interpreter.deviation(rest, &heard));
        };
        if let Some(reason) = interpreter.deviation(&rest[..position], &heard) {
            return Ok(Some(reason));
        }
        match interpreter.input(rest[position]) {
            Ok(input) => heard = session.send(input)?,
            Err(reason) => return Ok(Some(reason)),
        }
        rest = &rest[position + 1..];
    }
    Ok(None)
}
