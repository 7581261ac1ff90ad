//! `synthesize` and `audit`: the jobs on branching test cases.

use std::path::Path;
use std::sync::Arc;

use super::coverage::Coverage;
use super::model::Model;
use super::options::{Options, SEARCH_TIME};
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::stop::Cut;
use crate::conform::purpose::audit::{self, Audited};
use crate::conform::purpose::case::TestCase;
use crate::conform::purpose::product::Product;
use crate::conform::purpose::select::{self, Selected, Shape};
use crate::conform::purpose::view::View;
use crate::conform::purpose::written;
use crate::criteria::replay::Replayer;
use crate::engines::portfolio::{self, Analysis};
use crate::engines::symbolic::induction::Proof;
use crate::model;
use crate::semantics::offers::{Offer, Offers};
use crate::semantics::step::Step;

pub enum Synthesis {
    Case(TestCase),
    Unreachable(Proof),
    /// The model can reach the purpose, but only by an input that the system may not be ready for.
    Uncontrollable,
    Unknown,
}

pub struct Synthesized {
    pub result: Synthesis,
    /// No limit cut the work short.
    pub is_complete: bool,
    /// Wide arguments were tried on some values only.
    pub is_sampled: bool,
    pub cut: Option<Cut>,
}

impl Coverage {
    /// With the test purpose in `path` as its one criterion.
    pub(crate) fn for_purpose(model: &Model, options: &Options, path: &Path) -> Result<Coverage> {
        let coverage = model.coverage(&Options { criteria: vec![path.display().to_string()], ..options.clone() })?;
        if !coverage.observer().has_purpose() {
            let error = Error::input(format!("{} is a coverage criterion, not a test purpose", path.display()));
            return Err(error.help("a purpose is an observer with `kind = \"purpose\"`, or an .aut file"));
        }
        Ok(coverage)
    }

    pub(crate) fn synthesize(&self, shape: Shape) -> Result<Synthesized> {
        refuse_clocks(self.model())?;
        let budget = self.remaining_budget();
        let analysis = portfolio::analyse(&self.problem, &[], &budget.part(2))?;
        if let Some(proof) = analysis.refutation() {
            let result = Synthesis::Unreachable(proof);
            return Ok(Synthesized { result, is_complete: true, is_sampled: false, cut: None });
        }
        let Some(nearest) = analysis.feasible_items().into_iter().min_by_key(|&item| analysis.depth(item)) else {
            let (is_complete, is_sampled) = (analysis.cut.is_none(), analysis.exploration.was_sampled());
            return Ok(Synthesized { result: Synthesis::Unknown, is_complete, is_sampled, cut: analysis.cut });
        };

        // In a large model, growing breadth first might never get as deep as the search and the solver have.
        let witness = Replayer::new(self.semantics(), self.observer())?.follow(&analysis.witness(nearest)?)?;
        let semantics = self.semantics().offering(offers_with(&analysis, &witness.steps));
        let mut product = Product::new(View::new(&semantics, self.observer(), &budget))?;
        product.follow(witness.steps.iter().flat_map(|step| &step.messages))?;
        let Selected { case, is_settled } = select::select(&mut product, shape, &self.observer().criteria[0].name)?;

        let is_sampled = semantics.sampled_edges().next().is_some();
        let otherwise = if is_settled && !is_sampled { Synthesis::Uncontrollable } else { Synthesis::Unknown };
        let cut = product.view.cut().filter(|_| !is_settled);
        Ok(Synthesized { result: case.map_or(otherwise, Synthesis::Case), is_complete: is_settled, is_sampled, cut })
    }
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

pub fn audit(model: &Model, options: &Options, case: &Arc<SourceFile>) -> Result<Audited> {
    refuse_clocks(&model.0.model)?;
    let written = written::read(&model.0.model, case)?;
    let coverage = Coverage::new(&model.0, options, &[])?;
    let budget = options.budget(SEARCH_TIME);
    audit::audit(View::new(coverage.semantics(), coverage.observer(), &budget), &written)
}

fn refuse_clocks(model: &model::Model) -> Result<()> {
    if model.is_timed() {
        let error = Error::input("branching test cases are for models without clocks");
        return Err(error.help("`generate -c PURPOSE` and `run --purpose PURPOSE` take models with clocks"));
    }
    Ok(())
}
