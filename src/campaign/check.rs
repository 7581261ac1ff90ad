//! `check`: explores a model to its end or, where that cannot be done, proves what it can.

use std::sync::Arc;

use super::Campaign;
use super::options::{Options, SEARCH_TIME};
use super::result::{CheckReport, FORMAT};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::clp::induction::Proof;
use crate::clp::targets::{self, Findings};
use crate::model::Model;
use crate::observer::facts::Domain;
use crate::observer::tokens::ItemId;
use crate::observer::{Bits, built_in};
use crate::search::{self, Exploration, Settings};

/// What the constraint engine adds to an exploration.
#[derive(Default)]
struct Solved {
    findings: Findings,
    reached_edges: Vec<usize>,
    dead_edges: Vec<usize>,
    dead_locations: Vec<usize>,
}

pub fn check(model: Arc<Model>, options: &Options) -> Result<CheckReport> {
    let options = &Options { only: Vec::new(), exclude: Vec::new(), ..options.clone() };
    let (campaign, allowance) = (Campaign::watching(model, options, &[])?, options.allowance(SEARCH_TIME));
    let settings = || Settings { stops_when_covered: false, ..campaign.search_settings(&allowance) };
    let mut exploration = search::begin(&campaign.semantics, &campaign.observer, settings(), &[])?;
    exploration.run(campaign.pause())?;
    if !campaign.needs_solver(&exploration) {
        return Ok(report(campaign.model(), &exploration, &Solved::default()));
    }
    if let Some((semantics, most_states)) = campaign.enumerated(&campaign.semantics, &exploration) {
        let mut whole = search::begin(&semantics, &campaign.observer, settings(), &[])?;
        whole.run(Some(most_states))?;
        if whole.is_exhaustive() {
            return Ok(report(campaign.model(), &whole, &Solved::default()));
        }
    }
    let solved = solve(&campaign, &exploration, &allowance)?;
    campaign.resume(&mut exploration)?;
    Ok(report(campaign.model(), &exploration, &solved))
}

fn solve(plain: &Campaign, exploration: &Exploration, allowance: &Allowance) -> Result<Solved> {
    let observer = plain.observer_of(&[built_in::source("edges")?, built_in::source("locations")?])?;
    let thing = |item: ItemId| {
        let (domain, position) = observer.named_things(&observer.items.foreseen[item.index()]).next()?;
        Some((
            domain,
            if domain == Domain::Edge {
                observer.vocabulary.edges.ids[position as usize].index()
            } else {
                position as usize
            },
        ))
    };
    let (taken, visited) = (exploration.taken_edges(), exploration.visited_locations());
    let is_open = |item: &ItemId| {
        thing(*item).is_some_and(|(domain, index)| if domain == Domain::Edge { !taken[index] } else { !visited[index] })
    };
    let open = (0..observer.items.foreseen.len()).map(ItemId::from).filter(is_open).collect();
    let mut findings = Findings::default();
    targets::settle(&plain.semantics, &observer, open, &[], allowance, &mut findings)?;

    let of_domain = |items: Vec<&ItemId>, wanted| {
        items
            .into_iter()
            .filter_map(|&item| thing(item))
            .filter(|(domain, _)| *domain == wanted)
            .map(|(_, index)| index)
            .collect()
    };
    Ok(Solved {
        reached_edges: of_domain(findings.paths.keys().collect(), Domain::Edge),
        dead_edges: of_domain(findings.proofs.keys().collect(), Domain::Edge),
        dead_locations: of_domain(findings.proofs.keys().collect(), Domain::Location),
        findings,
    })
}

fn report(model: &Model, exploration: &Exploration, solved: &Solved) -> CheckReport {
    let exhaustive = exploration.is_exhaustive();
    let dead = |seen: Bits, proved: &[usize]| {
        let mut dead = if exhaustive { !seen } else { Bits::repeat(false, seen.len()) };
        proved.iter().for_each(|&index| dead.set(index, true));
        dead
    };
    let mut taken = exploration.taken_edges();
    solved.reached_edges.iter().for_each(|&edge| taken.set(edge, true));
    let proved_dead: Vec<usize> =
        model.dead_edges.iter().map(|edge| edge.index()).chain(solved.dead_edges.iter().copied()).collect();
    let (dead_edges, dead_locations) =
        (dead(taken.clone(), &proved_dead), dead(exploration.visited_locations(), &solved.dead_locations));
    let edges_where = |wanted: &dyn Fn(usize) -> bool| {
        model.visible_edges().filter(|(edge, _)| wanted(edge.index())).map(|(_, edge)| edge.name.clone()).collect()
    };
    let proof =
        |by_induction: bool| if exhaustive { Some(Proof::Search) } else { by_induction.then_some(Proof::Induction) };
    CheckReport {
        format: FORMAT,
        complete: exploration.cut().is_none(),
        exhaustive,
        stopped: exploration.cut(),
        states: exploration.states(),
        transitions: (!model.is_timed()).then_some(exploration.transitions()),
        deadlocks: (!model.is_timed()).then_some(exploration.deadlocks()),
        edges: model.visible_edges().count(),
        dead_edges: edges_where(&|edge| dead_edges[edge]),
        dead_locations: dead_locations.iter_ones().map(|location| model.locations[location].name.clone()).collect(),
        unknown_edges: edges_where(&|edge| !taken[edge] && !dead_edges[edge]),
        invariant_proof: proof(solved.findings.invariant_is_proved).filter(|_| model.invariant.is_some()),
        errors_proof: proof(solved.findings.invariant_is_proved && solved.findings.faults_are_excluded),
    }
}
