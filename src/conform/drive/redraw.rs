//! Draws the rest of a random walk, once the system has made a choice that the walk did not plan.
//!
//! Each planned input was drawn from the profile in the state that the system was then in, and without regard to what it
//! would do. So is each input that is drawn here. A walk is thus a fair sample of the uses of this very system. The steps
//! that the system adds by itself are not counted, which can only make a walk longer, and so likelier to fail.

use std::sync::Arc;

use rand::seq::IndexedRandom;

use super::player::Player;
use crate::base::Random;
use crate::base::error::Result;
use crate::formats::trace::observation::{Observation, Pin, Window};
use crate::formats::trace::write::Event;
use crate::generate::random::Distribution;
use crate::model::{EdgeId, Model};
use crate::semantics::clocks::time::Time;
use crate::semantics::step;
use crate::semantics::zone_graph::ZoneState;

/// A walk ends where this many draws in a row give no input that is safe to send.
const MOST_DRAWS: usize = 100;

pub struct Redraw<'d> {
    /// The length of a walk.
    pub steps: usize,
    /// To make a distribution may take the solver, so it is asked for only when it is needed.
    pub distribution: Box<dyn Fn() -> Result<&'d Distribution> + 'd>,
    pub random: Random,
}

fn counted_steps(model: &Model, planned: &[Arc<Observation>]) -> usize {
    let counts = |pins: &&Vec<Pin>| pins.iter().any(|pin| !model.edges[pin.edge].hidden);
    planned.iter().filter_map(|planned| planned.pins.as_ref()).filter(counts).count()
}

impl Redraw<'_> {
    pub fn has_steps_after(&self, model: &Model, played: &[Arc<Observation>]) -> bool {
        counted_steps(model, played) < self.steps
    }

    /// Plays the steps that the profile asks for beyond those that were `played` as planned.
    pub fn play(mut self, player: &mut dyn Player, played: &[Arc<Observation>]) -> Result<()> {
        let (model, distribution) = (player.session().model, (self.distribution)()?);
        let mut steps = counted_steps(model, played);
        let mut draws = 0;
        while steps < self.steps && draws < MOST_DRAWS && !player.session().is_over() {
            let session = player.session();
            let runs = session.concrete_runs()?;
            let Some(run) = runs.choose(&mut self.random) else {
                session
                    .give_up("the rest of the walk cannot be drawn, as some of the model's values are unknown".into());
                break;
            };
            let from = ZoneState { state: run.state.clone(), zone: run.clone().unobserved().zone };
            let path = distribution.next_steps(from, &mut self.random)?;

            let mut has_moved = !path.is_empty();
            for choice in &path {
                let session = player.session();
                has_moved = match step::input(model, choice) {
                    Some(message) => {
                        let (input, edges) = (session.input_for(run, &message), choice.iter().map(|part| part.edge));
                        let edges = Vec::from_iter(edges);
                        session.is_safe(&input)?
                            && (!model.is_timed() || self.delay(player, distribution, &input, &edges)?)
                            && player.send_along(input, &edges)?
                    }
                    // Whether the system takes a step of its own is up to it.
                    None if model.is_timed() && step::cost(model, choice) > 0 => {
                        player.await_any_output()?;
                        continue;
                    }
                    None => continue,
                };
                if !has_moved {
                    break;
                }
            }
            (steps, draws) = if has_moved { (steps + 1, 0) } else { (steps, draws + 1) };
            if !has_moved && !path.is_empty() && player.is_late() {
                player.session().give_up("the rest of the walk could not be played in time".into());
            }
        }
        player.session().test.is_redrawn = true;
        Ok(())
    }

    /// Waits for a drawn time at which `edges` can take `input`, and tells whether the system was silent until then.
    fn delay(&mut self, player: &mut dyn Player, from: &Distribution, input: &Event, edges: &[EdgeId]) -> Result<bool> {
        let (now, session) = (player.now(), player.session());
        let horizon = now + from.longest_delay();
        let windows = session.chances(input, edges, now, horizon)?;
        let Some(&window) = windows.choose(&mut self.random) else { return Ok(true) };
        let deadline = match session.monitor.outlook(Window { time: Time(horizon), tolerance: Time::default() }) {
            Err(error) if error.is_limit() => None,
            outlook => outlook?.deadline,
        };
        let is_silent = player.wait_until(from.time(window, now, deadline, &mut self.random).unwrap_or(now))?;
        if !is_silent {
            player.settle()?;
        }
        Ok(is_silent)
    }
}
