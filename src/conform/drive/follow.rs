//! Plays one test of a suite, and follows the system where it makes a choice that the test did not plan.
//!
//! While the system keeps to the plan, the model is not searched at all. After that, `detour` goes on towards what the
//! test was for, and `redraw` draws the rest of a random walk.

use super::detour::Detour;
use super::player::{Course, Exchange, Player};
use super::redraw::Redraw;
use super::script::Interpreter;
use super::suite_file::Script;
use crate::base::error::Result;

/// How a test follows the system.
pub struct Following<'f> {
    /// How often the system is given the chance to make one choice.
    pub attempts: usize,
    /// Present if the test is a random walk whose profile is known.
    pub redraw: Option<Redraw<'f>>,
}

/// The first exchange that did not go as planned.
#[derive(Clone, Copy)]
pub struct Deviation {
    pub exchange: usize,
    pub was_sent: bool,
}

/// Plays `exchanges`, which are those of `script`. The first of them has taken the course `opening` already.
pub fn play<'a>(
    player: &mut dyn Player<'_, 'a>,
    script: &Script,
    exchanges: &[Exchange],
    opening: Course,
    mut interpreter: Interpreter<'a>,
    following: Following,
) -> Result<()> {
    let mut deviation = (opening != Course::AsPlanned).then_some(Deviation { exchange: 0, was_sent: true });
    for (position, exchange) in exchanges.iter().enumerate() {
        let (Some(planned), session) = (exchange.input, player.session()) else { continue };
        if deviation.is_some() || session.is_over() {
            break;
        }
        let input = match interpreter.input(planned) {
            Ok(input) => input,
            Err(reason) => {
                session.give_up(reason);
                break;
            }
        };
        // A generated test may plan a choice that does not show. The system is free to have made another, and to do anything
        // on an input that the model then does not allow. An input that somebody wrote by hand is sent all the same.
        let course = match planned.pins.is_some() && session.runs().len() > 1 && !session.is_safe(&input)? {
            true => Course::NotSent,
            false => player.exchange(input, exchange, &mut interpreter, false)?,
        };
        if course != Course::AsPlanned {
            deviation = Some(Deviation { exchange: position, was_sent: course == Course::Otherwise });
        }
    }

    // A walk that its planned choices have brought to an early end must go on if the system can.
    let model = player.session().model;
    let redraw =
        following.redraw.filter(|redraw| deviation.is_some() || redraw.has_steps_after(model, &script.observations));
    if player.session().is_over() || (deviation.is_none() && redraw.is_none()) {
        return Ok(());
    }
    // The names must not depend on what the job has played before.
    player.session().names_invented = 0;
    player.settle()?;
    let played = deviation.map_or(script.observations.len(), |Deviation { exchange, was_sent }| {
        exchanges[exchange].position + usize::from(was_sent && exchange > 0)
    });
    match (redraw, deviation) {
        (Some(redraw), _) => redraw.play(player, &script.observations[..played]),
        (None, Some(deviation)) => {
            Detour::new(player, script, exchanges, interpreter, following.attempts)?.play(deviation)
        }
        (None, None) => Ok(()),
    }
}
