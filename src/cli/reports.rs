//! Delivering a coverage result: the summary or the JSON, the report files, and the exit status.

use std::path::{Path, PathBuf};

use clap::Args;

use super::config::Config;
use super::console::{self, Printer};
use super::values::Percent;
use super::{Exit, destinations};
use crate::api::gate::Gated;
use crate::api::result::Report;
use crate::base::error::{Error, Result};
use crate::base::printable;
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

    fn gated<'a>(&self, report: &'a Report) -> Gated<'a> {
        Gated { report, gate: self.fail_under.map(|Percent(least)| least) }
    }

    /// `planned` are the names of generated tests.
    pub fn write_files(&self, report: &Report, planned: &[&str], model: Option<&Model>) -> Result<()> {
        if let Some(path) = &self.html {
            destinations::write_text(path, &html::render(self.gated(report), model))?;
        }
        if let Some(path) = &self.junit {
            destinations::write_text(path, &junit::render(self.gated(report), planned))?;
        }
        Ok(())
    }

    pub fn print(&self, report: &Report) -> Result<Exit> {
        let gated = self.gated(report);
        let summarise = if self.tells_stories { summary::coverage_with_stories } else { summary::coverage };
        self.printer.print(|| report, || summarise(gated))?;

        let shortfalls = gated.shortfalls();
        for (_, sentence) in &shortfalls {
            console::remark(&printable(sentence));
        }
        Ok(if report.passed() && shortfalls.is_empty() { Exit::Success } else { Exit::Shortfall })
    }

    pub fn deliver(&self, report: &Report, model: Option<&Model>) -> Result<Exit> {
        self.write_files(report, &[], model)?;
        self.print(report)
    }

    /// Delivers a result, and then fails if it has a defect. `trouble` is what ended its job early. It goes into the
    /// result, so that no report file or later `merge` takes the tests up to there for all.
    pub fn conclude(&self, mut report: Report, trouble: Option<Error>, model: Option<&Model>) -> Result<Exit> {
        if let Some(trouble) = &trouble {
            report.add_error(trouble);
        }
        report.judge_reliability();
        let exit = self.deliver(&report, model)?;
        trouble.map_or_else(|| report.refuse_defects(), Err).map(|()| exit)
    }
}
