//! JUnit XML, for CI servers.

use minijinja::{Value, context};

use super::story;
use crate::campaign::result::{Report, TestReport};
use crate::monitor::outcome::Verdict;

pub fn render(report: &Report, tests: &[TestReport]) -> String {
    let case = |test: &TestReport| {
        let reason = test.story.as_ref().map(|story| &story.reason);
        let details = test.story.as_ref().map(|story| story::details(story).join("\n"));
        context! { name => &*test.name, verdict => test.verdict.to_string(), retried => test.retried, reason, details }
    };
    let count = |verdict| tests.iter().filter(|test| test.verdict == verdict && !test.retried).count();
    let coverage = report
        .criteria
        .iter()
        .map(|criterion| context! { name => &criterion.name, percent => criterion.percent().unwrap_or(0) });
    let values = context! {
        model => report.model.as_ref().map_or("obscov", |model| &model.file),
        cases => tests.iter().map(case).collect::<Value>(),
        criteria => coverage.collect::<Value>(),
        failures => count(Verdict::Fail),
        errors => count(Verdict::Inconclusive),
    };
    super::render_markup(include_str!("junit.xml"), values)
}
