//! What Python can do with a `Call`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Arg;
use obscov::{Interrupt, Report, Result};
use pyo3::prelude::*;

use crate::call::{Call, Value, options_of, sets};
use crate::cli::commands::CommandLine;
use crate::cli::commands::generate::{self, Written};
use crate::cli::job::Job;
use crate::cli::reports::Reports;
use crate::monitor::Monitor;
use crate::plan::{NOT_FOR_A_RUN, Plan};
use crate::results::{self, Outcome, json};
use crate::waiting::wait;

#[pymethods]
impl Call {
    #[new]
    fn new(model: PathBuf, keywords: BTreeMap<String, Value>, folder: PathBuf) -> Self {
        let keywords = keywords.into_iter().map(|(name, value)| (name.replace('_', "-"), value)).collect();
        Call { model, keywords, folder }
    }

    /// Gives the JSON of the result.
    fn check(&self, py: Python) -> PyResult<String> {
        self.start(py, &options_of("check"), |interrupt| {
            let (CommandLine::Check(arguments), invocation) = self.parse("check", &[], false, interrupt)? else {
                unreachable!("that command was parsed")
            };
            let job = Job::new(arguments.job, &invocation)?;
            job.model.check(&job.options).map(|report| json(&report))
        })
    }

    fn generate(&self, py: Python) -> PyResult<Generated> {
        self.start(py, &options_of("generate"), |interrupt| self.write_suite(false, interrupt).map(Generated))
    }

    fn measure(&self, py: Python, traces: Vec<PathBuf>) -> PyResult<Outcome> {
        self.start(py, &options_of("measure"), |interrupt| {
            let (CommandLine::Measure(arguments), invocation) = self.parse("measure", &traces, false, interrupt)?
            else {
                unreachable!("that command was parsed")
            };
            let mut job = Job::new(arguments.job, &invocation)?;
            job.inputs.extend(arguments.files.iter().cloned());
            let reports = job.reports(arguments.reports, None)?;
            let report = job.coverage()?.measure(&arguments.files)?;
            invocation.heed_host()?;
            deliver(report, &reports, &job)
        })
    }

    fn monitor(&self, py: Python) -> PyResult<Monitor> {
        self.start(py, &options_of("monitor"), |interrupt| {
            let (CommandLine::Monitor(arguments), invocation) = self.parse("monitor", &[], false, interrupt)? else {
                unreachable!("that command was parsed")
            };
            let mut job = Job::new(arguments.job, &invocation)?;
            Monitor::new(job.reports(arguments.reports, None)?, job)
        })
    }

    /// The tests of the file `suite`, or else generated ones. `cache` is a folder that keeps the search's results.
    /// A plan that `is_for_a_page` keeps the steps of its tests, even if it writes no page itself.
    fn plan(&self, py: Python, suite: Option<PathBuf>, cache: Option<PathBuf>, is_for_a_page: bool) -> PyResult<Plan> {
        let mut options = options_of("run");
        if suite.is_none() && !["purpose", "replay"].iter().any(|keyword| self.keywords.contains_key(*keyword)) {
            let is_for_a_run = |option: &Arg| !NOT_FOR_A_RUN.iter().any(|keyword| sets(keyword, option));
            options.extend(options_of("generate").into_iter().filter(is_for_a_run));
        }
        let plan = self.start(py, &options, |interrupt| Plan::new(self, suite, cache.as_deref(), interrupt))?;
        Ok(if is_for_a_page { plan.with_details() } else { plan })
    }

    /// Unites the JSON results of a plan's tests with its baseline, and writes the report files.
    fn conclude(&self, py: Python, parts: Vec<String>) -> PyResult<Outcome> {
        self.start(py, &[options_of("run"), options_of("generate")].concat(), |interrupt| {
            let (arguments, invocation) = self.parse_run(None, interrupt)?;
            let mut job = Job::new(arguments.job, &invocation)?;
            let (reports, mut united) = (job.reports(arguments.reports, None)?, results::unite(&parts)?);
            if job.options.details {
                united.add_journals(&job.coverage()?, &results::journals(&parts)?)?;
            }
            deliver(united, &reports, &job)
        })
    }
}

impl Call {
    /// Does a job whose keywords set these `options`.
    fn start<T: Send>(
        &self,
        py: Python,
        options: &[Arg],
        job: impl FnOnce(&Interrupt) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.refuse_others(py, options)?;
        let interrupt = Interrupt::default();
        wait(py, &interrupt, || job(&interrupt))
    }

    pub fn write_suite(&self, is_for_a_run: bool, interrupt: &Interrupt) -> Result<Written> {
        let (arguments, invocation) = self.parse_generate(is_for_a_run, interrupt)?;
        generate::write(arguments, &invocation)
    }
}

pub fn deliver(report: Report, reports: &Reports, job: &Job) -> Result<Outcome> {
    reports.write_files(&report, None, Some(&job.model))?;
    Ok(Outcome { report, fail_under: reports.fail_under })
}

/// What `generate` has made.
#[pyclass(frozen)]
pub struct Generated(Written);

#[pymethods]
impl Generated {
    fn outcome(&self) -> Outcome {
        Outcome { report: self.0.outcome.report().clone(), fail_under: self.0.reports.fail_under }
    }

    /// The JSON of its lines. An update has them only in its file.
    fn events(&self) -> Option<String> {
        if let generate::Outcome::Generated(suite) = &self.0.outcome { Some(json(&suite.events)) } else { None }
    }

    /// `call` may have only those keywords of `run` that play no part in the search.
    fn plan(&self, py: Python, call: &Call) -> PyResult<Plan> {
        let (mut options, of_generate) = (options_of("run"), options_of("generate"));
        let is_own = |option: &Arg| {
            let is_shared = of_generate.iter().any(|other| other.get_id() == option.get_id());
            let is_needed = ["config", "profile", "html", "junit", "fail_under"].contains(&option.get_id().as_str());
            (is_needed || !is_shared) && !sets("purpose", option) && !sets("replay", option)
        };
        options.retain(is_own);
        call.refuse_others(py, &options)?;
        wait(py, &self.0.job.options.interrupt, || Plan::of_generated(call, &self.0))
    }
}
