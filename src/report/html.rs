//! The report as one page that needs nothing else.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{DrawingFormat, Gated, draw, failures, sentences, story};
use crate::api::model::Model;
use crate::api::monitor::InterimReport;
use crate::api::result::{CriterionReport, Item, Status, TestReport};
use crate::base::grouped;
use crate::conform::monitor::outcome::Verdict;

/// A model with more edges would make a picture that no browser shows in reasonable time.
const MAX_DRAWN_EDGES: usize = 20_000;

/// The result as one page that needs no other file. With the `model`, it has a picture that is coloured by coverage.
pub fn html<'a>(result: impl Into<Gated<'a>>, model: Option<&Model>) -> String {
    page(result.into(), model, None)
}

/// The same page for a watch that is still going on. A browser reloads it every few seconds.
pub fn live_html(interim: &InterimReport, model: Option<&Model>) -> String {
    page((&interim.report).into(), model, Some(interim.open_tests))
}

/// Only a live page has a number of `open_tests`.
fn page(gated @ Gated { report, .. }: Gated, model: Option<&Model>, open_tests: Option<usize>) -> String {
    let shortfalls = gated.shortfalls().into_iter().map(|(_, sentence)| sentence);
    let claims = report.reliability.iter().map(sentences::reliability);
    let unread = sentences::unchecked(&report.reading).into_iter().chain(sentences::passed_over(&report.reading));
    let notes = report.notes.iter().map(|note| format!("Note: {note}"));
    let drawn = model.filter(|model| model.0.model.edges.len() <= MAX_DRAWN_EDGES);
    let values = context! {
        title => report.model.as_ref().map_or("coverage", |model| &model.file),
        style => Value::from_safe_string(include_str!("report.css").to_owned()),
        script => Value::from_safe_string(include_str!("report.js").to_owned()),
        live_script => open_tests.map(|_| Value::from_safe_string(include_str!("live.js").to_owned())),
        open_tests,
        picture => drawn.map(|model| Value::from_safe_string(draw(model, DrawingFormat::Svg))),
        is_too_large => model.is_some(),
        states => grouped(report.states),
        exhaustive => report.exhaustive,
        stopped => report.stopped.map(|cut| cut.to_string()),
        suite => Serde(report.suite),
        guarantee => report.suite.and_then(|suite| suite.complete_up_to).map(sentences::guarantee),
        update => report.update.as_ref().map(super::update::counts),
        is_planned => report.is_planned(),
        troubles => report.defects().into_iter().chain(shortfalls).collect::<Value>(),
        remarks => claims.chain(report.missing_shards()).chain(unread).chain(notes).collect::<Value>(),
        is_measured => report.tests.is_some(),
        passed => report.count(Verdict::Pass) + report.count(Verdict::WeakPass),
        failed => report.count(Verdict::Fail),
        inconclusive => report.count(Verdict::Inconclusive),
        redundant => Value::from_iter(report.redundant_tests()),
        stories => story::groups(report).iter().filter_map(|tests| story_of(tests)).collect::<Value>(),
        statuses => Status::ALL.map(Status::name),
        criteria => report.criteria.iter().map(|own| criterion(own, gated)).collect::<Value>(),
    };
    super::render_markup(include_str!("report.html"), values)
}

/// One entry for all `tests`, which have one cause.
fn story_of(tests: &[&TestReport]) -> Option<Value> {
    let test = failures::clearest(tests);
    let why = test.story.as_ref()?;
    let all = Vec::from_iter(tests.iter().map(|test| &*test.name));
    let others = (tests.len() > 1).then(|| format!("this is {}; the same cause fails {}", test.name, all.join(", ")));
    Some(context! {
        name => failures::names(tests),
        verdict => story::verdict_word(test.verdict, why),
        reason => &why.reason,
        details => failures::whole_story(test).into_iter().chain(others).collect::<Vec<_>>().join("\n"),
    })
}

fn criterion(criterion: &CriterionReport, gated: Gated) -> Value {
    let mut items: Vec<&Item> = criterion.items.iter().collect();
    // What needs attention comes first.
    let order = [Status::Uncovered, Status::Possible, Status::Unknown, Status::Infeasible, Status::Covered];
    items.sort_by_key(|item| order.iter().position(|&status| status == item.status));
    context! {
        name => &criterion.name,
        description => &criterion.description,
        figure => gated.figure(criterion),
        lists_all_items => criterion.lists_all_items(),
        counts => Status::ALL.map(|status| criterion.count(status)),
        items => items.into_iter().map(item).collect::<Value>(),
    }
}

fn item(item: &Item) -> Value {
    let tests: Vec<&str> = item.tests().map(|test| &**test).collect();
    let note = match item.proof {
        Some(proof) => item.cause.clone().unwrap_or_else(|| proof.explained().to_owned()),
        None if item.test_count > tests.len() => {
            format!("{} and {} more", tests.join(", "), grouped(item.test_count - tests.len()))
        }
        None => tests.join(", "),
    };
    context! {
        name => &item.name,
        status => item.status.name(),
        source => item.source.as_deref().unwrap_or_default(),
        edge => item.edge.clone(),
        location => item.location.clone(),
        note,
    }
}
