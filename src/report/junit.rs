//! JUnit XML, for CI servers. Whatever makes the exit status other than 0 is a `failure` or an `error` here too.

use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::{Gated, failures};
use crate::api::generate::Suite;
use crate::api::result::{CriterionReport, TestReport};
use crate::api::update::UpdateSummary;
use crate::base::Map;
use crate::conform::monitor::outcome::Verdict;

#[derive(Default, Serialize)]
struct Case {
    name: String,
    /// The XML element that says how it ended. It is empty for a pass.
    element: &'static str,
    kind: &'static str,
    message: String,
    details: String,
}

impl Case {
    fn marked(name: &str, element: &'static str, kind: &'static str, message: String) -> Case {
        Case { name: name.to_owned(), element, kind, message, details: String::new() }
    }

    fn of_test(test: &TestReport) -> Case {
        let reason = test.story.as_ref().map(|story| story.reason.clone()).unwrap_or_default();
        let details = failures::whole_story(test).join("\n");
        let (element, kind, message) = match test.verdict {
            Verdict::Pass | Verdict::WeakPass => return Case { name: test.name.to_string(), ..Case::default() },
            Verdict::Fail => ("failure", "fail", reason),
            Verdict::Inconclusive if test.retried => ("skipped", "", format!("retried: {reason}")),
            Verdict::Inconclusive if test.story.as_ref().is_some_and(|why| why.stale) => {
                ("error", "stale", format!("{reason}; `obscov generate --update` repairs the test"))
            }
            Verdict::Inconclusive => ("error", "inconclusive", reason),
        };
        Case { name: test.name.to_string(), element, kind, message, details }
    }
}

/// The verdicts as JUnit XML. The tests of a `planned` suite, which no system has run, are listed as skipped.
pub fn junit<'a>(result: impl Into<Gated<'a>>, planned: Option<&Suite>) -> String {
    let gated @ Gated { report, .. } = result.into();
    let mut cases: Vec<Case> = report.tests().iter().map(Case::of_test).collect();
    let causes = report.failures_by_cause().into_iter().filter(|tests| tests.len() > 1);
    let names: Map<_, _> = causes.map(|tests| (tests[0].cause, failures::names(&tests))).collect();
    for (case, test) in cases.iter_mut().zip(report.tests()) {
        case.details.extend(names.get(&test.cause).map(|names| format!("\nthe same cause fails {names}")));
    }
    let generated = planned.iter().flat_map(|suite| &suite.tests).map(|test| &test.name);
    for name in generated.chain(report.update.iter().flat_map(UpdateSummary::tests)) {
        cases.push(Case::marked(name, "skipped", "", "planned, and not run".to_owned()));
    }
    let defects = report.defects();
    if !defects.is_empty() {
        cases.push(Case::marked("input", "error", "incomplete", defects.join("; ")));
    }
    for (criterion, sentence) in gated.shortfalls() {
        cases.push(Case::marked(&format!("coverage.{criterion}"), "failure", "gate", sentence));
    }

    let count = |element| cases.iter().filter(|case| case.element == element).count();
    let property = |criterion: &CriterionReport| {
        context! { name => &criterion.name, percent => gated.percent(criterion).unwrap_or(0.0).to_string() }
    };
    let values = context! {
        model => report.model.as_ref().map_or("obscov", |model| &model.file),
        cases => Serde(&cases),
        is_planned => report.is_planned(),
        criteria => report.criteria.iter().filter(|own| own.lists_all_items()).map(property).collect::<Value>(),
        failures => count("failure"),
        errors => count("error"),
    };
    super::render_markup(include_str!("junit.xml"), values)
}
