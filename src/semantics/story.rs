//! Paths through a model, for people to read.

use super::Semantics;
use super::layout::State;
use super::step::{self, Choice, Part, Step};
use super::zone_graph::ZoneGraph;
use crate::base::error::Error;
use crate::base::{counted, grouped, shortened};
use crate::model::Model;
use crate::model::foreign::Taken;

/// A step's edges and messages: `pay: money(2)? prompt!`.
pub fn format_step(model: &Model, step: &Step) -> String {
    let mut text = step::format_edges(model, &step.choice);
    for (position, message) in step.messages.iter().enumerate() {
        let mark = model.program().actions[message.action].direction.mark();
        let before = if position == 0 { ": " } else { " " };
        text += &format!("{before}{}{mark}", model.format_action(message.action, &message.arguments));
    }
    text
}

/// Adds to a model error the path, called `title`, to the state where it happens.
pub fn with_trace(error: Error, semantics: &Semantics, title: &str, path: &[Choice]) -> Error {
    /// Of a longer trace, this many steps at each end are shown.
    const ENDS: usize = 100;
    const LONGEST_STATE: usize = 2_000;
    let is_setup = |choice: &Choice| Some(semantics.model.edges[choice[0].edge].source) == semantics.model.setup;
    let (setup, path) = path.split_at(path.first().is_some_and(is_setup).into());
    let mut lines = match path.len() {
        0 => vec!["This happens in the initial state.".to_owned()],
        steps => vec![format!("This happens after {title} of {}:", counted(steps, "step"))],
    };

    let mut zone_graph = ZoneGraph::reachability(semantics);
    let Ok(mut zone_state) = zone_graph.first() else { return error.story(lines) };
    if let Some(Ok(Some((_, arrived)))) = setup.first().map(|choice| zone_graph.take(&zone_state, choice)) {
        zone_state = arrived;
        let state = shortened(&semantics.format_state(&zone_state.state), LONGEST_STATE);
        lines.extend((!path.is_empty()).then(|| format!("       from {state}")));
    }
    let mut last = None;
    for (position, choice) in path.iter().enumerate() {
        let Ok(Some((step, arrived))) = zone_graph.take(&zone_state, choice) else { break };
        if position < ENDS || position + ENDS >= path.len() {
            lines.push(format!("{:>5}. {}", position + 1, format_step(&semantics.model, &step)));
        } else if position == ENDS {
            lines.push(format!("       ... {} more ...", grouped(path.len() - 2 * ENDS)));
        }
        last = Some((std::mem::replace(&mut zone_state, arrived).state, &choice[0]));
    }

    let state = format_arrival(semantics, last, &zone_state.state);
    lines.push(format!("The state there: {}", shortened(&state, LONGEST_STATE)));
    error.story(lines)
}

/// `state`, which the `last` step has led to from the state beside it, or which is initial.
fn format_arrival(semantics: &Semantics, last: Option<(State, &Part)>, state: &[u64]) -> String {
    let spelling = semantics.model.spelling.as_ref().filter(|_| !semantics.is_in_setup(state));
    let before = |cell| last.as_ref().map_or(0, |(before, _)| semantics.layout.get(before, cell));
    let step = last.as_ref().map(|(_, part)| Taken { edge: part.edge, values: &part.values, before: &before });
    let spelt = spelling.map(|own| own.variables_after(step, &|cell| semantics.layout.get(state, cell)).join(", "));
    spelt.filter(|text| !text.is_empty()).unwrap_or_else(|| semantics.format_state(state))
}
