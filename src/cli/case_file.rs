//! Where a branching test case goes, and in which form.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::console::Printer;
use super::destinations;
use super::job::Job;
use super::values::Seconds;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::conform::purpose::case::TestCase;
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

impl Format {
    fn by_extension(path: &Path) -> Result<Format> {
        match files::extension(path).as_str() {
            "" | "json" => Ok(Format::Json),
            "dot" | "gv" => Ok(Format::Dot),
            "aut" => Ok(Format::Aut),
            "ttcn" | "ttcn3" => Ok(Format::Ttcn3),
            other => {
                let error = Error::input(format!("cannot write a test case as a .{other} file"));
                Err(error.help("a test case is .json, .dot, .aut or .ttcn"))
            }
        }
    }
}

pub struct CaseFile<'a> {
    job: &'a Job,
    path: Option<PathBuf>,
    format: Format,
    quiet_after: Duration,
    pub printer: Printer,
}

impl<'a> CaseFile<'a> {
    pub fn new(arguments: CaseArguments, job: &'a Job) -> Result<Self> {
        // A format with no file can only be meant for standard output.
        let path = arguments.output.or(arguments.format.map(|_| PathBuf::from("-")));
        destinations::check(path.as_deref(), &job.inputs)?;
        let format = match (arguments.format, &path) {
            (Some(format), _) => format,
            (None, Some(path)) => Format::by_extension(path)?,
            (None, None) => Format::Json,
        };
        let printer = Printer {
            is_json: arguments.json || job.config.json,
            is_displaced: path.as_deref().is_some_and(destinations::is_standard_output),
        };
        Ok(CaseFile { job, path, format, quiet_after: job.quiet_after(arguments.quiet_after), printer })
    }

    pub fn is_wanted(&self) -> bool {
        self.path.is_some()
    }

    pub fn write(&self, case: &TestCase) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let model = &self.job.model.0.model;
        let text = match self.format {
            Format::Json => test_case::json_text(model, case),
            Format::Dot => test_case::dot(model, case),
            Format::Aut => test_case::aut(model, case),
            Format::Ttcn3 => ttcn::render(model, case, self.quiet_after),
        };
        destinations::write_text(path, &text)
    }
}
