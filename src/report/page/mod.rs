//! The report as one page that needs nothing else.
//!
//! The template has the head of the page and the drawing. All the rest is `Data`, which the files in `script` show. They
//! make elements only for what is in view, and give them users' text only as text. `script/data.js` has the same types as
//! the modules here, and `script/main.js` is the place to start reading.

mod clocks;
mod curves;
mod diff;
mod elements;
mod items;
mod links;
mod tables;
mod tests_data;
mod trace;

use std::borrow::Cow;

use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use self::elements::Elements;
use self::items::Items;
use self::tables::Tables;
use self::tests_data::Tests;
use super::statements::{self, Listing, Statement};
use super::{Gated, summary_with_stories};
use crate::api::model::Model;
use crate::api::monitor::InterimReport;
use crate::api::result::{CriterionReport, Status};
use crate::base::grouped;
use crate::base::threads::with_deep_stack;

/// The contents of these files, one after the other.
macro_rules! joined {
    ($folder:literal, $extension:literal, $($name:literal)*) => {
        concat!($(include_str!(concat!($folder, "/", $name, ".", $extension))),*)
    };
}

const STYLE: &str = joined!("style", "css", "frame" "lists" "drawing" "details");
/// They share one scope. Only `main` does anything when it is loaded, but for reading the data.
const SCRIPT: &str = joined!(
    "script", "js",
    "dom" "data" "view" "rows" "filter" "traces" "plot" "overview" "lists" "source" "steps" "neighbourhood" "viewport"
    "drawing" "find" "details" "step_details" "main"
);
const LIVE_SCRIPT: &str = include_str!("script/live.js");

/// The page leaves out a model with more edges or locations, as no browser would open it in reasonable time.
const MOST_ELEMENTS: usize = 50_000;

/// The result as one page that needs no other file. With the `model`, it has that model's drawing and source too.
///
/// Only a result that was made with [`Options::details`](crate::Options::details) has the steps of its tests. For any
/// other, this may search for a few seconds, to offer tests for the missed items.
pub fn html<'a>(result: impl Into<Gated<'a>>, model: Option<&Model>) -> String {
    let gated = result.into();
    with_deep_stack(|| page(gated, model, None))
}

/// The same page for a watch that is still going on. A browser reloads it every few seconds.
pub fn live_html(interim: &InterimReport, model: Option<&Model>) -> String {
    with_deep_stack(|| page((&interim.report).into(), model, Some(interim.open_tests)))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    is_planned: bool,
    statements: Vec<Statement>,
    listings: Vec<Listing>,
    model: Option<Elements>,
    #[serde(flatten)]
    items: Items,
    #[serde(flatten)]
    tests: Tests,
    #[serde(flatten)]
    tables: Tables,
}

/// Only a live page has a number of `open_tests`.
fn page(gated: Gated, model: Option<&Model>, open_tests: Option<usize>) -> String {
    let is_small = |model: &&Model| model.0.model.edges.len().max(model.0.model.locations.len()) <= MOST_ELEMENTS;
    let given = model.filter(is_small).filter(|model| gated.report.is_about(model));
    let report = &*given.map_or(Cow::Borrowed(gated.report), |model| gated.report.detailed(model));
    // The details number the edges and locations of their own copy of the model.
    let loaded = given.map(|model| report.details.as_ref().map_or(&model.0, |details| &details.coverage.loaded));
    let mut tables = Tables::default();
    let (elements, picture) = loaded.map(|loaded| elements::of(loaded, &mut tables)).unzip();
    let items = items::of(report, loaded, &mut tables);
    let tests = tests_data::of(report, loaded.is_some(), &mut tables);

    let changed_tests = report.update.iter().flat_map(statements::changed_tests);
    let listings = report.criteria.iter().map(statements::skipped).chain(changed_tests);
    let data = Data {
        is_planned: report.is_planned(),
        statements: statements::of(report),
        listings: listings.filter(|listing| !listing.entries.is_empty()).collect(),
        model: elements,
        items,
        tests,
        tables,
    };
    let shortfalls = gated.shortfalls().into_iter().map(|(_, sentence)| sentence);
    let values = context! {
        title => report.model.as_ref().map_or("coverage", |model| &model.file),
        headline => Serde(data.statements.iter().find(|own| ["suite", "tests"].contains(&own.topic))),
        is_planned => report.is_planned(),
        open_tests,
        troubles => report.defects().into_iter().chain(shortfalls).collect::<Value>(),
        criteria => report.criteria.iter().map(|own| criterion(own, gated)).collect::<Value>(),
        summary => summary_with_stories(gated).to_string(),
        picture => picture.flatten().map(Value::from_safe_string),
        is_too_large => model.is_some_and(|model| !is_small(&model)),
        style => Value::from_safe_string([super::drawing::svg::STYLE, STYLE].concat()),
        script => Value::from_safe_string([SCRIPT, open_tests.map_or("", |_| LIVE_SCRIPT)].concat()),
        data => Value::from_safe_string(as_script_text(&data)),
    };
    super::render_markup(include_str!("page.html"), values)
}

fn criterion(criterion: &CriterionReport, gated: Gated) -> Value {
    let share = |status: Status| context! { status => status.name(), count => criterion.count(status) };
    let feasible =
        Status::ALL.into_iter().filter(|&status| status != Status::Infeasible && criterion.lists_all_items());
    let (covered, total) = criterion.fraction();
    context! {
        name => &criterion.name,
        description => &criterion.description,
        figure => gated.figure(criterion),
        fraction => if criterion.lists_all_items() { format!("{} of {}", grouped(covered), grouped(total)) } else { grouped(covered) },
        shares => feasible.map(share).collect::<Value>(),
    }
}

/// JSON in which nothing can end its `script` element or open a comment there. Only a string can hold a `<`.
fn as_script_text(data: &Data) -> String {
    serde_json::to_string(data).expect("all keys are strings").replace('<', "\\u003c")
}

/// JSON that the page parses only when it needs it.
fn deferred(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings")
}
