//! Finds the initial states: each choice of the constants with each outcome of `INITIALISATION`.

use super::{Choices, Store};
use crate::base::error::Result;
use crate::formats::b::evaluate::Evaluator;
use crate::formats::b::step::{Overflow, Step};

pub struct Start {
    /// A row has the cells of each held name, and after those of each whether it has outgrown them.
    pub states: Choices,
    /// If the states are not all listed, a step that can lead to each of them.
    pub step: Option<Step>,
}

impl Store {
    pub fn start(&self, constants: Choices) -> Result<Start> {
        let mut states = if constants.are_all { self.initial_states(&constants)? } else { Choices::default() };
        states.capped.extend(constants.capped);
        if states.are_all {
            return Ok(Start { states, step: None });
        }
        let mut evaluator = self.initialised()?;
        let writes = self.writes(&mut evaluator, &[], Overflow::Noted)?;
        states.capped.extend(evaluator.choices.iter().filter(|own| own.layout.is_capped).map(|own| own.name.clone()));
        Ok(Start { states, step: Some(Step::new(evaluator, Vec::new(), writes, &self.system.name.span)) })
    }

    /// An evaluator that has chosen any constants, and run `INITIALISATION`.
    pub(super) fn initialised(&self) -> Result<Evaluator<'_>> {
        let (mut evaluator, open) = self.with_known();
        evaluator.choose(&open, &self.system.properties)?;
        evaluator.run(&self.system.initialisation)?;
        Ok(evaluator)
    }

    fn initial_states(&self, constants: &Choices) -> Result<Choices> {
        let (mut evaluator, unknowns) = self.with_constants()?;
        evaluator.run(&self.system.initialisation)?;
        let writes = self.writes(&mut evaluator, &[], Overflow::Noted)?;
        let wanted = writes.iter().flat_map(|write| write.cells.iter().map(|cell| cell.value).chain([write.outgrows]));

        let given = Vec::from_iter(unknowns.into_iter().flat_map(|(_, cells)| cells));
        let (among, guard) = (Vec::from_iter(constants.rows.iter().map(Vec::as_slice)), evaluator.guard.clone());
        let states = Choices::of(&mut evaluator, &Vec::from_iter(wanted), &given, &among)?;
        states.expect_some(&guard, "the initialisation has nothing to choose from", &self.system)?;
        Ok(states)
    }
}
