//! `synthesize` and `audit`: the jobs on branching test cases.

use std::path::Path;
use std::sync::Arc;

use super::coverage::Coverage;
use super::model::Model;
use super::options::{Options, SEARCH_TIME};
use crate::base::budget::Cut;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::conform::purpose::audit::{self, Audited, Finding};
use crate::conform::purpose::select::{self, Selection, Shape};
use crate::conform::purpose::{case, written};
use crate::criteria::replay::Replayer;
use crate::engines::portfolio::{self, Analysis};
use crate::engines::symbolic::induction::Proof;
use crate::model;
use crate::semantics::offers::{Offer, Offers};
use crate::semantics::step::Step;

/// Which test case [`Coverage::synthesize`] makes.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct SynthesisOptions {
    /// Give the complete test graph: every input that keeps the purpose within reach.
    #[cfg_attr(feature = "cli", arg(long))]
    pub complete: bool,
}

/// A test that branches on what the system does. [`report::test_case`](crate::report::test_case) writes it.
pub struct TestCase {
    pub(crate) graph: case::TestCase,
    pub(crate) model: Arc<model::Model>,
}

impl TestCase {
    /// The number of its states.
    pub fn state_count(&self) -> usize {
        self.graph.states.len()
    }

    /// The number of its transitions.
    pub fn transition_count(&self) -> usize {
        self.graph.transitions().count()
    }
}

/// Whether a test can bring a system to a purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reachability {
    /// The test case leads there.
    Reachable,
    /// No run of the model meets the purpose.
    Unreachable(Proof),
    /// The model can reach the purpose, but only by an input that the system may not be ready for.
    Uncontrollable,
    /// No test case was found, and none is ruled out.
    Unknown,
}

/// What [`Coverage::synthesize`] gives.
pub struct Synthesis {
    /// Whether a test case for the purpose exists.
    pub purpose: Reachability,
    /// Unless the purpose is reachable, this has one state, which is inconclusive.
    pub case: TestCase,
    /// No limit cut the work short.
    pub complete: bool,
    /// Wide arguments were tried on some values only.
    pub sampled: bool,
    /// The limit that cut the work short, unless it was the one on transitions.
    pub stopped: Option<Cut>,
}

/// What [`Model::audit`] gives.
pub struct Audit {
    /// Where the test case misjudges a system.
    pub findings: Vec<Finding>,
    /// The test case without those faults.
    pub corrected: TestCase,
    /// No limit was reached. If one was, the corrected case is inconclusive wherever the audit stopped.
    pub complete: bool,
}

impl Audit {
    /// Whether the case is shown to accept all that the model allows, and to reject all that it forbids.
    pub fn passed(&self) -> bool {
        self.complete && self.findings.is_empty()
    }
}

impl Coverage {
    /// With the test purpose in the file `path` in place of the options' criteria.
    ///
    /// # Errors
    /// As [`Model::coverage`], or if the file holds a coverage criterion.
    pub fn for_purpose(model: &Model, options: &Options, path: &Path) -> Result<Coverage> {
        let coverage = model.coverage(&Options { criteria: vec![path.display().to_string()], ..options.clone() })?;
        if !coverage.observer().has_purpose() {
            let error = Error::usage(format!("{} is a coverage criterion, not a test purpose", path.display()));
            return Err(error.help("a purpose is an observer with `kind = \"purpose\"`, or an .aut file"));
        }
        Ok(coverage)
    }

    /// Turns the test purpose of [`for_purpose`](Self::for_purpose) into a branching test case.
    ///
    /// # Errors
    /// On a model error, if the model has clocks, or unless the one criterion is a test purpose.
    pub fn synthesize(&self, options: &SynthesisOptions) -> Result<Synthesis> {
        if self.observer().criteria.len() != 1 || !self.observer().has_purpose() {
            return Err(Error::usage("a test case is made from one test purpose, with no other criterion"));
        }
        refuse_clocks(self.model())?;
        with_deep_stack(|| synthesize(self, if options.complete { Shape::Complete } else { Shape::Controllable }))
    }
}

fn synthesize(coverage: &Coverage, shape: Shape) -> Result<Synthesis> {
    let (observer, budget) = (coverage.observer(), coverage.remaining_budget());
    let case =
        TestCase { graph: case::TestCase::giving_up(&observer.criteria[0].name), model: coverage.model().clone() };
    let mut result = Synthesis { purpose: Reachability::Unknown, case, complete: true, sampled: false, stopped: None };

    let analysis = portfolio::analyse(&coverage.problem, &[], &budget.part(2))?;
    if let Some(proof) = analysis.refutation() {
        return Ok(Synthesis { purpose: Reachability::Unreachable(proof), ..result });
    }
    let Some(nearest) = analysis.feasible_items().into_iter().min_by_key(|&item| analysis.depth(item)) else {
        let sampled = !analysis.exploration.precision().is_complete();
        return Ok(Synthesis { complete: analysis.cut.is_none(), sampled, stopped: analysis.cut, ..result });
    };

    // The product begins with a witness, as in a large model a breadth-first search might never get that deep.
    let witness = Replayer::new(coverage.semantics(), observer)?.follow(&analysis.witness(nearest)?)?;
    let semantics = coverage.semantics().offering(offers_with(&analysis, &witness.steps));
    let Selection { case, is_settled, cut } = select::synthesize(&semantics, observer, &witness.steps, shape, &budget)?;

    let sampled = !semantics.precision.is_complete();
    if let Some(graph) = case {
        (result.purpose, result.case.graph) = (Reachability::Reachable, graph);
    } else if is_settled && !sampled {
        result.purpose = Reachability::Uncontrollable;
    }
    Ok(Synthesis { complete: is_settled, sampled, stopped: cut, ..result })
}

/// The samples of wide arguments, with those that the solver found and those of `steps`.
fn offers_with(analysis: &Analysis, steps: &[Step]) -> Offers {
    let mut offers = analysis.semantics_with_witness_values().offers;
    for part in steps.iter().flat_map(|step| &step.choice) {
        if let Offer::Sample(sample) = &mut offers[part.edge]
            && !sample.contains(&part.values)
        {
            sample.push(part.values.clone());
        }
    }
    offers
}

impl Model {
    /// Finds where the branching test case in the `.json` or `.aut` file `case` misjudges a system, and corrects it.
    ///
    /// # Errors
    /// On a model error, if the model has clocks, or if the file is no test case of this model.
    pub fn audit(&self, case: impl AsRef<Path>, options: &Options) -> Result<Audit> {
        let file = files::read(case.as_ref())?;
        with_deep_stack(|| audit(self, options, &file))
    }
}

pub fn audit(Model(loaded): &Model, options: &Options, case: &Arc<SourceFile>) -> Result<Audit> {
    refuse_clocks(&loaded.model)?;
    let written = written::read(&loaded.model, case)?;
    let coverage = Coverage::new(loaded, options, &[])?;
    let budget = options.budget(SEARCH_TIME);
    let Audited { findings, corrected, is_whole } =
        audit::against_model(coverage.semantics(), coverage.observer(), &written, &budget)?;
    Ok(Audit { findings, corrected: TestCase { graph: corrected, model: loaded.model.clone() }, complete: is_whole })
}

fn refuse_clocks(model: &model::Model) -> Result<()> {
    if model.is_timed() {
        let error = Error::usage("branching test cases are for models without clocks");
        return Err(error.help("`generate -c PURPOSE` and `run --purpose PURPOSE` take models with clocks"));
    }
    Ok(())
}
