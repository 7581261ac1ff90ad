//! JUnit XML, for CI servers. Whatever makes the exit status other than 0 is a `failure` or an `error` here too.

use minijinja::{Value, context};

use super::story;
use crate::api::gate::Gated;
use crate::api::result::{CriterionReport, Report, TestReport};
use crate::conform::monitor::outcome::Verdict;

struct Case {
    name: String,
    /// Nothing, if it passed.
    mark: Option<Mark>,
}

struct Mark {
    element: &'static str,
    kind: &'static str,
    message: String,
    details: String,
}

impl Case {
    fn marked(name: &str, element: &'static str, kind: &'static str, message: String) -> Case {
        Case { name: name.to_owned(), mark: Some(Mark { element, kind, message, details: String::new() }) }
    }

    fn of_test(test: &TestReport) -> Case {
        let reason = test.story.as_ref().map(|story| story.reason.clone()).unwrap_or_default();
        let details = test.story.as_ref().map(|story| story::details(story).join("\n")).unwrap_or_default();
        let (element, kind, message) = match test.verdict {
            Verdict::Pass | Verdict::WeakPass => return Case { name: test.name.to_string(), mark: None },
            Verdict::Fail => ("failure", "fail", reason),
            Verdict::Inconclusive if test.retried => ("skipped", "", format!("retried: {reason}")),
            Verdict::Inconclusive => ("error", "inconclusive", reason),
        };
        Case { name: test.name.to_string(), mark: Some(Mark { element, kind, message, details }) }
    }

    fn to_value(&self) -> Value {
        match &self.mark {
            Some(Mark { element, kind, message, details }) => {
                context! { name => &self.name, element => *element, kind => *kind, message, details }
            }
            None => context! { name => &self.name },
        }
    }
}

/// `planned` are the names of generated tests, which no system has run.
pub fn render(gated: Gated, planned: &[&str]) -> String {
    let report: &Report = gated.report;
    let mut cases: Vec<Case> = report.tests().iter().map(Case::of_test).collect();
    cases.extend(planned.iter().map(|name| Case::marked(name, "skipped", "", "planned, and not run".to_owned())));
    let defects = report.defects();
    if !defects.is_empty() {
        cases.push(Case::marked("input", "error", "incomplete", defects.join("; ")));
    }
    for (criterion, sentence) in gated.shortfalls() {
        cases.push(Case::marked(&format!("coverage.{criterion}"), "failure", "gate", sentence));
    }

    let count = |element| cases.iter().flat_map(|case| &case.mark).filter(|mark| mark.element == element).count();
    let property = |criterion: &CriterionReport| {
        context! { name => &criterion.name, percent => gated.percent(criterion).unwrap_or(0.0).to_string() }
    };
    let values = context! {
        model => report.model.as_ref().map_or("obscov", |model| &model.file),
        cases => cases.iter().map(Case::to_value).collect::<Value>(),
        is_planned => report.is_planned(),
        criteria => report.criteria.iter().filter(|own| own.lists_all_items()).map(property).collect::<Value>(),
        failures => count("failure"),
        errors => count("error"),
    };
    super::render_markup(include_str!("junit.xml"), values)
}
