//! The summary of `check`.

use super::{list, note_lines};
use crate::api::check::CheckReport;
use crate::api::model::Model;
use crate::base::grouped;
use crate::report::{DOUBTFUL, GOOD, StyledText, styled};

/// What [`Model::check`] has found in `model`, with the place of each dead edge and location.
pub fn check_summary(report: &CheckReport, model: &Model) -> StyledText {
    let model = &model.0.model;
    let edge_place = |name: &str| {
        let place = model.edges.iter().find(|edge| edge.name == name)?.span.to_string();
        Some(report.causes.get(name).map_or(place.clone(), |cause| format!("{place}  {cause}")))
    };
    let location_place = |name: &str| Some(model.locations.iter().find(|at| at.name == name)?.span.to_string());

    let mut sections = vec![figures(report)];
    sections.extend(places("dead edges", &report.dead_edges, edge_place));
    sections.extend(places("dead locations", &report.dead_locations, location_place));
    sections.extend(places("edges neither taken nor proved dead", &report.unknown_edges, edge_place));
    sections.push(proofs(report, model.invariant.is_some()));
    StyledText(sections.join("\n\n"))
}

fn figures(report: &CheckReport) -> String {
    let figures = [
        ("edges", Some(report.edges as u64)),
        ("states", Some(report.states)),
        ("transitions", report.transitions),
        ("deadlocks", report.deadlocks),
    ];
    let line = |(name, count): (&str, Option<u64>)| Some(format!("{name:12}{:>14}", grouped(count?)));
    figures.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

fn places(heading: &str, names: &[String], place_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let entries = names.iter().map(|name| (name.as_str(), place_of(name).unwrap_or_default()));
    list(heading, names.len(), entries)
}

/// What is proved, and what is not.
fn proofs(report: &CheckReport, has_invariant: bool) -> String {
    let mut lines = Vec::new();
    if !report.exhaustive {
        let cause = report.stopped.map_or("the search could not see every state".to_owned(), |cut| cut.to_string());
        lines.push(format!("the counts are lower bounds: {}", styled(DOUBTFUL, cause)));
    }
    if has_invariant {
        lines.push(match report.invariant_proof {
            Some(proof) => format!("{}: proved {}", styled(GOOD, "the invariant holds"), proof.explained()),
            None => format!("the invariant held wherever it was tried, but is {}", styled(DOUBTFUL, "not proved")),
        });
    }
    lines.push(match report.errors_proof {
        Some(proof) => format!("{}: proved {}", styled(GOOD, "no model errors"), proof.explained()),
        None => format!("no model error was found, but their absence is {}", styled(DOUBTFUL, "not proved")),
    });
    lines.extend(note_lines(&report.notes));
    lines.join("\n")
}
