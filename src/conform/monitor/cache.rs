//! Determinises the model lazily: caches what each observation does to each set of runs. A long log visits few distinct
//! sets, so following it takes one table look-up for each event.

use std::sync::Arc;

use super::runs::{self, Items, Run, Runs};
use super::tracker::Tracker;
use crate::base::error::Result;
use crate::base::{Map, OrderedMap};
use crate::formats::trace::observation::Observation;

/// An interned set of runs, which is a state of the determinised model.
#[derive(Clone)]
pub struct CachedRuns {
    serial: u64,
    pub runs: Arc<Runs>,
}

#[derive(Clone)]
pub struct Transition {
    pub to: CachedRuns,
    /// The items that all runs have covered by this transition.
    pub certain: Items,
    /// Those that some run has, whatever follows. The runs no longer list them.
    pub lasting: Items,
}

#[derive(Default)]
pub struct TransitionCache {
    serials: Map<Arc<Runs>, u64>,
    /// By the serial numbers of the set and of the observation.
    transitions: OrderedMap<(u64, u64), Transition>,
    can_fall_silent: Map<u64, bool>,
    /// The runs and transitions in the tables.
    size: usize,
    last_serial: u64,
}

impl TransitionCache {
    /// Beyond this size the tables are emptied. Serial numbers are never used again, so the sets of open tests stay
    /// valid.
    const MAX_SIZE: usize = 1 << 15;

    pub fn intern(&mut self, mut runs: Runs) -> Transition {
        let certain = runs::take_certain([&mut runs]);
        runs.sort();
        if let Some((runs, &serial)) = self.serials.get_key_value(&runs) {
            return Transition { to: CachedRuns { serial, runs: runs.clone() }, certain, lasting: Items::new() };
        }
        self.last_serial += 1;
        self.size += runs.iter().map(weight).sum::<usize>();
        let to = CachedRuns { serial: self.last_serial, runs: Arc::new(runs) };
        self.serials.insert(to.runs.clone(), to.serial);
        Transition { to, certain, lasting: Items::new() }
    }

    /// The transition leads to an empty set if no run explains the observation.
    #[inline]
    pub fn after(
        &mut self,
        tracker: &mut Tracker,
        current: &CachedRuns,
        observation: &Observation,
    ) -> Result<&Transition> {
        let key = (current.serial, observation.serial);
        // The serial number of an observation leaves out its time, so with clocks no result can be used again.
        if let Some(position) = self.transitions.get_index_of(&key).filter(|_| !tracker.semantics.model.is_timed()) {
            return Ok(&self.transitions[position]);
        }
        if self.size > Self::MAX_SIZE {
            *self = TransitionCache { last_serial: self.last_serial, ..TransitionCache::default() };
        }
        let mut next = tracker.after(&current.runs, observation)?;
        let (certain, lasting) = (runs::take_certain([&mut next]), next.take_lasting());
        let transition = Transition { certain, lasting, ..self.intern(next) };
        self.size += 1;
        Ok(self.transitions.entry(key).insert_entry(transition).into_mut())
    }

    pub fn can_fall_silent(&mut self, tracker: &mut Tracker, current: &CachedRuns) -> Result<bool> {
        if let Some(&known) = self.can_fall_silent.get(&current.serial) {
            return Ok(known);
        }
        let answer = tracker.can_fall_silent(&current.runs)?;
        self.can_fall_silent.insert(current.serial, answer);
        Ok(answer)
    }
}

/// What a run adds to the size of the tables. Its zone is a square matrix, and may dwarf the rest.
fn weight(run: &Run) -> usize {
    const BOUNDS_AS_LARGE_AS_A_RUN: usize = 64;
    1 + run.zone.size().pow(2) / BOUNDS_AS_LARGE_AS_A_RUN
}
