//! `check`: explores a model to its end or, where that cannot be done, proves what it can.

use std::collections::BTreeMap;

use serde::Serialize;

use super::coverage::Coverage;
use super::model::Model;
use super::options::{Options, SEARCH_TIME};
use super::result::FORMAT;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::threads::with_deep_stack;
use crate::base::{grouped, limits};
use crate::engines::portfolio::unspecified::{self, Unspecified};
use crate::engines::portfolio::{self, Analysis, Feasibility};
use crate::engines::symbolic::induction::Proof;
use crate::model::lang::program::ActionId;
use crate::model::{self, EdgeId, LocationId};

impl Model {
    /// Explores the model: counts its states, and finds dead edges, unspecified inputs and model errors. The criteria
    /// play no part.
    ///
    /// ```
    /// let report = obscov::Model::load("efsm/drinks.toml")?.check(&Default::default())?;
    /// assert_eq!(report.dead_edges, ["serve_free"]);
    /// # Ok::<(), obscov::Error>(())
    /// ```
    ///
    /// # Errors
    /// On a model error, with a trace to it.
    pub fn check(&self, options: &Options) -> Result<CheckReport> {
        with_deep_stack(|| {
            let without_criteria = Coverage::new(&self.0, options, &[])?;
            let budget = options.budget(SEARCH_TIME);
            let analysis = portfolio::explore(&without_criteria.problem, &budget)?;
            Ok(report(&analysis, &unspecified::all(&analysis, &budget.with_grace())))
        })
    }
}

/// What exploring a model shows.
#[derive(Clone, Debug, Serialize)]
pub struct CheckReport {
    /// The version of the JSON form.
    pub format: u32,
    /// No limit cut the search.
    pub complete: bool,
    /// Every state was seen.
    pub exhaustive: bool,
    /// The limit that cut the search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Cut>,
    /// Distinct locations and variable values, clocks aside.
    pub states: u64,
    /// Steps, each argument and selected value apart. `None` for a timed model.
    pub transitions: Option<u64>,
    /// States with no step. `None` for a timed model, and where not all values were tried.
    pub deadlocks: Option<u64>,
    /// Edges that are not hidden.
    pub edges: usize,
    /// Edges that are proved never to be taken.
    pub dead_edges: Vec<String>,
    /// For those of them that have a simple cause in the model's text, that cause.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub causes: BTreeMap<String, String>,
    /// Locations that are proved never to be reached.
    pub dead_locations: Vec<String>,
    /// Edges that were not seen taken, and are not proved dead.
    pub unknown_edges: Vec<String>,
    /// The inputs that some reachable state does not take, with some arguments.
    pub unspecified: Vec<UnspecifiedInput>,
    /// The inputs for which no such state was found, though none is ruled out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub maybe_unspecified: Vec<UnspecifiedInput>,
    /// How the model's `invariant` was proved, if it has one and it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invariant_proof: Option<Proof>,
    /// How the model was proved to have no model error, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errors_proof: Option<Proof>,
    /// What else the user should know, such as a part of the model that was left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// An input that the model does not always take at a location.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UnspecifiedInput {
    /// The location's full name.
    pub location: String,
    /// The input's name.
    pub input: String,
    /// If it only may be unspecified: where, as in `in states or on values not seen`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<&'static str>,
}

impl UnspecifiedInput {
    fn new(model: &model::Model, (location, input): (LocationId, ActionId)) -> Self {
        let (location, input) = (&model.locations[location], &model.program().actions[input]);
        UnspecifiedInput { location: location.name.clone(), input: input.name.clone(), doubt: None }
    }
}

/// A note for a generated suite, if a brief look finds an input that the model leaves unspecified. Only a format with
/// `else` gets one: in the others, a missing edge is the usual way to say that an input cannot occur.
pub(super) fn unspecified_note(analysis: &Analysis, budget: &Budget) -> Option<String> {
    let example = analysis.problem.provenance.has_else.then(|| unspecified::example(analysis, budget))??;
    let UnspecifiedInput { location, input, .. } = UnspecifiedInput::new(analysis.problem.model(), example);
    Some(format!("unspecified inputs go untested, such as `{input}` in `{location}`; `check` lists them"))
}

fn report(analysis: &Analysis, unspecified: &Unspecified) -> CheckReport {
    let Analysis { problem, exploration, cut, .. } = analysis;
    let (model, provenance) = (problem.model(), &problem.provenance);

    let name = |edge: EdgeId| model.edges[edge].name.clone();
    let dead_edges: Vec<EdgeId> =
        analysis.edges().filter(|(_, found)| found.is_infeasible()).map(|(edge, _)| edge).collect();
    let unknown_edges = analysis.edges().filter(|(_, found)| *found == Feasibility::Unknown);
    let dead_locations = analysis.locations().filter(|(_, found)| found.is_infeasible());

    let mut notes = provenance.notes.clone();
    if !problem.semantics.precision.is_real() {
        notes.push("zones overrate stopwatches, so a state or an edge that is counted may have no real run".to_owned());
    }
    notes.extend(provenance.proviso.iter().map(|proviso| format!("counts and proofs are {proviso}")));
    notes.extend(provenance.under_approximation.clone());
    if unspecified.is_cut {
        let limit = grouped(limits::UNSPECIFIED_INPUTS);
        notes.push(format!("more inputs may be unspecified: the limit is {limit} pairs of a location and an input"));
    }
    let doubtful = |&(pair, doubt): &_| UnspecifiedInput { doubt: Some(doubt), ..UnspecifiedInput::new(model, pair) };
    CheckReport {
        format: FORMAT,
        complete: cut.is_none(),
        exhaustive: analysis.is_exhaustive(),
        stopped: *cut,
        states: exploration.states(),
        transitions: (!model.is_timed()).then_some(exploration.transitions()),
        deadlocks: exploration.deadlocks().filter(|_| !model.is_timed() && analysis.has_all_runs()),
        edges: model.visible_edges().count(),
        causes: dead_edges.iter().filter_map(|&edge| Some((name(edge), analysis.cause(edge)?))).collect(),
        dead_edges: dead_edges.into_iter().map(name).collect(),
        dead_locations: dead_locations.map(|(location, _)| model.locations[location].name.clone()).collect(),
        unknown_edges: unknown_edges.map(|(edge, _)| name(edge)).collect(),
        unspecified: unspecified.found.iter().map(|&pair| UnspecifiedInput::new(model, pair)).collect(),
        maybe_unspecified: unspecified.undecided.iter().map(doubtful).collect(),
        invariant_proof: analysis.invariant_proof().filter(|_| model.invariant.is_some()),
        errors_proof: analysis.errors_proof(),
        notes,
    }
}
