//! Where `synthesize` and `audit` put a branching test case.

use std::path::PathBuf;

use clap::Args;

use super::console::Printer;
use crate::report::{self, CaseFormat, CaseOptions, output};
use crate::{Result, TestCase};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct CaseFile {
    /// Write the test case: .json, .dot, .aut or .ttcn; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    options: CaseOptions,
    #[command(flatten)]
    pub printer: Printer,
}

impl CaseFile {
    /// Settles the file and its form, and checks that it can be written and replaces none of the `inputs`.
    pub fn checked(mut self, inputs: &[PathBuf]) -> Result<CaseFile> {
        // A format with no file can only be meant for standard output.
        self.output = self.output.or(self.options.format.map(|_| "-".into()));
        if let Some(path) = &self.output {
            output::check([path.as_path()], inputs)?;
            self.options.format = Some(self.options.format.map_or_else(|| CaseFormat::of_path(path), Ok)?);
            self.printer.is_displaced = output::is_standard_output(path);
        }
        Ok(self)
    }

    pub fn write(&self, case: &TestCase) -> Result<()> {
        self.output.as_ref().map_or(Ok(()), |path| output::write_text(path, &report::test_case(case, &self.options)))
    }
}
