//! `synthesize` and `audit`: the jobs on branching test cases.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::coverage::Coverage;
use super::model::Model;
use super::options::{Options, SEARCH_TIME};
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::conform::purpose::audit::{self, Audited, Finding};
use crate::conform::purpose::select::{self, Aim, Request, Selection, Shape};
use crate::conform::purpose::view::View;
use crate::conform::purpose::{case, written};
use crate::engines::portfolio::{self, Analysis};
use crate::engines::symbolic::induction::Proof;
use crate::generate::test::Test;
use crate::model;
use crate::semantics::clocks::time::Time;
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
    /// How long one unit of the model's time lasts.
    pub(crate) time_unit: Duration,
    /// How far an event may be from its measured time.
    pub(crate) tolerance: Time,
}

impl TestCase {
    fn new(coverage: &Coverage, graph: case::TestCase) -> Self {
        TestCase {
            graph,
            model: coverage.model().clone(),
            time_unit: coverage.time_unit(),
            tolerance: coverage.live_tolerance(),
        }
    }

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
    /// The test case fails all that the model forbids on its way. If not, its one timer or its variables cannot keep all
    /// that earlier outputs have told, and it accepts what any of those would allow.
    pub exact: bool,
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
    /// As [`Synthesis::exact`], for the corrected case. If not, some lax transitions may have gone unreported.
    pub exact: bool,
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

    /// Turns the test purpose of [`for_purpose`](Self::for_purpose) into a branching test case. It heeds the
    /// options `postamble` and `margin`.
    ///
    /// # Errors
    /// On a model error, or unless the one criterion is a test purpose.
    pub fn synthesize(&self, options: &SynthesisOptions) -> Result<Synthesis> {
        if self.observer().criteria.len() != 1 || !self.observer().has_purpose() {
            return Err(Error::usage("a test case is made from one test purpose, with no other criterion"));
        }
        with_deep_stack(|| synthesize(self, if options.complete { Shape::Complete } else { Shape::Controllable }))
    }
}

fn synthesize(coverage: &Coverage, shape: Shape) -> Result<Synthesis> {
    let (observer, budget) = (coverage.observer(), coverage.remaining_budget());
    let case = TestCase::new(coverage, case::TestCase::giving_up(&observer.criteria[0].name));
    let mut result =
        Synthesis { purpose: Reachability::Unknown, case, complete: true, sampled: false, exact: true, stopped: None };

    let analysis = portfolio::analyse(&coverage.problem, &[], &budget.part(2))?;
    if let Some(proof) = analysis.refutation() {
        return Ok(Synthesis { purpose: Reachability::Unreachable(proof), ..result });
    }
    let has_witness = !analysis.feasible_items().is_empty();
    if !has_witness && !observer.names_silence() {
        let sampled = !analysis.exploration.precision().is_complete();
        return Ok(Synthesis { complete: analysis.cut.is_none(), sampled, stopped: analysis.cut, ..result });
    }

    let Selection { case, is_exact, is_settled, has_withheld, cut } = select(coverage, &analysis, shape, &budget)?;
    let sampled = !coverage.semantics().precision.is_complete();
    // With clocks, each input is tried at only some times.
    let has_tried_all = is_settled && !sampled && !coverage.model().is_timed();
    match case {
        Some(graph) => (result.purpose, result.case.graph, result.exact) = (Reachability::Reachable, graph, is_exact),
        None if has_tried_all && has_witness => result.purpose = Reachability::Uncontrollable,
        None if has_tried_all && !has_withheld && analysis.has_all_runs() => {
            result.purpose = Reachability::Unreachable(Proof::Search)
        }
        None => {}
    }
    Ok(Synthesis { complete: is_settled, sampled, stopped: cut, ..result })
}

/// The test case for the purpose of `coverage`, which is first looked for along a witness of the `analysis`.
pub(super) fn select(coverage: &Coverage, analysis: &Analysis, shape: Shape, budget: &Budget) -> Result<Selection> {
    let (observer, options) = (coverage.observer(), &coverage.options);
    let nearest = analysis.feasible_items().into_iter().min_by_key(|&item| analysis.depth(item));
    let path = nearest.map(|item| analysis.witness(item)).transpose()?.unwrap_or_default();
    let witness = Test::along(&coverage.problem, String::new(), &path, options.margin)?.steps;

    let semantics = coverage.semantics().offering(offers_with(analysis, &witness));
    let mut view = View::new(&semantics, observer, options.margin);
    let aim = if options.postamble { Aim::PurposeAndHome } else { Aim::Purpose };
    let request = Request { name: &observer.criteria[0].name, aim, shape, witness: &witness, hears_out: false };
    let start = view.initial()?;
    select::synthesize(&mut view, &start, &request, budget)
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
    /// With the option `postamble`, every verdict but `fail` must come in the initial state.
    ///
    /// # Errors
    /// On a model error, or if the file is no test case of this model.
    pub fn audit(&self, case: impl AsRef<Path>, options: &Options) -> Result<Audit> {
        let file = files::read(case.as_ref())?;
        with_deep_stack(|| audit(self, options, &file))
    }
}

pub fn audit(Model(loaded): &Model, options: &Options, case: &Arc<SourceFile>) -> Result<Audit> {
    let written = written::read(&loaded.model, case)?;
    let coverage = Coverage::new(loaded, options, &[])?;
    let view = View::new(coverage.semantics(), coverage.observer(), options.margin);
    let Audited { findings, corrected, is_whole, is_exact } =
        audit::against_model(view, &written, options.postamble, &options.budget(SEARCH_TIME))?;
    Ok(Audit { findings, corrected: TestCase::new(&coverage, corrected), complete: is_whole, exact: is_exact })
}
