//! The parts of a test around its body: a preamble before it, observation calls within it, and a postamble after it.

use std::path::Path as FilePath;

use super::Campaign;
use crate::base::error::{Error, Result};
use crate::base::suggest;
use crate::conform::drive::suite_file;
use crate::conform::monitor::witness;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::step::Step;

impl Campaign {
    /// The steps of a run that explains the one test in the trace at `path`.
    pub(super) fn preamble(&self, path: &FilePath) -> Result<Vec<Step>> {
        let (bytes, name) = super::measure::open_trace(path)?;
        let [script] = &suite_file::read(self.model(), bytes, &name, &self.options.log)?[..] else {
            return Err(Error::input(format!("{name}:1:1: a preamble is one test, but this trace has several")));
        };
        witness::explaining_run(&self.semantics, &self.observer, &script.observations)?.map_err(|unexplained| {
            Error::input(format!("{name}: the model does not allow the preamble's {unexplained}"))
                .help("`obscov measure` tells why")
        })
    }

    pub(super) fn observed_inputs(&self) -> Result<Vec<ActionId>> {
        let program = self.model().program();
        let mut inputs = Vec::new();
        for name in &self.options.observe {
            let Some(input) = program.action_named(Direction::Input, name) else {
                let error = Error::input(format!("the model has no input `{name}` to observe with"));
                return Err(error.maybe_help(suggest::hint(name, program.action_names(Direction::Input))));
            };
            inputs.push(input);
        }
        Ok(inputs)
    }
}
