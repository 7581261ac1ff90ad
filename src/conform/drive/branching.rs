//! Plays a test purpose on a system with clocks. In real time there is no pause to plan in, so a test case holds the plan
//! for all that the system may do. The monitor still gives the verdict.

use super::clock::Pace;
use super::player::{Course, Exchange, Player};
use super::pursue::{Attempt, may_be_covered};
use super::script::Interpreter;
use super::session::Session;
use super::steer::MOST_INPUTS;
use super::suite_file::Script;
use super::timed;

use crate::base::Map;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{Label, Standing, Template, TestCase};
use crate::conform::purpose::formula::Variable;
use crate::formats::trace::observation::{Seen, Sign};
use crate::formats::trace::write::{self, Event};
use crate::semantics::clocks::time::Time;
use crate::semantics::step::Message;

/// A system that speaks for ever takes a test case round its loops with no input.
const MOST_EVENTS: usize = 10 * MOST_INPUTS;

/// Plays one test, and leaves it open.
pub fn play(session: &mut Session, name: &str, case: &TestCase, pace: Pace, budget: &Budget) -> Result<Attempt> {
    let (mut player, _) = timed::begin(session, &Script { name: name.to_owned(), ..Script::default() }, pace)?;
    let mut walk = Walk { case, pace, budget, state: 0, zero: 0, variables: Map::default(), followed: 0, inputs: 0 };
    let reason = loop {
        if let Some(reason) = walk.advance(&mut *player)? {
            break reason;
        }
    };

    let standing = case.states[walk.state].standing;
    let passes = matches!(standing.verdict(), Some(Verdict::Pass | Verdict::WeakPass));
    if passes || may_be_covered(player.session()) {
        player.settle()?;
    }
    Ok(Attempt {
        given_up: (!passes).then_some(reason),
        is_stranded: !passes || !matches!(standing, Standing::Final(_)),
    })
}

/// A test on its way through the test case. Times are in ticks.
struct Walk<'w> {
    case: &'w TestCase,
    pace: Pace,
    budget: &'w Budget,
    state: usize,
    /// When the timer was 0.
    zero: i64,
    variables: Map<Variable, i64>,
    /// How many of the test's events have been followed.
    followed: usize,
    inputs: usize,
}

impl Walk<'_> {
    /// Follows one event, or sends or waits for one. Gives a reason once the test can go no further.
    fn advance(&mut self, player: &mut dyn Player) -> Result<Option<String>> {
        let (state, session) = (&self.case.states[self.state], player.session());
        // A controllable state has one input or one time for its silences, and that ends its wait.
        let Some((label, _)) =
            state.transitions.iter().find(|(label, _)| !label.is_output()).filter(|_| !session.is_over())
        else {
            return Ok(Some("the system did what the model allows, but that leads away from the purpose".to_owned()));
        };
        if let Some(event) = session.test.events.get(self.followed).cloned() {
            self.followed += 1;
            let is_foreseen = event.output.is_none() || self.follow_output(session, &event)?;
            return Ok((!is_foreseen).then(|| "an output came at a time for which there was no plan".to_owned()));
        }
        // With a tolerance, some timing may have reached the purpose where the test case has not.
        if (state.standing == Standing::Open && may_be_covered(session))
            || self.inputs >= MOST_INPUTS
            || self.followed >= MOST_EVENTS
        {
            return Ok(Some(format!("the purpose was not reached in {} inputs", self.inputs)));
        }

        let due = self.zero + label.time().0;
        let takes_too_long = !self.pace.is_virtual() && self.pace.length(due - player.now()) > self.budget.time_left();
        if let Some(cut) = self.budget.cut(0).or(takes_too_long.then_some(Cut::TimeLimit)) {
            return Ok(Some(cut.to_string()));
        }
        match label.template() {
            Some(input) => self.send(player, input, due),
            None => self.wait(player, due),
        }
    }

    fn take(&mut self, (label, target): &(Label, usize), time: i64) {
        (self.state, self.zero) = (*target, if label.keeps_timer { self.zero } else { time });
    }

    fn holds(&self, label: &Label) -> bool {
        label.condition.as_ref().is_none_or(|condition| condition.value(&|variable| self.variables[&variable]) != 0)
    }

    /// Takes the transition whose window is nearest to `output`, as the monitor has allowed for a tolerance. Tells whether
    /// there is one.
    fn follow_output(&mut self, session: &mut Session, output: &Event) -> Result<bool> {
        let seen = session.monitor.preview(output)?;
        let Some(Sign::Message { action: Some(action), arguments, .. }) = seen.as_ref().map(|seen| &seen.sign) else {
            return Ok(false);
        };
        let values = arguments.iter().map(|seen| if let Seen::Value(value) = seen { *value } else { 0 });
        let (message, time) =
            (Message { action: *action, arguments: values.collect() }, output.time.unwrap_or_default().0);

        let mut fitting = Vec::new();
        for transition @ (label, _) in &self.case.states[self.state].transitions {
            if label.is_output() && label.template().is_some_and(|own| own.fits(&message)) {
                self.variables.extend(label.bindings(&message));
                fitting.extend(self.holds(label).then_some(transition));
            }
        }
        let nearest = fitting.into_iter().min_by_key(|(label, _)| label.window.distance_to(Time(time - self.zero)));
        Ok(nearest.map(|transition| self.take(transition, time)).is_some())
    }

    fn send(&mut self, player: &mut dyn Player, input: &Template, due: i64) -> Result<Option<String>> {
        if due > player.now() && !player.wait_until(due)? {
            return Ok(None);
        }
        let model = player.session().model;
        let event = write::message_event(model, &input.sent(&|variable| self.variables[&variable]));
        match player.exchange(event, &Exchange::default(), &mut Interpreter::new(model), false)? {
            Course::NotSent => {
                return Ok(Some("the model did not allow an input at the time that it came to".to_owned()));
            }
            Course::Forestalled => {}
            Course::AsPlanned | Course::Otherwise => {
                let time = player.session().test.events.last().and_then(|sent| sent.time).unwrap_or_default();
                let transitions = &self.case.states[self.state].transitions;
                transitions.iter().filter(|(label, _)| label.is_input()).for_each(|own| self.take(own, time.0));
                self.inputs += 1;
            }
        }
        Ok(None)
    }

    fn wait(&mut self, player: &mut dyn Player, due: i64) -> Result<Option<String>> {
        let transitions = &self.case.states[self.state].transitions;
        let timeout = transitions.iter().find(|(label, _)| label.is_quiet() && self.holds(label));
        let timeout =
            timeout.filter(|&&(_, target)| self.case.states[target].standing != Standing::Final(Verdict::Fail));
        // Past a deadline it is for the monitor to say when an output is too late.
        let grace = if timeout.is_some() { 0 } else { 2 * self.pace.tolerance.0 + Time::TICKS_PER_UNIT };
        if !player.wait_until(due + grace)? || player.session().is_over() {
            return Ok(None);
        }
        let (Some(timeout), now) = (timeout, player.now()) else {
            return Ok(Some("the system stayed silent for longer than was planned for".to_owned()));
        };
        player.session().note(Event::quiet().at(Time(now)))?;
        self.take(timeout, now);
        Ok(None)
    }
}
