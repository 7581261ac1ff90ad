//! A generated test: a named path, with its steps worked out and, in a model with clocks, their times.

use crate::base::error::{Error, Result};
use crate::criteria::replay::Replayer;
use crate::engines::faults::path::Run;
use crate::engines::portfolio::Problem;
use crate::formats::trace::write::{self, Event};
use crate::model::Model;
use crate::model::passes::WAIT;
use crate::semantics::clocks::Demand;
use crate::semantics::clocks::schedule::{self, Pause};
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::stepper::Stepper;

pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
    /// In a model with clocks: the test waits until then after its last step, and expects no output.
    pub until: Option<Time>,
    /// Whether it plans no internal step for that time either.
    pub is_idle: bool,
}

impl Test {
    /// The test that takes `path`, which the model must allow.
    pub fn along(problem: &Problem, name: String, path: &[Choice], margin: Time) -> Result<Test> {
        let mut replayer = Replayer::new(&problem.semantics, &problem.observer)?;
        let steps = replayer.follow(path)?.steps;
        Test::scheduled(replayer.stepper(), name, steps, margin)
    }

    /// Gives each step its earliest time. A step at a strict bound comes `margin` after it, where there is room. The test
    /// ends before a time that no trace may have.
    pub fn scheduled(stepper: &mut Stepper, name: String, steps: Vec<Step>, margin: Time) -> Result<Test> {
        Test::scheduled_with(stepper, name, steps, None, margin)
    }

    /// The test of `steps`, which go along `run` and perhaps further. It keeps the run's times, and leaves out the further
    /// steps if those allow none for them.
    pub fn extending(
        stepper: &mut Stepper,
        name: String,
        run: &Run,
        mut steps: Vec<Step>,
        margin: Time,
    ) -> Result<Test> {
        steps.iter_mut().zip(&run.steps).for_each(|(step, planned)| step.timing.at = planned.timing.at);
        let own = steps[..steps.len().min(run.steps.len())].to_vec();
        Test::scheduled_with(stepper, name.clone(), steps, run.pause(), margin)
            .or_else(|_| Test::scheduled_with(stepper, name, own, run.pause(), margin))
    }

    fn scheduled_with(
        stepper: &mut Stepper,
        name: String,
        mut steps: Vec<Step>,
        pause: Option<Pause>,
        margin: Time,
    ) -> Result<Test> {
        if let Some(last) = steps.last() {
            steps.extend(stepper.follow_ups(&last.target)?);
        }
        if stepper.semantics.model.is_timed() {
            let Some(times) = schedule::schedule_with(stepper, &steps, pause, margin)? else {
                return Err(Error::limit(format!("the test {name} needs times with more than six decimals")));
            };
            for (step, time) in steps.iter_mut().zip(times) {
                step.timing.at = Some(time);
            }
            steps.retain(|step| step.timing.at.is_some_and(|time| Time::from_units(time.units()).is_some()));
        }
        // Waits and demands have done their job once the steps have their times.
        let end = steps.last().and_then(|step| step.timing.at);
        steps.retain(|step| !step::is_wait(&stepper.semantics.model, &step.choice));
        steps.iter_mut().for_each(|step| step.choice[0].set_demand(Demand::default()));

        let last_time = steps.last().and_then(|step| step.timing.at).unwrap_or_default();
        let until = pause.map(|pause| pause.until).or(end).filter(|&until| until > last_time);
        Ok(Test { name, steps, until, is_idle: pause.is_none() })
    }

    /// The line that says how long the test waits at its end, if it does.
    pub fn last_silence(&self) -> Option<Event> {
        let line =
            if self.is_idle { Event { edges: vec![WAIT.to_owned()], ..Event::default() } } else { Event::quiet() };
        self.until.map(|until| line.at(until).in_test(&self.name))
    }

    /// The test's lines in a suite.
    pub fn events<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = Event> + 'a {
        // A test with no step needs a line that ends it only if it has no other.
        let of_steps =
            write::test_events(model, &self.name, &self.steps).filter(|event| !event.end || self.until.is_none());
        of_steps.chain(self.last_silence())
    }
}
