//! The tests of a suite as values, for a test framework that plays them one at a time.

use std::path::Path;
use std::sync::Arc;

use super::RunOptions;
use crate::api::coverage::Coverage;
use crate::api::generate::Suite;
use crate::api::stale;
use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::drive::suite_file::{self, Script};
use crate::model::Model;

/// One test of a suite, ready for [`RunOptions::tests`]. Clones share it.
#[derive(Clone)]
pub struct PlannedTest {
    script: Arc<Script>,
    model: Arc<Model>,
}

impl PlannedTest {
    fn all(coverage: &Coverage, scripts: Vec<Script>) -> Vec<PlannedTest> {
        Vec::from_iter(
            scripts.into_iter().map(|own| PlannedTest { script: own.into(), model: coverage.model().clone() }),
        )
    }

    /// Such as `t1`.
    pub fn name(&self) -> &str {
        &self.script.name
    }

    /// The edges that it plans to take, each once.
    pub fn edges(&self) -> Vec<&str> {
        let pins = self.script.observations.iter().flat_map(|planned| planned.pins.iter().flatten());
        Vec::from_iter(OrderedSet::from_iter(pins.map(|pin| self.model.edges[pin.edge].name.as_str())))
    }

    pub(super) fn script_for(&self, coverage: &Coverage) -> Result<Script> {
        let refusal = || Error::usage(format!("the test {} was planned for another `Model`", self.name()));
        Arc::ptr_eq(&self.model, coverage.model()).then(|| Script::clone(&self.script)).ok_or_else(refusal)
    }
}

impl Suite {
    /// Its tests.
    ///
    /// # Errors
    /// Only on a fault in obscov.
    pub fn planned_tests(&self) -> Result<Vec<PlannedTest>> {
        let model = self.coverage.model();
        let scripts = suite_file::of_events(model, self.tests.iter().flat_map(|test| test.events(model)))?;
        Ok(PlannedTest::all(&self.coverage, scripts))
    }
}

impl RunOptions {
    /// These options, with the tests of `suite` and what its search has found.
    ///
    /// # Errors
    /// If the suite has no input or output, so that a pass would mean nothing.
    pub fn playing(self, suite: &Suite) -> Result<RunOptions> {
        if suite.events.iter().all(|event| event.input.is_none() && event.output.is_none()) {
            let error = Error::usage("the suite has no input or output, so it would test nothing");
            return Err(suite.report.notes.iter().fold(error, Error::help));
        }
        Ok(RunOptions { tests: Some(suite.planned_tests()?), known: Some(suite.report.clone().into()), ..self })
    }
}

impl Coverage {
    /// The tests of the suite in the file at `path`. A run does not play those that are stale.
    ///
    /// # Errors
    /// If the file cannot be read, or has a malformed line.
    pub fn planned_tests(&self, path: impl AsRef<Path> + Send) -> Result<Vec<PlannedTest>> {
        with_deep_stack(move || Ok(PlannedTest::all(self, stale::read_scripts(self, path.as_ref())?)))
    }
}
