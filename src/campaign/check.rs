//! `check`: explores a model to its end.

use std::sync::Arc;

use super::Campaign;
use super::options::{Options, SEARCH_TIME};
use super::result::{CheckReport, FORMAT};
use crate::base::error::Result;
use crate::model::Model;
use crate::search::{self, Ending, Settings};

pub fn check(model: Arc<Model>, options: &Options) -> Result<CheckReport> {
    let campaign = Campaign::watching(model.clone(), options, &[])?;
    let settings =
        Settings { stops_when_covered: false, ..campaign.search_settings(&options.allowance(SEARCH_TIME), &[]) };
    let exploration = search::explore(&campaign.semantics, &campaign.observer, &settings)?;

    let exhaustive = exploration.is_exhaustive();
    let untaken = model.visible_edges().filter(|(edge, _)| !exploration.taken_edges[edge.index()]);
    let untaken: Vec<String> = untaken.map(|(_, edge)| edge.name.clone()).collect();
    let (dead_edges, unknown_edges) = if exhaustive { (untaken, Vec::new()) } else { (Vec::new(), untaken) };
    let visited = exploration.visited_locations();
    let dead_locations =
        visited.iter_zeros().filter(|_| exhaustive).map(|location| model.locations[location].name.clone());
    let stopped = if let Ending::Cut(cut) = exploration.ending { Some(cut) } else { None };
    Ok(CheckReport {
        format: FORMAT,
        complete: stopped.is_none(),
        exhaustive,
        stopped,
        states: exploration.states,
        transitions: Some(exploration.transitions),
        deadlocks: Some(exploration.deadlocks),
        edges: model.visible_edges().count(),
        dead_edges,
        dead_locations: dead_locations.collect(),
        unknown_edges,
    })
}
