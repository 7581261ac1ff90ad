//! A generated suite as text for people.

use std::io::{self, Write};

use crate::api::generate::Suite;
use crate::api::result::{Report, Status};
use crate::base::{Map, counted, printable, shortened};
use crate::formats::trace::write::{self, Event};
use crate::model::Model;
use crate::model::passes::WAIT;
use crate::report::column_width;
use crate::semantics::Semantics;
use crate::semantics::step::{self, Step};

/// One event. Only the first of a step has the step's number and edges.
#[derive(Default)]
struct Row {
    number: String,
    action: String,
    edges: String,
}

/// Writes what to send and what to expect, with the edges beside it.
pub fn write(suite: &Suite, out: &mut dyn Write) -> io::Result<()> {
    let (model, first_covered) = (suite.coverage.model(), first_covered(&suite.report));
    for test in &suite.tests {
        let is_shown = |step: &&Step| step::cost(model, &step.choice) > 0 || !step.messages.is_empty();
        let steps: Vec<&Step> = test.steps.iter().filter(is_shown).collect();
        let new_items = counted(first_covered.get(test.name.as_str()).copied().unwrap_or(0), "new item");
        writeln!(out, "{}: {}, {new_items}", printable(&test.name), counted(steps.len(), "step"))?;

        let start = test.steps.first().and_then(|first| start(suite.coverage.semantics(), first));
        let steps = (1..).zip(steps).flat_map(|(number, step)| rows(model, number, step));
        let mut rows: Vec<Row> = start.into_iter().chain(steps).collect();
        rows.extend(test.last_silence().map(|silence| Row { action: action(&silence), ..Row::default() }));
        let width = column_width(rows.iter().map(|row| &row.action));
        for Row { number, action, edges } in rows {
            writeln!(out, "{}", format!("{number:>6} {action:width$}   {edges}").trim_end())?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// For each test, how many items it is the first to cover.
fn first_covered(report: &Report) -> Map<&str, usize> {
    let mut counts = Map::default();
    for item in report.criteria.iter().flat_map(|criterion| &criterion.items) {
        if let (Status::Covered, Some(test)) = (item.status, &item.test) {
            *counts.entry(&**test).or_default() += 1;
        }
    }
    counts
}

/// The values that a test assumes the system to choose at its start, if `first` is such a choice.
fn start(semantics: &Semantics, first: &Step) -> Option<Row> {
    const MOST_CHARACTERS: usize = 200;
    let (model, part) = (&*semantics.model, &first.choice[0]);
    let edge = Some(&model.edges[part.edge]).filter(|edge| Some(edge.source) == model.setup)?;
    let chosen = match model.spelling {
        Some(_) => semantics.format_state(&first.target),
        None => {
            let values = model.program().format_wholes(edge.selects(), &part.values);
            Vec::from_iter(values.into_iter().map(|(name, value)| format!("{name}={value}"))).join(", ")
        }
    };
    Some(Row { action: printable(&format!("assume  {}", shortened(&chosen, MOST_CHARACTERS))), ..Row::default() })
}

fn rows(model: &Model, number: usize, step: &Step) -> Vec<Row> {
    let row = |event: &Event| Row { action: printable(&action(event)), ..Row::default() };
    let mut rows: Vec<Row> = write::step_events(model, step).iter().map(row).collect();
    if let Some(first) = rows.first_mut() {
        first.number = format!("{number}.");
        first.edges = printable(&step::format_edges(model, &step.choice));
    }
    rows
}

fn action(event: &Event) -> String {
    let action = match (&event.input, &event.output) {
        (Some(_), _) => format!("send    {}", event.formatted()),
        (_, Some(_)) => format!("expect  {}", event.formatted()),
        _ if event.quiet => "expect  no output so far".to_owned(),
        _ if event.edges == [WAIT] => "wait".to_owned(),
        _ => "(internal)".to_owned(),
    };
    match event.time {
        Some(time) => format!("at {time:<7} {action}"),
        None => action,
    }
}
