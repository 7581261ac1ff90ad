//! Delivering a coverage result: the summary or the JSON, the report files, and the exit status.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Exit;
use super::console::{self, Printer};
use crate::report::{self, Gated, output, printable};
use crate::{Error, ErrorKind, Model, Report, Result, Suite};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct Reports {
    #[command(flatten)]
    pub printer: Printer,
    /// Write a self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Exit with 1 if any criterion is covered less
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_under: Option<f64>,
    /// Whether the summary says why tests did not pass. A live command has said so already.
    #[arg(skip = true)]
    pub tells_stories: bool,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a percentage from 0 to 100")
}

impl Reports {
    /// Checks that the report files and the command's `own_output` can be written, and that none replaces an input.
    pub fn new(mut reports: Reports, own_output: Option<&Path>, inputs: &[PathBuf]) -> Result<Reports> {
        let outputs = || own_output.into_iter().chain(reports.html.as_deref()).chain(reports.junit.as_deref());
        output::check(outputs(), inputs)?;
        reports.printer.is_displaced = outputs().any(output::is_standard_output);
        Ok(reports)
    }

    /// `planned` is the suite that the report is about, if it is a generated one.
    pub fn write_files(&self, report: &Report, planned: Option<&Suite>, model: Option<&Model>) -> Result<()> {
        let gated = Gated { report, fail_under: self.fail_under };
        if let Some(path) = &self.html {
            output::write_text(path, &report::html(gated, model))?;
        }
        if let Some(path) = &self.junit {
            output::write_text(path, &report::junit(gated, planned))?;
        }
        Ok(())
    }

    pub fn print(&self, report: &Report) -> Result<Exit> {
        let gated = Gated { report, fail_under: self.fail_under };
        let summary = if self.tells_stories { report::summary_with_stories } else { report::summary };
        self.printer.print(report, || summary(gated))?;
        for (_, sentence) in gated.shortfalls() {
            console::remark(printable(&sentence));
        }
        Ok(if gated.passed() { Exit::Success } else { Exit::Shortfall })
    }

    pub fn deliver(&self, report: &Report, model: Option<&Model>) -> Result<Exit> {
        self.write_files(report, None, model)?;
        self.print(report)
    }

    /// Delivers a result, and then fails if it is incomplete. `error` is what ended its job early.
    pub fn conclude(&self, report: Report, error: Option<Error>, model: Option<&Model>) -> Result<Exit> {
        let exit = self.deliver(&report, model)?;
        let defects = Some(report.defects().join("; ")).filter(|defects| !defects.is_empty());
        error.or(defects.map(|defects| Error::of_kind(ErrorKind::Input, defects))).map_or(Ok(exit), Err)
    }
}
