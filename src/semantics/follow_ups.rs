//! The steps that follow up an abstract one under a refinement: those of its concrete outputs, and the one that takes
//! the machine of its input back to rest.

use super::Semantics;
use super::layout::State;
use super::step::{Part, Step};
use super::stepper::Stepper;
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, grouped, limits};

impl Semantics {
    /// Whether the last abstract step has outputs that are not yet sent in full.
    #[inline]
    pub fn is_within_output(&self, state: &[u64]) -> bool {
        self.model.output_queue.as_ref().is_some_and(|queue| self.layout.get(state, queue.length) > 0)
    }

    /// Whether the machines have yet to carry out a part of the last abstract step.
    pub fn needs_follow_up(&self, state: &[u64]) -> bool {
        let model = &*self.model;
        model.bookkeeping.iter().any(|&cell| {
            model.cells()[cell].is_in_state() && self.layout.get(state, cell) != model.cells()[cell].initial
        })
    }

    /// The state in which they will have done so.
    pub fn followed_up(&self, state: &[u64]) -> State {
        if !self.needs_follow_up(state) {
            return state.into();
        }
        let model = &*self.model;
        let mut reset = model.bookkeeping.clone();
        for (machine, cell) in model.refinements().map(|own| (own, model.processes[own.process].cell)) {
            // The system may send an output of its own accord in the middle of an input, which then goes on.
            let leaving = &model.locations[self.location(state, &model.processes[machine.process])].leaving;
            if leaving.iter().any(|&edge| model.edges[edge].is_follow_up()) {
                reset.extend(machine.variables.iter().copied().chain([cell]));
            }
        }
        let value =
            |cell| if reset.contains(&cell) { model.cells()[cell].initial } else { self.layout.get(state, cell) };
        self.layout.pack(model.cells(), value)
    }
}

impl Stepper<'_> {
    /// The fewest steps that carry out the rest of the last abstract step.
    pub fn follow_ups(&mut self, state: &State) -> Result<Vec<Step>> {
        // For each state, the position of the one before it and the step from there.
        let mut reached: OrderedMap<State, Option<(usize, Step)>> = [(state.clone(), None)].into_iter().collect();
        let mut position = 0;
        while let Some((state, _)) = reached.get_index(position).filter(|_| position < limits::RUNS) {
            if !self.semantics.needs_follow_up(state) {
                let before = |position: usize| reached[position].as_ref();
                let backwards = std::iter::successors(before(position), |&&(earlier, _)| before(earlier));
                let mut steps = Vec::from_iter(backwards.map(|(_, step)| step.clone()));
                steps.reverse();
                return Ok(steps);
            }
            for step in self.steps_of_machines(&state.clone())? {
                reached.entry(step.target.clone()).or_insert(Some((position, step)));
            }
            position += 1;
        }
        let (most, state) = (grouped(limits::RUNS), self.semantics.format_state(state));
        Err(Error::limit(format!("a search of up to {most} states found no end to the refined output in {state}")))
    }

    /// The offered steps, and one more of each edge whose samples may miss the values that enable it.
    fn steps_of_machines(&mut self, state: &State) -> Result<Vec<Step>> {
        let (semantics, mut steps) = (self.semantics, self.steps(state)?);
        let leaving = semantics.locations(state).flat_map(|location| &semantics.model.locations[location].leaving);
        let sampled = leaving.filter(|&&edge| !semantics.offers[edge].precision().is_complete());
        for &edge in sampled.filter(|&&edge| semantics.model.edges[edge].is_follow_up()) {
            for values in (semantics.find_enabling)(semantics, state, edge).into_iter().flatten() {
                steps.extend(self.take(state, &[Part::new(edge, values)])?);
            }
        }
        steps.iter().find_map(|step| step.fault.clone()).map_or(Ok(steps), Err)
    }
}
