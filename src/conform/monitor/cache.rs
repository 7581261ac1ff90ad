//! Remembers what each observation does to each set of runs. A long log visits few distinct sets, so following it
//! becomes one table look-up for each event.

use std::rc::Rc;

use super::limit::Followed;
use super::runs::{self, Items, Run, Runs};
use super::tracker::Engine;
use crate::base::Map;
use crate::formats::trace::observation::Observation;

/// A set of runs with a number of its own.
#[derive(Clone)]
pub struct Belief {
    serial: u64,
    pub runs: Rc<Runs>,
}

#[derive(Clone)]
pub struct Transition {
    pub to: Belief,
    /// What all runs have covered on the way.
    pub certain: Items,
}

#[derive(Default)]
pub struct Beliefs {
    serials: Map<Rc<Runs>, u64>,
    /// By the serial numbers of the belief and of the observation.
    transitions: Map<(u64, u64), Transition>,
    can_fall_silent: Map<u64, bool>,
    /// The runs and transitions in the tables.
    size: usize,
    last_serial: u64,
}

impl Beliefs {
    /// Past this size the tables are emptied. Serial numbers are never used again, so open tests keep their beliefs.
    const LARGEST: usize = 1 << 15;

    pub fn intern(&mut self, mut runs: Runs) -> Transition {
        let certain = runs::take_certain([&mut runs]);
        runs.sort();
        if let Some((runs, &serial)) = self.serials.get_key_value(&runs) {
            return Transition { to: Belief { serial, runs: runs.clone() }, certain };
        }
        self.last_serial += 1;
        self.size += runs.iter().map(weight).sum::<usize>();
        let to = Belief { serial: self.last_serial, runs: Rc::new(runs) };
        self.serials.insert(to.runs.clone(), to.serial);
        Transition { to, certain }
    }

    /// Leads to no runs if the observation is not explained.
    #[inline]
    pub fn after(&mut self, engine: &mut Engine, belief: &Belief, observation: &Observation) -> Followed<&Transition> {
        let key = (belief.serial, observation.serial);
        // An observation with a time has the number of the same one without, so its result serves only once.
        if engine.semantics.model.is_timed() || !self.transitions.contains_key(&key) {
            if self.size > Self::LARGEST {
                *self = Beliefs { last_serial: self.last_serial, ..Beliefs::default() };
            }
            let transition = self.intern(engine.after(&belief.runs, observation)?);
            self.size += 1;
            self.transitions.insert(key, transition);
        }
        Ok(&self.transitions[&key])
    }

    pub fn can_fall_silent(&mut self, engine: &mut Engine, belief: &Belief) -> Followed<bool> {
        if let Some(&known) = self.can_fall_silent.get(&belief.serial) {
            return Ok(known);
        }
        let answer = engine.can_fall_silent(&belief.runs)?;
        self.can_fall_silent.insert(belief.serial, answer);
        Ok(answer)
    }
}

/// What a run adds to the size of the tables. Its zone is a square matrix, and may dwarf the rest.
fn weight(run: &Run) -> usize {
    const BOUNDS_AS_LARGE_AS_A_RUN: usize = 64;
    1 + run.zone.size().pow(2) / BOUNDS_AS_LARGE_AS_A_RUN
}
