//! Delivering a coverage result: the summary or the JSON, the report files, and the exit status.

use std::path::{Path, PathBuf};

use clap::Args;

use super::config::Config;
use super::console::{self, Printer};
use super::values::Percent;
use super::{Exit, destinations};
use crate::base::error::Result;
use crate::base::printable;
use crate::campaign::result::{Report, TestReport};
use crate::model::Model;
use crate::report::{html, junit, summary};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct ReportArguments {
    /// Print the result as JSON in place of the summary
    #[arg(long)]
    json: bool,
    /// Write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Exit with 1 if any criterion is covered less
    #[arg(long, value_name = "PERCENT")]
    fail_under: Option<Percent>,
}

pub struct Reports {
    pub printer: Printer,
    html: Option<PathBuf>,
    junit: Option<PathBuf>,
    fail_under: Option<Percent>,
    /// Whether the summary says why tests did not pass. A live command has done so already.
    pub tells_stories: bool,
}

impl Reports {
    /// `own_output` is what the command writes besides, which must not collide with a report.
    pub fn new(
        arguments: ReportArguments,
        config: &Config,
        own_output: Option<&Path>,
        inputs: &[PathBuf],
    ) -> Result<Reports> {
        let html = arguments.html.or(config.html.clone());
        let junit = arguments.junit.or(config.junit.clone());
        let all_outputs = || own_output.into_iter().chain(html.as_deref()).chain(junit.as_deref());
        destinations::check(all_outputs(), inputs)?;

        let printer = Printer {
            is_json: arguments.json || config.json,
            is_displaced: all_outputs().any(destinations::is_standard_output),
        };
        Ok(Reports {
            printer,
            html,
            junit,
            fail_under: arguments.fail_under.or(config.fail_under),
            tells_stories: true,
        })
    }

    pub fn draws_model(&self) -> bool {
        self.html.is_some()
    }

    pub fn write_files(&self, report: &Report, tests: &[TestReport], model: Option<&Model>) -> Result<()> {
        if let Some(path) = &self.html {
            destinations::write_text(path, &html::render(report, model))?;
        }
        if let Some(path) = &self.junit {
            destinations::write_text(path, &junit::render(report, tests))?;
        }
        Ok(())
    }

    pub fn print(&self, report: &Report) -> Result<Exit> {
        let summarise = if self.tells_stories { summary::coverage_with_stories } else { summary::coverage };
        self.printer.print(|| report, || summarise(report))?;

        let shortfalls = self.shortfalls(report);
        for shortfall in &shortfalls {
            console::remark(shortfall);
        }
        Ok(if report.passed() && shortfalls.is_empty() { Exit::Success } else { Exit::Shortfall })
    }

    /// A sentence for each criterion that misses `--fail-under`.
    fn shortfalls(&self, report: &Report) -> Vec<String> {
        let Some(Percent(least)) = self.fail_under else { return Vec::new() };
        let mut sentences = Vec::new();
        for criterion in report.below(least) {
            let coverage = match criterion.percent() {
                Some(percent) => format!("is covered to {percent}%"),
                None => "has no feasible item".to_owned(),
            };
            sentences.push(format!("{} {coverage}, which misses --fail-under {least}", printable(&criterion.name)));
        }
        sentences
    }

    pub fn deliver(&self, report: &Report, model: Option<&Model>) -> Result<Exit> {
        self.write_files(report, report.tests(), model)?;
        self.print(report)
    }
}
