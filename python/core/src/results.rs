//! A coverage result with its gate, in the forms that the package shows.

use obscov::report::{self, Gated, StyledText};
use obscov::{Journals, Report};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

#[pyclass(frozen, module = "obscov._core")]
pub struct Outcome {
    pub report: Report,
    pub fail_under: Option<f64>,
}

impl Outcome {
    fn gated(&self) -> Gated<'_> {
        Gated { report: &self.report, fail_under: self.fail_under }
    }
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("a result has only string keys")
}

#[pymethods]
impl Outcome {
    /// This and `__getnewargs__` are for `pickle`.
    #[new]
    fn new(report: &str, fail_under: Option<f64>) -> PyResult<Self> {
        Ok(Outcome { report: parse(report).map_err(crate::exception)?, fail_under })
    }

    fn __getnewargs__(&self) -> (String, Option<f64>) {
        (self.json(), self.fail_under)
    }

    fn json(&self) -> String {
        json(&self.report)
    }

    /// The JSON for `Call.conclude`. It has the steps of the tests too, if they were kept.
    fn part(&self) -> String {
        let mut part = serde_json::json!(self.report);
        part["journals"] = serde_json::json!(self.report.journals());
        part.to_string()
    }

    fn passed(&self) -> bool {
        self.gated().passed()
    }

    fn has_failed_test(&self) -> bool {
        !self.report.failures_by_cause().is_empty()
    }

    fn stopped(&self) -> Option<String> {
        self.report.stopped.map(|cut| cut.to_string())
    }

    fn percentages(&self) -> Vec<Option<usize>> {
        self.report.criteria.iter().map(|criterion| criterion.percent()).collect()
    }

    fn shortfalls(&self) -> Vec<String> {
        self.gated().shortfalls().into_iter().map(|(_, sentence)| report::printable(&sentence)).collect()
    }

    /// Why the shortest test of each cause has failed.
    fn reasons(&self) -> Vec<String> {
        let shortest = |tests: &Vec<&obscov::TestReport>| {
            let shrunk = tests.iter().filter_map(|test| test.shrunk.as_ref()).min_by_key(|story| story.events.len());
            Some(shrunk.or(tests[0].story.as_ref())?.reason.clone())
        };
        self.report.failures_by_cause().iter().filter_map(shortest).collect()
    }

    fn summary(&self) -> String {
        report::summary_with_stories(self.gated()).to_string()
    }

    fn objections(&self) -> String {
        report::objections(self.gated()).to_string()
    }

    fn coverage_summary(&self, has_colour: bool) -> String {
        let text: StyledText = report::coverage_summary(self.gated());
        if has_colour { format!("{text:#}") } else { text.to_string() }
    }
}

/// Merges by halves, so that the many small results of single tests do not each cost as much as the whole.
pub fn unite(parts: &[String]) -> obscov::Result<Report> {
    if let [only] = parts {
        return parse(only);
    }
    let (first, second) = parts.split_at(parts.len() / 2);
    let mut united = unite(first)?;
    united.merge(unite(second)?)?;
    Ok(united)
}

pub fn journals(parts: &[String]) -> obscov::Result<Vec<Journals>> {
    #[derive(serde::Deserialize)]
    struct Part {
        journals: Option<Journals>,
    }
    parts.iter().map(|part| Ok(parse::<Part>(part)?.journals.unwrap_or_default())).collect()
}

fn parse<T: DeserializeOwned>(part: &str) -> obscov::Result<T> {
    serde_json::from_str(part).map_err(|cause| crate::cli::usage(format!("this is no result: {cause}")))
}
