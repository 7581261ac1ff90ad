//! Tells when a plan no longer fits the model.
//!
//! A plan is a test that `generate` wrote: it is pinned at its first line and at each input. No system had a part in
//! it, so where the model does not explain it, the test is stale and nothing has failed.

use super::diagnosis::Unexplained;
use super::runs::Runs;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::model::Model;
use crate::model::lang::program::{CellId, Direction};

/// Why a line of a plan is stale, if that shows without following it. `runs` are those before it.
pub fn misfit(model: &Model, runs: &Runs, planned: &Observation) -> Option<String> {
    let lacks_time = model.is_timed() && planned.window.is_none();
    (planned.outdated.as_deref().map(str::to_owned))
        .or_else(|| missing_argument(model, planned))
        .or_else(|| lacks_time.then(|| format!("{} has no time, but the model has clocks", bare(planned))))
        .or_else(|| other_slot(model, runs, planned))
}

/// What an update fills in, although the model explains the line without it.
pub fn gap(model: &Model, runs: &Runs, planned: &Observation, is_plan: bool) -> Option<String> {
    if !is_plan {
        return missing_argument(model, planned).filter(|_| planned.direction() == Some(Direction::Input));
    }
    match &planned.pins {
        Some(pins) => {
            let edge = &model.edges[pins.iter().find(|pin| pin.selects.contains(&Seen::Unknown))?.edge];
            Some(format!("a value that `{}` selects is missing", edge.name))
        }
        None => (planned.direction().is_some() && !runs.all_have_pending_output())
            .then(|| format!("the step before does not give the output {}", bare(planned))),
    }
}

/// Words `reason`, which is the one that a log would get, so that it is about the plan.
pub fn reworded(model: &Model, Unexplained { observation, lacks_output, .. }: &Unexplained, reason: String) -> String {
    match (&observation.sign, &observation.pins) {
        (Sign::Quiet | Sign::End, _) => "the model does not stay silent as planned".to_owned(),
        (_, Some(_)) if *lacks_output => format!("the model gives another output before {}", bare(observation)),
        (Sign::Message { action: Some(_), arguments, .. }, Some(pins)) if !arguments.contains(&Seen::Foreign) => {
            let edges = Vec::from_iter(pins.iter().map(|pin| model.edges[pin.edge].name.as_str())).join(" + ");
            let moment = observation.window.map_or("here".to_owned(), |window| format!("at time {}", window.time));
            format!("the model has no step `{edges}` with {} {moment}", bare(observation))
        }
        _ => reason,
    }
}

fn bare(observation: &Observation) -> &str {
    observation.text.trim_end_matches(['?', '!'])
}

fn arguments<'a>(model: &'a Model, observation: &'a Observation) -> (&'a [CellId], &'a [Seen]) {
    match &observation.sign {
        Sign::Message { action: Some(action), arguments, .. } => {
            (&model.program().actions[*action].parameters[..], &arguments[..])
        }
        _ => Default::default(),
    }
}

pub fn missing_argument(model: &Model, planned: &Observation) -> Option<String> {
    let (parameters, arguments) = arguments(model, planned);
    let first = arguments.iter().position(|seen| *seen == Seen::Unknown)?;
    let missing = model.program().wholes(parameters).find(|whole| whole.at.contains(&first))?;
    Some(format!("{} lacks its argument `{}`", bare(planned), missing.name))
}

/// Any name would do for an `id[N]` in a log. But a plan names the slots, and its later inputs rely on that.
fn other_slot(model: &Model, runs: &Runs, planned: &Observation) -> Option<String> {
    let run = runs.iter().next().filter(|run| runs.len() == 1 && run.store.is_empty())?;
    let due = run.pending.last()?;
    let is_due = matches!(planned.sign, Sign::Message { action, .. } if action == Some(due.action));
    let differs = |((&cell, seen), &value): ((&CellId, &Seen), &i64)| {
        matches!(seen, Seen::Name(_)) && seen.planned_value(&model.cells()[cell].ty).is_some_and(|slot| slot != value)
    };
    let (parameters, arguments) = arguments(model, planned);
    (is_due && parameters.iter().zip(arguments).zip(&due.arguments).any(differs))
        .then(|| format!("the model gives {}, not {}", model.format_action(due.action, &due.arguments), bare(planned)))
}
