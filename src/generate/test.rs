//! A generated test: a named path, with its steps worked out and, in a model with clocks, their times.

use crate::base::error::{Error, Result};
use crate::criteria::replay::Replayer;
use crate::engines::portfolio::Problem;
use crate::formats::trace::write::{self, Event};
use crate::model::Model;
use crate::semantics::clocks::schedule;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;

pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
}

impl Test {
    /// The test that takes `path`, which the model must allow.
    pub fn along(problem: &Problem, name: String, path: &[Choice], margin: Time) -> Result<Test> {
        let mut replayer = Replayer::new(&problem.semantics, &problem.observer)?;
        let steps = replayer.follow(path)?.steps;
        Test::scheduled(replayer.stepper(), name, steps, margin)
    }

    /// Gives each step its earliest time. A step at a strict bound comes `margin` after it, where there is room.
    pub fn scheduled(stepper: &mut Stepper, name: String, mut steps: Vec<Step>, margin: Time) -> Result<Test> {
        if stepper.semantics.model.is_timed() {
            let Some(times) = schedule::schedule(stepper, &steps, margin)? else {
                return Err(Error::limit(format!("the test {name} needs times with more than six decimals")));
            };
            for (step, time) in steps.iter_mut().zip(times) {
                step.timing.at = Some(time);
            }
        }
        Ok(Test { name, steps })
    }

    /// The test's lines in a suite.
    pub fn events<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = Event> + 'a {
        write::test_events(model, &self.name, &self.steps)
    }
}
