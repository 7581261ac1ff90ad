//! `check`: explores a model to its end or, where that cannot be done, proves what it can.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::handover::Enumeration;
use super::options::{Options, SEARCH_TIME};
use super::result::FORMAT;
use super::{Campaign, causes};
use crate::base::Set;
use crate::base::error::Result;
use crate::base::stop::{Budget, Cut};
use crate::criteria::facts::Domain;
use crate::criteria::tokens::ItemId;
use crate::criteria::{Observer, built_in};
use crate::engines::search::{self, Exploration, Settings};
use crate::engines::symbolic::induction::Proof;
use crate::engines::symbolic::targets::{self, Findings};
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;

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
    /// States with no step. `None` for a timed model, and where wide arguments were only sampled.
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

/// An edge or a location, by its index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Element {
    Edge(usize),
    Location(usize),
}

/// What the constraint engine adds to an exploration.
#[derive(Default)]
struct Solved {
    reached: Set<Element>,
    dead: Set<Element>,
    invariant_is_proved: bool,
    faults_are_excluded: bool,
}

pub fn check(model: Arc<Model>, options: &Options) -> Result<CheckReport> {
    let options = &Options { only: Vec::new(), exclude: Vec::new(), ..options.clone() };
    let campaign = Campaign::watching(model, options, &[])?;
    let budget = options.budget(SEARCH_TIME);
    let settings = || Settings { stops_when_covered: false, ..campaign.search_settings(&budget) };
    let mut exploration = search::begin(&campaign.semantics, &campaign.observer, settings(), &[])?;
    exploration.run(campaign.pause())?;
    if !campaign.needs_solver(&exploration) {
        return Ok(report(&campaign.semantics, &exploration, &Solved::default()));
    }
    let mut cut = None;
    if let Some(Enumeration { semantics, most_states }) = campaign.enumeration(&campaign.semantics, &exploration) {
        let mut whole = search::begin(&semantics, &campaign.observer, settings(), &[])?;
        whole.run(Some(most_states))?;
        if whole.is_exhaustive() {
            return Ok(report(&campaign.semantics, &whole, &Solved::default()));
        }
        cut = whole.cut();
    }
    let solved = solve(&campaign, &exploration, &budget)?;
    campaign.resume(&mut exploration)?;
    let report = report(&campaign.semantics, &exploration, &solved);
    let is_open = !report.unknown_edges.is_empty() || report.errors_proof.is_none();
    let stopped = exploration.cut().or(cut).or(is_open.then(|| budget.cut(0).unwrap_or(Cut::EffortLimit)));
    Ok(CheckReport { complete: stopped.is_none(), stopped, ..report })
}

fn solve(plain: &Campaign, exploration: &Exploration, budget: &Budget) -> Result<Solved> {
    let observer = plain.observer_of(&[built_in::source("edges")?, built_in::source("locations")?])?;
    let element = |item: &ItemId| element_of(&observer, *item);
    let (taken, visited) = (exploration.taken_edges(), exploration.visited_locations());
    let is_open = |item: &ItemId| match element(item) {
        Some(Element::Edge(edge)) => !taken[edge],
        Some(Element::Location(location)) => !visited[location],
        None => false,
    };
    let open = observer.foreseen_items().filter(is_open).collect();

    let mut findings = Findings::default();
    targets::settle(&plain.semantics, &observer, open, &[], budget, &mut findings)?;
    Ok(Solved {
        reached: findings.paths.keys().filter_map(element).collect(),
        dead: findings.proofs.keys().filter_map(element).collect(),
        invariant_is_proved: findings.invariant_is_proved,
        faults_are_excluded: findings.faults_are_excluded,
    })
}

fn element_of(observer: &Observer, item: ItemId) -> Option<Element> {
    match observer.named_things(&observer.items.foreseen[item.index()]).next()? {
        (Domain::Edge, position) => Some(Element::Edge(observer.vocabulary.edges.ids[position as usize].index())),
        (_, position) => Some(Element::Location(position as usize)),
    }
}

fn report(semantics: &Semantics, exploration: &Exploration, solved: &Solved) -> CheckReport {
    let (model, exhaustive) = (&*semantics.model, exploration.is_exhaustive());

    let (taken, narrowing) = (exploration.taken_edges(), model.narrowing());
    let is_dead = |is_missed: bool, element| narrowing.is_none() && (is_missed || solved.dead.contains(&element));
    let (mut dead_edges, mut unknown_edges) = (Vec::new(), Vec::new());
    let dead_in_the_text: Set<_> = model.dead_edges.iter().collect();
    for (id, edge) in model.visible_edges() {
        let element = Element::Edge(id.index());
        if taken[id.index()] || solved.reached.contains(&element) {
            continue;
        }
        if is_dead(exhaustive, element) || dead_in_the_text.contains(&id) {
            dead_edges.push(id);
        } else {
            unknown_edges.push(edge.name.clone());
        }
    }

    let name = |edge: EdgeId| model.edges[edge].name.clone();
    let mut known =
        if dead_edges.is_empty() { Default::default() } else { causes::of_dead_edges(semantics, exploration) };
    let causes = dead_edges.iter().filter_map(|&edge| Some((name(edge), known.remove(&edge)?))).collect();

    let visited = exploration.visited_locations();
    let mut dead_locations = Vec::new();
    for (index, location) in model.locations.iter().enumerate() {
        if is_dead(exhaustive && !visited[index], Element::Location(index)) {
            dead_locations.push(location.name.clone());
        }
    }

    let proof =
        |by_induction: bool| if exhaustive { Some(Proof::Search) } else { by_induction.then_some(Proof::Induction) };
    let on_stopwatches = (!semantics.zone_precision().is_real())
        .then(|| "zones overrate stopwatches, so a state or an edge that is counted may have no real run".to_owned());
    CheckReport {
        format: FORMAT,
        complete: exploration.cut().is_none(),
        exhaustive,
        stopped: exploration.cut(),
        states: exploration.states(),
        transitions: (!model.is_timed()).then_some(exploration.transitions()),
        deadlocks: exploration.deadlocks().filter(|_| !model.is_timed()),
        edges: model.visible_edges().count(),
        dead_edges: dead_edges.into_iter().map(name).collect(),
        causes,
        dead_locations,
        unknown_edges,
        invariant_proof: proof(solved.invariant_is_proved).filter(|_| model.invariant.is_some()),
        errors_proof: proof(solved.invariant_is_proved && solved.faults_are_excluded),
        notes: model.annotations.notes.iter().cloned().chain(on_stopwatches).chain(narrowing).collect(),
    }
}
