//! The report as one page that needs nothing else.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{story, svg};
use crate::base::grouped;
use crate::campaign::result::{CriterionReport, Item, Report, Status, TestReport};
use crate::model::Model;
use crate::monitor::outcome::Verdict;

/// A model with more edges would make a picture that no browser shows in reasonable time.
const MOST_DRAWN_EDGES: usize = 20_000;

pub fn render(report: &Report, model: Option<&Model>) -> String {
    let count = |verdict| report.tests().iter().filter(|test| test.verdict == verdict).count();
    let mut troubled: Vec<&TestReport> = report.tests().iter().filter(|test| test.story.is_some()).collect();
    troubled.sort_by_key(|test| test.verdict != Verdict::Fail);
    let drawn = model.filter(|model| model.edges.len() <= MOST_DRAWN_EDGES);
    let values = context! {
        title => report.model.as_ref().map_or("coverage", |model| &model.file),
        style => Value::from_safe_string(include_str!("report.css").to_owned()),
        script => Value::from_safe_string(include_str!("report.js").to_owned()),
        picture => drawn.map(|model| Value::from_safe_string(svg::draw(model))),
        is_too_large => model.is_some(),
        states => grouped(report.states),
        exhaustive => report.exhaustive,
        stopped => report.stopped.map(|cut| cut.to_string()),
        suite => Serde(report.suite),
        is_measured => report.tests.is_some(),
        passed => count(Verdict::Pass) + count(Verdict::WeakPass),
        failed => count(Verdict::Fail),
        inconclusive => count(Verdict::Inconclusive),
        redundant => report.tests().iter().filter(|test| test.redundant).map(|test| test.name.clone()).collect::<Value>(),
        stories => troubled.into_iter().filter_map(story_of).collect::<Value>(),
        statuses => Status::ALL.map(Status::name),
        criteria => report.criteria.iter().map(criterion).collect::<Value>(),
    };
    super::render_markup(include_str!("report.html"), values)
}

fn story_of(test: &TestReport) -> Option<Value> {
    let why = test.story.as_ref()?;
    Some(
        context! { name => &*test.name, verdict => Serde(test.verdict), reason => &why.reason, details => story::details(why).join("\n") },
    )
}

fn criterion(criterion: &CriterionReport) -> Value {
    let mut items: Vec<&Item> = criterion.items.iter().collect();
    // What needs attention comes first.
    let order = [Status::Uncovered, Status::Possible, Status::Unknown, Status::Infeasible, Status::Covered];
    items.sort_by_key(|item| order.iter().position(|&status| status == item.status));
    context! {
        name => &criterion.name,
        description => &criterion.description,
        percent => criterion.percent(),
        counts => Status::ALL.map(|status| criterion.count(status)),
        items => items.into_iter().map(item).collect::<Value>(),
    }
}

fn item(item: &Item) -> Value {
    let tests: Vec<&str> = item.test.iter().chain(&item.other_tests).map(|test| &**test).collect();
    let note = match item.proof {
        Some(proof) => proof.explained().to_owned(),
        None if item.test_count > tests.len() => {
            format!("{} and {} more", tests.join(", "), grouped(item.test_count - tests.len()))
        }
        None => tests.join(", "),
    };
    context! { name => &item.name, status => item.status.name(), source => item.source.as_deref().unwrap_or_default(), edge => item.edge.clone(), location => item.location.clone(), note }
}
