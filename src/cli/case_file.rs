//! Where a branching test case goes, and in which form.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::Value;

use super::shared::{Job, Seconds};
use super::{console, outputs};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::purpose::case::TestCase;
use crate::report::{test_case, ttcn};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct CaseArguments {
    /// Write the test case: .json, .dot, .aut or .ttcn; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: by the extension of --output, or json]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// In TTCN-3, take silence for this long as quiescence [default: 1]
    #[arg(long, value_name = "SECONDS")]
    quiet_after: Option<Seconds>,
    /// Print the result as JSON in place of the summary
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Dot,
    Aut,
    #[value(alias = "ttcn", alias = "ttcn-3")]
    Ttcn3,
}

pub struct CaseFile<'a> {
    job: &'a Job,
    path: Option<PathBuf>,
    format: Format,
    quiet_after: Duration,
    prints_json: bool,
}

impl<'a> CaseFile<'a> {
    pub fn new(arguments: CaseArguments, job: &'a Job) -> Result<Self> {
        // A format with no file can only be meant for standard output.
        let path = arguments.output.or(arguments.format.map(|_| PathBuf::from("-")));
        outputs::check_destinations(&[path.as_deref()], &job.inputs)?;
        let format = match (arguments.format, path.as_ref().map(files::extension).unwrap_or_default().as_str()) {
            (Some(format), _) => format,
            (None, "" | "json") => Format::Json,
            (None, "dot" | "gv") => Format::Dot,
            (None, "aut") => Format::Aut,
            (None, "ttcn" | "ttcn3") => Format::Ttcn3,
            (None, other) => {
                let error = Error::new(format!("cannot write a test case as a .{other} file"));
                return Err(error.help("a test case is .json, .dot, .aut or .ttcn"));
            }
        };
        let quiet_after = arguments.quiet_after.or(job.config.quiet_after).map_or(Duration::from_secs(1), |own| own.0);
        Ok(CaseFile { job, path, format, quiet_after, prints_json: arguments.json || job.config.json })
    }

    pub fn is_wanted(&self) -> bool {
        self.path.is_some()
    }

    pub fn write(&self, case: &TestCase) -> Result<()> {
        let (Some(path), model) = (&self.path, &self.job.model) else { return Ok(()) };
        let text = match self.format {
            Format::Json => test_case::json_text(&test_case::json(model, case)),
            Format::Dot => test_case::dot(model, case),
            Format::Aut => test_case::aut(model, case),
            Format::Ttcn3 => ttcn::render(model, case, self.quiet_after),
        };
        outputs::write_text(path, &text)
    }

    /// On standard error if the test case has taken standard output.
    pub fn print(&self, result: impl FnOnce() -> Value, summary: impl FnOnce() -> String) -> Result<()> {
        match (self.prints_json, self.path.as_deref().is_some_and(outputs::is_standard_output)) {
            (true, false) => console::json(&result())?,
            (true, true) => console::remark(&result().to_string()),
            (false, false) => console::say(&summary())?,
            (false, true) => console::remark(&summary()),
        }
        Ok(())
    }
}
