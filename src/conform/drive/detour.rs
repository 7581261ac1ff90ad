//! Goes on with a test of a suite after the system has made an allowed choice that the test did not plan.
//!
//! A suite does not say what it was made for, so all that a test plans is taken to matter. There are three stages:
//!
//! 1. Send the remaining inputs as they are, since a test for faults detects them whatever the system chooses, but only
//!    if nothing comes between its inputs.
//! 2. Go back to where the system left the plan, and play each remaining exchange from the state that it was planned in.
//! 3. Head for the edges and items of the plan that are still missing.
//!
//! No input is sent unless the model allows it in every state that the system may be in.

use super::follow::Deviation;
use super::player::{Course, Exchange, Player};
use super::route::{Move, Route, Router, Target};
use super::script::Interpreter;
use super::session::Session;
use super::steer::MOST_INPUTS;
use super::suite_file::Script;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::conform::monitor::forecast::Forecast;
use crate::conform::monitor::runs::Run;
use crate::formats::trace::observation::{Observation, Sign};
use crate::formats::trace::write::Event;
use crate::model::EdgeId;
use crate::model::lang::program::ActionId;
use crate::semantics::layout::State;
use crate::semantics::step;

/// For one move, at most this many routes are tried for one that begins with a safe input.
const MOST_ROUTES: usize = 32;
/// Once this many planned states in a row were out of reach, the next ones are not sought, as such a search costs most.
const MOST_VAIN_SEARCHES: usize = 3;

pub struct Detour<'d, 's, 'a> {
    player: &'d mut dyn Player<'s, 'a>,
    script: &'d Script,
    exchanges: &'d [Exchange<'d>],
    interpreter: Interpreter<'a>,
    forecast: Forecast,
    router: Router,
    attempts: usize,
    /// How many more moves may be made beside the planned ones.
    spare_moves: usize,
    /// How often each planned input has had another answer than planned, by its serial number.
    other_answers: Map<u64, usize>,
    vain_searches: usize,
}

/// A route, with the input that it begins with. With clocks, it may begin with an output instead.
struct Way {
    route: Route,
    input: Option<Event>,
}

impl<'d, 's, 'a> Detour<'d, 's, 'a> {
    pub fn new(
        player: &'d mut dyn Player<'s, 'a>,
        script: &'d Script,
        exchanges: &'d [Exchange<'d>],
        interpreter: Interpreter<'a>,
        attempts: usize,
    ) -> Result<Self> {
        let forecast = player.session().monitor.forecast(&script.observations)?;
        Ok(Detour {
            player,
            script,
            exchanges,
            interpreter,
            forecast,
            router: Router::default(),
            attempts,
            spare_moves: MOST_INPUTS + exchanges.len(),
            other_answers: Map::default(),
            vain_searches: 0,
        })
    }

    pub fn play(mut self, deviation: Deviation) -> Result<()> {
        let unsent = self.send_unchanged(deviation)?;
        let mut is_whole = true;
        for (position, exchange) in self.exchanges.iter().enumerate().skip(deviation.exchange.max(1)) {
            if self.session().is_over() {
                return Ok(());
            }
            is_whole &= self.play_again(exchange, position < unsent)?;
        }
        is_whole &= self.fetch_the_rest()?;
        self.session().test.has_missed_steps = !is_whole;
        Ok(())
    }

    fn session(&mut self) -> &mut Session<'s, 'a> {
        self.player.session()
    }

    /// The states in which the exchange's input was planned. `None` if the test is no run of the model up to there.
    fn sources(&self, exchange: &Exchange) -> Option<Set<State>> {
        self.forecast.sources.get(exchange.position).cloned()
    }

    fn is_misanswered(&self, exchange: &Exchange) -> bool {
        self.forecast.misanswered.contains(&exchange.position)
    }

    /// The first stage. It stops at an input that is not safe. Unless the input is known to be needed for a fault, it also
    /// stops at one that would bar the way back. Gives the first exchange that has not been sent.
    fn send_unchanged(&mut self, Deviation { exchange: first, was_sent }: Deviation) -> Result<usize> {
        let mut unsent = first + usize::from(was_sent);
        let way_back = self.exchanges.get(first.max(1)).filter(|exchange| !self.is_misanswered(exchange));
        let way_back = way_back.and_then(|exchange| self.sources(exchange));
        while let Some(exchange) = self.exchanges.get(unsent).filter(|exchange| self.sources(exchange).is_some()) {
            let Some(input) = self.safe_input(exchange)? else { break };
            let is_needed = exchange.position < self.forecast.detecting_length;
            if !(is_needed || self.keeps_in_reach(exchange, way_back.as_ref())?)
                || !self.send(input, exchange, false)?
            {
                break;
            }
            unsent += 1;
        }
        Ok(unsent)
    }

    /// Whether one of `states` can be reached after the exchange's input, whichever edge takes it.
    fn keeps_in_reach(&mut self, exchange: &Exchange, states: Option<&Set<State>>) -> Result<bool> {
        let Some(states) = states.filter(|_| self.attempts > 0) else { return Ok(false) };
        let (session, action) = (self.player.session(), exchange.input.and_then(action_of));
        for start in session.concrete_runs()? {
            let tracker = session.monitor.tracker();
            for (made, next) in self.router.successors(tracker, &start) {
                let (next, target) = ([next], Target::States(states));
                if first_action(&made) == action
                    && self.router.route(tracker, &next, &target, usize::MAX, &Set::default()).is_none()
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The second stage, for one exchange. Tells whether it went as planned in the end.
    fn play_again(&mut self, exchange: &Exchange, mut was_sent: bool) -> Result<bool> {
        let planned = exchange.input.expect("only the first exchange has no input");
        let Some(sources) = self.sources(exchange) else {
            // A test that leaves its outputs out plans nothing but its inputs, so none of them may be left out.
            match self.interpreter.input(planned) {
                _ if was_sent => {}
                Ok(input) => {
                    if !self.send(input, exchange, true)? {
                        self.session().give_up(format!("the system left no time for the input {}", planned.text));
                    }
                }
                Err(reason) => self.session().give_up(reason),
            }
            return Ok(true);
        };

        if self.is_misanswered(exchange) {
            if !was_sent {
                self.go_to(&sources)?;
                self.play_elsewhere(exchange, planned)?;
            }
            return Ok(true);
        }

        while self.go_to(&sources)?
            && let Some(input) = self.safe_input(exchange)?
        {
            let course = self.player.exchange(input, exchange, &mut self.interpreter, false)?;
            if course == Course::AsPlanned {
                return Ok(true);
            }
            self.player.settle()?;
            was_sent |= course == Course::Otherwise;
            let other_answers = self.other_answers.entry(planned.serial).or_default();
            *other_answers += 1;
            if *other_answers >= self.attempts || !self.spend_a_move() {
                break;
            }
        }
        if !was_sent {
            self.play_elsewhere(exchange, planned)?;
        }
        Ok(false)
    }

    /// Sends the exchange's input in another state than planned: if possible, in one where the planned edges take it.
    fn play_elsewhere(&mut self, exchange: &Exchange, planned: &Observation) -> Result<()> {
        let edges = edges_of(planned);
        let fits = |made: &Move| first_action(made) == action_of(planned) && (edges.is_empty() || made.edges == edges);
        if !self.takes_planned_edges(exchange, &edges)?
            && let Some(way) = self.steer(&Target::Move(&fits))?
            && !self.takes_planned_edges(exchange, &edges)?
        {
            // The edges take the input only with other arguments.
            return self.begin(way).map(drop);
        }
        self.safe_input(exchange)?.map_or(Ok(()), |input| self.send(input, exchange, false).map(drop))
    }

    fn takes_planned_edges(&mut self, exchange: &Exchange, edges: &[EdgeId]) -> Result<bool> {
        self.safe_input(exchange)?.map_or(Ok(false), |input| self.session().can_take(&input, edges))
    }

    /// The third stage. Tells whether the test has taken all of its planned edges.
    fn fetch_the_rest(&mut self) -> Result<bool> {
        let planned = &self.script.observations[..self.forecast.sources.len()];
        let pinned = planned.iter().filter(|planned| planned.pins.is_some());
        let mut edges: OrderedSet<_> = pinned.filter_map(|own| Some((action_of(own)?, edges_of(own)))).collect();
        let mut items = std::mem::take(&mut self.forecast.items);
        self.router.renew();
        self.spare_moves = MOST_INPUTS;

        // What has been refused least is tried first, so that a hopeless goal does not use up the moves.
        let (mut patience, mut events_seen, mut last) = (1, 0, None::<(Route, usize)>);
        loop {
            let session = self.player.session();
            for (action, own) in std::mem::take(&mut edges) {
                if !session.may_have_taken(events_seen, action, &own)? {
                    edges.insert((action, own));
                }
            }
            events_seen = session.test.events.len();
            items.retain(|item| !session.monitor.has_test_covered(*item));
            let missing = edges.len() + items.len();
            if missing == 0 || self.attempts == 0 || session.is_over() {
                break;
            }

            let is_wanted = |made: &Move| {
                made.items.iter().any(|item| items.contains(item))
                    || first_action(made).is_some_and(|action| edges.contains(&(action, made.edges.clone())))
            };
            let way = self.way(&Target::Move(&is_wanted), patience)?;
            if let Some((route, _)) = last.take().filter(|&(_, missed)| missed == missing)
                && way.as_ref().is_none_or(|way| way.route.len() >= route.len())
            {
                self.blame(&route, 1);
                continue;
            }
            match way {
                Some(way) if self.spend_a_move() => last = self.begin(way)?.map(|route| (route, missing)),
                None if patience < self.attempts => patience = self.attempts.min(patience.saturating_mul(2)),
                _ => break,
            }
        }
        Ok(edges.is_empty())
    }

    /// Leads the system to one of `states`, and tells whether it is there.
    fn go_to(&mut self, states: &Set<State>) -> Result<bool> {
        let is_there = self.session().concrete_runs()?.iter().any(|run| states.contains(&run.state))
            || (self.vain_searches < MOST_VAIN_SEARCHES && self.steer(&Target::States(states))?.is_some());
        self.vain_searches = if is_there { 0 } else { self.vain_searches + 1 };
        Ok(is_there)
    }

    /// Leads the system to `target`, and gives what is left of the way: nothing, or the move that the target is.
    fn steer(&mut self, target: &Target) -> Result<Option<Way>> {
        let (left, mut misses, mut last) = (usize::from(matches!(target, Target::Move(_))), 0, None::<Route>);
        while let Some(way) = self.way(target, self.attempts)? {
            if way.route.len() <= left {
                return Ok(Some(way));
            }
            if let Some(route) = last.take().filter(|route| way.route.len() >= route.len()) {
                self.blame(&route, 1);
                misses += 1;
            } else if misses < self.attempts && self.spend_a_move() {
                last = self.begin(way)?;
            } else {
                break;
            }
        }
        Ok(None)
    }

    fn spend_a_move(&mut self) -> bool {
        let has_one = self.spare_moves > 0 && !self.player.is_late();
        self.spare_moves -= usize::from(has_one);
        has_one
    }

    /// A shortest route to `target` whose first move the tester can make.
    fn way(&mut self, target: &Target, patience: usize) -> Result<Option<Way>> {
        let session = self.player.session();
        let (starts, mut banned): (Vec<Run>, _) = (session.concrete_runs()?, Set::default());
        while !session.is_over() && banned.len() < MOST_ROUTES {
            let tracker = session.monitor.tracker();
            let Some((start, route)) = self.router.route(tracker, &starts, target, patience, &banned) else { break };
            let Some(first) = first_visible(&route).or(route.first().map(|first| &**first)) else {
                return Ok(Some(Way { route, input: None }));
            };
            let input = step::input(session.model, &first.step.choice).map(|input| session.input_for(start, &input));
            let can_begin = match &input {
                Some(input) => session.is_safe(input)?,
                None => session.model.is_timed() && !first.step.messages.is_empty(),
            };
            if can_begin {
                return Ok(Some(Way { route, input }));
            }
            banned.insert(first.step.choice.clone());
        }
        Ok(None)
    }

    /// Makes the first move of `way`. Gives its route if that worked.
    fn begin(&mut self, Way { route, input }: Way) -> Result<Option<Route>> {
        let has_moved = match input.zip(first_visible(&route)) {
            Some((input, first)) => self.player.send_along(input, &first.edges)?,
            None => self.player.await_any_output()?,
        };
        // Waiting takes long, so what did not come is not waited for again.
        if !has_moved {
            self.blame(&route, self.attempts);
        }
        Ok(has_moved.then_some(route))
    }

    /// The first move of `route` has brought the system no nearer, so it has refused the step that should have ended it.
    fn blame(&mut self, route: &Route, refusals: usize) {
        let model = self.player.session().model;
        let is_next_move = |made: &Move| {
            step::has_input(model, &made.step.choice) || (model.is_timed() && !made.step.messages.is_empty())
        };
        let mut beginnings = (0..route.len()).filter(|&position| is_next_move(&route[position]));
        if let Some(last) = route[..beginnings.nth(1).unwrap_or(route.len())].last() {
            self.router.note_refusals(&last.step.choice, refusals);
        }
    }

    /// The event for the exchange's input, if it is safe to send now.
    fn safe_input(&mut self, exchange: &Exchange) -> Result<Option<Event>> {
        let session = self.player.session();
        let Some(planned) = exchange.input.filter(|_| !session.is_over()) else { return Ok(None) };
        let Ok(input) = self.interpreter.input(planned) else { return Ok(None) };
        // The system may have issued other opaque names on a detour, which the interpreter has not seen.
        let (nowhere, edges) = (Set::default(), edges_of(planned));
        let sources = self.forecast.sources.get(exchange.position).unwrap_or(&nowhere);
        let mut input = session.with_current_names(planned, sources, false).unwrap_or(input);
        // A name that was to be unknown to the system may be in use by now.
        if let Some(invented) = session.with_current_names(planned, sources, true)
            && !session.can_take(&input, &edges)?
        {
            input = invented;
        }
        Ok(session.is_safe(&input)?.then_some(input))
    }

    /// Sends a planned input whatever comes before or after it, and tells whether it could.
    fn send(&mut self, input: Event, exchange: &Exchange, insists: bool) -> Result<bool> {
        let mut course = self.player.exchange(input.clone(), exchange, &mut self.interpreter, insists)?;
        while course == Course::Forestalled && !self.session().is_over() && !self.player.is_late() {
            course = self.player.exchange(input.clone(), exchange, &mut self.interpreter, insists)?;
        }
        if course != Course::AsPlanned {
            self.player.settle()?;
        }
        Ok(matches!(course, Course::AsPlanned | Course::Otherwise))
    }
}

fn action_of(observation: &Observation) -> Option<ActionId> {
    if let Sign::Message { action, .. } = observation.sign { action } else { None }
}

fn edges_of(observation: &Observation) -> Vec<EdgeId> {
    observation.pins.iter().flatten().map(|pin| pin.edge).collect()
}

fn first_action(made: &Move) -> Option<ActionId> {
    made.step.messages.first().map(|message| message.action)
}

fn first_visible(route: &Route) -> Option<&Move> {
    route.iter().map(|made| &**made).find(|made| !made.step.messages.is_empty())
}
