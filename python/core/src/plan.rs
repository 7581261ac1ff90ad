//! The tests of a run, ready to be played all at once or one at a time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use obscov::{
    Coverage, ErrorKind, Event, Interrupt, PlannedTest, Report, Result, RunOptions, Status, System, with_deep_stack,
};
use pyo3::prelude::*;

use crate::cache::Entry;
use crate::call::{Call, Value};
use crate::cli::commands::generate::{self, Written};
use crate::cli::commands::run;
use crate::cli::job::Job;
use crate::cli::reports::Reports;
use crate::cli::usage;
use crate::jobs::deliver;
use crate::results::{Outcome, json};
use crate::system::PythonSystem;
use crate::waiting::{on_this_thread, wait};

/// The options of `generate` that a run switches off, as a config may have them.
pub const NOT_FOR_A_RUN: [&str; 8] = ["output", "format", "template", "update", "after", "html", "junit", "fail-under"];

#[pyclass(frozen)]
pub struct Plan {
    job: Job,
    coverage: Coverage,
    options: RunOptions,
    reports: Reports,
    /// The known result without its items. The result of one test then has only those that the test reaches.
    outline: Option<Arc<Report>>,
}

impl Call {
    /// Writes the suite of a run to `path`, and gives its result.
    fn generate_for_a_run(&self, path: &Path, interrupt: &Interrupt) -> Result<Report> {
        let mut call = self.clone();
        call.keywords.extend(NOT_FOR_A_RUN.map(|keyword| (keyword.to_owned(), Value::Switch(false))));
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        call.keywords.insert("output".to_owned(), Value::Words(vec![path.into()]));
        let generate::Outcome::Generated(suite) = call.write_suite(true, interrupt)?.outcome else {
            unreachable!("`update` was switched off")
        };
        RunOptions::default().playing(&suite).map(|_| suite.report)
    }

    /// The files that a generated suite depends on, and whether it has the items that `run` is to measure. A config can
    /// give the two commands different ones.
    fn sources_of_the_suite(&self, run: &Job, interrupt: &Interrupt) -> Result<(Vec<PathBuf>, bool)> {
        let (arguments, invocation) = self.parse_generate(true, interrupt)?;
        let (ours, theirs) = (&arguments.job.options, &run.options);
        let is_alike = (&ours.criteria, &ours.only, &ours.exclude) == (&theirs.criteria, &theirs.only, &theirs.exclude);
        Ok(([arguments.job.files(&invocation), Vec::from_iter(arguments.walks.profile)].concat(), is_alike))
    }
}

/// The system of a run with no tests.
struct Nobody;

impl System for Nobody {
    fn reset(&mut self) -> Result<Vec<Event>> {
        Err(usage("there is no system"))
    }

    fn input(&mut self, _: &Event) -> Result<Vec<Event>> {
        self.reset()
    }
}

/// The items, and which of them are feasible.
pub fn search(coverage: &Coverage) -> Result<Report> {
    Ok(coverage.run(&mut Nobody, &RunOptions { tests: Some(Vec::new()), ..RunOptions::default() })?.report)
}

impl Plan {
    pub fn new(call: &Call, suite: Option<PathBuf>, cache: Option<&Path>, interrupt: &Interrupt) -> Result<Plan> {
        let (arguments, invocation) = call.parse_run(suite, interrupt)?;
        let run::Arguments { job, purpose, mut options, reports, .. } = arguments;
        let mut job = Job::new(job, &invocation)?;
        job.inputs.extend(options.suite.iter().chain(&options.profile).chain(&purpose).cloned());
        let reports = job.reports(reports, options.record.as_deref())?;
        let coverage = job.coverage_or_purpose(purpose.as_deref())?;
        options.pursue = purpose.is_some();
        if options.pursue || options.replay.is_some() {
            return Ok(Plan { job, coverage, options, reports, outline: None });
        }

        let scratch = tempfile::tempdir().map_err(|cause| obscov::Error::of_kind(ErrorKind::Io, cause.to_string()))?;
        let stored = options.suite.take();
        let (sources, is_alike) = call.sources_of_the_suite(&job, interrupt)?;
        let sources = [sources, job.inputs.clone()].concat();
        let entry = Entry::open(cache.unwrap_or(scratch.path()), (call, &stored), &sources, interrupt)?;
        let known = match entry.read() {
            Some(known) => known,
            None => {
                let planned =
                    stored.is_none().then(|| call.generate_for_a_run(&entry.suite(), interrupt)).transpose()?;
                let planned = planned.filter(|planned| is_alike && planned.has_the_items_of(&coverage));
                let known = planned.map_or_else(|| search(&coverage), Ok)?;
                invocation.heed_host()?;
                entry.write(&known).map(|()| known)?
            }
        };
        options.tests = Some(coverage.planned_tests(stored.unwrap_or_else(|| entry.suite()))?);
        options.known = Some(known.into());
        Ok(Plan { outline: options.known.as_deref().map(outline), job, coverage, options, reports })
    }

    pub fn of_generated(call: &Call, Written { job, coverage, outcome, .. }: &Written) -> Result<Plan> {
        let (run::Arguments { options, reports, .. }, _) = call.parse_run(None, &job.options.interrupt)?;
        let options = match outcome {
            generate::Outcome::Generated(suite) => options.playing(suite)?,
            generate::Outcome::Updated(path, report) => {
                RunOptions { suite: Some(path.clone()), known: Some(Report::clone(report).into()), ..options }
            }
        };
        let reports = Reports::new(reports, options.record.as_deref(), &job.inputs)?;
        let plan = Plan { job: job.clone(), coverage: coverage.clone(), options, reports, outline: None };
        Ok(if plan.reports.html.is_some() { plan.with_details() } else { plan })
    }

    pub fn with_details(self) -> Plan {
        Plan { coverage: self.coverage.with_details(), ..self }
    }

    fn planned_tests(&self) -> &[PlannedTest] {
        self.options.tests.as_deref().unwrap_or_default()
    }
}

fn outline(known: &Report) -> Arc<Report> {
    let mut outline = known.clone();
    for criterion in &mut outline.criteria {
        // One of the unknown items stands for those that were not listed, and a merge must not lose it.
        let is_open = !criterion.lists_all_items();
        criterion.items.retain(|item| is_open && item.status == Status::Unknown);
    }
    outline.into()
}

#[pymethods]
impl Plan {
    /// The JSON of the actions' parameters.
    fn types(&self) -> String {
        self.job.model.types().to_string()
    }

    /// The files that its reports go to.
    fn report_files(&self) -> Vec<&PathBuf> {
        self.reports.html.iter().chain(&self.reports.junit).collect()
    }

    /// Each test's name, what it is the first to cover, and the edges that it takes.
    fn tests(&self) -> Vec<(&str, Vec<&str>, Vec<&str>)> {
        let mut subjects: HashMap<&str, Vec<&str>> = HashMap::new();
        for item in self.options.known.iter().flat_map(|known| &known.criteria).flat_map(|criterion| &criterion.items) {
            let subject = item.edge.as_deref().or(item.location.as_deref()).unwrap_or(&item.name);
            item.test.iter().for_each(|test| subjects.entry(test).or_default().push(subject));
        }
        let tests = self.planned_tests().iter();
        tests.map(|test| (test.name(), subjects.remove(test.name()).unwrap_or_default(), test.edges())).collect()
    }

    /// The JSON of the result before any test.
    fn baseline(&self) -> Option<String> {
        self.options.known.as_deref().map(|known| json(&known.clone().without_tests()))
    }

    /// Plays all tests and writes the report files, or plays only the test at `position`. `host` makes the systems.
    ///
    /// Gives the result, if there is one, and the exception that has ended the run early.
    fn play(
        &self,
        py: Python,
        host: Py<PyAny>,
        position: Option<usize>,
        shrinks: bool,
    ) -> PyResult<(Option<Outcome>, Option<PyErr>)> {
        let shrink = self.options.shrink && shrinks;
        let options = match position.and_then(|position| self.planned_tests().get(position)) {
            Some(test) => self.options_for(test, shrink),
            None => RunOptions { shrink, ..self.options.clone() },
        };
        let (raised, interrupt, is_parallel) = (Mutex::new(None), &self.job.options.interrupt, options.jobs > 1);
        let play = || {
            let system = |_| PythonSystem::new(&host, &self.job, &self.coverage, is_parallel, &raised);
            let mut ran = self.coverage.run_jobs(system, &options)?;
            for test in ran.report.tests.iter_mut().flatten() {
                let Some(events) = &test.replay else { continue };
                test.command = Python::attach(|py| host.call_method1(py, "replay", (events,)).ok()?.extract(py).ok());
            }
            let outcome = match position {
                None if !interrupt.is_raised() => with_deep_stack(|| deliver(ran.report, &self.reports, &self.job))?,
                _ => Outcome { report: ran.report, fail_under: None },
            };
            Ok((outcome, ran.error))
        };
        let played = if is_parallel { wait(py, interrupt, play) } else { on_this_thread(py, interrupt, play) };
        let raised = raised.into_inner().ok().flatten();
        Ok(match played {
            Ok((outcome, error)) => (Some(outcome), raised.or(error.map(crate::exception))),
            Err(error) => (None, raised.or(Some(error))),
        })
    }
}

impl Plan {
    fn options_for(&self, test: &PlannedTest, shrink: bool) -> RunOptions {
        let RunOptions { profile, attempts, virtual_clock, quiet_after, .. } = &self.options;
        let (tests, known, profile) = (Some(vec![test.clone()]), self.outline.clone(), profile.clone());
        RunOptions {
            tests,
            known,
            profile,
            attempts: *attempts,
            virtual_clock: *virtual_clock,
            quiet_after: *quiet_after,
            shrink,
            ..Default::default()
        }
    }
}
