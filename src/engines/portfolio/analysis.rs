//! What the engines have found out about a problem: for each item a witness, a proof, or neither.

use std::sync::OnceLock;

use super::causes;
use super::elements::{Element, ElementFindings};
use super::faults::FaultFindings;
use super::problem::{Engine, Problem};
use crate::base::budget::Cut;
use crate::base::error::Result;
use crate::base::{Map, Set};
use crate::criteria::Bits;
use crate::criteria::facts::Domain;
use crate::criteria::replay::Path;
use crate::criteria::tokens::ItemId;
use crate::engines::search::{Ending, Exploration, Pause};
use crate::engines::symbolic::Findings;
use crate::engines::symbolic::induction::Proof;
use crate::model::{EdgeId, LocationId};
use crate::semantics::Semantics;
use crate::semantics::offers::Offer;
use crate::semantics::step::Choice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feasibility {
    Feasible,
    Infeasible(Proof),
    Unknown,
}

impl Feasibility {
    pub fn is_infeasible(self) -> bool {
        matches!(self, Feasibility::Infeasible(_))
    }
}

pub struct Analysis<'a> {
    pub problem: &'a Problem,
    /// What the explicit search has found.
    pub exploration: Exploration<'a>,
    /// What the other engines have found about the items and about model errors.
    pub(super) findings: Findings,
    /// What the solver has found about edges and locations, if the aim was the state space.
    pub(super) elements: ElementFindings,
    pub faults: FaultFindings,
    /// The edges that an abstraction of the model never takes.
    dead_edges: Set<EdgeId>,
    /// The limit that left a question open.
    pub cut: Option<Cut>,
    /// Worked out when the first is asked for, as most analyses have no dead edge.
    causes: OnceLock<Map<EdgeId, String>>,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(problem: &'a Problem, exploration: Exploration<'a>) -> Self {
        let (findings, elements, faults, dead_edges, causes) = Default::default();
        Analysis { problem, exploration, findings, elements, faults, dead_edges, cut: None, causes }
    }

    /// Whether some run of the user's file reaches `item`.
    pub fn feasibility(&self, item: ItemId) -> Feasibility {
        if let Some(fault) = self.problem.observer.fault(item) {
            return self.faults.of.get(fault).map_or(Feasibility::Unknown, |finding| finding.feasibility());
        }
        match self.in_the_file(self.feasibility_in_the_model(item), self.needs_dead_edge(item)) {
            Feasibility::Infeasible(_) if self.may_need_silence(item) => Feasibility::Unknown,
            feasibility => feasibility,
        }
    }

    /// The engines follow steps, and so miss what a purpose reaches by silence.
    pub(super) fn may_need_silence(&self, item: ItemId) -> bool {
        let observer = &self.problem.observer;
        observer.is_purpose_item(item) && observer.criteria_with_silence().any(|own| own == observer.criterion_of(item))
    }

    /// Where the model under-approximates its file, only the dead edges that its reader knows of count as proved.
    fn in_the_file(&self, in_the_model: Feasibility, is_dead_in_abstraction: bool) -> Feasibility {
        if self.has_all_runs() || !in_the_model.is_infeasible() {
            in_the_model
        } else if is_dead_in_abstraction {
            Feasibility::Infeasible(Proof::Abstraction)
        } else {
            Feasibility::Unknown
        }
    }

    pub(super) fn feasibility_in_the_model(&self, item: ItemId) -> Feasibility {
        if self.findings.paths.contains_key(&item) || self.exploration.depth(item).is_some() {
            Feasibility::Feasible
        } else if self.is_unreached_bound(item) {
            Feasibility::Unknown
        } else if let Some(&proof) = self.findings.proofs.get(&item) {
            Feasibility::Infeasible(proof)
        } else if self.exploration.refutes(item) {
            Feasibility::Infeasible(Proof::Search)
        } else if self.needs_dead_edge(item) {
            Feasibility::Infeasible(Proof::Abstraction)
        } else {
            Feasibility::Unknown
        }
    }

    /// Whether `item` stands for a bound on an extreme value that was not found. If no run reaches the bound, the
    /// extreme is merely less extreme, so the item is not infeasible.
    fn is_unreached_bound(&self, item: ItemId) -> bool {
        let Problem { semantics, observer, .. } = self.problem;
        let extremes = &semantics.behaviours.extremes;
        let is_bound = |(domain, position)| {
            domain == Domain::Boundary && observer.vocabulary.extreme(position).is_some_and(|own| own.is_bound)
        };
        !extremes.is_empty() && observer.named_things(&observer.items.token(item.0)).any(is_bound)
    }

    /// Notes edges that an abstraction has proved dead, so that the search stops looking for the items that need them.
    pub(super) fn add_dead_edges(&mut self, edges: Set<EdgeId>) {
        self.dead_edges.extend(edges);
        let items = Vec::from_iter(self.problem.observer.listed_items().filter(|&item| self.needs_dead_edge(item)));
        self.exploration.settle(items.into_iter());
    }

    fn needs_dead_edge(&self, item: ItemId) -> bool {
        let dead_edges = &self.dead_edges;
        !dead_edges.is_empty() && self.problem.observer.needed_edge(item).is_some_and(|edge| dead_edges.contains(&edge))
    }

    /// For each edge that is not hidden, whether some run takes it.
    pub fn edges(&self) -> impl Iterator<Item = (EdgeId, Feasibility)> {
        let taken = self.exploration.taken_edges();
        let edges = self.problem.model().visible_edges();
        edges.map(move |(edge, _)| (edge, self.element(Element::Edge(edge), taken[edge.index()])))
    }

    /// For each location, whether some run visits it.
    pub fn locations(&self) -> impl Iterator<Item = (LocationId, Feasibility)> {
        let visited: Bits = self.exploration.visited_locations();
        let locations = self.problem.model().locations.indices();
        locations.map(move |location| (location, self.element(Element::Location(location), visited[location.index()])))
    }

    fn element(&self, element: Element, is_found_by_search: bool) -> Feasibility {
        let is_dead_in_abstraction = matches!(element, Element::Edge(edge) if self.dead_edges.contains(&edge));
        let in_the_model = if is_found_by_search || self.elements.reached.contains(&element) {
            Feasibility::Feasible
        } else if self.exploration.is_exhaustive() {
            Feasibility::Infeasible(Proof::Search)
        } else if let Some(&proof) = self.elements.proofs.get(&element) {
            Feasibility::Infeasible(proof)
        } else if is_dead_in_abstraction {
            Feasibility::Infeasible(Proof::Abstraction)
        } else {
            Feasibility::Unknown
        };
        self.in_the_file(in_the_model, is_dead_in_abstraction)
    }

    /// Whether the model has every run that the user's file has.
    pub fn has_all_runs(&self) -> bool {
        self.problem.provenance.under_approximation.is_none()
    }

    /// Whether the search has seen every state of the user's file.
    pub fn is_exhaustive(&self) -> bool {
        self.exploration.is_exhaustive() && self.has_all_runs()
    }

    /// How the model's `invariant` was proved to hold in every reachable state, if it was.
    pub fn invariant_proof(&self) -> Option<Proof> {
        let is_inductive = self.findings.invariant_is_proved && self.has_all_runs();
        self.proof_by_search().or(is_inductive.then_some(Proof::Induction))
    }

    /// How the model was proved to have no model error, if it was.
    pub fn errors_proof(&self) -> Option<Proof> {
        self.invariant_proof().filter(|&proof| proof == Proof::Search || self.findings.faults_are_excluded)
    }

    /// Whether no model error is left to look for, though the file may have runs that the model lacks.
    pub(super) fn has_settled_errors(&self) -> bool {
        self.exploration.is_exhaustive() || (self.findings.invariant_is_proved && self.findings.faults_are_excluded)
    }

    fn proof_by_search(&self) -> Option<Proof> {
        self.is_exhaustive().then_some(Proof::Search)
    }

    /// The proof that no run reaches any item, if there is one.
    pub fn refutation(&self) -> Option<Proof> {
        let observer = &self.problem.observer;
        if observer.is_open() {
            let refutes_all = || observer.item_ids().all(|item| self.exploration.refutes(item));
            return self.proof_by_search().filter(|_| !observer.names_silence() && refutes_all());
        }
        // An observer with no item at all is ruled out by the model's text.
        let mut last_proof = Proof::Abstraction;
        for item in observer.item_ids() {
            let Feasibility::Infeasible(proof) = self.feasibility(item) else { return None };
            last_proof = proof;
        }
        Some(last_proof)
    }

    /// Why a dead edge is never taken, in the model's own terms, if the cause is a simple one.
    pub fn cause(&self, edge: EdgeId) -> Option<String> {
        self.causes.get_or_init(|| causes::of_dead_edges(self.problem, &self.exploration)).get(&edge).cloned()
    }

    /// If the engines ended at their limit on effort, a sentence on what kept them from settling every item.
    pub fn obstacle(&self) -> Option<String> {
        let Problem { semantics, observer, provenance, settings, .. } = self.problem;
        let obstacle = if self.cut != Some(Cut::EffortLimit) {
            return None;
        } else if let Some(reason) = &provenance.under_approximation {
            reason.clone()
        } else if self.exploration.ending == Ending::Paused(Pause::Found) {
            "the tests reach under 1% of those found so far; a `--time-limit` lets the search go on".to_owned()
        } else if self.exploration.has_unconfirmed_items() {
            "zones overrate stopwatches, and no run with real times was found".to_owned()
        } else if observer.item_ids().any(|item| self.is_unreached_bound(item)) {
            "an extreme was neither reached nor ruled out".to_owned()
        } else if let Some(edge) = semantics.sampled_edges().next() {
            let name = &semantics.model.edges[edge].name;
            let rest = match settings.engine {
                Engine::Explicit => "`--engine explicit` does not ask the solver",
                _ => "the solver has not settled the rest",
            };
            format!("`{name}` has too many valuations to try each, and {rest}")
        } else {
            "neither the search nor the solver has seen all that the model can do".to_owned()
        };
        Some(format!("items are unknown because {obstacle}"))
    }

    /// For each criterion, how many items are not proved infeasible.
    pub fn denominators(&self) -> Vec<usize> {
        let observer = &self.problem.observer;
        let mut counts = vec![0; observer.criteria.len()];
        for item in observer.item_ids().filter(|&item| !self.feasibility(item).is_infeasible()) {
            counts[observer.criterion_of(item)] += 1;
        }
        counts
    }

    /// The items that have a witness, in the order of their numbers.
    pub fn feasible_items(&self) -> Vec<ItemId> {
        let mut items: Vec<ItemId> =
            self.exploration.found_items().chain(self.findings.paths.keys().copied()).collect();
        items.sort_unstable();
        items.dedup();
        items
    }

    /// The shortest known path that covers a feasible item.
    pub fn witness(&self, item: ItemId) -> Result<Path> {
        self.found_path(item).map_or_else(|| self.exploration.witness(item), |path| Ok(path.to_vec()))
    }

    /// The number of steps in the item's witness.
    pub fn depth(&self, item: ItemId) -> u32 {
        self.found_path(item).map(|path| path.len() as u32).or(self.exploration.depth(item)).unwrap_or_default()
    }

    /// The path that the solver or a guided walk has found, unless the search has a shorter one.
    fn found_path(&self, item: ItemId) -> Option<&[Choice]> {
        let searched = self.exploration.depth(item);
        self.findings
            .paths
            .get(&item)
            .map(|path| &path[..])
            .filter(|path| searched.is_none_or(|depth| path.len() <= depth as usize))
    }

    /// A lower bound on the cost of any test that covers the deepest of `items`. The search's depths give one only if
    /// it has missed no step, and no step is free of cost.
    pub fn least_depth(&self, items: &[ItemId]) -> u64 {
        let has_free_steps = self.problem.model().edges.iter().any(|edge| edge.hidden);
        if has_free_steps || !self.exploration.precision().is_complete() {
            return 0;
        }
        items.iter().filter_map(|&item| self.exploration.depth(item)).max().map_or(0, u64::from)
    }

    /// The problem's semantics, with the argument values of the witnesses added to the samples, so that a suite can
    /// use those values in any state.
    pub fn semantics_with_witness_values(&self) -> Semantics {
        const MOST_SAMPLES: usize = 96;
        let mut offers = self.problem.semantics.offers.clone();
        let has_samples = self.problem.semantics.sampled_edges().next().is_some();
        for part in self.findings.paths.values().filter(|_| has_samples).flat_map(|path| path.iter().flatten()) {
            if let Offer::Sample(sample) = &mut offers[part.edge]
                && sample.len() < MOST_SAMPLES
                && !sample.contains(&part.values)
            {
                sample.push(part.values.clone());
            }
        }
        self.problem.semantics.offering(offers)
    }
}
