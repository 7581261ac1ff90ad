//! Finds the inputs that a model leaves unspecified: those that some reachable state does not take.
//!
//! Each question is a probe edge in a copy of the model, so the engines answer it as they would for any other edge.

use std::sync::Arc;

use super::analysis::{Analysis, Feasibility};
use super::problem::{Problem, Settings};
use super::schedule::analyse;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::criteria::built_in;
use crate::criteria::definition::Definition;
use crate::criteria::filter::Filter;
use crate::engines::sat::decider::Decider;
use crate::engines::sat::enabling::Enabling;
use crate::engines::search::sequential::Search;
use crate::engines::symbolic;
use crate::formats::Loaded;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::refusals::probes::{self, Probe, Probed, Refusal};
use crate::model::{EdgeId, LocationId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::{self, Offers};
use crate::semantics::symbolic::{Terms, frame};
use crate::semantics::zone_graph::ZoneGraph;

#[derive(Default)]
pub struct Unspecified {
    /// Some reachable state at the location does not take the input.
    pub found: Vec<(LocationId, ActionId)>,
    /// No such state was found, and none is ruled out. Each comes with the words that say where there may be one.
    pub undecided: Vec<((LocationId, ActionId), &'static str)>,
    /// Whether there were too many to ask about each.
    pub is_cut: bool,
}

/// All unspecified inputs of the model whose state space `analysis` has explored.
pub fn all(analysis: &Analysis, budget: &Budget) -> Unspecified {
    if !has_inputs(analysis.problem.model()) {
        return Unspecified::default();
    }
    let Probed { model, probes, is_cut } = probes::probed(analysis.problem.model(), budget);
    let is_reached: Vec<Feasibility> = analysis.locations().map(|(_, found)| found).collect();
    let is_reached = |probe: &Probe| is_reached[probe.location.index()];
    let probes = Vec::from_iter(probes.into_iter().filter(|probe| !is_reached(probe).is_infeasible()));

    let model = Arc::new(model);
    let open = satisfiable(&model, probe_edges(&probes), budget);
    // Most probes are taken within a few steps, which saves a second search of a large model.
    let taken = near_the_start(&analysis.problem.semantics, model.clone(), &open, open.len(), budget);
    let open: Set<EdgeId> = open.into_iter().filter(|probe| !taken.contains(probe)).collect();
    // A limit or a model error beyond what the analysis has seen only leaves these questions open.
    let settled = settle(analysis.problem, model, &open, budget).unwrap_or_default();

    let mut unspecified = Unspecified { is_cut, ..Unspecified::default() };
    for probe in &probes {
        let (pair, feasibility) = (
            (probe.location, probe.input),
            match probe.refusal {
                Refusal::Always => Some(is_reached(probe)),
                Refusal::On(edge) if taken.contains(&edge) => Some(Feasibility::Feasible),
                Refusal::On(edge) if open.contains(&edge) => {
                    Some(settled.get(&edge).copied().unwrap_or(Feasibility::Unknown))
                }
                Refusal::On(_) | Refusal::Never | Refusal::Unclear => None,
            },
        );
        let doubt = match feasibility {
            Some(Feasibility::Feasible) => {
                unspecified.found.push(pair);
                continue;
            }
            Some(Feasibility::Unknown) => "in states or on values not seen",
            _ if probe.refusal == Refusal::Unclear => "where no guard can say exactly whether an edge is enabled",
            _ if probe.may_be_preempted => "where a step of higher priority is enabled",
            _ => continue,
        };
        unspecified.undecided.push((pair, doubt));
    }
    unspecified
}

fn has_inputs(model: &Model) -> bool {
    model.program().action_names(Direction::Input).next().is_some()
}

fn probe_edges(probes: &[Probe]) -> impl Iterator<Item = EdgeId> {
    probes.iter().filter_map(|probe| if let Refusal::On(edge) = probe.refusal { Some(edge) } else { None })
}

/// Leaves out the probes that hold in no state at all, as where one guard is the negation of another. Without this, only
/// a second search of every state would settle them.
fn satisfiable(model: &Arc<Model>, probes: impl Iterator<Item = EdgeId>, budget: &Budget) -> Set<EdgeId> {
    const CONFLICTS_PER_QUERY: u64 = 1_000;
    let semantics = Semantics::new(model.clone(), Detail::default(), Arc::default(), Offers::new());
    if !symbolic::is_encodable(&semantics) {
        return probes.collect();
    }
    let (mut terms, mut decider) = (Terms::default(), Decider::new(budget).with_conflict_limit(CONFLICTS_PER_QUERY));
    let values = frame::unknown_values(&mut terms, &semantics);
    let may_hold = |&probe: &EdgeId| {
        let Enabling { holds, overrun, .. } = Enabling::new(&mut terms, &semantics, &values, probe);
        decider.restart_if_bloated();
        !decider.solve_any(&terms, &[], &[holds, overrun]).is_no()
    };
    probes.filter(may_hold).collect()
}

fn settle(
    original: &Problem,
    mut model: Arc<Model>,
    open: &Set<EdgeId>,
    budget: &Budget,
) -> Result<Map<EdgeId, Feasibility>> {
    if open.is_empty() {
        return Ok(Map::default());
    }
    let first_probe = original.model().edges.len();
    let Model { edges, locations, .. } = Arc::make_mut(&mut model);
    for (id, edge) in edges.iter_mut_enumerated().skip(first_probe).filter(|(id, _)| !open.contains(id)) {
        edge.hidden = true;
        edge.guard = Expr::constant(0, &edge.span);
        edge.bound.clear();
        locations[edge.source].leaving.retain(|&other| other != id);
    }

    let loaded = Loaded { model, provenance: original.provenance.clone() };
    let settings = Settings { on_progress: None, ..original.settings.clone() };
    let edges = [Definition::parse(built_in::source("edges")?)?];
    let problem = Problem::new(&loaded, &edges, Filter::default(), &[], settings, budget)?;
    let analysis = analyse(&problem, &[], budget)?;
    let settled = |item| Some((problem.observer.needed_edge(item)?, analysis.feasibility(item)));
    Ok(problem.observer.listed_items().filter_map(settled).collect())
}

/// One unspecified input, if the locations that `analysis` has visited or a short search show one.
pub fn example(analysis: &Analysis, budget: &Budget) -> Option<(LocationId, ActionId)> {
    let known = &analysis.problem.semantics;
    if !has_inputs(&known.model) || !known.precision.is_real() {
        return None;
    }
    let Probed { model, probes, .. } = probes::probed(&known.model, budget);
    let visited = analysis.exploration.visited_locations();
    if let Some(probe) = probes.iter().find(|probe| probe.refusal == Refusal::Always && visited[probe.location.index()])
    {
        return Some((probe.location, probe.input));
    }
    let edge = *near_the_start(known, model.into(), &probe_edges(&probes).collect(), 1, budget).first()?;
    probes.iter().find(|probe| probe.refusal == Refusal::On(edge)).map(|probe| (probe.location, probe.input))
}

/// The `wanted` probes of the `probed` model that a short search takes. It ends once it has `enough` of them.
fn near_the_start(
    known: &Semantics,
    probed: Arc<Model>,
    wanted: &Set<EdgeId>,
    enough: usize,
    budget: &Budget,
) -> OrderedSet<EdgeId> {
    const MOST_STEPS: u64 = 5_000;
    const MOST_VALUATIONS: u64 = 256;
    let mut taken = OrderedSet::default();
    if wanted.is_empty() || !known.precision.is_real() {
        return taken;
    }
    let offers = offers::offers(&probed, MOST_VALUATIONS, |edge| offers::near_constants(&probed, edge));
    let mut semantics = Semantics::new(probed, Detail::default(), Arc::default(), offers);
    semantics.find_enabling = known.find_enabling;
    let mut zone_graph = ZoneGraph::reachability(&semantics);
    let Ok(first) = zone_graph.first() else { return taken };
    let mut search: Search<_, ()> = Search::new(first, budget, MOST_STEPS);
    while let Some(node) = search.next_node().filter(|_| taken.len() < enough) {
        let Ok(steps) = search.expand(&mut zone_graph, node) else { break };
        for (step, target) in steps {
            match step.choice[0].edge {
                edge if edge.index() < known.model.edges.len() => _ = search.reach(node, (), target),
                probe => taken.extend(wanted.get(&probe).copied()),
            }
        }
    }
    taken
}
