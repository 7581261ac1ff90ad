//! When the search hands over to steered walks or to the constraint engine, and when it goes on after them.

use super::Campaign;
use super::options::Engine;
use crate::base::error::Result;
use crate::engines::search::{Ending, Exploration};
use crate::model::lang::types;
use crate::semantics::Semantics;
use crate::semantics::offers;

/// States after which a search pauses for the constraint engine, by what makes it unlikely to end.
const PAUSE_WITH_SAMPLES: u64 = 3_000;
const PAUSE_WITH_WIDE_VARIABLE: u64 = 100_000;
const PAUSE_OTHERWISE: u64 = 12_000_000;
/// States after which a search on samples of wide arguments gives up. It could prove nothing anyway.
const MOST_SAMPLED_STATES: u64 = 100_000;
/// A variable with this many values is probably a counter that no search will see the end of.
const WIDE_VARIABLE: u64 = 1 << 16;
/// States times processes that a search may head for before steered walks try.
const WORK_BEFORE_STEERING: u64 = 10_000_000;
const TIMED_WORK_BEFORE_STEERING: u64 = 2_000_000;
/// With fewer processes than this, a state gets no cheaper.
const FEWEST_COUNTED_PROCESSES: usize = 5;
/// Wide arguments are enumerated after all if that takes no more steps than this.
const AFFORDABLE_STEPS: u64 = 10_000_000;

/// A second search, with every value of every argument.
pub struct Enumeration {
    pub semantics: Semantics,
    /// As many as it can afford.
    pub most_states: u64,
}

impl Campaign {
    /// A search that is heading for more states than this lets steered walks try.
    pub(super) fn states_before_steering(&self) -> Option<u64> {
        if self.options.engine == Engine::Symbolic || self.observer.is_open() {
            return None;
        }
        let work = if self.model().is_timed() { TIMED_WORK_BEFORE_STEERING } else { WORK_BEFORE_STEERING };
        Some(work / self.model().processes.len().max(FEWEST_COUNTED_PROCESSES) as u64)
    }

    /// After how many states the search lets the constraint engine try.
    pub(super) fn pause(&self) -> Option<u64> {
        let has_wide_variable = self.model().variables().any(|(_, cell)| cell.ty.count() >= WIDE_VARIABLE);
        match self.options.engine {
            Engine::Explicit => None,
            Engine::Symbolic => Some(0),
            Engine::Auto if self.semantics.sampled_edges().next().is_some() => Some(PAUSE_WITH_SAMPLES),
            Engine::Auto if has_wide_variable => Some(PAUSE_WITH_WIDE_VARIABLE),
            Engine::Auto => Some(PAUSE_OTHERWISE),
        }
    }

    pub(super) fn needs_solver(&self, exploration: &Exploration) -> bool {
        self.options.engine != Engine::Explicit
            && exploration.cut().is_none()
            && (exploration.ending == Ending::Paused || exploration.was_sampled())
    }

    /// Lets a paused search go on, as far as is of use.
    pub(super) fn resume(&self, exploration: &mut Exploration) -> Result<()> {
        if self.options.engine == Engine::Symbolic || exploration.ending != Ending::Paused {
            return Ok(());
        }
        exploration.run(exploration.was_sampled().then_some(MOST_SAMPLED_STATES))
    }

    /// `None` unless it can afford at least as many states as the search on samples has found in all.
    pub(super) fn enumeration(&self, semantics: &Semantics, sampled: &Exploration) -> Option<Enumeration> {
        if self.options.engine != Engine::Auto || sampled.ending != Ending::Exhausted {
            return None;
        }
        let model = self.model();
        let valuations = semantics.sampled_edges().map(|edge| types::valuation_count(&model.bound_types(edge)));
        let most_states = AFFORDABLE_STEPS / valuations.fold(1, u64::saturating_add);
        if sampled.states() > most_states {
            return None;
        }
        let every_value = offers::offers(model, u64::MAX, |_| Vec::new());
        Some(Enumeration { semantics: semantics.offering(every_value), most_states })
    }
}
